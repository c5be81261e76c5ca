"""Writes TFRecord and MDS from their specifications, with neither our code nor theirs."""

import json
import os
import struct


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 * (crc & 1))
    return crc ^ 0xFFFFFFFF


def with_checksum(data):
    crc = crc32c(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def part(tag, content):
    return bytes([tag]) + varint(len(content)) + content


def feature(values, packed):
    values = values if isinstance(values, list) else [values]
    if not values or isinstance(values[0], bytes):
        return part(0x0A, b"".join(part(0x0A, value) for value in values))
    is_float = isinstance(values[0], float)
    numbers = [struct.pack("<f", value) if is_float else varint(value) for value in values]
    lone = b"\x0d" if is_float else b"\x08"
    content = part(0x0A, b"".join(numbers)) if packed else b"".join(lone + n for n in numbers)
    return part(0x12 if is_float else 0x1A, content)


def framed(payload):
    return with_checksum(struct.pack("<Q", len(payload))) + with_checksum(payload)


def tfrecord(rows, packed=True):
    def entry(name, values):
        return part(0x0A, part(0x0A, os.fsencode(name)) + part(0x12, feature(values, packed)))

    return b"".join(
        framed(part(0x0A, b"".join(entry(*item) for item in row.items()))) for row in rows
    )


def mds(encodings, rows):
    """The rows hold their values' bytes. Only `int` has a fixed size."""
    names = sorted(encodings)
    sizes = [8 if encodings[name] == "int" else None for name in names]
    config = {
        "column_names": names,
        "column_encodings": [encodings[n] for n in names],
        "column_sizes": sizes,
    }
    text = json.dumps(config).encode()
    samples = [
        b"".join(struct.pack("<I", len(row[name])) for name in names if encodings[name] != "int")
        + b"".join(row[name] for name in names)
        for row in rows
    ]
    offsets = [4 * (len(rows) + 2) + len(text)]
    for sample in samples:
        offsets.append(offsets[-1] + len(sample))
    return struct.pack(f"<{len(rows) + 2}I", len(rows), *offsets) + text + b"".join(samples)
