#!/usr/bin/env python3
"""Times `detr review` in Chromium, on one long document that is made of the given ones, while its pages are read."""

import argparse
import itertools
import json
import logging
import subprocess
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from chromium import Chromium
from pypdf import PdfReader, PdfWriter

IS_IDLE = "document.body.ariaBusy === 'false'"
PAINTED = "new Promise((go) => requestAnimationFrame(() => setTimeout(go)))"

# Each of these is saved: a column divided, a row divided, the header marked, and all undone.
EDITS = "crhuuu"

# From each key to the end of the first frame after its result.
STOPWATCH = f"""document.addEventListener("keydown", (event) => {{
  window.timed = new Promise((done) => document.addEventListener("update", done, {{ once: true }}))
    .then(() => {PAINTED}).then(() => performance.now() - event.timeStamp);
}})"""


def write_long_document(sources: list[Path], pages: int, file: Path) -> None:
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    writer = PdfWriter()
    for page in itertools.islice(itertools.cycle([x for pdf in sources for x in PdfReader(pdf).pages]), pages):
        writer.add_page(page)
    writer.write(file)


def time_edits(browser: Chromium, pages: int) -> list[tuple[float, int]]:
    """Milliseconds, and the page's cells, on so many pages with a table."""
    browser.value(STOPWATCH)
    browser.until(f"document.querySelectorAll('#pages .tables, #pages .doubted').length >= {pages}")
    times = []
    for _ in range(pages):
        browser.value("document.querySelector('#pages :is(.tables, .doubted):not([aria-current])')?.click()")
        browser.until(IS_IDLE)
        time.sleep(0.5)  # nobody corrects a page before seeing it
        for key in EDITS + "x":
            browser.press(key)
            times.append(browser.value("timed.then((time) => [time, document.querySelectorAll('td, th').length])"))
            browser.until(IS_IDLE)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path, nargs="+", help="PDFs that have tables")
    parser.add_argument("--detr", default="build/bin/detr")
    parser.add_argument("--pages", type=int, default=500)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    openings, edits = [], []
    with TemporaryDirectory() as folder:
        pdf = Path(folder, "long.pdf")
        write_long_document(options.documents, options.pages, pdf)
        browser = Chromium(Path(folder, "profile"))
        for run in range(options.runs):
            start = time.perf_counter()
            command = [options.detr, "review", pdf, "--out", f"{folder}/{run}", "--no-browser", "--json"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
                try:
                    assert server.stdout
                    browser.open(json.loads(server.stdout.readline())["address"])
                    browser.until(IS_IDLE)
                    browser.value("document.getElementById('picture').decode()")
                    browser.value(PAINTED)
                    openings.append(time.perf_counter() - start)
                    edits += time_edits(browser, 6)
                finally:
                    server.kill()
        browser.close()
    times = [milliseconds for milliseconds, _ in edits]
    print(f"| {options.pages} pages | median | 95% | slowest | of |\n|---|---|---|---|---|")
    print(f"| from the command to a page with its picture and tables | {median(openings):.2f} s | |", end=" ")
    print(f"{max(openings):.2f} s | {len(openings)} starts |")
    print(f"| from a key to its result, saved and painted | {median(times):.0f} ms |", end=" ")
    print(f"{quantiles(times, n=20)[-1]:.0f} ms | {max(times):.0f} ms |", end=" ")
    print(f"{len(times)} edits, on pages of up to {max(cells for _, cells in edits)} cells |")


if __name__ == "__main__":
    main()
