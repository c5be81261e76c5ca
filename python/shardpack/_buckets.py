"""Buckets: batches whose images have one aspect ratio."""

from dataclasses import dataclass
from typing import Any, Literal

from . import _native
from ._arguments import choice, int_in_range, is_positive
from ._errors import UsageError
from ._framing import MAX_SIDE, Framing


@dataclass(frozen=True, kw_only=True)
class Buckets(Framing):
    """Groups images by aspect ratio, so that little of each is cropped. For diffusion models.

    Each batch has one of the `sizes`, whose area is at most `size` x `size`. An image goes to the
    size of the nearest aspect ratio, is scaled to cover it, and the overhang is cropped.

    Args:
        size: The side of the square bucket, in pixels.
        step: Every side is a multiple of this. Default: 64, or less if `size` is below 256 or is
            not a multiple of 64.
        max_ratio: How many times longer one side of a bucket may be than the other.
        crop: Whether to crop at a "random" place or in the "center".
        flip: Whether to flip each image horizontally with probability 0.5.
        interpolation: The resizing filter, "bilinear" or "bicubic". Both are antialiased.
    """

    step: int | None = None
    max_ratio: float = 4.0
    crop: Literal["random", "center"] = "random"

    @property
    def sizes(self) -> list[tuple[int, int]]:
        """The (height, width) of every bucket, from tall to wide."""
        side = int_in_range("size", self.size, 1, MAX_SIDE)
        step = 0 if self.step is None else int_in_range("step", self.step, 1, MAX_SIDE)
        if not is_positive(self.max_ratio):
            raise UsageError(f"max_ratio must be a number of at least 1, not {self.max_ratio!r}")
        return _native.bucket_sizes(side, step, float(self.max_ratio))

    def _settings(self) -> dict[str, Any]:
        is_random = choice("crop", self.crop, ["random", "center"]) == "random"
        own = {"buckets": self.sizes, "kind": "cover_random" if is_random else "cover_centre"}
        return super()._settings() | own
