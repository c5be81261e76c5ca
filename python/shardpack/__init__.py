"""Pack, check and load training datasets.

    >>> shardpack.pack("photos", "ds", labels="dirs")
    >>> for batch in shardpack.Loader("ds", 64, decode=shardpack.RandomResizedCrop(224)):
    ...     images, labels = batch["image"], batch["cls"]

pack() turns folders and archives into a dataset, and Writer does the same for samples made in
Python. check() verifies a dataset. Loader feeds a training loop with batches, and Dataset reads
single samples. Both verify every sample's checksum, so they never return corrupt data silently.
"""

from . import _native
from ._buckets import Buckets
from ._check import check
from ._dataset import Dataset
from ._device import DeviceArray
from ._errors import DataError, DataWarning, Error, StallError, TransformError, UsageError
from ._framing import CenterCrop, Framing, FullSize, RandomResizedCrop, Resize
from ._loader import Loader
from ._pack import pack
from ._stats import LoaderStats
from ._writer import Writer

__version__: str = _native.version
__all__ = [
    "Buckets",
    "CenterCrop",
    "DataError",
    "DataWarning",
    "Dataset",
    "DeviceArray",
    "Error",
    "Framing",
    "FullSize",
    "Loader",
    "LoaderStats",
    "RandomResizedCrop",
    "Resize",
    "StallError",
    "TransformError",
    "UsageError",
    "Writer",
    "check",
    "pack",
]
