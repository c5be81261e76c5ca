"""Turns what a Writer is given into what is stored: a field's bytes, and the list of classes."""

import io
import json
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy

from . import _native
from ._arguments import name_bytes
from ._errors import UsageError


def encode(key: str, field: str, value: Any) -> bytes:
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    ending = field.rpartition(".")[2]
    try:
        if ending == "json":
            advice = "pass bytes, or values that JSON has"
            return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_plain).encode()
        if ending == "npy":
            advice = "pass bytes, or an array of numbers in the CPU's memory"
            return _npy_bytes(value)
        if _native.is_image_field(name_bytes(field)):
            advice = "pass the bytes of the image's file"
            raise TypeError(f"a {type(value).__name__} is no encoded image")
        advice = "pass bytes, or name the field npy for an array and json for other values"
        return value.encode() if isinstance(value, str) else str(_whole_number(value)).encode()
    except (TypeError, ValueError, RuntimeError) as error:  # the last from a tensor with a gradient
        message = f"{key}: the field {field!r} cannot be stored, as {error}; {advice}"
        raise UsageError(message, key=key) from None


def is_json_text(field: str, value: object) -> bool:
    """Whether encode() would make a JSON string of what is an object or a list already."""
    if field.rpartition(".")[2] != "json" or not isinstance(value, str):
        return False
    try:
        return isinstance(json.loads(value), dict | list)
    except ValueError:
        return False


def class_names(classes: object) -> list[str]:
    """Takes names in order, or a mapping between names and numbers, either way round."""
    if isinstance(classes, Mapping):
        # Numbers are compared as text, since those that were JSON's keys are text.
        if all(isinstance(name, str) and _is_whole(it) for name, it in classes.items()):
            names = {str(number): name for name, number in classes.items()}
        else:
            names = {str(number): name for number, name in classes.items()}
        numbers = [str(number) for number in range(len(classes))]
        if set(names) != set(numbers):
            raise UsageError(f"classes must number its {len(classes)} names from 0, without gaps")
        classes = [names[number] for number in numbers]
    is_unordered = isinstance(classes, str | bytes | os.PathLike | set | frozenset)
    if is_unordered or not isinstance(classes, Iterable):
        raise UsageError(f"classes must be a list of names in their order, not {classes!r}")
    listed = [str(int(name)) if _is_whole(name) else name for name in classes]
    if not listed or not all(isinstance(name, str) for name in listed):
        raise UsageError(f"classes must be one or more names, each as text, not {listed[:5]!r}")
    return listed


def _is_whole(value: object) -> bool:
    return isinstance(value, int | numpy.integer)


def _whole_number(value: Any) -> int:
    # A tensor of one element also has an index, but would lose its shape.
    if getattr(value, "ndim", 0) == 0 and hasattr(value, "item"):
        value = value.item()
    if getattr(value, "ndim", 0) != 0 or not hasattr(value, "__index__"):
        raise TypeError(f"a {type(value).__name__} has no stored form")
    return int(operator.index(value))


def _plain(value: Any) -> Any:
    if not hasattr(value, "tolist"):
        raise TypeError(f"JSON has no {type(value).__name__}")
    return value.tolist()


def _npy_bytes(value: Any) -> bytes:
    if isinstance(value, str | numpy.ma.MaskedArray):
        raise TypeError(f"a {type(value).__name__} is no plain array")
    numpy.save(file := io.BytesIO(), numpy.asarray(value), allow_pickle=False)
    return file.getvalue()
