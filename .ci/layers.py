#!/usr/bin/env python3
"""Checks that includes run one way through the folders. `./run lint` calls it."""

import argparse
import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePosixPath

# For each folder, its folders from the top down. Each may include only those on a lower line.
# ANY stands for every other name, which in detr/models is an architecture.
ANY = "*"
ORDERS = {
    ".": ["examples", "tools", "detr", "tables", "predict", "matcher data", "kernels", "base"],
    "detr": [
        "api",
        "report",
        "train",
        "distributed",
        "eval onnx",
        "zoo",
        "models",
        "loss",
        "config",
        "weights",
        "runtime",
    ],
    "tables": [
        "review",
        "extract",
        "formats align pointing",
        "join score values",
        "find layout",
        "crop",
        "grid",
        "text",
        "page",
    ],
    "detr/models": [ANY, "hybrid", "backbones", "layers"],
}
MAY_NAME_ARCHITECTURES = re.compile(r"detr/zoo/architectures\.cpp$|tools/(bench|gpu_check)/")
USES_PUBLIC_API = re.compile(r"examples/|tools/(?!bench_[^/]*\.cpp$)[^/]*$")
PUBLIC_MARK = "// Public API"  # cmake/install.cmake installs the headers that begin so
WITHOUT_LIBTORCH = {"base", "data", "predict", "tables"}
LIBTORCH = re.compile(r"\s*#\s*include\s*[\"<](torch|ATen|c10)/")
SUFFIXES = {".cpp", ".h", ".cu", ".cuh"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.*?)[">]')


@dataclass(frozen=True)
class Include:
    source: PurePosixPath
    line: int
    header: PurePosixPath

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.header}"

    def folders(self) -> tuple[PurePosixPath, PurePosixPath, PurePosixPath]:
        """Where the two paths part, and the folder that each goes on in: the same one, for a file that lies there."""
        fork = next(folder for folder in self.source.parents if folder in self.header.parents)
        source, header = (
            PurePosixPath(*file.parent.parts[: len(fork.parts) + 1]) for file in (self.source, self.header)
        )
        return fork, source, header


def read_sources(root: Path) -> dict[PurePosixPath, str]:
    files = sorted(file for name in " ".join(ORDERS["."]).split() for file in (root / name).rglob("*"))
    return {PurePosixPath(file.relative_to(root)): file.read_text() for file in files if file.suffix in SUFFIXES}


def includes_of(root: Path, source: PurePosixPath, text: str) -> Iterator[Include]:
    for number, line in enumerate(text.splitlines(), 1):
        if found := INCLUDE.match(line):
            places = (PurePosixPath(os.path.normpath(name)) for name in (source.parent / found[1], found[1]))
            if header := next((place for place in places if (root / place).is_file()), None):
                yield Include(source, number, header)


def height(folder: PurePosixPath) -> int | None:
    lines = [line.split() for line in reversed(ORDERS.get(str(folder.parent), []))]
    return next((i for name in (folder.name, ANY) for i, line in enumerate(lines) if name in line), None)


def architecture_of(file: PurePosixPath) -> PurePosixPath | None:
    folder = PurePosixPath(*file.parent.parts[:3])
    return folder if str(folder.parent) == "detr/models" and folder.name not in ORDERS["detr/models"] else None


def fault_of(include: Include, public: set[PurePosixPath]) -> str | None:
    fork, source, header = include.folders()
    if include.source in public and include.header not in public:
        return "a public header may include only public headers"
    is_own = include.header.parent == include.source.parent
    if USES_PUBLIC_API.match(str(include.source)) and include.header not in public and not is_own:
        return "the command line and the examples may include only public headers and their own"
    architecture = architecture_of(include.header)
    if architecture not in (None, architecture_of(include.source)):
        return None if MAY_NAME_ARCHITECTURES.match(str(include.source)) else f"only {architecture}/ knows its files"
    if str(fork) in ORDERS and fork not in (source, header):
        ours, theirs = height(source), height(header)
        if ours is not None and (theirs >= ours if theirs is not None else str(fork) == "."):
            return f"{source}/ may include only the folders below it, and {header}/ is not one"
    return None


def cycles_in(includes: list[Include]) -> Iterator[list[Include]]:
    """One include for each step of a cycle. A cycle is broken at its weakest step before the next is looked for."""
    steps: dict[tuple[PurePosixPath, PurePosixPath], list[Include]] = defaultdict(list)
    for include in includes:
        _, source, header = include.folders()
        if source != header:
            steps[source, header].append(include)
    # A folder is one node among its siblings, and another, for the files that lie in it, among its own folders.
    for fork in sorted({found[0].folders()[0] for found in steps.values()}):
        here = {step: found for step, found in steps.items() if found[0].folders()[0] == fork}
        while True:
            sorter: TopologicalSorter[PurePosixPath] = TopologicalSorter()
            for source, header in here:
                sorter.add(header, source)
            try:
                sorter.prepare()
                break
            except CycleError as error:
                cycle = list(pairwise(error.args[1]))
            yield [here[step][0] for step in cycle]
            del here[min(cycle, key=lambda step: len(here[step]))]


def faults_in(root: Path) -> Iterator[str]:
    sources = read_sources(root)
    if not sources:
        yield f"{root}: found no C++ files"
    public = {file for file, text in sources.items() if file.suffix == ".h" and text.startswith(PUBLIC_MARK)}
    includes = [include for file, text in sources.items() for include in includes_of(root, file, text)]
    for folder in sorted({folder for file in sources for folder in file.parents[:-1]}):
        if str(folder.parent) in ORDERS and height(folder) is None:
            yield f"{folder}/ has no place in the order of folders. Give it one in .ci/layers.py."
    for file, text in sources.items():
        for number, line in enumerate(text.splitlines(), 1):
            if file.parts[0] in WITHOUT_LIBTORCH and LIBTORCH.match(line):
                yield f"{file}:{number}: includes libtorch, but {file.parts[0]}/ must build without it."
    for include in includes:
        if fault := fault_of(include, public):
            yield f"{include}, but {fault}."
    for cycle in cycles_in(includes):
        folders = [f"{include.folders()[1]}/" for include in cycle]
        yield "\n    ".join([f"a cycle, {' -> '.join([*folders, folders[0]])}:", *map(str, cycle)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path, nargs="?", default=Path(__file__).resolve().parent.parent)
    faults = list(faults_in(parser.parse_args().root))
    print(*faults, f"layers: {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
