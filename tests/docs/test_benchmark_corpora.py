"""The benchmark's corpora are what docs/speed.md says that they are."""

import importlib
import io

import pytest
from PIL import Image, JpegImagePlugin

from harness import ROOT


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    importlib.import_module("bench.image_kinds")
    return importlib.import_module("bench")


@pytest.fixture
def photographs():
    """Bright, of different sizes, and the last one grey."""
    files = []
    for mode, size in [("RGB", (500, 375)), ("RGB", (333, 500)), ("L", (410, 90))]:
        file = io.BytesIO()
        Image.new(mode, size, "white").save(file, "JPEG")
        files.append(file.getvalue())
    return files


@pytest.mark.parametrize(
    ("kind", "image_format"),
    [("progressive", "JPEG"), ("png", "PNG"), ("webp", "WEBP"), ("avif", "AVIF")],
)
def test_a_corpus_repeats_the_photographs_in_its_format(
    bench, photographs, tmp_path, kind, image_format
):
    corpus = bench.image_kinds.IMAGE_KINDS[kind].make(tmp_path, photographs, 0.003)

    images = [Image.open(io.BytesIO(path.read_bytes())) for path in corpus.paths()]
    assert (corpus.samples, corpus.distinct) == (12, 3)
    assert [image.width for image in images] == [500, 333, 410] * 4
    assert {(image.format, image.mode) for image in images} == {(image_format, "RGB")}
    assert all(("progressive" in image.info) == (kind == "progressive") for image in images)


def test_a_mosaic_is_like_a_phones_photograph_and_has_no_gaps(bench, photographs):
    [file] = bench.image_kinds.mosaics(photographs, 1)

    image = Image.open(io.BytesIO(file))
    assert image.size == (4000, 3000)
    assert JpegImagePlugin.get_sampling(image) == 2  # 4:2:0
    assert "progressive" not in image.info
    assert all(darkest > 240 for darkest, _ in image.getextrema())


def test_the_flat_corpus_has_every_file_of_the_deep_one(bench, tmp_path):
    deep = bench.corpora.make_deep(tmp_path / "deep", 250)
    contents = {path.name: path.read_bytes() for path in deep.folder.glob("*/*/*")}

    flat = bench.corpora.flatten(deep)

    assert len(contents) == flat.files == 250
    assert {path.name: path.read_bytes() for path in flat.folder.iterdir()} == contents
