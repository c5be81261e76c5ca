"""Excel workbooks as tables and class lists."""

import datetime
import io
import json
import random
import zipfile

import openpyxl
import pytest
import xlsxwriter

from harness import pack, samples, skipped, write_tree
from tables import HEADER, ROWS, delimited

OPTIONS = ["--column", "caption=txt", "--column", "label=cls"]
RELATIONS = "http://purl.oclc.org/ooxml/officeDocument/relationships"


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def by_openpyxl(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)


def by_xlsxwriter(rows, change=None, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
        if change:
            change(book, sheet)
    return file.getvalue()


def with_inline_strings(rows):
    return by_xlsxwriter(rows, constant_memory=True)


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def parts_of(workbook):
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def by_hand(rows, strings=""):
    """With prefixes, absolute targets and strict namespaces, as .NET libraries write."""

    def relations(**targets):
        entries = (
            f'<Relationship Id="{kind}" Type="{RELATIONS}/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f"<Relationships>{''.join(entries)}</Relationships>"

    sheets = '<x:sheets><x:sheet name="A" r:id="worksheet"/></x:sheets>'
    return zipped(
        {
            "_rels/.rels": relations(officeDocument="/xl/book.xml"),
            "xl/book.xml": f"<x:workbook>{sheets}</x:workbook>",
            "xl/_rels/book.xml.rels": relations(worksheet="/xl/A.xml", sharedStrings="../s.xml"),
            "xl/A.xml": f"<x:worksheet><x:sheetData>{rows}</x:sheetData></x:worksheet>",
            "s.xml": f"<x:sst>{strings}</x:sst>",
        }
    )


def inline_row(*cells):
    row = "".join(f'<x:c t="inlineStr"><x:is><x:t>{cell}</x:t></x:is></x:c>' for cell in cells)
    return f"<x:row>{row}</x:row>"


@pytest.fixture
def value_in(tmp_path, output):
    """The text that is stored for the column `value` of the only row."""

    def value_in(workbook):
        write_tree(tmp_path, {"in/a.bin": b"", "t.xlsx": workbook})
        pack(tmp_path / "in", output, "--table", tmp_path / "t.xlsx", "--overwrite")
        return json.loads(samples(output)["a"]["json"])["value"]

    return value_in


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter, with_inline_strings])
@pytest.mark.parametrize("titles", [[], [["Pets of\n2024"], [], ["Owner", "Ann"], []]])
def test_a_workbook_gives_what_its_csv_gives(join, write, titles):
    rows = [*titles, HEADER, ROWS[0], [], *ROWS[1:]]
    expected = join(delimited(rows), *OPTIONS)
    assert len(expected) == 3
    assert join(write(rows), *OPTIONS, "--encoding", "gbk", name="t.xlsx") == expected
    assert join.result["findings"] == []


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (3.0, "0.00", "3"),
        (-7, "#,##0;[Red]-#,##0", "-7"),
        (0.256, "0%", "0.256"),
        (1e-7, "0.00E+00", "1e-07"),
        (1234567890123456, "General", "1234567890123456"),
        (42, "00000", "00042"),
        (5, '0 "days"', "5"),
        (5, "[$USD-409] 0\\d", "5"),
        (True, "General", "TRUE"),
        (False, "General", "FALSE"),
        ("#N/A", "General", "#N/A"),
        (datetime.date(2024, 2, 29), "mm-dd-yy", "2024-02-29"),
        (datetime.date(1900, 2, 28), "d mmmm", "1900-02-28"),
        (datetime.datetime.fromisoformat("2024-03-01"), "yyyy-mm-dd h:mm", "2024-03-01 00:00:00"),
        (datetime.datetime.fromisoformat("2024-03-01T12:30:01"), "yyyy", "2024-03-01 12:30:01"),
        (datetime.time(1, 2, 3, 500_000), "mm:ss.000", "01:02:03.500"),
        (datetime.timedelta(hours=30), "[h]:mm:ss", "30:00:00"),
    ],
)
def test_a_value_is_written_without_noise(value_in, value, code, text):
    book = openpyxl.Workbook()
    book.active.append(["path", "value"])
    book.active.append(["a.bin", value])
    book.active["B2"].number_format = code
    assert value_in(saved(book)) == text


def test_dates_may_count_from_1904(value_in):
    rows = [["path", "value"], ["a.bin", datetime.date(2024, 3, 1)]]
    assert value_in(by_xlsxwriter(rows, date_1904=True, default_date_format="d/m")) == "2024-03-01"


def test_rich_text_and_escapes_become_plain_text(value_in):
    def enrich(book, sheet):
        sheet.write_rich_string("B2", "a ", book.add_format({"bold": True}), "big", " ", "cat")

    assert value_in(by_xlsxwriter([["path", "value"], ["a.bin"]], enrich)) == "a big cat"
    rows = [["path", "value"], ["a.bin", "one\r\ntwo_x000D_\x07_x"]]
    assert value_in(by_xlsxwriter(rows)) == "one\ntwo_x000D_\x07_x"


def test_prefixes_phonetic_guides_and_missing_references_are_understood(value_in):
    text = "<x:t>猫_xD83D__xDE00_<![CDATA[<x:si>]]></x:t><x:rPh><x:t>ネコ</x:t></x:rPh>"
    cells = '<x:c t="str"><x:v>a.bin</x:v></x:c><x:c t="s"><x:v>1</x:v></x:c>'
    rows = f"{inline_row('path', 'value')}<x:row/><x:row>{cells}</x:row>"
    assert value_in(by_hand(rows, f"<x:si/><x:si>{text}</x:si>")) == "猫😀<x:si>"


@pytest.mark.parametrize(("result", "text"), [(2, "2"), ("cat", "cat"), (False, "FALSE")])
def test_a_formula_gives_its_stored_result(value_in, result, text):
    def calculate(_, sheet):
        sheet.write_formula("B2", "=C2", None, result)

    assert value_in(by_xlsxwriter([["path", "value"], ["a.bin"]], calculate)) == text


@pytest.mark.parametrize("write", [by_openpyxl, by_xlsxwriter])
def test_a_formula_that_was_never_calculated_is_refused(refuse, write):
    assert "cell B2" in refuse(write([["path", "label"], ["x/a.jpg", "=1+1"]]), expect=2)


def test_one_of_several_sheets_is_read_only_if_the_others_are_empty_or_hidden(join):
    book = openpyxl.Workbook()
    notes, labels = book.active, book.create_sheet("Labels")
    for row in [HEADER, *ROWS]:
        labels.append(row)
    expected = join(delimited())
    assert join(saved(book)) == expected
    notes["A1"] = "cat"
    book.active = labels
    notes.sheet_state = "hidden"
    assert join(saved(book)) == expected
    assert "hidden sheets were not: Sheet" in join.result["findings"][0]["message"]


def test_several_visible_sheets_are_refused(refuse):
    workbook = by_xlsxwriter([HEADER], lambda book, _: book.add_worksheet("Val").write("A1", 1))
    assert "2 sheets with data (Sheet1, Val)" in refuse(workbook, expect=2)


@pytest.mark.parametrize(
    ("content", "code", "words"),
    [
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), 2, "without a password"),
        (zipped({"mimetype": "", "content.xml": ""}), 2, ".ods"),
        (zipped({"a.csv": "", "b.csv": ""}), 2, "contains 2 files"),
        (by_openpyxl([]), 1, "no rows"),
        (by_openpyxl(ROWS)[:-30], 1, "damaged"),
        (by_hand(inline_row("path") + "<x:row><x:c>"), 1, "not valid XML"),
        (by_hand('<x:row><x:c t="s"><x:v>0</x:v></x:c></x:row>'), 1, "text of a cell is missing"),
        (by_hand(inline_row("path") + '<x:row r="1"/>'), 1, "out of order"),
        (by_hand(inline_row("x" * (17 << 20))), 2, "16 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_and_damaged_spreadsheets_are_refused(refuse, content, code, words):
    assert words in refuse(content, expect=code)


def test_a_skipped_row_has_the_number_that_excel_shows(join, output):
    join(by_openpyxl([["Two\nlines"], [], HEADER, *ROWS, [], ["gone.jpg"]]))
    (skip,) = skipped(output)
    assert "row 8 of" in skip["message"]


def test_a_class_list_may_be_a_workbook(join, tmp_path):
    write_tree(tmp_path, {"c.xlsx": by_openpyxl([["id", "name"], [0, "dog"], [1, "cat"]])})
    join(delimited(), *OPTIONS, "--classes", tmp_path / "c.xlsx")
    assert join.result["classes"] == ["dog", "cat"]


@pytest.mark.parametrize(("seed", "write"), [(0, by_xlsxwriter), (1, with_inline_strings)])
def test_random_cells_are_stored_as_written(tmp_path, output, seed, write):
    rng = random.Random(seed)
    pieces = [*'ab ,;\t\n"\\<>&é猫😀', "_x000A_", "<row ", "</sheetData>", "0.jpg", "long" * 200]

    def cell():
        text = "".join(rng.choices(pieces, k=rng.randrange(12)))
        return rng.choice(
            [text, text, rng.randrange(-(10**9), 10**9), rng.randrange(1, 999, 2) / 8]
        )

    rows = {f"s{n}": [cell() for _ in "abc"] for n in range(1500)}
    table = write([["path", *"abc"], *([f"{key}.bin", *row] for key, row in rows.items())])
    write_tree(tmp_path, {"t.xlsx": table} | {f"in/{key}.bin": b"" for key in rows})
    pack(tmp_path / "in", output, "--table", tmp_path / "t.xlsx")
    stored = {
        key: [*json.loads(fields["json"]).values()] for key, fields in samples(output).items()
    }
    assert stored == {key: [*map(str, row)] for key, row in rows.items()}


def test_a_part_that_is_cut_anywhere_never_gives_other_rows(join, tmp_path, photos):
    rng = random.Random(0)
    parts = parts_of(by_xlsxwriter([HEADER, *ROWS]))
    expected = join(zipped(parts))
    for number in range(24):
        name = ["xl/worksheets/sheet1.xml", "xl/sharedStrings.xml", "xl/workbook.xml"][number % 3]
        cut = zipped(parts | {name: parts[name][: rng.randrange(len(parts[name]))]})
        result = pack(photos, tmp_path / f"ds{number}", "--table", "-", input=cut, expect=None)
        assert "damaged" in result["error"] if "error" in result else join(cut) == expected
