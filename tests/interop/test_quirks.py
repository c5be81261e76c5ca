"""Holds each rule of shardcheck --reader against the real reader."""

import json
import math
import subprocess
import sys
from pathlib import Path

import datasets
import pytest
import webdataset
from wids.wids import IndexedTarSamples

from quirks import QUIRKS, READERS

# In a process of its own, since DALI may crash on a shard.
DALI = """
import json, sys
from nvidia import dali
shard, fields, index = json.loads(sys.argv[1])
@dali.pipeline_def(batch_size=1, num_threads=1, device_id=None)
def read():
    outputs = dali.fn.readers.webdataset(
        paths=[shard], index_paths=index, ext=fields, name="reader")
    return tuple(outputs) if len(fields) > 1 else outputs
pipeline = read()
pipeline.build()
print(json.dumps([
    {field: data.hex() for field, batch in zip(fields, pipeline.run())
     if (data := batch.at(0).tobytes())}
    for _ in range(pipeline.epoch_size("reader"))]))
"""


def decoded(field, content):
    decoders = {"txt": bytes.decode, "text": bytes.decode, "cls": int, "json": json.loads}
    return decoders.get(field.split(".")[-1].lower(), bytes)(content)


def meant(quirk):
    """The samples by key, with their fields as they are spelled."""
    found = {}
    for name, content in quirk.first + quirk.members:
        folder, slash, base = name.rpartition("/")
        stem, dot, field = base.partition(".")
        if stem and dot and folder != "__meta__":
            found.setdefault(folder + slash + stem, {})[field] = content
    return found


def plain(sample):
    return {
        name: value
        for name, value in sample.items()
        if not name.startswith("__") and value is not None
    }


def read_webdataset(shard):
    return {
        s["__key__"]: plain(s)
        for s in webdataset.WebDataset([str(shard)], shardshuffle=False).decode("pil")
    }


def read_hf(shard):
    cache = str(shard.parent / ".cache")
    rows = datasets.load_dataset("webdataset", data_dir=str(shard.parent), cache_dir=cache)["train"]
    return {row["__key__"]: plain(row) for row in rows}


def read_wids(shard):
    found = IndexedTarSamples(path=str(shard))
    return {
        s["__key__"]: {name[1:]: value.read() for name, value in plain(s).items()}
        for s in map(found.__getitem__, range(len(found)))
    }


def read_dali(shard, fields, index=()):
    arguments = json.dumps([str(shard), fields, list(map(str, index))])
    out = subprocess.run(
        [sys.executable, "-c", DALI, arguments], check=True, capture_output=True
    ).stdout
    return [
        {field: bytes.fromhex(data) for field, data in sample.items()} for sample in json.loads(out)
    ]


def fields_of(expected):
    return sorted({field for sample in expected.values() for field in sample})


def same(a, b):
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(a[key], b[key]) for key in a)
    return a == b or (
        isinstance(a, float) and isinstance(b, float) and math.isnan(a) and math.isnan(b)
    )


def gets_all(reader, shard, expected):
    try:
        if reader == "dali":
            return read_dali(shard, fields_of(expected)) == list(expected.values())
        if reader == "wids":
            return read_wids(shard) == expected
        found = read_hf(shard) if reader == "hf" else read_webdataset(shard)
    except Exception:
        return False
    spell = str if reader == "hf" else str.lower
    return same(
        found,
        {
            key: {spell(f): decoded(f, c) for f, c in sample.items()}
            for key, sample in expected.items()
        },
    )


@pytest.mark.parametrize("name", QUIRKS)
def test_a_quirk_trips_just_the_readers_that_the_rules_name(tmp_path, name):
    quirk = QUIRKS[name]
    shard = quirk.write(tmp_path / "train-0.tar")
    assert [
        reader for reader in READERS if not gets_all(reader, shard, meant(quirk))
    ] == quirk.trips.split()


def test_what_only_earns_a_warning_is_so_too(tmp_path):
    def shard(name):
        return QUIRKS[name].write(tmp_path / name / "train-0.tar")

    assert read_webdataset(shard("capitals")) == {"a": {"txt": "x"}}
    assert read_dali(shard("capitals"), ["txt"]) == [{}]
    assert (
        list(read_hf(shard("capitals"))["a"]) == list(read_wids(shard("capitals"))["a"]) == ["TXT"]
    )
    assert read_webdataset(shard("dotted stem")) == {"a": {"v2.txt": "x"}}
    for read in (read_webdataset, read_hf):
        assert isinstance(read(shard("avif"))["a"]["avif"], bytes)


@pytest.mark.parametrize("name", ["none", "space", "gnu long name"])
def test_wds2idx_fails_on_the_names_that_are_warned_of(tmp_path, name):
    shard, index = QUIRKS[name].write(tmp_path / "train-0.tar"), tmp_path / "index"
    try:
        subprocess.run(
            [sys.executable, Path(sys.executable).with_name("wds2idx"), shard, index], check=True
        )
        works = read_dali(shard, ["txt"], [index]) == list(meant(QUIRKS[name]).values())
    except subprocess.CalledProcessError:
        works = False
    assert works == (name == "none")


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        ("train-0.tar sizes.json", 7),
        ("train-0.tar extra-0.tar", 7),
        ("a-0.tar b-0.tar", 14),
        ("a-0.tar sizes.json", None),
        ("train-0.tar train-0.tar.idx", None),
    ],
)
def test_hugging_face_chooses_files_as_the_rules_say(tmp_path, names, rows):
    for name in names.split():
        QUIRKS["none"].write(tmp_path / name) if name.endswith(".tar") else (
            tmp_path / name
        ).write_text("{}")
    try:
        found = len(
            datasets.load_dataset(
                "webdataset", data_dir=str(tmp_path), cache_dir=str(tmp_path / ".cache")
            )["train"]
        )
    except Exception:
        found = None
    assert found == rows
