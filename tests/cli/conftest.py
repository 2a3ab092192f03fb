"""Fixtures for the tests that run the built `detr` as a user would."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import huggingface_hub
import pytest

ROOT = Path(__file__).resolve().parents[2]


class Detr:
    program = os.environ.get("DETR_PROGRAM", str(ROOT / "build/bin/detr"))
    sanitized = program.endswith("_sanitized")

    def command(self, *arguments):
        return [self.program, *map(str, arguments)]

    def __call__(self, *arguments, status=0):
        result = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=1200, check=False)
        assert result.returncode in ({0, 1} if status is None else {status}), result.stderr
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def error(self, *arguments, status=1):
        """The one error of a call that must fail."""
        result = self(*arguments, status=status)
        assert result.stdout == ""
        assert result.stderr.count("error: ") == 1, result.stderr
        assert "frame #" not in result.stderr
        return result.stderr[result.stderr.index("error: ") :]


@pytest.fixture(scope="session")
def detr(tmp_path_factory):
    os.environ["DETR_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    return Detr()


@pytest.fixture(scope="session")
def formats():
    folder = Path(os.environ.get("DETR_SHARED", ROOT.parent / "shared")) / "data/formats"
    if not folder.is_dir():
        pytest.skip(f"needs {folder}")
    return folder


@pytest.fixture(scope="session")
def few_tables(detr, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few") / "tables"
    detr("data", "synth", "--out", folder, "--count", 20)
    return folder


@pytest.fixture
def tables(few_tables, tmp_path):
    """A copy that a test may damage."""
    return shutil.copytree(few_tables, tmp_path / "tables")


@pytest.fixture
def quick_train(tmp_path):
    """The arguments that train a very small model into tmp_path/run."""
    small = ["model.width=32", "model.stem_channels=8", "model.branch_channels=8", "model.decoder_layers=1"]
    small += ["model.cell_channels=8", "train.batch_size=4"]
    return ["train", "--config", "table", "--out", tmp_path / "run", "--device", "cpu", *(f"--set={s}" for s in small)]


@pytest.fixture(scope="session")
def trained(detr, tmp_path_factory):
    """The table recipe after a minute or so on rendered tables."""
    if detr.sanitized:
        pytest.skip("too slow under the sanitizers")
    folder = tmp_path_factory.mktemp("trained")
    data, run = folder / "tables", folder / "run"
    detr("data", "synth", "--out", data, "--count", 400)
    result = detr.json("train", "--config", "table", "--data", data, "--out", run, "--steps", 200)
    return {"data": data, "run": run, "result": result}


@pytest.fixture(scope="session")
def small_detr():
    """The settings that make any DETR recipe quick."""
    sizes = ["width=32", "encoder_layers=1", "decoder_layers=2", "feed_forward=48", "queries=40"]
    return [*(f"--set=model.{size}" for size in sizes), "--set=preprocessing.long_side=160", "--device=cpu"]


@pytest.fixture(scope="session")
def small_tatr(detr, few_tables, small_detr, tmp_path_factory):
    run = tmp_path_factory.mktemp("tatr")
    detr("train", "--config", "tatr-structure", "--data", few_tables, "--out", run, "--steps", 2, *small_detr)
    return run


@pytest.fixture(scope="session")
def published():
    def model(name):
        try:
            huggingface_hub.hf_hub_download(name, "config.json")
        except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
            pytest.skip(f"needs {name} from the hub: {error}")
        return f"hf:{name}"

    return model
