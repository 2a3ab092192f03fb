"""Our operations, under the signatures that transformers calls."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from detr_cpp import ops
from detr_cpp._library import Error

Labels = Sequence[Mapping[str, Tensor]]
Result = tuple[Tensor, dict[str, Tensor], Any]

_THEIR_TERMS = {"l1": "loss_bbox", "giou": "loss_giou", "edge": "loss_fgl", "distillation": "loss_ddf"}


def _require(config: Any, wanted: Mapping[str, object]) -> None:
    for key, value in wanted.items():
        if getattr(config, key) != value:
            raise Error(
                f"accelerate: expected config.{key} to be {value}, found {getattr(config, key)}.\n"
                "Our matcher and losses share their weights. For others, use detr_cpp.HungarianMatcher alone."
            )


def _earlier_layers(logits: Tensor, boxes: Tensor) -> list[dict[str, Tensor]]:
    return [{"logits": a, "pred_boxes": b} for a, b in zip(logits.detach()[:-1], boxes.detach()[:-1], strict=True)]


class DetrLoss:
    def __init__(self, config: Any) -> None:
        self.weights = {"label": 1, "l1": config.bbox_loss_coefficient, "giou": config.giou_loss_coefficient}
        _require(config, {"class_cost": 1, "bbox_cost": self.weights["l1"], "giou_cost": self.weights["giou"]})
        self.settings = [f"loss.{name}_weight={self.weights[name]}" for name in ("l1", "giou")]
        self.settings.append(f"loss.no_object_weight={config.eos_coefficient}")

    def __call__(
        self,
        logits: Tensor,
        labels: Labels,
        _: object,
        boxes: Tensor,
        config: Any,
        *layers: Tensor | None,
        **__: object,
    ) -> Result:
        every_logit, every_box = logits[None], boxes[None]
        if config.auxiliary_loss and layers[0] is not None and layers[1] is not None:
            every_logit, every_box = torch.cat([layers[0][:-1], every_logit]), torch.cat([layers[1][:-1], every_box])
        targets = ops.pad_targets(labels, logits)
        count = None
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            count = targets.counts.sum() / torch.distributed.get_world_size()
            torch.distributed.all_reduce(count)
        predictions = {"logits": every_logit, "boxes": every_box}
        total, terms = ops.set_loss(predictions, targets, "detr-r50", self.settings, target_count=count)
        unweighted = {_THEIR_TERMS.get(name, "loss_ce"): x / (self.weights[name] or 1) for name, x in terms.items()}
        return total, unweighted, _earlier_layers(every_logit, every_box) if config.auxiliary_loss else None


def _denoising_truth(targets: ops.Targets, copies: int) -> dict[str, Tensor]:
    """Each group has a near and then a far copy of every padded target."""
    most = targets.labels.shape[1]
    slot = torch.arange(2 * most * copies, device=targets.labels.device)
    query = slot.where(slot % (2 * most) < targets.counts[:, None], -1)
    tiled = {"labels": targets.labels.repeat(1, 2 * copies), "wanted": targets.boxes.repeat(1, 2 * copies, 1)}
    return tiled | {"query": query, "copies": slot.new_full((), copies)}


class HybridLoss:
    def __init__(self, model: Any) -> None:
        config, decoder = model.config, model.model.decoder
        weights = {"class": config.weight_loss_vfl, "l1": config.weight_loss_bbox, "giou": config.weight_loss_giou}
        wanted = {"matcher_class_cost": 2 * weights["class"], "matcher_bbox_cost": weights["l1"]}
        wanted |= {
            "matcher_giou_cost": weights["giou"],
            "matcher_alpha": 0.25,
            "matcher_gamma": 2,
            "use_focal_loss": True,
        }
        _require(config, wanted | {"focal_loss_alpha": 0.75, "focal_loss_gamma": 2, "auxiliary_loss": True})
        self.theirs: Callable[..., Result] = getattr(model.loss_function, "theirs", model.loss_function)
        self.recipe, self.distances = "rtdetr-r18", None
        if config.model_type == "d_fine":
            from transformers.loss.loss_d_fine import weighting_function

            weights |= {"edge": config.weight_loss_fgl, "distillation": config.weight_loss_ddf}
            scale = abs(config.reg_scale)
            self.recipe = "dfine-n"
            self.distances = weighting_function(decoder.max_num_bins, torch.tensor([config.up]), scale) / scale
        self.settings = ["loss.as_transformers=true", *(f"loss.{name}_weight={x}" for name, x in weights.items())]

    def __call__(self, logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        _, _, config, every_logit, every_box = given
        layers = {"logits": every_logit, "boxes": every_box}
        if self.distances is not None:
            if every_logit.shape[1] <= config.decoder_layers:  # in evaluation, D-FINE gives only its last layer
                return self.theirs(logits, labels, *given, **more)
            layers |= {"edges": more["predicted_corners"], "rough": more["initial_reference_points"][:, :1]}
        targets, noise = ops.pad_targets(labels, logits), more["denoising_meta_values"]
        slots = int(noise["dn_num_split"][0]) if noise else 0
        parts = {key: x.transpose(0, 1).split([slots, x.shape[2] - slots], 2) for key, x in layers.items()}
        denoising, matching = ({key: pair[i] for key, pair in parts.items()} for i in (0, 1))
        earlier = _earlier_layers(matching["logits"], matching["boxes"])
        for key, proposals in [("logits", more["enc_topk_logits"]), ("boxes", more["enc_topk_bboxes"])]:
            matching[key] = torch.cat([proposals[None].to(matching[key].dtype), matching[key]])
        if self.distances is not None:
            for one in (denoising, matching):
                one["distances"] = self.distances.to(logits.device).view(1, 1, 1, -1)
        truth = denoising | _denoising_truth(targets, noise["dn_num_group"]) if noise else None
        total, terms = ops.set_loss(matching, targets, self.recipe, self.settings, denoising=truth)
        named = {}
        for name, term in terms.items():
            kind = name.removeprefix("denoising_")
            named[_THEIR_TERMS.get(kind, "loss_vfl") + ("" if kind == name else "_dn")] = term
        return total, named, earlier


def _sample_as_dfine(
    value: Tensor, shapes: Any, locations: Tensor, weights: Tensor, points: Sequence[int], *_: object
) -> Tensor:
    return ops.deformable_attention(value, shapes, locations, weights, points)


class RtDetrSampling(torch.nn.Module):
    def forward(
        self, value: Tensor, _: object, shapes: Any, __: object, locations: Tensor, weights: Tensor, *___: object
    ) -> Tensor:
        points = [weights.shape[4]] * weights.shape[3]
        return ops.deformable_attention(value, shapes, locations.flatten(3, 4), weights.flatten(3, 4), points)


def _attend_as_rtdetr_v2(
    layer: Any,
    hidden_states: Tensor,
    *,
    encoder_hidden_states: Tensor,
    position_embeddings: Tensor,
    reference_points: Tensor,
    spatial_shapes_list: Any,
    **_: object,
) -> tuple[Tensor, Tensor]:
    """Its sampling is no member that could be replaced, so this is the whole layer, as its decoder calls it."""
    queries = hidden_states + position_embeddings
    centres, sizes = reference_points[:, :, None].chunk(2, -1)
    offsets = layer.sampling_offsets(queries).unflatten(2, (layer.n_heads, -1, 2))
    locations = centres + offsets * (sizes * (layer.offset_scale / layer.n_points))
    weights = layer.attention_weights(queries).unflatten(2, (layer.n_heads, -1)).softmax(3)
    value = layer.value_proj(encoder_hidden_states).unflatten(2, (layer.n_heads, -1))
    sampled = ops.deformable_attention(value, spatial_shapes_list, locations, weights, layer.n_points_list)
    return layer.output_proj(sampled), weights


def put_into(given: Any) -> None:
    model = getattr(given, "_orig_mod", given)  # of torch.compile
    model = model.module if isinstance(model, torch.nn.parallel.DistributedDataParallel) else model
    kind = getattr(getattr(model, "config", None), "model_type", None)
    detects = any(base.__name__.endswith("ForObjectDetection") for base in inspect.getmro(type(model)))
    if not detects or kind not in ("detr", "table-transformer", "rt_detr", "rt_detr_v2", "d_fine"):
        raise TypeError(
            "accelerate: expected transformers' DETR, Table Transformer, RT-DETR or D-FINE for object detection, found "
            f"{type(model).__name__}."
        )
    if kind in ("detr", "table-transformer"):
        model.loss_function = DetrLoss(model.config)
        return
    model.loss_function = HybridLoss(model)
    if getattr(model.config, "decoder_method", "default") != "default" and kind != "rt_detr":
        return  # it takes single tokens, and samples nothing
    for layer in model.model.decoder.layers:
        attention = layer.encoder_attn
        if kind == "rt_detr":
            attention.attn = RtDetrSampling()
        elif kind == "d_fine":
            attention.ms_deformable_attn_core = _sample_as_dfine
        else:
            attention.forward = functools.partial(_attend_as_rtdetr_v2, attention)
