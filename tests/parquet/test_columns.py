"""How the columns of other people's Parquet become fields, and fields columns again."""

import base64
import datetime
import json
import random
import shutil
import struct

import numpy
import pyarrow
import pytest
from pyarrow import parquet
from pyarrow.parquet import encryption

from harness import (
    convert,
    errors,
    flip,
    keys,
    members,
    pack,
    report,
    run,
    samples,
    skipped,
    write_tree,
)
from images import IMAGES

JPEG = (IMAGES / "odd_1x1.jpg").read_bytes()
PNG = (IMAGES / "ok_rgb.png").read_bytes()
WAV = b"RIFF" + struct.pack("<I", 4) + b"WAVE"


def write(folder, *parts, **options):
    folder.mkdir(exist_ok=True)
    for number, columns in enumerate(parts):
        parquet.write_table(pyarrow.table(columns), folder / f"p{number}.parquet", **options)
    return folder


def converted(tmp_path, *parts):
    """The samples that these files make, and the codes of the findings."""
    result = convert(write(tmp_path / "in", *parts), tmp_path / "ds")
    return list(samples(tmp_path / "ds").values()), {f["code"] for f in result["findings"]}


def file(content, path=None):
    return {"bytes": content, "path": path}


def test_only_the_documented_names_have_a_meaning(tmp_path):
    columns = {
        "bbox": [[1, 2]],
        "object/name": ["cat"],
        "bbox_count": [1],
        "label": ["dog"],
        "class": [0.5],
        "image": ["http://127.0.0.1/a.jpg"],
        "text": [["a"]],
    }
    assert converted(tmp_path, columns)[0] == [
        {
            "bbox.json": b"[1,2]",
            "object_name.txt": b"cat",
            "bbox_count.cls": b"1",
            "label.txt": b"dog",
            "class.json": b"0.5",
            "image.txt": b"http://127.0.0.1/a.jpg",
            "text.json": b'["a"]',
        }
    ]


@pytest.mark.parametrize("target", ["parquet", "tfrecord", "mds"])
def test_a_fields_name_does_not_change_what_is_written(tmp_path, target):
    files = {"a.bbox.json": b"[1]", "a.bbox.txt": b"x", "a.bbox.cls": b"3", "a.bbox.bin": b"y"}
    pack(write_tree(tmp_path / "source", files), tmp_path / "ds", "--to", target, *compound(files))
    assert report("shardcheck", tmp_path / "ds")["ok"]
    convert(next((tmp_path / "ds").glob("train-*")), tmp_path / "back")
    assert members(tmp_path / "back") == files


def compound(files):
    return ["--compound", ",".join(name.partition(".")[2] for name in files)]


def test_a_null_does_not_change_its_neighbours_field(tmp_path):
    found, _ = converted(
        tmp_path, {"text": ["a", None], "caption": [None, "b"]}, {"caption": ["c"]}
    )
    assert found == [{"text.txt": b"a"}, {"caption.txt": b"b"}, {"caption.txt": b"c"}]


def test_names_that_collide_are_numbered(tmp_path):
    names = ["URL", "url", "a/b", "a_b", "twice", "twice", "N", "n"]
    values = [["1"], ["2"], ["3"], ["4"], ["5"], ["6"], [7], ["8"]]
    found, codes = converted(tmp_path, pyarrow.table(values, names=names))
    assert found == [
        {
            "url_2.txt": b"1",
            "url.txt": b"2",
            "a_b_2.txt": b"3",
            "a_b.txt": b"4",
            "twice.txt": b"5",
            "twice_2.txt": b"6",
            "n.cls": b"7",
            "n.txt": b"8",
        }
    ]
    assert codes == {"renamed_column"}
    assert report("shardcheck", tmp_path / "in")["ok"]


def test_a_type_that_differs_between_files_becomes_one(tmp_path):
    found, codes = converted(tmp_path, {"n": [1], "id": [2]}, {"n": [0.5], "id": ["x"]})
    assert found == [{"n.json": b"1", "id.txt": b"2"}, {"n.json": b"0.5", "id.txt": b"x"}]
    assert "mixed_types" in codes


def test_bytes_are_images_only_if_all_of_them_are(tmp_path):
    noise = random.Random(0).randbytes(300_000)
    found, _ = converted(
        tmp_path,
        {"blob": [JPEG + noise], "mask": [PNG]},
        {"blob": [JPEG + noise] * 70 + [b"x"], "mask": [PNG] * 71},
    )
    assert {tuple(sample) for sample in found} == {("blob", "mask.png")}


@pytest.mark.parametrize("command", ["convert", "repair"])
def test_null_rows_are_listed_and_empty_files_passed(tmp_path, output, command):
    table = pyarrow.table({"image": [None, JPEG, None, JPEG], "frames": [[], None, None, [JPEG]]})
    source = write(tmp_path / "in", table.slice(0, 0), table)
    result = report("shardpack", command, source, "-o", output)
    assert (result["samples"], result["skipped"]) == (2, 2)
    assert keys(output) == ["p1/00000001", "p1/00000003"]
    assert [(line["reason"], line["key"]) for line in skipped(output)] == [
        ("empty_row", "p1/00000000"),
        ("empty_row", "p1/00000002"),
    ]
    assert report("shardcheck", source)["ok"]


@pytest.mark.parametrize(
    ("values", "fields"),
    [
        ([file(WAV), file(WAV, "a.WAV")], ["audio.wav"] * 2),
        ([file(WAV), file(WAV, "")], ["audio.wav"] * 2),
        ([file(b"OggS"), file(b"OggS", "a.opus")], ["audio.opus"] * 2),
        ([file(b"?"), file(b"?", "a.sph?v=1.2")], ["audio.sph"] * 2),
        ([file(b"RIFF", "a.WAV"), file(b"", "/x/b.wav")], ["audio.wav"] * 2),
        ([{"path": "a.wav", "bytes": WAV}], ["audio.wav"]),
        ([{"bytes": WAV}], ["audio.wav"]),
        ([{"path": None, "bytes": PNG}], ["audio.png"]),
        ([[file(JPEG), file(PNG)]], ["audio_0.jpg", "audio_1.png"]),
        ([{"rate": 8, "data": b"x"}], ["audio_data", "audio_rate.cls"]),
    ],
)
def test_files_in_a_column_have_one_field(tmp_path, values, fields):
    found, _ = converted(tmp_path, {"audio": values})
    assert [field for sample in found for field in sample] == fields


def test_a_broken_image_stays_in_the_field_of_the_others(tmp_path):
    found, _ = converted(tmp_path, {"image": [file(JPEG, "a.jpg"), file(b"<html>", "b.jpg")]})
    assert found == [{"jpg": JPEG}, {"jpg": b"<html>"}]


def test_raw_pixels_that_begin_like_an_image_are_none(tmp_path):
    pixels = [start + bytes(20) for start in (b"\xff\x0a", b"BM", b"P5 ", b"\x80")]
    assert converted(tmp_path, {"image_raw": pixels})[0] == [{"image_raw": p} for p in pixels]


def test_a_short_signature_counts_if_all_rows_have_it(tmp_path):
    found, _ = converted(tmp_path, {"a": [b"\xff\x0a."] * 2, "b": [b"P1 is a text"] * 2})
    assert {tuple(sample) for sample in found} == {("a.jxl", "b")}


def test_an_image_column_is_found_after_many_broken_rows(tmp_path):
    found, _ = converted(tmp_path, {"image": [b"\x80" * 100_000] * 70 + [JPEG]})
    assert found[-1] == {"jpg": JPEG}


def with_class_labels(columns, *named):
    """A table in which the columns in `named` have the class names NAME0 and NAME1."""
    features = {name: {"_type": "ClassLabel", "names": [name + "0", name + "1"]} for name in named}
    info = json.dumps({"info": {"features": features}})
    return pyarrow.table(columns, metadata={"huggingface": info})


@pytest.mark.parametrize(
    ("names", "options", "chosen", "unnamed"),
    [
        (["style"], [], "style", []),
        (["style", "label"], [], "label", ["style.cls"]),
        (["style", "Class"], [], "Class", ["style.cls"]),
        (["fine", "coarse"], [], None, ["coarse.cls", "fine.cls"]),
        (["fine", "coarse"], ["--rename", "coarse.cls=cls"], "coarse", ["fine.cls"]),
        (["label", "Style"], ["--rename", "style.cls=cls", "--drop", "cls"], "Style", []),
    ],
)
def test_the_class_names_are_those_of_the_column_that_becomes_cls(
    tmp_path, output, names, options, chosen, unnamed
):
    table = with_class_labels({name: [number] for number, name in enumerate(names)}, *names)
    result = convert(write(tmp_path / "in", table), output, *options)
    label = samples(output)["p0/00000000"].get("cls")
    assert label == (b"%d" % names.index(chosen) if chosen else None)
    assert result["classes"] == ([chosen + "0", chosen + "1"] if chosen else [])
    assert [f["code"] for f in result["findings"]] == ["dropped_class_names"] * len(unnamed)
    for field in unnamed:
        assert any(field in finding["message"] for finding in result["findings"])


def test_class_names_on_a_column_of_text_are_ignored(tmp_path):
    table = with_class_labels({"label": ["label1"]}, "label")
    assert converted(tmp_path, table) == ([{"label.txt": b"label1"}], set())


def test_sparks_times_do_not_wrap_around(tmp_path, output):
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1, 1, 1, microsecond=5)]
    convert(write(tmp_path / "in", {"t": times}, flavor="spark", store_schema=False), output)
    texts = [json.loads(sample["t.json"]) for sample in samples(output).values()]
    assert list(map(datetime.datetime.fromisoformat, texts)) == times


def test_encrypted_columns_are_unsupported_and_not_damage(tmp_path, output):
    class FakeKeyService(encryption.KmsClient):
        def wrap_key(self, key, name):
            return base64.b64encode(key)

    settings = encryption.EncryptionConfiguration(
        footer_key="a", column_keys={"b": ["x"]}, plaintext_footer=True
    )
    properties = encryption.CryptoFactory(lambda _: FakeKeyService()).file_encryption_properties(
        encryption.KmsConnectionConfig(), settings
    )
    source = write(tmp_path / "in", {"x": [1]}, encryption_properties=properties)
    assert "encrypted columns" in convert(source, output, expect=2)["error"]


@pytest.mark.parametrize("content", [[JPEG, None], [None, None]])
def test_a_path_without_its_file_is_an_error_but_no_damage(tmp_path, output, content):
    source = write(tmp_path / "in", {"image": [file(data, "/x/b.jpg") for data in content]})
    for command in ("convert", "repair"):
        error = report("shardpack", command, source, "-o", output, expect=1)["error"]
        assert "image contains only the path /x/b.jpg" in error
        assert "restore" not in error.lower()
        assert "shardpack repair" not in error


TENSOR = numpy.arange(6, dtype="int8").reshape(1, 2, 3)
TYPED = {
    "half": (
        pyarrow.array(
            numpy.array([[numpy.nan, -numpy.inf, 1.5]], "f2").tolist(),
            pyarrow.list_(pyarrow.float32()),
        ).cast(pyarrow.list_(pyarrow.float16())),
        b"[NaN,-Infinity,1.5]",
    ),
    "seconds": (pyarrow.array([3], pyarrow.duration("s")), b'"3s"'),
    "microseconds": (pyarrow.array([[-3]], pyarrow.list_(pyarrow.duration("us"))), b'["-3us"]'),
    "date": (pyarrow.array([1], pyarrow.date32()), b'"1970-01-02"'),
    "json": (pyarrow.array(['{"a": 1}'], pyarrow.json_()), b'{"a": 1}'),
    "map": (
        pyarrow.array([[("k", 1)]], pyarrow.map_(pyarrow.string(), pyarrow.int8())),
        b'[{"key":"k","value":1}]',
    ),
    "view": (pyarrow.array([[1, 2]], pyarrow.list_view(pyarrow.int8())), b"[1,2]"),
    "tensor": (pyarrow.FixedShapeTensorArray.from_numpy_ndarray(TENSOR), b"[[0,1,2],[3,4,5]]"),
    "transposed": (
        pyarrow.FixedShapeTensorArray.from_numpy_ndarray(TENSOR.transpose(0, 2, 1)),
        b"[[0,3],[1,4],[2,5]]",
    ),
}


@pytest.mark.parametrize("name", TYPED)
def test_other_types_become_json(tmp_path, name):
    column, text = TYPED[name]
    found, codes = converted(tmp_path, {"x": column})
    assert found == [{"x.json": text}]
    assert codes == ({"non_finite"} if name == "half" else set())


@pytest.mark.parametrize(("zone", "codes"), [("Asia/Tokyo", {"time_zone"}), ("UTC", set())])
def test_times_are_in_utc_and_a_lost_zone_is_named(tmp_path, zone, codes):
    column = pyarrow.array([0], pyarrow.timestamp("ms", zone))
    assert converted(tmp_path, {"t": column}) == (
        [{"t.json": b'"1970-01-01 00:00:00.000Z"'}],
        codes,
    )


@pytest.mark.parametrize(("path", "codes"), [("0_george.wav", {"dropped_paths"}), (None, set())])
def test_a_lost_path_is_named(tmp_path, path, codes):
    kind = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    column = pyarrow.array([{"bytes": WAV, "path": path}], kind)
    assert converted(tmp_path, {"audio": column}) == ([{"audio.wav": WAV}], codes)


@pytest.mark.parametrize("target", ["parquet", "tfrecord", "mds"])
def test_mixed_image_formats_are_one_column_again(tmp_path, target):
    columns = {
        "image": [file(JPEG), file(PNG), file(JPEG)],
        "mask": [PNG, PNG, JPEG],
        "json": ["1", "2", "3"],
        "label": [0, 1, 2],
    }
    expected, _ = converted(tmp_path, columns)
    there = tmp_path / "there"
    convert(tmp_path / "in", there, "--to", target, "--shards", "1")
    (shard,) = there.glob("train-*")
    if target == "parquet":
        table = parquet.read_table(shard)
        assert [image["bytes"] for image in table["image"].to_pylist()] == [JPEG, PNG, JPEG]
        assert table.column_names == ["__key__", "label", "image", "json", "mask"]
    elif target == "mds":
        (listed,) = json.loads((there / "index.json").read_text())["shards"]
        assert {"image", "mask"} < set(listed["column_names"])
    else:
        assert shard.read_bytes().count(b"\x0a\x05image\x12") == 3
    assert report("shardcheck", there)["ok"]
    convert(tmp_path / "in", there, "--to", target, "--shards", "1", "--resume")

    alone = shutil.copy(shard, tmp_path)
    for name, source in (("indexed", there), ("bare", alone)):
        convert(source, tmp_path / name)
        assert samples(tmp_path / name) == samples(tmp_path / "ds")
    run("shardpack", "remove", there, "--keys", "-", input=b"p0/00000000")
    assert report("shardcheck", there)["samples"] == 2
    for index in (there / ".shardpack").glob("*.sidx"):
        index.unlink()
    assert run("shardpack", "get", there, "p0/00000001", "png").stdout == expected[1]["png"]


@pytest.mark.parametrize("target", ["parquet", "mds"])
def test_a_shared_column_keeps_a_name_that_belies_its_content(tmp_path, output, target):
    files = {"a.jpg": PNG, "b.png": JPEG}
    pack(write_tree(tmp_path / "source", files), output, "--to", target, "--images", "trust")
    bare = write_tree(tmp_path / "bare", {p.name: p.read_bytes() for p in output.glob("train-*")})
    convert(bare, tmp_path / "back")
    assert members(tmp_path / "back") == files
    both = write_tree(tmp_path / "both", {"c.jpg": JPEG, "c.png": PNG})
    error = report("shardpack", "add", output, both, "--same-stem", "pair", expect=1)["error"]
    assert "the same column, image" in error


def test_our_file_with_a_column_added_by_another_tool_is_read(tmp_path, output):
    pack(write_tree(tmp_path / "source", {"a.jpg": JPEG}), output, "--to", "parquet")
    table = parquet.read_table(next(output.glob("train-*"))).append_column("Score", [[0.5]])
    convert(write(tmp_path / "in", table), tmp_path / "back")
    assert members(tmp_path / "back") == {"a.jpg": JPEG, "a.score.json": b"0.5"}


def test_repair_goes_on_after_a_damaged_row_group(tmp_path, output):
    rows = [b"row %d" % number * 50 for number in range(9)]
    options = {"row_group_size": 3, "write_page_checksum": True, "compression": "none"}
    source = write(tmp_path / "in", {"data": rows}, write_statistics=False, **options)
    shard = source / "p0.parquet"
    flip(shard, shard.read_bytes().index(rows[4]))
    assert {error["code"] for error in errors(source)} == {"bad_record"}
    assert report("shardpack", "repair", source, "-o", output)["skipped"] == 3
    saved = parquet.read_table(sorted(output.glob("train-*"))).to_pylist()
    assert saved == [{"__key__": f"p0/{n:08}", "data": rows[n]} for n in (0, 1, 2, 6, 7, 8)]


@pytest.mark.usefixtures("inject")  # for its check of ptrace, and its sanitizer options
def test_a_failed_read_is_not_damage(tmp_path):
    rows = [random.Random(number).randbytes(100_000) for number in range(3)]
    shard = write(tmp_path / "in", {"data": rows}, row_group_size=1) / "p0.parquet"
    trace = ["strace", "-f", "-o", tmp_path / "trace", "-P", shard, "-e", "trace=pread64"]
    run("shardcheck", shard, "--threads", "1", under=trace)
    reads = (tmp_path / "trace").read_text().count("pread64(")
    for number in range(1, reads + 1, 2):
        failing = [*trace, "-e", f"inject=pread64:error=EIO:when={number}+"]
        result = report("shardcheck", shard, "--threads", "1", under=failing, expect=2)
        assert "Input/output error" in result["error"]


def test_sparks_timestamps_keep_their_century(tmp_path, output):
    times = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)]
    table = pyarrow.table({"t": pyarrow.array(times, pyarrow.timestamp("us"))})
    path = tmp_path / "a.parquet"
    parquet.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    convert(path, output)
    dates = sorted(value.strip(b'"')[:10] for value in members(output).values())
    assert dates == [b"1500-01-01", b"9999-12-31"]
