"""The checks of audio and video, which read headers and decode nothing."""

import csv
import io
import random
import struct
import wave
import zipfile

import pytest

from harness import ROOT, convert, members, pack, report, skipped, write_tar, write_tree
from images import findings_by_name, tiny

MEDIA = ROOT / "tests/data/media"
with (MEDIA / "expected.tsv").open() as table:
    VERDICTS = {row["name"]: row["verdict"] for row in csv.DictReader(table, delimiter="\t")}
FAILED_DOWNLOADS = {
    "empty_file": b"",
    "html_page": b"\n<!DOCTYPE html><html><body><svg></svg>Not found</body></html>",
    "lfs_pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
}


def wav(data_bytes):
    out = io.BytesIO()
    with wave.open(out, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(random.Random(0).randbytes(data_bytes))
    return out.getvalue()


def test_only_files_that_lack_bytes_get_a_finding():
    found = findings_by_name(MEDIA)
    flagged = {name for name in VERDICTS if found[name]}
    assert {name for name in flagged if VERDICTS[name] != "bad"} == set()
    assert flagged >= {name for name in VERDICTS if "truncated" in name}


def test_a_webm_may_lack_its_cues_but_no_byte_of_its_clusters(tmp_path):
    whole = (MEDIA / "ok_vp9_opus.webm").read_bytes()
    cues = whole.rindex(b"\x1c\x53\xbb\x6b")
    sizes = [*range(4, 130), cues - 1, cues, cues + 9]
    found = findings_by_name(write_tree(tmp_path, {f"{n}.webm": whole[:n] for n in sizes}))
    assert [n for n in sizes if found[f"{n}.webm"] != {"media_truncated": "error"}] == sizes[-2:]
    assert found[f"{cues}.webm"] == found[f"{cues + 9}.webm"] == {}


def test_cues_before_the_clusters_excuse_no_loss(tmp_path):
    def element(name, content):
        return bytes.fromhex(name) + struct.pack(">H", 0x4000 + len(content)) + content

    seek = element("4dbb", element("53ab", bytes.fromhex("1c53bb6b")) + element("53ac", b"\x17"))
    parts = element("114d9b74", seek) + element("1c53bb6b", b"c") + element("1f43b675", b"f" * 99)
    whole = element("1a45dfa3", b"") + element("18538067", parts)
    found = findings_by_name(write_tree(tmp_path, {"whole.mkv": whole, "cut.mkv": whole[:-1]}))
    assert (found["whole.mkv"], found["cut.mkv"]) == ({}, {"media_truncated": "error"})


@pytest.mark.parametrize("extension", ["wav", "flac", "mp3", "MP4", "mkv", "webm", "avi"])
def test_failed_downloads_are_skipped_by_pack_and_found_by_check(tmp_path, output, extension):
    files = {f"{code}.{extension}": content for code, content in FAILED_DOWNLOADS.items()}
    source = write_tree(tmp_path / "source", files | {"whole.wav": wav(100)})
    pack(source, output, "--max-skipped", "100%")
    assert {line["path"]: line["reason"] for line in skipped(output)} == dict(
        zip(files, FAILED_DOWNLOADS, strict=True)
    )
    found = findings_by_name(source)
    assert [found[name] for name in files] == [{code: "error"} for code in FAILED_DOWNLOADS]


def test_a_file_that_is_shorter_than_its_header_says_is_an_error(tmp_path):
    whole = {name: (MEDIA / name).read_bytes() for name in VERDICTS if name.startswith("ok")}
    aiff = b"AIFFSSND" + struct.pack(">I", 900) + b"s" * 900
    whole["a.aiff"] = b"FORM" + struct.pack(">I", len(aiff)) + aiff
    whole["b.avi"] = b"RIFF" + struct.pack("<I", 904) + b"AVI " + b"v" * 900
    whole["long.wav"] = (
        b"RF64\xff\xff\xff\xffWAVEds64"
        + struct.pack("<IQQQI", 28, 948, 900, 450, 0)
        + (b"data\xff\xff\xff\xff" + b"s" * 900)
    )
    cut = {f"cut_{name}": content[: len(content) // 3] for name, content in whole.items()}
    source = write_tree(tmp_path / "source", whole | cut)
    found = findings_by_name(source)
    assert {name: found[name] for name in whole} == {name: {} for name in whole}
    assert {name: found[name] for name in cut} == {
        name: {"media_truncated": "error"} for name in cut
    }


def test_shards_get_the_same_verdict_and_trust_does_not_look(tmp_path, output):
    files = {"cut.wav": wav(4000)[:1000], "whole.wav": wav(4000)}
    pack(write_tree(tmp_path / "source", files), output, "--images", "trust")
    assert members(output) == files
    for shards in (output, write_tar(tmp_path / "theirs.tar", files.items())):
        found = findings_by_name(shards, "--images")
        assert (found["cut"], found["whole"]) == ({"media_truncated": "error"}, {})


def test_a_file_too_large_for_a_batch_is_judged_by_its_start_and_stored_whole(tmp_path, output):
    files = {"whole.wav": wav(9 << 20)}
    files["cut.wav"] = files["whole.wav"][:-2]
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    options = ["--memory", "32M", "--max-skipped", "100%", "--overwrite"]
    for source in (write_tree(tmp_path / "source", files), tmp_path / "source.zip"):
        pack(source, output, *options)
        assert members(output) == {"whole.wav": files["whole.wav"]}
        assert [line["reason"] for line in skipped(output)] == ["media_truncated"]
    convert(output, tmp_path / "copy", "--images", "check", *options)
    assert members(tmp_path / "copy") == members(output)
    assert report("shardcheck", tmp_path / "copy", "--images")["ok"]


def test_a_required_video_needs_no_thumbnail(tmp_path, output):
    video = (MEDIA / "ok_h264_aac.mp4").read_bytes()
    files = {f"{n}.mp4": video for n in range(10)} | {f"{n}.jpg": tiny("JPEG") for n in range(7)}
    pack(write_tree(tmp_path / "source", files), output, "--require", "mp4")
    assert members(output) == files
