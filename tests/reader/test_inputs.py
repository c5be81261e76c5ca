"""Every tool takes an input in the same way, and passes over no part of it in silence."""

import gzip
import json

import pytest

from foreign import codes, messages, write_mds, write_shards, write_tfds
from harness import convert, errors, flip, keys, pack, report, samples, skipped, write_tree
from images import tiny
from records import tfrecord

JPEG = tiny("JPEG")


def every_tool(source, tmp_path, **options):
    """The results of convert, unpack, repair, check and bench."""
    writers = [
        report("shardpack", command, source, "-o", tmp_path / command, **options)
        for command in ("convert", "unpack", "repair")
    ]
    return [*writers, *(report(tool, source, **options) for tool in ("shardcheck", "shardbench"))]


@pytest.mark.parametrize(
    "names",
    [
        ["a.tar", "b.tar"],
        ["data/000.tar", "data/001.tar"],
        ["en/1.0.0/a-00000-of-00002", "en/1.0.0/a-00001-of-00002"],
        ["0/part-0.tfrecord", "1/part-0.tfrecord"],
        ["gpu0-000.tar", "gpu1-000.tar"],
        ["n01440764.tar", "n01443537.tar"],
    ],
    ids=lambda names: names[0],
)
def test_shards_are_found_at_any_depth_without_a_warning(tmp_path, names):
    source = write_shards(tmp_path / "in", names)
    write_tree(source, {"README.md": b"", ".gitattributes": b"", ".git/lfs/x.tar": b""})
    for result in every_tool(source, tmp_path):
        # repair warns that it renames the columns of any TFRecord from another tool.
        assert (result["samples"], codes(result) - {"changed_columns"}) == (2, set())
        assert "3 side files" in messages(result, "side_files")


@pytest.mark.parametrize(
    ("other", "code"),
    [
        ("notes.txt", "unread_files"),
        ("deep/er/x.bin", "unread_files"),
        ("labels.csv", "unread_files"),
        ("000.json", "unread_files"),
        ("metadata.parquet", "unread_files"),
        ("val/000.tar", "unread_shards"),
        ("b.tfrecord", "unread_shards"),
        ("b.arrow", "unread_shards"),
    ],
)
def test_what_lies_beside_shards_is_counted(tmp_path, output, other, code):
    source = write_tree(write_shards(tmp_path / "in", ["000.tar"]), {other: b"x"})
    for result in [*every_tool(source, tmp_path), report("shardpack", "index", source)]:
        assert (result["samples"], codes(result)) == (1, {code})
        assert other.rpartition("/")[2] in messages(result, code)
    assert codes(convert(source, output)) in ({"unread_files"}, {"unread_shards"})  # once indexed
    assert codes(convert(source / "000.tar", output, "--overwrite")) == set()


def test_img2datasets_tables_are_side_files_also_after_indexing(tmp_path, output):
    source = write_shards(tmp_path / "in", ["00000.tar"])
    write_tree(source, {"00000.parquet": b"PAR1", "00000_stats.json": b'{"successes": 1}'})
    assert codes(report("shardpack", "index", source)) == set()
    assert codes(report("shardcheck", source)) == codes(convert(source, output)) == set()


def test_a_tar_that_img2dataset_recorded_as_empty_is_no_fault(tmp_path, output):
    source = write_shards(tmp_path / "in", ["00000.tar"])
    write_tree(source, {"00001.tar": bytes(10240)})
    assert [error["code"] for error in errors(source)] == ["empty_shard"]
    write_tree(source, {"00001_stats.json": b'{"successes": 0}'})
    for _ in range(2):
        results = [report(tool, source) for tool in ("shardcheck", "shardbench")]
        results += [convert(source, output, "--overwrite"), report("shardpack", "index", source)]
        assert [(result["samples"], codes(result)) for result in results] == [(1, set())] * 4


@pytest.mark.parametrize(
    ("names", "index", "cause"),
    [
        (["chunk-0-0.bin"], {"chunks": [{"chunk_bytes": 600}]}, "litdata"),
        (["shard.00000.json", "shard.00000.json.meta"], {"shards": [{"raw_meta": {}}]}, "MosaicML"),
        (["shard.00000.csv", "shard.00000.csv.meta"], {"shards": [{"raw_meta": {}}]}, "MosaicML"),
    ],
)
def test_an_unsupported_format_is_told_by_its_index(tmp_path, output, names, index, cause):
    files = dict.fromkeys(names, b"x" * 600) | {"index.json": json.dumps(index).encode()}
    source = write_tree(tmp_path / "in/train", files)
    for named in (source.parent, source, source / names[0], source / "*"):
        assert cause in convert(named, output, expect=2)["error"]


def test_many_loose_files_outweigh_a_shard_only_if_it_lies_deeper(tmp_path, output):
    images = {f"cats/{n}.jpg": JPEG for n in range(20)}
    deep = write_tree(write_shards(tmp_path / "deep", ["old/a.tar"]), images)
    result = convert(deep, output)
    assert "cats/19" in keys(output)
    assert "unopened_archives" in codes(result)
    top = write_tree(write_shards(tmp_path / "top", ["a.tar"]), images)
    assert "20 loose files" in messages(convert(top, output, "--overwrite"), "unread_files")


def test_what_a_shell_makes_of_a_star_is_taken_as_the_folder(tmp_path, output):
    source = write_shards(tmp_path / "in", ["a.tar", "b.tar"])
    write_tree(source, {"README.md": b"", "x.wav": b"", "x.csv": b"a,b"})
    result = convert(sorted(source.iterdir()), output)
    assert (result["samples"], codes(result)) == (2, {"unread_files"})


def test_links_are_followed_and_each_folder_is_read_once(tmp_path, output):
    elsewhere = write_shards(tmp_path / "elsewhere", ["a.tfrecord"])
    source = write_tree(tmp_path / "in", {"README.md": b""})
    for name, target in {"en": elsewhere, "english": elsewhere, "loop": source}.items():
        (source / name).symlink_to(target)
    assert convert(source, output)["samples"] == 1


def test_a_named_audio_file_is_no_damaged_tar(tmp_path):
    write_tree(tmp_path, {"a.wav": b""})
    assert report("shardcheck", tmp_path / "a.wav", expect=None)["kind"] == "files"


def test_datasets_in_subfolders_are_read_by_their_manifests(tmp_path, output):
    for split in ("train", "val"):
        source = write_tree(tmp_path / split, {f"cat/{split}.txt": b"x"})
        pack(source, tmp_path / "both" / split, "--labels", "dirs", "--split", split)
    result = convert(tmp_path / "both", output)
    assert (result["classes"], codes(result)) == (["cat"], set())
    assert list(samples(output, "val")) == ["cat/val"]
    assert report("shardcheck", tmp_path / "both")["coverage"] == "full"


def test_nested_mds_is_read_once_with_or_without_a_merged_index(tmp_path, output):
    source = tmp_path / "in"
    entries = []
    for worker in "01":
        (entry,) = write_mds(source / worker, [[worker.encode()]])
        entry["raw_data"]["basename"] = f"{worker}/shard.00000.mds"
        entries.append(entry)
    for _ in range(2):
        assert codes(convert(source, output, "--overwrite")) == set()
        assert [fields["txt"] for fields in samples(output).values()] == [b"0", b"1"]
        (source / "index.json").write_text(json.dumps({"shards": entries, "version": 2}))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("train/data-00000-of-00001.avro", "Avro"),
        ("a-train.array_record-00000-of-00001", "ArrayRecord"),
        ("db/data.lance", "Lance"),
    ],
)
def test_an_unsupported_format_is_refused_by_name(tmp_path, name, cause):
    source = write_tree(tmp_path / "in", {name: b"x" * 600, "dataset_dict.json": b"{}"})
    for named in (source, source / name):
        assert all(cause in result["error"] for result in every_tool(named, tmp_path, expect=2))


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz", "a.json.gz", "a.json", "a.csv"])
def test_rows_of_text_are_not_called_damaged(tmp_path, output, name):
    rows = b'{"text": "a"}\n' * 100
    source = write_tree(tmp_path / "in", {name: gzip.compress(rows) if "gz" in name else rows})
    assert "shardpack convert" in report("shardcheck", source / name, expect=2)["error"]
    assert convert(source / name, output)["samples"] == 100


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1/a.tar", "gs://127.0.0.1/{0..1}.tar", "a.tar::gs://127.0.0.1/b.tar"]
)
def test_a_url_is_never_a_local_path(tmp_path, url):
    write_shards(tmp_path, ["a.tar", "ftp:/127.0.0.1/a.tar", "gs:/127.0.0.1/0.tar"])
    results = every_tool(url, tmp_path, expect=2, cwd=tmp_path)
    results.append(report("shardpack", "index", url, expect=2, cwd=tmp_path))
    assert all("URL" in result["error"] for result in results)


@pytest.mark.parametrize("pattern", ["a-{:05}-of-00004", "a.tfrecord-{}-of-4", "a_{}_of_4.tar"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_gap_in_a_series_with_a_total_is_an_error(tmp_path, output, pattern, first):
    names = [pattern.format(first + n) for n in range(4)]
    source = write_shards(tmp_path / "in", names)
    assert codes(report("shardcheck", source)) == set()
    assert codes(convert([source / name for name in names[:2]], output)) == set()
    (source / names[1]).unlink()
    for named in (source, source / "a*"):
        assert [error["shard"] for error in errors(named)] == [names[1]]
        assert names[1] in convert(named, output, "--overwrite", expect=1)["error"]
    assert codes(convert(sorted(source.iterdir()), output, "--overwrite")) == {"partial"}
    assert report("shardpack", "repair", source, "-o", tmp_path / "saved")["samples"] == 3
    assert [skip["path"] for skip in skipped(tmp_path / "saved")] == [names[1]]


def test_the_first_shards_of_a_series_are_converted_with_a_warning(tmp_path, output):
    source = write_shards(tmp_path / "in", ["a-00000-of-01024", "a-00001-of-01024"])
    assert "1,022 of its 1,024" in messages(convert(source, output), "missing_shard")
    assert [error["code"] for error in errors(source)] == ["missing_shard"]


@pytest.mark.parametrize(
    ("names", "code"),
    [
        (["000.tar", "001.tar", "003.tar"], "numbering_gap"),
        (["a-0-of-1.tar", "a-0-of-2.tar", "a-1-of-2.tar"], "mixed_shard_sets"),
        (["2019.tar", "2021.tar"], None),
    ],
)
def test_other_oddities_of_numbering_get_a_warning(tmp_path, names, code):
    assert codes(report("shardcheck", write_shards(tmp_path, names))) == {code} - {None}


def test_tfds_shards_are_held_to_their_lengths(tmp_path, output):
    rows = [{"label": 0}, {"label": 1}]
    source = write_tfds(tmp_path / "in", {"train": [rows, rows], "extra": [rows]})
    assert codes(convert(source, output)) == set()
    assert (len(samples(output, "train")), len(samples(output, "extra"))) == (4, 2)
    (source / "beans-extra.tfrecord-00000-of-00001").unlink()
    assert "extra" in messages(report("shardcheck", source), "partial")
    last = source / "beans-train.tfrecord-00001-of-00002"
    last.write_bytes(tfrecord(rows[:1]))
    assert [error["code"] for error in errors(last)] == ["count_mismatch"]
    convert(source, output, "--overwrite", expect=1)
    last.unlink()
    assert "2 samples" in convert(source, output, "--overwrite", expect=1)["error"]


@pytest.mark.parametrize("algorithm", ["md5", "sha1", "sha256", "sha3_512"])
@pytest.mark.parametrize("is_compressed", [False, True])
def test_mds_shards_are_held_to_their_hashes(tmp_path, output, algorithm, is_compressed):
    source = tmp_path / "in"
    write_mds(source, [[b"first", b"second"], [b"third"]], algorithm)
    shard = source / "shard.00000.mds"
    assert codes(report("shardcheck", source)) == set()
    flip(shard, -1)
    if is_compressed:
        index = json.loads((source / "index.json").read_text())
        packed = gzip.compress(shard.read_bytes())
        index["shards"][0]["zip_data"] = {"basename": shard.name + ".gz", "bytes": len(packed)}
        write_tree(source, {"index.json": json.dumps(index).encode(), shard.name + ".gz": packed})
        shard.unlink()
        shard = source / (shard.name + ".gz")
    for named in (source, shard):
        assert [error["code"] for error in errors(named)] == ["checksum_mismatch"]
        assert algorithm in convert(named, output, expect=1)["error"]
    report("shardpack", "unpack", source, "-o", tmp_path / "files", expect=1)
    result = report("shardpack", "repair", source, "-o", output)
    assert result["samples"] == 1
    assert sum(skip["reason"] == "damaged" for skip in skipped(output)) == 2


def test_a_hash_that_cannot_be_computed_is_named(tmp_path):
    write_mds(tmp_path, [[b"a"]], "blake2b")
    assert "blake2b" in messages(report("shardcheck", tmp_path), "unverified_hash")
