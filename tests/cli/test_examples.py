"""The installed package, and the examples that `./run test` builds against it."""

import json
import re
import runpy
import subprocess
from pathlib import Path

import detr_cpp
import numpy as np
import pytest
from safetensors.numpy import load_file
from transformers.loss import loss_for_object_detection

ROOT = Path(__file__).resolve().parents[2]
INSTALLED = ROOT / "build/installed"
HEADERS = INSTALLED / "include/detr-cpp"
DENOISING = ROOT / "build/examples/denoising_detector"


def output(*command):
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def includes(file):
    return set(re.findall(r'#include "(.*)"', file.read_text()))


def test_the_public_headers_need_no_private_one():
    public = {str(file.relative_to(HEADERS)) for file in HEADERS.rglob("*.h")}
    assert {"detr/detr.h", "matcher/matcher.h", "kernels/linear_max/module.h"} <= public
    assert set().union(*(includes(HEADERS / name) for name in public)) <= public


def test_the_matcher_in_a_loop():
    assert float(output(ROOT / "build/examples/own_loop").split()[-1]) < 1e-6


def test_a_custom_detector_learns(detr, tmp_path):
    detr("data", "synth", "--out", tmp_path / "tables", "--count", 200)
    scores = output(ROOT / "build/examples/custom_detector", tmp_path / "tables", tmp_path / "run", 300)
    assert float(re.search(r"([0-9.]+)  table\n", scores)[1]) > 0.2
    assert "register_model" in detr.error("predict", "--model", tmp_path / "run", tmp_path / "tables/images")


def test_a_denoising_detector_learns_with_muon_and_reports_its_own_losses(many_tables, tmp_path):
    assert len((ROOT / "examples/denoising_detector.cpp").read_text().splitlines()) < 200
    run = tmp_path / "run"
    scores = output(DENOISING, many_tables, run, 80, "preprocessing.long_side=96", "train.validate_every=0")
    assert float(re.search(r"([0-9.]+)  table\n", scores)[1]) > 0.2
    first, *_, last, _ = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    assert last["denoising_l1_loss"] < first["denoising_l1_loss"]
    weights = {"label": 1, "l1": 5, "giou": 2}
    of_detr = sum(weight * (last[f"{name}_loss"] + last[f"denoising_{name}_loss"]) for name, weight in weights.items())
    assert last["loss"] - of_detr == pytest.approx(0.5 * last["size_ratio_loss"], rel=1e-3)
    for name in ["size_ratio", "denoising_giou"]:
        assert f">{name}</text>" in (run / "report.html").read_text()
    state = load_file(run / "checkpoint.safetensors")
    assert state["mean/layer0_widen.weight"].any()
    assert not state["variance/layer0_widen.weight"].any()  # AdamW would keep one


def test_a_denoising_detector_resumes_bit_for_bit(tables, tmp_path):
    for file in sorted((tables / "train").iterdir())[:12]:  # some batches then have no target to denoise
        file.write_text(re.sub(r"<object>.*</object>", "", file.read_text(), flags=re.S))
    settings = ["preprocessing.long_side=64", "train.batch_size=2", "train.log_every=3", "train.validate_every=0"]

    def outcome(run):
        tensors = load_file(run / "checkpoint.safetensors")
        lines = [{**json.loads(line), "seconds": 0} for line in (run / "metrics.jsonl").read_text().splitlines()]
        return {name: tensor.tobytes() for name, tensor in tensors.items() if "/" in name}, lines

    run = tmp_path / "run"
    output(DENOISING, tables, run, 11, *settings, "train.checkpoint_minutes=0")
    unbroken = outcome(run)
    (run / "checkpoint-previous.safetensors").replace(run / "checkpoint.safetensors")
    assert outcome(run) != unbroken
    again = subprocess.run([DENOISING, tables, run, "11", *settings], capture_output=True, text=True, check=True)
    assert "from step 10" in again.stderr
    assert outcome(run) == unbroken


def test_rotated_boxes_are_learned_and_their_angles_follow_the_flip(tmp_path):
    """It trains on bars that lean one way, and is scored on both. So it needs the flip, and the mirrored angles."""
    scores = dict(re.findall(r"rotated (AP\d+) (\S+)", output(ROOT / "build/examples/rotated_boxes", tmp_path)))
    assert float(scores["AP50"]) > 0.9
    assert float(scores["AP75"]) > 0.7
    first, *_, last, _ = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert last["angle_loss"] < first["angle_loss"] / 3
    assert json.loads((tmp_path / "model/config.json").read_text())["fields"] == ["angle"]


def test_an_application_gives_what_the_installed_program_does(trained):
    image = min((trained["data"] / "images").iterdir())
    words = trained["data"] / f"words/{image.stem}_words.json"
    found = output(ROOT / "build/examples/application", trained["run"], image, words)
    csv = output(INSTALLED / "bin/detr", "extract", "--model", trained["run"], image, "--words", words, "--format=csv")
    assert "table row at" in found
    assert "," in csv
    assert found.endswith(csv)


def test_transformers_has_the_same_loss_curve_with_our_matcher(monkeypatch, capsys):
    calls, forward = [], detr_cpp.HungarianMatcher.forward
    monkeypatch.setattr(detr_cpp.HungarianMatcher, "forward", lambda *given: calls.append(1) or forward(*given))
    # The example replaces it, and other tests compare with the original.
    monkeypatch.setattr(loss_for_object_detection, "HungarianMatcher", loss_for_object_detection.HungarianMatcher)
    runpy.run_path(str(ROOT / "examples/transformers_detr.py"), run_name="__main__")
    theirs, ours = np.loadtxt(capsys.readouterr().out.splitlines()).T
    assert len(calls) == 2 * len(ours)  # one for each decoder layer
    assert ours[-1] < ours[1]
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
