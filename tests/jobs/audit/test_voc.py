"""The audit of Pascal VOC XML, and of the sizes of masks and polygons in their usual layouts."""

import json

from PIL import Image

from audits import by_sample
from harness import pack, report, write_tar, write_tree
from images import encoded, photograph

IMAGE = encoded(photograph((100, 50)), "JPEG")


def mask(*size):
    return encoded(Image.new("P", size), "PNG")


def box(*corners):
    names = ("xmin", "ymin", "xmax", "ymax")
    values = "".join(f"<{n}>{value}</{n}>" for n, value in zip(names, corners, strict=False))
    return f"<bndbox>{values}</bndbox>"


def voc(content, width=100):
    size = f"<size><width>{width}</width><height>50</height></size>"
    return f"<annotation>{size}<object><name>R&amp;D</name>{content}</object></annotation>".encode()


CASES = {
    "whole": (voc(box(1, 1, 100, 50)), None),
    "no_size": (voc(box(0, 0, 9.5, 9), width=0), None),
    "other": (b"<note><xmin>-9</note>", None),
    "line": (voc(box(5, 5, 5, 9)), "empty_box"),
    "inverted": (voc(box(5, 9, 20, 5)), "empty_box"),
    "outside": (voc(box(5, 5, 120, 9)), "box_outside"),
    "part": (voc(f"{box(5, 5, 20, 9)}<part>{box(5, 5, 20, 90)}</part>"), "box_outside"),
    "short": (voc(box(5, 5, 20)), "bad_box"),
    "word": (voc(box(5, 5, 20, "nan")), "bad_box"),
    "cut": (voc(box(5, 5, 20, 9))[:-5], "bad_xml"),
    "resized": (voc(box(5, 5, 20, 9), width=200), "wrong_picture_size"),
}


def test_voc_is_audited_in_a_loose_tree_and_in_shards(tmp_path, output):
    files = {f"JPEGImages/{name}.jpg": IMAGE for name in CASES}
    files |= {f"Annotations/{name}.xml": content for name, (content, _) in CASES.items()}
    tree = write_tree(tmp_path / "VOC2012", files)
    pack(tree / "JPEGImages", output, tree / "Annotations")
    for source in (tree, output):
        found = report("shardcheck", source, "--annotations", expect=1)
        assert by_sample(found) == {name: {code} for name, (_, code) in CASES.items() if code}
        assert [it["name"] for it in found["classes"]] == ["R&D"]


def test_a_voc_tree_has_only_the_findings_of_its_masks(tmp_path):
    files = {"ImageSets/Main/cat_train.txt": b"a 1\nb -1\n"}
    for name, width in (("a", 100), ("b", 60)):
        files[f"JPEGImages/{name}.jpg"] = IMAGE
        files[f"Annotations/{name}.xml"] = voc(box(1, 1, 9, 9))
        files[f"SegmentationClass/{name}.png"] = mask(100, 50)
        files[f"SegmentationObject/{name}.png"] = mask(width, 50)
    write_tree(tmp_path / "VOCdevkit/VOC2012", files)
    found = report("shardcheck", tmp_path / "VOCdevkit", "--annotations")
    (warning,) = (it for it in found["findings"] if it["severity"] != "note")
    assert warning["code"] == "mask_size"
    assert warning["path"].endswith("SegmentationObject/b.png")
    assert [it["name"] for it in found["classes"]] == ["R&D"]


def test_the_masks_of_a_cityscapes_tree_are_compared_with_their_images(tmp_path):
    files = {
        "leftImg8bit/val/ulm/ulm_1_leftImg8bit.png": encoded(photograph((100, 50)), "PNG"),
        "gtFine/val/ulm/ulm_1_gtFine_labelIds.png": mask(100, 50),
        "gtFine/val/ulm/ulm_1_gtFine_color.png": mask(50, 25),
    }
    found = report("shardcheck", write_tree(tmp_path / "in", files), "--annotations")
    assert by_sample(found) == {"ulm_1_gtFine_color": {"mask_size"}}


def test_run_length_masks_and_polygons_have_the_size_of_their_image(tmp_path):
    def coco(*size):
        return {"annotations": [{"image_id": 1, "segmentation": {"size": size, "counts": [1]}}]}

    def polygons(width):
        return {"imgWidth": width, "imgHeight": 50, "objects": [{"polygon": [[1, 2]]}]}

    documents = {"a": coco(50, 100), "b": coco(100, 50), "c": polygons(100), "d": polygons(200)}
    entries = []
    for key, document in documents.items():
        entries += [(f"{key}.color.png", mask(9 if key == "c" else 100, 50)), (f"{key}.jpg", IMAGE)]
        entries += [(f"{key}.json", json.dumps(document).encode())]
    found = report("shardcheck", write_tar(tmp_path / "a.tar", entries), "--annotations", expect=1)
    assert by_sample(found) == {"b": {"mask_size"}, "c": {"mask_size"}, "d": {"wrong_picture_size"}}
