"""OpenSplit: one split of a dataset, which each process that uses it opens for itself."""

import copy
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from . import _native
from ._arguments import is_url, name_bytes, path_or_url, text
from ._errors import DataError, UsageError, warn

Reader = TypeVar("Reader")


class OpenSplit(Generic[Reader]):
    """Survives pickling and forks. A child reopens the split, because it may inherit held locks."""

    def __init__(self, path: object, split: object) -> None:
        self.path = path_or_url("path", path)
        # A process that unpickles this needs the URL's signature too.
        self._address = text("path", path) if is_url("path", path) else self.path
        opened = self._open("" if split in (None, "") else text("split", split))
        self.name, self.samples, self.identity = opened.name, opened.samples, opened.identity
        self.fields, self.classes = opened.fields, opened.classes
        self._whole_identity = self.identity
        # What where= has selected in each shard, so that workers need not evaluate it again.
        self._subsets: list[bytes] = []
        self._splits = {os.getpid(): opened}
        self._readers: dict[int, Reader] = {}

    def where(self, expression: object) -> "OpenSplit[Reader]":
        """Returns the samples for which the SQL expression is true, or all of them for None."""
        if expression is None:
            return self
        if not isinstance(expression, str):
            raise UsageError(
                f'where must be an SQL expression, such as "width >= 200", not {expression!r}'
            )
        subsets, warnings = self.opened().select(name_bytes(expression))
        for code, message in warnings:
            warn(code, message)
        if not subsets:
            return self
        part, opened = copy.copy(self), self.opened().with_subsets(subsets)
        part.samples, part.identity = opened.samples, opened.identity
        part._subsets, part._splits = subsets, {os.getpid(): opened}
        return part

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_splits": {}, "_readers": {}}

    def reader(self, make: Callable[[_native.Split], Reader]) -> Reader:
        """Calls `make` once in each process."""
        if (process := os.getpid()) not in self._readers:
            self._readers[process] = make(self.opened())
        return self._readers[process]

    def warn_if_changed(self) -> None:
        if self.opened().has_changed():
            warn("dataset_changed", f"{self._changed()} to read the current samples")

    def opened(self) -> _native.Split:
        """Returns the split as this process has opened it."""
        if (process := os.getpid()) not in self._splits:
            try:
                opened = self._open(self.name)
            except (
                DataError,
                UsageError,
            ) as error:  # the split is gone, or a writer is replacing it
                raise DataError(self._changed(), self.path) from error
            if opened.identity != self._whole_identity:
                raise DataError(self._changed(), self.path)
            self._splits[process] = opened.with_subsets(self._subsets) if self._subsets else opened
        return self._splits[process]

    def _open(self, name: str) -> _native.Split:
        return _native.Split(os.fsencode(self._address), name_bytes(name))

    def _changed(self) -> str:
        return f"{self.path}: the dataset has changed since it was opened. Open the dataset again"
