"""Runs the commands of docs/guides/recipes.md as they stand there."""

import gzip
import json
import re
import shlex
import zipfile

import pytest

from harness import ROOT, report, run, samples, write_tar, write_tree
from images import tiny

JPEG, PNG = tiny("JPEG"), tiny("PNG")
WAV, FLAC = (
    (ROOT / "tests/data/media" / it).read_bytes() for it in ("ok_wav_s16.wav", "ok_flac.flac")
)
XML = b"<annotation/>"
COMMANDS = {
    words[words.index("-o") + 1]: words
    for words in map(
        shlex.split,
        re.findall("^shardpack .*", (ROOT / "docs/guides/recipes.md").read_text(), re.M),
    )
}


def coco(name):
    image = {"id": 9, "file_name": name}
    return {
        "image": image,
        "annotations": [{"image_id": 9, "bbox": [1, 2, 3, 4]}],
        "categories": [],
    }


def image(**fields):
    return {"jpg": JPEG, **fields}


EXPECTED = {
    "imagenet-train": {"train": {"n01/n01_1": image(cls=b"0"), "n02/n02_1": image(cls=b"1")}},
    "imagenet-val": {"val": {"v_1": image(cls=b"1"), "v_2": image(cls=b"0")}},
    "imagenet": {
        "train": {"train/n01/a": image(cls=b"0"), "train/n02/b": image(cls=b"1")},
        "val": {"val/n02/c": image(cls=b"1")},
    },
    "coco": {
        split: {
            f"{split}2017/{name[:-4]}": image(json=json.dumps(coco(name), separators=",:").encode())
        }
        for split, name in [("train", "09.jpg"), ("val", "19.jpg")]
    },
    "boxes": {
        "train": {"train/1": image(txt=b"0 .5 .5 1 1"), "train/2": image(txt=b"")},
        "val": {"val/1": image(txt=b"")},
    },
    "voc": {
        "train": {"VOC2012/1": image(xml=XML) | {"mask.png": PNG}},
        "val": {"VOC2012/2": image(xml=XML) | {"mask.png": PNG}, "VOC2012/3": image(xml=XML)},
    },
    "voc-masks": {
        "train": {"VOC2012/2": image(xml=XML) | {"mask.png": PNG}},
        "val": {"VOC2012/1": image(xml=XML) | {"mask.png": PNG}},
    },
    "city": {"val": {"val/ulm/1": {"png": PNG, "labelids.png": PNG}}},
    "libri": {
        split: {f"LibriSpeech/{split}/1/2/1-2-0": {"flac": FLAC, "txt": b"HELLO THERE"}}
        for split in ("train-clean-100", "dev-clean")
    },
    "food": {"train": {"pie/1": image(cls=b"0")}, "test": {"ramen/3": image(cls=b"1")}},
    "masks": {"train": {"1": {"png": PNG, "mask.png": PNG}}},
    "pairs-ds": {"train": {"1": image(txt=b"a cat")}},
    "flickr-ds": {"train": {"10_a": image(txt=b"A dog , running .\nA dog .")}},
    "speech": {
        "train": {
            "LJ001-0001": {"wav": WAV, "txt": b'"In fourteen fifty'},
            "LJ001-0002": {"wav": WAV, "txt": b"b"},
        }
    },
    "clips-ds": {"train": {"data/1": {"flac": FLAC, "txt": b"hello"}}},
}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    root = tmp_path_factory.mktemp("downloads")
    inner = [
        (f"{name}.tar", write_tar(root / "inner", [(f"{name}_1.JPEG", JPEG)]).read_bytes())
        for name in ("n01", "n02")
    ]
    write_tar(root / "ILSVRC2012_img_train.tar", inner)
    write_tar(root / "ILSVRC2012_img_val.tar", [("v_1.JPEG", JPEG), ("v_2.JPEG", JPEG)])
    zips = {
        "leftImg8bit_trainvaltest": {"leftImg8bit/val/ulm/1_leftImg8bit.png": PNG},
        "gtFine_trainvaltest": {"gtFine/val/ulm/1_gtFine_labelIds.png": PNG},
        "annotations_trainval2017": {},
    }
    for split, name in [("train2017", "09.jpg"), ("val2017", "19.jpg")]:
        zips[split] = {f"{split}/{name}": JPEG}
        lists = {"images": [coco(name)["image"]], "annotations": coco(name)["annotations"]}
        zips["annotations_trainval2017"][f"annotations/instances_{split}.json"] = json.dumps(lists)
    for name, files in zips.items():
        with zipfile.ZipFile(root / f"{name}.zip", "w") as archive:
            for path, content in files.items():
                archive.writestr(path, content)
    voc = {f"JPEGImages/{n}.jpg": JPEG for n in "123"} | {
        f"Annotations/{n}.xml": XML for n in "123"
    }
    voc |= {f"SegmentationClass/{n}.png": PNG for n in "12"}
    lists = {
        "Main/train": b"1",
        "Main/val": b"2\n3",
        "Segmentation/train": b"2",
        "Segmentation/val": b"1",
    }
    voc |= {f"ImageSets/{name}.txt": lines for name, lines in lists.items()}
    write_tar(root / "VOCtrainval_11-May-2012.tar", [(f"VOC2012/{k}", v) for k, v in voc.items()])
    for split in ("train-clean-100", "dev-clean"):
        chapter = {"1-2-0.flac": FLAC, "1-2.trans.txt": b"1-2-0 HELLO THERE\n"}
        entries = [(f"LibriSpeech/{split}/1/2/{name}", it) for name, it in chapter.items()]
        tar = write_tar(root / "inner", entries).read_bytes()
        (root / f"{split}.tar.gz").write_bytes(gzip.compress(tar))
    images = """ILSVRC/train/n01/a.JPEG ILSVRC/train/n02/b.JPEG ILSVRC/val/n02/c.JPEG
        pairs/1.jpg pairs/2.jpg yolo/images/train/1.jpg yolo/images/train/2.jpg
        yolo/images/val/1.jpg flickr/Images/10_a.jpg
        food-101/images/pie/1.jpg food-101/images/ramen/2.jpg food-101/images/ramen/3.jpg"""
    others = {
        "LOC_synset_mapping.txt": b"n01 tench, Tinca tinca\nn02 goldfish\n",
        "val.txt": b"v_1.JPEG 1\nv_2.JPEG 0\n",
        "yolo/labels/train/1.txt": b"0 .5 .5 1 1",
        "yolo/labels/val/1.txt": b"",
        "yolo/labels/train.cache": b"",
        "yolo/data.yaml": b"train: images/train\nval: images/val\nnames: [person]\n",
        **dict.fromkeys(["scenes/images/1.png", "scenes/images/2.png", "scenes/masks/1.png"], PNG),
        "food-101/meta/train.txt": b"pie/1\n",
        "food-101/meta/test.txt": b"ramen/3\n",
        "pairs/1.txt": b"a cat",
        "flickr/captions.txt": b'image,caption\n10_a.jpg,"A dog , running ."\n10_a.jpg,A dog .\n',
        "LJSpeech/wavs/LJ001-0001.wav": WAV,
        "LJSpeech/wavs/LJ001-0002.wav": WAV,
        "LJSpeech/metadata.csv": b'LJ001-0001|"In 1450|"In fourteen fifty\nLJ001-0002|a, b|b\n',
        "clips/data/1.flac": FLAC,
        "clips/metadata.csv": b"file_name,transcription\ndata/1.flac,hello\n",
    }
    return write_tree(root, dict.fromkeys(images.split(), JPEG) | others)


def test_every_recipe_has_its_expectation():
    assert COMMANDS.keys() == EXPECTED.keys()


@pytest.mark.parametrize("name", EXPECTED)
def test_a_recipe_gives_its_samples(downloads, name):
    run(*COMMANDS[name], cwd=downloads)
    assert {split: samples(downloads / name, split) for split in EXPECTED[name]} == EXPECTED[name]
    assert report("shardcheck", downloads / name)["samples"] == sum(
        map(len, EXPECTED[name].values())
    )
