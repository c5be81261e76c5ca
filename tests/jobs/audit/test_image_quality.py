"""shardcheck --quality: scores for blurry, dark and blank images."""

from pathlib import Path

import pytest
from PIL import Image, ImageFilter

from audits import by_sample
from harness import report
from images import IMAGES, encoded, photograph


def test_scores_follow_known_degradation(audit):
    sharp = photograph()
    images = {f"blur{r}": sharp.filter(ImageFilter.GaussianBlur(r)) for r in (0, 1, 4, 8)}
    images |= {f"light{p}": sharp.point(lambda level, p=p: level * p / 100) for p in (10, 50)}
    images["shaken"] = sharp.filter(ImageFilter.BoxBlur((10, 0)))
    images["white"] = Image.new("RGB", (300, 200), "white")
    files = {f"{name}.jpg": encoded(image, "JPEG", quality=90) for name, image in images.items()}
    noted = {name: {"blurry"} for name in ("blur4", "blur8", "shaken")}
    noted |= {"light10": {"dark"}, "white": {"blank"}}
    assert by_sample(audit(files, "--quality", expect=0)) == noted

    everything = ["--min-sharpness", "1", "--min-brightness", "0", "--min-contrast", "0"]
    findings = audit(files, *everything, expect=0)["findings"]
    score = {Path(f.get("key") or f["path"]).stem: f["score"] for f in findings}
    assert score["blur0"] > score["blur1"] > score["blur4"] > score["blur8"]
    assert score["light50"] == pytest.approx(score["blur0"], abs=0.03)


def test_decoding_for_an_audit_finds_what_validation_finds():
    def faults(*options):
        findings = report("shardcheck", IMAGES, *options, expect=1)["findings"]
        return {(f["path"], f["code"]) for f in findings if "path" in f and "score" not in f}

    plain, audited = faults(), faults("--quality")
    assert plain <= audited
    assert {code for _, code in audited - plain} <= {"suspect"}
