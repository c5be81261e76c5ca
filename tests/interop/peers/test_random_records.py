"""A property: for any schema, each field holds what TensorFlow or streaming reads, and back."""

import decimal
import io
import json
import pickle
import random

import numpy
import pytest
import streaming
import tensorflow as tf
from PIL import Image
from streaming.base.format.mds.encodings import get_mds_encodings

from columns import NAMES, assert_round_trip, rows_by_key, stem_of
from harness import convert, samples

FEATURES = {
    "int64_list": [0, -1, 2**63 - 1],
    "float_list": [0.25, -3.0, float("inf")],
    "text": [b"", b"a", "é".encode()],
    "bytes_list": [b"a", b"\xfe\0"],
}


def tfrecord_fields(stem, values, column):
    """What the manual says of one row's values, given those of all rows."""
    everything = [value for row in column for value in row]
    is_list = any(len(row) != 1 for row in column)
    if b"\xfe\0" in everything:
        if all(len(row) <= 1 for row in column):
            return {stem: values[0]} if values else {}
        return {f"{stem}_{number}": value for number, value in enumerate(values)}
    if is_list:
        return {f"{stem}.json": [v.decode() if isinstance(v, bytes) else v for v in values]}
    (value,) = values
    if isinstance(value, bytes):
        return {stem: value}
    return {f"{stem}.cls": b"%d" % value} if isinstance(value, int) else {f"{stem}.json": value}


def features_of(record):
    features = tf.train.Example.FromString(record).features.feature
    return {name: list(getattr(f, f.WhichOneof("kind")).value) for name, f in features.items()}


def records_in(path):
    return list(tf.data.TFRecordDataset(str(path)).as_numpy_iterator())


@pytest.mark.parametrize("seed", range(20))
def test_fields_hold_what_tensorflow_reads(tmp_path, seed):
    rng = random.Random(seed)
    lengths = [[1], [1] * 9 + [2], [0, 1], [0, 1, 2]]
    schema = {n: (rng.choice(list(FEATURES)), rng.choice(lengths)) for n in rng.sample(NAMES, 4)}
    (tmp_path / "in").mkdir()
    read = {}
    for shard, count in enumerate(rng.sample([0, 1, 8], 3)):
        path = tmp_path / f"in/p{shard}.tfrecord"
        with tf.io.TFRecordWriter(str(path)) as writer:
            for _ in range(count):
                example = tf.train.Example()
                for name, (kind, counts) in schema.items():
                    values = getattr(
                        example.features.feature[name], kind.replace("text", "bytes_list")
                    )
                    values.SetInParent()
                    values.value.extend(rng.choices(FEATURES[kind], k=rng.choice(counts)))
                writer.write(example.SerializeToString())
        read |= {(path.stem, n): features_of(record) for n, record in enumerate(records_in(path))}

    expected = {place: {} for place in read}
    for name in schema:
        column = [row[name] for row in read.values()]
        for place, row in read.items():
            expected[place] |= tfrecord_fields(stem_of(name), row[name], column)
    convert(tmp_path / "in", tmp_path / "ds")
    assert {
        place: {n: json.loads(v) if n.endswith(".json") else v for n, v in fields.items()}
        for place, fields in rows_by_key(tmp_path / "ds").items()
    } == {place: fields for place, fields in expected.items() if fields}

    written = {}
    for row in map(features_of, records_in(assert_round_trip(tmp_path / "ds", "tfrecord"))):
        key = row.pop("__key__")[0].decode()
        written[key] = {n: v if isinstance(v, bytes) else b"%d" % v for n, (v,) in row.items()}
    assert written == samples(tmp_path / "ds")


MODES = ["1", "L", "P", "LA", "RGB", "RGBA", "I;16", "I", "F", "CMYK", "LAB"]
NUMBERS = [name for name in sorted(get_mds_encodings()) if name[-1].isdigit()]
ENCODINGS = [*sorted(get_mds_encodings()), "ndarray:float16", "ndarray:int32:2,3"]


def random_image(rng, mode):
    size = (rng.randint(1, 9), rng.randint(1, 9))
    return Image.frombytes(mode, size, rng.randbytes(len(Image.new(mode, size).tobytes())))


def random_value(rng, encoding):
    if encoding in NUMBERS:
        return numpy.frombuffer(rng.randbytes(8), encoding)[0]
    if encoding.startswith("ndarray"):
        kind = [*encoding.split(":"), rng.choice(NUMBERS)][1]
        return numpy.frombuffer(rng.randbytes(48), kind)[:6].reshape(2, 3)
    if encoding.startswith("list"):
        return [random_value(rng, encoding[5:-1]) for _ in range(2)]
    if encoding in ("jpeg_array", "jpegarray"):
        out = io.BytesIO()
        random_image(rng, "RGB").save(out, "JPEG")
        return [out.getvalue()] * 2
    if encoding in ("pil", "jpeg", "png"):
        return random_image(rng, rng.choice(MODES) if encoding == "pil" else "RGB")
    return {
        "bytes": b"\xfe" + rng.randbytes(3),
        "str": rng.choice(["", "é"]),
        "int": rng.randrange(-(2**63), 2**63),
        "str_int": -(10**30),
        "str_float": rng.random(),
        "str_decimal": decimal.Decimal("1.50"),
        "json": rng.choice([None, [], {"a": [1.5]}]),
        "pkl": {1, 2},
    }[encoding]


def assert_holds(fields, stem, value, encoding):
    """Takes the column's fields out of `fields`."""
    if isinstance(value, list) and encoding != "json":
        for number, image in enumerate(value):
            assert_holds(fields, f"{stem}_{number}", image, "image")
    elif isinstance(value, Image.Image):
        (name,) = (name for name in fields if name.rpartition(".")[0] == stem)
        ours = Image.open(io.BytesIO(fields.pop(name)))
        assert (ours.mode, ours.size, ours.tobytes()) == (value.mode, value.size, value.tobytes())
    elif encoding.startswith("ndarray"):
        ours = numpy.load(io.BytesIO(fields.pop(f"{stem}.npy")))
        numpy.testing.assert_array_equal(ours, value, strict=True)
    elif encoding.startswith("float"):
        numpy.testing.assert_equal(type(value)(json.loads(fields.pop(f"{stem}.json"))), value)
    elif "int" in encoding:
        assert int(fields.pop(f"{stem}.cls")) == value
    elif encoding.startswith("str"):
        assert fields.pop(f"{stem}.txt").decode() == str(value)
    elif encoding == "bytes":
        assert fields.pop(stem) == value
    else:
        load = json.loads if encoding == "json" else pickle.loads
        assert load(fields.pop(f"{stem}.{encoding}")) == value


def rows_in(folder):
    listed = json.loads((folder / "index.json").read_text())["shards"]
    readers = [streaming.base.format.reader_from_json(str(folder), None, s) for s in listed]
    return [reader[number] for reader in readers for number in range(len(reader))]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_fields_hold_what_streaming_reads(tmp_path, encoding):
    rng = random.Random(encoding)
    columns = dict(zip(rng.sample(NAMES, 4), [encoding, *rng.sample(ENCODINGS, 3)], strict=True))
    with streaming.MDSWriter(out=str(tmp_path / "in"), columns=columns, size_limit=3000) as writer:
        for _ in range(12):
            writer.write({name: random_value(rng, kind) for name, kind in columns.items()})
    convert(tmp_path / "in", tmp_path / "ds")
    ours = samples(tmp_path / "ds")
    for fields, row in zip(map(dict, ours.values()), rows_in(tmp_path / "in"), strict=True):
        for name, kind in columns.items():
            assert_holds(fields, stem_of(name), row[name], kind)
        assert fields == {}

    # Integers past 64 bits with a sign fit no column of numbers.
    raw = [f"{stem_of(n)}.cls" for n, kind in columns.items() if kind in ("uint64", "str_int")]
    shard = assert_round_trip(tmp_path / "ds", "mds", *(f"--raw={field}" for field in raw))
    for row in rows_in(shard.parent):
        fields = ours[row.pop("__key__")]
        for name in [name for name in row if name.endswith(".__field__")]:
            row[row.pop(name)] = row.pop(name.removesuffix(".__field__"))
        assert row.keys() == fields.keys()
        for name, value in row.items():
            if name.endswith(".json"):
                numpy.testing.assert_equal(value, json.loads(fields[name]))
            else:
                assert (value if isinstance(value, bytes) else str(value).encode()) == fields[name]
