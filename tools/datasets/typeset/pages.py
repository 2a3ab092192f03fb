"""Composes a page in HTML: blocks of prose, tables and other things, in frames of fixed size. fit.js trims them."""

import copy
import random
from collections.abc import Callable

from . import awkward, distractors, invented
from .content import Cell, Table
from .contents import compact, filled, select
from .distractors import DISTRACTORS, LOOKALIKES
from .html_table import Set, as_html, figure_columns, longest_lines
from .look import DARK, Look, px, weighted
from .markup import div, flex, say
from .typed_table import as_typed
from .words import LANGUAGES, Writer

PAPERS = {
    "a4": (594, 840),
    "letter": (612, 792),
    "a4wide": (840, 594),
    "letterwide": (792, 612),
    "legalwide": (1008, 612),
    "small": (480, 690),
    "slide": (720, 540),
    "slidewide": (960, 540),
}


def _block(content: str, gap: float, style: str = "") -> str:
    return f'<div class=block style="margin-bottom:{px(gap)};{style}">{content}</div>'


def _beside(parts: list[tuple[float, str]], gap: float) -> str:
    columns = "".join(f'<div style="width:{px(width)};flex:none">{content}</div>' for width, content in parts)
    return f'<div style="display:flex;gap:{px(gap)}">{columns}</div>'


def _with_sections(table: Table, merge: bool) -> Table:
    """A label alone in its row spans it, or lies in the first column; other empty cells span nothing in the body."""
    width, written = table.columns, [cell for cell in table.cells if cell.text or cell.row < table.header_rows]
    busy = {cell.row + i for cell in written if cell.column > 0 or cell.rows > 1 for i in range(cell.rows)}
    for cell in written:
        if cell.row not in busy and cell.row >= table.header_rows:
            cell.columns = width if merge else 1
    return Table(filled(written), table.header_rows, table.title)


def _unmerged(table: Table) -> Table:
    """As from a writer who leaves cells empty, and merges none downwards."""
    for cell in table.cells:
        cell.row += (cell.rows - 1) * (cell.row + cell.rows <= table.header_rows)
        cell.rows = 1
    return Table(filled(table.cells), table.header_rows, table.title)


def _with_blanks(table: Table, rng: random.Random) -> Table:
    """With empty rows, to part the entries or to be filled in by hand."""
    at = rng.choice([table.rows, rng.randint(table.header_rows, table.rows)])
    if any(cell.row < at < cell.row + cell.rows for cell in table.cells):
        return table
    count = rng.randint(1, 4) if at == table.rows else 1
    for cell in table.cells:
        cell.row += count * (cell.row >= at)
    return Table(filled([*table.cells, Cell(at + count - 1, 0, "")]), table.header_rows, table.title)


class Page:
    def __init__(self, rng: random.Random, real: list[Table], fonts: list[str]) -> None:
        self.rng, self.real = rng, real
        self.w = Writer(rng, weighted(rng, LANGUAGES))
        self.sets: list[Set] = []
        layouts: dict[Callable[[], str], int] = {
            self._report: 29,
            self._long: 22,
            self._columns: 10,
            self._side_by_side: 6,
            self._stacked: 8,
            self._invoice: 8,
            self._slide: 8,
            self._typed: 4,
            self._no_tables: 6,
            self._awkward: 28,
            self._wordy_invoice: 4,
            self._mainframe: 3,
            self._lookalikes: 14,
        }
        layout = weighted(rng, layouts)
        typed, upright = layout in (self._typed, self._mainframe), (self._invoice, self._wordy_invoice, self._columns)
        wide = 0.35 if typed or layout in (self._long, self._awkward) else 0.12 * (layout not in upright)
        papers = (
            ["a4wide", "a4wide", "letterwide", "letterwide", "legalwide"]
            if self.w.chance(wide)
            else ["a4", "letter"] * 6 + ["small"]
        )
        self.paper = rng.choice(["slide", "slidewide"] if layout == self._slide else papers)
        paper_width, paper_height = PAPERS[self.paper]
        margin, top = rng.choice([20, 30, 36, 45, 54, 60, 72, 72, 85]), rng.uniform(34, 80)
        self.width, self.height = paper_width - 2 * margin, paper_height - top - rng.uniform(36, 70)
        self.size = rng.uniform(12, 20) if layout == self._slide else rng.choice([8, 9, 9, 10, 10, 10, 11, 11, 12])
        self.gap = self.size * rng.choice([0.4, 0.7, 1, 1, 1.5, 2.2])
        self.justify, self.table_font = self.w.chance(0.4), rng.choice([fonts[0], rng.choice(fonts)])
        self.look = self._new_look()
        font = "var(--typed)" if typed else fonts[0]
        body = f'<div style="position:absolute;left:{px(margin)};top:{px(top)};width:{px(self.width)}">{layout()}</div>'
        heads = self._running(margin, top - rng.uniform(17, 30), "bottom") + self._running(
            margin, paper_height - 30, "top"
        )
        style = f"width:{px(paper_width)};height:{px(paper_height)};font-size:{px(self.size)};font-family:{font}"
        content = self._ornament(margin) + (heads + body if self.w.chance(0.6) else body + heads)
        style += f";line-height:{rng.uniform(1.12, 1.45):.2f}"
        self.html = f'<div class="paper {self.paper}"><div class=page style="{style}">{content}</div></div>'

    def _new_look(self, rules: str | None = None) -> Look:
        return Look(self.rng, self.size * self.rng.choice([1, 1, 1, 0.9, 0.9, 0.8, 0.7]), rules)

    def _ornament(self, margin: float) -> str:
        """Rules and fills that belong to the page, and to no table."""
        colour = self.rng.choice(DARK)
        ornaments = [
            f"inset:{px(10)} {px(margin - self.rng.uniform(3, 12))};border:3px solid",
            "inset:0;background:#fff",
            f"inset:{px(12)};background:#f7f7f2",
            f"inset:0 auto 0 0;width:{px(margin / 2)};background:{colour}",
            f"inset:auto 0 0;height:{px(14)};background:{colour}",
            "inset:30% 25%;border-radius:50%;background:#e6eefa",
        ]
        return f'<div style="position:absolute;{self.rng.choice(ornaments)}"></div>' * self.w.chance(0.2)

    def _running(self, left: float, top: float, side: str) -> str:
        w = self.w
        if w.chance(0.3):
            return ""
        parts = [w.company(), w.phrase(2, 4), w.dates()(), w.fill("Page # of 1#"), w.figure(2), w.fill("Rev. #.#")]
        if side == "bottom" and w.chance(0.16):
            return self._boxed_head(left, top, parts)
        content = "".join(f"<span>{say(w, part)}</span>" for part in self.rng.sample(parts, self.rng.randint(1, 3)))
        style = f"position:absolute;left:{px(left)};top:{px(top)};width:{px(self.width)};font-size:{px(8)};display:flex"
        style += ";white-space:nowrap;justify-content:" + self.rng.choice(["space-between"] * 3 + ["space-around"])
        return f'<div style="{style}{f";border-{side}:2px solid" * w.chance(0.35)}">{content}</div>'

    def _boxed_head(self, left: float, top: float, parts: list[str]) -> str:
        style, lines = "flex:auto;border:2px solid;margin:-1px;padding:0 .5em", self.rng.choice([1, 2, 2])
        between = self.rng.choice(["<br>", '<div style="border-top:2px solid;margin:0 -.5em"></div>'])
        boxes = [
            div(between.join(say(self.w, part) for part in self.rng.sample(parts, lines)), style)
            for _ in range(self.rng.randint(2, 3))
        ]
        place = f"position:absolute;left:{px(left)};top:{px(max(2, top - 9))};width:{px(self.width)}"
        return flex(*boxes, style=f"{place};font-size:{px(8)};white-space:nowrap")

    def _frame(self, content: str, height: float | None = None) -> str:
        return f'<div class=frame style="height:{px(height or self.height)}">{content}</div>'

    def _heading(self) -> str:
        w = self.w
        text = self.rng.choice(["", "", w.fill("#.# "), w.fill("#. ")]) + w.phrase(1, 6)
        style = f"font-weight:700;font-size:{self.rng.choice([1, 1.1, 1.3, 1.6])}em"
        style += f";color:{self.rng.choice(['#000', *DARK[:3]])}"
        style += self.rng.choice([""] * 5 + [";text-align:center", ";border-bottom:3px solid", ";background:#ddd"])
        return _block(say(w, text.upper() if w.chance(0.2) else text), self.gap * 0.6, style)

    def _prose(self, most: int = 4) -> str:
        return _block(say(self.w, self.w.paragraph(most)), self.gap, "text-align:justify" * self.justify)

    def _distractor(self, width: float) -> str:
        return _block(weighted(self.rng, DISTRACTORS)(self.w, width), self.gap)

    def _filler(self, width: float, other: float = 0.3) -> str:
        if self.w.chance(other):
            return self._distractor(width)
        return self._heading() * self.w.chance(0.4) + self._prose()

    def _contents(self, rows: int, kind: Callable[[Writer, int], Table] | None = None) -> Table:
        if kind or not self.real or self.w.chance(0.68):
            return (kind or weighted(self.rng, invented.KINDS))(self.w, rows)
        table = max(self.rng.choices(self.real, k=1 if rows < 20 else 4), key=lambda table: len(table.cells))
        return select(table, range(table.header_rows + rows), range(table.columns))

    def _narrowed(self, table: Table, look: Look, width: float, typed: bool) -> Table:
        """Makes the type smaller, and then leaves out columns, until the table is likely to fit."""
        figures, longest = figure_columns(table), 26 if look.one_line or typed else 15
        lengths = longest_lines(table, table.header_rows)
        needs = [
            0.55 * max(4, min(length, 20 if figure else longest)) + 2 * look.pad_x
            for length, figure in zip(lengths, figures, strict=True)
        ]
        look.size = min(look.size, max(width / sum(needs), self.rng.uniform(0.55, 0.8) * self.size, 5))
        while not look.fold and look.spread != "form" and len(needs) > 2 and sum(needs) * look.size > width * 1.03:
            needs.pop()
        return select(table, range(table.rows), range(len(needs)))

    def _caption(self, table: Table) -> str:
        w = self.w
        text = self.rng.choice(["Table #. ", "Table #: ", "TABLE #-#\n", "Exhibit @ - ", "", ""])
        text = (
            w.fill(text) + (table.title[:150] or w.phrase(2, 12)) + "\n(in thousands, except per cent)" * w.chance(0.12)
        )
        align = "center" if self.look.position == "0 auto" else "left"
        style = f"font-weight:{self.rng.choice([400, 700])};text-align:{align}"
        style += f";margin:{self.rng.choice([0.1, 0.3, 0.8])}em 0"
        unit = f'<div style="text-align:right;font-size:.8em">{say(w, "(Unit: million)")}</div>' * w.chance(0.06)
        style += f";font-size:{min(1, 1.2 * self.look.size / self.size):.2f}em"
        return f'<div style="{style}">{say(w, text)}</div>{unit}'

    def _notes(self) -> str:
        w = self.w
        marks = self.rng.choice([["Source:"], ["Note:", "Source:"], ["*", "**"], ["1.", "2.", "3."], ["(a)", "(b)"]])
        lines = "<br>".join(
            f"{say(w, mark)}{self.rng.choice([' ', '&emsp;'])}{say(w, w.sentence(2, 18))}" for mark in marks
        )
        style = f"font-size:{px(self.look.size * 0.85)};margin-top:{self.rng.choice([0.1, 0.4, 0.9])}em"
        return f'<div class=notes style="{style}">{lines}</div>'

    def _table(
        self,
        table: Table,
        width: float,
        caption: float = 0.55,
        look: Look | None = None,
        typed: bool = False,
        gap: float = 0,
    ) -> str:
        w, look = self.w, copy.copy(look or (self.look if self.w.chance(0.7) else self._new_look()))
        is_prose = not look.settled and max(longest_lines(table, table.header_rows)) > 70
        is_keys = table.header_rows == 0 and table.columns in (2, 4) and not any(cell.strong for cell in table.cells)
        if not (typed or look.settled or look.row_rules) and (is_keys or (is_prose and w.chance(0.55))):
            look = Look(self.rng, look.size, self.rng.choice(["grid"] * 4 + ["gaps", "grid" if is_keys else "rows"]))
        if not look.row_rules and not look.zebra and is_prose:
            look.pad_y, look.pad_x = max(look.pad_y, 0.15), max(look.pad_x, 0.4)
        if not look.row_rules and look.vertical == "bottom" and not all(figure_columns(table)[1:]):
            look.vertical = "top"
        table = compact(self._narrowed(table, look, width, typed))
        if not table.cells or table.rows < 2 or table.columns < 2:
            return ""
        for cell in table.cells:
            cell.text = w.translate(cell.text[:400].strip())
            cell.text = cell.text.upper() if look.capital_header and cell.row < table.header_rows else cell.text
        if w.chance(0.12) and not look.settled:
            table = _unmerged(table)
        table = _with_sections(table, merge=w.chance(0.65) or look.spread == "form")
        if look.rules == "grid" and w.chance(0.06):
            table = _with_blanks(table, self.rng)
        typed = typed and w.language not in ("chinese", "korean", "arabic")
        done = (as_typed if typed else as_html)(table, look, w)
        self.sets.append(done)
        least = max(2, table.header_rows + 1)
        marks = f"data-t={len(self.sets) - 1} data-least={least}"
        grid = f'<div {marks} style="font-family:{self.table_font}">{done.html}</div>'
        title = self._caption(table) if w.chance(caption) else ""
        notes = self._notes() if w.chance(caption * 0.5) else ""
        return _block(title + grid + notes if w.chance(0.88) else grid + title, gap or max(self.gap, look.size * 0.9))

    def _small_table(self, width: float, most: int = 14) -> str:
        return self._table(self._contents(max(self.rng.randint(1, most), self.rng.randint(1, 4))), width)

    def _continued(self, rows: int, kind: Callable[[Writer, int], Table] | None = None) -> Table:
        """The rest of a table from the page before, without its header."""
        table = self._contents(rows, kind)
        return (
            select(table, range(table.header_rows, table.rows), range(table.columns))
            if table.rows > table.header_rows + 1
            else table
        )

    def _report(self) -> str:
        w, width = self.w, self.width
        blocks = [self._table(self._continued(self.rng.randint(2, 10)), width, 0)] if w.chance(0.07) else []
        for _ in range(self.rng.choice([1, 1, 2, 2, 3])):
            blocks += [self._filler(width) for _ in range(self.rng.choice([0, 1, 1, 2]))]
            if w.chance(0.12):
                left = width * self.rng.uniform(0.45, 0.6)
                pair = [(left, self._small_table(left)), (width - left - 14, self._filler(width - left - 14, 0.6))]
                blocks.append(_beside(pair[:: self.rng.choice([1, -1])], 14))
            else:
                blocks.append(self._heading() * w.chance(0.25) + self._small_table(width, self.rng.choice([5, 10, 20])))
        return self._frame("".join(blocks + [self._filler(width) for _ in range(self.rng.randint(0, 2))]))

    def _rows_to_fill(self) -> int:
        pitch = self.look.size * (self.look.line_height + 2 * self.look.pad_y)
        return min(70, max(4, int(self.height / pitch * self.rng.uniform(0.45, 1.1))))

    def _long(self) -> str:
        self.look.size = self.rng.uniform(6, 11)
        self.look.width = self.rng.choice([self.look.width, 100])
        if self.w.chance(0.15):
            return self._frame(self._table(self._continued(self._rows_to_fill()), self.width, 0, self.look))
        head = self._heading() * self.w.chance(0.5) + _block(distractors.labels(self.w, 0), self.gap) * self.w.chance(
            0.15
        )
        table = self._table(self._contents(self._rows_to_fill()), self.width, 0.5, self.look)
        return self._frame(head + table + (self._small_table(self.width, 4) if self.w.chance(0.15) else ""))

    def _columns(self) -> str:
        count, gap = self.rng.choice([2, 2, 2, 3]), self.rng.uniform(10, 24)
        self.size = self.rng.uniform(8, 10)
        self.look = self._new_look()
        width, top = (self.width - gap * (count - 1)) / count, ""
        if self.w.chance(0.35):
            top = self._table(self._contents(self.rng.randint(2, 10)), self.width)
        parts = []
        for _ in range(count):
            blocks = [self._filler(width, 0.15) for _ in range(self.rng.randint(2, 5))]
            for _ in range(self.rng.choice([0, 0, 1] if top else [0, 1, 1, 2, 3])):
                blocks.insert(self.rng.randint(0, 2), self._small_table(width, 10))
            parts.append((width, "".join(blocks)))
        return self._frame(top + _beside(parts, gap))

    def _siblings(self, count: int, rows: int, kind: Callable[[Writer, int], Table] | None = None) -> list[Table]:
        """Tables with one header, or unrelated ones."""
        whole = self._contents(rows * count, kind)
        head, share = whole.header_rows, (whole.rows - whole.header_rows) // count
        if head == 0 or share < 1 or self.w.chance(0.4):
            return [self._contents(self.rng.randint(max(1, rows // 2), rows), kind) for _ in range(count)]
        parts = [range(head + i * share, head + (i + 1) * share) for i in range(count)]
        return [select(whole, [*range(head), *part], range(whole.columns)) for part in parts]

    def _side_by_side(self) -> str:
        count, look, blocks = self.rng.choice([2, 2, 2, 3]), self.look, [self._heading() * self.w.chance(0.6)]
        gap = self.rng.uniform(8, 30) if look.ends else self.rng.uniform(22, 45)
        width, bands = (self.width - gap * (count - 1)) / count, self.rng.choice([1, 1, 2, 3])
        for _ in range(bands):
            caption, rows = self.rng.choice([0, 0, 1]), self.rng.randint(3, 36 // bands)
            parts = [(width, self._table(table, width, caption, look)) for table in self._siblings(count, rows)]
            blocks += [_beside(parts, gap), self._filler(self.width) * self.w.chance(0.3)]
        return self._frame("".join(blocks))

    def _stacked(self) -> str:
        look, headings, caption = self.look, self.w.chance(0.35), self.rng.choice([0, 0, 0, 1])
        gap = look.size * (
            self.rng.uniform(0.7, 2) if look.ends or look.row_rules else self.rng.uniform(1.5, 3) + 2 * look.pad_y
        )
        tables = self._siblings(self.rng.randint(2, 5), self.rng.randint(2, 9))
        blocks = [
            self._heading() * headings + self._table(table, self.width, caption, look, gap=gap) for table in tables
        ]
        return self._frame("".join(blocks))

    def _invoice(self, wordy: bool = False) -> str:
        w, width, half = self.w, self.width, self.width / 2 - 5
        self.size = min(self.size, 10)
        look = self._new_look(
            weighted(self.rng, {"grid": 25, "rows": 25, "header": 22, "none": 12, "columns": 10, "booktabs": 6})
        )
        look.width, look.figures, look.vertical, look.inner_title, look.inner_note = 100, "right", "top", False, False
        look.header, look.leaders, look.pad_y = (
            self.rng.choice(["same", "same", look.header]),
            "",
            max(look.pad_y, 0.15),
        )
        corners = [_block(say(w, "INVOICE"), self.gap, "font-size:2.2em;font-weight:700")]
        corners += [
            _block(make(w, half), self.gap * 1.5)
            for make in (distractors.address, distractors.address, distractors.labels)
        ]
        self.rng.shuffle(corners)
        blocks = [_beside([(half, corner) for corner in pair], 10) for pair in (corners[:2], corners[2:])]
        if w.chance(0.2):
            blocks.append(self._table(invented.register(w, 1), width, 0, Look(self.rng, look.size, "grid"), gap=14))
        if wordy:
            look = awkward.itemised(w, look.size)
        if w.chance(0.2) and not wordy:
            blocks.append(self._table(invented.bank(w, self.rng.randint(3, 25)), width, 0, look))
        elif w.chance(0.25):
            blocks.append(
                self._table(invented.with_totals(w, invented.invoice(w, self.rng.randint(1, 9), wordy)), width, 0, look)
            )
        else:
            items = invented.invoice(w, self.rng.choice([1, 1, 2, 2, 3, 4, 6, 10]) + wordy, wordy)
            look.foot_room = self.rng.uniform(3, 16) if look.column_rules and w.chance(0.5) else 0
            blocks.append(self._table(items, width, 0, look, gap=self.rng.choice([10, 14, 20, 30, 60, 140])))
            sums = Look(self.rng, look.size, self.rng.choice([look.rules, "none", "header"]))
            sums.width, sums.figures, sums.leaders, sums.inner_title, sums.inner_note = 100, "right", "", False, False
            right = width * self.rng.uniform(0.3, 0.48)
            aside = self.rng.choice(["", self._prose(1), _block(distractors.labels(w, 0), self.gap)])
            blocks.append(
                _beside([(width - right - 30, aside), (right, self._table(invented.totals(w), right, 0, sums))], 30)
            )
        blocks.append(self._prose(2) * w.chance(0.6))
        blocks.append(_block(distractors.addresses(w, width), 0, "font-size:.75em;margin-top:3em") * w.chance(0.35))
        return self._frame("".join(blocks))

    def _wordy_invoice(self) -> str:
        return self._invoice(wordy=True)

    def _awkward(self) -> str:
        w, case, blocks = self.w, weighted(self.rng, awkward.CASES), []
        whole = w.chance(0.5)
        for _ in range(1 if whole else self.rng.randint(1, 2)):
            table, look = case(
                w, self.rng.randint(20, 55) if whole else self.rng.randint(5, 16), min(self.look.size, 10)
            )
            look.settled = True
            blocks.append(self._heading() * w.chance(0.4) if whole else self._filler(self.width, 0.1))
            blocks.append(self._table(table, self.width, 0.5, look))
        return self._frame("".join(blocks) + self._filler(self.width) * w.chance(0.4))

    def _mainframe(self) -> str:
        self.look.mainframe = self.look.settled = True
        return self._typed(awkward.ledger)

    def _lookalikes(self) -> str:
        w, same, blocks = self.w, weighted(self.rng, LOOKALIKES), []
        half = self.width / 2 - 8
        for _ in range(self.rng.randint(2, 4)):
            make = same if w.chance(0.6) else weighted(self.rng, LOOKALIKES)
            if w.chance(0.2):
                blocks.append(_beside([(half, _block(make(w, half), self.gap)) for _ in range(2)], 16))
            else:
                blocks.append(self._heading() * w.chance(0.4) + _block(make(w, self.width), self.gap))
            blocks.append(self._small_table(self.width, 6) if w.chance(0.1) else self._prose() * w.chance(0.35))
        return self._frame("".join(blocks))

    def _slide(self) -> str:
        w, width = self.w, self.width
        self.look = self._new_look(self.rng.choice(["gaps", "gaps", "grid", "grid", "rows", None]))
        self.look.width, self.look.pad_y = self.rng.choice([100, 100, 80]), max(self.look.pad_y, 0.2)
        title = _block(say(w, w.phrase(2, 6)), self.gap, "font-size:1.7em")
        table = self._contents(self.rng.randint(2, 10), invented.prose if w.chance(0.3) else None)
        if w.chance(0.3):
            pair = [
                (width * 0.56, self._table(table, width * 0.56, 0.2, self.look)),
                (width * 0.4, self._distractor(width * 0.4)),
            ]
            return self._frame(title + _beside(pair[:: self.rng.choice([1, -1])], width * 0.04))
        points = _block(distractors.bullets(w, width), self.gap) * w.chance(0.25)
        return self._frame(
            title + self._prose(1) * w.chance(0.25) + self._table(table, width, 0.15, self.look) + points
        )

    def _typed(self, kind: Callable[[Writer, int], Table] | None = None) -> str:
        w, count = self.w, self.rng.choice([1, 1, 2, 3])
        self.size = self.look.size = self.rng.uniform(6.5, 10)
        kinds = [invented.register, invented.statistics, invented.results, invented.bank, invented.statement, None]
        blocks = [_block(say(w, f"{w.company()}\n{w.phrase(2, 6)}".upper()), self.size, "text-align:center")]
        blocks.append(_block(distractors.labels(w, 0), self.size) * w.chance(0.4))
        for table in self._siblings(count, self.rng.randint(4, 48 // count), kind or self.rng.choice(kinds)):
            blocks.append(self._table(table, self.width, 0.3, self.look, typed=True, gap=self.size * 2.6))
        return self._frame("".join(blocks))

    def _no_tables(self) -> str:
        if self.w.chance(0.25):
            half = self.width / 2 - 9
            return self._frame(
                _beside([(half, "".join(self._filler(half, 0.6) for _ in range(4))) for _ in range(2)], 18)
            )
        same = weighted(self.rng, DISTRACTORS)
        if self.w.chance(0.35):
            return self._frame("".join(self._heading() + _block(same(self.w, self.width), self.gap) for _ in range(3)))
        return self._frame("".join(self._filler(self.width, 0.75) for _ in range(self.rng.randint(3, 6))))
