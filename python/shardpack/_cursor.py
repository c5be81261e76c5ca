"""Cursor: where a Loader is, and where its next loop starts, in its process and in its workers."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ._errors import UsageError
from ._shared_dict import SharedDict
from ._state import Position, from_state, to_state
from ._workers import Worker, worker_info

# A loop is forgotten when all its workers have joined it, or after this many later ones.
MAX_OPEN_LOOPS = 64


@dataclass
class OpenLoop:
    """A loop that some workers have not joined yet."""

    start: Position
    opener: Worker
    joined: set[int] = field(default_factory=set)


@dataclass
class Schedule:
    """What one process shares with its DataLoader workers."""

    next_start: Position
    is_with_workers: bool = False
    """Whether workers have started a loop since the process itself last set the position."""
    loops: list[OpenLoop] = field(default_factory=list)


@dataclass
class Ticket:
    """Is held by the iterators that were created since the position was last set."""

    start: Position | None = None
    """Where they start, once another position has been set for later iterators."""


class Cursor:
    """Is advanced by the Loader's loops.

    A DataLoader does not tell its dataset when a loop starts, so the first worker to start one
    takes the next epoch from a shared Schedule, and the others join its loop. Each process has its
    own Schedule, because ranks that are forked or spawned from one parent inherit the same memory.
    """

    def __init__(self) -> None:
        self._position = self._next_start = Position()
        self._schedules = SharedDict()
        self._is_with_workers = False
        self._set_in: int | None = None  # the process that has set the next loop's start
        self._was_set = False
        self.ticket = Ticket()
        self.open_loops = 0

    def __getstate__(self) -> dict[str, object]:
        """A copy has none of the open loops, so its next loop continues the one that is running."""
        start = self.next_start()
        if self.open_loops and not self._is_with_workers:
            start = self._position
        return self.__dict__ | {"_set_in": None, "_next_start": start, "open_loops": 0}

    def is_unused(self) -> bool:
        return not self._was_set and self.next_start() == Position()

    def epoch(self) -> int:
        start = self.next_start()
        return start.epoch if self._is_with_workers else self._position.epoch

    def position(self) -> Position:
        """Returns the position after the last batch."""
        self.next_start()
        if self._is_with_workers:
            raise UsageError(
                "DataLoader workers read ahead, so this process cannot tell which of their batches "
                "it has used. Between epochs, call set_epoch() with the next epoch first. To save "
                "within an epoch, use torchdata's StatefulDataLoader, or no DataLoader"
            )
        return self._position

    def next_start(self) -> Position:
        with self._schedule(os.getpid()) as schedule:
            self._next_start, self._is_with_workers = schedule.next_start, schedule.is_with_workers
        return self._next_start

    def advance(self, position: Position) -> None:
        self._position = position

    def set_next_start(self, start: Position) -> None:
        with self._schedule(os.getpid()) as schedule:
            self._next_start = schedule.next_start = start
            self._is_with_workers = schedule.is_with_workers = False

    def steer_to(self, start: Position) -> None:
        """Sets the start of the next loop, even if its iterator already exists."""
        self.set_next_start(start)
        self._position = start

    def move_to(self, start: Position) -> None:
        """Sets the start of the loop of the next iterator that is created."""
        self.ticket.start, self.ticket = self.next_start(), Ticket()
        self.steer_to(start)
        self._was_set, self._set_in = True, os.getpid()

    def change_sizes(self, before: Mapping[str, Any], order: Mapping[str, Any]) -> None:
        """Expresses the next loop's start in terms of `order`, which has another world size."""
        start = from_state(to_state(self.next_start(), before), order)
        # A state that was loaded before the ranks were known may have had these very sizes.
        if start.earlier and start.earlier[-1][:2] == (order["world_size"], order["batch_size"]):
            start = Position(start.epoch, start.earlier[-1][2], start.earlier[:-1])
        self.steer_to(start)

    def join(self, worker: Worker) -> Position:
        """Returns the start of the worker's next loop, which is the same in all the workers."""
        with self._schedule(worker.parent) as schedule:
            loop = _loop_of(worker, schedule)
            # A position that was set in the worker itself overrides the parent's.
            start = self._next_start if self._set_in == os.getpid() else loop.start
            if not loop.joined:
                schedule.next_start, schedule.is_with_workers = Position(start.epoch + 1), True
            loop.joined.add(worker.number)
            if len(loop.joined) == worker.workers:
                schedule.loops.remove(loop)
        self._set_in, self._position = None, start
        self.set_next_start(Position(start.epoch + 1))
        return start

    @contextlib.contextmanager
    def _schedule(self, process: int) -> Iterator[Schedule]:
        own = Schedule(self._next_start, self._is_with_workers)
        if process == os.getpid() and worker_info():  # a worker has no workers to share it with
            yield own
            return
        with self._schedules.edit() as schedules:
            yield schedules.setdefault(process, own)


def _loop_of(worker: Worker, schedule: Schedule) -> OpenLoop:
    for loop in schedule.loops:
        if worker.started_with(loop.opener) and worker.number not in loop.joined:
            return loop
    schedule.loops = [*schedule.loops[-MAX_OPEN_LOOPS:], OpenLoop(schedule.next_start, worker)]
    return schedule.loops[-1]
