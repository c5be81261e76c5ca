"""Times the epochs of one Python loader, ours or a peer.

Usage: loader_epochs.py NAME DATA EPOCHS [CROP BATCH]. CROP is `random` or `centre`. Prints each
epoch's samples, seconds and resident bytes, and the mean red, green and blue of its crops. Each
loader imports its own libraries, so that none pays for another's memory.

Each loader returns a function that yields an epoch's batches: their sizes, or with CROP, their
pixels as arrays of the shape (batch, height, width, 3).
"""

import os
import sys
import time
from pathlib import Path

BATCH = 64
SIDE = 224
RESIZE = 256  # of the shorter side, before the centre crop
WORKERS = len(os.sched_getaffinity(0))


def ours_raw(dataset):
    import shardpack

    loader = shardpack.Loader(dataset, BATCH)
    return lambda: (len(batch["__key__"]) for batch in loader)


def ours(dataset, crop, batch_size):
    import shardpack

    if crop == "random":
        framing = shardpack.RandomResizedCrop(SIDE, flip=True)
    else:
        framing = shardpack.CenterCrop(SIDE, resize=RESIZE)
    loader = shardpack.Loader(dataset, batch_size, decode=framing)
    return lambda: (batch["image"] for batch in loader)


def by_number(dataset):
    import shardpack

    samples = shardpack.Dataset(dataset)
    return lambda: (bool(samples[number]) for number in range(len(samples)))


def tars(dataset):
    return sorted(map(str, Path(dataset).glob("*.tar")))


def webdataset_raw(dataset):
    import webdataset

    return lambda: (1 for _ in webdataset.WebDataset(tars(dataset), shardshuffle=False))


def epoch_of(data_loader):
    return lambda: (images.permute(0, 2, 3, 1).numpy() for images, _ in data_loader)


def webdataset_pillow(dataset, crop, batch_size):
    import torch
    import webdataset
    from torchvision import transforms

    assert crop == "random"
    steps = [transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip()]
    transform = transforms.Compose([*steps, transforms.PILToTensor()])
    source = webdataset.WebDataset(tars(dataset), shardshuffle=100).shuffle(1000).decode("pil")
    batches = source.to_tuple("jpg", "cls").map_tuple(transform, int).batched(batch_size)
    return epoch_of(torch.utils.data.DataLoader(batches, batch_size=None, num_workers=WORKERS))


def torchvision(folder, crop, batch_size):
    """Reads loose files. The pixels stay uint8 and interleaved, which resize() is fastest for."""
    import torch
    from torchvision import datasets, io
    from torchvision.transforms import v2

    def decode(path):
        return io.decode_jpeg(io.read_file(path), mode=io.ImageReadMode.RGB)

    def centre(image):
        # Cropping first is faster than Resize and then CenterCrop, and shows the same area.
        side = round(min(image.shape[1:]) * SIDE / RESIZE)
        square = v2.functional.center_crop(image, [side, side])
        return v2.functional.resize(square, [SIDE, SIDE], antialias=True)

    transform = v2.RandomResizedCrop(SIDE, antialias=True) if crop == "random" else centre
    samples = datasets.ImageFolder(folder, transform, loader=decode)
    return epoch_of(torch.utils.data.DataLoader(samples, batch_size, num_workers=WORKERS))


def dali(dataset, crop, batch_size):
    """Decodes only the crop. `use_fast_idct` and the older executor made no difference."""
    import numpy
    from nvidia.dali import fn, math, pipeline_def

    @pipeline_def(batch_size=batch_size, num_threads=WORKERS, device_id=None)
    def crops():
        indexes = [f"{dataset}/.shardpack/{Path(tar).stem}.dali" for tar in tars(dataset)]
        files, labels = fn.readers.webdataset(
            paths=tars(dataset), index_paths=indexes, ext=["jpg", "cls"], name="reader"
        )
        if crop == "random":
            parts = fn.decoders.image_random_crop(files, device="cpu", random_area=[0.08, 1])
        else:
            shape = fn.peek_image_shape(files)
            side = math.min(shape[0], shape[1]) * (SIDE / RESIZE)
            parts = fn.decoders.image_crop(files, device="cpu", crop_h=side, crop_w=side)
        return fn.resize(parts, size=[SIDE, SIDE]), labels

    pipeline = crops()
    pipeline.build()

    def epoch():
        count = pipeline.epoch_size("reader")
        for first in range(0, count, batch_size):
            images = pipeline.run()[0]
            yield numpy.asarray(images.as_tensor())[: count - first]

    return epoch


LOADERS = {
    "raw": ours_raw,
    "crop": ours,
    "by_number": by_number,
    "webdataset": webdataset_raw,
    "pillow": webdataset_pillow,
    "torchvision": torchvision,
    "dali": dali,
}


def count_and_colour(batches):
    """The colour is the mean of a sparse grid of pixels, so that it costs almost nothing."""
    count, total = 0, 0
    for images in batches:
        assert (images.shape[1:], images.dtype) == ((SIDE, SIDE, 3), "uint8")
        count += len(images)
        total += images[:, 14::28, 14::28].mean(axis=(1, 2)).sum(axis=0)
    return count, *total / count


def main():
    name, data, epochs, *crop = sys.argv[1:]
    epoch = LOADERS[name](data, crop[0], int(crop[1])) if crop else LOADERS[name](data)
    for _ in range(int(epochs)):
        start = time.perf_counter()
        samples, *colour = count_and_colour(epoch()) if crop else [sum(epoch())]
        seconds = time.perf_counter() - start
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(samples, seconds, pages * os.sysconf("SC_PAGESIZE"), *colour)


if __name__ == "__main__":
    main()
