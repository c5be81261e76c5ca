"""AVIF images in shardpack.Loader, the audits and shardbench."""

from PIL import Image

from harness import pack, report, write_tree
from images import distance, encoded, opened, photograph
from shardpack import Loader, Resize

PHOTO = photograph((96, 64))
AVIF = encoded(PHOTO, "AVIF", speed=10, quality=90)


def test_the_loader_gives_the_pixels_of_pillow(tmp_path):
    pack(write_tree(tmp_path / "source", {"a.avif": AVIF}), tmp_path / "ds")
    (batch,) = Loader(tmp_path / "ds", 1, decode=Resize((32, 48)))
    expected = opened(AVIF).resize((48, 32), Image.BILINEAR)
    assert distance(Image.fromarray(batch["image"][0]), expected) < 2.5


def test_an_audit_finds_the_same_image_in_another_format(tmp_path):
    source = write_tree(tmp_path / "source", {"a.avif": AVIF, "b.png": encoded(PHOTO, "PNG")})
    result = report("shardcheck", source, "--duplicates", "near", expect=None)
    assert any("duplicate" in finding["code"] for finding in result["findings"])


def test_shardbench_decodes_and_notices_damage(tmp_path):
    source = write_tree(tmp_path / "source", {"a.avif": AVIF, "b.avif": AVIF[:-9]})
    pack(source, tmp_path / "ds", "--images", "trust")
    options = ["--decode", "cpu", "--device", "host", "--threads", "1"]
    assert report("shardbench", tmp_path / "ds", *options, expect=1)["corrupt_samples"] == 1
