"""litdata and mosaicml-streaming: each writes its own format, and reads an epoch from a bucket.

A resident peer. Each job runs in a new child, so that no connection or cache outlives it.
"""

import atexit
import functools
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

os.environ["LITDATA_DISABLE_VERSION_CHECK"] = "1"
os.environ["KMP_INIT_AT_FORK"] = "FALSE"  # or OpenMP leaves a file in /dev/shm for each child

import boto3  # noqa: F401 - both import it late, and imports are not timed
import litdata
import obstore.store  # noqa: F401
import streaming
import torch

import offline
from bench.packers import count_in_index, list_samples, read_sample
from bench.resident import serve

BATCH = 64

warnings.filterwarnings("ignore", "This DataLoader will create")  # more workers than cores


def write(name: str, source: str, output: str, shard_bytes: str) -> tuple[str, float]:
    read, samples = functools.partial(read_sample, source), list_samples(source, labelled=True)
    if name == "litdata":
        for variable in ("DATA_OPTIMIZER_CACHE_FOLDER", "DATA_OPTIMIZER_DATA_CACHE_FOLDER"):
            os.environ[variable] = f"{output}.{variable}"
        options = {"num_workers": 1, "start_method": "fork", "verbose": False}
        litdata.optimize(read, samples, output, chunk_bytes=int(shard_bytes), **options)
        return str(count_in_index(output, "chunks", "chunk_size")), 0
    columns = {field: type(value).__name__ for field, value in read(samples[0]).items()}
    with streaming.MDSWriter(out=output, columns=columns, size_limit=int(shard_bytes)) as writer:
        for sample in samples:
            writer.write(read(sample))
    return str(count_in_index(output, "shards", "samples")), 0


def make_loader(name: str, url: str, cache: str, workers: int, shards_ahead: int, each: int) -> Any:
    # A list of samples is the cheapest batch to make.
    options = {"batch_size": BATCH, "num_workers": workers, "collate_fn": list}
    if name == "litdata":
        dataset = litdata.StreamingDataset(
            url, cache_dir=cache, shuffle=True, drop_last=False, max_pre_download=shards_ahead
        )
        return litdata.StreamingDataLoader(dataset, **options)
    samples_ahead = max(shards_ahead * each, 8 * BATCH)  # at least its default
    dataset = streaming.StreamingDataset(
        remote=url, local=cache, shuffle=True, batch_size=BATCH, predownload=samples_ahead
    )
    return torch.utils.data.DataLoader(dataset, **options)


def read(name: str, address: str, url: str, cache: str, *settings: str) -> tuple[str, float]:
    """`settings` are the workers, the shards to download ahead, and the samples in each."""
    os.environ.update(dict.fromkeys(offline.ENDPOINTS, address))
    offline.require_loopback(os.environ)
    atexit._clear()
    start = time.perf_counter()
    loader = make_loader(name, url, cache, *map(int, settings))
    sizes = [len(sample["jpeg"]) for batch in loader for sample in batch]
    seconds = time.perf_counter() - start
    # A forked child skips these, and mosaicml-streaming would leave its shared memory behind.
    atexit._run_exitfuncs()
    return f"{len(sizes)} {sum(sizes)}", seconds


def in_child(job: str, *arguments: str) -> tuple[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit({"write": write, "read": read}[job], *arguments).result()


def start_silent_resource_tracker() -> None:
    """It would print a traceback for each batch of litdata, which unregisters its memory twice."""
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        resource_tracker.ensure_running()
    os.dup2(stderr, 2)


if __name__ == "__main__":
    start_silent_resource_tracker()
    serve(in_child)
