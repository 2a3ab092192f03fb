"""RF-DETR against transformers, with the same weights."""

# ruff: noqa: F811

import copy
import json
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from peers import DEVIATION, MEAN, assert_same, our_detections
from PIL import Image
from rf_detrs import SIZES, config_of, saved_rf_detr
from safetensors.torch import load_file
from test_hub_folders import change
from test_hybrids import gradient_errors, photograph, probe, random_batch  # noqa: F401
from test_photographs import squares, tiny_dino  # noqa: F401

TERMS = {"ce": ("label", 1), "bbox": ("l1", 5), "giou": ("giou", 2)}
SMALL = ["backbone_width=64", "backbone_layers=2", "backbone_taps=[1,2]", "width=32", "heads=2", "sampling_heads=2"]
SMALL = [f"--set=model.{setting}" for setting in [*SMALL, "feed_forward=64", "queries=20", "groups=3"]]


def square(side):
    return [f"--set=preprocessing.height={side}", f"--set=preprocessing.width={side}"]


@pytest.fixture
def tiny(tmp_path):
    saved_rf_detr("tiny", tmp_path / "tiny")
    return tmp_path / "tiny"


def gradients_by_our_names(detr, model, folder):
    """As a model's weights, they go through the same conversion."""
    for parameter in model.parameters():
        parameter.data = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
    model.save_pretrained(folder / "gradients")
    detr("export", "--model", folder / "gradients", "--to", "pth", "--out", folder / "gradients.pth")
    return {name: x for name, x in torch.load(folder / "gradients.pth").items() if torch.is_tensor(x)}


def break_ties_as_we_did(model, our_proposals):
    """A query belongs to a rank, and among thousands of proposals rounding always decides a few of those."""
    propose = model.model.generate_topk_proposals

    def in_our_order(group, tokens, anchors, invalid, count):
        ranked = propose(group, tokens, anchors, invalid, tokens.shape[1])
        ranks = torch.cdist(our_proposals[group], ranked[1], p=1).argmin(2)
        scores = model.model.enc_out_class_embed[group](ranked[0]).amax(2)
        assert (scores.gather(1, ranks) - scores[:, :count]).abs().max() < 2e-5
        return [x.take_along_dim(ranks[..., None], 1) for x in ranked]

    model.model.generate_topk_proposals = in_our_order


@pytest.mark.parametrize(
    ("size", "counts"),
    [("tiny", (5, 0, 2)), ("tiny", (0, 0)), ("tiny", (30, 1)), ("resized", (5, 2)), ("fine", (5,))]
    + [pytest.param(size, (5,), marks=pytest.mark.slow) for size in "nsmbl"],
)
def test_outputs_losses_and_gradients_agree(detr, tmp_path, size, counts):
    model, side = saved_rf_detr(size, tmp_path / "model"), SIZES[size][0]
    pixels, labels = random_batch(counts, (side, side), 0)
    ours = probe(detr, model, pixels, labels, tmp_path)
    break_ties_as_we_did(model, ours["first_set_boxes"])
    with torch.no_grad():
        theirs = model.eval()(pixel_values=pixels)
    apart = (ours["boxes"] - theirs.pred_boxes).abs().max().item() * side

    trained = model.train()(pixel_values=pixels, labels=labels)
    expected = Counter()
    for name, value in trained.loss_dict.items():
        if name.startswith("loss_"):
            term, weight = TERMS[name.split("_")[1]]
            expected[term] += weight * value.item()
    found = {name[5:]: value.item() for name, value in ours.items() if name.startswith("loss/")}
    trained.loss.backward()
    gradients = {name[9:]: value for name, value in ours.items() if name.startswith("gradient/")}
    errors = gradient_errors(gradients, gradients_by_our_names(detr, model, tmp_path))
    print(f"{size}: boxes {apart:.0e} px, loss {sum(found.values()) / trained.loss.item() - 1:.0e}", end=", ")
    print(f"gradients {max(errors.values()):.0e}")

    assert apart < 0.01
    assert ours["logits"].allclose(theirs.logits, atol=1e-3)
    assert found == pytest.approx(expected, rel=1e-4)
    assert sum(found.values()) == pytest.approx(trained.loss.item(), rel=1e-4)
    # Among the many ReLUs of a published size, rounding always puts some on the other side of 0.
    assert max(errors.values()) < (1e-2 if len(size) == 1 else 1e-3), max(errors, key=errors.get)


def assert_predicts_as(detr, theirs, file, ours):
    """Their processor resizes floats and we bytes, so both models get our pixels, which are theirs but for rounding."""
    model, report = transformers.AutoModelForObjectDetection.from_pretrained(theirs, output_loading_info=True)
    assert not any(report.values()), report
    processor = transformers.AutoImageProcessor.from_pretrained(theirs)
    with Image.open(file) as image, torch.no_grad():
        resized = image.resize((processor.size.width, processor.size.height), Image.Resampling.BILINEAR)
        pixels = ((torch.tensor(np.array(resized)) / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        assert pixels.allclose(processor(image, return_tensors="pt").pixel_values, atol=1.1 / 255 / DEVIATION.min())
        found = processor.post_process_object_detection(model(pixels), 0, [image.size[::-1]])[0]
    found["boxes"][:, 2:] -= found["boxes"][:, :2]
    rows = zip(*(found[key].tolist() for key in ["labels", "scores", "boxes"]), strict=True)
    expected = [{"category_id": label, "score": score, "bbox": box} for label, score, box in rows]
    assert_same(our_detections(detr, ours, file)[: len(expected)], expected, pixels=0.01, score=1e-4)


def test_their_folder_predicts_fine_tunes_and_goes_back(detr, few_tables, photograph, tiny, tmp_path):
    assert_predicts_as(detr, tiny, photograph, tiny)
    train = ["train", "--config", "rfdetr-s", "--data", few_tables, "--out", tmp_path / "run", "--device=cpu"]
    report = detr(*train, "--init", tiny, "--steps", 2).stderr
    assert "1 of its 3 classes are kept by name: table." in report
    assert "do not fit" not in report
    assert detr.json(*train, "--resume", "--steps", 3)["resumed_from_step"] == 2

    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "back")
    assert_predicts_as(detr, tmp_path / "back", photograph, tmp_path / "run")
    before, after = (load_file(folder / "model.safetensors") for folder in [tiny, tmp_path / "back"])
    for name in ["class_embed.weight", "transformer.enc_out_class_embed.2.weight"]:
        assert after[name][0].allclose(before[name][2], atol=1e-3)
    detr("export", "--model", tmp_path / "back", "--to", "pth", "--out", tmp_path / "a.pth")
    assert our_detections(detr, tmp_path / "a.pth", photograph) == our_detections(detr, tmp_path / "run", photograph)


def test_with_one_group_the_queries_that_predict_are_kept(detr, few_tables, tiny, tmp_path):
    train = ["train", "--config", "rfdetr-n", "--data", few_tables, "--init", tiny, "--steps", 1]
    detr(*train, "--out", tmp_path / "run", "--set=model.groups=1")
    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "back")
    before, after = (load_file(folder / "model.safetensors") for folder in [tiny, tmp_path / "back"])
    for name in ["query_feat.weight", "refpoint_embed.weight"]:
        assert after[name].allclose(before[name][:20], atol=1e-3)
    error = detr.error(*train, "--out", tmp_path / "other", "--set=model.backbone_windows=3")
    assert "Set model.backbone_windows to 2." in error


@pytest.mark.slow
def test_it_learns_from_a_dinov2(detr, squares, tiny_dino, tmp_path):
    train = ["train", "--config", "rfdetr-n", "--data", squares, "--init", tiny_dino, *SMALL, *square(96)]
    detr(
        *train, "--out", tmp_path, "--steps", 300, "--set=optimizer.learning_rate=2e-3", "--set=model.backbone_patch=8"
    )
    assert detr.json("eval", "--model", tmp_path, "--data", squares)["coco"]["AP50"] > 0.5


def test_a_dinov2_is_resized_to_see_the_same(detr, squares, tiny_dino, photograph, tmp_path):
    """In patches of 16, a picture gives the first tokens that the DINOv2 makes of it in patches of 14."""
    train = ["train", "--config", "rfdetr-n", "--data", squares, "--init", tiny_dino, *SMALL, *square(96)]
    detr(*train, "--out", tmp_path, "--steps", 1, "--set=model.backbone_windows=1", "--set=model.backbone_positions=6")
    detr("export", "--model", tmp_path, "--to", "hf", "--out", tmp_path / "hf")
    ours = transformers.AutoModelForObjectDetection.from_pretrained(tmp_path / "hf").model.backbone.backbone.embeddings
    theirs = transformers.Dinov2Model.from_pretrained(tiny_dino).embeddings
    with Image.open(photograph) as image, torch.no_grad():
        small, large = (torch.tensor(np.array(image.resize((side, side)))).permute(2, 0, 1) / 255 for side in (84, 96))
        found, expected = ours.patch_embeddings(large[None]), theirs.patch_embeddings(small[None])
        assert (found - expected).norm() < 0.1 * expected.norm()
        ours.position_embeddings, stored = theirs.position_embeddings, ours.position_embeddings
        assert stored.allclose(ours.interpolate_pos_encoding(stored, 96, 96), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("size", "ns")
def test_each_recipe_is_the_published_size(detr, few_tables, tmp_path, size):
    dino = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    transformers.Dinov2Model(dino).save_pretrained(tmp_path / "dino")
    train = ["train", "--config", f"rfdetr-{size}", "--data", few_tables, "--init", tmp_path / "dino", "--steps", 1]
    detr(*train, "--out", tmp_path / "run", "--set=train.batch_size=1", "--set=train.max_validation_images=1")
    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "hf")
    ours = transformers.AutoConfig.from_pretrained(tmp_path / "hf").to_dict()
    theirs = config_of(size).to_dict()
    theirs["backbone_config"]["use_mask_token"] = False
    differing = {key for key in theirs if ours[key] != theirs[key]}
    assert differing <= {"id2label", "label2id", "architectures", "_name_or_path"}
    assert transformers.AutoImageProcessor.from_pretrained(tmp_path / "hf").size.height == SIZES[size][0]


def test_what_would_change_the_results_is_refused_by_name(detr, photograph, tiny):
    predict = ["predict", "--model", tiny, photograph]
    config = json.loads((tiny / "config.json").read_text())
    for key, value in [
        ("activation_function", "relu"),
        ("num_feature_levels", 2),
        ("backbone_config.window_block_indexes", [0, 1, 2]),
        ("backbone_config.num_attention_heads", 2),
        ("backbone_config.apply_layernorm", False),
        ("backbone_config.out_indices", [1, 5]),
        ("backbone_config.patch_size", [16, 8]),
    ]:
        changed = copy.deepcopy(config)
        (changed["backbone_config"] if "." in key else changed)[key.split(".")[-1]] = value
        (tiny / "config.json").write_text(json.dumps(changed))
        assert key in detr.error(*predict)
    (tiny / "config.json").write_text(json.dumps(config))
    for size in [{"height": 96, "width": 128}, {"height": 80, "width": 80}, {"shortest_edge": 96, "longest_edge": 96}]:
        change(tiny / "preprocessor_config.json", size=size)
        assert "a multiple of 32" in detr.error(*predict)
    (tiny / "config.json").unlink()
    assert "save_pretrained" in detr.error("predict", "--model", tiny / "model.safetensors", photograph)


def test_a_model_with_masks_is_refused(detr, few_tables, photograph, tmp_path):
    transformers.RfDetrForInstanceSegmentation(config_of("tiny")).save_pretrained(tmp_path / "masks")
    assert "predicts masks" in detr.error("predict", "--model", tmp_path / "masks", photograph)
    train = ["train", "--config", "rfdetr-n", "--data", few_tables, "--out", tmp_path / "run"]
    assert "predicts masks" in detr.error(*train, "--init", tmp_path / "masks")


def test_any_shape_trains_but_only_a_square_goes_to_transformers(detr, squares, tiny, tmp_path):
    train = ["train", "--config", "rfdetr-n", "--data", squares, "--init", tiny, "--steps", 2]
    detr(*train, "--out", tmp_path / "run", "--set=preprocessing.width=150")
    export = ["export", "--model", tmp_path / "run", "--out"]
    assert "takes a square" in detr.error(*export, tmp_path / "hf", "--to", "hf")
    detr(*export, tmp_path / "a.onnx", "--to", "onnx")
