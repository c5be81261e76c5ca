"""Valid 7z archives that libarchive reads in unusual ways, or not at all."""

import lzma
import struct
import zlib

import pytest

from harness import members, pack, refusal

CONTENT = b"some text"
COPY = b"\x01\x01\x00"
LZMA_AND_ARM = b"\x02\x23\x03\x01\x01\x5d\x00\x00\x01\x00\x04\x03\x03\x05\x01\x01\x00"


def seven_zip(path, *, name="a.txt", mode=0o100644, coders=COPY, stored=CONTENT):
    """An archive of one member, which holds CONTENT. Every size must be below 128."""
    streams = b"\x04\x06\x00\x01\x09%c\x00" % len(stored)
    streams += b"\x07\x0b\x01\x00" + coders + b"\x0c" + bytes([len(CONTENT)] * coders[0]) + b"\x00"
    streams += b"\x08\x0a\x01" + struct.pack("<I", zlib.crc32(CONTENT)) + b"\x00\x00"
    files = b"\x05\x01"
    if name:
        files += b"\x11%c\x00" % (2 * len(name) + 3) + f"{name}\0".encode("utf-16-le")
    files += b"\x15\x06\x01\x00" + struct.pack("<HH", 0x8020, mode) + b"\x00"
    header = b"\x01" + streams + files + b"\x00"
    start = struct.pack("<QQI", len(stored), len(header), zlib.crc32(header))
    signature = b"7z\xbc\xaf\x27\x1c\x00\x04" + struct.pack("<I", zlib.crc32(start))
    path.write_bytes(signature + start + stored + header)
    return path


def test_a_member_without_type_bits_is_a_file(tmp_path, output):
    pack(seven_zip(tmp_path / "a.7z", mode=0o644), output)
    assert members(output) == {"a.txt": CONTENT}


def test_a_nameless_member_is_unsupported(tmp_path, output):
    assert "`7z x`" in refusal(seven_zip(tmp_path / "a.7z", name=""), output, expect=2)


def test_lzma_with_a_filter_for_arm_code_is_not_called_damaged(tmp_path, output):
    filters = [{"id": lzma.FILTER_ARM}, {"id": lzma.FILTER_LZMA1, "dict_size": 1 << 16}]
    # 7-Zip writes no end marker, and without one libarchive never gets the filter's last bytes.
    stored = lzma.compress(CONTENT, lzma.FORMAT_RAW, filters=filters)[:-4]
    archive = seven_zip(tmp_path / "a.7z", coders=LZMA_AND_ARM, stored=stored)
    assert "`7z x`" in refusal(archive, output, expect=2)


@pytest.mark.parametrize("at", [13, 33, -12, -1])
def test_a_flipped_bit_is_damage(tmp_path, output, at):
    archive = seven_zip(tmp_path / "a.7z")
    content = bytearray(archive.read_bytes())
    content[at] ^= 1
    archive.write_bytes(content)
    assert "the archive is damaged" in refusal(archive, output, expect=1)
