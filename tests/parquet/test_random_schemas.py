"""A property: for any schema, each field holds what pyarrow reads, and survives a round trip."""

import datetime
import decimal
import json
import math
import random

import numpy
import pyarrow as pa
import pytest
from pyarrow import parquet

from columns import NAMES, assert_round_trip, rows_by_key, stem_of
from harness import convert, report, samples
from images import IMAGES

SCALARS = {
    pa.bool_(): lambda rng: rng.random() < 0.5,
    pa.int8(): lambda rng: rng.randrange(-128, 128),
    pa.int64(): lambda rng: rng.choice([-(2**63), 0, 2**63 - 1]),
    pa.uint64(): lambda rng: rng.choice([0, 2**63 - 1]),
    pa.float16(): lambda rng: numpy.float16(rng.choice([0.1, 2.0, math.nan])),
    pa.float32(): lambda rng: rng.choice([0.5, -3.0, math.nan, math.inf]),
    pa.float64(): lambda rng: rng.choice([rng.random(), 1e300, -math.inf]),
    pa.decimal128(12, 3): lambda rng: decimal.Decimal(rng.randrange(-9999, 9999)) / 8,
    pa.date32(): lambda rng: datetime.date(rng.randrange(1900, 2100), 2, 28),
    pa.timestamp("us"): lambda rng: datetime.datetime(rng.randint(1, 9999), 1, 2, 3, 4, 5, 6),
    pa.time64("us"): lambda rng: datetime.time(rng.randrange(24), microsecond=7),
    pa.duration("ms"): lambda rng: datetime.timedelta(milliseconds=rng.randrange(-99, 99)),
    pa.string(): lambda rng: rng.choice(["", "7", '"é"\n', "NaN"]),
    pa.large_string(): lambda rng: rng.choice(["[1]", "\0"]),
    pa.dictionary(pa.int32(), pa.string()): lambda rng: rng.choice(["cat", "dog"]),
    pa.binary(): lambda rng: rng.choice([b"", b"text", b"\xfe\0"]),
    pa.large_binary(): lambda rng: rng.choice([b"a", b"\x80"]),
    pa.binary(2): lambda rng: rng.choice([b"ab", b"\x80\x81"]),
}
EXTENSIONS = {
    (IMAGES / "odd_1x1.jpg").read_bytes(): "jpg",
    (IMAGES / "ok_rgb.png").read_bytes(): "png",
}
FILE_MEMBERS = [("bytes", pa.binary()), ("path", pa.string())]
FILES = [pa.struct(FILE_MEMBERS), pa.struct(FILE_MEMBERS[::-1])]


def random_type(rng, depth=0):
    shape = rng.choice(["scalar", "scalar", "list", "struct", "file"]) if depth < 3 else "scalar"
    if shape == "file":
        return rng.choice(FILES)
    if shape == "list":
        return rng.choice([pa.list_, pa.large_list])(random_type(rng, depth + 1))
    if shape == "struct":
        return pa.struct({name: random_type(rng, depth + 1) for name in rng.sample("pqr", 2)})
    return rng.choice(list(SCALARS))


def random_value(rng, kind):
    if rng.random() < 0.2:
        return None
    if kind in SCALARS:
        return SCALARS[kind](rng)
    if kind in FILES:
        return {"bytes": rng.choice(list(EXTENSIONS)), "path": rng.choice([None, "", "a.jpg"])}
    if pa.types.is_struct(kind):
        return {member.name: random_value(rng, member.type) for member in kind}
    return [random_value(rng, kind.value_type) for _ in range(rng.randrange(3))]


def as_json(value):
    if isinstance(value, datetime.timedelta):
        return f"{value // datetime.timedelta(milliseconds=1)}ms"
    return float(value) if isinstance(value, decimal.Decimal | numpy.floating) else str(value)


def expected_fields(stem, kind, value):
    if value is None:
        return {}
    if isinstance(value, bytes):
        return {stem: value}
    if isinstance(value, str):
        return {f"{stem}.txt": value.encode()}
    if kind in FILES:
        return {f"{stem}.{EXTENSIONS[value['bytes']]}": value["bytes"]}
    if pa.types.is_integer(kind):
        return {f"{stem}.cls": b"%d" % value}
    if "binary" not in str(kind):
        return {f"{stem}.json": json.dumps(value, default=as_json)}
    if isinstance(value, dict):
        parts = [(name, kind.field(name).type, part) for name, part in value.items()]
    else:
        parts = [(number, kind.value_type, part) for number, part in enumerate(value)]
    fields = {}
    for name, part_kind, part in parts:
        fields |= expected_fields(f"{stem}_{name}", part_kind, part)
    return fields


def respelled(fields):
    return {
        name: json.dumps(json.loads(content)) if name.endswith(".json") else content
        for name, content in fields.items()
    }


def as_field(column, value):
    """A value that we wrote, as the name and the content of its field."""
    if isinstance(value, dict):
        return value["path"].partition(".")[2], value["bytes"]
    return column, value if isinstance(value, bytes) else str(value).encode()


@pytest.mark.parametrize("seed", range(30))
def test_fields_hold_what_pyarrow_reads(tmp_path, seed):
    rng = random.Random(seed)
    schema = pa.schema({name: random_type(rng) for name in rng.sample(NAMES, rng.randint(2, 6))})
    (tmp_path / "in").mkdir()
    expected, rows = {}, 0
    for shard, count in enumerate(rng.sample([0, 1, 12], 3)):
        values = [{c.name: random_value(rng, c.type) for c in schema} for _ in range(count)]
        path = tmp_path / f"in/p{shard}.parquet"
        parquet.write_table(pa.Table.from_pylist(values, schema), path, row_group_size=5)
        for number, row in enumerate(
            parquet.ParquetFile(path).read(use_threads=False).to_pylist() if count else []
        ):
            rows += 1
            fields = {}
            for column in schema:
                fields |= expected_fields(stem_of(column.name), column.type, row[column.name])
            if fields:
                expected[path.stem, number] = fields

    result = convert(tmp_path / "in", tmp_path / "ds")
    found = rows_by_key(tmp_path / "ds")
    assert {place: respelled(fields) for place, fields in found.items()} == expected
    assert result["samples"] + result["skipped"] == rows
    assert report("shardcheck", tmp_path / "in")["ok"]

    written = {}
    for row in parquet.read_table(assert_round_trip(tmp_path / "ds", "parquet")).to_pylist():
        key = row.pop("__key__")
        written[key] = dict(as_field(*cell) for cell in row.items() if cell[1] is not None)
    assert written == samples(tmp_path / "ds")
