"""Dataset: verified random access to the samples of one split."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, SupportsIndex

import numpy
from numpy.typing import NDArray

from . import _native
from ._arguments import AnyPath, is_bool, name_bytes, text
from ._errors import UsageError, warn
from ._split import OpenSplit


class Dataset:
    """Reads the samples of one split by index or by key, and verifies their checksums.

    A sample is a dict with the key in "__key__" and the bytes of each field. This is a map-style
    dataset for PyTorch's DataLoader, and works in forked and spawned workers. Reading a corrupt
    sample raises DataError.

    Example:
        >>> dataset = shardpack.Dataset("ds", split="val")
        >>> jpeg = dataset[0]["jpg"]
        >>> label = int(dataset["cat/17"]["cls"])

    Args:
        path: The dataset's folder.
        split: The split to read, such as "train". Required if the dataset has several splits.
        where: An SQL expression, such as "width >= 200". The dataset then has only the samples for
            which it is true.
        transform: A function to call on each sample. Its result is returned instead of the dict.

    Attributes:
        fields: The names of the fields in all splits, such as ["cls", "jpg"].
        classes: The class names. A sample's `cls` is an index into this list.
    """

    def __init__(
        self,
        path: AnyPath,
        *,
        split: str | None = None,
        where: str | None = None,
        transform: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:
        if transform is not None and not callable(transform):
            raise UsageError(f"transform must be a function that takes a sample, not {transform!r}")
        self._transform = transform
        self._split: OpenSplit[_native.DatasetReader] = OpenSplit(path, split).where(where)
        self._samples = self._split.samples
        self.fields: list[str] = self._split.fields
        """The names of the fields in all splits."""
        self.classes: list[str] = self._split.classes
        """The class names. A sample's `cls` is an index into this list."""

    def __len__(self) -> int:
        """Returns the number of samples in the split."""
        return self._samples

    def __getitem__(self, which: SupportsIndex | str) -> Any:
        """Returns the sample with this index or key. Raises IndexError or KeyError if absent."""
        sample = self._reader().read_sample(self._number_of(which))
        return sample if self._transform is None else self._transform(sample)

    def __iter__(self) -> Iterator[Any]:
        """Yields all samples in their stored order."""
        self._split.warn_if_changed()
        reader = self._reader()
        number = 0
        while number < self._samples:
            for sample in reader.read_from(number):
                yield sample if self._transform is None else self._transform(sample)
                number += 1

    def __contains__(self, key: object) -> bool:
        """Returns whether a sample has this key."""
        return isinstance(key, str) and self._find(key) is not None

    def image_sizes(self, image_field: str | None = None) -> NDArray[numpy.int64]:
        """Returns the height and width of every sample's image, with the shape (samples, 2).

        The sizes come from the index, so no image is read. They are as stored, which means that an
        EXIF orientation is not applied. A sample without an image has the size (0, 0).

        Args:
            image_field: Which image to take, if samples have several.

        Raises:
            UsageError: The dataset has no images, or was packed without validating them.
        """
        field = "" if image_field is None else text("image_field", image_field)
        sizes, why_unrecorded = self._split.opened().image_sizes(name_bytes(field))
        if not sizes.any():
            raise why_unrecorded or UsageError(
                f"{self._split.path}: no sample has an image{field and f' in the field {field!r}'}"
                f". The dataset's fields are {self.fields}"
            )
        if why_unrecorded:
            warn("sizes_unknown", f"{why_unrecorded}. Such images have the size (0, 0)")
        return sizes

    def media_info(self, field: str | None = None) -> dict[str, NDArray[Any]]:
        """Returns what validation counted in every sample's audio or video, from the index.

        Each array has a value for each sample. `duration` is in seconds, and is NaN for a sample
        without audio or video. The others are integers, and are 0 for a track that is missing:
        `sample_rate`, `channels`, `audio_samples`, `frames`, `width` and `height`.

        Args:
            field: Which audio or video to take, if samples have several.

        Raises:
            UsageError: The dataset has no audio or video, or was packed without validating it.
        """
        name = "" if field is None else text("field", field)
        table, why_unrecorded = self._split.opened().media_info(name_bytes(name))
        if numpy.isnan(table[:, 0]).all():
            raise why_unrecorded or UsageError(
                f"{self._split.path}: no sample has audio or video"
                f"{name and f' in the field {name!r}'}. The dataset's fields are {self.fields}"
            )
        if why_unrecorded:
            warn("duration_unknown", f"{why_unrecorded}. Such files have the duration NaN")
        names = ("sample_rate", "channels", "audio_samples", "frames", "width", "height")
        counts = table[:, 1:].T.astype(numpy.int64, order="C")
        return {"duration": table[:, 0].copy(), **dict(zip(names, counts, strict=True))}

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
            raise TypeError(f"a Dataset index must be an integer or a key, not {which!r}")
        number = operator.index(which)
        if not -self._samples <= number < self._samples:
            raise IndexError(
                f"index {number} is out of range for a dataset of length {self._samples:,}"
            )
        return number % self._samples
