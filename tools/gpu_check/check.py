"""Builds against the installed PyTorch, runs all that needs a GPU, and writes one report. Uses no network."""

import argparse
import contextlib
import importlib.util
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[2]
KIT = ROOT / "build/gpu-kit"
BUILD = ROOT / "build/gpu-check"
GPU_TESTS = "*gpu*:*Gpu*"

# Under the sanitizer a kernel is a hundred times slower.
SANITIZED_TESTS = "*Suite*/gpu:MatcherOnGpu.PassesItsSelfTest-*FindsTheOptimumOfRandomProblems*"


class Report:
    """Runs steps within one time limit. The file is rewritten after each, so a killed run leaves what it had."""

    def __init__(self, file: Path, heading: str, seconds: float) -> None:
        self.file = file
        self.heading = heading
        self.deadline = time.monotonic() + seconds
        self.rows: list[str] = []
        self.sections: list[str] = []
        self.failed = False

    def run(self, name: str, *command: object, shown_lines: int = 40, quiet: bool = False) -> bool:
        words = [str(word) for word in command]
        print(f"== {name}", flush=True)
        start = time.monotonic()
        status, output, errors = execute(words, self.deadline - start, keep_apart=quiet)
        lines = (output if status == "passed" else output + errors).splitlines()
        text = "\n".join(lines[-shown_lines:] if status == "passed" else lines[-200:])
        self.sections.append(f"## {name}\n\n```\n$ {shlex.join(words)}\n{text}\n```".replace(f"{ROOT}/", ""))
        if status != "passed":
            print(text, flush=True)
        self.record(name, status, time.monotonic() - start)
        return status == "passed"

    def record(self, name: str, status: str, seconds: float = 0) -> None:
        self.failed |= status.startswith("FAILED")
        self.rows.append(f"| {name} | {status} | {seconds:.0f} |")
        self.file.write_text("\n\n".join([self.summary(), *self.sections]) + "\n")

    def summary(self) -> str:
        return "\n".join([self.heading, "", "| step | result | seconds |", "|---|---|---:|", *self.rows])


def execute(words: list[str], seconds: float, keep_apart: bool) -> tuple[str, str, str]:
    """The status, standard output and standard error; the last is part of the second unless `keep_apart`."""
    if shutil.which(words[0]) is None:
        return f"FAILED: found no {words[0]}", "", ""
    errors_to = subprocess.PIPE if keep_apart else subprocess.STDOUT
    with subprocess.Popen(
        words, cwd=ROOT, stdout=subprocess.PIPE, stderr=errors_to, text=True, errors="replace", process_group=0
    ) as process:
        try:
            process.communicate(timeout=max(seconds, 0))
            status = "passed" if process.returncode == 0 else f"FAILED: exit status {process.returncode}"
        except subprocess.TimeoutExpired:
            status = "FAILED: out of time"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        output, errors = process.communicate()
    return status, output, errors or ""


def build(report: Report, architecture: str) -> bool:
    settings = {
        "CMAKE_PREFIX_PATH": f"{torch.utils.cmake_prefix_path};{KIT}",
        "TORCH_CUDA_ARCH_LIST": architecture,
        "CMAKE_CUDA_FLAGS": "-lineinfo",
        # The kit's libraries may need a newer C++ library than the host has, so it brings its own.
        "CMAKE_EXE_LINKER_FLAGS": f"-L{KIT}/lib -Wl,--disable-new-dtags,-rpath,{KIT}/lib",
        "DETR_BUILD_TESTS": "ON",
        "DETR_WITH_OPENCV": "OFF",
        "DETR_WITH_DLIB": "OFF",
        "DETR_WITH_MPI": "OFF",
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    jobs = len(os.sched_getaffinity(0))
    targets = ["detr_cli", "tensor_tests", "train_packed"]
    return report.run("configure", "cmake", "-B", BUILD, "-G", "Ninja", *options, shown_lines=3) and report.run(
        "build", "cmake", "--build", BUILD, "--parallel", jobs, "--target", *targets, shown_lines=1
    )


def test_on_gpu(report: Report) -> None:
    tests = [BUILD / "bin/tensor_tests", "--gtest_brief=1"]
    results = BUILD / "results.json"
    if report.run("GPU tests", *tests, f"--gtest_filter={GPU_TESTS}", f"--gtest_output=json:{results}"):
        ran = [test for suite in json.loads(results.read_text())["testsuites"] for test in suite["testsuite"]]
        # A build that cannot see the GPU skips them all, and would otherwise seem to pass.
        if not any(test["result"] == "COMPLETED" for test in ran):
            report.record("GPU tests ran", "FAILED: all were skipped")


def sanitize(report: Report) -> None:
    # Without libtorch's cache each tensor is an allocation of its own, whose bounds the sanitizer knows.
    os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"] = "1"
    for tool in ["memcheck", "racecheck", "synccheck"]:
        sanitizer = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 1, "--kernel-name", "kns=detr"]
        tests = [BUILD / "bin/tensor_tests", "--gtest_brief=1", f"--gtest_filter={SANITIZED_TESTS}"]
        report.run(f"compute-sanitizer {tool}", *sanitizer, *tests)
    del os.environ["PYTORCH_NO_CUDA_MEMORY_CACHING"]


def train_and_time(report: Report, device: str, out: Path) -> None:
    problems = BUILD / "problems"
    shutil.rmtree(problems, ignore_errors=True)
    report.run("training", BUILD / "bin/train_packed", KIT / "tables.safetensors", device, problems)
    detr = BUILD / "bin/detr"
    batches = ["--batch", 2, 32] if device == "cuda" else []
    steps = [detr, "bench", "step", "--device", device, "--seconds", 1]
    report.run("steps of the table model", *steps, "--config", "table", "--batch", 4, 32, quiet=True)
    report.run(
        "steps of Table Transformer", *steps, "--config", "tatr-structure", *batches, "--profile", shown_lines=200
    )
    if importlib.util.find_spec("transformers"):
        peer = [sys.executable, ROOT / "tools/bench/peers/step.py", "--device", device, "--seconds", 1]
        report.run("steps in transformers", *peer, *batches, quiet=True)
    bench = [detr, "bench", "matcher", "--device", device, "--seconds", 0.05, "--save-problems", problems]
    report.run("matcher benchmark", *bench, shown_lines=200, quiet=True)
    kernels = [detr, "bench", "kernels", "--device", device, "--seconds", 0.05]
    report.run("kernel benchmark", *kernels, shown_lines=1000, quiet=True)
    # Each turn of the comparison starts CUDA afresh, so there is time for only some of the problems.
    compared = ["tables-2x", "tables-8x", "tables-64x", "coco-4x300", "many-", "trained-"]
    for file in problems.glob("*"):
        if not file.name.startswith(tuple(compared)):
            file.unlink()
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(KIT / "python"), os.environ.get("PYTHONPATH")]))
    peers = [sys.executable, ROOT / "tools/bench/peers/matcher.py", "--detr", detr, "--problems", problems]
    report.run(
        "matcher beside its peers",
        *peers,
        "--device",
        device,
        "--out",
        out,
        "--gpu-peers",
        "--growth-turns",
        1,
        quiet=True,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run gpu-check", description=__doc__)
    parser.add_argument("--out", type=Path, default=BUILD / "report", help="the folder for report.md")
    parser.add_argument("--seconds", type=float, help="stop after this long (default: 570; in a rehearsal, 7200)")
    parser.add_argument("--rehearse", action="store_true", help="without a GPU: build, and run what a CPU can")
    options = parser.parse_args()
    if torch.version.cuda is None:
        sys.exit(f"error: PyTorch {torch.__version__} has no CUDA. Set PYTHON to a Python whose PyTorch has.")
    if not options.rehearse and not torch.cuda.is_available():
        sys.exit("error: PyTorch sees no GPU. Add --rehearse to try the build and the rest on the CPU.")

    machine = "a rehearsal without a GPU" if options.rehearse else torch.cuda.get_device_name()
    architecture = "9.0" if options.rehearse else "{}.{}".format(*torch.cuda.get_device_capability())
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    heading = f"# gpu-check: {machine}\n\nPyTorch {torch.__version__}, {len(os.sched_getaffinity(0))} cores."
    report = Report(out / "report.md", heading, options.seconds or (7200 if options.rehearse else 570))
    if build(report, architecture):
        if options.rehearse:
            report.run("CPU tests", BUILD / "bin/tensor_tests", "--gtest_brief=1")
            report.record("GPU tests and compute-sanitizer", "not run")
        else:
            test_on_gpu(report)
        train_and_time(report, "cpu" if options.rehearse else "cuda", out)
        if not options.rehearse:
            sanitize(report)  # last, since its time is the hardest to foresee
    print(f"{report.summary()}\n\nThe report is {report.file}")
    return 1 if report.failed else 0


if __name__ == "__main__":
    sys.exit(main())
