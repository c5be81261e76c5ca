"""How a Loader crops and resizes images. Each class matches its namesake in torchvision."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ._arguments import boolean, int_in_range, is_positive
from ._errors import UsageError

MAX_SIDE = 16384


@dataclass(frozen=True)
class Framing:
    """What Resize, CenterCrop and RandomResizedCrop share."""

    size: int | tuple[int, int]
    """A square's side, or (height, width)."""
    _: KW_ONLY
    flip: bool = False
    """Mirror each image with a chance of one half."""

    def __post_init__(self) -> None:
        self._settings()

    def _settings(self) -> dict[str, Any]:
        sides = _two_of(self.size) if hasattr(self.size, "__len__") else [self.size, self.size]
        if not sides:
            raise UsageError(f"size must be a side or (height, width), not {self.size!r}")
        height, width = (int_in_range("size", side, 1, MAX_SIDE) for side in sides)
        unused = {"shorter_side": 0, "scale": (1.0, 1.0), "ratio": (1.0, 1.0)}
        return {
            "kind": "whole",
            "height": height,
            "width": width,
            "flip": boolean("flip", self.flip),
            **unused,
        }


@dataclass(frozen=True)
class Resize(Framing):
    """The whole image, stretched to the size."""


@dataclass(frozen=True, kw_only=True)
class CenterCrop(Framing):
    """The image's middle, once its shorter side has been scaled to `resize`."""

    resize: int | None = None
    """By default, the longer side of the crop."""

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        least = max(settings["height"], settings["width"])
        side = (
            least if self.resize is None else int_in_range("resize", self.resize, least, MAX_SIDE)
        )
        return settings | {"kind": "centre", "shorter_side": side}


@dataclass(frozen=True, kw_only=True)
class RandomResizedCrop(Framing):
    """A random part, with its share of the area in `scale` and its width over height in `ratio`."""

    scale: tuple[float, float] = (0.08, 1.0)
    ratio: tuple[float, float] = (3 / 4, 4 / 3)

    def _settings(self) -> dict[str, Any]:
        scale, ratio = _interval("scale", self.scale), _interval("ratio", self.ratio)
        if scale[0] > 1:
            raise UsageError(f"scale is a share of the area, 1 for all of it, not {self.scale!r}")
        return super()._settings() | {"kind": "random", "scale": scale, "ratio": ratio}


def _two_of(value: Any) -> list[Any]:
    """Empty unless it is an ordered pair."""
    items = value.tolist() if hasattr(value, "tolist") else value
    is_list = isinstance(items, Sequence) and not isinstance(items, str | bytes)
    return list(items) if is_list and len(items) == 2 else []


def _interval(name: str, value: object) -> tuple[float, float]:
    ends = _two_of(value)
    if not ends or not all(map(is_positive, ends)) or not ends[0] <= ends[1] < math.inf:
        raise UsageError(f"{name} must be (least, most), both above 0, not {value!r}")
    return float(ends[0]), float(ends[1])
