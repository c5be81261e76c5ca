"""The layout of shardcheck's HTML report, in a real browser."""

import json

import numpy
from PIL import Image, ImageFilter

from chromium import measure, photograph_page
from harness import pack, run, write_tree
from images import encoded, photograph

HOSTILE = "<img src=x onerror=\"document.write('<img src=y>')\">"
EVERYTHING = ["--duplicates", "near", "--quality", "--by", "who"]


def test_the_report_fits_its_window_and_shows_its_thumbnails(tmp_path):
    files = {}
    for n in range(40):
        image = photograph((300 + 10 * (n % 36), 200), n % 36)
        stem = f"{'val' if n < 4 else 'train'}/{[HOSTILE, 'W' * 99, 'cat'][n % 3]}/{n}"
        files[f"{stem}.jpg"] = encoded(image.filter(ImageFilter.BoxBlur(9 * (n == 9))), "JPEG")
        files[f"{stem}.json"] = json.dumps({"who": [HOSTILE, 7][n % 2], "lead_time": n}).encode()
    pack(write_tree(tmp_path / "in", files), tmp_path / "ds", "--splits=dirs", "--labels=dirs")
    page = tmp_path / "audit.html"
    run("shardcheck", tmp_path / "ds", *EVERYTHING, "--report", page, expect=1)
    photograph_page(page, "audit", height=4000)
    for width in (500, 1200):
        found = measure(page, width)
        assert found.pop("bars") > 20
        # Twelve of `json_type`, four of `leakage`, one of `blurry`, and four pairs.
        assert found == {"overflows": False, "clipped": [], "images": 25, "fetched": 0}


def test_noise_and_long_names_stay_under_ten_megabytes(tmp_path):
    rng = numpy.random.default_rng(1)
    files = {}
    for n in range(60):
        noise = Image.fromarray(rng.integers(0, 2, (160, 160, 3), numpy.uint8) * 255)
        for copy in range(8):
            stem = f"{'&' * 200}{copy}/{'<' * 200}/{n}"
            files[f"{stem}.png"] = encoded(noise, "PNG")
            files[f"{stem}.json"] = json.dumps({"who": f"{n}-{copy}" + '"' * 500}).encode()
    page = tmp_path / "audit.html"
    run("shardcheck", write_tree(tmp_path / "in", files), *EVERYTHING, "--report", page)
    assert page.stat().st_size < 10e6
    assert "20 of 60 groups of duplicates" in page.read_text()
    assert not measure(page, 1000)["overflows"]
