"""The label, L1 and GIoU losses of every layer at once, as in detr/loss/layer_losses.cpp."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from detr_cpp._operations import call, kernels, register_gradients

# A binary cross-entropy towards IoU^power for a matched query and its class, and towards 0 for every other logit, which
# counts for alpha * score^gamma. These are alpha, gamma, power, and 1 if a match counts for as much as its target.
LABEL_LOSSES = {"varifocal": [0.75, 2.0, 1.0, 1.0], "matchability": [1.0, 1.5, 1.5, 0.0]}

_SMALLEST_AREA = 1e-12

register_gradients("layer_losses", differentiable=2)
torch.library.register_fake("detr_cpp::layer_losses", lambda logits, *_: logits.new_empty(3))


class Pairing(NamedTuple):
    """K targets of each image, and the query that each has in each layer."""

    query: Tensor  # int64 [L, B, K]; -1 for none, and then the target may hold anything
    labels: Tensor  # int64 [B, K]
    boxes: Tensor  # float32 [B, K, 4]


def rows_of_pairs(values: Tensor, query: Tensor) -> Tensor:
    """[L, B, K, N]: the matched queries' rows of `values` [L, B, Q, N], or the first query's."""
    return values.gather(2, query.clamp_min(0)[..., None].expand(-1, -1, -1, values.shape[3]))


def wanted_boxes(pairing: Pairing) -> Tensor:
    """[L, B, K, 4], and harmless where there is no query."""
    return torch.where(pairing.query[..., None] >= 0, pairing.boxes, 0.5)


def with_pairs_set(base: Tensor, query: Tensor, index: Tensor, values: Tensor) -> Tensor:
    """`base` [L, B, N] with each pair's value at its index."""
    spare = base.shape[2]  # where the unmatched land
    return functional.pad(base, (0, 1)).scatter_(2, torch.where(query >= 0, index, spare), values).narrow(2, 0, spare)


def corners(boxes: Tensor) -> tuple[Tensor, Tensor]:
    centre, size = boxes.chunk(2, -1)
    return centre.sub(size, alpha=0.5), centre.add(size, alpha=0.5)


def _area(sides: Tensor) -> Tensor:
    width, height = sides.unbind(-1)
    return width * height


def iou_and_giou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    (a_low, a_high), (b_low, b_high) = corners(a), corners(b)
    overlap = _area((a_high.minimum(b_high) - a_low.maximum(b_low)).clamp_min(0))
    hull = _area(a_high.maximum(b_high) - a_low.minimum(b_low))
    either = _area(a_high - a_low) + _area(b_high - b_low) - overlap
    iou = overlap / either.clamp_min(_SMALLEST_AREA)
    return iou, iou - (hull - either) / hull.clamp_min(_SMALLEST_AREA)


def _box_losses(boxes: Tensor, pairing: Pairing) -> tuple[Tensor, list[Tensor]]:
    """Each pair's IoU, and the sums of the L1 and GIoU losses."""
    found, wanted, matched = rows_of_pairs(boxes, pairing.query), wanted_boxes(pairing), pairing.query >= 0
    iou, giou = iou_and_giou(found, wanted)
    return iou.detach(), [((found - wanted).abs().sum(3) * matched).sum(), ((1 - giou) * matched).sum()]


def _losses_in_torch(logits: Tensor, boxes: Tensor, pairing: Pairing, label: list[float]) -> Tensor:
    alpha, gamma, power, weighs_by_quality = label
    query, (iou, of_boxes) = pairing.query, _box_losses(boxes, pairing)
    flat, index = logits.flatten(2), query * logits.shape[3] + pairing.labels
    quality = iou**power
    weights = alpha * flat.detach().sigmoid() ** gamma
    weights = with_pairs_set(weights, query, index, quality if weighs_by_quality else torch.ones_like(quality))
    scores = with_pairs_set(torch.zeros_like(flat), query, index, quality)
    labels = functional.binary_cross_entropy_with_logits(flat, scores, weights, reduction="sum")
    return torch.stack([labels, *of_boxes])


def _loss_if_absent(logits: Tensor) -> Tensor:
    return logits.sigmoid().square() * functional.softplus(logits)


def aligned_losses(logits: Tensor, boxes: Tensor, pairing: Pairing) -> Tensor:
    """As layer_losses, with the label loss of detr/models/rfdetr/criterion.cpp."""
    matched, (iou, of_boxes) = pairing.query >= 0, _box_losses(boxes, pairing)
    own = logits.flatten(2).gather(2, (pairing.query * logits.shape[3] + pairing.labels).where(matched, 0))
    target = (own.detach().sigmoid() ** 0.25 * iou**0.75).clamp_min(0.01)
    correction = functional.softplus(own) - target * own - _loss_if_absent(own)
    return torch.stack([_loss_if_absent(logits).sum() + (correction * matched).sum(), *of_boxes])


def layer_losses(logits: Tensor, boxes: Tensor, pairing: Pairing, label: str) -> Tensor:
    """[3]: the label, L1 and GIoU losses of float32 predictions, each summed over layers, images and queries."""
    if not logits.is_cpu:
        return _losses_in_torch(logits, boxes, pairing, LABEL_LOSSES[label])
    sums: Tensor = call(
        kernels.layer_losses.default, logits.contiguous(), boxes.contiguous(), *pairing, LABEL_LOSSES[label]
    )
    return sums
