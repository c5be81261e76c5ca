"""The package's exceptions and warnings, and the Python spelling of the options in messages."""

import inspect
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any


class Error(Exception):
    """A failure, with its location, cause and remedy. Raised as such, it is an I/O error."""

    def __init__(
        self,
        message: str,
        path: str | None = None,
        shard: str | None = None,
        key: str | None = None,
    ) -> None:
        super().__init__(message)
        self.path = path
        self.shard = shard
        self.key = key


class DataError(Error):
    """The data is at fault."""


class UsageError(Error, ValueError):
    """The arguments are wrong."""


class StallError(Error):
    """A batch did not come in time."""


class DataWarning(UserWarning):
    """The call goes on, but its result may not be what was meant. `code` names the cause."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def warn(code: str, message: str) -> None:
    """Points the warning at the nearest caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(DataWarning(message, code), stacklevel=level)


def spell_message(parts: Iterable[Mapping[str, Any]]) -> str:
    """Joins the parts of an error's message, with each option spelled as a Python argument.

    The parts are those of the tools' `error_parts`. Each has `text`. One that mentions an option
    also has `option`, and, if the failed call takes that option, `accepted` and `value`. Advice to
    pass any other option is dropped: just that option if it is the second of two, and otherwise
    from the `;` or `, or` before it, up to the next `;` or the end of the sentence.
    """
    message = ""
    is_dropping = False
    last_argument = None
    for part in parts:
        text = part["text"]
        if is_dropping:
            if "option" not in part and (end := re.search(r"; |\. [A-Z]", text)):
                message += text[end.start() :]
                is_dropping = False
        # The tools take --json, but it makes no difference to a caller in Python.
        elif part.get("accepted") and part["option"] != "json":
            last_argument = f"{part['option']}={_spell_value(part['value'])}"
            message += last_argument
        elif "option" in part and last_argument and message.endswith(f"{last_argument} or "):
            message = message.removesuffix(" or ")
        elif "option" in part and "; " in message:
            message = message[: max(message.rfind("; "), message.rfind(", or "))]
            is_dropping = True
        else:
            message += text
    return message


def _spell_value(value: str | bool) -> str:
    """Quotes a value, unless it is True, empty, a number, or a placeholder such as NAME."""
    if isinstance(value, bool) or re.fullmatch(r"[0-9]*|[A-Z/]+", value):
        return str(value)
    unquoted = value.removeprefix("'").removesuffix("'")  # as the shell needed it
    return f'"{unquoted}"'
