"""Datasets as format 1 stored them. Every later build must open them, so never remake them."""

import shutil

import pytest

from harness import ROOT, keys, read_tree, report, run, write_tree

FROZEN = ROOT / "tests/data/format-1"
DATASETS = ["webdataset", "webdataset-zstd", "tfrecord", "mds", "adopted"]


@pytest.mark.parametrize("name", DATASETS)
def test_it_is_whole_and_gives_its_sources_back(name, tmp_path):
    found = report("shardcheck", FROZEN / name, "--images")
    assert (found["coverage"], found["samples"], found["findings"]) == ("full", 4, [])
    run("shardpack", "unpack", FROZEN / name, "-o", tmp_path / "back")
    sources = read_tree(FROZEN / "sources")
    assert set(sources.values()) <= set(read_tree(tmp_path / "back").values())
    assert (
        run("shardpack", "get", FROZEN / name, "val/cat/c", "txt").stdout
        == sources["val/cat/c.txt"]
    )


@pytest.mark.parametrize("name", DATASETS[:-1])
def test_it_can_still_be_edited(name, tmp_path):
    dataset = shutil.copytree(FROZEN / name, tmp_path / "ds")
    picture = (FROZEN / "sources/val/cat/c.png").read_bytes()
    more = write_tree(tmp_path / "more", {"train/eel/e.png": picture, "train/eel/e.txt": b"new"})
    assert report("shardpack", "add", dataset, more)["classes"] == ["cat", "dog", "eel"]
    (tmp_path / "keys").write_text("train/dog/b é.v2.png")
    run("shardpack", "remove", dataset, "--keys", tmp_path / "keys")
    assert sorted(keys(dataset)) == ["train/cat/a", "train/eel/e", "val/cat/c", "val/dog/d"]
    assert report("shardcheck", dataset)["coverage"] == "full"
