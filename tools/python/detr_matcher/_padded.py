"""Matching against padded targets, which never waits for a GPU.

Shapes: B images, Q queries, C logits, T the most targets in an image. "..." is any leading dimensions, such as decoder
layers, which share the targets. Boxes are (cx, cy, w, h). Costs are float32, and no gradients are recorded.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from detr_matcher._ops import ops, run


class Costs(NamedTuple):
    """cost_class * (minus the class's probability, or the focal cost) + cost_bbox * L1 - cost_giou * GIoU."""

    cost_class: float = 1.0
    cost_bbox: float = 5.0
    cost_giou: float = 2.0
    focal: bool = False
    focal_alpha: float = 0.25
    focal_gamma: float = 2.0


class Match(NamedTuple):
    query_of_target: Tensor  # int64 [..., B, copies * T]; -1 for padding, and where the queries ran out
    failed: Tensor  # bool [..., B]: a cost was NaN or infinite, and the image has no matches
    copies: int = 1

    def pairs(self) -> list[tuple[Tensor, Tensor]]:
        """For each image, as SciPy gives them: its matched queries in order, and their targets. On the CPU."""
        failed = self.failed.flatten().tolist()
        if any(failed):
            raise ValueError(f"detr_matcher: a cost of image {failed.index(True)} is NaN or infinite.")
        width = self.query_of_target.shape[-1]
        queries, targets = self.query_of_target.cpu().reshape(len(failed), width).sort()
        if self.copies > 1 and width > 0:
            targets %= width // self.copies
        # The unmatched come first in each row. One split is far quicker than a slice for each image.
        sizes = [size for spare in (queries < 0).sum(1).tolist() for size in (spare, width - spare)]
        parts = (tensor.view(-1).split_with_sizes(sizes)[1::2] for tensor in (queries, targets))
        return list(zip(*parts, strict=True))


_USUAL_COSTS = Costs()


def _settings(costs: Costs) -> tuple[list[float], list[float]]:
    focal = [costs.focal_alpha, costs.focal_gamma] if costs.focal else []
    return [costs.cost_class, costs.cost_bbox, costs.cost_giou], focal


def cost_matrix(
    logits: Tensor, boxes: Tensor, labels: Tensor, target_boxes: Tensor, counts: Tensor, costs: Costs = _USUAL_COSTS
) -> Tensor:
    """[..., B, Q, T], and 0 in the padding, from the arguments of `match`."""
    cost: Tensor = run(ops.cost_matrix.default, [logits, boxes, labels, target_boxes, counts], *_settings(costs))
    return cost


def linear_sum_assignment(cost: Tensor, counts: Tensor | None = None, *, copies: int = 1) -> Match:
    """The cheapest assignment for each matrix of cost [..., B, Q, T], or for its first counts [B] columns."""
    if cost.dim() < 3:
        raise ValueError(f"detr_matcher: expected costs [..., batch, queries, targets], found {list(cost.shape)}.")
    if counts is None:
        counts = torch.full([cost.shape[-3]], cost.shape[-1], device=cost.device)
    query_of_target, failed = run(ops.assign.default, [cost, counts], copies)
    return Match(query_of_target, failed, copies)


def match(
    logits: Tensor,
    boxes: Tensor,
    labels: Tensor,
    target_boxes: Tensor,
    counts: Tensor,
    costs: Costs = _USUAL_COSTS,
    *,
    copies: int = 1,
) -> Match:
    """Gives each target `copies` queries.

    logits are [..., B, Q, C] and boxes [..., B, Q, 4]. labels are int64 [B, T], target_boxes [B, T, 4] and counts
    int64 [B]; what lies past an image's count is ignored.
    """
    tensors = [logits, boxes, labels, target_boxes, counts]
    query_of_target, failed = run(ops.match.default, tensors, *_settings(costs), copies)
    return Match(query_of_target, failed, copies)
