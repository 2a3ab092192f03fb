"""Tables as specifications, manuals and reports have them, in plain text. A line with a tab is a list's item."""

from random import Random

from .content import Cell, Table
from .paper_words import WORDS, Writer, acronym, listed, phrase, sentences
from .papers import Draft, label_group

BULLETS = ["•", "•", "-", "o", "▪", "\N{EN DASH}"]
CHOICES = [
    listed("Yes;No;Yes;N/A"),
    listed("X;;"),
    listed("✓;;✓"),
    listed("☐"),
    listed("M;O;C"),
    listed("Mandatory;Optional;Recommended;Not applicable"),
    listed("0..1;1..n;1;0..*"),
    listed("string;integer;char(1);varchar(50);boolean;Date and time;unsigned 32 bit"),
    listed("High;Medium;Low;Very high"),
    listed("Done;In progress;Not started;On hold"),
    listed("RW;RO;In;Out"),
]
HEADS = listed(
    """Name;Type;Status;Owner;Date;Reference;Value;Default;Required;Field name;Version;Source;Unit;Code;Section;Level
    ;Responsible party;Target date;Data type;Range of values;Number of cases;Amount (EUR);Means of verification;Use"""
)
PROSE_HEADS = listed("Description;Comments;Definition;Notes;Requirement;Action;Summary of changes;Usage note;Findings")


def identifier(rng: Random, joint: str) -> str:
    return joint.join(word if joint else word.capitalize() for word in rng.choices(WORDS, k=rng.randint(1, 3)))


def short_writer(rng: Random) -> Writer:
    options, joint, stem, digits = rng.choice(CHOICES), rng.choice(["_", "", ".", "-"]), acronym(rng), rng.randint(1, 6)
    writers: list[Writer] = [
        lambda: rng.choice(options),
        lambda: identifier(rng, joint),
        lambda: phrase(rng, 1, 4),
        lambda: f"{int(10 ** rng.uniform(0, digits)):,}",
        lambda: f"{rng.randint(1, 28):02}/{rng.randint(1, 12):02}/{rng.randint(2015, 2025)}",
        lambda: f"{rng.randint(1, 28)} {rng.choice(['March', 'June', 'September'])} {rng.randint(2015, 2025)}",
        lambda: f"{stem}-{rng.randint(1, 99):02}",
        lambda: f"0x{rng.randrange(16**digits):0{digits}X}",
        lambda: "\n".join(identifier(rng, joint) for _ in range(rng.randint(1, 3))),
        lambda: f"https://example.org/{identifier(rng, '/')}",
        lambda: f"{rng.randint(0, 999)} ({rng.uniform(0, 99):.1f}%)",
    ]
    return rng.choices(writers, [7, 3, 5, 3, 1, 1, 1, 1, 1, 0.5, 1])[0]


def prose_writer(rng: Random) -> Writer:
    bullet, lists, most = (
        rng.choice([*BULLETS, "1.", "a)"]),
        rng.choice([0, 0, 0.3, 0.9]),
        rng.choice([1, 1, 1, 1, 2, 3]),
    )
    between = rng.choice(["\n", "\n", "\n\n"])

    def write() -> str:
        if rng.random() < lists:
            marks = [chr(ord(bullet[0]) + i * (len(bullet) > 1)) + bullet[1:] for i in range(rng.randint(1, 4))]
            lead = [phrase(rng, 2, 6) + ":"] * (rng.random() < 0.4)
            return "\n".join(lead + [f"{mark}\t{phrase(rng, 1, 9)}" for mark in marks])
        return between.join(sentences(rng, rng.randint(1, most)) for _ in range(rng.choice([1, 1, 1, most])))

    return write


def register(rng: Random, room: int) -> Draft:
    """A row for each item, with short entries and prose."""
    count, grouping = rng.randint(2, room), rng.choice(["", "", "", "", "section", "section", "span", "span", "first"])
    prose = set(rng.sample(range(1, count), min(count - 1, rng.choice([0, 1, 1, 1, 2, 3]))))
    if len(prose) == 1 and rng.random() < 0.6:
        prose = {count - 1}
    writers = [prose_writer(rng) if i in prose else short_writer(rng) for i in range(count)]
    heads = [rng.choice(PROSE_HEADS if i in prose else [*HEADS, *[phrase(rng, 1, 5)] * 6]) for i in range(count)]
    gaps = [0.0] + [rng.choice([0, 0, 0, 0, 0.15, 0.5, 0.9]) for _ in range(count - 1)]
    draft, numbered = Draft(), rng.choice(["", "", "", "{}", "{}.", "3.{}"])
    if count > 3 and rng.random() < 0.18:
        first = rng.randint(1, count - 2)
        draft.put(0, first, phrase(rng, 1, 4), 1, rng.randint(2, count - first))
        for column, head in enumerate(heads):
            draft.put(0, column, head, 2)
        draft.line(1, heads)
    elif rng.random() < 0.9:
        draft.line(0, heads)
    draft.header_rows, merged = draft.end, rng.choice([0, 0, 0, 0, 0.15])
    grouped = {0, *rng.sample(range(count), rng.randint(0, min(2, count - 2)))}
    for _ in range(rng.randint(2, 5) if grouping else 1):
        if grouping == "section":
            draft.section(phrase(rng, 1, 6), rng.choice([count] * 4 + [1]), True)
        top, rows = draft.end, rng.randint(1, 5) if grouping else rng.choice([1, 2, 3, 3, 4, 5, 6, 8, 12, 20])
        for column in grouped if grouping in ("span", "first") else ():
            label_group(draft, top, column, writers[column]() or phrase(rng, 1, 3), rows, grouping)
        for row in range(top, top + rows):
            if count > 2 and rng.random() < merged:
                first = rng.randint(1, count - 2)
                draft.put(row, first, phrase(rng, 1, 10), 1, rng.randint(2, count - first))
            texts = ["" if rng.random() < gap else write() for write, gap in zip(writers, gaps, strict=True)]
            draft.line(row, [numbered.format(row) or texts[0] or phrase(rng, 1, 3), *texts[1:]])
    return draft


def card(rng: Random, room: int) -> Draft:
    """Labels and their values, one or two pairs to a row."""
    draft, pairs, colon, prose = Draft(), rng.choice([1, 1, 2]), rng.choice(["", "", ":"]), prose_writer(rng)
    if rng.random() < 0.3:
        draft.section(phrase(rng, 2, 5), 2 * pairs, True)
    for _ in range(rng.randint(3, room + 3)):
        row, count = draft.end, rng.randint(1, pairs)
        for pair in range(count):
            draft.cells.append(Cell(row, 2 * pair, rng.choice(HEADS + PROSE_HEADS) + colon, strong=True))
            text = prose() if count == 1 and rng.random() < 0.4 else short_writer(rng)()
            draft.put(row, 2 * pair + 1, text, 1, 2 * (pairs - count) + 1)
    return draft


def counts(rng: Random, room: int) -> Draft:
    """Figures by place, under wordy headers, with totals."""
    draft, names = Draft(rng.choice([1, 1, 2])), [phrase(rng, 1, rng.choice([1, 3, 6])) for _ in range(room)]
    depth, column = rng.choice([1, 2, 2]), 0
    while column < rng.randint(draft.stubs + 2, room + 3):
        size = rng.choice([1, 2, 2, 3]) if depth == 2 and column >= draft.stubs else 1
        draft.put(0, column, phrase(rng, 1, 4), depth if size == 1 else 1, size)
        draft.line(depth - 1, names[:size], column)
        column += size
    draft.header_rows, holes = depth, rng.choice([0, 0, 0.1, 0.5])
    forms = [
        (rng.choice(["{:,.0f}", "{:.0f}", "{:.0f}", "{:.1f}", "{:.1f}%"]), rng.randint(1, 4)) for _ in range(column)
    ]

    def figures(row: int) -> None:
        texts = ["" if rng.random() < holes else form.format(10 ** rng.uniform(-1, top)) for form, top in forms]
        draft.line(row, texts)

    for _ in range(rng.randint(2, 4) if draft.stubs == 2 else 1):
        top, rows = draft.end, rng.randint(1, 5 if draft.stubs == 2 else 16)
        if draft.stubs == 2:
            draft.put(top, 0, phrase(rng, 1, 3), rows)
        for row in range(top, top + rows):
            draft.put(row, draft.stubs - 1, phrase(rng, 1, 3))
            figures(row)
    if rng.random() < 0.6:
        draft.cells.append(Cell(draft.end, 0, "Total", 1, draft.stubs, strong=True))
        figures(draft.end - 1)
    return draft


def invent(rng: Random, room: int) -> Table:
    return rng.choices([register, card, counts], [70, 12, 18])[0](rng, room).table()
