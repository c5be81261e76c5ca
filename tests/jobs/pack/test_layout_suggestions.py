"""The options that pack suggests for the layout of its sources."""

import pytest

from harness import pack, refusal, run, write_tree
from images import tiny
from layouts import pack_in, warnings_of, write_layout

JPEG, PNG = tiny("JPEG"), tiny("PNG")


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


def test_a_job_that_fails_for_its_layout_says_what_that_wants(tmp_path, output):
    source = write_tree(tmp_path / "in", {"1.jpg": JPEG, "2.jpg": JPEG, "labels.csv": b""})
    assert "suggests: --table" in refusal(source, output, "--max-skipped", "0", expect=1)


def suggested_for(folder, files, texts=None):
    write_layout(folder / "in", files, texts)
    return [found["options"] for found in pack_in(folder, "in --dry-run")["suggestions"]]


@pytest.mark.parametrize(
    "files",
    [
        "part{1,2}/{1,2}.jpg",
        "0000{0,1}/{1,2}.{jpg,txt}",
        "{HR,LR}/{1,2}.png",
        "{photo,sketch}/{cat,dog}/1.jpg",
        "{train-00{0,1},val-000}/1.jpg",
    ],
)
def test_folders_that_are_neither_classes_nor_splits_get_no_suggestion(tmp_path, files):
    assert suggested_for(tmp_path, files) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("stats.csv", "class,count\ncat,2\ndog,2\n"),
        ("labels.csv", "file,age\ncat/a.jpg,3\n"),
        ("labels.csv", "file,age\n" + "".join(f"{name}.jpg,3\n" for name in "abcdefgh")),
        ("labels.jsonl", "{not JSON\n"),
        ("classes.txt", "kitten\npuppy\n"),
        ("data.yaml", "epochs: 3\n"),
    ],
)
def test_a_file_that_does_not_fit_the_samples_is_named_but_not_suggested(tmp_path, name, text):
    assert suggested_for(tmp_path, "cat/{a,b}.jpg dog/{c,d}.jpg", {name: text}) == ["--labels dirs"]
    assert name in warnings_of(pack_in(tmp_path, "in --labels dirs"))["unused_labels"]


@pytest.mark.parametrize(("rows", "suggested"), [(2000, ["--table in/data.csv"]), (1500, [])])
def test_a_table_is_tried_on_a_draw_of_many_samples(tmp_path, rows, suggested):
    table = "id,age\n" + "".join(f"s{number},3\n" for number in range(rows))
    assert suggested_for(tmp_path, "s{0..1999}.npy", {"data.csv": table}) == suggested


def test_a_list_that_has_the_class_folders_is_suggested(tmp_path):
    suggested = suggested_for(tmp_path, "{2,10}/a.jpg", {"classes.txt": "10\n2\n"})
    assert suggested == ["--labels dirs", "--classes in/classes.txt"]
