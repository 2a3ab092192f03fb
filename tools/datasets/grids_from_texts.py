#!/usr/bin/env python3
"""Turns pages whose tables have only the boxes of their cells' texts, as cTDaR's have, into tables to train on.

Rows and columns follow from which texts overlap, and merged cells from where a rule is missing. A table is left out
if that leaves room for doubt. PAGES has train/ and valid/ in COCO's layout, with `cell_texts` in each annotation.
"""

import argparse
import json
import xml.etree.ElementTree as ET
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MARGIN = 30


class Doubtful(Exception):
    pass


@dataclass
class Cell:
    box: list[float]  # x0, y0, x1, y1
    spans: list[range]  # columns, rows

    def slots(self) -> set[tuple[int, int]]:
        return {(column, row) for column in self.spans[0] for row in self.spans[1]}


def find_lines(cells: list[Cell], axis: int) -> None:
    """A line is a largest set of texts that all overlap on this axis."""
    slack = (0.8, 1.5)[axis]
    extents = [(cell.box[axis] + slack, max(cell.box[axis + 2] - slack, cell.box[axis] + slack)) for cell in cells]
    points: list[float] = []
    for start, end in sorted(extents, key=lambda extent: extent[1]):
        if not points or start > points[-1]:
            points.append(end)
    for cell, (start, end) in zip(cells, extents, strict=True):
        held = [i for i, point in enumerate(points) if start <= point <= end]
        cell.spans[axis] = range(held[0], held[-1] + 1)


def count_lines(cells: list[Cell], axis: int) -> int:
    return max(cell.spans[axis].stop for cell in cells)


def texts_of_lines(cells: list[Cell], axis: int) -> list[tuple[float, float]]:
    extents = []
    for line in range(count_lines(cells, axis)):
        own = [cell.box for cell in cells if cell.spans[axis] == range(line, line + 1)]
        if not own:
            raise Doubtful("a line has no text of its own")
        extents.append((min(box[axis] for box in own), max(box[axis + 2] for box in own)))
    return extents


def cuts_of(cells: list[Cell], axis: int) -> list[float]:
    inner = [(before[1] + after[0]) / 2 for before, after in pairwise(texts_of_lines(cells, axis))]
    return [min(cell.box[axis] for cell in cells), *inner, max(cell.box[axis + 2] for cell in cells)]


def require_distinct_lines(cells: list[Cell], axis: int) -> None:
    """Two neighbouring lines that no other line finds both filled may be one, with its texts out of line."""
    filled: list[set[int]] = [set() for _ in range(count_lines(cells, axis))]
    for cell in cells:
        if len(cell.spans[axis]) == 1:
            filled[cell.spans[axis].start] |= set(cell.spans[1 - axis])
    for before, after in pairwise(filled):
        if not before & after and (axis == 0 or {0} not in (before, after)):
            raise Doubtful("two lines may be one")


def find_rules(page: NDArray[np.float32], cells: list[Cell], axis: int) -> NDArray[np.bool_]:
    """[cuts, lines of the other axis]: whether a rule or the edge of a fill parts the two slots."""
    across = page if axis == 0 else page.T
    gaps = list(pairwise(texts_of_lines(cells, axis)))
    others = texts_of_lines(cells, 1 - axis)
    ruled = np.zeros((len(gaps), len(others)), dtype=np.bool_)
    for i, (before, after) in enumerate(gaps):
        first, end = sorted((round(before[1]), round(after[0])))
        for j, (start, stop) in enumerate(others):
            strip = across[max(round(start), 0) : round(stop) + 1, max(first - 2, 0) : end + 3]
            steps = np.abs(strip[:, 2:] - strip[:, :-2])
            ruled[i, j] = steps.size > 0 and (steps > 18).mean(axis=0).max() > 0.92
    return ruled


def grow_to_the_rules(cells: list[Cell], rules: list[NDArray[np.bool_]]) -> None:
    taken = set().union(*(cell.slots() for cell in cells))
    for cell in cells:
        for axis, step in ((0, 1), (0, -1), (1, 1), (1, -1)):
            while True:
                span = cell.spans[axis]
                line, cut = (span.stop, span.stop - 1) if step > 0 else (span.start - 1, span.start - 1)
                others = cell.spans[1 - axis]
                slots = {(line, other) if axis == 0 else (other, line) for other in others}
                if not 0 <= cut < len(rules[axis]) or slots & taken or rules[axis][cut, others].any():
                    break
                cell.spans[axis] = range(min(span.start, line), max(span.stop, line + 1))
                taken |= slots


def count_header_rows(cells: list[Cell]) -> int:
    rows = 1
    while any(cell.spans[1].start < rows < cell.spans[1].stop + (len(cell.spans[0]) > 1) for cell in cells):
        rows += 1
    if rows >= count_lines(cells, 1) or rows > 4:
        raise Doubtful("the header has no end")
    return rows


def settle_without_rules(cells: list[Cell], header: int) -> None:
    """As PubTables-1M has it, a heading reaches up through blank slots, and a lone first cell across its row."""
    columns = count_lines(cells, 0)
    in_row = Counter(row for cell in cells for row in cell.spans[1])
    if (in_row[0] < columns - 1 and header == 1) or in_row[header - 1] < columns - 1:
        raise Doubtful("a heading's reach is unknown")
    taken = set().union(*(cell.slots() for cell in cells))
    for cell in cells:
        if cell.spans[1].start >= header and len(cell.spans[1]) > 1:
            raise Doubtful("a label's reach is unknown")
        if header > 1 and cell.spans[1].stop == header and (cell.spans[0].start, 0) not in taken:
            if cell.spans[0].start > 0:
                raise Doubtful("a heading's reach is unknown")
            cell.spans[1] = range(header)
    for cell in cells:
        if cell.spans[0].start == 0 and cell.spans[1].start >= header and in_row[cell.spans[1].start] == 1:
            cell.spans[0] = range(columns)
    if sum(cell.spans[0].start == 0 for cell in cells) < count_lines(cells, 1) - header - 1:
        raise Doubtful("a label's reach is unknown")


def label(page: NDArray[np.float32], texts: list[list[float]]) -> list[tuple[str, list[float]]]:
    cells = [Cell([x, y, x + w, y + h], [range(0), range(0)]) for x, y, w, h in texts]
    for axis in (0, 1):
        find_lines(cells, axis)
    columns, rows = count_lines(cells, 0), count_lines(cells, 1)
    if min(columns, rows) < 2 or max(Counter(slot for cell in cells for slot in cell.slots()).values()) > 1:
        raise Doubtful("texts share a slot")
    for axis in (0, 1):
        require_distinct_lines(cells, axis)
    xs, ys = cuts_of(cells, 0), cuts_of(cells, 1)
    rules = [find_rules(page, cells, axis) for axis in (0, 1)]
    if all(ruled.any(axis=1).all() and ruled.mean() > 0.7 for ruled in rules):
        grow_to_the_rules(cells, rules)
        header = count_header_rows(cells)
    else:
        header = count_header_rows(cells)
        settle_without_rules(cells, header)
    xs[0], ys[0], xs[-1], ys[-1] = xs[0] - 0.5, ys[0] - 1, xs[-1] + 0.5, ys[-1] + 1  # from ink to a font's height

    def box(across: range, down: range) -> list[float]:
        return [xs[across.start], ys[down.start], xs[across.stop], ys[down.stop]]

    objects = [("table", box(range(columns), range(rows))), ("table column header", box(range(columns), range(header)))]
    objects += [("table column", box(range(i, i + 1), range(rows))) for i in range(columns)]
    objects += [("table row", box(range(columns), range(i, i + 1))) for i in range(rows)]
    for cell in cells:
        if len(cell.slots()) > 1:
            projected = len(cell.spans[0]) == columns and cell.spans[1].start >= header
            objects.append(("table projected row header" if projected else "table spanning cell", box(*cell.spans)))
    return objects


def write_table(out: Path, split: str, stem: str, page: Image.Image, annotation: dict[str, Any]) -> None:
    objects = label(np.asarray(page, dtype=np.float32), annotation["cell_texts"])
    x, y, w, h = (round(value) for value in annotation["bbox"])
    left, top = max(x - MARGIN, 0), max(y - MARGIN, 0)
    crop = page.crop((left, top, min(x + w + MARGIN, page.width), min(y + h + MARGIN, page.height)))
    crop.save(out / "images" / f"{stem}.png")
    root = ET.Element("annotation")
    ET.SubElement(root, "filename").text = f"{stem}.png"
    for name, corners in objects:
        element = ET.SubElement(root, "object")
        ET.SubElement(element, "name").text = name
        bounds = ET.SubElement(element, "bndbox")
        for tag, value, origin in zip(("xmin", "ymin", "xmax", "ymax"), corners, (left, top) * 2, strict=True):
            ET.SubElement(bounds, tag).text = f"{value - origin:.2f}"
    ET.ElementTree(root).write(out / split / f"{stem}.xml")
    # Each text is its own number, so that GriTS can tell them apart.
    words = [
        {"text": str(i), "bbox": [x - left, y - top, x + w - left, y + h - top]}
        for i, (x, y, w, h) in enumerate(annotation["cell_texts"])
    ]
    (out / "words" / f"{stem}_words.json").write_text(json.dumps(words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for folder in ("images", "words", "train", "val"):
        (args.out / folder).mkdir(parents=True)
    outcomes: Counter[str] = Counter()
    for source, split in (("train", "train"), ("valid", "val")):
        coco = json.loads((args.pages / source / "_annotations.coco.json").read_text())
        files = {image["id"]: args.pages / source / image["file_name"] for image in coco["images"]}
        for annotation in coco["annotations"]:
            if not annotation.get("cell_texts"):
                continue
            file = files[annotation["image_id"]]
            try:
                write_table(
                    args.out, split, f"{file.stem}_{annotation['id']}", Image.open(file).convert("L"), annotation
                )
                outcomes[f"written to {split}"] += 1
            except Doubtful as doubt:
                outcomes[f"left out: {doubt}"] += 1
    for outcome, count in outcomes.most_common():
        print(count, outcome)


if __name__ == "__main__":
    main()
