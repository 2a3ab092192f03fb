"""Times a recipe's training step in transformers, on real tables or on `detr bench step`'s batch."""

import argparse
import json
import subprocess
import sys
import tempfile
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
SQUARE = 640  # the side of RT-DETR's and D-FINE's images
SIDES = {"rfdetr-n": 384, "rfdetr-s": 512, "rfdetr-seg-n": 312}
CLASSES = [
    "table",
    "table column",
    "table row",
    "table column header",
    "table projected row header",
    "table spanning cell",
]

Batch = dict[str, Any]


def side_of(recipe: str) -> int:
    """Of the square that its images are stretched to, or 0."""
    return 0 if recipe == "tatr-structure" else SIDES.get(recipe, SQUARE)


def has_masks(recipe: str) -> bool:
    return "-seg-" in recipe


def with_masks(batch: Batch) -> Batch:
    """Each fills its box."""
    side = batch["pixel_values"].shape[-1]
    for target in batch["labels"]:
        centres = (torch.arange(side, device=target["boxes"].device) + 0.5) / side
        x, y, width, height = target["boxes"].T[..., None, None]
        target["masks"] = ((2 * (centres - x).abs() < width) & (2 * (centres[:, None] - y).abs() < height)).float()
    return batch


def table_targets(device: torch.device) -> dict[str, torch.Tensor]:
    boxes = [[0.5, 0.5, 0.9, 0.9], [0.5, 0.05 + 0.45 / ROWS, 0.9, 0.9 / ROWS]]
    boxes += [[0.05 + 0.9 * (i + 0.5) / COLUMNS, 0.5, 0.9 / COLUMNS, 0.9] for i in range(COLUMNS)]
    boxes += [[0.5, 0.05 + 0.9 * (i + 0.5) / ROWS, 0.9, 0.9 / ROWS] for i in range(ROWS)]
    labels = [0, 3] + [1] * COLUMNS + [2] * ROWS
    return {"class_labels": torch.tensor(labels, device=device), "boxes": torch.tensor(boxes, device=device)}


def table_transformer() -> torch.nn.Module:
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
    return model


def exported(recipe: str, detr: Path) -> torch.nn.Module:
    """Our recipe's own first weights, so that both sides train the same model."""
    with tempfile.TemporaryDirectory() as folder:
        one_step = ["--steps=1", "--device=cpu", "--set=train.batch_size=1", "--set=train.max_validation_images=1"]
        one_step += ["--set=model.masks=false"] if has_masks(recipe) else []  # tables have none: that head starts anew
        for command in [
            ["data", "synth", "--out", "data", "--count=20"],
            ["train", "--config", recipe, "--data", "data", "--out", "run", *one_step],
            ["export", "--model", "run", "--to", "hf", "--out", "hf"],
        ]:
            subprocess.run([detr.resolve(), *command], cwd=folder, check=True, capture_output=True)
        kind = transformers.AutoModelForObjectDetection
        if has_masks(recipe):
            kind = transformers.AutoModelForInstanceSegmentation
        model: torch.nn.Module = kind.from_pretrained(Path(folder) / "hf")
    return model


def make_model(options: argparse.Namespace) -> torch.nn.Module:
    model = exported(options.config, options.detr) if side_of(options.config) else table_transformer()
    model.to(options.device)
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d):
            module.weight.data = module.weight.data.contiguous(memory_format=torch.channels_last)
    return model.train()


def made_up_batch(device: torch.device, size: int, square: int) -> Batch:
    shape = (square, square) if square else (HEIGHT, WIDTH)
    return {
        "pixel_values": torch.randn(size, 3, *shape, device=device).contiguous(memory_format=torch.channels_last),
        "pixel_mask": torch.ones(size, *shape, dtype=torch.long, device=device),
        "labels": [table_targets(device) for _ in range(size)],
    }


def read_table(file: Path, image_file: Path, square: int) -> tuple[Image.Image, dict[str, torch.Tensor]]:
    """Cropped and scaled as the recipe does on average."""
    objects = ElementTree.parse(file).findall("object")
    tags = ["xmin", "ymin", "xmax", "ymax"]
    corners = torch.tensor([[float(entry.findtext(f"bndbox/{tag}", "")) for tag in tags] for entry in objects])
    first, last = corners[:, :2].amin(0) - MARGIN, corners[:, 2:].amax(0) + MARGIN
    image = Image.open(image_file).convert("RGB").crop([*first.tolist(), *last.tolist()])
    image = image.resize([square or round(side * WIDTH / max(image.size)) for side in image.size])
    low, high = ((corners.view(-1, 2, 2) - first) / (last - first)).unbind(1)
    labels = torch.tensor([CLASSES.index(entry.findtext("name", "")) for entry in objects])
    return image, {"class_labels": labels, "boxes": torch.cat([(low + high) / 2, high - low], 1)}


def real_batches(data: Path, count: int | None, size: int, device: torch.device, square: int) -> Iterator[Batch]:
    """Of like shape, as ours are, though the original pairs images at random and so pads more."""
    files = sorted(data.glob("train/*.xml"))[:count]
    images_by_name = {image.stem: image for image in data.glob("images/*")}
    tables = [read_table(file, images_by_name[file.stem], square) for file in files]
    tables.sort(key=lambda table: table[0].width / table[0].height)
    for first in range(0, len(tables), size):
        images, labels = zip(*tables[first : first + size], strict=True)
        mask = torch.zeros(len(images), max(i.height for i in images), max(i.width for i in images), dtype=torch.long)
        pixels = torch.zeros(*mask.shape, 3)
        for i, image in enumerate(images):
            pixels[i, : image.height, : image.width] = torch.tensor(np.array(image)) / 58 - 2
            mask[i, : image.height, : image.width] = 1
        yield {
            "pixel_values": pixels.permute(0, 3, 1, 2).to(device),
            "pixel_mask": mask.to(device),
            "labels": [{key: tensor.to(device) for key, tensor in label.items()} for label in labels],
        }


def make_step(options: argparse.Namespace) -> Callable[[Batch], torch.Tensor]:
    """The images are on the device and normalised already, which spares the peer work that we time."""
    torch.manual_seed(0)
    device, mode = options.device, options.compile
    many_shapes = options.data is not None and not side_of(options.config)
    model = make_model(options)
    if mode:
        # Not the loss, which calls SciPy.
        model.get_submodule("model.model" if has_masks(options.config) else "model").compile(mode=mode)
        if has_masks(options.config):
            segmenter: Any = model
            segmenter.segmentation_head = torch.compile(segmenter.segmentation_head, mode=mode)
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    rate = 1e-4 if options.config.startswith("rfdetr") else 5e-6  # as in `detr bench step`
    optimizer = torch.optim.AdamW(trained, lr=rate, weight_decay=1e-4, fused=True)

    def step(batch: Batch) -> torch.Tensor:
        optimizer.zero_grad()
        if mode and many_shapes:
            # Spares it a first compilation for the first shape alone.
            torch._dynamo.maybe_mark_dynamic(batch["pixel_values"], [2, 3])
            torch._dynamo.maybe_mark_dynamic(batch["pixel_mask"], [1, 2])
        with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
            loss: torch.Tensor = model(**batch).loss
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(trained, 0.1)
        optimizer.step()
        return loss.detach()

    return step


def wait_for_turn(wait: bool) -> None:
    if wait:
        input("Warmed up. Press Enter to time.\n")


def seconds_a_step(step: Callable[[Batch], torch.Tensor], batch: Batch, seconds: float, wait: bool) -> float:
    def seeded_step() -> torch.Tensor:
        torch.manual_seed(0)  # or the denoising's noise would hide what so few steps learn
        return step(batch)

    first, *_ = [seeded_step().item() for _ in range(3)]
    wait_for_turn(wait)
    start = time.perf_counter()
    losses: list[torch.Tensor] = []
    while len(losses) < 3 or time.perf_counter() - start < seconds:
        losses.append(seeded_step())
    mean = torch.stack(losses).mean().item()
    if not mean < first:
        sys.exit(f"error: transformers did not learn its batch: the loss went from {first} to {mean}.")
    return (time.perf_counter() - start) / len(losses)


def images_a_second(step: Callable[[Batch], torch.Tensor], batches: list[Batch]) -> float:
    start = time.perf_counter()
    if not torch.stack([step(batch) for batch in batches]).isfinite().all():
        sys.exit("error: transformers' loss is not finite.")
    return sum(len(batch["labels"]) for batch in batches) / (time.perf_counter() - start)


def measure(options: argparse.Namespace, size: int) -> float:
    step = make_step(options)
    side = side_of(options.config)
    complete: Callable[[Batch], Batch] = with_masks if has_masks(options.config) else dict
    if not options.data:
        batch = complete(made_up_batch(options.device, size, side))
        return size / seconds_a_step(step, batch, options.seconds, options.wait)
    batches = list(map(complete, real_batches(options.data, options.tables, size, options.device, side)))
    # cuDNN plans for each new shape, which a long run would not notice.
    if options.compile or options.device.type == "cuda":
        images_a_second(step, batches)
    wait_for_turn(options.wait)
    return images_a_second(step, batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="tatr-structure", help="or a recipe of RF-DETR, RT-DETR or D-FINE")
    parser.add_argument("--detr", type=Path, default=Path("build/bin/detr"), help="the program, which makes those")
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--batch", type=int, nargs="+", default=[2])
    parser.add_argument("--compile", nargs="?", const="default", metavar="MODE", help="a mode of torch.compile")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--data", type=Path, help="time an epoch on these tables instead")
    parser.add_argument("--tables", type=int, help="take only so many of them")
    parser.add_argument("--wait", action="store_true", help="after warming up, wait for a line of input")
    options = parser.parse_args()
    variant = (
        f"transformers {transformers.__version__}, {f'compiled, {options.compile}' if options.compile else 'eager'}"
    )
    for size in options.batch:
        rate = measure(options, size)
        row = {
            "name": options.config,
            "variant": variant,
            "data": "tables" if options.data else "made up",
            "batch": size,
        }
        print(json.dumps(row | {"ms": round(1e3 * size / rate, 2), "images_per_second": round(rate, 3)}), flush=True)


if __name__ == "__main__":
    main()
