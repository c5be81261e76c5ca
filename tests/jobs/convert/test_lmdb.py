"""LMDB as an input. liblmdb itself writes every database, in both of its file formats."""

import gzip
import pickle
import random
import struct

import lmdb
import pytest

from foreign import codes, messages
from harness import convert, errors, flip, read_tree, report, run, samples, skipped
from images import encoded, photograph
from peak_memory import SANITIZED, writing_peak_to

JPEG = encoded(photograph((16, 16)), "JPEG")
WEBP = encoded(photograph((16, 16)), "WEBP")
PAGE = 4096


def write_lmdb(path, entries, commit_every=100, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    items = list(entries.items())
    with lmdb.open(str(path), map_size=1 << 30, sync=False, **options) as database:
        for start in range(0, len(items), commit_every):
            with database.begin(write=True) as transaction:
                for key, value in items[start : start + commit_every]:
                    transaction.put(key.encode(), value)
    return path


def image(number):
    """Some fit in a leaf, and some need one or several pages of their own."""
    return JPEG + b"%d" % number + b"\1" * [0, 1500, 9000][number % 3]


def ocr(count):
    entries = {}
    for n in range(1, count + 1):
        entries |= {f"image-{n:09}": image(n), f"label-{n:09}": f"{n}é".encode()}
    return entries | {"num-samples": b"%d" % count}


def ocr_samples(name, numbers):
    return {f"{name}/{n:09}": {"jpg": image(n), "txt": f"{n}é".encode()} for n in numbers}


def lsun(count):
    return {f"{n:040x}": WEBP + b"%d" % n for n in range(count)}


def repair(source, output, **options):
    return report("shardpack", "repair", source, "-o", output, **options)


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("count", [1, 2000])
def test_every_tool_reads_an_ocr_set(tmp_path, output, version, count):
    source = write_lmdb(tmp_path / "words", ocr(count), lib_version=version)
    before = read_tree(source)
    assert codes(convert(source, output)) == set()
    assert samples(output) == ocr_samples("words", range(1, count + 1))
    assert report("shardcheck", source)["samples"] == count
    assert report("shardbench", source)["samples"] == count
    assert codes(repair(source / "data.mdb", tmp_path / "fixed")) == {"changed_format"}
    assert samples(tmp_path / "fixed") == samples(output)
    assert read_tree(source) == before


@pytest.mark.parametrize("compact", [False, True])
def test_only_the_last_transaction_counts(tmp_path, output, compact):
    entries = lsun(600)
    source = write_lmdb(tmp_path / "db", entries)
    with lmdb.open(str(source)) as database:
        for turn in range(3):
            with database.begin(write=True) as transaction:
                for key in random.Random(turn).sample(sorted(entries), 120):
                    transaction.delete(key.encode())
                    del entries[key]
        (copy := tmp_path / "copy/db").mkdir(parents=True)
        database.copy(str(copy), compact=compact)
    convert(copy, output)
    assert samples(output) == {f"db/{key}": {"webp": value} for key, value in entries.items()}


def test_other_numbered_keys_become_fields(tmp_path, output):
    entries = {"num-samples": b"2", "path-000000002": b"a/b.jpg"}
    for n in (1, 2):
        entries |= {f"image_hr-{n:09}": JPEG, f"image_lr-{n:09}": WEBP, f"label-{n:09}": b"007"}
    convert(write_lmdb(tmp_path / "zoom", entries), output)
    both = {"image_hr.jpg": JPEG, "image_lr.webp": WEBP, "txt": b"007"}
    assert samples(output) == {
        "zoom/000000001": both,
        "zoom/000000002": both | {"path": b"a/b.jpg"},
    }


def test_a_key_that_must_change_is_kept_in_a_field(tmp_path, output):
    source = write_lmdb(tmp_path / "in/a.lmdb", {"dog/1.JPEG": JPEG}, subdir=False)
    assert codes(convert(source.parent, output)) == set()
    assert list(samples(output).values()) == [{"jpg": JPEG, "key.txt": b"dog/1.JPEG"}]


@pytest.mark.parametrize(
    ("names", "given", "splits", "warnings"),
    [
        ("bedroom_train_lmdb bedroom_val_lmdb", "", {"train": 2, "val": 2}, set()),
        ("bedroom_val_lmdb", "bedroom_val_lmdb", {"val": 2}, set()),
        ("val.lmdb", "val.lmdb/data.mdb", {"val": 2}, set()),
        ("train test", "", {"train": 2, "test": 2}, set()),
        ("a_train_lmdb b_train_lmdb", "", {"train": 4}, {"merged_folders", "merged_splits"}),
        ("train/x test/easy test/hard", "", {"train": 2, "test": 4}, {"merged_folders"}),
    ],
)
def test_folders_name_the_splits(tmp_path, output, names, given, splits, warnings):
    for name in names.split():
        write_lmdb(tmp_path / "in" / name, lsun(2))
    result = convert(tmp_path / "in" / given, output)
    assert {split: len(samples(output, split)) for split in splits} == splits
    assert (codes(result), result["fields"]) == (warnings, ["webp"])


def test_the_current_folder_names_the_split(tmp_path, output):
    convert(".", output, cwd=write_lmdb(tmp_path / "tower_val_lmdb", lsun(1)))
    assert list(samples(output, "val")) == [f"tower_val_lmdb/{0:040x}"]


def test_the_advice_for_databases_that_are_classes_works(tmp_path, output):
    for name in ("bedroom", "tower"):
        write_lmdb(tmp_path / f"in/{name}_train_lmdb", lsun(2))
    assert "--labels dirs" in messages(convert(tmp_path / "in", output), "merged_folders")
    report("shardpack", "unpack", tmp_path / "in", "-o", tmp_path / "files")
    for folder in list(tmp_path.glob("files/*_lmdb")):
        folder.rename(folder.with_name(folder.name.partition("_")[0]))
    packed = report(
        "shardpack", "pack", tmp_path / "files", "-o", tmp_path / "b", "--labels", "dirs"
    )
    assert (packed["classes"], packed["samples"]) == (["bedroom", "tower"], 4)


@pytest.mark.parametrize(
    ("entries", "found"),
    [
        ({"0": pickle.dumps((JPEG, 1)), "__len__": pickle.dumps(1)}, "a Python pickle"),
        ({"00000000": b"\x08\x03\x10\x20\x18\x20\x22\xff"}, "a Caffe Datum"),
        ({"0": b"\x92\xc5\x02\x00" + JPEG}, "MessagePack"),
        ({"0": bytes(3072)}, "'0' is not an image"),
        (lsun(20) | {"length": b"20"}, "'length' is text"),
        (ocr(2) | {"meta": b"{}"}, "the key 'meta'"),
        (ocr(1) | {"label-000000001": b"\xb0\xa1"}, "not UTF-8"),
        (ocr(1) | {"image-000000001": b"/9j/4AAQ"}, "is text"),
        (ocr(1) | {"num-samples": pickle.dumps(1)}, "not a number"),
    ],
)
def test_other_schemes_are_refused(tmp_path, output, entries, found):
    source = write_lmdb(tmp_path / "db", entries)
    for result in (convert(source, output, expect=2), report("shardcheck", source, expect=2)):
        assert all(it in result["error"] for it in ("data.mdb", found, "shardpack.Writer"))


def test_other_variants_are_refused(tmp_path, output):
    def cause(name, content):
        (tmp_path / name).write_bytes(content)
        return convert(tmp_path / name, output, expect=2)["error"]

    with lmdb.open(str(tmp_path / "named"), max_dbs=1) as database:
        database.open_db(b"images")
    assert "named databases" in convert(tmp_path / "named", output, expect=2)["error"]
    whole = (write_lmdb(tmp_path / "db", lsun(2)) / "data.mdb").read_bytes()
    assert "32-bit" in cause("a.mdb", whole[4:])
    assert "big-endian" in cause("a.mdb", whole[:16] + whole[19:15:-1] + whole[20:])
    assert "dupsort" in cause("a.mdb", whole[: PAGE + 92] + b"\4" + whole[PAGE + 93 :])
    assert "Microsoft Access" in cause("a.mdb", b"\0\1\0\0Standard Jet DB" + bytes(500))
    assert "Decompress" in cause("a.mdb.gz", gzip.compress(whole))


@pytest.mark.parametrize(
    ("change", "cause", "kept"),
    [
        ({"num-samples": b"4"}, "num-samples says 4", [1, 2, 3]),
        ({"num-samples": b"2"}, "num-samples says 2", [1, 2, 3]),
        ({"num-samples": None}, "num-samples is missing", [1, 2, 3]),
        ({"label-000000002": None}, "'label-000000002' is missing", [1, 3]),
        ({"image-000000001": None}, "'image-000000001' is missing", [2, 3]),
        ({"image-000000001": b""}, "not an image", [2, 3]),
        ({"label-000000003": b"\xff"}, "not UTF-8", [1, 2]),
    ],
)
def test_an_incomplete_ocr_set_is_an_error(tmp_path, output, change, cause, kept):
    entries = {key: value for key, value in (ocr(3) | change).items() if value is not None}
    source = write_lmdb(tmp_path / "db", entries)
    assert cause in convert(source, output, expect=1)["error"]
    repair(source, output)
    assert samples(output) == ocr_samples("db", kept)
    assert skipped(output) != []


def test_every_cut_is_found(tmp_path):
    path = write_lmdb(tmp_path / "db", ocr(20)) / "data.mdb"
    whole = path.read_bytes()
    for size in [1, 100, *range(PAGE, len(whole) - PAGE, PAGE // 2 + 1)]:
        path.write_bytes(whole[:size])
        assert "truncated" in {it["code"] for it in errors(path)}, size


@pytest.mark.parametrize("version", [0, 1])
def test_a_lost_page_is_found_and_repair_saves_only_true_samples(tmp_path, version):
    path = write_lmdb(tmp_path / "db", ocr(24), lib_version=version) / "data.mdb"
    whole, expected, saved = path.read_bytes(), ocr_samples("db", range(1, 25)), []
    for number in range(len(whole) // PAGE):
        at = number * PAGE
        if whole[at : at + 8] != struct.pack("<Q", number):
            continue  # the middle of a large value, which nothing protects
        path.write_bytes(whole[:at] + bytes(PAGE) + whole[at + PAGE :])
        assert errors(path), number
        if repair(path, tmp_path / f"{number}", expect=None).get("samples"):
            saved.append(samples(tmp_path / f"{number}"))
            assert all(expected[key] == fields for key, fields in saved[-1].items()), number
    assert max(map(len, saved)) == 23


def test_a_cycle_and_a_wrong_count_are_found(tmp_path):
    path = write_lmdb(tmp_path / "db", lsun(100)) / "data.mdb"
    whole = bytearray(path.read_bytes())
    flip(path, PAGE + 120)
    assert "the meta page counts 116" in errors(path)[0]["message"]
    (root,) = struct.unpack_from("<Q", whole, PAGE + 128)
    (second,) = struct.unpack_from("<H", whole, root * PAGE + 18)
    struct.pack_into("<I", whole, root * PAGE + second, root)
    path.write_bytes(whole)
    assert f"page {root} of the database is damaged" in errors(path)[0]["message"]


@pytest.mark.skipif(SANITIZED, reason="ASan holds on to freed memory")
def test_memory_does_not_grow_with_the_database(tmp_path):
    peaks = []
    for count in (100, 1500):
        entries = dict.fromkeys(lsun(count), WEBP + bytes(60_000))
        run(
            "shardcheck",
            write_lmdb(tmp_path / f"{count}", entries),
            under=writing_peak_to(tmp_path / "peak"),
        )
        peaks.append(int((tmp_path / "peak").read_text()))
    assert peaks[1] < peaks[0] + 30  # the database grows by 84 MB
