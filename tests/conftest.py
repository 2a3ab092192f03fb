"""Which tests run, which may skip, and the outside data that some of them read."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the long soaks")
    parser.addoption("--no-skips", action="store_true", help="fail a test that skips for want of anything but a GPU")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def refuse_skip(report, config):
    if report.skipped and config.getoption("no_skips") and "GPU" not in (reason := report.longrepr[2]):
        report.outcome, report.longrepr = "failed", f"{reason}, and --no-skips was given"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return refuse_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return refuse_skip((yield), collector.config)


@pytest.fixture(scope="session")
def shared():
    """Finds a file or folder of the data that is not in this repository, or skips the test."""

    def find(name):
        path = Path(os.environ.get("DETR_SHARED", ROOT.parent / "shared")) / name
        if not path.exists():
            pytest.skip(f"needs {path}")
        return path

    return find
