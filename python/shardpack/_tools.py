"""Finds the three programs that the package carries, and is their console entry point."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def path_of(tool: str) -> Path:
    return Path(__file__).with_name("bin") / tool


def _exec_tool(tool: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and `| head` needs it
    os.execv(path_of(tool), [tool, *sys.argv[1:]])


def shardpack() -> NoReturn:
    _exec_tool("shardpack")


def shardcheck() -> NoReturn:
    _exec_tool("shardcheck")


def shardbench() -> NoReturn:
    _exec_tool("shardbench")
