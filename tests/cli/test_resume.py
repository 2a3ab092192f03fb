"""Checkpoints: whatever stops a run, it goes on to the end that it would have had."""

import json
import random
import re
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


def last_logged_step(run):
    text = (run / "metrics.jsonl").read_text() if (run / "metrics.jsonl").exists() else ""
    return max(map(int, re.findall(r'"step":(\d+),', text)), default=0)


def stop(command, has_got_there, delay, fate):
    """False if the run ended first, as it may on a busy host."""
    with running(command) as process:
        while process.poll() is None and not has_got_there():
            time.sleep(0.002)
        time.sleep(delay)
        process.send_signal(fate)
        assert process.wait(120) in {0, -signal.SIGKILL if fate == signal.SIGKILL else 130}
    return process.returncode != 0


@pytest.mark.parametrize(
    ("config", "rounds"),
    [("table", 1), *(pytest.param(config, 40, marks=pytest.mark.slow) for config in ["table", "tatr-structure"])],
)
def test_a_run_killed_at_any_moment_ends_with_the_same_bits(
    detr, train, few_tables, small_detr, tmp_path, config, rounds
):
    run, steps, fates = tmp_path / "run", 30, [signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT]
    if config != "table":
        steps, fates = 8, fates[:2]
        train = ["train", "--config", config, "--data", few_tables, "--out", run, *small_detr]
        train += ["--set=train.validate_every=0.2", "--set=train.log_every=2", "--set=train.accumulate=2"]
        train += ["--set=preprocessing.long_side=64"]
    # With a checkpoint at every step, many kills land within a write.
    train = [*train, "--steps", steps, "--resume", "--set=train.checkpoint_minutes=0"]
    command, rng = detr.command(*train), random.Random(config)
    result = detr(*train, "--json")
    assert "starting afresh" in result.stderr
    step_seconds, expected = json.loads(result.stdout)["seconds"] / steps, outcome(run)

    def interrupted_run():
        """Stops it as it starts, and then each time that it has got further. True if every signal came in time."""
        shutil.rmtree(run)
        in_time = stop(command, run.exists, rng.uniform(0, step_seconds), signal.SIGKILL)
        for fate in rng.sample(fates, len(fates)):
            before = last_logged_step(run)
            in_time &= stop(command, lambda at=before: last_logged_step(run) > at, rng.uniform(0, step_seconds), fate)
        reached = last_logged_step(run)
        resumed = detr.json(*train)["resumed_from_step"]
        assert resumed >= reached - 1 > 0  # a run that began again would end with the same bits too
        assert outcome(run) == expected
        assert not list(run.rglob("*.partial"))
        return in_time and resumed < steps

    for _ in range(rounds):
        assert any(interrupted_run() for _ in range(5))


def test_ctrl_c_leaves_a_checkpoint_and_the_run_keeps_its_length(detr, train, tmp_path):
    with running(detr.command(*train, "--steps", 60)) as process:
        wait_for_steps(process, tmp_path / "run")
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 130
    assert "--resume" in detr.error(*train, "--steps", 60)
    result = detr.json(*train, "--resume")
    assert 0 < result["resumed_from_step"] < result["steps"] == 60
    again = detr.json(*train, "--resume")
    assert (again["resumed_from_step"], again["val"]) == (60, result["val"])


def test_a_worse_continuation_does_not_replace_the_best_model(detr, trained, tmp_path):
    run = shutil.copytree(trained["run"], tmp_path / "run")
    best = (run / "model/model.safetensors").read_bytes()
    train = [
        "train",
        "--config",
        run / "recipe.json",
        "--data",
        trained["data"],
        "--out",
        run,
        "--resume",
        "--steps",
        304,
    ]
    result = detr.json(*train, "--set=optimizer.learning_rate=10")
    assert result["steps"] == 304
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


@pytest.mark.slow
def test_memory_is_flat_over_many_short_epochs(detr, train, tmp_path):
    one_shape = [f"--set=preprocessing.{key}" for key in ["min_height=128", "min_width=384", "max_width=384"]]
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
        detr.command(*train, "--steps", 8, "--resume"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 1
    assert "The last checkpoint is kept" in result.stderr
    assert (tmp_path / "run/checkpoint.safetensors").read_bytes() == kept
    assert detr.json(*train, "--steps", 8, "--resume")["resumed_from_step"] == 5


def test_a_diverged_run_goes_on_from_its_last_good_checkpoint(detr, train):
    detr(*train, "--steps", 5)
    longer = [*train, "--steps", 40, "--resume", "--set=train.checkpoint_minutes=0"]
    assert "NaN" in detr.error(*longer, "--set=optimizer.learning_rate=1e25")
    assert detr.json(*longer)["skipped_steps"] == 0


def test_a_run_without_a_checkpoint_is_not_overwritten_by_resume(detr, train, tmp_path):
    shutil.copytree(STORED / "model_v1", tmp_path / "run/model")
    assert "--overwrite" in detr.error(*train, "--steps", 1, "--resume")


@pytest.mark.parametrize("name", ["run_v1", "run_v1_detr", "run_v2"])
def test_a_run_of_every_released_format_predicts_and_trains_on_as_it_did(detr, tmp_path, name):
    """runs.json has what they gave then. The DETR uses four channels of each layer, so that its 180 MB pack small."""
    expected, run, data = json.loads((STORED / "runs.json").read_text())[name], tmp_path / "run", STORED / "run_v1/data"
    if (STORED / name).is_dir():
        shutil.copytree(STORED / name, run)
    else:
        shutil.unpack_archive(STORED / f"{name}.tar.xz", run, filter="data")
    options = ["--device", "cpu", "--threads", 1]
    (image,) = detr.json("predict", "--model", run, data / "a.pgm", "--threshold", 0, *options)["images"]
    for now, then in zip(image["detections"][:3], expected["best_detections"], strict=True):
        assert [now["score"], *now["bbox"]] == pytest.approx([then["score"], *then["bbox"]], rel=1e-3, abs=1e-3)

    train = ["train", "--config", run / "recipe.json", "--data", data, "--out", run, "--resume", "--steps", 6]
    result = detr.json(*train, *options)
    assert (result["resumed_from_step"], result["steps"], result["skipped_steps"]) == (2, 6, 0)
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    first, last = (line for line in lines if "loss" in line)
    assert (first["step"], last["step"]) == (2, 6)
    # Muon works in bfloat16 on the CPUs that have it.
    tolerance = 1e-3 if name == "run_v1_detr" else 1e-2
    assert {key: last[key] for key in expected["at_step_6"]} == pytest.approx(expected["at_step_6"], rel=tolerance)
