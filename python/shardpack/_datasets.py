"""OpenDatasets: the datasets that a Loader reads: one, a concatenation, or a mix by weight."""

import hashlib
import math
import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from . import _native
from ._arguments import AnyPath, is_positive, is_url, path_or_url
from ._dataset import Dataset
from ._errors import UsageError, warn
from ._split import OpenSplit

# A type variable, because a dict[str, float] is not a Mapping[AnyPath | Dataset, float].
Source = TypeVar("Source", bound=AnyPath | Dataset)
Sources = AnyPath | Dataset | Sequence[Source] | Mapping[Source, float]


class OpenDatasets:
    """Survives pickling and forks, as OpenSplit does."""

    def __init__(self, sources: object, split: object, where: object) -> None:
        self.is_collection = isinstance(sources, Mapping | list | tuple)
        listed = list(sources) if isinstance(sources, Mapping | list | tuple) else [sources]
        if not listed:
            raise UsageError(f"a Loader needs at least one dataset, but got {sources!r}")
        self._weights = _weights_of(sources) if isinstance(sources, Mapping) else []
        self._splits = [_split_of(source, split).where(where) for source in listed]
        _refuse_duplicates(self._splits)
        datasets = self.native_list()
        self.fields = list(dict.fromkeys(name for it in self._splits for name in it.fields))
        self.classes = datasets.classes
        self.renumbers_labels = any(
            it.classes != self.classes[: len(it.classes)] for it in self._splits
        )
        self.draws = [datasets.draws(i) for i in range(len(listed))]
        """How many samples an epoch takes from each dataset."""
        self.is_mixed = len(self._weights) > 1
        identities = "".join(f"{it.identity:016x}" for it in self._splits)
        self.identity = (
            hashlib.blake2b(identities.encode(), digest_size=8).hexdigest()
            if len(listed) > 1
            else identities
        )
        """A hash that depends on the samples and their order, but not on the folders."""

    def warn_if_changed(self) -> None:
        for split in self._splits:
            split.warn_if_changed()

    def warn_of_unnamed_labels(self) -> None:
        unnamed = [it.path for it in self._splits if "cls" in it.fields and not it.classes]
        if unnamed and self.classes:
            warn(
                "classes_unknown",
                f"{unnamed[0]}: this dataset has no class names, so its labels are taken to mean "
                "the same as those of the other datasets. If they do not, pack it again with "
                "--classes, or pass fields= without cls",
            )

    def native_list(self) -> _native.DatasetList:
        return _native.DatasetList([split.opened() for split in self._splits], self._weights)


def _weights_of(sources: Mapping[Any, Any]) -> list[float]:
    for source, weight in sources.items():
        if not is_positive(weight) or math.isinf(weight):
            is_address = isinstance(source, str) and is_url("path", source)
            shown = path_or_url("path", source) if is_address else source
            raise UsageError(f"the weight of {shown!r} must be a number above 0, not {weight!r}")
    return [float(weight) for weight in sources.values()]


def _split_of(source: object, split: object) -> OpenSplit[Any]:
    if not isinstance(source, Dataset):
        return OpenSplit(source, split)
    if source._transform is not None:
        raise UsageError(
            f"{source!r} has a transform, which a Loader would not run. Pass transform= to the "
            "Loader instead"
        )
    return source._split


def _refuse_duplicates(splits: list[OpenSplit[Any]]) -> None:
    known: dict[tuple[str, str], list[OpenSplit[Any]]] = {}
    for split in splits:
        earlier = known.setdefault((os.path.realpath(split.path), split.name), [])
        if any(split.opened().overlaps(other.opened()) for other in earlier):
            raise UsageError(
                f"{split.path}: the split {split.name!r} is listed twice, so its samples would be "
                "repeated without a mark. To see a dataset more often, pass a dict of weights"
            )
        earlier.append(split)
