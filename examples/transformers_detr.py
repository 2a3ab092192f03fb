"""Trains transformers' DETR for a few steps with its own matcher and then with ours, and prints both losses."""

import torch
import transformers
from detr_cpp import HungarianMatcher
from transformers.loss import loss_for_object_detection


def use_our_matcher() -> None:
    """transformers makes a matcher for each loss, with other names for the weights."""
    loss_for_object_detection.HungarianMatcher = lambda class_cost, bbox_cost, giou_cost: HungarianMatcher(
        class_cost, bbox_cost, giou_cost
    )


def losses(steps: int = 20) -> list[float]:
    torch.manual_seed(0)
    backbone = transformers.ResNetConfig(depths=[1] * 4, hidden_sizes=[16, 16, 32, 32], out_features=["stage4"])
    config = transformers.DetrConfig(
        backbone_config=backbone, d_model=64, encoder_layers=1, decoder_layers=2, num_labels=3, auxiliary_loss=True
    )
    model = transformers.DetrForObjectDetection(config).train()
    optimizer = torch.optim.AdamW(model.parameters(), 3e-4)
    images = torch.rand(3, 3, 96, 96)
    labels = [{"class_labels": torch.randint(3, [n]), "boxes": 0.2 + 0.3 * torch.rand(n, 4)} for n in (5, 0, 12)]
    curve = []
    for _ in range(steps):
        loss = model(pixel_values=images, labels=labels).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        curve.append(loss.item())
    return curve


if __name__ == "__main__":
    theirs = losses()
    use_our_matcher()
    for pair in zip(theirs, losses(), strict=True):
        print(*pair)
