"""Detections from transformers, and their comparison with ours."""

import numpy as np
import torch
import transformers
from PIL import Image
from scipy.optimize import linear_sum_assignment

MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def original_input(file, long_side, resample=Image.Resampling.BICUBIC):
    """Table Transformer's preprocessing."""
    image = Image.open(file).convert("RGB")
    scale = long_side / max(image.size)
    image = image.resize([round(scale * side) for side in image.size], resample)
    return ((torch.tensor(np.array(image)) / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]


def their_detections(model, pixels, file):
    """For each query: class, score, and the box in the file's pixels."""
    with torch.no_grad():
        outputs = model.eval()(pixel_values=pixels)
    scores, labels = outputs.logits[0].softmax(-1)[:, :-1].max(-1)
    with Image.open(file) as image:
        boxes = outputs.pred_boxes[0] * torch.tensor(image.size * 2)
    boxes[:, :2] -= boxes[:, 2:] / 2
    return [
        {"category_id": label, "score": score, "bbox": box}
        for label, score, box in zip(labels.tolist(), scores.tolist(), boxes.tolist(), strict=True)
    ]


def our_detections(detr, model, file):
    return detr.json("predict", "--model", model, file, "--threshold", 0, "--device", "cpu")["images"][0]["detections"]


def assert_same(ours, theirs, pixels, score):
    """Each of their detections has its own among ours."""
    assert len(ours) == len(theirs)
    a, b = (
        np.array([[1e3 * d["category_id"], d["score"] / score, *np.divide(d["bbox"], pixels)] for d in found])
        for found in (theirs, ours)
    )
    distance = np.abs(a[:, None] - b[None]).max(-1)
    assert distance[linear_sum_assignment(distance)].max() < 1


def detections_of_transformers(folder, file):
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    processor = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")
    with Image.open(file) as image, torch.no_grad():
        inputs, size = processor(image, return_tensors="pt"), torch.tensor(image.size[::-1])
        if "pixel_mask" in inputs and model.config.model_type not in ("detr", "table-transformer"):
            # RT-DETR has no mask, and the processor gives it targets that are shares of the padded input.
            size = size / torch.stack(
                [inputs.pixel_mask[0, :, 0].float().mean(), inputs.pixel_mask[0, 0].float().mean()]
            )
        found = processor.post_process_object_detection(model(**inputs), 0, size[None])[0]
    found["boxes"][:, 2:] -= found["boxes"][:, :2]
    rows = zip(*(found[key].tolist() for key in ["labels", "scores", "boxes"]), strict=True)
    return [{"category_id": label, "score": score, "bbox": box} for label, score, box in rows]


def assert_predicts_as_transformers(detr, folder, file, ours=None):
    expected = detections_of_transformers(folder, file)
    assert_same(our_detections(detr, ours or folder, file)[: len(expected)], expected, pixels=0.02, score=1e-4)
