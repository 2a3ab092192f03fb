"""The truth of pages from LaTeX and LibreOffice, against the words that Poppler finds in them."""

import html
import json
import re
import shutil
import subprocess

import pytest
from pages import PROGRAMS
from test_typeset_pictures import PYTHON, ROOT

WORD = re.compile(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', re.DOTALL)
SCRIPT = """
import sys
from importlib import import_module
from pathlib import Path
from tools.datasets.typeset.content import save
from tools.datasets.typeset.contents import from_rows

rows = [[("R&D_5% <net>", 2, 1), ("Quokka", 1, 2)], [("Left", 1, 1), ("Right", 1, 1)]]
table = from_rows([*rows, [("$1", 1, 1), ("{2}", 1, 1), ("#3", 1, 1)]], 2)
save(Path(sys.argv[2]), "pages", *import_module("tools.datasets.typeset." + sys.argv[1]).typeset([table], 1, 8))
"""


def letters(text):
    return sorted(letter for letter in text if letter.isascii() and letter.isalnum())


@pytest.mark.slow
@pytest.mark.parametrize(("typesetter", "program"), [("latex", "pdflatex"), ("libreoffice", "soffice")])
def test_each_box_holds_the_words_of_its_cell_and_no_others(tmp_path, typesetter, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    subprocess.run([*PYTHON, "-c", SCRIPT, typesetter, tmp_path], cwd=ROOT, check=True)
    boxes = subprocess.check_output([PROGRAMS / "pdftotext", "-bbox", tmp_path / "pdf/pages.pdf", "-"], text=True)
    pages = [
        [
            ((float(a) + float(c)) / 2, (float(b) + float(d)) / 2, html.unescape(t))
            for a, b, c, d, t in WORD.findall(page)
        ]
        for page in boxes.split("<page ")[1:]
    ]
    tables = json.loads((tmp_path / "truth/pages.json").read_text())["tables"]
    for table in tables:
        slots = [(row, column) for cell in table["cells"] for row in cell["rows"] for column in cell["columns"]]
        assert len(slots) == len(set(slots))
        for cell in table["cells"]:
            left, top, width, height = cell["bbox"]
            inside = [t for x, y, t in pages[table["page"] - 1] if 0 <= x - left <= width and 0 <= y - top <= height]
            assert letters("".join(inside)) == letters(cell["text"]), cell

    given = [table["cells"] for table in tables if any(cell["text"] == "Quokka" for cell in table["cells"])]
    grids = [{cell["text"].replace(" ", ""): (cell["rows"], cell["columns"]) for cell in cells} for cells in given]
    assert grids[0] == {
        "R&D_5%<net>": ([0, 1], [0]),
        "Quokka": ([0], [1, 2]),
        "Left": ([1], [1]),
        "Right": ([1], [2]),
        "$1": ([2], [0]),
        "{2}": ([2], [1]),
        "#3": ([2], [2]),
    }
