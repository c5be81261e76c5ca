"""Finds a process's rank in distributed training, and its share of the node's CPUs."""

import os
import sys
from typing import Any, NamedTuple

from . import _native
from ._arguments import int_in_range
from ._errors import UsageError, warn

MAX_RANKS = 1 << 20
# The variables for the rank and the number of ranks. A launcher precedes those that may run it.
LAUNCHERS = [
    ("RANK", "WORLD_SIZE"),
    ("HOROVOD_RANK", "HOROVOD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
]
# Any of these above 0 shows that there are other ranks, even if none tells their number.
RANK_VARIABLES = [*(rank for rank, _ in LAUNCHERS), "PMIX_RANK", "PALS_RANKID"]


class Ranks(NamedTuple):
    rank: int
    world_size: int
    is_assumed: bool = False
    """Neither the user nor a process group has told them."""
    given_in: int | None = None
    """The process in which the user gave them as numbers."""


def find_ranks(rank: object, world_size: object) -> Ranks:
    if isinstance(rank, str):
        if rank != "env":
            raise UsageError(f'rank must be a whole number or "env", not {rank!r}')
        if world_size is not None:
            raise UsageError('rank="env" also finds world_size; leave that out')
        return _launcher_ranks()
    if rank is not None or world_size is not None:
        if rank is None or world_size is None:
            raise UsageError("pass rank and world_size together")
        size = int_in_range("world_size", world_size, 1, MAX_RANKS)
        return Ranks(int_in_range("rank", rank, 0, size - 1), size, given_in=os.getpid())
    if group := _process_group():
        return Ranks(group.get_rank(), group.get_world_size())
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise UsageError(
            "WORLD_SIZE is set, but torch.distributed has no group, so every rank would see all "
            'samples; make the Loader after init_process_group(), or pass rank="env", or rank and '
            "world_size"
        )
    if variable := _sign_of_other_ranks():
        warn(
            "ranks_unknown",
            f"{variable} is {os.environ[variable]}, but torch.distributed has no group, so every "
            'rank sees all samples; pass rank="env" to share them, or rank=0, world_size=1',
        )
    return Ranks(0, 1, is_assumed=True)


def warn_of_later_group(ranks: Ranks) -> None:
    if ranks.is_assumed and (group := _process_group()) and group.get_world_size() > 1:
        warn(
            "ranks_unknown",
            "this Loader is older than the process group, so every rank sees all samples; make it "
            "after init_process_group(), or pass rank and world_size",
        )


def is_in_worker(ranks: Ranks) -> bool:
    """Whether a DataLoader's worker runs this. Objects if other workers may have the same rank."""
    data = sys.modules.get("torch.utils.data")
    if not data or (worker := data.get_worker_info()) is None:
        return False
    workers = worker.num_workers
    is_divisible = ranks.world_size % workers == 0
    # No two workers with the same rank can pass this test.
    if is_divisible and ranks.rank % workers == worker.id:
        return True
    if not is_divisible or ranks.given_in != os.getpid():
        raise UsageError(
            f"each of a DataLoader's {workers} workers would give the same samples; loop over the "
            "Loader itself, which has its own threads, or pass num_workers=0, or give the "
            "DataLoader a shardpack.Dataset"
        )
    warn(
        "worker_ranks",
        f"worker {worker.id} of a DataLoader's {workers} has rank {ranks.rank}, and repeats the "
        "samples of any other with that rank; give each rank * num_workers + worker.id, of "
        "world_size * num_workers",
    )
    return True


def share_of_cpus() -> int:
    """torchrun tells how many ranks share the node."""
    return max(_native.usable_cpus() // max(_number_in("LOCAL_WORLD_SIZE") or 1, 1), 1)


def _process_group() -> Any:
    # A program that has not imported torch.distributed has no group.
    module = sys.modules.get("torch.distributed")
    return module if module and module.is_available() and module.is_initialized() else None


def _number_in(variable: str) -> int | None:
    value = os.environ.get(variable, "")
    return int(value) if value.isdecimal() else None


def _launcher() -> tuple[str, str] | None:
    """Not SLURM_NTASKS, which the single process of an sbatch script has too."""
    return next((names for names in LAUNCHERS if os.environ.get(names[1])), None)


def _sign_of_other_ranks() -> str | None:
    if launcher := _launcher():
        return launcher[1] if _number_in(launcher[1]) != 1 else None
    return next((name for name in RANK_VARIABLES if _number_in(name)), None)


def _launcher_ranks() -> Ranks:
    if launcher := _launcher():
        size = int_in_range(launcher[1], _number_in(launcher[1]), 1, MAX_RANKS)
        rank = 0 if size == 1 else int_in_range(launcher[0], _number_in(launcher[0]), 0, size - 1)
        return Ranks(rank, size)
    if variable := _sign_of_other_ranks():
        raise UsageError(
            f"{variable} is set, but no variable tells the number of ranks; pass rank and "
            "world_size as numbers"
        )
    return Ranks(0, 1, is_assumed=True)
