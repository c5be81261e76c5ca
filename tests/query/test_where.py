"""--where selects exactly the samples for which its SQL expression is true."""

import json
import random

import crc32c
import pytest

from foreign import codes
from harness import ROOT, TARGETS, damage, keys, pack, read_tree, run, write_tree
from images import encoded, photograph, tiny
from queries import CLASSES, listing, pack_described, selected
from recordings import wav

CONDITIONS = {
    "width >= 40 and json->>'similarity' > 0.3": lambda v: (
        v["width"] >= 40 and v["similarity"] > 0.3
    ),
    "min(WIDTH, height) < 30": lambda v: min(v["width"], v["height"]) < 30,
    "class = 'bee' or split = 'val'": lambda v: v["cls"] == 1 or v["split"] == "val",
    "cls not in (0, 2) -- a remark": lambda v: v["cls"] == 1,
    "bytes > 1000": lambda v: v["bytes"] > 1000,
    "txt like '%RED%' or txt = 'it''s 5'": lambda v: v["txt"] != "Étoile",
    "length(txt) = 6": lambda v: len(v["txt"]) == 6,
    "json_array_length(json, '$.tags') between 1 and 2": lambda v: len(v["tags"]) > 0,
    "field('json')->>'$.tags[1]' is not null": lambda v: len(v["tags"]) > 1,
    "key glob 'train/ant/*'": lambda v: v["split"] == "train" and v["cls"] == 0,
    "case when txt like 'a%' then width else 0 end > 30": lambda v: (
        v["txt"].startswith("a") and v["width"] > 30
    ),
}


@pytest.mark.parametrize(
    "options", [*TARGETS.values(), ["--to", "parquet"], ["--images", "trust"]], ids=" ".join
)
def test_every_name_has_its_value_in_every_format(tmp_path, options):
    dataset, values = pack_described(tmp_path, *options)
    for where, holds in CONDITIONS.items():
        expected = {key for key, own in values.items() if holds(own)}
        assert 0 < len(expected) < len(values)
        assert selected(dataset, where) == expected, where


def test_the_listing_keeps_its_order_and_counts_the_selection(tmp_path):
    dataset, _ = pack_described(tmp_path)
    expected = [key for key in keys(dataset) if "/cow/" in key]
    assert run("shardpack", "ls", dataset, "--where", "cls = 2").stdout.decode().split() == expected
    result = listing(dataset, "cls = 2")
    assert (result["samples"], result["selected"]) == (30, 10)
    assert listing(dataset, "cls = 7")["sample_list"] == []


def test_indexed_values_need_no_shard_and_a_lost_index_is_rebuilt(tmp_path):
    dataset, _ = pack_described(tmp_path)
    where = "width > 30 and class != 'ant' and bytes > 0"
    expected, saved = selected(dataset, where), read_tree(dataset)
    for shard in dataset.glob("*.tar"):
        shard.unlink()
    assert selected(dataset, where) == expected
    assert "is missing" in listing(dataset, "txt = 'x'", expect=1)["error"]
    write_tree(dataset, saved)
    for index in dataset.glob(".shardpack/*.idx"):
        index.unlink()
    assert selected(dataset, where) == expected


def test_only_named_payloads_are_read_and_those_are_verified(source, output):
    pack(source, output)
    damage(output, b"caption 7")
    assert selected(output, "length(field('bin')) >= 0 and key = 'c0/s0'") == {"c0/s0"}
    assert selected(output, "key != 'c1/s7' and txt = 'caption 8'") == {"c2/s8"}
    refused = listing(output, "txt = 'caption 8'", expect=1)
    assert (refused["key"], "checksum" in refused["error"]) == ("c1/s7", True)


def test_a_checksum_tells_every_short_label_apart(tmp_path, output):
    for digits in range(1, 7):
        numbers = range(10 ** (digits - 1), 10**digits)
        assert len({crc32c.crc32c(b"%d" % number) for number in numbers}) == len(numbers)
    labels = {"a": b"999999", "b": b"1234567", "c": b"7\r\n", "d": b"-1", "e": b"007", "f": b"0"}
    pack(write_tree(tmp_path / "in", {f"{k}.cls": v for k, v in labels.items()}), output)
    for number in {int(label) for label in labels.values()}:
        expected = {key for key, label in labels.items() if int(label) == number}
        assert selected(output, f"cls = {number}") == expected
    assert "no class names" in listing(output, "class = 'a'", expect=2)["error"]


@pytest.fixture
def scores(tmp_path, output):
    """As a CSV file leaves them: all as text."""
    rows = ["a,0.1,2020,True,9", "b,0.5,2021,False,10", "c,-2e-1,2020,true,100", "d,,1999,0,1"]
    table = tmp_path / "t.csv"
    table.write_text("\n".join(["file,score,year,nsfw,n", *rows]))
    pack(write_tree(tmp_path / "in", {f"{k}.bin": b"x" for k in "abcd"}), output, "--table", table)
    return output


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("json->>'score' > 0.3", "b"),
        ("0.3 >= json->>'score'", "ac"),
        ("json->>'score' < -.1", "c"),
        ("(json->>'score') not between 0 and 0.3", "bc"),
        ("coalesce(json_extract(json, '$.score'), 0) < 0.3", "acd"),
        ("json->>'year' in (2020, 1999)", "acd"),
        ("json->>'year' not in (2020)", "bd"),
        ("json->>'year' = '2020' and json->>'score' > 0", "a"),
        ("json->>'year' like '20%'", "abc"),
        ("key = 'd' or json->>'year' like '%21'", "bd"),
        ("json->>'nsfw' = true", "ac"),
        ("json->>'nsfw' is not false", "ac"),
        ("not json->>'nsfw'", "bd"),
        ("json->>'nsfw' and key != 'a'", "c"),
        ("key between 'b' and 'c' and (json_valid(key) and key->>'x' or true)", "bc"),
        ("json->>'n' > json->>'year'", ""),
        ("json->>'n' /* > ' */ > 9", "bc"),
        ("json->>'n' > '9'", "bc"),
        ("json->'n' > 9", "bc"),
        ("json->>'n' / 2 = 4.5", "a"),
        ("json->>'score' + 1 < 1.2", "ac"),
        ("-(json->>'score') > 0", "c"),
        ("abs(json->>'score') < 0.15", "a"),
        ("max(json->>'n', 50) = 50", "abd"),
        ("min(json->>'n', json->>'year') = 100", "c"),
        ("iif(json->>'nsfw', 1, 0) = 1", "ac"),
        ("case when json->>'nsfw' then 1 else 0 end", "ac"),
        ("case json->>'year' when 2020 then 1 else 0 end", "ac"),
        ("json->>'score' is null", "d"),
        ("json->>'nsfw' = 'true'", "ac"),
        ("'FALSE' != json->>'nsfw'", "ac"),
        ("cast(json->>'nsfw' as int) = 0", "bd"),
        ("json->'year' != '2020'", "bd"),
        ("json->'nsfw' like 't%'", "ac"),
        ("json_type(json->'year') = 'text' and trim(json->'n', '\"') = '9'", "a"),
        ("case when json->>'nsfw' then json->>'n' else json->>'year' end > 50", "bcd"),
        ("json->>'n' > case when key = 'a' then 5 else 50 end", "ac"),
        ("json->>'n' > length(key) * 9", "bc"),
        ("bytes * 0 + 10 > '9'", "abcd"),
        ("substr(key || '7', -1) < 10", "abcd"),
        ("json->>'score' is not null", "abc"),
        ("coalesce(json->>'score', 7) = 7", "d"),
        ("cast(json->>'score' as real) < 0.3", "ac"),
    ],
)
def test_text_that_is_compared_with_a_number_is_that_number(scores, where, expected):
    assert selected(scores, where) == set(expected)


def test_a_final_line_break_is_not_part_of_a_text(tmp_path, output):
    pack(write_tree(tmp_path / "in", {"a.txt": b"cat\r\n", "b.txt": b"cat\ns"}), output)
    assert selected(output, "txt = 'cat'") == selected(output, "txt like '%t'") == {"a"}


def test_whole_numbers_are_divided_exactly(tmp_path):
    dataset, values = pack_described(tmp_path)
    wide = {key for key, own in values.items() if own["width"] / own["height"] > 1.2}
    assert selected(dataset, "width / height > 1.2") == wide


def test_a_key_that_is_compared_with_a_number_is_that_number(tmp_path, output):
    pack(write_tree(tmp_path / "in", {f"{key}.bin": b"x" for key in ("009", "10", "100")}), output)
    assert selected(output, "key < 11") == {"009", "10"}
    assert selected(output, "key < '11'") == {"009", "10", "100"}


@pytest.mark.parametrize(
    ("where", "name"),
    [
        ("class != 'Ant'", "'Ant'"),
        ("class in ('ant', 'be')", "'be'"),
        ("split != 'validation'", "'validation'"),
        ("coalesce(json->>'simlarity', 0) < 1", "json->>'simlarity'"),
    ],
)
def test_a_misspelt_class_split_or_json_key_causes_a_warning(tmp_path, where, name):
    dataset, _ = pack_described(tmp_path)
    (finding,) = listing(dataset, where)["findings"]
    assert (finding["code"], name in finding["message"]) == ("unknown_name", True)
    assert codes(listing(dataset, "class != 'ant' and split != 'val'")) == set()


def test_other_text_is_not_greater_than_every_number(tmp_path, output):
    values = {"a": '"n/a"', "b": "0.9", "c": "NaN", "d": '"0,7"', "e": "5"}
    files = {f"{key}.json": f'\ufeff{{"s": {value}}}'.encode() for key, value in values.items()}
    pack(write_tree(tmp_path / "in", files), output)
    refused = listing(output, "json->>'s' > 0.3", expect=2)
    assert (refused["key"], "nullif(VALUE, 'n/a')" in refused["error"]) == ("a", True)
    assert selected(output, "nullif(json->>'s', 'n/a') > 0.3") == set("bde")
    assert selected(output, "json->>'s' = '5'") == {"e"}


def test_null_is_reported_and_a_misspelt_json_key_is_refused(scores):
    result = listing(scores, "json->>'score' < 1")
    assert [(it["code"], it["key"]) for it in result["findings"]] == [("null_condition", "d")]
    assert codes(listing(scores, "json->>'score' < 1 is true")) == set()
    run("shardpack", "ls", scores, "--where", "json->>'score' < 1", "--strict", expect=1)
    assert "NULL for every sample" in listing(scores, "json->>'socre' < 1", expect=2)["error"]


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("widht > 1", "no such column: widht"),
        ('key = "a"', "single quotes"),
        ("rowid > 1", "no such column"),
        ("nosuch(key)", "no such function"),
        ("width > 1", "names width, which no sample has"),
        ("duration > 1", "names duration, which no sample has"),
        ("cls = 1", "names cls, which no sample has"),
        ("field('a.txt') = ''", "names a.txt, which no sample has"),
        ("field(key) = ''", "one name in single quotes"),
        ("(select 1)", "subqueries"),
        ("key in (select key from sample)", "subqueries"),
        ("random() > 0", "non-deterministic"),
        ("count(*) > 0", "aggregate"),
        ("~(bytes > 1)", "and, or and not"),
        ("bytes > 1 & bytes < 9", "and, or and not"),
        ("(bytes > 1) | (bytes < 9)", "and, or and not"),
        ("'score' > 0.3", "json->>'score'"),
        ("bytes = 1 or 2", "in (1, 2)"),
        ("cast(key as date) > '2021-06-01'", "no type date"),
        ("0 < bytes < 1", "cannot chain comparisons"),
        ("bytes = 'large'", "compared with text"),
        ("json->>'id' = 18446744073709551615", "more than 63 bits"),
        ("key = ?", "parameters"),
        ("1; drop table t", "syntax error"),
        ("1) or (1", "syntax error"),
        ("1)) /*", "syntax error"),
        ("1 then 1 end)) /*", "syntax error"),
        ("1 /*", "incomplete"),
        ("key", "must be true or false"),
        ("bytes > 0 and (key)", "must be true or false"),
        ("json(key)", "malformed JSON"),
        ("length(zeroblob(999999999) || 'x')", "too big"),
        ("(" * 5000 + "1" + ")" * 5000, "not valid"),
        (" ", "must be an SQL expression"),
    ],
    ids=lambda text: text[:30],
)
def test_all_but_one_expression_over_known_names_is_refused(scores, where, cause):
    assert cause in listing(scores, where, expect=2)["error"]


@pytest.mark.parametrize("mode", ["check", "trust"])
def test_durations_and_video_sizes_come_from_the_index_or_the_file(tmp_path, output, mode):
    clip = (ROOT / "tests/data/media/ok_h264_aac.mp4").read_bytes()
    files = {"short.wav": wav(8000), "long.wav": wav(160_000), "film.mp4": clip}
    pack(write_tree(tmp_path / "in", files), output, "--media", mode)
    assert selected(output, "duration > 5") == {"long"}
    assert selected(output, "duration = 0.5") == {"short"}
    assert selected(output, "width is not null and height > 0") == {"film"}


def test_a_size_that_cannot_be_told_is_refused_and_not_taken_as_false(tmp_path, output):
    wide = encoded(photograph((40, 16)), "PNG")
    files = {
        "bad.jpg": b"not an image",
        "masked.jpg": tiny("JPEG"),
        "masked.mask.png": wide,
        "two.jpg": tiny("JPEG"),
        "two.png": wide,
    }
    options = ["--images", "trust", "--same-stem", "pair", "--compound", "mask.png"]
    pack(write_tree(tmp_path / "in", files), output, *options)
    assert "is unknown" in listing(output, "key != 'two' and width > 0", expect=2)["error"]
    assert "ambiguous" in listing(output, "key != 'bad' and width > 0", expect=2)["error"]
    assert selected(output, "key != 'bad' and height = 16") == {"masked", "two"}
    assert selected(output, "key = 'masked' and width = 16") == {"masked"}


@pytest.mark.parametrize("seed", range(3))
def test_random_conditions_agree_with_python(tmp_path, seed):
    dataset, values = pack_described(tmp_path)
    rng = random.Random(seed)

    def condition(depth):
        """The same as SQL and as Python."""
        if depth and rng.random() < 0.7:
            (left, left_py), (right, right_py) = condition(depth - 1), condition(depth - 1)
            form = rng.choice(["({}) and {}", "{} or {}", "not ({} and {})", "not {} or ({})"])
            return form.format(left, right), form.format(left_py, right_py)
        name, value = rng.choice(
            [("width", 40), ("similarity", 0.5), ("txt", "b"), ("class", rng.choice(CLASSES))]
        )
        sign = rng.choice(["<", ">=", "==", "!="])
        column = "json->>'similarity'" if name == "similarity" else name
        own = "CLASSES[v['cls']]" if name == "class" else f"v[{json.dumps(name)}]"
        return f"{column} {sign} {value!r}", f"{own} {sign} {value!r}"

    for _ in range(15):
        where, python = condition(3)
        expected = {key for key, v in values.items() if eval(python, {"v": v, "CLASSES": CLASSES})}
        assert selected(dataset, where) == expected, where
