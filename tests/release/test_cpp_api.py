"""The public C++ declarations of release 0.1.0 still compile, from the public headers alone."""

import os
import subprocess

from harness import ROOT
from release_inputs import FROZEN


def test_every_released_declaration_compiles():
    flags = ["-std=c++20", "-fsyntax-only", "-Wno-invalid-offsetof", f"-I{ROOT}/lib/include"]
    command = [os.environ.get("CXX", "c++"), *flags, FROZEN / "public_api.cpp"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
