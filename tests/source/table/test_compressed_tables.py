"""Tables, COCO files and class lists that are compressed."""

import bz2
import gzip
import json
import lzma
import subprocess
import zipfile

import pytest

from harness import pack, refusal, samples, write_tree
from tables import HEADER, ROWS, delimited


def zstd(content):
    return subprocess.run(["zstd", "-c"], input=content, capture_output=True, check=True).stdout


CODECS = {"gz": gzip.compress, "zst": zstd, "xz": lzma.compress, "bz2": bz2.compress}
LINES = "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_compressed_table_gives_what_the_plain_one_gives(join, suffix):
    compress = CODECS[suffix]
    expected = join(delimited())
    assert len(expected) == 3
    assert join(compress(LINES.encode()), name=f"t.jsonl.{suffix}") == expected
    wide = delimited().encode("utf-16")
    assert join(compress(wide[:21]) + compress(wide[21:]), name="no-extension") == expected


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("lost", [1, 40])
def test_a_truncated_table_is_an_error(refuse, suffix, lost):
    assert "compressed file is damaged" in refuse(CODECS[suffix](delimited().encode())[:-lost])


def test_a_table_may_be_the_only_file_in_a_zip(join, tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels/t.csv", delimited())
        archive.writestr("__MACOSX/labels/._t.csv", "junk")
    assert join((tmp_path / "t.zip").read_bytes()) == join(delimited())


@pytest.mark.parametrize("name", ["x^2", "BZh9"])
def test_text_that_begins_like_a_signature_is_text(tmp_path, output, name):
    source = write_tree(tmp_path / "in", {f"{name}.bin": b""})
    assert pack(source, output, "--table", "-", input=f"{name}.bin 1\n".encode())["samples"] == 1


def test_coco_files_and_class_lists_may_be_compressed(tmp_path, output):
    coco = {"images": [{"id": 1, "file_name": "a.bin"}], "annotations": [{"image_id": 1}]}
    files = {"coco.json.gz": json.dumps(coco), "c.yaml.gz": "- dog\n- cat\n"}
    write_tree(tmp_path, {name: gzip.compress(text.encode()) for name, text in files.items()})
    source = write_tree(tmp_path / "in", {"cat/a.bin": b""})
    options = ["--coco", "coco.json.gz", "--labels", "dirs", "--classes", "c.yaml.gz"]
    assert pack(source, output, *options, cwd=tmp_path)["classes"] == ["dog", "cat"]
    assert json.loads(samples(output)["cat/a"]["json"])["annotations"] == coco["annotations"]


def test_expansion_is_limited_by_the_option(tmp_path, photos, output):
    bomb = zstd(bytes(1 << 24)) * 65  # 1 GiB and 16 MiB
    write_tree(tmp_path, {"t.zst": bomb})
    options = ["--table", tmp_path / "t.zst"]
    assert "--max-expansion" in refusal(photos, output, *options, expect=1)
    allowed = refusal(photos, output, *options, "--max-expansion", "1000000", expect=1)
    assert "NUL byte" in allowed
