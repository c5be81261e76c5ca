"""Finds and runs the three programs in this package, and tells them where libraries are."""

import os
import selectors
import signal
import subprocess
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NoReturn

from ._errors import Error


def _export_pyarrow_folder() -> None:
    """Parquet uses Arrow's libraries from pyarrow's folder, without importing pyarrow.

    lib/parquet/load.cpp reads the variable, both in this process and in the tools.
    """
    spec = PathFinder.find_spec("pyarrow")
    os.environ["SHARDPACK_PYARROW"] = str(Path(spec.origin).parent) if spec and spec.origin else ""


def _export_nvidia_folders() -> None:
    """NVIDIA's wheels install nvJPEG and cuFile there. lib/gpu/library.cpp reads the variable."""
    spec = PathFinder.find_spec("nvidia")
    os.environ["SHARDPACK_NVIDIA"] = ":".join((spec and spec.submodule_search_locations) or [])


_export_pyarrow_folder()
_export_nvidia_folders()


def path_of(tool: str) -> Path:
    return Path(__file__).with_name("bin") / tool


def run_tool(
    command: list[str], filter_stderr: Callable[[bytes], bytes] = bytes
) -> subprocess.CompletedProcess[bytes]:
    """Runs a tool and captures its output. An exception, such as Ctrl-C, stops the tool cleanly.

    `filter_stderr` gets the tool's standard error as it arrives, including the progress bar, and
    returns the part to capture.
    """
    arguments = [str(path_of(command[0])), *command[1:]]
    try:
        process = subprocess.Popen(
            arguments,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"SHARD_PROGRESS": "bar"},
        )
    except OSError as error:
        raise Error(f"cannot start {command[0]}: {error.strerror}", arguments[0]) from error
    with process:
        try:
            printed, errors = _read_output(process, filter_stderr)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    return subprocess.CompletedProcess(arguments, process.returncode, printed, errors)


def _read_output(
    process: subprocess.Popen[bytes], filter_stderr: Callable[[bytes], bytes]
) -> tuple[bytes, bytes]:
    assert process.stdout
    assert process.stderr
    printed, errors = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        selector.register(process.stderr, selectors.EVENT_READ)
        while selector.get_map():
            for pipe, _ in selector.select():
                if not (piece := os.read(pipe.fd, 1 << 16)):
                    selector.unregister(pipe.fileobj)
                elif pipe.fileobj is process.stdout:
                    printed += piece
                else:
                    errors += filter_stderr(piece)
    process.wait()
    return bytes(printed), bytes(errors)


def _exec_tool(tool: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and `| head` needs it
    os.execv(path_of(tool), [tool, *sys.argv[1:]])


def shardpack() -> NoReturn:
    _exec_tool("shardpack")


def shardcheck() -> NoReturn:
    _exec_tool("shardcheck")


def shardbench() -> NoReturn:
    _exec_tool("shardbench")
