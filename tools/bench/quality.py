"""Trains the table model from random weights for several lengths of time, and plots its scores."""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

FIGURES = {
    "GriTS-Con": ("grits", "con"),
    "AP": ("coco", "AP"),
    "spanning-cell AP": ("per_class", "table spanning cell"),
    "exact tables": ("grits", "exact"),
}


def result_of(*command: object) -> Any:
    return json.loads(subprocess.run([*map(str, command), "--json"], check=True, stdout=subprocess.PIPE).stdout)


def mean_scores(options: argparse.Namespace, minutes: float) -> list[float]:
    run = options.runs / f"{minutes:g}"
    if not run.exists():
        data = [f"--data={path}" for path in options.data]
        result_of(options.detr, "train", "--config", "table", *data, "--out", run, "--minutes", minutes)
    scores = [result_of(options.detr, "eval", "--model", run, "--data", path, "--grits") for path in options.data]
    return [statistics.mean(found[group][key] for found in scores) for group, key in FIGURES.values()]


def plot(minutes: list[float], rows: list[list[float]], file: Path) -> None:
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, values in zip(FIGURES, zip(*rows, strict=True), strict=True):
        axes.plot(minutes, values, marker="o", label=name)
    axes.set(xscale="log", xlabel="minutes of training", ylim=(0, 1))
    axes.set_xticks(minutes, [f"{value:g}" for value in minutes])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--data", type=Path, nargs="+", required=True, help="with words; each counts alike")
    parser.add_argument("--runs", type=Path, required=True, help="for the runs and the plot; old runs are kept")
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 2, 15])
    options = parser.parse_args()
    rows = [mean_scores(options, minutes) for minutes in options.minutes]
    print(f"| minutes | {' | '.join(FIGURES)} |\n{'|---:' * (len(FIGURES) + 1)}|")
    for minutes, row in zip(options.minutes, rows, strict=True):
        print(f"| {minutes:g} | {' | '.join(f'{value:.3f}' for value in row)} |")
    plot(options.minutes, rows, options.runs / "quality.png")


if __name__ == "__main__":
    main()
