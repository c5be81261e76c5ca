"""Converting, adopting and compressing shards."""

import functools
import json
import shutil
from pathlib import Path

from bench.measure import timed, with_seconds
from bench.races import fio_reading

HERE = Path(__file__).parent


def copy(stage, dataset):
    return stage.write(["cp", "-r", "--reflink=never", dataset, stage.output], dataset)


def python_writer(stage, dataset, target):
    """By the script's own clock, so that neither its imports nor reading the tars count."""
    python = stage.build.parent / "peers/bin/python"
    run = stage.write([python, HERE / "format_writers.py", target, dataset, stage.output], dataset)
    assert stage.check(stage.output)["samples"] == stage.corpus.samples
    return with_seconds(run, float(run.stdout))


def converting(table, stage):
    photos = stage.corpus.name == "photos"
    for target in ("tfrecord", "mds"):
        with stage.packed() as tars, stage.packed("--to", target) as records:
            there, back = f"to {target}", f"from {target}"
            contenders = {
                there: functools.partial(stage.convert, tars, "--to", target),
                back: functools.partial(stage.convert, records, "--to", "webdataset"),
            }
            if photos:
                contenders["cp"] = functools.partial(copy, stage, tars)
                targets = {(there, "cp"): 0.8, (back, "cp"): 0.8}
            else:
                for name in (target, "webdataset"):
                    contenders[f"{name}'s writer"] = functools.partial(
                        python_writer, stage, tars, name
                    )
                targets = {(there, f"{target}'s writer"): 5, (back, "webdataset's writer"): 5}
            table.race(stage.title, contenders, targets)
    with stage.packed() as tars:
        shuffled = ["--order", "shuffle", "--seed", "1", "--shards", "12"]
        contenders = {
            "shuffling": lambda: stage.convert(tars, *shuffled),
            "cp": lambda: copy(stage, tars),
        }
        table.race(stage.title, contenders, {("shuffling", "cp"): 0.6})


def adopting(table, stage):
    with stage.packed() as tars:
        for counts in tars.glob("*.json"):
            counts.unlink()

        def index():
            shutil.rmtree(tars / ".shardpack")
            stage.prepare(tars)
            run = timed([stage.tool("shardpack"), "index", tars, "--json", "--quiet"])
            assert json.loads(run.stdout)["samples"] == stage.corpus.samples
            return run

        contenders = {"index": index, "fio": lambda: fio_reading(stage, tars)}
        table.race(stage.title, contenders, {("index", "fio"): 0.9})


def compressing(table, stage):
    with stage.packed() as tars:
        command = ["zstd", "-q", "-3", "-T2", "--output-dir-flat", stage.output]
        contenders = {
            "--compress zstd": lambda: stage.convert(tars, "--compress", "zstd", "--level", "3"),
            "zstd -T2": lambda: stage.write([*command, *sorted(tars.glob("*.tar"))], tars),
        }
        table.race(stage.title, contenders, {("--compress zstd", "zstd -T2"): 0.9})
