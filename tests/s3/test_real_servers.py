"""What shardpack writes to MinIO and Garage, or reads from them, has the bytes of a local pack."""

import json
import random

import pytest

from harness import TARGETS, errors, pack, pairs, read_tree, report, run, write_tree
from s3_mock import encoded_crc
from stores import blobs, codes, photos, published


def requests_with(bucket, parameter):
    return [it.request for it in bucket.proxy.exchanges if parameter in it.request.query]


@pytest.mark.parametrize("target", ["tar", "tar.zst", "mds"])
@pytest.mark.parametrize("kind", ["small shards", "several parts"])
def test_a_pack_has_the_bytes_of_a_local_one(bucket, tmp_path, output, kind, target):
    files, shards, parts = (
        (pairs(40), 3, 3) if kind == "small shards" else (blobs(9, 2 << 20), 1, 3)
    )
    options = ["--shards", str(shards), *TARGETS[target]]
    source = write_tree(tmp_path / "raw", files)
    warnings = codes(pack(source, output, *options)) | bucket.write_warnings
    for folder, origin in {
        "from_disk": source,
        "from_bucket": bucket.put_tree("raw", files),
    }.items():
        bucket.proxy.exchanges.clear()
        assert codes(pack(origin, f"{bucket.url}/{folder}", *options)) == warnings
        assert len(requests_with(bucket, "partNumber")) == parts
        bucket.assert_holds(output, folder)
    checked = report("shardcheck", f"{bucket.url}/from_bucket")
    assert checked["coverage"] == "full"
    assert checked["samples"] == report("shardcheck", output)["samples"]
    assert not list((tmp_path / "tmp").iterdir())


def test_odd_names_survive_listing_reading_and_writing(bucket, tmp_path, output):
    odd = ["a b", "a+b", "a%20b", "100%", "é日本🙂", "q?x=1&y#z", "<&>'\"", "~!*(),;:@$", " lead"]
    files = {f"{name}/{name}.bin": name.encode() for name in odd}
    pack(write_tree(tmp_path / "raw", files), output, "--labels", "dirs")
    source, folder = bucket.put_tree("raw +%é", files), "out put+%2F=é&"
    assert pack(source, f"{bucket.url}/{folder}", "--labels", "dirs")["samples"] == len(odd)
    bucket.assert_holds(output, folder)
    assert report("shardcheck", f"{bucket.url}/{folder}")["samples"] == len(odd)


def test_thousands_of_keys_are_listed_in_pages_and_ranges(bucket, tmp_path, output):
    rng = random.Random(3)
    # A folder of several pages, many small ones, and names that sort on both sides of a slash.
    folders = ["big"] * 30 + ["a", "a-b", "a b", "a+b", "a/b", "a0", "é", "z/z/z"]
    files = {f"{rng.choice(folders)}/{rng.getrandbits(40):x}.txt": b"%d" % n for n in range(3200)}
    for neighbour in ("raw-before", "raw0"):
        bucket.put_tree(neighbour, {"other.txt": b"not ours"})
    pack(write_tree(tmp_path / "raw", files), output)
    assert pack(bucket.put_tree("raw", files), tmp_path / "remote")["samples"] == 3200
    assert published(tmp_path / "remote") == published(output)
    assert len({it.query["start-after"] for it in requests_with(bucket, "start-after")}) > 1


@pytest.mark.parametrize("size", [1000, 3 << 20], ids=["one part", "several parts"])
def test_quick_compares_the_servers_checksums(bucket, tmp_path, size):
    pack(write_tree(tmp_path / "raw", blobs(8, size)), bucket.dataset, "--shards", "2")
    bucket.proxy.exchanges.clear()
    checked = report("shardcheck", bucket.dataset, "--quick")
    assert (checked["server_checksums"], codes(checked)) == (2, set())
    reads = [it.request.path for it in bucket.proxy.exchanges if it.request.method == "GET"]
    assert not [path for path in reads if path.endswith(".tar")]

    other = bytearray(bucket.get("ds/train-000001.tar"))
    other[600] ^= 1
    bucket.put("ds/train-000001.tar", bytes(other), ChecksumCRC32C=encoded_crc(other))
    assert [it["shard"] for it in errors(bucket.dataset, "--quick")] == ["train-000001.tar"]
    bucket.put("ds/train-000001.tar", bytes(other))
    assert codes(report("shardcheck", bucket.dataset, "--quick")) == {"no_server_checksum"}
    assert "checksum_mismatch" in {it["code"] for it in errors(bucket.dataset)}


def test_overwriting_replaces_the_whole_dataset(bucket, source, output):
    bucket.run_in_both(output, "pack", source, "-o", "DS", "--shards", "5")
    assert "--overwrite" in pack(source, bucket.dataset, "--shards", "2", expect=2)["error"]
    bucket.assert_holds(output)
    bucket.run_in_both(output, "pack", source, "-o", "DS", "--overwrite", "--shards", "2")
    bucket.run_in_both(output, "pack", source, "-o", "DS", "--overwrite", "--to", "mds")


@pytest.mark.parametrize(
    ("broken", "options"),
    [
        (range(0, 60, 7), ["--shards", "4"]),
        (range(0, 60, 7), ["--shards", "4", "--even"]),
        (range(3, 60), ["--shards", "8", "--compress", "zstd"]),
    ],
)
def test_shards_with_skipped_samples_are_rebalanced(bucket, tmp_path, output, broken, options):
    files, options = photos(60, broken), [*options, "--max-skipped", "60"]
    pack(write_tree(tmp_path / "raw", files), output, *options)
    pack(bucket.put_tree("raw", files), bucket.dataset, *options)
    bucket.assert_holds(output)
    counts = [shard["samples"] for shard in json.loads(bucket.get("ds/manifest.json"))["shards"]]
    assert max(counts) - min(counts) <= 1


@pytest.fixture
def edits(tmp_path):
    more = write_tree(tmp_path / "more", {"new.bin": b"1", "new.txt": b"2"})
    (tmp_path / "keys").write_text("c1/s7\nc0/s0\n")
    return [("add", more), ("remove", "--keys", tmp_path / "keys", "--rebalance")]


@pytest.mark.parametrize("bucket", ["minio"], indirect=True)
def test_samples_are_added_and_removed(bucket, source, output, edits):
    bucket.run_in_both(output, "pack", source, "-o", "DS", "--shards", "3")
    for (command, *arguments), samples in zip(edits, [25, 23], strict=True):
        bucket.run_in_both(output, command, "DS", *arguments)
        assert report("shardcheck", bucket.dataset)["samples"] == samples


@pytest.mark.parametrize("bucket", ["garage"], indirect=True)
def test_edits_are_refused_where_conditions_are_ignored(bucket, source, output, edits):
    packed = bucket.run_in_both(output, "pack", source, "-o", "DS", "--shards", "3")
    assert codes(packed) == {"no_conditional_writes"}
    for command, *arguments in edits:
        refusal = report("shardpack", command, bucket.dataset, *arguments, expect=2)
        assert "shardpack convert" in refusal["error"]
        bucket.assert_holds(output)


@pytest.mark.parametrize("bucket", ["garage"], indirect=True)
@pytest.mark.parametrize("region", ["eu-west-3", None])
def test_the_region_is_found(bucket, use, source, dataset, region):
    use(
        bucket.proxy, **bucket.server.variables | {"AWS_REGION": region, "AWS_DEFAULT_REGION": None}
    )
    raw = bucket.put_tree("raw", read_tree(source))
    for command in (
        ["shardpack", "pack", raw, "-o", bucket.dataset, "--shards", "3"],
        ["shardcheck", bucket.dataset],
    ):
        bucket.proxy.exchanges.clear()
        assert report(*command)["samples"] == 24
        assert bucket.proxy.exchanges[0].status == 400
    bucket.assert_holds(dataset)


def test_errors_name_their_cause(bucket, monkeypatch):
    def cause(url):
        return report("shardcheck", url, expect=2)["error"]

    assert "bucket does not exist" in cause("s3://absent/ds")
    assert "no such file or folder" in cause(bucket.dataset)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "credentials" in cause(bucket.dataset)


def test_the_steps_of_a_plan_share_only_the_bucket(bucket, tmp_path, output, monkeypatch):
    files, options = photos(60, range(0, 60, 11)), ["--shards", "6", "--labels", "dirs"]
    pack(write_tree(tmp_path / "raw", files), output, *options)
    steps = [
        ["plan", bucket.put_tree("raw", files), "-o", bucket.dataset, "--parts", "3", *options],
        *(["run", bucket.dataset, "--part", f"{part}/3"] for part in (2, 0, 1)),
        ["finish", bucket.dataset],
    ]
    for number, step in enumerate(steps):
        assert all(name.startswith(".shardpack/") for name in bucket.names())
        (own := tmp_path / f"machine{number}").mkdir()
        monkeypatch.setenv("TMPDIR", str(own))
        run("shardpack", *step, cwd=own)
        own.rmdir()  # which fails unless it is empty
    bucket.assert_holds(output)
