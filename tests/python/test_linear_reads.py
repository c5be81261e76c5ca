"""shardpack.Dataset decodes a compressed shard once when it is indexed in order."""

import os
import random

import pytest

import shardpack
from harness import pack, write_tree
from loading import bytes_read_by


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_indexing_in_order_reads_the_shard_once_in_each_process(tmp_path, codec):
    files = {f"{number}.bin": random.Random(number).randbytes(30_000) for number in range(200)}
    write_tree(tmp_path / "source", files)
    pack(tmp_path / "source", tmp_path / "ds", "--shards", "1", "--compress", codec)
    limit = 1.1 * next((tmp_path / "ds").glob("*.tar.*")).stat().st_size
    dataset = shardpack.Dataset(tmp_path / "ds")

    def read(numbers):
        for sample in map(dataset.__getitem__, numbers):
            assert sample["bin"] == files[sample["__key__"] + ".bin"]

    assert bytes_read_by(lambda: read(range(100))) < limit
    if (worker := os.fork()) == 0:
        status = 1
        try:
            status = int(bytes_read_by(lambda: read(range(101, 200, 2))) > limit)
        finally:
            os._exit(status)
    assert os.waitpid(worker, 0)[1] == 0
    assert bytes_read_by(lambda: read(range(100, 200))) < 0.6 * limit
