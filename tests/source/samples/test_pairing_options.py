"""--pair-folder, --suffix, --split-list and --folder-table: the general options behind --layout."""

import random

import pytest

from harness import pack, refusal, samples, write_tree
from images import tiny

JPEG, PNG = tiny("JPEG"), tiny("PNG")


@pytest.mark.parametrize("seed", range(4))
def test_folders_suffixes_and_lists_pair_and_split_any_names(tmp_path, output, seed):
    rng = random.Random(seed)
    names = {"x" + "".join(rng.choices("ab_-0", k=rng.randint(1, 5))) for _ in range(60)}
    split_of = {name: rng.choice(["train", "val", None]) for name in sorted(names)}
    files = {}
    for name in names:
        files[f"top/Images/{name}_SAT.png"] = PNG + name.encode()
        files[f"top/masks/{name}.png"] = PNG + b"mask " + name.encode()
        files[f"top/images/{name}_sat_depth.npy"] = b"depth " + name.encode()
    options = (
        "--pair-folder images --pair-folder masks=mask --suffix _sat --suffix _sat_depth=depth"
    )
    for split in ("train", "val"):
        files[f"{split}.txt"] = "".join(
            f"{it}\n" for it in split_of if split_of[it] == split
        ).encode()
        options += f" --split-list {split}={split}.txt"
    source = write_tree(tmp_path / "source", files)
    pack(source, output, *options.split(), "--max-skipped", "0", "--strict")
    for split in ("train", "val"):
        assert samples(output, split) == {
            f"top/{name}": {
                "png": PNG + name.encode(),
                "mask.png": PNG + b"mask " + name.encode(),
                "depth.npy": b"depth " + name.encode(),
            }
            for name in names
            if split_of[name] == split
        }


@pytest.mark.parametrize(
    "text",
    ["a.jpg\nb.jpg\n", "a 0\nb 1\n", "label;path\n0;a.jpg\n\n1;B.JPG\n", "\ufeffa\r\nb\r\n"],
)
def test_a_list_may_be_any_table(tmp_path, output, text):
    source = write_tree(tmp_path / "source", dict.fromkeys(["a.jpg", "b.jpg", "c.jpg"], JPEG))
    (tmp_path / "list").write_text(text)
    result = pack(source, output, "--split-list", f"test={tmp_path / 'list'}")
    assert samples(output, "test") == samples(output) == {"a": {"jpg": JPEG}, "b": {"jpg": JPEG}}
    assert result["skipped_by_reason"] == {"unlisted": 1}


def test_a_sample_in_two_lists_is_in_no_split(tmp_path, output):
    files = {"a.jpg": JPEG, "b.jpg": JPEG, "x.txt": b"a\nb\n", "y.txt": b"b\ngone\n"}
    lists = ["--split-list", "train=x.txt", "--split-list", "val=y.txt"]
    result = pack(write_tree(tmp_path / "source", files), output, *lists)
    assert samples(output, "train") == samples(output) == {"a": {"jpg": JPEG}}
    assert result["skipped_by_reason"] == {"repeated_row": 1, "no_file": 1}


def test_each_folder_has_its_own_table(tmp_path, output):
    files = {f"{it}/1.jpg": JPEG for it in "ab"}
    files |= {f"{it}/info.csv": f"path,caption\n1.jpg,in {it}\n".encode() for it in "ab"}
    source = write_tree(tmp_path / "source", files)
    pack(source, output, "--folder-table", "info.csv", "--column", "caption=txt")
    assert {key: it["txt"] for key, it in samples(output).items()} == {
        "a/1": b"in a",
        "b/1": b"in b",
    }
    assert "no file matches" in refusal(source, tmp_path / "new", "--folder-table", "x", expect=2)
