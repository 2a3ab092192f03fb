"""Times Table Transformer's training step in transformers, on the batch that `detr bench step` makes up."""

import argparse
import json
import sys
import time
from collections.abc import Callable

import torch
import transformers

HEIGHT, WIDTH, ROWS, COLUMNS = 560, 1000, 15, 5


def table_targets(device: torch.device) -> dict[str, torch.Tensor]:
    boxes = [[0.5, 0.5, 0.9, 0.9], [0.5, 0.05 + 0.45 / ROWS, 0.9, 0.9 / ROWS]]
    boxes += [[0.05 + 0.9 * (i + 0.5) / COLUMNS, 0.5, 0.9 / COLUMNS, 0.9] for i in range(COLUMNS)]
    boxes += [[0.5, 0.05 + 0.9 * (i + 0.5) / ROWS, 0.9, 0.9 / ROWS] for i in range(ROWS)]
    labels = [0, 3] + [1] * COLUMNS + [2] * ROWS
    return {"class_labels": torch.tensor(labels, device=device), "boxes": torch.tensor(boxes, device=device)}


def make_model(device: torch.device) -> torch.nn.Module:
    """The recipe of configs/tatr-structure.json, with the same layers frozen."""
    backbone = transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], out_features=["stage4"]
    )
    config = transformers.TableTransformerConfig(
        backbone_config=backbone, num_queries=125, num_labels=6, attention_dropout=0.1, activation_dropout=0.1
    )
    config.eos_coefficient = 0.4
    model: torch.nn.Module = transformers.TableTransformerForObjectDetection(config)
    for name, parameter in model.named_parameters():
        parameter.requires_grad_("embedder" not in name and "stages.0" not in name)
    model.to(device)
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
    return model.train()


def make_step(device: torch.device, batch: int, compiled: bool) -> Callable[[], torch.Tensor]:
    """The images are on the device and normalised already, which spares the peer work that we time."""
    torch.manual_seed(0)
    model = make_model(device)
    if compiled:
        model.get_submodule("model").compile()  # the loss calls SciPy, which cannot be compiled
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=5e-6, weight_decay=1e-4, fused=True)
    images = torch.randn(batch, 3, HEIGHT, WIDTH, device=device).contiguous(memory_format=torch.channels_last)
    mask = torch.ones(batch, HEIGHT, WIDTH, dtype=torch.long, device=device)
    targets = [table_targets(device) for _ in range(batch)]

    def step() -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss: torch.Tensor = model(pixel_values=images, pixel_mask=mask, labels=targets).loss
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(trained, 0.1)
        optimizer.step()
        return loss.detach()

    return step


def seconds_a_step(step: Callable[[], torch.Tensor], seconds: float) -> float:
    first = [step().item() for _ in range(3)][0]
    start, losses = time.perf_counter(), []
    while len(losses) < 3 or time.perf_counter() - start < seconds:
        losses.append(step())
    mean = torch.stack(losses).mean().item()
    if not mean < first:
        sys.exit(f"error: transformers did not learn its batch: the loss went from {first} to {mean}.")
    return (time.perf_counter() - start) / len(losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--batch", type=int, nargs="+", default=[2])
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    for batch in options.batch:
        seconds = seconds_a_step(make_step(options.device, batch, options.compile), options.seconds)
        variant = f"transformers {transformers.__version__}, {'compiled' if options.compile else 'eager'}"
        row = {"variant": variant, "batch": batch, "ms": round(1e3 * seconds, 2), "images/s": round(batch / seconds, 1)}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
