"""Reading other people's MDS. `./dev interop` does the same with the real library."""

import io
import json
import random
import re
import struct

import numpy
import pytest
from PIL import Image

from harness import convert, errors, keys, pack, report, samples, write_tar, write_tree
from images import IMAGES
from records import mds


def test_mds_values_become_files(tmp_path, output):
    array = numpy.arange(6, dtype="int16").reshape(2, 3)
    pixels = bytes(range(18))
    pickle = b"cos\nsystem\n(S'false'\ntR."
    values = {
        "label": ("int", struct.pack("<q", -1)),
        "image": ("pil", struct.pack("<3I", 3, 2, 3) + b"RGB" + pixels),
        "free": ("ndarray", bytes([17, 8, 2, 3]) + array.tobytes()),
        "fixed": ("ndarray:int16:2,3", array.tobytes()),
        "half": ("float16", numpy.float16(-1.5).tobytes()),
        "big": ("str_int", b"%d" % 10**30),
        "thing": ("pkl", pickle),
        "text": ("str", b"one"),
        "caption": ("str", b"two"),
    }
    shard = mds(
        {name: value[0] for name, value in values.items()}, [{n: v[1] for n, v in values.items()}]
    )
    convert(write_tree(tmp_path / "in", {"shard.00000.mds": shard}), output)
    found = samples(output)["shard_00000/00000000"]
    assert Image.open(io.BytesIO(found.pop("png"))).tobytes() == pixels
    for field in ("free.npy", "fixed.npy"):
        loaded = numpy.load(io.BytesIO(found.pop(field)))
        assert (loaded.dtype, loaded.tolist()) == (array.dtype, array.tolist())
    assert found == {
        "cls": b"-1",
        "half.json": b"-1.5",
        "big.cls": b"%d" % 10**30,
        "thing.pkl": pickle,
        "text.txt": b"one",
        "caption.txt": b"two",
    }


@pytest.mark.parametrize(
    "mode", ["1", "L", "P", "LA", "RGB", "RGBA", "I;16", "I;16B", "I", "F", "CMYK", "LAB", "RGBX"]
)
def test_raw_pixels_keep_their_values(tmp_path, output, mode):
    size = (11, 3)
    noise = random.Random(0).randbytes(len(Image.new(mode, size).tobytes()))
    image = Image.frombytes(mode, size, noise)
    value = struct.pack("<3I", *size, len(mode)) + mode.encode() + image.tobytes()
    convert(write_tree(tmp_path / "in", {"a.mds": mds({"jpg": "pil"}, [{"jpg": value}])}), output)
    ((field, content),) = samples(output)["a/00000000"].items()
    assert field == ("jpg.tif" if mode in ("I", "F", "CMYK", "LAB") else "jpg.png")
    expected = image.convert("RGB") if mode == "RGBX" else image
    numpy.testing.assert_array_equal(Image.open(io.BytesIO(content)), expected)


@pytest.mark.parametrize("encoding", ["jpeg_array", "jpegarray", "list[jpeg]"])
def test_lists_of_images_and_empty_shards(tmp_path, output, encoding):
    image = (IMAGES / "odd_1x1.jpg").read_bytes()
    start = bytes(4) if encoding.startswith("list") else b""
    rows = [
        {"x": start + struct.pack(f"<{n + 1}I", n, *[len(image)] * n) + image * n} for n in (0, 2)
    ]
    files = {"a.mds": mds({"x": encoding}, []), "b.mds": mds({"x": encoding}, rows)}
    assert convert(write_tree(tmp_path / "in", files), output)["skipped"] == 1
    assert samples(output) == {"b/00000001": {"x_0.jpg": image, "x_1.jpg": image}}


def test_pack_to_mds_advises_only_options_that_it_has(tmp_path, output):
    source = write_tree(tmp_path / "in", {"a.bin": b"a", "a.txt": b"a", "b.bin": b"b"})
    error = pack(source, output, "--to", "mds", expect=1)["error"]
    assert re.findall(r"--\w+ \w+", error) == ["--require txt"]
    assert pack(source, output, "--to", "mds", "--require", "txt")["samples"] == 1


def test_an_mds_folder_is_held_to_its_index(dataset, tmp_path):
    folder = tmp_path / "mds"
    convert(dataset, folder, "--to", "mds", "--shards", "3")
    theirs = write_tree(tmp_path / "theirs", {p.name: p.read_bytes() for p in folder.glob("[it]*")})
    assert report("shardcheck", theirs, "--quick")["shards"] == 3
    (theirs / "train-000001.mds").unlink()
    assert [error["code"] for error in errors(theirs)] == ["missing_shard"]
    index = json.loads((theirs / "index.json").read_text())
    index["shards"][1]["raw_data"]["basename"] = "../mds/train-000001.mds"
    (theirs / "index.json").write_text(json.dumps(index))
    assert "outside" in convert(theirs, tmp_path / "out", expect=1)["error"]


@pytest.mark.parametrize(
    "ending",
    ["1.5}]}", "-1}]}", "4e127}]}", '"1"}]}', "}]}", "", '1}, {"format": "mdz"}]}'],
    ids=["fraction", "negative", "huge", "text", "no count", "cut", "another format"],
)
def test_a_damaged_mds_index_is_refused_until_it_is_moved_away(tmp_path, output, ending):
    shard = mds({"txt": "str"}, [{"txt": b"a"}])
    entry = {
        "column_encodings": ["str"],
        "format": "mds",
        "raw_data": {"basename": "a.mds", "bytes": len(shard)},
        "samples": 1,
    }
    index = json.dumps({"shards": [entry]}).removesuffix("1}]}") + ending
    theirs = write_tree(tmp_path / "in", {"a.mds": shard, "index.json": index.encode()})
    assert "index.json" in convert(theirs, output, expect=1)["error"]
    assert "index.json" in report("shardcheck", theirs, expect=1)["error"]
    (theirs / "index.json").unlink()
    convert(theirs, output)
    assert keys(output) == ["a/00000000"]


def test_another_programs_index_json_is_passed_over(tmp_path, output):
    files = {"a.mds": mds({"txt": "str"}, [{"txt": b"a"}]), "index.json": b'{"shards": [1]}'}
    convert(write_tree(tmp_path / "in", files), output)
    assert keys(output) == ["a/00000000"]


@pytest.mark.parametrize("size", [b"8.5", b"8e99", b"4294967304"])
def test_an_mds_column_size_is_not_cast_to_fit(tmp_path, size):
    shard = mds({"cls": "int"}, [{"cls": bytes(8)}])
    changed = shard.replace(b'"column_sizes": [8]', b'"column_sizes": [%s]' % size)
    offsets = struct.pack("<3I", 1, len(changed) - 8, len(changed))
    theirs = write_tree(tmp_path / "in", {"a.mds": offsets + changed[12:]})
    assert [error["code"] for error in errors(theirs)] == ["bad_header"]


def test_a_field_that_most_samples_lack_is_dropped_and_not_required(tmp_path, output):
    tar = write_tar(tmp_path / "a.tar", [(n, b"x") for n in ("a.bin", "a.txt", "b.bin", "c.bin")])
    error = convert(tar, output, "--to", "mds", expect=1)["error"]
    assert re.findall(r"--\w+ \w+", error) == ["--drop txt"]
    assert convert(tar, output, "--to", "mds", "--drop", "txt", "--strict")["samples"] == 3


@pytest.mark.parametrize("option", ["--require", "--fields"])
def test_a_split_that_is_left_without_samples_is_told(tmp_path, output, option):
    tars = [
        write_tar(tmp_path / "train-0.tar", [("a.bin", b""), ("a.cls", b"1"), ("b.bin", b"")]),
        write_tar(tmp_path / "test-0.tar", [("c.bin", b"")]),
    ]
    result = report("shardpack", "convert", *tars, "-o", output, option, "cls")
    [warning] = [it["message"] for it in result["findings"] if it["code"] == "empty_split"]
    assert "the split test" in warning
