"""PDFs of a few pages, with prose and tables."""

import random
import re

from plain_tables import NAMES

WIDTH, HEIGHT = 612, 792
LEFT, PITCH, COLUMN = 72, 20, 115
PROSE = re.findall(
    r"\w+", "the of results were in line with those that an earlier survey had found for most regions and years"
)


def cells_of(seed, rows=6):
    rng = random.Random(seed)
    body = [[rng.choice(NAMES), *(str(rng.randint(100, 9999)) for _ in range(3))] for _ in range(rows - 1)]
    return [["Region", "Apples", "Pears", "Total"], *body]


def text(x, top, words):
    escaped = words.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /F 10 Tf {x} {HEIGHT - top - 14} Td ({escaped}) Tj ET "


def line(x0, top, x1, bottom):
    return f"{x0} {HEIGHT - top} m {x1} {HEIGHT - bottom} l S "


def prose(top, lines):
    rng = random.Random(top)
    return "".join(text(LEFT, top + 13 * i, " ".join(rng.choices(PROSE, k=30))[:102]) for i in range(lines))


def table(top, cells, grid=False):
    """A None is merged with the cell to its left."""
    right = LEFT + COLUMN * len(cells[0])
    ruled = range(len(cells) + 1) if grid else (0, 1, len(cells))
    content = "0.5 w " + "".join(line(LEFT, top + PITCH * row, right, top + PITCH * row) for row in ruled)
    for r, row in enumerate(cells):
        y = top + PITCH * r
        for c, cell in enumerate([*row, ""]):
            if cell is not None:
                x = LEFT + COLUMN * c
                content += text(x + 5, y, cell) + (line(x, y, x, y + PITCH) if grid else "")
    return content


def page_with(cells, caption="Table 1. Fruit by region", grid=False):
    return prose(70, 12) + text(LEFT, 255, caption) + table(280, cells, grid) + prose(310 + PITCH * len(cells), 12)


def write_report(file, contents, entries=f"/MediaBox[0 0 {WIDTH} {HEIGHT}]", matrix="1 0 0 1 0 0"):
    """`entries` go into each page's dictionary, or if they are a list, one into each."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for i, content in enumerate(contents):
        stream = f"{matrix} cm {content}"
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        own = entries if isinstance(entries, str) else entries[i]
        objects.append(f"<</Type/Page/Parent 2 0 R{own}/Resources<</Font<</F 3 0 R>>>>/Contents {len(objects)} 0 R>>")
    objects[1] = (
        f"<</Type/Pages/Kids[{' '.join(f'{5 + 2 * i} 0 R' for i in range(len(contents)))}]/Count {len(contents)}>>"
    )
    body, places = "%PDF-1.6\n", ""
    for number, content in enumerate(objects, 1):
        places += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    index = f"xref\n0 {size}\n0000000000 65535 f \n{places}trailer<</Root 1 0 R/Size {size}>>"
    file.write_text(f"{body}{index}\nstartxref\n{len(body)}\n%%EOF\n")
    return file
