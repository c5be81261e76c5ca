"""Parquet shards and tables, with pyarrow as the other reader and writer."""

import random
import shutil

import pyarrow
import pytest
from pyarrow import parquet

from harness import (
    ROOT,
    convert,
    errors,
    flip,
    keys,
    members,
    pack,
    pairs,
    read_tree,
    report,
    run,
    samples,
    shard_bytes,
    write_tree,
)


@pytest.mark.parametrize("bare", [False, True])
def test_a_round_trip_gives_the_very_shards(tmp_path, bare):
    files = pairs(30) | {
        "c0/s0.json": b"{}",
        "c1/s1.npy": b"\x93",
        "c2/s2.mask.png": b"",
        "c0/s3.label": b"x",
    }
    files |= {f"c{n % 3}/s{n}.bin": random.Random(n).randbytes(9_000_000) for n in range(5)}
    options = ["--labels", "dirs", "--images", "trust", "--shards", "1"]
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds", *options)
    there = tmp_path / "there"
    convert(tmp_path / "ds", there, "--to", "parquet", "--shards", "1")
    convert(
        tmp_path / "ds", tmp_path / "again", "--to", "parquet", "--shards", "1", "--memory", "32M"
    )
    assert read_tree(tmp_path / "again") == read_tree(there)
    assert parquet.ParquetFile(there / "train-000000.parquet").num_row_groups > 1
    if bare:
        shutil.rmtree(there / ".shardpack")
        (there / "manifest.json").unlink()
    else:
        assert run("shardpack", "get", there, "c1/s7", "txt").stdout == b"caption 7"
    assert report("shardbench", there)["bytes"] == report("shardcheck", there)["bytes"]
    assert convert(there, tmp_path / "back", "--shards", "1")["classes"] == ["c0", "c1", "c2"]
    assert shard_bytes(tmp_path / "back") == shard_bytes(tmp_path / "ds")


def test_the_frozen_dataset_is_whole():
    found = report("shardcheck", ROOT / "tests/data/format-1/parquet", "--images")
    assert (found["coverage"], found["samples"], found["findings"]) == ("full", 4, [])


def test_parquet_is_a_table_too(tmp_path):
    source = write_tree(tmp_path / "source", {"a.bin": b"", "b.bin": b""})
    columns = {
        "path": ["b.bin", "a.bin"],
        "label": pyarrow.array(["dog", "cat"]).dictionary_encode(),
        "caption": ['"é"', "x"],
        "score": [0.1, None],
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "t.parquet")
    options = ["--table", tmp_path / "t.parquet", "--column=caption=txt", "--column=label=cls"]
    assert pack(source, tmp_path / "ds", *options)["classes"] == ["cat", "dog"]
    assert samples(tmp_path / "ds")["b"] == {
        "bin": b"",
        "cls": b"1",
        "txt": '"é"'.encode(),
        "json": b'{"score":0.1}',
    }
    parquet.write_table(pyarrow.table(columns | {"blob": [b"", b""]}), tmp_path / "t.parquet")
    assert "column blob" in pack(source, tmp_path / "other", *options, expect=1)["error"]


def test_damage_is_found_and_samples_can_be_removed(tmp_path):
    dataset = tmp_path / "ds"
    pack(
        write_tree(tmp_path / "source", pairs(12)),
        dataset,
        "--to",
        "parquet",
        "--shards",
        "2",
        "--labels",
        "dirs",
    )
    run("shardpack", "remove", dataset, "--keys", "-", input=b"c1/s10")
    assert len(keys(dataset)) == 11
    assert not any(b"s10" in content for content in read_tree(dataset).values())
    shard, rng = dataset / "train-000001.parquet", random.Random(0)
    sound = shard.read_bytes()
    for offset in [
        0,
        len(sound) - 1,
        *rng.sample(range(len(sound)), 20),
        *range(len(sound) - 1500, len(sound), 60),
    ]:
        flip(shard, offset)
        assert errors(dataset)[0]["shard"] == shard.name
        shard.write_bytes(sound[:offset])
        assert errors(shard)
        shard.write_bytes(sound)
    flip(shard, len(sound) // 3)
    report("shardpack", "repair", dataset, "-o", tmp_path / "saved")
    convert(tmp_path / "saved", tmp_path / "tars", "--drop", "cls")
    assert members(tmp_path / "tars").items() < pairs(12).items()
