"""detr_cpp's matcher, on each device."""

import numpy as np
import pytest
import torch
from detr_cpp import Error, HungarianMatcher, _padded, ops
from detr_cpp.ops import Costs
from safetensors.torch import load_file
from scipy.optimize import linear_sum_assignment

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def device(request):
    return request.param


def problem(counts, queries=30, device="cpu"):
    torch.manual_seed(sum(counts))
    outputs = {"pred_logits": torch.randn(len(counts), queries, 5), "pred_boxes": torch.rand(len(counts), queries, 4)}
    targets = [{"labels": torch.randint(4, [n]).to(device), "boxes": torch.rand(n, 4).to(device)} for n in counts]
    return {key: tensor.to(device).requires_grad_() for key, tensor in outputs.items()}, targets


def padded():
    torch.manual_seed(0)
    predictions = [torch.randn(2, 3, 20, 5), torch.rand(2, 3, 20, 4)]
    return [*predictions, torch.randint(5, [3, 6]), torch.rand(3, 6, 4), torch.tensor([6, 0, 2])]


@pytest.mark.parametrize("case", ["untrained", "trained", "one_empty", "more_targets_than_queries"])
def test_the_reference_cases(shared, case, device):
    file = shared("reference/matcher_and_loss.safetensors")
    known = {key.removeprefix(case + "."): tensor for key, tensor in load_file(file, device=device).items()}
    counts = known["target_counts"].tolist()
    targets = [
        {"labels": known["target_labels"][i, :n], "boxes": known["target_boxes"][i, :n]} for i, n in enumerate(counts)
    ]
    found = HungarianMatcher(1, 5, 2)({"pred_logits": known["logits"], "pred_boxes": known["boxes"]}, targets)
    for (queries, chosen), cost, count in zip(found, known["cost"].cpu().double().numpy(), counts, strict=True):
        expected = linear_sum_assignment(cost[:, :count])
        assert queries.tolist() == expected[0].tolist()
        assert cost[queries.numpy(), chosen.numpy()].sum() == pytest.approx(cost[expected].sum(), abs=1e-5)


@pytest.mark.parametrize("focal", [False, True])
@pytest.mark.parametrize("counts", [[3, 0, 45, 1], [0, 0], [30]])
def test_it_gives_what_transformers_matchers_give(counts, focal, device):
    losses = pytest.importorskip("transformers.loss.loss_deformable_detr")
    theirs = (losses.DeformableDetrHungarianMatcher if focal else losses.HungarianMatcher)(2, 5, 3)
    outputs, targets = problem(counts, device=device)
    renamed = [{"class_labels": target["labels"], "boxes": target["boxes"]} for target in targets]
    expected = theirs({**outputs, "logits": outputs["pred_logits"]}, renamed)
    found = HungarianMatcher(2, 5, 3, focal=focal)(outputs, targets)
    torch.testing.assert_close(found, expected)


@pytest.mark.parametrize("shape", [(4, 9, 9), (2, 3, 40, 7), (3, 5, 33), (2, 0, 3), (2, 3, 0), (0, 2, 2)])
def test_linear_sum_assignment_is_scipys(shape, device):
    cost = torch.rand(shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    found = ops.linear_sum_assignment(cost.to(device)).pairs()
    for pair, matrix in zip(found, cost.flatten(0, -3), strict=True):
        np.testing.assert_array_equal([index.numpy() for index in pair], linear_sum_assignment(matrix.numpy()))


def test_match_is_its_two_halves(device):
    given = [tensor.to(device) for tensor in padded()]
    given[0] = given[0].bfloat16()
    whole = ops.match(*given, Costs(focal=True), copies=2)
    halves = ops.linear_sum_assignment(ops.cost_matrix(*given, Costs(focal=True)), given[-1], copies=2)
    assert (whole.query_of_target >= 0).sum(-1).tolist() == [[12, 0, 4]] * 2
    assert sorted(whole.pairs()[2][1].tolist()) == [0, 0, 1, 1]
    assert whole.query_of_target.equal(halves.query_of_target)


def with_masks(counts, queries, size, device="cpu"):
    """Under transformers' names."""
    outputs, targets = problem(counts, queries, device)
    outputs["logits"] = outputs.pop("pred_logits")
    outputs["pred_masks"] = 4 * torch.randn(len(counts), queries, *size).to(device)
    for target, count in zip(targets, counts, strict=True):
        target["class_labels"], target["masks"] = target.pop("labels"), torch.rand(count, 31, 22).to(device) < 0.3
    return outputs, targets


@pytest.mark.parametrize("points", [1, 45, 380])
def test_mask_costs_are_transformers_and_their_total_scipys(points, device):
    losses = pytest.importorskip("transformers.loss.loss_rf_detr")
    torch.manual_seed(0)
    logits, wanted, counts = 4 * torch.randn(2, 3, 20, points), torch.rand(3, 25, points).round(), [25, 0, 4]
    cost = ops.mask_costs(logits.to(device), wanted.to(device), torch.tensor(counts, device=device), 2, 3)
    pairs = ops.linear_sum_assignment(cost, torch.tensor(counts, device=device)).pairs()
    for i, (own, masks, pair) in enumerate(zip(cost.cpu().flatten(0, 1), logits.flatten(0, 1), pairs, strict=True)):
        count = counts[i % 3]
        given = masks.double(), wanted[i % 3, :count].double()
        expected = 2 * losses.pair_wise_sigmoid_cross_entropy_loss(*given) + 3 * losses.pair_wise_dice_loss(*given)
        torch.testing.assert_close(own[:, :count], expected.float())
        assert not own[:, count:].any()
        best = expected.numpy()[linear_sum_assignment(expected.numpy())].sum()
        assert expected[pair].sum().item() == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize(
    ("counts", "queries", "groups", "size"),
    [
        ([3, 0, 45, 1], 90, 3, (12, 17)),
        ([5, 2], 100, 13, (8, 8)),  # as in evaluation, where one group is cut into as many
        ([0, 0], 20, 2, (5, 5)),
        ([4], 70, 1, (1, 9)),
        ([4], 70, 1, (9, 1)),
    ],
)
def test_the_mask_matcher_gives_what_transformers_gives(counts, queries, groups, size, device):
    losses = pytest.importorskip("transformers.loss.loss_rf_detr")
    outputs, targets = with_masks(counts, queries, size, device)
    outputs["pred_masks"][0, 1] = torch.nan  # that query is passed over
    outputs["pred_masks"] = outputs["pred_masks"].mT.contiguous().mT
    results = []
    for matcher in (ops.MaskMatcher, losses.RfDetrHungarianMatcher):
        torch.manual_seed(0)
        results.append((matcher(2, 1, 1, 4, 30, 50)(outputs, targets, groups), torch.rand(1, device=device)))
    torch.testing.assert_close(*results)


def test_wrong_masks_are_named():
    outputs, targets = with_masks([2, 3], 20, (5, 5))
    with pytest.raises(Error, match=r"image 1: expected masks \[3, height, width\], found \[2, 31, 22\]"):
        ops.MaskMatcher()(outputs, [targets[0], targets[1] | {"masks": targets[0]["masks"]}])
    with pytest.raises(Error, match=r"expected masks \[2, 20\] x height x width"):
        ops.MaskMatcher()(outputs | {"pred_masks": torch.rand(2, 19, 5, 5)}, targets)
    given = [torch.rand(2, 20, 5), torch.rand(2, 3, 5), torch.tensor([2, 3]), 5]
    for place, wrong, message in [
        (0, torch.rand(2, 20, 4), r"logits of shape \[2, 20, 5\]"),
        (1, torch.rand(2, 3), r"\[batch, targets, points\]"),
        (2, torch.tensor([2, 4]), "count of 4"),
        (3, -1, "0 or more"),
    ]:
        with pytest.raises(Error, match=message):
            ops.mask_costs(*given[:place], wrong, *given[place + 1 :])


def test_the_operations_can_be_traced():
    kernels, checks = torch.ops.detr_cpp, ("test_schema", "test_faketensor")
    torch.library.opcheck(kernels.cost_matrix, (*padded(), *Costs()), test_utils=checks)
    torch.library.opcheck(kernels.assign, (torch.rand(3, 9, 6), padded()[-1], 2), test_utils=checks)
    masks = torch.rand(2, 3, 9, 5), torch.rand(3, 6, 5), padded()[-1]
    torch.library.opcheck(kernels.mask_costs, (*masks, 5, 5), test_utils=checks)
    compiled = torch.compile(ops.match, backend="aot_eager", fullgraph=True)
    assert compiled(*padded())[0].equal(ops.match(*padded())[0])


@pytest.mark.parametrize(
    ("place", "wrong", "message"),
    [
        (0, torch.rand(20, 5), r"found \[20, 5\]"),
        (1, torch.rand(2, 3, 19, 4), r"boxes of shape \[2, 3, 20, 4\]"),
        (2, torch.full([3, 6], 5), "label 5"),
        (2, torch.zeros(3, 6), "int64 labels"),
        (4, torch.tensor([7, 0, 0]), "count of 7"),
        (5, Costs(-1), "0 or more"),
    ],
)
def test_a_wrong_argument_is_named(place, wrong, message):
    given = [*padded(), Costs()]
    given[place] = wrong
    with pytest.raises(Error, match=message):
        ops.match(*given)


def test_nan_is_an_error_as_in_scipy(device):
    outputs, targets = problem([2, 3], device=device)
    outputs["pred_boxes"].data[1, 4] = torch.nan
    with pytest.raises(ValueError, match="image 1 is NaN"):
        HungarianMatcher()(outputs, targets)


def test_the_self_test_passes_sound_kernels(device):
    assert _padded._agrees_with_cpu(torch.device(device))


def test_it_finds_each_targets_own_box_wherever_the_targets_lie(device):
    _, targets = problem([3, 1])
    boxes = torch.full((2, 6, 4), 0.01)
    boxes[0, [4, 0, 2]], boxes[1, 5] = targets[0]["boxes"], targets[1]["boxes"][0]
    outputs = {"logits": torch.zeros(2, 6, 4, device=device), "pred_boxes": boxes.to(device)}
    pairs = HungarianMatcher()(outputs, targets)
    assert [[side.tolist() for side in pair] for pair in pairs] == [[[0, 2, 4], [1, 2, 0]], [[5], [0]]]
    assert HungarianMatcher()({key: tensor[:0] for key, tensor in outputs.items()}, []) == []


def test_targets_of_any_type_are_padded(device):
    labels = [torch.tensor([2, 1], dtype=torch.int32), torch.tensor([]), torch.tensor([3])]
    boxes = [torch.rand(4, 2).double().T, torch.tensor([]), torch.rand(1, 4, requires_grad=True)]
    targets = [{"labels": own, "boxes": box} for own, box in zip(labels, boxes, strict=True)]
    outputs = {"logits": torch.randn(3, 70, 5, device=device), "pred_boxes": torch.rand(3, 70, 4, device=device)}
    found = ops.pad_targets(targets, outputs["logits"])
    assert (found.labels.tolist(), found.counts.tolist()) == ([[2, 1], [0, 0], [3, 0]], [2, 0, 1])
    assert found.boxes.flatten(0, 1)[[0, 1, 4]].cpu().equal(torch.cat([boxes[0].float(), boxes[2]]))
    assert not found.boxes.requires_grad
    torch.testing.assert_close(
        HungarianMatcher(1, 5, 2)(outputs, targets), ops.match(*outputs.values(), *found).pairs()
    )

    targets[2]["boxes"] = boxes[0]
    message = r"image 2: expected labels \[n\] and boxes \[n, 4\], found \[1\] and \[2, 4\]"
    with pytest.raises(Error, match=message):
        ops.pad_targets(targets, outputs["logits"])
    with pytest.raises(Error, match=message):
        HungarianMatcher()(outputs, targets)
    with pytest.raises(Error, match=r"logits \[2, Q, C\], found \[3, 70, 5\]"):
        HungarianMatcher()(outputs, targets[:2])
