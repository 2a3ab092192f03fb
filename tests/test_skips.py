"""What conftest.py lets skip: in CI, only a test that needs a GPU."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
TESTS = """
import pytest
def test_data(shared): shared("absent")
def test_part(subtests):
    with subtests.test("part"): pytest.skip("needs a download")
def test_device(): pytest.skip("needs a GPU")
@pytest.mark.slow
def test_soak(): pass
"""


@pytest.mark.parametrize(
    ("options", "status", "parts"),
    [
        ([], 0, ["1 deselected", "absent", "needs a download", "needs a GPU"]),
        (["--no-skips", "--slow"], 1, ["FAILED test_it.py::test_data", "SUBFAILED[part]", "1 passed, 1 skipped"]),
    ],
)
def test_missing_data_skips_unless_that_is_forbidden(tmp_path, options, status, parts):
    shutil.copy(HERE / "conftest.py", tmp_path)
    (tmp_path / "test_it.py").write_text(TESTS)
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-ra",
        "-c",
        HERE.parent / "pyproject.toml",
        "--rootdir=.",
        "test_it.py",
        *options,
    ]
    result = subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True, check=False)
    assert result.returncode == status, result.stdout
    assert [part for part in parts if part not in result.stdout] == [], result.stdout
