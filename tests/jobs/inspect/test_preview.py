"""shardpack show writes one page of random samples, with their annotations drawn."""

import base64
import json
from collections import Counter
from html.parser import HTMLParser

import numpy
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

from harness import ROOT, TARGETS, damage, keys, pack, report, write_tar, write_tree
from images import encoded, opened, oriented, photograph
from queries import pack_described
from recordings import wav


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    def files(self, tag):
        return [base64.b64decode(it["src"].partition(";base64,")[2]) for it in self.all(tag)]


def show(dataset, *options, **more):
    page = dataset.with_name("page.html")
    result = report("shardpack", "show", dataset, "-o", page, *options, **more)
    return result, Page(page) if page.exists() else None


def page_of(tmp_path, files, *options):
    pack(write_tree(tmp_path / "in", files), tmp_path / "ds", *options)
    return show(tmp_path / "ds")[1]


PHOTO = encoded(photograph((200, 100)), "JPEG")


@pytest.mark.parametrize("target", ["tar", "tar.gz", "mds"])
def test_a_seed_fixes_the_samples_and_each_has_its_image_class_and_caption(tmp_path, target):
    dataset, values = pack_described(tmp_path, *TARGETS[target])
    result, page = show(dataset, "-n", "8")
    assert result["shown"] == [key for key in keys(dataset) if key in result["shown"]]
    assert [opened(image).size for image in page.files("img")] == [
        (values[key]["width"], values[key]["height"]) for key in result["shown"]
    ]
    for key in result["shown"]:
        assert key + key.split("/")[1] in page.text
        assert values[key]["txt"] in page.text
    assert show(dataset, "-n", "8", "--threads", "1")[1].elements == page.elements
    assert show(dataset, "-n", "8", "--seed", "1")[0]["shown"] != result["shown"]
    cows = show(dataset, "--where", "class = 'cow'")[0]
    assert (cows["selected"], {key.split("/")[1] for key in cows["shown"]}) == (10, {"cow"})


def test_every_sample_can_be_drawn_and_only_those_drawn_are_read(dataset):
    drawn = [show(dataset, "-n", "6", "--seed", str(seed))[0]["shown"] for seed in range(30)]
    assert Counter(key for one in drawn for key in one).keys() == set(keys(dataset))
    damage(dataset, b"caption 7")
    without = next(seed for seed, one in enumerate(drawn) if "c1/s7" not in one)
    show(dataset, "-n", "6", "--seed", str(without))
    assert "checksum" in show(dataset, expect=1)[0]["error"]


@pytest.mark.parametrize(
    ("field", "text"),
    [
        ("txt", "0 0.35 0.4 0.5 0.4"),
        (
            "xml",
            "<annotation><object><name>cat</name><bndbox><xmin>20</xmin><ymin>20</ymin>"
            "<xmax>120</xmax><ymax>60</ymax></bndbox></object></annotation>",
        ),
        ("json", '{"annotations": [{"bbox": [20, 20, 100, 40], "category_id": 0}]}'),
    ],
)
def test_boxes_lie_where_their_annotation_says(tmp_path, field, text):
    (tmp_path / "names").write_text("cat\n")
    files = {"a.jpg": PHOTO, f"a.{field}": text.encode()}
    page = page_of(tmp_path, files, "--classes", tmp_path / "names")
    (box,) = page.all("rect")
    assert [float(box[side]) for side in ("x", "y", "width", "height")] == [10, 20, 50, 40]
    assert "cata" in page.text  # the box's label, and then the key


def test_png_masks_run_lengths_and_polygons_are_drawn(tmp_path):
    values = numpy.zeros((100, 200), numpy.uint8)
    values[10:40, 150:] = 1
    runs = coco_mask.encode(numpy.asfortranarray(values))
    annotations = [
        {"category_id": 1, "segmentation": runs | {"counts": runs["counts"].decode()}},
        {"category_id": 1, "segmentation": [[0, 0, 100, 0, 100, 100]]},
    ]
    files = {
        "a.jpg": PHOTO,
        "a.mask.png": encoded(Image.fromarray(values), "PNG"),
        "a.json": json.dumps({"annotations": annotations}).encode(),
    }
    page = page_of(tmp_path, files, "--compound", "mask.png")
    _, *overlays = page.files("img")
    assert len(overlays) == 2
    for overlay in overlays:
        assert ((numpy.asarray(opened(overlay))[..., 3] > 0) == values).all()
    assert page.all("polygon")[0]["points"].split() == [
        "0.0",
        "0.0",
        "50.0",
        "0.0",
        "50.0",
        "100.0",
    ]


def test_an_image_is_shown_as_the_loader_gives_it(tmp_path):
    page = page_of(tmp_path, {"a.jpg": encoded(photograph((60, 20)), "JPEG", exif=oriented(6))})
    (image,) = map(opened, page.files("img"))
    assert (image.size, image.getexif().get(274)) == ((60, 20), None)
    assert "EXIF orientation not applied" in page.text


def test_short_clips_get_players_and_others_a_reason(tmp_path):
    film = (ROOT / "tests/data/media/ok_h264_aac.mp4").read_bytes()
    page = page_of(tmp_path, {"a.wav": wav(), "b.mp4": film, "long.wav": wav(16_000 * 61)})
    assert (page.files("audio"), page.files("video")) == ([wav()], [film])
    assert "too long to include" in page.text


def test_text_stays_text_and_a_bad_image_does_not_stop_the_page(tmp_path):
    nasty = '"><script>alert(1)</script><img src=//x>'.replace("/", "\\")
    boxes = json.dumps({"annotations": [{"bbox": [0, 0, 5, 5], "category_id": nasty}]})
    entries = [(f"{nasty}.jpg", PHOTO), (f"{nasty}.json", boxes.encode())]
    entries += [
        (f"{nasty}.txt", nasty.encode() + b"\xff\x1b"),
        (f"b.{nasty}", b""),
        ("b.jpg", b"x"),
    ]
    (tmp_path / "tars").mkdir()
    write_tar(tmp_path / "tars/0.tar", entries)
    report("shardpack", "index", tmp_path / "tars")
    page = show(tmp_path / "tars", "--where", f"key != 'x{nasty}'")[1]
    assert (page.all("script"), len(page.all("img"))) == ([], 1)
    assert page.text.count(nasty) >= 4
    assert "cannot be decoded" in page.text


def test_the_page_never_replaces_another_file(dataset):
    manifest = dataset / "manifest.json"
    assert (
        "not overwrite" in report("shardpack", "show", dataset, "-o", manifest, expect=2)["error"]
    )
    assert "-o FILE.html" in report("shardpack", "show", dataset, expect=2)["error"]
    assert "no sample" in show(dataset, "--where", "0", expect=2)[0]["error"]
