"""What a drawing shows, as Tesseract reads it."""

import json
import subprocess
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from plain_tables import draw_plain_table


@pytest.fixture
def show(detr, tmp_path):
    def picture(names, boxes):
        Image.new("RGB", (2800, 900), "white").save(tmp_path / "a.png")
        coco = {
            "images": [{"id": 0, "file_name": "a.png", "width": 2800, "height": 900}],
            "categories": [{"id": i + 1, "name": name} for i, name in enumerate(names)],
            "annotations": [{"id": i, "image_id": 0, "category_id": i + 1, "bbox": box} for i, box in enumerate(boxes)],
        }
        (tmp_path / "coco.json").write_text(json.dumps(coco))
        (file,) = detr.json("data", "show", tmp_path / "coco.json", "--out", tmp_path / "shown")["files"]
        with Image.open(file) as image:
            return image.copy()

    return picture


@pytest.fixture
def read(detr, tmp_path):
    cache = (Path(detr.program).parents[1] / "CMakeCache.txt").read_text().splitlines()
    (program,) = (line.split("=")[1] for line in cache if line.startswith("DETR_TESSERACT:"))

    def text(light_on_dark, language="eng"):
        dark = ImageOps.invert(light_on_dark.convert("L")).point(lambda value: min(255, value * 2))
        ImageOps.expand(dark.resize((40 * dark.width // dark.height, 40)), 20, 255).save(tmp_path / "tag.png")
        command = [program, tmp_path / "tag.png", "-", "--psm", "6", "-l", language]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    return text


@pytest.mark.parametrize(
    ("name", "language", "shown"),
    [
        ("penguin", "eng", ""),
        ("Белка", "rus", ""),
        ("שלום", "heb", ""),
        ("कुत्ता", "eng", "class 1"),
    ],
)
def test_a_box_has_its_name_or_else_its_id(show, read, name, language, shown):
    above = show([name], [[100, 100, 300, 200]]).crop((100, 62, 400, 99))
    assert read(above.crop(ImageOps.invert(above).getbbox()), language) == (shown or name)


def test_arabic_letters_are_joined(show):
    """Tesseract reads so short a text poorly."""
    letters = [("SEEN", "INITIAL"), ("MEEM", "MEDIAL"), ("KAF", "FINAL")]
    joined = "".join(unicodedata.lookup(f"ARABIC LETTER {letter} {form} FORM") for letter, form in letters)
    plain = unicodedata.normalize("NFKC", joined)
    pictures = [show([name], [[100, 100, 300, 200]]).tobytes() for name in (plain, joined, plain[::-1])]
    assert pictures[0] == pictures[1] != pictures[2]


def test_the_legend_is_dark_on_light(show, read):
    picture = show(["penguin"], [[100, 100, 300, 200]])
    assert read(ImageOps.invert(picture.crop((62, 915, 400, 965)))) == "penguin (1)"


def test_forty_classes_have_forty_colours(show):
    boxes = [[20 + 170 * (i % 8), 40 + 170 * (i // 8), 120, 100] for i in range(40)]
    picture = show([f"c{i}" for i in range(40)], boxes)
    colours = np.array([picture.getpixel((x + 2, y + 50)) for x, y, _, _ in boxes], float)
    assert (np.linalg.norm(colours[:, None] - colours, axis=2) + 999 * np.eye(40)).min() > 40


def test_rows_have_their_scores_beside_the_table(detr, read, tmp_path):
    draw_plain_table(tmp_path / "a.png", 1, 9, 4)
    call = ["predict", "--model", "builtin", tmp_path / "a.png", "--draw", tmp_path / "drawn"]
    (image,) = detr.json(*call)["images"]
    rows = [found for found in image["detections"] if found["label"] == "table row"]
    row = sorted(rows, key=lambda found: found["bbox"][1])[4]
    x, y, width, height = np.array(row["bbox"]) * min(max(1400 // max(image["width"], image["height"]), 1), 3)
    with Image.open(tmp_path / "drawn/a.png") as drawn:
        beside = np.array(drawn.crop((x + width + 1, y + height / 2 - 6, drawn.width, y + height / 2 + 7)))
    tag = beside[:, : np.flatnonzero((beside == (0, 114, 178)).all(2).any(0))[-1]]
    assert read(Image.fromarray(tag)) == f"table row {row['score']:.2f}"
