"""Real readers get back every byte, under keys that keep samples apart."""

import json
import os
import subprocess
import sys
import unicodedata

import pytest
import webdataset

from harness import BUILD, members, pack, pairs, read_tree, report, run, shards, write_tree

AWKWARD_STEMS = [
    "photo.v2",
    "photo.v3",
    "with space",
    "with_space",
    "café",
    "写真",
    "Case",
    "case",
    ".hidden",
    "__meta__/x",
    "v1.0/dotted folder/a",
    "line\nbreak",
    os.fsdecode(b"latin\xe9"),
    "long/" * 60 + "n" * 200,
]


def read_with_webdataset(dataset):
    return list(webdataset.WebDataset(list(map(str, shards(dataset))), shardshuffle=False))


def test_tarfile_gets_every_byte_and_label(source, output):
    pack(source, output, "--labels", "dirs")
    labels = {f"c{n % 3}/s{n}.cls": b"%d" % (n % 3) for n in range(24)}
    assert members(output) == pairs(24) | labels


@pytest.mark.parametrize("program", ["tar", "bsdtar"])
def test_tar_programs_get_every_byte_without_a_warning(dataset, tmp_path, program):
    unpacked = tmp_path / "unpacked"
    unpacked.mkdir()
    for shard in shards(dataset):
        done = subprocess.run([program, "-xf", shard, "-C", unpacked], capture_output=True)
        assert (done.returncode, done.stderr) == (0, b"")
    assert read_tree(unpacked) == pairs(24)


def test_webdataset_gets_every_byte(dataset):
    samples = read_with_webdataset(dataset)
    found = {f"{s['__key__']}.{field}": s[field] for s in samples for field in ("bin", "txt")}
    assert len(samples) == 24
    assert found == pairs(24)


def test_awkward_names_stay_paired_and_traceable(tmp_path, output):
    files = {}
    for stem in AWKWARD_STEMS:
        files[f"{stem}.WAV"] = b"sound of " + os.fsencode(stem)
        files[f"{unicodedata.normalize('NFD', stem)}.txt"] = os.fsencode(stem)
    pack(write_tree(tmp_path / "source", files), output, "--media", "trust")

    samples = read_with_webdataset(output)
    assert sorted(s["txt"] for s in samples) == sorted(map(os.fsencode, AWKWARD_STEMS))
    assert all(s["wav"] == b"sound of " + s["txt"] for s in samples)
    assert all(name.isascii() and len(name) <= 100 for name in members(output))
    for stem in AWKWARD_STEMS:
        assert run("shardpack", "get", output, f"{stem}.WAV", "txt").stdout == os.fsencode(stem)
    assert report("shardcheck", output)["findings"] == []


@pytest.mark.parametrize("name", ["ds", "my data", "a{1,2}::b", 'it\'s "${X}" é\\', "pipe:x"])
def test_the_printed_python_loads_the_dataset(tmp_path, name):
    subprocess.run([BUILD / "samples/make_demo_images", tmp_path / "images", "9"], check=True)
    summary = run("shardpack", "pack", "images", "-o", name, "--labels", "dirs", cwd=tmp_path)
    line = summary.stdout.decode().splitlines()[-1].strip()
    script = line + "\nprint(sorted(s['cls'] for s in ds if s['jpg'].width > 0))"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert loaded.stdout == b"[0, 0, 0, 1, 1, 2, 2, 3, 3]\n", loaded.stderr


def test_count_files_have_the_shapes_their_readers_expect(tmp_path, output):
    files = {
        f"{split}/{n}.txt": b"x"
        for split, count in [("train", 5), ("dev", 1)]
        for n in range(count)
    }
    pack(write_tree(tmp_path / "source", files), output, "--splits", "dirs", "--shards", "2")

    def load(name):
        return json.loads((output / name).read_text())

    train = ["train-000000.tar", "train-000001.tar"]
    assert load("sizes.json") == {"dev-000000.tar": 1, train[0]: 3, train[1]: 2}
    assert load("_info.json")["splits"]["train"] == {
        "name": "train",
        "num_samples": 5,
        "filenames": train,
        "shard_lengths": [3, 2],
    }
    wids = load("shardindex.json")
    assert wids["wids_version"] == 1
    assert [(s["url"], s["nsamples"]) for s in wids["shardlist"]] == [(train[0], 3), (train[1], 2)]


def test_the_manifest_checksum_is_the_standard_crc32c(dataset):
    entry = json.loads((dataset / "manifest.json").read_text())["shards"][0]
    crc = 0xFFFFFFFF
    for byte in (dataset / entry["name"]).read_bytes():
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    assert entry["crc32c"] == f"{crc ^ 0xFFFFFFFF:08x}"
