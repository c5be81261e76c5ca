"""What shardcheck says of skipped.jsonl, of fields, of class numbers and of its own options."""

import shutil

import pytest

from harness import ROOT, flip, pack, report, run, write_tar, write_tree
from images import encoded, photograph


def severities(*arguments, expect=0):
    found = report("shardcheck", *arguments, expect=expect)
    return {finding["code"]: finding["severity"] for finding in found["findings"]}


def test_the_list_of_skipped_files_is_verified(tmp_path, output):
    files = {"cat/1.txt": b"1", "dog/2.txt": b"2", "stray.txt": b"3"}
    pack(write_tree(tmp_path / "in", files), output, "--labels", "dirs")
    listed = output / ".shardpack/skipped.jsonl"
    assert severities(output) == {}
    flip(listed, 12)
    assert severities(output, expect=1) == {"bad_skipped_list": "error"}
    assert severities(output, "--quick") == {}
    listed.write_bytes(b"")
    assert severities(output, "--quick", expect=1) == {"bad_skipped_list": "error"}
    listed.unlink()
    assert severities(output) == {"missing_skipped_list": "warning"}


def test_a_list_without_a_checksum_is_compared_with_the_counts(output):
    shutil.copytree(ROOT / "tests/data/format-1/webdataset", output)
    listed = output / ".shardpack/skipped.jsonl"
    assert severities(output) == {}
    listed.write_bytes(b"")
    assert severities(output) == {"bad_skipped_list": "warning"}
    listed.unlink()
    assert severities(output) == {"missing_skipped_list": "warning"}


def test_the_fields_of_shards_are_listed(tmp_path):
    shard = write_tar(tmp_path / "a.tar", [("0.left.png", b"1"), ("0.answer.txt", b"2")])
    assert report("shardcheck", shard)["fields"] == ["answer.txt", "left.png"]
    assert b"Fields: answer.txt, left.png\n" in run("shardcheck", shard).stdout
    write_tar(shard, [(f"0.frame{n:03}.bin", b"1") for n in range(150)])
    found = report("shardcheck", shard)
    assert (len(found["fields"]), found["field_count"]) == (100, 150)
    assert b"frame019.bin and 130 more\n" in run("shardcheck", shard).stdout


def classes_in(folder, names, is_packed, *options):
    """A name in capitals is an empty folder."""
    for number, name in enumerate(names.split()):
        (folder / name.lower()).mkdir(parents=True)
        image = encoded(photograph((16, 16), number + len(folder.name) * 10), "PNG")
        if name.islower():
            (folder / name / "1.png").write_bytes(image)
    if not is_packed:
        return folder
    pack(folder, folder.with_suffix(".ds"), "--labels", "dirs", *options)
    return folder.with_suffix(".ds")


@pytest.mark.parametrize("packed", [(True, True), (True, False), (False, True), (False, False)])
@pytest.mark.parametrize(
    ("names", "words"),
    [
        ("bee cow", "the label 0 is the class bee here, but ant in"),
        ("ant bee eel", "the label 2 is the class eel here, but cow in"),
        ("cow", "where cow is 2"),
        ("ANT bee cow", None),
        ("ant bee", None),
        ("ant bee cow dog", None),
    ],
)
def test_against_compares_the_numbers_of_classes(tmp_path, packed, names, words):
    own = classes_in(tmp_path / "own", "ant bee cow", packed[0])
    other = classes_in(tmp_path / "other", names, packed[1])
    findings = report("shardcheck", own, "--against", other)["findings"]
    found = [(one["code"], one["severity"], words in one["message"]) for one in findings]
    assert found == ([("class_numbers_differ", "warning", True)] if words else [])


def test_one_list_of_classes_makes_the_numbers_agree(tmp_path):
    listed = write_tree(tmp_path, {"classes.txt": b"ant\nbee\ncow\n"}) / "classes.txt"
    own = classes_in(tmp_path / "own", "ant bee", True, "--classes", listed)
    other = classes_in(tmp_path / "other", "bee cow", True, "--classes", listed)
    assert severities(own, "--against", other) == {}


def test_folders_that_may_be_no_classes_are_only_noted(tmp_path):
    own = classes_in(tmp_path / "own", "ant bee", True)
    other = classes_in(tmp_path / "other", "part1 part2", False)
    assert severities(own, "--against", other) == {"class_numbers_differ": "note"}


def test_strict_fails_on_a_warning_and_not_on_a_note(tmp_path):
    shard = write_tar(tmp_path / "a.tar", [("0.txt", b"1")])
    assert report("shardcheck", shard, "--strict")["ok"] is True
    write_tar(shard, [("0.txt", b"1"), ("1.cls", b"1")])
    assert report("shardcheck", shard)["ok"] is True
    assert report("shardcheck", shard, "--strict", expect=1)["ok"] is False


@pytest.mark.parametrize(
    ("option", "cure"),
    [
        ("--near-bits=4", "--duplicates=near"),
        ("--max-imbalance=3", "--annotations"),
        ("--margin=1%", "--by=split"),
        ("--confidence=90%", "--sample=1"),
        ("--seed=7", "--sample=1"),
        ("--max-pixels=999", "--images"),
    ],
)
def test_an_option_without_effect_is_named(tmp_path, output, option, cure):
    pack(write_tree(tmp_path / "in", {"a.txt": b"words"}), output)
    (note,) = report("shardcheck", output, option)["findings"]
    assert (note["code"], note["message"].split()[0]) == ("unused_option", option.split("=")[0])
    assert "unused_option" not in severities(output, option, cure)


@pytest.mark.parametrize(
    "option", ["against", "classes", "verdicts", "review-keys", "duplicate-keys", "report"]
)
def test_a_url_is_no_path(tmp_path, option):
    shard = write_tar(tmp_path / "a.tar", [("0.txt", b"1")])
    (tmp_path / "http:/127.0.0.1:9").mkdir(parents=True)
    url = "http://127.0.0.1:9/x.html"
    assert "URL" in report("shardcheck", shard, f"--{option}", url, cwd=tmp_path, expect=2)["error"]
