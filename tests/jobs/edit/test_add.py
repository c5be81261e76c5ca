"""shardpack add appends samples, and keeps indexes, counts and manifest true."""

import json
import re
import shlex

import pytest

from edits import add, sound, stamps
from harness import TARGETS, convert, pack, read_tree, refusal, samples, skipped, write_tree
from images import IMAGES


@pytest.mark.parametrize("target", TARGETS)
def test_add_appends_with_the_stored_options_and_classes(tmp_path, output, target):
    image = (IMAGES / "ok_rgb.png").read_bytes()
    options = ["--labels", "dirs", "--resize", "16", "--exclude", "*.log"]
    old = write_tree(
        tmp_path / "old",
        {f"{c}/{n}.png": image for c in "bd" for n in range(4)} | {"b/0.log": b""},
    )
    pack(old, output, *options, "--shards", "2", *TARGETS[target])
    assert "shardpack add" in refusal(old, output, expect=2)
    before = stamps(output)
    files = {f"{c}/new.png": image for c in "adc"} | {
        "b/new.png": image,
        "b/new.log": b"",
        "b/bad.png": b"",
    }
    result = add(output, write_tree(tmp_path / "new", files))
    assert (result["added"], result["classes"], result["fields"]) == (
        4,
        ["b", "d", "a", "c"],
        ["cls", "jpg"],
    )
    assert stamps(output).items() > before.items()
    assert sound(output) == 12
    assert [skip["path"] for skip in skipped(output)] == ["b/0.log", "b/bad.png", "b/new.log"]
    convert(output, tmp_path / "tars")
    found = samples(tmp_path / "tars")
    assert all(result["classes"][int(fields["cls"])] == key[0] for key, fields in found.items())
    assert len({fields["jpg"] for fields in found.values()}) == 1


def test_add_knows_a_file_with_or_without_its_split_folder(tmp_path, output):
    source = write_tree(tmp_path / "source", {"train/cat/1.txt": b"1", "val/cat/2.txt": b"2"})
    pack(source, output, "--splits", "dirs")
    assert add(output, source / "train", "--split", "train", expect=1)["key"] == "train/cat/1"

    more = write_tree(tmp_path / "more", {"val/cat/1.txt": b"3"})
    assert add(output, more / "val", "--split", "val")["added"] == 1
    assert add(output, more, expect=1)["key"] == "val/cat/1"
    assert sound(output) == 3


def test_add_makes_a_split_and_refuses_repeated_keys(source, dataset, tmp_path):
    before = read_tree(dataset)
    more = write_tree(tmp_path / "more", {"c1/s4.txt": b"", "fresh.txt": b""})
    assert add(dataset, more, expect=1)["key"] == "c1/s4"
    assert add(dataset, more, "--exclude", "c1", "--dry-run")["samples"] == 25
    assert read_tree(dataset) == before

    held = write_tree(tmp_path / "held", {"h.bin": b"", "h.txt": b""})
    assert add(dataset, held, "--split", "test")["shard_list"][-1]["name"] == "test-000000.tar"
    assert add(dataset, held, "--split", "test", "--resume")["was_finished"]
    result = add(dataset, more, "--exclude", "c1")
    assert [shard["name"][:-4] for shard in result["shard_list"]][-2:] == [
        "train-000003",
        "test-000000",
    ]
    assert set(result["finding_counts"]) == {"mixed_fields", "uneven_shards"}
    assert json.loads((dataset / "_info.json").read_text())["splits"]["train"]["num_samples"] == 25
    assert "changed" in refusal(source, dataset, "--shards", "3", "--resume", expect=2)


def test_a_small_addition_need_not_fill_both_sides_of_val(tmp_path, output):
    old = write_tree(tmp_path / "old", {f"{n}.txt": b"" for n in range(20)})
    pack(old, output, "--val", "20%")
    result = add(output, write_tree(tmp_path / "new", {"new.txt": b""}))
    assert "empty_split" not in result["finding_counts"]


def test_the_advice_for_splits_with_the_same_names_works(tmp_path, output):
    source = write_tree(tmp_path / "my set", {"train/0.txt": b"a", "test/0.txt": b"b"})
    pack(source / "train", output)
    assert "--splits" not in add(output, source / "train", expect=1)["error"]
    error = add(output, source / "test", "--split", "test", expect=1)["error"]
    folder, options = re.search("add (.*) with (.*) instead of --split", error).groups()
    add(output, *shlex.split(f"{folder} {options}"))
    assert samples(output, "train") == {"0": {"txt": b"a"}}
    assert samples(output, "test") == {"test/0": {"txt": b"b"}}
