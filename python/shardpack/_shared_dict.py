"""SharedDict: a small dict that a process shares with the processes that it starts."""

import contextlib
import fcntl
import os
import pickle
import weakref
from collections.abc import Iterator
from multiprocessing import context, reduction
from typing import Any

from . import _native


class SharedDict:
    """Is kept in a file in memory, which forked and spawned processes inherit.

    Any other copy, such as one made by pickle or deepcopy, is empty and independent. Nothing is
    left behind, not even a held lock, if a process is killed.
    """

    def __init__(self, inherited: Any = None) -> None:
        self._file: int = inherited.detach() if inherited else _native.new_memory_file()
        weakref.finalize(self, os.close, self._file).atexit = False

    def __reduce__(self) -> tuple[Any, ...]:
        is_spawning = context.get_spawning_popen() is not None
        return SharedDict, (reduction.DupFd(self._file) if is_spawning else None,)

    @contextlib.contextmanager
    def edit(self) -> Iterator[dict[Any, Any]]:
        """Gives the dict to one process at a time, and stores the changes."""
        fcntl.lockf(self._file, fcntl.LOCK_EX)
        try:
            stored = os.pread(self._file, os.fstat(self._file).st_size, 0)
            content = pickle.loads(stored) if stored else {}
            yield content
            os.pwrite(self._file, pickle.dumps(content), 0)
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)
