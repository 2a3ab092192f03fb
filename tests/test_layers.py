"""The check of includes in .ci/layers.py passes a sound tree, and names each kind of fault."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(__file__).resolve().parents[1] / ".ci/layers.py"
PUBLIC = {"base/error.h", "detr/detr.h"}
SOUND = {
    "base/error.h": [],
    "base/text.h": ["base/error.h"],
    "data/types.h": [],
    "data/images/image.h": ["data/types.h"],
    "data/words/words.h": ["data/images/image.h"],
    "data/checks/checks.h": ["data/words/words.h"],
    "detr/detr.h": ["base/error.h"],
    "detr/models/layers/linear.h": ["detr/detr.h"],
    "detr/models/backbones/resnet.h": ["detr/models/layers/linear.h"],
    "detr/models/one/model.h": ["detr/models/backbones/resnet.h"],
    "detr/models/one/model.cpp": ["detr/models/one/model.h"],
    "detr/zoo/architectures.cpp": ["detr/models/one/model.h"],
    "detr/train/step.h": ["data/types.h"],
    "detr/report/report.h": ["detr/train/step.h"],
    "examples/program.cpp": ["detr/detr.h"],
    "tests/support.h": ["detr/models/one/model.h"],
    "tools/bench/step.h": ["detr/models/one/model.h"],
    "tools/bench_step.cpp": ["tools/bench/step.h", "tools/common.h"],
    "tools/common.h": ["detr/detr.h"],
    "tools/main.cpp": ["tools/common.h"],
}


def check(root, includes):
    for name, headers in includes.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        lines = ["// Public API" if name in PUBLIC else "", *(f'#include "{header}"' for header in headers)]
        (root / name).write_text("\n".join([*lines, "#include <vector>"]))
    return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True, check=False)


def test_a_sound_tree_passes_and_an_empty_one_does_not(tmp_path):
    assert check(tmp_path, {}).returncode == 1
    result = check(tmp_path, SOUND)
    assert (result.returncode, result.stdout) == (0, "layers: 0 faults\n")


@pytest.mark.parametrize(
    ("source", "header", "part"),
    [
        ("data/images/read.cpp", "data/checks/checks.h", "a cycle"),
        ("data/types.cpp", "data/images/image.h", "a cycle"),
        ("base/text.cpp", "data/types.h", "base/ may include only the folders below it"),
        ("matcher/match.cpp", "data/types.h", "matcher/ may include only"),
        ("detr/train/step.cpp", "detr/report/report.h", "detr/train/ may include only"),
        ("detr/train/step.cpp", "../report/report.h", "detr/train/ may include only"),
        ("detr/train/step.cpp", "tests/support.h", "detr/ may include only"),
        ("detr/models/layers/norm.cpp", "detr/models/backbones/resnet.h", "detr/models/layers/ may include only"),
        ("detr/train/step.cpp", "detr/models/one/model.h", "only detr/models/one/ knows"),
        ("detr/models/two/model.cpp", "detr/models/one/model.h", "only detr/models/one/ knows"),
        ("tools/train.cpp", "base/text.h", "only public headers and their own"),
        ("tools/common.h", "tools/bench/step.h", "only public headers and their own"),
        ("examples/program.cpp", "detr/train/step.h", "only public headers and their own"),
        ("detr/detr.h", "base/text.h", "a public header may include only"),
        ("tables/grid/grid.cpp", "ATen/ATen.h", "must build without it"),
        ("predict/card.cpp", "detr/detr.h", "predict/ may include only"),
        ("detr/unknown/thing.cpp", "base/text.h", "detr/unknown/ has no place"),
    ],
)
def test_a_wrong_include_is_named(tmp_path, source, header, part):
    result = check(tmp_path, SOUND | {source: [header]})
    assert result.returncode == 1
    assert part in result.stdout
    assert f"{source}:2: includes" in result.stdout or "unknown" in source


def test_tables_are_configured_and_linked_without_libtorch(tmp_path):
    root = CHECK.parents[1]
    prefix = Path((root / "build/environment").read_text().split()[-2])
    tools = {"C_COMPILER": "x86_64-conda-linux-gnu-gcc", "CXX_COMPILER": "x86_64-conda-linux-gnu-g++"}
    options = [f"-DCMAKE_{name}={prefix}/bin/{tool}" for name, tool in (tools | {"MAKE_PROGRAM": "ninja"}).items()]
    options += [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_DISABLE_FIND_PACKAGE_Torch=ON", "-DDETR_TABLES_ONLY=ON"]
    subprocess.run([prefix / "bin/cmake", "-S", root, "-B", tmp_path, "-GNinja", *options], check=True)
    assert "libdetr_tables.a" in (tmp_path / "build.ninja").read_text()
    linked = subprocess.run(["ldd", root / "build/bin/plain_tests"], check=True, capture_output=True, text=True).stdout
    assert "opencv" in linked
    assert "libtorch" not in linked
