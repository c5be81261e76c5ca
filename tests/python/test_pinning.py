"""Pinned batches, with and without a transform, against a fake CUDA driver that aborts at any wait
for the GPU and at any call in a forked child. Each test has an interpreter of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

from harness import BUILD

PRELUDE = """
import ctypes, gc, os, sys, threading, types
import numpy
import shardpack

gpu = ctypes.CDLL(sys.argv[1])
gpu.is_pinned.restype = gpu.end_capture.restype = ctypes.c_bool
STUCK = 10**6
copies = []

def new_loader(**options):
    if sys.argv[3] == "transform":
        options["transform"] = lambda sample: sample
    crop = shardpack.RandomResizedCrop(160)
    return shardpack.Loader(sys.argv[2], 1, decode=crop, threads=2, prefetch=2, **options)

def run(batches, lag):
    # Copies each batch to a GPU that stays `lag` copies behind. Returns how many were pinned.
    pinned = 0
    for batch in batches:
        source = batch["image"][0, 80:82]
        copies.append((numpy.zeros_like(source), source.copy()))
        size = ctypes.c_size_t(source.nbytes)
        gpu.copy_without_blocking(copies[-1][0].ctypes, source.ctypes, size)
        pinned += gpu.is_pinned(source.ctypes)
        gpu.finish_copies(ctypes.c_size_t(lag))
    return pinned

def copies_are_right():
    gpu.finish_copies(ctypes.c_size_t(0))
    return all((on_gpu == expected).all() for on_gpu, expected in copies)

def some(loop, count):
    return (next(loop) for _ in range(count))
"""


@pytest.fixture(params=["plain", "transform"])
def check(request, photos):
    """Runs a script, which fails the test with its own assertions. A loop has 40 batches."""

    def run(script, driver="libcuda.so.1"):
        code = PRELUDE + textwrap.dedent(script) + "\nassert copies_are_right()\nprint('done')"
        arguments = [BUILD / "tests" / driver, photos, request.param]
        result = subprocess.run(
            [sys.executable, "-W", "ignore::DeprecationWarning", "-c", code, *arguments],
            env=os.environ | {"PYTHONPATH": str(BUILD / "python")},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert (result.stderr, result.stdout, result.returncode) == ("", "done\n", 0)

    return run


def test_batches_are_pinned_once_the_program_uses_a_gpu(check):
    check("""
        loader = new_loader()
        assert run(loader, 2) == 0 and not loader.stats().pinned
        gpu.begin_using_gpu()
        assert run(loader, 2) == 40 and loader.stats().pinned
        assert gpu.times_pinned() <= 12
        assert loader.stats().wait_seconds_by_stage["gpu"] == 0
    """)


def test_without_pin_memory_cuda_is_not_called(check):
    check("""
        gpu.begin_using_gpu()
        assert run(loader := new_loader(pin_memory=False), 2) == 0
        assert not loader.stats().pinned and gpu.driver_calls() == 0
    """)


def test_nothing_is_pinned_with_a_driver_that_cannot_mark_all_streams(check):
    script = """
        gpu.begin_using_gpu()
        assert run(loader := new_loader(), 2) == 0 and not loader.stats().pinned
    """
    check(script, driver="old_driver/libcuda.so.1")


def test_a_stuck_gpu_does_not_stop_the_loop_or_use_up_memory(check):
    check("""
        gpu.begin_using_gpu()
        loader = new_loader()
        assert 8 <= run(loader, STUCK) <= 16
        for _ in range(5):
            run(loader, STUCK)
            run(new_loader(), STUCK)
        assert gpu.pinned_ranges() <= 40
        del loader
        assert copies_are_right()
        assert run(new_loader(), 2) == 40
    """)


def test_memory_stays_flat_over_epochs_and_forks(check):
    check("""
        gpu.begin_using_gpu()
        loader, counts = new_loader(), []
        for epoch in range(12):
            loop = iter(loader)
            held = next(loop)
            if os.fork() == 0:
                os._exit(0)
            os.wait()
            assert run(loop, 2) == 39
            assert copies_are_right()
            mappings = open("/proc/self/maps").read().count("memfd:")
            counts.append((gpu.pinned_ranges(), mappings, len(os.listdir("/proc/self/fd"))))
        ranges, mappings, files = zip(*counts)
        assert max(ranges) <= 16 and max(mappings) <= 3 * 16 and len(set(files)) == 1, counts
        assert gpu.live_events() <= 8
    """)


def test_any_number_of_batches_can_be_kept(check):
    check("""
        gpu.begin_using_gpu()
        kept = list(new_loader())
        assert 8 <= run(kept, STUCK) <= 11
        expected = new_loader(pin_memory=False)
        assert all((a["image"] == b["image"]).all() for a, b in zip(kept, expected, strict=True))
    """)


def test_dropping_batches_and_loaders_does_not_call_cuda(check):
    check("""
        gpu.begin_using_gpu()
        loop = iter(new_loader())
        run(some(loop, 10), 2)
        held = next(loop)
        calls = gpu.driver_calls()
        del loop, held
        gc.collect()
        assert gpu.driver_calls() == calls and gpu.queued_copies() == 2
        run(new_loader(), STUCK)
    """)


def test_a_loop_on_another_thread_does_not_disturb_a_capture(check):
    check("""
        gpu.begin_using_gpu()
        loop = iter(new_loader())
        assert run(some(loop, 10), 2) == 10
        calls = gpu.driver_calls()
        gpu.begin_capture(False)
        for batches in (loop, new_loader()):
            thread = threading.Thread(target=run, args=(batches, 2))
            thread.start()
            thread.join()
        assert gpu.end_capture() and gpu.driver_calls() == calls and len(copies) == 80
    """)


def test_batches_can_be_taken_while_pytorch_captures(check):
    check("""
        is_capturing = False
        sys.modules["torch.cuda"] = types.SimpleNamespace(
            is_initialized=lambda: True, is_current_stream_capturing=lambda: is_capturing
        )
        gpu.begin_using_gpu()
        loop = iter(new_loader())
        run(some(loop, 10), 2)
        is_capturing = True
        gpu.begin_capture(False)
        run(some(loop, 15), 2)
        assert gpu.end_capture()
        is_capturing = False
        run(some(loop, 5), 2)
        assert run(loop, 2) == 10
    """)


def test_a_capture_that_cannot_be_detected_is_an_error_only_once(check):
    check("""
        gpu.begin_using_gpu()
        loader = new_loader()
        loop = iter(loader)
        run(some(loop, 10), 2)
        gpu.begin_capture(False)
        try:
            run(loop, 2)
        except shardpack.UsageError as error:
            assert "CUDA graph" in str(error) and "pin_memory" in str(error)
        else:
            raise AssertionError("no error")
        assert not gpu.end_capture()
        gpu.begin_capture(False)
        run(loader, STUCK)
        assert gpu.end_capture()
    """)


@pytest.mark.parametrize(
    "function",
    [
        "cuDevicePrimaryCtxGetState",
        "cuDevicePrimaryCtxRetain",
        "cuCtxGetId",
        "cuCtxPushCurrent_v2",
        "cuThreadExchangeStreamCaptureMode",
        "cuMemHostRegister_v2",
        "cuEventCreate",
        "cuCtxRecordEvent",
        "cuEventQuery",
    ],
)
def test_after_an_error_from_cuda_the_loop_goes_on_with_right_data(check, function):
    check(f"""
        gpu.begin_using_gpu()
        loop = iter(new_loader())
        assert run(some(loop, 10), 2) == 10
        gpu.fail_calls(b"{function}")
        assert run(loop, STUCK) < 12 and len(copies) == 40
    """)


def test_a_forked_child_keeps_its_batches_and_loads_without_cuda(check):
    check("""
        gpu.begin_using_gpu()
        loader = new_loader()
        loop = iter(loader)
        run(some(loop, 10), 2)
        dropped, kept = next(loop)["image"], next(loop)["image"]
        assert gpu.is_pinned(dropped.ctypes) and gpu.is_pinned(kept.ctypes)
        expected = dropped.copy(), kept.copy()
        read_end, write_end = os.pipe()
        if os.fork() == 0:
            os.close(write_end)
            os.read(read_end, 1)
            assert (dropped == expected[0]).all()
            kept[:] = 0
            del dropped, kept, loop
            assert len(list(loader)) > 0
            assert len(list(fresh := new_loader())) == 40 and not fresh.stats().pinned
            sys.exit()
        del dropped
        assert run(loop, 2) == 28
        os.close(write_end)
        assert os.wait()[1] == 0 and (kept == expected[1]).all()
        kept += 1
        assert run([{"image": kept}], 2) == 1
    """)
