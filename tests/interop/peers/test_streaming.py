"""MosaicML's streaming library reads our MDS, and we read its."""

import io
import json
import pickle

import numpy
import pytest
import streaming
from PIL import Image

from harness import convert, pack, report, samples


def rows_of(folder, **options):
    return list(
        streaming.StreamingDataset(local=str(folder), batch_size=4096, keep_zip=True, **options)
    )


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_streaming_reads_ours(packed, tmp_path, compression):
    folder, expected = packed
    # From the loose files, so that a shard has lost a sample while it was written.
    options = ["--splits", "dirs", "--labels", "dirs", "--to", "mds", "--compress", compression]
    assert pack(folder.with_name("source"), tmp_path / "ds", *options)["skipped"] == 1
    for split, triples in expected.items():
        rows = rows_of(tmp_path / "ds", split=split)
        assert sorted((row["jpg"], row["txt"], row["cls"]) for row in rows) == triples
        assert {row["__key__"] for row in rows} == set(samples(folder, split))
    assert report("shardcheck", tmp_path / "ds")["samples"] == 43


def test_a_shard_of_many_frames_and_a_long_table(tmp_path):
    with streaming.MDSWriter(out=str(tmp_path / "in"), columns={"json": "json"}) as writer:
        for number in range(40_000):
            writer.write({"json": {"n": number, "pad": "x" * 99}})
    convert(tmp_path / "in", tmp_path / "ds", "--to", "mds", "--compress", "zstd", "--shards", "1")
    assert [row["json"]["n"] for row in rows_of(tmp_path / "ds")] == list(range(40_000))
    assert report("shardcheck", tmp_path / "ds")["ok"]
    assert report("shardpack", "repair", tmp_path / "ds", "-o", tmp_path / "saved")["skipped"] == 0


@pytest.mark.parametrize("compression", [None, "zstd:7", "gz", "bz2"])
def test_we_read_streamings(packed, tmp_path, compression):
    triples = packed[1]["train"]
    array = numpy.arange(300 * 2, dtype="float32").reshape(300, 2)
    mask = Image.new("LA", (5, 3), (7, 200))
    columns = {"image": "bytes", "caption": "str", "label": "int", "meta": "json", "thing": "pkl"}
    columns |= {"free": "ndarray", "typed": "ndarray:float32", "mask": "pil", "views": "list[png]"}
    columns |= {"small": "uint8", "score": "float32", "big": "str_int"}
    extras = {"meta": {"a": [1]}, "thing": {1, 2}, "free": array, "typed": array, "mask": mask}
    extras |= {
        "views": [mask, mask],
        "small": numpy.uint8(200),
        "score": numpy.float32(0.1),
        "big": 10**30,
    }
    options = {"compression": compression, "size_limit": 200_000, "hashes": ["sha1"]}
    with streaming.MDSWriter(out=str(tmp_path / "in"), columns=columns, **options) as writer:
        for image, caption, label in triples:
            writer.write({"image": image, "caption": caption, "label": label, **extras})
    assert report("shardcheck", tmp_path / "in")["shards"] > 1
    convert(tmp_path / "in", tmp_path / "ds")
    found = list(samples(tmp_path / "ds").values())
    assert [(s["jpg"], s["txt"].decode(), int(s["cls"])) for s in found] == triples
    last = found[-1]
    assert (json.loads(last["meta.json"]), last["thing.pkl"]) == ({"a": [1]}, pickle.dumps({1, 2}))
    assert (last["small.cls"], last["score.json"], last["big.cls"]) == (
        b"200",
        b"0.1",
        b"1" + b"0" * 30,
    )
    for field in ("free.npy", "typed.npy"):
        numpy.testing.assert_array_equal(numpy.load(io.BytesIO(last[field])), array, strict=True)
    for field in ("mask.png", "views_1.png"):
        assert Image.open(io.BytesIO(last[field])).tobytes() == mask.tobytes()
