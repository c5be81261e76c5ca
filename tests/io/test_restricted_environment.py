"""The tools need no privilege, and make do with what a locked-down cluster grants."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, members, pack, pairs, read_tree, report, run, write_tar, write_tree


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


def evict(*paths):
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            os.fsync(file)
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@pytest.mark.usefixtures("local_disk")
def test_cold_files_are_read_where_direct_io_is_refused(source, dataset, tmp_path):
    evict(*source.rglob("*"), *dataset.iterdir())
    under = [BUILD / "tests/locked_down"]
    result = pack(source, tmp_path / "again", "--shards", "3", under=under)
    assert "through the page cache" in result["io"]
    assert read_tree(tmp_path / "again") == read_tree(dataset)
    for tool in ("shardcheck", "shardbench"):
        assert report(tool, dataset, under=under)["samples"] == 24


@pytest.fixture
def as_stranger():
    """A command prefix for a user who owns no file and no other process."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    number = 50_000 + os.getpid() % 10_000
    return ["setpriv", f"--reuid={number}", f"--regid={number}", "--clear-groups"]


@pytest.mark.parametrize("io", ["auto", "threads", "uring"])
@pytest.mark.parametrize("processes", [1, 3, 10, 20])
def test_a_tight_process_limit_gives_a_fallback_or_a_message(
    home, as_stranger, monkeypatch, processes, io
):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # the leak checker starts a process
    source = write_tree(home / "source", pairs(60))
    archive = write_tar(home / "more.tar", [("c0/s60.bin", b"a")])
    table = home / "notes.csv"
    table.write_text("path,note\n" + "".join(f"c{n % 3}/s{n}.bin,n{n}\n" for n in range(61)))
    packing = ["pack", source, archive, "--table", table, "--shards", "8", "--compress", "zstd"]
    report("shardpack", *packing, "-o", home / "expected")
    under = [*as_stranger, "prlimit", f"--nproc={processes}"]
    for tool, *arguments in (
        ("shardpack", *packing, "-o", home / "ds"),
        ("shardcheck", home / "expected"),
        ("shardbench", home / "expected"),
    ):
        options = ["--threads", "8", "--io", io, "--json"]
        done = run(home / tool, *arguments, *options, under=under, expect=None)
        if done.returncode == 2 and (io == "uring" or tool == "shardbench"):
            assert b"ulimit -u" in done.stderr or b"--io threads" in done.stderr
            continue
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["samples"] == 61
        if tool == "shardpack":
            assert read_tree(home / "ds") == read_tree(home / "expected")


def with_mount(command, *arguments):
    """A command prefix under which `command` has run in a mount namespace of its own."""
    under = ["unshare", "-m" if os.geteuid() == 0 else "-rm", "sh", "-c"]
    under += [f'{command} && shift {len(arguments)} && exec "$@"', "sh", *arguments]
    if subprocess.run([*under, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("cannot mount here")
    return under


@pytest.fixture
def overlay(source, tmp_path):
    """A folder, and a command prefix under which it shows `source` through overlayfs."""
    for name in ("merged", "empty"):
        (tmp_path / name).mkdir()
    mount = 'mount -t overlay -o "lowerdir=$1:$2" none "$3"'
    return tmp_path / "merged", with_mount(mount, source, tmp_path / "empty", tmp_path / "merged")


@pytest.mark.usefixtures("local_disk")
def test_only_cold_files_on_overlayfs_are_read_past_the_cache(source, overlay, output):
    merged, under = overlay
    assert pack(merged, output, under=under)["io"].endswith("through the page cache")
    evict(*source.rglob("*"))
    assert pack(merged, output, "--overwrite", under=under)["io"].endswith("direct")


@pytest.mark.usefixtures("local_disk")
def test_other_peoples_files_on_overlayfs_are_read_through_the_cache(
    source, overlay, output, unprivileged
):
    if os.geteuid() != 0:
        pytest.skip("only root can give files away")
    for path in source.rglob("*"):
        os.chown(path, 65534, 65534)
    evict(*source.rglob("*"))
    merged, under = overlay
    method = pack(merged, output, under=[*under, *unprivileged])["io"]
    assert method.endswith("through the page cache")
    assert not method.startswith("plain calls")  # they are not known to be cached


def test_the_default_memory_is_half_of_the_cgroups_limit(dataset, tmp_path):
    limits = dict.fromkeys(["memory.max", "memory/memory.limit_in_bytes"], b"%d\n" % (96 << 20))
    under = with_mount('mount --bind "$1" /sys/fs/cgroup', write_tree(tmp_path / "cgroup", limits))
    rings = [dataset, "--threads", "1", "--block-size", "1M", "--depth"]
    run("shardbench", *rings, "48", under=under)
    assert "--memory" in report("shardbench", *rings, "49", under=under, expect=2)["error"]
    run("shardbench", *rings, "49", "--memory", "49M", under=under)
