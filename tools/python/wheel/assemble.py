"""Makes the package detr_cpp of a build's module, with every library that it loads but torch's."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

# A process must have only one of each of these: the system's, or that which `import torch` has loaded.
LEFT_OUT = re.compile(r"(ld-linux|lib(c|m|dl|rt|pthread|resolv|util|gcc_s|gomp|cuda\w*|cusparse|c10\w*|torch\w*))[.-]")

METADATA = """Metadata-Version: 2.4
Name: detr-cpp
Version: {version}
Summary: Trains and runs DETR-style detectors, and takes the tables out of documents
License-Expression: Apache-2.0
Requires-Dist: torch=={torch}.*
Requires-Dist: numpy
Requires-Dist: pandas
Provides-Extra: onnx
Requires-Dist: onnx; extra == "onnx"
Requires-Dist: onnxruntime; extra == "onnx"
Requires-Dist: transformers>=5.17; extra == "onnx"
Requires-Dist: pillow; extra == "onnx"
"""


def output_of(*command: object) -> str:
    return subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True).stdout


def needs_of(library: Path) -> list[str]:
    return [name for name in output_of("patchelf", "--print-needed", library).split() if not LEFT_OUT.match(name)]


def private(name: str) -> str:
    """Under its usual name, another package's older copy would be taken for it, or it for theirs."""
    return name.replace(".so", "-detr.so", 1)


def bundle(source: Path, target: Path, libraries: Path, prefix: Path) -> set[Path]:
    """Copies a library, and all that it needs into `libraries`. Returns the originals."""
    output_of(prefix / "bin/x86_64-conda-linux-gnu-strip", "--strip-unneeded", "-o", target, source)
    needs = needs_of(source)
    renamings = [word for name in needs for word in ("--replace-needed", name, private(name))]
    output_of("patchelf", "--set-soname", target.name, *renamings, target)
    output_of("patchelf", "--set-rpath", f"$ORIGIN/{libraries.relative_to(target.parent)}", target)
    originals = {source.resolve()}
    for name in needs:
        if not (libraries / private(name)).exists():
            originals |= bundle(prefix / "lib" / name, libraries / private(name), libraries, prefix)
    return originals


def copy_licences(originals: set[Path], prefixes: set[Path], folder: Path) -> None:
    for prefix in prefixes:
        for file in prefix.glob("conda-meta/*.json"):
            record = json.loads(file.read_text())
            if originals.isdisjoint(prefix / name for name in record["files"]):
                continue
            own = folder / record["name"]
            own.mkdir(parents=True, exist_ok=True)
            (own / "ABOUT").write_text(f"{record['name']} {record['version']} of conda-forge: {record['license']}\n")
            for texts in Path(record["extracted_package_dir"]).glob("info/licenses"):
                shutil.copytree(texts, own, dirs_exist_ok=True)


def add_binaries(package: Path, build: dict[str, str], prefix: Path) -> None:
    module, pdfium, libraries = Path(build["module"]), Path(build["pdfium"]), package / "libraries"
    libraries.mkdir(parents=True, exist_ok=True)
    originals = bundle(module, package / module.name, libraries, prefix)
    # Two C++ libraries would mix up their locales. With the process's own in front, ours only adds what that lacks.
    output_of("patchelf", "--add-needed", "libstdc++.so.6", package / module.name)
    if (libraries / pdfium.name).exists():
        return
    # These two are loaded by name, when they are first needed.
    for source in [prefix / "lib/libcurl.so.4", pdfium]:
        originals |= bundle(source, libraries / source.name, libraries, prefix)
    shutil.copytree(prefix / "fonts", package / "fonts")
    shutil.copy(prefix / "ssl/cacert.pem", package)
    originals |= {*prefix.glob("fonts/*"), prefix / "ssl/cacert.pem"}
    readers = {folder for folder in pdfium.parents if (folder / "conda-meta").exists()}
    copy_licences(originals, {prefix, *readers}, package / "licences")


def assemble(folder: Path, build: dict[str, str], prefix: Path) -> None:
    """A folder that was made before keeps its libraries, unless the environment is another."""
    package, stamp = folder / "detr_cpp", folder.with_suffix(".stamp")
    made_from = f"{prefix} {build} {Path(__file__).read_text()}"
    if not stamp.exists() or stamp.read_text() != made_from:
        shutil.rmtree(folder, ignore_errors=True)
    stamp.unlink(missing_ok=True)
    shutil.copytree(HERE / "detr_cpp", package, ignore=shutil.ignore_patterns("__pycache__"), dirs_exist_ok=True)
    add_binaries(package, build, prefix)
    stamp.write_text(made_from)


def pack(folder: Path, build: dict[str, str], out: Path) -> None:
    python = "cp" + Path(build["module"]).name.split("-")[1]
    about = folder / f"detr_cpp-{build['version']}.dist-info"
    (about / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", about / "licenses")
    (about / "METADATA").write_text(METADATA.format(**build))
    (about / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {python}-{python}-linux_x86_64\n")
    (about / "entry_points.txt").write_text("[console_scripts]\ndetr = detr_cpp.__main__:main\n")
    out.mkdir(parents=True, exist_ok=True)
    output_of(sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", out)
    print(f"The wheel is in {out.resolve()}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="a build folder with the target detr_python")
    parser.add_argument("--prefix", type=Path, required=True, help="the environment that it was built with")
    result = parser.add_mutually_exclusive_group(required=True)
    result.add_argument("--folder", type=Path, help="put the package here, for Python's path")
    result.add_argument("--wheel", type=Path, help="put a wheel here")
    options = parser.parse_args()
    build = json.loads((options.build / "tools/package/assemble.json").read_text())
    if options.folder:
        assemble(options.folder, build, options.prefix)
        return
    with tempfile.TemporaryDirectory() as temporary:
        assemble(Path(temporary) / "wheel", build, options.prefix)
        pack(Path(temporary) / "wheel", build, options.wheel)


if __name__ == "__main__":
    main()
