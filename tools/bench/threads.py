"""Times the `table` recipe's training step, and prediction, on more and more threads, and plots their speed."""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

RECIPE_BATCH = 8


def run(detr: str, threads: int, *arguments: object) -> Any:
    command = [detr, *map(str, arguments), "--device", "cpu", "--threads", str(threads), "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def rates_on(threads: int, options: argparse.Namespace) -> dict[str, float]:
    """Images a second. With two images to a thread, no threads have to share an operation."""

    def training(batch: int) -> float:
        step = ["bench", "step", "--config", "table", "--batch", batch, "--seconds", options.seconds]
        return float(run(options.detr, threads, *step)["rows"][0]["images_per_second"])

    start = time.perf_counter()
    images = run(options.detr, threads, "predict", "--model", "builtin", options.images)["images"]
    predicting = len(images) / (time.perf_counter() - start)
    usual = training(RECIPE_BATCH)
    return {
        f"training, batch {RECIPE_BATCH}": usual,
        "training, at least 2 images a thread": training(2 * threads) if 2 * threads > RECIPE_BATCH else usual,
        "prediction, with the program's start": predicting,
    }


def plot(rates: dict[int, dict[str, float]], file: Path) -> None:
    figure, axes = plt.subplots()
    for name in rates[1]:
        axes.plot(list(rates), [rate[name] for rate in rates.values()], marker="o", label=name)
    axes.set(xlabel="threads", ylabel="images a second", xticks=list(rates), ylim=0)
    axes.legend()
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--images", type=Path, required=True, help="a folder of tables")
    parser.add_argument("--plot", type=Path, required=True, help="the picture to write")
    parser.add_argument("--seconds", type=float, default=2, help="for each figure of training")
    parser.add_argument("--turns", type=int, default=3, help="each figure is the best of so many")
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    counts = sorted({cores, *(2**i for i in range(cores.bit_length()))})
    turns = [{threads: rates_on(threads, options) for threads in counts} for _ in range(options.turns)]
    names = list(turns[0][1])
    rates = {threads: {name: max(turn[threads][name] for turn in turns) for name in names} for threads in counts}
    print("| threads |", " | ".join(names), "|\n|---:|" + "---:|" * len(names))
    for threads, rate in rates.items():
        figures = (f"{rate[name]:.1f} ({rate[name] / rates[1][name]:.2f}x)" for name in names)
        print(f"| {threads} |", " | ".join(figures), "|")
    plot(rates, options.plot)


if __name__ == "__main__":
    main()
