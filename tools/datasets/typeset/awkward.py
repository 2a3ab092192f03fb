"""Tables that are hard to read because of how their contents and their look go together, so both are chosen here."""

import itertools
from collections.abc import Callable

from . import invented
from .content import Table
from .invented import Row, cell_prose, counter, group_rows, rows_of, sometimes, table_of
from .look import Look
from .words import Maker, Writer

Case = tuple[Table, Look]


def _look(w: Writer, size: float, *rules: str) -> Look:
    return Look(w.rng, size, w.rng.choice(rules))


def _cut(w: Writer, width: int, pieces: int) -> list[int]:
    cuts = [0, *sorted(w.rng.sample(range(1, width), min(pieces, width) - 1)), width]
    return [b - a for a, b in itertools.pairwise(cuts)]


def specification(w: Writer, count: int, size: float) -> Case:
    """One grid of labels with their values, of parts with headers of their own, and of a form's uneven rows."""
    width, colon = w.rng.randint(3, 7), w.rng.choice(["", "", ":"])
    values: list[Maker] = [w.phrase, w.company, w.dates(), w.codes(), w.sentence, cell_prose(w), cell_prose(w)]
    rows: list[Row] = []
    strong: set[int] = set()

    def labelled() -> None:
        rows.extend([w.phrase() + colon, (w.rng.choice(values)(), 1, width - 1)] for _ in range(w.rng.randint(2, 6)))

    def listed() -> None:
        beside = width > 3 and w.chance(0.3)
        makers = [w.rng.choice([w.phrase, w.figures(), w.figures(), w.codes(), w.choices()]) for _ in range(width - 1)]
        columns = [(w.phrase(), make) for make in [w.phrase] * (not beside) + makers]
        part = rows_of(columns, w.rng.randint(2, max(3, count // 3)))
        if beside:
            part[0].insert(0, (w.phrase(), len(part), 1))
        elif w.chance(0.25):
            group_rows(w, part, 1)
        strong.add(len(rows))
        rows.extend(part)

    def uneven() -> None:
        for _ in range(w.rng.randint(2, 5)):
            spans = _cut(w, width, w.rng.choice([2, 3, 4, 4]))
            rows.append(
                [(w.rng.choice(values[:5])() if i % 2 else w.phrase() + colon, 1, n) for i, n in enumerate(spans)]
            )

    plans = [[labelled, listed]] * 3 + [[labelled, listed, labelled], [uneven, listed], [labelled, uneven, listed]]
    banners = w.chance(0.35)
    for add in w.rng.choice([*plans, [uneven, labelled, uneven], [labelled, listed, listed]]):
        if banners and rows:
            rows.append([(w.phrase(1, 5), 1, width)])
        add()
    table, look = table_of(rows, 0), _look(w, size, "grid")
    for cell in table.cells:
        cell.strong = cell.row in strong
    look.width, look.spread, look.body_spans, look.texts = w.rng.choice([100, 100, 85]), "form", "left", "left"
    look.figures, look.order, look.one_line = w.rng.choice(["left", "center"]), "rows", False
    look.total_rules, look.zebra = False, 0
    return table, look


def folded(w: Writer, count: int, size: float) -> Case:
    """A long narrow table, in groups of columns side by side under one rule."""
    columns = [(w.phrase(1, 2), w.rng.choice([counter(w), w.codes(), w.place, w.place, w.year]))]
    columns += [(w.phrase(1, 2), w.figures()) for _ in range(w.rng.choice([1, 1, 2, 2, 3, 4]))]
    groups = w.rng.choice([2, 2, 3, 3, 4][: 5 if len(columns) == 2 else 4 if len(columns) == 3 else 2])
    head, *body = rows_of(columns, count * groups - w.rng.randint(0, 3))
    rows = [head * groups, *([entry for row in body[i::count] for entry in row] for i in range(count))]
    look = _look(w, size, "grid", "grid", "columns", "columns", "booktabs", "booktabs", "header", "frame", "rows")
    partings = [
        f"border-left:{look.solid}",
        "border-left:8px double #000",
        f"padding-left:{w.rng.uniform(0.8, 2):.1f}em",
    ]
    look.fold, look.fold_style = len(columns), w.rng.choice(partings)
    look.stub_rule = look.bold_stub = look.fill_stub = look.rotate = look.links = False
    look.spread, look.leaders, look.texts, look.hanging = "text", "", "left", 0
    return table_of(rows), look


def _two_levels(w: Writer, count: int, stub: Maker, tall: Maker, leaves: Callable[[], Row], make: Maker) -> Table:
    """Headings over groups of columns, between headings as tall as both levels."""
    upper: Row = [(tall(), 2, 1) for _ in range(w.rng.randint(1, 3))]
    lower: Row = []
    width = len(upper)
    for _ in range(w.rng.randint(1, 3)):
        group, after = leaves(), w.rng.choice([0, 0, 1, 2])
        upper += [(w.phrase(1, 4), 1, len(group)), *((tall(), 2, 1) for _ in range(after))]
        lower += group
        width += len(group) + after
    body: list[Row] = [[stub(), *(make() for _ in range(width - 1))] for _ in range(count)]
    total = w.chance(0.4)
    if total:
        body[-1][0] = "Total"
    return table_of([upper, lower, *body], 2, total)


def turned(w: Writer, count: int, size: float) -> Case:
    name, party = w.names(), w.rng.choice(["", "\n@@@", " (@)"])
    table = _two_levels(
        w,
        count,
        lambda: w.place() + w.fill(" ###"),
        lambda: "\n".join(w.phrase(1, 2) for _ in range(w.rng.randint(1, 3))),
        lambda: [name() + w.fill(party) for _ in range(w.rng.randint(2, 7))],
        lambda: w.figure(3),
    )
    look = _look(w, size, "grid", "grid", "grid", "grid", "columns")
    look.rotate, look.one_line = True, True
    return table, look


def tall_headers(w: Writer, count: int, size: float) -> Case:
    leaves: Row = [w.phrase(1, w.rng.choice([1, 3])) for _ in range(w.rng.randint(2, 3))]
    stub = w.rng.choice([w.place, w.phrase, w.year])
    table = _two_levels(w, count, stub, lambda: w.phrase(1, 6), lambda: leaves, w.figures())
    look = _look(w, size, "booktabs", "booktabs", "header", "none", "under", "columns")
    look.header_vertical, look.header_wrap, look.rotate = "bottom", w.rng.choice([8, 10, 12]), False
    return table, look


def ledger(w: Writer, count: int) -> Table:
    """A mainframe's report, whose names are cut off at their field's end."""
    longest, digits, decimals = w.rng.randint(12, 24), w.rng.randint(3, 6), w.rng.choice([0, 0, 2])
    leaves: Row = [w.fill("@" * w.rng.randint(2, 5)) if w.chance(0.5) else w.phrase(1, 1)[:7] for _ in range(3)]
    leaves, code = leaves[: w.rng.randint(2, 3)], w.rng.choice(["", "### ", "##-### "])

    def stub() -> str:
        return (w.fill(code) + w.company())[:longest]

    return _two_levels(w, count, stub, lambda: w.phrase(1, 2), lambda: leaves, lambda: w.figure(digits, decimals))


def itemised(w: Writer, size: float) -> Look:
    """For an invoice whose items have several lines each."""
    look = _look(w, size, "none", "header", "header", "header", "rows", "rows", "booktabs", "columns")
    look.settled, look.bold_first_line, look.inner_title, look.inner_note = True, w.chance(0.75), False, False
    look.width, look.figures, look.texts, look.vertical, look.header = 100, "right", "left", "top", "same"
    look.pad_y, look.paragraph_space = w.rng.choice([0, 0.1, 0.2, 0.35, 0.6]), 0
    look.leaders, look.thin, look.space_every, look.rule_every = "", "1px solid #ddd", 0, 0
    if w.chance(0.5):
        look.spread, look.pad_x, look.header_wrap = "tight", w.rng.uniform(0.16, 0.4), 0
    return look


def transactions(w: Writer, count: int, size: float) -> Case:
    look = itemised(w, size)
    look.pad_y, look.bold_first_line, look.figures_last, look.zebra = 0, w.chance(0.15), w.chance(0.2), 0
    return invented.bank(w, max(4, count // 2), wordy=True), look


def subsections(w: Writer, count: int, size: float) -> Case:
    """Two labels in a row that are two rows, among labels of two lines that are one."""
    width, make, year = w.rng.randint(2, 7), w.figures(), int(w.year())
    rows: list[Row] = [[w.rng.choice(["", w.phrase()]), *(str(year + i) for i in range(width))]]
    depths, colon = [1], w.rng.choice(["", "", ":"])
    while len(rows) < count:
        rows.append([w.phrase(1, 3).upper() if width % 2 else w.phrase(1, 3)])
        depths.append(0)
        for _ in range(w.rng.randint(1, 3)):
            labels = [w.phrase(*w.rng.choice([(1, 3), (1, 3), (6, 9)]))[:60] for _ in range(w.rng.randint(1, 4))]
            rows.append([w.phrase(1, 3) + colon])
            rows.extend([label, *(make() for _ in range(width))] for label in labels)
            depths += [1] + [2] * len(labels)
    table, look = table_of(rows), _look(w, size, "none", "header", "booktabs", "booktabs", "columns", "under")
    for cell in table.cells:
        cell.strong, cell.indent = depths[cell.row] == 0, depths[cell.row] * (cell.column == 0)
    look.bold_strong, look.plain_subsections, look.bold_stub, look.one_line = True, w.chance(0.7), False, False
    look.stub_wrap, look.spread, look.section = w.rng.choice([14, 17, 20]), "text", "left"
    look.vertical, look.hanging = w.rng.choice(["bottom", "bottom", "top"]), w.rng.choice([0, 0.6, 1])
    return table, look


def banded(w: Writer, count: int, size: float) -> Case:
    """Rules between all columns, but only between groups of rows."""
    table, look = (
        w.rng.choice([invented.statistics, invented.results, invented.register])(w, count),
        _look(w, size, "columns"),
    )
    steps = (w.rng.randint(2, 7) for _ in range(count))
    spanned = {cell.row + i for cell in table.cells for i in range(1, cell.rows)}
    look.section_rules, look.rule_every, look.vertical = True, 0, "top"
    look.ruled_rows = {table.header_rows + row for row in itertools.accumulate(steps)} - spanned
    return table, look


def dense(w: Writer, count: int, _: float) -> Case:
    digits, decimals, nil = w.rng.randint(2, 5), w.rng.choice([0, 0, 1]), w.rng.choice([0, 0.05, 0.3])
    leaves: Row = [w.phrase(1, 1)[:6] for _ in range(w.rng.randint(4, 8))]

    def figure() -> str:
        return w.nil if w.chance(nil) else w.figure(digits, decimals)

    table = _two_levels(w, count + 25, w.rng.choice([w.place, w.phrase]), w.phrase, lambda: leaves, figure)
    look = _look(w, w.rng.uniform(4.8, 6.2), "grid", "columns", "booktabs", "booktabs", "header", "none")
    look.pad_x, look.pad_y, look.line_height = w.rng.uniform(0.16, 0.4), w.rng.uniform(0, 0.12), 1.15
    look.width, look.one_line, look.header_wrap = 100, True, 8
    return table, look


def sparse(w: Writer, count: int, size: float) -> Case:
    """A register with few rules and many empty cells, into which a spreadsheet lets long texts run."""
    makers = [w.names(), w.place, w.dates(), w.codes(), w.codes(), w.choices(), w.figures(), w.phrase, w.street]
    columns = [
        (w.phrase(1, 2), sometimes(w, w.rng.choice([w.company, w.codes(), w.names()]), w.rng.choice([1, 1, 0.5])))
    ]
    chosen = w.rng.sample(makers, w.rng.randint(3, 8))
    columns += [(w.phrase(1, 2), sometimes(w, make, w.rng.choice([1, 0.7, 0.4, 0.15]))) for make in chosen]
    rows, overflow = rows_of(columns, count), w.rng.choice([0, 0.25])
    for row in rows[1:]:
        at = w.rng.randrange(len(row) - 1)
        if w.chance(overflow) and not row[at + 1] and len(str(row[at])) > 9:
            row[at : at + 2] = [(f"{row[at]} {w.phrase(1, 2).lower()}", 1, 2)]
    look = _look(w, min(size, 9), "none", "none", "header", "header", "rows", "booktabs")
    look.body_spans = look.texts = look.section = "left"
    look.order, look.vertical = (
        w.rng.choice(["rows", "lines"]),
        w.rng.choice(["top", "bottom"]) if look.row_rules else "top",
    )
    look.one_line, look.pad_y, look.leaders, look.indent = True, min(look.pad_y, 0.2), "", 0
    look.bold_strong, look.section_space = False, 0
    return table_of(rows), look


# Each takes about how many rows to make, and the size of type. With its share.
CASES: dict[Callable[[Writer, int, float], Case], int] = {
    specification: 18,
    folded: 12,
    turned: 8,
    tall_headers: 9,
    transactions: 8,
    subsections: 8,
    banded: 6,
    dense: 4,
    sparse: 10,
}
