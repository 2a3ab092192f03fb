"""A finished model gives way only to a finished one."""

import shutil
import signal
import subprocess

import pytest
from kills import contents, kill_at_moments

SMALL = ["width=8", "heads=1", "decoder_layers=1", "stem_channels=4", "branch_channels=4", "cell_channels=0"]
SMALL = [f"--set=model.{size}" for size in SMALL] + ["--set=train.batch_size=2", "--device=cpu", "--threads=1"]
SMALL += ["--set=preprocessing.min_width=64", "--set=preprocessing.max_width=64", "--set=preprocessing.max_height=64"]


@pytest.fixture(scope="session")
def finished(detr, few_tables, made_once):
    return made_once("finished", lambda out: detr(*training(few_tables, out), "--steps", 2, "--seed", 7))


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def training(data, out):
    return ["train", "--config", "table", "--data", data, "--out", out, *SMALL]


def stop(detr, *arguments, at):
    """Interrupts an endless run once it has said `at`."""
    command = detr.command(*arguments, "--steps", 10**9)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(at in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=120)
    assert process.returncode == 130


def kept_of(run):
    """What previous-model holds of a run."""
    files = ["checkpoint.safetensors", "best.json", "recipe.json", "metrics.jsonl", "report.html"]
    return {file.name: file.read_bytes() for file in [*(run / "model").iterdir(), *(run / name for name in files)]}


def aside_in(run):
    return {file.name: content for file, content in contents(run / "previous-model").items()}


def test_stopping_twice_keeps_the_finished_run_until_another_finishes(detr, few_tables, finished, run):
    for moment in ["validation AP", "Training"]:
        stop(detr, *training(few_tables, run), "--overwrite", "--set=train.validate_every=0.1", at=moment)
        assert aside_in(run) == kept_of(finished)
    detr(*training(few_tables, run), "--overwrite", "--steps", 1)
    assert not (run / "previous-model").exists()


def test_a_validated_model_does_not_replace_it_or_pass_for_finished(detr, few_tables, finished, run):
    train = [*training(few_tables, run), "--set=train.validate_every=0.1"]
    stop(detr, *train, "--overwrite", at="validation AP")
    assert aside_in(run) == kept_of(finished)
    predict = ["predict", "--model", run, min((few_tables / "images").iterdir()), "--device=cpu"]
    warning = detr(*predict).stderr
    assert "has not finished" in warning
    assert "previous-model" in warning
    detr(*train, "--resume", "--steps", 1)
    assert "warning" not in detr(*predict).stderr
    assert not (run / "previous-model").exists()


def test_a_run_may_start_from_the_one_that_it_overwrites(detr, tables, finished, run):
    for file in tables.glob("*/*.xml"):
        file.write_text(file.read_text().replace(">table row<", ">row<"))
    train = [*training(tables, run), "--init", run, "--overwrite"]
    for _ in range(2):
        stop(detr, *train, "--set=train.validate_every=0.1", at="validation AP")
        assert aside_in(run) == kept_of(finished)
    shutil.rmtree(run / "model")  # as after a kill before the first validation
    assert "the one that it replaces is used" in detr(*train, "--steps", 1).stderr


@pytest.mark.parametrize("name", ["recipe.json", "report.html", "last/config.json", "previous-model/config.json"])
def test_a_users_own_file_is_not_replaced_unasked(detr, few_tables, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "--overwrite" in detr.error(*training(few_tables, tmp_path), "--steps", 1, "--resume")
    assert list(contents(tmp_path).values()) == [b"mine"]


@pytest.mark.slow
def test_a_kill_at_any_moment_loses_no_finished_run_and_passes_nothing_partial_for_whole(
    detr, few_tables, finished, tmp_path
):
    """In turn: over a finished run, over a stopped run that was to replace one, and into a new folder."""
    run, stopped = tmp_path / "runs/run", shutil.copytree(finished, tmp_path / "stopped")
    stop(detr, *training(few_tables, stopped), "--overwrite", "--set=train.validate_every=0.1", at="validation AP")
    train = [*training(few_tables, run), "--steps", 4, "--set=train.validate_every=0.08"]
    detr(*train)
    old, new = kept_of(finished), contents(run / "model")
    starts, seen = [], set()

    def prepare():
        shutil.rmtree(run.parent)
        run.parent.mkdir()
        starts.append([finished, stopped, None][len(starts) % 3])
        if starts[-1]:
            shutil.copytree(starts[-1], run)

    def check():
        model = {file: content for file, content in contents(run / "model").items() if file.suffix != ".partial"}
        is_old = (run / "checkpoint.safetensors").exists() and model == contents(finished / "model")
        is_new = {file: content for file, content in model.items() if file.name != "unfinished.txt"} == new
        is_aside = old.items() <= aside_in(run).items()
        assert is_aside or is_new or not starts[-1] or (is_old and kept_of(run) == old)
        if (run / "model/config.json").exists() and not (run / "model/unfinished.txt").exists():
            assert model in (new, contents(finished / "model"))
        state = (starts[-1], is_aside, is_new, is_old, (run / "checkpoint.safetensors").exists(), len(model))
        checkpoint = run / "checkpoint.safetensors"
        is_its_own = checkpoint.exists() and not (
            starts[-1] and checkpoint.read_bytes() == (starts[-1] / checkpoint.name).read_bytes()
        )
        if state not in seen and is_its_own:  # once for each kind of wreck
            seen.add(state)
            detr(*train, "--resume")
            assert contents(run / "model") == new
            assert not (run / "previous-model").exists()

    kill_at_moments(detr.command(*train, "--overwrite"), run.parent, prepare, check)
    assert any(is_aside and not is_new for _, is_aside, is_new, *_ in seen)
