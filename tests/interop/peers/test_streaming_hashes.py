"""The hashes that streaming writes into index.json are compared."""

import pytest
import streaming

from foreign import codes
from harness import errors, flip, report


@pytest.mark.parametrize("compression", [None, "zstd"])
@pytest.mark.parametrize("algorithm", ["sha1", "xxh32", "xxh64", "xxh128", "xxh3_64", "xxh3_128"])
def test_streamings_hashes(tmp_path, algorithm, compression):
    options = {"hashes": [algorithm], "compression": compression}
    with streaming.MDSWriter(out=str(tmp_path), columns={"txt": "str"}, **options) as writer:
        writer.write({"txt": "words " * 100_000})
    assert codes(report("shardcheck", tmp_path)) == set()
    if compression:
        streaming.StreamingDataset(local=str(tmp_path), batch_size=1, keep_zip=True)[0]
        assert codes(report("shardcheck", tmp_path)) == set()
    flip(tmp_path / "shard.00000.mds", -1)
    assert [error["code"] for error in errors(tmp_path)] == ["checksum_mismatch"]
