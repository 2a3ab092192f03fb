"""Reads real tables to typeset: lines of `[text, rowspan, colspan]` rows, or the output of `detr extract --json`."""

import json
import random
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .content import Cell, Table

FIGURE = re.compile(r"(-?)(\d+)(?:\.(\d+))?")
YEAR = re.compile(r"(19|20)\d\d")
# The marks for thousands and for decimals, the common ones repeated.
MARKS = [(",", ".")] * 6 + [("", "."), (" ", "."), (" ", ","), (".", ",")]


def filled(cells: list[Cell]) -> list[Cell]:
    """The cells row by row, with an empty one in each slot that has none."""
    taken = {(c.row + i, c.column + j) for c in cells for i in range(c.rows) for j in range(c.columns)}
    rows = max(row for row, _ in taken) + 1
    columns = max(column for _, column in taken) + 1
    empty = [Cell(i, j, "") for i in range(rows) for j in range(columns) if (i, j) not in taken]
    return sorted(cells + empty, key=lambda cell: (cell.row, cell.column))


def select(table: Table, rows: Iterable[int], columns: Iterable[int]) -> Table:
    """A copy with only these rows and columns; a cell that spans keeps what is left of it."""
    new_row = {row: i for i, row in enumerate(sorted(set(rows)))}
    new_column = {column: i for i, column in enumerate(sorted(set(columns)))}
    cells = []
    for cell in table.cells:
        down = [new_row[i] for i in range(cell.row, cell.row + cell.rows) if i in new_row]
        across = [new_column[i] for i in range(cell.column, cell.column + cell.columns) if i in new_column]
        if down and across:
            cells.append(Cell(down[0], across[0], cell.text, len(down), len(across), cell.indent, cell.strong))
    cells.sort(key=lambda cell: (cell.row, cell.column))
    return replace(table, cells=cells, header_rows=sum(row < table.header_rows for row in new_row))


def compact(table: Table) -> Table:
    """Without the rows and columns in which no text starts, which nobody could see."""
    written = [cell for cell in table.cells if cell.text.strip()]
    return select(table, (cell.row for cell in written), (cell.column for cell in written))


def from_rows(rows: list[list[tuple[str, int, int]]], header_rows: int, title: str = "") -> Table:
    """Places `(text, rowspan, colspan)` as HTML does, but shortens a span that would run into another."""
    taken: set[tuple[int, int]] = set()
    cells = []
    for row, entries in enumerate(rows):
        column = 0
        for text, down, across in entries:
            while (row, column) in taken:
                column += 1
            width = next((j for j in range(1, across) if (row, column + j) in taken), max(across, 1))
            height = max(1, min(down, len(rows) - row))
            taken.update((row + i, column + j) for i in range(height) for j in range(width))
            cells.append(Cell(row, column, text.strip(), height, width))
    return Table(filled(cells) if cells else [], header_rows, title)


def _from_extracted(table: dict[str, Any]) -> Table:
    cells = [
        Cell(min(cell["rows"]), min(cell["columns"]), cell["text"], len(cell["rows"]), len(cell["columns"]))
        for cell in table["cells"]
    ]
    header_rows = max((max(cell["rows"]) + 1 for cell in table["cells"] if cell.get("column_header")), default=0)
    return Table(filled(cells) if cells else [], header_rows)


def _restore(table: Table, rng: random.Random) -> None:
    """Gives capitals and thousands marks back to a table that was stored without them."""
    thousands, point = rng.choice(MARKS)
    sentence = str.capitalize
    head_case, body_case = (rng.choice([sentence] * 5 + [str.title] * 2 + [str.upper]) for _ in range(2))
    table.title = sentence(table.title)
    for cell in table.cells:
        in_header = cell.row < table.header_rows
        figure = FIGURE.fullmatch(cell.text)
        if not figure:
            cell.text = (head_case if in_header else body_case)(cell.text)
            cell.strong = not in_header and cell.text.lower().startswith("total")
        elif not (YEAR.fullmatch(cell.text) and (in_header or cell.column == 0)):
            sign, whole, decimals = figure.groups()
            cell.text = sign + f"{int(whole):,}".replace(",", thousands) + (point + decimals[:3] if decimals else "")


def _read(path: Path) -> list[Table]:
    text = path.read_text(encoding="utf-8")
    tables = []
    try:
        for record in map(json.loads, filter(str.strip, text.split("\n")) if path.suffix == ".jsonl" else [text]):
            if "tables" in record:
                tables += [_from_extracted(table) for table in record["tables"]]
            else:
                tables.append(from_rows(record["rows"], record["header_rows"], record.get("title", "")))
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path}: expected the output of `detr extract --json`, or a .jsonl file with `header_rows` and `rows` "
            f"of [text, rowspan, colspan] on each line, but found {error!r}"
        ) from error
    return tables


def load_tables(paths: Iterable[Path | str], most_rows: int = 70, most_columns: int = 20) -> list[Table]:
    """Every table of at least two rows and two columns, cut to what a page can hold."""
    rng = random.Random(0)
    tables = []
    for path in paths:
        for whole in _read(Path(path)):
            table = compact(select(whole, range(most_rows), range(most_columns)))
            if not table.cells or table.rows < 2 or table.columns < 2:
                continue
            table.header_rows = min(table.header_rows, table.rows - 1)
            if all(cell.text == cell.text.lower() for cell in table.cells):
                _restore(table, rng)
            tables.append(table)
    return tables
