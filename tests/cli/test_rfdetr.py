"""RF-DETR against transformers, with the same weights."""

# ruff: noqa: F811

import copy
import itertools
import json
from collections import Counter
from unittest import mock

import detr_cpp
import numpy as np
import pytest
import torch
import transformers
from peers import DEVIATION, MEAN, assert_same, our_detections
from PIL import Image
from rf_detrs import SIZES, config_of, saved_rf_detr, with_masks
from safetensors.torch import load_file
from test_hub_folders import change
from test_hybrids import gradient_errors, photograph, probe, random_batch  # noqa: F401
from test_photographs import squares, tiny_dino  # noqa: F401
from test_segmenter import triangles  # noqa: F401

TERMS = {"ce": ("label", 1), "bbox": ("l1", 5), "giou": ("giou", 2), "mask_ce": ("mask", 5), "mask_dice": ("dice", 5)}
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


def with_our_points(side):
    """Our criterion draws one list of points a step. transformers draws three for each layer, and gets parts of it."""
    count = max(side, side * side // 16)
    points = torch.rand(4 * count - 3 * count // 4, 2, generator=torch.Generator().manual_seed(0))
    parts = itertools.cycle([points[:count], points[: 3 * count], points[3 * count :]])

    def rand(rows, wanted, *_, **__):
        part = next(parts)
        assert wanted == len(part) or len(part) == count  # its matcher goes by the number of queries
        return part.expand(rows, -1, -1)

    return mock.patch("torch.rand", rand)


def least_iou(ours, theirs):
    return ((ours & theirs).sum((-2, -1)) + 1e-9).div((ours | theirs).sum((-2, -1)) + 1e-9).min().item()


SLOW_SIZES = [*"nsmbl", "seg-n", "seg-s", "seg-m", "seg-l", "seg-xl", "seg-2xl"]


@pytest.mark.parametrize(
    ("size", "counts"),
    [("tiny", (5, 0, 2)), ("tiny", (0, 0)), ("tiny", (30, 1)), ("resized", (5, 2)), ("fine", (5,))]
    + [("seg-tiny", (5, 0, 2)), ("seg-resized", (30, 1))]
    + [pytest.param(size, (5,), marks=pytest.mark.slow) for size in SLOW_SIZES],
)
def test_outputs_losses_and_gradients_agree(detr, tmp_path, size, counts):
    model, side = saved_rf_detr(size, tmp_path / "model"), SIZES[size][0]
    pixels, labels = random_batch(counts, (side, side), 0)
    segments = size.startswith("seg-")
    ours = probe(detr, model, pixels, with_masks(labels, side // 2) if segments else labels, tmp_path)
    break_ties_as_we_did(model.model if segments else model, ours["first_set_boxes"])
    with torch.no_grad():
        theirs = model.eval()(pixel_values=pixels)
    apart = (ours["boxes"] - theirs.pred_boxes).abs().max().item() * side

    with with_our_points(side // model.config.mask_downsample_ratio):
        trained = model.train()(pixel_values=pixels, labels=labels)
    expected = Counter()
    for name, value in trained.loss_dict.items():
        if name.startswith("loss_"):
            term, weight = next(TERMS[key] for key in TERMS if name.startswith(f"loss_{key}"))
            expected[term] += weight * value.item()
    found = {name[5:]: value.item() for name, value in ours.items() if name.startswith("loss/")}
    trained.loss.backward()
    gradients = {name[9:]: value for name, value in ours.items() if name.startswith("gradient/")}
    errors = gradient_errors(gradients, gradients_by_our_names(detr, model, tmp_path))
    print(f"{size}: boxes {apart:.0e} px, loss {sum(found.values()) / trained.loss.item() - 1:.0e}", end=", ")
    print(f"gradients {max(errors.values()):.0e}")
    if segments:
        iou = least_iou(ours["masks"] > 0, theirs.pred_masks > 0)
        print(f"masks' logits {(ours['masks'] - theirs.pred_masks).abs().max():.0e}, least IoU {iou:.5f}")
        assert 0.01 < (theirs.pred_masks > 0).float().mean() < 0.99
        assert iou >= 0.999

    assert apart < 0.01
    assert ours["logits"].allclose(theirs.logits, atol=1e-3)
    assert found == pytest.approx(expected, rel=1e-4)
    assert sum(found.values()) == pytest.approx(trained.loss.item(), rel=1e-4)
    # Among the many ReLUs of a published size, rounding always puts some on the other side of 0.
    assert max(errors.values()) < (1e-2 if size in SLOW_SIZES else 1e-3), max(errors, key=errors.get)


def assert_predicts_as(detr, theirs, file, ours, kind=transformers.AutoModelForObjectDetection):
    """Their processor resizes floats and we bytes, so both models get our pixels, which are theirs but for rounding."""
    model, report = kind.from_pretrained(theirs, output_loading_info=True)
    assert not any(report.values()), report
    processor = transformers.AutoImageProcessor.from_pretrained(theirs)
    with Image.open(file) as image, torch.no_grad():
        resized = image.resize((processor.size.width, processor.size.height), Image.Resampling.BILINEAR)
        pixels = ((torch.tensor(np.array(resized)) / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        assert pixels.allclose(processor(image, return_tensors="pt").pixel_values, atol=1.1 / 255 / DEVIATION.min())
        outputs, sizes = model(pixels), [image.size[::-1]]
    found = processor.post_process_object_detection(outputs, 0, sizes)[0]
    found["boxes"][:, 2:] -= found["boxes"][:, :2]
    rows = zip(*(found[key].tolist() for key in ["labels", "scores", "boxes"]), strict=True)
    expected = [{"category_id": label, "score": score, "bbox": box} for label, score, box in rows]
    assert_same(our_detections(detr, ours, file)[: len(expected)], expected, pixels=0.01, score=1e-4)
    if "pred_masks" in outputs:
        found = processor.post_process_instance_segmentation(outputs, 0, target_sizes=sizes, return_binary_maps=True)
        masks = torch.from_numpy(detr_cpp.Detector(ours).predict(file, 0).masks[: len(expected)])
        assert least_iou(masks[masks.any((1, 2))], found[0]["segmentation"]) >= 0.999  # it leaves out the empty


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
@pytest.mark.parametrize("size", ["n", "s", "seg-n"])
def test_each_recipe_is_the_published_size(detr, triangles, tmp_path, size):
    dino = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    transformers.Dinov2Model(dino).save_pretrained(tmp_path / "dino")
    train = ["train", "--config", f"rfdetr-{size}", "--data", triangles, "--init", tmp_path / "dino", "--steps", 1]
    detr(*train, "--out", tmp_path / "run", "--set=train.batch_size=1", "--set=train.max_validation_images=1")
    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "hf")
    ours = transformers.AutoConfig.from_pretrained(tmp_path / "hf").to_dict()
    theirs = config_of(size).to_dict()
    theirs["backbone_config"]["use_mask_token"] = False
    differing = {key for key in theirs if ours[key] != theirs[key]}
    assert differing <= {"id2label", "label2id", "architectures", "_name_or_path"}
    assert transformers.AutoImageProcessor.from_pretrained(tmp_path / "hf").size.height == SIZES[size][0]
    detr("export", "--model", tmp_path / "run", "--to", "onnx", "--out", tmp_path / "model.onnx")  # it checks the graph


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


def test_their_folder_with_masks_predicts_fine_tunes_and_goes_back(detr, triangles, photograph, tmp_path):
    kind, start, run = transformers.AutoModelForInstanceSegmentation, tmp_path / "start", tmp_path / "run"
    saved_rf_detr("seg-tiny", start)
    assert_predicts_as(detr, start, photograph, start, kind)
    train = ["train", "--config", "rfdetr-seg-n", "--data", triangles, "--out", run, "--device=cpu"]
    assert "do not fit" not in detr(*train, "--init", start, "--steps", 2).stderr
    assert "segm" in detr.json(*train, "--resume", "--steps", 3)["val"]

    detr("export", "--model", run, "--to", "hf", "--out", tmp_path / "back")
    assert_predicts_as(detr, tmp_path / "back", photograph, run, kind)
    before, after = (load_file(folder / "model.safetensors") for folder in [start, tmp_path / "back"])
    for name in (name for name in before if name.startswith("segmentation_head")):
        assert 0 < (after[name] - before[name]).abs().max() < 1e-3, name
    detr("export", "--model", run, "--to", "onnx", "--out", tmp_path / "model.onnx")
    ours, as_onnx = (detr_cpp.Detector(model).predict(photograph, 0) for model in (run, tmp_path / "model.onnx"))
    assert np.abs(ours.boxes[:20] - as_onnx.boxes[:20]).max() < 0.05
    assert least_iou(torch.from_numpy(ours.masks[:20]), torch.from_numpy(as_onnx.masks[:20])) >= 0.999


@pytest.mark.parametrize(("size", "recipe"), [("tiny", "rfdetr-seg-n"), ("seg-tiny", "rfdetr-n")])
def test_the_recipe_says_whether_there_are_masks(detr, triangles, photograph, tmp_path, size, recipe):
    saved_rf_detr(size, tmp_path / "start")
    train = ["train", "--config", recipe, "--data", triangles, "--init", tmp_path / "start", "--steps", 1]
    detr(*train, "--out", tmp_path / "run")
    assert ("segmentation" in our_detections(detr, tmp_path / "run", photograph)[0]) == (recipe == "rfdetr-seg-n")
    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "back")
    before, after = (load_file(tmp_path / folder / "model.safetensors") for folder in ["start", "back"])
    assert after["query_feat.weight"].allclose(before["query_feat.weight"], atol=1e-3)


def test_a_target_without_a_mask_is_matched_and_learned_by_its_box(detr, tmp_path):
    model = saved_rf_detr("seg-tiny", tmp_path / "model")
    pixels, labels = random_batch((5, 2), (96, 96), 0)
    expected = probe(detr, model, pixels, labels, tmp_path)
    blank = [label | {"masks": torch.zeros(len(label["boxes"]), 48, 48)} for label in labels]
    found = probe(detr, model, pixels, blank, tmp_path)
    assert found["loss/mask"] == found["loss/dice"] == 0
    for name in ["loss/label", "loss/l1", "loss/giou"]:
        assert found[name].item() == pytest.approx(expected[name].item(), rel=1e-6)


@pytest.mark.slow
def test_it_learns_masks_from_a_dinov2(detr, triangles, tiny_dino, tmp_path):
    train = ["train", "--config", "rfdetr-seg-n", "--data", triangles, "--init", tiny_dino, *SMALL, *square(96)]
    quick = ["optimizer.learning_rate=2e-3", "model.backbone_patch=8", "model.decoder_layers=2"]
    result = detr.json(*train, "--out", tmp_path, "--steps", 1200, *(f"--set={x}" for x in quick))
    assert result["val"]["segm"]["AP75"] > 0.5  # which a mask that fills its box cannot reach


def test_any_shape_trains_but_only_a_square_goes_to_transformers(detr, squares, tiny, tmp_path):
    train = ["train", "--config", "rfdetr-n", "--data", squares, "--init", tiny, "--steps", 2]
    detr(*train, "--out", tmp_path / "run", "--set=preprocessing.width=150")
    export = ["export", "--model", tmp_path / "run", "--out"]
    assert "takes a square" in detr.error(*export, tmp_path / "hf", "--to", "hf")
    detr(*export, tmp_path / "a.onnx", "--to", "onnx")
