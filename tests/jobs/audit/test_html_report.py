"""shardcheck --report: the HTML page of an audit."""

import re

from harness import report, write_tree
from images import tiny


def test_the_report_keeps_text_as_text_and_says_what_it_left_out(tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    files = {f"{hostile}{n % 40}/{n}.png": tiny("PNG") for n in range(300)}
    page = tmp_path / "page.html"
    options = ["--duplicates", "exact", "--by", "cls", "--report", page]
    found = report("shardcheck", write_tree(tmp_path / "in", files), *options)
    text = page.read_text()
    assert hostile not in text
    assert set(re.findall('src="(.{23})', text)) == {"data:image/jpeg;base64,"}
    assert "287 of 299 findings of the kind duplicate" in text
    assert "10 of 40 classes" in text
    assert sum(each["count"] for each in found["histograms"]["shorter_side"]) == 300
