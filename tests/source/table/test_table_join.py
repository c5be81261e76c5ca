"""How a table's rows are matched to files, and how its columns become fields and labels."""

import json

import pytest

from harness import pack, refusal, samples, skipped, write_tree
from tables import JPEG, ROWS, by_file, delimited


@pytest.mark.parametrize(
    "spell",
    [
        lambda path, _: path.replace("/", "\\"),
        lambda path, _: f" ./{path} ",
        lambda path, _: path[2:],
        lambda path, _: path[:-4],
        lambda path, _: path[2:-4],
        lambda path, _: path.upper(),
        lambda path, _: f"photos/{path}",
        lambda path, root: f"{root}/{path}",
        lambda path, _: f"C:\\Users\\me\\pets\\{path}",
    ],
)
def test_a_cell_may_name_its_file_in_many_ways(join, photos, spell):
    found = join(
        delimited([["id", "which"], *([spell(row[0], photos), row[0]] for row in ROWS)]),
        "--path-column",
        "ID",
    )
    assert {path: json.loads(sample["json"])["which"] for path, sample in found.items()} == {
        row[0]: row[0] for row in ROWS
    }


def test_every_mismatch_is_reported_at_once(join, refuse, photos, output):
    write_tree(
        photos,
        {
            name: JPEG + name.encode()
            for name in ["x/twin.jpg", "y/twin.jpg", "y/same.jpg", "y/bare.jpg"]
        },
    )
    rows = [
        "path,label",
        "a.jpg,1",
        "gone.jpg,1",
        "a.jpg,2",
        "twin.jpg,1",
        "b.v2.jpg,1,2",
        "same.jpg,3.0",
        "same.jpg,3.0",
        ",5",
        "bare.jpg,",
    ]
    table = "\n".join(rows)
    expected = {
        "ambiguous_row": 1,
        "bad_row": 2,
        "no_file": 1,
        "no_label": 1,
        "no_row": 4,
        "repeated_row": 1,
    }
    message = refuse(table, "--column", "label=cls", "--max-skipped", "0")
    assert all(f"{count} {reason}" in message for reason, count in expected.items())

    assert join(table, "--column", "label=cls") == {"y/same.jpg": {"cls": b"3"}}
    assert join.result["skipped_by_reason"] == expected
    assert join.result["finding_counts"] == {"repeated_row": 1}
    messages = {line["path"]: line["message"] for line in skipped(output)}
    assert messages["gone.jpg"].startswith("line 3 of table.csv")
    assert messages["x/a.jpg"].startswith("line 2 of table.csv and line 4 of table.csv")


def test_repeated_rows_may_be_kept(join):
    table = "image,caption,n\na.jpg,one,1\na.jpg,two,2\n"
    assert join(table, "--column", "caption=txt", "--repeated-rows", "first") == {
        "x/a.jpg": {"txt": b"one", "json": b'{"n":"1"}'}
    }
    assert join(table, "--column", "caption=txt", "--repeated-rows", "all") == {
        "x/a.jpg": {"txt": b"one\ntwo", "json": b'[{"n":"1"},{"n":"2"}]'}
    }


def test_one_split_never_takes_the_rows_of_another(tmp_path, output):
    root = write_tree(
        tmp_path / "in",
        {name: JPEG + name.encode() for name in ["train/0.jpg", "val/0.jpg", "val/1.jpg"]},
    )
    both = b"train/0.jpg 1\ntrain/1.jpg 2\nval/0.jpg 3\n"
    pack(root / "val", output, "--table", "-", input=both)
    assert by_file(output) == {"val/0.jpg": {"cls": b"3"}}
    assert "no sample is left" in refusal(
        root / "val", output, "--overwrite", "--table", "-", input=both[:28], expect=1
    )
    write_tree(root, {"train/labels.txt": b"0.jpg 1\n1.jpg 2\n"})
    pack(root, output, "--overwrite", "--table", root / "train/labels.txt")
    assert by_file(output) == {"train/0.jpg": {"cls": b"1"}}


def test_labels_that_differ_only_in_their_typing_are_pointed_out(join):
    join("path,label\na.jpg,Sea lion\nb.v2.jpg,\uff53ea_lion.\n", "--column", "label=cls")
    assert join.result["finding_counts"] == {"similar_classes": 1}


def test_a_source_and_a_table_each_keep_to_the_split_that_they_are_named_for(tmp_path, output):
    names = ["train/images/1.jpg", "test/images/1.jpg", "test/images/2.jpg"]
    root = write_tree(tmp_path / "in", {name: JPEG + name.encode() for name in names})
    both = b"x/train/images/1.jpg 1\nx/train/images/2.jpg 2\nx/test/images/1.jpg 3\n"
    pack(root / "test/images", output, "--table", "-", input=both)
    assert by_file(output) == {"test/images/1.jpg": {"cls": b"3"}}
    options = ["--overwrite", "--table", "-"]
    assert "no sample" in refusal(root / "test/images", output, *options, input=both[:46], expect=1)
    write_tree(root, {"train.csv": b"id,label\n1,7\n2,8\n"})
    pack(
        root,
        output,
        "--overwrite",
        "--table",
        root / "train.csv",
        "--column",
        "label=cls",
        "--path-column",
        "id",
    )
    assert by_file(output) == {"train/images/1.jpg": {"cls": b"7"}}


def test_numbers_are_never_guessed_at(tmp_path, output):
    source = write_tree(tmp_path / "in", {f"{n}.jpg": JPEG for n in (1, 2, 3)})
    table = b"id,photo,label\n1,3,2\n2,1,0\n3,2,1\n"
    assert "--path-column" in refusal(source, output, "--table", "-", input=table, expect=2)
    (tmp_path / "coins").write_text("1 euro\n2 euro\n10 cent\n")
    options = ["--path-column", "photo", "--column", "label=cls", "--classes", tmp_path / "coins"]
    pack(source, output, "--table", "-", *options, input=table)
    assert {key: sample["cls"] for key, sample in samples(output).items()} == {
        "1": b"0",
        "2": b"1",
        "3": b"2",
    }


def test_a_class_file_numbers_a_tables_names(join, tmp_path):
    (tmp_path / "classes.txt").write_text("dog\nbird\n")
    assert join(
        delimited(),
        "--column",
        "label=cls",
        "--column",
        "*=-",
        "--classes",
        tmp_path / "classes.txt",
    ) == {"x/b.v2.jpg": {"cls": b"0"}}
    assert join.result["skipped_by_reason"] == {"unknown_class": 2}


def test_hugging_face_metadata_speaks_for_its_own_folder(tmp_path, output):
    names = ["train/0.jpg", "train/unlisted.jpg", "val/0.jpg", "test/0.jpg"]
    root = write_tree(tmp_path / "in", {name: JPEG + name.encode() for name in names})
    write_tree(
        root,
        {
            "train/metadata.csv": b"file_name,text\n0.jpg,t\n",
            "val/metadata.jsonl": b'{"file_name": "0.jpg", "text": "v"}\n',
        },
    )
    result = pack(root, output, "--splits", "dirs", "--column", "text=txt")
    assert by_file(output) == {
        "train/0.jpg": {"txt": b"t"},
        "val/0.jpg": {"txt": b"v"},
        "test/0.jpg": {},
    }
    assert result["skipped_by_reason"] == {"no_row": 1}
    assert pack(root, output, "--overwrite", "--exclude", "metadata.*")["fields"] == ["jpg"]
