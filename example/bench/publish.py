#!/usr/bin/env python3
"""Draws the README's chart, and rewrites the tables of docs/performance.md, from peers.py's TSV."""

import argparse
import csv
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
CHART_COLUMNS = (
    {"pool": "Pooling"},
    {"filter": "Single-channel and depthwise convolution", "dense": "Dense convolution"},
)
ORIEL_COLOUR, PEER_COLOUR, INK = "#1f6fb2", "#d9822b", "#333"
PANEL, LABELS, SCALE, LINE, TOP, GAP = 440, 150, 220, 15, 66, 56  # pixels; SCALE is a score of 1


@dataclass
class Row:
    name: str
    group: str
    instance: str
    floor: float
    time: float
    peer: str
    peer_time: float


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return [
            Row(
                fields["name"],
                fields["group"],
                fields["instance"],
                float(fields["floor_us"]),
                float(fields["oriel_us"]),
                fields["best_peer"],
                float(fields["best_us"]),
            )
            for fields in csv.DictReader(file, delimiter="\t")
        ]


def text(x: float, y: float, words: str, extra: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {extra}>{words}</text>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.0f}" r="4" fill="{colour}"/>'


def line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.1f} {y1:.0f}L{x2:.1f} {y2:.0f}" stroke="#ccc"/>'


def panel(left: int, top: int, title: str, rows: list[Row]) -> list[str]:
    zero, bottom = left + LABELS, top + LINE * len(rows)
    shapes = [text(left + 10, top - 16, title, 'font-weight="bold"')]
    for score in (0, 0.5, 1):
        x = zero + SCALE * score
        shapes.append(line(x, top - 8, x, bottom - 4))
        shapes.append(text(x, bottom + 10, f"{score:g}", 'text-anchor="middle"'))
    for number, row in enumerate(rows):
        y = top + LINE * number
        ours, theirs = (zero + SCALE * row.floor / time for time in (row.time, row.peer_time))
        shapes.append(text(zero - 8, y + 4, row.name, 'text-anchor="end"'))
        shapes += [
            line(theirs, y, ours, y),
            dot(theirs, y, PEER_COLOUR),
            dot(ours, y, ORIEL_COLOUR),
        ]
    return shapes


def chart(groups: dict[str, list[Row]]) -> str:
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(
            10, 22, "Speed on an H100. 1 is a memory copy of the same bytes, or a matrix product."
        ),
        dot(620, 18, ORIEL_COLOUR),
        text(630, 22, "Oriel"),
        dot(690, 18, PEER_COLOUR),
        text(700, 22, "The fastest peer"),
    ]
    height = 0
    for number, column in enumerate(CHART_COLUMNS):
        top = TOP
        for group, title in column.items():
            shapes += panel(number * PANEL, top, title, groups[group])
            top += LINE * len(groups[group]) + GAP
        height = max(height, top - GAP // 2)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{PANEL * len(CHART_COLUMNS)}" '
        f'height="{height}" font-family="sans-serif" font-size="11" fill="{INK}">\n'
        + "\n".join(shapes)
        + "\n</svg>\n"
    )


def summary_table(groups: dict[str, list[Row]]) -> list[str]:
    lines = [
        "| Group | Rows | Score | Worst row | Fastest peer's score | Speed-up |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for group, rows in groups.items():
        scores = [row.floor / row.time for row in rows]
        ours = statistics.geometric_mean(scores)
        theirs = statistics.geometric_mean(row.floor / row.peer_time for row in rows)
        lines.append(
            f"| {group} | {len(rows)} | {ours:.2f} | {min(scores):.2f} | {theirs:.2f} "
            f"| {ours / theirs:.2f} |"
        )
    return lines


def row_table(rows: list[Row]) -> list[str]:
    lines = [
        "| Row | Instance | µs | Score | Fastest peer | µs | Speed-up |",
        "|---|---|--:|--:|---|--:|--:|",
    ]
    for row in rows:
        speedup = row.peer_time / row.time
        mark = "**" if round(speedup, 2) < 1 else ""
        lines.append(
            f"| {row.name} | `{row.instance}` | {row.time:.1f} | {row.floor / row.time:.2f} "
            f"| {row.peer} | {row.peer_time:.1f} | {mark}{speedup:.2f}{mark} |"
        )
    return lines


def fill_in(page: str, name: str, lines: list[str]) -> str:
    """Replaces what lies between `<!-- name -->` and `<!-- end -->`."""
    table = "\n".join(lines)
    page, found = re.subn(
        rf"(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{table}\n\g<2>", page, flags=re.DOTALL
    )
    if not found:
        raise SystemExit(f"performance.md has no place for the table '{name}'")
    return page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tsv", nargs="?", type=Path, default=DOCS / "h100.tsv")
    groups: dict[str, list[Row]] = {}
    for row in read_rows(parser.parse_args().tsv):
        groups.setdefault(row.group, []).append(row)

    page = fill_in((DOCS / "performance.md").read_text(), "summary", summary_table(groups))
    for group, rows in groups.items():
        page = fill_in(page, group, row_table(rows))
    (DOCS / "performance.md").write_text(page)
    (DOCS / "h100.svg").write_text(chart(groups))


if __name__ == "__main__":
    main()
