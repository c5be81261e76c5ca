"""Dataset: verified random access to the samples of one split."""

import operator
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, SupportsIndex

from . import _native
from ._arguments import AnyPath, name_bytes, open_split
from ._errors import DataError


class Dataset:
    """The samples of one split, by number or by key, with every checksum verified.

    A sample is a dict of `__key__` and each field's bytes, or what `transform` makes of that.
    It serves as a map-style dataset for PyTorch's DataLoader, with workers of any kind.
    """

    def __init__(
        self,
        path: AnyPath,
        *,
        split: str | None = None,
        transform: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:
        self._path = Path(path).absolute()
        self._split = split
        self._transform = transform
        opened = open_split(path, split)
        self._samples = opened.samples
        self._identity = opened.identity
        self._readers = {os.getpid(): _native.DatasetReader(opened)}
        self.fields: list[str] = opened.fields
        """The fields of all splits."""
        self.classes: list[str] = opened.classes
        """The field `cls` is a position in this list."""

    def __len__(self) -> int:
        return self._samples

    def __getitem__(self, which: SupportsIndex | str) -> Any:
        sample = self._reader().read_sample(self._number_of(which))
        return sample if self._transform is None else self._transform(sample)

    def __iter__(self) -> Iterator[Any]:
        reader = self._reader()
        number = 0
        while number < self._samples:
            for sample in reader.read_from(number):
                yield sample if self._transform is None else self._transform(sample)
                number += 1

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self._reader().find_key(name_bytes(key)) is not None

    def __repr__(self) -> str:
        return f"<shardpack.Dataset of {self._samples:,} samples in {str(self._path)!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_readers": {}}

    def _reader(self) -> _native.DatasetReader:
        """Each process has its own, since a fork may have caught another thread holding a lock."""
        if (process := os.getpid()) not in self._readers:
            opened = open_split(self._path, self._split)
            if opened.identity != self._identity:
                message = f"{self._path}: it has changed since it was opened; open it again"
                raise DataError(message, str(self._path))
            self._readers[process] = _native.DatasetReader(opened)
        return self._readers[process]

    def _number_of(self, which: SupportsIndex | str) -> int:
        if isinstance(which, str):
            if (found := self._reader().find_key(name_bytes(which))) is None:
                raise KeyError(which)
            return found
        number = operator.index(which)
        if not -self._samples <= number < self._samples:
            raise IndexError(f"there is no sample {number} among {self._samples:,}")
        return number % self._samples
