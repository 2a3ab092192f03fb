"""The recipes' criteria, for PyTorch's trainers.

The C++ library's own need all of libtorch, and so one release of it. These are made of the same kernels and of torch's
Python, and tests/cli/test_criterion.py holds the two together.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from detr_cpp._edge_losses import edge_losses
from detr_cpp._errors import Error
from detr_cpp._layer_losses import Pairing, aligned_losses, layer_losses, with_pairs_set
from detr_cpp._loss_settings import loss_settings
from detr_cpp._matcher import Targets
from detr_cpp._padded import Costs, match

Predictions = Mapping[str, Tensor]

# The focal cost carries a factor alpha of 1/4 that the loss lacks; this makes up part of it.
_FOCAL_COST_SCALE = 2


class Losses(NamedTuple):
    total: Tensor  # NaN if a cost was not finite
    terms: dict[str, Tensor]  # weighted, summed over layers, and without gradients


class _Criterion:
    """Gathers one batch's weighted terms."""

    def __init__(self, loss: Mapping[str, Any], targets: Targets, target_count: Tensor) -> None:
        self.loss, self.targets, self.target_boxes = loss, targets, targets.boxes.detach().float()
        self.per_target = target_count.detach().float().clamp_min(1).reciprocal()
        self.terms: dict[str, Tensor] = {}
        self.failed: list[Tensor] = []

    def add(self, name: str, value: Tensor, prefix: str = "") -> None:
        term = value * self.loss["class_weight" if name == "label" else f"{name}_weight"]
        self.terms[prefix + name] = self.terms[prefix + name] + term if prefix + name in self.terms else term

    def matched(self, logits: Tensor, boxes: Tensor) -> Pairing:
        loss, focal = self.loss, self.loss["architecture"] != "detr"
        class_cost = loss["class_weight"] * (_FOCAL_COST_SCALE if focal else 1)
        found = match(logits, boxes, *self.targets, Costs(class_cost, loss["l1_weight"], loss["giou_weight"], focal))
        self.failed.append(found.failed.any())
        return Pairing(found.query_of_target, self.targets.labels, self.target_boxes)

    def add_detr(self, predictions: Predictions) -> None:
        logits, boxes = predictions["logits"], predictions["boxes"]
        if not self.loss["auxiliary"] and logits.shape[0] > 1:
            logits, boxes = logits[-1:], boxes[-1:]
        query, labels, wanted = self.matched(logits, boxes)
        no_object = logits.shape[3] - 1
        classes = with_pairs_set(query.new_full(logits.shape[:3], no_object), query, query, labels.expand_as(query))
        weights = logits.new_ones(classes.shape).masked_fill_(classes == no_object, self.loss["no_object_weight"])
        chances = logits.log_softmax(3).gather(3, classes[..., None]).squeeze(3)
        self.add("label", -((chances * weights).sum((1, 2)) / weights.sum((1, 2)).clamp_min(1e-12)).sum())
        # The fused kernel is by far the quickest way to the boxes' losses, though it also wants one logit.
        one_class = Pairing(query, torch.zeros_like(labels), wanted)
        sums = layer_losses(logits.new_zeros(*classes.shape, 1), boxes, one_class, "varifocal")
        _, l1, giou = (sums * self.per_target).unbind()
        self.add("l1", l1)
        self.add("giou", giou)

    def add_layers(self, logits: Tensor, boxes: Tensor, pairing: Pairing, factor: Tensor, prefix: str = "") -> None:
        self.add_sums(layer_losses(logits, boxes, pairing, self.loss["label"]) * factor, prefix)

    def add_sums(self, sums: Tensor, prefix: str = "") -> None:
        for name, value in zip(("label", "l1", "giou"), sums.unbind(), strict=True):
            self.add(name, value, prefix)

    def add_rfdetr(self, predictions: Predictions) -> None:
        logits, boxes = predictions["logits"].flatten(0, 1), predictions["boxes"].flatten(0, 1)
        self.add_sums(aligned_losses(logits, boxes, self.matched(logits, boxes)) * self.per_target)

    def trained_layers(self, given: Predictions, denoising: bool) -> list[Tensor]:
        """The logits and the boxes."""
        if self.loss["architecture"] != "dfine":
            return [given["logits"], given["boxes"]]
        both = [given["logits"], given["boxes"].clamp(0, 1)]
        if not self.loss["as_transformers"]:
            return both
        return [layers[:-1] if denoising else torch.cat([layers[:-2], layers[-1:]]) for layers in both]

    def add_edges(self, given: Predictions, boxes: Tensor, pairing: Pairing, factor: Tensor, prefix: str = "") -> None:
        if self.loss["architecture"] != "dfine":
            return
        layers = given["edges"].shape[0]
        first = boxes.shape[0] - layers
        if self.loss["as_transformers"]:
            # It pairs a layer's edges with the boxes of the one before, and leaves out the last matched ones.
            first, layers = (0, layers) if prefix else (1, layers - 1)
        edge, distillation = edge_losses(given, boxes, pairing, first, layers)
        self.add("edge", edge * factor, prefix)
        self.add("distillation", distillation, prefix)

    def add_hybrid(self, predictions: Predictions, denoising: Predictions | None) -> None:
        logits, boxes = self.trained_layers(predictions, denoising=False)
        if denoising is not None and self.loss["as_transformers"] is True:
            # Until transformers 5.27, the last layer's matching may also choose among the denoising queries.
            # The gradient of one split is joined, where those of two slices would each be padded and then added.
            (logits, last_logits), (boxes, last_boxes) = (x.split([x.shape[0] - 1, 1]) for x in (logits, boxes))
            last_logits = torch.cat([denoising["logits"][-1:], last_logits], 2)
            last_boxes = torch.cat([denoising["boxes"][-1:], last_boxes], 2).clamp(0, 1)
            self.add_layers(last_logits, last_boxes, self.matched(last_logits, last_boxes), self.per_target)
        pairing = self.matched(logits, boxes)
        self.add_layers(logits, boxes, pairing, self.per_target)
        self.add_edges(predictions, boxes, pairing, self.per_target)
        if denoising is None:
            return

        logits, boxes = self.trained_layers(denoising, denoising=True)
        query = denoising["query"].expand(logits.shape[0], -1, -1)
        pairing = Pairing(query, denoising["labels"], denoising["wanted"].detach())
        per_copy = self.per_target / denoising["copies"]
        self.add_layers(logits, boxes, pairing, per_copy, "denoising_")
        self.add_edges(denoising, boxes, pairing, per_copy, "denoising_")

    def losses(self) -> Losses:
        terms = torch.stack(list(self.terms.values())) + torch.where(torch.stack(self.failed).any(), torch.nan, 0)
        return Losses(terms.sum(), dict(zip(self.terms, terms.detach().unbind(), strict=True)))


def _checked(name: str, given: Predictions, architecture: str) -> Predictions:
    """In float32."""
    keys = ["logits", "boxes"] + (["edges", "rough", "distances"] if architecture == "dfine" else [])
    keys += ["labels", "wanted", "query", "copies"] if name == "denoising" else []
    if any(key not in given for key in keys) or ("edges" in given and "edges" not in keys):
        raise Error(f"set_loss: expected `{name}` of this recipe to have {keys}, found {list(given)}.")
    axes = "LGBQC" if architecture == "rfdetr" else "LBQC"
    if given["logits"].dim() != len(axes):
        raise Error(
            f"set_loss: expected `{name}` to have logits [{', '.join(axes)}], found {list(given['logits'].shape)}."
        )
    return {key: given[key].float() if given[key].is_floating_point() else given[key] for key in keys}


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator, unused-ignore]
def _constant_settings(recipe: str, settings: tuple[str, ...]) -> tuple[tuple[str, Any], ...]:
    """As pairs, since torch.compile cannot look into a constant dictionary."""
    return tuple(loss_settings(recipe, settings).items())


def set_loss(
    predictions: Predictions,
    targets: Targets,
    recipe: str = "detr-r50",
    settings: Sequence[str] = (),
    *,
    denoising: Predictions | None = None,
    target_count: Tensor | None = None,
) -> Losses:
    """Matches every layer to the targets, and gives the losses of a recipe of DETR, RT-DETR, D-FINE or RF-DETR.

    `predictions` has "logits" [L, B, Q, C] and "boxes" [L, B, Q, 4]; docs/python.md lists what D-FINE, RF-DETR and
    `denoising` add. `settings` change the recipe, as in "loss.giou_weight=1". Sums are divided by `target_count`, by
    default the batch's own.
    """
    loss = dict(_constant_settings(recipe, tuple(settings)))
    architecture, targets = loss["architecture"], Targets(*targets)
    predictions = _checked("predictions", predictions, architecture)
    if denoising is not None:
        if "as_transformers" not in loss:
            raise Error(f"set_loss: the recipe {recipe} has no denoising queries. RT-DETR's and D-FINE's have.")
        denoising = _checked("denoising", denoising, architecture)
    count = targets.counts.sum() if target_count is None else target_count
    criterion = _Criterion(loss, targets, count * predictions["logits"].shape[1] if architecture == "rfdetr" else count)
    if architecture == "detr":
        criterion.add_detr(predictions)
    elif architecture == "rfdetr":
        criterion.add_rfdetr(predictions)
    else:
        criterion.add_hybrid(predictions, denoising)
    return criterion.losses()
