"""Benchmarks of loading into Python, from tmpfs. The time of imports is not counted."""

import functools
import math
import os
from pathlib import Path

import numpy

from bench.image_kinds import LARGE
from bench.images import is_photos_in_memory
from bench.measure import timed, with_seconds

DALI, TORCHVISION, PILLOW = "DALI on the CPU", "torchvision", "webdataset and Pillow"
PEERS = {DALI: "dali", TORCHVISION: "torchvision", PILLOW: "pillow", "webdataset": "webdataset"}


def epochs(testbed, dataset, loader, count, *crop):
    """The run, and each epoch's seconds, resident bytes and, with `crop`, mean colour."""
    python = [
        "env",
        f"PYTHONPATH={testbed.build}/python",
        testbed.build.parent / "readers/bin/python",
    ]
    data = testbed.corpus.folder if loader == "torchvision" else dataset
    script = Path(__file__).with_name("loader_epochs.py")
    run = timed([*python, script, loader, data, str(count), *crop])
    rows = [[float(word) for word in line.split()] for line in run.stdout.splitlines()]
    assert [row[0] for row in rows] == [testbed.corpus.samples] * count
    return run, [row[1:] for row in rows]


def packed_for_training(testbed):
    # Four shards for each worker, so that webdataset's workers get equal shares.
    return testbed.packed("--shards", str(4 * len(os.sched_getaffinity(0))), validating=True)


def compare_loaders(results, testbed, dataset, job, targets, *crop):
    """`targets` has the peers. With `crop`, all runs must give crops of the same mean colour."""
    colours = []

    def one_epoch(loader):
        run, [(seconds, _, *colour)] = epochs(testbed, dataset, loader, 1, *crop)
        colours.append(colour)
        return with_seconds(run, seconds)

    loaders = {job: "crop" if crop else "raw"} | {peer: PEERS[peer] for peer in targets}
    results.compare(
        testbed.title,
        {name: functools.partial(one_epoch, loader) for name, loader in loaders.items()},
        {(job, peer): target for peer, target in targets.items()},
    )
    if crop:
        by_chance = 200 / math.sqrt(testbed.corpus.samples) if "random" in crop else 0
        assert numpy.ptp(colours, axis=0).max() < 3 + by_chance, colours


def note_ten_epochs(results, testbed, dataset, job, *crop):
    _, rows = epochs(testbed, dataset, "crop" if crop else "raw", 10, *crop)
    first, second, *_, last = rows
    results.note(
        f"{testbed.title}: {job}, ten epochs",
        f"{first[0]:.2f} s for the first and {last[0]:.2f} s for the last; memory "
        f"{second[1] / 1e6:.0f} MB after the second and {last[1] / 1e6:.0f} MB at the end",
    )


def loading(results, testbed):
    if testbed.cold:
        return
    job, target = "Loader, undecoded", 3 if testbed.corpus.name == "photos" else 15
    with packed_for_training(testbed) as dataset:
        compare_loaders(results, testbed, dataset, job, {"webdataset": target})
        note_ten_epochs(results, testbed, dataset, job)


def cropping(results, testbed):
    random, centre = "Loader, random crop to 224", "Loader, centre crop to 224"
    targets = {DALI: 1.5, TORCHVISION: None}
    if is_photos_in_memory(testbed):
        with packed_for_training(testbed) as dataset:
            compare = functools.partial(compare_loaders, results, testbed, dataset)
            compare(random, targets | {DALI: 2.5, PILLOW: 2.2}, "random", "64")
            compare(centre, targets, "centre", "64")
            note_ten_epochs(results, testbed, dataset, random, "random", "64")
    elif testbed.corpus.name == LARGE.name:
        # In small batches. DALI holds a whole batch at full size, and would spend half of a short
        # epoch on allocating that.
        with packed_for_training(testbed) as dataset:
            compare_loaders(results, testbed, dataset, random, targets, "random", "8")
            compare_loaders(results, testbed, dataset, centre, targets, "centre", "8")
