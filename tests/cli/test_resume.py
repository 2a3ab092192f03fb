"""Checkpoints: whatever stops a run, it goes on to the end that it would have had."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from safetensors.numpy import load_file

STORED = Path(__file__).resolve().parents[1] / "stored"
KILLS = int(os.environ.get("DETR_KILLS", "4"))


def outcome(run):
    """All that a run leaves but its times."""
    tensors = load_file(run / "checkpoint.safetensors")
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    return {
        "tensors": {name: tensor.tobytes() for name, tensor in tensors.items() if "/" in name},
        "best": (run / "model/model.safetensors").read_bytes(),
        "metrics": [{**line, "seconds": 0} for line in lines],
    }


@contextmanager
def running(command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for_steps(process, run):
    while process.poll() is None and not ((run / "metrics.jsonl").exists() and (run / "metrics.jsonl").stat().st_size):
        time.sleep(0.01)


@pytest.fixture
def train(quick_train, few_tables):
    return [*quick_train, "--data", few_tables, "--set=train.validate_every=1", "--set=train.log_every=3"]


@pytest.mark.parametrize("config", ["table", "tatr-structure"])
def test_a_run_killed_at_any_moment_ends_with_the_same_bits(detr, train, few_tables, small_detr, tmp_path, config):
    run = tmp_path / "run"
    if config != "table":
        train = ["train", "--config", config, "--data", few_tables, "--out", run, *small_detr]
        train += ["--set=train.validate_every=0.2", "--set=train.log_every=3", "--set=train.accumulate=2"]
    # With a checkpoint at every step, many kills land within a write.
    train = [*train, "--steps", 40 if config == "table" else 8, "--resume", "--set=train.checkpoint_minutes=0"]
    start = time.monotonic()
    assert "starting afresh" in detr(*train).stderr
    seconds, expected = time.monotonic() - start, outcome(run)

    rng = random.Random(config)
    signals = [signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]
    kills = 0
    while kills < KILLS:
        shutil.rmtree(run)
        for attempt in range(2):
            with running(detr.command(*train)) as process:
                time.sleep(rng.uniform(0.1, 0.7) * seconds)
                if attempt == 0 and process.poll() is not None:
                    seconds /= 2  # the host was busier when the whole run was timed
                process.send_signal(rng.choice(signals))
                kills += process.wait(120) != 0
        detr(*train)
        assert outcome(run) == expected
        assert not list(run.rglob("*.partial"))


def test_ctrl_c_leaves_a_checkpoint_and_the_run_keeps_its_length(detr, train, tmp_path):
    with running(detr.command(*train, "--steps", 100)) as process:
        wait_for_steps(process, tmp_path / "run")
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    assert "--resume" in detr.error(*train, "--steps", 100)
    result = detr.json(*train, "--resume")
    assert 0 < result["resumed_from_step"] < result["steps"] == 100
    again = detr.json(*train, "--resume")
    assert (again["resumed_from_step"], again["val"]) == (100, result["val"])


def test_a_worse_continuation_does_not_replace_the_best_model(detr, trained, tmp_path):
    run = shutil.copytree(trained["run"], tmp_path / "run")
    best = (run / "model/model.safetensors").read_bytes()
    train = ["train", "--config", "table", "--data", trained["data"], "--out", run, "--resume", "--steps", 210]
    result = detr.json(*train, "--set=optimizer.learning_rate=10")
    assert result["steps"] == 210
    assert result["val"] == trained["result"]["val"]
    assert (run / "model/model.safetensors").read_bytes() == best


def test_other_settings_or_data_are_refused(detr, train, quick_train, tables):
    detr(*train, "--steps", 2)
    assert "train.batch_size was 4 and is 2" in detr.error(*train, "--resume", "--set=train.batch_size=2")
    assert "train.epochs was" in detr.error(*train, "--resume", "--set=train.epochs=7")
    assert "--seed was 0 and is 1" in detr.error(*train, "--resume", "--seed", 1)
    train = [*quick_train, "--data", tables, "--set=train.validate_every=1", "--resume"]
    min((tables / "train").iterdir()).unlink()
    assert "labels have changed" in detr(*train).stderr
    min((tables / "val").iterdir()).unlink()
    assert "other validation images" in detr.error(*train)


def test_memory_is_flat_over_many_short_epochs(detr, train, tmp_path):
    one_shape = [f"--set=preprocessing.{key}" for key in ["min_height=128", "max_height=128", "max_width=384"]]
    metrics, kilobytes = tmp_path / "run/metrics.jsonl", []
    with running(detr.command(*train, *one_shape, "--steps", 10**6)) as process:
        wait_for_steps(process, tmp_path / "run")
        for lines in [60, 240]:  # 30 and 120 epochs
            while process.poll() is None and metrics.read_text().count("\n") < lines:
                time.sleep(0.1)
            kilobytes.append(int(Path(f"/proc/{process.pid}/status").read_text().split("VmRSS:")[1].split()[0]))
    assert kilobytes[1] < 1.1 * kilobytes[0]


def test_two_processes_cannot_share_a_run(detr, train, tmp_path):
    with running(detr.command(*train, "--steps", 10**6)) as process:
        wait_for_steps(process, tmp_path / "run")
        for flag in ["--resume", "--overwrite"]:
            assert "another process" in detr.error(*train, "--steps", 1, flag)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-9000] + b"\x55" + data[-8999:]])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(detr, train, tmp_path, damage):
    run = tmp_path / "run"
    detr(*train, "--steps", 20)
    expected = outcome(run)
    latest = run / "checkpoint.safetensors"
    latest.write_bytes(damage(latest.read_bytes()))
    message = detr(*train, "--resume").stderr
    assert "damaged" in message
    assert "from step 13" in message
    assert outcome(run) == expected

    for file in run.glob("checkpoint*"):
        file.write_bytes(damage(file.read_bytes()))
    assert "no whole checkpoint" in detr.error(*train, "--resume")
    assert (run / "model/model.safetensors").read_bytes() == expected["best"]


def test_a_full_disk_keeps_the_last_good_checkpoint(detr, train, tmp_path):
    detr(*train, "--steps", 5)
    kept = (tmp_path / "run/checkpoint.safetensors").read_bytes()
    room = len(kept) // 2
    result = subprocess.run(
        detr.command(*train, "--steps", 30, "--resume"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "The last checkpoint is kept" in result.stderr
    assert (tmp_path / "run/checkpoint.safetensors").read_bytes() == kept
    assert detr.json(*train, "--steps", 30, "--resume")["resumed_from_step"] == 5


def test_a_diverged_run_goes_on_from_its_last_good_checkpoint(detr, train):
    detr(*train, "--steps", 5)
    longer = [*train, "--steps", 40, "--resume", "--set=train.checkpoint_minutes=0"]
    assert "NaN" in detr.error(*longer, "--set=optimizer.learning_rate=1e25")
    assert detr.json(*longer)["skipped_steps"] == 0


def test_a_run_without_a_checkpoint_is_not_overwritten_by_resume(detr, train, tmp_path):
    shutil.copytree(STORED / "model_v1", tmp_path / "run/model")
    assert "--overwrite" in detr.error(*train, "--steps", 1, "--resume")


def test_a_checkpoint_of_every_released_format_resumes(detr, tmp_path):
    run = shutil.copytree(STORED / "run_v1", tmp_path / "run")
    result = detr.json(
        "train", "--config", run / "recipe.json", "--data", run / "data", "--out", run, "--resume", "--steps", 4
    )
    assert (result["resumed_from_step"], result["steps"], result["skipped_steps"]) == (2, 4, 0)
