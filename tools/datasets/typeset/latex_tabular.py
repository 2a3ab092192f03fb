"""One table as a LaTeX tabular, in one of the many looks that authors give it."""

import math
import re
from dataclasses import replace
from itertools import groupby
from random import Random

from .content import Cell, Table
from .papers import Draft

ESCAPES = {letter: "\\" + letter for letter in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\^{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$",
    "\N{EN DASH}": "--", "\N{EM DASH}": "---", "\N{MINUS SIGN}": "$-$", "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'", "•": r"$\bullet$", "€": "€", "≤": r"$\le$", "≥": r"$\ge$", "\n": "\n",
}  # fmt: skip
DASHES = r"\multispan{COLUMNS}\leaders\hbox{\rule{3pt}{.4pt}\kern3pt}\hfill\kern0pt\cr"
LETTER = 0.5  # of an em, on average


def escaped(text: str) -> str:
    return "".join(ESCAPES.get(c, c if " " <= c <= "~" or "¡" <= c <= "ÿ" else " ") for c in text).strip()


def draft_of(table: Table, rng: Random) -> Draft | None:
    """The top of a table of plain text, unless it is in a script that pdflatex cannot set."""
    text = "".join(cell.text for cell in table.cells)
    if sum(letter > "ÿ" for letter in text) > 0.03 * len(text):
        return None
    end = table.header_rows + rng.choice([3, 4, 5, 6, 8, 10, 14, 22])
    cells = [replace(c, text=escaped(c.text), rows=min(c.rows, end - c.row)) for c in table.cells if c.row < end]
    breaks = {c.row for c in cells if c.column == 0 and (c.rows > 1 or c.strong or c.columns == table.columns)}
    return Draft(1, table.header_rows, cells, breaks)


def length(text: str) -> int:
    return max(len(re.sub(r"\\tint\{.*?\}|\\[a-zA-Z]{5,}|[${}^_\\]", "", line)) for line in text.split("\n"))


class Tabular:
    def __init__(self, draft: Draft, rng: Random, ems: float) -> None:
        self.draft, self.table, self.rng, self.room = draft, draft.table(), rng, ems
        self.rows, self.columns = self.table.rows, self.table.columns
        self.rules = rng.choices(["booktabs", "hline", "grid", "rows", "frame", "bare"], [50, 22, 15, 4, 7, 2])[0]
        self.gap = rng.choice([2, 3, 3, 4, 4, 5, 6, 6, 6, 6, 6, 6, 6, 8, 10])
        self.widths, self.ems = self.measure(ems)
        self.bars = self.vertical_rules()
        stub, body = rng.choice("lllcc"), rng.choice("ccccccrrl")
        self.aligns = [stub if column < draft.stubs else body for column in range(self.columns)]
        if rng.random() < 0.12:
            self.aligns[1:] = rng.choices("lcr", k=self.columns - 1)
        for cell in self.table.cells:
            if cell.columns == 1 and length(cell.text) > 28 and stub == "l":
                self.aligns[cell.column] = "l"
        self.head = rng.choice(["%s", r"\textbf{%s}"] * 8 + [r"\textit{%s}", r"\textsc{%s}"])
        self.strong = rng.choice(["%s", r"\textbf{%s}", r"\textit{%s}", r"\textit{%s}", r"\textbf{\textit{%s}}"])
        self.stub = rng.choice(["%s"] * 14 + [r"\textbf{%s}", r"\textbf{%s}", r"\texttt{%s}", r"\textsc{%s}"])
        self.section_align, self.centred_heads = rng.choice("lc"), rng.random() < 0.3
        self.turned, self.turned_heads = rng.random() < 0.17, rng.random() < 0.02
        self.stack = rng.choice([r"\makecell[A]{%s}", r"\makecell[A]{%s}", r"\shortstack[A]{%s}", r"\makecell[tA]{%s}"])
        self.drop = rng.choice(["", "", "", "[-2pt]"]) if self.rules == "booktabs" else ""
        self.shade = rng.choices(["", "head", "last", "zebra", "strong", "cells"], [76, 5, 7, 3, 6, 3])[0]
        self.upwards = rng.random() < (0.7 if self.shade else 0.05)  # \multirow is written in its last row
        self.colour = rng.choice(["gray!15", "gray!25", "blue!10", "green!12", "orange!15", "cyan!10"])

    def measure(self, ems: float) -> tuple[dict[int, float], float]:
        """The widths in ems of the columns that wrap, and of the whole."""
        body, whole = [1.0] * self.columns, [1.0] * self.columns
        for cell in self.table.cells:
            if cell.columns == 1:
                whole[cell.column] = max(whole[cell.column], LETTER * length(cell.text))
                if cell.row >= self.table.header_rows:
                    body[cell.column] = max(body[cell.column], LETTER * length(cell.text))
        gaps = self.columns * self.gap / 5
        widths = {}
        if sum(whole) + gaps > ems * self.rng.choice([0.9, 1.1, 1.3]):
            long = [i for i in range(self.columns) if body[i] > 14 or whole[i] > max(10, 2 * body[i])]
            spare = ems - gaps - sum(whole[i] for i in range(self.columns) if i not in long)
            for i in long:
                widths[i] = min(whole[i], max(7, spare * (body[i] + 4) / sum(body[j] + 4 for j in long)))
        for cell in self.table.cells:
            if cell.columns > 1:
                gaps = max(gaps, LETTER * length(cell.text) - sum(widths.get(i, w) for i, w in enumerate(whole)))
        return widths, gaps + sum(widths.get(i, width) for i, width in enumerate(whole))

    def overflows(self) -> bool:
        """\\multirow does not make room, so a text of more lines than rows would be printed over others."""
        return any(
            cell.text.count("\n") + 1.25 * LETTER * length(cell.text) / self.widths.get(cell.column, math.inf)
            > cell.rows
            for cell in self.table.cells
            if cell.rows > 1
        )

    def vertical_rules(self) -> list[str]:
        rng, edges = self.rng, range(self.columns + 1)
        inner = {"grid": [0, 1, 2, 12], "frame": [1, 2, 3, 5], "booktabs": [76, 6, 15, 3]}.get(self.rules, [4, 2, 3, 2])
        spans = [c for c in self.table.cells if c.row < self.table.header_rows and c.columns > 1]
        groups = {self.draft.stubs} | {c.column for c in spans} | {c.column + c.columns for c in spans}
        chosen = rng.choices([set(), {self.draft.stubs}, groups, set(edges)], inner)[0]
        bars = ["|" if edge in chosen else "" for edge in edges]
        if self.draft.stubs in chosen and rng.random() < 0.08:
            bars[min(self.draft.stubs, self.columns)] = "||"
        if not chosen and spans and rng.random() < 0.15:
            bars = [r"@{\hspace{2em}}" * (edge in groups) for edge in edges]
        framed = self.rules == "frame" or (self.rules == "grid" and rng.random() < 0.9)
        bars[0] = bars[-1] = "|" if framed else rng.choice(["", "", "", "@{}"])
        return bars

    def content(self, cell: Cell, colour: int) -> str:
        in_head, wraps = cell.row < self.table.header_rows, cell.columns == 1 and cell.column in self.widths
        form = self.stub if cell.column == 0 else "%s"
        form = self.head if in_head else self.strong if cell.strong else form
        lines = [form % f"{{{line}}}" for line in cell.text.split("\n") if line.strip()]
        text = r"\newline ".join(lines)
        if len(lines) > 1 and not wraps:
            text = self.stack.replace("A", "c" if in_head else self.aligns[cell.column]) % r"\\".join(lines)
        rgb = " ".join(f"{part / 255:.4f}" for part in colour.to_bytes(3, "big"))
        text = r"\leavevmode\quad" * cell.indent + rf"\cell{{{rgb}}}{{{text}}}"
        upright = self.turned and cell.column == 0 and not in_head and 2.2 * cell.rows >= max(6, length(cell.text))
        leaf = self.turned_heads and in_head and cell.column and cell.rows == cell.columns == 1
        if (upright or leaf) and not wraps:
            text = rf"\rotatebox{'[origin=c]' * bool(upright)}{{90}}{{{text}}}"
        if cell.rows > 1:
            rows, width = -cell.rows if self.upwards else cell.rows, "=" if wraps else "*"
            text = rf"\multirow{{{rows}}}{{{width}}}{self.drop * in_head}{{{text}}}"
        return text

    def entry(self, cell: Cell, text: str) -> str:
        in_head = cell.row < self.table.header_rows
        if self.shade == "cells" and cell.rows == 1 and cell.column and not in_head and self.rng.random() < 0.25:
            text = rf"\cellcolor{{{self.colour}}}{text}"
        if cell.columns == 1 and not (in_head and self.centred_heads and cell.column not in self.widths):
            return text
        align = self.section_align if cell.column == 0 and not in_head else "c"
        bars = self.bars[0] * (cell.column == 0), self.bars[cell.column + cell.columns]
        return rf"\multicolumn{{{cell.columns}}}{{{bars[0]}{align}{bars[1]}}}{{{text}}}"

    def across(self, row: int, whole: str, part: str) -> str:
        """A rule above a row, which stops at cells that reach into the row from above."""
        crossed = {c.column + i for c in self.table.cells if c.row < row < c.row + c.rows for i in range(c.columns)}
        if not crossed:
            return whole
        runs = [list(run) for cut, run in groupby(range(self.columns), crossed.__contains__) if not cut]
        return "".join(f"{part}{{{run[0] + 1}-{run[-1] + 1}}}" for run in runs)

    def horizontal_rules(self) -> list[str]:
        """What comes above each row, and under the last."""
        rng, heads, book = self.rng, self.table.header_rows, self.rules == "booktabs"
        whole, part = (r"\midrule", r"\cmidrule") if book else (r"\hline", r"\cline")
        rules = [""] * (self.rows + 1)
        every = self.rules in ("grid", "rows") or (book and rng.random() < (0.4 if self.widths else 0.04))
        inside_groups = rng.random() < 0.65
        between = rng.choices([whole, "", r"\addlinespace", r"\hline\hline", DASHES], [78, 9, 7 * book, 2, 4])[0]
        for row in range(heads + 1, self.rows):
            if every:
                rule = self.across(row, whole, part)
                rules[row] = rule if inside_groups or rule == whole else ""
            elif row in self.draft.breaks and between:
                rules[row] = self.across(row, between.replace("COLUMNS", str(self.columns)), part)
        under = rng.choices(["each", "across", ""], [70, 18, 12] if book else [25, 55, 20])[0]
        trim = rng.choice(["(lr)", "(lr)", "(lr)", "(r)", "(l)", ""]) * book
        for row in range(1, min(heads, self.rows)):
            above = [c for c in self.table.cells if c.row + c.rows == row and c.text]
            if not any(c.columns > 1 for c in above):
                rules[row] = self.across(row, whole, part) if every and rng.random() < 0.4 else ""
            elif under == "each" and self.rules != "grid":
                spans = [c for c in above if c.columns > 1 or c.column >= self.draft.stubs]
                rules[row] = "".join(f"{part}{trim}{{{c.column + 1}-{c.column + c.columns}}}" for c in spans)
            elif under or self.rules == "grid":
                tail = f"{part}{{{min(self.draft.stubs + 1, self.columns)}-{self.columns}}}"
                rules[row] = self.across(row, rng.choice([whole, tail]), part)
        if 0 < heads < self.rows and rng.random() < 0.98:
            rules[heads] = self.across(heads, whole * rng.choice([1] * (30 if book else 6) + [2]), part)
        outer = rng.choice([r"\hline"] * 7 + [r"\hline\hline"] * 2 + [r"\Xhline{1pt}"])
        rules[0], rules[-1] = (r"\toprule", r"\bottomrule") if book else (outer, rng.choice([outer, outer, r"\hline"]))
        if self.rules == "bare":
            rules[0] = rules[-1] = ""
        elif self.rules == "hline" and rng.random() < 0.12:
            rules[rng.choice([0, -1])] = ""
        return rules

    def shaded(self, row: int) -> bool:
        cells = [cell for cell in self.table.cells if cell.row <= row < cell.row + cell.rows]
        wanted = {
            "head": row < self.table.header_rows,
            "last": row == self.rows - 1 or (row + 1 in self.draft.breaks and row >= self.table.header_rows),
            "zebra": row >= self.table.header_rows and row % 2 == 0,
            "strong": any(cell.strong for cell in cells),
        }
        hides_text = not self.upwards and any(cell.rows > 1 for cell in cells)
        return wanted.get(self.shade, False) and not hides_text

    def source(self, first_colour: int, stretch_to_line: bool) -> str:
        rng, rules = self.rng, self.horizontal_rules()
        kind = rng.choice(["p", "p", r">{\raggedright\arraybackslash}p", "m", r">{\centering\arraybackslash}m"])
        if not self.widths and self.ems < 0.6 * self.room and rng.random() < 0.12:
            self.bars[1:-1] = [bar or r"@{\hspace{3em}}" for bar in self.bars[1:-1]]
        specs = [f"{kind}{{{self.widths[i]:.1f}em}}" if i in self.widths else a for i, a in enumerate(self.aligns)]
        spec = self.bars[0] + "".join(one + bar for one, bar in zip(specs, self.bars[1:], strict=True))
        entries: list[dict[int, str]] = [{} for _ in range(self.rows)]
        for i, cell in enumerate(self.table.cells):
            written = cell.row + (cell.rows - 1) * self.upwards
            for row in range(cell.row, cell.row + cell.rows):
                text = self.content(cell, first_colour + i) if row == written and cell.text.strip() else ""
                entries[row][cell.column] = self.entry(cell, text)
        lines = [
            rules[row] + rf"\rowcolor{{{self.colour}}}" * self.shaded(row) + " " + " & ".join(texts) + r" \\"
            for row, texts in enumerate([entry[column] for column in sorted(entry)] for entry in entries)
        ]
        name, size = "tabular", ""
        if stretch_to_line and not self.shade and "|" not in spec:
            name, size, spec = "tabular*", r"{\linewidth}", r"@{\extracolsep{\fill}}" + spec
        stretch = rng.choice([1] * 7 + [0.9, 1.1, 1.15, 1.2, 1.2, 1.3, 1.5])
        begin = rf"\tabcolsep={self.gap}pt\def\arraystretch{{{stretch}}}\begin{{{name}}}{size}{{{spec}}}"
        return "\n".join([begin, *lines, rf"{rules[-1]}\end{{{name}}}"])
