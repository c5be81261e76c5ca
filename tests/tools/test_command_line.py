"""The tools' arguments, their answers to mistakes, and their output on a terminal."""

import contextlib
import os
import pty
import subprocess

import pytest

from harness import BUILD, pack, pairs, report, run, write_tree

SUBCOMMANDS = [
    "pack",
    "plan",
    "run",
    "finish",
    "convert",
    "repair",
    "unpack",
    "index",
    "add",
    "remove",
    "info",
    "ls",
    "get",
    "show",
    "attach",
    "export",
]
COMMANDS = [["shardpack", word] for word in SUBCOMMANDS]
COMMANDS += [["shardpack"], ["shardcheck"], ["shardbench"]]


def on_terminal(*command):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other side has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(command):
    assert b"Examples:" in run(*command, "--help").stdout
    assert run(*command, "--version").stdout.startswith(command[0].encode() + b" ")
    assert "--help" in report(*command, expect=2)["error"]


@pytest.mark.parametrize("word", SUBCOMMANDS)
def test_a_subcommand_has_details_that_only_its_own_help_shows(word):
    overview = " ".join(run("shardpack", "--help").stdout.decode().split())
    own = run("shardpack", word, "--help").stdout.decode()
    summary, details = (" ".join(part.split()) for part in own.split("\n\n")[:2])
    assert f"{word} {summary.removesuffix('.')}" in overview
    assert details.endswith(".")
    assert details not in overview
    assert f"  shardpack {word} " in own.partition("Examples:")[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_wrapped(command):
    text = run(*command, "--help").stdout.decode().partition("Examples:")[0]
    assert [line for line in text.splitlines() if len(line) > 100] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--lables", "dirs"], "unknown option '--lables'"),
        (["--labels", "folders"], "--labels takes dirs"),
        (["--shards", "0"], "--shards takes a whole number"),
        (["--seed=-1"], "--seed takes a whole number"),
        (["--shard-size", "1Q"], "--shard-size takes a size"),
        (["--shard-size", "5000"], "with its unit"),
        (["--max-skipped", "101%"], "--max-skipped takes"),
    ],
)
def test_a_mistake_is_named(source, output, arguments, words):
    assert words in pack(source, output, *arguments, expect=2)["error"]


@pytest.mark.parametrize(
    ("size", "meaning"),
    [
        ("1.5K", 1536),
        ("2KiB", 2048),
        ("2kB", 2000),
        ("1 mb", 10**6),
        ("1G", 2**30),
        ("900B", 900),
        ("3000000", 3 * 10**6),
    ],
)
def test_sizes_are_binary_unless_they_end_in_a_plain_b(source, output, size, meaning):
    pack(source, output, "--shard-size", size)
    assert f'"shard_size": {meaning},' in (output / "manifest.json").read_text()


def test_paths_are_taken_literally(tmp_path):
    write_tree(tmp_path / "[a,b]", pairs(2))
    assert pack("[a,b]", "[c]", cwd=tmp_path)["samples"] == 2
    assert report("shardcheck", "[c]", cwd=tmp_path)["samples"] == 2


def test_names_cannot_steer_the_terminal(tmp_path, output):
    evil = "\x1b[2J\u202e" + os.fsdecode(b"\xff")
    source = write_tree(tmp_path / "source", {f"{evil}/a.txt": b"\x1b[2J", f"{evil}.txt": b""})
    result = run("shardpack", "pack", source, "-o", output, "--labels", "dirs")
    shown = result.stdout + result.stderr + run("shardpack", "ls", "-l", output).stdout
    shown += on_terminal(BUILD / "bin/shardpack", "get", output, f"{evil}/a.txt", "txt")
    assert shown.isascii()
    assert b"\x1b" not in shown
    assert shown.count(b"\\x1b[2J") >= 4
    assert report("shardpack", "info", output)["classes"] == ["\x1b[2J\u202e\\xff"]


def test_progress_is_a_bar_on_a_terminal_and_plain_in_a_log(source, output, inject):
    slow = inject("fdatasync", "delay_enter=130ms")
    arguments = ["pack", source, "-o", output, "--shards", "3", "--threads", "1", "--overwrite"]
    shown = on_terminal(*slow, BUILD / "bin/shardpack", *arguments)
    assert b"\rwriting [#" in shown
    assert b" left" in shown
    logged = run("shardpack", *arguments, under=slow).stderr
    assert logged.startswith(b"writing ")
    assert b"\r" not in logged
    assert run("shardpack", *arguments, "--quiet").stderr == b""


def test_output_that_cannot_be_written_is_a_failure(dataset):
    full = ["sh", "-c", '"$0" "$@" >/dev/full']
    result = run("shardpack", "get", dataset, "c0/s0", "txt", under=full, expect=2)
    assert b"standard output" in result.stderr


@pytest.mark.parametrize("tool", ["shardcheck", "shardbench"])
def test_a_report_that_cannot_be_written_is_an_error_like_any(tool, tmp_path):
    pack(write_tree(tmp_path / "in", {"a.txt": b"x"}), tmp_path / "ds")
    small_files = ["sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh"]
    page = tmp_path / "page.html"
    result = report(tool, tmp_path / "ds", "--report", page, under=small_files, expect=2)
    assert (result["error_kind"], result["samples"] > 0) == ("io", True)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("shardpack pack in -o out --label dirs", "did you mean --labels?"),
        ("shardcheck in --duplicate=near", "did you mean --duplicates?"),
        ("shardpack pack in -o out --labels", "--labels needs a value"),
        ("shardpack pack in out", "with -o OUT"),
        ("shardpack check in", "the separate tool `shardcheck`"),
        ("shardpack add in in --labels none", "takes dirs"),
        ("shardcheck in --report audit.json", "pass --json"),
        ("shardcheck in --duplicate-keys notes.csv", "will not overwrite"),
    ],
)
def test_a_mistake_is_answered_with_what_to_type(command, words, tmp_path):
    write_tree(tmp_path, {"in/a.txt": b"x", "notes.csv": b"mine"})
    assert words.encode() in run(*command.split(), cwd=tmp_path, expect=2).stderr
    assert (tmp_path / "notes.csv").read_bytes() == b"mine"
