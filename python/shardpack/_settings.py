"""Turns some of the Loader's arguments into settings: counts, buckets, the cache, and so on."""

import importlib.util
import os
from typing import Any

from . import _native
from ._arguments import boolean, choice, int_in_range, local_path, quantity, text
from ._buckets import Buckets
from ._errors import UsageError


def count_or_zero(name: str, value: object, most: int) -> int:
    """0 stands for the default."""
    return 0 if value is None else int_in_range(name, value, 1, most)


def wants_tensors(tensors: object) -> bool:
    if boolean("tensors", tensors) and not importlib.util.find_spec("torch"):
        raise UsageError("tensors=True needs PyTorch. Install it, or leave tensors out")
    return bool(tensors)


def bucket_order(decode: object, image_field: str | None) -> dict[str, str]:
    """Returns the part of a saved state that says how the images were sorted into buckets."""
    if not isinstance(decode, Buckets):
        return {}
    sizes = " ".join(f"{height}x{width}" for height, width in decode.sizes)
    return {"buckets": f"{sizes} of {image_field}" if image_field else sizes}


def cache_settings(folder: object, size: object) -> dict[str, Any]:
    if folder is None:
        if size is not None:
            raise UsageError("cache_size requires cache_dir")
        return {"cache_dir": b"", "cache_size": 0}
    limit = 0 if size is None else quantity("cache_size", size, _native.parse_size)
    if size is not None and limit == 0:
        raise UsageError("cache_size must be above 0. For no cache, leave cache_dir out")
    expanded = os.path.expanduser(text("cache_dir", folder))  # noqa: PTH111
    return {"cache_dir": os.fsencode(local_path("cache_dir", expanded)), "cache_size": limit}


def replace_settings(on_corrupt: object, max_replaced: object) -> dict[str, Any]:
    replaces = choice("on_corrupt", on_corrupt, ["raise", "replace"]) == "replace"
    if max_replaced is None:
        return {"replaces": replaces, "max_replaced": None}
    if not replaces:
        raise UsageError('max_replaced requires on_corrupt="replace"')
    fraction = quantity("max_replaced", max_replaced, _native.parse_share)
    return {"replaces": True, "max_replaced": fraction}
