"""Made-up annotations for a corpus of photographs, with about as many numbers as the real ones."""

import io
import json
import math
import random

from PIL import Image, ImageDraw

COCO_OBJECTS, VOC_OBJECTS, POLYGON_POINTS = 7, 3, 28


def outline(rng, size):
    x, y, reach = rng.uniform(0.3, 0.7), rng.uniform(0.3, 0.7), rng.uniform(0.05, 0.3)
    points = []
    for step in range(POLYGON_POINTS):
        angle, radius = step * math.tau / POLYGON_POINTS, reach * rng.uniform(0.7, 1)
        across, down = x + radius * math.cos(angle), y + radius * math.sin(angle)
        points.append((round(across * size[0], 2), round(down * size[1], 2)))
    return points


def corners(points):
    across, down = zip(*points, strict=True)
    return min(across), min(down), max(across), max(down)


def coco_object(points):
    left, top, right, bottom = corners(points)
    return {
        "segmentation": [[value for point in points for value in point]],
        "area": (right - left) * (bottom - top) / 2,
        "iscrowd": 0,
        "bbox": [left, top, round(right - left, 2), round(bottom - top, 2)],
        "category_id": 1,
    }


def voc_file(size, outlines):
    box = "<xmin>{:.0f}</xmin><ymin>{:.0f}</ymin><xmax>{:.0f}</xmax><ymax>{:.0f}</ymax>"
    flags = "<pose>Left</pose><truncated>0</truncated><difficult>0</difficult>"
    objects = "".join(
        f"<object><name>thing</name>{flags}<bndbox>{box.format(*corners(it))}</bndbox></object>"
        for it in outlines
    )
    sides = f"<width>{size[0]}</width><height>{size[1]}</height><depth>3</depth>"
    return f"<annotation><folder>VOC</folder><size>{sides}</size>{objects}</annotation>".encode()


def voc_mask(size, outlines):
    mask = Image.new("P", size)
    mask.putpalette(random.Random(0).randbytes(768))
    for number, points in enumerate(outlines):
        ImageDraw.Draw(mask).polygon(points, fill=number + 1, outline=255, width=3)
    out = io.BytesIO()
    mask.save(out, "PNG")
    return out.getvalue()


def write_annotations(corpus, folder):
    """Writes `coco.json`, and the folders `xml` and `masks`, which are parallel to the corpus."""
    rng = random.Random(0)
    distinct, images, annotations = [], [], []
    for number, path in enumerate(corpus.paths()):
        if number < corpus.distinct:
            with Image.open(path) as image:
                size = image.size
            outlines = [outline(rng, size) for _ in range(COCO_OBJECTS)]
            few = outlines[:VOC_OBJECTS]
            objects = list(map(coco_object, outlines))
            distinct.append((size, objects, voc_file(size, few), voc_mask(size, few)))
        size, objects, xml, mask = distinct[number % corpus.distinct]
        images.append({"id": number, "file_name": path.name, "width": size[0], "height": size[1]})
        for it in objects:
            annotations.append(it | {"image_id": number, "id": len(annotations)})
        for tree, suffix, content in (("xml", ".xml", xml), ("masks", ".png", mask)):
            file = folder / tree / path.relative_to(corpus.folder).with_suffix(suffix)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "a"}]}
    (folder / "coco.json").write_text(json.dumps(coco))
