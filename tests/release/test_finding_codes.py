"""The finding codes and skip reasons of release 0.1.0 stay in the sources and in the manual."""

import re

from harness import ROOT
from release_inputs import FROZEN

CODES = set((FROZEN / "finding_codes.txt").read_text().split())


def words_in(paths, pattern):
    return {word for path in paths for word in re.findall(pattern, path.read_text())}


def test_every_code_is_a_string_in_the_sources():
    folders = [ROOT / name for name in ("formats", "lib", "tools")]
    paths = [path for it in folders for path in it.rglob("*") if path.suffix in (".cpp", ".h")]
    assert CODES - words_in(paths, r'"(\w+)"') == set()


def test_every_code_is_in_the_manual():
    assert CODES - words_in(ROOT.glob("docs/**/*.md"), r"`(\w+)`") == set()
