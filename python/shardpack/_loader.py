"""Loader: feeds a training loop with verified, shuffled and decoded batches."""

import contextlib
import copy
import os
import time
from collections.abc import Generator, Iterable, Mapping
from typing import Any, Literal

from . import _frameworks, _native
from ._arguments import AnyPath, boolean, choice, int_in_range, is_positive, quantity
from ._content import content_settings
from ._cursor import Cursor, Ticket
from ._datasets import OpenDatasets, Source, Sources
from ._device import device_settings
from ._errors import UsageError
from ._framing import Framing
from ._pixels import PerChannel
from ._ranks import Ranks, find_ranks, settle_pending, warn_of_later_group
from ._settings import bucket_order, cache_settings, count_or_zero, replace_settings, wants_tensors
from ._source import Batch, BatchSource
from ._state import MAX_NUMBER, MAX_SAMPLES_AT_ONCE, Position, from_state, to_state
from ._stats import LoaderStats, Tally
from ._transform import Transform
from ._transform_batch import CollateFunction, TransformFunction
from ._workers import WorkerLoop, sharing_worker, worker_info


class Loader(_frameworks.FrameworkHooks):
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
        path: The dataset's folder or URL. A list of them is concatenated, and a dict of them and
            weights is mixed. In place of a folder, a Dataset gives a split of its own.
        batch_size: The number of samples in a batch on each rank (training process).
        split: The split to read, such as "train". Required if the dataset has several splits.
        where: An SQL expression, such as "width >= 200". Only the samples for which it is true are
            loaded. Batches stay full, and all ranks have the same number of steps.
        fields: The fields to return. Default: all except the image that is decoded.
        decode: A Resize, CenterCrop, RandomResizedCrop, Buckets or FullSize. By default, images
            stay encoded.
        image_field: Which image to decode, if samples have several.
        mask_field: A field with a mask, which gets the image's crop and flip as batch["mask"].
        mask_dtype: The type of the masks' values: "uint8" (default) or "uint16".
        normalize: The (mean, std) for values scaled to 0..1, each one number or three.
        dtype: The type of the pixels: "uint8", "float32", "float16" or, with `device`, "bfloat16".
            Floats go from 0 to 1 before `normalize`. Default: "float32" with `normalize`, otherwise
            "uint8".
        channels_first: Whether images have the shape (batch, 3, height, width).
        parse_labels: Whether "cls" is an int64 array instead of bytes. Default: only with `decode`.
        tensors: Whether the arrays are PyTorch tensors, which Lightning and accelerate then move to
            the device.
        device: "cuda" for the current GPU at the first batch, or one such as "cuda:1". "image",
            "mask" and "cls" are then made in its memory, each as a DeviceArray or a tensor.
        gpu_decode: With "auto", the GPU's JPEG units and the CPU each decode as many images as they
            can. A share from 0 to 1 fixes which JPEGs nvJPEG gets, so that runs repeat exactly.
        transform: A function that takes and returns one sample's dict. It runs in `threads` forked
            processes, with `random`, NumPy and PyTorch seeded for each sample. Its arrays, tensors
            and numbers are stacked, and other values become lists.
        collate: A function that makes a batch's dict from a list of samples, instead of stacking.
            The dict must have their keys in "__key__", in the order of its rows.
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
        cache_dir: A local folder that keeps what is read from a URL, for later epochs and for other
            ranks and jobs.
        cache_size: The limit for that folder, such as "500G". Default: half of its disk.

    Attributes:
        classes: The class names. A sample's `cls` is an index into this list.
    """

    def __init__(
        self,
        path: Sources[Source],
        batch_size: int,
        *,
        split: str | None = None,
        where: str | None = None,
        fields: Iterable[str] | None = None,
        decode: Framing | None = None,
        image_field: str | None = None,
        mask_field: str | None = None,
        mask_dtype: object = None,
        normalize: tuple[PerChannel, PerChannel] | None = None,
        dtype: object = None,
        channels_first: bool = False,
        parse_labels: bool | None = None,
        tensors: bool = False,
        device: object = None,
        gpu_decode: float | Literal["auto"] = "auto",
        transform: TransformFunction | None = None,
        collate: CollateFunction | None = None,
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
        cache_dir: AnyPath | None = None,
        cache_size: int | str | None = None,
    ) -> None:
        datasets = OpenDatasets(path, split, where)
        ranks = find_ranks(rank, world_size)
        if not is_positive(timeout):
            raise UsageError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        on_gpu = device_settings(device, gpu_decode, transform=transform, collate=collate)
        settings = {
            "batch_size": int_in_range("batch_size", batch_size, 1, MAX_SAMPLES_AT_ONCE),
            "shuffle": boolean("shuffle", shuffle),
            "seed": int_in_range("seed", seed, 0, MAX_NUMBER),
            "remainder": choice("remainder", remainder, ["keep", "drop", "pad"]),
            "shuffle_buffer": count_or_zero("shuffle_buffer", shuffle_buffer, MAX_SAMPLES_AT_ONCE),
            "timeout": float(timeout),
            "threads": count_or_zero("threads", threads, 1024),
            "prefetch": int_in_range("prefetch", prefetch, 0, 1024),
            "pin_memory": boolean("pin_memory", pin_memory),
            "tensors": wants_tensors(tensors),
            "memory": 0 if memory is None else quantity("memory", memory, _native.parse_size),
        }
        settings |= content_settings(
            datasets,
            wanted=fields,
            decode=decode,
            image=image_field,
            max_pixels=max_pixels,
            parse_labels=parse_labels,
            mask_field=mask_field,
            mask_dtype=mask_dtype,
            normalize=normalize,
            dtype=dtype,
            channels_first=channels_first,
            device=on_gpu["device"],
        )
        settings |= on_gpu | replace_settings(on_corrupt, max_replaced)
        settings |= cache_settings(cache_dir, cache_size)
        is_plain = transform is None and collate is None
        self._source = BatchSource(
            datasets,
            settings,
            ranks,
            bucket_order(decode, image_field),
            None if is_plain else Transform(transform, collate, settings),
        )
        self.classes: list[str] = datasets.classes
        """The class names. A sample's `cls` is an index into this list."""
        self._cursor, self._tally = Cursor(), Tally()
        self._created_in = os.getpid()
        self._worker_loop: WorkerLoop | None = None
        self._is_epoch_set = self._was_length_read = False
        self._tally.warn_once(self._source.native().warnings())

    def __getstate__(self) -> dict[str, Any]:
        _frameworks.refuse_second_division(self._source.ranks)
        return self.__dict__ | {"_prepared": None, "_worker_loop": None}

    def __copy__(self) -> "Loader":
        twin, state = object.__new__(type(self)), self.__getstate__()
        twin.__dict__ |= state | copy.deepcopy(
            {name: state[name] for name in ("_cursor", "_tally")}
        )
        twin._source = copy.copy(self._source)
        return twin

    def __len__(self) -> int:
        """Returns the number of batches in an epoch, which is the same on every rank."""
        self._settle_ranks()
        self._was_length_read = True
        return self._source.steps

    @property
    def epoch(self) -> int:
        """The current epoch, counted from 0. After an epoch's last batch, it is the next one."""
        return self._cursor.epoch()

    def set_epoch(self, epoch: int) -> None:
        """Sets the next loop's epoch. Keeps a position that load_state_dict() set in that epoch."""
        epoch, start = int_in_range("epoch", epoch, 0, MAX_NUMBER - 1), self._cursor.next_start()
        self._cursor.move_to(start if epoch == start.epoch else Position(epoch))
        self._is_epoch_set = True

    def state_dict(self) -> dict[str, Any]:
        """Returns the position after the last batch, for a checkpoint. All ranks have the same.

        Raises:
            UsageError: DataLoader workers have taken batches since the position was last set.
        """
        state = to_state(self._cursor.position(), self._source.order)
        if self._worker_loop:
            state["worker"] = self._worker_loop.to_state(self._source.order)
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next loop continue from the position that state_dict() returned.

        If the world size or the batch size has changed, the rest of that epoch has exactly the
        samples that no rank has seen.

        Raises:
            UsageError: The state was saved with another dataset, or with settings that give another
                order of samples.
        """
        _frameworks.follow_trainer(self)
        position = from_state(state, self._source.order)
        int_in_range("step", position.step, 0, max(self._source.steps_at(position) - 1, 0))
        if position.earlier:
            _frameworks.check_new_sizes(self)
        self._worker_loop = WorkerLoop.from_state(state.get("worker"), self._source.order)
        self._cursor.move_to(self._worker_loop.start if self._worker_loop else position)

    def __iter__(self) -> Generator[Batch, None, None]:
        _frameworks.follow_trainer(self)
        if not (worker := sharing_worker(self, self._source.ranks, self._created_in)):
            return self._loop(self._cursor.ticket)
        self._source.workers = worker.workers
        start = self._cursor.join(worker)
        self._worker_loop = WorkerLoop.begin(worker, start, self._worker_loop)
        return self._loop_in_worker(self._worker_loop)

    def stats(self) -> LoaderStats:
        """Returns the counters so far, including how long the loop has waited for data."""
        return self._tally.stats(self._source.counters(), self._source.native().jpeg_decoder())

    def _settle_ranks(self) -> None:
        _frameworks.follow_trainer(self)
        self._set_ranks(settle_pending(self._source.ranks))

    def _set_ranks(self, ranks: Ranks) -> None:
        if ranks == self._source.ranks:
            return
        before = self._source.order
        self._source.set_ranks(ranks)
        if before != self._source.order:
            self._cursor.change_sizes(before, self._source.order)
            self._tally.warn_once(self._source.native().warnings())

    def _loop(self, ticket: Ticket) -> Generator[Batch, None, None]:
        """Advances the epoch only if it yields a batch, because many callers discard an iter()."""
        self._check_surroundings()
        cursor = self._cursor
        # A position that was set after iter() is meant for the next loop.
        if (start := ticket.start) is None:
            start = cursor.next_start()
            cursor.set_next_start(Position(start.epoch + 1))
        batches, steps = self._tally.batches, self._source.steps_left(start)
        # No steps are left if remainder="drop" takes all that a change of sizes has left.
        cursor.advance(start if steps else Position(start.epoch + 1))
        cursor.open_loops += 1
        try:
            with contextlib.closing(self._run(start, 1)) as run:
                yield from _frameworks.adapt(self, run, steps)
        finally:
            cursor.open_loops -= 1
            if self._tally.batches == batches and steps > 0 and ticket is cursor.ticket:
                cursor.set_next_start(start)

    def _loop_in_worker(self, loop: WorkerLoop) -> Generator[Batch, None, None]:
        self._check_surroundings()
        with contextlib.closing(self._run(loop.next_position(), loop.workers)) as run:
            for batch in run:
                loop.batches += 1
                yield batch

    def _check_surroundings(self) -> None:
        if worker_info() and self._source.settings["device"] is not None:
            raise UsageError(
                "a DataLoader worker cannot hand over batches that are on a GPU. The Loader has "
                "its own threads, so loop over it directly, or pass num_workers=0"
            )
        self._settle_ranks()
        next_differs = self._source.order["shuffle"] or not self._cursor.next_start().is_epoch_start
        if worker_info() and not self._source.workers and next_differs and not self._is_epoch_set:
            message = (
                "a DataLoader worker has its own copy of this Loader, so every epoch returns the "
                "same batches unless persistent_workers=True. Call set_epoch() before each epoch"
            )
            self._tally.warn_once([("epoch_not_set", message)])
        warn_of_later_group(self._source.ranks)
        _frameworks.refuse_second_division(self._source.ranks)
        self._source.datasets.warn_if_changed()

    def _run(self, start: Position, stride: int) -> Generator[Batch, None, None]:
        asked, steps = time.perf_counter(), self._source.steps_at(start)
        with contextlib.closing(self._source.batches_from(start, stride)) as deliveries:
            for number, (arrays, errors, warnings) in enumerate(deliveries):
                batch = (
                    _frameworks.to_tensors(arrays) if self._source.settings["tensors"] else arrays
                )
                given = time.perf_counter()
                self._tally.count(len(batch["__key__"]), errors, warnings, given - asked)
                self._cursor.advance(start.after(start.step + number * stride, steps))
                yield batch
                asked = time.perf_counter()
                self._tally.seconds += asked - given
