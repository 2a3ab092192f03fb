"""D-FINE's losses of the distributions of a box's edges, as in detr/models/dfine/criterion.cpp."""

from collections.abc import Mapping

import torch
from torch import Tensor

from detr_cpp._layer_losses import Pairing, corners, iou_and_giou, rows_of_pairs, wanted_boxes, with_pairs_set

_TEMPERATURE = 5
_SMALLEST_SIDE = 1e-16


def _edge_errors(edges: Tensor, rough: Tensor, bins: Tensor, query: Tensor, wanted: Tensor) -> Tensor:
    """[L, B, K]: the cross-entropy of each pair's four edges against the two bins on either side of the truth."""
    centre, size = rows_of_pairs(rough.expand(edges.shape[0], -1, -1, -1), query).chunk(2, 3)
    (low, high), size = corners(wanted), size + _SMALLEST_SIDE
    distance = torch.cat([(centre - low) / size, (high - centre) / size], 3) - 0.5
    below = (torch.bucketize(distance, bins, right=True) - 1).clamp(0, bins.shape[0] - 2)
    both = torch.stack([below, below + 1], 4)
    lower, upper = bins.take(both).unbind(4)
    share_above = ((distance - lower) / (upper - lower)).clamp(0, 1)
    chances = rows_of_pairs(edges, query).unflatten(3, (4, -1)).log_softmax(4).gather(4, both).unbind(4)
    return -chances[0].lerp(chances[1], share_above).sum(3)


def _distillation(edges: Tensor, scores: Tensor, query: Tensor, iou: Tensor) -> Tensor:
    """The last layer teaches. The matched queries' mean and the others' count as the roots of their numbers."""
    both = (edges.detach()[-1], edges[:-1])
    teacher, students = ((logits / _TEMPERATURE).unflatten(-1, (4, -1)).log_softmax(-1) for logits in both)
    divergence = (teacher.exp() * (teacher - students)).sum((3, 4))
    trust = with_pairs_set(scores.expand_as(divergence), query, query, iou)
    matched = with_pairs_set(torch.zeros_like(trust), query, query, torch.ones_like(iou))
    kinds = torch.stack([matched, 1 - matched])
    roots = kinds.sum((2, 3)).sqrt()
    sums = (kinds * (trust * divergence)).sum((2, 3))
    return ((sums / roots.clamp_min(1)).sum(0) / roots.sum(0).clamp_min(1)).sum() * (_TEMPERATURE**2 / 4)


def edge_losses(
    given: Mapping[str, Tensor], boxes: Tensor, pairing: Pairing, first: int, layers: int
) -> tuple[Tensor, Tensor]:
    """The sum that draws edges to their targets, and the mean that draws earlier layers' to the last one's.

    The first `layers` of the edges go with those of `boxes` and `pairing` from `first` on.
    """
    edges, query = given["edges"], pairing.query.narrow(0, first, layers)
    wanted = wanted_boxes(Pairing(query, pairing.labels, pairing.boxes))
    iou = iou_and_giou(rows_of_pairs(boxes.detach().narrow(0, first, layers), query), wanted)[0] * (query >= 0)
    errors = _edge_errors(edges[:layers], given["rough"].detach(), given["distances"].detach()[0, 0, 0], query, wanted)
    students, scores = edges.shape[0] - 1, given["logits"].detach()[-1].amax(2).sigmoid()
    return (errors * iou).sum(), _distillation(edges, scores, query[:students], iou[:students])
