"""The shared memory in which batches pass between a Loader's processes.

It consists of files that have no name (memfd). They do not count towards the size of /dev/shm, and
the kernel frees them with the last process that uses them.
"""

import math
import os
import pickle
import weakref
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy

from . import _native
from ._collate import Array, Layout, Stack, split_array
from ._pinning import note_capture

# Smaller arrays are copied, so that keeping a batch's labels does not keep its pixels.
MIN_SHARED_BYTES = 64 << 10
# Once the program holds this many batches, it gets copies in ordinary memory.
MAX_LENT_FILES = 8
# While a GPU may be copying from this many dropped batches, the next ones are not pinned.
MAX_BUSY_FILES = 8

_forks = 0


def _count_fork() -> None:
    global _forks
    _forks += 1


os.register_at_fork(before=_count_fork)


class BatchWriter:
    """Writes one value to a file: first its large arrays, then a pickle that refers to them.

    It calls write() instead of mapping the file, which would cost a page fault for every 4 kB.
    """

    def __init__(self, file: int) -> None:
        self._file = file
        self._end = 0

    def new_stack(self, layout: Layout) -> Stack:
        """Returns a Stack whose result() must be a part of the value that is written."""
        size = _size_of(layout)
        if size < MIN_SHARED_BYTES:
            return Stack(layout)
        return _FileStack(self._file, self._reserve(size), layout)

    def write(self, value: object) -> int:
        """Returns the position of the pickle, for read_batch()."""
        parts: list[bytes] = []
        # Protocol 5 would keep arrays read-only.
        pickler = _Pickler(SimpleNamespace(write=parts.append), protocol=4)
        pickler.store = self._store
        pickler.dump(value)
        position = end = self._end
        for part in parts:
            _write_all(self._file, part, end)
            end += len(part)
        return position

    def _store(self, array: Array, layout: Layout) -> "_FileStack":
        stored = _FileStack(self._file, self._reserve(array.nbytes), layout)
        stored.write(0, array)
        return stored

    def _reserve(self, size: int) -> int:
        start = self._end
        self._end += size + -size % 64
        return start


def read_batch(file: int, position: int, contents: Callable[[], Array]) -> Any:
    """Returns what a BatchWriter wrote. Its large arrays are views of `contents()`."""

    def view(offset: int, layout: Layout) -> Any:
        if not mapped:
            mapped.append(contents())
        return layout.restore(numpy.ndarray(layout.shape, layout.dtype, mapped[0], offset))

    mapped: list[Array] = []
    with open(file, "rb", closefd=False) as stream:
        stream.seek(position)
        unpickler = _Unpickler(stream)
        unpickler.view = view
        return unpickler.load()


def map_file(file: int, size: int) -> Array:
    return _native.FileMapping(file, size).array()


class ResultFile:
    """A file that a worker fills with a batch, and the training process's mappings of it."""

    def __init__(self) -> None:
        self.number = _native.new_memory_file()
        weakref.finalize(self, os.close, self.number).atexit = False
        self.mapping: _native.FileMapping | None = None
        self.pinned: _native.PinnedPages | None = None
        self._room = 0

    def lend_pageable(self, size: int) -> Array:
        if self.mapping is None or self.mapping.size < size:
            self.mapping = _native.FileMapping(self.number, self._make_room(size))
        return self.mapping.array()

    def lend_pinned(self, size: int) -> Array | None:
        if self.pinned is None or self.pinned.size < size:
            # After the wait for a loop's first batch, the GPU is idle and old pages can be freed.
            _native.poll_pinned_pages()
            self.pinned = _native.PinnedPages.map(self.number, self._make_room(size))
        return None if self.pinned is None else self.pinned.lend()

    def _make_room(self, size: int) -> int:
        if self._room < size:
            # Batches that vary in size would otherwise be mapped and pinned again and again.
            self._room = size + size // 4 if self._room else size
            os.ftruncate(self.number, max(self._room, os.fstat(self.number).st_size))
        return self._room


class ResultFiles:
    """Lends batches to the program without a copy, and reuses a file once its batch is dropped."""

    def __init__(self, pins_memory: bool) -> None:
        self.has_pinned = False
        self._pins_memory = pins_memory
        self._free: list[ResultFile] = []
        self._busy: list[ResultFile] = []  # a GPU may still be copying from these
        self._lent: list[tuple[ResultFile, weakref.ref[Array], int]] = []

    def take(self) -> ResultFile:
        return self._free.pop() if self._free else ResultFile()

    def read(self, file: ResultFile, position: int) -> Any:
        """Takes `file` back, and returns its value."""
        lent = len(self._lent)
        contents = self._lend if lent < MAX_LENT_FILES else self._copy
        value = read_batch(file.number, position, lambda: contents(file, position))
        if len(self._lent) == lent:
            self._free.append(file)
        return value

    def reclaim(self) -> None:
        lent, self._lent = self._lent, []
        dropped, self._busy = self._busy, []
        for file, array, forks in lent:
            if array() is not None:
                self._lent.append((file, array, forks))
            elif forks == _forks:  # or else a forked child may still be using the batch
                dropped.append(file)
        if self._pins_memory:
            note_capture()
            _native.poll_pinned_pages()
        for file in dropped:
            if file.pinned is None or file.pinned.is_idle:
                self._free.append(file)
            elif not file.pinned.is_retired:
                self._busy.append(file)

    def clear(self) -> None:
        """The batches that the program holds stay valid."""
        self._free, self._busy, self._lent = [], [], []

    def _lend(self, file: ResultFile, size: int) -> Array:
        array = None  # every view of it keeps it alive
        if self._pins_memory and len(self._busy) < MAX_BUSY_FILES:
            array = file.lend_pinned(size)
            self.has_pinned |= array is not None
        if array is None:
            array = file.lend_pageable(size)
        self._lent.append((file, weakref.ref(array), _forks))
        return array

    def _copy(self, file: ResultFile, size: int) -> Array:
        return numpy.array(map_file(file.number, size))


class _FileStack(Stack):
    """A Stack in a file. It becomes an array when it is unpickled."""

    def __init__(self, file: int, offset: int, layout: Layout) -> None:
        self.layout = layout
        self._file = file
        self._offset = offset

    def write(self, number: int, row: Array) -> None:
        _write_all(self._file, _bytes_of(row), self._offset + number * row.nbytes)

    def read(self, number: int) -> Array:
        row = numpy.empty(self.layout.shape[1:], self.layout.dtype)
        with open(self._file, "rb", closefd=False) as stream:
            stream.seek(self._offset + number * row.nbytes)
            stream.readinto(_bytes_of(row))
        return row

    def result(self) -> Any:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _view, (self._offset, self.layout)


class _Pickler(pickle.Pickler):
    store: Callable[[Array, Layout], _FileStack]

    def reducer_override(self, value: object) -> Any:
        # A subclass may have more to it than numbers, as torchvision's BoundingBoxes does.
        is_plain = type(value).__module__ in ("numpy", "torch")
        if not is_plain or (parts := split_array(value)) is None:
            return NotImplemented
        array, layout = parts
        if array.nbytes >= MIN_SHARED_BYTES:
            return self.store(array, layout).__reduce__()
        # Much faster than torch's own way, which also saves all of the tensor that a view is from.
        return NotImplemented if layout.tensor_dtype is None else (Layout.restore, (layout, array))


class _Unpickler(pickle.Unpickler):
    view: Callable[[int, Layout], Any]

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self.view if found is _view else found


def _view(offset: int, layout: Layout) -> Any:
    """Stands in a pickle for the function that read_batch() provides."""
    raise pickle.UnpicklingError("this array is in a file that only read_batch() can read")


def _size_of(layout: Layout) -> int:
    return math.prod(layout.shape) * layout.dtype.itemsize


def _bytes_of(array: Array) -> memoryview:
    return numpy.ascontiguousarray(array).reshape(-1).view(numpy.uint8).data


def _write_all(file: int, content: bytes | memoryview, offset: int) -> None:
    done = os.pwrite(file, content, offset)
    while done < len(content):
        done += os.pwrite(file, memoryview(content)[done:], offset + done)
