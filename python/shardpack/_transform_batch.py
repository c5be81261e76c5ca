"""Applies the user's functions to one batch, with random generators seeded for each sample."""

import contextlib
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy
import numpy.random

from ._collate import Collator, Layout, Stack
from ._errors import TransformError

Sample = dict[str, Any]
TransformFunction = Callable[[Sample], Mapping[str, Any]]
CollateFunction = Callable[[list[Sample]], Mapping[str, Any]]


@dataclass(frozen=True)
class UserFunctions:
    """A Loader's `transform` and `collate`."""

    transform: TransformFunction | None
    collate: CollateFunction | None

    def apply(
        self,
        batch: Sample,
        new_stack: Callable[[Layout], Stack] = Stack,
        announce: Callable[[str], None] = lambda _: None,
    ) -> Sample:
        """Returns the transformed batch. Calls `announce` with each key, and "" before collate.

        Raises:
            TransformError: One of the functions failed, or returned the wrong thing.
        """
        seeds = batch.pop("__seed__").tolist()
        columns = {name: _unpacked(column) for name, column in batch.items()}
        own = [name for name in columns if name.startswith("__") and name.endswith("__")]
        collator = Collator(len(seeds), new_stack)
        samples: list[Sample] = []
        for number, (key, seed) in enumerate(zip(batch["__key__"], seeds, strict=True)):
            announce(key)
            sample = self._transformed(columns, number, seed)
            for name in own:
                sample.setdefault(name, columns[name][number])
            if number == 0:
                names = set(sample)
            if self.collate is not None:
                samples.append(sample)
            elif sample.keys() == names:
                collator.add(sample)
            else:
                raise _other_names(sample.keys() ^ names, key, batch["__key__"][0])
        announce("")
        return (
            dict(collator.result())
            if self.collate is None
            else _collated(self.collate, samples, own)
        )

    def _transformed(self, columns: dict[str, Any], number: int, seed: int) -> Sample:
        sample: Sample = {name: _own_row(column[number]) for name, column in columns.items()}
        had_torch = "torch" in sys.modules
        _seed_generators(seed)
        if self.transform is None:
            return sample
        key = sample["__key__"]
        result = _call("transform", self.transform, sample, f"sample {key!r}", key)
        if not had_torch and "torch" in sys.modules:  # it ran with a generator that had no seed
            return self._transformed(columns, number, seed)
        return result


@contextlib.contextmanager
def generators_restored() -> Iterator[None]:
    """Hides what apply() does to the random generators from the rest of this process."""
    torch = sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), numpy.random.get_state(legacy=False)
    torch_state = torch and torch.default_generator.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        numpy.random.set_state(numpy_state)
        if torch:
            torch.default_generator.set_state(torch_state)


def _collated(collate: CollateFunction, samples: list[Sample], own: list[str]) -> Sample:
    """Adds the Loader's `own` entries to what `collate` returns, in the order of its keys."""
    subject = f"the batch that starts with sample {samples[0]['__key__']!r}"
    entries = [{name: sample[name] for name in own} for sample in samples]
    result = _call("collate", collate, samples, subject, None)
    if "__key__" not in result:
        raise TransformError(
            'collate returned no "__key__", which tells the Loader the order of its rows. Add '
            '"__key__": [sample["__key__"] for sample in samples]'
        )
    keys = list(result["__key__"])
    if Counter(map(str, keys)) != Counter(str(entry["__key__"]) for entry in entries):
        raise TransformError(
            f"collate returned other keys than it was given for {subject}. It may change the order "
            "of the samples, but must keep each of them"
        )
    by_key = defaultdict(list)
    for entry in entries:
        by_key[str(entry["__key__"])].append(entry)
    collator = Collator(len(entries))
    for key in keys:
        # A repeat, or a sample of another dataset, has an equal key that is another object.
        equals = by_key[str(key)]
        same = next((i for i, entry in enumerate(equals) if entry["__key__"] is key), 0)
        collator.add(equals.pop(same))
    return dict(collator.result()) | result


def _seed_generators(seed: int) -> None:
    random.seed(seed)
    # Without the third word, NumPy would draw the same numbers as `random`.
    numpy.random.seed((seed & 0xFFFFFFFF, seed >> 32, 1))
    if torch := sys.modules.get("torch"):
        # torch.manual_seed() also seeds the GPUs, and takes 70 times as long.
        torch.default_generator.manual_seed(seed)


def _unpacked(column: Any) -> Any:
    """Labels and flags become Python's own numbers."""
    return column.tolist() if isinstance(column, numpy.ndarray) and column.ndim == 1 else column


def _own_row(value: object) -> object:
    """The function may change or keep an array, and the batch's memory is reused."""
    return value.copy() if isinstance(value, numpy.ndarray) else value


def _call(
    name: str, function: Callable[[Any], object], argument: object, subject: str, key: str | None
) -> Sample:
    try:
        result = function(argument)
    except Exception as error:
        message = f"{name} failed on {subject}: {type(error).__name__}: {error}"
        raise TransformError(message.removesuffix(": "), key=key) from error
    if isinstance(result, Mapping):
        return dict(result)
    advice = 'Return a dict, such as {"image": image, "cls": label}'
    if result is None and name == "transform":
        advice = (
            "End it with `return sample`. It cannot leave samples out, because every rank must run "
            "the same number of steps"
        )
    returned = "None" if result is None else f"a value of type {type(result).__name__}"
    raise TransformError(f"{name} returned {returned} for {subject}. {advice}", key=key)


def _other_names(names: set[str], key: str, first_key: str) -> TransformError:
    return TransformError(
        f"transform returned {min(map(repr, names))} for only one of the samples {first_key!r} "
        f"and {key!r}. Return the same entries for every sample, with None for a missing value",
        key=key,
    )
