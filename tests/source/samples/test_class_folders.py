"""Folders that --labels dirs would number wrongly, or should not take for classes."""

import shutil

import pytest

from harness import samples, skipped
from layouts import expand, pack_in, warnings_of, write_layout


def labels(dataset):
    return {key.split("/")[-2]: int(sample["cls"]) for key, sample in samples(dataset).items()}


@pytest.mark.parametrize("folders", ["{0..11}", "class_{0..11}", "{1..12}.bird"])
def test_numbered_folders_are_in_byte_order_with_a_warning_or_else_in_natural_order(
    tmp_path, folders
):
    write_layout(tmp_path / "in", folders + "/a.jpg")
    names = expand(folders)
    result = pack_in(tmp_path, "in --labels dirs")
    assert result["classes"] == sorted(names)
    assert "--class-order natural" in warnings_of(result)["class_order"]

    result = pack_in(tmp_path, "in --labels dirs --class-order natural --overwrite")
    assert (result["classes"], warnings_of(result)) == (names, {})
    assert labels(tmp_path / "ds") == {name: number for number, name in enumerate(names)}


@pytest.mark.parametrize("hidden", [".cache/huggingface/download/a.metadata", ".idea/misc.xml"])
def test_a_hidden_folder_without_media_is_no_class(tmp_path, hidden):
    write_layout(tmp_path / "in", "{cat,dog}/{1,2}.jpg " + hidden)
    result = pack_in(tmp_path, "in --labels dirs")
    assert (result["classes"], warnings_of(result)) == (["cat", "dog"], {})
    assert labels(tmp_path / "ds") == {"cat": 0, "dog": 1}
    (line,) = skipped(tmp_path / "ds")
    assert hidden.startswith(line["path"])


def test_a_hidden_folder_of_texts_is_a_class_only_if_it_is_listed(tmp_path):
    write_layout(tmp_path, "in/{.NET,Go,Java}/1.txt", {"list.txt": ".NET\nGo\nJava\n"})
    result = pack_in(tmp_path, "in --labels dirs")
    assert result["classes"] == ["Go", "Java"]
    assert ".NET" in warnings_of(result)["doubtful_class"]
    result = pack_in(tmp_path, "in --labels dirs --classes list.txt --overwrite")
    assert (labels(tmp_path / "ds"), warnings_of(result)) == ({"_NET": 0, "Go": 1, "Java": 2}, {})


@pytest.mark.parametrize(
    ("files", "options", "code", "named"),
    [
        ("{cat,dog,.previews}/1.jpg", "", "doubtful_class", "--exclude /.previews"),
        ("{cat,dog}/{1,2}.jpg code/train.py", "", "doubtful_class", "--exclude /code"),
        ("{a/{abbey,alley},b/{bar,barn}}/1.jpg", "", "nested_classes", "a/abbey"),
        ("images/{cat,dog}/1.jpg", "", "one_class", "images"),
        (
            "train/n0{1,2}/images/1.jpg val/images/1.jpg",
            "--splits dirs",
            "doubtful_class",
            "images",
        ),
        (
            "train/{cat,dog}/1.jpg test/unknown/1.jpg",
            "--splits dirs",
            "unshared_classes",
            "unknown",
        ),
    ],
)
def test_doubtful_classes_are_named(tmp_path, files, options, code, named):
    write_layout(tmp_path / "in", files)
    assert named in warnings_of(pack_in(tmp_path, f"in --labels dirs {options}"))[code]


def test_the_advice_for_a_doubtful_class_works(tmp_path):
    write_layout(tmp_path / "in", "train/{cat,dog,.previews}/1.jpg")
    arguments = "in --labels dirs --splits dirs"
    advice = warnings_of(pack_in(tmp_path, arguments + " --dry-run"))["doubtful_class"]
    assert "--exclude '/*/.previews'" in advice
    result = pack_in(tmp_path, arguments + " --exclude /*/.previews")
    assert (labels(tmp_path / "ds"), warnings_of(result)) == ({"cat": 0, "dog": 1}, {})


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ("{0..9}/a.jpg", ""),
        ("{00,01,02,10}/a.jpg", ""),
        ("{2cv,10ton,bus}/a.jpg", ""),
        ("n0{1,2}/images/a.jpg", ""),
        ("{cat,dog}/{1..3}.jpg cat/{old,new}/1.jpg", ""),
        ("{cat,dog}/{1..3}.jpg README.md LICENSE", ""),
        ("train/{cat,dog}/1.jpg val/cat/1.jpg", "--splits dirs"),
    ],
)
def test_ordinary_classes_give_no_warning(tmp_path, files, options):
    write_layout(tmp_path / "in", files)
    assert warnings_of(pack_in(tmp_path, f"in --labels dirs {options}")) == {}


def test_a_hidden_folder_beside_the_splits_gives_neither_a_split_nor_a_class(tmp_path):
    write_layout(tmp_path / "in", "{train,val}/{cat,dog}/1.jpg .cache/ant/1.lock")
    suggested = pack_in(tmp_path, "in --dry-run")["suggestions"]
    assert [suggestion["options"] for suggestion in suggested] == ["--splits dirs", "--labels dirs"]
    result = pack_in(tmp_path, "in --splits dirs --labels dirs")
    assert (result["classes"], result["skipped_by_reason"]) == (["cat", "dog"], {"no_split": 1})


def test_splits_below_a_wrapper_are_refused_as_classes_with_advice_that_works(tmp_path):
    write_layout(tmp_path, "pets/{train,val}/{cat,dog}/1.jpg")
    shutil.make_archive(tmp_path / "pets", "zip", tmp_path, "pets")
    arguments = "pets.zip --splits dirs --labels dirs"
    assert "--strip 1" in pack_in(tmp_path, arguments, expect=2)["error"]
    assert pack_in(tmp_path, arguments + " --strip 1")["classes"] == ["cat", "dog"]
