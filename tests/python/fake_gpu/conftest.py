"""Gives each test a new fake GPU, and fails the test if the GPU was misused or anything leaked."""

import gc

import pytest
from fake_gpu import gpu

from harness import wait_until


@pytest.fixture(autouse=True)
def new_gpu():
    gpu.set_up()
    yield
    gpu.forbid_slow_waits(False)
    gc.collect()
    wait_until(lambda: gpu.device_bytes() == gpu.live_resources() == 0, seconds=20, pause=0.005)
    assert gpu.complaints() == b""
