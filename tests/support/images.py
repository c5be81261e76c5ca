"""Generates, encodes and compares the images that tests use."""

import collections
import csv
import io
import json
import struct
import zlib
from pathlib import Path

import numpy
from PIL import Image

from harness import ROOT, members, report, run

IMAGES = ROOT / "tests/data/images"
with (IMAGES / "expected.tsv").open() as table:
    EXPECTED = {row["file"]: row for row in csv.DictReader(table, delimiter="\t")}

# Upright, each sound image has four quadrants of these colours under a speckle.
COLOURS = [(200, 40, 40), (40, 180, 60), (40, 60, 200), (230, 210, 40)]
GRAYS = [(level,) * 3 for level in (88, 124, 70, 197)]


def quadrants(image):
    pixels = numpy.asarray(image.convert("RGB"), float)
    height, width, _ = pixels.shape

    def middle(length, half):
        return slice(length * (4 * half + 1) // 8, length * (4 * half + 3) // 8)

    return numpy.array(
        [pixels[middle(height, y), middle(width, x)].mean((0, 1)) for y in (0, 1) for x in (0, 1)]
    )


def photograph(size=(480, 320), seed=0):
    """Detail at every scale, as in nature."""
    rng = numpy.random.default_rng(seed)
    total = numpy.full((size[1], size[0], 3), 128.0)
    for cell, strength in [(64, 90), (16, 50), (4, 30), (1, 12)]:
        coarse = rng.integers(0, 256, (size[1] // cell + 1, size[0] // cell + 1, 3), numpy.uint8)
        layer = numpy.asarray(Image.fromarray(coarse).resize(size, Image.BICUBIC), float)
        total += (layer - 128) * strength / 128
    return Image.fromarray(total.clip(0, 255).astype(numpy.uint8))


def encoded(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def tiny(kind):
    return encoded(photograph((16, 16)), kind)


def oriented(tag):
    exif = Image.Exif()
    exif[0x0112] = tag
    return exif


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def opened(content):
    return Image.open(io.BytesIO(content))


def distance(first, second):
    """The mean difference of a channel."""
    first, second = (numpy.asarray(image.convert("RGB"), float) for image in (first, second))
    return numpy.abs(first - second).mean()


def findings_by_name(*arguments):
    """For each file name or key: the severity of each code that shardcheck reports."""
    found = collections.defaultdict(dict)
    for finding in report("shardcheck", *arguments, expect=None)["findings"]:
        name = finding.get("key") or Path(finding.get("path", "")).name
        found[name][finding["code"]] = finding["severity"]
    return found


def stored_by_source(dataset):
    """For each source path: the member's entry in the index, and its bytes."""
    content = members(dataset)
    return {
        member["source"]: (member, content[f"{sample['key']}.{member['field']}"])
        for sample in json.loads(run("shardpack", "ls", dataset, "--json").stdout)["sample_list"]
        for member in sample["members"]
        if "source" in member
    }
