"""Compares shardbench's rate with a Python loop over the call of Loader that it prints."""

import json

from bench.images import is_photos_in_memory
from bench.loading import packed_for_training
from bench.measure import timed, with_seconds

LOOP = """
import sys, time, numpy, shardpack
loader = eval(sys.argv[1])
start = time.perf_counter()
samples = sum(len(batch["image"]) for batch in loader)
print(samples, time.perf_counter() - start)
"""


def certifying(results, testbed):
    """Each side is timed by its own clock, over one epoch."""
    if not is_photos_in_memory(testbed):
        return
    with packed_for_training(testbed) as dataset:
        options = ["--decode", "cpu", "--crop", "224", "--device", "host", "--json", "--quiet"]
        command = [testbed.tool("shardbench"), dataset, *options]
        call = json.loads(timed(command).stdout)["loader_call"]

        def shardbench():
            run = timed(command)
            result = json.loads(run.stdout)
            assert (result["samples"], result["loader_call"]) == (testbed.corpus.samples, call)
            return with_seconds(run, result["seconds"])

        def python_loop():
            python = testbed.build.parent / "readers/bin/python"
            run = timed(["env", f"PYTHONPATH={testbed.build}/python", python, "-c", LOOP, call])
            samples, seconds = run.stdout.split()
            assert int(samples) == testbed.corpus.samples
            return with_seconds(run, float(seconds))

        ours, peer = "shardbench --crop 224", "Python loop over the same Loader"
        results.compare(testbed.title, {ours: shardbench, peer: python_loop}, {(ours, peer): 0.9})
