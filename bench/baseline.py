"""Times every hot path beside another build of shardpack, to find what a change has slowed."""

import contextlib
import functools
import os
import sys
from dataclasses import replace
from pathlib import Path

from bench.measure import timed, with_seconds

TRUST = ("--images", "trust")
MIN_RATIO = 0.95


def tool(testbed, name, data, *options):
    testbed.prepare(data)
    return timed([testbed.tool(name), data, "--quiet", *options])


def python_epoch(testbed, dataset, loader, *crop):
    testbed.prepare(dataset)
    script = Path(__file__).with_name("loader_epochs.py")
    environment = ["env", f"PYTHONPATH={testbed.build}/python"]
    run = timed([*environment, sys.executable, script, loader, dataset, "1", *crop])
    samples, seconds, *_ = run.stdout.split()
    assert int(samples) == testbed.corpus.samples
    return with_seconds(run, float(seconds))


def hot_paths(testbed, datasets):
    """Maps each job's name to a function that takes a Testbed and times the job with its build."""
    shards = ("--shards", str(4 * len(os.sched_getaffinity(0))))
    tars, tfrecords = (
        datasets.enter_context(testbed.packed(*shards, "--to", name))
        for name in ("webdataset", "tfrecord")
    )
    jobs = {
        "pack": lambda bed: bed.pack(*TRUST),
        "pack --io threads": lambda bed: bed.pack(*TRUST, "--io", "threads"),
        "convert to MDS": lambda bed: bed.convert(tars, "--to", "mds"),
        "convert from TFRecord": lambda bed: bed.convert(tfrecords),
        "shuffle": lambda bed: bed.convert(tars, "--order", "shuffle"),
        "shardcheck": lambda bed: tool(bed, "shardcheck", tars),
        "shardbench": lambda bed: tool(bed, "shardbench", tars, "--device", "host"),
        "Loader, raw": lambda bed: python_epoch(bed, tars, "raw"),
        "Dataset[i]": lambda bed: python_epoch(bed, tars, "by_number"),
    }
    if testbed.corpus.name == "photos" and not testbed.cold:
        validated = datasets.enter_context(testbed.packed(*shards, validating=True))
        jobs |= {
            "pack, validating": lambda bed: bed.pack(),
            "pack --resize 256": lambda bed: bed.pack("--resize", "256"),
            "audit": lambda bed: tool(bed, "shardcheck", tars, "--quality"),
            "shardbench --decode cpu": lambda bed: tool(
                bed, "shardbench", tars, "--device", "host", "--decode", "cpu"
            ),
            "Loader, cropping": lambda bed: python_epoch(bed, validated, "crop", "random", "64"),
        }
    return jobs


def against_baseline(baseline, results, testbed):
    other = replace(testbed, build=baseline)
    with contextlib.ExitStack() as datasets:
        for name, job in hot_paths(testbed, datasets).items():
            candidates = {
                name: functools.partial(job, testbed),
                "baseline": functools.partial(job, other),
            }
            results.compare(testbed.title, candidates, {(name, "baseline"): MIN_RATIO})
