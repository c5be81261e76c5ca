"""A package that is laid out as pip installs it takes Arrow from the pyarrow that Python finds."""

import json
import shutil
import subprocess
import sys

import pytest

from harness import BUILD, ROOT, write_tree

PYARROW = BUILD.parent / "arrow/pyarrow"
WRITE_AND_READ = """
import shardpack, sys
with shardpack.Writer("ds", to="parquet") as writer:
    writer.write({"txt": "hello"})
print(shardpack.Dataset("ds")[0]["txt"].decode(), "pyarrow" in sys.modules)
"""
TOOL = "from shardpack._tools import shardpack; shardpack()"


@pytest.fixture
def abi():
    (library,) = PYARROW.glob("libparquet.so.????")
    return int(library.suffix[1:])


@pytest.fixture
def site(tmp_path, abi):
    """A site-packages folder. Only the component for `abi` is real, so no other may be chosen."""
    package = tmp_path / "site/shardpack"
    shutil.copytree(BUILD / "python/shardpack", package, ignore=shutil.ignore_patterns("bin"))
    write_tree(package, {f"lib/libshard_arrow.so.{other}": b"" for other in (900, 9900)})
    (package / "bin").mkdir()
    shutil.copy(BUILD / "bin/shardpack", package / "bin")
    shutil.copy(BUILD / "lib/libshard_arrow.so", package / f"lib/libshard_arrow.so.{abi}")
    return package.parent


def python(site, *arguments):
    """Runs with `site` and the folder `other` beside it on the module path."""
    environment = {"PYTHONPATH": f"{site}:{site.parent / 'other'}"}
    command = [sys.executable, "-c", *arguments]
    return subprocess.run(
        command, cwd=site.parent, env=environment, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("folder", ["site", "other"])
def test_the_module_and_its_tools_find_pyarrow_on_the_module_path(site, folder):
    (site.parent / folder).mkdir(exist_ok=True)
    (site.parent / folder / "pyarrow").symlink_to(PYARROW)
    result = python(site, WRITE_AND_READ)
    assert result.stdout == "hello False\n", result.stderr


def test_a_tool_started_without_python_finds_pyarrow_beside_the_package(site, dataset):
    (site / "pyarrow").symlink_to(PYARROW)
    command = [site / "shardpack/bin/shardpack", "convert", dataset, "--to=parquet", "-o", "out"]
    subprocess.run(command, cwd=site, env={}, capture_output=True, check=True)
    assert list(site.glob("out/*.parquet"))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ([], "needs pyarrow, which is not installed"),
        (["__init__.py"], "does not contain Arrow's libraries"),
        (["__init__.py", "libparquet.so.1801"], "does not support version 18.1"),
        (["__init__.py", "libparquet.so.900"], "failed to load"),
    ],
)
def test_a_missing_or_unusable_pyarrow_is_explained(site, dataset, files, reason):
    write_tree(site / "pyarrow", dict.fromkeys(files, b""))
    tool = python(site, TOOL, "convert", dataset, "--to=parquet", "-o", "out", "--json")
    assert tool.returncode == 2
    module = python(site, WRITE_AND_READ.replace('"ds"', '"written"'))
    assert "UsageError" in module.stderr
    for message in (json.loads(tool.stdout)["error"], module.stderr):
        assert reason in message
        assert "Run: pip install " in message
        assert '"pyarrow>=9,<99.1"' in message


def test_the_python_module_finds_the_component_by_itself():
    script = (
        "import shardpack, sys; print(len(list(shardpack.Dataset(sys.argv[1], split='train'))))"
    )
    command = [sys.executable, "-c", script, ROOT / "tests/data/format-1/parquet"]
    assert subprocess.check_output(command, env={"PYTHONPATH": str(BUILD / "python")}) == b"2\n"
