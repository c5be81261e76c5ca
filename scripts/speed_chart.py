"""Prints docs/speed.svg: a bar for each ratio to a peer in the tables of docs/speed.md."""

import html
import math
import re
from collections.abc import Iterator
from pathlib import Path

PAGE = Path(__file__).resolve().parent.parent / "docs/speed.md"
WIDTH, LINE, PARITY, PER_DOUBLING = 980, 17, 660, 55
TICKS = (0.5, 1, 2, 4, 8, 16, 32)


def lines_of(page: str) -> Iterator[tuple[str, float | None]]:
    """A section's heading, which has no ratio, and then its benchmarks."""
    for section in page.split("\n## "):
        rows = re.findall(r"^\|(.*)\|.*\|(.*)\| \*\*([\d.]+)x\*\*.*\|.*\|$", section, re.M)
        if "| Peer |" not in section:
            continue
        yield section.partition("\n")[0], None
        job = ""
        for own_job, peer, ratio in rows:
            job = own_job.strip() or job
            yield f"{job} / {peer.strip()}".replace("`", ""), float(ratio)


def place_of(ratio: float) -> int:
    return round(PARITY + PER_DOUBLING * math.log2(ratio))


def text(x: int, y: int, content: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}"{style}>{html.escape(content)}</text>'


def shapes_of(lines: list[tuple[str, float | None]]) -> Iterator[str]:
    yield text(8, LINE, "Our speed over the peer's, on a logarithmic scale")
    for tick in TICKS:
        yield text(place_of(tick), LINE, f"{tick}x", ' text-anchor="middle"')
        yield f'<path d="M{place_of(tick)} {LINE + 4}v{LINE * len(lines)}" stroke="#ddd"/>'
    for number, (label, ratio) in enumerate(lines):
        y = LINE * (number + 2)
        if ratio is None:
            yield text(8, y, label, ' font-weight="bold"')
            continue
        left, right = sorted([PARITY, place_of(ratio)])
        colour = "#2166ac" if ratio >= 1 else "#d6604d"
        yield text(20, y, label)
        yield f'<path d="M{left} {y - 10}H{right + 1}v11H{left}" fill="{colour}"/>'
        yield text(right + 5, y, f"{ratio:g}x")


def main() -> None:
    lines = list(lines_of(PAGE.read_text()))
    box = f'width="{WIDTH}" height="{LINE * (len(lines) + 2)}"'
    print(f'<svg xmlns="http://www.w3.org/2000/svg" {box} font-family="sans-serif" font-size="12">')
    print(f'<rect {box} fill="white"/>', *shapes_of(lines), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
