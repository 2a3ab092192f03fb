"""Times COCO evaluation in each peer, from the files that `detr bench eval` scores, and compares the figures."""

import argparse
import contextlib
import importlib
import io
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

Evaluate = Callable[[Path, Path, str], Sequence[float]]


def like_pycocotools(
    truth_module: str, eval_module: str, truth_file: Path, detections_file: Path, kind: str
) -> list[float]:
    truth = importlib.import_module(truth_module).COCO(str(truth_file))
    evaluation = importlib.import_module(eval_module).COCOeval(truth, truth.loadRes(str(detections_file)), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return list(evaluation.stats)


def in_vernier(truth_file: Path, detections_file: Path, kind: str) -> list[float]:
    """Through its own API, which is its fastest."""
    vernier = importlib.import_module("vernier.instance")
    evaluator = vernier.Evaluator(iou=vernier.Segm() if kind == "segm" else vernier.Bbox(), parity_mode="strict")
    threads = int(os.environ["RAYON_NUM_THREADS"])
    return list(evaluator.evaluate(truth_file.read_bytes(), detections_file.read_bytes(), num_threads=threads).stats)


PEERS: dict[str, Evaluate] = {
    "pycocotools": partial(like_pycocotools, "pycocotools.coco", "pycocotools.cocoeval"),
    "ultrafast-pycocotools": partial(like_pycocotools, "ultrafast_pycocotools", "ultrafast_pycocotools"),
    "hotcoco": partial(like_pycocotools, "hotcoco", "hotcoco"),
    "vernier": in_vernier,
}


def measure(evaluate: Evaluate, folder: Path, kind: str, turns: int) -> tuple[float, Sequence[float]]:
    seconds = []
    for _ in range(turns):
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            figures = evaluate(folder / "truth.json", folder / "detections.json", kind)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--masks", action="store_true", help="the peers then score masks alone, and we boxes too")
    parser.add_argument("--images", type=int, default=5000)
    options = parser.parse_args()
    kind = "segm" if options.masks else "bbox"
    command = [options.detr, "bench", "eval", "--json", "--save", options.out / "coco", f"--images={options.images}"]
    command += ["--masks"] * options.masks
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    os.environ["RAYON_NUM_THREADS"] = str(result["threads"])
    ours, figures = result["rows"][0]["microseconds"] / 1e6, result["rows"][0]["coco"].values()
    lines = [
        "| program | seconds | times ours | largest difference |",
        "|---|---:|---:|---:|",
        f"| ours | {ours:.3f} | | |",
    ]
    for name, evaluate in PEERS.items():
        seconds, theirs = measure(evaluate, options.out / "coco", kind, 1 if name == "pycocotools" else 7)
        difference = max(abs(a - b) for a, b in zip(figures, theirs, strict=True))
        if name == "pycocotools" and difference > 1e-12:
            sys.exit(f"error: our figures differ from pycocotools' by {difference}.")
        lines.append(f"| {name} {version(name)} | {seconds:.3f} | {seconds / ours:.1f} | {difference:.0e} |")
    (options.out / ("eval-masks.md" if options.masks else "eval.md")).write_text("\n".join(lines) + "\n")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
