"""The processes and shared memory of a Loader's transform, each in an interpreter of its own."""

import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from harness import BUILD, shards, wait_until

PRELUDE = """
import ctypes, gc, os, re, signal, sys, threading, time
import numpy
import shardpack
from shardpack import Loader
path = sys.argv[1]

def fill(sample, size=40_000):
    number = int(sample["txt"].split()[1])
    return {"number": number, "x": numpy.full(size, number, "int32")}

def is_intact(batch):
    return bool((numpy.asarray(batch["x"]) == batch["number"][:, None]).all())

def has_children():
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True

def held():
    return len(os.listdir("/proc/self/fd")), open("/proc/self/maps").read().count("memfd:")
"""


def begin(script, path, under=()):
    return subprocess.Popen(
        [*under, sys.executable, "-c", PRELUDE + textwrap.dedent(script), path],
        env=os.environ | {"PYTHONPATH": str(BUILD / "python")},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def output_of(script, path, under=()):
    with begin(script, path, under) as process:
        printed, complaints = process.communicate(timeout=120)
    assert (process.returncode, complaints) == (0, "")
    return printed.splitlines()


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    ("action", "told"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "TransformError.*Segmentation fault"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "TransformError.*Killed.*out of memory"),
        ("sys.exit(3)", "TransformError.*exited with code 3"),
        ("time.sleep(1000)", "StallError.*timed out"),
    ],
)
def test_a_worker_that_dies_or_hangs_is_an_error_that_names_the_sample(dataset, action, told):
    script = f"""
        def transform(sample):
            if sample["__key__"] == "c1/s7":
                {action}
            return sample

        try:
            list(Loader(path, 4, transform=transform, threads=2, timeout=3))
        except shardpack.Error as error:
            assert re.match({told!r}, repr(error)) and "sample 'c1/s7'" in str(error), error
            print(error.key, has_children())
    """
    assert output_of(script, dataset) == ["c1/s7 False"]


def test_a_reader_that_dies_is_an_error(dataset, inject):
    script = """
        try:
            list(Loader(path, 4, transform=fill))
        except shardpack.Error as error:
            print(str(error).partition(".")[0], has_children())
    """
    killing = [*inject("pread64", "signal=KILL"), "-P", shards(dataset)[1]]
    assert output_of(script, dataset, killing) == [
        "the process that reads samples for the transform died (Killed) False"
    ]


def test_slow_storage_is_not_blamed_on_the_transform(dataset, inject):
    script = """
        loader = Loader(path, 50, transform=fill)
        list(loader)
        print(loader.stats().wait_seconds_by_stage["read"] > 1)
        try:
            list(Loader(path, 50, transform=fill, timeout=0.3))
        except shardpack.StallError as error:
            print(error.shard)
    """
    slow = [*inject("pread64", "delay_enter=2s"), "-P", shards(dataset)[1]]
    with begin(script, dataset, slow) as process:  # strace may complain about the killed reader
        assert process.communicate(timeout=120)[0].split() == ["True", shards(dataset)[1].name]


def test_every_way_to_leave_a_loop_leaves_no_process_or_memory(dataset):
    script = """
        def show():
            print(has_children(), held() == before)

        loader = Loader(path, 4, transform=fill, threads=3)
        before = held()
        gc.disable()
        list(loader)
        show()
        for batch in loader:
            break
        del batch
        show()
        never_ended = iter(loader)
        for _ in range(len(loader)):
            next(never_ended)
        print(has_children())
        del never_ended
        cycle = [iter(loader)]
        cycle.append(cycle)
        next(cycle[0])
        del cycle
        gc.collect()
        show()
        unfinished = iter(loader)
        next(unfinished)
    """
    assert output_of(script, dataset) == ["False True", "False True", "False", "False True"]


def test_ctrl_c_ends_the_loop_quietly(dataset):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it

        def hang(sample):
            print("hanging", flush=True)
            time.sleep(1000)

        try:
            list(Loader(path, 50, transform=hang))
        except KeyboardInterrupt:
            print("interrupted", has_children())
    """
    with begin(script, dataset) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60) == ("interrupted False\n", "")


def test_a_signal_to_the_whole_job_runs_its_handler_only_in_the_training_process(dataset):
    script = """
        signal.signal(signal.SIGTERM, lambda *_: print("checkpoint", flush=True))
        for step, batch in enumerate(Loader(path, 5, transform=fill, threads=2)):
            if step == 1:
                os.killpg(0, signal.SIGTERM)
        print(step)
    """
    assert output_of(script, dataset) == ["checkpoint", "9"]


def test_the_workers_end_with_their_parent(dataset):
    script = """
        def hang(sample):
            print(os.getpid(), flush=True)
            ctypes.PyDLL(None).sleep(1000)  # keeps the GIL

        list(Loader(path, 50, transform=hang))
    """
    with begin(script, dataset) as process:
        worker = int(process.stdout.readline())
        process.kill()
        process.communicate(timeout=60)  # until every process has closed its output
    wait_until(lambda: not is_running(worker))


def test_a_loop_outlives_the_thread_that_started_it(dataset):
    script = """
        loop = iter(Loader(path, 5, transform=fill))
        thread = threading.Thread(target=next, args=[loop])
        thread.start()
        thread.join()
        print(sum(map(is_intact, loop)))
    """
    assert output_of(script, dataset) == ["9"]


def test_loops_can_be_nested(dataset):
    script = """
        loader = Loader(path, 10, transform=fill, threads=2)
        print(sum(is_intact(inner) and is_intact(outer) for outer in loader for inner in loader))
    """
    assert output_of(script, dataset) == ["25"]


def test_a_loop_can_start_while_another_loaders_threads_are_busy(photos):
    script = """
        options = {"decode": shardpack.RandomResizedCrop(512), "threads": 2, "timeout": 60}
        inner = Loader(path, 1, transform=lambda sample: sample, **options)
        print(sum(len(next(iter(inner))["image"]) for _ in Loader(path, 4, prefetch=4, **options)))
    """
    assert output_of(script, photos) == ["10"]


def test_a_fork_keeps_its_batch_and_does_not_disturb_the_loop(dataset):
    script = """
        loop = iter(Loader(path, 2, transform=fill, threads=2))
        batch = next(loop)
        read_end, write_end = os.pipe()
        if os.fork() == 0:
            try:
                next(loop)
            except shardpack.UsageError:
                sys.exit()
        print(os.wait()[1], flush=True)
        if os.fork() == 0:
            os.read(read_end, 1)
            print(is_intact(batch))
            sys.exit()
        del batch
        print(sum(map(is_intact, loop)), flush=True)
        os.write(write_end, b"x")
        os.wait()
    """
    quiet = ["env", "PYTHONWARNINGS=ignore::DeprecationWarning"]
    assert output_of(script, dataset, quiet) == ["0", "24", "True"]


def test_any_number_of_batches_or_views_of_them_can_be_kept(dataset):
    script = """
        loader = Loader(path, 1, transform=fill, threads=2)
        kept = [batch | {"x": batch["x"][:, 5:]} for _ in range(4) for batch in loader]
        del loader
        print(sum(map(is_intact, kept)))
    """
    assert output_of(script, dataset, ["prlimit", "--nofile=100"]) == ["200"]


def test_a_batch_from_each_of_many_loops_can_be_kept(dataset):
    script = """
        loader = Loader(path, 1, transform=fill, threads=1)
        print(sum(map(is_intact, [next(iter(loader)) for _ in range(60)])))
    """
    assert output_of(script, dataset, ["prlimit", "--nofile=50"]) == ["60"]


def test_batches_may_grow_and_shrink(dataset):
    script = """
        def pad(samples):
            size = 3000 * int(samples[0]["txt"].split()[1])
            rows = [fill(sample, size) for sample in samples]
            stacks = {name: numpy.stack([row[name] for row in rows]) for name in rows[0]}
            return stacks | {"__key__": [sample["__key__"] for sample in samples]}

        print(sum(map(is_intact, Loader(path, 2, collate=pad, threads=2))))
    """
    assert output_of(script, dataset) == ["25"]


def test_memory_stays_flat(dataset):
    script = """
        def used(process):
            return int(open(f"/proc/{process}/statm").read().split()[1]) * 4096

        def transform(sample):
            return fill(sample, 250_000) | {"used": used("self")}

        loader = Loader(path, 1, transform=transform, threads=1)
        for epoch in range(10):
            rows = [(is_intact(it), used("self"), *it["used"], *held()) for it in loader]
            if epoch in (1, 9):
                print(*rows[10][1:], *rows[-5][1:], sep="\\n")
    """
    parent, worker, files, mappings = four_columns(output_of(script, dataset))
    assert max(parent) - min(parent) < 8e6
    assert max(worker) - min(worker) < 8e6
    assert max(files) - min(files) <= 2
    assert max(mappings) <= 6


def four_columns(lines):
    return [[int(line) for line in lines[column::4]] for column in range(4)]


def test_dev_shm_is_not_needed(dataset, small_disk):
    _, under = small_disk
    script = "print(sum(map(is_intact, Loader(path, 25, transform=fill))))"
    assert output_of(script, dataset, [*under[:-1], "/dev/shm"]) == ["2"]


def test_too_few_file_descriptors_are_a_clear_error(dataset):
    script = """
        try:
            list(Loader(path, 1, transform=fill, threads=40))
        except shardpack.Error as error:
            print("Too many open files" in str(error), "threads=" in str(error), has_children())
    """
    for limit in (40, 110):
        assert output_of(script, dataset, ["prlimit", f"--nofile={limit}"]) == ["True True False"]
