"""FrameworkHooks: lets PyTorch's DataLoader, Lightning and accelerate take a Loader as it is.

These libraries choose what to do with an object by its type. A Loader cannot derive from their
classes, because they are optional and slow to import. So it answers their isinstance() tests and
attribute look-ups according to who is asking.
"""

import abc
import sys
from collections.abc import Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any, cast

from ._callers import LIGHTNING, callers, calling_objects, calling_trainer, module_of
from ._device import DeviceArray
from ._errors import UsageError
from ._ranks import Ranks

if TYPE_CHECKING:
    from ._accelerate import Prepared
    from ._loader import Loader
    from ._source import Batch

DATA_LOADERS = ("torch.utils.data.dataloader", "torchdata.stateful_dataloader.stateful_dataloader")
DATA_LOADER_OPTIONS = ("batch_size", "drop_last", "prefetch_factor")
DIVIDED_AGAIN = (
    "accelerate would divide the batches of this DataLoader among the ranks again, and lose "
    "samples. Pass the Loader itself to prepare(), without a DataLoader"
)


class EpochSetter:
    """Takes the place of a DataLoader's sampler, which is where training loops set the epoch."""

    def __init__(self, loader: "Loader") -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        caller = next(callers())
        if module_of(caller).startswith(("lightning", "pytorch_lightning")) and (
            trainer := calling_trainer()
        ):
            from . import _lightning

            _lightning.start_epoch(self._loader, trainer, epoch)
        else:
            self._loader.set_epoch(epoch)


class FrameworkHooks:
    """The base class of Loader."""

    _prepared: "Prepared | None" = None
    batch_sampler = None
    """Lightning reads this from any loader that has a `sampler`."""

    @property
    def sampler(self) -> EpochSetter:
        """Has set_epoch(), for Lightning and other code that is written for a DataLoader."""
        return EpochSetter(cast("Loader", self))

    if not TYPE_CHECKING:

        @property
        def __class__(self):
            """isinstance() reads this before it answers no."""
            if dataset := getattr(sys.modules.get("torch.utils.data"), "IterableDataset", None):
                dataset.register(type(self))
                _notice(self, _asker())
            return type(self)

        def __getattr__(self, name):
            asker = _asker()
            module, function = (module_of(asker), asker.f_code.co_name) if asker else ("", "")
            if (module, function) == ("accelerate.accelerator", "prepare_data_loader"):
                raise UsageError("pass the Loader to prepare() instead of prepare_data_loader()")
            # skip_first_batches() makes a new DataLoader from these attributes.
            if module == "accelerate.data_loader" and name in DATA_LOADER_OPTIONS:
                return None
            if (function, name) == ("skip_first_batches", "dataset"):
                from ._accelerate import SkippedBatches

                return SkippedBatches(self, asker.f_locals["num_batches"])
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def to_tensors(batch: "Batch") -> "Batch":
    """The tensors share the memory of NumPy's arrays.

    Those on a GPU are copies. PyTorch's record_stream() protects only memory that it allocated, and
    its prefetchers and Lightning's rely on that.
    """
    import torch

    def convert(value: Any) -> Any:
        if isinstance(value, DeviceArray):
            if torch.version.cuda is None:
                raise UsageError(
                    "tensors=True with device= needs a build of PyTorch with CUDA, but this one "
                    "has none. Install such a build, or leave device out"
                )
            return torch.from_dlpack(value).clone()
        if isinstance(value, list) and value and isinstance(value[0], DeviceArray):
            return [convert(array) for array in value]
        return value

    on_gpu = {name: convert(value) for name, value in batch.items()}
    return cast("Batch", torch.utils.data.default_convert(on_gpu))


def adapt(loader: "Loader", batches: Iterable["Batch"], count: int) -> Iterable["Batch"]:
    """Turns the `count` batches of a loop into what the framework that runs the loop expects."""
    if loader._prepared:
        return loader._prepared.adapt(batches, count)
    if (asker := _asker()) and module_of(asker).startswith(LIGHTNING):
        from . import _lightning

        return _lightning.adapt(batches)
    return batches


def follow_trainer(loader: "Loader") -> None:
    """Gives the Loader the ranks of the Lightning Trainer that is running, if there is one."""
    if trainer := calling_trainer():
        from . import _lightning

        _lightning.take_ranks(loader, trainer)


def check_new_sizes(loader: "Loader") -> None:
    if trainer := calling_trainer():
        from . import _lightning

        _lightning.check_new_sizes(loader, trainer)


def refuse_second_division(ranks: Ranks) -> None:
    """Finds a Loader that reached accelerate inside another IterableDataset."""
    for caller in calling_objects("accelerate.data_loader"):
        divides = type(caller).__name__ in ("DataLoaderDispatcher", "IterableDatasetShard")
        if divides and ranks.world_size > 1:
            raise UsageError(DIVIDED_AGAIN)


def _asker() -> FrameType | None:
    """Looks past isinstance() itself, part of which DALI replaces with a function of its own."""
    check = getattr(abc.ABCMeta.__instancecheck__, "__code__", None)
    outside = (it for it in callers() if module_of(it) not in ("abc", "typing"))
    return next((frame for frame in outside if frame.f_code is not check), None)


def _notice(loader: "Loader", asker: FrameType | None) -> None:
    """Acts on a test of the Loader's type, if that test shows how the Loader is being used."""
    if asker is None:
        return
    module, function = module_of(asker), asker.f_code.co_name
    if module in DATA_LOADERS and function == "__init__":
        given = asker.f_locals
        if given.get("batch_size") is not None and given.get("collate_fn") is None:
            raise UsageError(
                "the DataLoader would make batches of the Loader's batches. Pass batch_size=None "
                "to the DataLoader"
            )
    elif (module, function) == ("accelerate.data_loader", "prepare_data_loader"):
        raise UsageError(DIVIDED_AGAIN)
    elif module == "accelerate.accelerator" and function in ("prepare", "_prepare_one"):
        from ._accelerate import prepare

        prepare(loader, asker.f_locals["self"], asker.f_locals["device_placement"])
