"""Models in ONNX Runtime."""

import json
import subprocess
import sys
from pathlib import Path

import detr_cpp
import numpy as np
import onnxruntime
import pytest
from detr_cpp import _axial
from hybrids import random_model, saved
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def model(request, detr, few_tables, small_detr, small_tatr, tmp_path):
    name = request.param
    if name == "detr":
        train = ["train", "--config", "detr-r50", "--data", few_tables, "--out", tmp_path / "run", "--steps", 1]
        detr(*train, *small_detr, "--set=model.backbone=resnet18", "--set=preprocessing.short_side=96")
        return tmp_path / "run"
    if name.endswith("tiny"):
        return saved(random_model(name), tmp_path / "hf")
    return small_tatr if name == "tatr" else name


def distances(expected, found):
    """From each expected row to the nearest one found."""
    return np.abs(expected[:, None] - found[None]).max(2).min(1)


@pytest.mark.parametrize(
    "model", ["builtin", "builtin-pages", "detr", "tatr", "rtdetr-tiny", "dfine-tiny"], indirect=True
)
def test_onnx_runtime_gives_our_boxes(model, request, few_tables, tmp_path):
    detector = detr_cpp.Detector(model)
    detector.export_onnx(tmp_path / "out/model.onnx")
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["model.onnx"]
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    assert [one["name"] for one in about["classes"]] == detector.classes
    mean, deviation = (about["preprocessing"][key] for key in ("mean", "deviation"))
    worst = 0
    for batch, file in enumerate(sorted(few_tables.glob("images/*"))[:4], 1):
        pixels = ((detector.prepare(file) / 255 - mean) / deviation).astype(np.float32).transpose(2, 0, 1)
        boxes = session.run(["pred_boxes"], {"pixel_values": np.stack([pixels] * batch)})[0][-1]
        with Image.open(file) as image:
            size = image.size * 2
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        corners = corners.clip(0, 1) if about["architecture"] == "axial" else corners
        worst = max(worst, distances(detector.predict(file, 0).boxes[:30], corners * size).max())
    assert worst < 0.05
    if request.node.callspec.id in ("tatr", "dfine-tiny"):
        assert_the_example_agrees(detector, tmp_path / "out/model.onnx", min(few_tables.glob("images/*")))


def assert_the_example_agrees(detector, file, image):
    """It needs only ONNX Runtime."""
    command = [sys.executable, "-E", ROOT / "examples/predict_onnx.py", file, image, "--threshold=0"]
    found = [json.loads(line) for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()]
    ours = detector.predict(image, 0)
    rows = np.array([[*one["box"], 100 * one["score"], detector.classes.index(one["label"])] for one in found])
    assert distances(np.column_stack([ours.boxes, 100 * ours.scores, ours.labels]), rows).max() < 0.05


def test_a_model_that_disagrees_is_not_written(tmp_path, monkeypatch):
    (tmp_path / "model.onnx").write_text("the one before")
    centres = _axial._centres
    monkeypatch.setattr(_axial, "_centres", lambda tokens: centres(tokens) + 0.001)
    with pytest.raises(RuntimeError, match="nothing was written"):
        detr_cpp.Detector().export_onnx(tmp_path / "model.onnx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the one before"]
