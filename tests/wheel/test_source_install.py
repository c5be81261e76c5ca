"""pip builds the package from a git URL, with the system's libraries."""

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


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_a_git_url_installs_with_parquet(tmp_path):
    write_tree(tmp_path / "photos", {"cat/a.jpg": tiny("JPEG"), "dog/b.png": tiny("PNG")})
    url = f"git+file://localhost{ROOT}"  # pip 23 refuses a URL without a host
    for command in (
        [sys.executable, "-m", "venv", "venv"],
        ["venv/bin/pip", "install", "--quiet", f"shardpack[parquet] @ {url}"],
        ["venv/bin/shardpack", "pack", "photos", "-o", "ds", "--labels=dirs", "--to=parquet"],
        ["venv/bin/shardcheck", "ds"],
        ["venv/bin/shardbench", "ds"],
        ["venv/bin/python", "-c", PROGRAM],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    assert list(tmp_path.glob("venv/lib/*/site-packages/shardpack/py.typed"))
