"""Validates users' arguments, and converts them for the native module and the tools."""

import numbers
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy

from . import _native
from ._errors import UsageError

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
Parsed = TypeVar("Parsed")


def is_bool(value: object) -> bool:
    return isinstance(value, bool | numpy.bool_)


def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, numbers.Integral | numpy.bool_) or value not in (0, 1):
        raise UsageError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def int_in_range(name: str, value: Any, least: int, most: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        number = least - 1
    if is_bool(value) or not least <= number <= most:
        raise UsageError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return number


def is_positive(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not is_bool(value) and float(value) > 0


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {list(choices)}, not {value!r}")
    return choices[choices.index(value)]


def text(name: str, value: object) -> str:
    """A name or a path. It is never empty, and has no NUL."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise UsageError(f"{name} must be text or a path, not {value!r}")
    result = os.fsdecode(os.fsencode(value))
    if not result or "\0" in result:
        raise UsageError(f"{name} cannot be {value!r}")
    return result


def word(name: str, value: object) -> str:
    """Text, a path or a number, as a command line spells it."""
    if isinstance(value, str | bytes | os.PathLike):
        return text(name, value)
    if is_bool(value) or not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be text, a path or a number, not {value!r}")
    if isinstance(value, numbers.Integral):
        return str(int(value))
    number = value if isinstance(value, numpy.floating) else float(value)
    return numpy.format_float_positional(number, trim="0")  # the tools read no exponent


def quantity(name: str, value: object, parse: Callable[[bytes], Parsed]) -> Parsed:
    """A size or a share, as the tools read it."""
    spelled = word(name, value)
    try:
        return parse(name_bytes(spelled))
    except ValueError as expected:
        raise UsageError(f"{name} must be {expected}, not {value!r}") from None


def as_list(name: str, value: object) -> list[Any]:
    """The items of any collection or iterator. Any other value is a list of one."""
    if isinstance(value, Mapping):
        raise UsageError(f"{name} takes no mapping, such as {value!r}")
    is_scalar = isinstance(value, str | bytes | bytearray) or getattr(value, "ndim", None) == 0
    if is_scalar or not isinstance(value, Iterable):
        return [value]
    # A set's own order differs from run to run.
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def local_path(name: str, value: object) -> str:
    """Absolute, since it is used long after, and the working folder may change."""
    path = text(name, value)
    _native.require_local_path(os.fsencode(path))
    # Not abspath(), which takes `link/..` for the link's own folder.
    return path if path.startswith("/") else f"{os.getcwd()}/{path}"  # noqa: PTH109


def name_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")
