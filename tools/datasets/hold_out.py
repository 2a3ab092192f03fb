#!/usr/bin/env python3
"""Halves a table data set's `val`, so that one half can stay out of every choice.

OUT is the same data set through links, with that half as its `test`. A document's tables stay together.
"""

import argparse
import zlib
from pathlib import Path


def split_of(label: Path) -> str:
    document = label.stem.split("_page_")[0].split("_table_")[0]
    return "test" if zlib.crc32(document.encode()) % 2 else "val"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="in PubTables-1M's layout")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    source = args.data.resolve()
    for split in ("val", "test"):
        (args.out / split).mkdir(parents=True)
    for name in ("images", "words", "train"):
        (args.out / name).symlink_to(source / name)
    for label in (source / "val").glob("*.xml"):
        (args.out / split_of(label) / label.name).symlink_to(label)


if __name__ == "__main__":
    main()
