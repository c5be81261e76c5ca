"""A package that is laid out as pip installs it uses its own Parquet component."""

import shutil
import subprocess
import sys

from harness import BUILD

SCRIPT = """
import shardpack
with shardpack.Writer("ds", to="parquet") as writer:
    writer.write({"txt": "hello"})
print(shardpack.Dataset("ds")[0]["txt"].decode())
"""


def test_the_module_and_its_tools_find_the_component_in_the_package(tmp_path):
    package = tmp_path / "shardpack"
    shutil.copytree(BUILD / "python/shardpack", package, ignore=shutil.ignore_patterns("bin"))
    for file in ("bin/shardpack", "lib/libshard_arrow.so"):
        (package / file).parent.mkdir()
        shutil.copy(BUILD / file, package / file)
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path) == b"hello\n"
