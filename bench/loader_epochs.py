"""Times the epochs of one Python loader, ours or a peer.

Usage: loader_epochs.py NAME DATASET EPOCHS. Prints each epoch's samples, seconds and resident
bytes. Each loader imports its own libraries, so that none pays for another's memory.
"""

import functools
import os
import sys
import time
from pathlib import Path

BATCH = 64
SIDE = 224
WORKERS = len(os.sched_getaffinity(0))


def ours(dataset, decodes):
    import shardpack

    crop = shardpack.RandomResizedCrop(SIDE, flip=True) if decodes else None
    loader = shardpack.Loader(dataset, BATCH, decode=crop)
    return lambda: (len(batch["__key__"]) for batch in loader)


def by_number(dataset):
    import shardpack

    samples = shardpack.Dataset(dataset)
    return lambda: (bool(samples[number]) for number in range(len(samples)))


def tars(dataset):
    return sorted(map(str, Path(dataset).glob("*.tar")))


def webdataset_raw(dataset):
    import webdataset

    return lambda: (1 for _ in webdataset.WebDataset(tars(dataset), shardshuffle=False))


def webdataset_pillow(dataset):
    import torch
    import webdataset
    from torchvision import transforms

    steps = [transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip()]
    crop = transforms.Compose([*steps, transforms.PILToTensor()])
    source = webdataset.WebDataset(tars(dataset), shardshuffle=100).shuffle(1000).decode("pil")
    batches = source.to_tuple("jpg", "cls").map_tuple(crop, int).batched(BATCH)
    loader = torch.utils.data.DataLoader(batches, batch_size=None, num_workers=WORKERS)
    return lambda: (len(images) for images, _ in loader)


def dali(dataset):
    from nvidia.dali import fn, pipeline_def

    @pipeline_def(batch_size=BATCH, num_threads=WORKERS, device_id=None)
    def crops():
        indexes = [f"{dataset}/.shardpack/{Path(tar).stem}.dali" for tar in tars(dataset)]
        files, labels = fn.readers.webdataset(
            paths=tars(dataset), index_paths=indexes, ext=["jpg", "cls"], name="reader"
        )
        parts = fn.decoders.image_random_crop(files, device="cpu", random_area=[0.08, 1])
        # It is spared the flip and the shuffle.
        return fn.resize(parts, size=[SIDE, SIDE]), labels

    pipeline = crops()
    pipeline.build()

    def epoch():
        count = pipeline.epoch_size("reader")
        for first in range(0, count, BATCH):
            yield min(len(pipeline.run()[0]), count - first)

    return epoch


LOADERS = {
    "raw": functools.partial(ours, decodes=False),
    "crop": functools.partial(ours, decodes=True),
    "by_number": by_number,
    "webdataset": webdataset_raw,
    "pillow": webdataset_pillow,
    "dali": dali,
}

if __name__ == "__main__":
    epoch = LOADERS[sys.argv[1]](sys.argv[2])
    for _ in range(int(sys.argv[3])):
        start = time.perf_counter()
        samples = sum(epoch())
        seconds = time.perf_counter() - start
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        print(samples, seconds, pages * os.sysconf("SC_PAGESIZE"))
