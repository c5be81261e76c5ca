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
        raise UsageError(f"{name} must be an integer from {least} to {most:,}, not {value!r}")
    return number


def is_positive(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not is_bool(value) and float(value) > 0


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise UsageError(f"{name} must be one of {list(choices)}, not {value!r}")
    return choices[choices.index(value)]


def text(name: str, value: object) -> str:
    """Converts a name or a path to a string, which must not be empty or contain NUL."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise UsageError(f"{name} must be a string or a path, not {value!r}")
    result = os.fsdecode(os.fsencode(value))
    if not result or "\0" in result:
        raise UsageError(f"{name} cannot be {value!r}. It must not be empty or contain NUL")
    return result


def word(name: str, value: object) -> str:
    """Converts a string, a path or a number to a command-line value."""
    if isinstance(value, str | bytes | os.PathLike):
        return text(name, value)
    if is_bool(value) or not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be a string, a path or a number, not {value!r}")
    if isinstance(value, numbers.Integral):
        return str(int(value))
    number = value if isinstance(value, numpy.floating) else float(value)
    return numpy.format_float_positional(number, trim="0")  # the tools read no exponent


def quantity(name: str, value: object, parse: Callable[[bytes], Parsed]) -> Parsed:
    """Parses a size or a fraction in the same way as the tools."""
    spelled = word(name, value)
    try:
        return parse(name_bytes(spelled))
    except ValueError as expected:
        raise UsageError(f"{name} must be {expected}, not {value!r}") from None


def as_list(name: str, value: object) -> list[Any]:
    """Lists the items of a collection or iterator. Any other value becomes a list of one."""
    if isinstance(value, Mapping):
        raise UsageError(f"{name} does not accept a mapping, but got {value!r}")
    is_scalar = isinstance(value, str | bytes | bytearray) or getattr(value, "ndim", None) == 0
    if is_scalar or not isinstance(value, Iterable):
        return [value]
    # A set's own order differs from run to run.
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def local_path(name: str, value: object) -> str:
    """Returns an absolute path, because the working folder may change before the path is used."""
    path = text(name, value)
    _native.require_local_path(os.fsencode(path))
    # Not abspath(), which takes `link/..` for the link's own folder.
    return path if path.startswith("/") else f"{os.getcwd()}/{path}"  # noqa: PTH109


def is_url(name: str, value: object) -> bool:
    return _native.is_url(os.fsencode(text(name, value)))


def path_or_url(name: str, value: object) -> str:
    """Like local_path(), but also takes a URL. It is returned without its query or password."""
    if is_url(name, value):
        return _native.accept_path(os.fsencode(text(name, value)))
    return local_path(name, value)


def name_bytes(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")
