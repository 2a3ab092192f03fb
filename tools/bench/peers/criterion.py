"""Times transformers' RT-DETR with and without detr_cpp.accelerate: its criterion alone, and a whole training step."""

import argparse
import copy
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import detr_cpp
import torch
from step import SQUARE, exported

CLASSES = 80
OBJECTS = [3, 7, 12, 6]  # in each image: COCO's mean is 7


def made_up_labels() -> list[dict[str, torch.Tensor]]:
    least = torch.tensor([0.25, 0.25, 0.05, 0.05])
    return [{"class_labels": torch.randint(CLASSES, (n,)), "boxes": least + torch.rand(n, 4) / 2} for n in OBJECTS]


def criterion_of(model: Any, layers: int, labels: list[dict[str, torch.Tensor]]) -> Callable[[], list[torch.Tensor]]:
    """The loss and its gradients, from what the network would hand over."""
    torch.manual_seed(0)
    most, queries = max(OBJECTS), model.config.num_queries
    groups = model.config.num_denoising // most
    slots = 2 * most * groups
    near = [(2 * most * torch.arange(groups)[:, None] + torch.arange(n)).flatten() for n in OBJECTS]
    noise = {"dn_positive_idx": near, "dn_num_group": groups, "dn_num_split": [slots, queries]}
    shapes = [(len(OBJECTS), layers, slots + queries), (len(OBJECTS), queries)]
    leaves = [x.requires_grad_() for shape in shapes for x in (torch.randn(*shape, CLASSES) - 3, torch.rand(*shape, 4))]

    def call() -> list[torch.Tensor]:
        logits, boxes, *proposals = leaves
        more = {"enc_topk_logits": proposals[0], "enc_topk_bboxes": proposals[1], "denoising_meta_values": noise}
        loss = model.loss_function(logits[:, -1], labels, "cpu", boxes[:, -1], model.config, logits, boxes, **more)[0]
        return [loss.detach(), *torch.autograd.grad(loss, leaves)]

    return call


def step_of(model: Any, labels: list[dict[str, torch.Tensor]]) -> Callable[[], list[torch.Tensor]]:
    torch.manual_seed(0)
    pixels = torch.rand(len(OBJECTS), 3, SQUARE, SQUARE).contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=0, fused=True)

    def call() -> list[torch.Tensor]:
        torch.manual_seed(0)
        optimizer.zero_grad()
        loss = model(pixel_values=pixels, labels=labels).loss
        loss.backward()
        optimizer.step()
        return [loss.detach()]

    return call


def compare(name: str, calls: list[Callable[[], list[torch.Tensor]]], turns: int, repeats: int) -> None:
    for ours, theirs in zip(calls[0](), calls[1](), strict=True):
        if not (ours - theirs).norm() <= 1e-4 * theirs.norm():
            sys.exit(f"error: {name} differs from transformers'.")

    def milliseconds(call: Callable[[], object]) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        return 1e3 * (time.perf_counter() - start) / repeats

    times = [[milliseconds(call) for call in calls] for _ in range(turns)]
    own, peer = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"| {name} | {own:,.1f} | {peer:,.1f} | {peer / own:.2f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", type=Path, default=Path("build/bin/detr"))
    parser.add_argument("--steps", nargs="*", default=["rtdetr-r18", "dfine-n"], help="the recipes whose steps to time")
    options = parser.parse_args()
    torch.manual_seed(0)
    labels = made_up_labels()

    def both(recipe: str) -> list[Any]:
        small: Any = exported(recipe, options.detr)
        small.config.num_labels = CLASSES
        theirs = type(small)(small.config).to(memory_format=torch.channels_last)
        return [detr_cpp.accelerate(copy.deepcopy(theirs)), theirs]

    print("| at batch 4 | accelerated, ms | transformers, ms | speed-up |\n|---|---:|---:|---:|")
    models = both("rtdetr-r18")
    for layers in (3, 6):
        compare(f"the criterion of {layers} layers", [criterion_of(model, layers, labels) for model in models], 15, 5)
    for recipe in options.steps:
        compare(f"a step of {recipe}", [step_of(model, labels) for model in both(recipe)], 2, 1)


if __name__ == "__main__":
    main()
