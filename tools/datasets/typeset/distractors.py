"""Things that line up in rows and columns, or have rules, and are no tables. Each gives HTML for a width in points."""

import html
import math
from collections.abc import Callable

from .look import DARK, LIGHT, px
from .words import MONTHS, Writer


def say(w: Writer, text: str) -> str:
    return html.escape(w.translate(text)).replace("\n", "<br>")


def _line(*parts: str, style: str = "") -> str:
    return f'<div style="display:flex;{style}">{"".join(parts)}</div>'


def _part(content: str, style: str = "") -> str:
    return f'<div style="{style}">{content}</div>'


def _hanging(w: Writer, items: list[tuple[str, str]], width: float) -> str:
    space = f"margin-bottom:{w.rng.choice([0, 0.2, 0.6])}em;margin-left:{w.rng.choice([0, 1.5])}em"
    label = f"flex:none;min-width:{width}em;padding-right:.4em"
    return "".join(_line(_part(say(w, mark), label), _part(say(w, text)), style=space) for mark, text in items)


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
        number = _part(f"{i // 4 + 1}" + f".{i % 4}" * (not top), "width:2.6em;flex:none") * numbered
        title = _part(say(w, w.phrase(1, 5)) + f"<span class=leader>{leader}</span>" * bool(leader), "flex:1")
        style = "font-weight:700;margin-top:.4em" if top else "margin-left:1.2em"
        lines.append(_line(number, title, _part(str(page)), style=style))
    return _part(say(w, "Contents"), "font-weight:700;font-size:1.3em") + "".join(lines)


def form(w: Writer, width: float) -> str:
    kind, lines = w.rng.choice(["typed", "ruled", "boxed", "above", "inside", "ticks"]), []
    for i in range(w.rng.randint(3, 8)):
        parts = []
        for _ in range(1 if width < 260 else w.rng.choice([1, 1, 2, 3])):
            label, value = say(w, w.phrase()), say(w, w.phrase()) if w.chance(0.4) else "&nbsp;"
            box = _part(value, f"flex:1;padding:.1em .3em;border{'-bottom' * (kind == 'ruled')}:2px solid")
            parts.append(
                {
                    "typed": _part(f"{label}: {'_' * w.rng.randint(8, 20)}", "flex:1"),
                    "above": _part(f"<b>{i + 1}. {label}</b>{box}", "flex:1"),
                    "inside": _part(
                        f"<small>{label}</small><br>{value}",
                        f"flex:{w.rng.randint(1, 3)};border:2px solid;padding:.1em",
                    ),
                    "ticks": _part(f"{label}? &emsp; ☐ {say(w, 'Yes')} &emsp; ☐ {say(w, 'No')}", "flex:1"),
                }.get(kind, _part(label + ":") + box)
            )
        lines.append(_line(*parts, style="gap:.6em;margin-bottom:.6em"))
    return "".join(lines)


def address(w: Writer, _: float) -> str:
    lines = [w.names()(), w.company(), w.street(), w.place() + w.fill(", @@ #####"), w.fill("Tel. ### ### ####")]
    title = w.rng.choice(["Bill to:", "Ship to:", "From", w.company()])
    return f"<b>{say(w, title)}</b><br>" + say(w, "\n".join(line for line in lines if w.chance(0.85)))


def addresses(w: Writer, width: float) -> str:
    return _line(
        *(_part(address(w, 0), "flex:1") for _ in range(w.rng.randint(2, 3) if width > 330 else 1)), style="gap:1em"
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
        _line(_part(say(w, n + ":"), key), _part(say(w, w.rng.choice(values)()), value), style="gap:.6em")
        for n in chosen
    )


def signatures(w: Writer, _: float) -> str:
    style = "flex:1;border-top:2px solid;text-align:center"
    parts = [_part(say(w, f"{w.names()()}\n{w.phrase()}"), style) for _ in range(w.rng.randint(2, 3))]
    return _line(*parts, style="gap:3em;margin-top:2.5em")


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
    frame = w.rng.choice(["", "border:2px solid", "background:#f2f2f2", "border-block:2px solid"])
    text = html.escape("\n".join(lines))
    return f'<div class=typed style="font-size:.85em;padding:.4em;width:auto;{frame}">{text}</div>'


def transcript(w: Writer, width: float) -> str:
    words, space = max(3, int(width / 60)), f"line-height:{w.rng.choice([1.3, 2])}"
    number = (
        "flex:none;width:2em;text-align:right;padding-right:.6em;margin-right:1em"
        + ";border-right:2px solid" * w.chance(0.5)
    )
    return "".join(
        _line(
            _part(str(i + 1), number),
            _part(w.rng.choice(["", "", "Q.&emsp;", "A.&emsp;"]) + say(w, w.phrase(words - 1, words))),
            style=space,
        )
        for i in range(w.rng.randint(8, 25))
    )


def boxed(w: Writer, _: float) -> str:
    frame = w.rng.choice(["border:3px solid", f"background:{w.rng.choice(LIGHT)}", "border-block:3px solid"])
    title = _part(say(w, w.phrase()), "font-weight:700;padding:.3em" + ";border-bottom:2px solid" * w.chance(0.5))
    return _part(title + _part(bullets(w, 0) if w.chance(0.3) else say(w, w.paragraph(3)), "padding:.3em"), frame)


def equations(w: Writer, _: float) -> str:
    def term() -> str:
        letter = f"<i>{w.rng.choice('xyzabknλθ')}</i><sub>{w.rng.choice('ijk12')}</sub>"
        fraction = f'<div style="text-align:center">{letter} + 1{_part(w.fill("# @"), "border-top:2px solid")}</div>'
        return fraction if w.chance(0.3) else _part(letter)

    lines = []
    for i in range(w.rng.randint(1, 4)):
        terms = [term(), _part("="), _part("+").join(term() for _ in range(w.rng.randint(2, 4)))]
        parts = [_part("", "width:20%"), *terms, _part(f"({i + 4})", "margin-left:auto")]
        lines.append(_line(*parts, style="align-items:center;gap:.5em;margin:.4em 0"))
    return "".join(lines)


def columns(w: Writer, width: float) -> str:
    count = w.rng.randint(2, 3) if width > 330 else 2
    if w.chance(0.4):
        lines = sorted(f"{w.phrase(1, 2)}, {w.rng.randint(1, 300)}" for _ in range(count * w.rng.randint(4, 10)))
        return _part(say(w, "\n".join(lines)), f"columns:{count}")
    parts = [_part(f"<b>{say(w, w.phrase())}</b><br>{say(w, w.paragraph(3))}", "flex:1") for _ in range(count)]
    return _line(*parts, style="gap:1.5em")


def _svg(w: Writer, width: float, height: float, shapes: list[str]) -> str:
    caption = _part(say(w, f"Figure {w.rng.randint(1, 20)}. {w.phrase(2, 9)}"), "text-align:center") * w.chance(0.6)
    size = f"width={px(width)} height={px(height)} font-size={w.rng.uniform(5.5, 9):.1f} stroke-width=.5"
    return f'<svg viewBox="0 0 {width:.0f} {height:.0f}" {size}>{"".join(shapes)}</svg>{caption}'


def _text(x: float, y: float, text: str, anchor: str = "middle", turn: int = 0) -> str:
    return f'<text transform="translate({x:.1f} {y:.1f}) rotate({turn})" text-anchor={anchor}>{text}</text>'


def _rect(x: float, y: float, width: float, height: float, fill: str = "none", stroke: str = "#000") -> str:
    return f'<rect x={x:.1f} y={y:.1f} width={width:.1f} height={height:.1f} fill="{fill}" stroke="{stroke}"/>'


def _path(points: list[tuple[float, float]], stroke: str = "#000") -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" stroke="{stroke}"/>'


def _plot(w: Writer, left: float, width: float, height: float) -> list[str]:
    rng = w.rng
    x0, x1, y0, y1 = left + 34, left + width - 22, 16, height - 38
    ticks, count, step = (
        rng.randint(4, 8),
        rng.randint(3, max(3, int(width / 34))),
        rng.choice([0.5, 2, 5, 10, 200, 1000]),
    )
    bars, values, second = w.chance(0.5), w.chance(0.5), w.chance(0.2)
    grid, colours = rng.choice(["none", "#000", "#bbb", "#bbb"]), rng.sample(DARK, rng.randint(1, 3))
    shapes = [_rect(x0, y0, x1 - x0, y1 - y0, stroke=rng.choice(["#000", "none"]))]
    shapes += [
        _text(left + 8, height / 2, say(w, w.phrase(1, 2)), turn=-90),
        _text(left + width / 2, 9, say(w, w.phrase())),
    ]
    for i in range(ticks + 1):
        y = y1 - (y1 - y0) * i / ticks
        shapes += [_path([(x0, y), (x1, y)], grid), _text(x0 - 3, y + 2, w.number(step * i, int(step < 1)), "end")]
        shapes += [_text(x1 + 3, y + 2, f"{i * 10}%", "start")] * second
    pitch, names = (x1 - x0) / count, rng.choice([range(2008, 2040), range(0, 320, 10), [m[:3] for m in MONTHS] * 3])
    centres, turn = [x0 + pitch * (i + 0.5) for i in range(count)], rng.choice([0, 0, 0, -45, -90])
    for x, name in zip(centres, names, strict=False):
        shapes += [
            _text(x, y1 + 10, str(name), "end" if turn else "middle", turn),
            _path([(x, y0), (x, y1)], "none" if bars else grid),
        ]
    floors, stacked = [y1] * count, w.chance(0.5)
    for k, colour in enumerate(colours):
        sizes = [(y1 - y0) * rng.uniform(0.25, 0.95) / (len(colours) if bars and stacked else 1) for _ in centres]
        if not bars:
            shapes.append(_path([(x, y1 - size) for x, size in zip(centres, sizes, strict=True)], colour))
        for i, size in enumerate(sizes if bars else []):
            thick = pitch * 0.7 / (1 if stacked else len(colours))
            x, top = centres[i] - pitch * 0.35 + (0 if stacked else k * thick), floors[i] - size
            shapes.append(_rect(x, top, thick, size, colour, "none"))
            shapes += [_text(x + thick / 2, top + (size / 2 if stacked else -2), f"{size:.0f}")] * values
            floors[i] = top if stacked else y1
        x, y = (x0 + k * (x1 - x0) / 3, height - 4) if bars else (x1 - 60, y0 + 10 + 10 * k)
        shapes += [_rect(x, y - 5, 5, 5, colour), _text(x + 8, y, say(w, w.phrase(1, 1)), "start")]
    return shapes


def chart(w: Writer, width: float) -> str:
    count, height = 2 if width > 380 and w.chance(0.5) else 1, w.rng.uniform(120, 200)
    return _svg(
        w, width, height, [shape for i in range(count) for shape in _plot(w, i * width / count, width / count, height)]
    )


def ranking(w: Writer, width: float) -> str:
    count, pitch, colour, left = w.rng.randint(4, 12), w.rng.uniform(11, 18), w.rng.choice(DARK), width * 0.36
    shapes = [_text(left + i * width * 0.11, count * pitch + 11, str(i * 20)) for i in range(6)]
    for i, size in enumerate(sorted((w.rng.uniform(0.03, 0.52) * width for _ in range(count)), reverse=True)):
        y = i * pitch
        shapes += [
            _text(left - 4, y + 8, say(w, w.phrase(1, 2)), "end"),
            _rect(left, y + 1, size, pitch * 0.7, colour, "none"),
        ]
        shapes.append(_text(left + size + 3, y + 8, w.number(size, 1), "start"))
    return _svg(w, width, count * pitch + 15, shapes)


def diagram(w: Writer, width: float) -> str:
    across, down, fill = (
        max(2, min(w.rng.randint(2, 5), int(width / 75))),
        w.rng.randint(2, 4),
        w.rng.choice(["#fff", *LIGHT]),
    )
    pitch, shapes = width / across, []
    for i in range(down):
        for j in range(across):
            x, y = (j + 0.5) * pitch, i * 48 + 2
            if w.chance(0.8):
                shapes += [
                    _rect(x - pitch * 0.38, y, pitch * 0.76, 28, fill),
                    _path([(x, y + 28), (x, y + 48), (x - 2, y + 44)]),
                ]
                shapes += [_text(x, y + 12 + 10 * k, say(w, w.phrase(1, 1))) for k in range(w.rng.randint(1, 2))]
                shapes += [_path([(x + pitch * 0.38, y + 14), (x + pitch * 0.62, y + 14)])] * (j + 1 < across)
    return _svg(w, width, down * 48, shapes)


def pinout(w: Writer, width: float) -> str:
    count, middle = w.rng.choice([4, 7, 8, 10, 14]), width / 2
    shapes = [_rect(middle - 28, 2, 56, count * 12 + 6)]
    for i in range(count):
        for side, number in ((-1, i + 1), (1, 2 * count - i)):
            y, name = 14 + 12 * i, w.fill("@" * w.rng.randint(1, 3) + "#")
            shapes += [_rect(middle + side * 32 - 4, y - 6, 8, 6), _text(middle + side * 20, y, str(number))]
            shapes.append(_text(middle + side * 40, y, name, "end" if side < 0 else "start"))
    return _svg(w, width, count * 12 + 12, shapes)


def pie(w: Writer, width: float) -> str:
    x, shapes = width * 0.3, []
    for i in range(w.rng.randint(3, 7)):
        angle = i + w.rng.random() / 2
        shapes.append(_path([(x, 65), (x + 45 * math.cos(angle), 65 + 45 * math.sin(angle))]))
        shapes.append(_text(x + 56 * math.cos(angle + 0.3), 67 + 56 * math.sin(angle + 0.3), w.fill("1#%")))
        shapes += [
            _rect(x + 75, 20 + 13 * i, 6, 6, DARK[i]),
            _text(x + 85, 26 + 13 * i, say(w, w.phrase(1, 2)), "start"),
        ]
    return _svg(w, width, 130, [f'<circle cx={x:.0f} cy=65 r=45 fill="#bdd7ee"/>', *shapes])


DISTRACTORS: dict[Callable[[Writer, float], str], int] = {
    bullets: 14,
    references: 4,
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
    chart: 14,
    ranking: 4,
    diagram: 5,
    pinout: 3,
    pie: 2,
}
