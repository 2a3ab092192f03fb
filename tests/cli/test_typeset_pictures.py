"""The labels of pictures that are drawn from typeset pages, against a page whose ink is known."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pages import CELLS, write_pdf
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PYTHON = [os.environ.get("DETR_TYPESET_PYTHON", sys.executable), "-B"]


def made_by(script, folder, *options):
    """Of write_pdf's page. Its truth has a blank in the header, and a row with only a label."""
    for kind in ("pdf", "truth"):
        (folder / kind).mkdir()
    write_pdf(folder / "pdf/a.pdf", [CELLS])
    cells = [
        {"rows": [r], "columns": [c], "bbox": [20 + 82 * c, 23 + 15 * r, 5 * len(text), 8], "column_header": r < 2}
        for r, row in enumerate(CELLS)
        for c, text in enumerate(row)
        if (r, c) != (0, 1) and (r != 3 or c == 0)
    ]
    (folder / "truth/a.json").write_text(json.dumps({"tables": [{"page": 1, "cells": cells}]}))
    subprocess.run(
        [*PYTHON, f"tools/datasets/{script}", folder, "--out", folder / "out", *options], cwd=ROOT, check=True
    )
    coco = json.loads((folder / "out/_annotations.coco.json").read_text())
    with Image.open(folder / "out" / coco["images"][0]["file_name"]) as image:
        return np.asarray(image.convert("L")), coco["annotations"]


@pytest.mark.parametrize("wear", [0, 1])
def test_a_drawn_tables_box_holds_its_rules(tmp_path, wear):
    pixels, (table,) = made_by("draw_pages.py", tmp_path, f"--wear={wear}")
    rows, columns = np.nonzero(pixels < 180)
    x, y, width, height = table["bbox"]
    ink = [*np.quantile(columns, [0.002, 0.998]), *np.quantile(rows, [0.002, 0.998])]
    assert [x, x + width, y, y + height] == pytest.approx(ink, abs=8)
    assert table["category_id"] == wear  # a wide page is then laid on its side


def test_a_cropped_table_has_its_lines_and_the_spans_of_pubtables(tmp_path):
    pixels, parts = made_by("crop_tables.py", tmp_path)
    _, columns, rows, (header,), (row_header,), (span,) = (
        [part["bbox"] for part in parts if part["category_id"] == kind] for kind in range(6)
    )
    assert (len(rows), len(columns)) == (6, 4)
    assert row_header == rows[3]
    assert span == pytest.approx([columns[1][0], header[1], columns[1][2], header[3]])
    for x, y, width, _ in rows[2:]:
        assert pixels[round(y), round(x) : round(x + width)].min() > 150  # between two lines of text
