"""Turns keyword arguments into a tool's flags. Each is honoured or refused."""

import difflib
import functools
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from ._arguments import AnyPath, as_list, boolean, is_bool, word
from ._errors import Error, UsageError, warn
from ._tools import run_tool

Value = AnyPath | int | float
Option = Value | bool | Iterable[Value] | Iterable[tuple[Value, Value]] | Mapping[Any, Value] | None
Flags = dict[str, list[str]]
"""For each option that has an effect, its words on the command line."""

# Without these nothing of their kind happens, so False can stand for None.
OFF_BY_DEFAULT = {
    *("against", "by", "coco", "column", "compound", "compress", "drop", "duplicate_keys"),
    *("duplicates", "exclude", "field", "files_from", "labels", "max_aspect", "max_side"),
    *("min_side", "reader", "rename", "report", "require", "resize", "sample", "split_column"),
    *("splits", "strip", "table", "val"),
}
# To the tools, naming none of these means all.
SELECTIONS = {"include", "fields"}


class Declared(NamedTuple):
    kind: str
    """`flag`, `single` or `repeated`."""
    value_name: str


def flags_of(caller: str, command: tuple[str, ...], options: Mapping[str, object]) -> Flags:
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
        if name in ("json", "quiet"):  # run_job() always passes both
            if not boolean(keyword, given):
                warn("unused_option", f"{keyword}=False has no effect: {caller}() prints nothing")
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
        raise UsageError(f"{name}= is empty, which would leave nothing; pass None for all")
    return [_pair(name, item) if takes_pairs else word(name, item) for item in items]


def _pair(name: str, item: object) -> str:
    if not isinstance(item, tuple | list) or len(item) != 2:
        return word(name, item)
    key, value = (word(name, part) for part in item)
    if "=" in value:  # the tools split at the last one
        raise UsageError(f"{name}= cannot name a field {value!r}, which has an equals sign")
    return f"{key}={value}"


def _hint(name: str, declared: Mapping[str, Declared]) -> str:
    spelled = {key: f"{key}={'True' if it.kind == 'flag' else ''}" for key, it in declared.items()}
    if "order" in declared:
        spelled["shuffle"] = 'order="shuffle" or order="name"'
    nearest = difflib.get_close_matches(name, spelled, 1, 0.7)
    return f" (did you mean {spelled[nearest[0]]}?)" if nearest else ""


@functools.cache
def _declared_options(command: tuple[str, ...]) -> dict[str, Declared]:
    """Asks the tool, so that no list of its options is kept here."""
    done = run_tool([*command, "--list-options"])
    if done.returncode != 0:
        raise Error(f"{command[0]} does not run: {done.stderr.decode(errors='replace').strip()}")
    rows = (line.split(" ", 2) for line in done.stdout.decode().splitlines())
    return {
        name.replace("-", "_"): Declared(kind, value_name)
        for name, kind, value_name in rows
        if name not in ("help", "version", "output")
    }
