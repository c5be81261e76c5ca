"""pack() and check(): each runs its tool in a subprocess, which keeps to its own `memory`."""

import itertools
import json
from collections.abc import Iterable, Mapping
from typing import Any

from ._arguments import AnyPath, as_list, text
from ._errors import DataError, Error, UsageError, spell_message, warn
from ._flags import Flags, Option, flags_of
from ._tools import run_tool

PACK = ("shardpack", "pack")
CHECK = ("shardcheck",)


def pack(
    sources: AnyPath | Iterable[AnyPath], output: AnyPath, **options: Option
) -> dict[str, Any]:
    """Does what `shardpack pack` does, and returns its JSON. Its warnings are DataWarnings.

    Options are its flags: `labels="dirs"`, `shard_size="1G"`, `overwrite=True`,
    `include=["*.jpg", "*.txt"]`, `column={"caption": "txt"}`.
    """
    folder = text("output", output)
    flags = flags_of("pack", PACK, options) | {"output": [f"--output={folder}"]}
    report = run_job(PACK, _paths("sources", sources), flags)
    warn_of_writing(report, folder)
    return report


def check(inputs: AnyPath | Iterable[AnyPath], **options: Option) -> dict[str, Any]:
    """Does what `shardcheck` does, and returns its JSON. Damage only makes `ok` false."""
    report = run_job(CHECK, _paths("inputs", inputs), flags_of("check", CHECK, options))
    _warn_of_findings(report, {"warning"})
    return report


def run_job(command: tuple[str, ...], paths: list[str], flags: Flags) -> dict[str, Any]:
    words = itertools.chain.from_iterable(flags.values())
    done = run_tool([*command, "--json", "--quiet", *paths, *words])
    if not done.stdout.startswith(b"{"):
        detail = done.stderr.decode(errors="replace").strip()
        raise Error(f"{command[0]} ended with status {done.returncode}: {detail}")
    report: dict[str, Any] = json.loads(done.stdout)
    if "error" not in report:
        return report
    kind = {"data": DataError, "usage": UsageError}.get(report["error_kind"], Error)
    message = spell_message(report.get("error_parts") or [{"text": report["error"]}])
    raise kind(message, report.get("path"), report.get("shard"), report.get("key"))


def warn_of_writing(report: Mapping[str, Any], output: str) -> None:
    _warn_of_findings(report, {"error", "warning"})
    if report["skipped"] and not report["dry_run"]:
        warn(
            "skipped",
            f"{report['skipped']:,} samples were skipped ({report['skipped_by_reason']}); "
            f"{output}/.shardpack/skipped.jsonl lists them",
        )


def _warn_of_findings(report: Mapping[str, Any], severities: set[str]) -> None:
    """One warning for each code, with its first finding as the example, and each unused option."""
    firsts: dict[str, Any] = {}
    for finding in report["findings"]:
        if finding["code"] == "unused_option":  # only a note, but no caller would see it
            warn("unused_option", f"[unused_option] {finding['message']}")
        elif finding["severity"] in severities:
            firsts.setdefault(finding["code"], finding)
    for code, finding in firsts.items():
        where = "".join(f"{finding[part]}: " for part in ("path", "key") if part in finding)
        others = report["finding_counts"].get(code, 1) - 1
        more = f" (and {others:,} more, in the result's findings)" if others else ""
        warn(code, f"[{code}] {where}{finding['message']}{more}")


def _paths(name: str, given: object) -> list[str]:
    paths = [text(name, path) for path in as_list(name, given)]
    # A name that starts with a dash would be taken for a flag.
    return [f"./{path}" if path.startswith("-") else path for path in paths]
