"""Writes MXNet RecordIO. A test compares its bytes with a file that MXNet wrote."""

import struct

MAGIC = struct.pack("<I", 0xCED7230A)


def labelled(label, number, payload):
    """As mxnet.recordio.pack."""
    if isinstance(label, list):
        return struct.pack(f"<IfQQ{len(label)}f", len(label), 0, number, 0, *label) + payload
    return struct.pack("<IfQQ", 0, label, number, 0) + payload


def framed(data):
    cuts = [at for at in range(0, len(data), 4) if data[at : at + 4] == MAGIC]
    parts = [data[a + 4 : b] for a, b in zip([-4, *cuts], [*cuts, len(data)], strict=True)]
    kinds = [1, *[2] * (len(parts) - 2), 3] if cuts else [0]
    return b"".join(
        MAGIC + struct.pack("<I", kind << 29 | len(part)) + part + bytes(-len(part) % 4)
        for kind, part in zip(kinds, parts, strict=True)
    )


def write_rec(path, records, index=True):
    """`records` holds (key, label, payload) in the file's order. Returns where each begins."""
    path.parent.mkdir(parents=True, exist_ok=True)
    offsets = []
    with path.open("wb") as file:
        for key, label, payload in records:
            offsets.append(file.tell())
            file.write(framed(labelled(label, key, payload)))
    if index:
        lines = (f"{record[0]}\t{at}\n" for record, at in zip(records, offsets, strict=True))
        path.with_suffix(".idx").write_text("".join(lines))
    return offsets


def face_records(images, header_first=False):
    """Two images for each identity, in the order of InsightFace's face2rec2.py."""
    end = len(images) + 1
    faces = [(n + 1, [n // 2, 1], image) for n, image in enumerate(images)]
    people = [(end + n, [2 * n + 1, 2 * n + 3], b"") for n in range(len(images) // 2)]
    header = [(0, [end, end + len(people)], b"")]
    return header + faces + people if header_first else faces + header + people


def with_magic(jpeg, times=1):
    """The same image, with a comment that makes RecordIO store it in several parts."""
    comment = b"\0\0" + MAGIC * times  # from byte 8 on
    return jpeg[:2] + b"\xff\xfe" + struct.pack(">H", len(comment) + 2) + comment + jpeg[2:]
