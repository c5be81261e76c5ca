"""WorkerPool: the training process's side of the processes that run a transform for one loop."""

import contextlib
import multiprocessing
import multiprocessing.connection  # or else join() imports it, which fails once files run out
import os
import select
import signal
import socket
import time
import weakref
from collections.abc import Callable, Iterator
from multiprocessing.process import BaseProcess

from ._errors import Error, StallError, TransformError, UsageError
from ._transform_batch import UserFunctions
from ._transform_memory import ResultFile, ResultFiles
from ._transform_processes import (
    JOB_SIGNALS,
    MESSAGE,
    Counters,
    Failure,
    Links,
    Step,
    run_reader,
    run_worker,
)

POLL_MILLISECONDS = 100
# How long a worker may take to finish its sample. One that is killed might hold the user's lock.
STOP_SECONDS = 1.0
# How much longer than `timeout` to wait for the reader, whose own error names the shard.
READER_GRACE_SECONDS = 2.0


class WorkerPool:
    """Delivers `steps` batches in order, and keeps at most `in_flight` of them in preparation."""

    def __init__(self, steps: int, in_flight: int, workers: int, files: ResultFiles) -> None:
        self._steps = steps
        self._in_flight = in_flight
        self._worker_count = workers
        self._files = files
        self._links = Links(workers)
        self._processes: list[BaseProcess] = []  # the workers, then the reader
        self._stop = weakref.finalize(self, _stop, self._links, self._processes, workers)
        self._delivered = 0
        self._requested: dict[int, ResultFile] = {}
        self._positions: dict[int, int] = {}  # of the batches that are ready
        self._replies = select.poll()
        self._replies.register(self._links.replies.receiver, select.POLLIN)
        self._links.requests.sender.setblocking(False)

    def start(
        self,
        functions: UserFunctions,
        source: Callable[[], Iterator[Step]],
        counters: Callable[[], Counters],
    ) -> None:
        for worker in range(self._worker_count):
            self._fork(run_worker, functions, worker)
        workers = [process.pid for process in self._processes]
        self._fork(run_reader, source, counters, self._in_flight, workers)

    def next(self, timeout: float) -> tuple[Step, Counters]:
        """Returns the next batch, and the reader's counters just after it had read that batch."""
        if os.getpid() != self._links.parent:
            raise UsageError(
                "this loop over the Loader was started in another process, and a forked process "
                "does not inherit its workers. Start a new loop"
            )
        self._files.reclaim()
        number, asked = self._delivered, time.monotonic()
        while number not in self._positions:
            self._request()
            if self._replies.poll(POLL_MILLISECONDS):
                ready, position = MESSAGE.unpack(self._links.replies.receiver.recv(MESSAGE.size))
                self._positions[ready] = position
            else:
                self._check_alive()
                self._check_time(time.monotonic() - asked, timeout)
        self._delivered += 1
        reply = self._files.read(self._requested.pop(number), self._positions.pop(number))
        if isinstance(reply, Failure):
            raise reply.exception()
        self._request()
        step, counters = reply
        return step, counters

    def close(self) -> None:
        self._stop()
        self._requested.clear()
        self._files.clear()

    def _fork(self, run: Callable[..., None], *arguments: object) -> None:
        # Unlike os.fork(), this prepares the queues and proxies that a transform may use.
        context = multiprocessing.get_context("fork")
        process = context.Process(target=run, args=(self._links, *arguments), daemon=True)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, JOB_SIGNALS)
        try:
            process.start()
            self._processes.append(process)
            # Or else the exit of any child that the program makes with os.fork() would end it.
            multiprocessing.process._children.discard(process)  # type: ignore[attr-defined]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _request(self) -> None:
        first = self._delivered + len(self._requested)
        for number in range(first, min(self._delivered + self._in_flight, self._steps)):
            file = self._files.take()
            try:
                self._links.requests.send(number, 0, file.number)
            except BlockingIOError:  # the reader has hundreds of requests to answer first
                return
            self._requested[number] = file

    def _check_alive(self) -> None:
        for worker, process in enumerate(self._processes):
            if (code := process.exitcode) is None:
                continue
            ending = (
                f"exited with code {code}" if code >= 0 else f"died ({signal.strsignal(-code)})"
            )
            advice = "Call the transform on a Dataset's samples to debug it in one process"
            if code == -signal.SIGKILL:
                advice = "If the machine ran out of memory, lower threads= or batch_size"
            elif worker == self._worker_count:
                advice = "Run shardcheck on the dataset"
            if worker == self._worker_count:
                raise Error(f"the process that reads samples for the transform {ending}. {advice}")
            _, key = self._links.board.look(worker)
            place = f" on sample {key!r}" if key else ""
            raise TransformError(f"a transform process {ending}{place}. {advice}", key=key or None)

    def _check_time(self, waited: float, timeout: float) -> None:
        if waited < timeout:
            return
        doing = dict(map(self._links.board.look, range(self._worker_count)))
        if (key := doing.get(self._delivered)) is not None:
            place = f"transforming sample {key!r}" if key else "collating a batch"
            raise StallError(
                f"timed out after {waited:.1f} s while {place}. If the function is just slow, "
                "increase timeout=. If it hangs, check that it uses no threads or locks that "
                "existed before the loop, because it runs in a forked process",
                key=key or None,
            )
        if waited >= timeout + READER_GRACE_SECONDS:
            raise StallError(
                f"timed out after {waited:.1f} s while reading samples for the transform. Check "
                "for slow storage or an overloaded machine, or increase timeout="
            )


def _stop(links: Links, processes: list[BaseProcess], workers: int) -> None:
    if os.getpid() != links.parent:
        return
    deadline = time.monotonic() + STOP_SECONDS
    try:
        links.board.stop()
        for reader in processes[workers:]:
            reader.kill()
        for channel in (links.jobs, links.replies):
            channel.receiver.shutdown(socket.SHUT_RDWR)
        for process in processes:
            process.join(max(deadline - time.monotonic(), 0))
    finally:
        for process in processes:
            process.kill()
        for process in processes:
            process.join(STOP_SECONDS)  # one that is stuck on a dead mount is abandoned
            with contextlib.suppress(ValueError):
                process.close()
        for channel in (links.requests, links.jobs, links.replies):
            channel.sender.close()
            channel.receiver.close()
