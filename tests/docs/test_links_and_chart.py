"""The manual's links lead somewhere, and its chart shows its figures."""

import re
import subprocess
import sys

import pytest

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(set(ROOT.glob("docs/*.md")) - {ROOT / "docs/recipes.md"})]


def test_the_chart_shows_the_figures_of_its_page():
    drawn = subprocess.check_output([sys.executable, ROOT / "scripts/speed_chart.py"])
    assert drawn == (ROOT / "docs/speed.svg").read_bytes()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "docs/recipes.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        headings = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings)]
