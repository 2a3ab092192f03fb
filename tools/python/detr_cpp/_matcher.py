"""DETR's own interface to the matcher: a list of targets in, and a list of index pairs out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from detr_cpp._operations import call, kernels, untraced

# isort: split
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from detr_cpp._errors import Error
from detr_cpp._padded import Costs, Pairs, in_twos, match

ListedTargets = Sequence[Mapping[str, Tensor]]

_match_lists = kernels.match_lists.default


class Targets(NamedTuple):
    labels: Tensor  # int64 [B, T]
    boxes: Tensor  # [B, T, 4]
    counts: Tensor  # int64 [B]; what lies past an image's count is ignored


def _labels_and_boxes(targets: ListedTargets) -> tuple[list[Tensor], list[Tensor]]:
    labels = [target["class_labels" if "class_labels" in target else "labels"] for target in targets]
    return labels, [target["boxes"] for target in targets]


def _pad(targets: ListedTargets, device: torch.device) -> Targets:
    if not targets:
        raise Error("expected the labels and boxes of at least one image.")
    labels, boxes = _labels_and_boxes(targets)
    for image, (own, box) in enumerate(zip(labels, boxes, strict=True)):
        if own.dim() != 1 or (box.shape != (len(own), 4) if len(own) else box.numel() > 0):
            raise Error(
                f"image {image}: expected labels [n] and boxes [n, 4], found {list(own.shape)} and {list(box.shape)}."
            )
    return Targets(
        pad_sequence([own.to(device, torch.int64) for own in labels], batch_first=True),
        pad_sequence([box.detach().to(device, torch.float32).reshape(-1, 4) for box in boxes], batch_first=True),
        torch.tensor([len(own) for own in labels], device=device),
    )


def pad_targets(targets: ListedTargets, like: Tensor) -> Targets:
    """From each image's "labels" (or "class_labels") and "boxes", on the device of `like`."""
    return untraced(_pad)(targets, like.device)


class HungarianMatcher(torch.nn.Module):
    """Stands in for DETR's class of this name, and transformers'. `focal` gives Deformable DETR's class cost."""

    def __init__(
        self,
        cost_class: float = 1,
        cost_bbox: float = 1,
        cost_giou: float = 1,
        *,
        focal: bool = False,
        focal_alpha: float = 0.25,
        focal_gamma: float = 2,
    ) -> None:
        super().__init__()
        self.cost_class, self.cost_bbox, self.cost_giou = cost_class, cost_bbox, cost_giou
        self.focal, self.focal_alpha, self.focal_gamma = focal, focal_alpha, focal_gamma

    def forward(self, outputs: Mapping[str, Tensor], targets: ListedTargets) -> Pairs:
        """For each image, its matched queries in order and their targets, as int64 on the CPU.

        `outputs` has "pred_logits" (or "logits") [B, Q, C] and "pred_boxes" [B, Q, 4]. Each of `targets` has "labels"
        (or "class_labels") [n] and "boxes" [n, 4].
        """
        logits, boxes = outputs["pred_logits" if "pred_logits" in outputs else "logits"], outputs["pred_boxes"]
        costs = (self.cost_class, self.cost_bbox, self.cost_giou, self.focal, self.focal_alpha, self.focal_gamma)
        if logits.is_cpu:  # in one operation, since calling one takes as long as a small match
            return in_twos(untraced(call)(_match_lists, logits, boxes, *_labels_and_boxes(targets), *costs))
        if logits.dim() != 3 or logits.shape[0] != len(targets):
            raise Error(f"expected logits [{len(targets)}, Q, C], found {list(logits.shape)}.")
        return match(logits, boxes, *pad_targets(targets, logits), Costs(*costs)).pairs() if targets else []
