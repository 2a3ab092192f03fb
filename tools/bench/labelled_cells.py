"""A table's cells from its labels and words: simply where its rows, columns and spanning cells meet."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

Item = dict[str, Any]


def true_cells(labels: Path, words: list[Item]) -> list[Item]:
    boxes: dict[str, list[list[float]]] = {}
    for item in ElementTree.parse(labels).iter("object"):
        corners = [float(item.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")]
        boxes.setdefault(item.findtext("name", ""), []).append(corners)
    lines = [
        sorted((box[i], box[i + 2]) for box in boxes[name]) for i, name in enumerate(["table column", "table row"])
    ]

    def covered(box: list[float], i: int) -> list[int]:
        return [n for n, (start, end) in enumerate(lines[i]) if box[i] < (start + end) / 2 < box[i + 2]]

    def holding(box: list[float], i: int) -> int:
        return next((n for n, (start, end) in enumerate(lines[i]) if start <= (box[i] + box[i + 2]) / 2 <= end), -1)

    cells: dict[tuple[int, int], Item] = {}
    spans = boxes.get("table spanning cell", []) + boxes.get("table projected row header", [])
    singles = [([x], [y]) for x in range(len(lines[0])) for y in range(len(lines[1]))]
    for columns, rows in [(covered(box, 0), covered(box, 1)) for box in spans] + singles:
        slots = [(x, y) for x in columns for y in rows]
        if not cells.keys() & slots:
            cells |= dict.fromkeys(slots, {"rows": rows, "columns": columns, "text": ""})  # noqa: RUF024
    for word in sorted(words, key=lambda word: [word.get(key, 0) for key in ("block_num", "line_num", "span_num")]):
        if cell := cells.get((holding(word["bbox"], 0), holding(word["bbox"], 1))):
            cell["text"] = f"{cell['text']} {word['text']}".strip()
    return [cell for slot, cell in cells.items() if slot == (cell["columns"][0], cell["rows"][0])]
