"""Turns the Loader's arguments about fields, labels and pixels into native settings."""

from typing import Any

from . import _native
from ._arguments import as_list, boolean, int_in_range, name_bytes, text
from ._buckets import Buckets
from ._datasets import OpenDatasets
from ._errors import UsageError
from ._framing import Framing

MAX_PIXELS = 1 << 40


def content_settings(
    datasets: OpenDatasets,
    *,
    wanted: object,
    decode: object,
    image: object,
    max_pixels: object,
    parse_labels: object,
) -> dict[str, Any]:
    stored = datasets.fields
    fields = None if wanted is None else [text("fields", it) for it in as_list("fields", wanted)]
    image_field = None if image in (None, "") else text("image_field", image)
    for name in [*(fields or []), *filter(None, [image_field])]:
        if name not in stored:
            raise UsageError(f"the dataset has no field {name!r}. Its fields are {stored}")
    if max_pixels is not None:
        max_pixels = int_in_range("max_pixels", max_pixels, 1, MAX_PIXELS)
    decoded = []
    if decode is not None:
        if not isinstance(decode, Framing):
            raise UsageError(
                f"decode must be an object such as shardpack.Resize(224), not {decode!r}"
            )
        images = [name for name in stored if _native.is_image_field(name_bytes(name))]
        decoded = [image_field] if image_field else images
        if not decoded:
            raise UsageError(f"none of the fields {stored} looks like an image. Pass image_field=")
    elif image_field or max_pixels:
        raise UsageError(f"{'image_field' if image_field else 'max_pixels'} requires decode=")
    raw = [name for name in stored if name not in decoded] if fields is None else list(fields)
    own = {"__key__", "__repeat__", *(["image", "__crop__", "__flipped__"] if decode else [])}
    if datasets.is_collection:
        own.add("__dataset__")
    if isinstance(decode, Buckets):
        own.add("__original_size__")
    if clashes := own.intersection(raw):
        raise UsageError(f"the field name {min(clashes)!r} is reserved. Pass fields= without it")
    has_labels = _has_labels(parse_labels, raw, decode is not None)
    if "cls" in raw:
        datasets.warn_of_unnamed_labels()
    return {
        "fields": [name_bytes(name) for name in raw if name != "cls" or not has_labels],
        "has_labels": has_labels,
        "parses_labels": has_labels or ("cls" in raw and datasets.renumbers_labels),
        "has_datasets": datasets.is_collection,
        "image_field": name_bytes(image_field or ""),
        "crop": None if decode is None else decode._settings(),
        "max_pixels": max_pixels,
    }


def _has_labels(parse_labels: object, fields: list[str], decodes: bool) -> bool:
    if parse_labels is None:
        return decodes and "cls" in fields
    if boolean("parse_labels", parse_labels) and "cls" not in fields:
        raise UsageError(f"parse_labels=True needs the field 'cls', but the fields are {fields}")
    return bool(parse_labels)
