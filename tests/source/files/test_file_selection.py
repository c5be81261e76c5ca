"""Names, parallel trees, choosing files, splits and classes."""

import os
import unicodedata

import pytest

from harness import pack, refusal, report, run, samples, skipped, write_tree
from images import tiny

JPEG, PNG = tiny("JPEG"), tiny("PNG")
EVERYDAY = [
    *["photo.v2", "photo.v3", "my photo (1)", "2024.01.31 12.00.00", "café", "写真", "A", "a"],
    *["a b", "a_b", "__init__", ".hidden", "x" * 240, "/".join(["d" * 200] * 12), "n\\m", "x\ny"],
    os.fsdecode(b"caf\xe9"),
]


def reasons(dataset):
    return {line["path"]: line["reason"] for line in skipped(dataset)}


def test_everyday_names_all_pair(tmp_path, output):
    files = {}
    for number, stem in enumerate(EVERYDAY):
        files[stem + [".jpg", ".JPG", ".Jpeg"][number % 3]] = JPEG + b"%d" % number
        sidecar = stem + (".jpg.txt" if number % 6 == 0 else ".TXT")
        files[unicodedata.normalize("NFD", sidecar)] = b"%d" % number
    assert pack(write_tree(tmp_path / "in", files), output)["skipped"] == 0
    found = samples(output).values()
    assert sorted(int(sample["txt"]) for sample in found) == list(range(len(EVERYDAY)))
    assert all(sample == {"jpg": JPEG + sample["txt"], "txt": sample["txt"]} for sample in found)


def test_compound_fields_pair_by_option_and_are_suggested_without(tmp_path, output):
    files = {
        "a.jpg": JPEG,
        "a.Seg.PNG": PNG,
        "b.v2.jpg": JPEG,
        "b.v2.seg.png": PNG,
        "c.seg.png": PNG,
    }
    source = write_tree(tmp_path / "in", files)
    unaware = pack(source, output, "--dry-run")
    assert unaware["suggestions"][0]["options"] == "--compound seg.png"
    assert "unpaired_files" in unaware["finding_counts"]
    pack(source, output, "--compound", "seg.png")
    assert list(samples(output).values()) == [{"jpg": JPEG, "seg.png": PNG}] * 2
    assert reasons(output) == {"c.seg.png": "no_image"}


def test_trees_with_one_field_collide_until_one_is_named(tmp_path, output):
    root = write_tree(
        tmp_path, {"images/x/a.png": PNG, "masks/x/a.png": PNG + b"m", "labels/x/a.lbl": b"3"}
    )
    trees = [root / "images", output, root / "masks", root / "labels"]
    message = refusal(*trees, expect=1)
    assert str(root / "images/x/a.png") in message
    assert f"--field {root / 'masks'}=" in message
    result = pack(*trees, "--field", "masks=mask", "--field", f"{root}/labels/=cls")
    assert samples(output) == {"x/a": {"png": PNG, "mask.png": PNG + b"m", "cls": b"3"}}
    assert result["findings"] == []
    assert "no source" in refusal(*trees, "--overwrite", "--field", "depth=d", expect=2)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--include *.wav", "a/1.wav a/raw/2.WAV b/3.wav top.wav"),
        ("--include a --include top.*", "a/1.txt a/1.wav a/raw/2.WAV top.wav"),
        ("--include **/*.wav --exclude raw/", "a/1.wav b/3.wav top.wav"),
        ("--exclude a/raw --exclude *.txt --exclude /top.wav", "a/1.wav b/3.wav"),
    ],
)
def test_every_file_is_taken_or_listed_as_excluded(tmp_path, output, options, kept):
    names = ["a/1.wav", "a/1.txt", "a/raw/2.WAV", "b/3.wav", "top.wav"]
    source = write_tree(tmp_path / "in", {name: name.encode() for name in names})
    result = pack(source, output, *options.split(), "--max-skipped", "0")
    stored = [
        content.decode() for sample in samples(output).values() for content in sample.values()
    ]
    assert sorted(stored) == kept.split()
    assert (result["skipped"], result["excluded"]) == (0, len(reasons(output)))
    assert all(name.startswith(tuple(reasons(output))) for name in set(names) - set(stored))


def test_a_pattern_that_matches_nothing_is_told(source, output):
    assert pack(source, output, "--exclude", "*.tmp")["finding_counts"] == {"unused_pattern": 1}
    assert "--include" in refusal(source, output, "--overwrite", "--include", "*.jpg", expect=1)


@pytest.mark.parametrize(
    "listing",
    [
        "c0/s0.bin\nc0/s0.txt\nc1/é.bin\n".encode(),
        "source\0source/c0\0source/c0/s0.bin\0./source/c0/s0.txt\0source/c1/é.bin\0".encode(),
        '\r\nc0\\s0.bin \r\n"c0/s0.txt"\r\n\r\nc1\\e\u0301.bin\r\nc0/s0.bin'.encode("utf-16"),
        "c0/s0.bin\rc0/s0.txt\rc1/é.bin".encode("cp1252"),
        "\ufeff{0}/c0/s0.bin\n{0}/c0/s0.txt\n{0}/c1/é.bin".encode(),
    ],
)
def test_a_list_of_files_in_any_form_takes_just_those(source, output, listing):
    write_tree(source, {"c1/é.bin": b"x"})
    listing = listing.replace(b"{0}", bytes(source))
    result = pack("source", output, "--files-from", "-", input=listing, cwd=source.parent)
    assert (result["samples"], result["skipped"]) == (2, 0)
    assert sorted(map(sorted, samples(output).values())) == [["bin"], ["bin", "txt"]]


def test_a_listed_file_that_is_absent_is_skipped_and_one_outside_is_refused(source, output):
    (source / "list").write_text("c0/s0.bin\nc0/gone.bin\n")
    report("shardpack", "pack", "--files-from", "list", "-o", output, cwd=source)
    assert reasons(output) == {"c0/gone.bin": "missing"}
    for outside in (b"../elsewhere.bin", b"/etc/passwd"):
        options = ["--files-from", "-", "--overwrite"]
        assert "in no source" in refusal(
            source, output, *options, input=outside, cwd=source, expect=2
        )


def test_incomplete_samples_are_listed_and_are_no_fault(source, output):
    (source / "c0/s0.txt").unlink()
    assert pack(source, output, "--dry-run")["suggestions"][-1]["options"] == "--require bin,txt"
    result = pack(source, output, "--require", "BIN, .txt", "--max-skipped", "0")
    assert (result["samples"], result["skipped_by_reason"]) == (23, {"incomplete": 1})
    assert skipped(output)[0]["files"] == ["c0/s0.bin"]


def test_neither_the_seed_nor_new_data_moves_a_sample_out_of_val(tmp_path, output):
    def held_out(count, *options):
        write_tree(tmp_path / "in/train", {f"c{n % 3}/{n}.bin": b"" for n in range(count)})
        pack(*options[:1], output, *options[1:], "--overwrite", "--labels", "dirs")
        return {key.removeprefix("train/") for key in samples(output, "val")}

    first = held_out(500, tmp_path / "in/train", "--val", "10%")
    assert 30 < len(first) < 70
    grown = held_out(1000, tmp_path / "in", "--splits", "dirs", "--val", "0.1", "--seed", "7")
    assert {key for key in grown if int(key[3:]) < 500} == first
    assert held_out(1000, tmp_path / "in/train", "--val", "20%") > grown
    # These must hold in every release.
    assert sorted(first, key=lambda key: int(key[3:]))[:3] == ["c0/12", "c0/18", "c1/28"]

    write_tree(tmp_path / "in", {"valid/c0/0.bin": b""})
    assert "already" in refusal(
        tmp_path / "in", tmp_path / "other", "--splits", "dirs", "--val", "1%", expect=2
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("classes.txt", b"c2\nother\nc0\n"),
        ("classes.txt", "c2 \r\n\r\nother\r\nc0".encode("utf-16")),
        ("synsets.txt", b"c2 tench, Tinca\nn7 other\nc0 goldfish\n"),
        ("classes.json", b'["c2", "other", "c0"]'),
    ],
)
def test_a_class_file_fixes_the_numbers(source, output, name, text):
    write_tree(source, {name: text})
    result = pack(source, output, "--labels", "dirs", "--classes", source / name)
    assert len(result["classes"]) == 3
    assert {(key[:2], sample["cls"]) for key, sample in samples(output).items()} == {
        ("c2", b"0"),
        ("c0", b"2"),
    }
    assert result["skipped_by_reason"] == {"unknown_class": 8}
    assert "empty_class" in result["finding_counts"]


@pytest.mark.parametrize(
    ("names", "suggested"),
    [
        ("train/cat/1.jpg train/dog/2.jpg val/cat/3.jpg", ["--splits dirs", "--labels dirs"]),
        ("cat/1.jpg dog/2.jpg", ["--labels dirs"]),
        ("images/1.jpg images/2.jpg labels/1.txt labels/2.txt", ["in/images in/labels"]),
        ("images/1.jpg masks/1.png", ["in/images in/masks --field in/masks=mask"]),
        ("1.jpg 2.jpg labels.csv", ["--table in/labels.csv"]),
        ("x/1.jpg x/2.jpg instances_train.json", ["--coco in/instances_train.json"]),
        ("1.jpg 1.txt 2.v2.jpg 2.v2.txt", []),
    ],
)
def test_a_dry_run_suggests_what_the_layout_wants(tmp_path, output, names, suggested):
    write_tree(tmp_path / "in", dict.fromkeys(names.split(), b""))
    result = pack("in", output, "--dry-run", cwd=tmp_path)
    assert [suggestion["options"] for suggestion in result["suggestions"]] == suggested
    shown = run("shardpack", "pack", "in", "-o", output, "--dry-run", cwd=tmp_path).stdout.decode()
    assert all(words in shown for words in [*suggested, "pairing", "fields", "split"])
    assert not output.exists()


def test_splits_named_as_sources_are_not_taken_apart(tmp_path, output):
    root = write_tree(tmp_path, {"train/cat/1.bin": b"", "val/dog/2.bin": b""})
    assert "folder above" in refusal(
        root / "train", output, root / "val", "--splits", "dirs", expect=2
    )


def test_a_job_that_fails_for_its_layout_says_what_that_wants(tmp_path, output):
    source = write_tree(tmp_path / "in", {"1.jpg": JPEG, "2.jpg": JPEG, "labels.csv": b""})
    assert "suggests: --table" in refusal(source, output, "--max-skipped", "0", expect=1)
