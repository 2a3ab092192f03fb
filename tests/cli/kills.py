"""Kills a command at seeded moments, for the soaks of what it leaves behind."""

import random
import subprocess
import time
from pathlib import Path

MOMENTS = 100


def contents(folder):
    """Every file under the folder, hidden ones too."""
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def _state(folder):
    try:
        return {(path, path.lstat().st_mtime_ns) for path in Path(folder).rglob("*")}
    except FileNotFoundError:  # it went while we looked
        return None


def _start_writing(command, folder):
    """Most of a short command is the loading of libraries, so a moment counts from its first change to the folder."""
    before = _state(folder)
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None and _state(folder) == before:
        time.sleep(0.002)
    return process


def kill_at_moments(command, folder, prepare, check, moments=MOMENTS):
    """For each moment: prepare(), run the command, which writes under `folder`, kill it, and check().

    The first run is left to finish, and tells how long the writing takes.
    """
    prepare()
    process = _start_writing(command, folder)
    began = time.monotonic()
    assert process.wait() == 0
    seconds = time.monotonic() - began
    check()
    chance, killed = random.Random(0), 0
    for _ in range(moments):
        prepare()
        process = _start_writing(command, folder)
        time.sleep(chance.uniform(0, seconds))
        process.kill()
        killed += process.wait() < 0
        check()
    assert killed > 0
