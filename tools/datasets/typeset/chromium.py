"""Pages laid out by Chromium, with the truth measured in its layout."""

import atexit
import functools
import random
import re
from pathlib import Path
from typing import Any

from .browser import Browser
from .content import Table, truth_of
from .contents import compact, select
from .html_table import Set
from .look import PIXELS, weighted
from .pages import PAPERS, Page

FONTS = {
    "Liberation Sans": 26,
    "Liberation Serif": 20,
    "Carlito": 16,
    "Caladea": 5,
    "DejaVu Sans": 5,
    "DejaVu Serif": 2,
    "Liberation Sans Narrow": 5,
    "Open Sans": 4,
    "Roboto": 3,
    "Roboto Condensed": 2,
    "Noto Sans": 3,
    "Noto Serif": 2,
    "Liberation Mono": 1,
}
FALLBACK = "DejaVu Sans,WenQuanYi Micro Hei"
STYLE = f"""
body {{ margin: 0; font-variant-ligatures: none }}
.paper {{ contain: strict; break-after: page }}
.page {{ contain: strict; transform: scale({4 / 3 / PIXELS}); transform-origin: 0 0 }}
.block {{ display: flow-root }}
td {{ padding: var(--pad) }}
sup, sub {{ font-size: .65em; line-height: 0 }}
svg {{ display: block }}
.turned {{ writing-mode: sideways-lr; display: inline-block; white-space: nowrap; text-align: left }}
/* A made-up bold is written as a Type 3 font, whose turned words Poppler misplaces. */
.turned {{ font-synthesis-weight: none }}
.signed {{ display: flex; justify-content: space-between; gap: .5em }}
.leader {{ display: inline-block; width: 0; white-space: pre; text-indent: 0; font-weight: 400 }}
.typed {{ font-family: var(--typed); white-space: pre; width: max-content }}
""" + "".join(
    f"@page {name} {{ size: {width}pt {height}pt; margin: 0 }}"
    f".{name} {{ page: {name}; width: {width}pt; height: {height}pt }}"
    for name, (width, height) in PAPERS.items()
)
Edges = list[float]  # left, top, right, bottom


@functools.cache
def _browser() -> Browser:
    browser = Browser()
    atexit.register(browser.close)
    return browser


def _reached(own: range, start: float, end: float, others: dict[int, list[tuple[float, float]]]) -> list[int]:
    """The rows or columns of a span in which other cells' text is level with the cell's own."""
    return [
        i for i in own if any(min(end, b) - max(start, a) > 0.3 * min(b - a, end - start) for a, b in others.get(i, []))
    ]


def _as_seen(done: Set, rows: int, edges: dict[int, Edges]) -> None:
    """Cuts each loose cell's span down to where its text reaches."""
    cells = done.table.cells
    in_row: dict[int, list[tuple[float, float]]] = {}
    in_column: dict[int, list[tuple[float, float]]] = {}
    for i, (left, top, right, bottom) in edges.items():
        if cells[i].rows == 1:
            in_row.setdefault(cells[i].row, []).append((top, bottom))
        if cells[i].columns == 1:
            in_column.setdefault(cells[i].column, []).append((left, right))
    for i, (left, top, right, bottom) in edges.items():
        cell = cells[i]
        if i in done.loose_across:
            reached = _reached(range(cell.column, cell.column + cell.columns), left, right, in_column)
            cell.columns = max(reached, default=cell.column) - cell.column + 1
        if i in done.loose_down and cell.rows > 1:
            reached = _reached(range(cell.row, min(rows, cell.row + cell.rows)), top, bottom, in_row)
            if reached:
                cell.row, cell.rows = reached[0], reached[-1] - reached[0] + 1


def _truth(done: Set, page: int, measured: dict[str, Any]) -> dict[str, Any] | None:
    edges = {int(i): box for i, box in measured["boxes"].items()}
    if not edges:
        return None
    _as_seen(done, measured["rows"], edges)
    order = sorted(edges, key=lambda i: (done.table.cells[i].row, done.table.cells[i].column))
    seen = Table([done.table.cells[i] for i in order], done.table.header_rows)
    boxes = {
        k: (edges[i][0], edges[i][1], edges[i][2] - edges[i][0], edges[i][3] - edges[i][1]) for k, i in enumerate(order)
    }
    table = compact(select(seen, range(measured["rows"]), range(seen.columns)))
    return truth_of(table, page, boxes) if table.rows > 1 and table.columns > 1 else None


def _with_classes(body: str) -> tuple[str, str]:
    """Moves the cells' styles into classes, which Chromium parses once each."""
    classes: dict[str, int] = {}
    body = re.sub(
        r'(<td[^>]*) style="([^"]*)"', lambda m: f"{m[1]} class=c{classes.setdefault(m[2], len(classes))}", body
    )
    return body, "".join(f".c{number}{{{style}}}" for style, number in classes.items())


def typeset(tables: list[Table], seed: int, pages: int) -> tuple[bytes, list[dict[str, Any]]]:
    rng = random.Random(seed)
    fonts = [f"{weighted(rng, FONTS)},{FALLBACK}" for _ in range(3)]
    typed = rng.choice(["Liberation Mono", "Liberation Mono", "DejaVu Sans Mono"])
    composed = [Page(rng, tables, rng.sample(fonts, 2)) for _ in range(pages)]
    body, classes = _with_classes("".join(page.html for page in composed))
    browser = _browser()
    browser.show(f'<!doctype html><style>{STYLE}{classes}</style><body style="--typed:{typed},DejaVu Sans Mono">{body}')
    script = Path(__file__).with_name("fit.js").read_text(encoding="utf-8").rstrip(";\n")
    measured = browser.evaluate(f"({script})({PIXELS})")
    truths = [
        _truth(page.sets[table["set"]], number, table)
        for number, (page, found) in enumerate(zip(composed, measured, strict=True), 1)
        for table in found
    ]
    return browser.pdf(), [truth for truth in truths if truth]
