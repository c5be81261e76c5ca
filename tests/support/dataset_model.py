"""A plain model of what a dataset holds, and readers of every format that use none of our code."""

import gzip
import io
import json
import struct
import subprocess
import sys
import tarfile
from dataclasses import dataclass, field

from harness import BUILD

sys.path.append(str(BUILD.parent / "arrow"))


@dataclass(frozen=True)
class Sample:
    split: str
    label: str | None  # the name of its class
    members: dict  # the bytes of each field but cls


@dataclass(frozen=True)
class Model:
    samples: dict  # by key
    classes: list = field(default_factory=list)
    target: str = "tar"

    def with_samples(self, samples, classes=()):
        """New classes are numbered after the known ones."""
        new = [name for name in classes if name not in self.classes]
        return Model(self.samples | samples, self.classes + new, self.target)

    def without(self, keys):
        kept = {key: sample for key, sample in self.samples.items() if key not in keys}
        return Model(kept, self.classes, self.target)


def tar_rows(data):
    rows = []
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:") as archive:
        for member in archive:
            key, _, name = member.name.partition(".")
            if not rows or rows[-1]["__key__"] != key:
                rows.append({"__key__": key})
            rows[-1][name] = archive.extractfile(member).read()
    return rows


def read_varint(stream):
    number = shift = 0
    while (byte := stream.read(1)[0]) > 127:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def protobuf_parts(data):
    """The number and value of each field, which is a varint or has a length."""
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        tag, value = read_varint(stream), read_varint(stream)
        yield tag >> 3, stream.read(value) if tag & 7 else value


def tfrecord_rows(data):
    stream = io.BytesIO(data)
    while head := stream.read(12):
        ((_, features),) = protobuf_parts(stream.read(struct.unpack_from("<Q", head)[0]))
        stream.read(4)
        row = {}
        for _, entry in protobuf_parts(features):
            (_, name), (_, feature) = protobuf_parts(entry)
            ((kind, values),) = protobuf_parts(feature)
            ((_, value),) = protobuf_parts(values)
            is_packed_integer = kind == 3 and isinstance(value, bytes)
            row[name.decode()] = read_varint(io.BytesIO(value)) if is_packed_integer else value
        yield row


def mds_rows(data):
    (count,) = struct.unpack_from("<I", data)
    offsets = struct.unpack_from(f"<{count + 1}I", data, 4)
    config = json.loads(data[8 + 4 * count : offsets[0]])
    for offset in offsets[:-1]:
        stream = io.BytesIO(data)
        stream.seek(offset)
        sizes = [size or struct.unpack("<I", stream.read(4))[0] for size in config["column_sizes"]]
        values = [stream.read(size) for size in sizes]
        row = dict(zip(config["column_names"], values, strict=True))
        if "cls" in row:
            row["cls"] = int.from_bytes(row["cls"], "little")
        yield row


def parquet_rows(data):
    from pyarrow import parquet

    for row in parquet.ParquetFile(io.BytesIO(data)).read(use_threads=False).to_pylist():
        yield {"cls" if name == "label" else name: value for name, value in row.items()}


ROW_READERS = {"tar": tar_rows, "tfrecord": tfrecord_rows, "mds": mds_rows, "parquet": parquet_rows}


def shard_files(folder):
    """What a reader's glob finds, whatever the manifest lists."""
    files = [*folder.glob("*"), *folder.glob("[!.]*/*")]
    return sorted(path for path in files if path.suffixes and path.suffixes[0][1:] in ROW_READERS)


def rows_of(shard):
    data = shard.read_bytes()
    if shard.suffix == ".gz":
        data = gzip.decompress(data)
    elif shard.suffix in (".zst", ".zstd"):
        data = subprocess.run(["zstd", "-dc"], input=data, capture_output=True, check=True).stdout
    return ROW_READERS[shard.suffixes[0][1:]](data)


def as_bytes(value):
    return value.encode() if isinstance(value, str) else value


def read_dataset(folder):
    """Takes only the names of the classes from the manifest."""
    (manifest,) = (*folder.glob("manifest.json"), *folder.glob(".shardpack/manifest.json"))
    classes = json.loads(manifest.read_bytes())["classes"]
    samples, targets = {}, set()
    for shard in shard_files(folder):
        targets.add(shard.name.partition(".")[2])
        for row in rows_of(shard):
            key = as_bytes(row.pop("__key__")).decode()
            label = classes[int(row.pop("cls"))] if "cls" in row else None
            members = {name: as_bytes(value) for name, value in row.items()}
            assert key not in samples
            samples[key] = Sample(shard.name.partition("-")[0], label, members)
    return Model(samples, classes, " and ".join(sorted(targets)))
