"""Writes inputs that lie just past a limit, into the working folder."""

import contextlib
import json
import os
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

from PIL import Image

from harness import pack, write_tar, write_tree
from images import encoded, photograph, tiny
from records import with_checksum

MIB, GIB = 1 << 20, 1 << 30


def write(name, content):
    write_tree(Path(), {name: content.encode() if isinstance(content, str) else content})


def sparse(name, size, start=b""):
    write(name, start)
    os.truncate(name, size)


def empty_files(pattern, count):
    """An archive is quicker to make than so many files."""
    with zipfile.ZipFile("in.zip", "w") as archive:
        for number in range(count):
            archive.writestr(pattern.format(number), b"")


def lines(pattern, count, between="\n"):
    return between.join(map(pattern.format, range(count)))


def nothing():
    pass


def dataset():
    pack("in", "ds")


def grown(pattern, size):
    dataset()
    (path,) = Path("ds").glob(pattern)
    os.truncate(path, size)


def recounted(samples):
    dataset()
    text = Path("ds/manifest.json").read_text()
    write("ds/manifest.json", text.replace('"samples": 1,', f'"samples": {samples},'))


def long_path():
    write_tar("in.tar", [("a.txt", b"x"), ("d/" * 2045 + "ab.txt", b"x")], tarfile.PAX_FORMAT)


def deep_file():
    folder = Path("in", *["d" * 200] * 20)
    folder.mkdir(parents=True)
    with contextlib.chdir(folder):
        write("f" * 72 + ".txt", "x")


def long_pax_header():
    header = tarfile.TarInfo("x")
    header.type, header.size = tarfile.XHDTYPE, 16 * MIB + 1
    sparse("in.tar", 17 * MIB, tarfile.TarInfo("a.txt").tobuf() + header.tobuf())


def nested(depth):
    write_tar("in.tar", [("a.txt", b"x")])
    for _ in range(depth - 1):
        write_tar("in.tar", [("in.tar", Path("in.tar").read_bytes())])


def bomb(claimed, padding=0):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.writestr("a.bin", bytes(1000), zipfile.ZIP_DEFLATED)
        archive.writestr("b.bin", bytes(padding))
    content = Path("in.zip").read_bytes()
    write("in.zip", content.replace(struct.pack("<I", 1000), struct.pack("<I", claimed)))


def claiming(width, height):
    content = bytearray(tiny("PNG"))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    write("in/b.png", bytes(content))


def many_frames():
    first, *rest = (photograph((8, 8), seed) for seed in range(9))
    write("in/b.gif", encoded(first, "GIF", save_all=True, append_images=rest))


def many_scans():
    layered = encoded(photograph((64, 64)), "JPEG", progressive=True)
    last_scan = layered[layered.rindex(b"\xff\xda") : -2]
    write("in/b.jpg", layered[:-2] + last_scan * (501 - layered.count(b"\xff\xda")) + b"\xff\xd9")


def image(name, size):
    write(name, encoded(Image.new("L", size), "PNG"))


def record_header(size):
    return with_checksum(struct.pack("<Q", size - 16))


def long_annotations():
    entry = f'{{"image_id":1,"note":"{"x" * MIB}"}}'
    entries = ",".join([entry] * 64)
    write("t.json", f'{{"images":[{{"id":1,"file_name":"a.txt"}}],"annotations":[{entries}]}}')


def labelled(label):
    write_tar("in.tar", [("b.json", json.dumps(label).encode())])


def many_keys():
    labels = [json.dumps({f"k{n}x{i}": 1 for i in range(5001)}).encode() for n in range(2)]
    write_tar("in.tar", [(f"{n}.json", label) for n, label in enumerate(labels)])
