"""Runs that Loaders feed find whatever a plain run finds, on every kind of input."""

import os
import shutil
import struct
import tarfile

import pytest

from harness import TARGETS, convert, flip, pack, report, run, shards, write_tar, write_tree
from images import encoded, photograph
from records import mds

HOST = ["--device", "host", "--threads", "2"]
DECODE = ["--decode", "cpu", *HOST]
# Without --duration, a job would last 10 s. This is ample for the few samples of a test.
JOB = ["--gpus", "2", "--batch", "2", "--step-time", "20ms", "--duration", "600ms", *HOST]
JPEG = encoded(photograph((48, 32)), "JPEG")


@pytest.fixture
def photos(tmp_path, output):
    files = {f"{n}.jpg": JPEG for n in range(12)} | {f"{n}.txt": b"text %d" % n for n in range(12)}
    pack(write_tree(tmp_path / "photos", files), output, "--shards", "3")
    return output


def second_member(shard):
    with tarfile.open(shard) as archive:
        return archive.getmembers()[1]


def swap(first, second):
    contents = first.read_bytes(), second.read_bytes()
    second.write_bytes(contents[0])
    first.write_bytes(contents[1])


DAMAGE = {
    "content": lambda first, _: flip(first, second_member(first).offset_data),
    "header": lambda first, _: flip(first, second_member(first).offset + 140),
    "padding": lambda first, _: flip(first, second_member(first).offset_data + 500),
    "end": lambda first, _: flip(first, first.stat().st_size - 1),
    "cut": lambda first, _: os.truncate(first, second_member(first).offset_data + 512),
    "cut in padding": lambda first, _: os.truncate(first, second_member(first).offset - 1),
    "missing": lambda first, _: first.unlink(),
    "swapped": swap,
}


def faults(result):
    return result["corrupt_samples"], result["findings"]


@pytest.mark.parametrize("indexed", [True, False])
@pytest.mark.parametrize("kind", DAMAGE)
def test_damage_is_found_and_counted_as_by_a_plain_run(photos, kind, indexed):
    DAMAGE[kind](*shards(photos)[:2])
    if not indexed:
        shutil.rmtree(photos / ".shardpack")
    plain = report("shardbench", photos, *HOST, expect=1)
    decoded = report("shardbench", photos, *DECODE, expect=1)
    assert decoded["loader"]
    assert faults(decoded) == faults(plain)
    assert decoded["samples"] == plain["samples"]
    assert faults(report("shardbench", photos, *JOB, expect=1)) == faults(plain)


def test_a_damaged_index_fails_the_run(photos):
    flip(min((photos / ".shardpack").glob("*.idx")), 40)
    result = report("shardbench", photos, *DECODE, expect=1)
    assert (result["finding_counts"], result["corrupt_samples"]) == ({"stale_index": 1}, 0)


def test_every_image_of_a_sample_is_decoded_and_counted_once(tmp_path):
    entries = [("a.jpg", JPEG), ("a.mask.png", b"no image"), ("b.jpg", JPEG), ("c.txt", b"alone")]
    result = report(
        "shardbench", write_tar(tmp_path / "a.tar", entries), *DECODE, "--repeats=3", expect=1
    )
    assert (result["samples"], result["raw_samples"], result["corrupt_samples"]) == (6, 9, 1)
    assert [(it["code"], it["key"]) for it in result["findings"]] == [("not_an_image", "a")]
    assert "some samples have no image" in result["loader_notes"][-1]


@pytest.mark.parametrize("is_foreign", [False, True])
@pytest.mark.parametrize("kind", TARGETS)
def test_every_format_feeds_the_loaders(photos, tmp_path, kind, is_foreign):
    other = tmp_path / "other"
    convert(photos, other, *TARGETS[kind], "--shards", "2")
    if is_foreign:
        shutil.rmtree(other / ".shardpack")
        (other / "manifest.json").unlink()
    result = report("shardbench", other, *DECODE)
    assert (result["samples"], result["shards_covered"]) == (12, 2)
    assert result["bytes"] == report("shardbench", other, *HOST)["bytes"]
    assert result["sample_bytes"] == pytest.approx(48 * 32 * 3 + 6, abs=1)


def test_another_tools_columns_feed_the_loaders(tmp_path):
    pixels = struct.pack("<3I", 3, 2, 3) + b"RGB" + bytes(18)
    row = {"text": b"one", "image": pixels, "label": struct.pack("<q", 7)}
    shard = mds({"text": "str", "image": "pil", "label": "int"}, [row] * 5)
    result = report("shardbench", write_tree(tmp_path / "in", {"a.mds": shard}), *DECODE)
    assert (result["samples"], result["sample_bytes"]) == (5, 18 + 3 + 1)


def test_a_pipe_feeds_the_loaders(photos):
    assert report("shardbench", "-", *DECODE, input=shards(photos)[0].read_bytes())["samples"] == 4


def test_the_parts_of_a_decoding_run_cover_each_shard_once(photos):
    results = [report("shardbench", photos, *DECODE, "--part", f"{n}/2") for n in range(2)]
    assert [(it["shards_covered"], it["samples"]) for it in results] == [(2, 8), (1, 4)]


def test_indexes_beyond_their_share_of_the_memory_go_to_a_file(tmp_path, unprivileged):
    for shard in range(10):
        names = [f"{shard}-{n}{'x' * 3000}.txt" for n in range(350)]
        write_tar(tmp_path / f"{shard}.tar", [(name, b"x") for name in names], tarfile.PAX_FORMAT)
    arguments = [tmp_path / "*.tar", *JOB, "--decode", "none", "--memory", "32M"]
    result = report("shardbench", *arguments, expect=None)
    assert (result["corrupt_samples"], result["loader"]["steps"]) == (0, 875)
    (tmp_path / "locked").mkdir(0o500)
    locked = {"env": os.environ | {"TMPDIR": str(tmp_path / "locked")}, "under": unprivileged}
    assert "locked" in report("shardbench", *arguments, expect=2, **locked)["error"]


@pytest.mark.usefixtures("local_disk")
@pytest.mark.parametrize("indexed", [True, False])
def test_loaders_read_from_the_disk_although_the_files_are_cached(
    tmp_path, output, inject, indexed
):
    files = {f"{n}.jpg": JPEG + bytes(200_000) for n in range(16)}
    pack(write_tree(tmp_path / "large", files), output, "--images", "trust", "--shards", "8")
    if not indexed:
        shutil.rmtree(output / ".shardpack")
    for under in ([], inject("fcntl", "error=EINVAL")):
        for shard in shards(output):
            shard.read_bytes()
        result = report("shardbench", output, *DECODE, "--repeats", "2", under=under)
        assert result["cache"] == "cold"
        assert ("was refused" in result["stages"][0]["detail"]) == bool(under)
    assert report("shardbench", output, *DECODE, "--cache", "warm")["cache"] == "warm"


def test_many_ranks_fit_few_descriptors_without_shuffling(tmp_path, output):
    pack(write_tree(tmp_path / "texts", {f"{n}.txt": b"x" for n in range(2048)}), output)
    many = ["--gpus", "256", "--batch", "1", "--step-time", "1h", "--duration", "1ms", *HOST]
    result = report("shardbench", output, *many, under=["prlimit", "--nofile=1024"], expect=None)
    assert (result["loader"]["ranks"], result["loader"]["shuffle"]) == (256, False)
    assert "shuffle=False" in result["loader_call"]
    assert "ulimit -n" in result["loader_notes"][0]


def test_loaders_that_cannot_fit_are_not_emulated_in_silence(tmp_path, output):
    pack(write_tree(tmp_path / "large", {f"{n}.bin": bytes(9 << 20) for n in range(8)}), output)
    done = run("shardbench", output, *JOB, "--memory", "32M", expect=None)
    assert done.returncode in (1, 3)
    assert (
        b"could not be emulated. Their Loaders do not fit in memory. Pass --memory" in done.stdout
    )
