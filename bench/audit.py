"""Benchmarks of the audit: its speed, its search at scale, and the duplicates that it finds."""

import io
import json

from PIL import Image, ImageFilter, ImageOps

from bench.images import is_photos_in_memory, pillow_loading
from bench.measure import timed

EVERY_CHECK = ["--duplicates", "near", "--quality", "--annotations", "--by", "cls"]


def auditing(results, testbed):
    if not is_photos_in_memory(testbed):
        return
    count = testbed.corpus.samples

    def audit(source):
        page = testbed.output.with_name("audit.html")
        options = [*EVERY_CHECK, "--report", page, "--json", "--quiet"]
        run = timed([testbed.tool("shardcheck"), source, *options])
        assert json.loads(run.stdout)["images"] == count
        return run

    with testbed.packed() as dataset:
        ours = {
            "audit of a folder": lambda: audit(testbed.corpus.folder),
            "audit of shards": lambda: audit(dataset),
        }
        peer = "Pillow load()"
        candidates = {**ours, peer: lambda: pillow_loading(testbed)}
        results.compare(testbed.title, candidates, {(name, peer): 1 for name in ours})
    measure_detection(results, testbed)


def measure_detection(results, testbed):
    """On the distinct photographs, with duplicates and blurred versions of each."""
    paths = sorted(min(testbed.corpus.folder.iterdir()).iterdir())
    distinct = dict.fromkeys(path.read_bytes() for path in paths)
    photographs = [Image.open(io.BytesIO(content)).convert("RGB") for content in distinct]

    def check(name, changes, *options):
        folder = testbed.output.with_name(name)
        folder.mkdir()
        for number, (content, photograph) in enumerate(zip(distinct, photographs, strict=True)):
            (folder / f"{number}-original.jpg").write_bytes(content)
            for kind, (change, quality) in changes.items():
                change(photograph).save(folder / f"{number}-{kind}.jpg", quality=quality)
        return testbed.check(folder, *options)

    duplicates = {
        "quality30": (lambda image: image, 30),
        "half": (lambda image: image.resize((image.width // 2, image.height // 2)), 75),
        "mirrored": (ImageOps.mirror, 75),
    }
    groups = check("duplicates", duplicates, "--duplicates", "near")["duplicates"]["group_list"]
    names = [[one["key"].split("-") for one in group["sample_list"]] for group in groups]
    false = sum(len({number for number, _ in group}) - 1 for group in names)
    found = sum(len(g) - 1 for g in names if any(kind == "original.jpg" for _, kind in g))
    results.note(
        f"`--duplicates near` on {len(duplicates) * len(distinct)} altered copies (JPEG quality "
        "30, half size, mirrored)",
        f"{found} found, {false} false matches",
    )

    def blur(pixels):
        return lambda image: image.filter(ImageFilter.GaussianBlur(pixels * max(image.size) / 500))

    def dim(factor):
        return lambda image: image.point(lambda level: level * factor)

    degraded = {f"blur{pixels}": (blur(pixels), 85) for pixels in (1, 2, 3, 4)}
    degraded |= {f"light{percent}": (dim(percent / 100), 85) for percent in (10, 50)}
    findings = check("degraded", degraded, "--quality")["findings"]
    noted = [finding["path"] for finding in findings if "score" in finding]

    def flagged(*kinds):
        return ", ".join(str(sum(it.endswith(f"-{kind}.jpg") for it in noted)) for kind in kinds)

    subject = f"`--quality` on {len(distinct)} photographs"
    results.note(f"{subject}, unchanged", f"{flagged('original')} flagged")
    results.note(
        f"{subject}, blurred by 1, 2, 3 and 4 pixels in 500",
        f"{flagged('blur1', 'blur2', 'blur3', 'blur4')} flagged",
    )
    results.note(
        f"{subject}, at 50% and 10% brightness", f"{flagged('light50', 'light10')} flagged"
    )


def searching(results, build, _folder, _scale):
    for hashes, kind in [(1_000_000, "random"), (10_000_000, "random"), (10_000_000, "alike")]:
        run = timed([build / "bench/near_duplicates", str(hashes), str(2 << 30), kind])
        figures = {name: float(value) for name, value in map(str.split, run.stdout.splitlines())}
        seconds, unplanted = figures.pop("seconds"), figures.pop("unplanted")
        found = ", ".join(f"{share:.1%} at {bits} bits" for bits, share in figures.items())
        outcome = f"; pairs found, by distance: {found}; {unplanted:.0f} false matches"
        results.note(
            f"Searching {hashes:,} {kind} perceptual hashes with `--memory 2G`",
            f"{seconds:.1f} s, {run.peak_bytes >> 20} MiB" + (outcome if kind == "random" else ""),
        )
