"""LoaderStats: what Loader.stats() returns."""

from collections.abc import Mapping
from dataclasses import dataclass

from ._errors import DataError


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
            (waiting to reuse a pinned buffer) and "handover" (the rest, such as building the dict).
        pinned: Whether any batch was in pinned memory.
        dropped: The number of samples that remainder="drop" left out of the epochs that have ended,
            on all ranks together.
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

    def __str__(self) -> str:
        waits = self.wait_seconds_by_stage.items()
        stages = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in waits)
        return (
            f"{self.samples:,} samples in {self.seconds:.2f} s, {self.replaced:,} replaced. "
            f"Waited {self.wait_seconds:.2f} s for data ({stages})"
        )
