"""BatchSource: makes a Loader's batches from any position, for its current ranks."""

import os
from collections.abc import Generator, Mapping
from typing import Any

from . import _native
from ._datasets import OpenDatasets
from ._errors import DataError
from ._pinning import note_capture
from ._ranks import Ranks, cpus_per_rank
from ._state import Position
from ._transform import Transform

Batch = dict[str, Any]
# A batch, the errors of the samples that were replaced in it, and warnings as (code, message).
Delivery = tuple[Batch, list[DataError], list[tuple[str, str]]]


class BatchSource:
    """Survives pickling and forks, because each process makes its own native loader.

    Attributes:
        order: The settings that decide the order of samples, as a saved state has them.
        steps: The number of batches in a whole epoch.
        workers: The number of DataLoader workers that share the CPUs, or 0 outside a worker.
    """

    def __init__(
        self,
        datasets: OpenDatasets,
        settings: Mapping[str, Any],
        ranks: Ranks,
        more_order: Mapping[str, Any],
        transform: Transform | None,
    ) -> None:
        self._transform = transform
        self.datasets, self.settings, self.ranks, self.workers = datasets, settings, ranks, 0
        # None is ever removed, because a forked process must not destroy those of its parent.
        self._natives: dict[tuple[int, ...], _native.Loader] = {}
        self.steps = self.native().steps
        self.order: dict[str, Any] = {
            "batch_size": settings["batch_size"],
            "world_size": ranks.world_size,
            **{name: settings[name] for name in ("shuffle", "seed", "remainder")},
            "shuffle_buffer": self.native().shuffle_buffer,
            "dataset": datasets.identity,
            **({"draws": datasets.draws} if datasets.is_mixed else {}),
            **more_order,
        }

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_natives": {}}

    def set_ranks(self, ranks: Ranks) -> None:
        native = self._native_for(ranks)
        self.ranks, self.steps = ranks, native.steps
        self.order = self.order | {
            "world_size": ranks.world_size,
            "shuffle_buffer": native.shuffle_buffer,
        }

    def native(self) -> _native.Loader:
        return self._native_for(self.ranks)

    def counters(self) -> dict[str, Any]:
        counters = self.native().counters()
        return self._transform.counters(counters) if self._transform else counters

    def steps_at(self, position: Position) -> int:
        """Returns the steps that follow the position's earlier ones. There may be none."""
        if not position.earlier:
            return self.steps
        return self.native().steps_after(position.epoch, position.earlier)

    def steps_left(self, position: Position) -> int:
        return max(self.steps_at(position) - position.step, 0)

    def batches_from(self, start: Position, stride: int) -> Generator[Delivery, None, None]:
        """Yields the steps start.step, start.step + stride and so on, to the end of the epoch."""
        if not self._transform:
            return self._native_batches(start, stride)
        return self._transform.apply(
            lambda: self._native_batches(start, stride),
            lambda: self.native().counters(),
            steps=len(range(start.step, self.steps_at(start), stride)),
            workers=self._threads(self.ranks),
        )

    def _native_batches(self, start: Position, stride: int) -> Generator[Delivery, None, None]:
        steps = range(start.step, self.steps_at(start), stride)
        if start.step > 0 and not steps:  # a worker that has no batch left
            return
        epoch = _native.Epoch(self.native(), start.epoch, start.step, start.earlier, stride)
        try:
            for _ in steps:
                note_capture()
                yield epoch.next()
        finally:
            epoch.close()

    def _threads(self, ranks: Ranks) -> int:
        threads: int = self.settings["threads"] or cpus_per_rank(ranks)
        return max(threads // max(self.workers, 1), 1)

    def _native_for(self, ranks: Ranks) -> _native.Loader:
        key = (os.getpid(), ranks.rank, ranks.world_size, ranks.on_node, self.workers)
        if key not in self._natives:
            settings = {
                **self.settings,
                "rank": ranks.rank,
                "world_size": ranks.world_size,
                "threads": self._threads(ranks),
                # A worker's batches are copied to its parent, and a forked one cannot use CUDA.
                "pin_memory": self.settings["pin_memory"] and not (self.workers or self._transform),
                "has_seeds": self._transform is not None,
            }
            self._natives[key] = _native.Loader(self.datasets.native_list(), settings)
        return self._natives[key]
