"""Predicts with ONNX Runtime alone: python predict_onnx.py MODEL.onnx IMAGE. The model says all that is needed."""

import argparse
import json
from typing import Any

import numpy as np
import onnxruntime
from PIL import Image, ImageOps


def input_size(image: Image.Image, steps: dict[str, Any], text_height: float | None) -> tuple[int, int]:
    if "long_side" in steps and "max_height" in steps:
        scale = min(steps["max_width"] / image.width, steps["max_height"] / image.height)
        return int(scale * image.width), int(scale * image.height)
    if "long_side" in steps:  # DETR and Table Transformer
        scale = min(steps["long_side"] / max(image.size), steps["short_side"] / min(image.size) or np.inf)
        return round(scale * image.width), round(scale * image.height)
    if "height" in steps:  # RT-DETR and D-FINE
        return steps["width"], steps["height"]
    scale = steps["text_height"] / text_height if text_height and steps["text_height"] else 1
    width = np.clip(scale * steps["x_scale"] * image.width, steps["min_width"], steps["max_width"])
    height = np.clip(scale * steps["y_scale"] * image.height, steps["min_height"], steps["max_height"])
    return 16 * round(width / 16), 16 * round(height / 16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("image")
    parser.add_argument("--threshold", type=float, default=0.5)
    parser.add_argument("--text-height", type=float, help="for the axial model: that of the image's text, in pixels")
    options = parser.parse_args()

    session = onnxruntime.InferenceSession(options.model)
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    steps = about["preprocessing"]
    image = ImageOps.exif_transpose(Image.open(options.image)).convert("L" if steps["channels"] == "grey" else "RGB")
    resample = Image.Resampling[steps.get("filter", "bilinear").upper()]
    pixels = np.atleast_3d(image.resize(input_size(image, steps, options.text_height), resample))
    values = ((pixels / 255 - steps["mean"]) / steps["deviation"]).transpose(2, 0, 1).astype(np.float32)
    (logits,), (boxes,) = session.run(["logits", "pred_boxes"], {"pixel_values": values[None]})

    if about["scores"] == "softmax":  # the last logit is "no object"
        scores = np.exp(logits - np.logaddexp.reduce(logits, 1, keepdims=True))[:, :-1]
    else:
        scores = np.exp(-np.logaddexp(0, -logits))
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * (image.size * 2)
    for query, label in np.argwhere(scores >= options.threshold):
        name = about["classes"][label]["name"]
        print(json.dumps({"label": name, "score": float(scores[query, label]), "box": corners[query].tolist()}))


if __name__ == "__main__":
    main()
