"""Benchmarks of the Loader on a cold disk, beside shardbench's probe of what the disk can do."""

import functools
import json
import math
import shutil
import statistics
import sys

from bench.loading import packed_for_training
from bench.measure import timed, with_seconds

PROBE = "shardbench's read probe"
# The first allocates the Loader's memory and is shown apart, as the probe's rate is a steady one.
EPOCHS = 3
# The dataset is copied until an epoch has this much, and so lasts at least as long as the probe.
MIN_EPOCH_BYTES, MAX_COPIES = 2e9, 8
# It does and prints the same as load_epochs.cpp.
PYTHON_LOOP = """
import os, pathlib, resource, sys, time, shardpack
loader = shardpack.Loader(sys.argv[2:], 64)
for _ in range(int(sys.argv[1])):
    for path in (path for folder in sys.argv[2:] for path in pathlib.Path(folder).glob("*.tar")):
        with path.open("rb") as shard:
            os.posix_fadvise(shard.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    blocks, start = resource.getrusage(resource.RUSAGE_SELF).ru_inblock, time.perf_counter()
    samples = sum(len(batch["__key__"]) for batch in loader)
    seconds = time.perf_counter() - start
    print(samples, seconds, 512 * (resource.getrusage(resource.RUSAGE_SELF).ru_inblock - blocks))
"""


def cold_loading(results, testbed):
    if not testbed.cold:
        return
    with packed_for_training(testbed) as dataset:
        total = sum(shard.stat().st_size for shard in dataset.glob("*.tar"))
        testbed.prepare_to_write(dataset)
        count = min(math.ceil(MIN_EPOCH_BYTES / total), MAX_COPIES)
        copies = (shutil.copytree(dataset, testbed.output / str(i)) for i in range(1, count))
        datasets = [dataset, *copies]
        in_cpp = [testbed.build / "bench/load_epochs"]
        python = ["env", f"PYTHONPATH={testbed.build}/python", sys.executable, "-c", PYTHON_LOOP]
        commands = {
            "C++ Loader, direct I/O": [*in_cpp, "bypass"],
            "C++ Loader, filling the cache": [*in_cpp, "default"],
            "Python Loader, filling the cache": python,
        }
        first_epochs = {job: [] for job in commands}

        def probe():
            testbed.prepare(dataset)
            options = ["--device", "host", "--stages", "--json", "--quiet"]
            run = timed([testbed.tool("shardbench"), dataset, *options])
            report = json.loads(run.stdout)
            assert report["cache"] == "cold"
            (stage,) = (it for it in report["stages"] if it["name"] == "read")
            return with_seconds(run, count * total / stage["bytes_per_second"])

        def load(job):
            testbed.prepare(dataset)
            run = timed([*commands[job], str(EPOCHS), *datasets])
            rows = [map(float, line.split()) for line in run.stdout.splitlines()]
            samples, seconds, from_storage = zip(*rows, strict=True)
            assert samples == (count * testbed.corpus.samples,) * EPOCHS
            assert min(from_storage) > 0.98 * count * total, (job, from_storage, total)
            first_epochs[job].append(seconds[0])
            return with_seconds(run, statistics.mean(seconds[1:]))

        candidates = {PROBE: probe} | {job: functools.partial(load, job) for job in commands}
        results.compare(testbed.title, candidates, {(job, PROBE): 0.9 for job in commands})
        results.note(
            f"{testbed.title}: the first epoch of a process",
            "; ".join(f"{job}: {statistics.median(it):.2f} s" for job, it in first_epochs.items()),
        )
