"""Builds against the installed PyTorch, runs all that needs a GPU, and writes a report. Uses no network."""

import argparse
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import correctness
import figures
import torch
from steps import ROOT, Host, Part, Step

KIT = ROOT / "build/gpu-kit"
BUILD = ROOT / "build/gpu-check"
LIBRARIES = BUILD / "libraries"
PACKAGE = BUILD / "cmake/package"


def check_program(part: Part) -> None:
    gigabytes = 0 if part.host.rehearsing else torch.cuda.get_device_properties(0).total_memory / 1e9
    correctness.check_program(part, torch.cuda.device_count(), gigabytes)


# The most valuable first.
PARTS: dict[str, Callable[[Part], None]] = {
    "program": check_program,
    "learning": figures.time_learning,
    "speed": figures.time_steps,
    "sanitizers": correctness.check_with_sanitizers,
    "rivals": functools.partial(figures.time_rivals, "tatr-structure"),
    "rivals-rtdetr": functools.partial(figures.time_rivals, "rtdetr-r18"),
    "rivals-dfine": functools.partial(figures.time_rivals, "dfine-n"),
    "matcher": figures.time_matcher,
    "threads": figures.time_threads,
}
NEED_NO_BUILD = {"rivals"}


def unpack(archive: Path, folder: Path) -> None:
    """Unless that is done already."""
    stamp, name = folder.with_suffix(".unpacked"), f"{archive.name} {archive.stat().st_size}"
    if not stamp.exists() or stamp.read_text() != name:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
        stamp.write_text(name)


def build_programs(step: Step) -> None:
    settings = {
        "CMAKE_PREFIX_PATH": f"{torch.utils.cmake_prefix_path};{LIBRARIES}",
        "CMAKE_CUDA_FLAGS": "-lineinfo",
        # The kit's libraries may need a newer C++ library than the host has, so it brings its own.
        "CMAKE_EXE_LINKER_FLAGS": f"-L{LIBRARIES}/lib -Wl,--disable-new-dtags,-rpath,{LIBRARIES}/lib",
        "CMAKE_UNITY_BUILD": "ON",
        "CMAKE_UNITY_BUILD_BATCH_SIZE": 4,
        "DETR_FONT_DIR": LIBRARIES / "fonts",
        "DETR_BUILD_TESTS": "ON",
        "DETR_WITH_DLIB": "OFF",
        "DETR_WITH_MPI": "OFF",
    }
    if not (BUILD / "cmake/build.ninja").exists():
        step.run(
            "cmake", "-B", BUILD / "cmake", "-G", "Ninja", *(f"-D{name}={value}" for name, value in settings.items())
        )
    targets = ["detr_cli", "tensor_tests", "detr_python", "detr_python_train", "detr_operations"]
    step.run("ninja", "--quiet", "-C", BUILD / "cmake", "-k", 0, *targets)


def render_tables(step: Step) -> None:
    count = 20 if step.host.rehearsing else 400
    step.run(step.host.programs / "detr", "data", "synth", "--out", step.host.rendered, "--count", count)


def prepare(part: Part, built: bool) -> bool:
    """True if there is a program to check."""
    if not built:
        archives = list(KIT.glob("libraries-*.tar.xz"))
        if not archives:
            sys.exit(f"error: {KIT} holds no libraries. Run ./run gpu-kit again.")
        unpack(archives[0], LIBRARIES)
        paths = [str(PACKAGE), str(LIBRARIES / "python"), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        sys.path.append(str(LIBRARIES / "python"))
        part.run("programs", build_programs)
    return part.run("rendered tables", render_tables)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run gpu-check", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--data", type=Path, help="tables in PubTables-1M's layout (default: the kit's, or rendered)")
    parser.add_argument("--out", type=Path, default=BUILD / "report", help="the folder for the report")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop after this long")
    parser.add_argument("--rehearse", action="store_true", help="run on the CPU, at tiny sizes")
    parser.add_argument("--built", type=Path, help="use the programs of this build folder, and build nothing")
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f'expected some of {", ".join(PARTS)}, found "{name}"')
    if not options.rehearse and not torch.cuda.is_available():
        sys.exit(
            f"error: PyTorch {torch.__version__} sees no GPU. Set PYTHON to a Python whose does, or add --rehearse."
        )
    return options


def main() -> int:
    options = parse_options()
    deadline = time.monotonic() + min(options.seconds, 24 * 3600)
    machine = "a rehearsal without a GPU" if options.rehearse else torch.cuda.get_device_name()
    machine += f", PyTorch {torch.__version__}, {len(os.sched_getaffinity(0))} cores"
    out = options.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    tables = options.data.resolve() if options.data else None
    if not tables and not options.rehearse and (KIT / "tables.tar.xz").exists():
        unpack(KIT / "tables.tar.xz", tables := BUILD / "tables")

    with tempfile.TemporaryDirectory(prefix="gpu-check") as folder:
        rendered = Path(folder) / "rendered"
        programs = (options.built or BUILD / "cmake").resolve() / "bin"
        host = Host(
            "cpu" if options.rehearse else "cuda", programs, Path(folder), rendered, tables or rendered, deadline
        )
        data = f"{len(list(tables.glob('train/*')))} tables of {tables.name}/" if tables else "rendered tables"
        parts = {
            name: Part(out / f"{name}.md", f"## {name}\n\nOn {machine}, with {data}.", host)
            for name in ["build", *PARTS]
        }
        names = options.parts or list(PARTS)
        if (tables and NEED_NO_BUILD.issuperset(names)) or prepare(parts["build"], options.built is not None):
            for name in names:
                PARTS[name](parts[name])

    # Parts that earlier calls ran are kept.
    sections = [part.file.read_text() for part in parts.values() if part.file.exists()]
    (out / "report.md").write_text("\n".join(["# gpu-check\n", *sections]))
    failed = [name for name, part in parts.items() if part.failed]
    print(f"FAILED in: {', '.join(failed)}." if failed else "Nothing failed.", f"The report is {out / 'report.md'}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
