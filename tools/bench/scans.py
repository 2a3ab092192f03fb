#!/usr/bin/env python3
"""Scores `detr extract` on a split's tables as they are, as scans that lie askew, and white on black.

`detr eval` cannot, since labels are level boxes. The true cells here are simply where labelled rows, columns and
spanning cells meet, so compare these scores with each other, and not with eval's.
"""

import argparse
import json
import math
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from labelled_cells import Item, true_cells
from PIL import Image, ImageFilter, ImageOps

SCAN_SCALE = 1.65  # these sets' pages have about 91 dpi, and the scan 150
DEGREES = 2


def scanned(image: Image.Image, words: list[Item]) -> tuple[Image.Image, list[Item]]:
    size = (round(image.width * SCAN_SCALE), round(image.height * SCAN_SCALE))
    level = image.resize(size, Image.Resampling.BICUBIC).filter(ImageFilter.GaussianBlur(0.5))
    turned = level.rotate(DEGREES, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    cos, sin = math.cos(math.radians(DEGREES)), math.sin(math.radians(DEGREES))
    moved = []
    for word in words:
        x0, y0, x1, y1 = (SCAN_SCALE * value for value in word["bbox"])
        x, y = (x0 + x1 - level.width) / 2, (y0 + y1 - level.height) / 2
        dx = x * cos + y * sin - x + (turned.width - level.width) / 2
        dy = y * cos - x * sin - y + (turned.height - level.height) / 2
        moved.append(word | {"bbox": [x0 + dx, y0 + dy, x1 + dx, y1 + dy]})
    return Image.blend(turned, Image.effect_noise(turned.size, 50), 0.1), moved


def content_score(detr: str, truth: list[Item], found: list[Item], folder: Path) -> float:
    def content(cells: list[Item]) -> list[tuple[Any, ...]]:
        return sorted((cell["rows"], cell["columns"], cell["text"]) for cell in cells)

    if content(truth) == content(found):
        return 1
    for name, cells in (("truth", truth), ("found", found)):
        (folder / name).write_text(json.dumps({"cells": cells}))
    command = [detr, "grits", str(folder / "truth"), str(folder / "found"), "--json"]
    return float(json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["con"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--data", type=Path, nargs="+", required=True, help="in PubTables-1M's layout, with words")
    parser.add_argument("--split", default="val")
    args = parser.parse_args()
    changes: dict[str, Callable[[Image.Image, list[Item]], tuple[Image.Image, list[Item]]]] = {
        "as it is": lambda image, words: (image, words),
        "scanned, and turned by 2 degrees": scanned,
        "white on black": lambda image, words: (ImageOps.invert(image), words),
    }
    print("| table | GriTS-Con | exact |\n|---|---:|---:|")
    for name, change in changes.items():
        with TemporaryDirectory() as out:
            truths = {}
            for labels in (file for data in args.data for file in (data / args.split).glob("*.xml")):
                words = json.loads((labels.parents[1] / f"words/{labels.stem}_words.json").read_text())
                truths[labels.stem] = true_cells(labels, words)
                with Image.open(next(labels.parents[1].glob(f"images/{labels.stem}.*"))) as original:
                    image, words = change(original.convert("L"), words)
                image.save(Path(out, f"{labels.stem}.jpg"), quality=90)
                Path(out, f"{labels.stem}_words.json").write_text(json.dumps(words))
            command = [args.detr, "extract", "--model", args.model, out, "--json", "--words"]
            tables = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)["tables"]
            scores = [content_score(args.detr, truths[Path(t["file"]).stem], t["cells"], Path(out)) for t in tables]
        print(f"| {name} | {mean(scores):.3f} | {scores.count(1) / len(scores):.0%} |", flush=True)


if __name__ == "__main__":
    main()
