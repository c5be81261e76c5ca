"""Benchmarks of the Loader's float, channels-first and bicubic crops against its plain ones.

As a script: pixel_formats.py NAME DATASET. Prints the samples and seconds of a second epoch, whose
batches reuse the first one's memory as in a long run, and the mean red, green and blue in 0..255.
"""

import functools
import sys
import time
from typing import Any

import numpy

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PLAIN = "Loader, uint8 crop to 224"
TORCH = "Loader, then PyTorch's permute and normalise"
FLOAT32 = "Loader, normalised float32, channels first"
FLOAT16 = "Loader, normalised float16, channels first"
INTERLEAVED = "Loader, normalised float32, channels last"
BICUBIC = "Loader, bicubic"
OPTIONS: dict[str, dict[str, Any]] = {
    PLAIN: {},
    TORCH: {},
    FLOAT32: {"normalize": (MEAN, STD), "channels_first": True},
    FLOAT16: {"normalize": (MEAN, STD), "channels_first": True, "dtype": "float16"},
    INTERLEAVED: {"normalize": (MEAN, STD)},
    BICUBIC: {},
}
AT_MOST_15_PERCENT_SLOWER = round(1 / 1.15, 2)


def normalizing(results: Any, testbed: Any) -> None:
    from bench.images import is_photos_in_memory
    from bench.loading import packed_for_training
    from bench.measure import Run, timed, with_seconds

    if not is_photos_in_memory(testbed):
        return
    path = f"PYTHONPATH={testbed.build}/python"
    python = ["env", path, testbed.build.parent / "readers/bin/python"]
    colours = []

    def run(name: str) -> Run:
        finished = timed([*python, __file__, name, dataset])
        samples, seconds, *colour = map(float, finished.stdout.split())
        assert samples == testbed.corpus.samples
        colours.append(colour)
        return with_seconds(finished, seconds)

    fused = [(job, PLAIN) for job in (FLOAT32, FLOAT16, INTERLEAVED)]
    with packed_for_training(testbed) as dataset:
        results.compare(
            testbed.title,
            {name: functools.partial(run, name) for name in OPTIONS},
            dict.fromkeys(fused, AT_MOST_15_PERCENT_SLOWER)
            | {(FLOAT32, TORCH): None, (BICUBIC, PLAIN): None},
        )
    assert numpy.ptp(colours, axis=0).max() < 1, colours


def torch_normalizer() -> Any:
    import torch

    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (MEAN, STD))

    def normalize(images: Any) -> Any:
        planar = torch.from_dlpack(images).permute(0, 3, 1, 2).contiguous()
        return planar.float().sub_(255 * mean).div_(255 * std).numpy()

    return normalize


def main() -> None:
    import shardpack

    name, dataset = sys.argv[1:]
    crop = shardpack.RandomResizedCrop(
        224, flip=True, interpolation="bicubic" if name == BICUBIC else "bilinear"
    )
    loader = shardpack.Loader(dataset, 64, decode=crop, **OPTIONS[name])
    finish = torch_normalizer() if name == TORCH else numpy.asarray
    for _ in range(2):
        start, grids = time.perf_counter(), []
        for batch in loader:
            images = finish(batch["image"])
            images = images.transpose(0, 2, 3, 1) if images.shape[1] == 3 else images
            grids.append(images[:, 14::28, 14::28].mean(axis=(1, 2), dtype=float))
        seconds = time.perf_counter() - start
    means = numpy.concatenate(grids)
    colour = means.mean(axis=0)
    print(
        len(means), seconds, *(colour if images.dtype == "uint8" else 255 * (colour * STD + MEAN))
    )


if __name__ == "__main__":
    main()
