"""DETR's own interface: a list of targets in, and a list of index pairs out."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

import torch
from torch import Tensor

from detr_matcher._padded import Costs, match


def _pad(labels: list[Tensor], boxes: list[Tensor], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Each row runs on into the next image's targets, since padding may hold anything."""
    counts = [tensor.shape[0] for tensor in labels]
    if counts != [tensor.shape[0] for tensor in boxes]:
        raise ValueError(f"detr_matcher: the images have {counts} labels, but {[len(b) for b in boxes]} boxes.")
    *starts, total = accumulate(counts, initial=0)
    first, sizes = torch.tensor([starts, counts], device=device)
    index = (first[:, None] + torch.arange(max(counts), device=device)).clamp_max_(total - 1).view(-1)
    all_labels = torch.cat(labels).to(device, torch.int64).index_select(0, index)
    all_boxes = torch.cat(boxes).to(device).index_select(0, index)
    return all_labels.view(len(counts), max(counts)), all_boxes.view(len(counts), max(counts), 4), sizes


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
        if cost_class == cost_bbox == cost_giou == 0:
            raise ValueError("detr_matcher: the three weights are all 0.")
        self.cost_class, self.cost_bbox, self.cost_giou = cost_class, cost_bbox, cost_giou
        self.focal, self.focal_alpha, self.focal_gamma = focal, focal_alpha, focal_gamma

    def forward(
        self, outputs: Mapping[str, Tensor], targets: Sequence[Mapping[str, Tensor]]
    ) -> list[tuple[Tensor, Tensor]]:
        """For each image, its matched queries in order and their targets, as int64 on the CPU.

        `outputs` has "pred_logits" (or "logits") [B, Q, C] and "pred_boxes" [B, Q, 4]. Each of `targets` has "labels"
        (or "class_labels") [n] and "boxes" [n, 4].
        """
        logits = outputs["pred_logits" if "pred_logits" in outputs else "logits"]
        if logits.dim() != 3 or len(targets) != logits.shape[0]:
            raise ValueError(f"detr_matcher: expected logits [{len(targets)}, Q, C], found {list(logits.shape)}.")
        if not targets:
            return []
        key = "class_labels" if "class_labels" in targets[0] else "labels"
        padded = _pad([target[key] for target in targets], [target["boxes"] for target in targets], logits.device)
        costs = Costs(self.cost_class, self.cost_bbox, self.cost_giou, self.focal, self.focal_alpha, self.focal_gamma)
        return match(logits, outputs["pred_boxes"], *padded, costs).pairs()
