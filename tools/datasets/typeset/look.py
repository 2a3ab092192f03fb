"""How a table looks: its rules, fills, spacing and alignment, drawn at random."""

import random
from typing import TypeVar

T = TypeVar("T")

PIXELS = 4  # to the point: a browser rounds rules to whole pixels, and real rules are as thin as a quarter point
RULES = {
    "grid": 40,
    "rows": 12,
    "columns": 7,
    "booktabs": 11,
    "header": 7,
    "under": 5,
    "none": 11,
    "gaps": 5,
    "frame": 2,
}
DARK = ["#1f3864", "#4472c4", "#000", "#444", "#2e7d32", "#8b1a1a", "#00838f", "#777", "#ed7d31"]
LIGHT = ["#d9d9d9", "#f2f2f2", "#eee", "#dae3f3", "#c0c0c0", "#e2efda", "#fff2cc", "#bdd7ee", "#fbe5d6"]


def px(points: float) -> str:
    return f"{points * PIXELS:.0f}px"


def weighted(rng: random.Random, shares: dict[T, int]) -> T:
    return rng.choices(list(shares), list(shares.values()))[0]


class Look:
    def __init__(self, rng: random.Random, size: float, rules: str | None = None) -> None:
        def chance(probability: float) -> bool:
            return rng.random() < probability

        self.size = size
        self.rules = rules or weighted(rng, RULES)
        grid, gaps = self.rules == "grid", self.rules == "gaps"
        self.row_rules = self.rules in ("grid", "rows", "gaps")
        self.column_rules = self.rules in ("grid", "columns", "gaps")
        colour = rng.choice(["#000"] * 6 + ["#888", "#bbb", "#ccc", rng.choice(DARK)])
        width = rng.choice([1, 2, 2, 2, 3, 4])
        self.solid = f"{width}px solid {colour}"
        self.thin = f"{width + 1}px {rng.choice(['dotted', 'dashed'])} {colour}" if chance(0.04) else self.solid
        self.heavy = rng.choice([self.solid] * 5 + [f"{width + 3}px solid {colour}"] * 3 + [f"7px double {colour}"])
        self.sides = chance({"grid": 0.88, "columns": 0.7, "rows": 0.15, "frame": 1}.get(self.rules, 0))
        self.ends = self.sides or chance({"grid": 0.9, "columns": 0.8, "rows": 0.6, "booktabs": 1}.get(self.rules, 0))
        self.boxed_header = grid or gaps or self.rules == "columns" or chance(0.05)
        self.group_rules = chance(0.8) and self.rules != "none"  # under a heading over several columns
        self.total_rules = chance(0.7) and self.rules != "none"
        self.stub_rule = chance(0.08) and self.rules in ("booktabs", "header", "rows", "frame")
        self.rule_every = rng.choice([3, 5]) if chance(0.06) else 0
        self.space_every = 5 if chance(0.05) and not self.row_rules else 0
        self.apart = chance(0.04) and grid  # each cell in a box of its own, as on old web pages

        self.dark_header = chance(0.65 if gaps else 0.17)
        self.header_fill = (
            rng.choice(DARK if self.dark_header else LIGHT) if self.dark_header or gaps or chance(0.3) else ""
        )
        self.fill = rng.choice(LIGHT)
        self.zebra = rng.choice([1, 1, 1, 1, 3]) if chance(0.6 if gaps else 0.3 if self.rules == "none" else 0.1) else 0
        self.fill_strong, self.fill_stub, self.fill_some = chance(0.3), chance(0.07), chance(0.05)
        self.fill_lines = chance(0.3)  # Word fills each line of text again, over its cell's fill

        self.line_height = rng.choice([1.05, 1.15, 1.15, 1.2, 1.2, 1.25, 1.35, 1.5])
        self.pad_y = rng.choice([0, 0.03, 0.05, 0.1, 0.1, 0.15, 0.2, 0.25, 0.35, 0.5, 0.8])
        self.pad_x = rng.choice([0.16, 0.22, 0.3, 0.4, 0.5, 0.5, 0.6, 0.8, 1.2])
        self.width = rng.choice([0, 0, 0, 100, 100, 100, 100, rng.randint(60, 95)])  # 0: what the text needs
        self.spread = rng.choice(["text", "text", "text", "equal", "random", "stub"])
        self.position = rng.choice(["0 auto", "0 auto 0 0"])
        self.figures = rng.choice(["right"] * 6 + ["center"] * 3 + ["left"])
        self.texts = rng.choice(["left"] * 7 + ["center", "mixed"])
        self.header = rng.choice(["same", "same", "same", "center", "center", "center", "left"])
        self.vertical = rng.choice(["top"] * 5 + ["middle"] * 3 + ["bottom"] * 2)
        self.header_vertical = rng.choice(["bottom", "bottom", "middle", "middle", "top"])
        self.span_vertical = rng.choice(["middle", self.vertical.replace("bottom", "top")])
        self.section = rng.choice(["left"] * 4 + ["center"])
        self.header_wrap = rng.choice([0, 0, 8, 11, 14, 20])
        self.stub_wrap = rng.choice([0, 0, 0, 12, 18])
        self.one_line = chance(0.4)
        self.hanging = rng.choice([0, 0, 0, 0.6, 1.2])
        self.indent = rng.choice([0, 0.6, 1, 1, 1.6])
        self.paragraph_space = rng.choice([0, 0, 0.3, 0.6])
        self.section_space = rng.choice([0, 0, 0.5, 1.1])
        self.justify = chance(0.08)
        self.rotate = chance(0.3)  # if its columns are many and narrow
        self.bold_header, self.bold_strong, self.bold_stub = chance(0.75), chance(0.7), chance(0.12)
        self.italic_header, self.capital_header = chance(0.06), chance(0.1)
        self.header_size = rng.choice([1, 1, 1, 1, 0.85, 1.1])
        self.leaders = rng.choice([".", ". ", " ."]) if chance(0.1) and not self.row_rules else ""
        self.sign_apart = chance(0.75)
        self.inset = rng.choice([0, 0, 0, 0.8, 1.6])  # sets figures off from the right, under a centred heading
        self.underline_header, self.links = chance(0.15) and self.rules == "none", chance(0.05)
        self.section_rules = chance(0.3) and self.rules in ("columns", "booktabs", "frame", "header")
        self.foot_room = 0.0  # an invoice's form is as tall with one item as with twenty
        self.superscripts = chance(0.12)
        self.order = rng.choice(["rows"] * 20 + ["lines"] * 3 + ["columns", "header last", "backwards"])  # in the file
        self.inner_title = chance(0.07) and self.ends
        self.inner_note = chance(0.05) and self.ends

        # These suit only some contents, and are set with them.
        self.settled = False  # the page changes neither this look nor the table's spans
        self.body_spans = "center"
        self.fold, self.fold_style = 0, ""  # the columns in each repeated group, and what parts the groups
        self.ruled_rows: set[int] = set()
        self.bold_first_line = self.figures_last = self.plain_subsections = self.mainframe = False
