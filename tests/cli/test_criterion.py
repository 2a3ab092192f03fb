"""detr_cpp.ops.set_loss, which is Python round our kernels, gives what the C++ library's criteria do."""

import json
import subprocess
from pathlib import Path

import pytest
import torch
from detr_cpp import _criterion, _layer_losses, ops
from safetensors.torch import load_file, save_file

CONFIGS = Path(__file__).resolve().parents[2] / "configs"
ARCHITECTURES = {file.stem: json.loads(file.read_text()).get("architecture") for file in sorted(CONFIGS.glob("*.json"))}
RECIPES = {name: kind for name, kind in ARCHITECTURES.items() if kind in ("detr", "rtdetr", "dfine", "vit")}
WEIGHTS = ["loss.class_weight=0.7", "loss.l1_weight=3", "loss.giou_weight=.5"]
CASES = [
    *((recipe, []) for recipe in RECIPES),
    ("detr-r50", [*WEIGHTS, "loss.no_object_weight=0.3", "train.batch_size=2"]),
    ("rtdetr-r18", [*WEIGHTS, "loss.label=matchability"]),
    ("dfine-n", [*WEIGHTS, "loss.edge_weight=2", "loss.distillation_weight=0.5"]),
    *((name, [f"loss.as_transformers={how}"]) for name in ("rtdetr-r18", "dfine-n") for how in ("true", "5.27")),
]


def made_up_batch(kind, counts):
    """The targets, and the sets of predictions. The padding holds what no target may."""
    torch.manual_seed(0)
    images, most, counts = len(counts), max(counts), torch.tensor(counts)
    real = torch.arange(most) < counts[:, None]
    labels = torch.randint(4, (images, most)).where(real, 99)
    boxes = (0.1 + 0.5 * torch.rand(images, most, 4)).where(real[..., None], torch.nan)

    def predictions(layers, queries):
        found = {
            "logits": torch.randn(layers, images, queries, 5),
            "boxes": 1.1 * torch.rand(layers, images, queries, 4),
        }
        if kind == "dfine":
            found["edges"], found["rough"] = torch.randn(3, images, queries, 4 * 9), torch.rand(1, images, queries, 4)
            found["distances"] = torch.linspace(-1, 1, 9).pow(3).view(1, 1, 1, 9)
        return found

    sets = [predictions(5, 12)]
    if kind in ("rtdetr", "dfine") and most > 0:
        query = (2 * torch.arange(2 * most)).where(real.repeat(1, 2), -1)
        truth = {"labels": labels.repeat(1, 2), "wanted": boxes.repeat(1, 2, 1), "query": query}
        sets.append(predictions(4, 4 * most) | truth | {"copies": torch.tensor(2)})
    return ops.Targets(labels, boxes, counts), sets


def by_name(sets):
    return {f"{i}/{key}": tensor for i, one in enumerate(sets) for key, tensor in one.items()}


def from_python(targets, sets, recipe, settings, set_loss=ops.set_loss):
    trained = {key: x.requires_grad_() for key, x in by_name(sets).items() if key[2:] in ("logits", "boxes", "edges")}
    total, terms = set_loss(sets[0], targets, recipe, settings, denoising=sets[1] if sets[1:] else None)
    torch.testing.assert_close(total, sum(terms.values()))
    return terms | dict(zip(trained, torch.autograd.grad(total, list(trained.values())), strict=True))


def from_cpp(detr, folder, targets, sets, recipe, settings):
    save_file(by_name(sets) | targets._asdict(), folder / "in")
    subprocess.run([detr.program + "_criterion_probe", folder / "in", folder / "out", recipe, *settings], check=True)
    return load_file(folder / "out")


@pytest.mark.parametrize(("recipe", "settings"), CASES, ids=str)
def test_losses_and_gradients_are_the_librarys(detr, tmp_path, monkeypatch, recipe, settings):
    def as_on_a_gpu(logits, boxes, pairing, label):
        return _layer_losses._losses_in_torch(logits, boxes, pairing, _layer_losses.LABEL_LOSSES[label])

    for counts in ([5, 0, 14], [0, 0]):
        given = (*made_up_batch(RECIPES[recipe], counts), recipe, settings)
        expected = from_cpp(detr, tmp_path, *given)
        for layer_losses in (_layer_losses.layer_losses, as_on_a_gpu):
            monkeypatch.setattr(_criterion, "layer_losses", layer_losses)
            torch.testing.assert_close(from_python(*given), expected, rtol=1e-4, atol=1e-6)


def test_a_recipe_may_be_a_file(detr, tmp_path):
    file = tmp_path / "my recipe.json"
    file.write_text(json.dumps({"architecture": "dfine", "loss": {"l1_weight": 1, "edge_weight": 3}}))
    given = (*made_up_batch("dfine", [3, 2]), str(file), ["loss.edge_weight=2"])
    expected = from_cpp(detr, tmp_path, *given)
    torch.testing.assert_close(from_python(*given), expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("recipe", ["detr-r50", "rtdetr-r18", "dfine-n"])
def test_autocast_changes_nothing(recipe):
    given = (*made_up_batch(RECIPES[recipe], [5, 0, 2]), recipe, [])
    expected = from_python(*given)
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(from_python(*given), expected, rtol=0, atol=0)


@pytest.mark.filterwarnings("ignore")
def test_it_compiles_whole():
    compiled = torch.compile(ops.set_loss, fullgraph=True, backend="aot_eager")
    for recipe, settings in [("detr-r50", []), ("rtdetr-r18", ["loss.as_transformers=true"]), ("dfine-n", [])]:
        given = (*made_up_batch(RECIPES[recipe], [5, 0, 2]), recipe, settings)
        torch.testing.assert_close(from_python(*given, compiled), from_python(*given))
