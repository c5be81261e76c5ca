"""Arrow's IPC formats as inputs, and the folders in which Hugging Face keeps them."""

import json
import random
import shutil

import pyarrow
import pytest
from pyarrow import ipc, parquet

from foreign import codes, messages
from harness import convert, errors, report, samples
from images import encoded, photograph

JPEG = encoded(photograph((16, 16)), "JPEG")
FEATURES = {"info": {"features": {"label": {"names": ["cat", "dog"], "_type": "ClassLabel"}}}}


def table(numbers):
    columns = {
        "image": [{"bytes": JPEG + b"%d" % n, "path": None} for n in numbers],
        "label": [n % 2 for n in numbers],
        "text": pyarrow.array([f"{n}" for n in numbers]).dictionary_encode(),
        "box": [[n, 0.5] for n in numbers],
    }
    return pyarrow.table(columns, metadata={"huggingface": json.dumps(FEATURES)})


def write_arrow(path, numbers, writer=ipc.new_stream, batch=3, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = table(numbers)
    with writer(str(path), rows.schema, options=ipc.IpcWriteOptions(**options)) as out:
        out.write_table(rows, max_chunksize=batch)
    return path


def save(folder, files, **state):
    """As save_to_disk does. `files` gives the rows of each."""
    for name, numbers in files.items():
        write_arrow(folder / name, numbers)
    state["_data_files"] = [{"filename": name} for name in files]
    (folder / "state.json").write_text(json.dumps(state))
    (folder / "dataset_info.json").write_text("{}")
    return folder


def save_splits(folder, splits):
    for number, split in enumerate(splits):
        save(folder / split, {"data-00000-of-00001.arrow": [number]}, _split="train")
    (folder / "dataset_dict.json").write_text(json.dumps({"splits": splits}))
    return folder


def numbers_in(dataset, split=""):
    return [int(fields["txt"]) for fields in samples(dataset, split).values()]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.arrow", {}),
        ("a.arrow", {"use_legacy_format": True, "batch": 1000}),
        ("a.arrow", {"writer": ipc.new_file, "compression": "zstd"}),
        ("a.feather", {"writer": ipc.new_file, "compression": "lz4", "batch": 1000}),
    ],
)
def test_every_tool_reads_the_same_samples_as_from_parquet(tmp_path, output, name, options):
    source = write_arrow(tmp_path / name, range(200), **options)
    parquet.write_table(table(range(200)), tmp_path / "a.parquet")
    convert(tmp_path / "a.parquet", tmp_path / "expected")
    result = convert(source, output)
    assert (result["classes"], codes(result)) == (["cat", "dog"], set())
    assert samples(output) == samples(tmp_path / "expected")
    assert report("shardcheck", source)["samples"] == 200
    assert report("shardbench", source)["samples"] == 200
    assert report("shardpack", "unpack", source, "-o", tmp_path / "files")["samples"] == 200
    assert codes(report("shardpack", "repair", source, "-o", tmp_path / "b")) == {"changed_format"}
    assert samples(tmp_path / "b") == samples(output)


def test_state_json_gives_the_files_and_their_order(tmp_path, output):
    source = save(tmp_path / "in", {"data-b.arrow": [0, 1], "data-a.arrow": [2]})
    write_arrow(source / "cache-0123456789abcdef.arrow", [7])
    assert codes(convert(source, output, "--shards", "1")) == set()
    assert numbers_in(output) == [0, 1, 2]
    assert convert(sorted(source.iterdir()), tmp_path / "globbed")["samples"] == 3

    write_arrow(source / "old.arrow", [8])
    result = convert(source, tmp_path / "again")
    assert (result["samples"], "old.arrow" in messages(result, "unread_shards")) == (3, True)
    (source / "data-a.arrow").unlink()
    assert [it["code"] for it in errors(source)] == ["missing_shard"]


@pytest.mark.parametrize("given", ["", "data.arrow"])
def test_an_indices_file_is_refused(tmp_path, output, given):
    indices = [{"filename": "indices.arrow"}]
    source = save(tmp_path / "in", {"data.arrow": [0, 1]}, _indices_data_files=indices)
    assert "flatten_indices" in convert(source / given, output, expect=2)["error"]


@pytest.mark.parametrize("state", ['{"_data_fi', '{"_data_files": [{"filename": "../a.arrow"}]}'])
def test_a_damaged_state_is_an_error(tmp_path, output, state):
    (save(tmp_path / "in", {"a.arrow": [0]}) / "state.json").write_text(state)
    assert "state.json" in convert(tmp_path / "in", output, expect=1)["error"]


def test_dataset_dict_gives_the_splits(tmp_path, output):
    names = ["train", "validation", "test_matched", "test_mismatched", "unsupervised"]
    source = save_splits(tmp_path / "in", names)
    assert codes(convert(source, output)) == set()
    for number, split in enumerate(["train", "val", *names[2:]]):
        assert numbers_in(output, split + "-") == [number]
    convert(source / "unsupervised", tmp_path / "one")
    assert numbers_in(tmp_path / "one", "unsupervised") == [4]


def test_a_lost_or_unlisted_split_is_reported(tmp_path, output):
    source = save_splits(tmp_path / "in", ["train", "test"])
    (source / "test/data-00000-of-00001.arrow").unlink()
    assert [it["code"] for it in errors(source)] == ["missing_shard"]
    shutil.rmtree(source / "test")
    save(source / "val", {"data-00000-of-00001.arrow": [5]})
    assert {"partial", "split_list"} <= codes(convert(source, output))


@pytest.mark.parametrize(
    ("folder", "stated", "split"),
    [("digits", "test[:10%]", "test"), ("val", "train", "val"), ("digits", None, "train")],
)
def test_one_saved_split_keeps_its_name(tmp_path, output, folder, stated, split):
    convert(save(tmp_path / folder, {"data-00000-of-00001.arrow": [1]}, _split=stated), output)
    assert numbers_in(output, split) == [1]


def test_the_download_cache_gives_splits_and_counts(tmp_path, output):
    source = tmp_path / "in"
    write_arrow(source / "my_eval-train-00000-of-00002.arrow", [0, 1])
    write_arrow(source / "my_eval-train-00001-of-00002.arrow", [2])
    write_arrow(source / "my_eval-extra.arrow", [3])
    splits = {
        "train": {"name": "train", "num_examples": 3, "shard_lengths": [2, 1]},
        "extra": {"name": "extra", "num_examples": 1},
    }
    info = {"dataset_name": "my_eval", "splits": splits}
    (source / "dataset_info.json").write_text(json.dumps(info))
    assert codes(convert(source, output)) == set()
    assert (numbers_in(output, "train"), numbers_in(output, "extra")) == ([0, 1, 2], [3])
    write_arrow(source / "my_eval-extra.arrow", [3, 4])
    assert [it["code"] for it in errors(source)] == ["count_mismatch"]


def message_ends(stream):
    reader = pyarrow.BufferReader(stream)
    return [reader.tell() for _ in ipc.MessageReader.open_stream(reader)]


@pytest.mark.parametrize("writer", [ipc.new_stream, ipc.new_file])
def test_every_cut_is_found_and_repair_saves_the_whole_batches(tmp_path, output, writer):
    path = write_arrow(tmp_path / "a.arrow", range(9), writer)
    whole = path.read_bytes()
    start = 8 if writer is ipc.new_file else 0
    ends = [start + end for end in message_ends(whole[start:])]
    for size in {end + more for end in ends for more in (-20, 0, 2, 4, 7)} | {3, len(whole) - 1}:
        path.write_bytes(whole[:size])
        assert [it["code"] for it in errors(path)] == ["truncated"], size
    path.write_bytes(whole[: ends[-2]])
    assert "truncated" in convert(path, output, expect=1)["error"]
    report("shardpack", "repair", path, "-o", output)
    assert numbers_in(output) == list(range(6))


def test_zeros_or_a_second_stream_are_not_taken_for_the_end(tmp_path):
    path = write_arrow(tmp_path / "a.arrow", range(9))
    whole = path.read_bytes()
    for content in (whole + whole, whole[: message_ends(whole)[-2]].ljust(len(whole), b"\0")):
        path.write_bytes(content)
        assert "follow the end of the stream" in errors(path)[0]["message"]


def test_an_invalid_batch_costs_only_its_rows(tmp_path, output):
    rows = pyarrow.table({"text": ["0", "1", "BAD", "3", "4"]})
    with ipc.new_stream(str(path := tmp_path / "a.arrow"), rows.schema) as out:
        out.write_table(rows, max_chunksize=2)
    path.write_bytes(path.read_bytes().replace(b"BAD", b"\xff\xff\xff"))
    assert {it["code"] for it in errors(path)} == {"bad_record"}
    assert report("shardpack", "repair", path, "-o", output)["skipped"] == 2
    assert numbers_in(output) == [0, 1, 4]


@pytest.mark.parametrize("writer", [ipc.new_stream, ipc.new_file])
def test_changed_bytes_never_crash_or_lose_rows_silently(tmp_path, writer):
    path = write_arrow(tmp_path / "a.arrow", range(2), writer, batch=1)
    whole, rng = path.read_bytes(), random.Random(0)
    for at in rng.sample(range(len(whole)), 40):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << rng.randrange(8)]) + whole[at + 1 :])
        result = report("shardcheck", path, expect=None)
        assert not result.get("ok") or result["samples"] == 2, at


def test_a_batch_larger_than_the_memory_is_refused(tmp_path):
    rows = pyarrow.table({"bin": [bytes(1 << 20)] * 70})
    with ipc.new_stream(str(path := tmp_path / "a.arrow"), rows.schema) as out:
        out.write_table(rows)
    assert "--memory" in report("shardcheck", path, "--memory", "64M", expect=2)["error"]
    assert report("shardcheck", path, "--memory", "128M")["samples"] == 70


def test_feather_1_is_refused(tmp_path, output):
    (tmp_path / "a.feather").write_bytes(b"FEA1" + bytes(100))
    assert "version 1" in convert(tmp_path / "a.feather", output, expect=2)["error"]


@pytest.mark.parametrize("name", ["arrow", "recordio", "lmdb"])
def test_a_format_that_is_only_read_is_not_offered(dataset, tmp_path, name):
    error = convert(dataset, tmp_path / "b", "--to", name, expect=2)["error"]
    assert "parquet" in error
    assert not (tmp_path / "b").exists()
