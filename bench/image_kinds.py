"""ImageKind: a corpus of other images than small baseline JPEGs, made from the photographs."""

import functools
import io
import itertools
import os
import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from bench.corpora import Corpus, make_photos

MOSAIC_SIZE = (4000, 3000)
MOSAICS = 8


def decoded(photograph: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(photograph)).convert("RGB")
    image.info.clear()  # or some formats would copy its colour profile
    return image


def encoded(image: Image.Image, image_format: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, image_format, **options)
    return file.getvalue()


def saved_as(
    image_format: str, photographs: list[bytes], count: int, **options: object
) -> list[bytes]:
    def save(photograph: bytes) -> bytes:
        return encoded(decoded(photograph), image_format, **options)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(save, photographs[:count]))


def mosaic(photographs: list[bytes], seed: int) -> Image.Image:
    """Rows of photographs at their own resolution. Each row covers the ragged edge of the last."""
    shuffled = random.Random(seed).sample(photographs, len(photographs))
    tiles = map(decoded, itertools.cycle(shuffled))
    image = Image.new("RGB", MOSAIC_SIZE)
    top = 0
    while top < image.height:
        left, heights = 0, []
        while left < image.width:
            tile = next(tiles)
            image.paste(tile, (left, top))
            left += tile.width
            heights.append(tile.height)
        top += min(heights)
    return image


def mosaics(photographs: list[bytes], count: int) -> list[bytes]:
    return [
        encoded(mosaic(photographs, seed), "JPEG", quality=90, subsampling="4:2:0")
        for seed in range(min(count, MOSAICS))
    ]


@dataclass(frozen=True)
class ImageKind:
    name: str
    suffix: str
    samples: int  # at --scale 1
    origin: str  # for the manual's page
    encode: Callable[[list[bytes], int], list[bytes]]  # makes at most so many distinct files

    def make(self, folder: Path, photographs: list[bytes], scale: float) -> Corpus:
        samples = max(int(self.samples * scale), 1)
        contents = self.encode(photographs, samples)
        return make_photos(folder, samples, contents, self.name, self.suffix)

    def describe(self, corpus: Corpus) -> str:
        size = sum(path.stat().st_size for path in corpus.paths())
        return f"{corpus.samples:,} files ({size / 1e6:,.0f} MB): {self.origin}"


PROGRESSIVE = ImageKind(
    "progressive JPEG",
    "jpg",
    4000,
    "the photographs at quality 90",
    functools.partial(saved_as, "JPEG", quality=90, progressive=True),
)
LARGE = ImageKind(
    "12 MP JPEG",
    "jpg",
    512,
    "mosaics of the photographs, 4000 by 3000 pixels, at quality 90",
    mosaics,
)
PNG = ImageKind("PNG", "png", 4000, "the photographs in RGB", functools.partial(saved_as, "PNG"))
WEBP = ImageKind(
    "WebP",
    "webp",
    4000,
    "the photographs at quality 80",
    functools.partial(saved_as, "WEBP", quality=80),
)
AVIF = ImageKind(
    "AVIF",
    "avif",
    4000,
    "the photographs at quality 75",
    functools.partial(saved_as, "AVIF", quality=75, speed=8, max_threads=1),
)
# By the name that --corpus takes.
IMAGE_KINDS = {"progressive": PROGRESSIVE, "12mp": LARGE, "png": PNG, "webp": WEBP, "avif": AVIF}
