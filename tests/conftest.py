"""Fixtures for all suites: a small dataset, and ways to restrict or fail a tool."""

import os
import subprocess

import pytest

import offline
from harness import pack, pairs, write_tree
from stores import hub, s3, use  # noqa: F401

# Before any test, so that no tool can find a real store or real credentials.
offline.enter(offline.environment())


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "source", pairs(24))


@pytest.fixture
def output(tmp_path):
    return tmp_path / "ds"


@pytest.fixture
def dataset(source, output):
    pack(source, output, "--shards", "3")
    return output


def usable(command, why_not):
    if subprocess.run([*command, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip(why_not)
    return command


@pytest.fixture
def unprivileged():
    """A command prefix under which file permissions apply, even to root."""
    if os.geteuid() != 0:
        return []
    dropped = "-dac_override,-dac_read_search,-fowner"
    return usable(["setpriv", f"--bounding-set={dropped}", f"--inh-caps={dropped}"], "no setpriv")


@pytest.fixture
def inject(monkeypatch):
    """Makes a command prefix under which some system calls fail, or bring a signal."""
    strace = usable(["strace", "-f", "-o", "/dev/null"], "ptrace is denied here")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # the leak checker needs ptrace itself
    return lambda calls, effect: [*strace, f"--trace={calls}", f"--inject={calls}:{effect}"]


@pytest.fixture
def small_disk(tmp_path):
    """A folder, and a command prefix under which it is a file system of 512 KiB."""
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=512k none "$0" && exec "$@"'
    return folder, usable(["unshare", "-rm", "sh", "-c", script, folder], "cannot mount here")


@pytest.fixture
def local_disk(tmp_path):
    kind = subprocess.run(["stat", "-fc%T", tmp_path], capture_output=True, check=True).stdout
    if not kind.startswith((b"ext", b"xfs")):
        pytest.skip("the temporary folder is not on a local disk")
