"""Runs the tests in fake_gpu, which need a process with their own build of the native module."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD

FOLDER = Path(__file__).with_name("fake_gpu")


@pytest.mark.skipif(
    not (BUILD / "tests/python/fake_gpu/libfake_native.so").exists(), reason="no CUDA headers"
)
@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("test_*.py")))
def test_on_a_fake_gpu(name, tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        f"--basetemp={tmp_path / 'run'}",
        FOLDER / name,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
