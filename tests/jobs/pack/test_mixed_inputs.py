"""Shards, tables and datasets among pack's sources: no part is passed over in silence."""

import pytest

from harness import report, skipped, write_tar
from layouts import CONTENTS, pack_in, warnings_of, write_layout

LINES = "".join(f'{{"text": "line {number}"}}\n' for number in range(50))


@pytest.mark.parametrize("images", [1, 9])
@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("data.tfrecord", "shards_as_files"),
        ("deep/data/part-0.parquet", "shards_as_files"),
        ("shard.00000.mds", "shards_as_files"),
        ("data.mdb", "shards_as_files"),
        ("more.tar", "unopened_archives"),
    ],
)
def test_a_shard_beside_images_is_named(tmp_path, name, code, images):
    write_layout(tmp_path / "in", f"{{1..{images}}}.jpg {name}")
    warning = warnings_of(pack_in(tmp_path, "in"))[code]
    assert name in warning
    assert "shardpack convert" in warning


def test_tars_that_outweigh_the_images_are_refused(tmp_path):
    write_layout(tmp_path / "in", "1.jpg")
    write_tar(tmp_path / "in/000.tar", [("2.jpg", CONTENTS["jpg"])])
    assert "--archives open" in pack_in(tmp_path, "in", expect=2)["error"]
    assert pack_in(tmp_path, "in --archives open")["samples"] == 2


def test_a_folder_from_save_to_disk_is_named(tmp_path):
    write_layout(tmp_path / "in", "data-00000-of-00001.arrow state.json dataset_info.json")
    result = pack_in(tmp_path, "in")
    assert "To read them, use `shardpack convert`" in warnings_of(result)["shards_as_files"]
    assert result["suggestions"] == []


@pytest.mark.parametrize("name", ["corpus.jsonl", "c4.jsonl.zst", "rows.csv", "rows.json"])
def test_a_table_that_becomes_one_sample_is_named(tmp_path, name):
    write_layout(tmp_path, "", {name: LINES})
    result = pack_in(tmp_path, name)
    assert result["samples"] == 1
    assert name in warnings_of(result)["table_as_sample"]
    confirmed = pack_in(tmp_path, f"{name} --overwrite --require {result['fields'][0]}")
    assert warnings_of(confirmed) == {}


@pytest.mark.parametrize("files", ["s{1..20}.csv", "s{1..20}.json", "{1..3}.{jpg,json}"])
def test_small_files_that_are_one_sample_each_give_no_warning(tmp_path, files):
    write_layout(tmp_path / "in", files)
    assert warnings_of(pack_in(tmp_path, "in")) == {}


@pytest.mark.parametrize(
    ("name", "text", "option"),
    [
        ("captions.jsonl", '{"image": "1.jpg", "text": "a"}\n', "--table"),
        ("info.json", '{"1.jpg": "a", "2.jpg": "b"}', "--table"),
        ("meta/instances.json", "{}", "--coco"),
        ("gt.txt", "1.jpg 3\n", "--table"),
        ("obj.names", "cat\n", "--classes"),
    ],
)
def test_labels_beside_images_are_named(tmp_path, name, text, option):
    write_layout(tmp_path / "in", "{1..3}.jpg", {name: text})
    warning = warnings_of(pack_in(tmp_path, "in"))["unused_labels"]
    assert name in warning
    assert option in warning
    assert [line["path"] for line in skipped(tmp_path / "ds")] == [name]


def test_notes_and_settings_beside_images_are_only_listed(tmp_path):
    texts = {"config.json": '{"size": 224, "mean": 0.5}'}
    write_layout(tmp_path / "in", "{1..5}.jpg README.md LICENSE.txt notes.txt", texts)
    result = pack_in(tmp_path, "in")
    assert (warnings_of(result), result["skipped_by_reason"]) == ({}, {"no_image": 4})


def test_audio_among_images_is_named(tmp_path):
    write_layout(tmp_path / "in", "{1..3}.jpg a.wav")
    assert "--require wav" in warnings_of(pack_in(tmp_path, "in"))["skipped_recordings"]
    assert pack_in(tmp_path, "in --require wav --overwrite")["fields"] == ["wav"]


def test_a_dataset_without_images_gets_no_advice_about_images(tmp_path):
    write_layout(tmp_path / "in", "{1..3}.wav all.txt")
    assert "--images" not in warnings_of(pack_in(tmp_path, "in"))["mixed_fields"]


@pytest.mark.parametrize("arguments", ["old/train-000000.tar", "old --archives open"])
def test_packing_the_shards_of_a_dataset_says_that_its_class_names_are_lost(tmp_path, arguments):
    write_layout(tmp_path / "in", "{cat,dog}/1.jpg")
    pack_in(tmp_path, "in --labels dirs --shards 1")
    (tmp_path / "ds").rename(tmp_path / "old")
    assert "shardpack convert old" in warnings_of(pack_in(tmp_path, arguments))["dataset_as_source"]


def test_a_limit_of_all_samples_also_covers_rows_without_a_file(tmp_path):
    table = "id,label\n" + "".join(f"s{number},cat\n" for number in range(300))
    write_layout(tmp_path, "in/s{0..2}.jpg", {"labels.csv": table})
    assert "--max-skipped" in pack_in(tmp_path, "in --table labels.csv", expect=1)["error"]
    result = pack_in(tmp_path, "in --table labels.csv --max-skipped 100%")
    assert (result["samples"], result["skipped_by_reason"]) == (3, {"no_file": 297})


def test_a_check_tells_the_fields_of_a_foreign_tar(tmp_path):
    shard = write_tar(tmp_path / "a.tar", [("0.input.jpg", CONTENTS["jpg"]), ("0.out.txt", b"a")])
    assert report("shardcheck", shard)["fields"] == ["input.jpg", "out.txt"]
