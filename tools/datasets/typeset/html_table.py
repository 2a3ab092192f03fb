"""Writes a table as HTML, in a look. The text of cell i is in elements with data-c=i, and each row has data-r."""

import html
import re
import textwrap
from dataclasses import dataclass, field

from .content import Cell, Table
from .look import LIGHT, Look, px
from .words import Writer

FIGURE = re.compile(r"[^\w]{0,3}(?:[A-Za-z]{2,3}\.? )?\(?[-\d][\d\W]*(?:[A-Za-z]{1,3})?")
SIGNED = re.compile(r"([$£€¥]|EUR|kr|Rs\.) (.+)")
BULLET = re.compile(r"([•▪o-]) (\D.*)")
SIDES = ("top", "right", "bottom", "left")


@dataclass
class Set:
    """A table in HTML. Nothing but their text shows how far the loose cells span."""

    table: Table
    html: str = ""
    loose_across: set[int] = field(default_factory=set)
    loose_down: set[int] = field(default_factory=set)


def is_figure(text: str) -> bool:
    return len(text) < 22 and FIGURE.fullmatch(text) is not None


def figure_columns(table: Table) -> list[bool]:
    votes = [0] * table.columns
    for cell in table.cells:
        if cell.row >= table.header_rows and cell.columns == 1 and any(map(str.isalnum, cell.text)):
            votes[cell.column] += 1 if is_figure(cell.text) else -1
    return [vote >= 0 for vote in votes]


def longest_lines(table: Table, first_row: int) -> list[int]:
    lengths = [1] * table.columns
    for cell in table.cells:
        if cell.row >= first_row and cell.columns == 1:
            lengths[cell.column] = max(lengths[cell.column], *map(len, cell.text.split("\n")))
    return lengths


def _layer(content: str, order: int) -> str:
    """Layers are painted, and so written to the PDF, in their order."""
    return f'<div style="position:relative;z-index:{order}">{content}</div>'


class _Setter:
    def __init__(self, table: Table, look: Look, w: Writer) -> None:
        self.table, self.look, self.w = table, look, w
        self.set = Set(table)
        self.rows, self.columns = table.rows, table.columns
        self.figures = figure_columns(table)
        self.lengths = longest_lines(table, table.header_rows)
        self.aligns = [self._column_alignment(column) for column in range(self.columns)]
        narrow = sum(length < 7 for length in self.lengths)
        self.rotate = look.rotate and narrow >= 6 and (look.column_rules or w.chance(0.3))
        body = [cell for cell in table.cells if cell.row >= table.header_rows]
        beyond_stub = {cell.row + i for cell in body if cell.text and cell.column > 0 for i in range(cell.rows)}
        self.sections = {cell.row for cell in body if cell.text and cell.rows == 1} - beyond_stub
        self.group_starts = self.sections | {cell.row for cell in body if cell.column == 0 and cell.rows > 1}
        self.totals = {cell.row for cell in body if cell.strong} - self.sections

    def _column_alignment(self, column: int) -> str:
        look, rng = self.look, self.w.rng
        if self.figures[column]:
            if column == 0:
                return rng.choice(["left", "left", "center", "right"])
            return rng.choice(["left", "center", "right"]) if look.texts == "mixed" else look.figures
        if self.lengths[column] > 45 or (column == 0 and self.w.chance(0.7)):
            return "left"
        if self.lengths[column] < 8 and look.figures == "center":
            return "center"
        return rng.choice(["left", "center", "center", "right"]) if look.texts == "mixed" else look.texts

    def _alignment(self, cell: Cell) -> tuple[str, str]:
        look, across = self.look, self.aligns[cell.column]
        if cell.row < self.table.header_rows:
            if cell.columns > 1:
                across = "left" if look.header == "left" and look.boxed_header else "center"
            elif look.header != "same" and (cell.column > 0 or look.column_rules):
                across = look.header if look.column_rules or look.header == "center" else across
            return across, look.header_vertical
        if cell.columns > 1:
            across = look.section if cell.column == 0 else look.body_spans
            if cell.column == 0 and cell.row in self.totals and look.column_rules and look.figures == "right":
                across = "right" if look.bold_stub or look.one_line else across
        if look.figures_last and cell.column > 1 and self.figures[cell.column]:
            return across, "bottom"
        return across, look.span_vertical if cell.rows > 1 else look.vertical

    def _borders(self, cell: Cell) -> dict[str, str]:
        look, header_rows, end = self.look, self.table.header_rows, cell.row + cell.rows
        if look.rules == "gaps":
            return dict.fromkeys(SIDES, "5px solid #fff") if look.bold_strong else {}
        if look.apart:
            return dict.fromkeys(SIDES, look.solid)
        in_header, borders = cell.row < header_rows, {}
        boxed = in_header and look.boxed_header
        if cell.column > 0 and (look.column_rules or boxed or (look.stub_rule and cell.column == 1)):
            borders["left"] = look.solid
        ruled = look.rules != "under" or self.figures[cell.column] or (in_header and bool(cell.text))
        if end == header_rows and look.rules != "none" and ruled:
            borders["bottom"] = look.solid if look.rules in ("booktabs", "under") else look.heavy
        elif in_header:
            if boxed or (look.row_rules and look.group_rules and cell.columns > 1):
                borders["bottom"] = look.solid
        elif end < self.rows and (look.row_rules or (look.rule_every and (end - header_rows) % look.rule_every == 0)):
            borders["bottom"] = look.thin
        if (look.section_rules and cell.row in self.group_starts) or cell.row in look.ruled_rows:
            borders["top"] = look.thin
        if cell.row in self.totals and look.total_rules and ruled:
            borders["top"] = look.solid
            if end == self.rows or look.fill_lines:
                borders["bottom"] = look.heavy
        return borders

    def _fill(self, cell: Cell) -> str:
        look, place = self.look, cell.row - self.table.header_rows
        if place < 0:
            return look.header_fill
        if look.fill_strong and (cell.row in self.sections or cell.row in self.totals):
            return "#c9d3e0"
        if look.fill_some and self.w.chance(0.2):
            return self.w.rng.choice(LIGHT)
        if (look.fill_stub and cell.column == 0) or (look.zebra and cell.rows == 1 and place // look.zebra % 2 == 0):
            return look.fill
        return "#e9ebf5" if look.rules == "gaps" else ""

    def _header_text(self, cell: Cell, style: list[str]) -> str:
        look, text = self.look, cell.text
        style += ["font-weight:700"] * look.bold_header + ["font-style:italic"] * look.italic_header
        style += ["color:#fff"] * look.dark_header + [f"font-size:{look.header_size}em"] * (look.header_size != 1)
        style += ["text-decoration:underline"] * look.underline_header
        rotated = self.rotate and cell.columns == 1 and self.lengths[cell.column] < 7 and len(text) > 4
        rotated = rotated and cell.row + cell.rows == self.table.header_rows
        if (look.header_wrap or rotated) and "\n" not in text:
            width = 22 if rotated else max(look.header_wrap, min(self.lengths[cell.column], 30)) * cell.columns
            text = textwrap.fill(text, width, break_long_words=False)
        content = html.escape(text).replace("\n", "<br>")
        if rotated:
            style.append("text-align:center;vertical-align:bottom")
            return f"<div class=turned>{content}</div>"
        inner = cell.columns > 1 and cell.row + cell.rows < self.table.header_rows
        if text and inner and look.group_rules and not look.boxed_header and not look.row_rules:
            return f'<div style="border-bottom:{look.solid};padding-bottom:{look.pad_y}em">{content}</div>'
        return content

    def _body_text(self, cell: Cell, style: list[str], across: str) -> str:
        look, text, stub = self.look, cell.text, cell.column == 0
        section = cell.row in self.sections and not look.plain_subsections
        if (look.bold_strong and (cell.strong or section)) or (look.bold_stub and stub):
            style.append("font-weight:700")
        if cell.row in self.sections and look.section_space and not look.row_rules:
            style.append(f"padding-top:{look.section_space + look.pad_y}em")
        elif look.space_every and (cell.row - self.table.header_rows) % look.space_every == 0:
            style.append(f"padding-top:{0.8 + look.pad_y}em")
        if look.foot_room and cell.row + cell.rows == self.rows:
            style.append(f"padding-bottom:{look.foot_room:.1f}em")
        if look.inset and look.width and look.header == "center" and across == "right" and self.columns < 9:
            style.append(f"padding-right:{look.pad_x + look.inset}em")
        if look.links and cell.column == self.columns // 3:
            style.append("text-decoration:underline;color:#0645ad")
        if not text:
            return "" if look.line_height < 1.2 else "<br>"
        if is_figure(text) or (len(text) < (40 if look.one_line else 12) and "\n" not in text):
            style.append("white-space:nowrap")
        elif look.justify and across == "left" and self.lengths[cell.column] > 60:
            style.append("text-align:justify")
        signed = SIGNED.fullmatch(text)
        if signed and look.sign_apart and look.order != "lines" and across == "right":
            return f"<div class=signed><span>{signed[1]}</span><span>{html.escape(signed[2])}</span></div>"
        if look.order == "lines":  # a report writer prints each cell's first line, and then each one's second
            width = max(16, 130 // self.columns) * cell.columns
            lines = [
                line
                for part in text.split("\n")
                for line in textwrap.wrap(part, width, break_long_words=False, break_on_hyphens=False)
            ]
            return "".join(_layer(html.escape(line), cell.row * 30 + i) for i, line in enumerate(lines))
        if "\n" in text or BULLET.fullmatch(text):
            return "".join(self._paragraph(line, i > 0) for i, line in enumerate(text.split("\n")))
        content = html.escape(text)
        if look.superscripts and self.w.chance(0.05):
            mark = self.w.rng.choice(["1", "2", "a", "b", "*", "(3)"])
            cell.text += mark
            content += f"<sup>{mark}</sup>"
        if stub and across == "left":
            indent = cell.indent or (bool(self.sections) and cell.row not in self.sections and not cell.strong)
            style.append(
                f"padding-left:{look.pad_x + indent * look.indent + look.hanging:.2f}em;text-indent:-{look.hanging}em"
            )
            if look.leaders and cell.row not in self.sections and self.figures[-1] and not self.figures[0]:
                content += f"<span class=leader>{look.leaders}</span>"
        return content

    def _paragraph(self, line: str, later: bool) -> str:
        space = f"margin-top:{min(self.look.paragraph_space, 9 if self.look.row_rules else self.look.pad_y) * later}em"
        space += ";font-weight:700" * (self.look.bold_first_line and not later)
        if bullet := BULLET.fullmatch(line):
            mark = f'<span style="width:{1 + self.look.hanging}em;flex:none">{bullet[1]}</span>'
            return (
                f'<div style="display:flex;text-align:left;{space}">{mark}<span>{html.escape(bullet[2])}</span></div>'
            )
        return f'<div style="{space}">{html.escape(line)}</div>'

    def _cell(self, index: int, cell: Cell) -> str:
        look, in_header = self.look, cell.row < self.table.header_rows
        across, down = self._alignment(cell)
        style = [f"text-align:{across};vertical-align:{down}"]
        style += [f"border-{side}:{border}" for side, border in self._borders(cell).items()]
        content = self._header_text(cell, style) if in_header else self._body_text(cell, style, across)
        if look.fold and cell.column and cell.column % look.fold == 0:
            style.append(look.fold_style)
        if look.spread == "tight" and self.lengths[cell.column] < max(self.lengths):
            style.append("white-space:nowrap")
        if fill := self._fill(cell):
            style.append(f"background:{fill}")
            if look.fill_lines and cell.text and "<" not in content:
                content = f'<div style="background:{fill}">{content}</div>'
        if look.order not in ("rows", "lines") and cell.text:
            layer = {"columns": cell.column, "header last": in_header, "backwards": self.rows - cell.row}[look.order]
            content = _layer(content, int(layer))
        boxed = in_header and look.boxed_header
        if cell.columns > 1 and across != "center" and not (look.column_rules or boxed):
            self.set.loose_across.add(index)
        if cell.rows > 1 and down != "middle" and not (boxed if in_header else look.row_rules):
            self.set.loose_down.add(index)
        spans = f" rowspan={cell.rows}" * (cell.rows > 1) + f" colspan={cell.columns}" * (cell.columns > 1)
        return f'<td{f" data-c={index}" * bool(cell.text)}{spans} style="{";".join(style)}">{content}'

    def _widths(self) -> str:
        look = self.look
        shares = [min(length, 60) ** 0.7 + 2 for length in self.lengths]
        if look.spread == "tight":
            return "".join("<col style=width:99%>" if n == max(self.lengths) else "<col>" for n in self.lengths)
        if look.spread == "form":
            shares = [self.w.rng.uniform(1, 2) for _ in shares]
        elif look.width and look.spread == "equal" and (max(self.lengths[1:]) < 40 or self.columns < 4):
            shares = [max(shares) if self.figures[-1] else max(shares[1:])] + [max(shares[1:])] * (self.columns - 1)
        elif look.width and look.spread == "random":
            shares = [share * self.w.rng.uniform(0.6, 1.7) for share in shares]
        elif look.width and look.spread == "stub" and not self.figures[0] and self.figures[-1]:
            shares[0] *= 2.5
        elif max(self.lengths) < 70:
            stub = min(self.lengths[0] * 0.5, look.stub_wrap or 22)
            return f'<col style="width:{stub}em">' * (self.lengths[0] > 24 and all(self.figures[1:]))
        return "".join(f'<col style="width:{99 * share / sum(shares):.0f}%">' for share in shares)

    def run(self) -> Set:
        look, w = self.look, self.w
        rows = [f"<tr data-r={row}>" for row in range(self.rows)]
        for index, cell in enumerate(self.table.cells):
            rows[cell.row] += self._cell(index, cell)
        across = f'<tr><td colspan={self.columns} style="'
        if look.inner_title:
            title = html.escape(w.translate(f"Table {w.rng.randint(1, 30)}: " * w.chance(0.6) + w.phrase(3, 10)))
            style = f"font-weight:700;text-align:{w.rng.choice(['center', 'left'])};border-bottom:{look.solid}"
            rows.insert(0, f'{across}{style};background:{w.rng.choice(["none", look.fill])}">{title}')
        if look.inner_note:
            note = html.escape(w.translate(w.rng.choice(["Note: ", "Source: ", "* "]) + w.paragraph(2)))
            rows.append(f'{across}font-size:.85em;border-top:{look.solid}">{note}')
        style = f"font-size:{px(look.size)};line-height:{look.line_height};margin:{look.position}"
        style += f";--pad:{look.pad_y}em {look.pad_x}em" + f";width:{look.width}%" * bool(look.width)
        spacing = {"under": "0.7em 0", "gaps": "" if look.bold_strong else "6px"}.get(look.rules, "5px" * look.apart)
        style += f";border-spacing:{spacing}" if spacing else ";border-collapse:collapse"
        style += f";border-block:{look.heavy}" * look.ends + f";border-inline:{look.heavy}" * look.sides
        self.set.html = f'<table class=grid style="{style}">{self._widths()}{"".join(rows)}</table>'
        return self.set


def as_html(table: Table, look: Look, w: Writer) -> Set:
    return _Setter(table, look, w).run()
