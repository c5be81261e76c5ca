"""Shards with one quirk each, and the readers that lose or change data because of it."""

import io
import json
import tarfile
from dataclasses import dataclass, field

from images import tiny

READERS = ("webdataset", "hf", "dali", "wids")
LONG = "d" * 90 + "/" + "n" * 30


@dataclass
class Quirk:
    """`members` follow five plain samples, unless they replace them as `first`."""

    members: list
    trips: str = ""
    code: str = ""
    warns: str = ""
    dialect: int = tarfile.USTAR_FORMAT
    patch: object = None
    first: list = field(default_factory=lambda: [(f"{n}.txt", b"plain") for n in range(5)])

    def write(self, path):
        out = io.BytesIO()
        with tarfile.open(fileobj=out, mode="w", format=self.dialect) as archive:
            for name, content in self.first + self.members:
                info = tarfile.TarInfo(name)
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
            end = archive.offset
        content = bytearray(out.getvalue()[:end])
        if self.patch:
            self.patch(content)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content + bytes(1024))
        return path


def rewrite(content, header, offset, value):
    content[header + offset : header + offset + len(value)] = value
    content[header + 148 : header + 156] = b" " * 8
    content[header + 148 : header + 155] = b"%06o\0" % sum(content[header : header + 512])


def binary_size(content):
    rewrite(content, 5120, 124, b"\x80" + (4).to_bytes(11, "big"))


def filelike_pax_header(content):
    header = bytearray(tarfile.TarInfo.create_pax_global_header({"comment": "x"}))
    rewrite(header, 0, 156, b"x")
    rewrite(header, 0, 100, b"0100644\0")
    content[5120:5120] = header


def global_header_last(content):
    content += tarfile.TarInfo.create_pax_global_header({"comment": "x"})


def named(*names, **quirk):
    return Quirk([(name, b"%4d" % number) for number, name in enumerate(names)], **quirk)


def typed(first, later, trips="hf", code="reader_changes_value"):
    def members(values, start):
        return [(f"{start + n}.json", json.dumps(value).encode()) for n, value in enumerate(values)]

    return Quirk(members([later], 9), trips, code, first=members((first * 5)[:5], 0))


def payload(extension, sound, broken):
    first = [(f"{n}.{extension}", sound) for n in range(5)]
    return Quirk([(f"9.{extension}", broken)], "webdataset hf", "reader_cannot_decode", first=first)


EXTRA = {"code": "reader_extra_sample"}
CUT = {"code": "reader_cuts_name"}
QUIRKS = {
    "none": named("a/b.c/d.txt", "./e.txt"),
    "no extension": named("README", "z.txt", trips="dali", **EXTRA),
    "no extension below a dot": named("d.e/README", "z.txt", trips="dali wids", **EXTRA),
    "hidden": named(".hidden.txt", "z.txt", trips="wids", **EXTRA),
    "apple double": named("d/._x.txt", "z.txt", trips="webdataset dali wids", **EXTRA),
    "meta folder": named("__meta__/index.txt", "z.txt", trips="hf dali wids", **EXTRA),
    "underscores": named("__x.txt", "z.txt", trips="hf", code="reader_skips_member"),
    "ustar prefix": named(f"{LONG}.txt", trips="wids", **CUT),
    "gnu long name": named(
        f"{LONG}.txt", trips="wids", warns="dali", dialect=tarfile.GNU_FORMAT, **CUT
    ),
    "pax long name": named(f"{LONG}.txt", trips="dali wids", dialect=tarfile.PAX_FORMAT, **CUT),
    "binary size": named("z.txt", trips="dali wids", code="reader_wide_size", patch=binary_size),
    "filelike pax header": named("z.txt", trips="dali", patch=filelike_pax_header, **EXTRA),
    "global header last": named(
        "z.txt", trips="webdataset hf", code="reader_fails", patch=global_header_last
    ),
    "space": named("a b.txt", warns="dali", code="reader_breaks_index"),
    "capitals": Quirk([], warns="hf dali wids", code="reader_keeps_case", first=[("a.TXT", b"x")]),
    "dotted stem": Quirk(
        [], warns=" ".join(READERS), code="reader_splits_name", first=[("a.v2.txt", b"x")]
    ),
    "avif": Quirk(
        [], warns="webdataset hf", code="reader_leaves_bytes", first=[("a.avif", tiny("PNG"))]
    ),
    "late field": named("z.text", "z.txt", trips="hf", code="reader_drops_field"),
    "early field": Quirk([], "hf", "reader_fails", first=[("a.txt", b"x"), ("b.text", b"x")]),
    "not utf-8": payload("txt", b"cafe", b"caf\xe9"),
    "class name": payload("cls", b"7\n", b"cat"),
    "broken json": payload("json", b'{"a": NaN}', b'{"a":'),
    "late key": typed([{"a": [{"x": 1}]}], {"a": [{"x": 1, "y": 2}]}, code="reader_drops_field"),
    "late fraction": typed([{"a": 1}], {"a": 1.5}),
    "late word": typed([{"a": 1}], {"a": "x"}),
    "late number": typed([{"a": "x"}], {"a": 1}),
    "late after null": typed([{"a": None}], {"a": "x"}),
    "late after empty": typed([{"a": []}], {"a": [1]}),
    "early fraction": typed([{"a": 1}, {"a": 1.5}], {"a": 1}, code="reader_fails"),
    "harmless types": typed(
        [{"a": [1, 1.5], "b": None, "c": 1}, {"a": [], "b": "x", "c": 1}],
        {"a": [2], "b": None, "c": 2.0},
        "",
        "",
    ),
}
