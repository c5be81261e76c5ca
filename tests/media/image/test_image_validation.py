"""Image validation: which images are called bad, and why."""

import random
from pathlib import Path

import numpy
import pytest
from PIL import Image

from harness import pack, report, skipped, write_tar, write_tree
from images import EXPECTED, IMAGES, encoded, findings_by_name, photograph, stored_by_source

END = b"\xff\xd9"
CAUSES = {
    "bad_empty": "empty_file",
    "bad_all_zeros": "all_zeros",
    "bad_html": "html_page",
    "bad_lfs": "lfs_pointer",
    "bad_appledouble": "apple_double",
    "bad_truncated": "image_truncated",
    "bad_cut": "image_truncated",
    "bad_eoi": "image_truncated",
    "bad_zero": "image_zeroed",
    "bad_claims": "image_too_large",
    "bad_crc": "image_bad_crc",
    "bad_flipped": "image_bad_crc",
    "odd_really": "wrong_extension",
    "odd_cmyk": "cmyk",
    "odd_ycck": "cmyk",
    "odd_orientation": "orientation",
    "odd_no_eoi": "missing_end_marker",
    "odd_extraneous_in": "stray_bytes",
    "odd_extraneous_before": "suspect",
    "odd_rgb16": "high_bit_depth",
    "odd_animated": "animated",
    "odd_exif_bad": "broken_exif",
    "odd_huge": "huge_metadata",
    "odd_jfif": "odd_header",
    "odd_sos": "odd_header",
    "odd_wide": "extreme_shape",
    "odd_trailing": "trailing_bytes",
    "odd_transparent": "transparency",
}
BAD = {name for name, row in EXPECTED.items() if row["verdict"] == "bad"}


def codes_of(tmp_path, files, *options):
    found = findings_by_name(write_tree(tmp_path / "loose", files), *options)
    return {name: set(found[name]) for name in files}


def test_every_bad_file_is_an_error_of_its_cause_and_no_other_is():
    found = findings_by_name(IMAGES)
    assert {name for name in EXPECTED if "error" in found[name].values()} == BAD
    assert not any(found[name] for name in EXPECTED if name.startswith("ok"))
    for start, code in CAUSES.items():
        assert {tuple(found[name]) for name in EXPECTED if name.startswith(start)} == {(code,)}


def test_images_in_shards_get_the_same_verdicts(tmp_path, output):
    files = {
        f"{n}{Path(name).suffix}": (IMAGES / name).read_bytes() for n, name in enumerate(EXPECTED)
    }
    loose = findings_by_name(write_tree(tmp_path / "source", files))
    pack(tmp_path / "source", output, "--images", "trust")
    assert report("shardcheck", output)["images"] == 0
    for shards in (output, write_tar(tmp_path / "theirs.tar", files.items())):
        stored = findings_by_name(shards, "--images")
        for name in files:
            stored[Path(name).stem].pop("mixed_fields", None)
            assert stored[Path(name).stem] == loose[name]


def test_pack_leaves_out_bad_images_and_keeps_the_rest_untouched(output):
    result = pack(IMAGES, output, "--same-stem", "separate")
    assert {line["path"] for line in skipped(output)} == BAD | {"expected.tsv"}
    stored = stored_by_source(output)
    assert set(stored) == set(EXPECTED) - BAD
    assert all(content == (IMAGES / name).read_bytes() for name, (_, content) in stored.items())
    assert {shard["samples"] for shard in result["shard_list"]} == {6, 7}
    assert result["images"] == {"examined": 54, "rewritten": 0, "troublesome": 29, "unchecked": 0}
    assert report("shardcheck", output, "--images")["images"] == 54


@pytest.mark.parametrize(
    "style",
    [
        {"quality": 95, "subsampling": 0, "optimize": True},
        {"quality": 75},
        {"quality": 30, "optimize": True},
        {"quality": 85, "restart_marker_rows": 1},
        {"quality": 85, "progressive": True},
    ],
)
def test_photographs_are_judged_by_what_happened_to_them(tmp_path, style):
    rng = random.Random(1)
    damaged, harmless = {}, {}
    for number in range(12):
        whole = encoded(photograph(seed=number), "JPEG", **style)
        at = rng.randrange(len(whole) // 8, len(whole) * 7 // 10)
        for name, content in {
            "cut": whole[:at],
            "patched": whole[:at] + END,
            "gap": whole[:at] + whole[at + len(whole) // 4 :],
            "tail": whole[:at].ljust(len(whole), b"\0"),
            "sector": whole[:at] + bytes(512) + whole[at + 512 :],
        }.items():
            damaged[f"{name}{number}.jpg"] = content
        for name, content in {
            "unended": whole[:-2],
            "padded": whole[:-2] + bytes(700) + END,
            "stray": whole[:-2] + b"stray" * 99 + END,
            "filled": whole[:-2] + b"\xff" * 9 + END,
            "trailed": whole + bytes(4096),
        }.items():
            harmless[f"{name}{number}.jpg"] = content
    found = findings_by_name(write_tree(tmp_path / "loose", damaged | harmless))
    missed = {name: found[name] for name in damaged if "error" not in found[name].values()}
    # Zeros are legal data in some progressive scans, so a lost sector there may only be suspect.
    assert all(name.startswith("sector") and "suspect" in missed[name] for name in missed)
    assert len(missed) <= (2 if "progressive" in style else 0)
    assert [name for name in harmless if "error" in found[name].values()] == []


def test_the_zeros_of_a_flat_image_are_no_damage(tmp_path):
    white = encoded(Image.new("RGB", (1024, 1024), "white"), "JPEG", optimize=True)
    assert bytes(4096) in white
    layered = encoded(Image.new("RGB", (1024, 1024)), "JPEG", progressive=True)
    files = {"a.jpg": white, "b.jpg": white[:-2], "c.jpg": white[:-2] + b"stray" * 8 + END}
    assert codes_of(tmp_path, files | {"d.jpg": layered}) == {
        "a.jpg": set(),
        "b.jpg": {"missing_end_marker"},
        "c.jpg": {"suspect"},
        "d.jpg": set(),
    }


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("png", {}),
        ("gif", {}),
        ("bmp", {}),
        ("webp", {}),
        ("webp", {"lossless": True}),
        ("tiff", {}),
        ("tiff", {"compression": "tiff_lzw"}),
        ("tiff", {"compression": "jpeg"}),
    ],
)
def test_no_format_passes_when_cut(tmp_path, kind, options):
    whole = encoded(photograph((96, 64)), kind, **options)
    sizes = [*range(1, 60, 7), *range(60, len(whole) * 9 // 10, len(whole) // 17)]
    files = {f"{size}.{kind}": whole[:size] for size in sizes}
    found = findings_by_name(write_tree(tmp_path / "loose", files | {f"whole.{kind}": whole}))
    assert all("error" in found[name].values() for name in files)
    assert found[f"whole.{kind}"] == {}


def test_a_header_that_lies_cannot_make_us_allocate(tmp_path):
    layered = encoded(photograph((64, 64)), "JPEG", progressive=True)
    sides = layered.index(b"\xff\xc2") + 5
    files = {
        "liar.jpg": layered[:sides] + b"\x3e\x80\x3e\x80" + layered[sides + 4 :],
        "fine.jpg": layered,
    }
    assert codes_of(tmp_path, files, "--memory", "32M") == {
        "liar.jpg": {"image_truncated"},
        "fine.jpg": set(),
    }


def test_what_cannot_be_decoded_passes_as_unchecked(tmp_path, output):
    files = {"a.heic": b"\0\0\0\x18ftypheic" + bytes(99), "b.jxl": b"\xff\x0a" + b"x" * 99}
    result = pack(write_tree(tmp_path / "source", files), output, "--resize", "8")
    assert (result["fields"], result["images"]["unchecked"]) == (["heic", "jxl"], 2)
    assert {name: content for name, (_, content) in stored_by_source(output).items()} == files
    assert codes_of(tmp_path, {"a.heic": b"<html>"}) == {"a.heic": {"html_page"}}


def test_a_folder_check_accounts_for_every_file(tmp_path, unprivileged):
    image = (IMAGES / "ok_rgb.png").read_bytes()
    folder = write_tree(tmp_path / "loose", {"a/b/1.PNG": image, "2.png": image, "x.txt": b""})
    assert report("shardcheck", folder / "2.png")["samples"] == 1
    (folder / "2.png").chmod(0)
    (folder / "3.png").symlink_to("nowhere")
    result = report("shardcheck", folder, under=unprivileged, expect=1)
    assert (result["kind"], result["samples"]) == ("files", 3)
    assert result["finding_counts"] == {"forbidden": 1, "missing": 1, "not_images": 1}
    assert "`shardpack pack` on it first" in report("shardbench", folder, expect=2)["error"]


def test_gradients_in_progressive_scans_are_no_damage(tmp_path):
    files = {}
    for slope in (0.25, 0.5):
        image = photograph((1024, 800))
        ramp = numpy.repeat(numpy.arange(400)[:, None] * slope + 20, 1024, axis=1)
        image.paste(Image.fromarray(ramp.astype(numpy.uint8)), (0, 400))
        for quality in (75, 85, 95):
            content = encoded(image, "JPEG", progressive=True, quality=quality)
            files[f"{slope}-{quality}.jpg"] = content
    assert not any(codes_of(tmp_path, files).values())


@pytest.mark.parametrize(("mode", "compression"), [("RGB", "tiff_adobe_deflate"), ("1", "group4")])
def test_a_lost_sector_in_a_compressed_tiff_is_found(tmp_path, mode, compression):
    whole = encoded(photograph().convert(mode), "TIFF", compression=compression)
    places = range(4096, len(whole) - 8192, len(whole) // 7)
    files = {f"{at}.tif": whole[:at] + bytes(4096) + whole[at + 4096 :] for at in places}
    found = codes_of(tmp_path, files | {"whole.tif": whole})
    assert found.pop("whole.tif") <= {"grayscale"}
    assert list(found.values()) == [{"image_corrupt"}] * len(files)


def test_quirks_that_loaders_take_are_no_errors(tmp_path):
    gif, png = (encoded(photograph((64, 48)), kind) for kind in ("GIF", "PNG"))
    files = {
        "stray.gif": gif[:-1] + b"\0;",
        "screenless.gif": gif[:6] + bytes(4) + gif[10:],
        "padded.png": png[:-12] + bytes(16),
        "xmp.jpg": encoded(photograph((64, 48)), "JPEG", xmp=b'<a tiff:Orientation="6"/>'),
    }
    assert codes_of(tmp_path, files) == {
        "stray.gif": {"stray_bytes"},
        "screenless.gif": set(),
        "padded.png": {"missing_end_marker"},
        "xmp.jpg": {"orientation"},
    }
