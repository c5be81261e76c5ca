"""The tools need no privilege, and make do with what a locked-down cluster grants."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, members, pack, read_tree, report, write_tree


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


@pytest.fixture
def home():
    """A folder in memory that anyone may use, with copies of the programs."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        folder = Path(name)
        folder.chmod(0o777)
        for program in [*(BUILD / "bin").iterdir(), BUILD / "tests/locked_down"]:
            shutil.copy(program, folder)
        yield folder


def locked_down(home):
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    limits = ["prlimit", "--nofile=256", "--memlock=65536"]
    return [*limits, *(nobody if os.geteuid() == 0 else []), home / "locked_down"]


def test_ten_thousand_shards_as_an_ordinary_user_under_every_limit(home):
    files = {f"{n % 300}/{n}.txt": b"%d" % n for n in range(10_000)}
    source, output, under = write_tree(home / "source", files), home / "ds", locked_down(home)
    many = ["--threads", "64"]
    arguments = ["pack", source, "-o", output, "--shards", "10000", *many]
    assert report(home / "shardpack", *arguments, under=under)["shards"] == 10_000
    assert members(output) == files
    for tool in ("shardcheck", "shardbench"):
        assert report(home / tool, output, *many, under=under)["samples"] == 10_000
    refused = report(home / "shardcheck", output, "--io", "uring", under=under, expect=2)
    assert "--io threads" in refused["error"]


@pytest.mark.usefixtures("local_disk")
def test_cold_files_are_read_where_direct_io_is_refused(source, dataset, tmp_path):
    for path in filter(Path.is_file, [*source.rglob("*"), *dataset.iterdir()]):
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    under = [BUILD / "tests/locked_down"]
    result = pack(source, tmp_path / "again", "--shards", "3", under=under)
    assert "through the page cache" in result["io"]
    assert read_tree(tmp_path / "again") == read_tree(dataset)
    for tool in ("shardcheck", "shardbench"):
        assert report(tool, dataset, under=under)["samples"] == 24
