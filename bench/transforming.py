"""The benchmark of a Loader with a Python transform, from tmpfs. Imports are not timed."""

import functools
import math
from pathlib import Path

import numpy

from bench.images import is_photos_in_memory
from bench.loading import PILLOW, packed_for_training
from bench.measure import timed, with_seconds

JOB = "Loader, random crop and RandAugment"


def transforming(results, testbed):
    if not is_photos_in_memory(testbed):
        return
    python = testbed.build.parent / "readers/bin/python"
    script = Path(__file__).with_name("transform_epochs.py")
    colours = []

    def one_epoch(loader):
        command = ["env", f"PYTHONPATH={testbed.build}/python", python, script, loader, dataset]
        run = timed(command)
        samples, seconds, *colour = map(float, run.stdout.split())
        assert samples == testbed.corpus.samples
        colours.append(colour)
        return with_seconds(run, seconds)

    with packed_for_training(testbed) as dataset:
        loaders = {JOB: "ours", PILLOW: "pillow"}
        runs = {name: functools.partial(one_epoch, loader) for name, loader in loaders.items()}
        results.compare(testbed.title, runs, {(JOB, PILLOW): 1.5})
    # In standard deviations of a pixel, which Normalize has made the unit.
    by_chance = 5 / math.sqrt(testbed.corpus.samples)
    assert numpy.ptp(colours, axis=0).max() < 0.05 + by_chance, colours
