"""Finds out which training framework is calling a Loader, without importing any of them."""

import inspect
from collections.abc import Iterator
from types import FrameType
from typing import Any

LIGHTNING = ("lightning.pytorch.", "pytorch_lightning.")


def callers() -> Iterator[FrameType]:
    """Yields the frames of the call stack that are outside this package, innermost first."""
    frame = inspect.currentframe()
    while frame:
        if frame.f_globals.get("__package__") != __package__:
            yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def calling_objects(*modules: str) -> Iterator[Any]:
    """Yields the `self` of each running method that one of these modules defines."""
    for frame in callers():
        if module_of(frame) in modules and "self" in frame.f_code.co_varnames:
            yield frame.f_locals["self"]


def calling_trainer() -> Any:
    """Returns the Lightning Trainer that is running this code, or None."""
    return next(calling_objects(*(f"{package}trainer.trainer" for package in LIGHTNING)), None)
