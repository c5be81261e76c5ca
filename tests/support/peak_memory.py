"""Measures the peak memory of a tool."""

import sys

from harness import BUILD

# ASan reserves terabytes and holds on to freed memory, and its build is not optimised.
SANITIZED = b"__asan_init" in (BUILD / "bin/shardpack").read_bytes()
# A small process in between, because a child of this one would inherit its peak memory.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file: file.write(str(usage.ru_maxrss >> 10))
sys.exit(os.waitstatus_to_exitcode(status))
"""


def writing_peak_to(path):
    """For run()'s `under`: the peak is written to this file, in MiB."""
    return [sys.executable, "-ISc", MEASURE, path]
