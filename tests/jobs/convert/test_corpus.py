"""Converting JSON Lines and CSV files, with each row as a sample."""

import csv
import gzip
import io
import json
import lzma
import random

import openpyxl
import pytest

from harness import convert, keys, report, samples, skipped, write_tree
from http_mock import WebMock
from tables import JPEG, delimited


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def warned(result):
    """Without the warnings about the output, which missing values cause in any format."""
    codes = {found["code"] for found in result["findings"] if found["severity"] == "warning"}
    return codes - {"mixed_fields", "reader_changes_value"}


@pytest.fixture
def rows_of(tmp_path, output):
    """Converts one file, and gives the fields of its samples as text, in their order."""

    def rows_of(name, content, *options):
        write_tree(tmp_path, {name: content.encode() if isinstance(content, str) else content})
        rows_of.result = convert(tmp_path / name, output, "--overwrite", *options)
        found = samples(output)
        return [{f: value.decode() for f, value in found[key].items()} for key in keys(output)]

    return rows_of


def test_rows_get_the_keys_and_fields_of_parquet_rows(rows_of, output):
    rows = [
        {"text": "é\r\n", "label": 1, "URL": "7", "score": 1, "meta": {"a": [1]}, "ok": True},
        {},
        {"text": "", "label": None, "score": 0.5, "meta": float("nan")},
    ]
    first = {"txt": "é\r\n", "cls": "1", "url.txt": "7", "score.json": "1"}
    assert rows_of("my.corpus.jsonl", lines(rows)) == [
        first | {"meta.json": '{"a":[1]}', "ok.json": "true"},
        {"txt": "", "score.json": "0.5"},
    ]
    assert keys(output) == ["my_corpus/00000000", "my_corpus/00000002"]
    assert [skip["reason"] for skip in skipped(output)] == ["empty_row"]
    assert warned(rows_of.result) == set()
    assert report("shardcheck", output)["ok"]


def test_an_integer_of_more_than_64_bits_stays_json(rows_of):
    row = {"id": 10**30, "hash": 2**64 - 1, "low": -(2**63), "limit": float("-inf")}
    assert rows_of("a.jsonl", lines([row])) == [
        {
            "id.json": str(10**30),
            "hash.cls": str(2**64 - 1),
            "low.cls": str(-(2**63)),
            "limit.json": "-Infinity",
        }
    ]


def test_the_same_rows_give_the_same_samples_in_every_format(rows_of):
    table = [["text", "label", "score"], ['a, "b"\nc', 0, 0.5], ["42", 1, 2]]
    rows = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    book, workbook = openpyxl.Workbook(), io.BytesIO()
    for row in table:
        book.active.append(row)
    book.save(workbook)
    files = {
        "a.jsonl.xz": lzma.compress(lines(rows)),
        "a.json": json.dumps(rows, indent=1),
        "list.jsonl": json.dumps(rows),
        "a.dump": lines(rows),
        "a.csv.gz": gzip.compress(delimited(table).encode("utf-8-sig")),
        "a.csv": delimited(table, delimiter=";", lineterminator="\r\n"),
        "a.tsv": delimited(table, delimiter="\t").encode("utf-16"),
        "a.xlsx": workbook.getvalue(),
    }
    for name, content in files.items():
        assert rows_of(name, content) == [
            {"txt": 'a, "b"\nc', "cls": "0", "score.json": "0.5"},
            {"txt": "42", "cls": "1", "score.json": "2"},
        ], name
        assert warned(rows_of.result) == set(), name


def test_a_type_comes_from_all_rows_of_all_files(tmp_path, output):
    early = b"txt,zip,size,label\n" + b"1,1,1,1\n" * 2000
    files = {"a.csv": early, "b.csv": b"txt,zip,size,label\nhi,007,1e3,NA\n"}
    result = convert(write_tree(tmp_path / "in", files) / "*.csv", output)
    assert result["fields"] == ["label.txt", "size.json", "txt", "zip.txt"]
    (mixed,) = (found for found in result["findings"] if found["code"] == "mixed_types")
    assert "label" in mixed["message"]


@pytest.mark.parametrize(
    ("name", "content", "texts", "codes"),
    [
        ("a.csv", "text\na; b\n---\ntext\nc; d\n", ["a; b", "---", "text", "c; d"], set()),
        ("a.csv", "text,n\na,b\nc,file\nsee x.jpg,d\n", ["a", "c", "see x.jpg"], set()),
        ("a.csv", "text,n\na,1\n\ntext,n\nb,2\n", ["a", "b"], set()),
        ("a.csv", "Reviews,\n,\ntext,n\na,1\n", ["a"], {"guessed_header"}),
        ("a.csv", "text,n\na,1\nb", ["a", "b"], {"short_row"}),
        ("a.tsv", 'n\ttext\n1\t"a\n2\tb\n3\tc"\n', ['"a', "b", 'c"'], set()),
    ],
)
def test_no_row_of_text_is_taken_for_layout(rows_of, name, content, texts, codes):
    assert [row["txt"] for row in rows_of(name, content)] == texts
    assert warned(rows_of.result) == codes


@pytest.mark.parametrize("label", ["3", "ham"])
def test_a_first_row_that_is_no_header_is_kept(rows_of, label):
    rows = rows_of("a.csv", f"{label},Hello\n{label},World\n")
    assert [row["column2.txt"] for row in rows] == ["Hello", "World"]
    assert warned(rows_of.result) == {"guessed_header"}


def test_the_options_for_tables_apply(rows_of):
    options = ["--separator", "bar", "--quotes", "text", "--encoding", "shift_jis"]
    content = '__key__|text\n7|"猫"\n'.encode("shift_jis")
    assert rows_of("a.csv", content, *options) == [{"txt": '"猫"'}]
    assert rows_of.result["findings"] == []


@pytest.mark.parametrize(
    ("name", "content", "code", "words"),
    [
        ("a.jsonl", b'{"a": 1}\n\n{"a": 2}\n{"a": \n{"a": 4}\n', 1, "line 4 is not valid JSON"),
        ("a.jsonl", b'{"a": 1}\n{"a": "cu', 1, "line 2 is not valid JSON"),
        ("a.csv", b'text,n\n"a\nb",1\nc,d,2\n', 1, "line 4: the row has more cells"),
        ("a.csv", b"text\na, b\nc, d\ne, f\n", 1, "line 2: the row has more cells"),
        ("a.jsonl.gz", gzip.compress(b'{"a": 1}\n')[:-2], 1, "damaged"),
        ("a.jsonl", b"", 1, "no sample"),
        ("a.json", b'{"data": [{"a": 1}]}', 2, "JSON Lines"),
    ],
    ids=range(7),
)
def test_a_malformed_file_is_an_error(tmp_path, output, name, content, code, words):
    write_tree(tmp_path, {name: content})
    assert words in convert(tmp_path / name, output, expect=code)["error"]
    assert not output.exists()


def test_a_series_has_its_splits_and_no_gaps(tmp_path, output):
    names = [f"en/c4-train.{n:05}-of-00003.json.gz" for n in range(3)]
    names.append("en/c4-validation.00000-of-00001.json.gz")
    files = {name: gzip.compress(lines([{"text": name}])) for name in names}
    source = write_tree(tmp_path / "c4", files | {"README.md": b""})
    for named in (source, source / "en/*", [source / "README.md", *(source / n for n in names)]):
        assert warned(convert(named, output, "--overwrite")) == set()
        assert len(samples(output, "train")) == 3
        assert list(samples(output, "val")) == ["c4-validation/00000000"]
    (source / names[1]).unlink()
    error = convert(source, output, "--overwrite", expect=1)["error"]
    assert names[1] in error
    assert "repair" not in error


def test_splits_come_from_a_column_only_on_request(rows_of, output):
    content = "text,split\na,train\nb,Test\nc,\n"
    assert len(rows_of("all.csv", content)) == 3
    assert warned(rows_of.result) == {"split_column"}
    rows_of("all.csv", content, "--split-column", "split")
    assert [fields["txt"] for fields in samples(output, "test").values()] == [b"b"]
    assert [skip["reason"] for skip in skipped(output)] == ["no_split"]


@pytest.mark.parametrize(
    ("names", "options", "count"),
    [
        (["train.csv", "test.csv"], [], 6),
        (["a.jsonl", "b/c.jsonl", "README.md"], [], 6),
        (["a.jsonl", "b.jsonl"], ["--require", "jsonl"], 2),
        (["cat/a.jsonl", "dog/b.jsonl"], ["--labels", "dirs"], 2),
        ([f"{n}.jsonl" for n in range(9)], [], 9),
        (["a.csv", "b.csv"], [], 2),
        (["a.json", "b.json"], [], 2),
        (["a.jpg", "train.csv"], [], 2),
    ],
)
def test_a_folder_is_rows_only_if_it_is_plainly_a_corpus(tmp_path, output, names, options, count):
    contents = {"csv": b"text\na\nb\nc\n", "jpg": JPEG}
    files = {name: contents.get(name[-3:], lines([{"text": "a"}] * 3)) for name in names}
    assert convert(write_tree(tmp_path / "in", files), output, *options)["samples"] == count


def test_json_lines_may_come_from_a_pipe(output):
    convert("-", output, input=gzip.compress(lines([{"__key__": "a/b", "text": "c"}])))
    assert samples(output) == {"a/b": {"txt": b"c"}}


def test_a_corpus_may_be_on_a_web_server(output):
    files = {f"c/test-{n}.jsonl.gz": gzip.compress(lines([{"text": str(n)}])) for n in range(2)}
    with WebMock(files) as web:
        convert(f"{web.address}/c/test-{{0..1}}.jsonl.gz", output)
    assert samples(output, "test") == {f"test-{n}/00000000": {"txt": b"%d" % n} for n in range(2)}


@pytest.mark.parametrize("seed", range(3))
def test_random_texts_are_stored_as_written(rows_of, seed):
    rng = random.Random(seed)
    pieces = [*'ab ,;|\n"\\é😀', "---", "x.jpg", "file", "7", "long " * 300]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(1, 12))) for _ in range(2000)]
    expected = [{"txt": text, "n.cls": str(n)} for n, text in enumerate(texts)]
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC][seed]
    assert (
        rows_of("a.csv", delimited([["n", "text"], *enumerate(texts)], quoting=quoting)) == expected
    )
    assert rows_of("a.jsonl", lines({"n": n, "text": t} for n, t in enumerate(texts))) == expected
