"""Loader: feeds a training loop with verified, shuffled and decoded batches."""

import contextlib
import time
from collections.abc import Generator, Iterable, Mapping
from typing import Any, Literal

from . import _native
from ._arguments import boolean, choice, int_in_range, is_positive, quantity
from ._buckets import Buckets
from ._content import content_settings
from ._datasets import OpenDatasets, Source, Sources
from ._errors import DataError, UsageError, warn
from ._framing import Framing
from ._ranks import cpus_per_rank, find_ranks, is_in_worker, warn_of_later_group
from ._state import MAX_NUMBER, MAX_SAMPLES_AT_ONCE, Position, from_state, to_state
from ._stats import LoaderStats

MAX_ERRORS_KEPT = 100

Batch = dict[str, Any]
# A batch, the errors of the samples that were replaced in it, and warnings as (code, message).
Delivery = tuple[Batch, list[DataError], list[tuple[str, str]]]


class Loader:
    """Yields batches for a training loop. Each loop over a Loader is one epoch.

    Background threads read, verify, shuffle and decode the samples, so no DataLoader is needed.
    A batch is a dict with "__key__" (the keys), "__repeat__" (which samples are repeats) and a list
    of bytes for each field. With `decode`, it also has NumPy arrays: "image" (uint8, shape (batch,
    height, width, 3)), "cls" (int64, if the dataset has labels), "__crop__" and "__flipped__".

    Example:
        >>> crop = shardpack.RandomResizedCrop(224, flip=True)
        >>> for batch in shardpack.Loader("ds", 256, split="train", decode=crop):
        ...     images = torch.from_dlpack(batch["image"]).permute(0, 3, 1, 2) / 255
        ...     labels = torch.from_dlpack(batch["cls"])

    Args:
        path: The dataset's folder. A list of folders is concatenated, and a dict of folders and
            weights is mixed. In place of a folder, a Dataset gives a split of its own.
        batch_size: The number of samples in a batch on each rank (training process).
        split: The split to read, such as "train". Required if the dataset has several splits.
        fields: The fields to return. Default: all except the image that is decoded.
        decode: A Resize, CenterCrop, RandomResizedCrop or Buckets. By default, images stay encoded.
        image_field: Which image to decode, if samples have several.
        parse_labels: Whether "cls" is an int64 array instead of bytes. Default: only with `decode`.
        shuffle: Whether to return the samples in a different order in each epoch.
        seed: The seed for shuffling and random crops. Use the same seed on every rank.
        shuffle_buffer: How many samples are shuffled together. Default: about 64 MiB of samples,
            and at most 65,536.
        rank: This process's rank. Default: from torch.distributed. "env" reads `rank` and
            `world_size` from the variables set by torchrun, horovodrun, mpirun or srun.
        world_size: The number of ranks. Pass it together with a numeric `rank`.
        remainder: What to do with the last samples, which do not fill a batch on every rank:
            "keep" them in smaller batches, "drop" them, or "pad" the batch with repeats.
        on_corrupt: Whether to "raise" DataError for a corrupt sample, or "replace" it with a repeat
            of another sample.
        max_replaced: The fraction of a rank's samples that one epoch may replace, as 0.02 or "2%".
            Default: 10% or 100 samples, whichever is more, but at most half.
        timeout: The seconds to wait for a batch before raising StallError.
        threads: The number of decoding threads. Default: this rank's part of the CPUs.
        prefetch: How many batches to prepare in advance.
        pin_memory: Whether to pin the decoded images in memory once the program uses CUDA.
        memory: The memory limit, such as "2G". Default: 75% of the machine's or cgroup's memory.
        max_pixels: Treat images with more pixels than this as corrupt. Default: 268435456.

    Attributes:
        classes: The class names. A sample's `cls` is an index into this list.
    """

    def __init__(
        self,
        path: Sources[Source],
        batch_size: int,
        *,
        split: str | None = None,
        fields: Iterable[str] | None = None,
        decode: Framing | None = None,
        image_field: str | None = None,
        parse_labels: bool | None = None,
        shuffle: bool = True,
        seed: int = 0,
        shuffle_buffer: int | None = None,
        rank: int | Literal["env"] | None = None,
        world_size: int | None = None,
        remainder: Literal["keep", "drop", "pad"] = "keep",
        on_corrupt: Literal["raise", "replace"] = "raise",
        max_replaced: float | str | None = None,
        timeout: float = 300,
        threads: int | None = None,
        prefetch: int = 2,
        pin_memory: bool = True,
        memory: int | str | None = None,
        max_pixels: int | None = None,
    ) -> None:
        self._datasets = OpenDatasets(path, split)
        self._ranks = find_ranks(rank, world_size)
        if not is_positive(timeout):
            raise UsageError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        if shuffle_buffer is not None:
            shuffle_buffer = int_in_range("shuffle_buffer", shuffle_buffer, 1, MAX_SAMPLES_AT_ONCE)
        order = {
            "batch_size": int_in_range("batch_size", batch_size, 1, MAX_SAMPLES_AT_ONCE),
            "world_size": self._ranks.world_size,
            "shuffle": boolean("shuffle", shuffle),
            "seed": int_in_range("seed", seed, 0, MAX_NUMBER),
        }
        running = {
            "rank": self._ranks.rank,
            "remainder": choice("remainder", remainder, ["keep", "drop", "pad"]),
            "shuffle_buffer": shuffle_buffer or 0,
            "timeout": float(timeout),
            "threads": cpus_per_rank()
            if threads is None
            else int_in_range("threads", threads, 1, 1024),
            "prefetch": int_in_range("prefetch", prefetch, 0, 1024),
            "has_seeds": False,  # True gives each batch "__seed__"
            "pin_memory": boolean("pin_memory", pin_memory),
            "memory": 0 if memory is None else quantity("memory", memory, _native.parse_size),
        }
        content = content_settings(
            self._datasets,
            wanted=fields,
            decode=decode,
            image=image_field,
            max_pixels=max_pixels,
            parse_labels=parse_labels,
        )
        self._settings = order | running | content | _replace_settings(on_corrupt, max_replaced)
        self._steps = self._loader.steps
        self._order = order | {
            "remainder": running["remainder"],
            "shuffle_buffer": self._loader.shuffle_buffer,
            "dataset": self._datasets.identity,
        }
        if self._datasets.is_mixed:
            self._order["draws"] = self._datasets.draws
        if isinstance(decode, Buckets):
            sizes = " ".join(f"{height}x{width}" for height, width in decode.sizes)
            self._order["buckets"] = f"{sizes} of {image_field}" if image_field else sizes
        self.classes: list[str] = self._datasets.classes
        """The class names. A sample's `cls` is an index into this list."""
        self._position = self._next_start = Position()
        self._times_set = 0  # by set_epoch() and load_state_dict()
        self._is_epoch_set = False
        self._batches = self._samples = 0
        self._seconds = self._wait_seconds = 0.0
        self._errors: list[DataError] = []
        self._warned: set[str] = set()
        self._warn_once(self._loader.warnings())

    def __len__(self) -> int:
        """Returns the number of batches in an epoch, which is the same on every rank."""
        return self._steps

    @property
    def epoch(self) -> int:
        """The number of the current epoch, counted from 0. Between epochs, that of the next one."""
        return self._position.epoch

    def set_epoch(self, epoch: int) -> None:
        """Sets the next loop's epoch. Keeps a position that load_state_dict() set in that epoch."""
        if int_in_range("epoch", epoch, 0, MAX_NUMBER - 1) != self._next_start.epoch:
            self._next_start = Position(int(epoch))
        self._position = self._next_start
        self._times_set += 1
        self._is_epoch_set = True

    def state_dict(self) -> dict[str, Any]:
        """Returns the position after the last batch, for a checkpoint. All ranks have the same."""
        return to_state(self._position, self._order)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop continue from the position that state_dict() returned.

        If the world size or the batch size has changed, the rest of that epoch has exactly the
        samples that no rank has seen.

        Raises:
            UsageError: The state was saved with another dataset, or with settings that give another
                order of samples.
        """
        position = from_state(state, self._order)
        int_in_range("step", position.step, 0, max(self._steps_at(position) - 1, 0))
        self._position = self._next_start = position
        self._times_set += 1

    def __iter__(self) -> Generator[Batch, None, None]:
        return self._loop(self._next_start, self._times_set)

    def stats(self) -> LoaderStats:
        """Returns the counters so far, including how long the loop has waited for data."""
        counters = self._loader.counters()
        stages = {name: counters[name] for name in ("read", "decode", "gpu")}
        stages["handover"] = max(self._wait_seconds - sum(stages.values()), 0.0)
        return LoaderStats(
            batches=self._batches,
            samples=self._samples,
            bytes_read=counters["bytes"],
            padded=counters["padded"],
            dropped=counters["dropped"],
            replaced=counters["replaced"],
            errors=tuple(self._errors),
            seconds=self._seconds,
            wait_seconds=self._wait_seconds,
            wait_seconds_by_stage=stages,
            pinned=counters["pinned"],
        )

    @property
    def _loader(self) -> _native.Loader:
        return self._datasets.loader(lambda datasets: _native.Loader(datasets, self._settings))

    def _steps_at(self, position: Position) -> int:
        """Returns the steps that follow the position's earlier ones. There may be none."""
        if not position.earlier:
            return self._steps
        return self._loader.steps_after(position.epoch, position.earlier)

    def _loop(self, start: Position, times_set: int) -> Generator[Batch, None, None]:
        """Advances the epoch only if it yields a batch, because many callers discard an iter()."""
        self._check_surroundings()
        # A position that was set after iter() is meant for the next loop.
        if times_set == self._times_set:
            start = self._next_start
            self._next_start = Position(start.epoch + 1)
        batches, steps = self._batches, self._steps_at(start)
        try:
            yield from self._run(start, steps)
        finally:
            if self._batches == batches and steps > 0 and times_set == self._times_set:
                self._next_start = start

    def _check_surroundings(self) -> None:
        next_epoch_differs = self._order["shuffle"] or not self._next_start.is_epoch_start
        if is_in_worker(self._ranks) and next_epoch_differs and not self._is_epoch_set:
            message = (
                "a DataLoader worker has its own copy of this Loader, so every epoch returns the "
                "same batches unless persistent_workers=True. Call set_epoch() before each epoch"
            )
            self._warn_once([("epoch_not_set", message)])
        warn_of_later_group(self._ranks)
        self._datasets.warn_if_changed()

    def _batches_from(
        self, start: Position, steps: int, stride: int = 1
    ) -> Generator[Delivery, None, None]:
        """Yields the steps start.step, start.step + stride and so on, below `steps`."""
        source = _native.Epoch(self._loader, start.epoch, start.step, start.earlier, stride)
        try:
            for _ in range(start.step, steps, stride):
                yield source.next()
        finally:
            source.close()

    def _run(self, start: Position, steps: int) -> Generator[Batch, None, None]:
        asked = time.perf_counter()
        if steps == 0:  # remainder="drop", and too little was left for the new sizes
            self._position = Position(start.epoch + 1)
        with contextlib.closing(self._batches_from(start, steps)) as deliveries:
            for step, (batch, errors, warnings) in enumerate(deliveries, start.step):
                given = time.perf_counter()
                if errors:
                    message = (
                        f"{errors[0]}. The sample was replaced. stats() counts all replacements"
                    )
                    warnings.append(("replaced", message))
                self._warn_once(warnings)
                self._count(batch, errors, given - asked)
                self._position = start.after(step, steps)
                yield batch
                asked = time.perf_counter()
                self._seconds += asked - given

    def _count(self, batch: Batch, errors: list[DataError], waited: float) -> None:
        self._batches += 1
        self._samples += len(batch["__key__"])
        self._seconds += waited
        self._wait_seconds += waited
        self._errors += errors[: MAX_ERRORS_KEPT - len(self._errors)]

    def _warn_once(self, warnings: list[tuple[str, str]]) -> None:
        for code, message in warnings:
            if code not in self._warned:
                warn(code, message)
                self._warned.add(code)


def _replace_settings(on_corrupt: object, max_replaced: object) -> dict[str, Any]:
    replaces = choice("on_corrupt", on_corrupt, ["raise", "replace"]) == "replace"
    if max_replaced is None:
        return {"replaces": replaces, "max_replaced": None}
    if not replaces:
        raise UsageError('max_replaced requires on_corrupt="replace"')
    fraction = quantity("max_replaced", max_replaced, _native.parse_share)
    return {"replaces": True, "max_replaced": fraction}
