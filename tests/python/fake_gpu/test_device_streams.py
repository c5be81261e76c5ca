"""When a Loader with device= reuses the memory of a batch, and what it waits for."""

import os
import signal
import sys
import threading
import types

import pytest
from fake_gpu import LEGACY_STREAM, gpu, shared

from shardpack import Loader, RandomResizedCrop, StallError, UsageError

pytestmark = pytest.mark.filterwarnings("error")


def on_gpu(path, **options):
    return Loader(path, 2, decode=RandomResizedCrop(16), device="cuda", **options)


def queue_step(tensor, stream):
    """Returns a function that tells whether the step has read what the tensor holds now."""
    expected = tensor.tobytes()
    read = gpu.queue_read(stream, tensor.ctypes.data, len(expected))
    return lambda: gpu.was_read(read, expected, len(expected))


def intact_steps(loader, stream, take):
    gpu.forbid_slow_waits(True)
    steps = [queue_step(take(batch[name]), stream) for batch in loader for name in ("image", "cls")]
    gpu.finish_stream(stream)
    gpu.forbid_slow_waits(False)
    return sum(step() for step in steps)


@pytest.mark.parametrize("is_default", [False, True])
def test_memory_is_reused_only_after_the_stream_of_from_dlpack(photos, is_default):
    stream = LEGACY_STREAM if is_default else gpu.create_stream()
    assert intact_steps(on_gpu(photos), stream, lambda array: shared(array, stream)) == 40


@pytest.mark.parametrize("attribute", [None, "cuda_stream", "ptr"])
def test_record_stream_protects_a_second_stream(photos, attribute):
    stream = gpu.create_stream()

    def take(array):
        tensor = shared(array)
        array.record_stream(types.SimpleNamespace(**{attribute: stream}) if attribute else stream)
        return tensor

    assert intact_steps(on_gpu(photos), stream, take) == 40


def test_the_fake_gpu_shows_a_stream_that_was_not_recorded(photos):
    assert intact_steps(on_gpu(photos), gpu.create_stream(), shared) < 40


def test_a_tensor_outlives_its_array_and_its_loader(photos):
    loader = on_gpu(photos)
    tensor = shared(next(iter(loader))["image"])
    expected = tensor.copy()
    assert sum(1 for _ in loader) == 20
    del loader
    assert sum(1 for _ in on_gpu(photos, seed=1)) == 20
    assert (tensor == expected).all()


def test_gpu_memory_stays_flat(photos):
    loader, sizes = on_gpu(photos, gpu_decode=1), []
    for _ in range(6):
        assert intact_steps(loader, LEGACY_STREAM, shared) == 40
        sizes.append(gpu.device_bytes())
    assert max(sizes) - sizes[0] < 3 * 2 * 16 * 16 * 3 + 1024  # three batches


def test_loading_does_not_break_the_capture_of_a_graph(photos):
    stream = gpu.create_stream()
    loader = on_gpu(photos)
    gpu.begin_capture(stream)
    assert sum(shared(batch["image"], stream).shape[0] for batch in loader) == 40
    assert gpu.end_capture(stream)


@pytest.fixture
def stuck_stream():
    stream = gpu.create_stream()
    gpu.set_stuck(stream, True)
    yield stream
    gpu.set_stuck(stream, False)
    gpu.finish_stream(stream)


def test_a_stuck_gpu_meets_the_timeout(photos, stuck_stream):
    loader = on_gpu(photos, timeout=1)
    with pytest.raises(StallError, match=r"waiting for the GPU.*stuck kernel or collective"):
        [queue_step(shared(batch["image"], stuck_stream), stuck_stream) for batch in loader]
    gpu.set_stuck(stuck_stream, False)
    assert sum(1 for _ in loader) == 20


def test_ctrl_c_ends_the_wait_for_a_stuck_gpu(photos, stuck_stream):
    loader = on_gpu(photos)
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        [queue_step(shared(batch["image"], stuck_stream), stuck_stream) for batch in loader]
    gpu.set_stuck(stuck_stream, False)


def test_a_dataloader_worker_is_refused(photos, monkeypatch):
    loader = on_gpu(photos)
    worker = types.SimpleNamespace(id=0, num_workers=1, seed=0, dataset=None)
    data = types.SimpleNamespace(get_worker_info=lambda: worker)
    monkeypatch.setitem(sys.modules, "torch.utils.data", data)
    with pytest.raises(UsageError, match="num_workers=0"):
        list(loader)
