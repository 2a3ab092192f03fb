"""The settings of transformers' folders that their tensors do not show, against transformers."""

import json

import numpy as np
import pytest
import torch
import transformers
from hybrids import random_labels, random_model, saved
from peers import assert_predicts_as_transformers
from PIL import Image
from safetensors.torch import load_file, save_file

PADDED = {"size": {"max_height": 128, "max_width": 190}, "do_pad": True, "pad_size": {"height": 160, "width": 224}}
DROPOUTS = ["dropout", "attention_dropout", "activation_dropout"]


def change(file, **keys):
    file.write_text(json.dumps(json.loads(file.read_text()) | keys))


@pytest.fixture(scope="module")
def picture(tmp_path_factory):
    file = tmp_path_factory.mktemp("picture") / "noise.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)).resize((251, 143)).save(file)
    return file


@pytest.fixture
def exported(detr, small_tatr, tmp_path):
    """A Table Transformer with the published classes, and our card in its config.json."""
    detr("export", "--model", small_tatr, "--to", "hf", "--out", tmp_path / "hf")
    return tmp_path / "hf"


@pytest.mark.parametrize(
    ("processing", "has_our_card"),
    [
        ({"size": {"max_height": 90, "max_width": 200}}, False),
        ({"size": {"height": 96, "width": 128}}, False),
        ({"size": {"shortest_edge": 96, "longest_edge": 200}, "pad_size": {"height": 224, "width": 224}}, False),
        (PADDED | {"do_pad": False}, True),
        (PADDED, True),
    ],
)
def test_a_detr_is_resized_and_padded_as_its_processor_says(detr, exported, picture, processing, has_our_card):
    if not has_our_card:
        config = json.loads((exported / "config.json").read_text())
        del config["detr_cpp"]
        (exported / "config.json").write_text(json.dumps(config))
    change(exported / "preprocessor_config.json", **processing)
    assert_predicts_as_transformers(detr, exported, picture)


def test_a_padded_rt_detr_predicts_goes_back_and_fine_tunes(detr, few_tables, picture, tmp_path):
    folder = saved(random_model("rtdetr-tiny"), tmp_path / "theirs", **PADDED)
    assert_predicts_as_transformers(detr, folder, picture)
    detr("export", "--model", folder, "--to", "hf", "--out", tmp_path / "back")
    assert_predicts_as_transformers(detr, tmp_path / "back", picture, ours=folder)
    detr("train", "--config=rtdetr-r18", "--init", folder, "--data", few_tables, "--out", tmp_path / "run", "--steps=1")
    recipe = json.loads((tmp_path / "run/recipe.json").read_text())
    assert recipe["preprocessing"] == PADDED["pad_size"] | {"filter": "bilinear"}


@pytest.mark.parametrize("size", ["rtdetr-tiny", "dfine-tiny"])
def test_tied_heads_may_be_stored_once(detr, picture, tmp_path, size):
    """With the names that transformers 5.0.0 gives them."""
    model = random_model(size)
    whole = load_file(saved(model, tmp_path / "tied") / "model.safetensors")
    heads = ("model.decoder.class_embed.", "model.decoder.bbox_embed.")
    tied = {name: x for name, x in whole.items() if not name.startswith(heads)}
    tied |= {
        name.removeprefix("model.decoder."): x
        for name, x in whole.items()
        if name.startswith(tuple(f"{head}0." for head in heads))
    }
    save_file(tied, tmp_path / "tied/model.safetensors")
    for layers in [model.model.decoder.class_embed, model.model.decoder.bbox_embed]:
        for layer in layers[1:]:
            layer.load_state_dict(layers[0].state_dict())
    assert_predicts_as_transformers(detr, saved(model, tmp_path / "whole"), picture, ours=tmp_path / "tied")

    save_file(
        {name: x for name, x in whole.items() if "class_embed.1." not in name}, tmp_path / "tied/model.safetensors"
    )
    assert "class_embed.1.bias is missing" in detr.error("predict", "--model", tmp_path / "tied", picture)


def test_a_detr_keeps_its_dropout_through_fine_tuning(detr, exported, few_tables, small_detr, tmp_path):
    shares = {"dropout": 0.2, "attention_dropout": 0.3, "activation_dropout": 0.0, "encoder_layerdrop": 0.4}
    change(exported / "config.json", **shares)
    train = ["train", "--config=tatr-structure", "--init", exported, "--data", few_tables, "--out", tmp_path / "run"]
    detr(*train, "--steps=1", "--threads=1", "--set=model.decoder_layerdrop=0.5", *small_detr)
    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "back")
    config = transformers.AutoConfig.from_pretrained(tmp_path / "back").to_dict()
    assert config.items() >= (shares | {"decoder_layerdrop": 0.5}).items()


@pytest.mark.parametrize(
    "recipe", ["rtdetr-r18", *(pytest.param(name, marks=pytest.mark.slow) for name in ["tatr-structure", "dfine-n"])]
)
def test_fine_tuning_drops_what_transformers_drops(detr, request, few_tables, small_detr, tmp_path, recipe):
    if recipe == "tatr-structure":
        folder, options = request.getfixturevalue("exported"), small_detr
        keys = [*DROPOUTS, "encoder_layerdrop", "decoder_layerdrop"]
    else:
        folder = saved(random_model(recipe.split("-")[0] + "-tiny"), tmp_path / "hf", side=64)
        keys, options = DROPOUTS, ["--set=train.batch_size=2"]
    pixels, losses = torch.rand(2, 3, 64, 64), {}
    for key in [None, *keys]:
        change(folder / "config.json", **{other: 0.9 * (other == key) for other in keys})
        run = tmp_path / f"run-{key}"
        detr(
            "train",
            "--config",
            recipe,
            "--init",
            folder,
            "--data",
            few_tables,
            "--out",
            run,
            "--steps=1",
            "--threads=1",
            *options,
        )
        model = transformers.AutoModelForObjectDetection.from_pretrained(folder).train()
        torch.manual_seed(0)
        theirs = model(pixel_values=pixels, labels=random_labels([2, 1])).loss.item()
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        losses[key] = next(line["loss"] for line in lines if "loss" in line), theirs
    ours, theirs = ([key for key in keys if losses[key][side] != losses[None][side]] for side in (0, 1))
    assert ours == theirs
    assert len(theirs) >= 2

    detr("export", "--model", tmp_path / "run-attention_dropout", "--to", "hf", "--out", tmp_path / "back")
    config = transformers.AutoConfig.from_pretrained(tmp_path / "back")
    assert [key for key in keys if getattr(config, key)] == ["attention_dropout"]


def test_other_settings_that_would_change_the_results_are_refused(detr, exported, picture):
    backbone = json.loads((exported / "config.json").read_text())["backbone_config"]
    change(exported / "preprocessor_config.json", rescale_factor=1 / 256)
    assert "rescale_factor" in detr.error("predict", "--model", exported, picture)
    change(exported / "config.json", backbone_config=backbone | {"hidden_act": "gelu"})
    assert "hidden_act" in detr.error("predict", "--model", exported, picture)
