"""Writes a model as ONNX, once ONNX Runtime has given the library's own results with it."""

import io
import json
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from PIL import Image, ImageDraw
from safetensors.torch import load_file
from torch import Tensor

from detr_cpp._axial import Axial
from detr_cpp._library import Error, PathLike

FORMAT_VERSION = 1
_OPSET = 17
_MOST_PIXELS_APART, _MOST_SCORES_APART = 0.05, 1e-3

# Where two candidates tie but for rounding, either may be chosen. A fault of the graph's would change far more.
_LEAST_SHARE_AGREEING = 0.98


class _Named(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, card: dict[str, Any]) -> None:
        super().__init__()
        self.model, self.steps, self.takes_mask = model, card["preprocessing"], card["architecture"] == "detr"

    def forward(self, pixel_values: Tensor) -> tuple[Tensor, Tensor]:
        if not {"height", "long_side"} <= self.steps.keys():
            outputs = self.model(pixel_values=pixel_values)
            return outputs.logits, outputs.pred_boxes
        padding = (0, self.steps["width"] - pixel_values.shape[3], 0, self.steps["height"] - pixel_values.shape[2])
        mask = torch.nn.functional.pad(torch.ones_like(pixel_values[:, 0]), padding)
        outputs = self.model(pixel_values=torch.nn.functional.pad(pixel_values, padding), pixel_mask=mask)
        filled = torch.stack([mask[0, 0].mean(), mask[0, :, 0].mean()] * 2)
        return outputs.logits, outputs.pred_boxes if self.takes_mask else outputs.pred_boxes / filled


def _fix_positions(network: torch.nn.Module, example: Any) -> None:
    """RT-DETR's are cosines of doubles, which ONNX Runtime lacks. Its images have one size, so they are constants."""

    def keep(module: Any, _: object, positions: Tensor) -> None:
        module.forward = lambda **_: positions

    for name, module in network.named_modules():
        if ".aifi." in name and name.endswith("position_embedding"):
            module.register_forward_hook(keep)
    network(torch.from_numpy(example))


def _network_of(detector: Any, folder: Path) -> tuple[dict[str, Any], torch.nn.Module]:
    detector.save(folder)
    card = json.loads((folder / "config.json").read_text())
    if card["architecture"] == "axial":
        if card["model"]["word_features"]:
            raise Error("export_onnx: this model reads words, and ONNX's gets only pixels.\nTrain with --config table.")
        return card, Axial(card["model"], load_file(folder / "model.safetensors"))
    import transformers

    detector.export(folder / "hf", False, False)
    return card, _Named(transformers.AutoModelForObjectDetection.from_pretrained(folder / "hf"), card).eval()


def _description(card: dict[str, Any]) -> dict[str, Any]:
    """pixel_values are (bytes / 255 - mean) / deviation."""
    if card["architecture"] == "axial":
        pixels: dict[str, Any] = {"channels": "grey", "mean": [1], "deviation": [-1]}
    elif card["model"].get("normalise_pixels", True):
        pixels = {"channels": "RGB", "mean": [0.485, 0.456, 0.406], "deviation": [0.229, 0.224, 0.225]}
    else:
        pixels = {"channels": "RGB", "mean": [0, 0, 0], "deviation": [1, 1, 1]}
    scores = "softmax" if card["architecture"] == "detr" else "sigmoid"
    about = {"format_version": FORMAT_VERSION, "architecture": card["architecture"], "scores": scores}
    return about | {"classes": card["classes"], "preprocessing": card["preprocessing"] | pixels}


def _made_up_table(rows: int, columns: int, seed: int) -> Any:
    """With some noise, so that no two parts of it score the same."""
    random = np.random.default_rng(seed)
    image = Image.fromarray(random.integers(235, 256, (18 * rows + 40, 90 * columns + 40, 3), np.uint8))
    draw = ImageDraw.Draw(image)
    for row in range(rows):
        draw.line([(15, 18 * row + 18), (90 * columns + 20, 18 * row + 18)], "black")
        for column in range(columns):
            draw.text((20 + 90 * column, 21 + 18 * row), str(random.integers(10, 10**7)), "navy")
    return np.asarray(image)


def _pixel_values(images: Any, about: dict[str, Any]) -> Any:
    mean, deviation = (np.float32(about["preprocessing"][key]) for key in ("mean", "deviation"))
    return np.ascontiguousarray(((images.astype(np.float32) / 255 - mean) / deviation).transpose(0, 3, 1, 2))


def _check(model: bytes, detector: Any, about: dict[str, Any]) -> None:
    """On a batch of another size and shape than the one that was traced."""
    image = detector.prepare(_made_up_table(9, 11, 1))
    images = np.stack([image, image[::-1], image[:, ::-1]])
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    found = session.run(["logits", "pred_boxes"], {"pixel_values": _pixel_values(images, about)})
    expected = detector.raw_outputs(torch.from_numpy(images).squeeze(3))

    def in_tolerances(logits: Tensor, boxes: Tensor) -> Tensor:
        scores = logits.softmax(2) if about["scores"] == "softmax" else logits.sigmoid()
        pixels = boxes * torch.tensor([image.shape[1], image.shape[0]] * 2)
        return torch.cat([scores / _MOST_SCORES_APART, pixels / _MOST_PIXELS_APART], 2)

    ours, theirs = in_tolerances(*expected), in_tolerances(*map(torch.from_numpy, found))
    agreeing = (
        torch.cdist(ours, theirs, p=float("inf")).amin(2).le(1).float().mean() if ours.shape == theirs.shape else 0
    )
    if not agreeing >= _LEAST_SHARE_AGREEING:
        raise RuntimeError(
            f"export_onnx: ONNX Runtime {onnxruntime.__version__} gives only {agreeing:.0%} of this model's boxes to "
            f"within {_MOST_PIXELS_APART} pixels, so nothing was written.\nTry other versions of it or transformers."
        )


def _traced(network: torch.nn.Module, example: Any, about: dict[str, Any]) -> bytes:
    has_one_size = about["preprocessing"].keys().isdisjoint({"long_side", "text_height"})
    axes = {"pixel_values": {0: "batch"} | ({} if has_one_size else {2: "height", 3: "width"})}
    axes |= {name: {0: "batch", 1: "queries"} for name in ("logits", "pred_boxes")}
    stream = io.BytesIO()
    # Tracing warns of each constant that it meets. The check judges whether any of them mattered.
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        if "height" in about["preprocessing"]:
            _fix_positions(network, example)
        names = {"input_names": ["pixel_values"], "output_names": ["logits", "pred_boxes"], "dynamic_axes": axes}
        torch.onnx.export(network, (torch.from_numpy(example),), stream, opset_version=_OPSET, dynamo=False, **names)
    model = onnx.load_from_string(stream.getvalue())
    onnx.helper.set_model_props(model, {key: json.dumps(value) for key, value in about.items()})
    return bytes(model.SerializeToString())


def export(detector: Any, path: PathLike) -> None:
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", ".", target.parent) as folder:
        card, network = _network_of(detector, Path(folder))
        about = _description(card)
        example = detector.prepare(_made_up_table(14, 4, 0))
        model = _traced(network, _pixel_values(np.stack([example, example]), about), about)
        _check(model, detector, about)
        (Path(folder) / "model.onnx").write_bytes(model)
        os.replace(Path(folder) / "model.onnx", target)
