"""The output folder holds the old dataset, the new one, or something plainly unfinished."""

import fcntl
import itertools
import shutil
import signal

import pytest

from harness import errors, members, pack, pairs, read_tree, report, run, write_tree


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
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another shardpack" in pack(source, dataset, "--overwrite", expect=2)["error"]


def test_a_full_disk_is_explained_and_cleared(source, small_disk):
    disk, mounted = small_disk
    result = run("shardpack", "pack", source, "-o", disk / "ds", under=mounted, expect=2)
    assert b"No space left on device; free some space" in result.stderr
    assert result.stdout == b""  # the disk's listing afterwards


@pytest.mark.parametrize("engine", ["auto", "threads"])
def test_a_failed_write_keeps_the_old_dataset(source, dataset, engine):
    before = read_tree(dataset)
    options = ["--overwrite", "--shards", "1", "--io", engine]
    result = pack(source, dataset, *options, under=["prlimit", "--fsize=20000"], expect=2)
    assert "File too large" in result["error"]
    assert read_tree(dataset) == before


@pytest.mark.parametrize("name", ["INT", "TERM"])
def test_a_signal_stops_the_job_cleanly(source, output, inject, name):
    code = 128 + signal.Signals[f"SIG{name}"]
    # A background job starts with SIGINT ignored, and the tools respect that.
    under = ["env", "--default-signal", *inject("fdatasync", f"signal={name}:when=1")]
    result = pack(source, output, under=under, expect=code)
    assert "nothing was published" in result["error"]
    assert not output.exists()


@pytest.mark.parametrize(
    ("calls", "effect"),
    [
        ("?rename,?renameat,?renameat2", "signal=KILL"),
        ("?unlink,unlinkat", "signal=KILL"),
        ("fsync", "error=EIO"),
        ("fdatasync", "error=ENOSPC"),
    ],
)
def test_a_replacement_cut_short_at_any_step_is_never_a_mixture(tmp_path, inject, calls, effect):
    old, new = pairs(4, seed=1), pairs(5, seed=2)
    pack(write_tree(tmp_path / "old", old), tmp_path / "first", "--shards", "2")
    options = ["--overwrite", "--shards", "1", "--threads", "1"]
    pack(write_tree(tmp_path / "new", new), tmp_path / "wanted", *options)

    outcomes = set()
    for step in itertools.count(1):
        output = shutil.copytree(tmp_path / "first", tmp_path / f"ds{step}")
        under = inject(calls, f"{effect}:when={step}")
        arguments = ["pack", tmp_path / "new", "-o", output, *options]
        if run("shardpack", *arguments, under=under, expect=None).returncode == 0:
            break
        found = members(output)
        if (output / "manifest.json").exists():
            assert found in (old, new)
            assert report("shardcheck", output)["coverage"] == "full"
            outcomes.add("old" if found == old else "new")
        else:
            assert found.items() <= old.items() or found.items() <= new.items()
            assert [error["code"] for error in errors(output)] == ["unfinished"]
            outcomes.add("unfinished")
        run("shardpack", *arguments)
        assert read_tree(output) == read_tree(tmp_path / "wanted")
    assert "old" in outcomes
    assert "unfinished" in outcomes or calls == "fdatasync"


def test_a_killed_first_run_is_unfinished(source, output, inject):
    under = inject("fdatasync", "signal=KILL:when=4")
    run("shardpack", "pack", source, "-o", output, under=under, expect=-signal.SIGKILL)
    assert list(output.rglob("*.tar")) == []
    assert [error["code"] for error in errors(output)] == ["unfinished"]
    assert "unfinished" in pack(source, output, expect=2)["error"]
    assert "unfinished" in report("shardpack", "info", output, expect=1)["error"]
    assert report("shardbench", output, expect=1)["verdict"] == "fail"


def test_where_io_uring_is_denied_threads_take_over(source, dataset, tmp_path, inject):
    denied = inject("io_uring_setup", "error=EPERM")
    pack(source, tmp_path / "again", "--shards", "3", under=denied)
    assert read_tree(tmp_path / "again") == read_tree(dataset)
    assert report("shardcheck", dataset, under=denied)["ok"]
    insisted = report("shardbench", dataset, "--io", "uring", under=denied, expect=2)
    assert "--io threads" in insisted["error"]


def test_few_descriptors_are_enough(tmp_path, output):
    source = write_tree(tmp_path / "source", {f"d{n}/e/{n}.txt": b"x" for n in range(300)})
    few = ["prlimit", "--nofile=64"]
    options = ["--shards", "100", "--threads", "16", "--io", "threads"]
    assert pack(source, output, *options, under=few)["samples"] == 300
    assert report("shardcheck", output, "--threads", "16", under=few)["samples"] == 300


def test_an_output_in_a_source_neither_hides_files_nor_becomes_a_class(source):
    assert "s0.bin" in pack(source, source / "c0", "--overwrite", expect=2)["error"]
    assert pack(source, source / "a/ds", "--labels", "dirs")["classes"] == ["c0", "c1", "c2"]
