#!/usr/bin/env python3
"""Makes pictures of single tables to train a table model on, by cutting them from typeset pages.

PAGES has pdf/ and truth/, as `./run typeset` writes them. OUT gets pictures, and their labels in COCO's format.
Those keep to PubTables-1M's conventions, so that the two sets can be mixed.
"""

import argparse
import json
import random
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import pypdfium2
from coco_folder import CocoFolder

Cell = dict[str, Any]

CLASSES = (
    "table",
    "table column",
    "table row",
    "table column header",
    "table projected row header",
    "table spanning cell",
)
MOST_SLOTS = 500


def edges_of(cells: list[Cell], lines: str, axis: int) -> list[float]:
    """Midway between the texts of neighbouring lines. Empty if a line has no text of its own, or two overlap."""
    extents = []
    for line in range(max(cell[lines][-1] for cell in cells) + 1):
        boxes = [cell["bbox"] for cell in cells if cell[lines] == [line]]
        if not boxes:
            return []
        extents.append((min(box[axis] for box in boxes), max(box[axis] + box[axis + 2] for box in boxes)))
    if any(before[1] > after[0] + 2 for before, after in pairwise(extents)):
        return []
    first = min(cell["bbox"][axis] for cell in cells)
    last = max(cell["bbox"][axis] + cell["bbox"][axis + 2] for cell in cells)
    return [first, *((before[1] + after[0]) / 2 for before, after in pairwise(extents)), last]


def parts_of(cells: list[Cell], rows: int, columns: int) -> list[tuple[int, range, range]]:
    """Each has its class, rows and columns. A cell of the header takes the blanks above and below it."""
    header = max((cell["rows"][-1] + 1 for cell in cells if cell.get("column_header")), default=0)
    taken = {slot for cell in cells for slot in product(cell["rows"], cell["columns"])}
    parts = [(0, range(rows), range(columns))]
    parts += [(1, range(rows), range(column, column + 1)) for column in range(columns)]
    parts += [(2, range(row, row + 1), range(columns)) for row in range(rows)]
    parts += [(3, range(header), range(columns))] * (header > 0)
    for cell in cells:
        top, end = cell["rows"][0], cell["rows"][-1] + 1
        across = range(cell["columns"][0], cell["columns"][-1] + 1)
        is_alone = sum(row == top for row, _ in taken) == len(across) and end == top + 1
        if top >= header and is_alone and across[0] == 0:
            parts.append((4, range(top, end), range(columns)))
            continue
        while end < header and taken.isdisjoint(product([end], across)):
            end += 1
        while 0 < top < header and taken.isdisjoint(product([top - 1], across)):
            top -= 1
        taken.update(product(range(top, end), across))
        if (end - top) * len(across) > 1:
            parts.append((5, range(top, end), across))
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    rng = random.Random(0)
    out = CocoFolder(args.out, CLASSES)
    for file in sorted(file for pages in args.pages for file in pages.glob("truth/*.json")):
        document = pypdfium2.PdfDocument(file.parent.parent / "pdf" / f"{file.stem}.pdf")
        for number, table in enumerate(json.loads(file.read_text())["tables"]):
            xs, ys = edges_of(table["cells"], "columns", 0), edges_of(table["cells"], "rows", 1)
            if min(len(xs), len(ys)) < 3 or len(xs) * len(ys) > MOST_SLOTS:
                continue
            page = document[table["page"] - 1]
            scale, margin = rng.uniform(1.2, 1.8), rng.uniform(6, 28)
            cut = [xs[0], page.get_height() - ys[-1], page.get_width() - xs[-1], ys[0]]  # left, bottom, right, top
            if min(cut) < 0:
                continue
            pixels = [int(max(side - margin, 0) * scale) for side in cut]
            picture = page.render(scale, crop=[max(side - 0.5, 0) / scale for side in pixels], grayscale=True).to_pil()
            objects = []
            for kind, rows, columns in parts_of(table["cells"], len(ys) - 1, len(xs) - 1):
                x, y = xs[columns.start], ys[rows.start]
                box = [
                    x * scale - pixels[0],
                    y * scale - pixels[3],
                    (xs[columns.stop] - x) * scale,
                    (ys[rows.stop] - y) * scale,
                ]
                objects.append((kind, box))
            out.add(f"{file.stem}-{number}", picture, objects, quality=rng.randint(50, 95))
    out.save_labels()


if __name__ == "__main__":
    main()
