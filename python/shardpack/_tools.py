"""The three programs that the package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def path_of(tool: str) -> Path:
    return Path(__file__).with_name("bin") / tool


def _become(tool: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and `| head` needs it
    os.execv(path_of(tool), [tool, *sys.argv[1:]])


def shardpack() -> NoReturn:
    _become("shardpack")


def shardcheck() -> NoReturn:
    _become("shardcheck")


def shardbench() -> NoReturn:
    _become("shardbench")
