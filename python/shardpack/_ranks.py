"""Finds a process's rank in distributed training, and its share of the node's CPUs."""

import os
import sys

from . import _native
from ._arguments import int_in_range
from ._errors import UsageError

MAX_RANKS = 1 << 20


def find_rank(rank: int | None, world_size: int | None) -> tuple[int, int]:
    if rank is not None or world_size is not None:
        if rank is None or world_size is None:
            raise UsageError("pass rank and world_size together")
        world_size = int_in_range("world_size", world_size, 1, MAX_RANKS)
        return int_in_range("rank", rank, 0, world_size - 1), world_size
    # A program that has not imported torch.distributed has no group.
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    if os.environ.get("WORLD_SIZE", "1") != "1":
        raise UsageError(
            "WORLD_SIZE is set, but torch.distributed has no group, so every rank would see all "
            "samples; make the Loader after init_process_group(), or pass rank and world_size"
        )
    return 0, 1


def share_of_cpus() -> int:
    """torchrun tells how many ranks share the node."""
    neighbours = os.environ.get("LOCAL_WORLD_SIZE", "")
    return max(_native.usable_cpus() // max(int(neighbours) if neighbours.isdecimal() else 1, 1), 1)
