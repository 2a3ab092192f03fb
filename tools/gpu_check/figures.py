"""The steps that time things, one after another. They fail on a wrong result, and never on a slow one."""

import contextlib
import functools
import importlib.util
import json
import select
import sys
import time
from pathlib import Path
from typing import Any

from correctness import recipe_of
from steps import ROOT, Part, Step, StepSkippedError, table

PEERS = ROOT / "tools/bench/peers"
BATCHES = [2, 16]
RIVALLED = ["tatr-structure", "rtdetr-r18", "dfine-n"]

# The recipe's batch of 8 is for a CPU.
TABLE_ON_A_GPU = ["--set=train.batch_size=32", "--set=train.validate_every=0"]

# Each turn of the comparison starts CUDA afresh, so there is time for only some of the problems.
COMPARED_PROBLEMS = ("tables-2x", "tables-8x", "tables-64x", "coco-4x300", "rtdetr-4x", "masks-", "many-")


def train(step: Step, recipe: str, seconds: float, *settings: str) -> tuple[Any, list[object]]:
    """The result, and a row for RATES."""
    run = step.folder / f"run{len(step.log)}"
    length = ["--minutes", f"{seconds / 60:.4g}"]
    if step.host.rehearsing:
        length = ["--steps=3", "--set=train.log_every=1", "--set=train.batch_size=2"]
    result = step.detr("train", *recipe_of(step, recipe), "--data", step.host.tables, "--out", run, *settings, *length)
    lines = [line for line in map(json.loads, (run / "metrics.jsonl").read_text().splitlines()) if "loss" in line]
    last = lines[-1]
    middle = next(line for line in reversed(lines) if line["seconds"] <= (lines[0]["seconds"] + last["seconds"]) / 2)
    late = (last["images_seen"] - middle["images_seen"]) / (last["seconds"] - middle["seconds"])
    waiting = result["phase_seconds"]["data"] * result["images_per_second"] / result["images_seen"]
    return result, [f"{result['images_per_second']:.0f}", f"{late:.0f}", f"{waiting:.1%}"]


RATES = ["images a second", "in the second half", "waiting for data"]


def learn_tables(step: Step) -> None:
    result, rates = train(step, "table", 60, *TABLE_ON_A_GPU)
    row = [f"{result['val']['coco']['AP']:.3f}", f"{result['seconds']:.0f}", result["steps"], *rates]
    step.findings = table(["AP", "seconds", "steps", *RATES], [row])


def real_steps(recipe: str, step: Step) -> None:
    settings = ["--set=train.validate_every=0", "--set=train.max_validation_images=2"]
    rows = [
        [batch, *train(step, recipe, 25, f"--set=train.batch_size={batch}", *settings)[1]] for batch in batches_of(step)
    ]
    step.findings = table(["batch", *RATES], rows)


def batches_of(step: Step) -> list[int]:
    return [1] if step.host.rehearsing else BATCHES


def seconds_a_figure(step: Step, seconds: float) -> list[object]:
    return ["--seconds", 0 if step.host.rehearsing else seconds]


def made_up_steps(step: Step) -> None:
    rows = []
    for recipe, batches in [("tatr-structure", batches_of(step)), ("table", [2] if step.host.rehearsing else [8, 32])]:
        rows += step.detr("bench", "step", "--config", recipe, "--batch", *batches, *seconds_a_figure(step, 0.5))[
            "rows"
        ]
    step.findings = table(
        ["recipe", "batch", "variant", "ms", "images a second", "peak MB"],
        [
            [
                *(row["name"], row["shape"]["batch"], row["variant"], f"{row['microseconds'] / 1e3:.1f}"),
                *(f"{row['images_per_second']:.0f}", f"{row['peak_bytes'] / 1e6:.0f}"),
            ]
            for row in rows
        ],
    )


def kernels(step: Step) -> None:
    few = ["--headline"] if step.host.rehearsing else []
    rows = step.detr("bench", "kernels", *few, *seconds_a_figure(step, 0.03))["rows"]
    step.findings = table(
        ["kernel", "shape", "variant", "microseconds", "speed-up"],
        [
            [
                *(row["name"], ", ".join(f"{key} {value}" for key, value in row["shape"].items()), row["variant"]),
                *(f"{row['microseconds']:.0f}", f"{row['speedup']:.2f}"),
            ]
            for row in rows
            if row["group"] in ("headline", "model")
        ],
    )


def matcher(step: Step) -> None:
    problems = step.folder / "problems"
    few = (
        ["--workload", "tables", "--batch", 2]
        if step.host.rehearsing
        else ["--workload", "tables", "coco", "rtdetr", "masks", "many"]
    )
    step.detr("bench", "matcher", *few, "--save-problems", problems, *seconds_a_figure(step, 0.02))
    needs("matplotlib")
    needs("torch_linear_assignment")
    for file in problems.glob("*"):
        if not file.name.startswith(COMPARED_PROBLEMS):
            file.unlink()
    options = ["--problems", problems, "--device", step.host.device, "--out", step.folder, "--growth-turns", 1]
    peers = [sys.executable, PEERS / "matcher.py", "--detr", step.host.programs / "detr", "--gpu-peers"]
    step.findings = step.run(*peers, *options)


def needs(package: str) -> None:
    if not importlib.util.find_spec(package):
        raise StepSkippedError(f"needs the Python package {package}")


def transformers_steps(recipe: str, compiled: bool, step: Step) -> None:
    """All warm up at once, since compiling takes minutes, and are then timed in turn."""
    needs("transformers")
    if compiled:
        step.needs_gpu()
    peer = [sys.executable, PEERS / "step.py", "--device", step.host.device, "--wait", *seconds_a_figure(step, 2)]
    peer += ["--config", recipe, "--detr", step.host.programs / "detr"]
    real: list[object] = ["--data", step.host.tables, "--tables", 2 if step.host.rehearsing else 256]
    variants: list[list[object]] = [[*real, "--compile"], ["--compile", "reduce-overhead"]] if compiled else [real, []]
    rows = []
    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(step.start(*peer, "--batch", batch, *variant, OMP_NUM_THREADS=4))
            for variant in variants
            for batch in batches_of(step)
        ]
        for process in processes:
            assert process.stdout
            select.select([process.stdout], [], [], max(step.host.deadline - time.monotonic(), 0))
        for process in processes:
            row = json.loads(step.finish(process, "\n").splitlines()[-1])
            rows.append([row["variant"], row["data"], row["batch"], f"{row['images_per_second']:.1f}"])
            step.findings = table(["variant", "data", "batch", "images a second"], rows)


def cpu_threads(plot: Path, step: Step) -> None:
    needs("matplotlib")
    images = step.host.rendered / "images"
    options = ["--detr", step.host.programs / "detr", "--images", images, "--plot", plot, "--turns", 1]
    step.findings = step.run(sys.executable, PEERS.parent / "threads.py", *options, *seconds_a_figure(step, 1))


def time_learning(part: Part) -> None:
    part.run("table from random weights", learn_tables)


def time_steps(part: Part) -> None:
    for recipe in RIVALLED:
        part.run(f"{recipe} on the tables", functools.partial(real_steps, recipe))
    part.run("steps on a made-up batch", made_up_steps)
    part.run("kernels", kernels)


def time_rivals(recipe: str, part: Part) -> None:
    part.run("transformers, eager", functools.partial(transformers_steps, recipe, False))
    part.run("transformers, compiled", functools.partial(transformers_steps, recipe, True))


def time_matcher(part: Part) -> None:
    part.run("matcher beside its peers", matcher)


def time_threads(part: Part) -> None:
    part.run("the host's CPU on more and more threads", functools.partial(cpu_threads, part.file.with_suffix(".svg")))
