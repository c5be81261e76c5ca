"""The advice in warnings about the layout is followed, and the result is checked."""

import re
import shlex
import shutil

import pytest

from harness import samples
from layouts import expand, pack_in, warnings_of, write_layout

SOURCES = r"use these sources and options: (.*?)(?:\. |$)"


def advice(folder, arguments, code):
    return warnings_of(pack_in(folder, arguments + " --dry-run"))[code]


def arguments_in(message, pattern):
    return " ".join(shlex.split(re.search(pattern, message)[1]))


@pytest.mark.parametrize(
    ("trees", "fields"),
    [
        ("A,B,label", "mask.png other.png png"),
        ("blur,sharp", "png sharp.png"),
        ("train_HR,train_LR", "lr.png png"),
        ("gt,input", "mask.png png"),
    ],
)
def test_mirrored_folders_are_paired(tmp_path, trees, fields):
    write_layout(tmp_path / "in", f"{{{trees}}}/{{1..3}}.png")
    sources = arguments_in(advice(tmp_path, "in", "unpaired_files"), SOURCES)
    assert warnings_of(pack_in(tmp_path, sources)) == {}
    found = {key: sorted(sample) for key, sample in samples(tmp_path / "ds").items()}
    assert found == dict.fromkeys("123", fields.split())


def test_mirrored_folders_are_not_suggested_as_classes(tmp_path):
    write_layout(tmp_path, "cd/{train,test}/{A,B,label}/{1..3}.png")
    shutil.make_archive(tmp_path / "cd", "zip", tmp_path, "cd")
    result = pack_in(tmp_path, "cd.zip --dry-run")
    assert result["suggestions"] == []
    assert "--labels" not in warnings_of(result)["held_out_folder"]
    assert "A" in advice(tmp_path, "cd --splits dirs", "unpaired_files")
    assert "label" in advice(tmp_path, "cd --splits dirs --labels dirs", "doubtful_class")


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ("{cat,dog}/{1..3}.jpg", ""),
        ("{mask,nomask}/{1..3}.jpg", ""),
        ("{gas_mask,helmet}/{1..3}.jpg", ""),
        ("cat/{1..3}_cat.jpg dog/{1..3}_dog.jpg", ""),
        ("train/{1..3}.jpg test/{1..3}_b.jpg", "--splits dirs"),
        ("{face,mask}/{1..3}.jpg", "--labels dirs"),
        ("{train,val}/{low,high}/{1..3}.jpg", "--labels dirs --splits dirs"),
    ],
)
def test_like_names_alone_are_no_pairs(tmp_path, files, options):
    write_layout(tmp_path / "in", files)
    assert set(warnings_of(pack_in(tmp_path, f"in {options}"))) <= {"ignored_folders"}


def test_encoding_is_advised_for_mixed_formats_but_not_for_unpaired_masks(tmp_path):
    write_layout(tmp_path, "masks/{1..3}_{sat.jpg,mask.png} photos/{a.jpg,b.png}")
    assert "--images" not in advice(tmp_path, "masks", "mixed_fields")
    assert "--suffix=_mask=mask" in advice(tmp_path, "masks --images encode", "unpaired_files")
    assert "--images encode" in advice(tmp_path, "photos", "mixed_fields")


def test_the_image_is_advised_for_rewriting_and_not_its_mask(tmp_path):
    write_layout(tmp_path, "{images,masks}/1.png")
    error = pack_in(tmp_path, "images masks --field masks=alpha --images encode", expect=2)["error"]
    assert "--image-field png" in error


def test_nested_classes_are_named_as_sources_only_if_that_merges_none(tmp_path):
    write_layout(
        tmp_path, "signs/{Greek,Latin}/c{1,2}/1.png places/{a/{alp,arch},b/{bar,bay}}/1.png"
    )
    assert "as the sources" in advice(tmp_path, "places --labels dirs", "nested_classes")
    message = advice(tmp_path, "signs --labels dirs", "nested_classes")
    assert (
        "to b if subfolders with the same name are one class, or to a_b if they are not" in message
    )
    assert "sources" not in message


def test_a_split_within_each_class_is_packed_whole(tmp_path):
    write_layout(tmp_path / "in", "{bed,chair}/{train,test}/{1,2}.off")
    warnings = warnings_of(pack_in(tmp_path, "in --labels dirs --dry-run"))
    assert list(warnings) == ["held_out_folder"]
    options = arguments_in(warnings["held_out_folder"], r"For this one, use (.*)")
    assert warnings_of(pack_in(tmp_path, f"in --labels dirs {options}")) == {}
    labels = {key: int(sample["cls"]) for key, sample in samples(tmp_path / "ds", "test").items()}
    assert labels == {"bed/test/1": 0, "bed/test/2": 0, "chair/test/1": 1, "chair/test/2": 1}


def test_a_folder_of_masks_is_not_advised_as_a_split(tmp_path):
    write_layout(tmp_path, "in/{img/{train,val}/{1,2}_img.png,gt/{train,val}/{1,2}_ids.png}")
    remedy = advice(tmp_path, "in", "held_out_folder").partition(". ")[2]
    assert "unpaired_files" in remedy
    assert "in/gt" not in remedy


def test_splits_in_the_names_of_texts_count_where_those_are_the_samples(tmp_path):
    write_layout(tmp_path / "in", "{train,test}_{1,2}.txt")
    options = arguments_in(advice(tmp_path, "in", "held_out_folder"), r"For this one, use (.*)")
    pack_in(tmp_path, f"in {options}")
    assert sorted(samples(tmp_path / "ds", "test")) == ["test_1", "test_2"]


def test_lists_of_folders_are_followed_with_include(tmp_path):
    lists = {"sets/train.txt": "swan\n", "sets/val.txt": "bear\ncamel\n"}
    write_layout(tmp_path / "in", "frames/{bear,camel,swan}/{0,1}.jpg", lists)
    assert "one --include for each" in advice(tmp_path, "in", "split_list")
    options = "--include bear --include camel --split val --require jpg"
    assert warnings_of(pack_in(tmp_path, f"in {options}")) == {}
    assert sorted(samples(tmp_path / "ds", "val")) == expand("frames/{bear,camel}/{0,1}")


def test_a_list_of_all_splits_is_followed_by_its_column(tmp_path):
    lists = {"chew_test_split1.txt": "a.wav 1 \nb.wav 1 \nc.wav 2 \nd.wav 0 \n"}
    write_layout(tmp_path / "in", "chew/{a,b,c,d}.wav", lists)
    remedy = advice(tmp_path, "in", "split_list").split(". ")[1]
    assert remedy.startswith("To use it, pass --table LIST --split-column COLUMN")
    pack_in(tmp_path, "in --table in/chew_test_split1.txt --split-column 2")
    assert {key: list(sample) for key, sample in samples(tmp_path / "ds", "2-").items()} == {
        "chew/c": ["wav"]
    }


def test_a_list_with_columns_gives_a_split_beside_another_table(tmp_path):
    texts = {
        "in/val.txt": "a.jpg 3\nb.jpg 4\n",
        "ages.csv": "file,age\na.jpg,1\nb.jpg,2\nc.jpg,3\n",
    }
    write_layout(tmp_path, "in/{a,b,c}.jpg", texts)
    assert "pass --split-list NAME=LIST" in advice(tmp_path, "in --table ages.csv", "split_list")
    pack_in(tmp_path, "in --table ages.csv --split-list val=in/val.txt")
    assert sorted(samples(tmp_path / "ds", "val")) == ["a", "b"]


@pytest.mark.parametrize("name", ["train_val_list", "train-val", "TrainVal", "trainval"])
def test_training_and_validation_together_are_not_held_out(tmp_path, name):
    write_layout(tmp_path, f"{name}/{{1..3}}.jpg", {f"{name}.txt": "1.jpg\n2.jpg\n"})
    result = pack_in(tmp_path, f"{name} --table {name}.txt --max-skipped 100%")
    assert (result["samples"], warnings_of(result)) == (2, {})


def test_a_coco_file_is_known_by_its_lists(tmp_path):
    coco = (
        '{"info": {}, "images": [{"id": 0, "file_name": "x/1.jpg"}],'
        '"annotations": [{"id": 0, "image_id": 0, "category_id": 1}],'
        '"categories": [{"id": 1, "name": "a"}]}'
    )
    write_layout(tmp_path / "in", "x/1.jpg", {"annotations.json": coco})
    assert "pass --coco in/annotations.json" in advice(tmp_path, "in", "unused_labels")
    assert warnings_of(pack_in(tmp_path, "in --coco in/annotations.json")) == {}


@pytest.mark.parametrize(("name", "split"), [("a.development", "val"), ("probe", "probe")])
def test_a_list_that_is_packed_as_its_split_settles_the_others(tmp_path, name, split):
    lists = {"a.train.lst": "a1\na2\n", "a.test.lst": "b1\nb2\n", f"{name}.lst": "c1\nc2\n"}
    write_layout(tmp_path / "in", "{a,b,c}{1,2}.wav", lists)
    result = pack_in(tmp_path, f"in --table in/{name}.lst --split {split} --max-skipped 100%")
    assert "split_list" not in warnings_of(result)
    assert sorted(samples(tmp_path / "ds")) == ["c1", "c2"]


def test_annotations_of_one_type_are_named_after_their_folders(tmp_path):
    write_layout(tmp_path / "in", "images/{1..3}.jpg {detections,ground-truth}/{1..3}.txt")
    pack_in(tmp_path, arguments_in(advice(tmp_path, "in", "unpaired_files"), SOURCES))
    assert sorted(samples(tmp_path / "ds")["1"]) == ["detections.txt", "ground_truth.txt", "jpg"]
