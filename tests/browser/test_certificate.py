"""The certificate in a real browser. Its pictures stay in build/browser, to be looked at."""

import html
import json
import re
import subprocess

import pytest

from harness import BUILD, pack, run, write_tree
from pictures import encoded, photograph

PICTURES = BUILD.parent / "browser"

# The page forbids scripts, so this goes into a copy without that policy.
MEASURE = """<script>
const outside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1
  || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
const box = element => element.getBoundingClientRect();
document.title = JSON.stringify({
  overflows: document.documentElement.scrollWidth > innerWidth,
  clipped: [...document.querySelectorAll("svg > *")]
    .filter(part => outside(box(part), box(part.ownerSVGElement))).map(part => part.outerHTML),
  bars: document.querySelectorAll("rect").length,
  fetched: performance.getEntriesByType("resource").length});
</script>"""


def chromium(page, width, *options):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", *offline]
    command += [f"--user-data-dir={page.parent / 'profile'}", f"--window-size={width},2000"]
    return subprocess.run(
        [*command, *options, page.as_uri()], capture_output=True, check=True, text=True, timeout=120
    ).stdout


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("measured", "--decode cpu"),
        ("modest", "--gpus 2 --batch 4 --step-time 50ms --duration 5s"),
        (
            "short",
            "--gpus 8 --batch 256 --sample-bytes 1.2MB --step-time 45ms --duration 2s --sweep",
        ),
    ],
)
def test_the_certificate_fits_its_window_and_fetches_nothing(tmp_path, name, arguments):
    files = {f"{n}.jpg": encoded(photograph(seed=n), "JPEG") for n in range(16)}
    pack(write_tree(tmp_path / "photos", files), tmp_path / "ds")
    page = tmp_path / "node.html"
    run(
        "shardbench",
        tmp_path / "ds",
        *arguments.split(),
        "--device",
        "host",
        "--report",
        page,
        expect=None,
    )
    PICTURES.mkdir(exist_ok=True)
    chromium(page, 1000, f"--screenshot={PICTURES / name}.png")

    probe = tmp_path / "probe.html"
    probe.write_text(re.sub("<meta http-equiv.*", "", page.read_text()) + MEASURE)
    for width in (500, 1200):
        title = re.search("<title>(.*)</title>", chromium(probe, width, "--dump-dom"))[1]
        expected = {"overflows": False, "clipped": [], "bars": 4, "fetched": 0}
        assert json.loads(html.unescape(title)) == expected
