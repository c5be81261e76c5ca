"""Keeps a Python peer running between its runs, as its imports take longer than its work.

The benchmark starts the peer's script with resident_peer(), and the script calls serve(). They
exchange one line of JSON for each run.
"""

import contextlib
import gc
import json
import os
import resource
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.measure import Run


@contextlib.contextmanager
def resident_peer(python: Path, module: str) -> Iterator[Callable[..., Run]]:
    """Yields a function that passes its arguments to the peer as strings, and waits for the run."""
    with subprocess.Popen(
        [python, "-m", module],
        cwd=Path(__file__).parent.parent,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as peer:

        def run(*arguments: object) -> Run:
            print(json.dumps(list(map(str, arguments))), file=peer.stdin, flush=True)
            return Run(*json.loads(peer.stdout.readline()))

        assert peer.stdout.readline(), f"{module} did not start"
        yield run


def serve(work: Callable[..., tuple[int, float]]) -> None:
    """`work` returns the number of samples that it wrote, and the seconds that count."""
    with os.fdopen(os.dup(1), "w") as replies, Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)  # for the libraries' progress messages
        gc.freeze()  # so that collections do not visit what the imports made
        print("ready", file=replies, flush=True)
        for line in sys.stdin:
            before = sum(os.times()[:4])
            samples, seconds = work(*json.loads(line))
            cpu_seconds = sum(os.times()[:4]) - before
            peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            reply = [seconds, cpu_seconds, peak_bytes, str(samples)]
            print(json.dumps(reply), file=replies, flush=True)
