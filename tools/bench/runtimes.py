#!/usr/bin/env python3
"""Counts the tables of some folders of PDFs on which ONNX Runtime and libtorch differ, with the built-in models."""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any


def tables_of(command: list[str]) -> list[Any]:
    printed = subprocess.run([*command, "--device=cpu", "--json"], check=True, capture_output=True).stdout
    return list(json.loads(printed)["tables"])


def content_of(table: Any) -> object:
    keys = ("rows", "columns", "text", "column_header", "projected_row_header", "value")
    return table["file"], table["page"], [[cell.get(key) for key in keys] for cell in table["cells"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--detr", default="build/bin/detr")
    args, options = parser.parse_known_args()  # the others go to `extract`
    for folder in args.folders:
        ours, theirs = (tables_of([args.detr + kind, "extract", str(folder), *options]) for kind in ("", "-torch"))
        expected = [content_of(table) for table in theirs]
        different = [table["file"] for table in ours if content_of(table) not in expected]
        print(f"{folder}: {len(ours)} and {len(theirs)} tables, of which {len(different)} differ", *different)


if __name__ == "__main__":
    main()
