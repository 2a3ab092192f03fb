"""Times Table Transformer's training step in transformers, on the batch that `detr bench step` makes up."""

import argparse
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import torch
import transformers
from PIL import Image

HEIGHT, WIDTH, ROWS, COLUMNS = 560, 1000, 15, 5
MARGIN = 10
CLASSES = [
    "table",
    "table column",
    "table row",
    "table column header",
    "table projected row header",
    "table spanning cell",
]

Batch = dict[str, Any]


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


def made_up_batch(device: torch.device, size: int) -> Batch:
    return {
        "pixel_values": torch.randn(size, 3, HEIGHT, WIDTH, device=device).contiguous(
            memory_format=torch.channels_last
        ),
        "pixel_mask": torch.ones(size, HEIGHT, WIDTH, dtype=torch.long, device=device),
        "labels": [table_targets(device) for _ in range(size)],
    }


def read_table(file: Path) -> tuple[Image.Image, dict[str, torch.Tensor]]:
    """Cropped and scaled as the recipe does on average."""
    objects = ElementTree.parse(file).findall("object")
    tags = ["xmin", "ymin", "xmax", "ymax"]
    corners = torch.tensor([[float(entry.findtext(f"bndbox/{tag}", "")) for tag in tags] for entry in objects])
    first, last = corners[:, :2].amin(0) - MARGIN, corners[:, 2:].amax(0) + MARGIN
    image = (
        Image.open(file.parents[1] / f"images/{file.stem}.jpg").convert("RGB").crop([*first.tolist(), *last.tolist()])
    )
    image = image.resize([round(side * WIDTH / max(image.size)) for side in image.size])
    low, high = ((corners.view(-1, 2, 2) - first) / (last - first)).unbind(1)
    labels = torch.tensor([CLASSES.index(entry.findtext("name", "")) for entry in objects])
    return image, {"class_labels": labels, "boxes": torch.cat([(low + high) / 2, high - low], 1)}


def real_batches(data: Path, size: int) -> Iterator[Batch]:
    """Of like shape, as ours are, though the original pairs images at random and so pads more."""
    tables = sorted(
        map(read_table, sorted(data.glob("train/*.xml"))), key=lambda table: table[0].width / table[0].height
    )
    for first in range(0, len(tables), size):
        images, labels = zip(*tables[first : first + size], strict=True)
        mask = torch.zeros(len(images), max(i.height for i in images), max(i.width for i in images), dtype=torch.long)
        pixels = torch.zeros(*mask.shape, 3)
        for i, image in enumerate(images):
            pixels[i, : image.height, : image.width] = torch.tensor(np.array(image)) / 58 - 2
            mask[i, : image.height, : image.width] = 1
        yield {"pixel_values": pixels.permute(0, 3, 1, 2), "pixel_mask": mask, "labels": list(labels)}


def make_step(device: torch.device, compiled: bool) -> Callable[[Batch], torch.Tensor]:
    """The images are on the device and normalised already, which spares the peer work that we time."""
    torch.manual_seed(0)
    model = make_model(device)
    if compiled:
        model.get_submodule("model").compile()  # the loss calls SciPy, which cannot be compiled
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trained, lr=5e-6, weight_decay=1e-4, fused=True)

    def step(batch: Batch) -> torch.Tensor:
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss: torch.Tensor = model(**batch).loss
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(trained, 0.1)
        optimizer.step()
        return loss.detach()

    return step


def seconds_a_step(step: Callable[[Batch], torch.Tensor], batch: Batch, seconds: float) -> float:
    first, *_ = [step(batch).item() for _ in range(3)]
    start = time.perf_counter()
    losses: list[torch.Tensor] = []
    while len(losses) < 3 or time.perf_counter() - start < seconds:
        losses.append(step(batch))
    mean = torch.stack(losses).mean().item()
    if not mean < first:
        sys.exit(f"error: transformers did not learn its batch: the loss went from {first} to {mean}.")
    return (time.perf_counter() - start) / len(losses)


def images_a_second(step: Callable[[Batch], torch.Tensor], batches: Iterator[Batch]) -> float:
    images, seconds = 0, 0.0
    for batch in batches:
        start = time.perf_counter()
        if not step(batch).isfinite():
            sys.exit("error: transformers' loss is not finite.")
        seconds += time.perf_counter() - start
        images += len(batch["labels"])
    return images / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--batch", type=int, nargs="+", default=[2])
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--data", type=Path, help="on the CPU, train for an epoch on these tables instead")
    options = parser.parse_args()
    if options.data:
        rate = images_a_second(make_step(options.device, options.compile), real_batches(options.data, options.batch[0]))
        print(json.dumps({"images_per_second": rate}))
        return
    for batch in options.batch:
        seconds = seconds_a_step(
            make_step(options.device, options.compile), made_up_batch(options.device, batch), options.seconds
        )
        variant = f"transformers {transformers.__version__}, {'compiled' if options.compile else 'eager'}"
        row = {"variant": variant, "batch": batch, "ms": round(1e3 * seconds, 2), "images/s": round(batch / seconds, 1)}
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
