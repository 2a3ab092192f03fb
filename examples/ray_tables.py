"""Extracts the tables of many PDFs on a Ray cluster, into Parquet files with a row for each table.

    pip install "ray[data]"
    python ray_tables.py s3://bucket/reports s3://bucket/tables

Without a cluster it uses this machine. Every node needs detr_cpp.
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import pyarrow
import ray

COLUMNS = pyarrow.schema(
    {"file": "string", "page": "int32", "score": "float32", "csv": "string", "error": "string"}.items()
)


def tables_of(documents: Any) -> Any:
    """A page or document that fails has a row too, with only its `file` and `error`."""
    os.environ["OMP_NUM_THREADS"] = "1"  # Ray fills the cores
    import detr_cpp

    rows: list[dict[str, object]] = []
    for document in documents.to_pylist():
        name = document["path"]
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore", detr_cpp.InputWarning)
            copy = Path(folder, "document.pdf")
            copy.write_bytes(document["bytes"])
            try:
                tables = detr_cpp.extract_tables(copy)
                errors = tables.errors
                rows += [{"file": name, "page": one.page, "score": one.score, "csv": one.to_csv()} for one in tables]
            except detr_cpp.Error as error:
                errors = [str(error)]
            rows += [{"file": name, "error": error.replace(str(copy), name)} for error in errors]
    return pyarrow.Table.from_pylist(rows, COLUMNS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("documents", help="a folder or a bucket of PDFs")
    parser.add_argument("out", help="a new folder or bucket for the Parquet files")
    options = parser.parse_args()
    documents = ray.data.read_binary_files(options.documents, include_paths=True, file_extensions=["pdf"])
    documents.map_batches(tables_of, batch_size=8, batch_format="pyarrow").write_parquet(options.out, mode="error")


if __name__ == "__main__":
    main()
