"""Times the Loader, torchvision and DALI at the same work, on the same JPEGs in memory.

The work is a random crop resized to 224 with antialiasing, a random flip and normalisation, into
float16 batches with channels first. The Loader runs with its defaults. The others are tried in
several ways, and their best rate counts. `device="cpu"` is for testing this script.
"""

import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from step import MEAN_AND_STD, figure, need, need_shardpack, need_torch, run_one_of

SIDE, BATCH = 224, 256
SECONDS = 2


def rate_of(batches: Iterable[Any], wait: Callable[[], object] = lambda: None) -> int:
    """In images per second, after a warm-up. `wait` returns when queued work has finished."""
    sizes = map(len, batches)
    for length in (0, SECONDS / 3, SECONDS):
        started, images = time.perf_counter(), next(sizes)
        while time.perf_counter() - started < length:
            images += next(sizes)
        wait()
    return round(images / (time.perf_counter() - started))


def report_best(name: str, rates: dict[str, int]) -> None:
    for way, rate in rates.items():
        figure(f"{name} images/s, {way}", rate)
    figure(f"{name} images/s", max(rates.values()))


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.jpg"))


def loader(data: Path, device: str = "cuda") -> None:
    shardpack = need_shardpack()
    ours = shardpack.Loader(
        sorted((data / "copies").iterdir()),
        BATCH,
        decode=shardpack.RandomResizedCrop(SIDE, flip=True),
        normalize=MEAN_AND_STD,
        dtype="float16",
        channels_first=True,
        device=device,
    )
    torch = need_torch(device)
    epochs = itertools.chain.from_iterable(itertools.repeat(ours))
    # A batch is complete when it is handed over.
    images = (torch.from_dlpack(batch["image"]) for batch in epochs)
    figure("Loader images/s", rate_of(images))
    stats = ours.stats()
    figure(
        "Loader's decoder", f"{stats.jpeg_decoder}: {stats.gpu_decoded} of {stats.samples} images"
    )
    print(stats)


def torchvision(data: Path, device: str = "cuda") -> None:
    """Only the resize is a call for each image, since torchvision has none for mixed sizes."""
    torch, io, v2 = need_torch(device), need("torchvision.io"), need("torchvision.transforms.v2")
    wait = torch.cuda.synchronize if device == "cuda" else lambda: None
    mean, std = (255 * torch.tensor(it, device=device).view(3, 1, 1) for it in MEAN_AND_STD)

    def decode(samples: list[Any]) -> Any:
        return io.decode_jpeg([file for file, _ in samples], io.ImageReadMode.RGB, device=device)

    def crop(samples: list[Any], images: list[Any]) -> Any:
        crops = torch.stack(
            [
                v2.functional.resize(image[:, y : y + h, x : x + w], [SIDE, SIDE], antialias=True)
                for image, (_, (y, x, h, w)) in zip(images, samples, strict=True)
            ]
        )
        flips = torch.rand(len(crops), 1, 1, 1, device=device) < 0.5
        return ((torch.where(flips, crops.flip(3), crops) - mean) / std).half()

    def overlapped(batches: Iterator[list[Any]]) -> Iterator[Any]:
        with ThreadPoolExecutor(1) as thread:
            pending = thread.submit(decode, samples := next(batches))
            for following in batches:
                images, pending = pending.result(), thread.submit(decode, following)
                yield crop(samples, images)
                samples = following

    # Reading the files and choosing the boxes are not timed, which favours torchvision.
    usable, errors = [], []
    for path in files_in(data / "files/0"):
        file = io.read_file(str(path))
        try:
            (image,) = decode([(file, None)])
        except RuntimeError as error:  # one such file would fail its whole batch
            errors.append(error)
            continue
        usable.append((file, v2.RandomResizedCrop.get_params(image, [0.08, 1], [3 / 4, 4 / 3])))
    if not usable:
        raise errors[0]
    print(f"torchvision decodes {len(usable)} files and fails on {len(errors)}", *errors[:1])

    def batches(size: int) -> Iterator[list[Any]]:
        samples = itertools.cycle(usable)
        while True:
            yield list(itertools.islice(samples, size))

    figure("torchvision's decoding alone, images/s", rate_of(map(decode, batches(BATCH)), wait))
    rates = {}
    for size in (BATCH, 4 * BATCH):
        rates[f"batch {size}"] = rate_of((crop(it, decode(it)) for it in batches(size)), wait)
        rates[f"batch {size}, two threads"] = rate_of(overlapped(batches(size)), wait)
    report_best("torchvision", rates)


def dali_pipeline(data: Path, device: str, hardware_share: float) -> Any:
    """As in DALI's own benchmark of its decoder for ResNet-50."""
    nvidia = need("nvidia.dali")
    fn, types = nvidia.fn, nvidia.types
    on_gpu = device == "cuda"
    pipeline = nvidia.Pipeline(
        batch_size=BATCH,
        num_threads=len(os.sched_getaffinity(0)),
        device_id=0 if on_gpu else None,
        seed=1,
    )
    with pipeline:
        files, _ = fn.readers.file(files=[str(path) for path in files_in(data / "files")])
        images = fn.decoders.image_random_crop(
            files,
            device="mixed" if on_gpu else "cpu",
            output_type=types.RGB,
            random_area=[0.08, 1.0],
            random_aspect_ratio=[3 / 4, 4 / 3],
            hw_decoder_load=hardware_share,
            preallocate_width_hint=640,
            preallocate_height_hint=640,
        )
        pipeline.set_outputs(
            fn.crop_mirror_normalize(
                fn.resize(images, resize_x=SIDE, resize_y=SIDE, antialias=True),
                dtype=types.FLOAT16,
                output_layout="CHW",
                mean=[255 * it for it in MEAN_AND_STD[0]],
                std=[255 * it for it in MEAN_AND_STD[1]],
                mirror=fn.random.coin_flip(),
            )
        )
    return pipeline


def dali(data: Path, device: str = "cuda") -> None:
    def rate_with(share: float) -> int:
        pipeline = dali_pipeline(data, device, share)
        pipeline.build()
        return rate_of(pipeline.run()[0] for _ in itertools.count())

    report_best("DALI", {f"hw_decoder_load={it}": rate_with(it) for it in (0.2, 0.65, 0.9, 1.0)})


if __name__ == "__main__":
    run_one_of(loader, torchvision, dali)
