"""Other people's TFRecord and MDS. `./dev interop` does the like with the real libraries."""

import io
import json
import struct
import zlib

import numpy
import pytest
from PIL import Image

from harness import convert, errors, flip, keys, report, samples, write_tree
from images import IMAGES
from records import framed, mds, part, tfrecord, with_checksum

PICTURE = (IMAGES / "odd_1x1.jpg").read_bytes()
LIMITED = {"under": ["prlimit", "--cpu=20"]}


def test_the_specifications_own_record_is_read_and_written(tmp_path, output):
    known = bytes.fromhex("0e00000000000000 c5e5693f 0a0c0a0a0a016112051a030a0107 fa9aa804")
    assert tfrecord([{"a": 7}]) == known
    convert(write_tree(tmp_path / "in", {"x": known}), output, "--to", "tfrecord")
    assert (output / "train-000000.tfrecord").read_bytes() == tfrecord(
        [{"__key__": b"x/00000000", "a.cls": 7}]
    )


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("squeeze", [bytes, zlib.compress])
def test_features_become_fields_of_their_types(tmp_path, output, packed, squeeze):
    row = {
        "image/encoded": PICTURE,
        "image/class/label": 3,
        "image/filename": b"a.JPEG",
        "image/object/bbox/xmin": 0.1,
        "Offset": -5,
        "tokens": [1, 2],
        "words": [b"a", "é".encode()],
        "frames": [b"\xff", PICTURE],
        "nothing": [],
        "caption": b"a cat",
    }
    files = dict.fromkeys(
        ["train-00000-of-00001", "validation-00000-of-00001"], squeeze(tfrecord([row], packed))
    )
    convert(write_tree(tmp_path / "in", files), output)
    assert samples(output, "val") == {
        "validation-00000-of-00001/00000000": {
            "jpg": PICTURE,
            "cls": b"3",
            "image_filename": b"a.JPEG",
            "image_object_bbox_xmin.json": b"[0.1]",
            "offset.cls": b"-5",
            "tokens.json": b"[1,2]",
            "words.json": '["a","é"]'.encode(),
            "frames_0": b"\xff",
            "frames_1.jpg": PICTURE,
            "nothing.json": b"[]",
            "txt": b"a cat",
        }
    }


def test_every_byte_of_a_tfrecord_is_under_a_checksum(tmp_path):
    sound = tfrecord([{"a": b"x"}, {"a": b"y"}])
    for offset in range(len(sound)):
        write_tree(
            tmp_path, {f"flipped{offset}.tfrecord": sound, f"cut{offset}.tfrecord": sound[:offset]}
        )
        flip(tmp_path / f"flipped{offset}.tfrecord", offset)
    passed = {path.name for path in tmp_path.iterdir()} - {
        error["shard"] for error in errors(tmp_path)
    }
    assert passed == {f"cut{len(sound) // 2}.tfrecord"}  # the format has no end marker


@pytest.mark.parametrize(
    "content",
    [
        with_checksum(struct.pack("<Q", 2**64 - 1)) + b"x",
        zlib.compress(with_checksum(struct.pack("<Q", 2**40)) + bytes(99)),
        framed(b"not an Example"),
        framed(part(0x0A, b"") + part(0x12, b"")),
        framed(b""),
        tfrecord([{"a": b"x", "A": b"y"}]),
        struct.pack("<3I", 2**30 - 3, 2**32 - 1, 2**32 - 1),
        mds({"a": "bytes"}, [{"a": b"x"}]).replace(b"\x01\0\0\0x", b"\xff\xff\xff\x7fx"),
        mds({"a": "ndarray"}, [{"a": b"\x08\x0b" + b"\xff" * 16}]),
        mds({"a": "pil"}, [{"a": struct.pack("<3I", 2**31, 2**31, 1) + b"L"}]),
        mds({"a": "jpeg_array"}, [{"a": b"\xff" * 8}]),
        mds({"a": "novel"}, [{"a": b""}]),
        mds({"a": "bytes"}, [{"a": b"x"}]) + b"more",
    ],
    ids=range(13),
)
def test_false_lengths_and_foreign_payloads_are_refused(tmp_path, output, content):
    shard = write_tree(tmp_path, {"a.mds": content}) / "a.mds"
    assert convert(shard, output, "--memory", "32M", expect=1, **LIMITED)["shard"] == "a.mds"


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
        "thing.pkl": pickle,
        "text.txt": b"one",
        "caption.txt": b"two",
    }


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


def test_keys_that_a_tar_cannot_hold_need_rekeying(tmp_path, output):
    shard = write_tree(tmp_path / "in", {"a.tfrecord": tfrecord([{"__key__": b"a.b", "bin": b""}])})
    assert "--rekey" in convert(shard, output, expect=1)["error"]
    convert(shard, output, "--to", "mds")
    assert keys(output) == ["a.b"]
