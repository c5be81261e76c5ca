"""pack() and check(): each runs its tool in a subprocess, which keeps to its own `memory`."""

import json
import os
import subprocess
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ._arguments import AnyPath
from ._errors import DataError, Error, UsageError, spell_message
from ._tools import path_of

Value = AnyPath | int | float
Option = Value | bool | Sequence[Value] | Mapping[str, str] | None


def pack(
    sources: AnyPath | Sequence[AnyPath], output: AnyPath, **options: Option
) -> dict[str, Any]:
    """Does what `shardpack pack` does, and returns its JSON. It warns if samples were skipped.

    Options are its flags: `labels="dirs"`, `shard_size="1G"`, `overwrite=True`,
    `include=["*.jpg", "*.txt"]`, `column={"caption": "txt"}`.
    """
    return write_with("pack", sources, output, options)


def check(inputs: AnyPath | Sequence[AnyPath], **options: Option) -> dict[str, Any]:
    """Does what `shardcheck` does, and returns its JSON. Damage only makes `ok` false."""
    return _call(["shardcheck"], inputs, options)


def write_with(
    command: str,
    sources: AnyPath | Sequence[AnyPath],
    output: AnyPath,
    options: Mapping[str, Option],
) -> dict[str, Any]:
    report = _call(["shardpack", command], sources, {**options, "output": output})
    if report["skipped"] and not report["dry_run"]:
        message = (
            f"{report['skipped']:,} samples were skipped ({report['skipped_by_reason']}); "
            f"{os.fspath(output)}/.shardpack/skipped.jsonl lists them"
        )
        warnings.warn(message, stacklevel=3)
    return report


def _flags(options: Mapping[str, Option]) -> Iterator[str]:
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        if given is True:
            yield flag
        elif isinstance(given, Mapping):
            yield from (f"{flag}={key}={value}" for key, value in given.items())
        elif given is not None and given is not False:
            values = [given] if isinstance(given, str) or not isinstance(given, Sequence) else given
            for value in values:
                yield f"{flag}={os.fspath(value) if isinstance(value, os.PathLike) else value}"


def _call(
    command: list[str], inputs: AnyPath | Sequence[AnyPath], options: Mapping[str, Option]
) -> dict[str, Any]:
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    # A name that starts with a dash would be taken for a flag.
    names = [os.fspath(path) for path in paths]
    names = [f"./{name}" if name.startswith("-") else name for name in names]
    arguments = [
        str(path_of(command[0])),
        *command[1:],
        "--json",
        "--quiet",
        *names,
        *_flags(options),
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            printed, errors = process.communicate()
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    if not printed.startswith(b"{"):
        detail = errors.decode(errors="replace").strip()
        raise Error(f"{command[0]} ended with status {process.returncode}: {detail}")
    report: dict[str, Any] = json.loads(printed)
    if "error" not in report:
        return report
    kind = {"data": DataError, "usage": UsageError}.get(report["error_kind"], Error)
    message = spell_message(report.get("error_parts") or [{"text": report["error"]}])
    raise kind(message, report.get("path"), report.get("shard"), report.get("key"))
