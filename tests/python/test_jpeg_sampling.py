"""JPEGs of every chroma sampling keep their colours when they are cropped or resized."""

import struct

import numpy
import pytest
from PIL import Image

import shardpack
from harness import pack, write_tree
from images import distance, opened, stored_by_source

WIDTH, HEIGHT = 250, 190
# The blocks across and down in an MCU, for each component. Pillow writes only the first three.
SAMPLINGS = [
    *(f"{luma}-11-11" for luma in (11, 21, 22, 12, 41, 14, 42, 24, 31, 13, 32)),
    *("22-21-21", "22-12-12", "22-21-11", "41-21-21", "21-21-21", "11-22-22", "22", "42"),
]


def segment(marker, payload):
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def ramp_jpeg(sampling):
    """Flat blocks, whose luma rises along the diagonal, Cb across and Cr down."""
    factors = [(int(across), int(down)) for across, down in sampling.split("-")]
    coded = factors if len(factors) > 1 else [(1, 1)]
    mcu_width, mcu_height = (8 * max(axis) for axis in zip(*coded, strict=True))
    bits, previous = "", [0] * len(coded)
    for top in range(0, HEIGHT, mcu_height):
        for left in range(0, WIDTH, mcu_width):
            for number, (across, down) in enumerate(coded):
                for row, column in numpy.ndindex(down, across):
                    x = (left + column * mcu_width / across) / WIDTH - 0.5
                    y = (top + row * mcu_height / down) / HEIGHT - 0.5
                    level = round(120 * ((x + y) / 2, x, y)[number])
                    step, previous[number] = level - previous[number], level
                    size = abs(step).bit_length()
                    value = f"{step if step > 0 else step + 2**size - 1:0{size}b}" if size else ""
                    bits += f"{size:04b}{value}0"  # the last bit ends the block
    bits += "1" * (-len(bits) % 8)
    frame = struct.pack(">BHHB", 8, HEIGHT, WIDTH, len(factors))
    scan = bytes([len(factors)])
    for number, (across, down) in enumerate(factors, 1):
        frame += bytes([number, 16 * across + down, 0])
        scan += bytes([number, 0])
    return (
        b"\xff\xd8"
        + segment(0xDB, bytes([0] + [8] * 64))
        + segment(0xC0, frame)
        + segment(0xC4, bytes([0, 0, 0, 0, 12, *[0] * 12, *range(12)]))
        + segment(0xC4, bytes([16, 1, *[0] * 15, 0]))
        + segment(0xDA, scan + b"\0\x3f\0")
        + int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
        + b"\xff\xd9"
    )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    files = {f"{sampling}.jpg": ramp_jpeg(sampling) for sampling in SAMPLINGS}
    return write_tree(tmp_path_factory.mktemp("samplings"), files)


@pytest.mark.parametrize("side", [12, 32, 120])
def test_the_loaders_crops_agree_with_pillow(source, output, side):
    assert pack(source, output)["samples"] == len(SAMPLINGS)
    loader = shardpack.Loader(output, len(SAMPLINGS), decode=shardpack.RandomResizedCrop(side))
    for _ in range(6):
        (batch,) = loader
        for key, pixels, crop in zip(
            batch["__key__"], batch["image"], batch["__crop__"], strict=True
        ):
            left, top, width, height = map(float, crop)
            box = (left, top, left + width, top + height)
            whole = Image.open(source / f"{key}.jpg").convert("RGB")
            wanted = whole.resize((side, side), Image.BILINEAR, box)
            assert distance(Image.fromarray(pixels), wanted) < 4, key


@pytest.mark.parametrize("side", [20, 150])
def test_a_resize_agrees_with_pillow(source, output, side):
    assert pack(source, output, "--resize", str(side))["samples"] == len(SAMPLINGS)
    for name, (_, content) in stored_by_source(output).items():
        ours = opened(content)
        assert distance(ours, Image.open(source / name).resize(ours.size)) < 5, name
