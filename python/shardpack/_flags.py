"""Turns keyword arguments into a tool's flags. No argument is silently ignored."""

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ._arguments import AnyPath, as_list, boolean, is_bool, word
from ._errors import Error, UsageError, warn
from ._tools import run_tool

Paths = AnyPath | Iterable[AnyPath]
"""One path, or several."""
Names = str | Iterable[str]
"""One name or pattern, or several."""
Pairs = Mapping[Any, str] | Iterable[tuple[AnyPath, str]] | Names
"""A mapping, a list of pairs, or text such as "caption=txt"."""
Size = int | str
"""A number of bytes, or text such as "256M"."""
Fraction = float | str
"""A number from 0 to 1, or a percentage such as "10%"."""
Flags = dict[str, list[str]]
"""For each option that has an effect, its words on the command line."""

# These options are off by default, so False can stand for None.
OFF_BY_DEFAULT = {
    *("against", "by", "coco", "column", "compound", "compress", "drop", "duplicate_keys"),
    *("duplicates", "exclude", "field", "files_from", "labels", "max_aspect", "max_side"),
    *("min_side", "reader", "rename", "report", "require", "resize", "sample", "split_column"),
    *("splits", "strip", "table", "val", "layout", "min_duration", "max_duration"),
}
# The tools would take an empty list for these options to mean everything.
SELECTIONS = {"include", "fields"}


class Declared(NamedTuple):
    kind: str
    """`flag`, `single` or `repeated`."""
    value_name: str


def given_options(function: Callable[..., object], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Picks the tool's options that a caller has set from the `locals()` of `function`."""
    named = {
        name: arguments[name]
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY
        and arguments[name] is not parameter.default
        and name not in ("progress", "quiet")
    }
    return named | dict(arguments["options"])


def flags_of(caller: str, command: tuple[str, ...], options: Mapping[str, object]) -> Flags:
    """Validates and converts `options`. `caller` is the function's name, for error messages."""
    declared = _declared_options(command)
    flags: Flags = {}
    seen: dict[str, str] = {}
    for keyword, given in options.items():
        name = keyword.replace("-", "_")
        if name not in declared and f"no_{name}" in declared:
            name, given = f"no_{name}", None if given is None else not boolean(keyword, given)
        if name not in declared:
            raise UsageError(f"{caller}() has no argument {keyword!r}{_hint(name, declared)}")
        if given is None:
            continue
        if seen.setdefault(name, keyword) != keyword:
            raise UsageError(f"pass only one of {seen[name]} and {keyword}")
        flag = "--" + name.replace("_", "-")
        if name == "json":  # run_job() always passes it
            if not boolean(keyword, given):
                warn("unused_option", "json=False has no effect. The result is always a dict")
        elif declared[name].kind == "flag":
            flags[name] = [flag] if boolean(keyword, given) else []
        else:
            flags[name] = [f"{flag}={value}" for value in _values(name, declared[name], given)]
    return {name: words for name, words in flags.items() if words}


def _values(name: str, declared: Declared, given: object) -> list[str]:
    if is_bool(given):
        if not given and name in OFF_BY_DEFAULT:
            return []
        raise UsageError(f"{name}= takes {declared.value_name}, not {given}")
    takes_pairs = "=" in declared.value_name
    items = as_list(name, given.items() if takes_pairs and isinstance(given, Mapping) else given)
    if declared.kind == "single" and len(items) != 1:
        raise UsageError(f"{name}= takes one value, {declared.value_name}, not {given!r}")
    if not items and name in SELECTIONS:
        raise UsageError(f"{name}= is empty, so nothing is selected. Pass None to select all")
    return [_pair(name, item) if takes_pairs else word(name, item) for item in items]


def _pair(name: str, item: object) -> str:
    if not isinstance(item, tuple | list) or len(item) != 2:
        return word(name, item)
    key, value = (word(name, part) for part in item)
    if "=" in value:  # the tools split at the last equals sign
        raise UsageError(
            f"{name}= cannot use {value!r}. A field name cannot contain an equals sign"
        )
    return f"{key}={value}"


def _hint(name: str, declared: Mapping[str, Declared]) -> str:
    spelled = {key: f"{key}={'True' if it.kind == 'flag' else ''}" for key, it in declared.items()}
    if "order" in declared:
        spelled["shuffle"] = 'order="shuffle" or order="name"'
    spelled["progress"] = "progress=True"
    nearest = difflib.get_close_matches(name, spelled, 1, 0.7)
    return f" (did you mean {spelled[nearest[0]]}?)" if nearest else ""


@functools.cache
def _declared_options(command: tuple[str, ...]) -> dict[str, Declared]:
    """Asks the tool which options it has, and what kind of value each takes."""
    done = run_tool([*command, "--list-options"])
    if done.returncode != 0:
        raise Error(f"cannot run {command[0]}: {done.stderr.decode(errors='replace').strip()}")
    rows = (line.split(" ", 2) for line in done.stdout.decode().splitlines())
    return {
        name.replace("-", "_"): Declared(kind, value_name)
        for name, kind, value_name in rows
        if name not in ("help", "version", "output")
    }
