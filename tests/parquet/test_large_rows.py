"""Parquet keeps to --memory with large rows, or names the memory that it needs."""

import os
import re

import pyarrow
import pytest
from pyarrow import parquet

from harness import read_tree, report, run, write_tree
from peak_memory import SANITIZED, writing_peak_to

ROW_BYTES = 40 << 20


def within_the_memory_that_it_names(tmp_path, tool, *arguments):
    error = report(tool, *arguments, "--memory", "64M", expect=2)["error"]
    needed = int(re.search(r"--memory (\d+)M", error)[1])
    peak = tmp_path / "peak"
    run(tool, *arguments, "--memory", f"{needed}M", under=writing_peak_to(peak))
    assert SANITIZED or int(peak.read_text()) < needed * 1.15 + 32  # and Arrow's code


def test_our_large_rows_are_written_and_read_within_the_budget(tmp_path, output):
    sizes = {"a.bin": 1, "b.bin": ROW_BYTES, "c.bin": ROW_BYTES, "d.bin": 2, "e.bin": 3}
    source = write_tree(tmp_path / "source", {name: os.urandom(n) for name, n in sizes.items()})
    options = ["--to", "parquet", "--shards", "1", "--order", "name", "--compress", "zstd"]
    within_the_memory_that_it_names(tmp_path, "shardpack", "pack", source, "-o", output, *options)
    table = parquet.read_table(next(output.glob("train-*")))
    assert table["bin"].to_pylist() == [(source / name).read_bytes() for name in sizes]

    back = tmp_path / "back"
    within_the_memory_that_it_names(tmp_path, "shardpack", "unpack", output, "-o", back)
    assert read_tree(back) == read_tree(source)


@pytest.mark.parametrize("rows_in_a_group", [1, 2])
def test_other_peoples_large_rows_are_read_within_the_budget(tmp_path, output, rows_in_a_group):
    rows = [os.urandom(ROW_BYTES) for _ in range(2)]
    shard = tmp_path / "a.parquet"
    parquet.write_table(pyarrow.table({"video": rows}), shard, row_group_size=rows_in_a_group)
    within_the_memory_that_it_names(tmp_path, "shardpack", "unpack", shard, "-o", output)
    assert read_tree(output) == {f"a/{n:08}.video": row for n, row in enumerate(rows)}
