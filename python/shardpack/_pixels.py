"""Validates the Loader's arguments about the type, range and layout of decoded values."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy

from ._arguments import boolean, is_bool
from ._errors import UsageError

PerChannel = float | Sequence[float]
# Far above any mean or std of values in 0..1, and below those of photographs in 0..255.
MAX_PLAUSIBLE = 16
TYPES = ["uint8", "float32", "float16", "bfloat16"]


def pixel_settings(
    normalize: object, dtype: object, channels_first: object, is_on_gpu: bool
) -> dict[str, Any]:
    default = "uint8" if normalize is None else "float32"
    name = default if dtype is None else type_name("dtype", dtype, TYPES)
    if name == "bfloat16" and not is_on_gpu:
        raise UsageError(
            'NumPy has no bfloat16, so it requires device="cuda". On the CPU, pass "float16" or '
            '"float32"'
        )
    mean, std = [0.0] * 3, [1.0] * 3
    if normalize is not None:
        if name == "uint8":
            raise UsageError(
                'normalize gives fractions, which uint8 cannot hold. Omit dtype, or pass "float32" '
                'or "float16"'
            )
        mean, std = _mean_and_std(normalize, name)
    return {
        "dtype": name,
        "mean": mean,
        "std": std,
        "channels_first": boolean("channels_first", channels_first),
    }


def type_name(argument: str, value: object, choices: list[str]) -> str:
    """Accepts a name, or a type of NumPy or PyTorch."""
    is_numpy = isinstance(value, type) and issubclass(value, numpy.generic)
    name = getattr(value, "__name__", "") if is_numpy else str(value).removeprefix("torch.")
    if name not in choices:
        raise UsageError(f"{argument} must be one of {choices}, not {value!r}")
    return name


def _mean_and_std(normalize: object, dtype: str) -> tuple[list[float], list[float]]:
    parts = [_per_channel(part) for part in _items(normalize)]
    if len(parts) != 2 or not all(parts):
        raise UsageError(
            "normalize must be (mean, std), each one finite number or three for red, green and "
            f"blue, not {normalize!r}"
        )
    mean, std = parts
    if max(*mean, *std) > MAX_PLAUSIBLE:
        raise UsageError(
            f"normalize applies to values scaled to 0..1, but {normalize!r} looks meant for "
            "0..255. Divide both the mean and the std by 255"
        )
    # bfloat16 has the range of float32, less a part in 256.
    largest = float(numpy.finfo("float16").max) if dtype == "float16" else 3.38e38
    least = (1 + max(map(abs, mean))) / largest
    if min(std) <= least:
        raise UsageError(
            f"normalize divides by the std, so for {dtype} it must be above {least:.2g}, not {std}"
        )
    return mean, std


def _items(value: Any) -> list[Any]:
    """Lists an ordered collection or an array. Any other value becomes a list of one."""
    value = value.tolist() if hasattr(value, "tolist") else value
    is_list = isinstance(value, Sequence) and not isinstance(value, str | bytes)
    return list(value) if is_list else [value]


def _per_channel(value: Any) -> list[float]:
    """Returns three numbers, or an empty list if the value is neither one nor three."""
    items = _items(value.reshape(-1) if hasattr(value, "reshape") else value)
    are_numbers = all(
        isinstance(it, numbers.Real) and not is_bool(it) and math.isfinite(it) for it in items
    )
    if not are_numbers or len(items) not in (1, 3):
        return []
    return [float(it) for it in items] * (3 // len(items))
