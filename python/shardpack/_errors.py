"""The package's exceptions and warnings, and the Python spelling of the options in messages."""

import inspect
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

# Matches up to the end of a clause, a sentence, or the parentheses around them.
REST_OF_CLAUSE = re.compile(r"(?:\([^)]*\)|[^(])*?(?=; |\. |\))")


class Error(Exception):
    """The base class of shardpack's exceptions. A plain Error is an I/O or system error.

    Attributes:
        path: The file or folder where the error occurred, or None.
        shard: The shard where the error occurred, or None.
        key: The key of the affected sample, or None.
    """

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
    """The data is corrupt, invalid, or has changed since it was opened."""


class UsageError(Error, ValueError):
    """An argument is wrong, or a call is not allowed in this situation."""


class StallError(Error):
    """A Loader waited longer than its `timeout` for a batch."""


class TransformError(Error):
    """A Loader's `transform` or `collate` failed, or its process died.

    If the function raised an exception, that is the `__cause__`.
    """


class DataWarning(UserWarning):
    """The call continues, but its result may not be what you intended.

    To turn these warnings into exceptions:
        >>> warnings.simplefilter("error", shardpack.DataWarning)

    Attributes:
        code: A stable name for the cause, such as "skipped" or "poor_shuffle".
    """

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


def warn(code: str, message: str) -> None:
    """Issues a DataWarning that points at the nearest caller outside the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(DataWarning(message, code), stacklevel=level)


def spell_message(parts: Iterable[Mapping[str, Any]]) -> str:
    """Joins the parts of an error's message, with each option spelled as a Python argument.

    The parts are those of the tools' `error_parts`. Each has `text`. One that mentions an option
    also has `option`, and, if the failed call takes that option, `accepted` and `value`. Advice to
    pass any other option is dropped: just that option if it is the second of two, and otherwise
    the sentence, or the clause after `;` or `, or`, that mentions it. The first clause of a message
    says what is wrong, and is never dropped.
    """
    message = ""
    is_dropping = False
    last_argument = None
    for part in parts:
        text = part["text"]
        if is_dropping:
            if "option" not in part and (rest := REST_OF_CLAUSE.match(text)):
                message += text[rest.end() :]
                is_dropping = False
        # The tools take --json, but it makes no difference to a caller in Python.
        elif part.get("accepted") and part["option"] != "json":
            last_argument = f"{part['option']}={_spell_value(part['value'])}"
            message += last_argument
        elif "option" in part and last_argument and message.endswith(f"{last_argument} or "):
            message = message.removesuffix(" or ")
        elif "option" in part and (start := _start_of_advice(message)) > 0:
            message = message[:start]
            is_dropping = True
        else:
            message += text
    return message


def _start_of_advice(message: str) -> int:
    """Finds where the last clause of `message` begins. Returns -1 if there is only one clause."""
    start = max(message.rfind("; "), message.rfind(". "))
    # A colon ends a location, in which ". " is part of a file name, as in "Dr. No/a.jpg: ".
    if start < 0 or ": " in message[start:]:
        return -1
    return max(start, message.rfind(", or "))


def _spell_value(value: str | bool) -> str:
    """Quotes a value, unless it is True, empty, a number, or a placeholder such as NAME."""
    if isinstance(value, bool) or re.fullmatch(r"[0-9]*|[A-Z/]+", value):
        return str(value)
    unquoted = value.removeprefix("'").removesuffix("'")  # as the shell needed it
    return f'"{unquoted}"'
