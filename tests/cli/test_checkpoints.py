"""Checkpoints that others wrote, and ours in their hands."""

import argparse
import json
import os
import shutil
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from peers import assert_predicts_as_transformers, assert_same, original_input, our_detections, their_detections
from PIL import Image
from safetensors.torch import load_file, save_file


@pytest.fixture(scope="module")
def image(few_tables, tmp_path_factory):
    """In colour, so that the order of the channels matters."""
    file = tmp_path_factory.mktemp("image") / "table.png"
    with Image.open(min((few_tables / "images").iterdir())) as table:
        Image.fromarray((np.array(table.convert("RGB")) * [1, 0.8, 0.4]).astype(np.uint8)).save(file)
    return file


@pytest.fixture(scope="module")
def state(small_tatr):
    return OrderedDict(load_file(small_tatr / "model/model.safetensors"))


def as_pth(detr, model, out):
    detr("export", "--model", model, "--to", "pth", "--out", out)
    return torch.load(out, weights_only=True)


def assert_equal(found, expected):
    assert found.keys() == expected.keys()
    assert all(torch.equal(found[name], tensor) for name, tensor in expected.items())


def scramble(model):
    """Fresh norms and biases are all alike, and would hide a wrong name."""
    torch.manual_seed(0)
    weights = load_file(model / "model.safetensors")
    for name, tensor in weights.items():
        if tensor.dim() == 1:
            tensor.mul_(0.4 if "bn" in name and name.endswith("weight") else 1).add_(0.2 * torch.rand_like(tensor))
    save_file(weights, model / "model.safetensors")
    return weights


@pytest.mark.parametrize(
    ("backbone", "norm_first", "dilation"),
    [
        (18, "true", "false"),
        pytest.param(34, "false", "true", marks=pytest.mark.slow),
        (50, "false", "true"),
        pytest.param(101, "false", "false", marks=pytest.mark.slow),
    ],
)
def test_exports_run_in_transformers_and_come_back(
    detr, few_tables, small_detr, image, tmp_path, backbone, norm_first, dilation
):
    changes = [f"backbone=resnet{backbone}", f"norm_first={norm_first}", f"dilation={dilation}", "heads=4"]
    train = ["train", "--config", "tatr-structure", "--data", few_tables, "--out", tmp_path, "--steps", 1]
    detr(*train, *small_detr, *(f"--set=model.{change}" for change in changes))
    weights = scramble(tmp_path / "model")
    detr("export", "--model", tmp_path, "--to", "hf", "--out", tmp_path / "hf")

    theirs, report = transformers.AutoModelForObjectDetection.from_pretrained(tmp_path / "hf", output_loading_info=True)
    assert not any(report.values()), report
    assert theirs.config.id2label[2] == "table row"
    ours = our_detections(detr, tmp_path, image)
    pixels = original_input(image, 160)
    assert_same(ours, their_detections(theirs, pixels, image), pixels=0.02, score=1e-4)
    processor = transformers.AutoImageProcessor.from_pretrained(tmp_path / "hf")
    with Image.open(image) as picture:
        assert processor(picture, return_tensors="pt").pixel_values.shape == pytest.approx(pixels.shape, abs=1)

    assert_equal(as_pth(detr, tmp_path / "hf", tmp_path / "back.pth"), weights)
    assert our_detections(detr, tmp_path / "back.pth", image) == ours

    # Saved by transformers, without our card, and with the names that it has in memory.
    del theirs.config.detr_cpp
    theirs.config.save_pretrained(tmp_path / "theirs")
    processor.save_pretrained(tmp_path / "theirs")
    torch.save(theirs.state_dict(), tmp_path / "theirs/pytorch_model.bin")
    assert_equal(as_pth(detr, tmp_path / "theirs", tmp_path / "again.pth"), weights)
    if norm_first == "false":
        assert_predicts_as_transformers(detr, tmp_path / "theirs", image)


@pytest.mark.parametrize(("zipped", "key"), [(True, None), (True, "model_state_dict"), (False, "model")])
def test_reads_what_torch_saves(detr, state, tmp_path, zipped, key):
    saved = OrderedDict((f"module.{name}" if key == "model" else name, t) for name, t in state.items())
    name = next(name for name in saved if name.endswith("linear1.weight"))
    saved[name] = torch.nn.Parameter(saved[name].t().contiguous().t())
    saved["backbone.0.body.bn1.num_batches_tracked"] = torch.tensor(3)
    optimizer = torch.optim.AdamW([saved[name]])
    saved[name].grad = torch.zeros_like(saved[name])
    optimizer.step()
    saved[name].data.copy_(state[name.removeprefix("module.")])
    beside = {
        "optimizer": optimizer.state_dict(),
        "args": argparse.Namespace(lr=0.1, out=tmp_path),
        "ap": np.float64(1),
    }
    torch.save({key: saved, **beside} if key else saved, tmp_path / "in.pth", _use_new_zipfile_serialization=zipped)
    assert_equal(as_pth(detr, tmp_path / "in.pth", tmp_path / "out.pth"), state)


@pytest.mark.parametrize(
    ("logits", "line", "label"),
    [(7, "structure model", "table"), (3, "detection model", "table"), (4, "called by number", "0")],
)
def test_a_pth_is_recognised_by_its_tensors(detr, state, image, tmp_path, logits, line, label):
    head = {"class_embed.weight": state["class_embed.weight"][:logits], "class_embed.bias": -9.0 * torch.arange(logits)}
    torch.save(state | head, tmp_path / "a.pth")
    result = detr("predict", "--model", tmp_path / "a.pth", image, "--json")
    assert line in result.stderr
    assert json.loads(result.stdout)["images"][0]["detections"][0]["label"] == label


def test_a_stored_description_of_version_1_still_opens(detr, small_tatr, image, tmp_path):
    """Its weights would take 45 MB, and their names are held to the original's elsewhere."""
    model = shutil.copytree(small_tatr / "model", tmp_path / "model")
    shutil.copy(Path(__file__).parents[1] / "stored/detr_v1_config.json", model / "config.json")
    found = our_detections(detr, model, image)
    assert len(found) == 40
    assert found == our_detections(detr, small_tatr, image)


def test_dilation_is_read_from_the_saved_arguments(detr, state, image, tmp_path):
    torch.save({"model": state, "args": argparse.Namespace(dilation=True)}, tmp_path / "a.pth")
    assert "dilated" in detr("predict", "--model", tmp_path / "a.pth", image).stderr


def test_bad_checkpoints_get_clear_errors(detr, state, small_tatr, image, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    def error_of(content, cut=None, **options):
        torch.save(content, tmp_path / "bad.pth", **options)
        if cut is not None:
            os.truncate(tmp_path / "bad.pth", cut)
        return detr.error("predict", "--model", tmp_path / "bad.pth", image)

    some = OrderedDict((name, x) for name, x in state.items() if ".layer1." in name)
    for options in [{}, {"_use_new_zipfile_serialization": False}]:
        assert "asks to call posix.mkdir" in error_of({"model": some, "x": Payload()}, **options)
        assert "cut off" in error_of(some, cut=100_000, **options)
    assert not (tmp_path / "ran").exists()
    assert "0 bytes" in error_of(some, cut=0)
    assert "no tensors" in error_of({"epoch": 3})
    for name in ["transformer.decoder.layers.1.norm3.bias", "query_embed.weight", "backbone.0.body.layer4.1.bn2.bias"]:
        assert name in error_of({key: tensor for key, tensor in state.items() if key != name})
    assert "larger than the file" in error_of({"x": torch.zeros(1).expand(10**6, 10**6)})

    detr("export", "--model", small_tatr, "--to", "hf", "--out", tmp_path / "hf")
    assert "--overwrite" in detr.error("export", "--model", small_tatr, "--to", "hf", "--out", tmp_path / "hf")
    config = json.loads((tmp_path / "hf/config.json").read_text())
    for key, value in [("activation_function", "gelu"), ("model_type", "yolos"), ("id2label", {"0": "a"})]:
        (tmp_path / "hf/config.json").write_text(json.dumps(config | {key: value}))
        assert key in detr.error("predict", "--model", tmp_path / "hf", image)


@pytest.fixture
def start_from(detr, small_detr, tables, tmp_path):
    """The arguments of a run that changes no weight."""
    run = ["--data", tables, "--out", tmp_path / "run", "--steps", 1, "--set=optimizer.learning_rate=0"]
    return lambda init: ["train", "--config", "tatr-structure", "--init", init, *run, *small_detr]


def test_init_keeps_classes_by_name_and_the_first_queries(detr, start_from, small_tatr, state, tables, tmp_path):
    for file in tables.glob("*/*.xml"):
        file.write_text(file.read_text().replace(">table column<", ">pillar<"))
    report = detr(*start_from(small_tatr), "--set=model.queries=50", "--set=model.decoder_layers=3").stderr
    assert "start afresh: pillar" in report
    assert "40 of its 40 queries" in report
    assert "transformer.decoder.layers.2." in report

    new = load_file(tmp_path / "run/model/model.safetensors")
    names = [entry["name"] for entry in json.loads((tmp_path / "run/model/config.json").read_text())["classes"]]
    for name in ["class_embed.weight", "class_embed.bias"]:
        assert torch.equal(new[name][names.index("table row")], state[name][2])
        assert torch.equal(new[name][-1], state[name][-1])
        assert not torch.equal(new[name][names.index("pillar")], state[name][1])
    assert torch.equal(new["query_embed.weight"][:40], state["query_embed.weight"])
    assert all(torch.equal(new[name], state[name]) for name in state if not name.startswith(("class_", "query_")))


def test_init_refuses_what_would_leave_a_model_untrained(detr, start_from, small_tatr, state, trained, tmp_path):
    assert "model.norm_first=true" in detr.error(*start_from(small_tatr), "--set=model.norm_first=false")
    assert "--config table" in detr.error(*start_from(trained["run"]))
    torch.save({name: t for name, t in state.items() if "input_proj" not in name}, tmp_path / "a.pth")
    assert "input_proj.bias is missing" in detr.error(*start_from(tmp_path / "a.pth"))
    assert not (tmp_path / "run").exists()


def test_init_continues_an_axial_model(detr, trained, tmp_path):
    run = ["--data", trained["data"], "--out", tmp_path, "--steps", 1, "--set=optimizer.learning_rate=0"]
    result = detr.json("train", "--config", "table", "--init", trained["run"], *run)
    assert result["val"]["coco"]["AP"] == pytest.approx(trained["result"]["val"]["coco"]["AP"], abs=0.05)
    assert "axial" in detr.error("export", "--model", tmp_path, "--to", "pth", "--out", tmp_path / "a.pth")


@pytest.mark.parametrize("maker", [torchvision.models.resnet18, lambda: timm.create_model("resnet18")])
def test_init_takes_an_imagenet_backbone(detr, start_from, image, tmp_path, maker):
    weights = maker().state_dict()
    torch.save(weights, tmp_path / "r18.pth")
    assert "took the backbone" in detr(*start_from(tmp_path / "r18.pth")).stderr
    new = load_file(tmp_path / "run/model/model.safetensors")
    assert torch.equal(new["backbone.0.body.layer4.1.conv2.weight"], weights["layer4.1.conv2.weight"])
    shutil.rmtree(tmp_path / "run")
    assert "model.backbone" in detr.error(*start_from(tmp_path / "r18.pth"), "--set=model.backbone=resnet34")
    assert "--init" in detr.error("predict", "--model", tmp_path / "r18.pth", image)


def test_training_from_scratch_names_the_better_choice(detr, few_tables, small_detr, tmp_path):
    run = detr(
        "train", "--config", "tatr-structure", "--data", few_tables, "--out", tmp_path, "--steps", 1, *small_detr
    )
    assert "--config table" in run.stderr
    assert "--init hf:microsoft/table-transformer-structure-recognition" in run.stderr
