#!/usr/bin/env python3
"""Scores and times `detr extract` on whole documents, beside its rivals, by the ICDAR 2013 competition's measure.

DOCUMENTS has pdf/ and truth/. JUDGE has relations.py, which scores, and rivals.py, which runs the other extractors.
Each is given as many processes or threads as --threads says. Our time includes the program's start.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

TABLE_TRANSFORMER = "hf:microsoft/table-transformer-structure-recognition-v1.1-all"


def run_ours(command: list[str], found: Path) -> float:
    start = time.perf_counter()
    printed = subprocess.run([*command, "--json"], check=True, capture_output=True, text=True).stdout
    seconds = time.perf_counter() - start
    documents = defaultdict(list)
    for table in json.loads(printed)["tables"]:
        documents[Path(table["file"]).stem].append(table)
    for name, tables in documents.items():
        (found / f"{name}.json").write_text(json.dumps({"tables": tables}))
    return seconds


def judged(judge: Path, documents: Path, found: Path) -> dict[str, float]:
    command = [sys.executable, str(judge / "relations.py"), str(documents / "truth"), str(found)]
    return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))


def run_rival(name: str, judge: Path, pdfs: list[Path], threads: int, found: Path) -> float:
    """Its time leaves out its start, and a first document."""
    shares: list[list[Path]] = [[] for _ in range(threads)]
    for pdf in sorted(pdfs, key=count_pages, reverse=True):
        min(shares, key=lambda share: sum(map(count_pages, share))).append(pdf)
    workers = []
    for i, share in enumerate(shares):
        folder = found / f"share-{i}"
        folder.mkdir()
        for pdf in share:
            (folder / pdf.name).symlink_to(pdf.resolve())
        command = [sys.executable, str(judge / "rivals.py"), name, str(folder), str(found)]
        workers.append(subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"OMP_NUM_THREADS": "1"}))
    return max(float(json.loads(worker.communicate()[0].splitlines()[-1])["seconds"]) for worker in workers)


def count_pages(pdf: Path) -> int:
    import pymupdf

    return len(pymupdf.open(pdf))


def scan(pdfs: list[Path], folder: Path) -> Path:
    """Each page becomes a grey JPEG at 200 dpi, with no text."""
    import pymupdf

    folder.mkdir()
    for pdf in pdfs:
        scanned = pymupdf.open()
        for page in pymupdf.open(pdf):
            sheet = scanned.new_page(width=page.rect.width, height=page.rect.height)
            sheet.insert_image(sheet.rect, stream=page.get_pixmap(dpi=200, colorspace="gray").tobytes("jpg", 75))
        scanned.save(folder / pdf.name)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--documents", type=Path, required=True)
    parser.add_argument("--judge", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--only", nargs="+", default=["ours", "tatr", "scans", "pymupdf-layout", "img2table", "camelot-lattice"]
    )
    args = parser.parse_args()
    pdfs = sorted((args.documents / "pdf").glob("*.pdf"))
    pages = sum(map(count_pages, pdfs))
    extract = [args.detr, "extract", "--device", "cpu", "--threads", str(args.threads)]
    print(f"{len(pdfs)} documents, {pages} pages, {args.threads} threads\n")
    print("| extractor | F1 | precision | recall | exact | tables found | pages a second |\n|---|" + "---:|" * 6)
    for name in args.only:
        with TemporaryDirectory() as temporary:
            found = Path(temporary)
            if name in ("ours", "tatr", "scans"):
                folder = scan(pdfs, found / "scans") if name == "scans" else args.documents / "pdf"
                seconds = run_ours([*extract, str(folder), *["--model", TABLE_TRANSFORMER] * (name == "tatr")], found)
            else:
                seconds = run_rival(name, args.judge, pdfs, args.threads, found)
            scores = judged(args.judge, args.documents, found)
        shares = " | ".join(f"{scores[key]:.3f}" for key in ("f1", "precision", "recall"))
        counts = f"{scores['exact']:.0%} | {scores['found']} of {scores['tables']}"
        print(f"| {name} | {shares} | {counts} | {pages / seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
