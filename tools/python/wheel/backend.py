"""What pip calls to build from source (PEP 517), in the folder of either package's pyproject.toml."""

import asyncio
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from metadata import PROJECTS, ROOT, VERSION, write_dist_info


def chosen_package() -> str:
    return next(package for package, folder in PROJECTS.items() if folder.samefile("."))


def has_package_manager() -> bool:
    return any(map(shutil.which, ["micromamba", "mamba", "conda"]))


async def install_micromamba() -> Path:
    """Returns its folder, which must last: the packages that it unpacks there have the licences for later builds."""
    import rattler

    cache = subprocess.check_output(
        ["bash", "-c", 'source environments/setup.sh && echo "$cache"'], cwd=ROOT, text=True
    )
    prefix = Path(cache.strip(), "micromamba")
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
    return prefix / "bin"


def get_requires_for_build_wheel(config_settings: object = None) -> list[str]:
    if (found := f"{platform.system()} {platform.machine()} {platform.libc_ver()[0]}") != "Linux x86_64 glibc":
        raise SystemExit(
            f"error: detr-cpp's package is for Linux x86_64 glibc, not {found}. Use CMake: docs/building.md."
        )
    return [] if has_package_manager() else ["py-rattler>=0.30,<0.31"]


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: object = None) -> str:
    return write_dist_info(chosen_package(), Path(metadata_directory)).name


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    # CUDA takes gigabytes, and ties the result to one build of torch, so it is only for those who ask.
    variables = {"DETR_DEVICE": "cpu", **os.environ}
    if not has_package_manager():
        variables["PATH"] += f":{asyncio.run(install_micromamba())}"
    with tempfile.TemporaryDirectory() as out:
        if status := subprocess.call(
            ["bash", ROOT / "tools/python/wheel/build.sh", out, chosen_package()], env=variables
        ):
            raise SystemExit(status)
        (wheel,) = Path(out).glob("*.whl")
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the files that git tracks."""
    if chosen_package() != "detr_cpp":
        raise SystemExit("error: detr-cpp's source holds this package too. Make it at the top of the repository.")
    name = f"detr_cpp-{VERSION}"
    files = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")[:-1]
    with tarfile.open(Path(sdist_directory, f"{name}.tar.gz"), "w:gz") as tar, tempfile.TemporaryDirectory() as spare:
        for file in files:
            tar.add(ROOT / file, f"{name}/{file}")
        tar.add(write_dist_info("detr_cpp", Path(spare)) / "METADATA", f"{name}/PKG-INFO")
    return f"{name}.tar.gz"
