"""DETR's own interface to the matcher: a list of targets in, and a list of index pairs out."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from detr_cpp._library import native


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

    def forward(
        self, outputs: Mapping[str, Tensor], targets: Sequence[Mapping[str, Tensor]]
    ) -> list[tuple[Tensor, Tensor]]:
        """For each image, its matched queries in order and their targets, as int64 on the CPU.

        `outputs` has "pred_logits" (or "logits") [B, Q, C] and "pred_boxes" [B, Q, 4]. Each of `targets` has "labels"
        (or "class_labels") [n] and "boxes" [n, 4].
        """
        logits = outputs["pred_logits" if "pred_logits" in outputs else "logits"]
        costs = (self.focal, self.cost_class, self.cost_bbox, self.cost_giou, self.focal_alpha, self.focal_gamma)
        call = torch.compiler.disable(native.match_lists) if torch.compiler.is_compiling() else native.match_lists
        pairs: list[tuple[Tensor, Tensor]] = call(logits, outputs["pred_boxes"], targets, costs)
        return pairs
