"""Training in two processes on this host."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from noise import noise_image
from safetensors.numpy import load_file


def finish(command):
    result = subprocess.run([*command, "--json"], capture_output=True, text=True, timeout=300, check=False)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("Training") == 1
    return json.loads(result.stdout)


def gradients(run):
    """After one step, Adam's mean is a tenth of the gradient."""
    tensors = load_file(run / "checkpoint.safetensors")
    return {name: 10 * tensor for name, tensor in tensors.items() if name.startswith("mean/")}


@pytest.mark.parametrize("empty_images", [False, True])
def test_two_processes_have_the_gradients_of_one_with_twice_the_batch(
    detr, two, tables, small_detr, tmp_path, empty_images
):
    batch = 2
    if empty_images:  # the batch is the whole set, sorted by shape, and so one process has no object at all
        batch = 18
        for i in range(18):
            noise_image((20, 400), i).save(tables / f"images/tall{i}.jpg")
            (tables / f"train/tall{i}.xml").write_text("<annotation/>")
    train = ["train", "--config", "tatr-structure", "--data", tables, "--steps", 1, *small_detr]
    train += [
        "--set=model.dropout=0",
        "--set=optimizer.clip_norm=0",
        "--set=loss.auxiliary=true",
        "--set=model.queries=125",
    ]
    alone = detr.json(*train, "--out", tmp_path / "one", f"--set=train.batch_size={2 * batch}")
    together = finish(two(*train, "--out", tmp_path / "two", f"--set=train.batch_size={batch}"))
    assert together["images_seen"] == alone["images_seen"]
    expected, found = gradients(tmp_path / "one"), gradients(tmp_path / "two")
    assert expected.keys() == found.keys()
    largest = max(np.abs(tensor).max() for tensor in expected.values())
    assert largest > 0
    assert max(np.abs(found[name] - expected[name]).max() for name in expected) < 1e-5 * largest


def test_the_shared_validation_scores_as_eval_does(detr, two, many_tables, tmp_path):
    train = ["train", "--config", "table-words", "--init", "builtin", "--data", many_tables, "--out", tmp_path]
    result = finish(two(*train, "--steps", 20, "--set=train.batch_size=1", "--set=optimizer.learning_rate=1e-4"))
    assert result["val"]["coco"]["AP"] > 0.2
    scores = detr.json("eval", "--model", tmp_path, "--data", many_tables)
    assert scores["coco"] == pytest.approx(result["val"]["coco"], abs=1e-3)


def test_they_agree_on_a_budget_of_minutes(two, quick_train, many_tables):
    result = finish(two(*quick_train, "--data", many_tables, "--minutes", 0.07))
    assert result["steps"] > 0
    assert result["val"]["images"] == 40


@pytest.mark.slow
def test_a_dead_or_stuck_process_ends_the_run_which_then_resumes(two, quick_train, few_tables, tmp_path):
    run = tmp_path / "run"
    train = two(*quick_train, "--data", few_tables, "--steps", 60, "--resume", "--set=train.validate_every=1")
    finish(train)
    expected = (run / "model/model.safetensors").read_bytes()
    shutil.rmtree(run)

    def validations():
        return (run / "metrics.jsonl").read_text().count('"val"') if (run / "metrics.jsonl").exists() else 0

    for fate, part in [(signal.SIGKILL, "signal 9"), (signal.SIGSTOP, "dead or stuck")]:
        before = validations()
        with subprocess.Popen([*train, "--set=train.rank_timeout=5"], stderr=subprocess.PIPE, text=True) as launcher:
            try:
                while launcher.poll() is None and (validations() <= before or not (run / "model").exists()):
                    time.sleep(0.01)
                ranks = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
                os.kill(int(ranks[-1]), fate)
                message = launcher.communicate(timeout=120)[1]
            finally:
                launcher.terminate()
        assert launcher.returncode != 0
        assert part in message
    assert 0 < finish(train)["resumed_from_step"] < 60
    assert (run / "model/model.safetensors").read_bytes() == expected


@pytest.mark.parametrize("length", [[], ["--epochs", 16]])
def test_a_run_resumed_in_more_processes_sees_as_many_images(detr, two, quick_train, few_tables, tmp_path, length):
    train = [*quick_train, "--data", few_tables, "--resume", "--set=train.validate_every=1"]
    with subprocess.Popen(detr.command(*train, "--epochs", 16), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "run/model").exists():
            time.sleep(0.01)
        process.terminate()
    result = finish(two(*train, *length))
    assert 0 < result["resumed_from_step"] < result["steps"]
    assert 16 * 18 <= result["images_seen"] < 16 * 18 + 8


def test_a_slurm_shell_is_one_process(detr, quick_train, few_tables, monkeypatch):
    for name, value in {"STEP_NUM_TASKS": "4", "PROCID": "0", "PTY_PORT": "40000"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert detr.json(*quick_train, "--data", few_tables, "--steps", 1)["images_seen"] == 4


def test_torchrun_on_the_cpu_is_refused(detr, quick_train, few_tables, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "1")
    assert "mpirun" in detr.error(*quick_train, "--data", few_tables)
