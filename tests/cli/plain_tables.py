"""Tables that anyone would call easy, drawn by Pillow. Neither this code nor its fonts had any part in training."""

import json
import random
import re
import sys
from itertools import accumulate
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

FONTS = [
    "fonts/SourceCodePro-Regular.ttf",
    "fonts/Inconsolata-Regular.ttf",
    "lib/*/site-packages/matplotlib/mpl-data/fonts/ttf/STIXGeneral.ttf",
    None,  # Pillow's own, which is Aileron
]
NAMES = re.findall(
    r"\w+", "Oslo Lima Cairo Perth Quito Hanoi Turin Accra Dakar Leeds Maple Birch Walnut Copper Indigo Saffron"
)
HEADINGS = re.findall(
    r"\w+", "Name City Amount Weight Stock Price Opened Owner Rank Share Height Visits Status Batch Margin"
)
VALUES = [
    lambda rng: rng.choice(NAMES),
    lambda rng: " ".join(rng.sample(NAMES, rng.randint(1, 2))),
    lambda rng: str(rng.randint(0, 99)),
    lambda rng: f"{rng.randint(100, 999999):,}",
    lambda rng: f"{rng.uniform(0, 500):.2f}",
    lambda rng: f"{rng.uniform(0, 100):.1f}%",
    lambda rng: f"20{rng.randint(10, 30)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
]


def font_of(pattern, size):
    return ImageFont.truetype(min(Path(sys.prefix).glob(pattern)), size) if pattern else ImageFont.load_default(size)


def draw_plain_table(file, seed, rows=None, columns=None):
    """Writes the picture and its words, and returns its cells' texts."""
    rng = random.Random(seed)
    rows, columns = rows or rng.randint(3, 18), columns or rng.randint(2, 8)
    kinds = [rng.choice(VALUES[:2] if column == 0 else VALUES) for column in range(columns)]
    cells = [[rng.choice(HEADINGS) for _ in kinds], *([kind(rng) for kind in kinds] for _ in range(rows - 1))]
    size = rng.randint(12, 26)
    font = font_of(rng.choice(FONTS), size)
    pad, pitch, margin = size * rng.uniform(0.5, 1.3), round(size * rng.uniform(1.35, 2.6)), rng.randint(4, 50)
    widths = [max(font.getlength(row[column]) for row in cells) + 2 * pad for column in range(columns)]
    widths = rng.choice([widths, [max(widths)] * columns, [width + size * rng.uniform(0, 7) for width in widths]])
    xs = [round(x) for x in accumulate(widths, initial=margin)]
    ys = [margin + pitch * row for row in range(rows + 1)]
    image = Image.new("L", (xs[-1] + margin, ys[-1] + margin), 255)
    draw = ImageDraw.Draw(image)

    if rng.random() < 0.25:
        draw.rectangle((xs[0], ys[0], xs[-1], ys[1]), fill=rng.randint(200, 235))
    ruling, grey = rng.choice(["none", "header", "three", "rows", "columns", "grid"]), rng.choice([0, 0, 120, 190])
    for y in {"none": [], "header": ys[1:2], "rows": ys, "grid": ys}.get(ruling, [*ys[:2], ys[-1]]):
        draw.line((xs[0], y, xs[-1], y), fill=grey)
    for x in xs if ruling in ("columns", "grid") else []:
        draw.line((x, ys[0], x, ys[-1]), fill=grey)

    aligns = rng.choice(
        [[0] * columns, [0.5] * columns, [1] * columns, [int(kind not in VALUES[:2]) for kind in kinds]]
    )
    words = []
    for row, texts in zip(ys, cells, strict=False):
        for column, text in enumerate(texts):
            x = xs[column] + pad + aligns[column] * (xs[column + 1] - xs[column] - 2 * pad - font.getlength(text))
            base = row + pitch / 2 + 0.33 * size
            for word in text.split():
                draw.text((x, base), word, font=font, fill=0, anchor="ls")
                words.append(
                    {"text": word, "bbox": [x, base - 0.8 * size, x + font.getlength(word), base + 0.2 * size]}
                )
                x += font.getlength(word + " ")
    image.save(file)
    file.with_name(f"{file.stem}_words.json").write_text(json.dumps(words))
    return cells


def texts_of(table):
    """A spanning cell has its text in each slot."""
    slots = {
        (row, column): cell["text"] for cell in table["cells"] for row in cell["rows"] for column in cell["columns"]
    }
    rows, columns = max(slots, default=(-1, -1))
    return [[slots[row, column] for column in range(columns + 1)] for row in range(rows + 1)]
