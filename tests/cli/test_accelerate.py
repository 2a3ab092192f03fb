"""detr_cpp's matcher and operations within transformers' models."""

import copy
import os
import subprocess
import sys
from unittest import mock

import detr_cpp
import pytest
import torch
import transformers
from detr_cpp import ops
from hybrids import random_labels, random_model
from rf_detrs import random_rf_detr, with_masks
from transformers.loss.loss_deformable_detr import DeformableDetrHungarianMatcher
from transformers.loss.loss_for_object_detection import HungarianMatcher

PIXELS = torch.rand(3, 3, 96, 128, generator=torch.Generator().manual_seed(0))


def small_detr(**changes):
    backbone = transformers.ResNetConfig(layer_type="basic", depths=[1] * 4, hidden_sizes=[8] * 4, embedding_size=8)
    sizes = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 3, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    config = transformers.DetrConfig(
        backbone_config=backbone, num_queries=12, num_labels=3, init_std=0.3, **sizes, **changes
    )
    torch.manual_seed(0)
    return transformers.DetrForObjectDetection(config)


MODELS = {
    "detr": small_detr,
    "detr with every layer": lambda: small_detr(auxiliary_loss=True, eos_coefficient=0.4),
    "rt_detr": lambda: random_model("rtdetr-tiny", "rt_detr"),
    "rt_detr_v2": lambda: random_model("rtdetr-tiny"),
    "d_fine": lambda: random_model("dfine-tiny"),
    "rf_detr": lambda: random_rf_detr("tiny"),
    "rf_detr with one group and one layer": lambda: random_rf_detr("tiny", group_detr=1, auxiliary_loss=False),
}


def step(model, counts=(5, 0, 2)):
    model.zero_grad()
    torch.manual_seed(0)
    outputs = model(pixel_values=PIXELS, labels=with_masks(random_labels(counts)))
    (3 * outputs.loss).backward()
    return outputs, torch.cat(
        [x.grad.flatten() if x.grad is not None else 0 * x.detach().flatten() for x in model.parameters()]
    )


def assert_same_step(found, expected, tolerance=1e-4):
    assert found[0].loss.item() == pytest.approx(expected[0].loss.item(), rel=tolerance)
    assert (found[1] - expected[1]).norm() < tolerance * expected[1].norm()


@pytest.mark.parametrize("name", MODELS)
def test_losses_and_gradients_are_transformers(name):
    theirs = MODELS[name]()
    ours = copy.deepcopy(theirs)
    assert detr_cpp.accelerate(detr_cpp.accelerate(ours)) is ours
    ours = copy.deepcopy(ours)  # as a trainer's moving average is made
    assert ours.state_dict().keys() == theirs.state_dict().keys()
    for trains, counts in [(True, (5, 0, 2)), (True, (0, 0, 0)), (False, (1, 40, 2))]:
        with (
            mock.patch("torch.nn.functional.grid_sample", side_effect=AssertionError),
            mock.patch.object(ops, "set_loss", wraps=ops.set_loss) as set_loss,
        ):
            found = step(ours.train(trains), counts)
        expected = step(theirs.train(trains), counts)
        assert_same_step(found, expected)
        for kind in ["loss_bbox", "loss_giou", "loss_ce", "loss_vfl"]:
            mine, wanted = (
                sum(x.item() for key, x in out.loss_dict.items() if key.startswith(kind))
                for out, _ in (found, expected)
            )
            assert mine == pytest.approx(wanted, rel=1e-4)
        assert set_loss.called or not trains
    with torch.inference_mode():
        assert ours(pixel_values=PIXELS, labels=random_labels(counts)).loss.item() == pytest.approx(
            expected[0].loss.item(), rel=1e-4
        )


def test_with_masks_the_losses_and_gradients_are_transformers():
    theirs = random_rf_detr("seg-tiny")
    ours = copy.deepcopy(detr_cpp.accelerate(detr_cpp.accelerate(copy.deepcopy(theirs))))
    step(ours.train())  # here its own matcher runs too
    for trains, counts in [(True, (5, 0, 2)), (False, (1, 40, 2))]:
        with mock.patch("transformers.loss.loss_rf_detr.linear_sum_assignment", side_effect=AssertionError):
            found = step(ours.train(trains), counts)
        assert_same_step(found, step(theirs.train(trains), counts))
    expected = step(ours.train())
    with torch.autocast("cpu", torch.bfloat16):
        assert step(ours)[0].loss.item() == pytest.approx(expected[0].loss.item(), rel=0.15)
    theirs.loss_function = lambda *_: None
    with pytest.raises(detr_cpp.Error, match="own loss of masks"):
        detr_cpp.accelerate(theirs)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_with_masks_it_trains_compiled():
    model = detr_cpp.accelerate(random_rf_detr("seg-tiny").train())
    assert_same_step(step(torch.compile(model, backend="aot_eager")), step(model))


def test_they_are_also_the_newest_transformers():
    if "DETR_NEWEST" not in os.environ:
        pytest.skip("needs DETR_NEWEST, which ./run test sets")
    path = os.pathsep.join([os.environ["DETR_NEWEST"], *sys.path])
    run = subprocess.run(
        [sys.executable, __file__], env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.strip() != transformers.__version__


@pytest.mark.parametrize("name", ["detr", "rt_detr_v2"])
def test_a_loss_that_it_does_not_reproduce_is_refused(name):
    model = MODELS[name]().train()
    usual = model.loss_function

    def with_more_for_boxes(*given, **more):
        total, terms, layers = usual(*given, **more)
        return total + terms["loss_bbox"], terms, layers

    model.loss_function = with_more_for_boxes
    step(detr_cpp.accelerate(model), (0, 0, 0))  # without boxes the two agree
    with pytest.raises(detr_cpp.Error, match="own loss"):
        step(model)


def test_the_models_own_loss_runs_once_for_each_kind_of_batch():
    model, calls = MODELS["rt_detr_v2"](), []
    usual = model.loss_function
    model.loss_function = lambda *given, **more: calls.append(model.training) or usual(*given, **more)
    detr_cpp.accelerate(model)
    for trains in [False, False, True, True]:
        step(model.train(trains))
    assert calls == [False, True]


@pytest.mark.parametrize("name", ["detr with every layer", "rt_detr_v2", "d_fine", "rf_detr"])
def test_it_trains_under_autocast(name):
    model = detr_cpp.accelerate(MODELS[name]().train())
    expected = step(model)[0].loss.item()
    with torch.autocast("cpu", torch.bfloat16):
        outputs, gradients = step(model)
    assert outputs.loss.dtype == torch.float32
    assert outputs.loss.item() == pytest.approx(expected, rel=0.15)
    assert gradients.isfinite().all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["detr with every layer", *(pytest.param(name, marks=pytest.mark.slow) for name in list(MODELS)[2:])]
)
def test_it_trains_compiled(name):
    model = detr_cpp.accelerate(MODELS[name]().train())
    assert_same_step(step(torch.compile(model, backend="aot_eager")), step(model))


def test_what_it_cannot_do_is_refused():
    with pytest.raises(TypeError, match="found Linear"):
        detr_cpp.accelerate(torch.nn.Linear(1, 1))
    with pytest.raises(detr_cpp.Error, match="matcher_bbox_cost"):
        detr_cpp.accelerate(random_model("rtdetr-tiny", matcher_bbox_cost=1.0))
    targets = ops.pad_targets(random_labels([2]), PIXELS)
    predictions = {"logits": torch.zeros(1, 1, 5, 3), "boxes": torch.rand(1, 1, 5, 4)}
    with pytest.raises(ValueError, match="has label 3"):
        ops.set_loss(predictions, targets._replace(labels=targets.labels * 0 + 3), "rtdetr-r18")
    assert ops.set_loss(predictions | {"boxes": predictions["boxes"] * torch.nan}, targets).total.isnan()


@pytest.mark.parametrize("focal", [False, True])
def test_the_matcher_gives_scipys_pairs(focal):
    torch.manual_seed(0)
    outputs = {"logits": torch.randn(4, 20, 3), "pred_boxes": torch.rand(4, 20, 4)}
    targets = random_labels([5, 0, 30, 1])
    theirs = (DeformableDetrHungarianMatcher if focal else HungarianMatcher)(2, 5, 2)(outputs, targets)
    matcher = detr_cpp.HungarianMatcher(2, 5, 2, focal=focal)
    other_types = [{"labels": x["class_labels"].int(), "boxes": x["boxes"].double().T.contiguous().T} for x in targets]
    for given in (targets, other_types):
        torch.testing.assert_close(matcher(outputs, given), theirs)
    with pytest.raises(ValueError, match="image 2: expected labels"):
        matcher(outputs, [*targets[:2], targets[2] | {"boxes": torch.rand(29, 4)}, targets[3]])
    with pytest.raises(ValueError, match="image 0 is NaN"):
        matcher(outputs | {"logits": outputs["logits"] * torch.nan}, targets)


if __name__ == "__main__":  # with another transformers on the path
    for make in [*MODELS.values(), lambda: random_rf_detr("seg-tiny")]:
        model = make().train()
        assert_same_step(step(detr_cpp.accelerate(copy.deepcopy(model))), step(model))
    print(transformers.__version__)
