"""A list of names alone, beside a table of labels."""

import pytest

from harness import pack, refusal, samples, write_tree

LABELS = "Image Index,y\n1.bin,5\n2.bin,6\n3.bin,7\n"
AS_TEST = ("--split", "test", "--max-skipped", "100%")


@pytest.fixture
def arguments(tmp_path, output):
    """Writes four files and the tables, and gives the arguments that pack them."""

    def arguments(**tables):
        source = write_tree(tmp_path / "in", {f"images/{n}.bin": b"" for n in range(1, 5)})
        options = ["--column", "y=cls", "--path-column", "Image Index"]
        for name, text in tables.items():
            write_tree(tmp_path, {f"{name}.txt": text.encode()})
            options += ["--table", tmp_path / f"{name}.txt"]
        return source, output, *options

    return arguments


def labels(dataset):
    return {key[-1]: sample.get("cls") for key, sample in samples(dataset).items()}


@pytest.mark.parametrize(
    "listing", ["2.bin\n3.bin\n", "images/2.bin\nimages/3.bin\n", "id\n2\n3\n4\n", '["2", "3"]']
)
@pytest.mark.parametrize("repeats", ["skip", "first", "all"])
def test_a_list_selects_among_the_rows_of_a_table(arguments, output, listing, repeats):
    options = [*AS_TEST, "--repeated-rows", repeats, "--strict"]
    result = pack(*arguments(test_list=listing, train=LABELS), *options)
    assert labels(output) == {"2": b"6", "3": b"7"}
    assert result["skipped_by_reason"] == {"no_row": 2}


def test_lists_of_several_splits_are_not_merged_in_silence(arguments, output):
    result = pack(*arguments(labels=LABELS, train="1.bin\n", test="3.bin\n"))
    assert labels(output) == {"1": b"5", "3": b"7"}
    assert "merged_table_splits" in result["finding_counts"]


def test_a_list_of_other_samples_adds_them(arguments, output):
    result = pack(*arguments(labels=LABELS, test="4.bin\n"), *AS_TEST)
    assert labels(output) == {"1": b"5", "2": b"6", "3": b"7", "4": None}
    assert "merged_table_splits" in result["finding_counts"]


def test_a_list_that_names_no_file_selects_nothing(arguments):
    message = refusal(*arguments(labels=LABELS, test="9.bin\n"), *AS_TEST, expect=1)
    assert "no row of test.txt" in message
