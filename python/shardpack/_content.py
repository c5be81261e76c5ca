"""Turns the Loader's arguments about fields, labels and pixels into native settings."""

from typing import Any

from . import _native
from ._arguments import as_list, boolean, int_in_range, name_bytes, text
from ._buckets import Buckets
from ._datasets import OpenDatasets
from ._errors import UsageError
from ._framing import Framing
from ._pixels import pixel_settings, type_name

MAX_PIXELS = 1 << 40


def content_settings(
    datasets: OpenDatasets,
    *,
    wanted: object,
    decode: object,
    image: object,
    max_pixels: object,
    parse_labels: object,
    mask_field: object = None,
    mask_dtype: object = None,
    normalize: object = None,
    dtype: object = None,
    channels_first: object = False,
    device: int | None = None,
) -> dict[str, Any]:
    stored = datasets.fields
    fields = None if wanted is None else [text("fields", it) for it in as_list("fields", wanted)]
    image_field = None if image in (None, "") else text("image_field", image)
    mask = None if mask_field is None else text("mask_field", mask_field)
    for name in [*(fields or []), *filter(None, [image_field, mask])]:
        if name not in stored:
            raise UsageError(f"the dataset has no field {name!r}. Its fields are {stored}")
    if max_pixels is not None:
        max_pixels = int_in_range("max_pixels", max_pixels, 1, MAX_PIXELS)
    pixels = pixel_settings(normalize, dtype, channels_first, device is not None)
    pixels |= _mask_settings(mask, mask_dtype)
    decoded = []
    if decode is None:
        _refuse_without_decode(
            image_field=image_field,
            max_pixels=max_pixels,
            mask_field=mask,
            normalize=normalize,
            dtype=dtype,
            channels_first=channels_first or None,
            device=device,
        )
    elif isinstance(decode, Framing):
        decoded = _decoded_fields(stored, image_field, mask)
    else:
        raise UsageError(f"decode must be an object such as shardpack.Resize(224), not {decode!r}")
    raw = [name for name in stored if name not in decoded] if fields is None else list(fields)
    own = {"__key__", "__repeat__", *(["image", "__crop__", "__flipped__"] if decode else [])}
    if mask:
        own.add("mask")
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
        **pixels,
    }


def _refuse_without_decode(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise UsageError(f"{name} requires decode=, such as shardpack.Resize(224)")


def _mask_settings(field: str | None, dtype: object) -> dict[str, Any]:
    if dtype is not None and field is None:
        raise UsageError("mask_dtype requires mask_field=")
    name = "uint8" if dtype is None else type_name("mask_dtype", dtype, ["uint8", "uint16"])
    return {"mask_field": name_bytes(field or ""), "mask_dtype": name}


def _decoded_fields(stored: list[str], image: str | None, mask: str | None) -> list[str]:
    if image and image == mask:
        raise UsageError(f"image_field and mask_field are both {mask!r}. Name two different fields")
    others = [name for name in stored if name != mask]
    images = [image] if image else [it for it in others if _native.is_image_field(name_bytes(it))]
    if not images:
        raise UsageError(f"none of the fields {others} looks like an image. Pass image_field=")
    return [*images, mask] if mask else images


def _has_labels(parse_labels: object, fields: list[str], decodes: bool) -> bool:
    if parse_labels is None:
        return decodes and "cls" in fields
    if boolean("parse_labels", parse_labels) and "cls" not in fields:
        raise UsageError(f"parse_labels=True needs the field 'cls', but the fields are {fields}")
    return bool(parse_labels)
