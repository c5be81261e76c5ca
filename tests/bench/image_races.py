"""Decoding, validating and resizing photographs, from tmpfs."""

import io
import json
import os
import statistics
import sys
import tarfile
from pathlib import Path

import numpy
from PIL import Image

from bench.measure import timed, with_seconds
from bench.pillow import QUALITY, SIDE, target_size

PILLOW = [sys.executable, Path(__file__).with_name("pillow.py")]


def applies(stage):
    return stage.corpus.name == "photos" and not stage.cold


def over_all_files(stage, *command):
    """As few runs of one process as the limit on arguments allows."""
    return ["find", stage.corpus.folder, "-type", "f", "-exec", *command, "{}", "+"]


def decoding(table, stage):
    if not applies(stage):
        return
    stage.pack("--images", "trust")
    threads = str(len(os.sched_getaffinity(0)))
    decoded = []

    def shardbench():
        options = ["--decode", "cpu", "--device", "host", "--threads", threads, "--json", "--quiet"]
        run = timed([stage.tool("shardbench"), stage.output, *options])
        result = json.loads(run.stdout)
        assert result["samples"] == stage.corpus.samples
        decoded.append(result["sample_bytes"])
        return run

    def bare_loop():
        # By its own clock, so that loading the files is free while ours reads and verifies them.
        run = timed([stage.build / "tests/bare_decode", stage.corpus.folder, threads])
        images, pixel_bytes, seconds = run.stdout.split()
        assert int(images) == stage.corpus.samples
        decoded.append(int(pixel_bytes) / int(images))
        return with_seconds(run, float(seconds))

    ours, peer = "shardbench --decode cpu", "libjpeg-turbo loop"
    table.race(stage.title, {ours: shardbench, peer: bare_loop}, {(ours, peer): 0.9})
    assert max(decoded) - min(decoded) < 8  # the label


def validating(table, stage):
    if not applies(stage):
        return
    count = stage.corpus.samples

    def shardcheck():
        run = timed([stage.tool("shardcheck"), stage.corpus.folder, "--json", "--quiet"])
        assert json.loads(run.stdout)["images"] == count
        return run

    def jpeginfo():
        run = timed(over_all_files(stage, "jpeginfo", "-c"))
        assert len(run.stdout.splitlines()) == count
        return run

    def pillow():
        run = timed([*PILLOW, "load", stage.corpus.folder])
        assert int(run.stdout) == count
        return run

    ours = "shardcheck FOLDER"
    contenders = {ours: shardcheck, "jpeginfo -c": jpeginfo, "Pillow load()": pillow}
    table.race(stage.title, contenders, {(ours, "jpeginfo -c"): 5, (ours, "Pillow load()"): 2.5})


def psnr(source, stored):
    with Image.open(source) as whole, Image.open(stored) as small:
        reference = whole.convert("RGB").resize(target_size(whole.size), Image.LANCZOS)
        error = numpy.asarray(reference, float) - numpy.asarray(small.convert("RGB"), float)
    return 10 * numpy.log10(255**2 / numpy.mean(error**2))


def resizing(table, stage):
    if not applies(stage):
        return
    first_folder = min(stage.corpus.folder.iterdir())
    judged = [path for path in first_folder.iterdir() if min(Image.open(path).size) > SIDE]
    quality = {}

    def pack():
        run = stage.pack("--resize", str(SIDE), "--quality", str(QUALITY))
        stored = {}
        for shard in stage.output.glob("*.tar"):
            with tarfile.open(shard) as archive:
                for member in archive:
                    if member.name.startswith(first_folder.name) and member.name.endswith(".jpg"):
                        stored[Path(member.name).stem] = archive.extractfile(member).read()
        scores = [psnr(path, io.BytesIO(stored[path.stem])) for path in judged]
        quality["ours"] = statistics.mean(scores)
        return run

    def pillow():
        run = stage.write([*PILLOW, "resize", stage.corpus.folder, stage.output])
        assert int(run.stdout) == stage.corpus.samples
        quality["Pillow"] = statistics.mean(psnr(path, stage.output / path.name) for path in judged)
        return run

    def vips():
        # It cannot fix the shorter side. Fixing the height gives it less to write for portraits.
        options = ["--size", f"x{SIDE}>", "--output", f"{stage.output}/%s.jpg[Q={QUALITY}]"]
        run = stage.write(over_all_files(stage, "vipsthumbnail", *options))
        assert len(list(stage.output.iterdir())) == stage.corpus.samples
        return run

    ours = f"pack --resize {SIDE}"
    contenders = {ours: pack, "Pillow": pillow, "vipsthumbnail": vips}
    table.race(stage.title, contenders, {(ours, "Pillow"): 3, (ours, "vipsthumbnail"): 4})
    verdict = "" if quality["ours"] >= quality["Pillow"] - 1 else " That is more than 1 dB under."
    table.notes.append(
        f"Mean PSNR against Lanczos over {len(judged)} resized photographs: "
        f"ours {quality['ours']:.2f} dB, Pillow {quality['Pillow']:.2f} dB.{verdict}"
    )
