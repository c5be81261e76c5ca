"""Delays, 503s, lost and cut replies, stalls and flipped bits change no byte of any result."""

import pytest

from faulty_proxy import FAULTS
from harness import TARGETS, convert, pack, report, write_tree
from shardpack import Loader
from stores import blobs, codes, published

pytestmark = pytest.mark.usefixtures("impatient")
READ_FAULTS = set(FAULTS) - {"flip_up"}
FILES = blobs(96, 60_000)
SEEDED_TARGETS = [(0, "tar"), (1, "tar.zst"), (2, "mds")]


@pytest.mark.parametrize(("seed", "target"), SEEDED_TARGETS)
def test_a_pack_from_bucket_to_bucket(bucket, tmp_path, output, seed, target):
    options = ["--shards", "8", *TARGETS[target]]
    local = pack(write_tree(tmp_path / "raw", FILES), output, *options)
    source = bucket.put_tree("raw", FILES)
    bucket.proxy.misbehave(seed)
    assert codes(pack(source, bucket.dataset, *options)) == codes(local) | bucket.write_warnings
    bucket.assert_holds(output, interrupted=True)
    assert len(bucket.proxy.injected) >= 6


@pytest.mark.parametrize("fault", ["flip_up", "lose_reply", "cut_head"])
def test_a_shard_of_several_parts_when_most_requests_fail(bucket, tmp_path, output, fault):
    pack(source := write_tree(tmp_path / "raw", blobs(9, 2 << 20)), output, "--shards", "1")
    bucket.proxy.misbehave(1, [fault], share=1 if fault == "flip_up" else 0.4)
    assert codes(pack(source, bucket.dataset, "--shards", "1")) == bucket.write_warnings
    bucket.assert_holds(output, interrupted=True)
    parts = [it for it in bucket.proxy.exchanges if "partNumber" in it.request.query]
    assert len(parts) > 3


@pytest.mark.parametrize(("seed", "target"), [(0, "tar"), (1, "mds")])
def test_checking_and_converting(bucket, tmp_path, output, seed, target):
    pack(write_tree(tmp_path / "raw", FILES), output, "--shards", "24", *TARGETS[target])
    convert(output, tmp_path / "from_disk")
    url = bucket.put_tree("ds", published(output))
    bucket.proxy.misbehave(seed)
    checked = report("shardcheck", url)
    assert (checked["samples"], checked["coverage"], codes(checked)) == (96, "full", set())
    bucket.proxy.misbehave(seed + 100)
    convert(url, tmp_path / "from_bucket")
    assert published(tmp_path / "from_bucket") == published(tmp_path / "from_disk")
    assert bucket.proxy.injected.keys() == READ_FAULTS


def epoch(loader):
    return [pair for batch in loader for pair in zip(batch["__key__"], batch["bin"], strict=True)]


@pytest.mark.parametrize("has_cache", [False, True])
@pytest.mark.parametrize(("seed", "target"), SEEDED_TARGETS)
def test_the_loader_gives_the_epochs_of_a_local_copy(
    bucket, tmp_path, output, seed, target, has_cache
):
    pack(write_tree(tmp_path / "raw", FILES), output, "--shards", "24", *TARGETS[target])
    url = bucket.put_tree("ds", published(output))
    bucket.proxy.misbehave(seed, share=0.35)
    local = Loader(output, 8)
    remote = Loader(url, 8, cache_dir=tmp_path / "cache" if has_cache else None)
    for _ in range(2):
        bucket.proxy.exchanges.clear()
        samples = epoch(remote)
        assert samples == epoch(local)
        assert {f"{key}.bin": content for key, content in samples} == FILES
    reads = [it.request for it in bucket.proxy.exchanges if it.request.method == "GET"]
    paths = {request.path.removeprefix(f"/{bucket.name}/") for request in reads}
    read_again = {path for path in paths if path.endswith(f".{target}")}
    if has_cache:
        assert read_again <= bucket.proxy.damaged  # the cache may have dropped those blocks
        assert len(read_again) < 12
    else:
        assert len(read_again) == 24
    assert bucket.proxy.injected.keys() == READ_FAULTS
