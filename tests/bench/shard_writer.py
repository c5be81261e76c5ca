"""The peer that most people use: webdataset's ShardWriter, shuffled, in two processes.

Usage: shard_writer.py SOURCE OUTPUT [labelled]. Prints the number of samples written.
"""

import multiprocessing
import os
import random
import sys
from collections import defaultdict
from pathlib import Path

import webdataset

PROCESSES = 2


def write(source, pattern, samples, labels):
    with webdataset.ShardWriter(pattern, maxsize=256 << 20, verbose=0) as writer:
        for key, extensions in samples:
            sample = {"__key__": key}
            for extension in extensions:
                sample[extension.lower()] = Path(f"{source}/{key}.{extension}").read_bytes()
            if labels:
                sample["cls"] = labels[key.partition("/")[0]]
            writer.write(sample)
    return len(samples)


def main():
    source, output = sys.argv[1:3]
    folders = sorted(entry.name for entry in os.scandir(source))
    extensions = defaultdict(list)
    for folder in folders:
        for entry in os.scandir(f"{source}/{folder}"):
            stem, _, extension = entry.name.rpartition(".")
            extensions[f"{folder}/{stem}"].append(extension)
    samples = list(extensions.items())
    random.Random(0).shuffle(samples)
    labels = {name: number for number, name in enumerate(folders)} if sys.argv[3:] else None
    shares = [
        (source, f"{output}/part{i}-%06d.tar", samples[i::PROCESSES], labels)
        for i in range(PROCESSES)
    ]
    with multiprocessing.Pool(PROCESSES) as pool:
        print(sum(pool.starmap(write, shares)))


if __name__ == "__main__":
    main()
