"""Runs the check's steps within one time limit, and writes down what came of each."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
LINES_KEPT = 60


class StepFailedError(Exception):
    pass


class StepSkippedError(Exception):
    pass


@dataclass
class Host:
    """What all steps share."""

    device: str
    programs: Path
    work: Path  # for what is not kept
    rendered: Path
    tables: Path  # real ones, if the kit or the user brought any
    deadline: float

    @property
    def rehearsing(self) -> bool:
        return self.device == "cpu"


class Step:
    def __init__(self, name: str, host: Host) -> None:
        self.name = name
        self.host = host
        self.folder = Path(tempfile.mkdtemp(dir=host.work))
        self.log: list[str] = []
        self.errors = ""  # what the last command wrote to standard error
        self.findings = ""

    @contextlib.contextmanager
    def start(self, *command: object, **variables: object) -> Iterator["subprocess.Popen[str]"]:
        """The process, and all that it starts, end with the block."""
        words = [str(word) for word in command]
        settings = {name: str(value) for name, value in variables.items()}
        self.log.append("$ " + shlex.join([*(f"{name}={value}" for name, value in settings.items()), *words]))
        with (
            tempfile.TemporaryFile("w+", errors="replace") as errors,
            subprocess.Popen(
                words,
                cwd=ROOT,
                env=os.environ | settings,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                errors="replace",
                process_group=0,
            ) as process,
        ):
            try:
                yield process
            finally:
                # torchrun's workers have groups of their own, which it ends if it is asked politely.
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(3)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                errors.seek(0)
                self.errors = errors.read()
                self.log += self.errors.splitlines()[-LINES_KEPT:]

    def finish(self, process: "subprocess.Popen[str]", given: str = "") -> str:
        """Its standard output."""
        try:
            output, _ = process.communicate(given, timeout=max(self.host.deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            raise StepFailedError("out of time") from None
        self.log += [line[:400] for line in output.splitlines()[-LINES_KEPT * (5 if process.returncode else 1) :]]
        self.expect(process.returncode == 0, f"exit status {process.returncode}")
        return output

    def run(self, *command: object, **variables: object) -> str:
        with self.start(*command, **variables) as process:
            return self.finish(process)

    def detr(self, *arguments: object, device: str = "", warns: bool = False, **variables: object) -> Any:
        """The program's JSON. It hides a fault of the GPU's by a slower way round, so that counts as a failure."""
        program = self.host.programs / "detr"
        output = self.run(program, *arguments, "--device", device or self.host.device, "--json", **variables)
        for fault in [] if warns else ["self-test", "the CPU's", "could not be recorded", "out of memory", "NaN"]:
            self.expect(fault not in self.errors, f'a warning says "{fault}"')
        return json.loads(output)

    def expect(self, holds: bool, otherwise: str) -> None:
        if not holds:
            raise StepFailedError(otherwise)

    def needs_gpu(self) -> None:
        if self.host.rehearsing:
            raise StepSkippedError("needs a GPU")


Action = Callable[[Step], None]


def table(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [heads, ["---"] * len(heads), *rows])


class Part:
    """Its file is rewritten after each step, so a run that is killed leaves what it had."""

    def __init__(self, file: Path, heading: str, host: Host) -> None:
        self.file = file
        self.heading = heading
        self.host = host
        self.outcomes: list[tuple[Step, str, float]] = []

    def run(self, name: str, action: Action) -> bool:
        step = Step(name, self.host)
        start = time.monotonic()
        try:
            step.expect(start < self.host.deadline, "out of time")
            action(step)
            result = "passed"
        except StepSkippedError as reason:
            result = f"not run: {reason}"
        except StepFailedError as reason:
            result = f"FAILED: {reason}"
        except Exception as error:  # the later steps are still worth having
            step.log.append(traceback.format_exc())
            result = f"FAILED: {error!r}"
        self.outcomes.append((step, result, time.monotonic() - start))
        print(
            f"{name}: {result}, {time.monotonic() - start:.0f} s", *filter(None, [step.findings]), sep="\n", flush=True
        )
        self.file.write_text(self.text())
        return result == "passed"

    def run_together(self, actions: dict[str, Action]) -> None:
        """For steps that time nothing."""
        with ThreadPoolExecutor(max(len(os.sched_getaffinity(0)) // 2, 1)) as pool:
            list(pool.map(self.run, actions, actions.values()))

    @property
    def failed(self) -> bool:
        return any(result.startswith("FAILED") for _, result, _ in self.outcomes)

    def text(self) -> str:
        rows = [(step.name, result, f"{seconds:.0f}") for step, result, seconds in self.outcomes]
        sections = [self.heading, table(["step", "result", "seconds"], rows)]
        for step, _, _ in self.outcomes:
            log = "\n".join(["<details><summary>log</summary>\n\n```", *step.log, "```\n</details>"])
            sections += [f"### {step.name}", step.findings, log.replace(f"{ROOT}/", "")]
        return "\n\n".join(filter(None, sections)) + "\n"
