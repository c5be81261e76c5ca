"""MXNet RecordIO as an input, with InsightFace's conventions."""

import gzip
import json
import random
import struct

import pytest

from foreign import codes, messages
from harness import ROOT, convert, errors, flip, read_tree, report, samples, skipped, write_tree
from images import encoded, photograph
from recordio import face_records, framed, with_magic, write_rec

JPEGS = [encoded(photograph((16, 16), seed), "JPEG") for seed in range(6)]
PLAIN = [(n, n % 3, image) for n, image in enumerate(JPEGS)]
# MXNet 1.9.1 wrote these, with MXIndexedRecordIO and pack().
FROM_MXNET = ROOT / "tests/data/recordio"


def column(dataset, field, split=""):
    return [fields.get(field) for _, fields in sorted(samples(dataset, split).items())]


def repair(source, output, **options):
    return report("shardpack", "repair", source, "-o", output, **options)


def test_a_file_from_mxnet_is_read_and_the_test_writer_gives_its_bytes(tmp_path, output):
    assert codes(convert(FROM_MXNET, output)) == set()
    assert report("shardcheck", FROM_MXNET, "--images")["samples"] == 4
    assert column(output, "cls") == [b"0", b"0", b"1", b"1"]
    assert column(output, "jpg")[1] == with_magic(column(output, "jpg")[0], 2)
    write_rec(tmp_path / "ours/train.rec", face_records(column(output, "jpg")))
    assert read_tree(tmp_path / "ours") == read_tree(FROM_MXNET)


def test_every_tool_reads_records_and_their_splits(tmp_path, output):
    source = tmp_path / "in"
    write_rec(source / "train.rec", PLAIN[:0:-1])
    write_rec(source / "val.rec", PLAIN[:1])
    write_tree(source, {"train.lst": b"0\t0\ta.jpg\n"})
    assert codes(convert(source, output)) == set()
    assert samples(output, "val") == {
        "val/00000000": {"cls": b"0", "id.cls": b"0", "jpg": JPEGS[0]}
    }
    assert column(output, "jpg", "train") == JPEGS[:0:-1]
    assert column(output, "id.cls", "train") == [b"5", b"4", b"3", b"2", b"1"]
    assert report("shardcheck", source)["samples"] == 6
    assert report("shardbench", source)["samples"] == 6
    report("shardpack", "unpack", source, "-o", tmp_path / "files")
    assert sorted(it.read_bytes() for it in tmp_path.glob("files/**/*.jpg")) == sorted(JPEGS)
    assert codes(repair(source, tmp_path / "fixed")) == {"changed_format"}
    assert samples(tmp_path / "fixed") == samples(output)


@pytest.mark.parametrize("compressed", [False, True])
def test_records_in_parts_and_across_blocks_keep_their_bytes(tmp_path, output, compressed):
    rng = random.Random(1)
    sizes = [rng.choice([0, 1, 2, 3, 5000, 300_000]) for _ in range(60)] + [3 << 20, 0]
    images = [with_magic(JPEGS[0], n % 4) + rng.randbytes(size) for n, size in enumerate(sizes)]
    path = tmp_path / "train.rec"
    write_rec(path, [(n, 0, image) for n, image in enumerate(images)])
    if compressed:
        packed = gzip.compress(path.read_bytes(), 1)
        (path := tmp_path / "train.rec.gz").write_bytes(packed)
    convert(path, output)
    assert column(output, "jpg") == images
    assert report("shardbench", path)["samples"] == len(images)


@pytest.mark.parametrize(("header_first", "index"), [(True, True), (False, True), (True, False)])
def test_insightfaces_header_and_identities_are_not_samples(tmp_path, output, header_first, index):
    write_rec(tmp_path / "in/faces/train.rec", face_records(JPEGS, header_first), index)
    write_tree(tmp_path / "in/faces", {"property": b"3,16,16", "lfw.bin": bytes(9000)})
    result = convert(tmp_path / "in", output)
    assert column(output, "jpg") == JPEGS
    assert column(output, "cls") == [b"0", b"0", b"1", b"1", b"2", b"2"]
    assert column(output, "labels.json")[2] == b"[1,1]"
    assert "4 in all" in messages(result, "identity_records")
    assert codes(result) == {"unread_files"}
    assert "pairs for evaluation" in messages(result, "unread_files")


def test_a_late_header_without_an_index_is_a_warning(tmp_path, output):
    write_rec(tmp_path / "train.rec", face_records(JPEGS), index=False)
    assert codes(convert(tmp_path / "train.rec", output)) == {"label_lists"}
    assert column(output, "label.json")[::2] == [b"[0,1]", b"[1,1]", b"[2,1]"]


def test_a_header_that_float32_has_rounded_still_gives_the_count(tmp_path, output):
    end = 2**24 + 1
    faces = [(end - 3 + n, 0, JPEGS[n]) for n in range(3)]
    write_rec(tmp_path / "train.rec", [(0, [end, end + 1], b""), *faces, (end, [1, end], b"")])
    assert convert(tmp_path / "train.rec", output)["samples"] == 3


@pytest.mark.parametrize("labels", [[1, 2.5, -3], [1, float("inf"), 0], [[1, 0.5], [2, 3], [4, 5]]])
def test_labels_that_are_not_all_integers_are_kept_as_json(tmp_path, output, labels):
    write_rec(tmp_path / "a.rec", [(n, label, JPEGS[n]) for n, label in enumerate(labels)])
    assert convert(tmp_path / "a.rec", output)["fields"] == ["id.cls", "jpg", "label.json"]
    assert [json.loads(it) for it in column(output, "label.json")] == labels


def test_other_payloads_are_kept_with_a_warning(tmp_path, output):
    write_rec(tmp_path / "a.rec", [(0, 0, JPEGS[0]), (1, 0, b"\x80\x04pickle.")])
    assert codes(convert(tmp_path / "a.rec", output)) == {"not_images", "mixed_fields"}
    assert column(output, "image") == [None, b"\x80\x04pickle."]


def test_records_without_labels_are_refused(tmp_path, output):
    (tmp_path / "a.rec").write_bytes(framed(JPEGS[0]))
    assert "mxnet.recordio.pack" in convert(tmp_path / "a.rec", output, expect=2)["error"]


@pytest.mark.parametrize(
    "records",
    [PLAIN, face_records(JPEGS), face_records(JPEGS, True)],
    ids=["plain", "late", "first"],
)
def test_every_cut_is_found(tmp_path, records):
    path = tmp_path / "train.rec"
    offsets = write_rec(path, records)
    whole = path.read_bytes()
    for size in {at + more for at in offsets for more in (0, 3, 8, 30)} | {len(whole) - 1}:
        path.write_bytes(whole[:size])
        assert {it["code"] for it in errors(path)} <= {"truncated", "empty_shard"}, size


def test_without_an_index_only_a_header_shows_a_cut_between_records(tmp_path, output):
    path = tmp_path / "train.rec"
    offsets = write_rec(path, face_records(JPEGS, True), index=False)
    path.write_bytes(path.read_bytes()[: offsets[4]])
    assert "counts 6 images" in convert(path, output, expect=1)["error"]
    write_rec(path, PLAIN, index=False)
    assert "no .idx file" in messages(convert(path, output), "unverified_count")


def test_repair_saves_the_records_before_a_cut_and_lists_the_rest(tmp_path, output):
    path = tmp_path / "train.rec"
    offsets = write_rec(path, PLAIN)
    path.write_bytes(path.read_bytes()[: offsets[4] + 50])
    repair(path, output)
    assert column(output, "jpg") == JPEGS[:4]
    assert [it["reason"] for it in skipped(output)].count("damaged") == 2


@pytest.mark.parametrize(("byte", "kept"), [(0, [0, 3, 4, 5]), (4, [0, 1, 3, 4, 5]), (11, None)])
def test_repair_goes_on_after_a_damaged_header(tmp_path, output, byte, kept):
    path = tmp_path / "train.rec"
    flip(path, write_rec(path, PLAIN)[2] + byte)
    assert "shardpack repair" in convert(path, output, expect=1)["error"]
    repair(path, output)
    assert column(output, "jpg") == [JPEGS[n] for n in kept or [0, 1, 3, 4, 5]]


def test_a_length_that_spans_blocks_costs_only_its_record(tmp_path, output):
    path = tmp_path / "train.rec"
    images = [JPEGS[n % 6] + bytes([n % 200]) * 20_001 for n in range(300)]
    offsets = write_rec(path, [(n, 0, image) for n, image in enumerate(images)])
    with path.open("r+b") as file:
        file.seek(offsets[5] + 4)
        file.write(struct.pack("<I", offsets[280] - offsets[5]))
    repair(path, output)
    assert column(output, "jpg") == images[:5] + images[6:]


@pytest.mark.parametrize(("index", "cause"), [("0\t0\n", "a.idx says 1"), ("0\t0\nx\n", "line 2")])
def test_an_index_that_does_not_fit_is_an_error(tmp_path, output, index, cause):
    write_rec(tmp_path / "a.rec", PLAIN)
    (tmp_path / "a.idx").write_text(index)
    assert cause in convert(tmp_path / "a.rec", output, expect=1)["error"]
