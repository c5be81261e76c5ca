"""Folders, sources, tars and file names that show splits are not merged in silence."""

import pytest

from harness import write_tar
from layouts import CONTENTS, expand, pack_in, warnings_of, write_layout


@pytest.mark.parametrize(
    ("files", "arguments", "named"),
    [
        ("{train/images/1,valid/images/2}.jpg", "{train,valid}/images", "valid/images"),
        ("{train/images/1,valid/images/2}.jpg", "{train,valid}/images --split all", "valid"),
        ("images/{train/1,val/2}.jpg", "images/{train,val}", "images/val"),
        ("{train/1,more/2}.jpg", "train more", "more"),
        ("val2017/1.jpg", "val2017", "--split val"),
        ("in/a/b/{Training,Testing}/1.jpg", "in", "Testing"),
        ("in/{seg_train,seg_test}/1.jpg", "in", "seg_test"),
        ("in/{train-clean-100,dev-other}/1.wav", "in", "dev-other"),
        ("in/{train,hard}/1.jpg", "in", "in/hard"),
        ("in/{train,extra}/1.jpg", "in --labels dirs", "in/extra"),
        ("in/{train,hard}/{cat,dog}/1.jpg", "in", "--splits dirs"),
        ("in/{cat,dog}/{train,test}/1.jpg", "in --labels dirs", "cat/test"),
        ("in/{a,b}/{train,test}/1.jpg", "in --splits dirs", "a/test"),
        ("in/ADE_{train,val}_1.jpg", "in", "--include 'ADE_val_*'"),
        ("in/{01_test,21_training}.jpg", "in", "--include '*_test.*'"),
        ("in/ILSVRC2012_{val,test}_1.jpg", "in", "ILSVRC*_test_*"),
        ("in/{TRAIN,DEV}_1.jpg", "in", "DEV_*"),
        ("in/{train,valid}.wav", "in", "--include 'valid.*' --split val"),
        ("in/{train,test-clean}/{1..9}.jpg", "in --splits dirs --val 50%", "test-clean"),
    ],
)
def test_merging_what_looks_like_splits_gives_a_warning(tmp_path, files, arguments, named):
    write_layout(tmp_path, files)
    assert named in warnings_of(pack_in(tmp_path, arguments))["held_out_folder"]


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ("in/{bus,car,train}/1.jpg", "in --labels dirs"),
        ("in/{test_tube,train_station}/1.jpg", "in --labels dirs"),
        ("in/{train,hard}/1.jpg", "in --split train"),
        ("in/{train,hard}/1.jpg", "in --splits dirs"),
        ("in/{contest,festival,training_shoe}_1.jpg", "in"),
        ("in/{bus,car,ship,test,train}.jpg", "in"),
        ("in/{train,valid}.wav", "in --include valid.* --split val"),
        ("train/1.jpg notes/1.txt", "train notes"),
        ("{train/1,more/2}.jpg", "train more --split train"),
        ("valid/{images/1.jpg,labels/1.txt}", "valid/{images,labels} --split val"),
        ("test/{train,val}/1.jpg", "test --splits dirs"),
    ],
)
def test_other_names_give_none(tmp_path, files, arguments):
    write_layout(tmp_path, files)
    assert warnings_of(pack_in(tmp_path, arguments)) == {}


@pytest.mark.parametrize(
    ("tars", "warns"),
    [
        ("{train,val}-000.tar", True),
        ("{train,extra}.tar", True),
        ("svhn-{train,extra}-00{0,1}.tar", True),
        ("{easy,hard}-000.tar", True),
        ("{train,test}/000.tar", True),
        ("train-00{0,1}.tar", False),
        ("photos-00{0,1}.tar", False),
        ("{cats,dogs}.tar", False),
    ],
)
def test_the_names_of_tars_show_splits(tmp_path, tars, warns):
    for number, name in enumerate(expand(tars)):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_tar(tmp_path / name, [(f"{number}.jpg", CONTENTS["jpg"])])
    assert list(warnings_of(pack_in(tmp_path, tars))) == ["held_out_folder"] * warns


def test_tars_that_are_opened_in_a_folder_show_splits_too(tmp_path):
    (tmp_path / "in").mkdir()
    for name in expand("in/{train-00{0,1},val-000}.tar"):
        write_tar(tmp_path / name, [("1.jpg", CONTENTS["jpg"])])
    assert "val-000" in warnings_of(pack_in(tmp_path, "in --archives open"))["held_out_folder"]


def test_a_split_that_loses_all_its_samples_is_named(tmp_path):
    write_layout(tmp_path / "in", "train/{cat,dog}/1.jpg val/1.jpg")
    result = pack_in(tmp_path, "in --splits dirs --labels dirs")
    assert "the split val" in warnings_of(result)["empty_split"]
