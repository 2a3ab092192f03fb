"""A stopped run of each architecture, as 630cfad left it. stopped.json has what that program then gave.

The frozen backbones of `detr` and `vit` are mostly zeros, so that they pack small.
"""

import json
import shutil
from pathlib import Path

import pytest

STORED = Path(__file__).resolve().parents[1] / "stored"
DATA = STORED / "run_v1/data"
THEN = json.loads((STORED / "stopped.json").read_text())


@pytest.mark.parametrize("architecture", THEN)
def test_a_stopped_run_predicts_and_trains_on_as_it_did(detr, tmp_path, architecture):
    then, options = THEN[architecture], ["--device", "cpu", "--threads", 1]
    shutil.unpack_archive(STORED / f"stopped_{architecture}.tar.xz", tmp_path, filter="data")
    (image,) = detr.json("predict", "--model", tmp_path, DATA / "a.pgm", "--threshold", 0, *options)["images"]
    found = [[detection["score"], *detection["bbox"]] for detection in image["detections"]]
    for expected in then["best_detections"]:
        assert pytest.approx(expected, rel=1e-3, abs=1e-3) in found

    train = ["train", "--config", tmp_path / "recipe.json", "--data", DATA, "--out", tmp_path, "--resume"]
    assert detr.json(*train, "--steps", then["stopped_at"] + 3, *options)["resumed_from_step"] == then["stopped_at"]
    lines = [line for line in map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines()) if "loss" in line]
    # Muon works in bfloat16 on the CPUs that have it, which shows from the second step on.
    later = 1e-2 if architecture in {"axial", "vit"} else 1e-3
    for line, expected, tolerance in zip(lines[-3:], then["next_steps"], [1e-3, later, later], strict=True):
        assert {key: line[key] for key in expected} == pytest.approx(expected, rel=tolerance, abs=1e-5)


def test_a_stopped_detector_run_resumes_by_its_first_command_without_int8_or_echoes(detr, tmp_path):
    shutil.unpack_archive(STORED / "stopped_vit.tar.xz", tmp_path, filter="data")
    then = json.loads((tmp_path / "recipe.json").read_text())
    del then["architecture"]
    settings = [f"--set={part}.{key}={json.dumps(value)}" for part in then for key, value in then[part].items()]
    train = ["train", "--config", "detector", "--data", DATA, "--out", tmp_path, "--resume", "--device", "cpu"]
    stopped_at = THEN["vit"]["stopped_at"]
    assert detr.json(*train, *settings, "--steps", stopped_at + 1)["resumed_from_step"] == stopped_at
    now = json.loads((tmp_path / "recipe.json").read_text())
    assert (now["model"]["int8"], now["augmentation"]["echoes"], now["augmentation"]["tile"]) == (False, 1, 0)
