"""The layout of the page of `shardpack show`, in a real browser."""

import json

from PIL import Image, ImageDraw

from chromium import measure, photograph_page
from harness import pack, run, write_tree
from images import encoded, photograph
from recordings import wav


def test_the_page_fits_its_window_and_fetches_nothing(tmp_path):
    mask = Image.new("L", (480, 320))
    ImageDraw.Draw(mask).ellipse((240, 80, 440, 280), 3)
    objects = [
        {
            "bbox": [40, 30, 150, 120],
            "category_id": 1,
            "segmentation": [[40, 150, 115, 30, 190, 150]],
        }
    ]
    coco = {"annotations": objects, "categories": [{"id": 1, "name": "<b>tent</b>"}]}
    files = {}
    for number in range(6):
        own = {
            "jpg": encoded(photograph(seed=number), "JPEG"),
            "mask.png": encoded(mask, "PNG"),
            "json": json.dumps(coco).encode(),
            "txt": b"<script>document.title = 1</script>\n" + b"long" * 20 * number,
            "wav": wav(16_000),
        }
        files |= {
            f"class{number % 2}/{'k' * 12 * number}0.{field}": it for field, it in own.items()
        }
    pack(
        write_tree(tmp_path / "in", files),
        tmp_path / "ds",
        "--labels",
        "dirs",
        "--compound",
        "mask.png",
    )
    run("shardpack", "show", tmp_path / "ds", "-o", tmp_path / "page.html")
    photograph_page(tmp_path / "page.html", "preview", height=1100)
    for width in (500, 1200):
        expected = {"overflows": False, "clipped": [], "bars": 6, "images": 12, "fetched": 0}
        assert measure(tmp_path / "page.html", width) == expected
