"""Boxes, polygons, keypoints and masks follow their image through a resize or a rotation."""

import json
import random
import struct
import zlib
from xml.etree import ElementTree

import numpy
import pytest
from PIL import Image, ImageDraw, ImageOps
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from harness import convert, members, pack, report, run, shard_bytes, skipped, write_tar, write_tree
from images import encoded, opened, oriented, photograph, png_chunk

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

SIZE = (400, 300)
IMAGE = encoded(photograph(SIZE), "JPEG")
TAGS = range(1, 9)
BOX = (40, 30, 200, 120)  # left, top, right, bottom
TRIANGLE = [(250, 150), (380, 190), (280, 280)]


def upright(image, tag):
    tagged = image.copy()
    tagged.getexif()[0x0112] = tag
    return ImageOps.exif_transpose(tagged)


def drawn(size, box=None, polygon=None):
    image = Image.new("L", size)
    if box:
        left, top, right, bottom = map(round, box)
        ImageDraw.Draw(image).rectangle((left, top, right - 1, bottom - 1), 255)
    if polygon:
        ImageDraw.Draw(image).polygon(polygon, 255)
    return image


def scene(tag=1):
    """White shapes on black."""
    return encoded(drawn(SIZE, BOX, TRIANGLE), "JPEG", exif=oriented(tag))


def overlap(first, second):
    first, second = (numpy.asarray(image) > 127 for image in (first, second))
    return (first & second).sum() / (first | second).sum()


def coco(annotations, size=SIZE):
    image = {"id": 1, "width": size[0], "height": size[1]}
    return json.dumps({"image": image, "annotations": annotations, "categories": []}).encode()


def voc_box(*corners):
    names = ("xmin", "ymin", "xmax", "ymax")
    values = "".join(f"<{n}>{value}</{n}>" for n, value in zip(names, corners, strict=False))
    return f"<bndbox>{values}</bndbox>"


def voc(*objects, size=SIZE):
    inner = "".join(f"<object><name>cat</name>{content}</object>" for content in objects)
    sides = f"<width>{size[0]}</width><height>{size[1]}</height><depth>3</depth>"
    return f"<annotation><size>{sides}</size>{inner}</annotation>".encode()


def voc_boxes(content):
    return [[int(n.text) for n in box] for box in ElementTree.fromstring(content).iter("bndbox")]


def run_lengths(pixels):
    rle = coco_mask.encode(numpy.asfortranarray(pixels, numpy.uint8))
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def plain_run_lengths(pixels):
    edges = numpy.flatnonzero(numpy.diff(pixels.flatten("F").astype(int), prepend=0))
    return {"size": pixels.shape, "counts": numpy.diff([0, *edges, pixels.size]).tolist()}


def warnings(result):
    return [it for it in result["findings"] if it["code"] == "maybe_misaligned"]


@pytest.fixture
def packed(tmp_path, output):
    """Packs one sample, given as its fields. Returns the stored fields and the result."""

    def pack_fields(fields, *options, **keywords):
        shard = write_tar(tmp_path / "a.tar", [(f"a.{name}", it) for name, it in fields.items()])
        result = convert(shard, output, "--overwrite", *options, **keywords)
        return {name[2:]: content for name, content in members(output).items()}, result

    return pack_fields


@pytest.mark.parametrize("tag", TAGS)
@pytest.mark.parametrize("options", ["--resize 200", "--images fix", "--max-side 250 --no-orient"])
def test_drawn_annotations_cover_the_same_shapes(packed, tag, options):
    left, top, right, bottom = BOX
    flat = [value for point in TRIANGLE for value in point]
    fractions = [value / SIZE[i % 2] for i, value in enumerate(flat)]
    polygons = {"imgHeight": 300, "imgWidth": 400, "objects": [{"polygon": TRIANGLE}]}
    annotation = {"bbox": [left, top, right - left, bottom - top], "segmentation": [flat]}
    annotation["keypoints"] = [value for point in TRIANGLE for value in (*point, 2)] + [0, 0, 0]
    fields = {
        "jpg": scene(tag),
        "json": coco([annotation]),
        "xml": voc(voc_box(left + 1, top + 1, right, bottom)),
        "txt": f"0 0.3 0.25 0.4 0.3\n1 {' '.join(map(str, fractions))}\n".encode(),
        "polygons.json": json.dumps(polygons).encode(),
        "mask.png": encoded(drawn(SIZE, BOX, TRIANGLE), "PNG"),
    }
    stored, result = packed(fields, *options.split())
    image = opened(stored["jpg"])
    width, height = image.size
    assert len(warnings(result)) == (tag in (2, 3, 4) and "--no-orient" not in options)

    document, polygons = json.loads(stored["json"]), json.loads(stored["polygons.json"])
    (annotation,) = document["annotations"]
    x, y, w, h = annotation["bbox"]
    ((xmin, ymin, xmax, ymax),) = voc_boxes(stored["xml"])
    (cx, cy, yolo_w, yolo_h), outline = (
        [float(word) * image.size[i % 2] for i, word in enumerate(line.split()[1:])]
        for line in stored["txt"].splitlines()
    )
    points = annotation["keypoints"]
    for box, polygon in [
        ((x, y, x + w, y + h), annotation["segmentation"][0]),
        ((x, y, x + w, y + h), [tuple(points[i : i + 2]) for i in (0, 3, 6)]),
        ((xmin - 1, ymin - 1, xmax, ymax), list(map(tuple, polygons["objects"][0]["polygon"]))),
        ((cx - yolo_w / 2, cy - yolo_h / 2, cx + yolo_w / 2, cy + yolo_h / 2), outline),
    ]:
        assert overlap(drawn(image.size, box, polygon), image) > 0.97
    assert overlap(opened(stored["mask.png"]), image) > 0.98
    assert points[2::3] == [2, 2, 2, 0]
    assert points[9:] == [0, 0, 0]
    assert (document["image"]["width"], document["image"]["height"]) == image.size
    assert (polygons["imgWidth"], polygons["imgHeight"]) == image.size
    assert f"<width>{width}</width><height>{height}</height>".encode() in stored["xml"]


@pytest.mark.parametrize("tag", [5, 6, 7, 8])
@pytest.mark.parametrize("options", ["--resize 150", "--resize 150 --no-orient", "--images fix"])
def test_annotations_of_the_upright_image_are_only_scaled(packed, tag, options):
    mask = upright(drawn(SIZE, BOX, TRIANGLE), tag)
    fields = {
        "jpg": scene(tag),
        "json": coco([{"bbox": [10, 20, 30, 40]}], mask.size),
        "mask.png": encoded(Image.fromarray(numpy.asarray(mask)), "PNG"),
        "txt": b"0 0.3 0.25 0.4 0.3\n",
    }
    stored, result = packed(fields, *options.split())
    assert warnings(result) == []
    assert stored["txt"] == fields["txt"]
    scale = 0.5 if "150" in options else 1
    box = json.loads(stored["json"])["annotations"][0]["bbox"]
    assert box == [value * scale for value in (10, 20, 30, 40)]
    assert (
        overlap(opened(stored["mask.png"]), ImageOps.exif_transpose(opened(stored["jpg"]))) > 0.97
    )


def test_random_masks_are_what_pillow_and_pycocotools_make_of_them(tmp_path, output):
    rng = numpy.random.default_rng(22)
    files, originals = {}, {}
    for number in range(200):
        size, tag = tuple(map(int, rng.integers(1, 70, 2))), int(rng.integers(1, 9))
        coarse = rng.random(rng.integers(1, 30, 2)) < rng.choice([0, 0.1, 0.5, 0.9, 1])
        mask = Image.fromarray(coarse.astype(numpy.uint8)).resize(size, Image.NEAREST)
        pixels = numpy.asarray(mask)
        forms = [run_lengths(pixels), plain_run_lengths(pixels)]
        files[f"{number}.jpg"] = encoded(Image.new("L", size), "JPEG", exif=oriented(tag))
        files[f"{number}.mask.png"] = encoded(mask, "PNG")
        files[f"{number}.json"] = coco(
            [{"segmentation": form, "area": int(pixels.sum())} for form in forms], size
        )
        originals[number] = upright(mask, tag)
    pack(write_tree(tmp_path / "in", files), output, "--compound", "mask.png", "--max-side", "37")
    stored = members(output)
    for number, original in originals.items():
        wanted = numpy.asarray(original.resize(opened(stored[f"{number}.jpg"]).size, Image.NEAREST))
        assert numpy.array_equal(opened(stored[f"{number}.mask.png"]), wanted)
        text, plain = json.loads(stored[f"{number}.json"])["annotations"]
        assert text["segmentation"] == run_lengths(wanted)
        assert plain["segmentation"]["counts"] == plain_run_lengths(wanted)["counts"]
        assert text["area"] == plain["area"] == wanted.sum()


def test_pycocotools_reads_a_resized_coco_dataset(tmp_path, output):
    flat = [value for point in TRIANGLE for value in point]
    crowd = plain_run_lengths(numpy.asarray(drawn(SIZE, BOX)) > 0)
    common = {"image_id": 7, "category_id": 1}
    document = {
        "images": [
            {"id": number, "file_name": f"{number}.jpg", "width": 400, "height": 300}
            for number in (7, 8)
        ],
        "annotations": [
            common | {"id": 1, "segmentation": [flat], "bbox": [250, 150, 130, 130], "area": 7850},
            common | {"id": 2, "segmentation": crowd, "bbox": [40, 30, 160, 90], "area": 14400},
        ],
        "categories": [{"id": 1, "name": "shape", "skeleton": [[16, 14], [14, 12]]}],
    }
    files = {"in/7.jpg": scene(6), "in/8.jpg": IMAGE, "coco.json": json.dumps(document).encode()}
    write_tree(tmp_path, files)
    result = pack(tmp_path / "in", output, "--coco", tmp_path / "coco.json", "--resize", "170")
    assert warnings(result) == []
    assert (
        "reader_changes_value" not in result["finding_counts"]
    )  # though integers became fractions
    stored = members(output)
    dataset = COCO()
    dataset.dataset = json.loads(stored["7.json"])
    dataset.dataset["images"] = [dataset.dataset["image"]]
    dataset.createIndex()
    for annotation in dataset.loadAnns([1, 2]):
        rle = dataset.annToRLE(annotation)
        assert annotation["area"] == pytest.approx(coco_mask.area(rle), rel=0.01)
        assert annotation["bbox"] == pytest.approx(coco_mask.toBbox(rle), abs=1.5)
    shapes = sum(map(dataset.annToMask, dataset.loadAnns([1, 2]))) * 255
    assert overlap(shapes, opened(stored["7.jpg"])) > 0.97
    assert json.loads(stored["8.json"])["image"]["width"] == 227
    run("shardcheck", output, "--annotations")


def test_only_the_coordinates_of_a_file_change(packed):
    template = """{ "annotations": [{"id": 123456789012345678901234, "score": NaN, "age": 31,
      "area": %s, "segments_info": [{"bbox": [%s], "id": 3226956, "area": %s}], "bbox": null,
      "attributes": {"note": "\\u00e9\\"", "weight": 1.50e0}}, {"age": 45, "bbox": [0,0,0,0]}],
      "image": {"height": %s, "width": "%s"} }\n"""
    xml = "\ufeff<?xml version='1.0'?>\r\n<annotation verified='yes'><!-- 9 --><path>a&amp;b</path>"
    xml += "<object><point><x> %s </x><y>%s</y></point><part>%s</part></object></annotation>"
    fields = {
        "jpg": IMAGE,
        "json": (template % (10, "1, 2.5, 3e1, 0.0001", 6, 300, 400)).encode(),
        "xml": (xml % (400, 1, voc_box(1, 11, 400, "20.2"))).encode(),
    }
    stored, _ = packed(fields, "--resize", "150")
    assert stored["json"].decode() == template % (2.5, "0.5, 1.25, 15.0, 0.001", 1.5, 150, 200)
    assert stored["xml"].decode() == xml % (200, 1, voc_box(1, 6, 200, 10))


@pytest.mark.parametrize("tag", TAGS)
def test_voc_boxes_stay_inside_the_image_and_do_not_become_empty(packed, tag):
    rng = random.Random(tag)
    boxes = [(0, 0, 2, 2), (399, 299, 400, 300), (1, 1, 400, 300)]
    for _ in range(200):
        x, y = rng.randrange(1, 400), rng.randrange(1, 300)
        boxes.append((x, y, min(x + rng.randrange(1, 30), 400), min(y + rng.randrange(1, 9), 300)))
    objects = [voc_box(*box) for box in [*boxes, (50, 50, 50, 40)]]
    stored, _ = packed({"jpg": scene(tag), "xml": voc(*objects)}, "--resize", "30")
    width, height = opened(stored["jpg"]).size
    *full, empty = voc_boxes(stored["xml"])
    assert all(1 <= a < c <= width and 1 <= b < d <= height for a, b, c, d in full)
    assert empty[2] <= empty[0]
    assert empty[3] <= empty[1]


@pytest.mark.parametrize(
    ("line", "rotated"),
    [
        ("3 0.25 0.1 0.4 0.2", "3 0.9 0.25 0.2 0.4"),
        ("3 0.1 0.1 0.6 0.2 0.55 0.4 0.05 0.3", "3 0.9 0.1 0.8 0.6 0.6 0.55 0.7 0.05"),
        ("0 0.5 0.4 0.2 0.3 0.45 0.3 2 0 0 0", "0 0.6 0.5 0.3 0.2 0.7 0.45 2 0 0 0"),
        ("0 0.5 0.4 0.2 0.3 0.45 0.3 1", "0 0.6 0.5 0.3 0.2 0.7 0.45 1"),
    ],
)
def test_yolo_lines_are_rotated_with_a_warning(packed, line, rotated):
    stored, result = packed({"jpg": scene(6), "txt": f"{line}\r\n".encode()}, "--resize", "99")
    assert stored["txt"].decode() == f"{rotated}\r\n"
    assert "--no-orient" in warnings(result)[0]["message"]


def png_of(samples, colour, bits, extra=b"", is_interlaced=False):
    """`samples` has rows, columns and channels."""
    adam7 = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    data = b""
    for top, down, left, across in [*adam7, (1, 2, 0, 1)] if is_interlaced else [(0, 1, 0, 1)]:
        for row in samples[top::down, left::across]:
            digits = numpy.unpackbits(row.astype(">u2").reshape(-1, 1).view(numpy.uint8), axis=1)
            data += b"\0" + numpy.packbits(digits[:, 16 - bits :]).tobytes()
    height, width, _ = samples.shape
    header = struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, is_interlaced)
    chunks = png_chunk(b"IHDR", header) + extra + png_chunk(b"IDAT", zlib.compress(data))
    return b"\x89PNG\r\n\x1a\n" + chunks + png_chunk(b"IEND", b"")


def png_rows(content):
    """The rows of one of our masks, which have the filter Up."""
    start = content.index(b"IDAT") + 4
    (height,) = struct.unpack_from(">I", content, 20)
    rows = numpy.frombuffer(zlib.decompress(content[start:]), numpy.uint8).reshape(height, -1)
    return rows[:, 1:].cumsum(0, numpy.uint8) if rows[0, 0] == 2 else rows[:, 1:]


@pytest.mark.parametrize("is_interlaced", [False, True])
@pytest.mark.parametrize(
    ("colour", "channels", "bits"),
    [(0, 1, bits) for bits in (1, 2, 4, 8, 16)]
    + [(3, 1, bits) for bits in (1, 2, 4, 8)]
    + [(colour, n, bits) for colour, n in ((2, 3), (4, 2), (6, 4)) for bits in (8, 16)],
)
def test_a_mask_keeps_its_type_and_values(packed, colour, channels, bits, is_interlaced):
    rng = numpy.random.default_rng(bits)
    samples = rng.integers(0, 1 << bits, (33, 45, channels))
    palette = png_chunk(b"PLTE", rng.bytes(3 << min(bits, 8))) + png_chunk(b"tRNS", b"\0\x80")
    extra = {3: palette, 0: png_chunk(b"tRNS", b"\0\1")}.get(colour, b"")
    image = encoded(photograph((45, 33)), "JPEG", exif=oriented(6))
    fields = {"jpg": image, "seg.png": png_of(samples, colour, bits, extra, is_interlaced)}
    stored, _ = packed(fields, "--resize", "11")
    wanted = png_of(numpy.rot90(samples, -1)[1::3, 1::3], colour, bits, extra)
    head = wanted.index(b"IDAT") - 4
    assert stored["seg.png"][:head] == wanted[:head]
    assert numpy.array_equal(png_rows(stored["seg.png"]), png_rows(wanted))
    opened(stored["seg.png"]).load()


def test_a_mask_with_the_tag_of_its_image_loses_it_too(packed):
    mask = encoded(drawn(SIZE, BOX, TRIANGLE), "PNG", exif=oriented(3))
    for options in ([], ["--no-orient"]):
        stored, result = packed({"jpg": scene(3), "mask.png": mask}, "--resize", "150", *options)
        assert warnings(result) == []
        shown = [ImageOps.exif_transpose(opened(content)) for content in stored.values()]
        assert overlap(*shown) > 0.97


MASK = encoded(drawn(SIZE, BOX), "PNG")
CITYSCAPES = {"png": encoded(photograph(SIZE), "PNG")} | dict.fromkeys(
    ["color.png", "instanceids.png", "labelids.png"], MASK
)


@pytest.mark.parametrize("target", ["webdataset", "mds", "tfrecord"])
def test_masks_need_no_image_field_and_stay_png_in_every_format(tmp_path, output, target):
    fields = CITYSCAPES | {"json": coco([{"bbox": [10, 20, 30, 40]}])}
    source = write_tree(tmp_path / "in", {f"a.{name}": it for name, it in fields.items()})
    compounds = [word for name in CITYSCAPES if "." in name for word in ("--compound", name)]
    result = pack(source, output, *compounds, "--resize", "150", "--to", target)
    assert result["fields"] == ["color.png", "instanceids.png", "jpg", "json", "labelids.png"]
    run("shardcheck", output, "--annotations", "--images", "--strict")
    (sample,) = report("shardpack", "ls", output)["sample_list"]
    sizes = [(it["original_width"], it["width"]) for it in sample["members"] if "width" in it]
    assert sizes == [(400, 200)] * 4
    convert(output, tmp_path / "back", "--to", "webdataset")
    stored = members(tmp_path / "back")
    assert opened(stored["a.color.png"]).format == "PNG"
    assert json.loads(stored["a.json"])["annotations"][0]["bbox"] == [5, 10, 15, 20]


def test_a_mask_without_its_photograph_does_not_become_a_jpeg(tmp_path, output):
    source = write_tree(tmp_path / "in", {"a.jpg": IMAGE, "a.mask.png": MASK, "b.mask.png": MASK})
    options = ["--compound", "mask.png", "--resize", "150", "--overwrite"]
    assert "--image-field jpg" in pack(source, output, *options, expect=2)["error"]
    options += ["--image-field", "jpg"]
    pack(source, output, *options)
    assert members(output)["b.mask.png"] == MASK
    assert pack(source, output, *options, "--require", "jpg")["samples"] == 1


def test_everything_stays_if_misalignment_is_allowed(packed):
    fields = {"json": coco([{"bbox": [9, 9, 9, 9]}]), "mask.png": MASK, "xml": voc(voc_box(7))}
    fields["txt"] = b"0 0.3 0.25 0.4 0.3"
    stored, result = packed(fields | {"jpg": scene(6)}, "--resize", "30", "--allow-misaligned")
    assert opened(stored.pop("jpg")).size == (30, 40)
    assert (stored, warnings(result)) == (fields, [])


@pytest.mark.parametrize(
    "document",
    [
        coco([{"id": 3, "image_id": 1, "caption": "a cat"}]),
        coco([{"caption": "a cat"}], (640, 480)),
        coco([{"bbox": [0.1, 0.2, 0.3, 0.4]}]),
    ],
)
def test_captions_and_fractions_stay_as_they_are(packed, document):
    stored, result = packed({"jpg": IMAGE, "json": document}, "--resize", "30")
    assert (stored["json"], warnings(result)) == (document, [])


BOXED = {"bbox": [10, 20, 30, 40]}


@pytest.mark.parametrize(
    ("field", "content", "cause"),
    [
        ("json", coco([BOXED | {"age": 3, "dp_x": [9.5, 80], "dp_y": [7, 60], "n": 1}]), "'dp_x'"),
        ("json", coco([BOXED | {"vis": [10, 20, 15, 20]}]), "'vis'"),
        ("json", coco([BOXED | {"bbox_mode": 0}]), "bbox_mode"),
        ("json", coco([BOXED | {"attributes": {"rotation": 30}}]), "rotation"),
        ("json", coco([{"bbox": [10, 20, 30, 40, 45]}]), "bbox"),
        ("json", coco([BOXED | {"keypoints": [10, 20, 30, 40]}]), "triples"),
        ("xml", voc(voc_box(1, 2, 30, 40) + "<polygon><x1>9</x1></polygon>"), "'polygon'"),
        ("xml", voc(voc_box(0.1, 0.2, 0.3, 0.4)), "fractions"),
        ("txt", b"0 0.5 0.5 0.2 0.2 0.7", "line 1 is not"),
        ("txt", b"0 0.5 0.5 0.2 0.2 0.41 0.42 0.58 0.59", "polygon or a pose"),
        ("mask.bmp", encoded(drawn(SIZE, BOX), "BMP"), "PNG"),
        ("right.png", MASK, "mask.png"),
        ("disparity.png", MASK, "disparity map"),
        ("mask.png", encoded(drawn(SIZE, BOX), "PNG", exif=oriented(3)), "orientation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_understood_is_refused(packed, field, content, cause):
    options = ["--resize", "30", "--image-field", "jpg"]
    _, result = packed({"jpg": scene(6), field: content}, *options, expect=2)
    for part in (cause, f"{field} field", "--allow-misaligned"):
        assert part in result["error"]


def test_a_malformed_annotation_costs_only_its_sample(tmp_path, output):
    faults = {
        "bad_annotation": [
            ("json", coco([{"bbox": [10, 20, 30]}])),
            ("json", coco([{"bbox": [10, 20, 30, None]}])),
            ("json", coco([BOXED])[:-9]),
            ("json", coco([{"segmentation": [[10, 20, 30, 40, 50]]}])),
            ("json", coco([{"segmentation": {"size": [300, 400], "counts": [5, 6]}}])),
            ("json", coco([{"segmentation": {"size": [300, 400], "counts": "a b"}}])),
            ("json", coco([{"segmentation": {"size": [3, 4], "counts": [5, 7]}}])),
            ("xml", voc(voc_box(1, 2, 30))),
            ("xml", voc(voc_box(1, 2, 30, 40))[:-9]),
        ],
        "wrong_picture_size": [
            ("json", coco([BOXED], (300, 400))),
            ("xml", voc(voc_box(1, 2, 30, 40), size=(800, 600))),
        ],
        "mask_size": [("mask.png", encoded(drawn((200, 150)), "PNG"))],
    }
    files, wanted = {"good.jpg": IMAGE, "good.xml": voc(voc_box(1, 2, 9, 9), size=(0, 0))}, {}
    for reason, cases in faults.items():
        for field, content in cases:
            files |= {f"{len(wanted)}.jpg": IMAGE, f"{len(wanted)}.{field}": content}
            wanted[f"{len(wanted)}.{field}"] = reason
    pack(write_tree(tmp_path / "in", files), output, "--compound", "mask.png", "--resize", "30")
    assert {line["path"]: line["reason"] for line in skipped(output)} == wanted
    assert list(members(output)) == ["good.jpg", "good.xml"]
    assert b"<width>40</width>" in members(output)["good.xml"]


def test_the_output_does_not_depend_on_memory_or_threads(tmp_path):
    noise = numpy.random.default_rng(1).integers(0, 65536, (300, 400), numpy.uint16)
    files = {}
    for key, padding in enumerate([0, 5 << 20, 0]):
        files[f"{key}.jpg"] = scene(6)
        files[f"{key}.depth.png"] = encoded(Image.fromarray(noise), "PNG")
        files[f"{key}.json"] = coco([BOXED]) + b" " * padding
    options = ["--compound", "depth.png", "--resize", "150"]
    source = write_tree(tmp_path / "in", files)
    pack(source, tmp_path / "a", *options, "--threads", "4")
    pack(source, tmp_path / "b", *options, "--threads", "1", "--memory", "32M")
    assert shard_bytes(tmp_path / "a") == shard_bytes(tmp_path / "b")
    assert json.loads(members(tmp_path / "b")["1.json"])["annotations"][0]["bbox"][0] == 120
