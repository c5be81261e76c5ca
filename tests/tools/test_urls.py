"""A URL that cannot be used is refused, and never becomes a local folder."""

import pytest

from harness import pack, read_tree, report, write_tree

LOCAL_ONLY = ["--scratch URL", "unpack ds -o URL", "index URL"]
COMMANDS = [
    "shardpack pack src -o URL",
    "shardpack pack URL -o out",
    "shardpack pack src -o out --scratch URL",
    "shardpack pack src -o out --table URL",
    "shardpack pack src -o out --classes URL",
    "shardpack pack src -o out --files-from URL",
    "shardpack plan src -o URL --parts 2",
    "shardpack run URL --part 0",
    "shardpack finish URL",
    "shardpack convert ds -o URL",
    "shardpack convert URL -o out",
    "shardpack repair ds -o URL",
    "shardpack unpack ds -o URL",
    "shardpack index URL",
    "shardpack add URL src",
    "shardpack add ds URL",
    "shardpack remove URL --rebalance",
    "shardpack remove ds --keys URL",
    "shardpack info URL",
    "shardcheck URL",
    "shardbench URL",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_it_is_refused(tmp_path, command):
    url = "s3://bucket/ds" if command.endswith(tuple(LOCAL_ONLY)) else "gs://bucket/ds"
    pack(write_tree(tmp_path / "src", {"a.txt": b"a"}), tmp_path / "ds")
    before = read_tree(tmp_path)
    words = command.replace("URL", url).split()
    assert "URL" in report(*words, expect=2, cwd=tmp_path)["error"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ds", "src"]
    assert read_tree(tmp_path) == before
