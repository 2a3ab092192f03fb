"""Times detr_cpp's matchers from Python, beside PR 606's padded method and transformers' matchers for RF-DETR."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import detr_cpp
import torch
from detr_cpp import ops
from torch.nn.utils.rnn import pad_sequence
from transformers.loss import loss_lw_detr, loss_rf_detr

from matcher import GROUPS, TURNS, Pairs, Problem, microseconds_of

MASK_SIDE, IMAGE_SIDE = 78, 312  # of rfdetr-seg-n


def timed(name: object, ours: Callable[[], Any], theirs: Callable[[], Any]) -> str:
    turns = [[microseconds_of(call, False) for call in (ours, theirs)] for _ in range(3 * TURNS)]
    own, peer = (statistics.median(times) for times in zip(*turns, strict=True))
    return f"| {name} | {peer:,.0f} | {own:,.0f} ({peer / own:.1f}x) |"


def compare(file: Path) -> str:
    problem = Problem(file, "cpu")
    outputs = {"pred_logits": problem.logits[0], "pred_boxes": problem.boxes[0]}
    targets = [
        {"labels": labels[:count].clone(), "boxes": boxes[:count].clone()}
        for labels, boxes, count in zip(problem.labels, problem.target_boxes, problem.counts, strict=True)
    ]
    matcher = detr_cpp.HungarianMatcher(1, 5, 2)

    def padded() -> Pairs:
        problem.labels = pad_sequence([target["labels"] for target in targets], batch_first=True)
        problem.target_boxes = pad_sequence([target["boxes"] for target in targets], batch_first=True)
        return problem.match_in_pytorch()

    calls: list[Callable[[], Pairs]] = [lambda: matcher(outputs, targets), padded]
    for call in calls:
        problem.check(str(call), call())
    return timed(len(targets), *calls)


def compare_groups(file: Path) -> str:
    """Ours pads the targets, and leaves its result as one tensor."""
    problem = Problem(file, "cpu")
    layers, targets = problem.in_transformers_form()
    matcher = loss_lw_detr.LwDetrHungarianMatcher(2, 5, 2)

    def ours() -> ops.Match:
        padded = ops.pad_targets(targets, problem.logits)
        return ops.match(problem.logits, problem.boxes, *padded, ops.Costs(2, 5, 2, focal=True))

    def theirs() -> list[Pairs]:
        return [matcher(layer, targets, GROUPS) for layer in layers]

    problem.check("detr_cpp", ours().pairs())
    problem.check_groups("transformers", theirs())
    return timed(f"{GROUPS} groups in {len(layers)} layers", ours, theirs)


def compare_masks(file: Path) -> str:
    """Both sample whole masks, at the same points."""
    (outputs,), targets = Problem(file, "cpu").in_transformers_form()
    torch.manual_seed(0)
    outputs["pred_masks"] = 4 * torch.randn(*outputs["logits"].shape[:2], MASK_SIDE, MASK_SIDE)
    for target in targets:
        target["masks"] = torch.rand(len(target["boxes"]), IMAGE_SIDE, IMAGE_SIDE).lt(0.2).float()

    def call_of(kind: Any) -> Callable[[], Any]:
        matcher = kind(2, 5, 2, 16, 5, 5)

        def call() -> Any:
            torch.default_generator.manual_seed(0)
            return matcher(outputs, targets, GROUPS)

        return call

    ours, theirs = call_of(ops.MaskMatcher), call_of(loss_rf_detr.RfDetrHungarianMatcher)
    torch.testing.assert_close(ours(), theirs())
    return timed(f"{GROUPS} groups with whole masks", ours, theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path, required=True, help="from `detr bench matcher --save-problems`")
    problems = parser.parse_args().problems
    print("| batch | padded, in PyTorch, us | `detr_cpp` |\n|---:|---:|---:|")
    for batch in (2, 16, 64):
        for file in problems.glob(f"tables-{batch}x*"):
            print(compare(file))
    print("\n| RF-DETR | transformers, us | `detr_cpp` |\n|---|---:|---:|")
    for name, compare_one in [("rfdetr", compare_groups), ("masks", compare_masks)]:
        for file in problems.glob(f"{name}-*"):
            print(compare_one(file))


if __name__ == "__main__":
    main()
