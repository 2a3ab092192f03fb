#!/usr/bin/env python3
"""Makes pages to train a finder on, by drawing PDFs whose tables are known.

PAGES has pdf/ and truth/, as `./run typeset` writes them. OUT gets pictures, and their boxes in COCO's format.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pypdfium2
from coco_folder import CocoFolder
from numpy.typing import NDArray
from PIL import Image, ImageFilter
from scipy import ndimage

Corners: TypeAlias = NDArray[np.float64]  # left, top, right and bottom

DRAWN_SIDE = 1200
SAVED_SIDE = 640
CLASSES = ("table", "table rotated")


def text_bounds(table: dict[str, Any]) -> Corners:
    if "bbox" in table:  # a tagged PDF's truth has corners, and the typeset one sizes
        return np.array(table["bbox"])
    boxes = np.array([cell["bbox"] for cell in table["cells"] if "bbox" in cell])
    return np.concatenate([boxes[:, :2].min(axis=0), (boxes[:, :2] + boxes[:, 2:]).max(axis=0)])


def marks_of(page: Image.Image) -> NDArray[np.float64]:
    """The corners of all that hangs together and is not paper."""
    grey = np.asarray(page.convert("L"), dtype=np.int16)
    parts, _ = ndimage.label(np.abs(grey - np.median(grey[::8, ::8])) > 8, np.ones((3, 3)))
    return np.array([[x.start, y.start, x.stop, y.stop] for y, x in ndimage.find_objects(parts)], float).reshape(-1, 4)


def with_rules(text: Corners, others: list[Corners], marks: NDArray[np.float64], point: float) -> Corners:
    """People draw a table's box round its rules and fills, but not round a frame that holds more than the table."""
    near, far = 8 * point, 56 * point
    across = np.minimum(marks[:, 2], text[2]) - np.maximum(marks[:, 0], text[0])
    own = (across > (text[2] - text[0]) / 2) & (marks[:, 1] < text[3] + near) & (marks[:, 3] > text[1] - near)
    own &= (marks[:, 1] > text[1] - far) & (marks[:, 3] < text[3] + far)
    for other in others:
        middle = (other[:2] + other[2:]) / 2
        own &= ~((marks[:, :2] < middle) & (marks[:, 2:] > middle)).all(axis=1)
    boxes = np.vstack([text, marks[own]])
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])


def photocopied(page: Image.Image, boxes: list[Corners], rng: random.Random) -> tuple[Image.Image, list[Corners]]:
    """Askew, in thicker or thinner black, and with specks."""
    degrees = rng.gauss(0, 0.6)
    grey = page.convert("L").rotate(degrees, Image.Resampling.BILINEAR, fillcolor=255)
    noise = np.random.default_rng(rng.getrandbits(32))
    pixels = np.asarray(grey.filter(ImageFilter.GaussianBlur(rng.uniform(0.3, 0.9))), dtype=np.float32)
    pixels = pixels + noise.standard_normal(pixels.shape, dtype=np.float32) * rng.uniform(2, 16)
    white = (pixels > rng.uniform(150, 210)) & (noise.random(pixels.shape, dtype=np.float32) > rng.random() ** 4 / 100)
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    middle = np.array(page.size) / 2
    turned = [(box[[[0, 1], [2, 1], [0, 3], [2, 3]]] - middle) @ [[cosine, -sine], [sine, cosine]] for box in boxes]
    return Image.fromarray(white).convert("L"), [
        np.concatenate([c.min(axis=0), c.max(axis=0)]) + np.tile(middle, 2) for c in turned
    ]


def drawn(
    page: pypdfium2.PdfPage, tables: list[dict[str, Any]], wear: float, rng: random.Random
) -> tuple[Image.Image, list[Corners], int]:
    """The picture, its tables' boxes and their class."""
    scale = DRAWN_SIDE / max(page.get_size())
    picture = page.render(scale).to_pil().convert("RGB")
    texts = [text_bounds(table) * scale for table in tables]
    marks = marks_of(picture) if texts else np.empty((0, 4))
    boxes = [with_rules(text, [other for other in texts if other is not text], marks, scale) for text in texts]
    if rng.random() < wear:
        picture, boxes = photocopied(picture, boxes, rng)
    elif rng.random() < wear:
        picture = picture.convert("L")
    on_its_side = picture.width > picture.height and rng.random() < wear
    if on_its_side:
        boxes = [
            np.array([top, picture.width - right, bottom, picture.width - left]) for left, top, right, bottom in boxes
        ]
        picture = picture.transpose(Image.Transpose.ROTATE_90)
    small = picture.copy()
    small.thumbnail((SAVED_SIDE, SAVED_SIDE), Image.Resampling.BILINEAR)
    limits = np.tile(small.size, 2)
    return small, [np.clip(box * limits / np.tile(picture.size, 2), 0, limits) for box in boxes], int(on_its_side)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument(
        "--wear", type=float, default=0.35, help="the share that is photocopied; others are grey or turned"
    )
    args = parser.parse_args()
    rng = random.Random(0)
    out = CocoFolder(args.out, CLASSES)
    for file in sorted((args.pages / "truth").glob("*.json")):
        truth = json.loads(file.read_text())
        document = pypdfium2.PdfDocument(args.pages / "pdf" / f"{file.stem}.pdf")
        for number in truth.get("pages", range(1, len(document) + 1)):
            tables = [table for table in truth["tables"] if table["page"] == number]
            picture, boxes, kind = drawn(document[number - 1], tables, args.wear, rng)
            objects = [(kind, np.concatenate([box[:2], box[2:] - box[:2]]).round(1).tolist()) for box in boxes]
            out.add(f"{file.stem}-{number}", picture, objects)
    out.save_labels()


if __name__ == "__main__":
    main()
