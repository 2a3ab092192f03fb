"""Typesets pages with tables, and writes OUT/pdf/NAME.pdf and OUT/truth/NAME.json, to train on."""

import argparse
import importlib
import random
import shutil
import sys
from pathlib import Path

from .content import save
from .contents import load_tables

TYPESETTERS = {"chromium": "chromium", "latex": "pdflatex", "libreoffice": "soffice"}  # and their programs
PAGES_PER_FILE = 40


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run typeset", description=__doc__)
    parser.add_argument(
        "--tables",
        nargs="+",
        type=Path,
        required=True,
        metavar="FILE",
        help="output of `detr extract --json`, or .jsonl files of rows",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument("--pages", type=int, default=1000, help="how many, from all typesetters together")
    parser.add_argument("--seed", type=int, default=0, help="runs with different seeds can share a folder")
    parser.add_argument("--typesetters", default=",".join(TYPESETTERS), help="which take turns (default: %(default)s)")
    args = parser.parse_args()
    names = args.typesetters.split(",")
    if unknown := [name for name in names if name not in TYPESETTERS]:
        parser.error(f"--typesetters: expected some of {', '.join(TYPESETTERS)}, but found {unknown[0]!r}")
    try:
        tables = load_tables(args.tables)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    if not tables:
        parser.error("--tables: expected a table of at least two rows and two columns, but found none")
    if missing := [TYPESETTERS[name] for name in names if not shutil.which(TYPESETTERS[name])]:
        parser.error(f"found no {missing[0]} on PATH. Install it as docs/typesetting.md says, or set --typesetters.")
    rng = random.Random(args.seed)
    for number, done in enumerate(range(0, args.pages, PAGES_PER_FILE)):
        name, pages = names[number % len(names)], min(PAGES_PER_FILE, args.pages - done)
        pdf, truth = importlib.import_module(f".{name}", __package__).typeset(tables, rng.getrandbits(31), pages)
        save(args.out, f"{name}-{args.seed}-{number:04}", pdf, truth)
        print(f"{done + pages} of {args.pages} pages", file=sys.stderr)


if __name__ == "__main__":
    main()
