"""Benchmarks of looking at a dataset, selecting from it, attaching to it and exporting it."""

import io
import json
import os
import shutil
import statistics
import subprocess
import tarfile
from pathlib import Path

from PIL import Image

from bench.conversion import copy
from bench.measure import Run, timed
from bench.results import Results
from bench.testbed import Testbed

QUERIED_SAMPLES, QUERIED_SHARDS = 1_000_000, 16
INDEXED_QUERY = "width >= 20 and height < 24 and cls % 2 = 0 and bytes > 0"


def write_attachments(testbed: Testbed, dataset: Path) -> tuple[Path, Path]:
    """A table with a caption for each sample, and a folder with a file of 4 kB for each."""
    keys = subprocess.check_output([testbed.tool("shardpack"), "ls", dataset], text=True).split()
    table, files = dataset.with_name("captions.csv"), dataset.with_name("latents")
    table.write_text("key,caption\n" + "".join(f"{key},a new caption\n" for key in sorted(keys)))
    for key in keys if testbed.corpus.name == "photos" else []:
        (files / key).parent.mkdir(parents=True, exist_ok=True)
        (files / f"{key}.npy").write_bytes(bytes(4096))
    return table, files


def reshaping(results: Results, testbed: Testbed) -> None:
    tool, is_photos = testbed.tool("shardpack"), testbed.corpus.name == "photos"
    # Both keep nearly all samples, since `cp` writes all.
    where = "min(width, height) >= 100" if is_photos else "bytes > 1100"
    with testbed.packed(validating=True) as dataset:
        table, files = write_attachments(testbed, dataset)

        def attach(*inputs: str | Path) -> Run:
            shutil.rmtree(testbed.output, ignore_errors=True)
            shutil.copytree(dataset, testbed.output)
            testbed.prepare(dataset.parent)
            run = timed(
                [tool, "attach", testbed.output, *inputs, "--json", "-q"], sync=testbed.output
            )
            assert json.loads(run.stdout)["matched_samples"] == testbed.corpus.samples
            return run

        def convert() -> Run:
            command = [tool, "convert", dataset, "-o", testbed.output, "--where", where, "-q"]
            run = testbed.write(command, dataset)
            assert 0.95 < testbed.check(testbed.output)["samples"] / testbed.corpus.samples < 1
            return run

        jobs = {
            "convert --where": convert,
            "attach a table": lambda: attach("--table", table, "--column", "caption=new.txt"),
        }
        if is_photos:
            jobs["attach files"] = lambda: attach(files)
        targets: dict[tuple[str, str], float | None] = {(job, "cp"): 0.8 for job in jobs}
        results.compare(testbed.title, jobs | {"cp": lambda: copy(testbed, dataset)}, targets)
        if is_photos:
            showing(results, testbed, dataset)
            shutil.rmtree(files)
        table.unlink()


def showing(results: Results, testbed: Testbed, dataset: Path) -> None:
    page, seconds = dataset.with_name("page.html"), []
    for _ in range(results.rounds):
        testbed.prepare(dataset)
        seconds.append(
            timed([testbed.tool("shardpack"), "show", dataset, "-o", page, "-q"]).seconds
        )
        assert page.read_text().count("<img") == min(64, testbed.corpus.samples)
        page.unlink()
    results.note(f"{testbed.title}: show, 64 samples", f"{statistics.median(seconds):.2f} s")


def write_tiny_images(folder: Path, samples: int) -> int:
    """Tars of a small PNG and a label each. Returns how many samples INDEXED_QUERY selects."""

    def member(name: str, content: bytes) -> bytes:
        info = tarfile.TarInfo(name)
        info.size = len(content)
        return info.tobuf(tarfile.USTAR_FORMAT) + content + bytes(-len(content) % 512)

    sizes = [(width, height) for width in range(16, 29) for height in range(16, 27)]
    images = [io.BytesIO() for _ in sizes]
    for size, image in zip(sizes, images, strict=True):
        Image.new("L", size).save(image, "PNG")
    folder.mkdir()
    expected = 0
    for shard in range(QUERIED_SHARDS):
        with (folder / f"{shard:05}.tar").open("wb") as out:
            for number in range(shard, samples, QUERIED_SHARDS):
                width, height = sizes[number % len(sizes)]
                expected += width >= 20 and height < 24 and number % 2 == 0
                out.write(member(f"{number:09}.cls", b"%d" % (number % 1000)))
                out.write(member(f"{number:09}.png", images[number % len(sizes)].getvalue()))
            out.write(bytes(1024))
    return expected


def querying(results: Results, build: Path, scratch: Path, scale: float) -> None:
    tool, samples = build / "bin/shardpack", int(QUERIED_SAMPLES * scale)
    tars, dataset = scratch / "tars", scratch / "index"
    expected = write_tiny_images(tars, samples)
    subprocess.run([tool, "index", tars, "-o", dataset, "-q"], check=True)
    data = f"{samples:,} tiny images"
    runs = [timed([tool, "ls", dataset, "--where", INDEXED_QUERY]) for _ in range(results.rounds)]
    assert all(run.stdout.count("\n") == expected for run in runs)
    rate = samples / statistics.median(run.seconds for run in runs)
    results.note(f"{data}: ls --where on indexed values", f"{rate:,.0f} samples/s")

    def count_in(folder: Path) -> int:
        return sum(
            json.loads((folder / ".nv-meta/.info.json").read_text())["shard_counts"].values()
        )

    def export() -> Run:
        shutil.rmtree(scratch / "export", ignore_errors=True)
        run = timed([tool, "export", dataset, "--for", "energon", "-o", scratch / "export", "-q"])
        assert count_in(scratch / "export") == samples
        return run

    def prepare() -> Run:
        shutil.rmtree(tars / ".nv-meta", ignore_errors=True)
        for index in tars.glob("*.idx"):
            index.unlink()
        options = "--non-interactive --no-progress --split-ratio 1,0,0 --skip-dataset-yaml"
        energon = build.parent / "trainers/bin/energon"
        run = timed(
            [
                energon,
                "prepare",
                tars,
                *options.split(),
                "--num-workers",
                str(len(os.sched_getaffinity(0))),
            ]
        )
        assert count_in(tars) == samples
        return run

    candidates = {"export": export, "energon prepare": prepare}
    results.compare(data, candidates, {("export", "energon prepare"): 50})
