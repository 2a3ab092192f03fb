"""A layout that no model could guess: each record has two lines of figures, and is wanted as one row."""

import json
import random

from plain_tables import NAMES
from reports import line, text, write_report

EDGES = [60, 210, 300, 390, 480, 560]
HEADER = [("Employee", "Number"), ("Branch", "Grade"), ("Hours", "Rate"), ("Gross", "Tax"), ("Net", "Paid on")]
STEP = 12


def payroll(seed):
    """A page's content, and its table as `detr review` keeps one."""
    rng = random.Random(seed)

    def money():
        return f"{rng.uniform(90, 9000):,.2f}"

    def record():
        who = f"{rng.choice(NAMES)}, {rng.choice('ABCDEFGH')}.", f"{rng.randrange(10**6):06}"
        post = rng.choice(["North", "Harbour", "Head office"]), f"G{rng.randint(1, 12)}"
        work = f"{rng.randint(20, 180)}.0", f"{rng.uniform(11, 60):.2f}"
        return [who, post, work, (money(), money()), (money(), f"{rng.randint(1, 28):02}/03/2026")]

    content = text(60, 50, "PAYROLL REGISTER") + text(440, 50, f"Run {rng.randint(100, 999)}")
    for i, label in enumerate(["Period", "Cost centre", "Employer", "Currency"]):  # not wanted
        content += text(60, 80 + STEP * i, label) + text(160, 80 + STEP * i, str(rng.randint(10, 9999)))
    top, cells = rng.randint(150, 190), []
    for r, row in enumerate([HEADER, *(record() for _ in range(rng.randint(4, 20)))]):
        y = top + 2 * STEP * r + 6 * (r > 0)
        for c, lines in enumerate(row):
            content += text(EDGES[c] + 3, y - 4, lines[0]) + text(EDGES[c] + 3, y - 4 + STEP, lines[1])
            box = [EDGES[c], y, EDGES[c + 1] - EDGES[c], 2 * STEP]
            cells.append({"rows": [r], "columns": [c], "text": " ".join(lines), "bbox": box, "column_header": r == 0})
    content += "0.5 w " + line(EDGES[0], top + 2 * STEP + 3, EDGES[-1], top + 2 * STEP + 3)
    return content, {"page": 1, "cells": cells}


def write_payrolls(folder, seeds):
    for name in ("pdf", "truth"):
        (folder / name).mkdir(parents=True)
    for seed in seeds:
        content, table = payroll(seed)
        write_report(folder / f"pdf/{seed:02}.pdf", [content])
        (folder / f"truth/{seed:02}.json").write_text(json.dumps({"format_version": 1, "tables": [table]}))
    return folder
