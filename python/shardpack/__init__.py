"""Packs, checks and loads training datasets, and never gives wrong data in silence."""

from . import _native
from ._dataset import Dataset
from ._errors import DataError, DataWarning, Error, StallError, UsageError
from ._framing import CenterCrop, Framing, RandomResizedCrop, Resize
from ._jobs import check, pack
from ._loader import Loader, LoaderStats
from ._writer import Writer

__version__: str = _native.version
__all__ = [
    "CenterCrop",
    "DataError",
    "DataWarning",
    "Dataset",
    "Error",
    "Framing",
    "Loader",
    "LoaderStats",
    "RandomResizedCrop",
    "Resize",
    "StallError",
    "UsageError",
    "Writer",
    "check",
    "pack",
]
