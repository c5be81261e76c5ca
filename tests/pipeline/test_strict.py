"""--strict: any warning is exit 1, with nothing published."""

import pytest

from edits import add, remove
from harness import convert, pack, read_tree, report, run, write_tar, write_tree

CLEAN = {"a.txt": b"a", "b.txt": b"b"}
# Each gives a warning at another step: while planning, and when finishing.
WARNED = {
    "unused_pattern": (CLEAN, ["--exclude", "*.nope"]),
    "mixed_fields": (CLEAN | {"a.bin": b"a"}, []),
}


def test_a_clean_job_and_one_with_only_notes_succeed(tmp_path):
    source = write_tree(tmp_path / "src", CLEAN)
    result = pack(source, tmp_path / "ds", "--strict", "--separator", "tab")
    assert [finding["severity"] for finding in result["findings"]] == ["note"]


@pytest.mark.parametrize("mode", [[], ["--dry-run"]])
@pytest.mark.parametrize("code", WARNED)
def test_a_warning_stops_pack_and_leaves_no_output(tmp_path, code, mode):
    files, options = WARNED[code]
    source = write_tree(tmp_path / "src", files)
    result = pack(source, tmp_path / "ds", "--strict", *options, *mode, expect=1)
    assert result["error_kind"] == "data"
    assert f"[{code}]" in result["error"]
    assert not (tmp_path / "ds").exists()


def test_the_old_dataset_outlives_a_strict_overwrite(tmp_path):
    pack(write_tree(tmp_path / "old", CLEAN), tmp_path / "ds")
    before = read_tree(tmp_path / "ds")
    mixed = write_tree(tmp_path / "new", WARNED["mixed_fields"][0])
    pack(mixed, tmp_path / "ds", "--overwrite", "--strict", expect=1)
    assert read_tree(tmp_path / "ds") == before


def test_a_faulty_sample_needs_a_limit_of_the_users_own(tmp_path):
    source = write_tree(tmp_path / "src", {"cat/a.txt": b"a", "dog/b.txt": b"b", "c.txt": b"c"})
    options = [tmp_path / "ds", "--labels", "dirs", "--strict"]
    assert "c.txt" in pack(source, *options, expect=1)["error"]
    assert pack(source, *options, "--max-skipped", "1")["skipped"] == 1


def test_a_readme_beside_the_classes_can_be_excluded(tmp_path):
    source = write_tree(tmp_path / "src", dict.fromkeys(["a/1.bin", "b/2.bin", "README.md"], b""))
    options = [tmp_path / "ds", "--labels", "dirs", "--strict"]
    assert "--exclude" in pack(source, *options, expect=1)["error"]
    assert pack(source, *options, "--exclude", "README.md")["samples"] == 2


def test_a_strict_plan_makes_its_later_steps_strict(tmp_path):
    source = write_tree(tmp_path / "src", {"a.txt": b"a", "b.txt": b"b"})
    output = tmp_path / "ds"
    run("shardpack", "plan", source, "-o", output, "--parts", "1", "--strict")
    (source / "b.txt").write_bytes(b"changed")
    assert "--strict" in report("shardpack", "run", output, "--part", "0", expect=1)["error"]
    assert "--strict" in report("shardpack", "finish", output, expect=1)["error"]
    assert not (output / "manifest.json").exists()


def test_convert_add_and_remove_change_nothing(tmp_path):
    dataset = tmp_path / "ds"
    pack(write_tree(tmp_path / "src", WARNED["mixed_fields"][0]), dataset)
    before = read_tree(dataset)
    convert(dataset, tmp_path / "out", "--strict", expect=1)
    more = write_tree(tmp_path / "more", {"c.dat": b""})
    assert "[mixed_fields]" in add(dataset, more, "--strict", expect=1)["error"]
    assert "[unknown_key]" in remove(dataset, ["a", "nope"], "--strict", expect=1)["error"]
    assert read_tree(dataset) == before
    assert not (tmp_path / "out").exists()


def test_index_and_unpack_fail_too(tmp_path):
    (tmp_path / "tars").mkdir()
    write_tar(tmp_path / "tars/0.tar", [("a.txt", b"a"), ("README", b"no sample")])
    before = read_tree(tmp_path / "tars")
    run("shardpack", "index", tmp_path / "tars", "--strict", expect=1)
    assert read_tree(tmp_path / "tars") == before
    run("shardpack", "unpack", tmp_path / "tars", "-o", tmp_path / "files", "--strict", expect=1)
