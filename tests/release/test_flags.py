"""The subcommands and flags of release 0.1.0, with the words and units that each flag takes."""

import shlex

import pytest

from harness import report, run
from release_inputs import frozen

# For each command, given an input that does not exist: its flags, with their values.
COMMANDS = frozen("flags.json")


def is_understood(line, folder):
    """Whether the tool got past its command line, whose mistakes all point to --help."""
    failure = report(*shlex.split(line), cwd=folder, expect=2)
    if "--preset" in line:  # its name is looked up later, but before the input
        return failure.get("path") == "missing"
    return "--help" not in failure["error"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_released_flag_is_understood(command, tmp_path):
    lines = [command, *(f"{command} {flag}" for flag in COMMANDS[command])]
    assert [line for line in lines if not is_understood(line, tmp_path)] == []


@pytest.mark.parametrize("command", ["shardpack", *COMMANDS])
def test_help_and_version_remain(command):
    for flag in ("-h", "--help", "--version"):
        assert run(*command.partition(" missing")[0].split(), flag).stdout


@pytest.mark.parametrize(
    "line",
    [
        "shardpack no-such-command missing",
        "shardpack info missing --no-such-flag",
        "shardpack pack missing -o out --to no-such-word",
        "shardcheck missing --reader no-such-word",
        "shardbench missing --preset no-such-word",
    ],
)
def test_what_is_not_understood_can_be_told_apart(line, tmp_path):
    assert not is_understood(line, tmp_path)
