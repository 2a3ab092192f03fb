"""Truth from a twin of a PDF: the same layout, with each cell's text in its own colour and all other text black."""

import ctypes
from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from .content import Box, Table, truth_of


@dataclass
class Ink:
    text: str = ""
    xs: list[float] = field(default_factory=list)
    ys: list[float] = field(default_factory=list)  # from the top

    @property
    def box(self) -> Box:
        return min(self.xs), min(self.ys), max(self.xs) - min(self.xs), max(self.ys) - min(self.ys)

    def cover(self, run: Any, page_height: float) -> None:
        """Takes in the glyphs and the height of their line, since a dot's or a dash's word is centred on that."""
        left, bottom, right, top, size = (ctypes.c_float() for _ in range(5))
        at = pdfium.FS_MATRIX()
        pdfium.FPDFPageObj_GetBounds(run, left, bottom, right, top)
        pdfium.FPDFTextObj_GetFontSize(run, size)
        pdfium.FPDFPageObj_GetMatrix(run, at)
        reach = (-0.2 * size.value, 0.65 * size.value)
        self.xs += [left.value, right.value, *(at.e + at.c * up for up in reach)]
        self.ys += [page_height - y for y in (bottom.value, top.value, *(at.f + at.d * up for up in reach))]


def inks_of(page: Any) -> dict[int, Ink]:
    inks: dict[int, Ink] = defaultdict(Ink)
    text, height = page.get_textpage(), page.get_height()
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    last, colour = 0, 0
    for i in range(text.count_chars()):
        letter = chr(pdfium.FPDFText_GetUnicode(text.raw, i))
        if not letter.isspace() and (run := pdfium.FPDFText_GetTextObject(text.raw, i)):
            if (address := ctypes.addressof(run.contents)) != last:
                pdfium.FPDFPageObj_GetFillColor(run, red, green, blue, alpha)
                last, colour = address, red.value << 16 | green.value << 8 | blue.value
                if colour:
                    inks[colour].cover(run, height)
            letter = letter if letter.isprintable() else "-"
        if colour:
            inks[colour].text += letter
    return inks


def part_of(table: Table, inks: dict[int, Ink], page: int) -> dict[str, Any]:
    """The rows that have text on this page. A page's end may cut a table, and the next page repeat its header."""
    cells = [replace(table.cells[i], text=inks[i].text) for i in sorted(inks)]
    rows: set[int] = set()
    for cell in sorted(cells, key=lambda cell: cell.rows):
        if rows.isdisjoint(range(cell.row, cell.row + cell.rows)):
            rows.add(cell.row)
    for cell in cells:
        cell.row, cell.rows = sum(row < cell.row for row in rows), sum(0 <= row - cell.row < cell.rows for row in rows)
    boxes = {place: inks[i].box for place, i in enumerate(sorted(inks))}
    return truth_of(Table(cells, sum(row < table.header_rows for row in rows)), page, boxes)


class Palette:
    def __init__(self) -> None:
        self.tables: list[Table] = []
        self.owners: list[tuple[int, int]] = []  # a table and a cell, for each colour after black

    def add(self, table: Table) -> int:
        """The colour of the table's first cell, as 0xRRGGBB. Its other cells count up from there."""
        first = len(self.owners) + 1
        self.owners += [(len(self.tables), i) for i in range(len(table.cells))]
        self.tables.append(table)
        return first

    def truth(self, twin: bytes) -> list[dict[str, Any]]:
        found = []
        with pypdfium2.PdfDocument(twin) as document:
            for number, page in enumerate(document, 1):
                by_table: dict[int, dict[int, Ink]] = defaultdict(dict)
                for colour, ink in inks_of(page).items():
                    table, cell = self.owners[colour - 1]
                    by_table[table][cell] = ink
                found += [part_of(self.tables[table], inks, number) for table, inks in sorted(by_table.items())]
                page.close()
        return found
