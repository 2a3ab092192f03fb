"""detr_cpp's operations, on each device. tests/cli/test_accelerate.py compares them with transformers."""

import detr_cpp
import pytest
import torch
from detr_cpp import ops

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


def test_the_matcher_finds_each_targets_own_box(device):
    boxes = torch.full((2, 6, 4), 0.01)
    boxes[0, [4, 0, 2]], boxes[1, 5] = TARGETS[0]["boxes"], TARGETS[1]["boxes"][0]
    pairs = detr_cpp.HungarianMatcher()(
        {"logits": torch.zeros(2, 6, 4, device=device), "pred_boxes": boxes.to(device)}, TARGETS
    )
    assert [[side.tolist() for side in pair] for pair in pairs] == [[[0, 2, 4], [1, 2, 0]], [[5], [0]]]
