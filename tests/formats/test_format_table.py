"""A shard format with a missing piece does not compile."""

import re
import shutil
import subprocess

import pytest

from harness import ROOT

TABLE = "formats/shard/format_traits.cpp"
MISTAKES = {
    "none": (TABLE, "^$", "", None),
    "a format without a row": ("shard/format.h", r"recordio, lmdb", r"\g<0>, lance", "lance"),
    "a row without a member": (TABLE, r"\.has_json_type = true,", "", "has_json_type"),
    "a row without a decoder": (TABLE, "mds::make_decoder", "nullptr", "lacks its encoder"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_compiler_names_the_missing_piece(mistake, tmp_path):
    shutil.copytree(ROOT / "lib/include/shard", tmp_path / "shard")
    shutil.copytree(ROOT / "formats", tmp_path / "formats")
    name, pattern, replacement, complaint = MISTAKES[mistake]
    (tmp_path / name).write_text(re.sub(pattern, replacement, (tmp_path / name).read_text()))
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{tmp_path}", tmp_path / TABLE]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (result.returncode == 0) == (complaint is None), result.stderr
    assert (complaint or "") in result.stderr
