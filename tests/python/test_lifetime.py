"""The Loader's threads, memory and signals, each in an interpreter of its own."""

import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest

from harness import BUILD, shards

PRELUDE = """
import os, sys, time
import shardpack
from shardpack import Loader, RandomResizedCrop
path = sys.argv[1]
"""


def begin(script, path, under=()):
    command = [*under, sys.executable, "-c", PRELUDE + textwrap.dedent(script), path]
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def output_of(script, path, under=()):
    with begin(script, path, under) as process:
        printed = process.communicate(timeout=60)[0]
    assert process.returncode == 0
    return printed.split()


@pytest.fixture
def stalling(dataset, inject):
    """A command prefix under which reading one shard takes four seconds."""
    return [*inject("pread64", "delay_enter=4s"), "-P", shards(dataset)[1]]


def test_a_stall_has_a_time_out(dataset, stalling):
    script = """
        try:
            list(Loader(path, 50, timeout=0.3))
        except shardpack.StallError as error:
            print(error.shard)
    """
    assert output_of(script, dataset, stalling) == [shards(dataset)[1].name]


def test_stats_tell_on_which_stage_the_loop_waited(dataset, inject):
    script = """
        loader = Loader(path, 25)
        for batch in loader:
            time.sleep(0.2)
        stats = loader.stats()
        print(stats.wait_seconds_by_stage["read"], stats.wait_seconds, stats.seconds)
    """
    slow = [*inject("pread64", "delay_enter=300ms"), "-P", shards(dataset)[1]]
    read, waited, seconds = map(float, output_of(script, dataset, slow))
    assert 0.1 < read <= waited <= seconds - 0.4


def test_ctrl_c_ends_a_wait(dataset, stalling):
    script = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        try:
            print(os.getpid(), flush=True)
            list(Loader(path, 50))
        except KeyboardInterrupt:
            print("interrupted")
    """
    with begin(script, dataset, stalling) as process:
        number = int(process.stdout.readline())
        time.sleep(0.5)
        os.kill(number, signal.SIGINT)
        assert process.communicate(timeout=60)[0] == "interrupted\n"
    assert process.returncode == 0


def test_leaving_early_leaves_no_thread_or_file(photos):
    script = """
        def held():
            time.sleep(0.05)  # a thread that was joined stays listed for a moment
            return len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))

        loader = Loader(path, 2, decode=RandomResizedCrop(64), threads=4)
        before = held()
        for _ in range(30):
            for batch in loader:
                break
        print(held() - before)
        unfinished = iter(loader)
        next(unfinished)
    """
    assert output_of(script, photos) == ["0"]


def test_a_fork_can_load_and_end(photos):
    script = """
        loader = Loader(path, 4, decode=RandomResizedCrop(16))
        begun = iter(loader)
        next(begun)
        if os.fork() == 0:
            try:
                next(begun)
            except shardpack.UsageError:
                print(len(list(Loader(path, 4))))
            sys.exit()
        print(os.wait()[1], len(list(begun)))
    """
    assert output_of(script, photos) == ["10", "0", "9"]


@pytest.mark.parametrize("decode", ["RandomResizedCrop(128)", "shardpack.Buckets(128)"])
def test_memory_stays_flat(photos, decode):
    script = f"""
        import shardpack
        loader = Loader(path, 8, decode={decode})
        for epochs in (10, 100):
            sum(1 for _ in range(epochs) for batch in loader)
            print(int(open("/proc/self/statm").read().split()[1]) * 4096)
    """
    early, late = map(int, output_of(script, photos))
    assert late - early < 12e6


def test_a_loader_works_where_no_thread_can_start(photos, inject, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    script = """
        print(sum(len(batch["image"]) for batch in Loader(path, 4, decode=RandomResizedCrop(8))))
        try:
            shardpack.check(path)
        except shardpack.Error:
            print("refused")
    """
    no_threads = inject("clone,clone3,vfork", "error=EAGAIN")
    assert output_of(script, photos, no_threads) == ["40", "refused"]
