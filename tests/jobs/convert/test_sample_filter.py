"""convert --where and --keys keep some samples, and list all others as skipped."""

import json

import pytest

from edits import sound
from foreign import codes
from harness import TARGETS, convert, keys, report, samples, skipped, write_tar
from images import encoded, photograph
from queries import pack_described

WHERE = "width > 30 and json->>'similarity' > 0.3 and class != 'bee' and txt != ''"


def wanted(values):
    return {
        key
        for key, v in values.items()
        if v["width"] > 30 and v["similarity"] > 0.3 and v["cls"] != 1
    }


@pytest.mark.parametrize("target", [*TARGETS.values(), ["--to", "parquet"]], ids=" ".join)
def test_where_keeps_order_splits_and_classes(tmp_path, target):
    dataset, values = pack_described(tmp_path, *target)
    result = convert(
        dataset, tmp_path / "part", "--where", WHERE, "--drop", "json", "--shards", "1"
    )
    assert keys(tmp_path / "part") == [key for key in keys(dataset) if key in wanted(values)]
    assert result["classes"] == ["ant", "bee", "cow"]
    assert all(key.startswith("val/") for key in samples(tmp_path / "part", "val"))
    lines = skipped(tmp_path / "part")
    assert {(it["key"], it["reason"]) for it in lines} == {
        (key, "where") for key in values.keys() - wanted(values)
    }
    assert sound(tmp_path / "part") + result["skipped"] == 30


def test_where_works_on_other_tools_shards_and_on_rows(tmp_path):
    sizes = {"a": (20, 20), "b": (50, 20), "c": (60, 20)}
    entries = [(f"{key}.jpg", encoded(photograph(size), "JPEG")) for key, size in sizes.items()]
    tar = write_tar(tmp_path / "x.tar", entries)
    convert(tar, tmp_path / "wide", "--where", "width > height")
    assert keys(tmp_path / "wide") == ["b", "c"]
    assert "names txt" in convert(tar, tmp_path / "no", "--where", "txt is null", expect=2)["error"]
    rows = tmp_path / "rows.jsonl"
    rows.write_text("".join(json.dumps({"text": "x" * n}) + "\n" for n in range(1, 6)))
    convert(rows, tmp_path / "long", "--where", "length(txt) > 3")
    assert [one["txt"] for one in samples(tmp_path / "long").values()] == [b"xxxx", b"xxxxx"]


def test_keys_takes_a_list_as_spreadsheets_save_it(dataset, tmp_path):
    listed = tmp_path / "keys.csv"
    listed.write_text('\ufeffc0/s3\r\n\r\n"c1\\s4.bin",\r\ntypo\r\n./c2/s5\r\n', newline="")
    result = convert(dataset, tmp_path / "part", "--keys", listed)
    assert set(keys(tmp_path / "part")) == {"c0/s3", "c1/s4", "c2/s5"}
    assert result["skipped_by_reason"] == {"not_in_keys": 21}
    assert [it["key"] for it in result["findings"] if it["code"] == "unknown_key"] == ["typo"]
    both = convert(dataset, tmp_path / "both", "--keys", listed, "--where", "txt != 'caption 4'")
    assert (both["samples"], "unknown_key" in codes(both)) == (2, True)


def test_selecting_nothing_or_loose_files_is_refused(dataset, source, tmp_path):
    out = tmp_path / "part"
    assert "true for no sample" in convert(dataset, out, "--where", "bytes < 0", expect=2)["error"]
    assert "no line" in convert(dataset, out, "--keys", "-", input=b"typo", expect=1)["error"]
    assert "loose files" in convert(source, out, "--where", "1", expect=2)["error"]
    assert not out.exists()


def test_resume_notices_another_expression(dataset, tmp_path):
    out = tmp_path / "part"
    convert(dataset, out, "--where", "bytes > 600")
    assert convert(dataset, out, "--where", "bytes > 600", "--resume")["was_finished"]
    assert "where" in convert(dataset, out, "--where", "bytes > 9", "--resume", expect=2)["error"]
    assert report("shardpack", "info", out)["samples"] < 24
