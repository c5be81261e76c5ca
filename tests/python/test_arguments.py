"""Every argument is honoured or refused, whatever its type."""

import enum
import io
import json
import warnings
import zipfile
from pathlib import Path

import numpy
import pytest
from PIL import Image

import shardpack
from harness import pairs, samples, write_tree
from images import encoded
from shardpack import Loader, RandomResizedCrop, Resize, UsageError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def source(tmp_path):
    return write_tree(tmp_path / "source", pairs(6))


def fields_in(dataset):
    return {field for sample in samples(dataset).values() for field in sample}


@pytest.mark.parametrize(
    "wrap",
    [
        *(str, str.encode, Path),
        *(lambda it: {it}, lambda it: iter([it]), lambda it: {it: 0}.keys()),
        lambda it: numpy.array([it]),
        lambda it: enum.Enum("Pattern", {"captions": it}, type=str).captions,
    ],
)
def test_a_repeated_option_takes_any_text_or_collection(source, output, wrap):
    shardpack.pack(source, output, exclude=wrap("*.txt"))
    assert fields_in(output) == {"bin"}


def test_values_are_not_taken_for_flags_or_lists(tmp_path, output, monkeypatch):
    write_tree(tmp_path / "-in", {"-a.txt": b"", "b,c.txt": b"", "d": b"", "e.txt": b"kept"})
    monkeypatch.chdir(tmp_path)
    shardpack.pack(iter([b"-in"]), bytes(output), exclude=["-a*", "b,c*", "[d,f]"])
    assert samples(output) == {"e": {"txt": b"kept"}}


def test_numbers_of_any_type_and_absent_options(source, tmp_path):
    off = {"resize": False, "labels": False, "seed": None, "exclude": [], "column": {}}
    with pytest.warns(shardpack.DataWarning, match="empty_split"):
        plan = shardpack.pack(source, tmp_path / "a", shards=numpy.int64(2), val=1e-9, **off)
    assert (plan["shards"], plan["samples"]) == (2, 6)
    for name, share in [("b", "50%"), ("c", numpy.float32(0.5))]:
        shardpack.pack(source, tmp_path / name, val=share, overwrite=numpy.True_, shards=1)
    assert samples(tmp_path / "b", "val") == samples(tmp_path / "c", "val") != {}


@pytest.mark.parametrize(("orient", "size"), [(False, (30, 20)), (True, (20, 30))])
def test_a_negated_flag_is_also_known_by_its_plain_name(tmp_path, output, orient, size):
    exif = Image.Exif()
    exif[0x112] = 6
    photo = encoded(Image.new("RGB", (30, 20)), "JPEG", exif=exif)
    source = write_tree(tmp_path / "photos", {"a.jpg": photo})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the orientation stays a tag
        shardpack.pack(source, output, images="encode", orient=orient)
    assert Image.open(io.BytesIO(samples(output)["a"]["jpg"])).size == size


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"shuffle": False}, r"pack\(\) has no argument 'shuffle' .*order=\"name\""),
        ({"shard": None}, "has no argument 'shard'"),
        ({"help": True}, "has no argument 'help'"),
        ({"split": True, "overwrite": True}, "split= takes NAME, not True"),
        ({"split": "", "overwrite": True}, "split cannot be ''"),
        ({"images": False}, "images= takes"),
        ({"max_skipped": False}, "max_skipped= takes"),
        ({"overwrite": "no"}, "overwrite must be True or False"),
        ({"orient": False, "no_orient": False}, "only one of"),
        ({"resize": (224, 320)}, "resize= takes one value"),
        ({"classes": ["cat", "dog"]}, "classes= takes one value"),
        ({"classes": {"cat": 0}}, "classes does not accept a mapping"),
        ({"include": []}, "include= is empty"),
        ({"exclude": [None]}, "exclude must be"),
        ({"exclude": [["*.txt"]]}, "exclude must be"),
        ({"column": {"a": "b=c"}}, "equals sign"),
        ({"shards": 2.5}, "shards= takes a whole number"),
        ({"val": 10}, "val= takes a percentage or a fraction"),
    ],
)
def test_pack_refuses_what_it_would_misread(source, output, options, told):
    with pytest.raises(UsageError, match=told):
        shardpack.pack(source, output, **options)
    assert not output.exists()


@pytest.mark.parametrize("column", [{"words": "txt"}, [("words", "txt")], "words=txt"])
def test_assignments_come_as_a_mapping_or_as_pairs(tmp_path, output, column):
    write_tree(tmp_path, {"in/a.bin": b"", "t.csv": b"path,words\na.bin,hello\n"})
    shardpack.pack(tmp_path / "in", output, table=tmp_path / "t.csv", column=column)
    assert samples(output)["a"]["txt"] == b"hello"


@pytest.mark.parametrize("kind", [str, Path])
def test_a_url_is_no_local_path(source, tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    url = kind("gs://bucket/ds")
    calls = [
        lambda: shardpack.Writer(url),
        lambda: shardpack.Writer("ds", scratch=url),
        lambda: shardpack.Dataset(url),
        lambda: Loader(url, 1),
        lambda: shardpack.pack(source, url),
    ]
    for call in calls:
        with pytest.raises(UsageError, match="URL"):
            call()
    assert list(tmp_path.iterdir()) == [source]


def test_findings_are_warned_of_once_for_each_code_at_the_caller(tmp_path, output):
    png = encoded(Image.new("RGB", (9, 9)), "PNG")
    source = write_tree(tmp_path / "photos", {"a.jpg": png, "b.jpg": png})
    for call in (lambda: shardpack.pack(source, output), lambda: shardpack.check(source)):
        with pytest.warns(shardpack.DataWarning, match="and 1 more") as caught:
            code = call()["findings"][0]["code"]
        assert [(it.message.code, it.filename) for it in caught] == [(code, __file__)]


def test_strict_makes_warnings_fatal(tmp_path, output):
    png = encoded(Image.new("RGB", (9, 9)), "PNG")
    source = write_tree(tmp_path / "photos", {"a.jpg": png})
    with pytest.raises(shardpack.DataError, match="strict"):
        shardpack.pack(source, output, strict=True)
    for sample in ({"jpg": png}, {"json": "[1]"}):
        with pytest.raises(shardpack.DataError), shardpack.Writer(output, strict=True) as writer:
            writer.write(sample)
    assert not (output / "manifest.json").exists()
    with pytest.warns(shardpack.DataWarning, match="wrong_extension"):
        assert not shardpack.check(source, strict=True)["ok"]
    with shardpack.Writer(output, strict=True) as writer:
        writer.write({"txt": "clean"})
    assert len(samples(output)) == 1


def test_a_flag_that_python_always_passes_cannot_be_turned_off_in_silence(dataset):
    assert shardpack.check(dataset, quiet=True, json=True)["ok"]
    with pytest.warns(shardpack.DataWarning, match="json=False has no effect"):
        shardpack.check(dataset, json=False)


def test_split_column_and_class_order_reach_pack(tmp_path, output):
    table = b"path,part\n10/a.bin,train\n2/b.bin,train\n10/c.bin,val\n2/d.bin,val\n"
    files = {f"in/{name}.bin": name.encode() for name in ("10/a", "2/b", "10/c", "2/d")}
    write_tree(tmp_path, files | {"t.csv": table})
    options = {"table": tmp_path / "t.csv", "split_column": "part", "class_order": "natural"}
    shardpack.pack(tmp_path / "in", output, labels="dirs", **options)
    val = shardpack.Dataset(output, split="val")
    assert val.classes == ["2", "10"]
    assert {it["bin"]: it["cls"] for it in val} == {b"2/d": b"0", b"10/c": b"1"}


def test_zip_encoding_reaches_pack(tmp_path, output):
    archive = tmp_path / "a.zip"
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("XXX.txt", "a cat")
        file.writestr("dog.txt", "a dog")
    archive.write_bytes(archive.read_bytes().replace(b"XXX", "кот".encode("cp866")))
    shardpack.pack(archive, output, zip_encoding="cp866", include="кот.*")
    assert list(samples(output).values()) == [{"txt": b"a cat"}]


def test_each_argument_without_effect_is_warned_of(source, output):
    with pytest.warns(shardpack.DataWarning) as caught:
        shardpack.pack(source, output, zip_encoding="cp866", separator="tab")
    named = sorted(str(it.message).split()[1] for it in caught)
    assert named == ["--separator", "--zip-encoding"]
    with pytest.warns(shardpack.DataWarning, match="--seed has no effect"):
        shardpack.check(output, seed=3)


def test_a_writer_takes_splits_from_one_place(output):
    with shardpack.Writer(output, split_column="part") as writer:
        with pytest.raises(UsageError, match="split_column= overrides"):
            writer.write({"part": "train"}, "val")
        for part in ("train", "test"):
            writer.write({"__key__": part, "part": part})
    assert [list(samples(output, it)) for it in ("train", "test")] == [["train"], ["test"]]


def test_a_writer_refuses_options_for_folders_before_any_sample(tmp_path):
    with pytest.raises(UsageError):
        shardpack.Writer(tmp_path / "ds", labels="dirs")
    assert list(tmp_path.iterdir()) == []


def test_a_writers_defaults_survive_none_and_its_warnings_reach_the_caller(output):
    with (  # noqa: PT031
        pytest.warns(shardpack.DataWarning, match="1 sample was skipped") as caught,
        shardpack.Writer(output, resize=None, order=None, drop=iter(["bin"])) as writer,
    ):
        writer.write({"jpg": b"no image", "bin": b""})
        writer.write({"jpg": encoded(Image.new("RGB", (9, 9)), "JPEG"), "bin": b""})
    assert {it.filename for it in caught} == {__file__}
    assert fields_in(output) == {"jpg"}
    assert json.loads((output / "manifest.json").read_text())["options"]["order"] == "shuffle"


@pytest.mark.parametrize(
    "classes",
    [
        {"dog": 1, "cat": 0},
        {1: "dog", 0: "cat"},
        {"1": "dog", "0": "cat"},
        numpy.array(["cat", "dog"]),
        ("cat", "dog"),
    ],
)
def test_classes_keep_their_numbers(output, classes):
    with shardpack.Writer(output, classes=classes) as writer:
        writer.write({"cls": 0, "txt": "a cat"})
        writer.write({"cls": 1, "txt": "a dog"})
    assert shardpack.Dataset(output).classes == ["cat", "dog"]


@pytest.mark.parametrize(
    "classes", ["cat", Path("c.txt"), {"a", "b"}, {"a": 1, "b": 2}, {"n01": "tench"}, [], 2, [None]]
)
def test_classes_without_an_order_are_refused(tmp_path, classes):
    with pytest.raises(UsageError, match="classes must"):
        shardpack.Writer(tmp_path / "ds", classes=classes)
    assert list(tmp_path.iterdir()) == []


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return numpy.arange(3, dtype="f4")


def test_a_writer_takes_the_values_of_array_libraries(output):
    values = {"a.npy": Tensor(), "b.npy": [0, 1, 2], "json": {"box": numpy.arange(2)}}
    with shardpack.Writer(output) as writer:
        writer.write({"__key__": "k", "cls": numpy.array(7), "id": numpy.uint8(3), **values})
    stored = samples(output)["k"]
    for field in ("a.npy", "b.npy"):
        assert numpy.load(io.BytesIO(stored[field])).tolist() == [0, 1, 2]
    assert (stored["cls"], stored["id"], stored["json"]) == (b"7", b"3", b'{"box": [0, 1]}')


def test_a_writer_refuses_values_that_would_be_stored_as_something_else(output):
    wrong = [
        *({"cls": it} for it in (2, -2, 1.0, "dog", None, numpy.array([1]))),
        *({"npy": it} for it in ("a.npy", None, numpy.ma.array([1], mask=[True]))),
        *({"jpg": "a.jpg"}, {"png": numpy.zeros((2, 2))}, {0: b""}, [("txt", "")]),
        *({"__key__": "Thumbs", "db": b""}, {"__key__": "__MACOSX/a", "txt": ""}),
    ]
    with shardpack.Writer(output, classes=["cat", "dog"], split="extra") as writer:
        for sample in wrong:
            with pytest.raises(UsageError):
                writer.write(sample)
        with pytest.warns(shardpack.DataWarning, match="one JSON string"):
            writer.write({"cls": 1, "json": '{"a": 1}'})
        with pytest.raises(UsageError, match="split= overrides"):
            writer.write({"cls": 0}, "val")
        warnings.simplefilter("ignore")  # a class is empty
    assert len(samples(output)) == 1


@pytest.mark.parametrize("fields", ["txt", b"txt", {"txt"}, iter(["txt"]), {"txt": 0}.keys()])
def test_a_loader_takes_fields_in_any_form(dataset, fields):
    loader = Loader(bytes(dataset), numpy.int32(6), fields=fields, shuffle=numpy.False_)
    assert [set(batch) for batch in loader] == [{"__key__", "__repeat__", "txt"}]
    assert json.loads(json.dumps(loader.state_dict())) == loader.state_dict()


def test_a_loader_refuses_what_it_would_misread(dataset):
    wrong = {
        "batch_size": [True, "4", 4.0, None],
        "split": [False, 0, ["train"]],
        "fields": [{"txt": "caption"}, [0], False],
        "decode": [False, True, Resize],
        "image_field": [False, ["bin"]],
        "shuffle": ["False", None, 1000],
        "seed": [None, -1, 2**64, True],
        "shuffle_buffer": [True, 0, "1G"],
        "rank": ["0", False],
        "remainder": [None, True],
        "max_replaced": [0.5],
        "timeout": [None, True, "5", float("nan")],
        "pin_memory": ["no"],
        "memory": [True, 0, "lots"],
        "max_pixels": [100, 0],
    }
    for name, values in wrong.items():
        for value in values:
            with pytest.raises(UsageError, match=name):
                Loader(dataset, **{"batch_size": 4, name: value})


def test_a_dataset_refuses_what_is_no_index(dataset):
    data = shardpack.Dataset(dataset)
    assert data[numpy.int8(-1)] == data[5]
    for index in (True, numpy.True_, 1.0, b"c0/s0", None, slice(2)):
        with pytest.raises(TypeError, match="an integer or a key"):
            data[index]
    for index in (-7, 2**70):
        with pytest.raises(IndexError):
            data[index]
    with pytest.raises(UsageError, match="transform"):
        shardpack.Dataset(dataset, transform=[len])


def test_a_path_through_a_link_is_followed(dataset, tmp_path, monkeypatch):
    write_tree(tmp_path, {"elsewhere/file": b""})
    (tmp_path / "elsewhere/link").symlink_to(tmp_path / "source")
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert len(shardpack.Dataset(f"link/../{dataset.name}")) == 6


def test_crops_refuse_what_they_would_misread(photos):
    batch = next(iter(Loader(photos, 1, decode=Resize(numpy.array([4, 6])))))
    assert batch["image"].shape == (1, 4, 6, 3)
    wrong = {
        "size": [True, 8.0, "22", {4, 6}, (1, 2, 3), None],
        "flip": [0.5, "no", None],
        "scale": [0.5, (8, 100), (1, 0.5), ("0.1", "1"), {0.1, 1}],
        "ratio": [None, (0, 1)],
    }
    for name, values in wrong.items():
        for value in values:
            with pytest.raises(UsageError, match=name):
                RandomResizedCrop(**{"size": 8, name: value})
