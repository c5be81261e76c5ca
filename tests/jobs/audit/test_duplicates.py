"""Finding duplicates and leakage with shardcheck, and dropping them with remove or --dedup."""

import shutil

import pytest
from PIL import Image, ImageOps

from harness import (
    TARGETS,
    convert,
    damage,
    keys,
    pack,
    report,
    run,
    shard_bytes,
    skipped,
    write_tar,
    write_tree,
)
from images import encoded, oriented, photograph
from recordings import wav


def jpeg(image, **options):
    return encoded(image, "JPEG", **options)


def photo(seed):
    return jpeg(photograph((240, 160), seed), quality=95)


def groups(found):
    return sorted(
        [one["key"] for one in g["sample_list"]] for g in found["duplicates"]["group_list"]
    )


def codes(found):
    return {code: count for code, count in found["finding_counts"].items() if code != "no_manifest"}


@pytest.fixture
def leaky(tmp_path):
    """Both splits have both classes. The image 0 leaks, and 1 has two labels."""
    seeds = {"train/cat/a": 0, "val/cat/b": 0, "train/cat/c": 1, "train/dog/d": 1, "val/dog/e": 2}
    seeds |= {"train/dog/f": 3, "train/dog/g": 3}
    return write_tree(tmp_path / "in", {f"{name}.jpg": photo(seed) for name, seed in seeds.items()})


@pytest.mark.parametrize("target", TARGETS)
def test_duplicates_are_found_in_any_format_and_the_list_removes_them(leaky, tmp_path, target):
    dataset, listed = tmp_path / "ds", tmp_path / "duplicates.txt"
    pack(leaky, dataset, "--splits", "dirs", "--labels", "dirs", *TARGETS[target])
    page = tmp_path / "page.html"
    options = ["--duplicates", "exact", "--duplicate-keys", listed, "--report", page]
    found = report("shardcheck", dataset, *options, expect=1)
    assert codes(found) == {"leakage": 1, "duplicate": 2, "label_conflict": 1}
    assert groups(found) == [
        ["train/cat/c", "train/dog/d"],
        ["train/dog/f", "train/dog/g"],
        ["val/cat/b", "train/cat/a"],
    ]
    assert page.read_text().count("<img") == 6 + 4

    run("shardpack", "remove", dataset, "--keys", listed)
    assert sorted(keys(dataset)) == ["train/cat/c", "train/dog/f", "val/cat/b", "val/dog/e"]
    assert report("shardcheck", dataset, "--duplicates", "near")["duplicates"]["copies"] == 0


def test_a_folder_gives_the_same_and_its_list_suits_the_dataset(leaky, tmp_path):
    listed = tmp_path / "duplicates.txt"
    found = report("shardcheck", leaky, "--duplicate-keys", listed, expect=1)
    assert codes(found) == {"leakage": 1, "duplicate": 2, "label_conflict": 1}
    pack(leaky, tmp_path / "ds", "--splits", "dirs", "--labels", "dirs")
    run("shardpack", "remove", tmp_path / "ds", "--keys", listed)
    assert len(keys(tmp_path / "ds")) == 4


def test_near_duplicates_are_found_and_the_best_is_kept(tmp_path):
    files = {}
    for seed in range(12):
        image = photograph(seed=seed)
        turned = image.transpose(Image.ROTATE_90)
        files |= {
            f"{seed}-z.png": encoded(image, "PNG"),
            f"{seed}-rough.jpg": jpeg(image, quality=30),
            f"{seed}-half.webp": encoded(image.resize((240, 160)), "WEBP"),
            f"{seed}-mirrored.jpg": jpeg(ImageOps.mirror(image), progressive=True),
            f"{seed}-gray.jpg": jpeg(image.convert("L")),
            f"{seed}-tagged.jpg": jpeg(turned, exif=oriented(6)),
        }
    folder = write_tree(tmp_path / "in", files)
    assert report("shardcheck", folder, "--duplicates", "exact")["duplicates"]["copies"] == 0
    found = report("shardcheck", folder, "--duplicates", "near")
    assert [group[0] for group in groups(found)] == sorted(f"{seed}-z.png" for seed in range(12))
    assert all({key.split("-")[0] for key in g} == {g[0].split("-")[0]} for g in groups(found))
    assert found["duplicates"]["copies"] == 60
    alone = report(
        "shardcheck", folder, "--duplicates", "near", "--threads", "1", "--memory", "32M"
    )
    assert alone | {"seconds": 0} == found | {"seconds": 0}


def test_flat_images_are_duplicates_only_byte_for_byte(tmp_path):
    files = {f"{n}.png": encoded(Image.new("L", (64, 64), n), "PNG") for n in range(50)}
    ramp = Image.linear_gradient("L")
    files |= {"ramp.png": encoded(ramp, "PNG"), "pmar.png": encoded(ramp.rotate(90), "PNG")}
    files["again.png"] = files["7.png"]
    found = report("shardcheck", write_tree(tmp_path / "in", files), "--duplicates", "near")
    assert groups(found) == [["7.png", "again.png"]]
    assert found["finding_counts"]["featureless"] == 1


@pytest.mark.parametrize("other_is_packed", [False, True])
def test_against_lists_only_our_own_duplicates(tmp_path, other_is_packed):
    ours = write_tree(tmp_path / "ours", {"a.jpg": photo(0), "b.jpg": photo(1)})
    small = jpeg(photograph((240, 160), 0).resize((120, 80)))
    other = write_tree(tmp_path / "other", {"b.jpg": small, "x.jpg": photo(5), "y.jpg": photo(5)})
    if other_is_packed:
        pack(other, other := tmp_path / "other-ds")
    pack(ours, tmp_path / "ds")
    options = ["--against", other, "--duplicate-keys", tmp_path / "leaked.txt"]
    assert report("shardcheck", tmp_path / "ds", *options)["samples"] == 2
    found = report("shardcheck", tmp_path / "ds", *options, "--duplicates", "near", expect=1)
    assert codes(found) == {"leakage": 1}
    assert (tmp_path / "leaked.txt").read_text() == "a\n"


def test_damage_in_the_other_data_is_no_clean_result(tmp_path):
    pack(write_tree(tmp_path / "in", {"a.bin": b"the same"}), tmp_path / "ds")
    convert(tmp_path / "ds", tmp_path / "other")
    damage(tmp_path / "other", b"the same")
    found = report("shardcheck", tmp_path / "ds", "--against", tmp_path / "other", expect=1)
    assert codes(found) == {"checksum_mismatch": 1}


def test_what_would_mislead_or_destroy_is_refused(leaky):
    def refusal(*options):
        return report("shardcheck", leaky, *options, expect=2)["error"]

    assert "both the checked data and the --against data" in refusal("--against", leaky / "val")
    assert "part of the input" in refusal("--duplicate-keys", leaky / "val/cat/b.jpg")
    assert "needs all samples" in refusal("--duplicates", "near", "--part", "0/2")
    assert "needs all samples" in refusal("--duplicates", "exact", "--sample", "5")
    assert "--quick" in refusal("--quick", "--quality")
    assert (leaky / "val/cat/b.jpg").read_bytes() == photo(0)


def test_labels_count_as_content_only_where_there_is_nothing_else(tmp_path):
    files = {
        "a.wav": wav(seed=1),
        "a.txt": b"x",
        "b.wav": wav(seed=1),
        "b.txt": b"y",
        "c.wav": wav(seed=2),
        "c.txt": b"x",
    }
    files |= {
        "d.txt": b"z",
        "e.txt": b"z",
        "f.bin": b"",
        "g.bin": b"",
        "h.cls": b"1",
        "i.cls": b"1",
    }
    files |= {"j.l": b"12", "j.r": b"3", "k.l": b"1", "k.r": b"23"}
    folder = write_tree(tmp_path / "in", files)
    pack(folder, tmp_path / "ds")
    found = report("shardcheck", tmp_path / "ds", "--duplicates", "exact")
    assert groups(found) == [["a", "b"], ["d", "e"]]
    assert pack(folder, tmp_path / "once", "--dedup")["skipped_by_reason"] == {"duplicate": 2}
    assert set(keys(tmp_path / "ds")) - set(keys(tmp_path / "once")) == {"b", "e"}


def test_dedup_keeps_the_held_out_duplicate_and_lists_the_others(leaky, tmp_path):
    options = ["--splits", "dirs", "--labels", "dirs", "--dedup", "--max-skipped", "0"]
    result = pack(leaky, tmp_path / "ds", *options)
    assert result["finding_counts"]["label_conflict"] == 1
    assert {line["path"]: line["message"].split()[-1] for line in skipped(tmp_path / "ds")} == {
        "train/cat/a.jpg": "val/cat/b.jpg",
        "train/dog/d.jpg": "train/cat/c.jpg",
        "train/dog/g.jpg": "train/dog/f.jpg",
    }
    archive = shutil.make_archive(tmp_path / "all", "zip", leaky)
    pack(archive, tmp_path / "zipped", *options, "--threads", "1")
    assert shard_bytes(tmp_path / "zipped") == shard_bytes(tmp_path / "ds")


def test_dedup_reads_large_files_to_their_end(tmp_path):
    large = bytes(3_000_000)
    files = {"a.bin": large + b"1", "b.bin": large + b"2", "c.bin": large + b"1"}
    pack(write_tree(tmp_path / "in", files), tmp_path / "ds", "--dedup")
    assert sorted(keys(tmp_path / "ds")) == ["a", "b"]


def test_shards_in_subfolders_are_not_taken_for_samples(leaky, tmp_path):
    (tmp_path / "deep/val").mkdir(parents=True)
    write_tar(tmp_path / "deep/val/0.tar", [("x.jpg", photo(0))])
    write_tree(tmp_path / "deep", {"README.txt": b"words"})
    for beside in ({}, {"cover.jpg": photo(9)}):
        deep = write_tree(tmp_path / "deep", beside)
        found = report("shardcheck", deep, "--quality")
        assert (found["kind"], found["samples"]) == ("shards", 1)
        findings = report("shardcheck", leaky, "--against", deep, expect=1)["findings"]
        assert any("duplicate of x in" in one["message"] for one in findings)


def test_repeated_keys_are_never_listed_for_removal(tmp_path):
    tars = [write_tar(tmp_path / f"{s}-0.tar", [("1.jpg", photo(0))]) for s in ("train", "val")]
    found = report("shardcheck", *tars, "--duplicate-keys", tmp_path / "k", expect=1)
    assert codes(found) == {"duplicate_key": 1, "ambiguous_keys": 1, "leakage": 1}
    assert (tmp_path / "k").read_text() == ""


@pytest.mark.parametrize(
    ("names", "expected", "listed"),
    [
        (["seg_train/a/x", "seg_val/a/x"], {"leakage": 1}, "seg_train/a/x"),
        (["bus/x", "train/x", "car/y"], {"duplicate": 1, "label_conflict": 1}, "train/x"),
        (["val/x", "train/x\ny"], {"leakage": 1}, r"train/x\x0ay"),
    ],
)
def test_folders_are_splits_or_classes_by_their_company(tmp_path, names, expected, listed):
    files = {f"{name}.jpg": photo(n // 2) for n, name in enumerate(names)}
    folder = write_tree(tmp_path / "in", files)
    found = report("shardcheck", folder, "--duplicate-keys", tmp_path / "k", expect=None)
    assert codes(found) == expected
    assert (tmp_path / "k").read_text() == f"{listed}.jpg\n"
    pack(folder, tmp_path / "ds")
    run("shardpack", "remove", tmp_path / "ds", "--keys", tmp_path / "k")
    assert len(keys(tmp_path / "ds")) == len(names) - 1


def test_a_duplicate_is_named_by_its_content_whatever_its_labels(tmp_path):
    files = {f"{s}/0.{field}": s.encode() for s in ("train", "test") for field in ("txt", "id")}
    files |= {f"{split}/0.wav": wav() for split in ("train", "test")}
    found = report("shardcheck", write_tree(tmp_path / "in", files), "--duplicates=exact", expect=1)
    assert groups(found) == [["test/0.wav", "train/0.wav"]]
