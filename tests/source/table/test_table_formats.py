"""Tables, Hugging Face's metadata and COCO files, joined to the files."""

import csv
import io
import json
import random

import pytest

from harness import pack, refusal, samples, skipped, write_tree
from images import tiny

JPEG = tiny("JPEG")
HEADER = ["path", "caption", "label", "code"]
ROWS = [
    ["x/a.jpg", 'a café, "au lait"; 5 €', "cat", "0001"],
    ["x/b.v2.jpg", "two\nlines", "dog", "NA"],
    ["y/c d.jpg", "", "cat", "1.10"],
]
COLUMNS = ["--column", "caption=txt", "--column", "label=cls"]


@pytest.fixture
def photos(tmp_path):
    return write_tree(tmp_path / "photos", {row[0]: JPEG + row[0].encode() for row in ROWS})


@pytest.fixture
def join(tmp_path, photos, output):
    """Packs with a table, and gives what each file got besides its picture."""

    def join(content, *options, name="table.csv"):
        table = tmp_path / name
        table.write_bytes(content.encode() if isinstance(content, str) else content)
        join.result = pack(photos, output, "--table", table, "--overwrite", *options)
        return by_file(output)

    return join


@pytest.fixture
def refuse(tmp_path, photos, output):
    def refuse(content, *options, expect=1):
        (tmp_path / "table.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        message = refusal(
            photos, output, "--table", tmp_path / "table.csv", *options, expect=expect
        )
        assert not output.exists()
        return message

    return refuse


def by_file(dataset):
    return {
        sample.pop("jpg").removeprefix(JPEG).decode(): sample
        for sample in samples(dataset).values()
    }


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def records():
    return [dict(zip(HEADER, row, strict=True)) for row in ROWS]


SAVED_AS = {
    "plain": delimited(),
    "no final break": delimited()[:-1],
    "mark": "\ufeff" + delimited(),
    "utf-16": delimited(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 without a mark": delimited().encode("utf-16-be"),
    "utf-32": delimited().encode("utf-32"),
    "windows": delimited(delimiter=";").replace("\n", "\r\n").encode("cp1252"),
    "old mac": delimited().replace("\n", "\r"),
    "pipes": delimited(delimiter="|"),
    "all quoted": delimited(quoting=csv.QUOTE_ALL),
    "padded": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "sep line": "sep=;\r\n" + delimited(delimiter=";"),
    "blank rows": "\n\n" + delimited([HEADER, [], ROWS[0], [""] * 4, *ROWS[1:], [], [" "]]),
    "title": "Export of 3 Jan, by hand\n\n" + delimited(delimiter=";"),
    "padded title": delimited([["Name", "Pets", "", ""], [""] * 4, HEADER, *ROWS]),
    "empty last column": delimited([[*row, ""] for row in (HEADER, *ROWS)]),
    "header in capitals": delimited([[" PATH", "Caption ", "LABEL", "code"], *ROWS]),
    "header again": delimited() + delimited([HEADER]),
    "unknown path column": delimited([["Bild", *HEADER[1:]], *ROWS]),
    "path last": delimited([row[1:] + row[:1] for row in (["where", *HEADER[1:]], *ROWS)]),
    "json": json.dumps(records(), indent=2),
    "json lines": "\r\n\r\n".join(map(json.dumps, records())).encode("utf-8-sig"),
    "json in a wrapper": json.dumps({"version": [1], "data": records()}),
    "json by path": json.dumps({row.pop("path"): row for row in records()}),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_gives_the_same_however_it_was_saved(join, form):
    assert join(SAVED_AS[form], *COLUMNS) == {
        path: {
            "txt": caption.encode(),
            "cls": b"%d" % (label == "dog"),
            "json": b'{"code":"%s"}' % code.encode(),
        }
        for path, caption, label, code in ROWS
    }
    assert (join.result["classes"], join.result["skipped"]) == (["cat", "dog"], 0)
    assert ("guessed_encoding" in join.result["finding_counts"]) == (form == "windows")


@pytest.mark.parametrize("seed", range(3))
def test_any_cells_that_python_writes_come_back(tmp_path, output, seed):
    dice = random.Random(seed)

    def cell():
        return "".join(dice.choices('ab ,;\t|"\\\né€😀', k=dice.choice([0, 1, 5, 5, 5, 9000])))

    rows = {f"{n}": [cell(), cell()] for n in range(300)}
    source = write_tree(tmp_path / "in", {f"{key}.bin": b"" for key in rows})
    lines = [["file", "a", "b"], *([f"{key}.bin", *cells] for key, cells in rows.items())]
    table = delimited(lines, delimiter=",;\t"[seed]).encode()
    pack(source, output, "--table", "-", "--column", "a=txt", "--memory", "32M", input=table)
    assert {
        key: [s["txt"].decode(), json.loads(s["json"])["b"]] for key, s in samples(output).items()
    } == rows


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


@pytest.mark.parametrize("separator", [" ", "\t", ",", "   "])
def test_a_list_of_paths_and_numbers_gives_labels(join, separator):
    found = join("".join(f"{row[0]}{separator}00{n}\r\n" for n, row in enumerate(ROWS)))
    assert found == {row[0]: {"cls": b"00%d" % n} for n, row in enumerate(ROWS)}


def test_a_list_may_have_captions_and_a_table_no_header(join):
    assert join("a.jpg a cat, asleep\nb.v2.jpg dog\n", "--column", "label=txt") == {
        "x/a.jpg": {"txt": b"a cat, asleep"},
        "x/b.v2.jpg": {"txt": b"dog"},
    }
    assert join('b.v2|"No" he said|x\n', "--column", "2=txt") == {
        "x/b.v2.jpg": {"txt": b'"No" he said', "json": b'{"column3":"x"}'}
    }


def test_json_values_keep_their_types_and_spelling(join):
    rest = '"n":1.10,"big":123456789012345678901234567890,"no":null,'
    rest += '"deep":{"a":[1,{"b":"é\\n"}],"c":[]}'
    found = join(
        f'{{"file":"a.jpg","label":7,"box":[1, 2e3],{rest}}}',
        "--column",
        "label=cls",
        "--column",
        "box=box.json",
    )
    assert found == {
        "x/a.jpg": {"cls": b"7", "box.json": b"[1,2e3]", "json": b"{%s}" % rest.encode()}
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


@pytest.mark.parametrize(
    ("content", "options", "code", "words"),
    [
        ("path,label\na.jpg,1\nb.v2.jpg,NA\n", "--column label=cls", 1, "'NA' in line 3"),
        ("path,text\na.jpg,x\n", "--column caption=txt", 2, "its columns are path, text"),
        ("path,a,a\na.jpg,1,2\n", "", 1, "two columns are named 'a'"),
        ("left,right\na.jpg,b.v2.jpg\n", "", 2, "--path-column"),
        ("one,two\nfoo,bar\n", "", 2, "no column names"),
        ('path,text\na.jpg,x\nb.v2.jpg,"cut', "", 1, "line 3: a quote"),
        ("path,text\na.jpg,é\n".encode() + b"b.v2.jpg,\xe9\n", "", 1, "line 3 is not UTF-8"),
        ("path,text\na.jpg,x\n", "--encoding klingon", 2, "no encoding"),
        ("path,text\na.jpg,x\n", "--column text=jpg", 1, "both would be the field jpg"),
        ("path,text\n", "", 1, "no rows"),
        ("", "", 1, "no rows"),
        (b"PK\3\4", "", 1, "save the table as CSV"),
        ('{"file":"a.jpg"}\n{"file":"b.v2.jpg",', "", 1, "record 2"),
        ('{"images":[{"file_name":"a.jpg"}],"annotations":[{}]}', "", 1, "--coco"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_ambiguous_or_broken_is_refused_with_the_cause(
    refuse, content, options, code, words
):
    assert words in refuse(content, *options.split(), expect=code)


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


@pytest.mark.parametrize("separator", "\t|,")
def test_a_quote_that_is_text_swallows_no_row(join, separator):
    captions = ['"I will go', "plain", 'and then home."']
    lines = [
        ["who", "path", "text"],
        *(["x", r[0], c] for r, c in zip(ROWS, captions, strict=True)),
    ]
    found = join("\n".join(map(separator.join, lines)), "--column", "text=txt")
    assert [found[row[0]]["txt"].decode() for row in ROWS] == captions
    found = join(
        f'path{separator}text\na.jpg{separator}"Stop!"', "--column", "text=txt", "--quotes", "text"
    )
    assert found["x/a.jpg"]["txt"] == b'"Stop!"'


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Photo,Class Name\n1.jpg,a b\n2.jpg,c\n3.jpg,d\n", {"Class Name": "a b"}),
        ("filename,Sepal.Length\n1.jpg,5.1\n2.jpg,4\n3.jpg,4\n", {"Sepal.Length": "5.1"}),
        ("file.name,class\n1.jpg,x\n2.jpg,y\n3.jpg,z\n", {"class": "x"}),
        ("1,a cup\n2,key\n3,a blurry image\n", {"label": "a cup"}),
        ("x,1.jpg\ny,2.jpg\nz,3.jpg\n", {"label": "x"}),
        ("1 NORTHANGER ABBEY\n2 BY HER\n3 A FILE\n", {"label": "NORTHANGER ABBEY"}),
    ],
)
def test_headers_and_rows_are_not_taken_for_each_other(tmp_path, output, table, expected):
    source = write_tree(tmp_path / "in", {f"{n}.jpg": JPEG for n in (1, 2, 3)})
    assert pack(source, output, "--table", "-", input=table.encode())["skipped"] == 0
    assert json.loads(samples(output)["1"]["json"]) == expected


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


def test_a_short_row_is_told_and_a_dry_run_shows_the_columns(join):
    join("path,a,b\na.jpg,1\n", "--column", "a=txt", "--dry-run")
    messages = {finding["code"]: finding["message"] for finding in join.result["findings"]}
    assert messages["short_row"].startswith("line 2 of table.csv")
    assert (
        messages["columns"]
        == "the column 'path' names the files; 'a' is the field txt; the others go to json"
    )


def test_an_encoding_can_be_named(join):
    found = join(
        "path,text\na.jpg,写真\n".encode("shift_jis"),
        "--encoding",
        "shift_jis",
        "--column",
        "text=txt",
    )
    assert found == {"x/a.jpg": {"txt": "写真".encode()}}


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


COCO = {
    "annotations": [
        {"id": 1, "image_id": 20.0, "category_id": 2, "bbox": [1.5, 2, 3, 4]},
        {"id": 2, "image_id": 99, "category_id": 1},
        {"id": 3, "image_id": 20, "category_id": 2, "segmentation": {"counts": "a\\b"}},
    ],
    "info": {"year": 2017, "nested": [{"id": 1}]},
    "images": [
        {"id": 20, "file_name": "a.jpg"},
        {"id": 3, "file_name": "x/b.v2.jpg"},
        {"id": 4, "file_name": "gone.jpg"},
    ],
    "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
}


def test_coco_gives_each_image_its_annotations(tmp_path, photos, output):
    (tmp_path / "coco.json").write_text(json.dumps(COCO))
    result = pack(photos, output, "--coco", tmp_path / "coco.json")
    assert {path: json.loads(sample["json"]) for path, sample in by_file(output).items()} == {
        "x/a.jpg": {
            "image": COCO["images"][0],
            "annotations": COCO["annotations"][::2],
            "categories": COCO["categories"][1:],
        },
        "x/b.v2.jpg": {"image": COCO["images"][1], "annotations": [], "categories": []},
    }
    assert result["skipped_by_reason"] == {"bad_row": 1, "no_file": 1, "no_row": 1}
    assert "misalign" in refusal(
        photos, output, "--overwrite", "--coco", tmp_path / "coco.json", "--resize", "4", expect=2
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps(COCO)[:-30], "not valid JSON"),
        (json.dumps(COCO).replace('"id": 3, "file', '"id": 20, "file'), "both have the id 20"),
        ('[{"file_name": "a.jpg"}]', "no COCO file"),
    ],
    ids=["cut", "one id twice", "a list"],
)
def test_a_broken_coco_file_is_refused(photos, output, text, words):
    assert words in refusal(photos, output, "--coco", "-", input=text.encode(), expect=1)


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_last_column_that_is_sometimes_empty(join, separator, quoting):
    rows = [[path, label, "" if path.endswith("a.jpg") else "x"] for path, _, label, _ in ROWS]
    csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting).writerows(
        [["path", "label", "note"], *rows]
    )
    join(text.getvalue(), "--column", "label=cls")
    assert (join.result["samples"], join.result["classes"]) == (3, ["cat", "dog"])
