"""Every layout of a TIFF gives its known pixels, or is called unsupported."""

import itertools
import struct
import zlib

import numpy
import pytest

from harness import members, pack, run, write_tree
from images import encoded, opened, photograph
from shardpack import DataError, Loader, Resize

WIDTH, HEIGHT = 37, 21
# The photometric interpretation, the number of colours, and the kinds of the extra samples.
KINDS = {
    "inverted": (0, 1, []),
    "gray": (1, 1, []),
    "gray_alpha": (1, 1, [2]),
    "rgb": (2, 3, []),
    "rgb_alpha": (2, 3, [2]),
    "rgb_padded": (2, 3, [0]),
    "palette": (3, 1, []),
    "cmyk": (5, 4, []),
    "cmyk_alpha": (5, 4, [2]),
}


def packed(block, bits, order):
    rows = block.reshape(len(block), -1)
    if bits >= 8:
        return rows.astype(f"{order}u{bits // 8}").tobytes()
    digits = rows[..., None] >> numpy.arange(bits)[::-1] & 1
    return numpy.packbits(digits.reshape(len(rows), -1), axis=1).tobytes()


def blocks_of(plane, tiled):
    if not tiled:
        return [plane[top : top + 8] for top in range(0, len(plane), 8)]
    padded = numpy.pad(plane, ((0, 15), (0, 15), (0, 0)))
    corners = itertools.product(range(0, plane.shape[0], 16), range(0, plane.shape[1], 16))
    return [padded[top : top + 16, left : left + 16] for top, left in corners]


def tiff(*pages, bits=8, tiled=False, planar=False, deflated=False, order="<"):
    """A page is its samples, by row, column and band, and the tags that tell their meaning."""
    out = bytearray((b"II*\0" if order == "<" else b"MM\0*") + bytes(4))
    link = 4
    for samples, meaning in pages:
        height, width, bands = samples.shape
        offsets, sizes = [], []
        for plane in numpy.dsplit(samples, bands if planar else 1):
            for block in blocks_of(plane, tiled):
                data = packed(block, bits, order)
                offsets.append(len(out))
                out += zlib.compress(data) if deflated else data
                sizes.append(len(out) - offsets[-1])
        tags = {256: [width], 257: [height], 258: [bits] * bands, 259: [8 if deflated else 1]}
        tags |= {277: [bands], 284: [2 if planar else 1], **meaning}
        if tiled:
            tags |= {322: [16], 323: [16], 324: offsets, 325: sizes}
        else:
            tags |= {273: offsets, 278: [8], 279: sizes}
        entries = []
        for tag, values in sorted(tags.items()):
            if len(values):
                value = values[0] if len(values) == 1 else len(out)
                entries.append(struct.pack(f"{order}HHII", tag, 4, len(values), value))
                out += struct.pack(f"{order}{len(values)}I", *values)
        struct.pack_into(f"{order}I", out, link, len(out))
        out += struct.pack(f"{order}H", len(entries)) + b"".join(entries) + bytes(4)
        link = len(out) - 4
    return bytes(out)


def random_page(rng, kind, bits):
    """Returns the page, and its colours."""
    photometric, colours, extras = KINDS[kind]
    samples = rng.integers(0, 1 << bits, (HEIGHT, WIDTH, colours + len(extras)))
    tags = {262: [photometric], 338: extras}
    shares = samples[..., :colours] / ((1 << bits) - 1)
    if photometric == 0:
        shares = 1 - shares
    elif photometric == 3:
        palette = rng.integers(0, 256, (1 << bits, 3))
        tags[320] = palette.T.ravel() * 257
        shares = palette[samples[..., 0]] / 255
    elif photometric == 5:
        shares = (1 - shares[..., :3]) * (1 - shares[..., 3:])
    return (samples, tags), shares * 255


def flat_page(values, tags, size=(HEIGHT, WIDTH)):
    return numpy.tile(values, (*size, 1)), tags


def decoded(dataset):
    loader = Loader(dataset, 1, decode=Resize((HEIGHT, WIDTH)))
    return {batch["__key__"][0]: batch["image"][0].copy() for batch in loader}


def warnings_of(result):
    return {finding["code"] for finding in result["findings"] if finding["severity"] != "note"}


@pytest.mark.parametrize("kind", KINDS)
def test_every_layout_gives_its_pixels(tmp_path, output, kind):
    rng = numpy.random.default_rng(1)
    files, expected = {}, {}
    depths = (1, 2, 4, 8) if kind == "palette" else (1, 2, 4, 8, 16)
    for bits, tiled, planar, deflated in itertools.product(depths, *[(False, True)] * 3):
        key = f"{bits}-{tiled}-{planar}-{deflated}"
        page, expected[key] = random_page(rng, kind, bits)
        layout = {"tiled": tiled, "planar": planar, "deflated": deflated}
        files[f"{key}.tif"] = tiff(page, bits=bits, order=rng.choice(["<", ">"]), **layout)
    pack(write_tree(tmp_path / "source", files), output)
    errors = {key: abs(pixels - expected[key]).max() for key, pixels in decoded(output).items()}
    assert errors == pytest.approx(dict.fromkeys(expected, 0), abs=1.5)


@pytest.mark.parametrize("tiled", [False, True])
def test_ycbcr_and_premultiplied_colours_are_converted(tmp_path, output, tiled):
    pages = {
        "ycbcr.tif": flat_page([124, 86, 182], {262: [6], 530: [1, 1]}),
        "premultiplied.tif": flat_page([100, 50, 25, 128], {262: [2], 338: [1]}),
    }
    files = {name: tiff(page, tiled=tiled) for name, page in pages.items()}
    pack(write_tree(tmp_path / "source", files), output)
    assert [abs(pixels - [200, 100, 50]).max() <= 2 for pixels in decoded(output).values()] == [
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("values", "bits", "tags", "cause"),
    [
        ([200], 8, {262: [1], 339: [2]}, "signed values"),
        ([40000], 16, {262: [1], 339: [2]}, "signed values"),
        ([0], 32, {262: [1], 339: [3]}, "floating-point values"),
        ([70000], 32, {262: [1]}, "32-bit values"),
        ([200, 100, 10], 8, {262: [1], 338: [0, 0]}, "several bands"),
        ([1, 2, 3, 4], 8, {262: [5], 332: [2]}, "an unusual colour space"),
    ],
)
def test_samples_that_are_no_colours_are_unsupported(tmp_path, output, values, bits, tags, cause):
    files = {"a.tif": tiff(flat_page(values, tags), bits=bits, tiled=True)}
    result = pack(write_tree(tmp_path / "source", files), output, "--resize", "16")
    assert (members(output), warnings_of(result)) == (files, {"not_processed"})
    with pytest.raises(DataError, match=f"is a TIFF with {cause}, .* Omit decode="):
        decoded(output)


@pytest.mark.parametrize(
    ("kind", "size", "warnings"),
    [(1, (11, 19), set()), (0, (11, 19), {"data_dropped"}), (1, (HEIGHT, WIDTH), {"data_dropped"})],
)
def test_an_overview_is_no_frame(tmp_path, output, kind, size, warnings):
    content = tiff(flat_page([50], {262: [1]}), flat_page([90], {262: [1], 254: [kind]}, size))
    result = pack(write_tree(tmp_path / "source", {"a.tif": content}), output, "--resize", "16")
    assert warnings_of(result) == warnings
    assert opened(members(output)["a.jpg"]).getpixel((8, 8)) == 50


@pytest.mark.parametrize(
    ("names", "advice"),
    [
        (["a.tif"], "See the warnings"),
        (["a.jpg"], "Pass --images fix to rewrite them"),
        (["a.jpg", "b.tif"], "Pass --images fix to rewrite them (except TIFF, BMP and AVIF files)"),
    ],
)
def test_fix_is_advised_only_for_formats_that_it_writes(tmp_path, output, names, advice):
    image = photograph((16, 16)).convert("CMYK")
    files = {name: encoded(image, "TIFF" if "tif" in name else "JPEG") for name in names}
    source = write_tree(tmp_path / "source", files)
    told = run("shardpack", "pack", source, "-o", output).stdout.decode()
    assert f"of the packed images. {advice}\n" in told
