"""--layout packs public datasets as they are downloaded."""

import json
import re
import zipfile

import pytest

from harness import ROOT, pack, refusal, report, run, samples, skipped, write_tar, write_tree
from images import tiny

JPEG, PNG = tiny("JPEG"), tiny("PNG")
FLAC = (ROOT / "tests/data/media/ok_flac.flac").read_bytes()
BOX = b"1 .5 .5 .2 .2\n"


def voc_xml(*names):
    objects = "".join(
        f"<object><name>{it}</name><part><name>hand</name></part></object>" for it in names
    )
    return f"<annotation>{objects}</annotation>".encode()


def coco_file(*names, categories=((1, "person"), (3, "car"))):
    images = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    return json.dumps(
        {
            "images": images,
            "annotations": [{"image_id": it["id"], "category_id": 3} for it in images],
            "categories": [{"id": number, "name": name} for number, name in categories],
        }
    ).encode()


def city(split, name):
    masks = [f"gtFine/{split}/ulm/{name}_gtFine_{it}.png" for it in ("labelIds", "color")]
    return dict.fromkeys([f"leftImg8bit/{split}/ulm/{name}_leftImg8bit.png", *masks], PNG) | {
        f"gtFine/{split}/ulm/{name}_gtFine_polygons.json": b"{}"
    }


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


VOC = {
    **{f"JPEGImages/{n:06}.jpg": JPEG for n in range(4)},
    **{f"Annotations/{n:06}.xml": voc_xml("dog", "cat") for n in range(4)},
    "SegmentationClass/000001.png": PNG,
    "ImageSets/Main/train.txt": b"000000\n000001\n",
    "ImageSets/Main/val.txt": b"000002\r\n",
    "ImageSets/Main/trainval.txt": b"000000\n000001\n000002\n",
    "ImageSets/Main/dog_train.txt": b"000000  1\n000001 -1\n",
    "ImageSets/Layout/train.txt": b"000000  1\n",
    "ImageSets/Segmentation/val.txt": b"000001\n",
}
CITY_FIELDS = "color.png labelids.png png polygons.json"
COCO_CLASSES = ["(unused 0)", "person", "(unused 2)", "car"]
# Each has its layout, its files, each sample's fields by split and key, and its first classes.
DOWNLOADS = {
    "ultralytics": (
        "yolo",
        {
            **dict.fromkeys(["images/train/1.jpg", "images/train/2.jpg", "images/val/1.jpg"], JPEG),
            **dict.fromkeys(["labels/train/1.txt", "labels/val/1.txt", "labels/train.cache"], BOX),
            "images/test/9.jpg": JPEG,
            "data.yaml": b"train: images/train\nval: images/val\ntest:\nnames:\n  0: a\n  1: b\n",
        },
        {
            "train": {"train/1": "jpg txt", "train/2": "jpg txt"},
            "val": {"val/1": "jpg txt"},
            "test": {"test/9": "jpg"},
        },
        ["a", "b"],
    ),
    "roboflow": (
        "yolo",
        {
            **dict.fromkeys(["train/images/1.jpg", "valid/images/2.jpg"], JPEG),
            **dict.fromkeys(
                ["train/labels/1.txt", "valid/labels/2.txt", "README.roboflow.txt"], BOX
            ),
            "data.yaml": b"train: ../train/images\nval: ../valid/images\nnames: ['a', 'b']",
        },
        {"train": {"train/1": "jpg txt"}, "val": {"valid/2": "jpg txt"}},
        ["a", "b"],
    ),
    "yolo with other folders": (
        "yolo",
        {
            **dict.fromkeys(["set/images/day/1.jpg", "set/images/night/1.jpg"], JPEG),
            **dict.fromkeys(["set/labels/day/1.txt", "set/labels/night/1.txt"], BOX),
            "set/my.yaml": b"train: [C:\\images\\day]\nval: /x/images/night/\nnames: [a, b]",
        },
        {"train": {"set/day/1": "jpg txt"}, "val": {"set/night/1": "jpg txt"}},
        ["a", "b"],
    ),
    "yolo with lists": (
        "yolo",
        {
            **dict.fromkeys(["images/1.jpg", "images/2.jpg"], JPEG),
            **dict.fromkeys(["labels/1.txt", "labels/2.txt"], BOX),
            "a.txt": b"./images/1.jpg\n",
            "b.txt": b"./images/2.jpg\n",
            "data.yaml": b"train: a.txt\nval: b.txt\nnames: [a, b]\n",
        },
        {"train": {"1": "jpg txt"}, "val": {"2": "jpg txt"}},
        ["a", "b"],
    ),
    "voc": (
        "voc",
        under("VOCdevkit/VOC2012", VOC),
        {
            "train": {
                "VOCdevkit/VOC2012/000000": "jpg xml",
                "VOCdevkit/VOC2012/000001": "jpg mask.png xml",
            },
            "val": {"VOCdevkit/VOC2012/000002": "jpg xml"},
        },
        ["cat", "dog"],
    ),
    "coco": (
        "coco",
        {
            **dict.fromkeys(["train2017/1.jpg", "val2017/2.jpg", "test2017/3.jpg"], JPEG),
            "annotations/instances_train2017.json": coco_file("1.jpg"),
            "annotations/instances_val2017.json": coco_file("2.jpg"),
            "annotations/instances_val2014.json": coco_file("gone.jpg"),
            "annotations/captions_val2017.json": coco_file("2.jpg", categories=()),
        },
        {
            "train": {"train2017/1": "jpg json"},
            "val": {"val2017/2": "jpg json"},
            "test": {"test2017/3": "jpg"},
        },
        COCO_CLASSES,
    ),
    "coco from roboflow": (
        "coco",
        {
            **dict.fromkeys(["train/1.jpg", "valid/1.jpg"], JPEG),
            **{f"{it}/_annotations.coco.json": coco_file("1.jpg") for it in ("train", "valid")},
        },
        {"train": {"train/1": "jpg json"}, "val": {"valid/1": "jpg json"}},
        COCO_CLASSES,
    ),
    "coco in one folder": (
        "coco",
        {
            **dict.fromkeys(["images/1.jpg", "images/2.jpg"], JPEG),
            "instances_train.json": coco_file("1.jpg"),
            "instances_val.json": coco_file("2.jpg"),
        },
        {"train": {"images/1": "jpg json"}, "val": {"images/2": "jpg json"}},
        COCO_CLASSES,
    ),
    "cityscapes": (
        "cityscapes",
        city("train", "ulm_0") | city("val", "ulm_1") | {"README": b"text"},
        {"train": {"train/ulm/ulm_0": CITY_FIELDS}, "val": {"val/ulm/ulm_1": CITY_FIELDS}},
        ["unlabeled", "ego vehicle"],
    ),
    "librispeech": (
        "librispeech",
        {
            **dict.fromkeys(
                [
                    "L/dev-clean/8/1/8-1-0.flac",
                    "L/dev-clean/8/1/8-1-1.flac",
                    "L/train-clean-100/9/2/9-2-0.flac",
                ],
                FLAC,
            ),
            "L/dev-clean/8/1/8-1.trans.txt": b"8-1-0 IT'S A TEST\n8-1-1 NO\n",
            "L/train-clean-100/9/2/9-2.trans.txt": b"9-2-0 TEXT AND PATH\n",
            "L/SPEAKERS.TXT": b"; text",
        },
        {
            "dev-clean": {"L/dev-clean/8/1/8-1-0": "flac txt", "L/dev-clean/8/1/8-1-1": "flac txt"},
            "train-clean-100": {"L/train-clean-100/9/2/9-2-0": "flac txt"},
        },
        [],
    ),
}


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def contents(dataset):
    splits = {it["split"] for it in report("shardpack", "info", dataset)["shard_list"]}
    return {
        split: {key: " ".join(sorted(fields)) for key, fields in samples(dataset, split).items()}
        for split in splits
    }


def warnings_of(result):
    return {it["code"] for it in result["findings"] if it["severity"] == "warning"}


@pytest.mark.parametrize("container", ["folder", "zip", "tar"])
@pytest.mark.parametrize("name", DOWNLOADS)
def test_the_suggested_layout_packs_a_download(tmp_path, output, name, container):
    layout, files, expected, classes = DOWNLOADS[name]
    source = {
        "folder": lambda: write_tree(tmp_path / "data", files),
        "zip": lambda: write_zip(tmp_path / "data.zip", files),
        "tar": lambda: write_tar(tmp_path / "data.tar", files.items()),
    }[container]()
    suggestions = pack(source, output, "--dry-run")["suggestions"]
    assert [it["options"] for it in suggestions] == [f"--layout {layout}"]
    result = pack(source, output, "--layout", layout, "--max-skipped", "0")
    assert contents(output) == expected
    assert result["classes"][: max(len(classes), 1)] == classes
    assert warnings_of(result) <= {"mixed_fields", "fewer_shards"}
    listed = {path for line in skipped(output) for path in line["files"]}
    stored = json.loads(run("shardpack", "ls", output, "--json").stdout)["sample_list"]
    packed = {it.get("source") for sample in stored for it in sample["members"]} - {None}
    assert listed | packed == files.keys()


def test_after_a_general_option_the_general_options_are_suggested(tmp_path, output):
    files = {"train/1.jpg": JPEG, "train/_annotations.coco.json": coco_file("1.jpg")}
    result = pack(write_tree(tmp_path / "a", files), output, "--splits", "dirs", "--dry-run")
    assert [it["options"].split()[0] for it in result["suggestions"]] == ["--coco"]


def test_transcripts_and_background_labels_have_their_text(tmp_path, output):
    pack(write_tree(tmp_path / "a", DOWNLOADS["librispeech"][1]), output, "--layout", "librispeech")
    texts = sorted(it["txt"] for it in samples(output).values())
    assert texts == [b"IT'S A TEST", b"NO", b"TEXT AND PATH"]
    yolo = write_tree(tmp_path / "b", DOWNLOADS["ultralytics"][1])
    pack(yolo, output, "--layout", "yolo", "--overwrite")
    assert [samples(output)[f"train/{n}"]["txt"] for n in (1, 2)] == [BOX, b""]
    assert pack(yolo, output, "--layout", "yolo", "--overwrite", "--require", "txt")["samples"] == 2


def test_downloads_in_several_archives_come_together(tmp_path, output):
    files = city("train", "ulm_0")
    for part in ("leftImg8bit", "gtFine"):
        own = {name: content for name, content in files.items() if name.startswith(part)}
        (tmp_path / "zips").mkdir(exist_ok=True)
        write_zip(tmp_path / "zips" / f"{part}_trainvaltest.zip", own | {"README": b"text"})
    assert "--archives open" in refusal(
        tmp_path / "zips", output, "--layout", "cityscapes", expect=2
    )
    pack(tmp_path / "zips", output, "--layout", "cityscapes", "--archives", "open")
    assert contents(output) == {"train": {"train/ulm/ulm_0": CITY_FIELDS}}


def test_options_choose_other_files_inside_an_archive(tmp_path, output):
    voc = write_tar(tmp_path / "voc.tar", under("VOC2012", VOC).items())
    pack(
        voc,
        output,
        "--layout",
        "voc",
        "--split-list",
        "val=Segmentation/val.txt",
        "--max-skipped",
        "0",
    )
    assert contents(output) == {"val": {"VOC2012/000001": "jpg mask.png xml"}}
    coco = write_zip(tmp_path / "coco.zip", DOWNLOADS["coco"][1])
    pack(coco, output, "--layout", "coco", "--coco", "captions_val2017.json", "--overwrite")
    assert [key for key, fields in samples(output).items() if "json" in fields] == ["val2017/2"]


def test_each_year_of_voc_has_its_own_lists(tmp_path, output):
    other = VOC | {"ImageSets/Main/train.txt": b"000002\n", "ImageSets/Main/val.txt": b"000000\n"}
    source = write_tree(tmp_path / "source", under("A", VOC) | under("B", other))
    pack(source, output, "--layout", "voc")
    assert sorted(contents(output)["val"]) == ["A/000002", "B/000000"]


@pytest.mark.parametrize(
    ("name", "changes", "code"),
    [
        ("roboflow", {"data.yaml": b"train: train\nval: train\nnames: [a]"}, "shared_split"),
        ("roboflow", {"data.yaml": b"lr: 1"}, "no_class_names"),
        ("roboflow", {"extra/3.jpg": JPEG}, "outside_layout"),
        ("roboflow", {"train/images/3.jpg": JPEG, "train/labels/3.xml": b"<a/>"}, "outside_layout"),
        ("roboflow", {"train/images/A.jpg": JPEG, "train/labels/a.txt": BOX}, "background_images"),
        (
            "roboflow",
            {"data.yaml": b"val: test/images\nnames: [a]", "test/images/3.jpg": JPEG},
            "unnamed_folder",
        ),
        ("yolo with lists", {"data.yaml": b"train: a.txt\nval: c.txt\nnames: [a]"}, "missing_list"),
    ],
)
def test_a_doubt_is_a_warning(tmp_path, output, name, changes, code):
    layout, files, _, _ = DOWNLOADS[name]
    assert code in warnings_of(
        pack(write_tree(tmp_path / "a", files | changes), output, "--layout", layout)
    )


@pytest.mark.parametrize(
    ("layout", "files", "options", "words"),
    [
        ("yolo", {"1.jpg": JPEG, "1.txt": BOX}, [], "found no samples"),
        ("yolo", {"images/1.jpg": JPEG}, [], "found no annotations"),
        ("yolo", DOWNLOADS["roboflow"][1] | {"b.yaml": b"names: [c]"}, [], "both describe"),
        (
            "coco",
            {"1.jpg": JPEG, "a.json": coco_file("1.jpg"), "b.json": coco_file("1.jpg")},
            [],
            "--coco",
        ),
        (
            "yolo",
            {"images/1.jpg": JPEG, "labels/1.txt": BOX}
            | {"classes.txt": b"cat\ndog\n", "labels/classes.txt": b"dog\ncat\n"},
            [],
            "number the classes differently",
        ),
        ("voc", VOC, ["--split-list", "val=gone.txt"], "no such file"),
        ("voc", VOC, ["--val", "10%"], "held-out split val"),
        ("librispeech", DOWNLOADS["librispeech"][1], ["--val", "10%"], "held-out split dev-clean"),
    ],
)
def test_what_would_be_a_guess_is_refused(tmp_path, output, layout, files, options, words):
    source = write_tree(tmp_path / "source", files)
    assert words in refusal(source, output, "--layout", layout, *options, expect=2)


def yolo_files(*stems, images="images", labels="labels"):
    return {f"{images}/{it}.jpg": JPEG for it in stems} | {
        f"{labels}/{it}.txt": BOX for it in stems
    }


def voc_files(*stems, **lists):
    files = {f"JPEGImages/{it}.jpg": JPEG for it in stems}
    files |= {f"Annotations/{it}.xml": voc_xml("dog") for it in stems}
    return files | {f"ImageSets/Main/{name}.txt": text.encode() for name, text in lists.items()}


def keys_by_split(dataset):
    """A key has `_` for a space, and then ends in a hash, which is left out here."""
    return {
        split: sorted(re.sub("-[0-9a-f]{16}$", "", it) for it in keys)
        for split, keys in contents(dataset).items()
    }


@pytest.mark.parametrize(
    ("layout", "files_of"),
    [
        ("yolo", yolo_files),
        ("voc", voc_files),
        ("coco", lambda it: {f"{it}.jpg": JPEG, "_annotations.coco.json": coco_file(f"{it}.jpg")}),
        ("librispeech", lambda it: {f"{it}.flac": FLAC, f"{it}.trans.txt": f"{it} HI\n".encode()}),
    ],
)
def test_a_source_that_is_named_like_a_split_is_that_split(tmp_path, output, layout, files_of):
    train = write_tree(tmp_path / "train", files_of("1-1"))
    valid = write_tar(tmp_path / "valid.tar", files_of("2-1").items())
    pack(train, output, valid, "--layout", layout, "--max-skipped", "0")
    assert keys_by_split(output) == {"train": ["1-1"], "val": ["2-1"]}


def test_a_sample_is_not_made_from_two_splits(tmp_path, output):
    train = write_tree(tmp_path / "train", yolo_files("a") | {"images/b.jpg": JPEG})
    valid = write_tree(tmp_path / "valid", {"labels/b.txt": BOX})
    assert "another split" in refusal(train, output, valid, "--layout", "yolo", expect=2)


LISTS = {"train.txt": b"images/a.jpg\n", "Validation.txt": b"images/b.jpg\n"}
A_AND_B = {"train": ["a"], "val": ["b"]}


@pytest.mark.parametrize(
    ("layout", "files", "expected"),
    [
        ("yolo", yolo_files("a", "b") | LISTS, A_AND_B),
        (
            "yolo",
            yolo_files("a", "b")
            | LISTS
            | {"data.yaml": b"train: train.txt\nValidation: Validation.txt\nnames: [x]"},
            A_AND_B,
        ),
        (
            "yolo",
            yolo_files("a", "b", images="obj_train_data", labels="obj_train_data")
            | {"train.txt": b"data/obj_train_data/a.jpg", "test.txt": b"data/obj_train_data/b.jpg"},
            {"train": ["obj_train_data/a"], "test": ["obj_train_data/b"]},
        ),
        (
            "yolo",
            yolo_files("val2017/b")
            | {"t.txt": b"./images/train2017/a.jpg\n", "v.txt": b"./images/val2017/b.jpg\n"}
            | {"data.yaml": b"train: t.txt\nval: v.txt\nnames: [x]"},
            {"val": ["val2017/b"]},
        ),
        ("voc", voc_files("a", "b", Train="a", valid="b"), A_AND_B),
        ("voc", voc_files("a", "b", trainval="a\nb\n", val="b\n"), A_AND_B),
        ("voc", voc_files("a", "b", train="a\n", val="b\n", test="b\n"), A_AND_B),
        (
            "voc",
            voc_files("cat", "cat 2", "name", train="name\ncat 2\n"),
            {"train": ["cat_2", "name"]},
        ),
    ],
)
def test_the_lists_of_a_layout_give_its_splits(tmp_path, output, layout, files, expected):
    pack(write_tree(tmp_path / "source", files), output, "--layout", layout, "--max-skipped", "0")
    assert keys_by_split(output) == expected


def test_a_label_beside_its_image_or_in_another_folder_is_used(tmp_path, output):
    files = yolo_files("a") | yolo_files("b", labels="images") | yolo_files("c", labels="labelTxt")
    source = write_tree(tmp_path / "source", files)
    pack(source, output, "--layout", "yolo", "--pair-folder", "labelTxt")
    assert {key: it["txt"] for key, it in samples(output).items()} == dict.fromkeys("abc", BOX)


@pytest.mark.parametrize(
    ("layout", "files", "stray"),
    [
        ("voc", voc_files("a"), {"AnnotationsVisualization/a.jpg": JPEG}),
        (
            "coco",
            {"a.jpg": JPEG, "annotations/panoptic_train.json": coco_file("a.jpg")},
            {"annotations/panoptic_train/a.png": PNG},
        ),
    ],
)
def test_pictures_of_annotations_are_no_samples(tmp_path, output, layout, files, stray):
    result = pack(write_tree(tmp_path / "source", files | stray), output, "--layout", layout)
    assert keys_by_split(output) == {"train": ["a"]}
    assert "outside_layout" in warnings_of(result)


@pytest.mark.parametrize(
    "names",
    [
        {"labelmap.txt": b"# label:color_rgb\nbackground:0,0,0::\nzebra:1,2,3::\ndog:4,5,6::\n"},
        {"class_names.txt": b"background\nzebra\ndog"},
    ],
)
def test_an_exported_list_numbers_the_classes_of_voc(tmp_path, output, names):
    result = pack(write_tree(tmp_path / "a", voc_files("a") | names), output, "--layout", "voc")
    assert result["classes"] == ["background", "zebra", "dog"]


def test_broken_annotations_are_not_passed_over(tmp_path, output):
    voc = write_tree(tmp_path / "voc", voc_files("a", "b") | {"Annotations/b.xml": b"<annot"})
    assert "unread_annotation" in warnings_of(pack(voc, output, "--layout", "voc"))
    files = {"train/a.jpg": JPEG, "train/a.json": coco_file("a.jpg"), "valid/b.jpg": JPEG}
    for number, content in enumerate([b"", b"version https://git-lfs.github.com/spec/v1\n"]):
        coco = write_tree(tmp_path / str(number), files | {"valid/b.json": content})
        assert "b.json" in refusal(coco, tmp_path / "new", "--layout", "coco", expect=1)


def test_a_rule_that_fits_no_file_is_reported(tmp_path, output):
    source = write_tree(tmp_path / "source", {"images/a.jpg": JPEG})
    result = pack(source, output, "--pair-folder", "images", "--suffix", "_nope")
    (message,) = [it["message"] for it in result["findings"] if it["code"] == "unused_pattern"]
    assert "'_nope'" in message


def test_the_names_in_a_list_may_have_spaces(tmp_path, output):
    files = {"cat.jpg": JPEG, "cat 2.jpg": JPEG, "list.txt": b"cat 2\n"}
    source = write_tree(tmp_path / "source", files)
    pack(source, output, "--split-list", "val=list.txt", "--separator", "tab")
    assert keys_by_split(output) == {"val": ["cat_2"]}


def test_add_remembers_the_layout_and_compares_the_classes(tmp_path, output):
    pack(write_tree(tmp_path / "a", DOWNLOADS["roboflow"][1]), output, "--layout", "yolo")
    more = {"valid/images/7.jpg": JPEG, "valid/labels/7.txt": BOX, "data.yaml": b"names: [b, a]"}
    result = report("shardpack", "add", output, write_tree(tmp_path / "b", more))
    assert contents(output)["val"] == {"valid/2": "jpg txt", "valid/7": "jpg txt"}
    assert "other_classes" in warnings_of(result)
    assert result["classes"] == ["a", "b"]
