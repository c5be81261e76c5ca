"""Times the Loader's first epoch from a bucket, from opening the dataset to the last batch.

Usage: remote_epoch.py URL [CACHE_DIR]. Prints the samples, their images' bytes and the seconds.
"""

import sys
import time

import numpy  # noqa: F401 - imports are not timed, for us or for the peers

import shardpack


def main() -> None:
    url, *cache = sys.argv[1:]
    start = time.perf_counter()
    loader = shardpack.Loader(url, 64, cache_dir=cache[0] if cache else None)
    sizes = [len(image) for batch in loader for image in batch["jpg"]]
    print(len(sizes), sum(sizes), time.perf_counter() - start)


if __name__ == "__main__":
    main()
