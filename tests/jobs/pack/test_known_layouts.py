"""Well-known datasets in miniature: each suggestion is followed, and the result is checked."""

import json
import shlex
import shutil
from dataclasses import dataclass, field

import pytest

from harness import report, samples
from layouts import expand, pack_in, warnings_of, write_layout


def coco(names):
    images = [{"id": number, "file_name": name} for number, name in enumerate(expand(names))]
    boxes = [{"image_id": image["id"], "bbox": [1, 2, 3, 4]} for image in images]
    return json.dumps({"images": images, "annotations": boxes, "categories": []})


def rows(header, names, *rests):
    return header + "".join(f"{name}{rest}\n" for name in expand(names) for rest in rests)


@dataclass
class Layout:
    files: str
    splits: dict  # The keys that each split must have, once the suggestions are followed.
    fields: str
    classes: str = ""
    texts: dict = field(default_factory=dict)
    warnings: str = ""  # Those that no option removes.


SUGGESTED = {
    "ImageNet": Layout(
        "{train,val}/n0{1,2}/{a,b}.JPEG",
        {"train": "train/n0{1,2}/{a,b}", "val": "val/n0{1,2}/{a,b}"},
        "cls jpg",
        "n01 n02",
    ),
    "ImageNet with unsorted validation images": Layout(
        "train/n0{1,2}/{a,b}.JPEG val/{c,d}.JPEG",
        {"train": "train/n0{1,2}/{a,b}", "val": "val/{c,d}"},
        "jpg",
    ),
    "Tiny ImageNet": Layout(
        "train/n0{1,2}/{images/{1..4}.JPEG,boxes.txt} val/{images/{1..4}.JPEG,val_annotations.txt}",
        {"train": "train/n0{1,2}/images/{1..4}", "val": "val/images/{1..4}"},
        "jpg",
        warnings="unused_labels",
    ),
    "GTSRB": Layout(
        "{Train,Test}/{0..11}/a.png",
        {"Train": "Train/{0..11}/a", "Test": "Test/{0..11}/a"},
        "cls png",
        "{0..11}",
    ),
    "Caltech-101": Layout(
        "101_ObjectCategories/{bus,cup,test_tube,train,tree,watch}/image_{1,2}.jpg",
        {"train": "{bus,cup,test_tube,train,tree,watch}/image_{1,2}"},
        "cls jpg",
        "bus cup test_tube train tree watch",
    ),
    "20 Newsgroups": Layout(
        "{space,autos}/{101..103}", {"train": "{space,autos}/{101..103}"}, "bin cls", "autos space"
    ),
    "YOLO": Layout(
        "images/{train/{1,2},val/3}.jpg labels/{train/{1,2},val/3}.txt labels/train.cache",
        {"train": "train/{1,2}", "val": "val/3"},
        "jpg txt",
        "person car",
        {"data.yaml": "path: .\nnames:\n  0: person\n  1: car\n"},
    ),
    "Darknet": Layout(
        "obj/{1..3}.{jpg,txt}",
        {"train": "obj/{1..3}"},
        "jpg txt",
        "person car",
        {"obj.names": "person\ncar\n"},
    ),
    "VOC without lists": Layout(
        "JPEGImages/{1..3}.jpg Annotations/{1..3}.xml",
        {"train": "{1..3}"},
        "jpg xml",
        warnings="no_class_names unread_annotation",  # each file holds only its own path
    ),
    "COCO": Layout(
        "train2017/{1,2}.jpg val2017/{3,4}.jpg",
        {"train": "train2017/{1,2}", "val": "val2017/{3,4}"},
        "jpg json",
        texts={
            f"annotations/{task}_{split}2017.json": coco(names)
            for task in ("captions", "instances")
            for split, names in [("train", "{1,2}.jpg"), ("val", "{3,4}.jpg")]
        },
    ),
    "Roboflow COCO": Layout(
        "train/{1,2}.jpg valid/3.jpg README.roboflow.txt",
        {"train": "train/{1,2}", "val": "valid/3"},
        "jpg json",
        texts={
            "train/_annotations.coco.json": coco("{1,2}.jpg"),
            "valid/_annotations.coco.json": coco("3.jpg"),
        },
    ),
    "Roboflow CSV": Layout(
        "train/{1,2}.jpg valid/{3,4}.jpg",
        {"train": "train/{1,2}", "valid": "valid/{3,4}"},
        "jpg json",
        texts={
            "train/_annotations.csv": rows("filename,class\n", "{1,2}.jpg", ",cat", ",dog"),
            "valid/_annotations.csv": rows("filename,class\n", "{3,4}.jpg", ",cat"),
        },
    ),
    "ADE20K": Layout(
        "images/{training/{1,2},validation/3}.jpg annotations/{training/{1,2},validation/3}.png",
        {"training": "training/{1,2}", "validation": "validation/3"},
        "jpg mask.png",
    ),
    "NYU Depth": Layout("{rgb,depth}/{1..3}.png", {"train": "{1..3}"}, "depth.png png"),
    "Cityscapes without labels": Layout(
        "leftImg8bit/{train/{bonn,jena},val/lindau}/a.png",
        {"train": "train/{bonn,jena}/a", "val": "val/lindau/a"},
        "png",
    ),
    "Market-1501": Layout(
        "{train,query,gallery}/{1,2}.jpg",
        {split: split + "/{1,2}" for split in ("train", "query", "gallery")},
        "jpg",
    ),
    "Hugging Face imagefolder": Layout(
        "data/{train,test}/{cat,dog}/1.png README.md .gitattributes",
        {"train": "train/{cat,dog}/1", "test": "test/{cat,dog}/1"},
        "cls png",
        "cat dog",
    ),
    "Hugging Face imagefolder with metadata": Layout(
        "{train,test}/{1,2}.png",
        {"train": "train/{1,2}", "test": "test/{1,2}"},
        "json png",
        texts=dict.fromkeys(
            expand("{train,test}/metadata.csv"), rows("file_name,text\n", "{1,2}.png", ",a cat")
        ),
    ),
    "Flickr8k": Layout(
        "Images/{1..3}_a.jpg",
        {"train": "Images/{1..3}_a"},
        "jpg json",
        texts={"captions.txt": rows("image,caption\n", "{1..3}_a.jpg", ",A dog", ",It runs")},
    ),
    "a table with a column of splits": Layout(
        "images/{a,b,c}.jpg",
        {"train": "images/{a,b}", "test": "images/c"},
        "jpg json",
        texts={"data.csv": "file,age,part\na.jpg,3,train\nb.jpg,4,train\nc.jpg,5,test\n"},
    ),
    "VCTK": Layout("wav48/{a,b}.wav txt/{a,b}.txt", {"train": "{a,b}"}, "txt wav"),
    "TIMIT": Layout(
        "{TRAIN,TEST}/DR{1,2}/F{A,B}/SA1.{WAV,TXT}",
        {split: split + "/DR{1,2}/F{A,B}/SA1" for split in ("TRAIN", "TEST")},
        "txt wav",
    ),
}

# One job cannot pack these, so they get warnings and no suggestion.
WARNED = {
    "Roboflow YOLO": (
        "{train,valid}/{images/{1,2}.jpg,labels/{1,2}.txt}",
        "held_out_folder unpaired_files",
    ),
    "LibriSpeech": (
        "{19,26}/{198,227}/{a-{1..4}.wav,a.trans.txt}",
        "unused_labels",
    ),
    "Cityscapes": (
        "leftImg8bit/{train,val}/bonn/{1,2}_leftImg8bit.png gtFine/{train,val}/bonn/{1,2}_ids.png",
        "held_out_folder unpaired_files",
    ),
    "CUB": (
        "images/{1.Auk,2.Jay}/{a,b,c}.jpg {images,image_class_labels,train_test_split}.txt",
        "split_list unused_labels",
    ),
    "Food-101": ("images/{pie,ramen}/{1..3}.jpg meta/{train,test}.txt", "split_list"),
    "Speech Commands": ("{yes,no}/{1..3}.wav {validation,testing}_list.txt", "split_list"),
    "Common Voice": ("clips/{1..4}.wav {train,dev,test}.tsv", "split_list"),
    "CelebA": ("img/{1..4}.jpg list_{attr_celeba,eval_partition}.txt", "split_list unused_labels"),
    "MVTec AD": (
        "{train/good,test/{good,bent}}/{1,2}.png ground_truth/bent/{1,2}_mask.png",
        "held_out_folder unpaired_files",
    ),
    "CamVid": ("{train,val}{,annot}/{1,2}.png", "held_out_folder unpaired_files"),
    "DIV2K": ("DIV2K_{train,valid}_{HR,LR}/{1,2}.png", "held_out_folder unpaired_files"),
    "LEVIR-CD": ("{train,test}/{A,B,label}/{1..3}.png", "held_out_folder unpaired_files"),
    "GoPro": ("{blur,sharp}/{1..3}.png", "unpaired_files"),
    "xView2": ("images/{1..3}_post.png targets/{1..3}_post_target.png", "unpaired_files"),
    "original CamVid": ("Stills/{1..40}.png Approved/{1..40}_L.png", "unpaired_files"),
    "ISIC 2016": ("Part1_Data/{1..3}.jpg Part1_GroundTruth/{1..3}_Seg.png", "unpaired_files"),
    "DeepGlobe": ("{1..12}_{sat.jpg,mask.png}", "unpaired_files"),
    "DTD": ("images/{a,b}/x_{1..4}.jpg labels/{train,val,test}{1,2}.txt", "split_list"),
    "UCF101": ("{A,B}/v{1..4}.npy lists/{train,test}list01.txt", "split_list"),
    "ModelNet": ("{bed,chair}/{train,test}/{1,2}.off", "held_out_folder"),
    "ISIC": ("{1..3}.jpg {1..3}_segmentation.png", "unpaired_files"),
}


def follow_suggestions(folder, source):
    """The arguments for pack, with all that one dry run suggests."""
    sources, options = [source], []
    for suggestion in pack_in(folder, f"{source} --dry-run")["suggestions"]:
        words = shlex.split(suggestion["options"])
        if words[0].startswith("--"):
            options += words
        else:
            sources = words
    return " ".join(sources + options)


@pytest.mark.parametrize("name", SUGGESTED)
def test_following_the_suggestions_gives_the_right_dataset(tmp_path, name):
    layout = SUGGESTED[name]
    write_layout(tmp_path / "in", layout.files, layout.texts)
    result = pack_in(tmp_path, follow_suggestions(tmp_path, "in"))
    assert set(warnings_of(result)) == set(layout.warnings.split())
    assert result["suggestions"] == []
    assert result["classes"] == expand(layout.classes)
    assert {shard["split"] for shard in result["shard_list"]} == layout.splits.keys()
    for split, keys in layout.splits.items():
        found = samples(tmp_path / "ds", split + "-")
        assert sorted(found) == sorted(expand(keys))
        for key, sample in found.items():
            assert sorted(sample) == layout.fields.split()
            if "cls" in sample:
                assert result["classes"][int(sample["cls"])] == key.split("/")[-2]
            for annotation in sample.keys() & {"txt", "xml"}:
                assert sample[annotation].decode().lower().endswith(f"{key}.{annotation}".lower())
    assert report("shardcheck", tmp_path / "ds")["samples"] == result["samples"]


@pytest.mark.parametrize("name", WARNED)
def test_a_layout_that_no_option_fits_gets_warnings_alone(tmp_path, name):
    files, codes = WARNED[name]
    write_layout(tmp_path / "in", files)
    result = pack_in(tmp_path, "in --dry-run")
    assert result["suggestions"] == []
    assert set(warnings_of(result)) - {"mixed_fields"} == set(codes.split())


def test_one_split_of_roboflow_is_paired_and_named(tmp_path):
    write_layout(tmp_path, WARNED["Roboflow YOLO"][0])
    assert warnings_of(pack_in(tmp_path, follow_suggestions(tmp_path, "valid"))) == {}
    labels = {key: sample["txt"] for key, sample in samples(tmp_path / "ds", "val").items()}
    assert labels == {"1": b"valid/labels/1.txt", "2": b"valid/labels/2.txt"}


def test_the_advice_for_a_list_of_held_out_samples_works(tmp_path):
    lists = {"meta/train.txt": "pie/1\nramen/2\n", "meta/test.txt": "pie/2\nramen/1\n"}
    write_layout(tmp_path / "in", "images/{pie,ramen}/{1,2}.jpg", lists)
    advice = warnings_of(pack_in(tmp_path, "in --dry-run"))["split_list"]
    assert "--split-list NAME=LIST" in advice
    options = "--split-list train=in/meta/train.txt --split-list test=in/meta/test.txt"
    assert warnings_of(pack_in(tmp_path, f"in/images --labels dirs {options}")) == {}
    assert sorted(samples(tmp_path / "ds", "test")) == ["pie/2", "ramen/1"]
    shutil.rmtree(tmp_path / "ds")
    options = "--table in/meta/test.txt --split test --max-skipped 100%"
    assert warnings_of(pack_in(tmp_path, f"in/images --labels dirs {options}")) == {}
    labels = {key: sample["cls"] for key, sample in samples(tmp_path / "ds", "test").items()}
    assert labels == {"pie/2": b"0", "ramen/1": b"1"}
