"""Checks of the Loader with real PyTorch on a real GPU. Each runs in a process of its own."""

import gc
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean
from typing import Any

from step import MEAN_AND_STD, figure, need_shardpack, need_torch, run_one_of, skip

torch = need_torch()
shardpack = need_shardpack()

BATCHES = 24  # several times as many as the Loader has memory for
CYCLES_PER_SECOND = 2e9
# In levels of 255, for the mean difference over a batch and over each image, as in the C++ tests.
BATCH_TOLERANCE, IMAGE_TOLERANCE = 3, 8


def make_loader(data: Path, name: str = "photos", **changes: object) -> Any:
    """The share is fixed, so that every such Loader gives the same pixels."""
    crop = shardpack.RandomResizedCrop(224, flip=True)
    options = {"decode": crop, "device": "cuda", "gpu_decode": 0.5, "timeout": 8} | changes
    return shardpack.Loader(data / name, 64, **options)


def on_host(data: Path, name: str = "photos", **changes: object) -> Any:
    return make_loader(data, name, device=None, gpu_decode="auto", **changes)


def images_of(loader: Iterable[Any], batches: int = BATCHES) -> Iterator[Any]:
    """Keeps no reference to a batch, as a generator would."""
    return map(lambda batch: batch["image"], itertools.islice(loader, batches))  # noqa: C417


def checksums(images: Any) -> Any:
    """One for each image, computed on the current stream."""
    return images.flatten(1).sum(1, dtype=torch.int64)


def checksums_of(loader: Any) -> Any:
    return torch.stack([checksums(torch.from_dlpack(it)).cpu() for it in images_of(loader)])


def count_wrong(sums: list[Any], expected: Any) -> int:
    torch.cuda.synchronize()
    assert len(sums) == len(expected)
    return int((torch.stack(sums).cpu() != expected).sum())


def keep_busy(seconds: float) -> None:
    """Queues a kernel of one thread on the current stream."""
    torch.cuda._sleep(int(seconds * CYCLES_PER_SECOND))


def all_hold(outcomes: dict[str, bool]) -> None:
    """Lets a check try all its cases before it fails."""
    failed = [case for case, holds in outcomes.items() if not holds]
    assert not failed, failed


def mean_differences(batch: Any, expected: Any) -> list[float]:
    """For each image of a batch on the GPU, from the same batch on the host."""
    assert batch["__key__"] == expected["__key__"]
    if "cls" in expected:
        assert torch.from_dlpack(batch["cls"]).tolist() == expected["cls"].tolist()
    arrays = batch["image"]
    images = map(torch.from_dlpack, arrays) if type(arrays) is list else torch.from_dlpack(arrays)
    errors = [
        (image.float() - torch.tensor(theirs, device="cuda")).abs()
        for image, theirs in zip(images, expected["image"], strict=True)
    ]
    means = [float(it.mean()) for it in errors]
    worst = sorted(zip(means, batch["__key__"], strict=True))[-3:]
    print(f"  mean {fmean(means):.2f}, worst images", *(f"{it:.2f} ({key})" for it, key in worst))
    print(f"  worst value {max(float(it.max()) for it in errors):.0f}")
    return means


def pixels(data: Path) -> None:
    framings = {
        "random crop": shardpack.RandomResizedCrop(224, flip=True),
        "bicubic centre crop": shardpack.CenterCrop(224, resize=256, interpolation="bicubic"),
        "full size": shardpack.FullSize(flip=True),
    }
    outcomes, worst = {}, 0.0
    for name, (framing, decode) in itertools.product(("photos", "kinds"), framings.items()):
        expected = next(iter(on_host(data, name, decode=decode, pin_memory=False)))
        for share in (0, 1, "auto"):
            print(case := f"{name}, {framing}, gpu_decode={share}")
            loader = make_loader(data, name, decode=decode, gpu_decode=share)
            means, stats = mean_differences(next(iter(loader)), expected), loader.stats()
            print(f"  {stats.gpu_decoded} by nvJPEG. Decoder: {stats.jpeg_decoder}")
            worst = max(worst, *means)
            is_close = fmean(means) < BATCH_TOLERANCE and max(means) < IMAGE_TOLERANCE
            outcomes[case] = max(means) == 0 if share == 0 else is_close
            if share == 1:
                outcomes[f"{case}: nvJPEG is used"] = stats.gpu_decoded > 0
    figure("worst image's mean difference from the CPU, in levels", f"{worst:.2f}")
    first, second = (checksums_of(make_loader(data, threads=it)) for it in (2, None))
    all_hold(outcomes | {"a fixed share repeats": first.equal(second)})


def types(data: Path) -> None:
    levels = torch.from_dlpack(next(images_of(make_loader(data)))).cpu()
    mean, std = map(torch.tensor, MEAN_AND_STD)
    for name, channels_first in itertools.product(
        ("uint8", "float32", "float16", "bfloat16"), (False, True)
    ):
        print(name, "with channels", "first" if channels_first else "last")
        normalize = None if name == "uint8" else MEAN_AND_STD
        loader = make_loader(data, dtype=name, channels_first=channels_first, normalize=normalize)
        images = torch.from_dlpack(next(images_of(loader)))
        assert images.is_cuda
        assert images.is_contiguous()
        expected = ((levels / 255 - mean) / std).to(getattr(torch, name)) if normalize else levels
        torch.testing.assert_close(
            images.cpu(), expected.permute(0, 3, 1, 2) if channels_first else expected
        )


def streams(data: Path) -> None:
    """Each batch is dropped while the kernel that reads it still waits behind a long one."""
    expected = checksums_of(make_loader(data))
    default, side = torch.cuda.current_stream(), torch.cuda.Stream()

    def shared_on_side_stream(array: Any) -> Any:
        with torch.cuda.stream(side):
            return torch.from_dlpack(array)

    def recorded(array: Any) -> Any:
        array.record_stream(side)
        return torch.from_dlpack(array)

    def recorded_tensor(tensor: Any) -> Any:
        side.wait_stream(default)
        tensor.record_stream(side)
        return tensor

    def wrong_images(share: Callable[[Any], Any], stream: Any, **options: Any) -> int:
        sums, was_ahead, loader = [], False, make_loader(data, **options)
        for images in map(share, images_of(loader)):
            with torch.cuda.stream(stream):
                keep_busy(0.04)
                sums.append(checksums(images))
            del images
            was_ahead |= not stream.query()
        assert was_ahead, "the GPU kept up with the loop, so nothing was tested"
        return count_wrong(sums, expected)

    wrong = {
        "default stream": wrong_images(torch.from_dlpack, default),
        "side stream": wrong_images(shared_on_side_stream, side),
        "record_stream": wrong_images(recorded, side),
        "tensors=True": wrong_images(recorded_tensor, side, tensors=True),
    }
    print("wrong images:", wrong)
    # If this is 0 too, the cases above prove little.
    figure("wrong images on a stream that was not named", wrong_images(torch.from_dlpack, side))
    all_hold({case: count == 0 for case, count in wrong.items()})


def no_device_wait(data: Path) -> None:
    """Batches must keep coming while an unrelated stream is busy, as in a stuck collective."""
    side, outcomes = torch.cuda.Stream(), {}
    for case, loader in {
        "auto": make_loader(data, gpu_decode="auto"),
        "gpu_decode=0": make_loader(data, gpu_decode=0),
        "pinned on the host": on_host(data),
    }.items():
        arrays = images_of(loader, 2 * BATCHES)
        for number, array in enumerate(arrays):
            torch.from_dlpack(array).to("cuda", non_blocking=True)
            if number == BATCHES:
                with torch.cuda.stream(side):
                    keep_busy(2)
            elif number == BATCHES + BATCHES // 2:
                outcomes[case] = not side.query()
        side.synchronize()
    all_hold(outcomes)


def graph_capture(data: Path) -> None:
    """A capture in global mode fails if any thread makes a call that it forbids."""
    expected = checksums_of(make_loader(data))
    arrays = images_of(make_loader(data))
    kept = {0: torch.from_dlpack(next(arrays))}

    def take(numbers: range) -> None:
        """Kept batches make the Loader allocate, and dropped ones make it record events."""
        for number in numbers:
            images = torch.from_dlpack(next(arrays))
            if number % 2 == 0:
                kept[number] = images

    graph, static = torch.cuda.CUDAGraph(), kept[0].clone()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(take, range(1, 2)).result()
        with torch.cuda.graph(graph, capture_error_mode="global"):
            sums = checksums(static)
            thread.submit(take, range(2, BATCHES // 2)).result()
            take(range(BATCHES // 2, BATCHES - 4))
    take(range(BATCHES - 4, BATCHES))
    for number, images in kept.items():
        static.copy_(images)
        graph.replay()
        assert sums.cpu().equal(expected[number]), f"batch {number}"


def nccl(data: Path) -> None:
    distributed = torch.distributed
    os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
    os.environ.setdefault("NCCL_DEBUG", "WARN")
    try:
        distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
        gradients = torch.ones(1 << 24, device="cuda")
        distributed.all_reduce(gradients)
    except (RuntimeError, ValueError) as error:
        skip(f"NCCL does not work here even without a Loader: {error}")
    expected, sums = checksums_of(make_loader(data)), []
    for images in map(torch.from_dlpack, images_of(make_loader(data))):
        keep_busy(0.02)
        reducing = distributed.all_reduce(gradients, async_op=True)
        distributed.all_reduce(images)
        sums.append(checksums(images))
        reducing.wait()
    assert count_wrong(sums, expected) == 0
    distributed.destroy_process_group()


def run_forked_workers() -> None:
    workers = torch.utils.data.DataLoader(
        range(8), batch_size=2, num_workers=2, multiprocessing_context="fork", timeout=8
    )
    assert torch.cat(list(workers)).tolist() == list(range(8))


def forks(data: Path) -> None:
    expected, sums = checksums_of(make_loader(data)), []
    loader = make_loader(data)
    arrays = images_of(loader)
    for number in range(BATCHES):
        array = next(arrays)
        if number % 8 == 1:
            run_forked_workers()
        if number == 4:
            if (child := os.fork()) == 0:
                del array, arrays, loader  # a child frees what it inherited, without CUDA
                gc.collect()
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        sums.append(checksums(torch.from_dlpack(array)))
    assert count_wrong(sums, expected) == 0

    def in_a_worker(source: Any) -> Any:
        return torch.utils.data.DataLoader(
            source, batch_size=None, num_workers=1, multiprocessing_context="fork", timeout=8
        )

    # A worker inherits a Loader that has pinned its buffers.
    host = on_host(data)
    expected = checksums_of(host)
    host.set_epoch(0)
    assert checksums_of(in_a_worker(host)).equal(expected)

    refusal = ""
    try:
        next(iter(in_a_worker(make_loader(data))))
    except (shardpack.UsageError, RuntimeError) as error:
        refusal = str(error)
    assert "a DataLoader worker cannot" in refusal, refusal


def pinned_batches(data: Path) -> None:
    """After a fork, a page that is copied on write would leave the GPU reading the old one."""
    expected = checksums_of(on_host(data, pin_memory=False))
    torch.zeros(1, device="cuda")
    outcomes = {}
    for case, stream in {
        "default": torch.cuda.current_stream(),
        "side": torch.cuda.Stream(),
    }.items():
        sums, pinned, loader = [], 0, on_host(data)
        with torch.cuda.stream(stream):
            for number, images in enumerate(map(torch.from_dlpack, images_of(loader))):
                pinned += images.is_pinned()
                if number == BATCHES // 2:
                    run_forked_workers()
                keep_busy(0.04)
                sums.append(checksums(images.to("cuda", non_blocking=True)))
        wrong = count_wrong(sums, expected)
        print(f"{case} stream: {pinned} of {BATCHES} batches were pinned, {wrong} images are wrong")
        outcomes[f"{case} stream"] = wrong == 0
        outcomes[f"{case} stream: pinned"] = pinned >= BATCHES // 4
    all_hold(outcomes)


if __name__ == "__main__":
    run_one_of(pixels, types, streams, no_device_wait, graph_capture, nccl, forks, pinned_batches)
