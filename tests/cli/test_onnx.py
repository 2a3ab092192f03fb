"""Models as ONNX: in Python's ONNX Runtime, which knows nothing of ours, and as a MODEL."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import detr_cpp
import numpy as np
import onnx
import onnxruntime
import pytest
from hybrids import random_model, saved
from PIL import Image
from reports import cells_of, page_with, write_report
from rf_detrs import saved_rf_detr
from test_hub_folders import PADDED, change
from test_photographs import squares, tiny_dino, train  # noqa: F401

ROOT = Path(__file__).resolve().parents[2]
STORED = ROOT / "tests/stored"
HYBRIDS = {
    "rtdetr": ("rtdetr-tiny", {}, {}),
    "dfine": ("dfine-tiny", {}, {}),
    "discrete": ("rtdetr-bottlenecks", {"decoder_method": "discrete"}, {"do_normalize": True}),
    "padded-rtdetr": ("rtdetr-tiny", {}, PADDED),
}


@pytest.fixture
def model(request, detr, few_tables, small_detr, small_tatr, tmp_path):
    name = request.param
    if name == "detr":
        start = ["train", "--config", "detr-r50", "--data", few_tables, "--out", tmp_path / "run", "--steps", 1]
        detr(*start, *small_detr, "--set=model.backbone=resnet18", "--set=preprocessing.short_side=96")
        return tmp_path / "run"
    if name == "detector":
        start = request.getfixturevalue("train")(name, request.getfixturevalue("squares"), "model.int8=false")
        detr(*start, "--steps", 30)
        return tmp_path / "run"
    if name == "padded-tatr":
        detr("export", "--model", small_tatr, "--to", "hf", "--out", tmp_path / "hf")
        change(tmp_path / "hf/preprocessor_config.json", **PADDED)
        return tmp_path / "hf"
    if name.startswith("rfdetr-"):
        saved_rf_detr(name.removeprefix("rfdetr-"), tmp_path / "hf")
        return tmp_path / "hf"
    if name in HYBRIDS:
        size, changes, processing = HYBRIDS[name]
        return saved(random_model(size, **changes), tmp_path / "hf", **processing)
    return small_tatr if name == "tatr" else ROOT / "models" / name


def distances(expected, found):
    """From each expected row to the nearest one found."""
    return np.abs(expected[:, None] - found[None]).max(2).min(1)


def rows_of(found):
    return np.column_stack([found.boxes, 50 * found.scores, found.labels])


def exported(detr, model, folder):
    detr("export", "--model", model, "--to", "onnx", "--out", folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    graph = onnx.load(folder / "model.onnx", load_external_data=False).graph
    assert {node.domain for node in graph.node} == {""}
    assert not any(tensor.external_data for tensor in graph.initializer)
    return folder / "model.onnx"


@pytest.mark.parametrize(
    "model",
    ["table", "pages", "detr", "tatr", "padded-tatr", "detector", *HYBRIDS, "rfdetr-tiny", "rfdetr-resized"],
    indirect=True,
)
def test_onnx_runtime_gives_our_boxes(detr, model, request, few_tables, tmp_path):
    file = exported(detr, model, tmp_path / "out")
    assert list(file.parent.iterdir()) == [file]
    detector, as_onnx = detr_cpp.Detector(model), detr_cpp.Detector(file)
    session = onnxruntime.InferenceSession(file)
    about = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    assert [one["name"] for one in about["classes"]] == detector.classes == as_onnx.classes
    mean, deviation = (about["preprocessing"][key] for key in ("mean", "deviation"))
    for batch, image in enumerate(sorted(few_tables.glob("images/*"))[:4], 1):
        pixels = ((detector.prepare(image) / 255 - mean) / deviation).astype(np.float32).transpose(2, 0, 1)
        boxes = session.run(["pred_boxes"], {"pixel_values": np.stack([pixels] * batch)})[0][-1]
        with Image.open(image) as opened:
            size = opened.size * 2
        corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
        corners = corners.clip(0, 1) if about["clips_boxes"] else corners
        expected = detector.predict(image, 0)
        assert distances(expected.boxes[:30], corners * size).max() < 0.05
        assert distances(rows_of(expected)[:30], rows_of(as_onnx.predict(image, 0))).max() < 0.05
    if request.node.callspec.id in ("tatr", "dfine"):
        assert_the_example_agrees(detector, file, min(few_tables.glob("images/*")))


def assert_the_example_agrees(detector, file, image):
    """It needs only ONNX Runtime."""
    command = [sys.executable, "-E", ROOT / "examples/predict_onnx.py", file, image, "--threshold=0"]
    found = [json.loads(line) for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()]
    ours = detector.predict(image, 0)
    rows = np.array([[*one["box"], 100 * one["score"], detector.classes.index(one["label"])] for one in found])
    assert distances(np.column_stack([ours.boxes, 100 * ours.scores, ours.labels]), rows).max() < 0.05


@pytest.mark.parametrize(("name", "folder"), [("builtin", "table"), ("builtin-pages", "pages")])
def test_a_built_in_graph_is_its_folders_model_at_any_size(few_tables, name, folder):
    """If this fails, write the folder's model.onnx again: docs/onnx.md."""
    graph, original = detr_cpp.Detector(name), detr_cpp.Detector(ROOT / "models" / folder)
    draws = random.Random(0)
    for image in sorted(few_tables.glob("images/*"))[:8]:
        with Image.open(image) as table:
            picture = table.resize((draws.randint(40, 1500), draws.randint(20, 1500)))
        expected = rows_of(original.predict(picture, 0))[:20]
        assert distances(expected, rows_of(graph.predict(picture, 0))).max() < 0.05


def test_a_model_that_reads_words_takes_them_or_none(detr, few_tables, quick_train, tmp_path):
    detr(*quick_train, "--set=model.word_features=512", "--data", few_tables, "--steps", 20)
    detectors = [detr_cpp.Detector(model) for model in (tmp_path / "run", exported(detr, tmp_path / "run", tmp_path))]
    for image in sorted(few_tables.glob("images/*"))[:3]:
        found = [[rows_of(one.predict(image, 0, words)) for one in detectors] for words in (few_tables / "words", None)]
        assert all(distances(ours[:30], as_onnx).max() < 0.05 for ours, as_onnx in found)
        assert distances(found[0][1][:30], found[1][1]).max() > 0.05


def test_every_form_of_the_layout_model_gives_the_same_tables(detr, tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(cells_of(seed)) for seed in range(3)])
    file = exported(detr, "builtin-layout", tmp_path)
    expected, *others = (detr.json("extract", pdf, "--model", x) for x in (ROOT / "models/layout", "builtin", file))
    assert len(expected["tables"]) == 3
    for found in others:
        for ours, theirs in zip(expected["tables"], found["tables"], strict=True):
            assert theirs["score"] == pytest.approx(ours["score"], abs=1e-3)
            assert [cell | {"score": 0} for cell in theirs["cells"]] == [cell | {"score": 0} for cell in ours["cells"]]
    assert "no picture" in detr.error("predict", "--model", file, STORED / "run_v1/data/a.pgm")


def test_eval_leaves_out_the_images_that_an_export_was_trained_on(detr, trained, tmp_path):
    data = shutil.copytree(trained["data"], tmp_path / "data")
    for file in sorted((data / "train").iterdir())[:5]:
        file.rename(data / "val" / file.name)
    file = exported(detr, trained["run"], tmp_path)
    result, expected = (detr("eval", "--model", model, "--data", data, "--json") for model in (file, trained["run"]))
    assert "leaving out 5 of" in result.stderr
    assert json.loads(result.stdout)["coco"] == pytest.approx(json.loads(expected.stdout)["coco"], abs=1e-3)


@pytest.mark.parametrize("file", ["onnx_v1.onnx", "onnx_v2.onnx"])
def test_every_format_opens(file):
    image = np.random.default_rng(0).integers(0, 256, (90, 200), np.uint8)
    then, now = (detr_cpp.Detector(STORED / name).predict(image, 0) for name in (file, "model_v1"))
    assert distances(rows_of(now)[:20], rows_of(then)).max() < 0.05


def test_only_what_needs_libtorch_loads_it(detr, few_tables, tmp_path, monkeypatch):
    pdf, image = write_report(tmp_path / "a.pdf", [page_with(cells_of(0))]), min(few_tables.glob("images/*"))
    monkeypatch.setenv("LD_DEBUG", "files")
    for call in [["extract", pdf], ["predict", image, "--model", STORED / "onnx_v1.onnx"]]:
        assert "libtorch_cpu" not in detr(*call).stderr
    assert "libtorch_cpu" in detr("predict", image, "--model", STORED / "model_v1").stderr
    monkeypatch.delenv("LD_DEBUG")
    script = f"import sys, detr_cpp; assert detr_cpp.extract_tables({str(pdf)!r}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)

    monkeypatch.setattr(detr, "program", shutil.copy(detr.program, tmp_path))
    assert detr.json("eval", "--model", "builtin", "--data", few_tables)["coco"]["AP"] > 0.5
    assert "install detr-cpp[train]" in detr.error("train", "--config", "table")
    assert "no such folder" in detr.error("predict", image, "--model", tmp_path / "none")


@pytest.mark.sanitized
def test_a_file_that_is_not_our_export_is_refused(detr, tmp_path):
    whole, file, image = (STORED / "onnx_v1.onnx").read_bytes(), tmp_path / "a.onnx", STORED / "run_v1/data/a.pgm"

    def changed(**metadata):
        model = onnx.load_from_string(whole)
        kept = {entry.key: entry.value for entry in model.metadata_props} | metadata
        onnx.helper.set_model_props(model, {key: value for key, value in kept.items() if value})
        return model.SerializeToString()

    for content, message in [
        (whole[: len(whole) // 2], "only a part of one"),
        (b"version https://git-lfs", "this is none"),
        (changed(classes=""), "detr export --to onnx"),
        (changed(format_version="3"), "Update detr-cpp"),
        (changed(classes='[{"id": 0, "name": "only"}]'), "expected an output of float32"),
        (whole.replace(b"Conv", b"Cnov"), "ONNX Runtime cannot run this model"),
    ]:
        file.write_bytes(content)
        error = detr.error("predict", "--model", file, image)
        assert message in error
        assert str(file) in error
    file.write_bytes(changed(author="not JSON"))
    detr("predict", "--model", file, image)
    assert "runs on the CPU" in detr.error("predict", "--model", file, image, "--device", "cuda")
    assert "can only predict" in detr.error("export", "--model", file, "--to", "hf", "--out", tmp_path / "hf")


def test_python_mixes_both_kinds_of_model_and_exports_either(tmp_path):
    pdf = write_report(tmp_path / "a.pdf", [page_with(cells_of(0))])
    finder = detr_cpp.Detector("builtin-pages")
    (table,) = detr_cpp.extract_tables(pdf, model=ROOT / "models/table", detector=finder)
    finder.export_onnx(tmp_path / "finder.onnx")
    (again,) = detr_cpp.extract_tables(pdf, model=detr_cpp.Detector(), detector=tmp_path / "finder.onnx")
    assert table.to_csv() == again.to_csv()
    with pytest.raises(detr_cpp.Error, match="there already"):
        finder.export(tmp_path / "finder.onnx", "onnx")
