#!/usr/bin/env python3
"""Makes pages to train a finder on, by setting real tables into real pages that have none.

PAGES has train/_annotations.coco.json, and each of TABLES is in PubTables-1M's layout. Only training splits are read.
"""

import argparse
import json
import random
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
from coco_folder import CocoFolder
from PIL import Image

INK = 200  # darker than this


def cut_table(label: Path) -> tuple[Image.Image, tuple[int, int]]:
    """With some of what is above and below it; and where the table itself begins and ends."""
    (file,) = (label.parent.parent / "images").glob(f"{label.stem}.*")
    image = Image.open(file).convert("L")
    bounds = next(item for item in ET.parse(label).iter("object") if item.findtext("name") == "table")
    x0, y0, x1, y1 = (round(float(bounds.findtext(f"bndbox/{tag}", ""))) for tag in ("xmin", "ymin", "xmax", "ymax"))
    image = image.crop((max(x0 - 4, 0), 0, min(x1 + 4, image.width), image.height))
    blank = np.flatnonzero(np.asarray(image).min(axis=1) > INK)
    top = int(min(blank[blank <= y0], default=max(y0 - 4, 0)))
    bottom = int(max(blank[blank >= y1], default=min(y1 + 4, image.height)))
    return image.crop((0, top, image.width, bottom)), (max(y0 - 2, top) - top, min(y1 + 2, bottom) - top)


def paste(page: Image.Image, labels: list[Path], rng: random.Random) -> tuple[Image.Image, list[list[int]]]:
    """Each table goes between two lines of one column, and pushes the rest of that column down."""
    ink = np.asarray(page) < INK
    used = np.flatnonzero(ink.sum(axis=0) > 3)
    if len(used) < 100:
        return page, []
    left, right = int(used[0]), int(used[-1])
    middle = (left + right) // 2
    two_columns = ink[:, middle - 2 : middle + 3].any(axis=1).mean() < 0.06
    columns = [(left, middle - 8), (middle + 8, right)] if two_columns else [(left, right)]
    boxes = []
    for x0, x1 in columns:
        y = rng.randint(60, 200)
        for _ in range(rng.choice((0, 1, 1, 2) if two_columns else (1, 1, 1, 2, 3))):
            table, (top, bottom) = cut_table(rng.choice(labels))
            scale = min((x1 - x0) / table.width, rng.uniform(0.9, 1.3))
            size = (round(table.width * scale), round(table.height * scale))
            gap = rng.randint(4, 25)
            blank = np.flatnonzero(np.asarray(page)[:, x0:x1].min(axis=1) > INK)
            places = blank[(blank >= y) & (blank < page.height - 60 - size[1] - 2 * gap)]
            if scale < 0.6 or len(places) == 0:
                continue
            y = int(places[int(len(places) * rng.random() ** 2)])
            below = page.crop((x0 - 4, y, x1 + 4, page.height - 50 - size[1] - 2 * gap))
            page.paste(255, (x0 - 4, y, x1 + 4, page.height - 50))
            page.paste(below, (x0 - 4, y + size[1] + 2 * gap))
            x = (x0 + x1 - size[0]) // 2
            page.paste(table.resize(size, Image.Resampling.BICUBIC), (x, y + gap))
            boxes.append([x, y + gap + round(top * scale), size[0], round((bottom - top) * scale)])
            y += size[1] + 2 * gap - 1
    return page, boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=Path, required=True)
    parser.add_argument("--tables", type=Path, nargs="+", required=True)
    parser.add_argument("--count", type=int, required=True)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    coco = json.loads((args.pages / "train" / "_annotations.coco.json").read_text())
    with_tables = {annotation["image_id"] for annotation in coco["annotations"]}
    pages = [args.pages / "train" / image["file_name"] for image in coco["images"] if image["id"] not in with_tables]
    labels = sorted(label for folder in args.tables for label in (folder / "train").glob("*.xml"))
    rng = random.Random(0)
    out = CocoFolder(args.out, ["table"])
    for index in range(args.count):
        page, boxes = paste(Image.open(rng.choice(pages)).convert("L"), labels, rng)
        out.add(str(index), page, [(0, box) for box in boxes])
    out.save_labels()


if __name__ == "__main__":
    main()
