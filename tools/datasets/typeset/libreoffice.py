"""Reports and slides as the users of word processors make them, set by LibreOffice Writer."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import Any
from xml.sax.saxutils import escape

from . import office_tables
from .content import Cell, Table
from .contents import select
from .painted import Palette
from .paper_words import phrase, sentences

FONTS = ["Carlito"] * 4 + ["Liberation Sans", "Liberation Serif"] * 3 + ["Caladea", "DejaVu Sans", "Open Sans", "P052"]
FONTS += ["Liberation Sans Narrow", "Roboto"]
# A dark colour, and a light one that goes with it.
THEMES = [("#4472c4", "#d9e2f3"), ("#595959", "#d9d9d9"), ("#70ad47", "#e2efd9"), ("#002060", "#f2f2f2")]
THEMES += [("#ed7d31", "#fbe4d5"), ("#4f81bd", "#b8cce4"), ("#000000", "#bfbfbf")]
PAPERS = [(595, 842), (612, 792), (842, 595), (720, 405), (960, 540)]
SPACES = {"office": "office", "style": "style", "text": "text", "table": "table", "draw": "drawing"}
SPACES |= {"fo": "xsl-fo-compatible", "svg": "svg-compatible"}
BOLD, CENTRED = 'fo:font-weight="bold"', 'fo:text-align="center"'


class Document:
    def __init__(self) -> None:
        self.styles: dict[tuple[str, str, str], str] = {}
        self.layouts: list[str] = []
        self.masters: list[str] = []
        self.body: list[str] = []
        self.palette = Palette()

    def style(self, family: str, properties: str, more: str = "", attributes: str = "", stops: str = "") -> str:
        stops = stops and f"<style:tab-stops>{stops}</style:tab-stops>"
        inside = f"<style:{family}-properties {properties}>{stops}</style:{family}-properties>{more}"
        return self.styles.setdefault((family, attributes, inside), f"s{len(self.styles)}")

    def xml(self, painted: bool) -> str:
        styles = "".join(
            f'<style:style style:name="{name}" style:family="{family}" {attributes}>{inside}</style:style>'
            for (family, attributes, inside), name in self.styles.items()
        )
        if painted:
            styles = re.sub(r'fo:color="#\w+"', 'fo:color="#000000"', styles) + "".join(
                f'<style:style style:name="c{i}" style:family="text"><style:text-properties fo:color="#{i:06x}"/>'
                "</style:style>"
                for i in range(1, len(self.palette.owners) + 1)
            )
        spaces = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in SPACES.items())
        return (
            f'<?xml version="1.0" encoding="UTF-8"?><office:document {spaces} '
            'xmlns:loext="urn:org:documentfoundation:names:experimental:office:xmlns:loext:1.0" '
            'office:version="1.3" office:mimetype="application/vnd.oasis.opendocument.text">'
            '<office:styles><style:style style:name="Frame" style:family="graphic"/></office:styles>'
            f"<office:automatic-styles>{styles}{''.join(self.layouts)}</office:automatic-styles>"
            f"<office:master-styles>{''.join(self.masters)}</office:master-styles>"
            f"<office:body><office:text>{''.join(self.body)}</office:text></office:body></office:document>"
        )


class Report:
    """A few pages in one layout."""

    def __init__(self, document: Document, rng: Random) -> None:
        self.document, self.rng = document, rng
        self.paper, self.margin = rng.choices(PAPERS, [38, 36, 16, 6, 4])[0], rng.choice([36, 50, 57, 71, 72, 72, 90])
        self.slides = self.paper[1] < 590
        self.margin = 36 if self.slides else self.margin
        self.width, self.font = self.paper[0] - 2 * self.margin, rng.choice(FONTS)
        self.size = round(self.paper[0] / rng.uniform(50, 70)) if self.slides else rng.choice([10, 10, 11, 11, 12])
        self.dark, self.light = rng.choice(THEMES)
        self.align, self.after = rng.choice(["start", "start", "justify"]), rng.choice([0, 4, 6, 8, 10])
        self.height = 0.0  # of all so far, as a guess in points

    def paragraph(
        self, inside: str, layout: str = "", look: str = "", size: float = 0, colour: str = "#000000", stops: str = ""
    ) -> str:
        font = f'fo:font-family="{self.font}"' * ("font-family" not in look)
        font += f' fo:font-size="{size or self.size}pt" style:font-size-asian="{size or self.size}pt"'
        text = f'<style:text-properties {font} fo:color="{colour}" {look}/>'
        name = self.document.style("paragraph", layout, text, stops=stops)
        inside = inside.replace("\t", "<text:tab/>")
        return f'<text:p text:style-name="{name}">{inside}</text:p>'

    def say(
        self, text: str, layout: str = "", look: str = "", size: float = 0, colour: str = "#000000", stops: str = ""
    ) -> None:
        self.document.body.append(self.paragraph(text, layout, look, size, colour, stops))
        self.height += (1 + len(text) * self.size / 2 // self.width) * 1.25 * (size or self.size) + 3

    def begin(self) -> None:
        rng, document, name = self.rng, self.document, f"page{len(self.document.masters)}"
        document.layouts.append(
            f'<style:page-layout style:name="{name}"><style:page-layout-properties fo:page-width="{self.paper[0]}pt" '
            f'fo:page-height="{self.paper[1]}pt" fo:margin-top="36pt" fo:margin-bottom="30pt" '
            f'fo:margin-left="{self.margin}pt" fo:margin-right="{self.margin}pt"/></style:page-layout>'
        )
        gap = 0 if self.slides else rng.choice([4, 12, 24])
        stops = f'<style:tab-stop style:position="{self.width / 2}pt" style:type="center"/>'
        stops += f'<style:tab-stop style:position="{self.width}pt" style:type="right"/>'
        head, foot = (
            self.paragraph(
                rng.choice(["", "{0}", "{0}\t\t{1}", "\t{1}", "\t\tPage {1}", "{0}\t{0}\t{1}"]).format(
                    phrase(rng, 1, 4), "<text:page-number/>"
                ),
                f'fo:margin-{side}="{gap}pt" ' + f'fo:border-{side}="0.5pt solid #000000"' * (rng.random() < 0.25),
                size=9,
                stops=stops,
            )
            for side in ("bottom", "top")
        )
        document.masters.append(
            f'<style:master-page style:name="{name}" style:page-layout-name="{name}">'
            f"<style:header>{head}</style:header><style:footer>{foot}</style:footer></style:master-page>"
        )
        start = document.style("paragraph", "", attributes=f'style:master-page-name="{name}"')
        document.body.append(f'<text:p text:style-name="{start}"/>')

    def heading(self, layout: str = "") -> None:
        rng = self.rng
        number = "" if self.slides else rng.choice(["", f"{rng.randint(1, 9)}.{rng.randint(1, 9)}\t"])
        size = 2 * self.size if self.slides else self.size + rng.choice([0, 1, 2, 4])
        layout += f' fo:margin-top="10pt" fo:margin-bottom="{rng.choice([2, 6, 12])}pt"'
        layout += f' fo:background-color="{self.light}"' * (rng.random() < 0.1)
        self.say(number + phrase(rng, 1, 5), layout, BOLD, size, rng.choice([self.dark, "#000000"]))

    def prose(self) -> None:
        rng, layout = self.rng, f'fo:text-align="{self.align}" fo:margin-bottom="{self.after}pt"'
        kind = rng.choices(
            ["text", "heading", "list", "boxed", "code", "contents", "terms", "diagram"], [9, 5, 3, 1, 1, 0.5, 1, 1]
        )[0]
        if kind == "text":
            self.say(sentences(rng, rng.randint(1, 6)), layout)
        elif kind == "heading":
            self.heading()
        elif kind == "boxed":
            self.say(sentences(rng, 4), layout + ' fo:border="0.5pt solid #000000" fo:padding="4pt"')
        elif kind == "diagram":
            self.diagram()
        elif kind == "code":
            for _ in range(rng.randint(3, 7)):
                line = "\t" * rng.randint(0, 2) + f'"{office_tables.identifier(rng, "_")}": {rng.randint(0, 999)},'
                self.say(line, f'fo:background-color="{self.light}"', 'fo:font-family="Liberation Mono"', 9)
        elif kind == "contents":
            stops = '<style:tab-stop style:position="30pt"/><style:tab-stop style:type="right" '
            stops += f'style:position="{self.width}pt" style:leader-style="dotted" style:leader-text="."/>'
            for i in range(1, rng.randint(5, 12)):
                self.say(f"2.{i}\t{phrase(rng, 1, 6)}\t{3 * i}", layout, stops=stops)
        else:
            mark, hang = rng.choice([*office_tables.BULLETS, "{}.", "({})", "[{}]"]), rng.choice([18, 18, 28, 36])
            layout += f' fo:margin-left="{hang + rng.choice([0, 18])}pt" fo:text-indent="-{hang}pt"'
            for i in range(1, rng.randint(3, 7)):
                lead = f"{phrase(rng, 1, 2)}: " * (kind == "terms")
                self.say(f"{mark.format(i)}\t{lead}{phrase(rng, 2, 18)}", layout)

    def diagram(self) -> None:
        """Boxes with labels, in rows and columns."""
        rng, across = self.rng, self.rng.randint(1, 4)
        look = f'fo:border="0.75pt solid {self.dark}" fo:padding="4pt" fo:margin="{rng.randint(6, 14)}pt"'
        name = self.document.style("graphic", look, attributes='style:parent-style-name="Frame"')
        for _ in range(rng.randint(2, 3)):
            boxes = [
                f'<draw:frame draw:style-name="{name}" text:anchor-type="as-char" svg:width="70pt"><draw:text-box '
                f'fo:min-height="30pt">{self.paragraph(phrase(rng, 1, 3), CENTRED, size=9)}'
                "</draw:text-box></draw:frame>"
                for _ in range(rng.choice([across, rng.randint(1, across)]))
            ]
            self.document.body.append(self.paragraph(rng.choice(["", "→"]).join(boxes), CENTRED))
            self.height += 55
        self.say(f"Figure {rng.randint(1, 20)}: {phrase(rng, 2, 7)}", CENTRED, BOLD)

    def table(self, tables: list[Table], look_seed: int) -> None:
        rng, room = self.rng, min(9, int(self.width / self.size / 7))
        table = office_tables.invent(rng, room)
        if tables and rng.random() < 0.33:
            real = rng.choice(tables)
            rows = real.header_rows + rng.choice([3, 5, 8] if self.slides else [3, 5, 8, 12, 20, 40])
            table = select(real, range(rows), range(room + 3))
        caption = f"Table {rng.randint(1, 30)}{rng.choice(['.', ':', ' -'])} {phrase(rng, 2, 9)}"
        place = "none" if self.slides else rng.choice(["above", "above", "below", "none", "none"])
        layout = f'fo:text-align="{rng.choice(["start", "center"])}" fo:margin-top="4pt" fo:margin-bottom="4pt"'
        if place == "above":
            self.say(caption, layout + ' fo:keep-with-next="always"', BOLD, self.size - 1)
        self.document.body.append(Grid(self, table, Random(look_seed)).xml())
        if place == "below":
            self.say(caption, layout, 'fo:font-style="italic"', self.size - 1)
        self.say(rng.choice(["", "", "", "Source: " + phrase(rng, 2, 12)]), size=self.size - 2)

    def write(self, tables: list[Table], pages: int) -> None:
        rng, text = self.rng, self.rng.choice([0.3, 0.55, 0.7])
        self.begin()
        for page in range(pages * self.slides):
            self.heading('fo:break-before="page"' * (page > 0))
            self.table(tables, rng.randrange(10**9))
        looks = [rng.randrange(10**9) for _ in range(2)]  # a report's tables mostly look alike
        while not self.slides and self.height < (pages - 0.3) * (self.paper[1] - 110):
            if rng.random() < text:
                self.prose()
            else:
                self.table(tables, rng.choice(looks))


class Grid:
    """One table and its look."""

    def __init__(self, report: Report, table: Table, rng: Random) -> None:
        self.report, self.table, self.rows = report, table, table.rows
        kinds = ["grid", "white", "rows", "ends", "frame", "columns", "none"]
        self.rules = rng.choices(kinds, [25, 50, 10, 5, 3, 2, 5] if report.slides else [66, 5, 10, 8, 3, 3, 5])[0]
        ink = "#ffffff" if self.rules == "white" else rng.choice(["#000000"] * 3 + ["#bfbfbf", report.dark])
        self.line = f"{rng.choice([0.25, 0.5, 0.5, 0.5, 0.75, 1])}pt solid {ink}"
        self.outer = rng.choice([self.line] * 6 + [f"1.5pt solid {ink}", f"1.5pt double {ink}"])
        self.head_fill = rng.choice([report.dark, report.light, report.light, "", ""])
        self.head_fill = report.dark if self.rules == "white" else self.head_fill
        self.banded, self.stub_fill = self.rules == "white" or rng.random() < 0.15, rng.random() < 0.1
        self.size = max(7, report.size - rng.choice([0, 0, 1, 1, 2, 3]) - 2 * (table.columns > 7))
        self.pad, self.space = rng.choice([5.4, 5.4, 5.4, 3.5, 2.8, 1.5]), rng.choice([0, 0, 0, 1, 2, 3, 6])
        self.before, self.least = self.space * rng.choice([0, 1]), rng.choice([0, 0, 0, 15, 20, 28])
        self.upright = rng.choices(["top", "middle", "bottom"], [55, 38, 7])[0]
        self.head_upright = rng.choice([self.upright, self.upright, "middle", "bottom"])
        self.aligns = {
            "head": rng.choice(["center", "center", "start", ""]),
            "figures": rng.choice(["end", "end", "center", "center", "start"]),
            "short": rng.choice(["start", "start", "center"]),
            "prose": rng.choice(["start", "start", report.align, "justify"]),
        }
        self.bold_heads, self.bold_stubs, self.spacing = rng.random() < 0.88, rng.random() < 0.2, rng.choice([100, 115])
        self.repeats, self.splits = rng.random() < 0.5, rng.random() < 0.6
        self.shaded_lines = rng.random() < 0.4  # Word fills behind a shaded cell's text a second time
        self.turned = table.columns > 6 and rng.random() < 0.15
        self.kinds, self.widths = self.measure(rng)
        if self.rules not in ("grid", "white", "rows") and not self.banded and "prose" in self.kinds[1:]:
            self.space = max(self.space, rng.choice([2, 4, 6]))  # or no reader could tell the rows apart
        self.place = rng.choice(["left", "center"])

    def measure(self, rng: Random) -> tuple[list[str], list[float]]:
        """What each column holds, and its width."""
        kinds, least, wanted = [], [], []
        for column in range(self.table.columns):
            cells = [c for c in self.table.cells if c.column == column and c.columns == 1 and c.text]
            body = [c.text for c in cells if c.row >= self.table.header_rows] or [""]
            texts = body if self.turned else [c.text for c in cells]
            longest = max(len(line) for text in body for line in text.split("\n"))
            figures = sum(map(str.isdigit, "".join(body))) > 0.4 * len("".join(body)) and column > 0
            kinds.append("figures" if figures else "prose" if longest > 35 or column == 0 else "short")
            word = max((len(word) for text in texts for word in text.split()), default=3)
            least.append(min(word + 1, 16) * 0.55 * self.size + 2 * self.pad)
            wanted.append(max(least[-1], min(longest, 70) * 0.52 * self.size + 2 * self.pad) * rng.uniform(1, 1.3))
        room = self.report.width
        if rng.random() < 0.15 and room / len(least) > max(0.8 * max(least), 0.35 * max(wanted)):
            return kinds, [room / len(least)] * len(least)
        if sum(wanted) < room:
            scale = rng.choice([room / sum(wanted)] * 2 + [min(room / sum(wanted), 1.2)])
            return kinds, [width * scale for width in wanted]
        share = max(0, room - sum(least)) / (sum(wanted) - sum(least))
        widths = [low + share * (high - low) for low, high in zip(least, wanted, strict=True)]
        return kinds, [width * min(1, 1.05 * room / sum(widths)) for width in widths]

    def borders(self, cell: Cell) -> str:
        heads, end = self.table.header_rows, cell.row + cell.rows
        outer = {"top": cell.row == 0, "bottom": end == self.rows}
        outer |= {"left": cell.column == 0, "right": cell.column + cell.columns == len(self.widths)}
        under_head = end == heads or (end < heads and cell.columns > 1)
        drawn = {
            "rows": {"top", "bottom"},
            "ends": {side for side in ("top", "bottom") if outer[side]} | ({"bottom"} if under_head else set()),
            "frame": {side for side in outer if outer[side]} | ({"bottom"} if under_head else set()),
            "columns": {"left", "right", *(side for side in outer if outer[side]), *["bottom"] * under_head},
            "none": set(),
        }.get(self.rules, set(outer))
        return " ".join(f'fo:border-{side}="{self.outer if outer[side] else self.line}"' for side in sorted(drawn))

    def fill(self, cell: Cell) -> str:
        if cell.row < self.table.header_rows:
            return self.head_fill
        marked = (cell.strong and self.head_fill) or (self.stub_fill and cell.column == 0)
        if marked or (self.banded and (cell.row - self.table.header_rows) % 2 == 0):
            return self.report.light
        return "#eef1f6" if self.rules == "white" else ""

    def cell(self, cell: Cell, colour: int) -> str:
        report, in_head, fill = self.report, cell.row < self.table.header_rows, self.fill(cell)
        align = (in_head and self.aligns["head"]) or self.aligns[self.kinds[cell.column]]
        if cell.columns > 1 and not in_head:
            align = self.aligns["short"]
        bold = self.bold_heads if in_head else cell.strong or (self.bold_stubs and cell.column == 0)
        shading = f' fo:background-color="{fill}"' * bool(fill)
        paragraphs = []
        for line in cell.text.split("\n"):
            hang = 12 * ("\t" in line)
            layout = f'fo:text-align="{"start" if hang else align}" fo:margin-left="{hang + 9 * cell.indent}pt" '
            layout += f'fo:text-indent="{-hang}pt" fo:margin-top="{self.before}pt" fo:margin-bottom="{self.space}pt" '
            layout += f'fo:line-height="{self.spacing}%"' + shading * self.shaded_lines
            look = BOLD * bold + ' style:text-underline-style="solid"' * line.startswith("http")
            text = f'<text:span text:style-name="c{colour}">{escape(line)}</text:span>'
            ink = "#ffffff" if fill == report.dark else "#000000"
            paragraphs.append(report.paragraph(text, layout, look, self.size, ink))
        box = f'{self.borders(cell)} fo:padding-left="{self.pad}pt" fo:padding-right="{self.pad}pt"{shading}'
        box += f' style:vertical-align="{self.head_upright if in_head else self.upright}"'
        if self.turned and cell.row + cell.rows == self.table.header_rows and cell.column and cell.columns == 1:
            box += ' loext:writing-mode="bt-lr"'
        return (
            f'<table:table-cell table:style-name="{report.document.style("table-cell", box)}" '
            f'table:number-rows-spanned="{cell.rows}" table:number-columns-spanned="{cell.columns}">'
            f"{''.join(paragraphs)}</table:table-cell>"
        )

    def xml(self) -> str:
        style, heads = self.report.document.style, self.table.header_rows
        first = self.report.document.palette.add(self.table)
        slots = [["<table:covered-table-cell/>"] * len(self.widths) for _ in range(self.rows)]
        lines = [1.0] * self.rows
        for i, cell in enumerate(self.table.cells):
            slots[cell.row][cell.column] = self.cell(cell, first + i)
            letters = max(1, sum(self.widths[cell.column :][: cell.columns]) - 2 * self.pad) / (0.5 * self.size)
            lines[cell.row] = max(
                lines[cell.row], sum(1 + len(t) // letters for t in cell.text.split("\n")) / cell.rows
            )
        self.report.height += sum(max(self.least, n * 1.3 * self.size + self.space + self.before) for n in lines)
        rows = []
        for row, cells in enumerate(slots):
            least = 90 if self.turned and row == heads - 1 else self.least
            together = "auto" if self.splits and row >= heads else "always"
            name = style("table-row", f'style:min-row-height="{least}pt" fo:keep-together="{together}"')
            rows.append(f'<table:table-row table:style-name="{name}">{"".join(cells)}</table:table-row>')
        whole_head = all(c.row + c.rows <= heads for c in self.table.cells if c.row < heads)
        if self.repeats and whole_head and 0 < heads < self.rows and sum(lines[:heads]) < 8:
            rows[:heads] = ["<table:table-header-rows>", *rows[:heads], "</table:table-header-rows>"]
        names = [style("table-column", f'style:column-width="{width:.0f}pt"') for width in self.widths]
        columns = "".join(f'<table:table-column table:style-name="{name}"/>' for name in names)
        whole = f'style:width="{sum(self.widths):.0f}pt" table:align="{self.place}" table:border-model="collapsing"'
        return f'<table:table table:style-name="{style("table", whole)}">{columns}{"".join(rows)}</table:table>'


def converted(sources: list[str]) -> list[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder) / f"{i}.fodt" for i in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source, encoding="utf-8")
        profile = f"-env:UserInstallation={(Path(folder) / 'profile').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", folder, *map(str, files)]
        subprocess.run(command, capture_output=True, check=True)
        if not files[0].with_suffix(".pdf").exists():
            sys.exit("soffice wrote no PDF. Install LibreOffice's Writer, as docs/typesetting.md says.")
        return [file.with_suffix(".pdf").read_bytes() for file in files]


def typeset(tables: list[Table], seed: int, pages: int) -> tuple[bytes, list[dict[str, Any]]]:
    """A PDF of about that many pages, and its tables. Some are drawn from `tables`, and the rest invented."""
    rng, document = Random(seed), Document()
    for done in range(0, pages, 4):
        Report(document, rng).write(tables, min(3, pages - done))
    plain, twin = converted([document.xml(painted=False), document.xml(painted=True)])
    return plain, document.palette.truth(twin)
