"""The options that pack suggests for the layout of its sources."""

import re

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
        ("x/1.jpg x/2.jpg instances_train.json", ["--layout coco"]),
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
    assert "Suggestions for this layout: --table" in refusal(
        source, output, "--max-skipped", "0", expect=1
    )


def printed_suggestions(folder, *options):
    """The options that a real pack prints as suggestions, and its standard error."""
    result = run("shardpack", "pack", "in", "-o", "ds", *options, cwd=folder)
    listed = result.stdout.decode().partition("Suggestions for")[2].partition("Load it in")[0]
    return re.findall(r"^  (\S.*)", listed, re.M), result.stderr.decode()


@pytest.mark.parametrize(
    ("files", "printed", "in_a_warning"),
    [
        ("{a,b,c,d,e,f,g,h,i}/{1..3}.jpg", ["--labels dirs"], []),
        ("{cat,dog}/{1..3}.jpg", [], ["--labels dirs"]),
        ("{train,val}/{cat,dog}/{1..3}.jpg", ["--labels dirs"], ["--splits dirs"]),
        ("images/{1..3}.jpg labels/{1..3}.txt", [], ["in/images in/labels"]),
        ("{1..3}.jpg instances_train.json", ["--layout coco"], []),
        ("{1..3}.{jpg,txt}", [], []),
    ],
)
def test_a_real_pack_prints_the_suggestions_that_no_warning_gives(
    tmp_path, files, printed, in_a_warning
):
    assert sorted(suggested_for(tmp_path, files)) == sorted(printed + in_a_warning)
    shown, warnings = printed_suggestions(tmp_path)
    assert shown == printed
    assert all(options in warnings for options in in_a_warning)


def test_the_suggestions_after_a_real_pack_can_be_applied_as_it_says(tmp_path):
    write_layout(tmp_path / "in", "{a,b,c,d,e,f,g,h,i}/{1..3}.jpg")
    (options,), _ = printed_suggestions(tmp_path)
    assert printed_suggestions(tmp_path, *options.split(), "--overwrite") == ([], "")
    assert run("shardpack", "pack", "in", "-o", "other", "--quiet", cwd=tmp_path).stdout == b""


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
