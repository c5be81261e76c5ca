"""The wheel installs into a clean virtual environment, and works there without the checkout."""

import json
import re
import subprocess
import sys

import pytest

from harness import ROOT, write_tree
from images import tiny

PROGRAM = """
import shardpack
loader = shardpack.Loader("ds", 2, decode=shardpack.Resize(8))
assert [batch["image"].shape for batch in loader] == [(2, 8, 8, 3)]
assert shardpack.check("ds")["ok"]
"""
# What the manylinux policy lets a wheel expect of any system.
SYSTEM = r"(ld-linux.*|lib(c|m|dl|pthread|rt|stdc\+\+|gcc_s|z))\.so"


def output_of(*command, folder):
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def install(what, folder):
    output_of(sys.executable, "-m", "venv", "venv", folder=folder)
    output_of("venv/bin/pip", "install", "--quiet", what, folder=folder)
    write_tree(folder / "photos", {"cat/a.jpg": tiny("JPEG"), "dog/b.png": tiny("PNG")})
    output_of("venv/bin/shardpack", "pack", "photos", "-o", "ds", "--labels=dirs", folder=folder)
    for tool in ("shardcheck", "shardbench"):
        found = output_of(f"venv/bin/{tool}", "ds", "--json", "--quiet", folder=folder)
        assert json.loads(found)["samples"] >= 2
    output_of("venv/bin/python", "-c", PROGRAM, folder=folder)
    return next(folder.glob("venv/lib/*/site-packages"))


def test_the_wheel_carries_its_libraries_and_its_types(tmp_path):
    (wheel,) = (ROOT / "build/dist").glob("*.whl")
    packages = install(wheel, tmp_path)
    installed = {path.name.split("-")[0] for path in packages.glob("*.dist-info")}
    assert installed - {"pip", "setuptools"} == {"numpy", "shardpack"}
    programs = [path for path in packages.glob("shardpack*/**/*") if path.is_file()]
    programs = [path for path in programs if path.read_bytes().startswith(b"\x7fELF")]
    assert len(programs) > 4
    for program in programs:
        if program.parent.name.endswith(".libs"):
            continue
        for library in re.findall(r"=> (\S+)", output_of("ldd", program, folder=tmp_path)):
            assert library.startswith(str(packages)) or re.search(SYSTEM, library)
    notices = {path.name for path in packages.glob("shardpack*.dist-info/licenses/*")}
    assert {"LICENSE", "libjpeg62-turbo.txt", "libtbb12.txt"} <= notices
    typed = [sys.executable, "-m", "mypy", "--strict", "--python-executable", "venv/bin/python"]
    output_of(*typed, "-c", PROGRAM, folder=tmp_path)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is no git checkout")
def test_a_git_url_installs(tmp_path):
    assert (install(f"git+file://{ROOT}", tmp_path) / "shardpack/py.typed").exists()
