"""Runs the formatters and linters. `./run lint` supplies the programs and the compile commands."""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECENT_COMMITS = 10


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def project_files(*patterns: str) -> list[str]:
    names = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns).splitlines()
    return [name for name in names if (ROOT / name).is_file()]


def recently_changed() -> set[Path]:
    names = output_of("git", "log", f"-{RECENT_COMMITS}", "--name-only", "--format=")
    names += output_of("git", "diff", "HEAD", "--name-only")
    names += output_of("git", "ls-files", "--others", "--exclude-standard")
    return {ROOT / name for name in names.splitlines() if name}


@dataclass
class Unit:
    """One translation unit, and the project's own files that it reads."""

    source: Path
    compiler: str
    flags: list[str]
    own_files: list[Path]
    reads_libtorch: bool

    def key(self, salt: str) -> str:
        digest = hashlib.sha256((salt + " ".join(self.flags).replace(str(ROOT), "")).encode())
        for path in self.own_files:
            digest.update(path.read_bytes())
        return digest.hexdigest()


def read_unit(entry: dict[str, str]) -> Unit:
    compiler, *words = shlex.split(entry["command"])
    flags = words[: words.index("-o")]
    rule = output_of(compiler, *flags, "-M", "-x", "c++", entry["file"])
    read = sorted({Path(word) for word in shlex.split(rule.replace("\\\n", " "))[1:]})
    own = [path for path in read if path.is_relative_to(ROOT)]
    return Unit(Path(entry["file"]), compiler, flags, own, any("ATen" in path.parts for path in read))


def units_for(changed: set[Path], units: list[Unit]) -> list[Unit]:
    """The quick units, those whose source or own header has changed, and one reader of each other changed header."""
    stems = {path.with_suffix("") for path in changed}
    chosen = [unit for unit in units if not unit.reads_libtorch or unit.source.with_suffix("") in stems]
    unread = changed.difference(*(unit.own_files for unit in chosen))
    for unit in units:
        if not unread.isdisjoint(unit.own_files):
            chosen.append(unit)
            unread.difference_update(unit.own_files)
    return chosen


def library_flags(compiler: str) -> list[str]:
    """Points clang at the C++ library that the build uses, not at the system's."""
    installation = Path(output_of(compiler, "-print-libgcc-file-name").strip()).parent
    sysroot = output_of(compiler, "-print-sysroot").strip()
    return [f"--gcc-install-dir={installation}", f"--sysroot={sysroot}", f"-idirafter{installation / 'include'}"]


def tidy(unit: Unit, passed: Path) -> bool:
    flags = [*unit.flags, *library_flags(unit.compiler), "-x", "c++", "-Wno-error"]
    command = ["clang-tidy", "--quiet", str(unit.source), "--", *flags]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout or result.stderr, flush=True)
    return result.returncode == 0


def tidy_all(build: Path, cache: Path, recent: bool) -> bool:
    """clang-tidy is slow, so a file that has passed with the same content is not checked again."""
    entries: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        entries.setdefault(entry["file"], entry)
    salt = output_of("clang-tidy", "--version") + (ROOT / ".clang-tidy").read_text()
    cache.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        units = list(pool.map(read_unit, entries.values()))
        chosen = units_for(recently_changed(), units) if recent else units
        marks = [(unit, cache / unit.key(salt)) for unit in chosen]
        due = [(unit, mark) for unit, mark in marks if not mark.exists()]
        print(f"clang-tidy: checking {len(due)} of {len(units)} files", flush=True)
        results = list(pool.map(lambda job: tidy(*job), due))
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder of compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="where to remember what has passed")
    parser.add_argument("--fix", action="store_true", help="format the files, and check nothing")
    parser.add_argument("--recent", action="store_true", help="of the files that read libtorch, tidy only new changes")
    options = parser.parse_args()

    cpp = project_files("*.cpp", "*.h", "*.cu", "*.cuh")
    if options.fix:
        commands = [["clang-format", "-i", *cpp], ["ruff", "check", "--fix-only"], ["ruff", "format"]]
    else:
        commands = [
            ["clang-format", "--dry-run", "--Werror", *cpp],
            ["ruff", "format", "--check"],
            ["ruff", "check"],
            [".ci/layers.py"],
            ["mypy", *project_files("*.py", ":!tests")],
            ["shellcheck", "--external-sources", *project_files("run", ".ci/run", "*.sh")],
        ]
    failed = [command[0] for command in commands if subprocess.run(command, cwd=ROOT, check=False).returncode != 0]
    if not options.fix and not tidy_all(options.build, options.cache, options.recent):
        failed.append("clang-tidy")
    print(f"lint failed: {', '.join(failed)}" if failed else "lint passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
