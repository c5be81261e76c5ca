"""webdataset and the zstd program read what --compress writes, by the line that is printed."""

import random
import struct
import subprocess

import pytest

from harness import pack, run, shards, write_tar, write_tree

FILES = {f"{n}.bin": random.Random(n).randbytes(300_000) + bytes(400_000) for n in range(9)}


def loaded(printed):
    scope = {}
    exec(printed.decode().splitlines()[-1].strip(), scope)
    return {f"{sample['__key__']}.bin": sample["bin"] for sample in scope["ds"]}


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
@pytest.mark.parametrize("folder", ["ds", "it's {odd}"])
def test_webdataset_reads_every_frame(tmp_path, codec, folder):
    source = write_tree(tmp_path / "source", FILES)
    arguments = ["pack", source, "-o", tmp_path / folder, "--shards", "2", "--compress", codec]
    assert loaded(run("shardpack", *arguments).stdout) == FILES


def test_adopted_tars_load_by_their_own_names(tmp_path):
    write_tar(tmp_path / "a.tar", FILES.items())
    assert loaded(run("shardpack", "index", tmp_path).stdout) == FILES


def test_each_frame_in_the_seek_table_unpacks_on_its_own(tmp_path, output):
    source = write_tree(tmp_path / "source", FILES)
    pack(source, tmp_path / "uncompressed", "--shards", "1")
    pack(source, output, "--shards", "1", "--compress", "zstd")
    stored = (output / "train-000000.tar.zst").read_bytes()
    count, flags, magic = struct.unpack("<IBI", stored[-9:])
    assert (count, flags, magic) == (4, 0, 0x8F92EAB1)
    uncompressed = b""
    for size, uncompressed_size in struct.iter_unpack("<II", stored[-9 - 8 * count : -9]):
        frame = subprocess.run(
            ["zstd", "-d"], input=stored[:size], capture_output=True, check=True
        ).stdout
        assert len(frame) == uncompressed_size
        uncompressed, stored = uncompressed + frame, stored[size:]
    assert uncompressed == shards(tmp_path / "uncompressed")[0].read_bytes()
