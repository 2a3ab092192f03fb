"""Makes a manylinux wheel of a build's package, with the libraries that it loads and their licences."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from metadata import ROOT, write_dist_info

PLATFORM = "manylinux_2_28_x86_64"
# `import torch` has loaded these, and a process must have only one of each.
OF_TORCH = ["libtorch*", "libc10*", "libgomp*", "libcuda*", "libcusparse*"]
# The packages of conda-forge that are compiled into our own libraries, as headers or archives.
COMPILED_IN = "cereal cli11 cpp-httplib dlib-cpp libstdcxx libtorch nlohmann_json yaml-cpp-static"
# Tables are rendered only in regular, bold and italic type.
UNUSED_FONTS = "*Math* *Light* *Extra* *SemiBold* *BoldItalic* *BoldOblique* *wght* *-BI.* Ubuntu-[LMT]*"


def run_module(*command: object, **variables: str) -> None:
    words = [sys.executable, "-m", *map(str, command)]
    done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}error: {command[0]} failed.")


def with_libraries(tree: Path, environments: list[Path], scratch: Path) -> Path:
    """Returns the tree of the wheel that auditwheel makes of this one. It fails if anything needs a newer Linux."""
    # auditwheel would leave this machine's folders in a library that needs none of theirs.
    subprocess.run(["patchelf", "--remove-rpath", *tree.glob("*/*.so")], check=True)
    run_module("wheel", "pack", tree, "--dest-dir", scratch)
    options = ["--plat", PLATFORM, "--only-plat", "--zip-compression-level=0", "--wheel-dir", scratch / "repaired"]
    options += [f"--exclude={pattern}" for pattern in OF_TORCH]
    search = ":".join(str(prefix / "lib") for prefix in environments)
    run_module("auditwheel", "repair", *options, *scratch.glob("*.whl"), LD_LIBRARY_PATH=search)
    run_module("wheel", "unpack", *scratch.glob("repaired/*.whl"), "--dest", scratch / "unpacked")
    return next(scratch.glob("unpacked/*"))


def copy_conda_licences(files: set[str], environments: list[Path], folder: Path) -> None:
    """Of the packages that have these files, and of those that are compiled in."""
    # FreeType's licences are in another package than its library. Of the two that it offers, we take its own.
    wanted = {"freetype" if "libfreetype" in file else file for file in files} | set(COMPILED_IN.split())
    for record in (
        json.loads(file.read_text()) for prefix in environments for file in prefix.glob("conda-meta/*.json")
    ):
        if not (own := wanted & {record["name"], *record["files"]}):
            continue
        wanted -= own
        unpacked, target = Path(record["extracted_package_dir"]), folder / record["name"]
        texts = [*unpacked.glob("info/licenses"), *unpacked.glob("share/licenses")]
        if not texts:
            sys.exit(f"error: {unpacked} has no licence. If it was cleaned away, delete {environments[-1]} too.")
        shutil.copytree(texts[0], target, ignore=shutil.ignore_patterns("GPLv2.TXT"))
        licence = record["license"].removeprefix("GPL-2.0-only OR ")
        (target / "ABOUT").write_text(f"{record['name']} {record['version']} of conda-forge: {licence}\n")
    if wanted:
        sys.exit(f"error: found no package, and so no licence, for {', '.join(sorted(wanted))}.")


def carried_files(tree: Path) -> set[str]:
    """As their packages name them."""
    libraries = {"lib/" + re.sub(r"-[0-9a-f]{8}(?=\.)", "", file.name) for file in tree.glob("*.libs/*")}
    return libraries | {f"fonts/{file.name}" for file in tree.glob("*/fonts/*")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="a folder in a build's package/")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the wheel")
    parser.add_argument("--environments", type=Path, nargs="+", required=True, help="where libraries come from")
    parser.add_argument("--add", nargs=2, action="append", default=[], metavar=("NAME", "PATH"), help="to the package")
    parser.add_argument("--licence", nargs="+", action="append", default=[], metavar=("OWNER", "FILE"))
    options = parser.parse_args()
    name = options.package.name
    with tempfile.TemporaryDirectory() as temporary:
        tree = Path(temporary, "tree")
        left_out = shutil.ignore_patterns("__pycache__")
        shutil.copytree(options.package, tree / name, ignore=left_out, ignore_dangling_symlinks=True)
        for added, path in options.add:
            if Path(path).is_dir():
                shutil.copytree(path, tree / name / added, ignore=shutil.ignore_patterns(*UNUSED_FONTS.split()))
            else:
                shutil.copy(path, tree / name / added)
        about = write_dist_info(name, tree)
        (about / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n")
        tree = with_libraries(tree, options.environments, Path(temporary))

        licences = tree / about.name / "licenses"
        copy_conda_licences(carried_files(tree), options.environments, licences)
        shutil.copy(ROOT / "LICENSE", licences)
        for owner, *texts in options.licence:
            (licences / owner).mkdir()
            for text in texts:
                shutil.copy(text, licences / owner)
        options.out.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", tree, "--dest-dir", options.out)
    print(f"The wheel of {name} is in {options.out}", file=sys.stderr)


if __name__ == "__main__":
    main()
