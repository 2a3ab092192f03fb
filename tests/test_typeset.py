"""The truth of typeset pages, against the words that Poppler finds in them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).resolve().parent.parent
PDFTOTEXT = Path(sys.executable).with_name("pdftotext")
OWN = [["Quokka", "Wombat"], ["<b>Numbat</b> & co", "1,204"], ["Bilby", "77"]]


def typeset(tables, out, env=None):
    command = [sys.executable, "-m", "tools.datasets.typeset", "--tables", tables, "--out", out]
    command += ["--pages", "12", "--typesetters", "chromium"]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=False)


def letters(text):
    """In no order, and without dot leaders."""
    return sorted("".join(text.replace(".", "").split()))


def words_in(page, box):
    x, y, width, height = box
    for word in page:
        centre_x, centre_y = ((float(word.get(f"{axis}Min")) + float(word.get(f"{axis}Max"))) / 2 for axis in "xy")
        if x <= centre_x <= x + width and y <= centre_y <= y + height:
            yield word.text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_each_cells_box_holds_its_words_and_no_others(tmp_path):
    own = [{"rows": [i], "columns": [j], "text": text} for i, row in enumerate(OWN) for j, text in enumerate(row)]
    (tmp_path / "own.json").write_text(json.dumps({"tables": [{"cells": own}]}))
    result = typeset(tmp_path / "own.json", tmp_path)
    assert result.returncode == 0, result.stderr
    (pdf,) = (tmp_path / "pdf").iterdir()
    found = subprocess.run([PDFTOTEXT, "-bbox", pdf, "-"], capture_output=True, check=True).stdout
    pages = ElementTree.fromstring(found).findall(".//{*}page")
    assert len(pages) == 12
    tables = json.loads((tmp_path / "truth" / f"{pdf.stem}.json").read_text(encoding="utf-8"))["tables"]
    assert OWN[1][0] in {cell["text"] for table in tables for cell in table["cells"]}
    for table in tables:
        slots = [(i, j) for cell in table["cells"] for i in cell["rows"] for j in cell["columns"]]
        assert len(slots) == len(set(slots))
        singles = [(cell["columns"][0], *cell["bbox"]) for cell in table["cells"] if len(cell["columns"]) == 1]
        assert all(x < other + width for j, x, *_ in singles for k, other, _, width, _ in singles if j < k)
        for cell in table["cells"]:
            assert letters("".join(words_in(pages[table["page"] - 1], cell["bbox"]))) == letters(cell["text"]), cell


def test_a_file_of_something_else_is_named(tmp_path):
    (tmp_path / "other.json").write_text('{"images": []}')
    result = typeset(tmp_path / "other.json", tmp_path)
    assert result.returncode == 2
    assert "other.json: expected the output of `detr extract --json`" in result.stderr


def test_a_missing_typesetter_is_named_before_anything_is_written(tmp_path):
    rows = [[[text, 1, 1] for text in row] for row in OWN]
    (tmp_path / "own.jsonl").write_text(json.dumps({"header_rows": 1, "rows": rows}))
    result = typeset(tmp_path / "own.jsonl", tmp_path / "out", env={"PATH": str(tmp_path)})
    assert result.returncode == 2
    assert "found no chromium on PATH" in result.stderr
    assert not (tmp_path / "out").exists()
