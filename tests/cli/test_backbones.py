"""The built-in backbones, in detectors that they were not published with."""

import pytest
import torch
import transformers
from hybrids import SIZES
from peers import our_detections
from safetensors import safe_open

DINOV2 = {"model_type": "dinov2", "hidden_size": 384, "num_attention_heads": 6, "image_size": 518}


@pytest.mark.parametrize(
    ("name", "recipe", "published"),
    [
        ("hgnet-b0", "rtdetr-r18", SIZES["dfine-s"]["backbone_config"]),
        ("resnet18-vd", "tatr-structure", SIZES["rtdetr-r18"]["backbone_config"]),
        ("dinov2-small", "tatr-structure", DINOV2),
        pytest.param("hgnet-b2", "tatr-structure", SIZES["dfine-m"]["backbone_config"], marks=pytest.mark.slow),
        pytest.param("hgnet-b4", "tatr-structure", SIZES["dfine-l"]["backbone_config"], marks=pytest.mark.slow),
        pytest.param("resnet50-vd", "tatr-structure", SIZES["rtdetr-r50"]["backbone_config"], marks=pytest.mark.slow),
    ],
)
def test_a_detector_can_name_any(detr, few_tables, tmp_path, name, recipe, published):
    settings = ["model.width=32", "model.decoder_layers=1", "model.encoder_layers=1", "model.feed_forward=32"]
    settings += ["model.queries=40", "train.batch_size=2", "optimizer.backbone_lr_scale=0", f"model.backbone={name}"]
    stretched = ["preprocessing.height=64", "preprocessing.width=64", "model.encoder_width=32"]
    settings += stretched if recipe == "rtdetr-r18" else ["preprocessing.long_side=112"]
    detr(
        "train",
        "--config",
        recipe,
        "--data",
        few_tables,
        "--out",
        tmp_path,
        "--steps=1",
        *(f"--set={x}" for x in settings),
    )
    assert our_detections(detr, tmp_path, min(few_tables.glob("images/*")))

    with torch.device("meta"):
        theirs = transformers.AutoBackbone.from_config(transformers.AutoConfig.for_model(**published)).state_dict()
    with safe_open(tmp_path / "model/model.safetensors", "pt") as file:
        shapes = {key: file.get_slice(key).get_shape() for key in file.keys() if key.startswith("backbone.")}  # noqa: SIM118
    assert {key.removeprefix("backbone.").removeprefix("model."): shape for key, shape in shapes.items()} == {
        key: list(x.shape) for key, x in theirs.items() if not key.endswith(("num_batches_tracked", "mask_token"))
    }
