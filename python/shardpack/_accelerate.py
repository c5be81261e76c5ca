"""Prepared: what a Loader does once it has been through Hugging Face accelerate's prepare().

This module is imported only when accelerate calls a Loader.
"""

import functools
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import torch
from accelerate.data_loader import DataLoaderStateMixin
from accelerate.utils import gather_object, recursively_apply, send_to_device

from ._errors import UsageError, warn
from ._ranks import follow_framework
from ._state import Position

if TYPE_CHECKING:
    from ._loader import Loader
    from ._source import Batch

# What each row of a rank's batch holds.
ABSENT, REPEAT, SAMPLE = range(3)


def prepare(loader: "Loader", accelerator: Any, device_placement: object) -> None:
    """Is called several times for each prepare()."""
    if not loader._prepared or loader._prepared.accelerator is not accelerator:
        ranks, parallelism = loader._source.ranks, getattr(accelerator, "parallelism_config", None)
        if parallelism and parallelism.non_data_parallel_size > 1 and not ranks.is_given:
            raise UsageError(
                "ranks that share a model need the same samples. Pass the data-parallel rank and "
                "size to the Loader as rank and world_size"
            )
        rank, world_size = accelerator.process_index, accelerator.num_processes
        loader._set_ranks(follow_framework(ranks, rank, world_size))
        loader._prepared = Prepared(loader, accelerator)
    if isinstance(device_placement, bool):
        loader._prepared.moves_batches = device_placement
    accelerator.prepare_data_loader(loader._prepared)


class Prepared(DataLoaderStateMixin):  # type: ignore[misc]
    """Stands for a Loader among an Accelerator's data loaders, whose states save_state() saves."""

    _is_accelerate_prepared = use_stateful_dataloader = True
    dataset = batch_sampler = None

    def __init__(self, loader: "Loader", accelerator: Any) -> None:
        self.loader, self.accelerator = loader, accelerator
        self.gradient_state = accelerator.gradient_state
        self.moves_batches: bool = accelerator.device_placement
        self.was_length_read = loader._was_length_read
        self.repeats: list[bool] = []  # of the current batch
        accelerator.gather_for_metrics = functools.partial(gather_for_metrics, accelerator)

    def state_dict(self) -> dict[str, Any]:
        return self.loader.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.loader.load_state_dict(state)

    def adapt(self, batches: Iterable["Batch"], count: int) -> Generator["Batch", None, None]:
        """Moves the `count` batches to the device, and tells accelerate which one is the last."""
        self._warn_of_short_schedule()
        self.begin()
        try:
            for number, batch in enumerate(batches, 1):
                self.end_of_dataloader = number == count
                self.repeats = batch["__repeat__"].tolist()
                device, non_blocking = self.accelerator.device, self.accelerator.non_blocking
                yield send_to_device(batch, device, non_blocking) if self.moves_batches else batch
        finally:
            self.end()

    def _warn_of_short_schedule(self) -> None:
        """A DataLoader's length covers all ranks until prepare(), and schedulers rely on that."""
        ranks = self.accelerator.num_processes
        runs_fast = any(
            scheduler.step_with_optimizer and not scheduler.split_batches
            for scheduler in self.accelerator._schedulers
        )
        if self.was_length_read and ranks > 1 and runs_fast:
            warn(
                "short_schedule",
                f"a prepared scheduler takes {ranks} steps for each batch, but len(loader) counts "
                "one rank's batches even before prepare(), so the schedule may end early. Create "
                "the scheduler after prepare(), with len(loader) * accelerator.num_processes steps "
                "for each epoch",
            )
        self.was_length_read = False


def gather_for_metrics(accelerator: Any, input_data: Any, use_gather_object: bool = False) -> Any:
    """Replaces the Accelerator's method, which only cuts repeats off the end of equal batches."""
    original = functools.partial(type(accelerator).gather_for_metrics, accelerator)
    active = accelerator.gradient_state.active_dataloader
    if not isinstance(active, Prepared):
        return original(input_data, use_gather_object)
    batch_size = active.loader._source.settings["batch_size"]
    own = [REPEAT if is_repeat else SAMPLE for is_repeat in active.repeats]
    own += [ABSENT] * (batch_size - len(own))
    rows = accelerator.gather(torch.tensor([own], device=accelerator.device))
    if (rows == SAMPLE).all():
        return original(input_data, use_gather_object)
    if not use_gather_object and _has_only_tensors(input_data):
        return recursively_apply(_gather_samples, input_data, accelerator, rows)
    if not isinstance(input_data, Mapping) and len(input_data) == len(active.repeats):
        input_data = [item for item, row in zip(input_data, own, strict=False) if row == SAMPLE]
    return gather_object(input_data)


def _has_only_tensors(data: Any) -> bool:
    try:
        recursively_apply(lambda tensor: tensor, data, error_on_other_type=True)
    except TypeError:
        return False
    return True


def _gather_samples(tensor: Any, accelerator: Any, rows: Any) -> Any:
    """Leaves out the rows that are not samples, if the tensor has a row for each sample."""
    if tensor.ndim == 0:
        return accelerator.gather(tensor)
    batch_size = rows.shape[1]
    lengths = accelerator.gather(rows.new_tensor([len(tensor)]))
    if not (lengths.equal((rows != ABSENT).sum(1)) or (lengths == batch_size).all()):
        return accelerator.gather(tensor)
    filler = tensor.new_zeros(batch_size - len(tensor), *tensor.shape[1:])
    gathered = accelerator.gather(torch.cat([tensor, filler]))
    return gathered[(rows == SAMPLE).flatten().to(gathered.device)]


class SkippedBatches(torch.utils.data.IterableDataset):  # type: ignore[misc]
    """The dataset from which skip_first_batches() discards `count` items. They are never read."""

    def __init__(self, loader: "Loader", count: int) -> None:
        self.loader, self.count = loader, count

    def __len__(self) -> int:
        return self.count + self.loader._source.steps_left(self._start())

    def __iter__(self) -> Iterator["Batch | None"]:
        if self.loader._source.steps_left(start := self._start()) > 0:
            self.loader._cursor.move_to(start)
            yield from itertools.repeat(None, self.count)
            yield from self.loader

    def _start(self) -> Position:
        """Counts from the epoch's start, so it does not add to what load_state() has restored."""
        start = self.loader._cursor.next_start()
        # After a change of sizes, only the restored position says which samples have been seen.
        return start if start.earlier else start._replace(step=self.count)
