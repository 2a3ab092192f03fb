"""Things that line up in rows and columns, or have rules, and are no tables. Each gives HTML for a width in points."""

import html
from collections.abc import Callable

from . import drawings
from .look import LIGHT, px
from .markup import div, flex, say
from .words import Writer


def _hanging(w: Writer, items: list[tuple[str, str]], width: float) -> str:
    space = f"margin-bottom:{w.rng.choice([0, 0.2, 0.6])}em;margin-left:{w.rng.choice([0, 1.5])}em"
    label = f"flex:none;min-width:{width}em;padding-right:.4em"
    return "".join(flex(div(say(w, mark), label), div(say(w, text)), style=space) for mark, text in items)


def bullets(w: Writer, _: float) -> str:
    form, most = (
        w.rng.choice(["•", "•", "-", "{n}.", "({a})", "{a})", "3.{n}", "☐", "Step {n}"]),
        w.rng.choice([4, 10, 28]),
    )
    items = [(form.format(n=i + 1, a=chr(97 + i)), w.phrase(2, most)) for i in range(w.rng.randint(3, 8))]
    return _hanging(w, items, w.rng.uniform(1.2, 3.5))


def references(w: Writer, _: float) -> str:
    name, numbered = w.names(), w.chance(0.6)
    items = [
        (
            f"[{i + 1}]" if numbered else w.fill("[@@@##]"),
            f"{name()} and {name()}. {w.sentence()} {w.fill('##(#):###-###')}, {w.year()}.",
        )
        for i in range(w.rng.randint(3, 9))
    ]
    return _hanging(w, items, 2.2 if numbered else 5)


def contents(w: Writer, _: float) -> str:
    leader, numbered, page, lines = w.rng.choice([".", ".", ". ", ""]), w.chance(0.7), 1, []
    for i in range(w.rng.randint(5, 20)):
        page += w.rng.randint(0, 6)
        top = i % 4 == 0
        number = div(f"{i // 4 + 1}" + f".{i % 4}" * (not top), "width:2.6em;flex:none") * numbered
        title = div(say(w, w.phrase(1, 5)) + f"<span class=leader>{leader}</span>" * bool(leader), "flex:1")
        style = "font-weight:700;margin-top:.4em" if top else "margin-left:1.2em"
        lines.append(flex(number, title, div(str(page)), style=style))
    return div(say(w, "Contents"), "font-weight:700;font-size:1.3em") + "".join(lines)


def form(w: Writer, width: float) -> str:
    kind, lines = w.rng.choice(["typed", "ruled", "boxed", "above", "inside", "ticks"]), []
    for i in range(w.rng.randint(3, 8)):
        parts = []
        for _ in range(1 if width < 260 else w.rng.choice([1, 1, 2, 3])):
            label, value = say(w, w.phrase()), say(w, w.phrase()) if w.chance(0.4) else "&nbsp;"
            box = div(value, f"flex:1;padding:.1em .3em;border{'-bottom' * (kind == 'ruled')}:2px solid")
            parts.append(
                {
                    "typed": div(f"{label}: {'_' * w.rng.randint(8, 20)}", "flex:1"),
                    "above": div(f"<b>{i + 1}. {label}</b>{box}", "flex:1"),
                    "inside": div(
                        f"<small>{label}</small><br>{value}",
                        f"flex:{w.rng.randint(1, 3)};border:2px solid;padding:.1em",
                    ),
                    "ticks": div(f"{label}? &emsp; ☐ {say(w, 'Yes')} &emsp; ☐ {say(w, 'No')}", "flex:1"),
                }.get(kind, div(label + ":") + box)
            )
        lines.append(flex(*parts, style="gap:.6em;margin-bottom:.6em"))
    return "".join(lines)


def address(w: Writer, _: float) -> str:
    lines = [w.names()(), w.company(), w.street(), w.place() + w.fill(", @@ #####"), w.fill("Tel. ### ### ####")]
    title = w.rng.choice(["Bill to:", "Ship to:", "From", w.company()])
    return f"<b>{say(w, title)}</b><br>" + say(w, "\n".join(line for line in lines if w.chance(0.85)))


def addresses(w: Writer, width: float) -> str:
    return flex(
        *(div(address(w, 0), "flex:1") for _ in range(w.rng.randint(2, 3) if width > 330 else 1)), style="gap:1em"
    )


def labels(w: Writer, _: float) -> str:
    names = [
        "Invoice number",
        "Date",
        "Due date",
        "Customer no.",
        "Order",
        "Terms",
        "Reference",
        "Account",
        "Prepared by",
    ]
    values = [w.codes(), w.dates(), w.codes(), w.names()]
    key = (
        w.rng.choice(["width:9em", "width:9em", "width:9em;text-align:right", ""])
        + ";font-weight:"
        + w.rng.choice(["400", "700"])
    )
    value = w.rng.choice(["", "", "width:9em;text-align:right"])
    chosen = w.rng.sample(names, w.rng.randint(2, 6))
    return "".join(
        flex(div(say(w, n + ":"), key), div(say(w, w.rng.choice(values)()), value), style="gap:.6em") for n in chosen
    )


def signatures(w: Writer, _: float) -> str:
    style = "flex:1;border-top:2px solid;text-align:center"
    parts = [div(say(w, f"{w.names()()}\n{w.phrase()}"), style) for _ in range(w.rng.randint(2, 3))]
    return flex(*parts, style="gap:3em;margin-top:2.5em")


def code(w: Writer, _: float) -> str:
    forms = [
        "{0:<14} = {2};",
        "if ({0} > {2}) {{",
        "    {0}.{1}({2});",
        "}}",
        "int    {0:<12} /* {1} */",
        "SELECT {0},",
        "<{0}>{2}</{0}>",
    ]
    numbered, lines = w.chance(0.3), []
    for i in range(w.rng.randint(4, 14)):
        line = w.rng.choice(forms).format(w.phrase(1, 1).lower(), w.phrase(1, 1).lower(), w.rng.randrange(300))
        lines.append(f"{i + 1:>2}  " * numbered + line)
    return _listing(w, lines, "")


def _listing(w: Writer, lines: list[str], usual: str) -> str:
    frame = w.rng.choice([usual, "border:2px solid", "background:#f2f2f2", "border-block:2px solid"])
    text = html.escape("\n".join(lines))
    return f'<div class=typed style="font-size:.85em;padding:.4em;width:auto;{frame}">{text}</div>'


def transcript(w: Writer, width: float) -> str:
    words, space = max(3, int(width / 60)), f"line-height:{w.rng.choice([1.3, 2])}"
    number = (
        "flex:none;width:2em;text-align:right;padding-right:.6em;margin-right:1em"
        + ";border-right:2px solid" * w.chance(0.5)
    )
    return "".join(
        flex(
            div(str(i + 1), number),
            div(w.rng.choice(["", "", "Q.&emsp;", "A.&emsp;"]) + say(w, w.phrase(words - 1, words))),
            style=space,
        )
        for i in range(w.rng.randint(8, 25))
    )


def boxed(w: Writer, _: float) -> str:
    frame = w.rng.choice(["border:3px solid", f"background:{w.rng.choice(LIGHT)}", "border-block:3px solid"])
    title = div(say(w, w.phrase()), "font-weight:700;padding:.3em" + ";border-bottom:2px solid" * w.chance(0.5))
    return div(title + div(bullets(w, 0) if w.chance(0.3) else say(w, w.paragraph(3)), "padding:.3em"), frame)


def equations(w: Writer, _: float) -> str:
    def term() -> str:
        letter = f"<i>{w.rng.choice('xyzabknλθ')}</i><sub>{w.rng.choice('ijk12')}</sub>"
        fraction = f'<div style="text-align:center">{letter} + 1{div(w.fill("# @"), "border-top:2px solid")}</div>'
        return fraction if w.chance(0.3) else div(letter)

    lines = []
    for i in range(w.rng.randint(1, 4)):
        terms = [term(), div("="), div("+").join(term() for _ in range(w.rng.randint(2, 4)))]
        parts = [div("", "width:20%"), *terms, div(f"({i + 4})", "margin-left:auto")]
        lines.append(flex(*parts, style="align-items:center;gap:.5em;margin:.4em 0"))
    return "".join(lines)


def columns(w: Writer, width: float) -> str:
    count = w.rng.randint(2, 3) if width > 330 else 2
    if w.chance(0.4):
        lines = sorted(f"{w.phrase(1, 2)}, {w.rng.randint(1, 300)}" for _ in range(count * w.rng.randint(4, 10)))
        return div(say(w, "\n".join(lines)), f"columns:{count}")
    parts = [div(f"<b>{say(w, w.phrase())}</b><br>{say(w, w.paragraph(3))}", "flex:1") for _ in range(count)]
    return flex(*parts, style="gap:1.5em")


def magazine(w: Writer, width: float) -> str:
    """Justified columns, so narrow that their word spaces gape, beside a note or a quotation."""
    side = width * w.rng.uniform(0.14, 0.26) * (width > 300 and w.chance(0.7))
    count = max(1, min(w.rng.choice([2, 3, 3, 4, 5]), int((width - side) / 75)))
    spacing, indent = w.rng.choice([0, 0, 0.2, 0.5]), w.rng.choice(["text-indent:1em", "margin-bottom:.7em"])
    paragraphs = [
        div(say(w, w.phrase()), "font-weight:700") * w.chance(0.2) + div(say(w, w.paragraph(4)), indent)
        for _ in range(w.rng.randint(3, 13 if width > 300 else 4))
    ]
    style = (
        f"flex:1;columns:{count};column-gap:{w.rng.uniform(0.8, 2):.1f}em;text-align:justify;word-spacing:{spacing}em"
    )
    parts = [div("".join(paragraphs), style + ";column-rule:2px solid" * w.chance(0.25))]
    if side:
        look = w.rng.choice(["font-size:.8em", "font-weight:700", "font-size:1.3em;font-style:italic"])
        look += w.rng.choice(["", "", ";border-block:3px solid", f";background:{w.rng.choice(LIGHT)}"])
        notes = [
            div(say(w, w.sentence(3, 16)), f"{look};margin-top:{w.rng.randint(0, 8)}em")
            for _ in range(w.rng.randint(1, 3))
        ]
        parts.insert(w.rng.randint(0, 1), div("".join(notes), f"flex:none;width:{px(side)}"))
    return flex(*parts, style="gap:1.3em;font-size:.9em")


def queries(w: Writer, _: float) -> str:
    def name() -> str:
        return w.phrase(1, 2).lower().replace(" ", "_")

    align, lines = w.rng.choice(["<8", ">6", "<10"]), []
    for _statement in range(w.rng.randint(1, 3)):
        if w.chance(0.35):
            kinds = ["INTEGER", "VARCHAR(40)", "DATE", "CHAR(2)"]
            fields = [f"    {name():<22} {w.rng.choice(kinds):<12}{'NOT NULL' * w.chance(0.5)}," for _ in range(5)]
            lines += [f"CREATE TABLE {name()} (", *fields, ");"]
        else:
            clauses = [("SELECT", f"{name()},"), ("", name()), ("FROM", name()), ("JOIN", f"{name()} ON {name()}")]
            clauses += [("WHERE", f"{name()} = {w.fill('##')}"), ("AND", f"{name()} > 0"), ("ORDER", f"BY {name()};")]
            lines += [f"{word:{align}} {rest}" for word, rest in clauses if w.chance(0.85)]
        lines.append("")
    return _listing(w, lines, "border:2px solid")


def headings(w: Writer, _: float) -> str:
    stem, width, parts = w.fill(w.rng.choice(["#.", "#.#.", "1#.#.#.", "@."])), w.rng.uniform(3.5, 6), []
    weight, space = w.rng.choice([400, 700, 700]), w.rng.choice([0.2, 0.6, 1.1])
    for i in range(w.rng.randint(2, 8)):
        stem += "1." * (len(stem) < 6 and w.chance(0.3))
        number = div(f"{stem}{i + 1}", f"flex:none;width:{width:.1f}em")
        parts.append(flex(number, div(say(w, w.phrase(1, 6))), style=f"font-weight:{weight};margin:{space}em 0"))
        parts.append(div(say(w, w.paragraph(2)), f"margin-left:{width:.1f}em") * w.chance(0.3))
    return "".join(parts)


def definitions(w: Writer, _: float) -> str:
    term = w.rng.choice([lambda: w.phrase(1, 1), lambda: w.fill("[@@@ ####]"), lambda: w.fill("Note #:"), w.year])
    return _hanging(w, [(term(), w.paragraph(2)) for _ in range(w.rng.randint(3, 8))], w.rng.uniform(5, 9))


def signing(w: Writer, width: float) -> str:
    """Where the parties to a contract sign."""
    fields = [name for name in ("By:", "Name:", "Title:", "Date:", "Witness:") if w.chance(0.8)]
    blank = w.rng.choice([div("_" * 20), div("", "flex:1;border-bottom:2px solid")])

    def party() -> str:
        entries = [
            flex(
                div(say(w, name), "width:4.5em"),
                div(say(w, w.names()())) if w.chance(0.3) else blank,
                style="margin:.7em 0",
            )
            for name in fields
        ]
        return div(f"<b>{say(w, w.company().upper())}</b>{''.join(entries)}", "flex:1")

    return "".join(
        flex(*(party() for _ in range(1 + (width > 330))), style="gap:3em") for _ in range(w.rng.randint(1, 2))
    )


def questions(w: Writer, width: float) -> str:
    marks = w.rng.choice([["(a)", "(b)", "(c)", "(d)"], ["A.", "B.", "C.", "D."], ["☐"] * 4])
    answer, across = w.rng.choice([w.phrase, w.figures()]), w.rng.choice([2, 4]) if width > 330 else 2
    return "".join(
        div(f"{i + 1}.&emsp;{say(w, w.sentence())}", "margin-top:.6em")
        + flex(
            *(div(f"{mark} {say(w, answer())}", f"width:{100 // across}%") for mark in marks), style="flex-wrap:wrap"
        )
        for i in range(w.rng.randint(2, 6))
    )


Distractor = Callable[[Writer, float], str]
# Those most like tables, which also get pages of their own.
LOOKALIKES: dict[Distractor, int] = {
    drawings.bars: 12,
    drawings.stacks: 5,
    drawings.multiples: 4,
    drawings.pies: 3,
    drawings.dimensions: 5,
    drawings.atlas: 1,
    magazine: 10,
    queries: 5,
    headings: 6,
    definitions: 4,
    references: 3,
    signing: 3,
    questions: 2,
}
DISTRACTORS: dict[Distractor, int] = {
    bullets: 14,
    contents: 5,
    form: 8,
    addresses: 4,
    labels: 6,
    signatures: 3,
    code: 5,
    transcript: 2,
    boxed: 6,
    equations: 4,
    columns: 5,
    drawings.chart: 14,
    drawings.ranking: 4,
    drawings.diagram: 5,
    drawings.pinout: 3,
    drawings.pie: 2,
    **LOOKALIKES,
}
