"""The wheels, as a new user meets them: in new environments outside the checkout. They download PyPI's packages."""

import json
import os
import re
import shutil
import signal
import subprocess
import urllib.request
import zipfile
from pathlib import Path

import pytest
from pages import run
from PIL import Image
from plain_tables import texts_of
from reports import cells_of, page_with, write_report
from reviews import Server

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
CELLS = cells_of(0)
# Before any fixture changes it, so that builds use the compiler's cache. A user has none of our paths or programs.
BUILDERS = dict(os.environ)
USERS = {key: value for key, value in BUILDERS.items() if key != "PYTHONPATH"} | {"PATH": "/usr/bin:/bin"}

DATAFRAME = """
import importlib.util, json, detr_cpp
frame = detr_cpp.extract_tables("report.pdf")[0].to_pandas()
assert importlib.util.find_spec("torch") is None
print(json.dumps([[list(frame.columns), *frame.to_numpy().tolist()], open("/proc/self/maps").read().split()]))
"""

MATCHER = """
import detr_cpp, torch
from scipy.optimize import linear_sum_assignment
torch.manual_seed(0)
logits, boxes = torch.randn(4, 100, 9), torch.rand(4, 100, 4)
targets = [{"labels": torch.randint(8, (count,)), "boxes": torch.rand(count, 4)} for count in (1, 7, 40, 120)]
found = detr_cpp.HungarianMatcher(1, 5, 0)({"pred_logits": logits, "pred_boxes": boxes}, targets)
for pair, scores, own, target in zip(found, logits.softmax(-1), boxes, targets, strict=True):
    cost = 5 * torch.cdist(own, target["boxes"], p=1) - scores[:, target["labels"]]
    assert [side.tolist() for side in pair] == [side.tolist() for side in linear_sum_assignment(cost.numpy())]
assert detr_cpp.extract_tables("report.pdf")
print(torch.__version__)
"""


def environment(name):
    command = ["bash", "-c", f"source environments/setup.sh && environment {name}"]
    return Path(subprocess.check_output(command, cwd=ROOT, env=BUILDERS, text=True).strip())


class User:
    """Someone with a new virtual environment and a PDF."""

    def __init__(self, python, folder):
        self.base, self.folder, self.programs = environment(f"python-{python}"), folder, folder / "venv/bin"
        subprocess.run([self.base / "bin/python", "-m", "venv", folder / "venv"], check=True)
        write_report(folder / "report.pdf", [page_with(CELLS)])

    def run(self, program, *arguments, status=0, **variables):
        """Only pip finds any of the system's programs, such as Tesseract."""
        variables = USERS | ({} if program == "pip" else {"PATH": str(self.programs)}) | variables
        command = [self.programs / program, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status else done.stdout

    def install(self, *requirements):
        self.run("pip", "install", "--no-compile", *requirements)

    def cells_in(self, file):
        return [texts_of(table) for table in json.loads(self.run("detr", "extract", file, "--json"))["tables"]]


@pytest.fixture
def new_user(tmp_path):
    yield lambda python: User(python, tmp_path)
    shutil.rmtree(tmp_path / "venv")  # torch takes gigabytes


@pytest.fixture(scope="module")
def built(made_once):
    def wheel(package):
        script = ROOT / "tools/python/wheel/build.sh"
        (file,) = made_once(
            package, lambda out: subprocess.run([script, out, package], env=BUILDERS, check=True)
        ).iterdir()
        return file

    return wheel


def requirement(built, source, package="detr_cpp"):
    """A git URL gives what is committed."""
    if source == "wheel":
        return built(package)
    assert not [name for name in ("micromamba", "mamba", "conda") if shutil.which(name, path=USERS["PATH"])]
    return f"git+{ROOT.as_uri()}" + ("" if package == "detr_cpp" else "#subdirectory=tools/python/train")


def check_contents(wheel, folder):
    assert wheel.name.endswith("-py3-none-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size <= 60e6
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    for library in folder.rglob("*.so*"):
        paths = re.findall(r"R(?:UN)?PATH.*\[(.*)\]", subprocess.check_output(["readelf", "-d", library], text=True))
        assert all(entry.startswith("$ORIGIN") for path in paths for entry in path.split(":")), library
    carried = " ".join(file.name for file in folder.glob("*.libs/*"))
    assert "libtiff" in carried
    assert not re.search(r"aom|av1|avcodec|vpx|26[45]|mkl|torch|stdc|gomp", carried, re.IGNORECASE)

    (licences,) = folder.glob("*.dist-info/licenses")
    assert {"opencv", "highway", "icu", "libtiff"} <= {owner.name for owner in licences.iterdir()}
    for about in licences.glob("*/ABOUT"):
        assert len(list(about.parent.iterdir())) > 1
        assert not re.search(r"\bA?GPL(?!-3.0-only WITH GCC-exception)", about.read_text()), about


def test_the_wheel_holds_only_what_it_may(built, tmp_path):
    check_contents(built("detr_cpp"), tmp_path)


def check_dataframe(user):
    """On the oldest C++ library that the wheel's tag promises."""
    old = environment("old-cxx")
    cells, mapped = json.loads(user.run("python", "-c", DATAFRAME, LD_PRELOAD=str(old / "lib/libstdc++.so.6")))
    assert cells == CELLS
    builders = {Path(word) for word in mapped if word.startswith((f"{ROOT}/", f"{old.parent}/"))}
    assert not [file for file in builders if not file.is_relative_to(user.base) and not file.is_relative_to(old)]


def check_commands(user, detr):
    user.run("detr", "data", "synth", "--out", "tables", "--count", 1)
    (rendered,) = user.folder.glob("tables/images/*")
    with Image.open(rendered) as picture:
        for ending in ("png", "jpg", "tif", "webp", "bmp", "ppm"):
            picture.convert("RGB").save(user.folder / f"tables/images/copy.{ending}")
    ours = json.loads(user.run("detr", "predict", "--model=builtin", "tables/images", "--json"))["images"]
    theirs = detr.json("predict", "--model=builtin", user.folder / "tables/images")["images"]
    assert len(ours) == 7
    for one, other in zip(ours, theirs, strict=True):
        scores = [found["score"] for found in other["detections"]]
        assert scores
        assert [found["score"] for found in one["detections"]] == pytest.approx(scores, abs=0.01)

    user.run("detr", "extract", "report.pdf", "--out", "found", "--format=xlsx")
    user.run("detr", "extract", "report.pdf", "--out", "found", "--format=html")
    tables = [min(user.folder.glob(f"found/*.{ending}")) for ending in ("xlsx", "html")]
    assert json.loads(user.run("detr", "grits", *tables, "--json"))["con"] == 1

    review = [user.programs / "detr", "review", user.folder / "report.pdf", "--no-browser"]
    server = Server(review, user.folder / "reviewed", env=USERS)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{server.address}pages/0") as answer:
            assert len(json.load(answer)["tables"]) == 1
    finally:
        server.end(signal.SIGINT)
    assert "detr-cpp[train]" in user.run("detr", "train", "--config=table", "--data=tables", "--out=run", status=1)


def check_scans(user, python):
    run("pdftoppm", "-gray", "-png", "-r", 200, "-singlefile", user.folder / "report.pdf", user.folder / "scan")
    assert "detr-cpp[ocr]" in user.run("detr", "extract", "scan.png", status=1)
    if python == "oldest":
        user.install("detr-cpp[ocr]")
    else:  # as the manual says, for a Python that rapidocr's own dependencies lack
        user.install("--no-deps", "rapidocr==3.10.*", "opencv-python-headless")
    assert user.cells_in("scan.png") == [CELLS]
    user.run("python", "-c", "import cv2, detr_cpp; assert len(detr_cpp.Detector().predict(cv2.imread('scan.png'), 0))")


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", ["oldest", "newest"])
def test_one_pip_install_is_enough(detr, built, new_user, python, source):
    user = new_user(python)
    user.install(requirement(built, source))
    check_dataframe(user)
    check_commands(user, detr)
    check_scans(user, python)
    user.install("torch", "scipy")
    assert not user.run("python", "-c", MATCHER).startswith("2.10.") or python == "oldest"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_second_package_trains(detr, built, new_user, source):
    user = new_user("oldest")
    user.install(built("detr_cpp"), requirement(built, source, "detr_cpp_train"))
    if source == "wheel":
        check_contents(built("detr_cpp_train"), user.folder / "contents")
    user.run("detr", "data", "synth", "--out", "tables", "--count", 20)
    script = """
import detr_cpp
detr_cpp.train(data="tables", out="run", init="builtin", steps=2)
detr_cpp.Detector("run").export_onnx("model.onnx")
"""
    user.run("python", "-c", script, LD_PRELOAD=str(environment("old-cxx") / "lib/libstdc++.so.6"))
    expected = detr("extract", user.folder / "report.pdf", "--model", user.folder / "run").stdout
    assert CELLS[1][0] in expected
    for model in ("run", "model.onnx"):
        assert user.run("detr", "extract", user.folder / "report.pdf", "--model", model) == expected
