"""Pages a second and peak memory of `extract`, for more and more one-page PDFs, from the command and from Python."""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "tests/cli"))
from reports import cells_of, page_with, write_report  # type: ignore[import-not-found]

# It keeps no table past its hundred documents, as a program with many would not.
FROM_PYTHON = """
import sys, pathlib, detr_cpp
files, out = sorted(pathlib.Path(sys.argv[1]).iterdir()), pathlib.Path(sys.argv[2])
out.mkdir()
for first in range(0, len(files), 100):
    for table in detr_cpp.extract_tables(files[first : first + 100]):
        (out / f"{pathlib.Path(table.file).stem}.csv").write_text(table.to_csv())
"""


def megabytes_of(process: int) -> float:
    """With its children. A page of memory that several share is divided among them."""
    try:
        own = Path(f"/proc/{process}/smaps_rollup").read_text().split("Pss:")[1].split()[0]
        children = [
            child for file in Path(f"/proc/{process}/task").glob("*/children") for child in file.read_text().split()
        ]
    except (OSError, IndexError):  # it has just ended
        return 0
    return int(own) / 1000 + sum(megabytes_of(int(child)) for child in children)


def measure(command: list[str], sample: bool) -> tuple[float, float]:
    """Its seconds, and with `sample` the most memory that was seen."""
    start, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while sample and process.poll() is None:
            peak = max(peak, megabytes_of(process.pid))
            time.sleep(min(0.002 + (time.perf_counter() - start) / 50, 0.5))
    if process.returncode != 0:
        sys.exit(f"{command} ended with status {process.returncode}.")
    return time.perf_counter() - start, peak


def right_tables(out: Path, count: int) -> int:
    files = [out / f"{seed}.csv" for seed in range(count)]
    return sum(
        file.exists() and list(csv.reader(file.read_text().splitlines())) == cells_of(seed)
        for seed, file in enumerate(files)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--package", default="build/package", help="the folder that holds detr_cpp")
    parser.add_argument("--beside", help="another detr program to time")
    parser.add_argument("--documents", type=int, nargs="+", default=[1, 100, 10_000])
    options = parser.parse_args()
    os.environ["PYTHONPATH"] = options.package
    print("| documents | way | seconds | pages a second | peak MB | exact tables |\n|---:|---|---:|---:|---:|---:|")
    for count in options.documents:
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, "in")).mkdir()
            for seed in range(count):
                write_report(folder / f"{seed}.pdf", [page_with(cells_of(seed))])
            call = ["extract", str(folder), "--format", "csv", "--out"]
            ways = {"command": [options.detr, *call], "Python": [sys.executable, "-c", FROM_PYTHON, str(folder)]}
            ways |= {options.beside: [options.beside, *call]} if options.beside else {}
            ways["command, run again"] = ways["command"]
            for way, command in ways.items():
                # Looking at memory takes time from a short run, so those are timed by themselves.
                name = list(ways.values()).index(command)
                outs = [Path(scratch, f"{name}-{turn}") for turn in range(6 if count <= 100 else 1)]
                runs = [measure([*command, str(out)], sample=out == outs[0]) for out in outs]
                seconds, right = min(seconds for seconds, _ in runs), right_tables(outs[0], count)
                print(
                    f"| {count:,} | {way} | {seconds:.2f} | {count / seconds:.1f} | {runs[0][1]:.0f} | {right:,} |",
                    flush=True,
                )
                if way != options.beside and right < 0.99 * count:
                    sys.exit(f"{way}: only {right} of {count} tables are right.")


if __name__ == "__main__":
    main()
