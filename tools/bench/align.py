#!/usr/bin/env python3
"""Scores `detr data align`, which must find each validation table's labels from its words and their HTML."""

import argparse
import html
import json
import subprocess
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from labelled_cells import Item, true_cells

LEAST_LOC = 0.95


def result_of(*command: object) -> Any:
    return json.loads(subprocess.run([*map(str, command), "--json"], check=True, stdout=subprocess.PIPE).stdout)


def html_of(cells: list[Item]) -> str:
    rows = ["<tr>"] * (max(cell["rows"][-1] for cell in cells) + 1)
    for cell in sorted(cells, key=lambda cell: cell["columns"][0]):
        spans = f"rowspan={len(cell['rows'])} colspan={len(cell['columns'])}"
        rows[cell["rows"][0]] += f"<td {spans}>{html.escape(cell['text'])}</td>"
    return f"<table>{''.join(rows)}</table>"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--data", type=Path, required=True, help="in PubTables-1M's layout, with words")
    args = parser.parse_args()
    labels = sorted((args.data / "val").glob("*.xml"))
    with TemporaryDirectory() as tables:
        for file in labels:
            words = json.loads((args.data / f"words/{file.stem}_words.json").read_text())
            Path(tables, f"{file.stem}.html").write_text(html_of(true_cells(file, words)))
        images = [next(args.data.glob(f"images/{file.stem}.*")) for file in labels]
        out = Path(tables, "out")
        for item in result_of(args.detr, "data", "align", *images, "--tables", tables, "--out", out)["dropped"]:
            print(f"{Path(item['file']).name}: {item['reason']}")
        kept = (out / "Annotations").iterdir()
        scores = [result_of(args.detr, "grits", args.data / "val" / file.name, file)["loc"] for file in kept]
    good = sum(score >= LEAST_LOC for score in scores)
    print(f"{len(scores)} of {len(labels)} tables are kept, with a mean GriTS-Loc of {mean(scores):.3f}.")
    print(f"{good} ({good / len(labels):.1%}) reach {LEAST_LOC}.")


if __name__ == "__main__":
    main()
