"""Trains on the same image files with `detr` and transformers, in turn."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TATR_IMAGES, TABLE_IMAGES = 48, 2000
TABLE_BATCH = 8  # as in its recipe


def measure(*command: object) -> tuple[Any, float]:
    """What the command prints, as JSON, and its peak resident megabytes."""
    with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as output:
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=log)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        log.seek(0)
        output.seek(0)
        if process.returncode != 0:
            sys.exit(log.read().decode())
        return json.load(output), usage.ru_maxrss / 1e3


def first_tables(data: Path, folder: Path) -> Path:
    """So few that both sides train on exactly these."""
    for split, count in [("train", TATR_IMAGES), ("val", 2)]:
        (folder / split).mkdir(parents=True)
        for file in sorted((data / split).glob("*.xml"))[:count]:
            (folder / split / file.name).symlink_to(file.resolve())
    (folder / "images").symlink_to((data / "images").resolve())
    return folder


def row(name: str, result: dict[str, Any], megabytes: float) -> str:
    waiting = ""
    if "phase_seconds" in result:
        if result["skipped_steps"] > 0:
            sys.exit(f"error: {name} skipped steps.")
        waiting = f"{result['phase_seconds']['data'] * result['images_per_second'] / result['images_seen']:.1%}"
    return f"| {name} | {result['images_per_second']:.2f} | {megabytes:,.0f} | {waiting} |"


def compare(options: argparse.Namespace, scratch: Path) -> list[str]:
    train = [options.detr, "train", "--device", "cpu", "--json", "--config"]
    few = first_tables(options.data, scratch / "few")
    lines = ["| trainer | images a second | peak MB | waiting for data |", "|---|---:|---:|---:|"]
    ours = measure(*train, "tatr-structure", "--data", few, "--out", scratch / "tatr", "--epochs", 1)
    lines.append(row("ours, `tatr-structure`", *ours))
    lines.append(row("transformers", *measure(sys.executable, HERE / "step.py", "--data", few)))
    steps = TABLE_IMAGES // TABLE_BATCH
    ours = measure(*train, "table", "--data", options.data, "--out", scratch / "table", "--steps", steps)
    lines.append(row("ours, `table`", *ours))
    for threads in [1, len(os.sched_getaffinity(0))]:
        start = time.perf_counter()
        predict = [options.detr, "predict", "--device", "cpu", "--json", "--model", scratch / "table"]
        images = measure(*predict, "--threads", threads, options.data / "images")[0]["images"]
        milliseconds = 1e3 * (time.perf_counter() - start) / len(images)
        lines.append(
            f"\n`detr predict --threads {threads}`: {milliseconds:.1f} ms a table, start and decoding included."
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", required=True)
    parser.add_argument("--data", type=Path, required=True, help="tables in PubTables-1M's layout")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print("\n".join(compare(options, Path(scratch))))


if __name__ == "__main__":
    main()
