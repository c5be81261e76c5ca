"""Results: runs candidates in alternation, and keeps everything that one benchmark run measured."""

import json
import statistics
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.measure import Run


@dataclass(frozen=True)
class Comparison:
    """Our job and one peer. The lists have an entry for each round."""

    section: str
    data: str
    job: str
    peer: str
    seconds: list[float]
    peer_seconds: list[float]
    cpu_seconds: float
    peer_cpu_seconds: float
    peak_bytes: int
    peer_peak_bytes: int  # of its largest process
    target: float | None

    @property
    def ratios(self) -> list[float]:
        return [peer / ours for ours, peer in zip(self.seconds, self.peer_seconds, strict=True)]

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)

    @property
    def ratio_text(self) -> str:
        low, high = min(self.ratios), max(self.ratios)
        return f"**{rounded(self.ratio)}x** ({rounded(low)} to {rounded(high)})"


@dataclass(frozen=True)
class Measurement:
    """A figure without a peer."""

    section: str
    subject: str
    result: str


@dataclass
class Results:
    rounds: int
    setup: dict[str, str]
    section: str = ""  # of the manual's page; what is measured next goes there
    comparisons: list[Comparison] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)

    def compare(
        self,
        data: str,
        candidates: dict[str, Callable[[], Run]],
        targets: dict[tuple[str, str], float | None],
    ) -> None:
        """`targets` maps each pair of our job and a peer to the ratio that we aim for, if any."""
        runs: dict[str, list[Run]] = {name: [] for name in candidates}
        for number in range(self.rounds):
            # Whoever goes second may find the disk's own cache warm, so the order alternates.
            for name in reversed(candidates) if number % 2 else candidates:
                runs[name].append(candidates[name]())
                print(f"{data}: {name} {runs[name][-1].seconds:.2f} s", flush=True)
        self.add(data, runs, targets)

    def add(
        self, data: str, runs: dict[str, list[Run]], targets: dict[tuple[str, str], float | None]
    ) -> None:
        """As compare(), for runs that have been made already."""
        for (job, peer), target in targets.items():
            self.comparisons.append(
                Comparison(
                    self.section,
                    data,
                    job,
                    peer,
                    seconds=[run.seconds for run in runs[job]],
                    peer_seconds=[run.seconds for run in runs[peer]],
                    cpu_seconds=statistics.median(run.cpu_seconds for run in runs[job]),
                    peer_cpu_seconds=statistics.median(run.cpu_seconds for run in runs[peer]),
                    peak_bytes=max(run.peak_bytes for run in runs[job]),
                    peer_peak_bytes=max(run.peak_bytes for run in runs[peer]),
                    target=target,
                )
            )

    def note(self, subject: str, result: str) -> None:
        self.measurements.append(Measurement(self.section, subject, result))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1))

    @classmethod
    def load(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text())
        saved["comparisons"] = [Comparison(**item) for item in saved["comparisons"]]
        saved["measurements"] = [Measurement(**item) for item in saved["measurements"]]
        return cls(**saved)

    def show(self) -> None:
        """For developers: with CPU time, memory and targets, which the manual leaves out."""
        heads = ["Job", "Time (CPU s)", "Peak memory", "Peer", "Its time (CPU s)", "Its memory"]
        print(markdown_table(["Setup", ""], self.setup.items()), end="\n\n")
        rows = map(developer_row, self.comparisons)
        print(markdown_table([*heads, "Ratio", "Target"], rows), end="\n\n")
        for measurement in self.measurements:
            print(f"{measurement.subject}: {measurement.result}")


def rounded(ratio: float) -> str:
    return f"{ratio:.{2 if ratio < 1.095 else 1 if ratio < 9.95 else 0}f}"


def markdown_table(heads: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [heads, ["---"] * len(heads), *rows])


def developer_row(it: Comparison) -> list[str]:
    missed = it.target is not None and it.ratio < it.target
    return [
        f"{it.data}: {it.job}",
        f"{statistics.median(it.seconds):.2f} s ({it.cpu_seconds:.1f})",
        f"{it.peak_bytes / 1e6:.0f} MB",
        it.peer,
        f"{statistics.median(it.peer_seconds):.2f} s ({it.peer_cpu_seconds:.1f})",
        f"{it.peer_peak_bytes / 1e6:.0f} MB",
        it.ratio_text,
        "" if it.target is None else f"{it.target}x" + (", missed" if missed else ""),
    ]
