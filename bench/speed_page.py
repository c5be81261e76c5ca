"""Writes the tables of docs/speed.md and its chart from the results of a benchmark run."""

import html
import math
import re
import statistics
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.results import Comparison, Results, markdown_table

GENERATED_BLOCK = re.compile(r"(<!-- bench: (.*?) -->\n).*?(<!-- end -->)", re.S)
COMPARISON_ROW = re.compile(r"^\| (.*?) \| (.*?) \| .*? \| (.*?) \| .*? \| \*\*([\d.]+)x\*\*", re.M)
# Each can be measured without the others, and so states its own setup. By its name for --only.
SEPARATE_SECTIONS = {
    "training": "Training",
    "object_storage": "Object storage",
    "resizing_annotated": "Annotated images",
    "audio_and_video": "Audio and video",
    "reshaping": "Selecting, attaching and exporting",
}
WIDTH, LINE, PARITY, PER_DOUBLING = 1020, 17, 660, 45
TICKS = (0.5, 1, 2, 4, 8, 16, 32, 64)


class Bar(NamedTuple):
    data: str
    job: str
    peer: str
    ratio: str


def comparison_table(comparisons: list[Comparison]) -> str:
    def seconds(times: list[float]) -> str:
        return f"{statistics.median(times):.2f} s"

    return markdown_table(
        ["Data", "Job", "Time", "Peer", "Its time", "Speed-up"],
        (
            [it.data, it.job, seconds(it.seconds), it.peer, seconds(it.peer_seconds), it.ratio_text]
            for it in comparisons
        ),
    )


def setup_line(results: Results, section: str) -> str:
    """Names the machine, the options, and the corpora and storage that the section uses."""
    used = [it.data for it in results.comparisons if it.section == section]
    used += [it.subject for it in results.measurements if it.section == section]
    names = {"Machine", "Options"} | {name for it in used for name in re.split("[,:] ", it)}
    facts = " ".join(f"*{name}*: {fact}." for name, fact in results.setup.items() if name in names)
    line = f"This section is from one run, in which jobs and peers take turns. {facts}"
    return textwrap.fill(line, 120, break_on_hyphens=False)


def tables_of(results: Results, section: str) -> Iterator[str]:
    if section == "Setup":
        yield markdown_table(["Setup", "This run"], results.setup.items())
    if section in SEPARATE_SECTIONS.values():
        yield setup_line(results, section)
    if comparisons := [it for it in results.comparisons if it.section == section]:
        yield comparison_table(comparisons)
    if rows := [[it.subject, it.result] for it in results.measurements if it.section == section]:
        yield markdown_table(["Measurement", "Result"], rows)


def place_of(ratio: float) -> int:
    return round(PARITY + PER_DOUBLING * math.log2(ratio))


def text(x: int, y: int, content: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}"{style}>{html.escape(content)}</text>'


def shapes_of(lines: list[str | Bar]) -> Iterator[str]:
    yield text(8, LINE, "Speed-up over the peer, on a logarithmic scale")
    for tick in TICKS:
        yield text(place_of(tick), LINE, f"{tick}x", ' text-anchor="middle"')
        yield f'<path d="M{place_of(tick)} {LINE + 4}v{LINE * len(lines)}" stroke="#ddd"/>'
    for number, line in enumerate(lines):
        y = LINE * (number + 2)
        if isinstance(line, str):
            yield text(8, y, line, ' font-weight="bold"')
            continue
        left, right = sorted([PARITY, place_of(float(line.ratio))])
        colour = "#2166ac" if float(line.ratio) >= 1 else "#d6604d"
        yield text(20, y, f"{line.data}: {line.job} vs. {line.peer}")
        yield f'<path d="M{left} {y - 10}H{right + 1}v11H{left}" fill="{colour}"/>'
        yield text(right + 5, y, f"{line.ratio}x")


def chart(page: str) -> str:
    """Drawn from the page's tables, which need not be from the same run."""
    lines: list[str | Bar] = []
    for block in GENERATED_BLOCK.finditer(page):
        if rows := COMPARISON_ROW.findall(block[0]):
            lines += [block[2], *map(Bar._make, rows)]
    box = f'width="{WIDTH}" height="{LINE * (len(lines) + 2)}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {box} font-family="sans-serif" font-size="12">'
    return "\n".join([head, f'<rect {box} fill="white"/>', *shapes_of(lines), "</svg>\n"])


def write_page(results: Results, docs: Path, only: str | None = None) -> None:
    """Replaces what stands between `<!-- bench: SECTION -->` and `<!-- end -->`.

    With `only`, the other sections stay as they are.
    """

    def block(match: re.Match[str]) -> str:
        if only not in (None, match[2]):
            return match[0]
        tables = "".join(f"{table}\n\n" for table in tables_of(results, match[2]))
        return f"{match[1]}\n{tables}{match[3]}"

    page = GENERATED_BLOCK.sub(block, (docs / "speed.md").read_text())
    if only and f"<!-- bench: {only} -->" not in page:
        raise SystemExit(f"speed.md has no block `<!-- bench: {only} -->`. Add one, and run again")
    (docs / "speed.md").write_text(page)
    (docs / "speed.svg").write_text(chart(page))
