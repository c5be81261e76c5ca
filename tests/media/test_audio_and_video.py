"""The validation of audio and video, which follows the framing and decodes nothing."""

import csv
import io
import json
import random
import struct
import zipfile

import numpy as np
import pytest
import soundfile

import shardpack
from harness import (
    ROOT,
    convert,
    members,
    pack,
    refusal,
    report,
    run,
    skipped,
    write_tar,
    write_tree,
)
from images import findings_by_name, stored_by_source, tiny
from recordings import encode, wav

MEDIA = ROOT / "tests/data/media"
with (MEDIA / "expected.tsv").open() as table:
    EXPECTED = {row["name"]: row for row in csv.DictReader(table, delimiter="\t")}
FAILED_DOWNLOADS = {
    "empty_file": b"",
    "html_page": b"\n<!DOCTYPE html><html><body><svg></svg>Not found</body></html>",
    "lfs_pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
}
CLIPS = {
    "s24.wav": {"audio": "pcm_s24le", "layout": "stereo", "rate": 44100},
    "mulaw.wav": {"audio": "pcm_mulaw", "rate": 8000},
    "adpcm.wav": {"audio": "adpcm_ms"},
    "rf64.wav": {"audio": "pcm_f32le", "rf64": "always"},
    "a.aiff": {"audio": "pcm_s16be", "rate": 22050},
    "ima4.aifc": {"audio": "adpcm_ima_qt"},
    "stereo.flac": {"audio": "flac", "layout": "stereo", "rate": 96000},
    "odd_rate.flac": {"audio": "flac", "rate": 11025},
    "mpeg1.mp3": {"audio": "libmp3lame", "layout": "stereo", "rate": 44100},
    "mpeg25.mp3": {"audio": "libmp3lame", "rate": 8000},
    "a.opus": {"audio": "libopus", "rate": 48000, "layout": "stereo"},
    "alac.m4a": {"audio": "alac", "movflags": "faststart"},
    "aac.m4a": {"audio": "aac", "rate": 96000},
    "pcm.mov": {"audio": "pcm_s16le", "video": "mpeg4", "movflags": "faststart"},
    "h264.mp4": {"audio": "aac", "video": "libx264", "movflags": "faststart"},
    "indexed.mp4": {"video": "libx264", "movflags": "dash+frag_keyframe+global_sidx+skip_trailer"},
    "vp8.webm": {
        "audio": "libopus",
        "rate": 48000,
        "video": "libvpx",
        "reserve_index_space": "2000",
    },
    "h264.mkv": {"audio": "pcm_s16le", "video": "libx264", "cues_to_front": "1"},
}


def errors_by_name(*arguments):
    found = findings_by_name(*arguments)
    return {name: code for name in found for code, it in found[name].items() if it == "error"}


def errors_in(folder, files):
    return errors_by_name(write_tree(folder, files))


def fixture_file(name):
    return (MEDIA / name).read_bytes()


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return {name: encode(folder / name, **options) for name, options in CLIPS.items()}


def test_every_bad_file_is_an_error_and_no_other_is():
    assert errors_by_name(MEDIA).keys() == {name for name in EXPECTED if name.startswith("bad")}
    found = findings_by_name(MEDIA)
    assert [name for name in EXPECTED if name.startswith("ok") and found[name]] == []


def test_the_counts_are_those_of_a_decoder(tmp_path, output):
    files = {name: fixture_file(name) for name in EXPECTED if not name.startswith("bad")}
    pack(write_tree(tmp_path / "source", files), output)
    stored = stored_by_source(output)
    assert stored.keys() == files.keys()
    for name, (member, _) in stored.items():
        row = EXPECTED[name]
        # Without a Xing tag, an MP3 does not state its padding. Matroska counts in ms.
        slack = 0.11 if "no_xing" in name else 0.02 if name.endswith(("webm", "mkv")) else 1e-6
        assert member["duration"] == pytest.approx(float(row["seconds"]), abs=slack), name
        assert member.get("sample_rate", 0) == int(row["rate"]), name
        assert member.get("frames", 0) == int(row["frames"]), name
        assert abs(member.get("audio_samples", 0) - int(row["samples"])) <= slack * int(row["rate"])
    rotated = stored["odd_mp4_rotated.mp4"][0]
    assert (rotated["width"], rotated["height"]) == (96, 128)


def test_clips_from_real_encoders_are_whole_and_measured(tmp_path, output, clips):
    source = write_tree(
        tmp_path / "source", {f"{n}{name}": clips[name] for n, name in enumerate(clips)}
    )
    assert [it["code"] for it in report("shardcheck", source)["findings"]] == ["mixed_sample_rates"]
    pack(source, output)
    stored = stored_by_source(output)
    for number, (name, options) in enumerate(CLIPS.items()):
        member = stored[f"{number}{name}"][0]
        assert member["duration"] == pytest.approx(2, abs=0.07), name
        if "audio" in options:
            assert member["sample_rate"] == options.get("rate", 16000), name
            assert member["channels"] == (2 if "layout" in options else 1), name
        if "video" in options:
            assert (member["frames"], member["width"], member["height"]) == (48, 96, 64), name


def test_a_cut_anywhere_is_an_error(tmp_path, clips):
    rng = random.Random(1)
    files = {
        f"{size}_{name[-3:]}_{name}": content[:size]
        for name, content in clips.items()
        for size in [*rng.sample(range(1, 300), 10), *rng.sample(range(len(content) - 2), 20)]
    }
    assert errors_in(tmp_path, files).keys() == files.keys()


def test_any_flipped_bit_under_a_checksum_is_an_error(tmp_path):
    rng, files = random.Random(2), {}
    for name, start in [("ok_flac.flac", 8300), ("ok_vorbis.ogg", 0), ("ok_h264.mkv", 1500)]:
        for _ in range(60):
            content = bytearray(fixture_file(name))
            at = rng.randrange(start, len(content) - (200 if name.endswith("mkv") else 0))
            content[at] ^= 1 << rng.randrange(8)
            files[f"{at}_{name}"] = bytes(content)
    assert errors_in(tmp_path, files).keys() == files.keys()


def test_a_lost_sector_in_video_is_an_error_without_a_checksum(tmp_path):
    files, rng = {}, random.Random(3)
    for name, muxer in {"last.mp4": {}, "plain.mkv": {"write_crc32": "0"}}.items():
        content = encode(tmp_path / name, video="libx264", **muxer)
        for at in rng.sample(range(2000, len(content) - 5000), 30):
            files[f"{at}_{name}"] = content[:at] + bytes(512) + content[at + 512 :]
    found = findings_by_name(write_tree(tmp_path / "source", files))
    assert all(found[name] for name in files)
    assert sum("error" in found[name].values() for name in files) >= 0.9 * len(files)


def test_tags_padding_and_trailers_are_no_damage(tmp_path):
    id3v1 = b"TAG" + bytes(125)
    id3v2 = b"ID3\3\0\0\0\0\1\0" + bytes(128)
    ape = b"APETAGEX" + struct.pack("<IIII8x", 2000, 32, 0, 0)
    mp3, flac = fixture_file("odd_mp3_vbr_no_xing.mp3"), fixture_file("ok_flac.flac")
    silence = io.BytesIO()
    soundfile.write(silence, np.zeros((50_000, 2)), 44100, format="FLAC")
    files = {
        "padded.mp3": id3v2 + bytes(3000) + mp3 + ape + id3v1,
        "joined.mp3": mp3 + id3v1 + id3v2 + mp3,
        "tagged.flac": id3v2 + flac + ape + id3v1,
        "junk.flac": flac + b"some junk",
        "silence.flac": silence.getvalue(),
        "tagged.ogg": fixture_file("ok_vorbis.ogg") + id3v1,
        "camera.mp4": fixture_file("ok_h264_aac.mp4") + b"\0\0\1\x0a\1\2\3\4SEFT",
        "list.wav": wav(101)[:36] + b"LIST\3\0\0\0abc" + wav(101)[36:],
    }
    found = findings_by_name(write_tree(tmp_path, files))
    assert {name: found[name] for name in files} == {name: {} for name in files}


def test_what_cannot_be_judged_is_a_warning_or_a_note(tmp_path):
    mp3 = fixture_file("odd_mp3_vbr_no_xing.mp3")
    boxes = {b"ftyp": b"isom\0\0\2\0", b"moov": struct.pack(">I4s12xII80x", 108, b"mvhd", 1, 1)}
    files = {
        "no_tracks.mp4": b"".join(struct.pack(">I4s", len(v) + 8, k) + v for k, v in boxes.items()),
        "tagged_after_a_cut.mp3": mp3[:-20] + b"TAG" + bytes(125),
        "twice.flac": fixture_file("ok_flac.flac") * 2,
        "junk.ogg": fixture_file("ok_vorbis.ogg").replace(b"OggS\0\0", b"junkOggS\0\0", 1),
        "timit.wav": b"NIST_1A\n   1024\n" + bytes(2000),
        "whole.avi": b"RIFF" + struct.pack("<I", 904) + b"AVI " + b"v" * 900,
    }
    files["cut.avi"] = files["whole.avi"][:500]
    found = findings_by_name(write_tree(tmp_path, files))
    assert "error" not in found["tagged_after_a_cut.mp3"].values()
    assert found["no_tracks.mp4"] == {"media_empty": "warning"}
    assert found["twice.flac"] == found["junk.ogg"] == {"media_suspect": "warning"}
    assert found["timit.wav"] == found["whole.avi"] == {"media_unchecked": "note"}
    assert found["cut.avi"] == {"media_truncated": "error"}


def test_a_webm_may_lack_its_cues_but_no_byte_of_its_clusters(tmp_path):
    whole = fixture_file("ok_vp9_opus.webm")
    cues = whole.rindex(b"\x1c\x53\xbb\x6b")
    sizes = [*range(4, 130), cues - 1, cues, cues + 9]
    errors = errors_in(tmp_path, {f"{n}.webm": whole[:n] for n in sizes})
    assert errors == {f"{n}.webm": "media_truncated" for n in sizes[:-2]}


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


@pytest.mark.parametrize("option", ["--media", "--images"])
def test_shards_get_the_same_verdict_and_trust_does_not_look(tmp_path, output, option):
    files = {name: fixture_file(name) for name in EXPECTED}
    pack(write_tree(tmp_path / "source", files), output, option, "trust")
    assert members(output) == files
    assert report("shardcheck", output)["ok"]
    expected = {name.split(".")[0]: code for name, code in errors_by_name(MEDIA).items()}
    convert(output, tmp_path / "mds", "--to", "mds", "--compress", "zstd", "--fields", "wav")
    assert errors_by_name(tmp_path / "mds", option)["bad_wav_truncated"] == "media_truncated"
    assert errors_by_name(output, option, "--sample", "50") == expected
    for shards in (output, write_tar(tmp_path / "theirs.tar", files.items())):
        assert errors_by_name(shards, option) == expected


@pytest.mark.parametrize("extra", [[], ["--resize", "4"], ["--to", "tfrecord"]])
def test_files_larger_than_the_memory_are_validated_and_stored_whole(tmp_path, output, extra):
    flac = io.BytesIO()
    noise = np.random.default_rng(0).integers(-30000, 30000, 20 << 20, np.int16)
    soundfile.write(flac, noise, 16000, format="FLAC", compression_level=0)
    whole = flac.getvalue()
    files = {"whole.flac": whole, "flipped.flac": whole[:-9999] + b"??" + whole[-9997:]}
    files |= {"whole.jpg": tiny("JPEG"), "flipped.jpg": tiny("JPEG")}
    with zipfile.ZipFile(tmp_path / "source.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    folder = write_tree(tmp_path / "source", files)
    for source in (folder, tmp_path / "source.zip"):
        pack(source, output, "--memory", "32M", "--overwrite", *extra)
        assert [line["reason"] for line in skipped(output)] == ["media_corrupt"]
        dataset = shardpack.Dataset(output)
        assert dataset["whole"]["flac"] == whole
        assert dataset.media_info()["audio_samples"].tolist() == [len(noise)]
        assert dataset.image_sizes().all()
    if not extra:
        assert errors_by_name(folder, "--memory", "32M") == {"flipped.jpg": "media_corrupt"}
        assert report("shardcheck", output, "--media", "--memory", "32M")["media_files"] == 1


def test_durations_filter_and_stay_with_the_samples(tmp_path, output):
    files = {f"{seconds}.wav": wav(16000 * seconds) for seconds in range(1, 7)}
    files["timit.wav"] = b"NIST_1A\n" + bytes(2000)
    limits = ["--min-duration", "2", "--max-duration", "4s", "--max-skipped", "0"]
    result = pack(write_tree(tmp_path / "source", files), output, "--order", "name", *limits)
    assert result["skipped_by_reason"] == {"min_duration": 1, "max_duration": 2}
    assert "duration_unknown" in result["finding_counts"]
    run(
        "shardpack",
        "add",
        output,
        write_tree(tmp_path / "more", {"a.wav": wav(), "b.wav": files["3.wav"]}),
    )
    run("shardpack", "remove", output, "--keys", "-", input=b"2")
    convert(output, tmp_path / "copy", "--to", "mds", "--order", "name")
    with pytest.warns(shardpack.DataWarning, match="no duration"):
        info = shardpack.Dataset(tmp_path / "copy").media_info()
    np.testing.assert_equal(info["duration"], [3, 4, 3, np.nan])
    assert info["sample_rate"].tolist() == [8000, 8000, 8000, 0]
    assert "--media check" in refusal(
        output, tmp_path / "new", "--media", "trust", *limits, expect=2
    )


def test_mixed_sample_rates_are_reported_for_each_role(tmp_path, output):
    files = {f"{n}.wav": wav(rate=16000) for n in range(3)} | {"3.wav": wav(rate=8000)}
    source = write_tree(tmp_path / "source", files)
    for result in (pack(source, output), report("shardcheck", output, "--media")):
        (finding,) = (it for it in result["findings"] if it["code"] == "mixed_sample_rates")
        assert (
            "16,000 Hz in 3 files (first: 0), 8,000 Hz in 1 file (first: 3)" in finding["message"]
        )
    pairs = {"a.clean.wav": wav(rate=48000), "a.noisy.wav": wav(rate=8000)}
    options = ["--compound", "clean.wav,noisy.wav", "--strict"]
    pack(write_tree(tmp_path / "pairs", pairs), tmp_path / "paired", *options)


def test_the_report_has_histograms_from_the_index(tmp_path, output):
    files = {"a.wav": wav(48000), "b.mp4": fixture_file("ok_h264_aac.mp4")}
    pack(write_tree(tmp_path / "source", files), output)
    result = report("shardcheck", output, "--report", tmp_path / "report.html")
    filled = {
        name: [it["from"] for it in bins if it["count"]]
        for name, bins in result["histograms"].items()
        if name != "sample_bytes"
    }
    assert filled == {
        "duration": [2, 3],
        "sample_rate": [8000, 16000],
        "channels": [1],
        "frames": [48],
        "video_shorter_side": [96],
    }, json.dumps(result)
    assert "Duration, in seconds" in (tmp_path / "report.html").read_text()


def test_a_required_video_needs_no_thumbnail(tmp_path, output):
    video = fixture_file("ok_h264_aac.mp4")
    files = {f"{n}.mp4": video for n in range(10)} | {f"{n}.jpg": tiny("JPEG") for n in range(7)}
    pack(write_tree(tmp_path / "source", files), output, "--require", "mp4")
    assert members(output) == files
