"""Runs the C++ tests, many to a process: loading libtorch takes longer than most of them do."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
FOLDER = Path(os.environ.get("DETR_PROGRAM", ROOT / "build/bin/detr")).parent
PROGRAMS = re.findall(r"^ *detr_tests\((\w+)", (ROOT / "tests/CMakeLists.txt").read_text(), re.MULTILINE)
SHARDS = 2


@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("program", PROGRAMS)
def test_program(program, shard, subtests, tmp_path):
    result = subprocess.run(
        [FOLDER / program, "--gtest_brief=1", f"--gtest_output=json:{tmp_path / 'results.json'}"],
        cwd=ROOT,
        env=os.environ | {"GTEST_TOTAL_SHARDS": str(SHARDS), "GTEST_SHARD_INDEX": str(shard)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=1200,
        check=False,
    )
    if result.returncode != 0:
        pytest.fail(f"{program} ended with status {result.returncode}:\n{result.stdout}", pytrace=False)
    suites = json.loads((tmp_path / "results.json").read_text())["testsuites"]
    tests = [test for suite in suites for test in suite["testsuite"]]
    assert tests
    for test in tests:
        if test["result"] == "SKIPPED":
            name = f"{test['classname']}.{test['name']}"
            with subtests.test(name):
                pytest.skip(f"{name} {test['skipped'][0]['message'].strip().splitlines()[-1]}")


@pytest.mark.slow
@pytest.mark.parametrize("shard", range(SHARDS))
def test_the_readers_on_many_more_damaged_files(shard, subtests, tmp_path, monkeypatch):
    monkeypatch.setenv("DETR_FUZZ_ROUNDS", "20000")
    monkeypatch.setenv("GTEST_FILTER", "*Damaged*")
    test_program("plain_tests", shard, subtests, tmp_path)
