"""Pillow in one process for each core, as a peer for validating and resizing.

Usage: pillow.py load SOURCE, or pillow.py resize SOURCE OUTPUT. Prints the number of images, and
the seconds from listing the source until the last is done. Imports are free.
"""

import functools
import multiprocessing
import os
import shutil
import sys
import time
from pathlib import Path

from PIL import AvifImagePlugin, Image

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
            image.resize(size, Image.BICUBIC).save(output / f"{path.stem}.jpg", quality=QUALITY)


def main():
    work = load if sys.argv[1] == "load" else functools.partial(resize, Path(sys.argv[3]))
    cores = len(os.sched_getaffinity(0))
    Image.init()
    AvifImagePlugin.DEFAULT_MAX_THREADS = 1  # every core has a process already
    with multiprocessing.get_context("fork").Pool(cores) as pool:
        start = time.perf_counter()
        paths = list(Path(sys.argv[2]).glob("*/*"))
        done = pool.map(work, paths, chunksize=1 + len(paths) // (100 * cores))
        print(len(done), time.perf_counter() - start)


if __name__ == "__main__":
    main()
