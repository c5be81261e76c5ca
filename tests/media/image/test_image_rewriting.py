"""What --images fix and encode make of images."""

import os
import struct

import numpy
import pytest
from PIL import Image, ImageOps

from harness import members, pack, read_tree, report, skipped, write_tree
from images import (
    COLOURS,
    EXPECTED,
    GRAYS,
    IMAGES,
    distance,
    encoded,
    opened,
    oriented,
    photograph,
    quadrants,
    stored_by_source,
)


@pytest.fixture
def rewrite(tmp_path, output):
    """Packs some files, and gives what is stored for each."""

    def packed(files, *options):
        pack(write_tree(tmp_path / "source", files), output, "--overwrite", *options)
        return {name: content for name, (_, content) in stored_by_source(output).items()}

    return packed


@pytest.mark.parametrize(
    "options", [["--images", "fix"], ["--images", "encode"], ["--resize", "44"]]
)
def test_every_sound_image_comes_out_upright_in_its_colours(output, options):
    pack(IMAGES, output, "--same-stem", "separate", *options)
    stored = stored_by_source(output)
    assert len(stored) == 54
    for name, (entry, content) in stored.items():
        image = opened(content)
        size = (int(EXPECTED[name]["width"]), int(EXPECTED[name]["height"]))
        if "--resize" in options and size == (140, 90):
            size = (68, 44)
        assert image.size == size == (entry["width"], entry["height"]), name
        if "orientation_6" in name:
            assert (entry["original_width"], entry["original_height"]) == (90, 140)
        assert ImageOps.exif_transpose(image).size == size
        assert "fix" in options or (entry["field"] == "jpg" and image.format in ("JPEG", "MPO"))
        if size != (1, 1):
            error = numpy.abs(quadrants(image) - (GRAYS if "gray" in name else COLOURS)).max()
            assert error < (5 if min(size) > 8 else 30), name
    found = report("shardcheck", output, "--images")["findings"]
    assert {f["code"] for f in found if f["severity"] != "note"} <= {"mixed_fields"}
    profile = opened((IMAGES / "odd_icc.jpg").read_bytes()).info["icc_profile"]
    assert opened(stored["odd_icc.jpg"][1]).info["icc_profile"] == profile


def test_fix_touches_only_what_trips_loaders_and_loses_no_pixel_it_need_not(output):
    assert (
        pack(IMAGES, output, "--same-stem", "separate", "--images", "fix")["images"]["rewritten"]
        == 30
    )
    stored = {name: content for name, (_, content) in stored_by_source(output).items()}
    for name in [*(name for name in stored if name.startswith("ok")), "odd_icc.jpg", "odd_mpo.jpg"]:
        assert stored[name] == (IMAGES / name).read_bytes()
    for original, fixed in {
        "ok_baseline_420.jpg": [
            "odd_no_eoi.jpg",
            "odd_sos_zeroed.jpg",
            "odd_exif_bad_header.jpg",
            "odd_extraneous_in_header.jpg",
        ],
        "ok_progressive.jpg": ["odd_no_eoi_progressive.jpg"],
        "ok_rgb.png": ["odd_huge_text.png", "odd_orientation_6.png"],
        "odd_animated.gif": ["odd_animated.gif"],
    }.items():
        for name in fixed:
            assert distance(opened(stored[name]), Image.open(IMAGES / original)) == 0, name


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_a_jpeg_of_whole_blocks_is_rotated_without_loss(rewrite, subsampling):
    # So coarse that encoding it again would show.
    style = {"quality": 20, "subsampling": subsampling}
    files = {
        f"{tag}.jpg": encoded(photograph((96, 64)), "JPEG", exif=oriented(tag), **style)
        for tag in range(2, 9)
    }
    for name, content in rewrite(files, "--images", "fix").items():
        assert distance(opened(content), ImageOps.exif_transpose(opened(files[name]))) < 0.5
        assert len(content) < len(files[name])


def test_a_plain_jpeg_is_copied_and_never_enlarged(rewrite):
    files = {"a.jpg": encoded(photograph((90, 60)), "JPEG")}
    assert rewrite(files, "--resize", "60", "--max-side", "500", "--quality", "10") == files
    assert opened(rewrite(files, "--max-side", "45")["a.jpg"]).size == (45, 30)


@pytest.mark.parametrize("side", [301, 150, 64, 17])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_scaling_is_as_close_to_lanczos_as_pillows(rewrite, side, subsampling):
    source = encoded(photograph((487, 323)), "JPEG", quality=95, subsampling=subsampling)
    ours = opened(rewrite({"a.jpg": source}, "--resize", str(side))["a.jpg"])
    reference = opened(source).resize(ours.size, Image.LANCZOS)
    theirs = opened(encoded(opened(source).resize(ours.size, Image.BICUBIC), "JPEG", quality=90))
    assert distance(ours, reference) < 1.12 * distance(theirs, reference)  # 1 dB


def test_every_kind_of_pixel_is_read_as_pillow_reads_it(rewrite):
    image = photograph((61, 43))
    files = {}
    for kind, modes in {
        "png": ["1", "L", "P"],
        "gif": ["P"],
        "bmp": ["1", "L", "P", "RGB"],
        "tiff": ["1", "L", "P", "RGB", "CMYK"],
    }.items():
        # Named .webp, so that fix stores them without loss.
        files |= {f"{kind}{mode}.webp": encoded(image.convert(mode), kind) for mode in modes}
    runs = b"\2\1\0\3\0\1\0\0\0\0\5\1\0\1"
    header = struct.pack("<2sI4xIIiiHHII8xI4x", b"BM", 76, 62, 40, 5, 2, 1, 8, 1, len(runs), 2)
    files["runs.webp"] = header + b"\1\2\3\0\xf0\x80\x10\0" + runs
    for name, content in rewrite(files, "--images", "fix").items():
        assert opened(content).format == "WEBP"
        assert distance(opened(content), opened(files[name])) == 0, name


def test_a_tiff_is_rotated_once(rewrite):
    image = photograph((61, 43))
    files = {f"{tag}.png": encoded(image, "TIFF", exif=oriented(tag)) for tag in range(1, 9)}
    for name, content in rewrite(files, "--images", "fix").items():
        tagged = opened(encoded(image, "PNG", exif=oriented(int(name[0]))))
        assert distance(opened(content), ImageOps.exif_transpose(tagged)) == 0, name


@pytest.mark.parametrize(
    ("background", "blend"), [("white", (255, 127, 127)), ("#0000ff", (128, 0, 127))]
)
def test_transparency_is_blended_on_the_background(rewrite, background, blend):
    half_red = Image.new("RGBA", (16, 16), (255, 0, 0, 128))
    files = {f"{kind}.{kind}": encoded(half_red, kind) for kind in ("png", "tiff", "webp")}
    for content in rewrite(files, "--images", "encode", "--background", background).values():
        assert opened(content).getpixel((8, 8)) == pytest.approx(blend, abs=3)


def test_an_orientation_that_is_not_applied_stays_a_tag(rewrite):
    files = {"a.jpg": encoded(photograph((90, 60)), "JPEG", exif=oriented(6))}
    assert rewrite(files, "--images", "encode", "--no-orient") == files
    small = opened(rewrite(files, "--resize", "30", "--no-orient")["a.jpg"])
    assert (small.size, small.getexif()[0x0112]) == ((45, 30), 6)


def test_masks_never_turn_lossy_or_slip_in_silence(tmp_path, output):
    mask = encoded(Image.new("P", (90, 60), 3), "PNG")
    files = {"a.bmp": encoded(photograph((90, 60)), "BMP"), "a.png": mask, "a.csv": b"x"}
    arguments = [
        write_tree(tmp_path / "source", files),
        output,
        "--same-stem",
        "pair",
        "--overwrite",
    ]
    assert "--image-field" in pack(*arguments, "--images", "fix", expect=2)["error"]
    assert "no sample has" in pack(*arguments, "--image-field", "gif", expect=2)["error"]
    arguments += ["--image-field", "bmp"]
    pack(*arguments, "--resize", "30")
    small = opened(members(output)["a.png"])
    assert (small.format, small.mode, small.size) == ("PNG", "P", (45, 30))
    for options in (["--images", "encode"], ["--resize", "30", "--allow-misaligned"]):
        pack(*arguments, *options)
        stored = members(output)
        assert list(stored) == ["a.csv", "a.jpg", "a.png"]
        assert (stored["a.csv"], stored["a.png"]) == (b"x", mask)


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("a.xml", b"<annotation><bndbox/></annotation>", 2),
        ("a.json", b'{"bbox": [1, 2, 3, 4]}', 2),
        ("a.json", b'{"caption": "a box", "tags": ["points"]}', 0),
        ("a.txt", b"0 0.5 0.5 0.1 0.1", 0),
    ],
)
def test_pixel_boxes_forbid_resizing_and_turning(tmp_path, output, name, text, code):
    files = {"a.jpg": encoded(photograph((90, 60)), "JPEG", exif=oriented(3)), name: text}
    source = write_tree(tmp_path / "source", files)
    pack(source, output, "--overwrite", "--images", "fix", expect=code)
    pack(source, output, "--overwrite", "--resize", "30", "--no-orient", expect=code)
    pack(source, output, "--overwrite", "--images", "fix", "--no-orient")


def test_filters_list_what_they_drop_and_do_not_count_as_faults(rewrite, output):
    sizes = {"kept.png": (64, 32), "small.png": (31, 40), "narrow.png": (32, 65)}
    files = {name: encoded(Image.new("RGB", size), "PNG") for name, size in sizes.items()}
    assert list(rewrite(files, "--min-side", "32", "--max-aspect", "2", "--max-skipped", "0")) == [
        "kept.png"
    ]
    assert [line["reason"] for line in skipped(output)] == ["max_aspect", "min_side"]


def test_rewritten_bytes_do_not_depend_on_threads_memory_or_vector_code(tmp_path):
    files = {f"{n}.jpg": encoded(photograph(seed=n), "JPEG", quality=95) for n in range(9)}
    # These two go in a batch or on their own, depending on the memory.
    files["large.bmp"] = encoded(photograph((1400, 1000)), "BMP")
    files["cut.bmp"] = files["large.bmp"][:-9]
    source = write_tree(tmp_path / "source", files | {"large.cls": b"1"})
    options = ["--resize", "100", "--shards", "2"]
    assert pack(source, tmp_path / "a", *options, "--threads", "1")["samples"] == 10
    plain = os.environ | {"JSIMD_FORCENONE": "1"}
    pack(
        source,
        tmp_path / "b",
        *options,
        "--threads",
        "5",
        "--memory",
        "32M",
        "--io",
        "threads",
        env=plain,
    )
    assert read_tree(tmp_path / "a") == read_tree(tmp_path / "b")
    assert (
        report("shardcheck", source, "--memory", "32M", expect=1)["finding_counts"][
            "image_truncated"
        ]
        == 1
    )


@pytest.mark.parametrize(
    "options",
    [
        ["--images", "check", "--resize", "9"],
        ["--quality", "80"],
        ["--images", "trust", "--min-side", "9"],
    ],
)
def test_options_that_would_do_nothing_are_refused(source, output, options):
    assert options[-2] in pack(source, output, *options, expect=2)["error"]


def test_a_tiffs_extra_sample_is_alpha_only_if_it_says_so(rewrite):
    files = {
        "padded.tif": encoded(Image.new("RGBX", (16, 16), (100, 50, 20, 0)), "TIFF"),
        "gray.tif": encoded(Image.new("LA", (16, 16), (100, 128)), "TIFF"),
    }
    stored = rewrite(files, "--images", "encode")
    assert opened(stored["padded.tif"]).getpixel((8, 8)) == pytest.approx((100, 50, 20), abs=3)
    assert opened(stored["gray.tif"]).getpixel((8, 8)) == pytest.approx(177, abs=2)


def test_fix_does_not_flatten_a_map_of_16_bit_labels(rewrite):
    labels = numpy.arange(400, dtype=numpy.uint16).reshape(20, 20) % 20
    files = {"a.png": encoded(Image.fromarray(labels), "PNG")}
    assert rewrite(files, "--images", "fix") == files
