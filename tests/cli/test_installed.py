"""Building and installing as docs/building.md says."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from plain_tables import texts_of
from reports import cells_of, page_with, write_report

ROOT = Path(__file__).resolve().parents[2]
_, DEPENDENCIES, READERS = (ROOT / "build/environment").read_text().rsplit(maxsplit=2)


def printed_by(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def assert_no_relative_search_path(*files):
    paths = re.findall(r"Library r(?:un)?path: \[(.*)\]", printed_by("readelf", "--dynamic", *files))
    assert paths
    assert all(entry.startswith(("/", "$ORIGIN")) for path in paths for entry in path.split(":")), paths


def test_nothing_is_loaded_from_the_current_folder(detr, tmp_path, monkeypatch):
    modules = list((ROOT / "build/package").rglob("*.so*"))
    assert_no_relative_search_path(detr.program, detr.program + "-torch", *modules)
    for name in ["libzip.so.5", "libc.so.6", "libpdfium.so"]:
        (tmp_path / name).write_text("junk")
    monkeypatch.chdir(tmp_path)
    detr("--version")


def test_a_program_that_predicts_links_neither_mpi_nor_curl():
    libraries = printed_by("ldd", ROOT / "build/examples/application")
    assert "libtorch" in libraries
    assert not re.search("lib(curl|mpi)", libraries)


def test_an_application_reads_tables_without_libtorch(detr, tmp_path):
    cmake, compiler = f"{DEPENDENCIES}/bin/cmake", f"{DEPENDENCIES}/bin/x86_64-conda-linux-gnu-g++"
    options = [f"-DCMAKE_PREFIX_PATH={ROOT}/build/installed;{DEPENDENCIES}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    printed_by(cmake, "-S", ROOT / "examples/tables", "-B", tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_Torch=ON", *options)
    printed_by(cmake, "--build", tmp_path)
    assert "libtorch" not in printed_by("ldd", tmp_path / "tables_to_csv")
    pdf = write_report(tmp_path / "a.pdf", [page_with(cells_of(0))])
    assert printed_by(tmp_path / "tables_to_csv", pdf) == detr("extract", pdf, "--format=csv").stdout != ""


def test_an_installed_copy_needs_nothing_of_the_builder(detr, tmp_path, monkeypatch):
    for component in ["Unspecified", "libraries"]:
        printed_by(
            f"{DEPENDENCIES}/bin/cmake",
            "--install",
            ROOT / "build",
            "--prefix",
            tmp_path / "a",
            "--component",
            component,
        )
    moved = (tmp_path / "a").rename(tmp_path / "moved")
    monkeypatch.setattr(detr, "program", str(moved / "bin/detr"))
    monkeypatch.setenv("DETR_PDFIUM", "libpdfium.so")  # as where the builder's is missing
    monkeypatch.setenv("DETR_ONNXRUNTIME", "libonnxruntime.so.1")
    monkeypatch.setenv("LD_DEBUG", "files")
    monkeypatch.setenv("LD_DEBUG_OUTPUT", str(tmp_path / "loaded"))
    try:
        assert_no_relative_search_path(detr.program, *moved.glob("lib*/detr-cpp/*.so*"))
        (found,) = detr.json("extract", write_report(tmp_path / "a.pdf", [page_with(cells_of(0))]))["tables"]
    finally:
        shutil.rmtree(moved)  # it is large
    assert texts_of(found) == cells_of(0)
    loaded = re.findall("calling init: (.*)", "".join(file.read_text() for file in tmp_path.glob("loaded.*")))
    assert any(name.startswith(str(moved)) and "libpdfium" in name for name in loaded)
    assert not [name for name in loaded if name.startswith((DEPENDENCIES, READERS))]


def test_the_manuals_configure_command_works(tmp_path):
    (command,) = re.findall(r"```\n(read -r .*?)\ncmake --build", (ROOT / "docs/building.md").read_text(), re.S)
    command = command.replace("-B build/plain", f'-B "{tmp_path}"')
    printed_by("bash", "-euc", command, cwd=ROOT, env={"PATH": os.defpath})
    assert "detr_cli" in (tmp_path / "build.ninja").read_text()
