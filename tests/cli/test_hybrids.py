"""RT-DETR and D-FINE against transformers, with the same weights."""

import copy
import json
import re
import subprocess
from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from hybrids import SIZES, random_labels, random_model, saved
from peers import assert_predicts_as_transformers, our_detections
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.nn.utils.rnn import pad_sequence
from transformers.loss.loss_d_fine import DFineLoss
from transformers.loss.loss_rt_detr import RTDetrLoss

TERMS = {"vfl": "label", "bbox": "l1", "giou": "giou", "fgl": "edge", "ddf": "distillation"}
STORED_NAMES = [("o_proj", "out_proj"), (r"mlp\.fc", "fc"), (r"mlp\.layers\.0", "fc1"), (r"mlp\.layers\.1", "fc2")]
STORED_NAMES += [("aifi", "encoder"), (r"^model\.", "")]


def probe(detr, model, pixels, labels, folder, *settings):
    batch = {
        "pixels": pixels.permute(0, 2, 3, 1).contiguous(),
        "counts": torch.tensor([len(x["boxes"]) for x in labels]),
    }
    for theirs in labels[0]:
        ours = theirs.removeprefix("class_")
        spare = labels[0][theirs].new_zeros(9, *labels[0][theirs].shape[1:])
        batch[ours] = pad_sequence([*(x[theirs] for x in labels), spare], batch_first=True)[:-1]
    if "masks" in batch:
        batch["masks"] = (255 * batch["masks"]).byte()
    save_file(batch, folder / "batch")
    recipe = {"d_fine": "dfine-n", "rf_detr": "rfdetr-n"}.get(model.config.model_type, "rtdetr-r18")
    files = [folder / "model", folder / "batch", folder / "out"]
    subprocess.run([detr.program + "_step_probe", *files, recipe, *settings], check=True)
    return load_file(folder / "out")


def by_the_papers(model, outputs, labels):
    """transformers' own criterion, given each layer's own queries and edges."""
    noise = outputs.denoising_meta_values
    slots = noise["dn_num_split"][0] if noise else 0
    dfine = model.config.model_type == "d_fine"

    def layers(queries):
        logits, boxes = outputs.intermediate_logits[:, :, queries], outputs.intermediate_reference_points[:, :, queries]
        logits, boxes = logits.float(), boxes.float()  # the criterion takes no other type
        found = [
            {"logits": a, "pred_boxes": b.clamp(0, 1)} for a, b in zip(logits.unbind(1), boxes.unbind(1), strict=True)
        ]
        if dfine:
            edges = outputs.intermediate_predicted_corners[:, :, queries].float()
            teacher = {"teacher_corners": edges[:, -1], "teacher_logits": logits[:, -1].detach()}
            for layer, own in zip(found[1:], edges.unbind(1), strict=True):
                layer |= teacher | {
                    "pred_corners": own,
                    "ref_points": outputs.initial_reference_points[:, 0, queries].float(),
                }
        return found

    *earlier, last = layers(slice(slots, None))
    given = last | {
        "auxiliary_outputs": [
            *earlier,
            {"logits": outputs.enc_topk_logits.float(), "pred_boxes": outputs.enc_topk_bboxes.float()},
        ]
    }
    if noise:
        given |= {"dn_auxiliary_outputs": layers(slice(slots)), "denoising_meta_values": noise}
    return (DFineLoss if dfine else RTDetrLoss)(model.config)(given, labels)


def stored_name(name):
    for pattern, replacement in STORED_NAMES:
        name = re.sub(pattern, replacement, name)
    return name


def their_step(model, pixels, labels, as_transformers):
    """The losses by kind, and the gradients."""
    torch.manual_seed(0)
    outputs = model.train()(pixel_values=pixels, labels=labels)
    losses = outputs.loss_dict if as_transformers else by_the_papers(model, outputs, labels)
    terms = Counter()
    for name, value in losses.items():
        terms["denoising_" * ("_dn_" in name) + TERMS[name.split("_")[1]]] += value.item()
    model.zero_grad()
    sum(losses.values()).backward()
    gradients = {stored_name(name): x.grad.float() for name, x in model.named_parameters() if x.grad is not None}
    if "denoising_class_embed.weight" in gradients:
        gradients["denoising_class_embed.weight"] = gradients["denoising_class_embed.weight"][:-1]
    return terms, gradients


def both_gradients(detr, model, folder, as_transformers, pixels, labels):
    """Ours for the model saved in `folder`, and theirs in the model's precision. Outputs and losses must agree."""
    ours = probe(detr, model, pixels, labels, folder, f"loss.as_transformers={json.dumps(as_transformers)}")
    pixels = pixels.to(model.dtype)
    with torch.no_grad():
        theirs = model.eval()(pixel_values=pixels)
    distance = torch.cdist(ours["boxes"], theirs.pred_boxes.float(), p=float("inf"))  # near ties may change places
    assert max(distance.amin(1).max(), distance.amin(2).max()) * 640 < 0.01
    assert ours["logits"].sort(1).values.allclose(theirs.logits.sort(1).values.float(), atol=1e-3)

    terms, expected = their_step(model, pixels, labels, as_transformers)
    found = {name[5:]: value.item() for name, value in ours.items() if name.startswith("loss/")}
    # Between random layers, distillation is a small difference of large logarithms.
    assert found == pytest.approx(dict.fromkeys(found, 0) | terms, rel=1e-4, abs=1e-5)
    return {name[9:]: value for name, value in ours.items() if name.startswith("gradient/") and value.any()}, expected


def gradient_errors(found, expected):
    """Of each tensor, relative to its norm."""
    assert found.keys() <= expected.keys()
    pairs = {name: torch.stack([found.get(name, 0 * x), x]).view(2, -1) for name, x in expected.items()}
    # Each of these single numbers is a sum that nearly cancels, so they count as one tensor.
    affine = [pairs.pop(name) for name in list(pairs) if ".lab." in name]
    pairs |= {"lab": torch.cat(affine, 1)} if affine else {}
    # Some are 0 but for rounding, such as that of a bias before a norm.
    least = 1e-3 * max(wanted.norm() for _, wanted in pairs.values())
    return {
        name: ((mine - wanted).norm() / wanted.norm().clamp_min(least)).item() for name, (mine, wanted) in pairs.items()
    }


def random_batch(counts, size, seed):
    return torch.rand(len(counts), 3, *size, generator=torch.Generator().manual_seed(seed)), random_labels(counts)


def in_float64(model):
    """All but its loss, which takes only float32."""
    loss = model.loss_function

    def single(x):
        return x.float() if torch.is_tensor(x) else x

    model.loss_function = lambda *given, **more: loss(*map(single, given), **{k: single(x) for k, x in more.items()})
    model.set_attn_implementation("eager")  # the fused one misreads a mask that stays float32
    return model.double()


@pytest.mark.parametrize(
    ("size", "as_transformers", "changes", "counts", "seeds"),
    [
        ("rtdetr-tiny", True, {}, (5, 0, 2), [1, 2, 3]),
        ("rtdetr-tiny", False, {"model_type": "rt_detr", "freeze_backbone_batch_norms": False}, (5, 0, 2), [0, 5, 6]),
        ("rtdetr-bottlenecks", False, {"decoder_method": "discrete", "num_denoising": 0}, (5, 0, 2), [13, 16, 45]),
        ("dfine-tiny", True, {}, (5, 0, 2), [1, 4, 7]),
        ("dfine-tiny", True, {"num_denoising": 0, "d_model": 48, "reg_scale": 8.0}, (5, 0, 2), [1, 4, 7]),
        (
            "dfine-tiny",
            False,
            {"freeze_backbone_batch_norms": False, "num_queries": 10, "num_denoising": 0},
            (5, 0, 2),
            [81, 86, 189],
        ),
        ("dfine-tiny", False, {}, (0, 0), [0, 4, 7]),
        ("dfine-tiny", False, {}, (40, 1), [4, 11, 13]),
    ],
)
def test_outputs_losses_and_gradients_agree_with_float64(detr, tmp_path, size, as_transformers, changes, counts, seeds):
    """Where rounding puts a ReLU's input on the other side of 0, a gradient jumps. With these seeds none is near."""
    model = random_model(size, **changes)
    saved(model, tmp_path / "model")
    for seed in seeds:
        batch = random_batch(counts, (64, 96), seed)
        ours, exact = both_gradients(detr, in_float64(copy.deepcopy(model)), tmp_path, as_transformers, *batch)
        errors, limit = gradient_errors(ours, exact), 1e-4
        if size == "dfine-tiny" and not model.config.freeze_backbone_batch_norms:
            # So many norms over so few values magnify rounding, in transformers' float32 too.
            _, theirs = their_step(copy.deepcopy(model), *batch, as_transformers)
            limit = 3 * max(gradient_errors(theirs, exact).values())
        assert max(errors.values()) < limit, (seed, max(errors, key=errors.get))


@pytest.mark.parametrize(
    "size",
    [
        pytest.param(size, marks=[] if size == "dfine-n" else pytest.mark.slow)
        for size in SIZES
        if not size.endswith(("tiny", "bottlenecks"))
    ],
)
def test_each_published_size_agrees(detr, tmp_path, size):
    """Among so many ReLUs some always jump, in transformers too. -s shows how far both are from float64."""
    # With seed 0, dfine-m's 300th and 301st proposals score within 2e-5, so rounding decides which becomes a query.
    model, (pixels, labels) = random_model(size), random_batch((5, 2), (256, 256), int(size == "dfine-m"))
    saved(model, tmp_path / "model")
    both = both_gradients(detr, model, tmp_path, True, pixels, labels)
    _, exact = their_step(in_float64(model), pixels.double(), labels, True)
    ours, theirs = (np.percentile(list(gradient_errors(side, exact).values()), [50, 100]) for side in both)
    print(f"{size}, median and worst: ours {ours[0]:.0e}, {ours[1]:.0e}; theirs {theirs[0]:.0e}, {theirs[1]:.0e}")
    assert ours[0] < 10 * theirs[0]
    assert max(gradient_errors(*both).values()) < 0.05


@pytest.fixture(scope="module")
def photograph(tmp_path_factory):
    file = tmp_path_factory.mktemp("photograph") / "noise.png"
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)).resize((250, 140)).save(file)
    return file


@pytest.mark.parametrize(
    ("size", "model_type", "normalises"),
    [("rtdetr-tiny", "rt_detr", False), ("rtdetr-bottlenecks", "rt_detr_v2", True), ("dfine-tiny", "d_fine", False)],
)
def test_their_folders_predict_fine_tune_and_go_back(
    detr, few_tables, photograph, tmp_path, size, model_type, normalises
):
    theirs = saved(random_model(size, model_type), tmp_path / "theirs", do_normalize=normalises)
    assert_predicts_as_transformers(detr, theirs, photograph)
    recipe = "dfine-s" if model_type == "d_fine" else "rtdetr-r50"
    train = ["train", "--config", recipe, "--data", few_tables, "--out", tmp_path / "run", "--device=cpu"]
    report = detr(*train, "--init", theirs, "--steps", 2, "--set=optimizer.learning_rate=1e-5").stderr
    assert "1 of its 3 classes are kept by name: table." in report
    assert "do not fit" not in report
    assert detr.json(*train, "--resume", "--steps", 3, "--set=optimizer.learning_rate=1e-5")["resumed_from_step"] == 2

    detr("export", "--model", tmp_path / "run", "--to", "hf", "--out", tmp_path / "back")
    assert json.loads((tmp_path / "back/config.json").read_text())["model_type"] == model_type
    assert_predicts_as_transformers(detr, tmp_path / "back", photograph, ours=tmp_path / "run")
    before, after = (load_file(folder / "model.safetensors") for folder in [theirs, tmp_path / "back"])
    assert before.keys() == after.keys()
    assert after["model.enc_score_head.weight"][0].allclose(before["model.enc_score_head.weight"][2], atol=1e-3)
    detr("export", "--model", tmp_path / "back", "--to", "pth", "--out", tmp_path / "a.pth")
    assert our_detections(detr, tmp_path / "a.pth", photograph) == our_detections(detr, tmp_path / "run", photograph)


@pytest.mark.parametrize(
    "recipe", ["rtdetr-r18", pytest.param("rtdetr-r50", marks=pytest.mark.slow), "dfine-n", "dfine-s"]
)
def test_each_recipe_is_the_published_size(detr, few_tables, tmp_path, recipe):
    small = ["--set=preprocessing.height=64", "--set=preprocessing.width=64", "--set=train.batch_size=2"]
    detr("train", "--config", recipe, "--data", few_tables, "--out", tmp_path, "--steps", 1, *small)
    detr("export", "--model", tmp_path, "--to", "hf", "--out", tmp_path / "hf")
    exported = transformers.AutoConfig.from_pretrained(tmp_path / "hf")
    published = transformers.AutoConfig.for_model(exported.model_type, id2label=exported.id2label, **SIZES[recipe])
    with torch.device("meta"):
        ours, theirs = (
            transformers.AutoModelForObjectDetection.from_config(x).state_dict() for x in (exported, published)
        )
    assert {name: x.shape for name, x in ours.items()} == {name: x.shape for name, x in theirs.items()}


def test_what_would_change_the_results_is_refused_by_name(detr, photograph, tmp_path):
    folder = saved(random_model("dfine-tiny"), tmp_path)
    config = json.loads((folder / "config.json").read_text())
    backbone = config["backbone_config"]
    for key, change in [
        ("activation_function", "relu"),
        ("encode_proj_layers", [0]),
        ("eval_idx", 0),
        ("normalize_before", True),
        ("decoder_n_points", "four"),
        ("backbone_config.stem_strides", backbone | {"stem_strides": [2, 1, 1, 1, 1]}),
        ("backbone_config.out_indices", backbone | {"out_indices": [1, 2, 3]}),
    ]:
        (folder / "config.json").write_text(json.dumps(config | {key.split(".")[0]: change}))
        assert key in detr.error("predict", "--model", folder, photograph)
    (folder / "config.json").unlink()
    assert "save_pretrained" in detr.error("predict", "--model", folder / "model.safetensors", photograph)


def test_a_layout_model_finds_the_tables_for_extract(detr, few_tables, tmp_path):
    """Docling's has a class of this name among many. This one takes everything for a table, or for text."""
    model = random_model("rtdetr-tiny", names=["Text", "Table", "Picture"], num_queries=20)
    image = min(few_tables.glob("images/*"))
    for bias, count in [([-20, 20, -20], 1), ([20, -20, 20], 0)]:
        model.class_embed[-1].bias.data = torch.tensor(bias, dtype=torch.float32)
        model.bbox_embed[-1].layers[-1].bias.data = torch.tensor([0, 0, 9.0, 9.0])
        found = detr.json("extract", "--detector", saved(model, tmp_path), image, "--ocr=never")
        assert len(found["tables"]) == count
