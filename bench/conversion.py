"""Benchmarks of converting, indexing and compressing shards."""

import contextlib
import functools
import json
import shutil

from bench.measure import timed
from bench.pack_and_read import fio_reading
from bench.resident import resident_peer

FORMATS = {"tfrecord": "TFRecord", "mds": "MDS"}
WRITERS = {"tfrecord": "TFRecordWriter", "mds": "MDSWriter", "webdataset": "ShardWriter"}


def copy(testbed, dataset):
    return testbed.write(["cp", "-r", "--reflink=never", dataset, testbed.output], dataset)


def conversions(testbed, tars, records, target):
    """The jobs that convert to the format `target` and back."""
    return {
        f"convert to {FORMATS[target]}": lambda: testbed.convert(tars, "--to", target),
        f"convert from {FORMATS[target]}": lambda: testbed.convert(records, "--to", "webdataset"),
    }


def against_copying(results, testbed, tars):
    for target in FORMATS:
        with testbed.packed("--to", target) as records:
            jobs = conversions(testbed, tars, records, target)
            candidates = jobs | {"cp": lambda: copy(testbed, tars)}
            results.compare(testbed.title, candidates, {(job, "cp"): 0.8 for job in jobs})


def against_python_writers(results, testbed, tars):
    python = testbed.build.parent / "peers/bin/python"
    with contextlib.ExitStack() as stack:

        def write(writer, target):
            testbed.prepare_to_write(tars)
            run = writer(target, tars, testbed.output)
            assert testbed.check(testbed.output)["samples"] == testbed.corpus.samples
            return run

        candidates, targets = {}, {}
        for target in FORMATS:
            records = stack.enter_context(testbed.packed("--to", target))
            there, back = jobs = conversions(testbed, tars, records, target)
            candidates |= jobs
            targets |= {(there, WRITERS[target]): 5, (back, WRITERS["webdataset"]): 5}
        for target, name in WRITERS.items():
            # A process for each, as PyTorch may fail to load after TensorFlow.
            writer = stack.enter_context(resident_peer(python, "bench.format_writers"))
            candidates[name] = functools.partial(write, writer, target)
        results.compare(testbed.title, candidates, targets)


def converting(results, testbed):
    photos = testbed.corpus.name == "photos"
    with testbed.packed() as tars:
        (against_copying if photos else against_python_writers)(results, testbed, tars)
        shuffled = ["--order", "shuffle", "--seed", "1", "--shards", "12"]
        ours = "convert --order shuffle"
        candidates = {
            ours: lambda: testbed.convert(tars, *shuffled),
            "cp": lambda: copy(testbed, tars),
        }
        results.compare(testbed.title, candidates, {(ours, "cp"): 0.6 if photos else 0.8})


def indexing(results, testbed):
    with testbed.packed() as tars:
        for counts in tars.glob("*.json"):
            counts.unlink()

        def index():
            shutil.rmtree(tars / ".shardpack")
            testbed.prepare(tars)
            run = timed([testbed.tool("shardpack"), "index", tars, "--json", "--quiet"])
            assert json.loads(run.stdout)["samples"] == testbed.corpus.samples
            return run

        candidates = {"index": index, "fio": lambda: fio_reading(testbed, tars)}
        target = 0.6 if testbed.corpus.name == "small" and not testbed.cold else 0.9
        results.compare(testbed.title, candidates, {("index", "fio"): target})


def compressing(results, testbed):
    with testbed.packed() as tars:
        command = ["zstd", "-q", "-3", "-T2", "--output-dir-flat", testbed.output]
        candidates = {
            "convert --compress zstd": lambda: testbed.convert(
                tars, "--compress", "zstd", "--level", "3"
            ),
            "zstd -T2": lambda: testbed.write([*command, *sorted(tars.glob("*.tar"))], tars),
        }
        results.compare(testbed.title, candidates, {("convert --compress zstd", "zstd -T2"): 0.9})
