"""The output folder holds the old dataset, the new one, or one that is clearly unfinished."""

import fcntl
import os
import signal
from pathlib import Path

import pytest

from harness import errors, pack, read_tree, report, run, write_tree


def test_a_used_output_is_refused_and_untouched(source, dataset):
    before = read_tree(dataset)
    assert "--overwrite" in pack(source, dataset, expect=2)["error"]
    assert read_tree(dataset) == before


@pytest.mark.parametrize("manifest", ["sound", "damaged", "lost"])
def test_overwrite_removes_only_the_old_datasets_files(source, dataset, tmp_path, manifest):
    if manifest == "damaged":
        (dataset / "manifest.json").write_text("{")
    if manifest == "lost":
        (dataset / "manifest.json").unlink()
    theirs = {"notes.txt": b"keep", "train-000009.tar": b"keep", "sub/train-000000.tar": b"keep"}
    write_tree(dataset, theirs)
    result = pack(source, dataset, "--overwrite", "--shards", "2")
    pack(source, tmp_path / "fresh", "--shards", "2")
    assert read_tree(dataset) == read_tree(tmp_path / "fresh") | theirs
    assert result["finding_counts"] == {"stray_shard": 1}


@pytest.mark.parametrize("name", ["train-000001.tar", "manifest.json", "sizes.json"])
def test_overwrite_never_replaces_a_file_of_someone_elses(source, output, name):
    write_tree(output, {name: b'{"mine": true}'})
    for mode in (["--dry-run"], []):
        assert pack(source, output, "--overwrite", *mode, expect=2)["path"] == str(output / name)
    assert [path.name for path in output.iterdir()] == [name]


def test_the_output_may_lie_in_a_source_but_not_hold_one(source, tmp_path):
    (tmp_path / "link").symlink_to(source)
    for output in (source, tmp_path, tmp_path / "link", f"{source}/c0/../"):
        assert "contains the source" in pack(source, output, "--overwrite", expect=2)["error"]
    for _ in range(2):
        assert pack(source, source / "ds", "--overwrite", "--labels", "dirs")["samples"] == 24


def test_a_second_writer_is_refused(source, dataset):
    with (dataset / ".shardpack/lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another shardpack" in pack(source, dataset, "--overwrite", expect=2)["error"]


@pytest.mark.parametrize("engine", ["auto", "threads"])
def test_a_failed_write_keeps_the_old_dataset(source, dataset, engine):
    before = read_tree(dataset)
    options = ["--overwrite", "--shards", "1", "--io", engine]
    result = pack(source, dataset, *options, under=["prlimit", "--fsize=20000"], expect=2)
    assert "File too large" in result["error"]
    assert read_tree(dataset).items() >= before.items()
    assert report("shardcheck", dataset)["samples"] == 24


def test_a_killed_first_run_is_unfinished(source, output, inject):
    under = inject("fdatasync", "signal=KILL:when=4")
    run("shardpack", "pack", source, "-o", output, under=under, expect=-signal.SIGKILL)
    assert list(output.rglob("*.tar")) == []
    assert [error["code"] for error in errors(output)] == ["unfinished"]
    assert "unfinished" in pack(source, output, expect=2)["error"]
    assert "unfinished" in report("shardpack", "info", output, expect=1)["error"]
    assert report("shardbench", output, expect=1)["verdict"] == "fail"


def test_an_output_in_a_source_neither_hides_files_nor_becomes_a_class(source):
    assert "s0.bin" in pack(source, source / "c0", "--overwrite", expect=2)["error"]
    assert pack(source, source / "a/ds", "--labels", "dirs")["classes"] == ["c0", "c1", "c2"]


@pytest.mark.parametrize("left", ["lock", ".nfs0000000000a3b001", "trash-1/.fuse_hidden0001"])
def test_what_a_failed_pack_leaves_on_nfs_or_fuse_does_not_block_the_next(
    source, dataset, tmp_path, left
):
    again = write_tree(tmp_path / "again", {f".shardpack/{left}": b""})
    pack(source, again, "--dry-run")
    pack(source, again, "--shards", "3")
    assert read_tree(again).items() >= read_tree(dataset).items()
    assert report("shardcheck", again)["findings"] == report("shardcheck", dataset)["findings"]


def test_a_pack_that_cannot_remove_its_folders_does_not_block_the_next(
    source, tmp_path, output, inject
):
    cut = write_tree(tmp_path, {"cut.tar": b"no tar" * 99}) / "cut.tar"
    pack(cut, output, under=inject("rmdir", "error=EBUSY"), expect=1)
    assert [path.name for path in output.iterdir()] == [".shardpack"]
    pack(cut, output, expect=1)
    assert list(output.iterdir()) == []
    assert pack(source, output)["samples"] == 24


def test_a_folder_whose_visible_files_were_removed_is_empty(source, dataset, tmp_path):
    for path in filter(Path.is_file, dataset.iterdir()):
        path.unlink()
    for output in (dataset, tmp_path / "fresh"):
        pack(source, output, "--shards", "2")
    assert read_tree(dataset) == read_tree(tmp_path / "fresh")


def test_a_writer_that_has_only_taken_the_lock_is_not_disturbed(source, output):
    with (write_tree(output, {".shardpack/lock": b""}) / ".shardpack/lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert "another shardpack" in pack(source, output, expect=2)["error"]
        assert os.fstat(lock.fileno()).st_nlink == 1
