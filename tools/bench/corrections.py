#!/usr/bin/env python3
"""What each correction of the grid is worth: the F1 and the exact tables that `detr extract` loses without it.

The layout model is left out, so that the picture models, which the corrections serve, read the PDFs.
Each of SETS has pdf/ and truth/. JUDGE has relations.py, which scores by the ICDAR 2013 competition's measure.
"""

import argparse
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from documents import judged, run_ours


def scores_of(command: list[str], documents: Path, judge: Path) -> tuple[float, int]:
    with TemporaryDirectory() as found:
        run_ours([*command, str(documents / "pdf")], Path(found))
        scores = judged(judge, documents, Path(found))
    return scores["f1"], round(scores["exact"] * scores["tables"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--judge", type=Path, required=True)
    parser.add_argument("--only", nargs="*", help="these corrections, and not all")
    args = parser.parse_args()
    extract = [args.detr, "extract", "--device", "cpu", "--without", "read-by-layout"]
    refusal = subprocess.run([*extract, args.sets[0] / "pdf", "--without", "?"], capture_output=True, text=True)
    names = refusal.stderr.split("There are ")[1].rstrip(".\n").split(", ") if args.only is None else args.only
    usual = [scores_of(extract, documents, args.judge) for documents in args.sets]
    print("| correction |", " | ".join(documents.name for documents in args.sets), "|\n|---|" + "---:|" * len(usual))
    print("| with all |", " | ".join(f"{f1:.3f} / {exact}" for f1, exact in usual), "|", flush=True)
    for name in names:
        without = [scores_of([*extract, "--without", name], documents, args.judge) for documents in args.sets]
        gains = [f"{100 * (a[0] - b[0]):+.1f} / {a[1] - b[1]:+}" for a, b in zip(usual, without, strict=True)]
        print(f"| `{name}` |", " | ".join(gains), "|", flush=True)


if __name__ == "__main__":
    main()
