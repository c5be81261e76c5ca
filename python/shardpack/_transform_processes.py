"""What the processes that a Loader forks for its transform do: one reader, and the workers.

    training process --requests--> reader --jobs--> any idle worker --replies--> training process

A request is an empty file for the next batch. The reader runs the epoch as the training process
otherwise would, so storage sees the same reads with and without a transform. Each arrow is a socket
that keeps messages whole, so there is no lock that a dying process could hold.
"""

import contextlib
import gc
import mmap
import os
import pickle
import signal
import socket
import struct
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _native
from ._errors import DataError, TransformError
from ._transform_batch import Sample, UserFunctions
from ._transform_memory import BatchWriter, map_file, read_batch

# A batch, the errors of the samples that were replaced in it, and warnings.
Step = tuple[Sample, list[DataError], list[tuple[str, str]]]
Counters = dict[str, Any]

MESSAGE = struct.Struct("QQ")  # a batch's number, and the position of its pickle
# The signals that a terminal or a scheduler sends to all of a job's processes.
JOB_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGUSR2)


class Channel:
    """Carries messages and open files in one direction."""

    def __init__(self) -> None:
        self.sender, self.receiver = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        for end in (self.sender, self.receiver):
            end.setblocking(True)  # whatever socket.setdefaulttimeout() says

    def send(self, number: int, position: int, *files: int) -> None:
        socket.send_fds(self.sender, [MESSAGE.pack(number, position)], files)

    def messages(self) -> Iterator[tuple[int, int, list[int]]]:
        """Ends when the channel is shut down. A message's files are open until the next one."""
        while True:
            message, files, _, _ = socket.recv_fds(self.receiver, MESSAGE.size, 2)
            if not message:
                return
            number, position = MESSAGE.unpack(message)
            yield number, position, files
            for file in files:
                os.close(file)


class Board:
    """Shared memory that shows what each worker is doing, even after it has died."""

    CELL = struct.Struct("q?255p")  # the batch's number plus 1, whether the key is cut, the key
    CELL_BYTES = 320  # whole cache lines

    def __init__(self, workers: int) -> None:
        self._memory = mmap.mmap(-1, (workers + 1) * self.CELL_BYTES)

    def show(self, worker: int, number: int, key: str = "") -> None:
        name = key.encode(errors="surrogateescape")
        offset = worker * self.CELL_BYTES
        self.CELL.pack_into(self._memory, offset, number + 1, len(name) > 254, name)

    def look(self, worker: int) -> tuple[int, str]:
        """Returns the batch's number, or -1, and the sample's key, or ""."""
        number, is_cut, name = self.CELL.unpack_from(self._memory, worker * self.CELL_BYTES)
        return number - 1, name.decode(errors="surrogateescape") + "..." * is_cut

    def stop(self) -> None:
        self._memory[-1] = 1

    def is_stopped(self) -> bool:
        return self._memory[-1] == 1


class WorkerTraceback(Exception):
    """The traceback that an exception had in the process that raised it."""


class Failure(NamedTuple):
    """An exception on its way to the training process. Pickle alone would lose its cause."""

    error: BaseException
    cause: BaseException | None
    trace: str

    @staticmethod
    def of(error: Exception) -> "Failure":
        cause = error.__cause__
        trace = "".join(traceback.format_exception(cause or error))
        return Failure(_picklable(error), cause and _picklable(cause), trace)

    def exception(self) -> BaseException:
        self.error.__cause__ = self.cause
        (self.cause or self.error).__cause__ = WorkerTraceback(f"\n{self.trace.rstrip()}")
        return self.error


class Links:
    """What the processes of one loop share."""

    def __init__(self, workers: int) -> None:
        self.parent = os.getpid()
        self.requests, self.jobs, self.replies = Channel(), Channel(), Channel()
        self.board = Board(workers)


def run_reader(
    links: Links,
    source: Callable[[], Iterator[Step]],
    counters: Callable[[], Counters],
    in_flight: int,
    workers: list[int],
) -> None:
    """Answers each request with a job, or with a reply that has the error which ended the epoch."""
    _leave_parent(links)
    watchdog = threading.Thread(target=_end_with_parent, args=(links.parent, workers), daemon=True)
    watchdog.start()
    inputs: dict[int, int] = {}
    steps = None
    with contextlib.suppress(ConnectionError):
        for number, _, [result] in links.requests.messages():
            try:
                steps = steps or source()
                # The batch that used this file has been delivered, or there would be no request.
                if (slot := number % in_flight) not in inputs:
                    inputs[slot] = _native.new_memory_file()
                position = BatchWriter(inputs[slot]).write((next(steps), counters()))
                links.jobs.send(number, position, inputs[slot], result)
            except Exception as error:
                links.replies.send(number, BatchWriter(result).write(Failure.of(error)))
    watchdog.join()


def run_worker(links: Links, functions: UserFunctions, worker: int) -> None:
    _leave_parent(links)
    links.jobs.sender.close()
    # The workers fill the cores already. Also, OpenMP hangs if it uses its threads after a fork.
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)

    def announce(key: str) -> None:
        if links.board.is_stopped():
            sys.exit()
        links.board.show(worker, number, key)

    with contextlib.suppress(ConnectionError):
        for number, position, [given, result] in links.jobs.messages():
            announce("")
            try:
                position = _do_job(functions, given, position, BatchWriter(result), announce)
            except Exception as error:
                position = BatchWriter(result).write(Failure.of(error))
            links.board.show(worker, -1)
            links.replies.send(number, position)


def _do_job(
    functions: UserFunctions,
    given: int,
    position: int,
    writer: BatchWriter,
    announce: Callable[[str], None],
) -> int:
    (batch, *rest), counters = read_batch(given, position, lambda: map_file(given, position))
    result = functions.apply(batch, writer.new_stack, announce)
    try:
        return writer.write(((result, *rest), counters))
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise TransformError(
            f"the batch that starts with sample {batch['__key__'][0]!r} cannot be sent to the "
            f"training process: {error}. Return only values that pickle can save"
        ) from error


def _leave_parent(links: Links) -> None:
    """Undoes what a child must not inherit. JOB_SIGNALS are blocked until then."""
    # Collecting the parent's garbage would copy its pages, and might call CUDA to free a tensor.
    gc.freeze()
    # The parent decides what a signal means. Its handler might, for example, save a checkpoint.
    signal.set_wakeup_fd(-1)
    for number in JOB_SIGNALS:
        if callable(signal.getsignal(number)):
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, JOB_SIGNALS)
    links.requests.sender.close()
    links.replies.receiver.close()


def _end_with_parent(parent: int, workers: list[int]) -> None:
    """Runs in the reader, because the user's function might never let a worker's thread run."""
    while os.getppid() == parent:
        time.sleep(0.2)
    for process in [*workers, os.getpid()]:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def _picklable(error: BaseException) -> BaseException:
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
    return error
