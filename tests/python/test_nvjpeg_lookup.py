"""The package finds the real nvJPEG in NVIDIA's wheel, or else on the system."""

import subprocess
import sys

import pytest

from harness import BUILD, ROOT

WHEELS = ROOT / "build/nvidia"
LIBRARY = WHEELS / "nvidia/cu13/lib/libnvjpeg.so.13"
PROGRAM = """
import shardpack
shardpack._native.load_nvjpeg()
print(*{line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "libnvjpeg" in line})
"""

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="NVIDIA's wheels are not unpacked")


def loaded(*python_path, library_path=""):
    environment = {
        "PYTHONPATH": ":".join(map(str, [BUILD / "python", *python_path])),
        "LD_LIBRARY_PATH": library_path,
    }
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    return output.strip()


def test_the_wheel_comes_before_the_system(tmp_path):
    copy = tmp_path.resolve() / LIBRARY.name
    copy.write_bytes(LIBRARY.read_bytes())
    assert loaded(WHEELS, library_path=tmp_path) == str(LIBRARY.resolve())
    assert loaded(library_path=tmp_path) == str(copy)


def test_the_wheel_is_found_beside_other_nvidia_wheels(tmp_path):
    (tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    assert loaded(tmp_path, WHEELS) == str(LIBRARY.resolve())
