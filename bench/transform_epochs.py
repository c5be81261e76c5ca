"""Times one epoch of an ImageNet recipe with RandAugment, through our Loader or webdataset.

Usage: transform_epochs.py NAME DATASET. Prints the samples, the seconds, and the mean of each
channel. Both loaders run the same torchvision code after the crop, in one process for each core.
"""

import os
import sys
import time
from pathlib import Path

import torch
from PIL import Image
from torchvision import transforms

BATCH = 64
SIDE = 224
WORKERS = len(os.sched_getaffinity(0))
AFTER_CROP = transforms.Compose(
    [
        transforms.RandAugment(),
        transforms.ToTensor(),
        transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


def ours(dataset):
    import shardpack

    def augment(sample):
        return sample | {"image": AFTER_CROP(Image.fromarray(sample["image"]))}

    crop = shardpack.RandomResizedCrop(SIDE, flip=True)
    loader = shardpack.Loader(dataset, BATCH, decode=crop, transform=augment)
    return lambda: (batch["image"] for batch in loader)


def webdataset_pillow(dataset):
    import webdataset

    steps = [transforms.RandomResizedCrop(SIDE), transforms.RandomHorizontalFlip(), AFTER_CROP]
    tars = sorted(map(str, Path(dataset).glob("*.tar")))
    source = webdataset.WebDataset(tars, shardshuffle=100).shuffle(1000).decode("pil")
    pairs = source.to_tuple("jpg", "cls").map_tuple(transforms.Compose(steps), int)
    loader = torch.utils.data.DataLoader(pairs.batched(BATCH), batch_size=None, num_workers=WORKERS)
    return lambda: (images for images, _ in loader)


def main():
    name, dataset = sys.argv[1:]
    batches = {"ours": ours, "pillow": webdataset_pillow}[name](dataset)
    start, count, total = time.perf_counter(), 0, 0
    for images in batches():
        assert (images.shape[1:], images.dtype) == ((3, SIDE, SIDE), torch.float32)
        count += len(images)
        # A sparse grid of pixels, so that it costs almost nothing.
        total += images.numpy()[:, :, 14::28, 14::28].mean(axis=(2, 3)).sum(axis=0)
    print(count, time.perf_counter() - start, *total / count)


if __name__ == "__main__":
    main()
