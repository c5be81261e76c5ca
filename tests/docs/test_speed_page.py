"""The benchmark writes the tables and the chart of docs/speed.md, and the two agree."""

import importlib
import re
from xml.etree import ElementTree

import pytest

from harness import ROOT


def chart_texts(path):
    return [element.text for element in ElementTree.parse(path).iter() if element.text]


def test_the_chart_shows_the_figures_of_its_page():
    ratios = re.findall(r"\| \*\*([\d.]+x)\*\*", (ROOT / "docs/speed.md").read_text())
    texts = chart_texts(ROOT / "docs/speed.svg")
    assert ratios
    assert [texts[at + 1] for at, text in enumerate(texts) if " vs. " in text] == ratios


def test_the_readme_repeats_only_figures_of_the_page():
    def ratios_in(name):
        return set(re.findall(r"\b[\d.]+x\b", (ROOT / name).read_text()))

    assert set() < ratios_in("README.md") <= ratios_in("docs/speed.md")


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    importlib.import_module("bench.speed_page")
    return importlib.import_module("bench")


def test_a_run_replaces_the_tables_and_keeps_the_text(bench, tmp_path):
    def taking(*seconds):
        return (bench.measure.Run(it, it, 1, "") for it in seconds).__next__

    results = bench.results.Results(3, {"Machine": "2 cores"}, section="Packing")
    candidates = {"pack": taking(1, 2, 4), "tar <1>": taking(3, 4, 20)}
    results.compare("photos", candidates, {("pack", "tar <1>"): 9})
    results.note("Memory", "5 MiB")
    results.save(tmp_path / "saved.json")
    page = tmp_path / "speed.md"
    page.write_text("Before\n<!-- bench: Packing -->\nold\n<!-- end -->\nAfter\n")

    bench.speed_page.write_page(bench.results.Results.load(tmp_path / "saved.json"), tmp_path)

    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("Before", "After")
    assert "old" not in lines
    assert "| photos | pack | 2.00 s | tar <1> | 4.00 s | **3.0x** (2.0 to 5.0) |" in lines
    assert "| Memory | 5 MiB |" in lines
    assert "missed" not in page.read_text()
    assert "photos: pack vs. tar <1>" in chart_texts(tmp_path / "speed.svg")


def test_one_section_can_be_rewritten_alone(bench, tmp_path):
    setup = {"Machine": "9 cores", "photos": "7 JPEGs", "tmpfs": "In memory", "small": "8 samples"}
    results = bench.results.Results(1, setup, section="Training")
    runs = {"Loader": [bench.measure.Run(1, 1, 1, "")], "probe": [bench.measure.Run(2, 1, 1, "")]}
    results.add("photos, tmpfs", runs, {("Loader", "probe"): None})
    others = (
        "<!-- bench: Setup -->\n| Machine | 2 cores |\n<!-- end -->\n<!-- bench: Packing -->\n"
        "| photos | pack | 1.00 s | tar | 3.00 s | **3.0x** (2.0 to 5.0) |\n<!-- end -->\n"
    )
    page = tmp_path / "speed.md"
    page.write_text(others)
    with pytest.raises(SystemExit, match="no block"):
        bench.speed_page.write_page(results, tmp_path, "Training")
    page.write_text(others + "<!-- bench: Training -->\nold\n<!-- end -->\n")

    bench.speed_page.write_page(results, tmp_path, "Training")

    assert page.read_text().startswith(others)
    section = " ".join(page.read_text().removeprefix(others).split())
    assert "*Machine*: 9 cores. *photos*: 7 JPEGs. *tmpfs*: In memory. |" in section
    assert "| photos, tmpfs | Loader | 1.00 s | probe | 2.00 s | **2.0x** (2.0 to 2.0) |" in section
    assert chart_texts(tmp_path / "speed.svg")[-6:] == [
        *("Packing", "photos: pack vs. tar", "3.0x"),
        *("Training", "photos, tmpfs: Loader vs. probe", "2.0x"),
    ]
