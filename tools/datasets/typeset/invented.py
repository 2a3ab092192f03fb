"""Tables of the kinds that papers and Wikipedia lack: invoices, statements, datasheets, registers and reports."""

import itertools
from collections.abc import Callable

from .content import Table
from .contents import from_rows
from .words import MONTHS, UNITS, Maker, Writer

Entry = str | tuple[str, int, int]
Row = list[Entry]


def table_of(rows: list[Row], header_rows: int = 1, total: bool = False) -> Table:
    table = from_rows([[(e, 1, 1) if isinstance(e, str) else e for e in row] for row in rows], header_rows)
    for cell in table.cells:
        cell.strong = total and cell.row == len(rows) - 1
    return table


def rows_of(columns: list[tuple[str, Maker]], count: int) -> list[Row]:
    body: list[Row] = [[make() for _, make in columns] for _ in range(count)]
    return [[name for name, _ in columns], *body]


def sometimes(w: Writer, make: Maker, probability: float) -> Maker:
    return lambda: make() if w.chance(probability) else ""


def counter(w: Writer) -> Maker:
    form, numbers = (
        w.rng.choice(["{}", "{}", "{}.", "{:03}", "1.{}"]),
        itertools.count(w.rng.choice([1, 1, 1, 37, 208])),
    )
    return lambda: form.format(next(numbers))


def _some(w: Writer, columns: list[tuple[float, str, Maker]]) -> list[tuple[str, Maker]]:
    """Each column by its chance, under one of its names."""
    return [(w.rng.choice(names.split("|")), make) for chance, names, make in columns if w.chance(chance)]


def _money(w: Writer, digits: int) -> Maker:
    form = w.rng.choice(["{}", "{}", w.currency + "{}", w.currency + " {}", "{} " + w.currency])
    return lambda: form.format(w.figure(digits, 2))


def group_rows(w: Writer, rows: list[Row], start: int) -> None:
    """Lets the first column's entries stand for runs of rows."""
    i = start
    while i < len(rows):
        run = min(w.rng.randint(1, 5), len(rows) - i)
        rows[i][0] = (str(rows[i][0]), run, 1)
        for row in rows[i + 1 : i + run]:
            del row[0]
        i += run


def _sections(w: Writer, rows: list[Row], start: int, width: int) -> None:
    for i in reversed(range(start, len(rows) - 1, w.rng.randint(3, 8))):
        rows.insert(i, [(w.phrase(1, 6), 1, width)])


def invoice(w: Writer, count: int, wordy: bool = False) -> Table:
    details, money = w.rng.choice([0, 0, 0.4, 1]), _money(w, w.rng.randint(2, 4))

    def item() -> str:
        more = [
            w.rng.choice([w.phrase(2, 9), w.phrase(1, 1) + w.fill(": @@######")]) for _ in range(w.rng.randint(1, 3))
        ]
        if wordy:
            more += [w.rng.choice([w.sentence(3, 12), w.fill("S/N ####-@@##")]) for _ in range(w.rng.randint(1, 3))]
        return "\n".join([w.phrase(1, 6), *(more if w.chance(0.9 if wordy else details) else [])])

    columns = _some(
        w,
        [
            (0.3, "Pos.|#|No.|Line", counter(w)),
            (0.35, "Item no.|SKU|Code|Article", w.codes()),
            (0.15, "Date", w.dates()),
            (0.15, "Qty|Ordered", lambda: w.figure(1)),
            (1, "Description|Item|Product / service", item),
            (0.8, "Qty|Quantity|Hours", lambda: w.figure(1.3)),
            (0.25, "Unit|UOM", lambda: w.rng.choice(["pcs", "ea", "h"])),
            (0.9, "Unit price|Rate|Price\nexcl. VAT", money),
            (0.2, "Discount", sometimes(w, lambda: w.fill("1#%"), 0.4)),
            (0.4, "VAT|Tax %", lambda: w.rng.choice(["21%", "7 %", "0%"])),
            (1, "Amount|Total|Line total|Net\namount", money),
        ],
    )
    return table_of(rows_of(columns, count))


def totals(w: Writer) -> Table:
    colon, money = w.rng.choice(["", "", ":"]), _money(w, 4)
    if w.chance(0.15):
        return table_of(
            rows_of([("VAT rate", lambda: w.fill("1#%")), ("Net", money), ("VAT", money)], w.rng.randint(1, 2))
        )
    middle = w.rng.sample(
        ["Discount", "Shipping and handling", "VAT 21%", "Sales tax (6.25%)", "Paid"], w.rng.randint(1, 3)
    )
    labels = ["Subtotal", *middle, w.rng.choice(["Total", "TOTAL", "Balance due", "Total incl. VAT"])]
    return table_of([[label + colon, money()] for label in labels], 0, total=True)


def with_totals(w: Writer, items: Table) -> Table:
    """An invoice whose totals stand in the items' own columns."""
    width = items.columns
    rows: list[Row] = [[cell.text for cell in items.cells if cell.row == i] for i in range(items.rows)]
    blanks: Row = [""] * (width - 2)
    spanning = w.chance(0.4)
    for label in w.rng.choice([["Total"], ["Total"], ["Subtotal", "Tax", "Total"]]):
        rows.append([(label, 1, width - 1), w.figure(4, 2)] if spanning else [*blanks, label, w.figure(4, 2)])
    return table_of(rows, total=True)


def bank(w: Writer, count: int, wordy: bool = False) -> Table:
    date, money, more = w.dates(), _money(w, 4), w.rng.choice([0, 0.3, 0.9])
    dates, gaps = w.rng.choice([1, 1, 2]), w.rng.choice([0, 0, 0.5])
    names = w.rng.choice([["Debit", "Credit"], ["Paid out", "Paid in"], ["Withdrawals", "Deposits"], ["Amount"]])
    rows: list[Row] = [[*["Date", "Value date"][:dates], "Transaction details", *names, "Balance"]]
    rows.append([*[date()] * dates, "Balance brought forward", *[""] * len(names), money()])
    for _ in range(count):
        text = w.company().upper() + (w.fill("\nRef ######## @@ ") + w.place() if w.chance(more) else "")
        if wordy:
            details = [
                w.company(),
                w.fill("Card ####  ##/##"),
                w.phrase(1, 5),
                w.fill("@@## #### #### ####"),
                w.place(),
            ]
            kind = w.rng.choice(["Direct debit", "Card payment", "Transfer to " + w.names()(), w.company().upper()])
            text = "\n".join([kind, *w.rng.sample(details, w.rng.choice([0, 1, 1, 2, 2, 3]))])
        amounts = [money(), ""][:: -1 if w.chance(0.25) else 1] if len(names) == 2 else [money()]
        day = "" if w.chance(gaps) else date()
        rows.append([*[day] * dates, text, *amounts, "" if w.chance(gaps) else money()])
    return table_of(rows)


def statement(w: Writer, count: int) -> Table:
    width, year = w.rng.choice([1, 2, 2, 2, 3, 3, 4, 4, 5, 6, 10]), int(w.year())
    notes, stub = w.chance(0.25), w.rng.choice(["", "", "(in thousands)", f"{w.currency} million", w.phrase()])
    under = w.rng.choice(["", "", "", f"\n{w.currency}'000", "\nActual", "\n(unaudited)"])
    heads: Row = (
        [w.phrase(1, 4) for _ in range(width)] if w.chance(0.3) else [f"{year - i}{under}" for i in range(width)]
    )
    rows: list[Row] = [[stub, *["Note"] * notes, *heads]]
    if width > 1 and w.chance(0.5):
        groups = 2 if width % 2 == 0 and width > 2 else 1
        over = [
            (w.rng.choice(["Year ended December 31,", "Fiscal Year", w.phrase()]), 1, width // groups)
            for _ in range(groups)
        ]
        rows = [[(stub, 2, 1), *[("Note", 2, 1)] * notes, *over], heads]
    header_rows, digits, decimals = len(rows), w.rng.randint(3, 8), w.rng.choice([0, 0, 0, 1, 2])
    sign, every = w.rng.choice(["", w.currency + " "]), w.chance(0.15)
    longest, nil, colon = w.rng.choice([3, 5, 7, 14]), w.rng.choice([0.02, 0.1, 0.4]), w.rng.choice(["", ":"])
    looks: dict[int, tuple[int, bool]] = {}

    def add(label: str, indent: int, strong: bool, mark: str | None) -> None:
        looks[len(rows)] = (indent, strong)
        figures = [w.nil if w.chance(nil) else f"{mark}{w.figure(digits, decimals, 0.12)}" for _ in range(width)]
        note = w.figure(1.4) if not strong and w.chance(0.4) else ""
        rows.append([label] if mark is None else [label, *[note] * notes, *figures])

    while len(rows) < count:
        name, depth = w.phrase(1, 4), 1
        add(name + colon, 0, True, None)
        if w.chance(0.25):
            add(w.phrase(1, 4) + colon, 1, False, None)
            depth = 2
        for i in range(w.rng.randint(2, 7)):
            add(w.phrase(1, longest), depth, False, sign if every or i == 0 else "")
        if w.chance(0.8):
            add("" if w.chance(0.12) else "Total " + name.lower(), w.rng.choice([0, depth + 1]), True, sign)
    if len(rows) == header_rows:
        add(w.phrase(), 0, False, sign)
    table = table_of(rows, header_rows)
    for cell in table.cells:
        indent, cell.strong = looks.get(cell.row, (0, False))
        cell.indent = indent if cell.column == 0 else 0
    return table


def datasheet(w: Writer, count: int) -> Table:
    limits = w.rng.choice([["Min", "Typ", "Max"], ["MIN.", "TYP.", "MAX."], ["Min", "Max"], ["Value"]])
    groups, conditions, order = w.rng.choice([1, 1, 1, 2, 3]), w.chance(0.8), w.rng.choice([1, -1])
    left = [*["Symbol", "Parameter"][::order], *["Test conditions"] * conditions]
    rows: list[Row] = [[*left, *limits, "Unit"]]
    if len(limits) > 1 and (groups > 1 or w.chance(0.2)):
        over = [
            (w.rng.choice([w.fill("@@###"), w.fill("-#0 °C to +#5 °C"), "Limits"]), 1, len(limits))
            for _ in range(groups)
        ]
        rows = [[*((name, 2, 1) for name in left), *over, ("Unit", 2, 1)], [*limits * groups]]
    else:
        groups = 1
    header_rows, nil, sections = len(rows), w.rng.choice(["", "", "-", "—"]), w.rng.choice([0, 0, 0.2])

    def condition() -> str:
        return ", ".join(w.fill("@@@ = #.# ") + w.rng.choice(UNITS) for _ in range(w.rng.choice([0, 1, 1, 1, 2, 3])))

    while len(rows) < count + header_rows:
        if w.chance(sections):
            rows.append([(w.phrase().upper(), 1, len(left) + len(limits) * groups + 1)])
        run, shared = w.rng.choice([1, 1, 1, 2, 2, 3, 4]) if conditions else 1, w.chance(0.5)
        unit, used = w.rng.choice(UNITS), [w.chance(0.6) for _ in limits]
        used[w.rng.randrange(len(used))] = True
        for i in range(run):
            row: Row = [(w.fill("@" * w.rng.randint(1, 4)), run, 1), (w.phrase(2, 5), run, 1)] if i == 0 else []
            row = row[::order] + [condition()] * conditions
            row += [w.figure(2, w.rng.randint(0, 2)) if use else nil for use in used * groups]
            rows.append(row + ([(unit, run, 1)] * (i == 0) if shared else [unit]))
    return table_of(rows, header_rows)


def pins(w: Writer, count: int) -> Table:
    if w.chance(0.3):
        rows: list[Row] = [["Address", "Name", *(f"Bit {7 - i}" for i in range(8))]]
        for _ in range(count):
            cuts = [0, *sorted(w.rng.sample(range(1, 8), w.rng.choice([0, 1, 3, 5, 7, 7]))), 8]
            fields = [(w.fill(w.rng.choice(["@@@", "@@@#", "—"])), 1, b - a) for a, b in itertools.pairwise(cuts)]
            rows.append([w.fill("0x##"), w.fill("@@@@#"), *fields])
        return table_of(rows)
    if w.chance(0.3):
        inputs, outputs = w.rng.randint(2, 5), w.rng.randint(2, 4)
        body: list[Row] = [list(w.rng.choices("HLLHX01Z", k=inputs + outputs)) for _ in range(min(count, 10))]
        names: Row = [w.fill("@#") for _ in range(inputs + outputs)]
        return table_of([[("Inputs", 1, inputs), ("Outputs", 1, outputs)], names, *body], 2)
    columns = _some(
        w,
        [
            (1, "Pin|No.|Bit|Offset", counter(w)),
            (1, "Name|Field|Signal", lambda: w.fill("@" * w.rng.randint(2, 7))),
            (0.7, "Type|I/O|Access", lambda: w.rng.choice(["I", "O", "I/O", "R/W"])),
            (0.4, "Reset|Default", w.codes()),
            (
                1,
                "Description|Function",
                lambda: w.sentence(2, 16) + w.rng.choice(["", "", "\n0 = Disabled\n1 = Enabled"]),
            ),
        ],
    )
    return table_of(rows_of(columns, count))


def timetable(w: Writer, count: int) -> Table:
    if w.chance(0.4):
        days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"][: w.rng.randint(3, 6)]
        rows: list[Row] = [["Time", *days]]
        lesson = sometimes(w, lambda: w.phrase(1, 2) + w.rng.choice(["", w.fill("\nRoom @##")]), 0.8)
        for hour in range(8, 8 + min(count, 10)):
            lessons: Row = [(w.phrase(), 1, len(days))] if w.chance(0.15) else [lesson() for _ in days]
            rows.append([f"{hour}:00 - {hour}:50", *lessons])
        return table_of(rows)
    form, skip = w.rng.choice(["{:02}:{:02}", "{}.{:02}", "{:02}{:02}", "{}:{:02} am"]), w.rng.choice([0, 0.1, 0.3])

    def times(hour: int) -> Maker:
        minutes = itertools.count(hour * 60 + w.rng.randrange(60), w.rng.randint(2, 9))
        return lambda: w.nil if w.chance(skip) else form.format(*divmod(next(minutes) % 1440, 60))

    head = w.rng.choice([w.codes(), w.place])
    return table_of(rows_of([("Stop", w.place), *((head(), times(5 + i)) for i in range(w.rng.randint(3, 15)))], count))


def register(w: Writer, count: int) -> Table:
    pool: list[tuple[str, Maker]] = [
        ("Name", w.names()),
        ("Company name", w.company),
        ("Address", w.street),
        ("City", w.place),
        ("Date", w.dates()),
        ("Licence number", w.codes()),
        ("ID", w.codes()),
        ("Status", w.choices()),
        ("Type", w.choices()),
        ("Effective date", w.dates()),
        (w.phrase(), w.figures()),
        (w.phrase(1, 5), w.figures()),
        ("Title", w.phrase),
        ("St", lambda: w.fill("@@")),
        ("Description", lambda: w.phrase(1, 9)),
        ("Contact", w.names()),
        ("Remarks", sometimes(w, lambda: w.phrase(1, 6), w.rng.choice([0, 0.15, 0.5]))),
        ("E-mail", lambda: f"{w.phrase(1, 1).lower()}@example.org"),
        (w.phrase(), sometimes(w, w.codes(), 0.4)),
        ("Location", lambda: f"{w.street()}\n{w.place()} {w.fill('#####')}"),
    ]
    columns = w.rng.sample(pool, w.rng.choice([2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 10, 12]))
    columns = _some(w, [(0.4, "No.|#|Sl.\nNo.", counter(w))]) + columns
    rows = rows_of(columns, count)
    if w.chance(0.25):
        longest = w.rng.choice([12, 18, 25, 99])  # a database cuts its fields off, so that many fill their column
        rows = [[str(text).upper()[:longest] for text in row] for row in rows]
    if w.chance(0.12):
        _sections(w, rows, 1, len(columns))
    elif w.chance(0.12):
        group_rows(w, rows, 1)
    return table_of(rows)


def results(w: Writer, count: int) -> Table:
    if w.chance(0.5):
        names = w.names()
        votes = [
            (w.rng.choice([names(), names(), w.phrase()]), lambda: w.figure(3)) for _ in range(w.rng.randint(2, 16))
        ]
        rows = rows_of([("Precinct", lambda: w.place() + w.fill(" ##")), *votes], count)
        return table_of([*rows, ["Total", *(w.figure(5) for _ in votes)]], total=True)
    pattern = w.rng.choice(["#:##.##", "##", "#", "##.###", "#-#"])
    scores = [(w.fill("@" * w.rng.randint(1, 3)), lambda: w.fill(pattern)) for _ in range(w.rng.randint(1, 9))]
    columns = _some(
        w,
        [
            (1, "Rank|Pl|Pos", counter(w)),
            (0.4, "Bib|No", lambda: w.figure(3)),
            (1, "Name|Team", w.names()),
            (0.4, "Born|Year", w.year),
            (0.5, "Nat", lambda: w.fill("@@@")),
            (0.5, "Club", w.company),
        ],
    )
    return table_of(rows_of(columns + scores, count))


def statistics(w: Writer, count: int) -> Table:
    depth, year = w.rng.choice([1, 1, 1, 2, 2, 2, 3]), int(w.year())
    stubs = _some(w, [(0.25, "Sl. No.|Code", counter(w)), (0.15, "Region|Group", w.phrase)])
    grouped = bool(stubs) and stubs[0][0] in ("Region", "Group")
    stub = w.rng.choice([w.place, w.phrase, lambda: w.phrase(1, 9), w.year, w.dates(), w.codes()])
    stubs.append((w.rng.choice(["", w.phrase(), w.phrase()]), stub))
    header: list[Row] = [[(name, depth, 1) for name, _ in stubs], *([] for _ in range(depth - 1))]
    leaves = w.rng.choice(
        [["No.", "%"], ["Male", "Female", "Total"], [str(year), str(year + 1)], ["Q1", "Q2", "Q3", "Q4"], []]
    )
    periods, longest = itertools.count(year), w.rng.choice([2, 3, 4, 8])
    name: Maker = w.rng.choice(
        [lambda: w.phrase(1, longest)] * 3 + [lambda: str(next(periods)), lambda: MONTHS[next(periods) % 12][:3]]
    )

    def branch(level: int) -> int:
        if level == depth - 1 or w.chance(0.2):
            header[level].append((name(), depth - level, 1))
            return 1
        if level == depth - 2 and leaves:
            header[level + 1] += leaves
            width = len(leaves)
        else:
            width = sum(branch(level + 1) for _ in range(w.rng.randint(2, 4 - (level < depth - 2))))
        header[level].append((name(), 1, width))
        return width

    width = sum(branch(0) for _ in range(w.rng.randint(1, [12, 5, 2][depth - 1])))
    same, empty = w.figures(), w.rng.choice([1, 1, 1, 1, 0.9, 0.6, 0.3])
    makers = [same] * width if w.chance(0.5) else [w.figures() for _ in range(width)]
    body = rows_of(stubs + [("", sometimes(w, make, empty)) for make in makers], count)[1:]
    if w.chance(0.15):
        form = w.rng.choice(["({})", "{}"])
        header.append([form.format(i + 1) for i in range(width + len(stubs))])
    elif w.chance(0.1):
        header.append([*[""] * len(stubs), *(f"({w.rng.choice(UNITS)})" for _ in makers)])
    if grouped:
        group_rows(w, body, 0)
    elif w.chance(0.2):
        _sections(w, body, 0, width + len(stubs))
    total = w.chance(0.4)
    if total:
        body.append([("Total", 1, len(stubs)), *(make() for make in makers)])
    return table_of(header + body, len(header), total)


def cell_prose(w: Writer) -> Maker:
    bullet, most = w.rng.choice(["•", "•", "-", "▪", "o"]), w.rng.choice([6, 10, 16])

    def bullets() -> str:
        return "\n".join(f"{bullet} {w.phrase(2, most)}" for _ in range(w.rng.randint(1, 4)))

    def paragraphs() -> str:
        return "\n".join(w.sentence(3, most + 6) for _ in range(w.rng.choice([1, 1, 1, 2, 3])))

    def mixed() -> str:
        return w.phrase(2, 8) + (":\n" + bullets() if w.chance(0.4) else "")

    return w.rng.choice([bullets, paragraphs, paragraphs, mixed, lambda: w.phrase(1, most), lambda: w.phrase(1, most)])


def prose(w: Writer, count: int) -> Table:
    first = w.rng.choice([w.phrase, w.phrase, lambda: w.phrase(2, 7), counter(w), w.codes(), w.dates()])
    others = [cell_prose(w)]
    for _ in range(w.rng.choice([0, 0, 1, 1, 2, 2, 3, 4])):
        make = w.rng.choice([cell_prose(w), cell_prose(w), w.choices(), w.names(), w.dates(), w.figures()])
        others.append(sometimes(w, make, w.rng.choice([1, 1, 1, 0.7, 0.2])))
    w.rng.shuffle(others)
    rows = rows_of([(w.phrase(), make) for make in [first, *others]], max(min(count, 2), min(count // 2, 12)))
    if w.chance(0.15):
        _sections(w, rows, 1, len(others) + 1)
    elif len(others) > 1 and w.chance(0.2):
        group_rows(w, rows, 1)
    return table_of(rows)


def keys(w: Writer, count: int) -> Table:
    values: list[Maker] = [
        w.names(),
        w.dates(),
        w.codes(),
        w.company,
        w.phrase,
        w.figures(),
        cell_prose(w),
        w.sentence,
    ]
    pairs, colon = w.rng.choice([1, 1, 1, 2]), w.rng.choice(["", "", ":"])
    rows: list[Row] = []
    for _ in range(max(2, min(count, 14))):
        row: Row = [text for _ in range(pairs) for text in (w.phrase(1, 4) + colon, w.rng.choice(values)())]
        rows.append([row[0], (str(row[1]), 1, 3)] if pairs == 2 and rows and w.chance(0.3) else row)
    return table_of(rows, 0)


def matrix(w: Writer, count: int) -> Table:
    marks, share = (
        w.rng.choice([["X"], ["✓"], ["●", "○"], ["Yes", "No"], ["1", "2", "3"], ["R", "A", "C"]]),
        w.rng.uniform(0.15, 0.8),
    )
    mark, head = sometimes(w, lambda: w.rng.choice(marks), share), w.rng.choice([w.phrase, w.codes(), w.place])
    stub = (w.rng.choice(["", w.phrase()]), lambda: w.phrase(1, 7))
    return table_of(rows_of([stub, *((head(), mark) for _ in range(w.rng.randint(2, 16)))], count))


def lookup(w: Writer, count: int) -> Table:
    """Two or three narrow columns, as of codes, rates or dimensions."""
    columns = [(w.phrase(1, 2), w.rng.choice([counter(w), w.codes(), w.place, w.year]))]
    columns += [(w.phrase(), w.figures()) for _ in range(w.rng.randint(1, 2))]
    return table_of(rows_of(columns, count))


# Each takes about how many rows to make. With its share of the invented tables.
KINDS: dict[Callable[[Writer, int], Table], int] = {
    invoice: 2,
    bank: 4,
    statement: 14,
    datasheet: 8,
    pins: 6,
    timetable: 4,
    register: 18,
    results: 6,
    statistics: 19,
    prose: 17,
    keys: 5,
    matrix: 4,
    lookup: 4,
}
