"""detr_cpp's operations, on each device. tests/cli/test_accelerate.py compares them with transformers."""

import subprocess
import sys

import pytest
import torch
from detr_cpp import Error, _deformable, _operations, ops

TARGETS = [
    {
        "labels": torch.tensor([0, 2, 2]),
        "boxes": torch.tensor([[0.3, 0.3, 0.2, 0.1], [0.6, 0.5, 0.4, 0.4], [0.5, 0.7, 0.1, 0.3]]),
    },
    {"labels": torch.tensor([1]), "boxes": torch.tensor([[0.5, 0.5, 0.6, 0.2]])},
]


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


@pytest.mark.filterwarnings("ignore")
def test_the_operations_compile_whole(device):
    torch.manual_seed(0)
    shapes = [(2, 16, 2, 4), (2, 7, 2, 3, 2), (2, 7, 2, 3)]
    inputs = [torch.rand(shape) for shape in shapes]

    def loss(value, locations, weights, targets):
        sampled = ops.deformable_attention(value, [(3, 4), (2, 2)], locations, weights, [2, 1])[None]
        return ops.set_loss(
            {"logits": sampled[..., 4:], "boxes": sampled[..., :4].sigmoid()}, targets, "rtdetr-r18"
        ).total

    def results(function, place):
        leaves = [x.to(place).detach().requires_grad_() for x in inputs]
        total = function(*leaves, ops.pad_targets(TARGETS, leaves[0]))
        return [x.cpu() for x in (total, *torch.autograd.grad(total, leaves))]

    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(results(compiled, device), results(loss, "cpu"), rtol=1e-4, atol=1e-5)


@pytest.mark.filterwarnings("ignore")
def test_two_recipes_compile_in_one_function():
    torch.manual_seed(0)
    predictions = {"logits": torch.randn(2, 2, 7, 4), "boxes": torch.rand(2, 2, 7, 4)}

    def losses(targets):
        recipes = [("detr-r50", []), ("rtdetr-r18", []), ("rtdetr-r18", ["loss.giou_weight=1"])]
        return [ops.set_loss(predictions, targets, *recipe) for recipe in recipes]

    targets = ops.pad_targets(TARGETS, predictions["logits"])
    torch.testing.assert_close(torch.compile(losses, fullgraph=True, backend="aot_eager")(targets), losses(targets))


def sampling_inputs(levels, queries=7):
    torch.manual_seed(0)
    shapes, points = [(3, 4), (2, 5), (1, 1)] * levels, [2, 1, 3] * levels
    value, weights = torch.randn(2, 23 * levels, 2, 5), torch.randn(2, queries, 2, 6 * levels)
    return value, shapes, 1.4 * torch.rand(*weights.shape, 2) - 0.2, weights, points


@pytest.mark.parametrize(("levels", "queries"), [(1, 7), (3, 7), (1, 0)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.bfloat16, 2e-2)])
def test_deformable_attention_is_grid_samples(levels, queries, dtype, tolerance, device):
    """float64 has no kernel, and nor have nine levels."""
    value, shapes, locations, weights, points = sampling_inputs(levels, queries)

    def results(wide):
        leaves = [x.to(dtype).to(device, wide).mT.contiguous().mT.requires_grad_() for x in (value, locations, weights)]
        sampled = ops.deformable_attention(leaves[0], shapes, *leaves[1:], points)
        grad = torch.arange(sampled.numel()).view(sampled.shape) % 5 - 2
        return [sampled, *torch.autograd.grad(sampled, leaves, grad.to(sampled))]

    expected = [x.to(dtype) for x in results(torch.float64)]
    torch.testing.assert_close(results(dtype), expected, rtol=tolerance, atol=tolerance)


def test_deformable_attention_refuses_what_it_cannot_do():
    value, shapes, locations, weights, points = sampling_inputs(1)
    for dtype in (torch.float32, torch.float64):
        with pytest.raises(Error, match=r"value \[B, 23, heads, channels\], found .* \[2, 22, 2, 5\]"):
            ops.deformable_attention(value[:, 1:].to(dtype), shapes, locations, weights, points)
        with pytest.raises(Error, match=r"weights \[2, Q, 2, 6\]"):
            ops.deformable_attention(value.to(dtype), shapes, locations[:, :, 1:], weights[:, :, 1:], points)
    sampled = ops.deformable_attention(value.requires_grad_(), shapes, locations, weights, points)
    (gradient,) = torch.autograd.grad(sampled.square().sum(), value, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        gradient.sum().backward()


def test_the_self_test_passes_sound_kernels(device):
    assert _deformable._agrees_with_cpu(torch.device(device))


@pytest.mark.filterwarnings("ignore")
def test_a_device_is_tried_outside_what_is_compiled():
    passes = _operations.self_tested(_deformable._agrees_with_cpu, "it is slower")
    compiled = torch.compile(lambda x: x + passes(x.device), fullgraph=True, backend="aot_eager")
    assert compiled(torch.zeros(())) == 1


def test_a_device_whose_kernels_fail_gets_one_warning():
    def absent(device):
        raise NotImplementedError

    for check, reason in [(absent, "has no kernels"), (lambda _: False, "disagree")]:
        passes = _operations.self_tested(check, "it is slower")
        with pytest.warns(UserWarning, match=f"on cuda:1, it is slower, because .*{reason}") as caught:
            assert [passes(torch.device("cuda:1")) for _ in range(2)] == [False, False]
        assert len(caught) == 1


@pytest.mark.parametrize(
    ("recipe", "settings", "message"),
    [
        ("rtdetr-r19", [], "no such file or built-in recipe. The built-in ones are: detector, "),
        ("table", [], 'one of detr, rtdetr, dfine, rfdetr, vit, found "axial"'),
        ("detr-r50", ["loss.giou=1"], 'no setting "loss.giou". Those of its loss are: .*giou_weight'),
        ("detr-r50", ["giou_weight=1"], "expected a setting such as"),
        ("detr-r50", ["loss.l1_weight=-1"], "a number from 0 to 1000, found -1"),
        ("detr-r50", ["loss.auxiliary=1"], "false or true, found 1"),
        ("rtdetr-r18", ["loss.label=focal"], '"varifocal" or "matchability", found "focal"'),
        ("dfine-n", [], "to have .*'edges'"),
    ],
)
def test_a_wrong_recipe_is_named(recipe, settings, message):
    predictions = {"logits": torch.zeros(1, 2, 5, 4), "boxes": torch.rand(1, 2, 5, 4)}
    with pytest.raises(Error, match=message):
        ops.set_loss(predictions, ops.pad_targets(TARGETS, predictions["logits"]), recipe, settings)


@pytest.mark.parametrize(
    "use", ["import detr_cpp.ops", "from detr_cpp import HungarianMatcher", "import detr_cpp; detr_cpp.accelerate(0)"]
)
@pytest.mark.parametrize(
    ("stand_in", "remedy"),
    [
        ("None", "not installed.\nRun: pip install torch"),
        ("types.SimpleNamespace(__version__='2.9.1+cpu')", "found 2.9.1+cpu.\nRun: pip install --upgrade torch"),
    ],
)
def test_it_says_which_torch_to_install(use, stand_in, remedy):
    script = f"import sys, types; sys.modules['torch'] = {stand_in}; {use}"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert run.stderr.strip().endswith(remedy)
