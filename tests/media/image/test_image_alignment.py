"""A resize or a rotation never misaligns annotations in silence, and captions do not stop it."""

import io
import json
import pickle
import struct

import numpy
import pytest

from harness import convert, members, pack, write_tar, write_tree
from images import encoded, opened, oriented, photograph

IMAGE = encoded(photograph((400, 300)), "JPEG")
UPSIDE_DOWN = encoded(photograph((400, 300)), "JPEG", exif=oriented(3))


def array(*shape):
    out = io.BytesIO()
    numpy.save(out, numpy.full(shape, 7, numpy.uint8))
    return out.getvalue()


def archive():
    out = io.BytesIO()
    numpy.savez_compressed(out, points=[[10, 20]])
    return out.getvalue()


VOC = "<annotation>\n\t<bndbox>\n\t\t<xmin>25</xmin>\n\t</bndbox>\n</annotation>"
PERCENTAGES = {"x": 10.5, "y": 20.5, "width": 30, "height": 9, "rectanglelabels": ["cat"]}
CERTAIN = {
    "dota.txt": "imagesource:Aerial\ngsd:0.5\n110 90 180 90 180 160 110 160 ship 0\n",
    "kitti.txt": "Van 0.00 0 1.2 100.5 50.2 190.0 180.0 1.4 1.7 4.1 0.3 1.6 18.0 1.3\n",
    "icdar.txt": "37,17,63,17,65,30,38,30,Open daily from nine to five but never on a Sunday",
    "visdrone.txt": "84,8,73,116,0,0,0,0\n206,19,65,70,0,0,0,0\n",
    "pixel_yolo.txt": "0 120 80 40 30\n1 200 150 20 20\n",
    "pairs.txt": "label=cat xmin=10 ymin=20",
    "landmarks.pts": "version: 1\nn_points: 2\n{\n10.5 20.5\n30.5 40.5\n}\n",
    "table.csv": "name,x,y\nnose,10,20\n",
    "flow.yaml": "label: cat\nbbox: [10, 20, 30, 40]\n",
    "block.yaml": "objects:\n  - bbox:\n    - 10\n    - 20\n",
    "voc.xml": "<object><bndbox><xmin>4</xmin></bndbox></object>",
    "page.xml": '<Coords points="10,20 30,20 30,40"/>',
    "corners.json": {"x1": 10, "y1": 20, "x2": 30, "y2": 40},
    "at_the_corner.json": {"x1": "0", "y1": "1", "w": "9", "h": "8"},
    "at_the_corner.csv": "xmin,ymin,width,height\n0,0,90,80\n",
    "at_the_edge.json": {"x": 0, "y": 50},
    "camel.json": {"faceLandmarks": [[10, 20], [30, 40]]},
    "nested.json": {"regions": [{"boundingBox": {"left": 10, "top": 20}}]},
    "via.json": {"region_shape_attributes": '{"name":"rect","x":10,"y":20}'},
    "quoted.json": {"bbox": "[10, 20, 30, 40]"},
    "runs.json": {"size": [300, 400], "counts": "abc"},
    "lines.jsonl": '{"box": [10, 20, 30, 40]}\n{"box": [5, 6, 7, 8]}\n',
    "depth.npy": array(300, 400),
    "voc_without_extension": VOC,
    "voc.anno": "\ufeff\n" + VOC,
    "json_without_extension": {"bbox": [10, 20, 30, 40]},
    "array.dat": array(300, 400),
    "tagged.txt": "<ref>the dog</ref><box>(10,20),(30,40)</box>",
}
POSSIBLE = {
    "point.txt": "120 45",
    "named_point.txt": "nose 120 45",
    "sentence.txt": "the man in the red shirt on the left 10 20 100 200",
    "grounded.txt": "Click the button at (120, 45) to open the menu.",
    "settings.txt": "x=120 y=45",
    "utf16.txt": "10 20 30 40".encode("utf-16"),
    "unnamed.json": {"target": [10, 20, 30, 40]},
    "label.json": {"label": [10, 20, 30, 40]},
    "celeba.json": {"nose_x": 10, "nose_y": 20},
    "outline.svg": '<svg><path d="M 10 20 L 30 40"/></svg>',
    "landmarks.npy": array(68, 2),
    "anything.pkl": pickle.dumps([10, 20], protocol=0),
    "matlab.mat": b"MATLAB 5.0 MAT-file" + bytes(20),
    "arrays.npz": archive(),
    "motion.flo": b"PIEH" + struct.pack("<ii2f", 1, 1, 0.5, 0.5),
    "depth.pfm": b"Pf\n1 1\n-1.0\n" + struct.pack("<f", 1.5),
    "box.msgpack": b"\x94\x0a\x14\x64\xcc\xc8",
    "old_pickle": pickle.dumps([10, 20], protocol=0),
    "outline.drawing": '<svg><path d="M 10 20 L 30 40"/></svg>',
    "tag_then_prose.txt": "<image> It's the button at (120, 45).",
    "letters.json": {"l": 10, "t": 20, "r": 30, "b": 40},
    "strings.json": {"target": ["10", "20", "30", "40"]},
    "embedded.json": {"bitmap": "iVBORw0KGgoAAAANSUhEUg"},
    "flags.txt": ("0 1 " * 200 + "\n") * 300,
    "flags.json": {"foreground": [[0, 1] * 200] * 300},
    "depth.txt": ("0.25 " * 400 + "\n") * 300,
}
HARMLESS = {
    "caption.txt": "Two dogs, 3 cats and a 1967 Ford at 42 Main Street on March 12, 2019.",
    "years.txt": "Floor mats 2014 2015 2016 2017",
    "yolo.txt": "15 0.5 0.5 0.1 0.1\n16 0.25 0.25 0.1 0.1\n",
    "class.txt": "281",
    "class.cls": "281",
    "empty.txt": "",
    "fractions.json": {"bbox": [0.1, 0.2, 0.3, 0.4]},
    "fractions_and_size.json": {"x": 0.5, "y": 0.25, "width": 400, "height": 300},
    "whole_image.json": {"xmin": 0, "ymin": 0, "xmax": 1, "ymax": 1, "width": 400},
    "no_boxes.json": {"bbox": [], "caption": "a box", "tags": ["points"]},
    "label_studio.json": {"result": [{"original_width": 400, "value": PERCENTAGES}]},
    "download.json": {
        "url": "http://127.0.0.1/10,20,30,40.jpg",
        "width": 400,
        "height": 300,
        "aesthetic": 5.5,
        "taken": "March 12, 2019",
        "labels": [3, 17],
        "exif": '{"Image XResolution": "72", "Image YResolution": "72"}',
        "annotations": [{"id": 37, "image_id": 9, "caption": "a cat"}] * 2,
    },
    "embedding.npy": array(512),
    "embedding.e.npy": array(512),
    "tagged.txt": "<image> Q: 12:30 or 14:45? A: The clock shows neither of the two.",
    "class_without_extension": "<annotation><name>cat</name><width>400</width></annotation>",
    "answers.json": {"answers": ["3", "4", "3"], "w": 400, "h": 300, "rater1": 4, "rater2": 5},
}


def as_bytes(content):
    content = json.dumps(content) if isinstance(content, dict) else content
    return content.encode() if isinstance(content, str) else content


def warnings(result):
    return [finding for finding in result["findings"] if finding["code"] == "maybe_misaligned"]


@pytest.fixture
def beside(tmp_path):
    """Makes a source of one image and one other file."""

    def source(name, content, image=IMAGE):
        files = {name: as_bytes(content), name.partition(".")[0] + ".jpg": image}
        return write_tree(tmp_path / "source", files)

    return source


@pytest.mark.parametrize("name", CERTAIN)
def test_pixel_coordinates_stop_a_resize(beside, output, name):
    error = pack(beside(name, CERTAIN[name]), output, "--resize", "100", expect=2)["error"]
    assert "misalign" in error
    assert name in error


@pytest.mark.parametrize("name", POSSIBLE)
def test_what_may_be_coordinates_is_warned_of(beside, output, name):
    (warning,) = warnings(pack(beside(name, POSSIBLE[name]), output, "--resize", "100"))
    assert warning["severity"] == "warning"
    assert name in warning["message"]


@pytest.mark.parametrize("name", HARMLESS)
def test_captions_labels_and_fractions_pass(beside, output, name):
    assert warnings(pack(beside(name, HARMLESS[name]), output, "--resize", "100")) == []


@pytest.mark.parametrize("options", [["--resize", "300"], ["--resize", "9", "--allow-misaligned"]])
def test_coordinates_pass_if_the_size_stays_or_the_user_allows_it(beside, output, options):
    assert warnings(pack(beside("a.txt", CERTAIN["dota.txt"]), output, *options)) == []
    assert members(output)["a.txt"].decode() == CERTAIN["dota.txt"]


def test_fractions_do_not_survive_a_rotation(beside, output):
    source = beside("a.txt", HARMLESS["yolo.txt"], UPSIDE_DOWN)
    (warning,) = warnings(pack(source, output, "--images", "fix"))
    assert "--no-orient" in warning["message"]
    beside("a.json", HARMLESS["fractions.json"], UPSIDE_DOWN)
    assert "--no-orient" in pack(source, output, "--overwrite", "--resize", "9", expect=2)["error"]
    pack(source, output, "--overwrite", "--resize", "9", "--no-orient")
    assert opened(members(output)["a.jpg"]).getexif()[0x0112] == 3


@pytest.mark.parametrize("columns", [[], ["--column", "x=x", "--column", "y=y"]])
def test_coordinates_from_a_table_stop_a_resize(tmp_path, output, columns):
    write_tree(tmp_path, {"source/a.jpg": IMAGE, "points.csv": b"path,x,y\na.jpg,10,20\n"})
    options = ["--table", tmp_path / "points.csv", *columns, "--resize", "100"]
    assert "misalign" in pack(tmp_path / "source", output, *options, expect=2)["error"]


@pytest.mark.parametrize(
    ("table", "is_warned_of"),
    [
        ("a 83 155 364 262\nb 14 20 300 200\n", True),
        ("a.jpg;83;155;364;262;11\nb.jpg;14;20;300;200;2\n", True),
        ("a.jpg,83,155,364,262,cat\nb.jpg,14,20,300,200,dog\n", True),
        ("a.jpg\t83.5\t155.5\nb.jpg\t14.5\t20.5\n", True),
        ("path,0,1,2,3\na.jpg,83,155,364,262\nb.jpg,14,20,300,200\n", True),
        ("path,Unnamed: 1,Unnamed: 2\na.jpg,83,155\nb.jpg,14,20\n", True),
        ("a.jpg 17\nb.jpg 281\n", False),
        ("a.jpg,17,cat\nb.jpg,281,dog\n", False),
        ("a.jpg 1 -1 0 1\nb.jpg -1 1 1 0\n", False),
        ("a.jpg 17 0.5 0.5 0.1 0.1\nb.jpg 281 0.5 0.5 0.2 0.2\n", False),
        ("path,age,weight\na.jpg,83,55\nb.jpg,14,40\n", False),
    ],
)
def test_numbers_in_columns_without_names(tmp_path, output, table, is_warned_of):
    write_tree(tmp_path, {"in/a.jpg": IMAGE, "in/b.jpg": IMAGE, "rows.txt": table.encode()})
    result = pack(tmp_path / "in", output, "--table", tmp_path / "rows.txt", "--resize", "100")
    assert bool(warnings(result)) == is_warned_of


def test_coordinates_in_a_shard_stop_a_resize(tmp_path, output):
    shard = write_tar(tmp_path / "a.tar", [("a.jpg", IMAGE), ("a.bbox.json", b"[10, 20, 30, 40]")])
    assert "misalign" in convert(shard, output, "--resize", "100", expect=2)["error"]


def test_coordinates_that_are_not_paired_with_their_image_are_warned_of(tmp_path, output):
    files = {"img_1.jpg": IMAGE, "gt_img_1.txt": CERTAIN["icdar.txt"].encode()}
    (warning,) = warnings(pack(write_tree(tmp_path / "source", files), output, "--resize", "100"))
    assert warning["path"] == "gt_img_1.txt"


def test_a_member_too_large_to_search_is_warned_of(beside, output):
    source = beside("a.txt", "word " * (2 << 20))
    assert len(warnings(pack(source, output, "--resize", "100", "--memory", "32M"))) == 1
    assert len(members(output)["a.txt"]) == 10 << 20
