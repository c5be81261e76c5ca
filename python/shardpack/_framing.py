"""How a Loader crops and resizes images. Each class matches its namesake in torchvision."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ._arguments import int_in_range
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
        sides = self.size if isinstance(self.size, tuple | list) else (self.size, self.size)
        if len(sides) != 2:
            raise UsageError(f"size must be a side or (height, width), not {self.size!r}")
        height, width = (int_in_range("size", side, 1, MAX_SIDE) for side in sides)
        unused = {"shorter_side": 0, "scale": (1.0, 1.0), "ratio": (1.0, 1.0)}
        return {
            "kind": "whole",
            "height": height,
            "width": width,
            "flip": bool(self.flip),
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
        ranges = {"scale": self.scale, "ratio": self.ratio}
        for name, ends in ranges.items():
            if len(ends) != 2 or not 0 < ends[0] <= ends[1] < math.inf:
                raise UsageError(f"{name} must be (least, most), both above 0, not {ends!r}")
        floats = {name: tuple(map(float, ends)) for name, ends in ranges.items()}
        return super()._settings() | {"kind": "random", **floats}
