"""Position: how far a Loader has come, and the state dict in which that is saved."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ._arguments import int_in_range
from ._errors import UsageError
from ._ranks import MAX_RANKS

MAX_NUMBER = 2**64 - 1
MAX_SAMPLES_AT_ONCE = 1 << 24
MAX_CHANGES = 1000
# A state of version 1 has only what the first release understands, which refuses version 2.
LATER_KEYS = ("earlier", "draws", "buckets")
# With other values of these, the rest of the epoch is divided anew.
SIZES = {"world_size": MAX_RANKS, "batch_size": MAX_SAMPLES_AT_ONCE}

Earlier = tuple[tuple[int, int, int], ...]


class Position(NamedTuple):
    epoch: int = 0
    step: int = 0
    """Counted from the end of `earlier`."""
    earlier: Earlier = ()
    """The world size, batch size and steps of each part of the epoch that ran at other sizes."""

    @property
    def is_epoch_start(self) -> bool:
        return self.step == 0 and not self.earlier

    def after(self, step: int, steps: int) -> "Position":
        """Returns the position after `step`, if the epoch has `steps` after the earlier ones."""
        return self._replace(step=step + 1) if step + 1 < steps else Position(self.epoch + 1)


def to_state(position: Position, order: Mapping[str, Any]) -> dict[str, Any]:
    """`order` has the settings that decide the order of samples."""
    state = {"epoch": position.epoch, "step": position.step, **order}
    if position.earlier:
        state["earlier"] = [list(part) for part in position.earlier]
    return state | {"version": 2 if any(key in state for key in LATER_KEYS) else 1}


def from_state(state: object, order: Mapping[str, Any]) -> Position:
    """Returns the position in terms of `order`. The caller checks that its step exists."""
    if not isinstance(state, Mapping):
        raise UsageError(f"state must be a dict from state_dict(), not {state!r}")
    for name in dict.fromkeys(["dataset", *LATER_KEYS, *order]):
        if name not in ("earlier", *SIZES) and state.get(name) != order.get(name):
            what = "weights" if name == "draws" else "dataset, where= and settings"
            raise UsageError(
                f"the state has {name}={state.get(name)!r} but this Loader has {name}="
                f"{order.get(name)!r}, so samples would be lost or repeated. Use the same "
                f"{what} as before, or call set_epoch() instead to start at the beginning of "
                "an epoch"
            )
    if state.get("version") not in (1, 2):
        raise UsageError(
            f"the state has version={state.get('version')!r}, which this shardpack cannot load. "
            "Upgrade shardpack, or call set_epoch() instead to start at the beginning of an epoch"
        )
    epoch = int_in_range("epoch", state.get("epoch"), 0, MAX_NUMBER - 1)
    earlier = _earlier_of(state.get("earlier", ()))
    world_size, batch_size, step = _part_of([*map(state.get, SIZES), state.get("step")])
    if step == 0 or (world_size, batch_size) == (order["world_size"], order["batch_size"]):
        return Position(epoch, step, earlier)
    return Position(epoch, 0, _earlier_of([*earlier, (world_size, batch_size, step)]))


def _earlier_of(parts: object) -> Earlier:
    if not isinstance(parts, Sequence) or not all(
        isinstance(part, Sequence) and len(part) == 3 for part in parts
    ):
        raise UsageError(f"the state has earlier={parts!r}, which is not from state_dict()")
    if len(parts) > MAX_CHANGES:
        raise UsageError(
            f"the world size or batch size has changed more than {MAX_CHANGES:,} times in this "
            "epoch. Keep the sizes of the state, or call set_epoch() to start the next epoch"
        )
    return tuple(map(_part_of, parts))


def _part_of(values: Sequence[object]) -> tuple[int, int, int]:
    world_size, batch_size = (
        int_in_range(name, value, 1, most)
        for (name, most), value in zip(SIZES.items(), values, strict=False)
    )
    return world_size, batch_size, int_in_range("step", values[2], 0, MAX_NUMBER)
