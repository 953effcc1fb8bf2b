#!/usr/bin/env python3
"""Draws ratios.svg from the README's table of speeds: python3 docs/images/ratios.py

A row is "| DEVICE | WORK | PEER | RATIO |". With "WORK: a; b" and "1.0; 2.5" it gives two bars, and a ratio such as
"2.1 to 2.4" is drawn at its lower end.
"""

import itertools
import math
from html import escape
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent
WIDTH = 880
LABELS_END = 350
BARS = (370, 700)  # the pixels that the ratios span
PITCH = 21
LEVEL = 0.03  # a ratio this near to 1 is a tie

STYLE = """
text { font: 13px Helvetica, Arial, sans-serif; fill: #1c2128; stroke: #fff; stroke-width: 4px; paint-order: stroke }
.page { fill: #fff } .faint { fill: #59636e } .heading { font-weight: bold } .end { text-anchor: end }
.tick { text-anchor: middle } line { stroke: #e1e4e8 } line.one { stroke: #59636e }
.win { fill: #0072b2 } .tie { fill: #8c959f } .loss { fill: #d55e00 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6e9ed; stroke: #0d1117 } .page { fill: #0d1117 } .faint { fill: #9aa4af }
  line { stroke: #2a3038 } line.one { stroke: #9aa4af } .win { fill: #3d9be0 }
}
"""


class Bar(NamedTuple):
    device: str
    work: str
    peer: str
    figure: str

    @property
    def ratio(self):
        return float(self.figure.split()[0])


def read_bars(readme):
    lines = readme.partition("## Speed")[2].splitlines()
    table = itertools.takewhile(is_row, itertools.dropwhile(lambda line: not is_row(line), lines))
    for row in list(table)[2:]:
        device, work, peer, ratios = (cell.strip().replace("`", "") for cell in row.strip("|").split("|"))
        subject, colon, cases = work.rpartition(": ")
        for case, figure in zip(cases.split("; "), ratios.split("; "), strict=True):
            name = subject + colon + case
            yield Bar(device, name[0].upper() + name[1:], peer, figure)


def is_row(line):
    return line.startswith("|")


def text(x, y, words, style=""):
    return f'<text x="{x:.1f}" y="{y}" class="{style}">{escape(words)}</text>'


def draw_bar(bar, y, x_of):
    kind = "tie" if abs(bar.ratio - 1) <= LEVEL else "win" if bar.ratio > 1 else "loss"
    left, right = sorted((x_of(1), x_of(bar.ratio)))
    right = max(right, left + 2)
    yield text(LABELS_END, y, bar.work, "end")
    yield f'<rect x="{left:.1f}" y="{y - 12}" width="{right - left:.1f}" height="15" class="{kind}"/>'
    yield (
        f'<text x="{right + 6:.1f}" y="{y}"><tspan class="heading">{escape(bar.figure)}</tspan>'
        f'<tspan class="faint"> × {escape(bar.peer)}</tspan></text>'
    )


def draw(bars):
    low = math.floor(math.log2(min(1, *(bar.ratio for bar in bars))))
    high = math.log2(max(2, *(bar.ratio for bar in bars)))

    def x_of(ratio):
        return BARS[0] + (BARS[1] - BARS[0]) * (math.log2(ratio) - low) / (high - low)

    rows = []
    y = 50
    for device, group in itertools.groupby(bars, lambda bar: bar.device):
        y += PITCH + 6
        rows.append(text(LABELS_END, y, device, "heading end"))
        for bar in group:
            y += PITCH
            rows.extend(draw_bar(bar, y, x_of))

    height = y + 20
    yield f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">'
    yield f'<style>{STYLE}</style><rect width="100%" height="100%" class="page"/>'
    yield text(BARS[0], 24, "Sennit's speed, times the peer's: to the left of 1 it loses", "heading")
    for power in range(low, math.floor(high) + 1):
        x = x_of(2**power)
        yield f'<line x1="{x:.1f}" x2="{x:.1f}" y1="56" y2="{y + 8}" class="{"" if power else "one"}"/>'
        yield text(x, 50, f"{2**power:g}", "faint tick")
    yield from rows
    yield "</svg>\n"


if __name__ == "__main__":
    found = list(read_bars((FOLDER.parents[1] / "README.md").read_text(encoding="utf-8")))
    (FOLDER / "ratios.svg").write_text("\n".join(draw(found)), encoding="utf-8")
