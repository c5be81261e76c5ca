"""How a Loader crops and resizes images. The classes follow torchvision's transforms."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from ._arguments import boolean, choice, int_in_range, is_positive
from ._errors import UsageError

MAX_SIDE = 16384


@dataclass(frozen=True)
class Framing:
    """The base class of Resize, CenterCrop and the others that you can pass as `decode`."""

    size: int | tuple[int, int]
    """The output size in pixels: one number for a square, or (height, width)."""
    _: KW_ONLY
    flip: bool = False
    """Whether to flip each image horizontally with probability 0.5."""
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    """The resizing filter. Both are antialiased."""

    def __post_init__(self) -> None:
        self._settings()

    def _output_size(self) -> list[int]:
        sides = _two_of(self.size) if hasattr(self.size, "__len__") else [self.size, self.size]
        if not sides:
            raise UsageError(f"size must be an integer or (height, width), not {self.size!r}")
        return [int_in_range("size", side, 1, MAX_SIDE) for side in sides]

    def _settings(self) -> dict[str, Any]:
        height, width = self._output_size()
        # torchvision's InterpolationMode has these names as its values.
        interpolation = getattr(self.interpolation, "value", self.interpolation)
        unused = {"shorter_side": 0, "scale": (1.0, 1.0), "ratio": (1.0, 1.0), "buckets": []}
        return {
            "kind": "whole",
            "height": height,
            "width": width,
            "flip": boolean("flip", self.flip),
            "interpolation": choice("interpolation", interpolation, ["bilinear", "bicubic"]),
            **unused,
        }


@dataclass(frozen=True)
class Resize(Framing):
    """Resizes the whole image to `size`, without keeping its aspect ratio.

    Resize(224) gives 224 x 224 pixels, like torchvision's Resize((224, 224)).

    Args:
        size: The output size in pixels: one number for a square, or (height, width).
        flip: Whether to flip each image horizontally with probability 0.5.
        interpolation: The resizing filter, "bilinear" or "bicubic". Both are antialiased.
    """


@dataclass(frozen=True, kw_only=True)
class CenterCrop(Framing):
    """Scales the image's shorter side to `resize`, then crops the centre. Use it for validation.

    CenterCrop(224, resize=256) is like torchvision's Resize(256) followed by CenterCrop(224).

    Args:
        size: The output size in pixels: one number for a square, or (height, width).
        resize: The length of the shorter side before cropping. Default: the longer side of `size`.
        flip: Whether to flip each image horizontally with probability 0.5.
        interpolation: The resizing filter, "bilinear" or "bicubic". Both are antialiased.
    """

    resize: int | None = None
    """The length of the shorter side before cropping. Default: the longer side of `size`."""

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        least = max(settings["height"], settings["width"])
        side = (
            least if self.resize is None else int_in_range("resize", self.resize, least, MAX_SIDE)
        )
        return settings | {"kind": "centre", "shorter_side": side}


@dataclass(frozen=True, kw_only=True)
class RandomResizedCrop(Framing):
    """Crops a random part of the image and resizes it to `size`, as torchvision does.

    Args:
        size: The output size in pixels: one number for a square, or (height, width).
        scale: The (min, max) area of the crop, as a fraction of the image's area.
        ratio: The (min, max) aspect ratio of the crop, as width divided by height.
        flip: Whether to flip each image horizontally with probability 0.5.
        interpolation: The resizing filter, "bilinear" or "bicubic". Both are antialiased.
    """

    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def _settings(self) -> dict[str, Any]:
        scale, ratio = _interval("scale", self.scale), _interval("ratio", self.ratio)
        if scale[0] > 1:
            raise UsageError(
                f"scale must be fractions of the area (1 is all of it), not {self.scale!r}"
            )
        return super()._settings() | {"kind": "random", "scale": scale, "ratio": ratio}


@dataclass(frozen=True, kw_only=True)
class FullSize(Framing):
    """Decodes each image at its own size, so batch["image"] is a list of arrays.

    The images count towards the Loader's `memory` for as long as you hold them.

    Args:
        flip: Whether to flip each image horizontally with probability 0.5.
    """

    size: int | tuple[int, int] = field(default=0, init=False, repr=False)
    interpolation: Literal["bilinear", "bicubic"] = field(
        default="bilinear", init=False, repr=False
    )

    def _output_size(self) -> list[int]:
        return [0, 0]

    def _settings(self) -> dict[str, Any]:
        return super()._settings() | {"kind": "full_size"}


def _two_of(value: Any) -> list[Any]:
    """Returns the two items of an ordered pair, or an empty list for any other value."""
    items = value.tolist() if hasattr(value, "tolist") else value
    is_list = isinstance(items, Sequence) and not isinstance(items, str | bytes)
    return list(items) if is_list and len(items) == 2 else []


def _interval(name: str, value: object) -> tuple[float, float]:
    ends = _two_of(value)
    if not ends or not all(map(is_positive, ends)) or not ends[0] <= ends[1] < math.inf:
        raise UsageError(f"{name} must be (min, max) with 0 < min <= max, not {value!r}")
    return float(ends[0]), float(ends[1])
