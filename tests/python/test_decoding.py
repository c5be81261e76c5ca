"""shardpack.Loader's decoding: resizing, crops and flips."""

import numpy
import pytest
from PIL import Image

import shardpack
from harness import pack, samples, write_tree
from images import EXPECTED, IMAGES, distance, encoded, opened, tiny
from shardpack import CenterCrop, Loader, RandomResizedCrop, Resize


def images(loader):
    for batch in loader:
        columns = (batch[name] for name in ("__key__", "image", "__crop__", "__flipped__"))
        yield from zip(*columns, strict=True)


def reference(content, size, crop, flipped):
    left, top, width, height = crop
    whole = opened(content).convert("RGB")
    box = (left, top, min(left + width, whole.width), min(top + height, whole.height))
    view = whole.resize(size, Image.BILINEAR, box)
    return view.transpose(Image.FLIP_LEFT_RIGHT) if flipped else view


@pytest.mark.parametrize(
    "framing",
    [Resize((97, 130)), CenterCrop(96, resize=110), RandomResizedCrop(113, flip=True)],
    ids=repr,
)
def test_pixels_agree_with_pillow(photos, framing):
    stored = samples(photos)
    for key, pixels, crop, flipped in images(Loader(photos, 16, decode=framing)):
        ours = Image.fromarray(pixels)
        assert distance(ours, reference(stored[key]["jpg"], ours.size, crop, flipped)) < 2.5


@pytest.mark.parametrize("size", [(32, 32), (9, 13), (301, 200)])
def test_the_edges_of_a_centre_crop_are_as_if_resizing_came_first(tmp_path, size):
    pixels = numpy.random.default_rng(1).integers(256, size=(*size, 3), dtype=numpy.uint8)
    image = Image.fromarray(pixels)
    pack(write_tree(tmp_path / "source", {"a.png": encoded(image, "PNG")}), tmp_path / "ds")
    (batch,) = Loader(tmp_path / "ds", 1, decode=CenterCrop(112, resize=128))
    resized = image.resize([128 * side // min(size) for side in image.size], Image.BILINEAR)
    left, top = (round((side - 112) / 2) for side in resized.size)
    expected = numpy.asarray(resized.crop((left, top, left + 112, top + 112)), int)
    assert abs(expected - batch["image"][0]).max() <= 2


def test_every_sound_image_decodes_and_every_broken_one_is_told(tmp_path):
    files = {f"{name.replace('.', '_')}.jpg": (IMAGES / name).read_bytes() for name in EXPECTED}
    files = {name: content for name, content in files.items() if content}
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds", "--images", "trust")
    loader = Loader(tmp_path / "ds", 1, decode=Resize(64), on_corrupt="replace")
    with pytest.warns(UserWarning, match="cannot be decoded"):
        decoded = {batch["__key__"][0] for batch in loader if not batch["__repeat__"][0]}
    failed = {error.key for error in loader.stats().errors}
    assert len(decoded | failed) == len(files)
    assert all(key.startswith("bad") for key in failed)
    assert not [key for key in decoded if key.startswith("bad")]


def test_labels_are_numbers_and_pixels_are_shared_without_a_copy(photos):
    loader = Loader(photos, 16, decode=Resize((8, 12)))
    batch = next(iter(loader))
    assert [loader.classes[label] for label in batch["cls"]] == [k[:2] for k in batch["__key__"]]
    image = batch["image"]
    assert (image.shape, image.dtype, image.flags.owndata) == ((16, 8, 12, 3), numpy.uint8, False)
    assert numpy.shares_memory(image, numpy.from_dlpack(image))
    assert memoryview(image).c_contiguous


def test_crops_depend_on_seed_epoch_and_sample_alone(photos):
    def crops(loader):
        return {key: (*crop, flipped) for key, _, crop, flipped in images(loader)}

    framing = RandomResizedCrop(8, flip=True)
    loader = Loader(photos, 16, decode=framing)
    first, second = crops(loader), crops(loader)
    assert first == crops(Loader(photos, 5, decode=framing, threads=7, shuffle=False))
    assert sum(first[key] == second[key] for key in first) < 3
    assert 10 < sum(crop[-1] for crop in first.values()) < 30


def test_a_batch_that_is_held_is_never_overwritten(photos):
    loader = Loader(photos, 2, decode=RandomResizedCrop(16))
    held = []
    for number, batch in enumerate(batch for _ in range(5) for batch in loader):
        if number % 7 == 0:
            held.append((numpy.from_dlpack(batch["image"])[1:], batch["image"][1:].copy()))
    del loader
    assert all((view == copy).all() for view, copy in held)


@pytest.mark.filterwarnings("ignore:.*looks like a mask")
def test_two_images_in_a_sample_need_a_choice(tmp_path):
    source = write_tree(tmp_path / "source", {"a.jpg": tiny("JPEG"), "a.png": tiny("PNG")})
    pack(source, tmp_path / "ds", "--same-stem", "pair")
    with pytest.raises(shardpack.UsageError, match="image_field="):
        list(Loader(tmp_path / "ds", 1, decode=Resize(16)))
    (batch,) = Loader(tmp_path / "ds", 1, decode=Resize(16), image_field="png")
    assert (batch["image"][0] == numpy.asarray(opened(tiny("PNG")))).all()
    assert batch["jpg"] == [tiny("JPEG")]
