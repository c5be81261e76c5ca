"""Starts the benchmarks of object storage in a process that can reach nothing but loopback."""

import os
import subprocess
import sys
from pathlib import Path

from bench.images import is_photos_in_memory
from bench.results import Results
from bench.testbed import Testbed

ROOT = Path(__file__).parent.parent


def object_storage(results: Results, testbed: Testbed) -> None:
    """Only these are isolated, because others use FUSE, which a user namespace would prevent."""
    if not is_photos_in_memory(testbed):
        return
    saved, build = testbed.output.with_name("results.json"), testbed.build.absolute()
    Results(results.rounds, {}, results.section).save(saved)
    isolated = [sys.executable, ROOT / "scripts/loopback_only.py", sys.executable]
    arguments = [saved, build, testbed.corpus.folder, str(testbed.corpus.samples)]
    paths = os.pathsep.join(map(str, [ROOT, ROOT / "tests/support", build / "python"]))
    command = [*isolated, "-m", "bench.against_minio", *arguments]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}, check=True)
    measured = Results.load(saved)
    results.setup |= measured.setup
    results.comparisons += measured.comparisons
    results.measurements += measured.measurements
