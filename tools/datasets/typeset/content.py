"""A table before it has a look, and its truth once a typesetter has placed it."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Box = tuple[float, float, float, float]  # x, y, width and height, in points from the page's top left


@dataclass
class Cell:
    row: int
    column: int
    text: str  # "\n" breaks a line
    rows: int = 1
    columns: int = 1
    indent: int = 0
    strong: bool = False  # a total, or the label of a section


@dataclass
class Table:
    cells: list[Cell]  # row by row; each slot is in exactly one
    header_rows: int
    title: str = ""
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return max(cell.row + cell.rows for cell in self.cells)

    @property
    def columns(self) -> int:
        return max(cell.column + cell.columns for cell in self.cells)


def truth_of(table: Table, page: int, boxes: dict[int, Box]) -> dict[str, Any]:
    """As `detr extract --json` has a table. `boxes` are by the cells' places in table.cells; empty ones need none."""
    cells = [
        {
            "rows": list(range(cell.row, cell.row + cell.rows)),
            "columns": list(range(cell.column, cell.column + cell.columns)),
            "text": " ".join(cell.text.split()),
            "bbox": [round(value, 1) for value in boxes[i]],
            "column_header": cell.row < table.header_rows,
        }
        for i, cell in enumerate(table.cells)
        if cell.text.strip()
    ]
    return {"page": page, "cells": cells}


def save(out: Path, name: str, pdf: bytes, tables: list[dict[str, Any]]) -> None:
    """The truth comes last and whole, so that a stopped run leaves no PDF that passes for one with no tables."""
    for folder in ("pdf", "truth"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    (out / "pdf" / f"{name}.pdf").write_bytes(pdf)
    draft = out / "truth" / f"{name}.draft"
    draft.write_text(json.dumps({"format_version": 1, "tables": tables}, ensure_ascii=False), encoding="utf-8")
    draft.replace(out / "truth" / f"{name}.json")
