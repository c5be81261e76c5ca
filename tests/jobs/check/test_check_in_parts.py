"""--part: many nodes share one check or one replay."""

import pytest

from harness import errors, pack, report, run, shards, write_tar
from images import IMAGES

SEVEN = ["--shards", "7"]


@pytest.mark.parametrize("tool", ["shardcheck", "shardbench"])
def test_the_parts_of_a_reading_cover_each_shard_once(source, output, tool):
    pack(source, output, *SEVEN)
    results = [report(tool, output, "--part", f"{n}/3") for n in range(3)]
    assert [result["shards"] for result in results] == [3, 2, 2]
    assert sum(result["samples"] for result in results) == 24

    victim = shards(output)[4]
    victim.write_bytes(b"X" + victim.read_bytes()[1:])
    shards(output)[5].unlink()
    codes = [run(tool, output, "--part", f"{n}/3", expect=None).returncode for n in range(3)]
    assert codes == [0, 1, 1]
    for part in ("3/3", "1", "0/0", "-1/2"):
        run(tool, output, "--part", part, expect=2)


def test_a_part_admits_that_it_cannot_compare_keys_without_indexes(tmp_path):
    tars = [write_tar(tmp_path / f"{n}.tar", [("a.txt", b"x")]) for n in range(2)]
    assert "keys_unproven" in report("shardcheck", *tars, "--part", "0/2")["finding_counts"]
    assert [error["code"] for error in errors(*tars)] == ["duplicate_key"]


def test_loose_images_are_checked_in_parts():
    whole = report("shardcheck", IMAGES, expect=1)
    parts = [report("shardcheck", IMAGES, "--part", f"{n}/3", expect=1) for n in range(3)]
    assert sum(part["images"] for part in parts) == whole["images"]

    def bad(*results):
        found = [item for result in results for item in result["findings"]]
        return sorted(item["path"] for item in found if item["severity"] == "error")

    assert bad(*parts) == bad(whole)
