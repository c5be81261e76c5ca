"""AVIF: validation and pixels against Pillow, and jobs with and without the component.

tests/data/avif has what Pillow cannot write. avifenc made those files from a gradient.
"""

import json
import shutil
import struct

import numpy
import pytest
from PIL import Image, ImageCms, ImageOps

from harness import BUILD, ROOT, convert, pack, read_tree, report, run, samples, skipped, write_tree
from images import distance, encoded, findings_by_name, opened, oriented, photograph, tiny

PHOTO = photograph((75, 51))


def avif(image=PHOTO, **options):
    return encoded(image, "AVIF", speed=10, max_threads=1, **options)


def stored(name):
    return (ROOT / f"tests/data/avif/{name}.avif").read_bytes()


def sequence():
    return avif(save_all=True, append_images=[photograph(PHOTO.size, seed) for seed in (1, 2)])


def translucent():
    image = PHOTO.copy()
    image.putalpha(Image.linear_gradient("L").resize(PHOTO.size).point(lambda a: 128 + a // 2))
    return image


def patched(content, marker, offset, new):
    at = content.index(marker) + offset
    return content[:at] + new + content[at + len(new) :]


def claiming(content, width, height):
    return patched(content, b"ispe", 8, struct.pack(">II", width, height))


def codes_of(tmp_path, files, *options):
    folder = write_tree(tmp_path / "loose", {f"{name}.avif": it for name, it in files.items()})
    found = findings_by_name(folder, *options)
    return {name: set(found[f"{name}.avif"]) for name in files}


def as_png(tmp_path, files):
    """Our exact pixels: `fix` converts a file that is named as a PNG."""
    source = write_tree(tmp_path / "source", {f"{name}.png": it for name, it in files.items()})
    pack(source, tmp_path / "png", "--images", "fix")
    return {key: opened(fields["png"]) for key, fields in samples(tmp_path / "png").items()}


def decoder_of(dataset):
    return json.loads((dataset / "manifest.json").read_text())["options"].get("avif_decoder")


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A shardpack that cannot find the component."""
    if (BUILD / "bin/shardpack").read_bytes()[:2] == b"#!":
        pytest.skip("the emulated tool is a script, which starts the real one in its own folder")
    return shutil.copy(BUILD / "bin/shardpack", tmp_path_factory.mktemp("alone"))


def test_each_kind_has_its_findings_and_the_pixels_of_pillow(tmp_path):
    kinds = {
        **{name: (avif(subsampling=":".join(name)), "") for name in ("420", "422", "444")},
        **{name: (stored(name), "") for name in ("grid", "bt709", "identity", "ycgco", "clap")},
        "limited": (avif(range="limited"), ""),
        "gray": (avif(PHOTO.convert("L")), "grayscale"),
        "alpha": (avif(translucent()), "transparency"),
        "premultiplied": (avif(translucent(), alpha_premultiplied=True), "transparency"),
        "ten": (stored("10-bit-alpha"), "high_bit_depth transparency"),
        "twelve": (stored("12-bit-bt2020"), "high_bit_depth"),
        "sequence": (sequence(), "animated"),
        "no_pixi": (avif().replace(b"pixi", b"free"), "odd_header"),
        "dot": (avif(PHOTO.resize((1, 1))), "extreme_shape"),
    }
    files = {name: content for name, (content, _) in kinds.items()}
    assert codes_of(tmp_path, files) == {name: set(it.split()) for name, (_, it) in kinds.items()}
    ours = as_png(tmp_path, files)
    for name, content in files.items():
        pair = [numpy.asarray(it.convert("RGBA"), int) for it in (ours[name], opened(content))]
        difference = abs(pair[0] - pair[1])
        assert difference.mean() < 1.5, name
        assert difference.max() <= 16, name  # Pillow's libyuv takes shortcuts


def test_the_orientation_is_that_of_pillow(tmp_path):
    files = {f"boxes{tag}": avif(exif=oriented(tag)) for tag in range(1, 9)}
    # Pillow moves the orientation into the boxes, so EXIF gets it through another tag.
    exif = Image.Exif()
    exif[0x0128] = 6
    files["exif"] = avif(exif=exif).replace(b"\x01\x28\0\3", b"\x01\x12\0\3")
    assert b"\x01\x12\0\3" in files["exif"]
    files["xmp"] = avif(xmp=b'<x tiff:Orientation="6"/>')
    rotated = {name for name, codes in codes_of(tmp_path, files).items() if codes}
    assert rotated == set(files) - {"boxes1", "exif"}
    ours = as_png(tmp_path, files)
    for name, content in files.items():
        assert distance(ours[name], ImageOps.exif_transpose(opened(content))) < 1, name


def test_every_truncation_is_an_error(tmp_path):
    files = {
        f"{name}{end}": content[:end]
        for name, content in {"still": avif(), "grid": stored("grid"), "frames": sequence()}.items()
        for end in [*range(12, len(content), 61), len(content) - 1]
    }
    codes = codes_of(tmp_path, files)
    assert {name: it for name, it in codes.items() if it != {"image_truncated"}} == {}


def test_damage_is_told_apart_from_what_is_unsupported(tmp_path):
    still, frames = avif(photograph((200, 200)), quality=90), sequence()
    *_, last_frame_bytes = struct.unpack_from(">6I", frames, frames.index(b"stsz") + 4)
    exif = Image.Exif()
    exif[0x010F] = "camera"
    cases = {
        "boxes": (patched(still, b"hdlr", 12, b"oops"), "image_corrupt"),
        "stream": (patched(still, b"mdat", 4, b"\xff" * 20), "image_corrupt"),
        "last_frame": (frames[:-last_frame_bytes] + b"\xff" * last_frame_bytes, "image_corrupt"),
        "zeroed": (still[:100] + bytes(len(still) - 100), "image_zeroed"),
        "huge": (claiming(still, 40000, 40000), "image_too_large"),
        "thin": (claiming(still, 1 << 23, 20), "image_too_large"),
        "endless": (patched(frames, b"stsc", 16, struct.pack(">I", 100_001)), "image_too_large"),
        "understated": (claiming(avif(Image.new("L", (1200, 1200))), 8, 8), "image_corrupt"),
        "no_item": (patched(still, b"av01", 0, b"av00"), "image_corrupt"),
        "overlay": (patched(still, b"av01", 0, b"iovl"), "unchecked"),
        "ictcp": (patched(still, b"nclx", 8, b"\0\x0e"), "unchecked"),
        "exif": (avif(exif=exif).replace(b"MM\0*", b"oops"), "broken_exif"),
    }
    files = {name: content for name, (content, _) in cases.items()}
    codes = codes_of(tmp_path, files | {"sector": patched(still, b"mdat", 2000, bytes(512))})
    assert codes.pop("sector") in ({"suspect"}, {"image_corrupt"})
    assert codes == {name: {code} for name, (_, code) in cases.items()}


def test_tiles_are_never_put_in_the_wrong_order(tmp_path):
    grid = stored("grid")
    first = grid.index(b"dimg") + 8
    swapped = patched(grid, b"dimg", 8, grid[first + 2 : first + 4] + grid[first : first + 2])
    if codes_of(tmp_path, {"a": swapped})["a"] != {"unchecked"}:  # as with libavif 0.11
        assert distance(as_png(tmp_path, {"a": swapped})["a"], opened(swapped)) < 1


def test_the_limits_apply_before_decoding(tmp_path, output):
    files = {"fits": avif(), "wider": avif(PHOTO.resize((76, 51)))}
    files["frames"] = avif(save_all=True, append_images=[PHOTO] * 8)
    codes = codes_of(tmp_path, files, "--max-pixels", str(75 * 51))
    assert codes == {"fits": set(), "wider": {"image_too_large"}, "frames": {"image_too_large"}}
    source = write_tree(tmp_path / "source", {"a.avif": claiming(avif(), 16000, 16000)})
    assert "--memory" in pack(source, output, "--memory", "64M", expect=2)["error"]


@pytest.mark.parametrize("target", ["webdataset", "mds"])
def test_resizing_filters_and_gives_jpegs_with_the_profile(tmp_path, output, target):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    files = {"a.avif": avif(icc_profile=profile), "b.jpg": avif(), "c.avif": stored("bt709")}
    source = write_tree(tmp_path / "source", files)
    result = pack(source, output, "--resize", "34", "--min-side", "40", "--to", target)
    assert (result["fields"], result["images"]["rewritten"]) == (["jpg"], 2)
    assert [line["reason"] for line in skipped(output)] == ["min_side"]
    convert(output, tmp_path / "tars", "--to", "webdataset")
    images = {key: opened(it["jpg"]) for key, it in samples(tmp_path / "tars").items()}
    assert {(it.format, it.size) for it in images.values()} == {("JPEG", (50, 34))}
    assert images["a"].info["icc_profile"] == profile
    assert decoder_of(tmp_path / "tars") == decoder_of(output)


def test_only_a_dataset_with_avif_records_the_decoder(tmp_path, output, alone):
    plain = write_tree(tmp_path / "plain", {"a.png": tiny("PNG")})
    pack(plain, output)
    run(alone, "pack", plain, "-o", tmp_path / "without")
    assert decoder_of(output) is None
    assert read_tree(output) == read_tree(tmp_path / "without")
    run("shardpack", "add", output, write_tree(tmp_path / "more", {"b.png": avif()}))
    assert decoder_of(output).startswith("libavif ")
    run(alone, "add", output, write_tree(tmp_path / "most", {"c.png": avif()}))
    assert decoder_of(output).split("\n")[1:] == ["none"]


def test_without_the_component_the_user_is_told_what_to_install(tmp_path, output, alone):
    source = write_tree(tmp_path / "source", {"a.avif": avif(), "b.png": tiny("PNG")})
    result = report(alone, "pack", source, "-o", output, "--resize", "8")
    told = {it["code"] for it in result["findings"] if "Install libavif" in it["message"]}
    assert told == {"unchecked", "not_processed"}
    assert samples(output)["a"] == {"avif": avif()}
    assert decoder_of(output) == "none"


def test_nodes_with_different_decoders_cannot_mix_their_shards(tmp_path, output, alone):
    source = write_tree(tmp_path / "source", {f"{i}.avif": avif() for i in range(4)})
    options = ["--resize", "8", "--shards", "2"]
    run(alone, "plan", source, "-o", output, *options, "--parts", "2")
    run("shardpack", "run", output, "--part", "0")
    run(alone, "run", output, "--part", "1")
    assert "different AVIF decoders" in report("shardpack", "finish", output, expect=2)["error"]
    run("shardpack", "run", output, "--part", "1")
    run(alone, "finish", output)
    pack(source, tmp_path / "whole", *options)
    assert read_tree(output) == read_tree(tmp_path / "whole")
    pack(source, tmp_path / "whole", *options, "--resume")
