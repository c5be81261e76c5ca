"""A small table and its images, shared by the tests of tables."""

import csv
import io

from harness import samples
from images import tiny

JPEG = tiny("JPEG")
HEADER = ["path", "caption", "label", "code"]
ROWS = [
    ["x/a.jpg", 'a café, "au lait"; 5 €', "cat", "0001"],
    ["x/b.v2.jpg", "two\nlines", "dog", "NA"],
    ["y/c d.jpg", "", "cat", "1.10"],
]


def by_file(dataset):
    return {
        sample.pop("jpg").removeprefix(JPEG).decode(): sample
        for sample in samples(dataset).values()
    }


def delimited(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()
