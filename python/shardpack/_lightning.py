"""Makes a Loader follow a Lightning Trainer's epochs, and gives it batches that it can move.

This module is imported only when Lightning calls a Loader.
"""

from collections.abc import Generator, Iterable
from types import MethodType
from typing import TYPE_CHECKING, Any

import torch

from ._callers import callers
from ._errors import UsageError, warn
from ._ranks import follow_framework
from ._state import Position

if TYPE_CHECKING:
    from ._loader import Loader
    from ._source import Batch


class LightningBatch(dict[str, Any]):
    """A batch that Lightning can move and count without visiting each byte or pixel."""

    def to(self, device: Any) -> "LightningBatch":
        return LightningBatch({name: _moved(value, device) for name, value in self.items()})

    def values(self) -> Any:
        """self.log() takes the batch size from the tensors among these, and there may be none."""
        if next(callers()).f_code.co_name == "_extract_batch_size" and "__key__" in self:
            return [torch.empty(len(self["__key__"]), 0)]
        return super().values()


def _moved(value: Any, device: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.to(device, non_blocking=torch.device(device).type == "cuda")
    if isinstance(value, dict):
        return {name: _moved(item, device) for name, item in value.items()}
    if isinstance(value, list):
        return [_moved(item, device) for item in value]
    return value.to(device) if hasattr(value, "to") else value


def adapt(batches: Iterable["Batch"]) -> Generator["Batch", None, None]:
    for batch in batches:
        yield LightningBatch(batch)


def take_ranks(loader: "Loader", trainer: Any) -> None:
    given = trainer.distributed_sampler_kwargs or {"rank": 0, "num_replicas": 1}
    rank, size = given["rank"], given["num_replicas"]
    loader._set_ranks(follow_framework(loader._source.ranks, rank, size, trainer.num_devices))
    if size > 1 and "reduce" not in vars(trainer.strategy):
        trainer.strategy.reduce = MethodType(reduce, trainer.strategy)


def reduce(strategy: Any, tensor: Any, group: Any = None, reduce_op: Any = "mean") -> Any:
    """Replaces the strategy's method, which rounds the mean of integers down.

    self.log() divides by the mean of the ranks' sample counts, and these may differ by one.
    """
    if reduce_op == "mean" and torch.is_tensor(tensor) and not tensor.is_floating_point():
        tensor = tensor.float()
    return type(strategy).reduce(strategy, tensor, group, reduce_op)


def start_epoch(loader: "Loader", trainer: Any, epoch: int) -> None:
    """Is called before each of the Trainer's loops. In training, iter() may have come first."""
    cursor, loop = loader._cursor, trainer.fit_loop
    if not trainer.training:
        loader.set_epoch(epoch)
        return
    # Lightning does not load the state from a checkpoint that was saved between two epochs. After
    # that the Loader counts for itself, since Lightning also counts an epoch that max_steps cut.
    is_between_epochs = getattr(loop, "is_resuming", False) and not loop.restarting
    if is_between_epochs and trainer.train_dataloader is loader:
        _warn_of_unfinished_epoch(loader, trainer)
    if trainer.overfit_batches:
        cursor.steer_to(Position())
    elif (cursor.is_unused() or is_between_epochs) and cursor.next_start().epoch != epoch:
        cursor.steer_to(Position(epoch))
    if _can_align(loader, trainer) and loop.is_resuming and loop.restarting:
        _align(loader, trainer)


def check_new_sizes(loader: "Loader", trainer: Any) -> None:
    """Refuses the rest of an epoch at other sizes if Lightning would cut it short."""
    if trainer.train_dataloader is not None and not _can_align(loader, trainer):
        raise UsageError(
            "the checkpoint was saved within an epoch at another world size or batch size, so "
            "Lightning would miscount the rest of the epoch. Use Lightning 2.6 or later with the "
            "Loader itself as the only training loader, or resume from the end of an epoch"
        )


def _warn_of_unfinished_epoch(loader: "Loader", trainer: Any) -> None:
    """Lightning counts an epoch as finished if max_time or should_stop has ended it."""
    states = getattr(trainer.fit_loop, "_combined_loader_states_to_load", None)
    if states and states[0].get("step") and trainer.num_training_batches >= len(loader):
        warn(
            "epoch_cut_short",
            f"the checkpoint's run stopped within epoch {states[0]['epoch']}, but Lightning counts "
            "that epoch as finished, so the rest of it is skipped. To continue at the exact "
            "sample, resume from a checkpoint that ModelCheckpoint(every_n_train_steps=N) saved",
        )


def _can_align(loader: "Loader", trainer: Any) -> bool:
    return trainer.train_dataloader is loader and hasattr(trainer.fit_loop, "is_resuming")


def _align(loader: "Loader", trainer: Any) -> None:
    """Makes Lightning's count of the epoch's batches agree with what the Loader has left.

    Lightning ends an epoch, and validates, when its count reaches the number of training batches.
    """
    progress = trainer.fit_loop.epoch_loop.batch_progress
    start, total = loader._cursor.next_start(), trainer.num_training_batches
    if not progress.is_last_batch:
        done = min(len(loader) - loader._source.steps_left(start), total - 1)
    else:
        if not start.is_epoch_start:  # limit_train_batches ended the epoch
            loader._cursor.steer_to(Position(start.epoch + 1))
        progress.is_last_batch = trainer.fit_loop.restarted_mid_epoch
        done = total if progress.is_last_batch else 0
    progress.current.increment_by(done - progress.current.processed)
