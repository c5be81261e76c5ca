"""Dataset: verified random access to the samples of one split."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

from . import _native
from ._arguments import AnyPath, is_bool, name_bytes
from ._errors import UsageError
from ._split import OpenSplit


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
        if transform is not None and not callable(transform):
            raise UsageError(f"transform must be a function of a sample, not {transform!r}")
        self._transform = transform
        self._split: OpenSplit[_native.DatasetReader] = OpenSplit(path, split)
        self._samples = self._split.samples
        self.fields: list[str] = self._split.fields
        """The fields of all splits."""
        self.classes: list[str] = self._split.classes
        """The field `cls` is a position in this list."""

    def __len__(self) -> int:
        return self._samples

    def __getitem__(self, which: SupportsIndex | str) -> Any:
        sample = self._reader().read_sample(self._number_of(which))
        return sample if self._transform is None else self._transform(sample)

    def __iter__(self) -> Iterator[Any]:
        self._split.warn_if_changed()
        reader = self._reader()
        number = 0
        while number < self._samples:
            for sample in reader.read_from(number):
                yield sample if self._transform is None else self._transform(sample)
                number += 1

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self._find(key) is not None

    def __repr__(self) -> str:
        return f"<shardpack.Dataset of {self._samples:,} samples in {self._split.path!r}>"

    def _reader(self) -> _native.DatasetReader:
        return self._split.reader(_native.DatasetReader)

    def _find(self, key: str) -> int | None:
        if (found := self._reader().find_key(name_bytes(key))) is None:
            self._split.warn_if_changed()  # the key may have been added since
        return found

    def _number_of(self, which: SupportsIndex | str) -> int:
        if isinstance(which, str):
            if (found := self._find(which)) is None:
                raise KeyError(which)
            return found
        if is_bool(which) or not hasattr(which, "__index__"):
            raise TypeError(f"a sample is chosen by its number or its key, not by {which!r}")
        number = operator.index(which)
        if not -self._samples <= number < self._samples:
            raise IndexError(f"there is no sample {number} among {self._samples:,}")
        return number % self._samples
