"""Validates users' arguments, and converts them for the native module."""

import operator
import os
from collections.abc import Sequence
from typing import Any

from . import _native
from ._errors import UsageError

AnyPath = str | os.PathLike[str]


def int_in_range(name: str, value: Any, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if not least <= number <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return number


def choice(name: str, value: str, choices: Sequence[str]) -> str:
    if value not in choices:
        raise UsageError(f"{name} must be one of {list(choices)}, not {value!r}")
    return value


def name_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def open_split(path: AnyPath, split: str | None) -> _native.Split:
    # Absolute, since shards are opened long after, and the working folder may change.
    return _native.Split(os.fsencode(os.path.abspath(path)), name_bytes(split or ""))  # noqa: PTH100
