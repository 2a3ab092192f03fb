"""What may happen to a run's surroundings, and what it then says."""

import json
import re
import shutil
import signal
import subprocess

import pytest


def start(detr, *arguments):
    """Returns once the first validation has been reported."""
    process = subprocess.Popen(detr.command(*arguments), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert any("validation AP" in line for line in process.stderr)
    return process


@pytest.fixture
def train(quick_train, tables):
    return [*quick_train, "--data", tables, "--steps", 40, "--set=train.validate_every=1"]


def test_a_closed_pipe_does_not_end_a_run(detr, train):
    with start(detr, *train) as process:
        process.stderr.close()
    assert process.returncode == 0
    assert detr.json(*train, "--resume")["resumed_from_step"] == 40


def test_a_lost_validation_image_ends_no_run_and_blocks_no_resuming(detr, train, tables):
    with start(detr, *train, "--set=train.keep_best=grits") as process:
        process.send_signal(signal.SIGSTOP)
        lost = tables / "images" / min((tables / "val").iterdir()).with_suffix(".jpg").name
        lost.unlink()
        process.send_signal(signal.SIGCONT)
        assert lost.name in process.stderr.read()
    assert process.returncode == 0
    longer = [80 if argument == 40 else argument for argument in train]
    result = detr(*longer, "--set=train.keep_best=grits", "--resume", "--json")
    assert json.loads(result.stdout)["steps"] == 80
    assert "1 of the 2 validation images" in result.stderr
    assert "was not found" in detr.error(*longer, "--set=train.keep_best=grits", "--resume", "--strict")


def test_a_yolo_run_resumes_without_one_of_its_images(detr, quick_train, few_tables, tmp_path):
    for split in ["train", "val"]:
        for image in shutil.copytree(few_tables / "images", tmp_path / "set" / split).glob("*.jpg"):
            image.rename(image.with_suffix(".rf.jpg")).with_suffix(".txt").write_text("0 0.5 0.5 0.5 0.5")
    train = [*quick_train, "--data", tmp_path / "set", "--set=train.max_validation_images=9", "--resume"]
    detr(*train, "--steps", 1)
    for split in ["train", "val"]:
        min((tmp_path / "set" / split).glob("*.jpg")).unlink()
    assert detr.json(*train, "--steps", 6)["resumed_from_step"] == 1


def test_a_validation_set_without_objects_has_no_ap(detr, train, tables):
    for file in (tables / "val").iterdir():
        file.write_text(re.sub("<object>.*</object>", "", file.read_text(), flags=re.DOTALL))
    result = detr(*train)
    assert "no objects" in result.stderr
    assert not re.search("-1.000|best so far", result.stderr + result.stdout)


def test_training_stops_after_ten_steps_of_nan(detr, train):
    settings = ["--set=optimizer.learning_rate=1e30", "--set=train.log_every=9"]
    assert "the last 10 steps gave NaN" in detr.error(*train, *settings)
