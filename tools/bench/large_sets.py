"""Times the start of training on a large data set, made by repeating rendered tables, without and with its index."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RENDERED = 500


def repeat(rendered: Path, folder: Path, count: int) -> Path:
    """Each annotation is a file of its own. The images are hard links, to spare the disk."""
    for name in ["train", "val", "images"]:
        (folder / name).mkdir(parents=True)
    tables = [(file.stem, file.read_text()) for file in sorted(rendered.glob("*/*.xml"))]
    for i in range(count):
        stem, text = tables[i % len(tables)]
        (folder / ("val" if i % 100 == 0 else "train") / f"{i}.xml").write_text(text.replace(stem, str(i)))
        (folder / f"images/{i}.jpg").hardlink_to(rendered / f"images/{stem}.jpg")
    return folder


def start(detr: str, data: Path, count: int) -> tuple[float, float]:
    """The seconds until the first step begins, and the peak megabytes until then."""
    command = [detr, "train", "--config", "table", "--data", str(data), "--out", f"{data}-run", "--overwrite"]
    began = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        line = next((line for line in process.stderr or [] if line.startswith("Training")), "")
        seconds = time.perf_counter() - began
        if f" {count - count // 100} images" not in line:
            process.kill()
            sys.exit(f"error: expected training on all of {data}, found {line!r}.")
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    return seconds, int(status.split("VmHWM:")[1].split()[0]) / 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", required=True)
    detr = parser.parse_args().detr
    print("| images | first start, s | from the index, s | index, bytes an image | memory, MB |\n|" + "---:|" * 5)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        synth = [detr, "data", "synth", "--out", f"{scratch}/rendered", "--count", str(RENDERED)]
        subprocess.run(synth, check=True, stdout=subprocess.DEVNULL)
        for count in [10_000, 100_000]:
            data, cache = repeat(scratch / "rendered", scratch / str(count), count), scratch / f"cache-{count}"
            os.environ["DETR_CACHE"] = str(cache)
            os.sync()
            (first, _), (again, megabytes) = start(detr, data, count), start(detr, data, count)
            size = sum(file.stat().st_size for file in (cache / "index").iterdir())
            print(f"| {count:,} | {first:.1f} | {again:.2f} | {size / count:.0f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
