"""add gives new samples the dataset's numbers for their classes, or says why it is not sure."""

import pytest

from edits import add
from harness import convert, pack, read_tree, samples, write_tree


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(tmp_path, keys, **texts):
    files = {f"{key}.bin": b"" for key in keys.split()}
    write_tree(tmp_path, files | {f"{name}.txt": text.encode() for name, text in texts.items()})


def warnings(result):
    return [found["code"] for found in result["findings"] if found["severity"] == "warning"]


def labels(dataset, split="test"):
    return {key: int(fields["cls"]) for key, fields in samples(dataset, split).items()}


@pytest.mark.parametrize("is_converted", [False, True])
@pytest.mark.parametrize("splits", [False, True])
def test_numbered_folders_find_the_ids_of_the_list(tmp_path, splits, is_converted):
    old = "old/train" if splits else "old"
    write(tmp_path, f"{old}/0/a {old}/1/b new/0/c new/2/d", classes="0 zero\n1 one\n2 two\n")
    pack("old", "ds", "--labels", "dirs", "--classes", "classes.txt", *["--splits=dirs"] * splits)
    dataset = tmp_path / "ds"
    if is_converted:
        convert(dataset, dataset := tmp_path / "converted")
    assert add(dataset, "new", "--split", "test", "--strict")["classes"] == ["zero", "one", "two"]
    assert labels(dataset) == {"0/c": 0, "2/d": 2}


@pytest.mark.parametrize("options", [[], ["--classes", "classes.txt"]])
def test_numbered_folders_are_not_taken_for_positions(tmp_path, options):
    write(tmp_path, "old/cat/a old/dog/b new/1/c", classes="cat\ndog\n", ids="1,cat\n2,dog\n")
    pack("old", "ds", "--labels", "dirs", *options)
    assert warnings(add("ds", "new", "--split", "test", "--dry-run")) == ["new_classes"]
    add("ds", "new", "--split", "test", "--classes", "ids.txt", "--strict")
    assert labels(tmp_path / "ds") == {"1/c": 0}


def test_classes_that_the_list_left_out_are_reported(tmp_path):
    write(tmp_path, "old/yes/a old/no/b new/no/c new/cat/d", few="yes\nno\n", all="cat\nno\nyes\n")
    pack("old", "ds", "--labels", "dirs", "--classes", "few.txt")
    dry = ["ds", "new", "--split", "test", "--dry-run"]
    assert warnings(add(*dry)) == ["new_classes"]
    assert add(*dry, "--classes", "all.txt", "--strict")["classes"] == ["yes", "no", "cat"]
    assert add(*dry[:-1], "--classes", "few.txt")["classes"] == ["yes", "no"]
    assert labels(tmp_path / "ds") == {"no/c": 1}


def test_a_list_with_other_names_is_reported(tmp_path):
    write(tmp_path, "old/0/a old/1/b new/0/c", classes="0 zero\n1 one\n")
    pack("old", "ds", "--labels", "dirs")
    assert warnings(add("ds", "new", "--split=test", "--classes", "classes.txt")) == ["new_classes"]


def test_numbers_are_not_taken_for_sorted_names_in_silence(tmp_path):
    write(tmp_path, "old/dog/a old/cow/b new/c new/d", rows="c.bin 0\nd.bin 1\n", ids="dog\ncow\n")
    pack("old", "ds", "--labels", "dirs")
    command = ["ds", "new", "--table", "rows.txt", "--column", "2=cls", "--split", "test"]
    assert warnings(add(*command, "--dry-run")) == ["unnamed_labels"]
    add(*command, "--classes", "ids.txt", "--strict")
    assert labels(tmp_path / "ds") == {"c": 1, "d": 0}
    assert add(*command, "--classes", "ids.txt", "--resume")["was_finished"]


def test_the_advice_for_labels_that_count_from_one_works(tmp_path):
    write(tmp_path, "old/cat/a old/dog/b new/c new/d", rows="c.bin 1\nd.bin 2\n")
    write(tmp_path, "", ids="1 cat\n2 dog\n")
    pack("old", "ds", "--labels", "dirs")
    command = ["ds", "new", "--table", "rows.txt", "--column", "2=cls", "--split", "test"]
    assert "--classes" in add(*command, expect=1)["error"]
    assert add(*command, "--classes", "ids.txt", "--strict")["classes"] == ["cat", "dog"]
    assert labels(tmp_path / "ds") == {"c": 0, "d": 1}


def test_numbers_of_the_same_list_need_no_warning(tmp_path):
    write(tmp_path, "old/a old/b new/c", old="a.bin 0\nb.bin 1\n", new="c.bin 1\n", ids="z\ny\n")
    pack("old", "ds", "--table", "old.txt", "--classes", "ids.txt")
    add("ds", "new", "--table", "new.txt", "--split", "test", "--strict")
    assert labels(tmp_path / "ds") == {"c": 1}


def test_labels_in_files_are_never_renumbered(tmp_path):
    write(tmp_path, "old/a old/b new/c", rows="a.bin dog\nb.bin cow\n")
    write(tmp_path, "", same="cow\ndog\n", other="dog\ncow\n")
    write_tree(tmp_path, {"new/c.cls": b"0"})
    pack("old", "ds", "--table", "rows.txt", "--column", "2=cls")
    before = read_tree(tmp_path / "ds")
    assert warnings(add("ds", "new", "--split=test", "--dry-run")) == ["unnamed_labels"]
    assert "renumbered" in add("ds", "new", "--classes", "other.txt", expect=1)["error"]
    assert read_tree(tmp_path / "ds") == before
    add("ds", "new", "--split=test", "--classes", "same.txt", "--strict")
    assert labels(tmp_path / "ds") == {"c": 0}


@pytest.mark.parametrize(("split", "found"), [("train", []), ("test", ["unshared_classes"])])
def test_a_new_class_needs_a_training_sample(tmp_path, split, found):
    write(tmp_path, "old/cat/a old/dog/b new/eel/c")
    pack("old", "ds", "--labels", "dirs")
    assert warnings(add("ds", "new", "--split", split)) == found


def test_a_class_that_a_remembered_filter_empties_is_reported(tmp_path):
    write(tmp_path, "old/bed/x/a old/desk/x/b new/bed/x/c new/sofa/d")
    pack("old", "ds", "--labels", "dirs", "--include", "*/x/*")
    assert warnings(add("ds", "new", "--dry-run")) == ["empty_class"]
    assert add("ds", "new", "--exclude=sofa", "--dry-run", "--strict")["classes"] == ["bed", "desk"]
    assert add("ds", "new", "--include", "*", "--strict")["added"] == 2
