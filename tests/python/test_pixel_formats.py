"""The Loader's normalize=, dtype= and channels_first=, its bicubic filter, and FullSize."""

import itertools
import warnings

import numpy
import pytest
from PIL import Image

from harness import pack, samples, write_tree
from images import EXPECTED, IMAGES, distance, encoded, opened, photograph
from shardpack import (
    Buckets,
    CenterCrop,
    FullSize,
    Loader,
    RandomResizedCrop,
    Resize,
    UsageError,
)

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    """Images that take each path through the decoders, and one that has every level."""
    folder = tmp_path_factory.mktemp("kinds")
    photo = photograph((75, 51))
    files = {
        "baseline.jpg": encoded(photo, "JPEG"),
        "progressive.jpg": encoded(photo, "JPEG", progressive=True),
        "gray.jpg": encoded(photo.convert("L").rotate(90, expand=True), "JPEG"),
        "colour.png": encoded(photo, "PNG"),
        "lossless.webp": encoded(photo, "WEBP", lossless=True),
        "levels.png": encoded(Image.linear_gradient("L"), "PNG"),
        "dot.png": encoded(photo.resize((1, 1)), "PNG"),
    }
    pack(write_tree(folder / "source", files), folder / "ds")
    return folder / "ds"


def by_key(loader):
    pairs = (zip(batch["__key__"], batch["image"], strict=True) for batch in loader)
    return dict(itertools.chain.from_iterable(pairs))


@pytest.mark.parametrize(
    "framing", [RandomResizedCrop((19, 45), flip=True), Buckets(32), FullSize(flip=True)], ids=repr
)
@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize(
    ("dtype", "normalize"),
    [
        ("uint8", None),
        ("float32", None),
        ("float16", None),
        (None, IMAGENET),
        ("float16", IMAGENET),
        ("float16", (0.5, 0.5)),
        ("float16", (0.50196, 15)),  # gives subnormal numbers
    ],
)
def test_values_are_exactly_those_computed_from_the_bytes(
    kinds, framing, channels_first, dtype, normalize
):
    options = {"dtype": dtype, "normalize": normalize, "channels_first": channels_first}
    ours = by_key(Loader(kinds, 3, decode=framing, **options))
    mean, std = numpy.array(normalize or (0, 1), numpy.float32)
    for key, levels in by_key(Loader(kinds, 3, decode=framing)).items():
        floats = (levels.astype(numpy.float32) / 255 - mean) / std
        expected = levels if dtype == "uint8" else floats.astype(dtype or "float32")
        expected = expected.transpose(2, 0, 1) if channels_first else expected
        numpy.testing.assert_array_equal(ours[key], expected, strict=True)
        assert ours[key].flags.c_contiguous


@pytest.mark.parametrize(
    ("options", "dtype"),
    [
        ({"dtype": numpy.float16}, "float16"),
        ({"dtype": numpy.dtype("float32")}, "float32"),
        ({"normalize": numpy.array(IMAGENET)}, "float32"),
        ({"normalize": [numpy.full((3, 1, 1), 0.5), [0.5]]}, "float32"),
    ],
)
def test_numpy_types_and_arrays_are_accepted(kinds, options, dtype):
    (batch,) = Loader(kinds, 7, decode=Resize(4), **options)
    assert numpy.from_dlpack(batch["image"]).dtype == dtype


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"normalize": IMAGENET, "dtype": "uint8"}, "uint8 cannot hold"),
        ({"normalize": True}, r"must be \(mean, std\)"),
        ({"normalize": IMAGENET[0]}, r"must be \(mean, std\)"),
        ({"normalize": ((0.5, 0.5), 1)}, "one finite number or three"),
        ({"normalize": (float("nan"), 1)}, "one finite number or three"),
        ({"normalize": (127.5, 127.5)}, "meant for 0..255"),
        ({"normalize": (0, 255)}, "meant for 0..255"),
        ({"normalize": (0.5, 0)}, "divides by the std"),
        ({"normalize": (0.5, 1e-6), "dtype": "float16"}, "divides by the std"),
        ({"dtype": "int8"}, "dtype must be one of"),
        ({"dtype": float}, "dtype must be one of"),
        ({"dtype": numpy.dtype("float32").newbyteorder()}, "dtype must be one of"),
        ({"channels_first": "yes"}, "must be True or False"),
        ({"decode": None, "normalize": IMAGENET}, "normalize requires decode="),
        ({"decode": None, "dtype": "float32"}, "dtype requires decode="),
        ({"decode": None, "channels_first": True}, "channels_first requires decode="),
    ],
)
def test_wrong_arguments_are_refused(kinds, options, cause):
    with pytest.raises(UsageError, match=cause):
        Loader(kinds, 1, **{"decode": Resize(4), **options})


def test_the_memory_plan_counts_the_wider_values(photos):
    options = {"decode": Resize(512), "memory": "120M"}
    Loader(photos, 16, **options)
    with pytest.raises(UsageError, match="of memory"):
        Loader(photos, 16, dtype="float32", **options)


# The largest is reduced in two stages.
@pytest.mark.parametrize(
    ("size", "tolerance"), [((32, 32), 2), ((9, 13), 2), ((301, 200), 2), ((1600, 1550), 4)]
)
def test_a_bicubic_centre_crop_is_as_if_resizing_came_first(tmp_path, output, size, tolerance):
    # Pillow clips between its two passes, which run in the other order.
    image = Image.eval(photograph(size), lambda level: 64 + level // 2)
    pack(write_tree(tmp_path / "source", {"a.png": encoded(image, "PNG")}), output)
    (batch,) = Loader(output, 1, decode=CenterCrop(112, resize=128, interpolation="bicubic"))
    resized = image.resize([128 * side // min(size) for side in size], Image.BICUBIC)
    left, top = (round((side - 112) / 2) for side in resized.size)
    expected = numpy.asarray(resized.crop((left, top, left + 112, top + 112)), int)
    assert abs(expected - batch["image"][0]).max() <= tolerance


def test_bicubic_crops_are_nearer_to_pillows_bicubic_than_to_its_bilinear(photos):
    stored = samples(photos)
    (batch,) = Loader(photos, 40, decode=RandomResizedCrop(80, flip=True, interpolation="bicubic"))
    columns = (batch[name] for name in ("__key__", "image", "__crop__", "__flipped__"))
    distances = []
    for key, pixels, (left, top, width, height), flipped in zip(*columns, strict=True):
        ours = Image.fromarray(pixels[:, ::-1] if flipped else pixels)
        part = opened(stored[key]["jpg"]).crop((left, top, left + width, top + height))
        filters = (Image.BICUBIC, Image.BILINEAR)
        distances.append([distance(ours, part.resize(ours.size, kind)) for kind in filters])
    bicubic, bilinear = numpy.mean(distances, axis=0)
    assert bicubic < min(bilinear, 1.5)


def test_an_unknown_filter_is_refused():
    with pytest.raises(UsageError, match="interpolation must be one of"):
        Resize(8, interpolation="nearest")


def test_full_size_images_have_pillows_pixels(kinds):
    stored = samples(kinds)
    (batch,) = Loader(kinds, 7, decode=FullSize(flip=True))
    assert isinstance(batch["image"], list)
    assert set(batch["__flipped__"]) == {False, True}
    columns = (batch[name] for name in ("__key__", "image", "__crop__", "__flipped__"))
    for key, pixels, crop, flipped in zip(*columns, strict=True):
        (content,) = stored[key].values()
        expected = opened(content).convert("RGB")
        assert tuple(crop) == (0, 0, *expected.size)
        numpy.testing.assert_array_equal(pixels[:, ::-1] if flipped else pixels, expected)


def test_at_full_size_every_broken_image_is_replaced_by_a_copy(tmp_path, output):
    files = {f"{name.replace('.', '_')}.jpg": (IMAGES / name).read_bytes() for name in EXPECTED}
    files = {name: content for name, content in files.items() if content}
    pack(write_tree(tmp_path / "source", files), output, "--images", "trust")
    loader = Loader(output, 2, decode=FullSize(), on_corrupt="replace")
    first_seen = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for batch in loader:
            for key, pixels in zip(batch["__key__"], batch["image"], strict=True):
                assert numpy.array_equal(first_seen.setdefault(key, pixels), pixels)
            assert len(batch["image"]) == 1 or not numpy.shares_memory(*batch["image"])
    failed = {error.key for error in loader.stats().errors}
    assert failed == {name[:-4] for name in files if name.startswith("bad")}


def test_full_size_images_reuse_memory_and_keep_to_the_limit(tmp_path, output):
    files = {f"{n}.jpg": encoded(Image.new("L", (600 + n, 500), 2 * n), "JPEG") for n in range(100)}
    pack(write_tree(tmp_path / "source", files), output)
    loader = Loader(output, 4, decode=FullSize(), memory="64M")
    kept = [batch["image"][0] for batch in itertools.islice(loader, 2)]
    for _ in range(2):
        assert sum(image.nbytes for batch in loader for image in batch["image"]) > 90e6
    assert all((image == 2 * (image.shape[1] - 600)).all() for image in kept)
    with pytest.raises(UsageError, match=r"full-size images in use .* Increase memory"):
        list(loader)
