"""The orientation is found wherever Pillow finds it, and applied once."""

import struct

import pytest
from PIL import ImageOps, PngImagePlugin

from harness import pack, write_tree
from images import (
    distance,
    encoded,
    findings_by_name,
    opened,
    oriented,
    photograph,
    png_chunk,
    stored_by_source,
)

IMAGE = photograph((48, 32))
ATTRIBUTE = b'<rdf:Description tiff:Orientation="6"/>'
ELEMENT = b"<tiff:Orientation>8</tiff:Orientation>"
EXIF = oriented(6).tobytes()


def exif(*entries, header=b"II*\0"):
    """Each entry is a tag, a type and a value."""
    packed = b"".join(struct.pack("<HHII", tag, kind, 1, value) for tag, kind, value in entries)
    return b"Exif\0\0" + header + struct.pack("<IH", 8, len(entries)) + packed + bytes(4)


def jpeg(*payloads):
    plain = encoded(IMAGE, "JPEG", quality=95)
    segments = (b"\xff\xe1" + struct.pack(">H", len(data) + 2) + data for data in payloads)
    return plain[:2] + b"".join(segments) + plain[2:]


def png(keyword, text, image=IMAGE, **options):
    info = PngImagePlugin.PngInfo()
    info.add_text(keyword, text, **options)
    return encoded(image, "PNG", pnginfo=info)


def files():
    make = exif((0x010F, 2, 65))
    xmp = b"http://ns.adobe.com/xap/1.0/\0" + ATTRIBUTE
    plain = encoded(IMAGE, "PNG")
    return {
        "xmp.jpg": jpeg(xmp),
        "xmp_and_other_tags.jpg": jpeg(make, xmp),
        "exif_overrules_xmp.jpg": jpeg(exif((0x0112, 3, 1)), xmp),
        "two_segments.jpg": jpeg(EXIF[:16], b"Exif\0\0" + EXIF[16:]),
        "long.jpg": jpeg(exif((0x0112, 4, 6))),
        "swapped_header.jpg": jpeg(exif((0x0112, 3, 6), header=b"II\0*")),
        "itxt.png": png("XML:com.adobe.xmp", PngImagePlugin.iTXt(ATTRIBUTE.decode())),
        "ztxt.png": png("XML:com.adobe.xmp", ELEMENT.decode(), zip=True),
        "palette.png": png("XML:com.adobe.xmp", ELEMENT.decode(), IMAGE.quantize(4)),
        "raw_profile.png": png("Raw profile type exif", f"\nexif\n{len(EXIF)}\n{EXIF.hex()}\n"),
        "text.png": plain[:33] + png_chunk(b"tEXt", b"exif\0" + EXIF) + plain[33:],
        "after_pixels.png": plain[:-12] + png_chunk(b"eXIf", EXIF[6:]) + plain[-12:],
        "xmp.webp": encoded(IMAGE, "WEBP", lossless=True, xmp=ELEMENT),
        "xmp_and_other_tags.webp": encoded(IMAGE, "WEBP", exif=make, xmp=ATTRIBUTE),
        "xmp.tif": encoded(IMAGE, "TIFF", tiffinfo={700: b'<a tiff:Orientation="3"/>'}),
    }


def test_check_warns_of_just_the_files_that_pillow_rotates(tmp_path):
    found = findings_by_name(write_tree(tmp_path / "source", files()))
    for name, content in files().items():
        is_rotated = opened(content).getexif()[0x0112] != 1
        assert is_rotated == (name != "exif_overrules_xmp.jpg")
        assert found[name] == ({"orientation": "warning"} if is_rotated else {}), name


@pytest.mark.parametrize("mode", ["fix", "encode"])
@pytest.mark.parametrize("options", [[], ["--no-orient"]])
def test_pillow_shows_a_rewritten_image_as_it_showed_the_original(tmp_path, output, mode, options):
    source = write_tree(tmp_path / "source", files())
    pack(source, output, "--same-stem", "separate", "--images", mode, *options)
    stored = stored_by_source(output)
    for name, original in files().items():
        rewritten = opened(stored[name][1])
        if not options and rewritten.format != "TIFF":
            assert rewritten.getexif().get(0x0112, 1) == 1, name
        shown = (ImageOps.exif_transpose(image) for image in (rewritten, opened(original)))
        assert distance(*shown) < 12, name


@pytest.mark.parametrize("colours", [2, 4, 16, 200])
def test_rotating_a_palette_png_keeps_its_indices(tmp_path, output, colours):
    mask = photograph((13, 7)).quantize(colours)
    masks = {f"{tag}.png": encoded(mask, "PNG", exif=oriented(tag)) for tag in range(2, 9)}
    pack(write_tree(tmp_path / "source", masks), output, "--images", "fix")
    stored = stored_by_source(output)
    for name, original in masks.items():
        assert (
            opened(stored[name][1]).tobytes() == ImageOps.exif_transpose(opened(original)).tobytes()
        )
