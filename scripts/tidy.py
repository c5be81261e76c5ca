"""Runs clang-tidy on every unit of a build, skipping those that passed with the same content.

Usage: tidy.py BUILD_FOLDER. The build must be current, since it knows each source's headers.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIDY = "clang-tidy-19"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "shardpack" / "tidy"


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes().replace(bytes(ROOT), b"")).digest()


def inputs_by_source(build: Path) -> dict[Path, list[Path]]:
    """Ninja lists, under each object file, its source and then all that it includes."""
    inputs = {}
    for block in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        paths = [build / line.strip() for line in block.splitlines()[1:]]
        if paths:
            inputs[paths[0].resolve()] = paths
    return inputs


def fingerprint(source: Path, command: str, inputs: list[Path], version: str) -> str:
    settings = [folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)]
    flags = command.replace(str(ROOT), "").replace(" -Werror", "")
    state = hashlib.sha256((version + flags).encode())
    for path in [*filter(Path.exists, settings), *inputs]:
        state.update(digest(path))
    return state.hexdigest()


def passes(build: Path, source: Path, stamp: Path) -> bool:
    # The commands and the library are GCC's: clang lacks some of its flags, and finds that its
    # std::stable_sort uses something deprecated.
    leniency = ["-Wno-unknown-warning-option", "-Wno-deprecated-declarations", "-Wno-error"]
    command = [TIDY, "--quiet", "-p", str(build), *(f"--extra-arg={flag}" for flag in leniency)]
    result = subprocess.run([*command, source], check=False, capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    inputs = inputs_by_source(build)
    version = output_of(TIDY, "--version").splitlines()[0]
    PASSED.mkdir(parents=True, exist_ok=True)

    stamps = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        # What lies in build/ is generated, or nanobind's, but for the units that list our sources.
        is_ours = not source.is_relative_to(ROOT / "build") or source.parent.name == "Unity"
        # clang 19 cannot read the device headers of CUDA 13. nvcc's warnings are errors instead.
        if is_ours and source.suffix != ".cu":
            stamps[source] = PASSED / fingerprint(source, entry["command"], inputs[source], version)
    due = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(f"clang-tidy: {len(due)} of {len(stamps)} units to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: passes(build, source, stamps[source]), due))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
