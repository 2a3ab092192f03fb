"""Fixtures for the tests that run the built `detr` as a user would."""

import fcntl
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
    sanitized = False

    def command(self, *arguments):
        return [self.program + "_sanitized" * self.sanitized, *map(str, arguments)]

    def __call__(self, *arguments, status=0):
        result = subprocess.run(self.command(*arguments), capture_output=True, text=True, timeout=1200, check=False)
        assert result.returncode in ({0, 1} if status is None else {status}), result.stderr
        assert "the process that was reading it" not in result.stderr  # a worker's crash must not pass for bad input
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


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker("sanitized")
    if marker and (marker.kwargs.get("plain_too") or metafunc.config.getoption("slow")):
        metafunc.parametrize("build", ["plain", "sanitized"], indirect=True)


@pytest.fixture(autouse=True)
def build(request, monkeypatch):
    """Fixtures of a wider scope are made before this one, and so by the plain program."""
    if request.node.get_closest_marker("sanitized"):
        monkeypatch.setattr(Detr, "sanitized", getattr(request, "param", "sanitized") == "sanitized")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives the folder that `make` fills. One of pytest's processes makes it, and no test may change it."""
    root = tmp_path_factory.getbasetemp() if worker_id == "master" else tmp_path_factory.getbasetemp().parent

    def folder(name, make):
        with (root / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (root / f"{name}.done").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                make(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return folder


@pytest.fixture
def two(detr):
    """The command for two processes, by the launcher of the MPI that was built with."""
    cache = Path(detr.program).parents[1] / "CMakeCache.txt"
    found = [line.split("=")[1] for line in cache.read_text().splitlines() if line.startswith("MPIEXEC_EXECUTABLE:")]
    if not found or not Path(found[0]).exists():
        pytest.skip("needs MPI")
    launcher = [found[0], "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    return lambda *arguments: [*launcher, *detr.command(*arguments, "--threads", 1)]


@pytest.fixture(scope="session")
def formats(shared):
    return shared("data/formats")


@pytest.fixture(scope="session")
def few_tables(detr, made_once):
    return made_once("few_tables", lambda out: detr("data", "synth", "--out", out, "--count", 20))


@pytest.fixture(scope="session")
def many_tables(detr, made_once):
    return made_once("many_tables", lambda out: detr("data", "synth", "--out", out, "--count", 400))


@pytest.fixture
def tables(few_tables, tmp_path):
    """A copy that a test may damage."""
    return shutil.copytree(few_tables, tmp_path / "tables")


@pytest.fixture
def quick_train(tmp_path):
    """The arguments that train a very small model into tmp_path/run."""
    small = ["model.width=32", "model.stem_channels=8", "model.branch_channels=8", "model.decoder_layers=1"]
    small += ["model.cell_channels=8", "train.batch_size=4"]
    small += ["preprocessing.min_width=128", "preprocessing.max_width=192", "preprocessing.max_height=128"]
    return ["train", "--config", "table", "--out", tmp_path / "run", "--device", "cpu", *(f"--set={s}" for s in small)]


@pytest.fixture(scope="session")
def trained(detr, many_tables, made_once):
    """The table recipe after a minute on rendered tables. To predict, the model "builtin" costs nothing."""

    def train(out):
        options = ["--steps", 300, "--set=train.validate_every=12"]
        result = detr.json("train", "--config", "table", "--data", many_tables, "--out", out / "run", *options)
        (out / "result.json").write_text(json.dumps(result))

    folder = made_once("trained", train)
    return {"data": many_tables, "run": folder / "run", "result": json.loads((folder / "result.json").read_text())}


@pytest.fixture(scope="session")
def small_detr():
    """The settings that make any DETR recipe quick."""
    sizes = ["width=32", "encoder_layers=1", "decoder_layers=2", "feed_forward=48", "queries=40"]
    return [*(f"--set=model.{size}" for size in sizes), "--set=preprocessing.long_side=160", "--device=cpu"]


@pytest.fixture(scope="session")
def small_tatr(detr, few_tables, small_detr, made_once):
    train = ["train", "--config", "tatr-structure", "--data", few_tables, "--steps", 2, *small_detr]
    return made_once("small_tatr", lambda out: detr(*train, "--out", out))


@pytest.fixture(scope="session")
def published():
    def model(name):
        try:
            huggingface_hub.hf_hub_download(name, "config.json")
        except (OSError, huggingface_hub.errors.HfHubHTTPError) as error:
            pytest.skip(f"needs {name} from the hub: {error}")
        return f"hf:{name}"

    return model
