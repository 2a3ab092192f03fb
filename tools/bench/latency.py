#!/usr/bin/env python3
"""Times one image through a model, beside ONNX Runtime and OpenVINO on our own export, with the same threads.

Ours is a whole `Detector.predict`, and the peers' only the network. Each result is first checked against libtorch's.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import detr_cpp
import numpy as np
import onnxruntime
import openvino
import torch
from PIL import Image

Boxes = Callable[[], Any]


def corners_of(boxes: Any, image: Any) -> Any:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2]) * (image.shape[1::-1] * 2)


def contenders(model: str, file: Path, image: Any, threads: int) -> dict[str, Boxes]:
    ours, exported = detr_cpp.Detector(model, "cpu"), detr_cpp.Detector(file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file, options)
    steps = json.loads(session.get_modelmeta().custom_metadata_map["preprocessing"])
    values = ((ours.prepare(image) / 255 - steps["mean"]) / steps["deviation"]).transpose(2, 0, 1)[None]
    values = np.ascontiguousarray(values, np.float32)

    def in_openvino(precision: str) -> Boxes:
        core = openvino.Core()
        network = core.read_model(file)
        network.reshape(list(values.shape))
        settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
        compiled = core.compile_model(network, "CPU", settings)
        return lambda: corners_of(compiled([values])[1][0], image)

    return {
        "ours": lambda: ours.predict(image, 0).boxes,
        "ours, from the .onnx file": lambda: exported.predict(image, 0).boxes,
        "ONNX Runtime": lambda: corners_of(session.run(None, {"pixel_values": values})[1][0], image),
        "OpenVINO": in_openvino("f32"),
    }


def milliseconds(work: Boxes, seconds: float) -> float:
    time.sleep(0.5)  # until the threads of the one before have stopped spinning
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def untrained(detr: str, recipe: str, folder: Path) -> tuple[str, Path]:
    """A recipe's model after one step, and one of its images."""
    data, run = folder / "data", folder / "run"
    train = ["train", "--config", recipe, "--data", data, "--out", run, "--steps=1", "--set=train.batch_size=2"]
    for command in [["data", "synth", "--out", data, "--count=10"], train]:
        subprocess.run([detr, *map(str, command)], check=True, capture_output=True)
    return str(run), min(data.glob("images/*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=["rtdetr-r18", "dfine-n", "detector", "tatr-structure", "table"])
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=2)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    print(f"Milliseconds an image, on {args.threads} threads")
    for recipe in args.recipes:
        with TemporaryDirectory() as temporary:
            model, file = untrained(args.detr, recipe, Path(temporary))
            image = np.asarray(Image.open(file).convert("RGB"))
            detr_cpp.Detector(model).export_onnx(Path(temporary) / "model.onnx")
            works = contenders(model, Path(temporary) / "model.onnx", image, args.threads)
            expected, size = works["ours"]()[:10], image.shape[1::-1] * 2
            for name, work in works.items():
                apart = np.abs(expected.clip(0, size)[:, None] - work().clip(0, size)[None]).max(2).min(1)
                if not np.median(apart) < 0.5:
                    raise SystemExit(f"{recipe}: the boxes of {name} are {np.median(apart):.1f} pixels from ours")
            times = [f"{name} {milliseconds(work, args.seconds):.1f}" for name, work in works.items()]
            print(f"{recipe}: {'; '.join(times)}", flush=True)


if __name__ == "__main__":
    main()
