"""Tables as datasets ship them: titles, aligned columns, odd paths, NaN and metadata files."""

import bz2
import json
import lzma

import pytest

from harness import pack, refusal, samples, write_tree


@pytest.fixture
def first_row(tmp_path, output):
    """Packs two files with a table, and gives what the first got from it."""

    def first_row(table, *options, names=("x/a.bin", "x/b.bin")):
        source = write_tree(tmp_path / "in", dict.fromkeys(names, b""))
        content = table.encode() if isinstance(table, str) else table
        first_row.result = pack(source, output, "--table", "-", *options, input=content)
        assert first_row.result["skipped"] == 0
        sample = min(samples(output).items())[1]
        rest = json.loads(sample.pop("json", "{}"))
        return rest | {field: data.decode() for field, data in sample.items() if field != "bin"}

    return first_row


TITLES = ["Export of 3 May", "File list", "Image list of May", "Name, date", "path;v2", "a|b|c"]


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize("header", ["file", "Bild"])
def test_a_title_never_decides_the_separator(first_row, title, header):
    rows = [[header, "text", "n"], ["a.bin", "A grey cat", "1"], ["b.bin", "A dog", "2"]]
    table = "\r\n".join([title, "", *("\t".join(f'"{c}"' for c in row) for row in rows)])
    assert first_row(table.encode("utf-16")) == {"text": "A grey cat", "n": "1"}


@pytest.mark.parametrize(
    ("table", "options", "expected"),
    [
        (
            "2\r\nBald Male Young \r\na.bin  1 -1  1\r\nb.bin -1 -1  1\r\n",
            "",
            {"Bald": "1", "Male": "-1", "Young": "1"},
        ),
        ("2\nimage_id x_1 y_1\na.bin    95  71\nb.bin     5 171\n", "", {"x_1": "95", "y_1": "71"}),
        (
            "image_id class_id path\n7 3 x/a.bin\n8 3 x/b.bin\n",
            "--column class_id=cls",
            {"image_id": "7", "cls": "3"},
        ),
        (
            "image_name item\tcolor\na.bin id_1 red\nb.bin id_2 tan\n",
            "",
            {"item": "id_1", "color": "red"},
        ),
        (
            "file    animal     n\na.bin   sea lion   1\nb.bin   eel        2\n",
            "",
            {"animal": "sea lion", "n": "1"},
        ),
        (
            '"file" "text"\n"1" "a.bin" "a cat"\n"2" "b.bin" "dog"\n',
            "",
            {"column1": "1", "text": "a cat"},
        ),
        (
            "a.bin 3 0.5 20\nb.bin 4 1.5 30\n",
            "--column 2=cls",
            {"cls": "3", "column3": "0.5", "column4": "20"},
        ),
        ("a.bin cat 5 6\nb.bin dog 7 8\n", "", {"column2": "cat", "column3": "5", "column4": "6"}),
        (
            "a.bin m/a.png 3\nb.bin m/b.png 4\n",
            "--path-column 1",
            {"column2": "m/a.png", "column3": "3"},
        ),
        ("1 x/a.bin\n2 x/b.bin\n", "", {"column1": "1"}),
        ("1 x/a.bin 5\n2 x/b.bin 6\n", "", {"column1": "1", "column3": "5"}),
        ("01 x/a.bin cat\n02 x/b.bin dog\n", "", {"column1": "01", "column3": "cat"}),
        ("x\xa0y\na.bin 1\xa0\xa02\nb.bin 3 4\n", "", {"x": "1", "y": "2"}),
        ("# file x y\na.bin 1 2\nb.bin 3 4\n", "", {"x": "1", "y": "2"}),
        ("file n text\na.bin 1 a red cat\nb.bin 2 dog\n", "", {"n": "1", "text": "a red cat"}),
        (
            "Bild   Tier  Farbe\n-----  ----  -----\na.bin  cat   red\nb.bin  dog   tan\n",
            "",
            {"Tier": "cat", "Farbe": "red"},
        ),
        ("a.bin cat train\nb.bin dog train\n", "--split-column 3", {"column2": "cat"}),
        ("a.bin cat train\nb.bin dog train\n", "", {"column2": "cat", "column3": "train"}),
        ("cat a.bin\ndog b.bin\n", "--separator space --path-column 2", {"column1": "cat"}),
        ("a 10 20 30\nb 11 21 31\n", "", {"column2": "10", "column3": "20", "column4": "30"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_spaces_may_separate_many_columns(first_row, table, options, expected):
    assert first_row(table, *options.split()) == expected
    assert "table_layout" in first_row.result["finding_counts"]


@pytest.mark.parametrize(
    ("table", "names", "expected"),
    [
        ("IMG 1.bin 3\nIMG 2.bin 4\n", ["IMG 1.bin", "IMG 2.bin"], {"cls": "3"}),
        ("1 a.bin 3\n2 b.bin 4\n", ["1 a.bin", "2 b.bin"], {"cls": "3"}),
        ("1 a.bin\n2 b.bin\n", ["1 a.bin", "2 b.bin"], {}),
        ("1 star/a.bin 0\n1 star/b.bin 0\n", ["1 star/a.bin", "1 star/b.bin"], {"cls": "0"}),
        ("path tags\na.bin 1 0 1\nb.bin 0 0 1\n", ["a.bin", "b.bin"], {"tags": "1 0 1"}),
        ("a.bin 1.000e+01\nb.bin 2E+00\n", ["a.bin", "b.bin"], {"cls": "10"}),
        ("Name: pets\na.bin 3\nb.bin 4\n", ["a.bin", "b.bin"], {"cls": "3"}),
        ("From pets.csv\na.bin 3\nb.bin 4\n", ["a.bin", "b.bin"], {"cls": "3"}),
        ("Pets, May, v2\nBild,n\na1,3\na2,4\n", ["a1.bin", "a2.bin"], {"n": "3"}),
        ("Pets, May\n\nBild,n\na1,3\na2,4\n", ["a1.bin", "a2.bin"], {"n": "3"}),
        (" file  | n\n-------+--\n a.bin | 3\n b.bin | 4\n", ["a.bin", "b.bin"], {"n": "3"}),
        ("```csv\nfile,n\na.bin,3\nb.bin,4\n```\n", ["a.bin", "b.bin"], {"n": "3"}),
        ("01 a.bin\n02 b.bin\n", ["01 a.bin", "02 b.bin"], {}),
        ("a.bin Boeing 707\nb.bin Boeing 727\n", ["a.bin", "b.bin"], {"label": "Boeing 707"}),
        ("file text\na.bin a cat\nb.bin a dog\n", ["a.bin", "b.bin"], {"text": "a cat"}),
        ("File list of May\na.bin 3\nb.bin 4\n", ["a.bin", "b.bin"], {"cls": "3"}),
        (
            "File list\na.bin\t3\tx\nb.bin\t4\ty\n",
            ["a.bin", "b.bin"],
            {"column2": "3", "column3": "x"},
        ),
        ("/a/x/1.bin 3\n/b/y/1.bin 4\n", ["a/x/1.bin", "b/y/1.bin"], {"cls": "3"}),
        ("\\a\\1.bin 3\n\\a\\2.bin 4\n", ["big/a/1.bin", "big/a/2.bin"], {"cls": "3"}),
        (",file,n\n0,1.bin,5\n1,0.bin,6\n", ["0.bin", "1.bin"], {"column1": "1", "n": "6"}),
        (",0,1\n0,1.bin,5\n1,0.bin,6\n", ["0.bin", "1.bin"], {"column1": "1", "1": "6"}),
        (",n\n0.bin,5\n1.bin,6\n", ["0.bin", "1.bin"], {"n": "5"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_paths_and_labels_are_not_cut_in_the_wrong_place(first_row, table, names, expected):
    assert first_row(table, names=names) == expected
    has_header = table.startswith(("path ", "file "))
    assert set(first_row.result["finding_counts"]) == ({"table_layout"} if has_header else set())


def test_a_word_before_the_path_needs_the_option_that_the_refusal_names(first_row, tmp_path):
    names = ["a red cat.bin", "dog.bin"]
    table = b"7 a red cat.bin\n3 dog.bin\n"
    assert first_row(table, "--path-column", "2", names=names) == {"column1": "7"}
    message = refusal(tmp_path / "in", tmp_path / "other", "--table", "-", input=table, expect=1)
    assert "--path-column 2" in message


def test_the_text_of_a_list_is_the_rest_of_its_line(first_row):
    assert first_row("a.bin 1 0\nb.bin 0 1\n", "--column", "2=txt") == {"txt": "1 0"}


@pytest.mark.parametrize(
    "table",
    [
        "x y\na.bin 1\nb.bin 2 3\nc.bin 4 5\n",
        "file   x  y\na.bin     p\nb.bin  2  3\nc.bin  q  r\n",
    ],
)
def test_an_aligned_row_that_lacks_a_cell_is_skipped(tmp_path, output, table):
    source = write_tree(tmp_path / "in", dict.fromkeys(["a.bin", "b.bin", "c.bin"], b""))
    result = pack(source, output, "--table", "-", input=table.encode())
    assert result["skipped_by_reason"] == {"bad_row": 1, "no_row": 1}
    assert json.loads(samples(output)["b"]["json"]) == {"x": "2", "y": "3"}


def test_an_empty_list_of_files_is_blamed(tmp_path, output):
    source = write_tree(tmp_path / "in", {"a.bin": b""})
    assert "list of files is empty" in refusal(
        source, output, "--files-from", "-", input=b"\n", expect=1
    )


def test_several_numbers_do_not_become_one_class_in_silence(first_row):
    first_row("a.bin 3 4\nb.bin 5 6 7\n", "--column", "label=cls")
    assert "several_labels" in first_row.result["finding_counts"]


@pytest.mark.parametrize("form", ["list", "lines", "coco"])
def test_nan_and_infinity_are_kept_as_python_wrote_them(tmp_path, output, form):
    values = [float("nan"), float("inf"), 'NaN \\" Infinity', -float("inf"), -1] * 3000
    row = {"id": 1, "file_name": "a.bin", "x": values}
    text = json.dumps({"list": [row], "lines": row, "coco": {"images": [row]}}[form])
    source = write_tree(tmp_path / "in", {"a.bin": b""})
    pack(source, output, "--coco" if form == "coco" else "--table", "-", input=text.encode())
    assert json.dumps(values, separators=",:").encode() in samples(output)["a"]["json"]


def test_nan_is_no_label_and_no_caption(tmp_path, output):
    source = write_tree(tmp_path / "in", {"a.bin": b"", "b.bin": b""})
    rows = b'{"file":"a.bin","y":NaN,"t":"x"}\n{"file":"b.bin","y":2.0,"t":NaN}\n'
    options = ["--table", "-", "--column", "y=cls", "--column", "t=txt"]
    assert pack(source, output, *options, input=rows)["skipped_by_reason"] == {"no_label": 1}
    assert samples(output) == {"b": {"bin": b"", "cls": b"2"}}


@pytest.mark.parametrize("names", ["abcdef", "abcdefghijklmnopqrstuvwxyz0123456789"])
def test_short_names_that_end_in_nuls_are_not_utf16(tmp_path, output, names):
    source = write_tree(tmp_path / "in", dict.fromkeys(names, b"x"))
    listing = "".join(f"{name}\0" for name in names).encode()
    assert pack(source, output, "--files-from", "-", input=listing)["samples"] == len(names)


@pytest.mark.parametrize(
    ("encoding", "text"), [("gbk", "一只猫在沙发上"), ("shift_jis", "猫、ソファの上")]
)
def test_an_asian_encoding_is_asked_for(first_row, tmp_path, encoding, text):
    table = f"file,text\na.bin,{text}\nb.bin,{text}\n".encode(encoding)
    assert first_row(table, "--encoding", encoding) == {"text": text}
    assert "--encoding" in refusal(
        tmp_path / "in", tmp_path / "other", "--table", "-", input=table, expect=1
    )


def test_a_share_of_skipped_samples_counts_rows_too(tmp_path, output):
    source = write_tree(tmp_path / "in", {"0.bin": b""})
    rows = "".join(f"{n}.bin 1\n" for n in range(200)).encode()
    assert pack(source, output, "--table", "-", "--max-skipped", "100%", input=rows)["samples"] == 1


@pytest.mark.parametrize(
    ("header", "options", "is_read", "warns"),
    [
        ("image_file_name,other", "", True, False),
        ("file_name,mask_file_name", "", True, True),
        ("left_file_name,right_file_name", "", False, True),
        ("left_file_name,right_file_name", "--path-column left_file_name", True, False),
    ],
)
def test_metadata_may_have_other_columns_of_files(
    tmp_path, output, header, options, is_read, warns
):
    files = {"a.bin": b"", "metadata.csv": f"{header}\na.bin,b.bin\n".encode()}
    result = pack(write_tree(tmp_path / "in", files), output, *options.split())
    assert ("json" in samples(output)["a"]) == is_read
    assert ("file_columns" in result["finding_counts"]) == warns


@pytest.mark.parametrize("separator", ";,\t ")
@pytest.mark.parametrize("names", [("Roi.X1", "Roi.Y1"), ("box.x", "mid.x")])
@pytest.mark.parametrize("first", ["Filename", "Bild"])
def test_a_header_may_have_dots(first_row, separator, names, first):
    table = f"{first} {names[0]} {names[1]} y\na.bin 5 6 3\nb.bin 7 8 4\n".replace(" ", separator)
    assert first_row(table, "--column", "y=cls") == {names[0]: "5", names[1]: "6", "cls": "3"}


@pytest.mark.parametrize(
    ("table", "options"),
    [
        ("101 Cessna 172\n102 A300\n", ""),
        ("image label\n101 Cessna 172\n102 Fokker F\n", ""),
        ("101 Cessna 172\n102 Boeing 707\n", "--path-column 1"),
        ("image label\n101 Cessna 172\n102 Boeing 707\n", "--path-column 1"),
        ("101 Cessna 172\n" * 300 + "102 A300\n", ""),
    ],
    ids=range(5),
)
def test_a_label_after_an_id_may_end_in_a_number(first_row, table, options):
    options = ["--column", "label=txt", *options.split()]
    assert first_row(table, *options, names=["101.bin", "102.bin"]) == {"txt": "Cessna 172"}


def test_a_stem_with_spaces_may_precede_a_number(first_row):
    assert first_row("01 x 3\n02 y 4\n", names=["01 x.bin", "02 y.bin"]) == {"cls": "3"}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (r'"\"Hi\""', '"x"', '"Hi"'),
        (r'"5\""', '"x"', '5"'),
        (r'"a\\b"', r'"5\""', "a\\b"),
        (r'"a\\b"', '"x"', r"a\\b"),
        (r'"C:\dir\"', '"x"', "C:\\dir\\"),
        (r'"a\""b"', '"x"', r"a\"b"),
    ],
)
def test_backslashes_escape_only_where_the_quotes_need_it(first_row, first, second, expected):
    table = f"a.bin, {first}\r\nb.bin, {second}\r\n"
    assert first_row(table, "--column", "label=txt") == {"txt": expected}


def test_the_only_list_of_files_in_an_object_is_the_table(first_row):
    rows = [{"n": 1, "img_path": "a.bin"}, {"n": 2, "img_path": "b.bin"}]
    table = {"metainfo": {"task": "x"}, "tags": [{"id": 1}], "data_list": rows}
    assert first_row(json.dumps(table)) == {"n": 1}


@pytest.mark.parametrize("module", [bz2, lzma])
def test_a_compressed_table_may_come_from_a_pipe(tmp_path, output, module):
    source = write_tree(tmp_path / "in", {"a.bin": b""})
    table = module.compress(b"a.bin 1\n")
    assert pack(source, output, "--table", "-", input=table)["fields"] == ["bin", "cls"]


@pytest.mark.parametrize(
    ("labels", "warns"),
    [
        (["cat", "cat|dog"], True),
        (["cat", "cat,dog"], True),
        (["dog", "cat; dog"], True),
        (["['cat']", "['cat', 'dog']"], True),
        (["scab", "rust", "scab rust"], True),
        (["clear primary", "clear primary water"], True),
        (["Bark,Dog,Animal", "Meow,Cat,Animal", "Rain,Water"], True),
        (["Lyon, France", "Paris, France"], False),
        (["good", "very good", "bad", "very bad"], False),
        (["tench, Tinca tinca", "tiger", "tiger shark"], False),
        (["baseball", "bat", "baseball bat", "sea lion", "hot dog"], False),
        (["|", ","], False),
    ],
)
def test_combined_labels_do_not_become_classes_in_silence(first_row, labels, warns):
    names = [f"{n}.bin" for n in range(len(labels))]
    rows = [{"file": name, "y": label} for name, label in zip(names, labels, strict=True)]
    first_row(json.dumps(rows), "--column", "y=cls", names=names)
    assert ("several_labels" in first_row.result["finding_counts"]) == warns


def test_rows_may_be_numbered_after_the_name(first_row):
    table = "a.bin#0\tA cat, grey .\na.bin#1\tA pet .\nb.bin#0\tA dog .\n"
    options = ["--column", "label=txt", "--repeated-rows", "all"]
    assert first_row(table, *options) == {"txt": "A cat, grey .\nA pet ."}


def test_labels_may_be_codes_of_the_class_list(first_row, tmp_path):
    write_tree(tmp_path, {"c.csv": b'index,mid,display_name\n0,/m/09x,"Speech"\n1,/m/05z,"Dog"\n'})
    table = (
        "# Made in May\n# ids=2, rows=2, labels=2\n# YTID, start, labels\n"
        'a, 30.0, "/m/05z"\nb, 0.0, "/m/09x"\n'
    )
    options = ["--column", "labels=cls", "--classes", tmp_path / "c.csv"]
    assert first_row(table, *options) == {"start": "30.0", "cls": "1"}


@pytest.mark.parametrize(("options", "status"), [([], 2), (["--path-column", "youtube_id"], 1)])
def test_a_part_of_a_name_is_refused_with_the_reason(tmp_path, output, options, status):
    source = write_tree(tmp_path / "in", {"xy_000010_000020.bin": b""})
    table = b"label,youtube_id,time_start,time_end\nrun,xy,10,20\n"
    message = refusal(source, output, "--table", "-", *options, input=table, expect=status)
    assert "whole name, with or without the extension" in message
    assert "xy_000010_000020" in message


@pytest.mark.parametrize(
    ("header", "options", "code"),
    [
        ("Pet photos", "", "guessed_header"),
        ("Bild Tier", "--path-column Bild", "table_layout"),
        ("File list", "", "table_layout"),
    ],
)
def test_a_title_is_not_taken_for_the_header_in_silence(first_row, header, options, code):
    first_row(f"{header}\na.bin 3\nb.bin 4\n", *options.split())
    assert set(first_row.result["finding_counts"]) == {code}


@pytest.mark.parametrize(
    ("table", "warns"),
    [
        ("Pet photos,spring\nBild,Tier\nowl.bin,x\nelk.bin,y", True),
        ("Pet photos,spring\nBild,Tier\nowl,x\nelk,y", True),
        ("Name,Pets of 2024\nfilename,label\nowl.bin,x\nelk.bin,y", True),
        ("File,list of pets\nBild,Tier\nowl.bin,x\nelk.bin,y", True),
        ("Bild,Tier\nowl,x\nelk,y", False),
        ("path,label\nowl,x\nelk,y", False),
        ("name,label\nlost,z\nowl,x\nelk,y", False),
        ("Bild,Tier\nlost.bin,z\nowl.bin,x\nelk.bin,y", False),
    ],
)
def test_a_title_as_wide_as_the_header_is_warned_of(tmp_path, output, table, warns):
    source = write_tree(tmp_path / "in", {"owl.bin": b"", "elk.bin": b""})
    result = pack(source, output, "--table", "-", input=table.encode())
    assert ("guessed_header" in result["finding_counts"]) == warns


@pytest.mark.parametrize("label", ["[3]", '["3"]', "[ 3.0 ]", '"[3]"'])
def test_a_list_of_one_number_is_that_label(first_row, label):
    table = f'{{"path": "a.bin", "y": {label}}}\n{{"path": "b.bin", "y": [7]}}\n'
    assert first_row(table, "--column", "y=cls", "--strict") == {"cls": "3"}


def test_lists_of_one_and_of_several_numbers_are_refused(tmp_path, output):
    source = write_tree(tmp_path / "in", {"a.bin": b"", "b.bin": b""})
    table = b'[{"path": "a.bin", "y": [3]}, {"path": "b.bin", "y": [1, 7]}]'
    options = ["--table", "-", "--column", "y=cls"]
    assert "as txt" in refusal(source, output, *options, input=table, expect=1)


def test_a_first_row_is_not_taken_for_the_header_in_silence(tmp_path, output):
    source = write_tree(tmp_path / "in", {"bear.bin": b"", "swan.bin": b""})
    result = pack(source, output, "--table", "-", input=b"bear\nswan\n")
    assert "guessed_header" in result["finding_counts"]


@pytest.mark.parametrize(
    ("cells", "warns"), [(("Base Set", "Jungle"), False), ("12", True), (("train", "x1y"), True)]
)
def test_a_column_named_set_may_hold_free_text(first_row, cells, warns):
    first_row(f"file,set\na.bin,{cells[0]}\nb.bin,{cells[1]}\n")
    assert ("merged_table_splits" in first_row.result["finding_counts"]) == warns


@pytest.mark.parametrize(("other", "warns"), [('"Hello there', True), ('"Hello\tthere"', False)])
def test_quotes_that_seem_to_be_text_are_not_removed_in_silence(first_row, other, warns):
    table = f'path\tsentence\na.bin\t"Stop!"\nb.bin\t{other}\n'
    assert first_row(table) == {"sentence": "Stop!"}
    assert ("table_layout" in first_row.result["finding_counts"]) == warns
    if warns:
        assert first_row(table, "--quotes", "text", "--overwrite") == {"sentence": '"Stop!"'}


def test_columns_of_words_are_split_at_spaces_on_request(first_row):
    table = "LA_0079 T_10 - A01 spoof\nLA_0080 T_11 - - bonafide\n"
    row = first_row(table, "--path-column", "2", names=("T_10.bin", "T_11.bin"))
    assert list(row.values()) == ["LA_0079", "-", "A01", "spoof"]
