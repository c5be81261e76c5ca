"""How samples get their split and their class."""

import pytest

from harness import pack, refusal, report, samples, write_tree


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


def test_splits_named_as_sources_are_not_taken_apart(tmp_path, output):
    root = write_tree(tmp_path, {"train/cat/1.bin": b"", "val/dog/2.bin": b""})
    assert "folder above" in refusal(
        root / "train", output, root / "val", "--splits", "dirs", expect=2
    )


@pytest.mark.parametrize(
    ("arguments", "warns"),
    [
        ("in", True),
        ("in/train in/val", True),
        ("in --exclude val", False),
        ("in --splits dirs", False),
        ("in/val --split val", False),
    ],
)
def test_held_out_samples_do_not_join_training_unremarked(arguments, warns, tmp_path):
    write_tree(tmp_path, {"in/train/a.txt": b"x", "in/val/b.txt": b"y"})
    result = report("shardpack", "pack", *arguments.split(), "-o", "out", cwd=tmp_path)
    assert ("held_out_folder" in [finding["code"] for finding in result["findings"]]) == warns
