"""Splits that tables show: followed with --split-column, and otherwise warned of."""

import json

import pytest

from harness import pack, refusal, report, samples, write_tree


@pytest.fixture
def files(tmp_path):
    return write_tree(tmp_path / "in", {f"{n}.bin": b"%d" % n for n in range(4)})


def table(column, cells):
    return "".join([f"path,{column}\n", *(f"{n}.bin,{c}\n" for n, c in enumerate(cells))]).encode()


def splits(dataset):
    names = {path.name.rpartition("-")[0] for path in dataset.glob("*.tar")}
    return {name: "".join(sorted(samples(dataset, f"{name}-"))) for name in names}


def warnings_of(result):
    return [f for f in result["findings"] if f["code"] == "merged_table_splits"]


@pytest.mark.parametrize(
    ("content", "column", "expected"),
    [
        (
            table("Usage", ["Train", " TRAIN", "Public Test", "x"]),
            "usage",
            {"train": "01", "public_test": "2", "x": "3"},
        ),
        (b"0.bin 0\n1.bin 0\n2.bin 1\n3.bin 2\n", "2", {"0": "01", "1": "2", "2": "3"}),
        (table("fold", ["1.0", "1", "2", "2"]), "fold", {"1": "01", "2": "23"}),
        (
            json.dumps({f"{n}.bin": {"ok": n < 3} for n in range(4)}).encode(),
            "ok",
            {"true": "012", "false": "3"},
        ),
    ],
    ids=["words", "list", "numbers", "json"],
)
def test_any_word_is_a_split(files, output, content, column, expected):
    result = pack(files, output, "--table", "-", "--split-column", column, input=content)
    assert splits(output) == expected
    assert (result["fields"], warnings_of(result)) == (["bin"], [])


def test_a_sample_without_one_split_is_skipped(files, output):
    content = table("split", ["train", "", "test", "test"]) + b"3.bin,train\n"
    result = pack(files, output, "--table", "-", "--split-column", "split", input=content)
    assert splits(output) == {"train": "0", "test": "2"}
    assert result["skipped_by_reason"] == {"no_split": 1, "repeated_row": 1}


def test_val_draws_from_the_training_rows_what_it_draws_without_a_table(tmp_path, output):
    source = write_tree(tmp_path / "in", {f"{n}.bin": b"" for n in range(60)})
    pack(source, tmp_path / "plain", "--val", "30%")
    write_tree(
        source, {"metadata.csv": table("s", ["train", "test"] * 30).replace(b"path", b"file_name")}
    )
    pack(source, output, "--split-column", "s", "--val", "30%")
    drawn = {key for key in samples(tmp_path / "plain", "val") if int(key) % 2 == 0}
    assert set(samples(output, "val")) == drawn
    assert len(samples(output, "test")) == 30


@pytest.mark.parametrize(
    ("cells", "options", "words"),
    [
        (["a/b"] * 4, "--table - --split-column s", "line"),
        (["val"] * 4, "--table - --split-column s --val 10%", "--val"),
        (["a"] * 4, "--table - --split-column other", "no column 'other'"),
        (["a"] * 4, "--table - --split-column s --split b", "--split-column"),
        (["a"] * 4, "--table - --split-column s --splits dirs", "--split-column"),
        (["a"] * 4, "--split-column s", "needs a table"),
    ],
)
def test_what_cannot_be_followed_is_refused(files, output, cells, options, words):
    assert words in refusal(files, output, *options.split(), input=table("s", cells), expect=2)


@pytest.mark.parametrize(
    ("column", "cells", "options", "warns"),
    [
        ("data set", "train train valid test", "", True),
        ("is_train", "1 1 0 0", "", True),
        ("isTrain", "True True False False", "", True),
        ("phase", "trainval trainval PublicTest test", "", True),
        ("split", "train train test test", "--column split=split.txt", True),
        ("Fold", "0 1 2 3", "--column *=-", True),
        ("group", "TRAIN TRAIN TEST TEST", "--val 50%", True),
        ("split", "test test test test", "", True),
        ("split", "test test test test", "--split test", False),
        ("split", "train train train train", "", False),
        ("split", "train train test test", "--include [01].bin", False),
        ("fold", "0 1 2 3", "--column fold=fold.txt", False),
        ("vehicle", "train train train bus", "", False),
    ],
)
def test_a_column_of_splits_is_not_merged_in_silence(files, output, column, cells, options, warns):
    content = table(column, cells.split())
    found = warnings_of(pack(files, output, "--table", "-", *options.split(), input=content))
    assert len(found) == warns
    assert all("--split-column" in f["message"] and column in f["message"] for f in found)


@pytest.mark.parametrize("option", ["--table", "--coco"])
def test_tables_named_for_splits_are_not_merged_in_silence(files, output, tmp_path, option):
    for name, numbers in {"a_train.json": (0, 1), "a_val.json": (2, 3)}.items():
        images = [{"id": n, "file_name": f"{n}.bin"} for n in numbers]
        (tmp_path / name).write_text(json.dumps({"images": images}))
    train, val = ([option, tmp_path / f"a_{split}.json"] for split in ("train", "val"))
    (warning,) = warnings_of(pack(files, output, *train, *val, "--dry-run"))
    advice = "--split val --max-skipped 100%"
    assert warning["message"].endswith(advice)

    assert not warnings_of(pack(files, output, *train, "--max-skipped", "100%"))
    report("shardpack", "add", output, files, *val, *advice.split())
    assert splits(output) == {"train": "01", "val": "23"}


def test_tables_that_agree_with_the_folders_get_no_warning(tmp_path, output):
    source = write_tree(tmp_path / "in", {"train/0.bin": b"0", "test/1.bin": b"1"})
    write_tree(tmp_path, {"train.csv": b"path,set\n0.bin,a", "test.csv": b"path,set\n1.bin,b"})
    tables = ["--table", tmp_path / "train.csv", "--table", tmp_path / "test.csv"]
    assert not warnings_of(pack(source, output, *tables, "--splits", "dirs"))
