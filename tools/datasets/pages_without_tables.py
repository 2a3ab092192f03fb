#!/usr/bin/env python3
"""Makes a layout model's data set of real pages that have no table, from a folder of any PDFs.

The pages are model-labelled. One is kept if the picture models find no table on it, and the layout model none that it
is sure of. So it holds the charts, lists and code that the layout model takes for tables.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path

import pypdfium2

PAGES_A_FILE = 50
MOST_OF_A_DOCUMENT = 6
SURE = 0.6


def bundle(pages: list[tuple[Path, int]], file: Path) -> None:
    joined = pypdfium2.PdfDocument.new()
    for source, index in pages:
        joined.import_pages(pypdfium2.PdfDocument(source), [index])
    joined.save(file)


def pages_with_tables(detr: str, file: Path, least_score: float, *options: str) -> set[int]:
    command = [detr, "extract", str(file), "--json", "--ocr=never", *options]
    tables = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["tables"]
    return {table["page"] for table in tables if table["score"] >= least_score}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdfs", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--detr", default="detr")
    parser.add_argument("--model", default="builtin-layout")
    options = parser.parse_args()
    chance = random.Random(0)
    pages = []
    for file in sorted(options.pdfs.rglob("*.pdf")):
        count = len(pypdfium2.PdfDocument(file))
        pages += [(file, index) for index in chance.sample(range(count), min(1 + count // 10, MOST_OF_A_DOCUMENT))]
    pages = chance.sample(pages, min(options.count, len(pages)))
    for folder in ("pdf", "truth"):
        (options.out / folder).mkdir(parents=True, exist_ok=True)
    for first in range(0, len(pages), PAGES_A_FILE):
        own = pages[first : first + PAGES_A_FILE]
        file = options.out / f"pdf/plain-{first}.pdf"
        bundle(own, file)
        doubted = pages_with_tables(options.detr, file, 0, "--without=read-by-layout")
        doubted |= pages_with_tables(options.detr, file, SURE, f"--model={options.model}")
        kept = [number for number in range(1, len(own) + 1) if number not in doubted]
        truth = {"format_version": 1, "pages": kept, "tables": []}
        (options.out / f"truth/{file.stem}.json").write_text(json.dumps(truth))


if __name__ == "__main__":
    main()
