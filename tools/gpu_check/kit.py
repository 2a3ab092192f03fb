"""Gathers what gpu-check needs on a host with no network: the build's libraries but libtorch, and some tables."""

import argparse
import hashlib
import json
import lzma
import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ["detr_cli", "tensor_tests"]
FONTS = ["fonts/DejaVuSans.ttf", "fonts/DejaVuSans-Bold.ttf"]

# The host has its own tools and PyTorch, and builds without dlib and MPI.
PACKAGES_LEFT_OUT = ("cmake", "gcc", "gxx", "sysroot", "libtorch", "libabseil", "libprotobuf", "dlib", "openmpi")

# A process must have only one OpenMP, and PyTorch brings it.
LEFT_TO_PYTORCH = "libgomp.so"

MOST_VALIDATION_TABLES = 300


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def linked_files(build: Path, prefix: Path) -> set[str]:
    words = output_of(prefix / "bin/ninja", "-C", build, "-t", "inputs", *PROGRAMS).split()
    return {word.removeprefix(f"{prefix}/") for word in words if word.startswith(f"{prefix}/lib/lib")}


def files_of_used_packages(prefix: Path, linked: set[str]) -> set[str]:
    """Of those that environments/build.txt names, or that the programs link to."""
    names = re.findall(r"^[\w.-]+", (ROOT / "environments/build.txt").read_text(), re.MULTILINE)
    files: set[str] = set()
    for record in prefix.glob("conda-meta/*.json"):
        name = record.name.rsplit("-", 2)[0]
        if not name.startswith(PACKAGES_LEFT_OUT):
            owned = set(json.loads(record.read_text())["files"])
            if name in names or owned & linked:
                files |= owned
    return files


def loaded_with(libraries: set[str], prefix: Path) -> set[str]:
    found = re.findall(rf"=> {re.escape(str(prefix))}/(\S+)", output_of("ldd", *(prefix / name for name in libraries)))
    return libraries | {f"lib/{Path(name).name}" for name in found if LEFT_TO_PYTORCH not in name}


def copy_libraries(names: set[str], prefix: Path, kit: Path) -> None:
    """Under all the names that they have in the environment."""
    files = {(prefix / name).resolve() for name in names}
    for file in files:
        output_of(prefix / "bin/x86_64-conda-linux-gnu-strip", "-o", kit / "lib" / file.name, file)
    for link in prefix.glob("lib/*.so*"):
        if link.resolve() in files and link.name != link.resolve().name:
            (kit / "lib" / link.name).symlink_to(link.resolve().name)


def pack(folder: Path, archive: Path) -> None:
    partial = archive.with_suffix(".partial")
    filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 4}]
    with lzma.open(partial, "wb", filters=filters) as stream, tarfile.open(fileobj=stream, mode="w") as tar:
        tar.add(folder, ".")
    partial.rename(archive)


def pack_libraries(build: Path, prefix: Path, out: Path) -> None:
    linked = linked_files(build, prefix)
    files = files_of_used_packages(prefix, linked)
    # The libraries may need a newer C++ library than the host has, and so the programs link to it too.
    libraries = loaded_with({name for name in files & linked if ".so" in name} | {"lib/libstdc++.so"}, prefix)
    texts = {name for name in files if name.startswith("include/") or name.endswith(".cmake") or name in linked}
    texts = (texts - libraries) | set(FONTS)
    peer = re.findall(r"torch-hungarian\S*", (ROOT / "environments/bench-pip.txt").read_text())
    # A package's CMake files insist that all its libraries and programs exist, used or not.
    unused = {name for name in files - libraries - texts if re.match(r"lib/[^/]+$|bin/", name)}

    contents = "\n".join([str(prefix), *peer, *sorted(libraries | texts | unused)])
    archive = out / f"libraries-{hashlib.sha256(contents.encode()).hexdigest()[:10]}.tar.xz"
    if archive.exists():
        return
    for old in out.glob("libraries-*"):
        old.unlink()
    with tempfile.TemporaryDirectory() as folder:
        kit = Path(folder)
        for name in libraries | texts | unused:
            (kit / name).parent.mkdir(parents=True, exist_ok=True)
        copy_libraries(libraries, prefix, kit)
        for name in texts:
            shutil.copyfile(prefix / name, kit / name)
        for name in unused:
            if not (kit / name).exists():
                (kit / name).touch()
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", "--no-compile"]
        output_of(*pip, "--no-deps", "--target", kit / "python", *peer)
        pack(kit, archive)


def pack_tables(data: Path, count: int, archive: Path) -> None:
    images = {image.stem: image for image in data.glob("images/*")}
    with tempfile.TemporaryDirectory() as folder:
        for split, most in [("train", count), ("val", min(max(count // 8, 1), MOST_VALIDATION_TABLES))]:
            labels = sorted(label for label in data.glob(f"{split}/*.xml") if label.stem in images)
            if not labels:
                sys.exit(f"error: {data}: expected PubTables-1M's layout, with {split}/NAME.xml and images/NAME.jpg.")
            random.Random(0).shuffle(labels)
            for label in labels[:most]:
                for file in [label, images[label.stem]]:
                    (Path(folder) / file.parent.name).mkdir(exist_ok=True)
                    shutil.copyfile(file, Path(folder) / file.relative_to(data))
        pack(Path(folder), archive)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run gpu-kit", description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="tables in PubTables-1M's layout (default: render some)")
    parser.add_argument("--tables", type=int, default=400, help="how many to train on (default: 400)")
    parser.add_argument("--out", type=Path, default=ROOT / "build/gpu-kit", help="(default: build/gpu-kit)")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    prefix = Path((options.build / "environment").read_text().split()[-2])
    options.out.mkdir(parents=True, exist_ok=True)
    tables = options.out / "tables.tar.xz"
    tables.unlink(missing_ok=True)
    if options.data:
        pack_tables(options.data, options.tables, tables)
    pack_libraries(options.build, prefix, options.out)
    megabytes = sum(file.stat().st_size for file in options.out.iterdir()) / 1e6
    print(f"Copy {options.out} ({megabytes:.0f} MB) to build/gpu-kit in the GPU host's checkout.")


if __name__ == "__main__":
    main()
