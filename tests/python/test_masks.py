"""The Loader's mask_field=: which values a mask gives, and how it follows its image."""

import struct
import zlib

import numpy
import pytest
from PIL import Image

from images import encoded, photograph, png_chunk
from shardpack import (
    Buckets,
    CenterCrop,
    DataError,
    DataWarning,
    FullSize,
    Loader,
    RandomResizedCrop,
    Resize,
    UsageError,
    Writer,
)

pytestmark = pytest.mark.filterwarnings("error")

SIZE = (37, 21)
PHOTO = encoded(photograph(SIZE), "JPEG")
COLOURS = numpy.random.default_rng(0).bytes(768)


def write(output, *samples):
    with Writer(output, images="check" if len(samples) > 9 else "trust") as writer:
        for number, sample in enumerate(samples):
            writer.write({"__key__": f"k{number}", **sample})
    return output


def noise(limit, size=SIZE, dtype="uint8"):
    return numpy.random.default_rng(size).integers(limit, size=size[::-1]).astype(dtype)


def png(samples, bits=8, colour=0, chunks=b"", end=b"IEND"):
    """`samples` are by row and column, and perhaps by channel."""
    digits = samples.reshape(len(samples), -1, 1).astype(int) >> numpy.arange(bits)[::-1] & 1
    rows = numpy.pad(numpy.packbits(digits.reshape(len(samples), -1), axis=1), ((0, 0), (1, 0)))
    header = struct.pack(">IIBBxxx", samples.shape[1], len(samples), bits, colour)
    start = b"\x89PNG\r\n\x1a\n" + png_chunk(b"IHDR", header) + chunks
    ending = png_chunk(end, b"") if end else b""
    return start + png_chunk(b"IDAT", zlib.compress(rows.tobytes())) + ending


def saved(values, kind, palette=False, **options):
    image = Image.fromarray(values)
    if palette:
        image.putpalette(COLOURS)
    return encoded(image, kind, **options)


def channels(*planes):
    return numpy.dstack(numpy.broadcast_arrays(*planes)).astype(planes[0].dtype)


def loaded(output, mask, **options):
    write(output, {"jpg": PHOTO, "mask.png": mask})
    (batch,) = Loader(output, 1, decode=FullSize(), mask_field="mask.png", **options)
    return batch["mask"][0]


# Without its end marker, a PNG is left to libpng.
@pytest.mark.parametrize("end", [b"IEND", None])
@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("has_palette", [False, True])
def test_a_png_gives_its_indices_or_stored_levels(output, has_palette, bits, end):
    values = noise(1 << bits)
    palette = png_chunk(b"PLTE", COLOURS[: 3 << bits]) if has_palette else b""
    mask = png(values, bits, 3 * has_palette, palette + png_chunk(b"tRNS", bytes(2)), end)
    numpy.testing.assert_array_equal(loaded(output, mask), values, strict=True)


LEVELS, DEEP = noise(256), noise(65536, dtype="uint16")
READABLE = {
    "RGB PNG": (png(channels(LEVELS, LEVELS, LEVELS), 8, 2), LEVELS),
    "opaque PNG": (png(channels(LEVELS, 255), 8, 4), LEVELS),
    "16-bit PNG": (png(DEEP, 16), DEEP),
    "16-bit PNG of low values": (png(LEVELS, 16), LEVELS),
    "16-bit RGBA PNG": (png(channels(DEEP, DEEP, DEEP, 65535), 16, 6), DEEP),
    "grey TIFF": (saved(LEVELS, "TIFF", compression="tiff_lzw"), LEVELS),
    "palette TIFF": (saved(LEVELS, "TIFF", palette=True), LEVELS),
    "1-bit TIFF": (saved(LEVELS > 99, "TIFF", compression="group4"), (LEVELS > 99).view("uint8")),
    "RGB TIFF": (saved(channels(LEVELS, LEVELS, LEVELS), "TIFF"), LEVELS),
    "16-bit TIFF": (saved(DEEP, "TIFF"), DEEP),
    "big-endian TIFF": (saved(DEEP.astype(">u2"), "TIFF"), DEEP),
    "32-bit TIFF": (saved(DEEP.astype("int32"), "TIFF"), DEEP),
    "grey BMP": (saved(LEVELS, "BMP"), LEVELS),
    "palette BMP": (saved(LEVELS, "BMP", palette=True), LEVELS),
    "1-bit BMP": (saved(LEVELS > 99, "BMP"), (LEVELS > 99).view("uint8")),
    "RGB BMP": (saved(channels(LEVELS, LEVELS, LEVELS), "BMP"), LEVELS),
    "GIF": (saved(LEVELS, "GIF", palette=True, optimize=False, transparency=0), LEVELS),
    "WebP": (saved(LEVELS, "WEBP", lossless=True), LEVELS),
}


@pytest.mark.parametrize("kind", READABLE)
def test_other_kinds_of_mask_keep_their_values(output, kind):
    content, values = READABLE[kind]
    mask = loaded(output, content, mask_dtype=values.dtype)
    numpy.testing.assert_array_equal(mask, values, strict=True)


def test_a_value_that_does_not_fit_stops_the_epoch(output):
    with pytest.raises(UsageError, match=r"k0.* do not fit in uint8\. Pass mask_dtype=\"uint16\""):
        loaded(output, png(DEEP, 16), on_corrupt="replace")


ONE_OFF = LEVELS.copy()
ONE_OFF[-1, -1] ^= 1
PAGES = {"save_all": True, "append_images": [Image.fromarray(ONE_OFF)]}
UNUSABLE = {
    "RGB PNG": (png(channels(LEVELS, LEVELS, ONE_OFF), 8, 2), "in colour.* Convert it to a"),
    "16-bit RGB PNG": (png(channels(DEEP, DEEP ^ 1, DEEP), 16, 2), "in colour"),
    "RGB TIFF": (saved(channels(ONE_OFF, LEVELS, LEVELS), "TIFF"), "in colour"),
    "JPEG": (PHOTO, "in colour"),
    "alpha PNG": (png(channels(0 * LEVELS, LEVELS), 8, 4), "partly transparent"),
    "alpha WebP": (saved(channels(0 * LEVELS, LEVELS), "WEBP", lossless=True), "transparent"),
    "alpha TIFF": (saved(channels(0 * LEVELS, LEVELS), "TIFF"), "partly transparent"),
    "float TIFF": (saved(LEVELS.astype("float32"), "TIFF"), "floating-point values"),
    "negative TIFF": (saved(-DEEP.astype("int32"), "TIFF"), "values below 0"),
    "large TIFF": (saved(DEEP.astype("int32") * 2, "TIFF"), "above 65,535"),
    "pages": (saved(LEVELS, "TIFF", **PAGES), "several frames"),
    "rotated": (png(LEVELS.T), "21x37 pixels and the image has 37x21.* Rotate or crop"),
    "cropped": (png(LEVELS[:-2]), "37x19 pixels"),
    "truncated": (png(LEVELS)[:-99], "the mask cannot be decoded: the image is truncated"),
    "text": (b"no image", "the mask cannot be decoded"),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_mask_is_a_data_error(output, kind):
    content, cause = UNUSABLE[kind]
    with pytest.raises(DataError, match=cause) as caught:
        loaded(output, content, mask_dtype="uint16")
    assert caught.value.key == "k0"


def test_a_jpeg_mask_gives_its_levels_with_a_warning(output):
    with pytest.warns(DataWarning, match="k0.* mask is a JPEG"):
        mask = loaded(output, encoded(Image.new("L", SIZE, 7), "JPEG", quality=100))
    assert (mask == 7).all()


def test_a_missing_mask_is_a_data_error(output):
    with pytest.warns(DataWarning, match="mixed_fields"):
        write(output, {"jpg": PHOTO}, {"jpg": PHOTO, "png": png(LEVELS)})
    with pytest.raises(DataError, match=r"k0.* has no png to decode.* --require png"):
        list(Loader(output, 2, decode=Resize(8), mask_field="png"))


def rows_of(loader):
    for batch in loader:
        names = ("__key__", "image", "mask", "__crop__", "__flipped__")
        yield from zip(*(batch[name] for name in names), strict=True)


SIZES = [(40 + 13 * n, 300 - 11 * n) for n in range(20)] + [(500, 375), (333, 500), (1, 1)]


@pytest.fixture(scope="module")
def noisy(tmp_path_factory):
    masks = [png(noise(256, size)) for size in SIZES]
    samples = [{"png": mask, "mask.png": mask} for mask in masks]
    return write(tmp_path_factory.mktemp("noisy") / "ds", *samples)


@pytest.mark.parametrize(
    "framing", [Resize((70, 33)), RandomResizedCrop(56, flip=True), FullSize(flip=True)], ids=repr
)
def test_a_mask_is_cropped_and_resized_as_by_pillow(noisy, framing):
    loader = Loader(noisy, 5, decode=framing, mask_field="mask.png")
    for key, image, mask, (left, top, width, height), flipped in rows_of(loader):
        whole = Image.fromarray(noise(256, SIZES[int(key[1:])]))
        part = whole.crop((left, top, left + width, top + height))
        expected = numpy.asarray(part.resize(image.shape[1::-1], Image.NEAREST))
        numpy.testing.assert_array_equal(mask, expected[:, ::-1] if flipped else expected)


@pytest.mark.parametrize(("side", "resize"), [(224, 256), (30, 37)])
def test_a_centre_crop_of_a_mask_is_as_if_resizing_came_first(noisy, side, resize):
    loader = Loader(noisy, 5, decode=CenterCrop(side, resize=resize), mask_field="mask.png")
    for key, _, mask, *_ in rows_of(loader):
        size = SIZES[int(key[1:])]
        scaled = [resize * length // min(size) for length in size]
        left, top = (round((length - side) / 2) for length in scaled)
        whole = numpy.asarray(Image.fromarray(noise(256, size)).resize(scaled, Image.NEAREST))
        numpy.testing.assert_array_equal(mask, whole[top : top + side, left : left + side])


@pytest.mark.parametrize("batch_size", [1, 5])
@pytest.mark.parametrize(
    "framing",
    [
        RandomResizedCrop(61, flip=True, scale=(0.5, 1)),
        CenterCrop(63, resize=70, interpolation="bicubic"),
        Buckets(64, flip=True),
        FullSize(flip=True),
    ],
    ids=repr,
)
def test_masks_of_any_scale_stay_with_their_images(output, framing, batch_size):
    samples = []
    for n, (width, height) in enumerate([(200, 120), (121, 201), (150, 150)] * 4):
        blocks = Image.fromarray(noise(256, (3, 2)) + numpy.uint8(40 * n % 256))
        scale = (1, 0.5, 2, 1.3)[n % 4]
        mask = blocks.resize((int(width * scale), int(height * scale)), Image.NEAREST)
        image = blocks.resize((width, height), Image.NEAREST)
        samples.append({"png": encoded(image, "PNG"), "seg.png": encoded(mask, "PNG")})
    samples[4]["seg.png"] = png(LEVELS)
    options = {"on_corrupt": "replace", "remainder": "pad", "dtype": "float32"}
    options |= {"mask_field": "seg.png", "mask_dtype": numpy.uint16, "channels_first": True}
    loader = Loader(write(output, *samples), batch_size, decode=framing, **options)
    with pytest.warns(DataWarning, match="k4.* cannot be aligned"):
        rows = list(rows_of(loader))
    assert len(rows) == len(loader) * batch_size
    for _, image, mask, *_ in rows:
        assert (mask.dtype, mask.shape) == ("uint16", image.shape[1:])
        assert numpy.mean(numpy.rint(255 * image[0]) == mask) > 0.75


def test_the_mask_is_not_also_given_as_bytes_unless_asked_for(output):
    write(output, {"jpg": PHOTO, "png": png(LEVELS), "txt": "a"})
    (batch,) = Loader(output, 1, decode=Resize((3, 4)), mask_field="png")
    assert {name for name in batch if name[0] != "_"} == {"image", "mask", "txt"}
    assert (batch["mask"].shape, batch["mask"].dtype) == ((1, 3, 4), "uint8")
    (batch,) = Loader(output, 1, decode=Resize(4), mask_field="png", fields=["png"])
    assert batch["png"] == [png(LEVELS)]


def test_the_warning_about_a_blended_mask_suggests_mask_field(output):
    write(output, {"jpg": PHOTO, "mask.png": png(LEVELS)})
    with pytest.warns(DataWarning, match="Pass mask_field='mask.png'"):
        Loader(output, 1, decode=Resize(4), image_field="mask.png")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"mask_field": "seg"}, "no field 'seg'"),
        ({"decode": None}, "mask_field requires decode="),
        ({"image_field": "png"}, "are both 'png'"),
        ({"mask_dtype": "int8"}, "mask_dtype must be one of"),
        ({"mask_field": None, "mask_dtype": "uint16"}, "mask_dtype requires mask_field="),
        ({"fields": ["mask"]}, "'mask' is reserved"),
    ],
)
def test_wrong_arguments_are_refused(output, options, cause):
    write(output, {"jpg": PHOTO, "png": png(LEVELS), "mask": b"other"})
    with pytest.raises(UsageError, match=cause):
        Loader(output, 1, **{"decode": Resize(4), "mask_field": "png", **options})
