"""Times commands in alternation, and prints the table of their ratios."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    stdout: str


def timed(command, sync=None, expect=0):
    """Runs a command to its end. With `sync`, the time includes making that folder durable."""
    with tempfile.NamedTemporaryFile("r", dir="/dev/shm") as usage:
        # GNU time, because a child of this process would inherit its peak memory.
        wrapped = ["/usr/bin/time", "-o", usage.name, "-f", "%U %S %M", *command]
        start = time.perf_counter()
        result = subprocess.run(wrapped, check=False, stdout=subprocess.PIPE, text=True)
        assert result.returncode == expect, command
        if sync:
            subprocess.run(["sync", "--file-system", sync], check=True)
        seconds = time.perf_counter() - start
        user, system, peak_kib = usage.read().split()[-3:]
    return Run(seconds, float(user) + float(system), int(peak_kib) * 1024, result.stdout)


def with_seconds(run, seconds):
    return replace(run, seconds=seconds)


def can_drop_caches():
    return os.access("/proc/sys/vm/drop_caches", os.W_OK)


def make_cold(data, programs):
    """Empties the page cache, and then loads the programs again, so that only the data is cold."""
    os.sync()
    if can_drop_caches():
        Path("/proc/sys/vm/drop_caches").write_text("3")
    else:
        for path in filter(Path.is_file, [data, *data.rglob("*")]):
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    for program in programs:
        subprocess.run([program, "--version"], check=True, stdout=subprocess.DEVNULL)


class Table:
    """Alternates the candidates for some rounds, and reports the median of the rounds' ratios."""

    def __init__(self, rounds):
        self.rounds = rounds
        self.rows = []
        self.notes = []

    def compare(self, title, candidates, targets):
        """`candidates` maps names to functions that give a Run, and `targets` pairs to ratios."""
        runs = {name: [] for name in candidates}
        for number in range(self.rounds):
            # Whoever goes second may find the disk's own cache warm, so the order alternates.
            for name in reversed(candidates) if number % 2 else candidates:
                runs[name].append(candidates[name]())
                print(f"{title}: {name} {runs[name][-1].seconds:.2f} s", flush=True)
        for (ours, peer), target in targets.items():
            self.rows.append(self._row(f"{title}: {ours}", peer, runs[ours], runs[peer], target))

    @staticmethod
    def _row(title, peer, our_runs, peer_runs, target):
        ratios = [b.seconds / a.seconds for a, b in zip(our_runs, peer_runs, strict=True)]
        ratio = statistics.median(ratios)

        def times(runs):
            wall = statistics.median(run.seconds for run in runs)
            return f"{wall:.2f} s ({statistics.median(run.cpu_seconds for run in runs):.1f})"

        return [
            title,
            times(our_runs),
            f"{max(run.peak_bytes for run in our_runs) / 1e6:.0f} MB",
            peer,
            times(peer_runs),
            f"**{ratio:.2f}x** ({min(ratios):.2f} to {max(ratios):.2f})",
            "" if target is None else f"{target}x" + ("" if ratio >= target else ", missed"),
        ]

    def show(self):
        heads = [
            "Job",
            "Time (CPU s)",
            "Peak memory",
            "Peer",
            "Its time (CPU s)",
            "Ratio",
            "Target",
        ]
        for row in [heads, ["---"] * len(heads), *self.rows]:
            print("| " + " | ".join(row) + " |")
        print("", *self.notes, sep="\n")
