"""Transform: runs a Loader's `transform` and `collate` on its batches, and counts the waits."""

import contextlib
import multiprocessing
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any

from ._collate import describe_types
from ._errors import Error, UsageError
from ._transform_batch import (
    CollateFunction,
    TransformFunction,
    UserFunctions,
    generators_restored,
)
from ._transform_memory import ResultFiles
from ._transform_pool import WorkerPool
from ._transform_processes import Counters, Step

Source = Callable[[], Generator[Step, None, None]]
# The counters that are seconds of waiting.
STAGES = ("read", "decode")


class Transform:
    """Forks new processes for each loop, so the functions see the program as it is at that time."""

    def __init__(
        self,
        transform: TransformFunction | None,
        collate: CollateFunction | None,
        settings: Mapping[str, Any],
    ) -> None:
        """Takes prefetch, timeout and pin_memory from the Loader's `settings`."""
        for name, function in {"transform": transform, "collate": collate}.items():
            if function is not None and not callable(function):
                raise UsageError(f"{name} must be a function, not {function!r}")
        self._functions = UserFunctions(transform, collate)
        self._prefetch: int = settings["prefetch"]
        self._timeout: float = settings["timeout"]
        self._pin_memory: bool = settings["pin_memory"]
        self._counters: Counters = {"transform": 0.0}
        self._has_pinned = False
        self._types: dict[str, str] = {}

    def apply(
        self, source: Source, counters: Callable[[], Counters], steps: int, workers: int
    ) -> Generator[Step, None, None]:
        """Yields the `steps` batches of `source()`, transformed. They must have "__seed__".

        `source` and `counters` may be called in a forked process, and must use that process's own
        native loader.
        """
        # A daemon, such as a DataLoader's worker, may not have children.
        if steps == 0 or multiprocessing.current_process().daemon:
            batches = self._inline(source)
        else:
            batches = self._forked(source, counters, steps, min(workers, steps))
        with contextlib.closing(batches), _system_errors_explained():
            for batch, errors, warnings in batches:
                if self._functions.collate is None:
                    warnings += self._changes_of_type(batch)
                yield batch, errors, warnings

    def counters(self, native: Counters) -> Counters:
        """Adds what the forked processes have counted to this process's `native` counters."""
        sums = {name: native.get(name, 0) + own for name, own in self._counters.items()}
        return native | sums | {"pinned": self._has_pinned}

    def _inline(self, source: Source) -> Generator[Step, None, None]:
        with contextlib.closing(source()) as batches:
            for batch, errors, warnings in batches:
                start = time.perf_counter()
                with generators_restored():
                    result = self._functions.apply(batch)
                self._counters["transform"] += time.perf_counter() - start
                yield result, errors, warnings

    def _forked(
        self, source: Source, counters: Callable[[], Counters], steps: int, workers: int
    ) -> Generator[Step, None, None]:
        files = ResultFiles(self._pin_memory)
        # Batches are delivered in order, so workers need spare ones while a slow batch is due. With
        # 32 workers and times that vary by 30%, these raise their busy time from 86% to 98%.
        spare = workers // 2
        pool = WorkerPool(steps, workers + spare + self._prefetch, workers, files)
        with contextlib.closing(pool):
            pool.start(self._functions, source, counters)
            before: Counters = {}
            for left in reversed(range(steps)):
                asked = time.perf_counter()
                step, after = pool.next(self._timeout)
                self._count(before, after, time.perf_counter() - asked)
                self._has_pinned |= files.has_pinned
                before = after
                if left == 0:  # many callers never ask for the end of the loop
                    pool.close()
                yield step

    def _count(self, before: Counters, after: Counters, waited: float) -> None:
        added = {name: value - before.get(name, 0) for name, value in after.items()}
        # The reader's waits for this batch count only as far as they made the loop wait too.
        for name in STAGES:
            added[name] = min(added[name], waited)
            waited -= added[name]
        for name, value in (added | {"transform": waited}).items():
            self._counters[name] = self._counters.get(name, 0) + value

    def _changes_of_type(self, batch: dict[str, Any]) -> list[tuple[str, str]]:
        for place, now in describe_types(batch).items():
            if (first := self._types.setdefault(place, now)) != now:
                message = (
                    f"{place} was {first} in one batch and is {now} in another, because the "
                    "transform's results differ in shape or type. Make them alike, return Python "
                    "lists to get a list in every batch, or pass collate="
                )
                return [("batch_type_changed", message)]
        return []


@contextlib.contextmanager
def _system_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno is None:  # from the program's own signal handler
            raise
        raise Error(
            f"cannot run the transform's processes: {error.strerror}. Lower threads=, or raise "
            "the limits that `ulimit -a` shows"
        ) from error
