"""Benchmarks of the Loader on a cold disk, beside shardbench's probe of what the disk can do."""

import functools
import json
import statistics
import sys

from bench.loading import packed_for_training
from bench.measure import timed, with_seconds

PROBE = "shardbench's read probe"
# The first allocates the Loader's memory and is shown apart, as the probe's rate is a steady one.
EPOCHS = 6
# It does and prints the same as load_epochs.cpp.
PYTHON_LOOP = """
import glob, os, resource, sys, time, shardpack
loader = shardpack.Loader(sys.argv[1], 64)
for _ in range(int(sys.argv[2])):
    for name in glob.glob("*.tar", root_dir=sys.argv[1]):
        with open(os.path.join(sys.argv[1], name), "rb") as shard:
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
        in_cpp = [testbed.build / "bench/load_epochs", dataset]
        python = ["env", f"PYTHONPATH={testbed.build}/python", sys.executable, "-c", PYTHON_LOOP]
        commands = {
            "C++ Loader, direct I/O": [*in_cpp, "bypass"],
            "C++ Loader, filling the cache": [*in_cpp, "default"],
            "Python Loader, filling the cache": [*python, dataset],
        }
        first_epochs = {job: [] for job in commands}

        def probe():
            testbed.prepare(dataset)
            options = ["--device", "host", "--stages", "--json", "--quiet"]
            run = timed([testbed.tool("shardbench"), dataset, *options])
            report = json.loads(run.stdout)
            assert report["cache"] == "cold"
            (stage,) = (it for it in report["stages"] if it["name"] == "read")
            return with_seconds(run, total / stage["bytes_per_second"])

        def load(job):
            testbed.prepare(dataset)
            run = timed([*commands[job], str(EPOCHS)])
            rows = [map(float, line.split()) for line in run.stdout.splitlines()]
            samples, seconds, from_storage = zip(*rows, strict=True)
            assert samples == (testbed.corpus.samples,) * EPOCHS
            assert min(from_storage) > 0.98 * total, (job, from_storage, total)
            first_epochs[job].append(seconds[0])
            return with_seconds(run, statistics.mean(seconds[1:]))

        candidates = {PROBE: probe} | {job: functools.partial(load, job) for job in commands}
        results.compare(testbed.title, candidates, {(job, PROBE): 0.9 for job in commands})
        results.note(
            f"{testbed.title}: the first epoch of a process",
            "; ".join(f"{job}: {statistics.median(it):.2f} s" for job, it in first_epochs.items()),
        )
