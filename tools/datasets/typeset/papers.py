"""Tables as scientific papers have them. The cells' texts are LaTeX."""

from dataclasses import dataclass, field, replace
from random import Random

from . import paper_words as words
from .content import Cell, Table
from .contents import filled
from .paper_words import Writer, labels, numbers, phrase


@dataclass
class Draft:
    stubs: int = 1  # columns of labels at the left
    header_rows: int = 0
    cells: list[Cell] = field(default_factory=list)
    breaks: set[int] = field(default_factory=set)  # rows that begin a group, and may have a rule above

    @property
    def end(self) -> int:
        return max((cell.row + cell.rows for cell in self.cells), default=0)

    def put(self, row: int, column: int, text: str, rows: int = 1, columns: int = 1, indent: int = 0) -> None:
        """Does nothing where a cell already is."""
        for cell in self.cells:
            if -rows < row - cell.row < cell.rows and -columns < column - cell.column < cell.columns:
                return
        self.cells.append(Cell(row, column, text, rows, columns, indent))

    def line(self, row: int, texts: list[str], first: int = 0) -> None:
        for column, text in enumerate(texts, first):
            self.put(row, column, text)

    def section(self, text: str, columns: int, ruled: bool) -> None:
        row = self.end
        self.cells.append(Cell(row, 0, text, 1, columns, strong=True))
        self.breaks |= {row, row + 1} if ruled else {row}

    def table(self) -> Table:
        return Table(filled(self.cells), self.header_rows)


def stacked(rng: Random, text: str, chance: float) -> str:
    return text.replace(" ", "\n", 1) if rng.random() < chance and not {"$", "{"} & set(text) else text


def leaves(rng: Random, count: int) -> list[str]:
    names = labels(rng, count, rng.choice(["metric", "metric", "metric", "data", "setting", "step", ""]))
    if count < 6 and rng.random() < 0.15:  # wordy heads, whose gaps are hardly wider than their spaces
        names = [f"{name} {other}" for name, other in zip(labels(rng, count, "setting"), names, strict=True)]
    ends = rng.choice(
        [[""]] * 6 + [[r" $\uparrow$", r" $\downarrow$"], [r"$\uparrow$"], [r" ($\uparrow$)"], [r" (\%)", " (s)", ""]]
    )
    return [name + rng.choice(ends) for name in names]


def flat_header(rng: Random, draft: Draft, heads: list[str], count: int) -> int:
    names, kind = heads + leaves(rng, count), rng.random()
    lower = [
        rng.choice([f"({rng.choice(words.UNITS)})"] * 2 + [phrase(rng, 1, 2).lower()])
        if rng.random() < (0.8 if column >= len(heads) else 0.15)
        else ""
        for column in range(len(names))
    ]
    if kind < 0.1 and any(lower):  # broken over two real rows
        lone = rng.choice(["top", "top", "bottom", "span"])
        for column, (name, below) in enumerate(zip(names, lower, strict=True)):
            draft.put(int(not below and lone == "bottom"), column, name, 2 if not below and lone == "span" else 1)
        draft.line(1, lower)
    elif kind < 0.2:
        draft.line(0, [f"{name}\n{below}".strip() for name, below in zip(names, lower, strict=True)])
    else:
        draft.line(0, names)
    return count


def deep_header(rng: Random, draft: Draft, heads: list[str], room: int) -> int:
    """Returns the number of columns after the stubs."""
    depth = 3 if room >= 4 and rng.random() < 0.17 else 2
    lone = rng.choices(["span", "bottom", "top"], [6, 3, 1])[0]

    def alone(column: int, text: str) -> None:
        draft.put(depth - 1 if lone == "bottom" else 0, column, text, depth if lone == "span" else 1)

    size = room if rng.random() < 0.2 else rng.randint(2, max(2, min(5, room // 2)))
    even, names = rng.random() < 0.7, leaves(rng, size)
    if len(heads) > 1 and rng.random() < 0.2:
        draft.put(0, 0, rng.choice([*words.STUB_HEADS, "Components"]), depth - 1, len(heads))
        draft.line(depth - 1, heads)
    elif len(heads) > 1 and lone != "top" and rng.random() < 0.15:
        draft.put(0 if lone == "span" else depth - 1, 0, heads[0], depth if lone == "span" else 1, len(heads))
    for column, head in enumerate(heads):
        alone(column, stacked(rng, head, 0.4 * (lone == "span")))
    column = len(heads)
    starts: list[int] = []
    for group in labels(rng, max(1, room // size), rng.choice(["data", "data", "setting", "method", "phrase", ""])):
        names = names if even else leaves(rng, rng.randint(1 if starts else 2, size + 1))
        starts.append(column)
        if len(names) == 1 and rng.random() < 0.5:
            alone(column, names[0])
        elif depth == 3 and len(starts) > 1 and rng.random() < 0.15:  # a group with no middle level
            draft.put(0, column, group, 2, len(names))
            draft.line(2, names, column)
        else:
            draft.put(depth - 2, column, stacked(rng, group, 0.08), 1, len(names))
            draft.line(depth - 1, names, column)
        column += len(names)
    if depth == 3:
        tops = [*starts[:: rng.choice([1, 2, 2, 3, 9])], column]
        for first, last, name in zip(tops, tops[1:], labels(rng, len(tops), "setting"), strict=False):
            draft.put(0, first, name, 1, last - first)
    for _ in range(rng.choice([0, 0, 0, 1, 1, 2])):
        alone(column, stacked(rng, rng.choice(["Avg.", "Average", "Total", *words.METRICS]), 0.5 * (lone == "span")))
        column += 1
    return column - len(heads)


def header(rng: Random, draft: Draft, heads: list[str], room: int, deep: float) -> int:
    count = (deep_header if room > 1 and rng.random() < deep else flat_header)(rng, draft, heads, room)
    if rng.random() < 0.04:  # a title inside the rules
        for cell in draft.cells:
            cell.row += 1
        draft.put(0, 0, rng.choice([phrase(rng, 2, 6), *words.DATASETS]), 1, len(heads) + count)
    draft.header_rows = draft.end
    return count


def label_group(draft: Draft, row: int, column: int, text: str, rows: int, how: str) -> None:
    if how == "span":
        draft.put(row, column, text, rows)
    else:
        for i in range(rows):
            draft.put(row + i, column, text if how == "repeat" or i == 0 else "")


def column_writers(rng: Random, count: int) -> list[Writer]:
    if rng.random() < 0.55:
        return [numbers(rng, 0.3 if count < 7 else 0.1)] * count
    pool = [numbers(rng) for _ in range(rng.randint(2, 5))]
    return [pool[i % len(pool)] for i in range(count)]


def results(rng: Random, room: int) -> Draft:
    """Methods by data sets and metrics, in groups of rows."""
    levels = rng.choices([0, 1, 2], [62, 32, 6])[0]
    extras: list[Writer] = [
        rng.choice([numbers(rng, 0), words.ticks(rng), lambda: rng.choice(words.ANSWERS), lambda: words.acronym(rng)])
        for _ in range(rng.choice([0, 0, 0, 0, 1, 1, 2]))
    ]
    draft = Draft(levels + 1)
    heads = rng.sample(words.STUB_HEADS, draft.stubs + len(extras))
    if rng.random() < 0.12:
        heads[: draft.stubs] = [""] * draft.stubs
    values = column_writers(rng, header(rng, draft, heads, max(1, room - len(heads)), 0.45))
    width, head = len(heads) + len(values), list(draft.cells)
    sections = rng.random() < (0.08 if levels else 0.22)
    groups = rng.choice([2, 2, 3, 3, 4, 6]) if levels or sections else rng.choice([1, 1, 1, 2, 3])
    size = rng.randint(2, 4) if groups > 2 or levels == 2 else rng.choice([2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 11])
    how, even = rng.choices(["span", "first", "repeat"], [75, 19, 6])[0], rng.random() < 0.6
    kind = rng.choice(["method", "method", ""])
    names, cite = labels(rng, size, kind), words.citer(rng) if kind and rng.random() < 0.25 else str
    spread = numbers(rng, 0) if size < 5 and rng.random() < 0.07 else None
    under = rng.choice(["row", "row", "span", "cell"]) if spread else ""
    step = 2 if under in ("row", "span") else 1
    gaps, gap = rng.choice([0, 0, 0, 0.05, 0.15, 0.4]), rng.choice(["-", "--", "--", "---", "", "", "N/A"])
    bold, merged = rng.choice([0, 0.1, 0.25]), rng.choice([0] * 9 + [0.25])
    shared = rng.randrange(draft.stubs, width) if rng.random() < 0.12 and width > draft.stubs + 1 else 0
    section_columns, ruled, indent = rng.choice([width] * 3 + [1]), rng.random() < 0.55, int(rng.random() < 0.3)
    repeat_head = groups == 2 and rng.random() < 0.08

    def value(write: Writer) -> str:
        text = write()
        if rng.random() < gaps:
            return gap
        if rng.random() < bold:
            text = rng.choice([r"\textbf{%s}", r"\textbf{%s}", r"\underline{%s}"]) % text
        return f"{text}\n({spread()})" if spread and under == "cell" else text

    for number, group in enumerate(labels(rng, groups)):
        if number and repeat_head:
            top = draft.end
            draft.cells += [Cell(top + c.row, c.column, c.text, c.rows, c.columns) for c in head]
            draft.breaks.add(top)
        if sections and (not levels or number % 2 == 0):
            draft.section(rng.choice([group, *words.SECTIONS]), section_columns, ruled)
        else:
            draft.breaks.add(draft.end)
        top, inner = draft.end, rng.randint(2, 3) if levels == 2 and groups < 4 else 1
        names = names if even else labels(rng, rng.randint(1, size + 1), kind)
        height = len(names) * step
        if levels:
            label_group(draft, top, 0, stacked(rng, group, 0.4 * (how == "span" and height > 1)), height * inner, how)
        for part, name in enumerate(labels(rng, inner)):
            first = top + part * height
            if levels == 2:
                label_group(draft, first, 1, name, height, how)
                draft.breaks.add(first)
            if shared:
                label_group(draft, first, shared, (extras + values)[shared - draft.stubs](), height, how)
            for row, label in zip(range(first, first + height, step), names, strict=True):
                draft.put(row, levels, label + cite(), 2 if under == "span" else 1, indent=indent * sections)
                if len(values) > 1 and rng.random() < merged:
                    count = rng.randint(2, len(values))
                    text = rng.choice([values[0](), values[0](), "OOM", "not applicable", "--"])
                    tall = min(rng.choice([1, 1, 1, 2]), first + height - row)
                    draft.put(row, rng.choice([len(heads), width - count]), text, tall, rng.choice([count, count, 1]))
                draft.line(row, [write() for write in extras] + [value(write) for write in values], draft.stubs)
                if spread and step == 2:
                    draft.line(row + 1, [f"({spread()})" for _ in values], len(heads))
    for label in rng.sample(
        ["Average", "Total", "Ours", r"$\Delta$", "Improvement (\\%)"], rng.choice([0, 0, 0, 1, 2])
    ):
        row = draft.end
        draft.breaks.add(row)
        draft.put(row, 0, label, 1, rng.choice([1, draft.stubs, len(heads)]))
        draft.line(row, [write() for write in values], len(heads))
    return draft


def ablation(rng: Random, room: int) -> Draft:
    named, parts, tick = rng.random() < 0.5, rng.randint(2, max(2, room // 2 + 1)), words.ticks(rng)
    draft = Draft(named + parts)
    heads = [rng.choice(words.STUB_HEADS)] * named + labels(rng, parts, rng.choice(["symbol", "method", "phrase"]))
    values = column_writers(rng, header(rng, draft, heads, max(1, room - parts), 0.45))
    if rng.random() < 0.2:
        values = [tick] * len(values)
    for name in labels(rng, rng.randint(3, 9), rng.choice(["method", "step"])):
        draft.line(draft.end, [name] * named + [tick() for _ in range(parts)] + [write() for write in values])
    draft.breaks.add(draft.end - 1)
    return draft


def regression(rng: Random, room: int) -> Draft:
    draft, count, places = Draft(), rng.randint(2, max(2, min(7, room - 1))), rng.randint(2, 4)
    if rng.random() < 0.6:
        size = rng.choice([size for size in (2, 3, count) if count % size == 0])
        for column in range(1, count + 1, size):
            draft.put(0, column, rng.choice(["Dependent variable:", phrase(rng, 1, 3)]), 1, size)
    heads = [[f"({i + 1})" for i in range(count)], labels(rng, count), labels(rng, count, "phrase")]
    for names in rng.sample(heads, rng.randint(1, 2)):
        draft.line(draft.end, names, 1)
    draft.header_rows = draft.end
    stars, brackets = rng.choice(["%s", "$^{%s}$"]), rng.choice(["(%s)", "(%s)", "[%s]"])
    joint, holes, panels = rng.choice([""] * 5 + [" ", "\n"]), rng.choice([0, 0, 0.4]), rng.choice([1, 1, 1, 2])
    for _ in range(panels):
        if panels > 1:
            draft.section(rng.choice(words.SECTIONS), rng.choice([1, count + 1, count + 1]), rng.random() < 0.4)
        for name in labels(rng, rng.randint(1, 6 // panels), rng.choice(["parameter", "phrase", "symbol"])):
            row = draft.end
            draft.put(row, 0, name)
            for column in range(1, count + 1):
                if column == count or rng.random() >= holes:
                    mean = f"{rng.gauss(0, 1):.{places}f}" + stars % ("*" * rng.randint(0, 3))
                    error = brackets % f"{rng.random():.{places}f}"
                    draft.put(row, column, mean + joint + error if joint else mean)
                    if not joint:
                        draft.put(row + 1, column, error)
        draft.breaks.add(draft.end)
        for name in rng.sample(["Observations", "$R^2$", "Controls", "Year FE", "Adjusted $R^2$"], rng.randint(1, 4)):
            write: Writer = (lambda: rng.choice(["Yes", "No"])) if name in ("Controls", "Year FE") else numbers(rng, 0)
            row = draft.end
            if rng.random() < 0.07:
                draft.put(row, 1, write(), 1, count)
            draft.line(row, [name] + [write() for _ in range(count)])
    return draft


def settings(rng: Random, room: int) -> Draft:
    """Parameters and their values, for one model or several."""
    count, grouping = rng.choice([1, 1, 1, 2, 3, min(4, room)]), rng.choice(["", "", "", "section", "span", "first"])
    draft = Draft(2 if grouping in ("span", "first") else 1)
    twice = not grouping and count == 1 and room > 4 and rng.random() < 0.3
    if rng.random() < 0.88:
        heads = ["Category", rng.choice(["Parameter", "Hyperparameter", "Statistic", "Setting"])][-draft.stubs :]
        draft.line(0, (heads + (labels(rng, count) if count > 1 else ["Value"])) * (1 + twice))
        draft.header_rows = 1
    shared, indent = rng.choice([0, 0, 0.5]), int(grouping == "section" and rng.random() < 0.5)
    columns, ruled = rng.choice([1, count + 1, count + 1]), rng.random() < 0.5
    for _ in range(rng.randint(2, 4) if grouping else 1):
        names = labels(rng, rng.randint(2, 5 if grouping else 12), rng.choice(["parameter", "parameter", ""]))
        draft.breaks.add(draft.end)
        if grouping == "section":
            draft.section(rng.choice(words.SECTIONS), columns, ruled)
        top = draft.end
        if draft.stubs == 2:
            label_group(draft, top, 0, phrase(rng, 1, 2), len(names), grouping)
        for row, name in enumerate(names, top):
            write: Writer = numbers(rng, 0.15) if rng.random() < 0.65 else lambda: rng.choice(words.ANSWERS)
            draft.put(row, draft.stubs - 1, name, indent=indent)
            if rng.random() < shared:
                draft.put(row, draft.stubs, write(), 1, count)
            more = [rng.choice(words.PARAMETERS), write()] if twice else []
            draft.line(row, [write() for _ in range(count)] + more, draft.stubs)
    return draft


def descriptions(rng: Random, room: int) -> Draft:
    """Notation, examples and surveys: words and formulas in place of numbers."""
    longest, cite = rng.choice([4, 7, 14, 24]), words.citer(rng)
    kinds: list[Writer] = [
        lambda: phrase(rng, 2, longest),
        lambda: phrase(rng, 2, longest) + ".",
        lambda: phrase(rng, 1, 3),
        lambda: f"${words.formula(rng, rng.randint(1, 3))}$",
        lambda: ", ".join(labels(rng, rng.randint(1, 4), "data")),
        lambda: "\n".join(phrase(rng, 1, 4) for _ in range(rng.randint(1, 3))),
        lambda: rng.choice(words.ANSWERS),
        lambda: words.acronym(rng) + cite(),
        numbers(rng),
    ]
    writers = rng.choices(kinds, [4, 3, 3, 2, 1, 1, 2, 1, 2], k=rng.randint(1, max(1, min(4, room - 2))))
    draft = Draft(1 + (rng.random() < 0.25), 1)
    heads = words.listed("Description;Definition;Example;Meaning;Source;Key idea;Notes;Complexity;Output;Range")
    draft.line(0, rng.sample(words.STUB_HEADS, draft.stubs) + rng.sample(heads, len(writers)))
    kind, how = rng.choice(["symbol", "phrase", "method", "parameter", ""]), rng.choice(["span", "span", "first"])
    for _ in range(rng.randint(2, 3) if draft.stubs == 2 else 1):
        top, names = draft.end, labels(rng, rng.randint(2, 4 if draft.stubs == 2 else 8), kind)
        draft.breaks.add(top)
        if draft.stubs == 2:
            label_group(draft, top, 0, phrase(rng, 1, 2), len(names), how)
        for row, name in enumerate(names, top):
            draft.line(row, [name] + [write() for write in writers], draft.stubs - 1)
    return draft


def measurements(rng: Random, room: int) -> Draft:
    """Physics and numerical analysis: symbols over units, and no column of names."""
    draft, writers = Draft(), [numbers(rng, 0.45) for _ in range(rng.randint(1, max(1, room - 1)))]
    heads, units = labels(rng, len(writers) + 1, "symbol"), rng.choice(["", "row", "beside"])
    form = rng.choice(["(%s)", "{[%s]}"])
    below = [form % rng.choice(words.UNITS) if rng.random() < 0.7 else "" for _ in heads]
    draft.line(0, [f"{a} {b}" if units == "beside" else a for a, b in zip(heads, below, strict=True)])
    if units == "row" and any(below):
        draft.line(1, below)
    draft.header_rows, holes = draft.end, rng.choice([0, 0, 0.15])
    for name in labels(rng, rng.choice([1, 2, 3, 4, 5, 6, 8, 10, 15]), rng.choice(["step", "step", "symbol", "data"])):
        gap = rng.choice(["", "--", r"\ldots"])
        draft.line(draft.end, [name] + [gap if rng.random() < holes else write() for write in writers])
    return draft


def matrix(rng: Random, room: int) -> Draft:
    """Confusions and correlations."""
    names, write, titled = labels(rng, rng.randint(2, max(2, min(8, room - 1)))), numbers(rng, 0), rng.random() < 0.4
    draft, triangle = Draft(1 + titled, 1 + titled), rng.choice([0, 0, 1, -1])
    if titled:
        draft.put(0, 2, rng.choice(["Predicted", "Target domain", "Test set"]), 1, len(names))
        draft.put(2, 0, rng.choice(["Actual", "Source", "Train"]), len(names))
    elif rng.random() < 0.4:
        draft.put(0, 0, rng.choice([r"\diagbox{%s}{%s}", r"%s $\backslash$ %s"]) % tuple(labels(rng, 2, "symbol")))
    draft.line(titled, names, draft.stubs)
    for i, name in enumerate(names):
        row = [write() if (j - i) * triangle <= 0 else "" for j in range(len(names))]
        draft.line(draft.header_rows + i, [name, *row], titled)
    return draft


def cohort(rng: Random, room: int) -> Draft:
    """Medicine and surveys: traits with their indented levels, and one test for each trait."""
    draft, count = Draft(1, 1), rng.randint(1, max(1, min(4, room - 3)))
    joint, spans = rng.choice([" ", "\n"]), rng.random() < 0.3
    groups = [f"{name}{joint}($n={rng.randint(20, 999)}$)" for name in labels(rng, count, "setting")]
    draft.line(0, [rng.choice(["Characteristic", "Variable", ""]), *groups, "$p$-value"])
    for name in labels(rng, rng.randint(2, 5), rng.choice(["parameter", "phrase"])):
        top, levels = draft.end, labels(rng, rng.choice([0, 2, 2, 3]), rng.choice(["setting", "phrase"]))
        draft.cells.append(Cell(top, 0, name, strong=bool(levels)))
        draft.breaks.add(top)
        inside = spans and bool(levels)
        draft.put(top + inside, count + 1, f"{rng.random():.3f}", len(levels) if inside else 1)
        for row, level in enumerate(levels or [""], top + bool(levels)):
            draft.put(row, 0, level, indent=1)
            draft.line(row, [f"{rng.randint(1, 400)} ({rng.uniform(1, 99):.1f})" for _ in range(count)], 1)
    return draft


def sibling(rng: Random, draft: Draft) -> Draft:
    """The same table with other figures, as for another data set."""
    digits = str.maketrans("123456789", "".join(rng.sample("123456789", 9)))
    cells = [
        replace(cell, text=cell.text if "\\" in cell.text else cell.text.translate(digits)) for cell in draft.cells
    ]
    return replace(draft, cells=cells)


def strip(rng: Random, room: int) -> Draft:
    """Two or three rows."""
    draft, named = Draft(), rng.random() < 0.75
    count = header(rng, draft, [rng.choice(words.STUB_HEADS + words.PARAMETERS)] * named, max(2, room - 1), 0.2)
    for name in labels(rng, rng.randint(1, 2), "metric"):
        draft.line(draft.end, [name] * named + [write() for write in column_writers(rng, count)])
    return draft


def invent(rng: Random, room: int) -> Draft:
    """A table of about `room` columns at most."""
    kinds = [results, ablation, regression, settings, descriptions, measurements, matrix, strip, cohort]
    return rng.choices(kinds, [50, 7, 6, 10, 10, 8, 4, 5, 3])[0](rng, rng.randint(max(3, room // 3), room))
