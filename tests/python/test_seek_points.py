"""The seek points that packing records for large JPEGs: they save time, and change no pixel."""

import random
import struct

import pytest
from PIL import Image

from harness import convert, pack, run, samples, write_tree
from images import encoded
from records import crc32c
from shardpack import CenterCrop, Loader, RandomResizedCrop

LARGE = 3


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    image = Image.frombytes("RGB", (1003, 811), random.Random(1).randbytes(1003 * 811 * 3))
    files = {
        "full.jpg": encoded(image, "JPEG", quality=85, subsampling=0),
        "halved.jpg": encoded(image, "JPEG", quality=92, optimize=True),
        "grey.jpg": encoded(image.convert("L"), "JPEG", quality=98),
        "progressive.jpg": encoded(image, "JPEG", quality=95, progressive=True),
        "restarts.jpg": encoded(image, "JPEG", quality=95, restart_marker_rows=1),
    }
    assert min(map(len, files.values())) > 512 << 10
    files["small.jpg"] = encoded(image, "JPEG", quality=30)
    return write_tree(tmp_path_factory.mktemp("seek") / "source", files)


def indexes(dataset):
    return sorted((dataset / ".shardpack").glob("*.idx"))


def sections(index):
    entries = struct.iter_unpack("<4sQQ", index[36 : 36 + 20 * index[32]])
    return {tag: (offset, size) for tag, offset, size in entries}


def images_with_points(dataset):
    assert indexes(dataset)
    return sum(
        sections(path.read_bytes()).get(b"SEEK", (0, 0))[1] // 8 for path in indexes(dataset)
    )


def crops(dataset):
    """Sizes that need each DCT scale. A random crop depends on the sample's place in its shard."""
    framings = [RandomResizedCrop(size, flip=True) for size in (24, 100, 224, 600)]
    return {
        (repr(framing), key): pixels.tobytes()
        for framing in [*framings, CenterCrop(64, resize=90)]
        for batch in Loader(dataset, 2, decode=framing)
        for key, pixels in zip(batch["__key__"], batch["image"], strict=True)
    }


@pytest.mark.parametrize("kind", ["webdataset", "tfrecord", "mds"])
def test_a_dataset_without_them_gives_the_same_pixels(source, tmp_path, kind):
    pack(source, tmp_path / "with", "--shards", "1", "--to", kind)
    pack(source, tmp_path / "without", "--shards", "1", "--to", kind, "--images", "trust")
    assert images_with_points(tmp_path / "with") == LARGE
    assert images_with_points(tmp_path / "without") == 0
    assert crops(tmp_path / "with") == crops(tmp_path / "without")
    run("shardcheck", tmp_path / "with")


def test_convert_keeps_them_only_for_unchanged_images(source, tmp_path):
    pack(source, tmp_path / "ds", "--shards", "2")
    assert samples(tmp_path / "ds")["full"]["jpg"] == (source / "full.jpg").read_bytes()
    convert(tmp_path / "ds", tmp_path / "copy", "--shards", "3", "--order", "shuffle")
    convert(tmp_path / "ds", tmp_path / "resized", "--resize", "800")
    assert images_with_points(tmp_path / "copy") == LARGE
    assert images_with_points(tmp_path / "resized") == 0


def test_convert_adds_them_when_it_validates(source, tmp_path):
    pack(source, tmp_path / "ds", "--images", "trust")
    convert(tmp_path / "ds", tmp_path / "checked", "--images", "check")
    assert images_with_points(tmp_path / "checked") == LARGE


def test_they_are_used_unless_they_describe_another_file(source, tmp_path):
    dataset = tmp_path / "ds"
    pack(write_tree(tmp_path / "one", {"a.jpg": (source / "full.jpg").read_bytes()}), dataset)
    expected = crops(dataset)
    (path,) = indexes(dataset)
    index = bytearray(path.read_bytes())
    manifest = (dataset / "manifest.json").read_text()
    old_crc = f"{int.from_bytes(index[-4:], 'little'):08x}"
    assert old_crc in manifest

    def store():
        crc = crc32c(index[:-4])
        path.write_bytes(index[:-4] + crc.to_bytes(4, "little"))
        (dataset / "manifest.json").write_text(manifest.replace(old_crc, f"{crc:08x}"))

    # The file's checksum, and then the first row's point, which is all zeros.
    members = sections(index)[b"MEMB"][0]
    points = index.index(
        index[members + 16 : members + 20] + bytes(10), sections(index)[b"TEXT"][0]
    )
    index[points + 4 + 50 * 10 + 4] ^= 0x40  # a DC value of the middle row
    store()
    assert crops(dataset) != expected
    index[points] ^= 1
    store()
    assert crops(dataset) == expected
