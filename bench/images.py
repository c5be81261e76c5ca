"""Benchmarks of decoding, validating and resizing photographs, from tmpfs."""

import io
import json
import os
import shutil
import statistics
import sys
import tarfile
from pathlib import Path

import numpy
from PIL import Image

from bench.annotations import write_annotations
from bench.image_kinds import AVIF, LARGE, PNG, PROGRESSIVE, WEBP
from bench.measure import timed, with_seconds
from bench.pillow import QUALITY, SIDE, target_size

PILLOW = [sys.executable, Path(__file__).with_name("pillow.py")]
CORES = len(os.sched_getaffinity(0))
# The corpora that each benchmark runs on, with the speed-up over Pillow that we aim for, if any.
VALIDATION_TARGETS = {
    "photos": 4.4,
    PROGRESSIVE.name: 2.5,
    LARGE.name: None,
    PNG.name: 3,
    WEBP.name: None,
    AVIF.name: None,
}
RESIZING_TARGETS = {"photos": 3, PROGRESSIVE.name: None, LARGE.name: 2, PNG.name: 2}
MIN_PSNR = 20  # Another image, or the same one rotated, gives about 10 dB.


def is_photos_in_memory(testbed):
    return testbed.corpus.name == "photos" and not testbed.cold


def on_all_cores(testbed, paths, *command):
    """Shares the files between one process for each core, if the limit on arguments allows."""
    listing = testbed.output.with_name("paths")
    listing.write_text("\0".join(map(str, paths)))
    share = -(-len(paths) // CORES)
    limits = [f"--max-procs={CORES}", f"--max-args={share}", "--max-chars=1000000"]
    return ["xargs", "--null", f"--arg-file={listing}", *limits, *command]


def by_pillows_clock(testbed, run):
    """So that starting Python and its imports do not count."""
    images, seconds = run.stdout.split()
    assert int(images) == testbed.corpus.samples
    return with_seconds(run, float(seconds))


def pillow_loading(testbed):
    return by_pillows_clock(testbed, timed([*PILLOW, "load", testbed.corpus.folder]))


def decoding(results, testbed):
    if not is_photos_in_memory(testbed):
        return
    testbed.pack("--images", "trust")
    threads = str(CORES)
    decoded = []

    def shardbench():
        options = ["--decode", "cpu", "--device", "host", "--threads", threads, "--json", "--quiet"]
        run = timed([testbed.tool("shardbench"), testbed.output, *options])
        result = json.loads(run.stdout)
        assert result["samples"] == testbed.corpus.samples
        decoded.append(result["sample_bytes"])
        return run

    def bare_loop():
        # By its own clock, so that loading the files is free while ours reads and verifies them.
        run = timed([testbed.build / "bench/bare_decode", testbed.corpus.folder, threads])
        images, pixel_bytes, seconds = run.stdout.split()
        assert int(images) == testbed.corpus.samples
        decoded.append(int(pixel_bytes) / int(images))
        return with_seconds(run, float(seconds))

    ours, peer = "shardbench --decode cpu", "libjpeg-turbo loop"
    results.compare(testbed.title, {ours: shardbench, peer: bare_loop}, {(ours, peer): 0.9})
    assert max(decoded) - min(decoded) < 8  # the label


def validating(results, testbed):
    if testbed.cold or testbed.corpus.name not in VALIDATION_TARGETS:
        return
    count = testbed.corpus.samples

    def shardcheck():
        run = timed([testbed.tool("shardcheck"), testbed.corpus.folder, "--json", "--quiet"])
        report = json.loads(run.stdout)
        assert report["images"] == count
        assert "unchecked" not in report["finding_counts"]
        return run

    def jpeginfo():
        run = timed(on_all_cores(testbed, testbed.corpus.paths(), "jpeginfo", "-c"))
        assert run.stdout.count("\n") == count
        return run

    ours, pillow = "shardcheck FOLDER", "Pillow load()"
    candidates = {ours: shardcheck, pillow: lambda: pillow_loading(testbed)}
    targets = {(ours, pillow): VALIDATION_TARGETS[testbed.corpus.name]}
    if testbed.corpus.name == "photos":
        candidates["jpeginfo -c"] = jpeginfo
        targets[ours, "jpeginfo -c"] = 2.5
    results.compare(testbed.title, candidates, targets)


def resized_by_lanczos(corpus):
    """Up to 200 distinct images that need resizing, by their files' stems."""
    references = {}
    for path in corpus.paths()[: min(corpus.distinct, 200)]:
        with Image.open(path) as whole:
            if min(whole.size) > SIDE:
                small = whole.convert("RGB").resize(target_size(whole.size), Image.LANCZOS)
                references[path.stem] = numpy.asarray(small)
    return references


def mean_psnr(references, stored):
    def psnr(stem):
        with Image.open(io.BytesIO(stored[stem]), formats=["JPEG"]) as small:
            error = numpy.asarray(small.convert("RGB"), float) - references[stem]
        return 10 * numpy.log10(255**2 / numpy.mean(error**2))

    mean = statistics.mean(map(psnr, references))
    assert mean > MIN_PSNR
    return mean


def jpegs_in_shards(dataset, stems):
    stored = {}
    for shard in dataset.glob("*.tar"):
        with tarfile.open(shard) as archive:
            for member in archive:
                if member.name.endswith(".jpg") and Path(member.name).stem in stems:
                    stored[Path(member.name).stem] = archive.extractfile(member).read()
    return stored


def vips_resizing(testbed):
    """It is so slow that it gets a fifth of the files, and its time is multiplied."""
    paths = testbed.corpus.paths()[: max(testbed.corpus.samples // 5, testbed.corpus.distinct)]
    # It cannot fix the shorter side. Fixing the height gives it less to write for portraits.
    options = ["--size", f"x{SIDE}>", "--output", f"{testbed.output}/%s.jpg[Q={QUALITY}]"]
    run = testbed.write(
        on_all_cores(testbed, paths, "vipsthumbnail", "--vips-concurrency=1", *options)
    )
    assert len(list(testbed.output.iterdir())) == len(paths)
    return with_seconds(run, run.seconds * testbed.corpus.samples / len(paths))


def resizing(results, testbed):
    if testbed.cold or testbed.corpus.name not in RESIZING_TARGETS:
        return
    references = resized_by_lanczos(testbed.corpus)
    quality = {}

    def pack():
        run = testbed.pack("--resize", str(SIDE), "--quality", str(QUALITY))
        quality["ours"] = mean_psnr(references, jpegs_in_shards(testbed.output, references))
        return run

    def pillow():
        run = testbed.write([*PILLOW, "resize", testbed.corpus.folder, testbed.output])
        stored = {stem: (testbed.output / f"{stem}.jpg").read_bytes() for stem in references}
        quality["Pillow"] = mean_psnr(references, stored)
        return by_pillows_clock(testbed, run)

    ours = f"pack --resize {SIDE}"
    candidates = {ours: pack, "Pillow": pillow}
    targets = {(ours, "Pillow"): RESIZING_TARGETS[testbed.corpus.name]}
    if testbed.corpus.name == "photos":
        candidates["vipsthumbnail"] = lambda: vips_resizing(testbed)
        targets[ours, "vipsthumbnail"] = 4
    results.compare(testbed.title, candidates, targets)
    results.note(
        f"{testbed.corpus.name}: quality of {len(references)} resized images",
        f"ours {quality['ours']:.2f} dB, Pillow's bicubic {quality['Pillow']:.2f} dB",
    )


def resizing_annotated(results, testbed):
    if not is_photos_in_memory(testbed):
        return
    folder = testbed.corpus.folder.with_name("annotations")
    write_annotations(testbed.corpus, folder)
    resize = ["--resize", str(SIDE), "--quality", str(QUALITY)]

    def pack(*options):
        def run():
            timing = testbed.pack(*options, *resize)
            counts = testbed.check(testbed.output, "--annotations")["finding_counts"]
            assert "mask_size" not in counts  # wrong sizes and boxes are errors
            return timing

        return run

    peer, coco = "pack --resize without annotations", "pack --resize with COCO polygons"
    candidates = {
        coco: pack("--coco", folder / "coco.json"),
        "pack --resize with VOC boxes": pack(folder / "xml"),
        "pack --resize with PNG masks": pack(folder / "masks", "--field", "masks=mask"),
    }
    targets = {(name, peer): 0.85 for name in candidates}
    # Reading a COCO file takes longer than transforming its annotations. This peer reads it too.
    copying = "the same with --allow-misaligned"
    options = ["--coco", folder / "coco.json", "--allow-misaligned", *resize]
    candidates |= {peer: pack(), copying: lambda: testbed.pack(*options)}
    results.compare(testbed.title, candidates, targets | {(coco, copying): 0.85})
    shutil.rmtree(folder)
