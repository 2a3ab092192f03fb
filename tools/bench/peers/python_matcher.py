"""Times detr_cpp's HungarianMatcher, from lists to lists, beside PR 606's padded method in PyTorch."""

import argparse
import statistics
from collections.abc import Callable
from pathlib import Path

import detr_cpp
from torch.nn.utils.rnn import pad_sequence

from matcher import TURNS, Pairs, Problem, microseconds_of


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
    turns = [[microseconds_of(call, False) for call in calls] for _ in range(3 * TURNS)]
    own, peer = (statistics.median(times) for times in zip(*turns, strict=True))
    return f"| {len(targets)} | {peer:,.0f} | {own:,.0f} ({peer / own:.1f}x) |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=Path, required=True, help="from `detr bench matcher --save-problems`")
    problems = parser.parse_args().problems
    print("| batch | padded, in PyTorch, us | `detr_cpp` |\n|---:|---:|---:|")
    for batch in (2, 16, 64):
        for file in problems.glob(f"tables-{batch}x*"):
            print(compare(file))


if __name__ == "__main__":
    main()
