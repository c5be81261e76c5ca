"""The Python packers that most people use: shuffled, in two processes.

A resident peer. The time runs from listing the source until the output is durable.
"""

import functools
import json
import multiprocessing
import os
import random
import time
from collections import defaultdict
from pathlib import Path

os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"

import litdata
import streaming
import webdataset
from streaming.base.util import merge_index

from bench.resident import serve

PROCESSES = 2
SHARD_BYTES = 256 << 20


def list_samples(source, labelled):
    """Each as its key, its files' extensions and its label."""
    samples = []
    for label, folder in enumerate(sorted(entry.name for entry in os.scandir(source))):
        extensions = defaultdict(list)
        for entry in os.scandir(f"{source}/{folder}"):
            stem, _, extension = entry.name.rpartition(".")
            extensions[f"{folder}/{stem}"].append(extension)
        samples += [
            (key, sorted(found), label if labelled else None) for key, found in extensions.items()
        ]
    random.Random(0).shuffle(samples)
    return samples


def read_sample(source, listed):
    key, extensions, label = listed
    sample = {"__key__": key}
    for extension in extensions:
        sample[extension.lower()] = Path(f"{source}/{key}.{extension}").read_bytes()
    return sample if label is None else sample | {"cls": label}


def write_tars(read, samples, output, part):
    pattern = f"{output}/part{part}-%06d.tar"
    with webdataset.ShardWriter(pattern, maxsize=SHARD_BYTES, verbose=0) as writer:
        for sample in samples:
            writer.write(read(sample))
    return writer.total


def write_mds(read, samples, output, part):
    columns = {name: type(value).__name__ for name, value in read(samples[0]).items()}
    with streaming.MDSWriter(
        out=f"{output}/{part}", columns=columns, size_limit=SHARD_BYTES
    ) as writer:
        for sample in samples:
            writer.write(read(sample))


def in_processes(write, read, samples, output):
    with multiprocessing.Pool(PROCESSES) as pool:
        shares = [(read, samples[i::PROCESSES], output, i) for i in range(PROCESSES)]
        return pool.starmap(write, shares)


def count_in_index(output, shards, samples):
    return sum(
        shard[samples] for shard in json.loads(Path(output, "index.json").read_text())[shards]
    )


def shard_writer(read, samples, output):
    return sum(in_processes(write_tars, read, samples, output))


def mds_writer(read, samples, output):
    in_processes(write_mds, read, samples, output)
    merge_index(output, keep_local=True)
    return count_in_index(output, "shards", "samples")


def optimize(read, samples, output):
    # Its scratch folders lie on the output's file system, and its workers are spared their imports.
    for name in ("DATA_OPTIMIZER_CACHE_FOLDER", "DATA_OPTIMIZER_DATA_CACHE_FOLDER"):
        os.environ[name] = f"{output}/.{name}"
    options = {"num_workers": PROCESSES, "start_method": "fork", "verbose": False}
    litdata.optimize(read, samples, output, chunk_bytes=SHARD_BYTES, **options)
    return count_in_index(output, "chunks", "chunk_size")


def pack(name, source, output, *labelled):
    packer = {"ShardWriter": shard_writer, "MDSWriter": mds_writer, "litdata": optimize}[name]
    start = time.perf_counter()
    written = packer(functools.partial(read_sample, source), list_samples(source, labelled), output)
    os.sync()
    return written, time.perf_counter() - start


if __name__ == "__main__":
    serve(pack)
