"""Runs a Loader on several ranks, and lists what its batches hold."""

import itertools
import json
from pathlib import Path


def marked(batches):
    """Each sample as (dataset, key, whether it is a repeat)."""
    return [
        (int(dataset), key, bool(is_repeat))
        for batch in batches
        for dataset, key, is_repeat in zip(
            batch.get("__dataset__", [0] * len(batch["__key__"])),
            batch["__key__"],
            batch["__repeat__"],
            strict=True,
        )
    ]


def firsts(batches):
    """The keys that are no repeats, in their order."""
    return [key for _, key, is_repeat in marked(batches) if not is_repeat]


def bytes_read_by(read):
    def so_far():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = so_far()
    read()
    return so_far() - before


def run_ranks(make, world_size, batch_size, state=None, steps=None):
    """Returns every rank's batches, for `steps` or to the epoch's end, and the state after them.

    `make` takes the Loader's batch_size, rank and world_size.
    """
    shares, states = [], set()
    for rank in range(world_size):
        loader = make(batch_size=batch_size, rank=rank, world_size=world_size)
        if state is not None:
            loader.load_state_dict(state)
        shares.append(list(itertools.islice(loader, steps)))
        states.add(json.dumps(loader.state_dict()))
    assert len({len(share) for share in shares}) == 1, "the ranks took different numbers of steps"
    assert len(states) == 1, "the ranks have different states"
    return [batch for share in shares for batch in share], json.loads(states.pop())
