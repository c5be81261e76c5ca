"""Reading other people's TFRecord. `./dev interop` does the same with the real library."""

import struct
import zlib

import pytest

from harness import convert, errors, flip, keys, samples, write_tree
from images import IMAGES
from records import framed, mds, part, tfrecord, with_checksum

IMAGE = (IMAGES / "odd_1x1.jpg").read_bytes()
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
        "image/encoded": IMAGE,
        "image/class/label": 3,
        "image/filename": b"a.JPEG",
        "image/object/bbox/xmin": 0.1,
        "Offset": -5,
        "tokens": [1, 2],
        "words": [b"a", "é".encode()],
        "frames": [b"\xff", IMAGE],
        "nothing": [],
        "caption": b"a cat",
    }
    files = dict.fromkeys(
        ["train-00000-of-00001", "validation-00000-of-00001"], squeeze(tfrecord([row], packed))
    )
    convert(write_tree(tmp_path / "in", files), output)
    assert samples(output, "val") == {
        "validation-00000-of-00001/00000000": {
            "jpg": IMAGE,
            "cls": b"3",
            "image_filename": b"a.JPEG",
            "image_object_bbox_xmin.json": b"[0.1]",
            "offset.cls": b"-5",
            "tokens.json": b"[1,2]",
            "words.json": '["a","é"]'.encode(),
            "frames_0": b"\xff",
            "frames_1.jpg": IMAGE,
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


def test_keys_that_a_tar_cannot_hold_need_rekeying(tmp_path, output):
    shard = write_tree(tmp_path / "in", {"a.tfrecord": tfrecord([{"__key__": b"a.b", "bin": b""}])})
    assert "--rekey" in convert(shard, output, expect=1)["error"]
    convert(shard, output, "--to", "mds")
    assert keys(output) == ["a.b"]


def test_a_feature_whose_name_is_not_utf8_is_refused_by_name(tmp_path, output):
    shard = tmp_path / "a.tfrecord"
    shard.write_bytes(tfrecord([{"\udcff": b"value"}]))
    message = convert(shard, output, expect=1)["error"]
    assert "a.tfrecord" in message
    assert "cannot hold the name of its field" in message
    assert not output.exists()
