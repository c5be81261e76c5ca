"""Unpaired files of any type are found, and the advice accounts for all of them."""

import re

import pytest

from harness import samples
from layouts import expand, pack_in, warnings_of, write_layout

WORDS = "{red,blue,green}_{ant,bee,cow,doe,elk,fox}"


def warnings_for(folder, files, options=""):
    write_layout(folder / "in", files)
    return warnings_of(pack_in(folder, f"in {options} --dry-run"))


def fields_by_key(folder):
    return {key: sorted(sample) for key, sample in samples(folder / "ds").items()}


@pytest.mark.parametrize(
    ("files", "keys", "fields", "left"),
    [
        ("{images,labels}/{1..3}.nii.gz", "{1..3}", "mask.nii.gz nii.gz", ""),
        ("{images,masks}/{1..3}.npy", "{1..3}", "mask.npy npy", ""),
        ("{scans/{1..3}.bin,calib/{1..3}.txt}", "{1..3}", "bin txt", ""),
        (
            "{images,labels}Tr/{1..3}.npy imagesTs/{4,5}.npy",
            "{1..3}",
            "mask.npy npy",
            "in/imagesTs",
        ),
        (
            "{alpha,fg,merged,trimap}/{1..3}.png bg/b{1..3}.png",
            "{1..3}",
            "alpha.png mask.png other.png png",
            "in/bg",
        ),
        (
            "images/{1..3}.jpg v2/{instances,labels,panoptic}/{1..3}.png",
            "{1..3}",
            "instances.png jpg mask.png panoptic.png",
            "",
        ),
        (
            "{alpha,fg,merged,trimap}/{doll,net,troll}.png",
            "{doll,net,troll}",
            "alpha.png mask.png other.png png",
            "",
        ),
        ("{RGB,Depth,SemSeg}/{1..3}.png", "{1..3}", "depth.png png seg.png", ""),
        ("{day,night}/" + WORDS + ".png", WORDS, "other.png png", ""),
        (
            "a/{Images/a{1,2}.jpg,Annotations/a{1,2}.xml} "
            "b/{Images/b{1,2}.jpg,Annotations/b{1,2}.xml}",
            "{a,b}{1,2}",
            "jpg xml",
            "",
        ),
        ("{a,b}/{Images/{1,2}.jpg,Annotations/{1,2}.xml}", "{1,2}", "jpg xml", "in/b"),
    ],
)
def test_the_advised_trees_pair_and_the_rest_is_named(tmp_path, files, keys, fields, left):
    message = warnings_for(tmp_path, files)["unpaired_files"]
    assert "".join(re.findall(r"leaves out (.*?)(?:\. |$)", message)) == left
    sources = re.search(r"use these sources and options: (.*?)(?:\. |$)", message)[1]
    assert warnings_of(pack_in(tmp_path, sources)) == {}
    assert fields_by_key(tmp_path) == dict.fromkeys(expand(keys), fields.split())


@pytest.mark.parametrize("extension", ["png", "nii.gz"])
def test_the_test_images_of_nnunet_are_held_out(tmp_path, extension):
    warnings = warnings_for(tmp_path, "{imagesTr/{1,2},imagesTs/{3,4}}." + extension)
    assert warnings["held_out_folder"].startswith("in/imagesTs:")


@pytest.mark.parametrize(
    ("names", "options", "stem", "fields"),
    [
        ("{image,mask}.png", "", "image", "mask.png png"),
        ("{image,mask}.png", "--labels dirs", "image", "mask.png png"),
        ("{left,right}.jpg", "", "left", "jpg right.jpg"),
        ("{flair,seg,t1}.nii.gz", "", "flair", "nii.gz seg.nii.gz t1.nii.gz"),
    ],
)
def test_a_folder_for_each_sample_is_paired_by_renaming(tmp_path, names, options, stem, fields):
    message = warnings_for(tmp_path, "{1..4}/" + names, options)["unpaired_files"]
    assert f"the base name {stem} (" in message
    assert pack_in(tmp_path, "in --dry-run")["suggestions"] == []
    for path in list(tmp_path.glob("in/*/*")):
        if not path.name.startswith(stem):
            path.rename(path.with_name(f"{stem}.{path.name}"))
    assert (
        warnings_of(pack_in(tmp_path, "in " + re.search(r"(--compound .*?)(?:\. |$)", message)[1]))
        == {}
    )
    assert fields_by_key(tmp_path) == dict.fromkeys(expand("{1..4}/" + stem), fields.split())


@pytest.mark.parametrize(
    ("files", "suffix", "others", "fields"),
    [
        ("{1..3}{.jpg,_labels.csv}", "_labels=labels", "", ["jpg", "labels.csv"]),
        ("{1..3}_{t1,seg}.nii.gz", "_seg=seg", "--suffix _t1", ["nii.gz", "seg.nii.gz"]),
    ],
)
def test_the_advised_suffix_pairs_the_files(tmp_path, files, suffix, others, fields):
    assert f"--suffix={suffix}" in warnings_for(tmp_path, files)["unpaired_files"]
    pack_in(tmp_path, f"in --suffix={suffix} {others}")
    assert fields_by_key(tmp_path) == dict.fromkeys("123", fields)


def test_the_tables_of_splits_are_no_companions(tmp_path):
    files = "{1..4}.jpg {training,test}_set_{features,labels}.csv"
    assert "unpaired_files" not in warnings_for(tmp_path, files)


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ("{ant,bee,cow,doe,elk}/{0..19}.jpg", ""),
        ("{ant,bee,cow,doe,elk}/{0..3}.jpg", "--labels dirs"),
        ("{ant,bee,cow,doe,elk}/img_{100..103}.npy", ""),
        ("{ant,bee,cow,doe,elk}/{a,b,c}.jpg", ""),
        ("{ant,bee,cow,doe,elk}/{front,side}.jpg", "--labels dirs"),
        ("{truth,lie}/{1..3}.txt", "--labels dirs"),
        ("{alpha,beta,gamma}/{1..3}.jpg", ""),
        ("{cat,dog}/images/{1,2}.jpg", "--labels dirs"),
        ("{cat/cats,dog/dogs}/{1,2}.jpg", "--labels dirs"),
    ],
)
def test_classes_with_like_names_are_not_called_pairs(tmp_path, files, options):
    assert set(warnings_for(tmp_path, files, options)) <= (
        {"ignored_folders"} if not options else set()
    )


def test_one_leaf_in_each_class_is_nested(tmp_path):
    warnings = warnings_for(tmp_path, "{land/grass/meadow,water/beach}/{1,2}.jpg", "--labels dirs")
    assert "land/grass/meadow, water/beach" in warnings["nested_classes"]


def test_a_folder_beside_other_data_is_no_wrapper(tmp_path):
    write_layout(tmp_path, "a/{clouds/f{1,2}.pcd,views/f{1,2}_pcd/v.png}")
    assert "a/views" not in str(pack_in(tmp_path, "a --dry-run")["suggestions"])
    write_layout(tmp_path, "b/{code/run.py,data/{cat,dog}/{1,2}.jpg}")
    reason = str(pack_in(tmp_path, "b --dry-run")["suggestions"][0])
    assert "leaves out b/code" in reason
    assert "all the other folders" not in reason
