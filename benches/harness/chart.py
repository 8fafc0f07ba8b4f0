"""Draws a table's ratios as SVG: bars on a logarithmic axis that grow from 1, losses leftwards."""

import math
from html import escape

from .tables import Table, figure

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 760, 230, 50, 84, 34
BAR, GAP = 11, 10
COLOURS = {"mypyc": "#d98a1f", "cython": "#8b94a3"}
OWN_COLOUR, INK, FAINT = "#0f7b6c", "#1f2328", "#656d76"


def text(x: float, y: float, words: str, anchor: str = "start", **style: object) -> str:
    extra = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in style.items())
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{extra}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'


def draw(table: Table) -> str:
    ratios = [ratio for row in table.rows for c in table.charted if (ratio := row.values[c])]
    low = math.floor(math.log2(min([1, *ratios])))
    high = math.ceil(math.log2(max([2, *ratios])))
    pitch = BAR * len(table.charted) + GAP
    height = TOP + pitch * len(table.rows) + BOTTOM

    def place(ratio: float) -> float:
        return LEFT + (math.log2(ratio) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = [
        box(0, 0, WIDTH, height, "#fff"),
        text(16, 26, table.title, font_size=15, font_weight=600),
        text(16, height - 12, table.setting, font_size=10, fill=FAINT),
    ]
    for index, column in enumerate(table.charted):
        parts.append(box(16 + 90 * index, 39, BAR, BAR, COLOURS.get(column, OWN_COLOUR)))
        parts.append(text(32 + 90 * index, 49, column))
    for power in range(low, high + 1):
        x = place(2**power)
        parts.append(box(x - 0.5, TOP - 6, 1, height - TOP - BOTTOM, "#e3e6ea" if power else INK))
        parts.append(text(x, TOP - 12, f"{2**power:g}×", "middle", fill=FAINT))
    for number, row in enumerate(table.rows):
        top = TOP + number * pitch
        middle = top + (pitch - GAP) / 2 + 4
        parts.append(text(16, middle, row.name, font_weight=700 if row.name == "geomean" else 400))
        parts.append(text(LEFT - 14, middle, row.group, "end", fill=FAINT, font_size=11))
        for index, column in enumerate(table.charted):
            y, ratio = top + index * BAR, row.values[column]
            start, end = sorted([place(1), place(ratio or 1)])
            parts.append(box(start, y, end - start, BAR - 1, COLOURS.get(column, OWN_COLOUR)))
            parts.append(text(end + 4, y + BAR - 2, figure(ratio), font_size=10))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">\n'
        f"<title>{escape(table.title)}</title>\n" + "\n".join(parts) + "\n</svg>\n"
    )
