"""What a wheel says of itself, from a pyproject.toml and the version in CMakeLists.txt."""

import re
import sys
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[3]
PROJECTS = {"detr_cpp": ROOT, "detr_cpp_train": ROOT / "tools/python/train"}
VERSION: str = re.findall(r"project\(detr-cpp VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]


def pinned(requirement: str) -> str:
    """Our two packages call each other's insides."""
    return f"{requirement}=={VERSION}" if requirement.replace("-", "_") in PROJECTS else requirement


def write_dist_info(package: str, parent: Path) -> Path:
    project = tomllib.loads((PROJECTS[package] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lines = ["Metadata-Version: 2.4", f"Name: {project['name']}", f"Version: {VERSION}"]
    lines += [f"Summary: {project['description']}", f"License-Expression: {project['license']}"]
    lines += [f"Requires-Python: {project['requires-python']}"]
    lines += [f"Requires-Dist: {pinned(one)}" for one in project["dependencies"]]
    for extra, requirements in project.get("optional-dependencies", {}).items():
        lines += [f"Provides-Extra: {extra}"]
        lines += [f'Requires-Dist: {pinned(one)}; extra == "{extra}"' for one in requirements]
    folder = parent / f"{package}-{VERSION}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_text("\n".join(lines) + "\n", encoding="utf-8")
    if scripts := [f"{name} = {function}\n" for name, function in project.get("scripts", {}).items()]:
        (folder / "entry_points.txt").write_text("[console_scripts]\n" + "".join(scripts))
    return folder
