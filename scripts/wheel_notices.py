"""Adds to a wheel the licence of every library in it, and a list of those libraries.

Usage: wheel_notices.py WHEEL WORK_FOLDER, where WORK_FOLDER is that of wheel.sh. The wheel is
replaced. A library whose licence text cannot be found is an error.
"""

import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# The conda packages that are compiled or linked into shardpack's own binaries.
COMPILED_IN = {
    "cli11",
    "expat",  # auditwheel expects it on every system, but slim images lack it
    "gcc_impl_linux-64",  # parts of libstdc++ and libgcc
    "libboost-headers",
    "nlohmann_json",
    "pugixml",  # the pinned build is a static library
    "yaml-cpp-static",
}
# These packages have no licence file. A comment in the header has the text.
LICENCE_IN_HEADER = {"libsqlite": "sqlite3.h", "pugixml": "pugixml.hpp"}
INTRODUCTION = """\
Third-party software in this wheel
==================================

shardpack is under the MIT licence (see ../LICENSE). This wheel also contains the software below.
Each has a folder here with its licence.

The shared libraries in the folder shardpack.libs are conda-forge's builds. Only their names and
library search paths were changed, and libavif was unlinked from its AV1 encoders: shardpack's own
libshard_no_encoders takes their place. You may replace any library with a compatible build.
For a conda-forge package, the folder "recipe" here contains the address of the exact source code,
and the patches and scripts that built it.

This software is based in part on the work of the Independent JPEG Group.
"""


@dataclass
class Notice:
    name: str
    version: str
    licence: str
    texts: list[Path]
    recipe: Path | None = None


def conda_notices(toolchain: Path, bundled: set[str]) -> Iterator[Notice]:
    """Covers COMPILED_IN and the packages that own the `bundled` library files."""
    unclaimed = bundled | COMPILED_IN
    for record in toolchain.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        names = {package["name"], *(file.removeprefix("lib/") for file in package["files"])}
        if unclaimed.isdisjoint(names):
            continue
        unclaimed -= names
        info = Path(package["extracted_package_dir"]) / "info"
        texts = [*info.glob("licenses/*")]
        texts += [toolchain / f for f in package["files"] if f.startswith("share/licenses/")]
        if header := LICENCE_IN_HEADER.get(package["name"]):
            texts.append(toolchain / "include" / header)
        yield Notice(
            package["name"], package["version"], package["license"], texts, info / "recipe"
        )
    if unclaimed:
        sys.exit(f"these do not come from the toolchain's packages: {sorted(unclaimed)}")


def other_notices(work: Path) -> Iterator[Notice]:
    """Covers the headers and static libraries that do not come from conda-forge."""
    nanobind = importlib.metadata.distribution("nanobind")
    names = {"LICENSE", "robin_map.h"}  # that header starts with the licence of tsl::robin_map
    texts = [Path(file.locate()) for file in nanobind.files or [] if file.name in names]
    yield Notice("nanobind", nanobind.version, "BSD-3-Clause AND MIT", texts)
    arrow = max(work.glob("pyarrow-*/pyarrow-*.dist-info"))
    yield Notice("arrow", "headers", "Apache-2.0", [*arrow.rglob("*ICE*.txt")])

    cache = (work / "cmake/CMakeCache.txt").read_text()
    if found := re.search(r"^CUDA_cudart_static_LIBRARY:FILEPATH=(/.*)", cache, re.MULTILINE):
        # NVIDIA's installer, Linux packages and wheels each put the licence in another place.
        patterns = ["EULA.txt", "LICENSE", "dist-info/*cuda_runtime*/licenses/*"]
        folders = Path(found[1]).parents[:4]
        texts = [text for folder in folders for name in patterns for text in folder.glob(name)]
        yield Notice("cuda-runtime", "static library", "NVIDIA's CUDA Toolkit EULA", texts[:1])


def write_notices(folder: Path, notices: list[Notice]) -> None:
    lines = [INTRODUCTION]
    for notice in sorted(notices, key=lambda notice: notice.name):
        if not notice.texts:
            sys.exit(f"cannot find the licence text of {notice.name}")
        (folder / notice.name).mkdir(parents=True)
        for source in filter(None, [*notice.texts, notice.recipe]):
            copy = shutil.copytree if source.is_dir() else shutil.copyfile
            copy(source, folder / notice.name / source.name)
        lines.append(f"{notice.name} ({notice.version}): {notice.licence}")
    (folder / "README.txt").write_text("\n".join(lines) + "\n")


def main() -> None:
    wheel, work = map(Path, sys.argv[1:])
    tool = [sys.executable, "-m", "wheel"]
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.check_output([*tool, "unpack", "--dest", scratch, str(wheel)])
        (root,) = Path(scratch).iterdir()
        (licences,) = root.glob("*.dist-info/licenses")
        # auditwheel puts a hash into each library's name.
        bundled = {re.sub(r"-[0-9a-f]{8}(?=\.)", "", file.name) for file in root.glob("*.libs/*")}
        bundled.discard("libshard_no_encoders.so")
        notices = [*conda_notices(work / "toolchain", bundled), *other_notices(work)]
        write_notices(licences / "third-party", notices)
        subprocess.check_output([*tool, "pack", "--dest-dir", str(wheel.parent), str(root)])


if __name__ == "__main__":
    main()
