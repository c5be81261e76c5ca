"""shardcheck of loose files: it finds pack's samples, and accounts for everything else."""

import csv
import io
import json
import random
import wave

import pytest

from harness import ROOT, keys, pack, report, run, write_tar, write_tree
from images import encoded, photograph

JPEG = encoded(photograph((32, 24)), "JPEG")
PNG = encoded(photograph((32, 24)), "PNG")


def make_wav():
    stream = io.BytesIO()
    with wave.open(stream, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(range(256)) * 8)
    return stream.getvalue()


WAV = make_wav()
MP4 = (ROOT / "tests/data/media/ok_h264_moov_last.mp4").read_bytes()
CONTENTS = {"jpg": JPEG, "jpeg": JPEG, "png": PNG, "wav": WAV, "mp4": MP4, "json": b"{}"}


def finding(result, code):
    (found,) = (one for one in result["findings"] if one["code"] == code)
    return found


def random_tree(rng):
    endings = ["jpg", "JPEG", "png", "wav", "mp4", "txt", "json", "jpg.json", "seg.png", "nii.gz"]
    endings = rng.sample(endings, rng.randint(2, 6))
    folders = ["", "cat/", "cat/young/", "train/dog/", "a.b/"]
    stems = ["a", "a-1", "a.v2", "b", "é ß", "__c", "Dr. No"]
    files = {"cat/.DS_Store": b"junk", "README": b"words"}
    for _ in range(rng.randint(1, 30)):
        ending = rng.choice(endings)
        content = CONTENTS.get(ending.rpartition(".")[2].lower(), b"words")
        files[f"{rng.choice(folders)}{rng.choice(stems)}.{ending}"] = content
    return files


@pytest.mark.parametrize("seed", range(20))
def test_check_and_pack_find_the_same_samples(tmp_path, seed):
    folder = write_tree(tmp_path / "in", random_tree(random.Random(seed)))
    checked = report("shardcheck", folder, "--annotations")
    packed = pack(folder, tmp_path / "ds", expect=None)
    assert ("name_collision" in checked["finding_counts"]) == ("error" in packed)
    if "error" in packed:
        assert packed["error"] in finding(checked, "name_collision")["message"]
        packed = pack(folder, tmp_path / "ds", "--same-stem", "separate", expect=None)
    if "error" in packed:
        assert "both would be the field" in packed["error"]
        return
    # Verdicts are matched by key, so all are used only if the keys are the same.
    with (tmp_path / "verdicts.csv").open("w", newline="") as table:
        rows = [(key, "ok") for key in keys(tmp_path / "ds")]
        csv.writer(table).writerows([("key", "verdict"), *rows])
    reviewed = report("shardcheck", folder, "--verdicts", tmp_path / "verdicts.csv")
    (group,) = reviewed["breakdowns"][0]["groups"]
    assert checked["samples"] == group["reviewed"] == packed["samples"]


def test_colliding_files_are_all_checked(tmp_path):
    files = {"a.jpg": JPEG, "a.png": PNG[:60], "b.jpg": JPEG, "b.txt": b"x", "b.TXT": b"\xff"}
    found = report("shardcheck", write_tree(tmp_path / "in", files), "--annotations", expect=1)
    assert found["samples"] == 3
    assert found["finding_counts"] == {"image_truncated": 1, "bad_text": 1, "name_collision": 1}
    assert "2 collisions" in finding(found, "name_collision")["message"]


def test_sources_keep_their_own_images(tmp_path):
    write_tree(tmp_path, {f"{name}/1.jpg": JPEG for name in ("train", "val", "copy")})
    options = ["--duplicates", "exact"]
    found = report("shardcheck", "train", "val", *options, cwd=tmp_path, expect=1)
    assert (found["samples"], found["finding_counts"]) == (2, {"leakage": 1})
    found = report("shardcheck", "train", "copy", *options, cwd=tmp_path)
    assert found["finding_counts"] == {"duplicate": 1, "name_collision": 1}


def test_audio_and_video_are_validated_and_not_counted_as_images(tmp_path):
    long = b"\0\0\0\x10ftypisom\0\0\0\0" + (9 << 20).to_bytes(4, "big") + b"mdat" + bytes(5 << 20)
    files = {"ok.wav": WAV, "ok.txt": b"x", "good.mp4": MP4, "cut.wav": WAV[:999], "long.mp4": long}
    folder = write_tree(tmp_path / "in", files | {"none.flac": b"", "page.mp3": b"<html>404"})
    expected = {"media_truncated": 2, "empty_file": 1, "html_page": 1}
    found = report("shardcheck", folder, expect=1)
    assert (found["samples"], found["images"]) == (6, 0)
    assert found["finding_counts"] == expected | {"not_images": 1}
    assert finding(found, "not_images")["message"].endswith("ok.txt)")
    pack(folder, tmp_path / "ds", "--images", "trust")
    stored = report("shardcheck", tmp_path / "ds", "--images", expect=1)
    assert stored["finding_counts"].items() >= expected.items()


def test_a_check_that_leaves_most_samples_out_warns(tmp_path):
    folder = write_tree(tmp_path / "in", {"logo.png": PNG} | {f"{n}.txt": b"x" for n in range(12)})
    found = report("shardcheck", folder)
    assert (found["samples"], finding(found, "not_images")["severity"]) == (1, "warning")
    found = report("shardcheck", folder, "--annotations")
    assert (found["samples"], found["findings"]) == (13, [])


@pytest.mark.parametrize("name", ["more.zip", "deep/er/data.arrow"])
def test_an_archive_among_images_is_named(tmp_path, name):
    files = {f"{n}.jpg": JPEG for n in range(30)} | {name: b"PK"}
    found = report("shardcheck", write_tree(tmp_path / "in", files))
    assert found["samples"] == 30
    assert finding(found, "unopened_archives")["path"].endswith(name)


@pytest.mark.parametrize(("images", "shards"), [(20, 1), (1, 5)])
@pytest.mark.parametrize("below", ["", "deep/er/"])
def test_images_beside_shards_are_checked_too(tmp_path, images, shards, below):
    files = {f"{below}{n}.jpg": JPEG for n in range(images)} | {f"{below}cut.png": PNG[:60]}
    folder = write_tree(tmp_path / "in", files)
    for number in range(shards):
        write_tar(folder / f"{number}.tar", [(f"s{number}.jpg", JPEG)])
    found = report("shardcheck", folder, "--images", expect=1)
    assert (found["samples"], found["loose_samples"]) == (shards, images + 1)
    assert found["images"] == shards + images + 1
    assert finding(found, "image_truncated")["path"].endswith("cut.png")
    assert report("shardcheck", folder, expect=1)["images"] == images + 1


def test_a_dataset_and_a_folder_are_audited_together(tmp_path):
    folder = write_tree(tmp_path / "in", {"a.jpg": JPEG})
    pack(folder, tmp_path / "ds")
    options = ["--duplicates", "exact", "--report", tmp_path / "page.html"]
    found = report("shardcheck", tmp_path / "ds", folder, *options)
    assert found["finding_counts"] == {"duplicate": 1, "loose_files": 1}
    write_tree(tmp_path / "ds", {"cover.png": PNG})
    drawn = report("shardcheck", tmp_path / "ds", "--sample", "1")
    assert finding(drawn, "loose_files")["severity"] == "warning"


@pytest.mark.parametrize(
    "name",
    ["1.json", "images/1.jpg", "labels/1.txt", "annotations/instances.json", "labels", "images"],
)
def test_what_may_not_be_read_is_a_finding(tmp_path, unprivileged, name):
    coco = json.dumps({"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": []}).encode()
    files = {"1.jpg": JPEG, "1.json": b"{}", "annotations/instances.json": coco}
    files |= {"images/1.jpg": JPEG, "labels/1.txt": b"0 .5 .5 .1 .1", "cut.png": PNG[:60]}
    folder = write_tree(tmp_path / "in", files)
    (folder / name).chmod(0)
    found = report("shardcheck", folder, "--annotations", under=unprivileged, expect=1)
    (folder / name).chmod(0o700)
    errors = {one["code"]: one["path"] for one in found["findings"] if one["severity"] == "error"}
    assert errors == {"forbidden": str(folder / name), "image_truncated": str(folder / "cut.png")}


def test_a_link_to_a_lost_folder_is_no_silent_pass(tmp_path):
    folder = write_tree(tmp_path / "in", {"train/1.jpg": JPEG})
    (folder / "val").symlink_to(tmp_path / "unmounted")
    assert finding(report("shardcheck", folder), "missing")["severity"] == "warning"
    assert b"FAILED: 1 warning" in run("shardcheck", folder, "--strict", expect=1).stdout


@pytest.mark.parametrize(("images", "sounds"), [(3, 7), (7, 3)])
def test_an_audit_counts_sounds_among_images_as_pack_does(tmp_path, images, sounds):
    files = {f"i{n}.png": PNG for n in range(images)} | {f"s{n}.wav": WAV for n in range(sounds)}
    folder = write_tree(tmp_path / "in", files)
    packed = pack(folder, tmp_path / "ds")
    found = report("shardcheck", folder, "--duplicates", "exact")
    assert found["samples"] == packed["samples"]
    assert ("not_images" in found["finding_counts"]) == (packed["skipped"] > 0)
    assert report("shardcheck", folder)["samples"] == images + sounds


def test_a_table_of_metadata_is_no_shard(tmp_path):
    files = {"train/cat/1.jpg": JPEG, "train/metadata.parquet": b"PAR1"}
    found = report("shardcheck", write_tree(tmp_path / "in", files), "--strict")
    assert found["finding_counts"] == {"not_images": 1}
