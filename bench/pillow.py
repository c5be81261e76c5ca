"""Pillow in two processes, as a peer for validating and resizing.

Usage: pillow.py load SOURCE, or pillow.py resize SOURCE OUTPUT. Prints the number of images.
"""

import functools
import multiprocessing
import shutil
import sys
from pathlib import Path

from PIL import Image

SIDE = 256
QUALITY = 90


def target_size(size):
    scale = min(SIDE / min(size), 1)
    return tuple(int(side * scale + 0.5) for side in size)


def load(path):
    with Image.open(path) as image:
        image.load()


def resize(output, path):
    """Like ours, it copies an image that is small enough."""
    with Image.open(path) as image:
        size = target_size(image.size)
        if size == image.size:
            shutil.copyfile(path, output / path.name)
        else:
            image.draft(None, size)
            image.resize(size, Image.BICUBIC).save(output / path.name, "JPEG", quality=QUALITY)


if __name__ == "__main__":
    work = load if sys.argv[1] == "load" else functools.partial(resize, Path(sys.argv[3]))
    with multiprocessing.Pool(2) as pool:
        print(len(pool.map(work, list(Path(sys.argv[2]).glob("*/*")), chunksize=20)))
