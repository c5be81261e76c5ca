"""LoaderStats: what Loader.stats() returns, and the Tally from which it is made."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ._errors import DataError, warn

MAX_ERRORS_KEPT = 100
STAGES = ("read", "decode", "transform", "gpu")


@dataclass(frozen=True)
class LoaderStats:
    """A Loader's counters since it was created. Print it for a one-line summary.

    Attributes:
        batches: The number of batches returned.
        samples: The number of samples returned, including repeats.
        bytes_read: The number of bytes read from shards.
        padded: The number of repeats added by remainder="pad".
        replaced: The number of corrupt samples replaced by on_corrupt="replace".
        errors: The errors of the first 100 samples that were replaced.
        seconds: The total time spent in loops over the Loader, including your own code.
        wait_seconds: The part of `seconds` that the loop spent waiting for a batch.
        wait_seconds_by_stage: `wait_seconds` by cause: "read" (storage), "decode" (CPU), "gpu"
            (waiting to reuse a batch's memory) and "handover" (the rest, such as building the
            dict). A Loader with a transform also has "transform".
        pinned: Whether any batch was in pinned memory.
        dropped: The number of samples that remainder="drop" left out of the epochs that have ended,
            on all ranks together.
        gpu_decoded: The number of images that nvJPEG has decoded, including those read ahead.
        jpeg_decoder: With `device`, after the first batch: what decodes JPEGs, and why.
    """

    batches: int
    samples: int
    bytes_read: int
    padded: int
    replaced: int
    errors: tuple[DataError, ...]
    seconds: float
    wait_seconds: float
    wait_seconds_by_stage: Mapping[str, float]
    pinned: bool
    dropped: int = 0
    gpu_decoded: int = 0
    jpeg_decoder: str = ""

    def __str__(self) -> str:
        waits = self.wait_seconds_by_stage.items()
        stages = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in waits)
        decoder = f". {self.gpu_decoded:,} images decoded on the GPU ({self.jpeg_decoder})"
        return (
            f"{self.samples:,} samples in {self.seconds:.2f} s, {self.replaced:,} replaced. "
            f"Waited {self.wait_seconds:.2f} s for data ({stages})"
        ) + (decoder if self.jpeg_decoder else "")


@dataclass
class Tally:
    """Counts what a Loader's loops have returned, and issues each kind of warning once."""

    batches: int = 0
    samples: int = 0
    seconds: float = 0.0
    wait_seconds: float = 0.0
    errors: list[DataError] = field(default_factory=list)
    warned: set[str] = field(default_factory=set)

    def count(
        self, samples: int, errors: list[DataError], warnings: list[tuple[str, str]], waited: float
    ) -> None:
        if errors:
            message = f"{errors[0]}. The sample was replaced. stats() counts all replacements"
            warnings = [*warnings, ("replaced", message)]
        self.warn_once(warnings)
        self.batches += 1
        self.samples += samples
        self.seconds += waited
        self.wait_seconds += waited
        self.errors += errors[: MAX_ERRORS_KEPT - len(self.errors)]

    def warn_once(self, warnings: list[tuple[str, str]]) -> None:
        for code, message in warnings:
            if code not in self.warned:
                warn(code, message)
                self.warned.add(code)

    def stats(self, counters: Mapping[str, Any], jpeg_decoder: str) -> LoaderStats:
        """`counters` are those of the native loader."""
        stages = {name: counters[name] for name in STAGES if name in counters}
        stages["handover"] = max(self.wait_seconds - sum(stages.values()), 0.0)
        return LoaderStats(
            batches=self.batches,
            samples=self.samples,
            bytes_read=counters["bytes"],
            padded=counters["padded"],
            dropped=counters["dropped"],
            replaced=counters["replaced"],
            errors=tuple(self.errors),
            seconds=self.seconds,
            wait_seconds=self.wait_seconds,
            wait_seconds_by_stage=stages,
            pinned=counters["pinned"],
            gpu_decoded=counters["gpu_decoded"],
            jpeg_decoder=jpeg_decoder,
        )
