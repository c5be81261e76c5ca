"""A fixture that packs files and audits them."""

import pytest

from harness import pack, report, write_tree


@pytest.fixture(params=["folder", "shards"])
def audit(request, tmp_path):
    def check(files, *options, expect=1):
        source = write_tree(tmp_path / "in", files)
        if request.param == "shards":
            pack(source, source := tmp_path / "ds", "--overwrite")
        return report("shardcheck", source, *options, expect=expect)

    return check
