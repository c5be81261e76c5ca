"""Finds a process's rank in distributed training, and how many of the node's CPUs it may use."""

import os
import sys
from typing import Any, Literal, NamedTuple

from . import _native
from ._arguments import int_in_range
from ._errors import UsageError, warn

MAX_RANKS = 1 << 20
# The variables for the rank and the number of ranks. Inner launchers come first, because
# torchrun or mpirun may itself run under srun.
LAUNCHERS = [
    ("RANK", "WORLD_SIZE"),
    ("HOROVOD_RANK", "HOROVOD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
# Any of these above 0 shows that there are other ranks, even if no variable gives their number.
RANK_VARIABLES = [*(rank for rank, _ in LAUNCHERS), "PMIX_RANK", "PALS_RANKID"]
# Programs that use these create their loaders before the framework starts the process group.
FRAMEWORKS = ("lightning", "pytorch_lightning", "accelerate")


class Ranks(NamedTuple):
    rank: int
    world_size: int
    source: Literal["arguments", "launcher", "framework", "pending", "assumed"]
    """If "pending", nothing has provided the ranks yet, but a framework may. If "assumed", the
    environment has been checked for signs of other ranks."""
    on_node: int = 1
    """The number of ranks on this node, if a framework has provided it."""

    @property
    def is_given(self) -> bool:
        return self.source == "arguments"


def find_ranks(rank: object, world_size: object) -> Ranks:
    if isinstance(rank, str):
        if rank != "env":
            raise UsageError(f'rank must be an integer or "env", not {rank!r}')
        if world_size is not None:
            raise UsageError(
                'rank="env" also reads world_size from the environment. Do not pass world_size'
            )
        return _launcher_ranks()
    if rank is not None or world_size is not None:
        if rank is None or world_size is None:
            raise UsageError("pass rank and world_size together")
        size = int_in_range("world_size", world_size, 1, MAX_RANKS)
        return Ranks(int_in_range("rank", rank, 0, size - 1), size, "arguments")
    if group := _process_group():
        return Ranks(group.get_rank(), group.get_world_size(), "launcher")
    if any(name in sys.modules for name in FRAMEWORKS):
        return Ranks(0, 1, "pending")
    return assume_one_rank()


def assume_one_rank() -> Ranks:
    """Raises or warns if the environment shows that there are other ranks."""
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise UsageError(
            "WORLD_SIZE is set, but torch.distributed is not initialized, so every rank would load "
            'all samples. Create the Loader after init_process_group(), or pass rank="env", or '
            "pass rank and world_size"
        )
    if variable := _sign_of_other_ranks():
        warn(
            "ranks_unknown",
            f"{variable} is {os.environ[variable]}, but torch.distributed is not initialized, so "
            'every rank loads all samples. Pass rank="env" to divide the samples among the ranks, '
            "or rank=0, world_size=1 if you want all of them on every rank",
        )
    return Ranks(0, 1, "assumed")


def settle_pending(ranks: Ranks) -> Ranks:
    """Is for a Loader that is used although no framework has provided its ranks."""
    if ranks.source != "pending":
        return ranks
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise UsageError(
            "WORLD_SIZE is set, but this Loader was created before the process group, so every "
            "rank would load all samples. Do not use it or its len() until Lightning's Trainer or "
            "accelerate's prepare() has it, or create it after init_process_group()"
        )
    return assume_one_rank()


def follow_framework(ranks: Ranks, rank: int, world_size: int, on_node: int = 1) -> Ranks:
    """Takes a framework's ranks, unless the Loader already had ranks when it was created."""
    if ranks.source == "launcher" and ranks[:2] != (rank, world_size):
        raise UsageError(
            f"this Loader is rank {ranks.rank} of {ranks.world_size}, but the framework needs the "
            f"samples of rank {rank} of {world_size}. Pass rank and world_size to the Loader"
        )
    if ranks.source in ("arguments", "launcher"):
        return ranks._replace(on_node=on_node)
    return Ranks(rank, world_size, "framework", on_node)


def warn_of_later_group(ranks: Ranks) -> None:
    if ranks.source == "assumed" and (group := _process_group()) and group.get_world_size() > 1:
        warn(
            "ranks_unknown",
            "this Loader was created before the process group, so every rank loads all samples. "
            "Create the Loader after init_process_group(), or pass rank and world_size",
        )


def cpus_per_rank(ranks: Ranks) -> int:
    """Divides the usable CPUs by the number of ranks on this node, which torchrun provides."""
    return max(_native.usable_cpus() // (_number_in("LOCAL_WORLD_SIZE") or ranks.on_node), 1)


def _process_group() -> Any:
    # A program that has not imported torch.distributed has no group.
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _number_in(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else None


def _launcher() -> tuple[str, str] | None:
    """Ignores SLURM_NTASKS, which is also set in the single process of an sbatch script."""
    return next((names for names in LAUNCHERS if os.environ.get(names[1])), None)


def _sign_of_other_ranks() -> str | None:
    if launcher := _launcher():
        return launcher[1] if _number_in(launcher[1]) != 1 else None
    return next((name for name in RANK_VARIABLES if _number_in(name)), None)


def _launcher_ranks() -> Ranks:
    if launcher := _launcher():
        size = int_in_range(launcher[1], _number_in(launcher[1]), 1, MAX_RANKS)
        rank = 0 if size == 1 else int_in_range(launcher[0], _number_in(launcher[0]), 0, size - 1)
        return Ranks(rank, size, "launcher")
    if variable := _sign_of_other_ranks():
        raise UsageError(
            f"{variable} is set, but no environment variable gives the number of ranks. Pass rank "
            "and world_size as numbers"
        )
    return Ranks(0, 1, "assumed")
