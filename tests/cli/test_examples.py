"""The installed package, and the examples that `./run test` builds against it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
INSTALLED = ROOT / "build/installed"
HEADERS = INSTALLED / "include/detr-cpp"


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


def test_the_commands_work_through_the_public_api():
    helpers = re.compile(r"tools/|data/base/|detr/runtime/process.h")  # for options, files, messages and the thread count
    commands = [file for file in (ROOT / "tools").glob("*.cpp") if not re.match(r"bench_|images", file.name)]
    assert len(commands) > 8
    for file in commands:
        assert [name for name in includes(file) if not (HEADERS / name).exists() and not helpers.match(name)] == []


def test_the_matcher_in_a_loop():
    assert float(output(ROOT / "build/examples/own_loop").split()[-1]) < 1e-6


def test_a_custom_detector_learns(detr, tmp_path):
    assert len((ROOT / "examples/custom_detector.cpp").read_text().splitlines()) < 100
    detr("data", "synth", "--out", tmp_path / "tables", "--count", 200)
    scores = output(ROOT / "build/examples/custom_detector", tmp_path / "tables", tmp_path / "run", 300)
    assert float(re.search(r"([0-9.]+)  table\n", scores)[1]) > 0.2
    assert "register_model" in detr.error("predict", "--model", tmp_path / "run", tmp_path / "tables/images")


def test_an_application_gives_what_the_installed_program_does(trained):
    image = min((trained["data"] / "images").iterdir())
    words = trained["data"] / f"words/{image.stem}_words.json"
    found = output(ROOT / "build/examples/application", trained["run"], image, words)
    csv = output(INSTALLED / "bin/detr", "extract", "--model", trained["run"], image, "--words", words, "--format=csv")
    assert "table row at" in found
    assert "," in csv
    assert found.endswith(csv)


def test_transformers_has_the_same_loss_curve_with_our_matcher():
    theirs, ours = np.loadtxt(output(sys.executable, ROOT / "examples/transformers_detr.py").splitlines()).T
    assert ours[-1] < ours[1]
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
