"""What shardcheck says of skipped.jsonl, of fields, of class numbers and of its own options."""

import json
import signal

import pytest

from harness import convert, flip, keys, pack, report, run, write_tar, write_tree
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


def test_a_list_without_a_checksum_is_compared_with_the_counts(tmp_path, output):
    files = {"cat/1.txt": b"1", "dog/2.txt": b"2", "stray.txt": b"3"}
    pack(write_tree(tmp_path / "in", files), output, "--labels", "dirs")
    manifest = json.loads((output / "manifest.json").read_bytes())
    del manifest["skipped_list"], manifest["options_crc32c"]  # as release 0.1.0 wrote it
    (output / "manifest.json").write_text(json.dumps(manifest))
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
        ("bee cow", "label 0 means the class 'bee' here, but 'ant' in"),
        ("ant bee eel", "label 2 means the class 'eel' here, but 'cow' in"),
        ("cow", "where 'cow' has label 2"),
        ("ANT bee cow", None),
        ("ant bee", None),
        ("ant bee cow dog", None),
    ],
)
def test_against_compares_the_numbers_of_classes(tmp_path, packed, names, words):
    own = classes_in(tmp_path / "own", "ant bee cow", packed[0])
    other = classes_in(tmp_path / "other", names, packed[1])
    findings = report("shardcheck", own, "--against", other)["findings"]
    found = [(one["code"], one["severity"], (words or "") in one["message"]) for one in findings]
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
    (tmp_path / "gs:/bucket").mkdir(parents=True)
    url = "gs://bucket/x.html"
    assert "URL" in report("shardcheck", shard, f"--{option}", url, cwd=tmp_path, expect=2)["error"]


def test_an_overwrite_that_was_interrupted_after_its_commit_is_named(tmp_path, output, inject):
    pack(write_tree(tmp_path / "old", {"old.txt": b"old"}), output)
    new = write_tree(tmp_path / "new", {"new.txt": b"new"})
    under = [*inject("/^unlink", "signal=KILL"), "-P", output / "manifest.json"]
    run("shardpack", "pack", new, "-o", output, "--overwrite", under=under, expect=-signal.SIGKILL)
    for named in (output, output / "train-000000.tar"):
        assert severities(named) == {"pending_overwrite": "warning"}
    assert severities(output, "--quick", "--strict", expect=1) == {"pending_overwrite": "warning"}
    convert(output, tmp_path / "kept")
    run("shardpack", "finish", output)
    assert (keys(tmp_path / "kept"), keys(output), severities(output)) == (["old"], ["new"], {})


@pytest.mark.parametrize("inputs", [["all"], ["all/a", "all/b"]])
def test_each_of_several_datasets_has_its_side_files_checked(tmp_path, inputs):
    for name in "ab":
        source = write_tree(tmp_path / name, {f"{name}.txt": b"1", ".DS_Store": b""})
        pack(source, tmp_path / "all" / name)
    assert report("shardcheck", *inputs, cwd=tmp_path)["findings"] == []
    (tmp_path / "all/b/.shardpack/skipped.jsonl").write_bytes(b"")
    (tmp_path / "all/a/sizes.json").write_bytes(b"{}")
    found = report("shardcheck", *inputs, cwd=tmp_path, expect=1)
    assert found["finding_counts"] == {"bad_skipped_list": 1, "count_mismatch": 1}


@pytest.mark.parametrize(
    ("old", "new"), [(b'"dirs"', b'"dirt"'), (b'"no_class": 1', b'"no_class": 2')]
)
def test_the_options_and_counts_in_the_manifest_are_verified(tmp_path, output, old, new):
    files = {"cat/1.txt": b"1", "dog/2.txt": b"2", "stray.txt": b"3"}
    pack(write_tree(tmp_path / "in", files), output, "--labels", "dirs")
    manifest = output / "manifest.json"
    manifest.write_bytes(manifest.read_bytes().replace(old, new))
    assert severities(output, expect=1)["bad_manifest"] == "error"


@pytest.mark.parametrize(
    "name",
    ["train-000001.tar", "manifest.json", "sizes.json", ".shardpack"]
    + [f".shardpack/{name}" for name in ("train-000001.idx", "train-000001.dali", "skipped.jsonl")],
)
def test_what_may_not_be_read_is_not_called_damaged(dataset, unprivileged, name):
    (dataset / name).chmod(0)
    found = report("shardcheck", dataset, under=unprivileged, expect=2)
    (dataset / name).chmod(0o700)
    assert found["error_kind"] == "io"
    assert name in found["error"]
    assert "restore" not in found["error"].lower()


def test_datasets_that_are_audited_together_have_their_classes_compared(tmp_path):
    first = classes_in(tmp_path / "one", "ant bee", True)
    longer = classes_in(tmp_path / "longer", "ANT BEE cow", True, "--split", "val")
    shifted = classes_in(tmp_path / "shifted", "cow dog", True, "--split", "val")
    found = report("shardcheck", first, longer, "--annotations")
    assert found["finding_counts"].keys() == {"missing_classes"}
    assert severities(first, shifted, "--annotations")["class_numbers_differ"] == "warning"


def test_a_number_that_one_list_leaves_unused_is_no_difference(tmp_path):
    lists = {"ids.csv": b"id,name\n1,bee\n2,cow\n", "all.txt": b"ant\nbee\ncow\n"}
    write_tree(tmp_path, lists)
    own = classes_in(tmp_path / "own", "bee cow", True, "--classes", tmp_path / "ids.csv")
    other = classes_in(tmp_path / "other", "bee cow", True, "--classes", tmp_path / "all.txt")
    assert severities(own, "--against", other) == {}
    shifted = classes_in(tmp_path / "shifted", "bee cow", True)
    assert severities(own, "--against", shifted) == {"class_numbers_differ": "warning"}
