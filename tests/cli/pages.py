"""Small PDFs, and the real Tesseract and Poppler to read them."""

import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

PROGRAMS = Path(sys.executable).parent
CELLS = [
    ["Region", "Apples", "Pears", "Total"],
    ["North", "120", "45", "165"],
    ["South", "340", "78", "418"],
    ["East", "562", "19", "581"],
    ["West", "247", "63", "310"],
    ["Centre", "805", "94", "899"],
]


def run(program, *arguments):
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}
    subprocess.run([PROGRAMS / program, *map(str, arguments)], check=True, capture_output=True, env=environment)


def write_pdf(file, pages, rotate=0):
    """Each page is just its table. With `rotate` it is stored on its side, and shown upright."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for cells in pages:
        text = "0 1 -1 0 130 0 cm " if rotate else ""
        text += "0.5 w " + "".join(f"18 {y} m 300 {y} l S " for y in (111, 96, 21))
        for r, row in enumerate(cells):
            text += "".join(f"BT /F 9 Tf {20 + 82 * c} {100 - 15 * r} Td ({cell}) Tj ET " for c, cell in enumerate(row))
        objects.append(f"<</Length {len(text)}>>stream\n{text}\nendstream")
        page = f"/MediaBox[0 0 {'130 320' if rotate else '320 130'}]/Rotate {rotate}/Resources<</Font<</F 3 0 R>>>>"
        objects.append(f"<</Type/Page/Parent 2 0 R{page}/Contents {len(objects)} 0 R>>")
    kids = " ".join(f"{5 + 2 * i} 0 R" for i in range(len(pages)))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"
    body = "".join(f"{i + 1} 0 obj\n{content}\nendobj\n" for i, content in enumerate(objects))
    file.write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF\n")


def poppler_words(pdf):
    """For each page, its words with their centres."""
    run("pdftotext", "-bbox", pdf, pdf.with_suffix(".html"))
    word = r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<'
    return [
        [(text, (float(a) + float(c)) / 2, (float(b) + float(d)) / 2) for a, b, c, d, text in re.findall(word, page)]
        for page in pdf.with_suffix(".html").read_text().split("<page ")[1:]
    ]


def rows_of(result):
    return list(csv.reader(io.StringIO(result.stdout)))
