"""Loading into Python, from tmpfs. Each script keeps its own clock, so that imports are free."""

import functools
import os
from pathlib import Path

from bench.image_races import applies
from bench.measure import timed, with_seconds


def epochs(stage, dataset, loader, count):
    """The run, and each epoch's seconds and resident bytes."""
    python = ["env", f"PYTHONPATH={stage.build}/python", stage.build.parent / "readers/bin/python"]
    run = timed([*python, Path(__file__).with_name("loaders.py"), loader, dataset, str(count)])
    rows = [[float(word) for word in line.split()] for line in run.stdout.splitlines()]
    assert [row[0] for row in rows] == [stage.corpus.samples] * count
    return run, [row[1:] for row in rows]


def one_epoch(stage, dataset, loader):
    run, [(seconds, _)] = epochs(stage, dataset, loader, 1)
    return with_seconds(run, seconds)


def race(table, stage, loaders, targets):
    """`loaders` begins with ours, and `targets` is for the others."""
    # So that webdataset's workers get equal shares.
    with stage.packed("--shards", str(4 * len(os.sched_getaffinity(0)))) as dataset:
        run = functools.partial(one_epoch, stage, dataset)
        contenders = {name: functools.partial(run, loader) for name, loader in loaders.items()}
        ours, *peers = loaders
        ratios = {(ours, peer): target for peer, target in zip(peers, targets, strict=True)}
        table.race(stage.title, contenders, ratios)
        _, rows = epochs(stage, dataset, loaders[ours], 10)
    course = ", ".join(f"{seconds:.2f} s and {size / 1e6:.0f} MB" for seconds, size in rows)
    table.notes.append(f"{stage.title}: {ours}, over ten epochs: {course}.")


def loading(table, stage):
    if not stage.cold:
        target = 3 if stage.corpus.name == "photos" else 15
        race(table, stage, {"Loader, raw": "raw", "webdataset": "webdataset"}, [target])


def cropping(table, stage):
    if applies(stage):
        peers = {"webdataset and Pillow": "pillow", "DALI on the CPU": "dali"}
        race(table, stage, {"Loader, cropping": "crop", **peers}, [2.2, 1.6])
