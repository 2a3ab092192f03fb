"""The steps that ask whether the GPU gives right answers."""

import functools
import json
import math
import shutil
import socket
import sys
from pathlib import Path
from typing import Any

from steps import ROOT, Action, Part, Step

GPU_TESTS = "*gpu*:*Gpu*"
REHEARSED_TESTS = "Agreement.*:Graphs.*:Meeting*"

# Under the sanitizer a kernel is a hundred times slower.
SANITIZED_TESTS = [
    "*FusedMlp*/gpu",
    "*LinearMax*/gpu",
    "*SparseLinear*/gpu:*Pool*/gpu",
    "*Matcher*/gpu",
    "*Deformable*/gpu",
]
TOO_SLOW_TO_SANITIZE = "*FindsTheOptimumOfRandomProblems*"

# The GPU rounds its convolutions' operands to TF32.
PIXEL_TOLERANCE, SCORE_TOLERANCE = 1.0, 0.03


def recipe_of(step: Step, recipe: str) -> list[object]:
    """With what it needs to run without a network, and in a rehearsal to run soon."""
    chosen: list[object] = ["--config", recipe]
    if step.host.rehearsing and recipe.startswith(("rtdetr", "dfine", "detector", "segmenter")):
        chosen += ["--set=preprocessing.height=112", "--set=preprocessing.width=112"]
    if step.host.rehearsing and recipe.startswith("rfdetr"):
        chosen += ["--set=preprocessing.height=128", "--set=preprocessing.width=128", "--set=model.queries=50"]
    # No DINOv2 is published in this width, so it starts from random weights.
    has_dino = recipe.startswith(("detector", "segmenter", "rfdetr"))
    return [*chosen, "--set=model.backbone_width=128"] if has_dino else chosen


def data_with_masks(step: Step) -> Path:
    """Some of the rendered pictures, in YOLO's layout, each with a diamond."""
    folder = step.folder / "masks"
    for i, image in enumerate(sorted(step.host.rendered.glob("images/*"))[:64]):
        split = folder / ("train" if i % 4 else "valid")
        for kind in ("images", "labels"):
            (split / kind).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, split / "images")
        (split / "labels" / f"{image.stem}.txt").write_text("0 0.5 0.1 0.9 0.5 0.5 0.9 0.1 0.5\n")
    (folder / "data.yaml").write_text("train: train/images\nval: valid/images\nnames: [diamond]\n")
    return folder


def training(step: Step, recipe: str, *more: object) -> list[object]:
    tiny = ["--set=train.batch_size=2", "--set=train.max_validation_images=2"] if step.host.rehearsing else []
    data = data_with_masks(step) if "seg" in recipe else step.host.rendered
    return ["train", *recipe_of(step, recipe), "--data", data, "--out", step.folder / "run", *tiny, *more]


def logged_losses(run: Path) -> list[float]:
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [line["loss"] for line in lines if "loss" in line]


def few_images(step: Step) -> list[Path]:
    return sorted(step.host.tables.glob("images/*"))[: 2 if step.host.rehearsing else 24]


def train_and_resume(recipe: str, step: Step) -> None:
    steps = 1 if step.host.rehearsing else 40
    train = training(step, recipe, f"--set=train.log_every={max(steps // 4, 1)}", "--set=train.validate_every=0")
    step.detr(*train, "--steps", steps)
    result = step.detr(*train, "--steps", 2 * steps, "--resume")
    step.expect(step.host.rehearsing or "agrees with the CPU" in step.errors, "no step was compared with the CPU")
    step.expect(result["resumed_from_step"] == steps, f"resumed from step {result['resumed_from_step']}")
    step.expect((step.folder / "run/report.html").exists(), "no report")
    first, *_, last = logged_losses(step.folder / "run")
    step.findings = f"The loss goes from {first:.2f} to {last:.2f} in {2 * steps} steps."
    step.expect(math.isfinite(last) and (last < first or step.host.rehearsing), "the loss does not fall")
    step.detr("predict", "--model", step.folder / "run", few_images(step)[0])


def predict(step: Step) -> None:
    def detections(device: str, threshold: float) -> list[Any]:
        result = step.detr("predict", "--model", "builtin", *few_images(step), "--threshold", threshold, device=device)
        return [image["detections"] for image in result["images"]]

    def agree(one: Any, other: Any) -> bool:
        near = all(abs(a - b) <= PIXEL_TOLERANCE for a, b in zip(one["bbox"], other["bbox"], strict=True))
        return near and one["label"] == other["label"] and abs(one["score"] - other["score"]) <= SCORE_TOLERANCE

    images = zip(detections("cpu", 0.5), detections(step.host.device, 0.5 - SCORE_TOLERANCE), strict=True)
    matched = [any(agree(one, other) for other in found) for expected, found in images for one in expected]
    step.findings = f"The device finds {sum(matched)} of the CPU's {len(matched)} boxes."
    step.expect(sum(matched) > 0.99 * len(matched), "the boxes differ from the CPU's")


def extract(step: Step) -> None:
    def grids(device: str) -> list[Any]:
        tables = step.detr("extract", *few_images(step), "--ocr=never", device=device)["tables"]
        return [[(cell["rows"], cell["columns"]) for cell in table["cells"]] for table in tables]

    same = [bool(one) and one == other for one, other in zip(grids("cpu"), grids(step.host.device), strict=True)]
    step.findings = f"{sum(same)} of {len(same)} tables have the CPU's cells."
    step.expect(sum(same) > 0.9 * len(same), "the cells differ from the CPU's")


def evaluate(step: Step) -> None:
    score = ["eval", "--model", "builtin", "--data", step.host.tables]
    expected, found = (step.detr(*score, device=device)["coco"]["AP"] for device in ["cpu", step.host.device])
    step.findings = f"The built-in model has AP {found:.4f}, and {expected:.4f} on the CPU."
    step.expect(expected > 0 and abs(found - expected) < 0.005, "the AP differs from the CPU's")


def run_out_of_memory(gigabytes_of_gpu: float, step: Step) -> None:
    step.needs_gpu()
    train = training(step, "tatr-structure", "--steps", 12, "--set=train.batch_size=32")
    limit = f"per_process_memory_fraction:{3 / gigabytes_of_gpu:.4f}"
    result = step.detr(*train, warns=True, PYTORCH_CUDA_ALLOC_CONF=limit)
    step.findings = "\n".join(line for line in step.errors.splitlines() if "out of memory" in line)
    step.expect("graphs are dropped" in step.errors and "such a batch" in step.errors, "3 GB gave no warnings")
    step.expect(result["images_seen"] == 12 * 32 and result["skipped_steps"] == 0, "steps were lost")


def train_in_two_processes(gpus: int, step: Step) -> None:
    """The first start is killed after a checkpoint, and torchrun starts both processes again."""
    step.needs_gpu()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}"]
    # NCCL lets two processes share a GPU only if it takes them for two hosts.
    script = 'export NCCL_HOSTID="host$RANK" NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1; ' if gpus == 1 else ""
    script += (
        'if [ "$RANK $TORCHELASTIC_RESTART_COUNT" = "1 0" ]; then '
        f"(until [ -d {step.folder}/run/model ]; do sleep 0.1; done; kill -KILL $$) & fi; "
        'exec "$@"'
    )
    settings = ["--set=train.validate_every=8", "--set=train.rank_timeout=60", "--resume", "--json"]
    train = [step.host.programs / "detr", *training(step, "table", "--steps", 100, *settings)]
    output = step.run(
        *torchrun, "--nproc-per-node=2", "--max-restarts=1", "--no-python", "sh", "-c", script, "sh", *train
    )
    result = json.loads(output)
    first, *_, last = logged_losses(step.folder / "run")
    step.findings = f"Resumed from step {result['resumed_from_step']}. The loss goes from {first:.2f} to {last:.2f}."
    step.expect(0 < result["resumed_from_step"] < 100 and last < first, "it did not resume and learn")
    step.expect(" with 1 threads" not in step.errors, "each process has one thread")


def run_tests(step: Step, pattern: str, *before: object, **variables: object) -> None:
    results = step.folder / "results.json"
    options = ["--gtest_brief=1", f"--gtest_filter={pattern}", f"--gtest_output=json:{results}"]
    step.run(*before, step.host.programs / "tensor_tests", *options, **variables)
    tests = [test for suite in json.loads(results.read_text())["testsuites"] for test in suite["testsuite"]]
    completed = sum(test["result"] == "COMPLETED" for test in tests)
    step.findings = f"{completed} of {len(tests)} tests ran."
    # A build that cannot see the GPU skips them all, and would otherwise seem to pass.
    step.expect(completed > len(tests) / 2, "most were skipped")


def cpp_tests(step: Step) -> None:
    run_tests(step, REHEARSED_TESTS if step.host.rehearsing else GPU_TESTS)


def python_tests(step: Step) -> None:
    chosen = ["-k", "test_match_is_its_two_halves or test_the_operations_compile_whole"] if step.host.rehearsing else []
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    files = ["tests/python/test_matcher.py", "tests/python/test_operations.py"]
    step.findings = step.run(*pytest, *files, *chosen).splitlines()[-1]


def has_ptx(step: Step) -> None:
    step.needs_gpu()
    step.expect(
        ".ptx" in step.run("cuobjdump", "--list-ptx", step.host.programs / "detr-torch"), "newer cards have no code"
    )


def sanitize(tool: str, pattern: str, step: Step) -> None:
    step.needs_gpu()
    sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 1, "--kernel-name", "kns=detr"]
    # Without libtorch's cache each tensor is an allocation of its own, whose bounds the sanitizer knows.
    uncached = {"PYTORCH_NO_CUDA_MEMORY_CACHING": 1} if tool == "memcheck" else {}
    run_tests(step, f"{pattern}-{TOO_SLOW_TO_SANITIZE}", *sanitizer, OMP_NUM_THREADS=2, **uncached)


def check_program(part: Part, gpus: int, gigabytes_of_gpu: float) -> None:
    actions: dict[str, Action] = {
        "two processes, one killed": functools.partial(train_in_two_processes, gpus),
        "C++ tests": cpp_tests,
        "Python operations": python_tests,
        "out of memory": functools.partial(run_out_of_memory, gigabytes_of_gpu),
    }
    for recipe in sorted({file.stem for file in ROOT.glob("configs/*.json")} - {"layout"}):  # that is for the CPU
        actions[f"train {recipe}"] = functools.partial(train_and_resume, recipe)
    part.run_together(actions | {"predict": predict, "extract": extract, "eval": evaluate, "PTX": has_ptx})


def check_with_sanitizers(part: Part) -> None:
    part.run_together(
        {
            f"{tool} {pattern}": functools.partial(sanitize, tool, pattern)
            for tool in ["racecheck", "synccheck", "memcheck"]
            for pattern in SANITIZED_TESTS
        }
    )
