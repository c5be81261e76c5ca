"""Worker: a DataLoader worker that shares each of a Loader's loops with the other workers."""

import multiprocessing
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from ._callers import callers, module_of
from ._errors import UsageError, warn
from ._ranks import Ranks
from ._state import SIZES, Position, from_state, to_state


class Worker(NamedTuple):
    """Returns the batches number, number + workers, ..., which the DataLoader takes in turn."""

    number: int
    workers: int
    parent: int
    """The ID of the process that has the DataLoader."""
    seed: int
    """The DataLoader's seed for this set of workers."""
    first_process: int
    """The number of the set's first worker among all the processes that the parent has started."""

    def started_with(self, other: "Worker") -> bool:
        # A program may reuse the seed, and another of its threads may start a process in between.
        is_near = abs(self.first_process - other.first_process) < self.workers
        return is_near and (self.seed, self.workers) == (other.seed, other.workers)


@dataclass
class WorkerLoop:
    """How far one worker is in its loop. StatefulDataLoader saves this for each worker."""

    number: int
    workers: int
    start: Position
    batches: int = 0
    is_loaded: bool = False

    @staticmethod
    def begin(worker: Worker, start: Position, last: "WorkerLoop | None") -> "WorkerLoop":
        """Continues `last` if it has just been loaded."""
        batches = last.batches if last and last.is_loaded and last.start == start else 0
        return WorkerLoop(worker.number, worker.workers, start, batches)

    def next_position(self) -> Position:
        return self.start._replace(step=self.start.step + self.number + self.batches * self.workers)

    def to_state(self, order: Mapping[str, Any]) -> dict[str, Any]:
        place = {"number": self.number, "workers": self.workers, "batches": self.batches}
        return to_state(self.start, order) | place

    @staticmethod
    def from_state(state: Any, order: Mapping[str, Any]) -> "WorkerLoop | None":
        """Returns None outside a worker, where the rest of a Loader's state is all that counts."""
        if state is None or (info := worker_info()) is None:
            return None
        own = {"number": info.id, "workers": info.num_workers, **{it: order[it] for it in SIZES}}
        for name, value in own.items():
            if state[name] != value:
                raise UsageError(
                    f"this DataLoader worker has {name}={value} but its state has {name}="
                    f"{state[name]}, so samples would be lost or repeated. Use the same sizes as "
                    "before, or call set_epoch() instead to start at the beginning of an epoch"
                )
        start = from_state(state, order)
        return WorkerLoop(info.id, info.num_workers, start, state["batches"], is_loaded=True)


def worker_info() -> Any:
    """Returns PyTorch's WorkerInfo, or None outside a DataLoader worker."""
    data = sys.modules.get("torch.utils.data")
    return data and data.get_worker_info()


def sharing_worker(loader: object, ranks: Ranks, created_in: int) -> Worker | None:
    """Returns None outside a worker, and in a worker whose Loader is meant for it alone.

    Raises:
        UsageError: The workers can neither share the Loader nor be told apart by its rank.
    """
    if (info := worker_info()) is None:
        return None
    is_own = created_in == os.getpid()
    if is_own or getattr(info, "dataset", None) is not loader:
        may_be_own = info.num_workers > 1 and ranks.is_given and _is_divisible(ranks, info)
        if is_own or may_be_own:
            _check_own_rank(ranks, info, is_own)
            return None
        _warn_of_second_division(info)
    process: Any = multiprocessing.current_process()
    first_process = process._identity[-1] - info.id
    return Worker(
        info.id, info.num_workers, process._parent_pid, info.seed - info.id, first_process
    )


def _is_divisible(ranks: Ranks, info: Any) -> bool:
    return bool(ranks.world_size % info.num_workers == 0)


def _check_own_rank(ranks: Ranks, info: Any, is_own: bool) -> None:
    # No two workers with the same rank can pass this test.
    if _is_divisible(ranks, info) and ranks.rank % info.num_workers == info.id:
        return
    if not _is_divisible(ranks, info) or not (is_own and ranks.is_given):
        advice = (
            "Create the Loader in the main process and pass it to the DataLoader as its dataset"
            if is_own
            else "A Loader inside another dataset is not divided if its world_size is a multiple "
            "of num_workers. Pass the Loader itself to the DataLoader, or let it take its rank "
            "from torch.distributed"
        )
        raise UsageError(
            f"each of the DataLoader's {info.num_workers} workers would return the same samples. "
            f"{advice}, or pass num_workers=0"
        )
    warn(
        "worker_ranks",
        f"DataLoader worker {info.id} of {info.num_workers} has rank {ranks.rank}, and repeats the "
        "samples of any other worker with that rank. To give each worker its own rank, pass "
        "rank=rank * num_workers + worker.id and world_size=world_size * num_workers",
    )


def _warn_of_second_division(info: Any) -> None:
    """An IterableDataset usually asks for the worker's number in order to skip items."""
    for frame in callers():
        if info.num_workers == 1 or module_of(frame).startswith(("torch.", "torchdata.")):
            return
        if "get_worker_info" in frame.f_code.co_names:
            warn(
                "worker_ranks",
                "the Loader gives each DataLoader worker different batches, and "
                f"{frame.f_code.co_name}() calls get_worker_info(). If it divides the batches "
                "again, samples are lost. Let it return all of the Loader's batches",
            )
            return
