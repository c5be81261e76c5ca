"""Collator: the default way in which a Loader joins transformed samples into a batch."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

Array = NDArray[Any]
NUMBERS = (int, float, complex, numpy.number, numpy.bool_)


class Layout(NamedTuple):
    """What arrays or tensors must have in common to be stacked."""

    shape: tuple[int, ...]
    dtype: numpy.dtype[Any]
    tensor_dtype: Any = None
    """None for a NumPy array."""

    def restore(self, array: Array) -> Any:
        """Undoes split_array(), without a copy."""
        if self.tensor_dtype is None:
            return array
        return sys.modules["torch"].from_numpy(array).view(self.tensor_dtype)

    def of_batch(self, count: int) -> "Layout":
        return self._replace(shape=(count, *self.shape))


def split_array(value: object) -> tuple[Array, Layout] | None:
    """Returns the contents of an array or tensor. None if `value` is not one block of numbers."""
    if isinstance(value, numpy.ndarray):
        if value.dtype.hasobject or type(value) not in (numpy.ndarray, numpy.memmap):
            return None
        return value, Layout(value.shape, value.dtype)
    torch: Any = sys.modules.get("torch")
    if torch is None or not isinstance(value, torch.Tensor):
        return None
    if value.layout != torch.strided or value.is_quantized or value.is_nested:
        return None
    if type(value) is not torch.Tensor and vars(value):  # such as the format of bounding boxes
        return None
    try:
        array = value.numpy(force=True)
    except TypeError:  # NumPy lacks this type, as it does bfloat16
        array = value.detach().view(getattr(torch, f"int{8 * value.element_size()}")).numpy()
    return array, Layout(array.shape, array.dtype, value.dtype)


class Stack:
    """An array that is filled row by row, in ordinary memory."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._rows = numpy.empty(layout.shape, layout.dtype)

    def write(self, number: int, row: Array) -> None:
        self._rows[number] = row

    def read(self, number: int) -> Array:
        return numpy.array(self._rows[number])

    def result(self) -> Any:
        return self.layout.restore(self._rows)


class Collator:
    """Joins one value of each of `count` samples. The value may be a dict, or the sample itself.

    Arrays are copied as they arrive, while they are in the CPU's cache. So a batch is in memory
    only once, and a transform may reuse its output array.
    """

    def __init__(self, count: int, new_stack: Callable[[Layout], Stack] = Stack) -> None:
        self._count = count
        self._new_stack = new_stack
        self._added = 0
        # The values so far are in one of these three. One that differs moves them to the list.
        self._stack: Stack | None = None
        self._entries: dict[Any, Collator] | None = None
        self._list: list[Any] = []

    def add(self, value: object) -> None:
        if not isinstance(value, (str, bytes, list, *NUMBERS)):
            value = _without_pillow(value)
            if self._add_to_entries(value) or self._add_to_stack(value):
                self._added += 1
                return
            value = _own_copy(value)
        if not self._list:
            self._list = self._values()
            self._stack = self._entries = None
        self._list.append(value)
        self._added += 1

    def result(self) -> Any:
        if self._entries is not None:
            return {name: entry.result() for name, entry in self._entries.items()}
        if self._stack is not None:
            return self._stack.result()
        return _numbers_as_array(self._list)

    def _add_to_entries(self, value: object) -> bool:
        if not isinstance(value, Mapping):
            return False
        if self._added == 0:
            self._entries = {name: Collator(self._count, self._new_stack) for name in value}
        if self._entries is None or self._entries.keys() != value.keys():
            return False
        for name, entry in self._entries.items():
            entry.add(value[name])
        return True

    def _add_to_stack(self, value: object) -> bool:
        if (self._added > 0 and self._stack is None) or (parts := split_array(value)) is None:
            return False
        layout = parts[1].of_batch(self._count)
        if self._stack is None:
            self._stack = self._new_stack(layout)
        if self._stack.layout != layout:
            return False
        self._stack.write(self._added, parts[0])
        return True

    def _values(self) -> list[Any]:
        numbers = range(self._added)
        if self._entries is not None:
            columns = {name: entry._values() for name, entry in self._entries.items()}
            return [{name: column[i] for name, column in columns.items()} for i in numbers]
        if self._stack is not None:
            return [self._stack.layout.restore(self._stack.read(i)) for i in numbers]
        return self._list


def describe_types(batch: Mapping[Any, Any], prefix: str = "batch") -> dict[str, str]:
    """Returns the type of each value, also in nested dicts, as in {"batch['x']": "a list"}."""
    types: dict[str, str] = {}
    for name, value in batch.items():
        place = f"{prefix}[{name!r}]"
        if isinstance(value, dict):
            types |= {place: "a dict"} | describe_types(value, place)
        elif isinstance(value, list):
            types[place] = "a list"
        else:
            types[place] = f"an array of {value.dtype}"
    return types


def _without_pillow(value: object) -> object:
    pillow = sys.modules.get("PIL.Image")
    return numpy.asarray(value) if pillow and isinstance(value, pillow.Image) else value


def _own_copy(value: Any) -> Any:
    if isinstance(value, numpy.ndarray):
        return value.copy()
    if isinstance(value, Mapping):
        return {name: _own_copy(_without_pillow(entry)) for name, entry in value.items()}
    torch = sys.modules.get("torch")
    return value.detach().clone() if torch and isinstance(value, torch.Tensor) else value


def _numbers_as_array(values: list[Any]) -> Any:
    types = set(map(type, values))
    if not all(issubclass(kind, NUMBERS) for kind in types):
        return values
    # NumPy would turn integers beyond int64, such as hashes, into unsigned or rounded numbers.
    if not all(-(2**63) <= value < 2**63 for value in values if isinstance(value, int)):
        return values
    array = numpy.array(values)
    has_floats = any(issubclass(kind, float | complex | numpy.inexact) for kind in types)
    return values if array.dtype.kind == "f" and not has_floats else array
