"""Loading into Python, from tmpfs. Each script keeps its own clock, so that imports are free."""

import functools
import os
from pathlib import Path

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


def loading(table, stage):
    if stage.cold:
        return
    photos = stage.corpus.name == "photos"
    # So that webdataset's workers get equal shares.
    with stage.packed("--shards", str(4 * len(os.sched_getaffinity(0)))) as dataset:

        def race(loaders, targets):
            run = functools.partial(one_epoch, stage, dataset)
            contenders = {name: functools.partial(run, loader) for name, loader in loaders.items()}
            table.race(stage.title, contenders, targets)

        ours = "Loader, raw"
        race({ours: "raw", "webdataset": "webdataset"}, {(ours, "webdataset"): 3 if photos else 15})
        if photos:
            ours, pillow, dali = "Loader, cropping", "webdataset and Pillow", "DALI on the CPU"
            race(
                {ours: "crop", pillow: "pillow", dali: "dali"},
                {(ours, pillow): 2.2, (ours, dali): 1.6},
            )
        _, rows = epochs(stage, dataset, "crop" if photos else "raw", 10)
        resident = ", ".join(f"{size / 1e6:.0f}" for _, size in rows)
        table.notes.append(f"{stage.title}: after each of ten epochs, a Loader held {resident} MB.")
