"""Opens pages in Chromium. Their screenshots stay in build/browser, to be looked at."""

import html
import json
import re
import subprocess

from harness import BUILD

SCREENSHOTS = BUILD.parent / "browser"

# The page forbids scripts, so this goes into a copy without that policy.
MEASURE = """<script>
const outside = (inner, outer) => inner.left < outer.left - 1 || inner.right > outer.right + 1
  || inner.top < outer.top - 1 || inner.bottom > outer.bottom + 1;
const box = element => element.getBoundingClientRect();
onload = () => document.title = JSON.stringify({
  overflows: document.documentElement.scrollWidth > innerWidth,
  clipped: [...document.querySelectorAll("svg > *")]
    .filter(part => outside(box(part), box(part.ownerSVGElement))).map(part => part.outerHTML),
  bars: document.querySelectorAll("rect").length,
  images: [...document.images].filter(image => image.naturalWidth > 0).length,
  fetched: performance.getEntriesByType("resource")
    .filter(entry => !entry.name.startsWith("data:")).length});
</script>"""


def chromium(page, width, *options, height=2000):
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", *offline]
    command += [f"--user-data-dir={page.parent / 'profile'}", f"--window-size={width},{height}"]
    return subprocess.run(
        [*command, *options, page.as_uri()], capture_output=True, check=True, text=True, timeout=120
    ).stdout


def photograph_page(page, name, height=2000):
    SCREENSHOTS.mkdir(exist_ok=True)
    chromium(page, 1000, f"--screenshot={SCREENSHOTS / name}.png", height=height)


def measure(page, width):
    """Scripts are allowed here, so one that came in through a name would spoil the result."""
    probe = page.with_name("probe.html")
    probe.write_text(re.sub("<meta http-equiv.*", "", page.read_text()) + MEASURE)
    title = re.search("<title>(.*)</title>", chromium(probe, width, "--dump-dom"))[1]
    return json.loads(html.unescape(title))
