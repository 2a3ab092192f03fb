"""Times usual input beside ten times as much, and the refusal of input past each limit, with 2 GB of memory."""

import argparse
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

from PIL import Image

MEMORY = 2 << 30
Call = list[str | Path]


def run(detr: str, call: Call, status: int = 0) -> tuple[float, str]:
    """The seconds, and what it printed."""
    began = time.perf_counter()
    result = subprocess.run(
        [detr, *call],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY)),
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != status or ("warning" in result.stderr and status == 0) or "memory" in result.stderr:
        sys.exit(
            f"error: expected status {status} and no warning of {call}, found {result.returncode}:\n{result.stderr}"
        )
    return time.perf_counter() - began, result.stdout + result.stderr


class Inputs:
    """Each method fills a folder from one rendered table, and gives a call and a text that it must print."""

    def __init__(self, rendered: Path) -> None:
        self.image = min((rendered / "images").iterdir())
        self.words = min((rendered / "words").iterdir())

    def an_image(self, folder: Path, megapixels: int) -> tuple[Call, str]:
        with Image.open(self.image) as image:
            scale = (1e6 * megapixels / image.width / image.height) ** 0.5
            image.resize((round(scale * image.width), round(scale * image.height))).save(folder / "a.jpg")
        return ["extract", folder, "--words", self.words, "--words-scale", str(scale)], "<td>"

    def a_folder(self, folder: Path, images: int) -> tuple[Call, str]:
        for i in range(1, images + 1):
            shutil.copy(self.image, folder / f"{i}.jpg")
            shutil.copy(self.words, folder / f"{i}_words.json")
        return ["extract", folder, "--words", "--out", folder / "out"], f"{images}.html"

    def a_document(self, folder: Path, pages: int) -> tuple[Call, str]:
        self.a_folder(folder, pages)
        word = '<word xMin="{}" yMin="{}" xMax="{}" yMax="{}">{}</word>'
        words = "".join(word.format(*item["bbox"], escape(item["text"])) for item in json.loads(self.words.read_text()))
        with Image.open(self.image) as image:
            page = f'<page width="{image.width}" height="{image.height}">{words}</page>'
        (folder / "words.html").write_text(f"<html>{page * pages}</html>")
        return ["extract", folder, "--words", folder / "words.html"], f"{pages}.jpg</h2>"


def tables(folder: Path, rows: int, changed: float = 0.02) -> tuple[Call, str]:
    """Two of 20 columns of numbers."""
    chance = random.Random(0)
    first = [[chance.randrange(10**5) for _ in range(20)] for _ in range(rows)]
    second = [[chance.randrange(10**5) if chance.random() < changed else cell for cell in row] for row in first]
    (folder / "a.json").write_text(json.dumps(first))
    (folder / "b.json").write_text(json.dumps(second))
    return ["grits", folder / "a.json", folder / "b.json"], "GriTS-Con 0."


def past_the_limits(folder: Path) -> list[Call]:
    for name in ["objects", "classes"]:
        (folder / name).mkdir()
        Image.new("L", (20, 20)).save(folder / name / "a.png")
    (folder / "objects/a.txt").write_text("0 0.5 0.5 0.5 0.5\n" * 20_001)
    (folder / "classes/a.json").write_text(json.dumps({"images": [], "categories": [{"id": i} for i in range(20_001)]}))
    Image.new("1", (16_000, 16_000)).save(folder / "large.png")
    for name in ["large.json", "large.pth"]:
        (folder / name).touch()
        os.truncate(folder / name, 5 * 10**9)
    (folder / "model").mkdir()
    card = json.loads((Path(__file__).parents[2] / "models/table/config.json").read_text())
    card["classes"] = [{"id": i, "name": str(i)} for i in range(500_000)]
    (folder / "model/config.json").write_text(json.dumps(card))
    small = folder / "objects/a.png"
    return [
        ["data", "check", folder / "objects"],
        ["data", "check", folder / "classes"],
        ["data", "check", folder / "large.json"],
        ["predict", small, "--model", folder / "model"],
        ["predict", small, "--model", folder / "large.pth"],
        ["extract", folder / "large.png"],
        ["extract", small, "--words", folder / "large.json"],
        tables(folder, 1001)[0],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", required=True)
    detr = parser.parse_args().detr
    with tempfile.TemporaryDirectory() as scratch:
        run(detr, ["data", "synth", "--out", f"{scratch}/rendered", "--count", "1"])
        inputs = Inputs(Path(scratch) / "rendered")
        cases: list[tuple[str, Callable[[Path, int], tuple[Call, str]], int]] = [
            ("`extract`: an image of {} megapixels", inputs.an_image, 8),
            ("`extract`: a folder of {} images", inputs.a_folder, 300),
            ("`extract`: a document of {} pages", inputs.a_document, 100),
            ("`grits`: like tables of {} x 20", tables, 100),
            ("`grits`: unrelated tables of {} x 20", lambda folder, rows: tables(folder, rows, changed=1), 100),
        ]
        print("| input | seconds | ten times as much | ratio |\n|---|---:|---:|---:|")
        for title, make, size in cases:
            seconds = []
            for factor in [1, 10]:
                call, expected = make(Path(tempfile.mkdtemp(dir=scratch)), size * factor)
                taken, printed = run(detr, call)
                if expected not in printed:
                    sys.exit(f"error: expected {expected!r} of {call}, found:\n{printed}")
                seconds.append(taken)
            print(
                f"| {title.format(size)} | {seconds[0]:.2f} | {seconds[1]:.2f} | {seconds[1] / seconds[0]:.1f} |",
                flush=True,
            )
        refusals = [run(detr, call, status=1)[0] for call in past_the_limits(Path(tempfile.mkdtemp(dir=scratch)))]
        print(f"\nThe slowest of {len(refusals)} refusals of input past a limit took {max(refusals):.2f} seconds.")


if __name__ == "__main__":
    main()
