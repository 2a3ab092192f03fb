"""Our operations, under the signatures that transformers calls."""

import functools
import inspect
import math
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from detr_cpp._operations import untraced

# isort: split
import torch
import transformers
from torch import Tensor
from transformers.loss import loss_for_object_detection

from detr_cpp import ops
from detr_cpp._errors import Error

Labels = Sequence[Mapping[str, Tensor]]
Result = tuple[Tensor, dict[str, Tensor], Any]

_THEIR_TERMS = {"l1": "loss_bbox", "giou": "loss_giou", "edge": "loss_fgl", "distillation": "loss_ddf"}

_THEIR_MASK_MATCHER = "RfDetrHungarianMatcher"

# Two matchings that tie but for rounding may give losses that differ by more than rounding.
_MOST_LOSSES_APART = 1e-3


def _require(config: Any, wanted: Mapping[str, object]) -> None:
    for key, value in wanted.items():
        if getattr(config, key) != value:
            raise Error(
                f"accelerate: expected config.{key} to be {value}, found {getattr(config, key)}.\n"
                "Our matcher and losses share their weights. For others, use detr_cpp.HungarianMatcher alone."
            )


def _earlier_layers(logits: Tensor, boxes: Tensor) -> list[dict[str, Tensor]]:
    return [{"logits": a, "pred_boxes": b} for a, b in zip(logits.detach()[:-1], boxes.detach()[:-1], strict=True)]


def _unweighted(terms: Mapping[str, Tensor], weights: Mapping[str, float]) -> dict[str, Tensor]:
    return {_THEIR_TERMS.get(name, "loss_ce"): x / (weights[name] or 1) for name, x in terms.items()}


def _in_float32(given: Any) -> Any:
    return given.float() if isinstance(given, Tensor) and given.is_floating_point() else given


class CheckedLoss:
    """Stands in for a model's loss once it has given the same value. Releases of transformers differ in theirs."""

    def __init__(self, model: Any, candidates: Sequence[Sequence[str]]) -> None:
        self.theirs: Callable[..., Result] = getattr(model.loss_function, "theirs", model.loss_function)
        self.candidates = candidates
        self.proven: dict[bool, Sequence[str]] = {}

    def ours(self, settings: Sequence[str], logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        raise NotImplementedError

    def divisor(self, targets: ops.Targets) -> Tensor:
        return targets.counts.sum()

    def __call__(self, logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        # A batch without denoising queries says nothing of how they are treated.
        kind = more.get("denoising_meta_values") is not None
        settings = self.proven.get(kind)
        if settings is None:
            settings = untraced(self._compare)(kind, logits, labels, *given, **more)
        return self.ours(settings, logits, labels, *given, **more)

    def _compare(self, kind: bool, logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Sequence[str]:
        with torch.no_grad(), torch.autocast(logits.device.type, enabled=False):
            given = tuple(map(_in_float32, (logits, labels, *given)))
            more = {key: _in_float32(value) for key, value in more.items()}

            def value_of(loss: Callable[..., Result]) -> float:
                with torch.random.fork_rng([logits.device] if logits.is_cuda else []):
                    return float(loss(*given, **more)[0].sum().item())  # with masks and no targets, it is empty

            expected = value_of(self.theirs)
            losses = [value_of(functools.partial(self.ours, settings)) for settings in self.candidates]
            has_targets = self.divisor(ops.pad_targets(labels, logits)).item() > 0
        found, settings = min(zip(losses, self.candidates, strict=True), key=lambda pair: abs(pair[0] - expected))
        if not math.isfinite(expected):  # float16 overflowed: the step is skipped, and the next one compared
            return settings
        if not math.isclose(found, expected, rel_tol=_MOST_LOSSES_APART, abs_tol=1e-6):
            raise Error(
                f"accelerate: expected this model's own loss, {expected:.6g}, and computed {found:.6g}. Its loss is "
                f"not one that we reproduce (transformers is {transformers.__version__}).\n"
                "Train it without accelerate, or use detr_cpp.HungarianMatcher alone."
            )
        if has_targets:
            self.proven[kind] = settings
        return settings


class DetrLoss(CheckedLoss):
    def __init__(self, model: Any) -> None:
        config = model.config
        self.weights = {"label": 1, "l1": config.bbox_loss_coefficient, "giou": config.giou_loss_coefficient}
        _require(config, {"class_cost": 1, "bbox_cost": self.weights["l1"], "giou_cost": self.weights["giou"]})
        settings = [f"loss.{name}_weight={self.weights[name]}" for name in ("l1", "giou")]
        super().__init__(model, [[*settings, f"loss.no_object_weight={config.eos_coefficient}"]])

    def divisor(self, targets: ops.Targets) -> Tensor:
        """Processes share their counts if Hugging Face's accelerate runs them, and by its arithmetic."""
        count, state = super().divisor(targets).float(), getattr(loss_for_object_detection, "PartialState", None)
        if state is None or not state._shared_state:
            return count
        return loss_for_object_detection.reduce(count) / state().num_processes

    def ours(self, settings: Sequence[str], logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        _, boxes, config, *layers = given
        every_logit, every_box = logits[None], boxes[None]
        if config.auxiliary_loss and layers[0] is not None and layers[1] is not None:
            every_logit, every_box = torch.cat([layers[0][:-1], every_logit]), torch.cat([layers[1][:-1], every_box])
        targets = ops.pad_targets(labels, logits)
        predictions = {"logits": every_logit, "boxes": every_box}
        total, terms = ops.set_loss(predictions, targets, "detr-r50", settings, target_count=self.divisor(targets))
        earlier = _earlier_layers(every_logit, every_box) if config.auxiliary_loss else None
        return total, _unweighted(terms, self.weights), earlier


def _denoising_truth(targets: ops.Targets, copies: int) -> dict[str, Tensor]:
    """Each group has a near and then a far copy of every padded target."""
    most = targets.labels.shape[1]
    slot = torch.arange(2 * most * copies, device=targets.labels.device)
    query = slot.where(slot % (2 * most) < targets.counts[:, None], -1)
    tiled = {"labels": targets.labels.repeat(1, 2 * copies), "wanted": targets.boxes.repeat(1, 2 * copies, 1)}
    return tiled | {"query": query, "copies": slot.new_full((), copies)}


class HybridLoss(CheckedLoss):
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
        self.recipe, self.distances = "rtdetr-r18", None
        if config.model_type == "d_fine":
            from transformers.loss.loss_d_fine import weighting_function

            weights |= {"edge": config.weight_loss_fgl, "distillation": config.weight_loss_ddf}
            scale = abs(config.reg_scale)
            self.recipe = "dfine-n"
            self.distances = weighting_function(decoder.max_num_bins, torch.tensor([config.up]), scale) / scale
        settings = [f"loss.{name}_weight={x}" for name, x in weights.items()]
        super().__init__(model, [[f"loss.as_transformers={release}", *settings] for release in ("5.27", "true")])

    def __call__(self, logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        _, _, config, every_logit, _ = given
        if self.distances is not None and every_logit.shape[1] <= config.decoder_layers:
            return self.theirs(logits, labels, *given, **more)  # in evaluation, D-FINE gives only its last layer
        return super().__call__(logits, labels, *given, **more)

    def ours(self, settings: Sequence[str], logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        layers = {"logits": given[3], "boxes": given[4]}
        if self.distances is not None:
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
        total, terms = ops.set_loss(matching, targets, self.recipe, settings, denoising=truth)
        named = {}
        for name, term in terms.items():
            kind = name.removeprefix("denoising_")
            named[_THEIR_TERMS.get(kind, "loss_vfl") + ("" if kind == name else "_dn")] = term
        return total, named, earlier


class RfDetrLoss(CheckedLoss):
    def __init__(self, model: Any) -> None:
        config = model.config
        self.weights = {"label": config.class_loss_coefficient, "l1": config.bbox_loss_coefficient}
        self.weights["giou"] = config.giou_loss_coefficient
        costs = {"class_cost": 2 * self.weights["label"], "bbox_cost": self.weights["l1"]}
        _require(config, costs | {"giou_cost": self.weights["giou"], "focal_alpha": 0.25})
        settings = [f"loss.{name.replace('label', 'class')}_weight={x}" for name, x in self.weights.items()]
        super().__init__(model, [settings])

    def divisor(self, targets: ops.Targets) -> Tensor:
        count = super().divisor(targets).float()
        if not torch.distributed.is_available() or not torch.distributed.is_initialized():
            return count
        torch.distributed.all_reduce(count)
        return count / torch.distributed.get_world_size()

    def __call__(self, logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        config = given[2]
        if logits.shape[1] != config.group_detr * config.num_queries:
            return self.theirs(logits, labels, *given, **more)  # in evaluation, it cuts its one group into as many
        return super().__call__(logits, labels, *given, **more)

    def ours(self, settings: Sequence[str], logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        _, boxes, config, every_logit, every_box, proposed_logits, proposed_boxes = given
        if not config.auxiliary_loss:
            every_logit, every_box = logits[None], boxes[None]
        predictions = {
            key: torch.cat([proposed[None].float(), layers.float()]).unflatten(2, (config.group_detr, -1)).movedim(2, 1)
            for key, proposed, layers in [
                ("logits", proposed_logits, every_logit),
                ("boxes", proposed_boxes, every_box),
            ]
        }
        targets = ops.pad_targets(labels, logits)
        total, terms = ops.set_loss(predictions, targets, "rfdetr-n", settings, target_count=self.divisor(targets))
        earlier = _earlier_layers(every_logit, every_box) if config.auxiliary_loss else None
        return total, _unweighted(terms, self.weights), earlier


class RfDetrMaskLoss(CheckedLoss):
    """Its own losses, with our matcher. Those draw random points, so the two are compared on the same ones."""

    def __init__(self, model: Any) -> None:
        super().__init__(model, [[]])
        if _THEIR_MASK_MATCHER not in getattr(self.theirs, "__globals__", {}):
            raise Error(
                f"accelerate: expected transformers' own loss of masks, found {self.theirs}.\n"
                "In another loss, use detr_cpp.ops.MaskMatcher."
            )

    def ours(self, settings: Sequence[str], logits: Tensor, labels: Labels, *given: Any, **more: Any) -> Result:
        return untraced(self._with_our_matcher)(logits, labels, *given, **more)

    def _with_our_matcher(self, *given: Any, **more: Any) -> Result:
        """It makes its matcher by name, so a copy of it is shown ours under that name. Other models keep theirs."""
        theirs: Any = self.theirs
        scope = theirs.__globals__ | {_THEIR_MASK_MATCHER: ops.MaskMatcher}
        result: Result = types.FunctionType(theirs.__code__, scope, argdefs=theirs.__defaults__)(*given, **more)
        return result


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
    names = [base.__name__ for base in inspect.getmro(type(model))]
    segments = "RfDetrForInstanceSegmentation" in names
    detects = segments or any(name.endswith("ForObjectDetection") for name in names)
    if not detects or kind not in ("detr", "table-transformer", "rt_detr", "rt_detr_v2", "d_fine", "rf_detr"):
        raise TypeError(
            "accelerate: expected transformers' DETR, Table Transformer, RT-DETR, D-FINE or RF-DETR for object "
            f"detection, or RF-DETR for instance segmentation, found {type(model).__name__}."
        )
    if kind in ("detr", "table-transformer"):
        model.loss_function = DetrLoss(model)
        return
    if kind == "rf_detr":
        model.loss_function = RfDetrMaskLoss(model) if segments else RfDetrLoss(model)
        for layer in (model.model if segments else model).model.decoder.layers:
            layer.cross_attn.attn = RtDetrSampling()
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
