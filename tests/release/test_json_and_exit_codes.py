"""The JSON keys and exit codes of release 0.1.0. Keys may be added, but none may go."""

import json
import signal
import subprocess

import pytest

from harness import start, wait_until
from release_inputs import frozen, shell

# Each has commands, and the exit code and the JSON keys of the last one.
REPORTS = frozen("json_keys.json")
# Programs compare the values of these keys with fixed words.
WORD_KEYS = {"code", "severity", "error_kind", "kind", "coverage", "format", "compression"}
WORD_PATHS = {".verdict", ".decode", ".device", ".first_skipped[].reason", ".stages[].name"}
TYPE_NAMES = {bool: "bool", int: "number", float: "number", str: "text", list: "list", dict: "map"}


def key_paths(value, path=""):
    """Yields each key's path, alone and with its type or word: `.findings[].code = truncated`."""
    yield path
    if value is not None:
        yield f"{path}: {TYPE_NAMES[type(value)]}"
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from key_paths(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from key_paths(inner, f"{path}[]")
    elif path in WORD_PATHS or path.rpartition(".")[2] in WORD_KEYS:
        yield f"{path} = {value}"


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_has_its_released_keys_and_exit_code(name, workspace):
    released = REPORTS[name]
    *preparation, command = released["commands"]
    prepared = shell("\n".join(preparation), workspace)
    assert prepared.returncode == 0, prepared.stderr
    result = shell(f"{command} --json", workspace)
    assert result.returncode == released["exit_code"], result.stderr
    assert set(released["keys"]) - set(key_paths(json.loads(result.stdout))) == set()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_gives_128_plus_its_number(number, source, output):
    arguments = ["pack", source, "-o", output, "--files-from", "-", "--json"]
    unignored = ["env", "--default-signal"]
    with start("shardpack", *arguments, stdin=subprocess.PIPE, under=unignored) as process:
        wait_until((output / ".shardpack/work").exists)
        process.send_signal(number)
        assert process.wait(timeout=60) == 128 + number
        assert json.load(process.stdout)["error_kind"] == "cancelled"
