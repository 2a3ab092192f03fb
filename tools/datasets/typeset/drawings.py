"""Charts and diagrams, whose labels line up as a table's cells do. Each gives HTML for a width in points."""

import math
from random import Random

from .look import DARK, LIGHT, px
from .markup import div, say
from .words import MONTHS, Writer


def _svg(w: Writer, width: float, height: float, shapes: list[str]) -> str:
    caption = div(say(w, f"Figure {w.rng.randint(1, 20)}. {w.phrase(2, 9)}"), "text-align:center") * w.chance(0.6)
    size = f"width={px(width)} height={px(height)} font-size={w.rng.uniform(5.5, 9):.1f} stroke-width=.5"
    return f'<svg viewBox="0 0 {width:.0f} {height:.0f}" {size}>{"".join(shapes)}</svg>{caption}'


def _text(x: float, y: float, text: str, anchor: str = "middle", turn: int = 0) -> str:
    return f'<text transform="translate({x:.1f} {y:.1f}) rotate({turn})" text-anchor={anchor}>{text}</text>'


def _rect(x: float, y: float, width: float, height: float, fill: str = "none", stroke: str = "#000") -> str:
    return f'<rect x={x:.1f} y={y:.1f} width={width:.1f} height={height:.1f} fill="{fill}" stroke="{stroke}"/>'


def _path(points: list[tuple[float, float]], stroke: str = "#000") -> str:
    return f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in points)}" fill="none" stroke="{stroke}"/>'


def _plot(w: Writer, left: float, width: float, height: float, title: str) -> list[str]:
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
        _text(left + width / 2, 9, say(w, title)),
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
    plots = [_plot(w, i * width / count, width / count, height, w.phrase()) for i in range(count)]
    return _svg(w, width, height, [shape for plot in plots for shape in plot])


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


def _legend(w: Writer, colours: list[str], left: float, width: float, y: float) -> list[str]:
    shapes = []
    for k, colour in enumerate(colours):
        x = left + k * width / len(colours)
        shapes += [_rect(x, y - 5, 5, 5, colour, "none"), _text(x + 8, y, say(w, w.phrase(1, 1)), "start")]
    return shapes


def _shares(w: Writer, count: int) -> list[float]:
    sizes = [w.rng.uniform(1, 4) for _ in range(count)]
    return [size / sum(sizes) for size in sizes]


def bars(w: Writer, width: float) -> str:
    """Lying bars, stacked, grouped or in panels, with their values in them."""
    rng, form = w.rng, w.rng.choice(["{:.0f}", "{:.0f}%", "{:.1f}", "{:.1f}%"])
    kind, colours = rng.choice(["stacked"] * 3 + ["grouped", "panels"]), rng.sample(DARK + LIGHT, rng.randint(2, 5))
    grouped, thick = kind == "grouped", rng.uniform(8, 16)
    pitch = 9 * len(colours) + 6 if grouped else thick * rng.uniform(1.15, 1.9)
    count, left = rng.randint(3, max(3, int(280 / pitch))), width * rng.uniform(0.22, 0.4)
    room, bottom, grid = width - left - 26, 20 + count * pitch, rng.choice(["none", "#bbb", "#bbb", "#000"])
    shapes = [_rect(0, 0, width, bottom + 30)] * w.chance(0.35)
    shapes += _legend(w, colours, left, room, 12 if kind == "panels" or w.chance(0.5) else bottom + 24)
    ticks = rng.choice([0, 4, 5, 10]) * (kind != "panels")
    for i in range(ticks + bool(ticks)):
        x = left + room * i / ticks
        shapes += [_path([(x, 18), (x, bottom)], grid), _text(x, bottom + 10, form.format(100 * i / ticks))]
    name, full, total = rng.choice([w.place, w.year, w.phrase, w.phrase]), w.chance(0.6), w.chance(0.25)
    for i in range(count):
        x, y, length = left, 20 + i * pitch, room * (1 if full else rng.uniform(0.4, 1))
        shapes.append(_text(left - 4, y + (pitch if grouped else thick) / 2 + 2, say(w, name()), "end"))
        for k, (colour, share) in enumerate(zip(colours, _shares(w, len(colours)), strict=True)):
            size, value = length * share, form.format(100 * share)
            if grouped:
                shapes += [
                    _rect(x, y + 9 * k, size, 8, colour, "none"),
                    _text(x + size + 3, y + 9 * k + 7, value, "start"),
                ]
                continue
            if kind == "panels":
                x, size = left + k * room / len(colours), share * room / len(colours)
            shapes += [_rect(x, y, size, thick, colour, "none"), _text(x + size / 2, y + thick / 2 + 2.5, value)]
            x += size
        shapes += [_text(left + length + 4, y + thick / 2 + 2.5, w.figure(3), "start")] * total
    return _svg(w, width, bottom + 31, shapes)


def stacks(w: Writer, width: float) -> str:
    """Standing bars of one height, whose values nearly form rows."""
    count, height = w.rng.randint(3, max(3, int(width / 36))), w.rng.uniform(110, 200)
    colours, year, unit = w.rng.sample(DARK + LIGHT, w.rng.randint(2, 6)), int(w.year()), w.rng.choice(["", "%"])
    usual, pitch, grid = _shares(w, len(colours)), (width - 34) / count, w.rng.choice(["none", "#bbb"])
    shapes = _legend(w, colours, 30, width - 34, height + 38)
    for i in range(6):
        y = 14 + height * i / 5
        shapes += [_path([(30, y), (width, y)], grid), _text(27, y + 2, f"{100 - 20 * i}{unit}", "end")]
    for i in range(count):
        x, y, sizes = 30 + (i + 0.5) * pitch, 14.0, [share * w.rng.uniform(0.8, 1.2) for share in usual]
        shapes.append(_text(x, height + 25, str(year + i)))
        for colour, size in zip(colours, sizes, strict=True):
            tall = height * size / sum(sizes)
            shapes.append(_rect(x - pitch * 0.35, y, pitch * 0.7, tall, colour, "none"))
            shapes.append(_text(x, y + tall / 2 + 2, f"{100 * tall / height:.0f}{unit}"))
            y += tall
    return _svg(w, width, height + 42, shapes)


def multiples(w: Writer, width: float) -> str:
    across, down, height = max(1, int(width / w.rng.uniform(115, 190))), w.rng.randint(2, 4), w.rng.uniform(85, 125)
    seed, shapes = w.rng.random(), []
    for i in range(down):
        for j in range(across):
            # Panels of one seed have the same axes.
            panel = _plot(Writer(Random(seed), w.language), j * width / across, width / across, height, w.place())
            shapes.append(f'<g transform="translate(0 {i * height:.0f})">{"".join(panel)}</g>')
    return _svg(w, width, down * height, shapes)


def pies(w: Writer, width: float) -> str:
    count, slices, values = max(1, int(width / w.rng.uniform(190, 320))), w.rng.randint(3, 8), w.chance(0.4)
    shapes = []
    for x in (55 + i * width / count for i in range(count)):
        shapes += [f'<circle cx={x:.0f} cy=70 r=50 fill="#bdd7ee"/>', _text(x, 10, say(w, w.phrase(1, 2)))]
        angle = 0.0
        for k, share in enumerate(_shares(w, slices)):
            middle, angle, value = angle + math.pi * share, angle + math.tau * share, f"{100 * share:.0f}%"
            shapes.append(_path([(x, 70), (x + 50 * math.cos(angle), 70 + 50 * math.sin(angle))], "#fff"))
            shapes.append(_text(x + 35 * math.cos(middle), 72 + 35 * math.sin(middle), value))
            shapes.append(_rect(x + 60, 22 + 13 * k, 6, 6, DARK[k], "none"))
            shapes.append(_text(x + 70, 28 + 13 * k, say(w, w.phrase(1, 1)) + f" ({value})" * values, "start"))
    return _svg(w, width, 128, shapes)


def dimensions(w: Writer, width: float) -> str:
    """A part's outline from several sides."""
    across, down, shapes = max(1, int(width / 170)), w.rng.randint(1, 3), []
    pattern = w.rng.choice(["#.##", "#.## ±0.#", "0.### (#.##)", "#.##|#.##", "@#", "Ø#.# TYP"])

    def size(x: float, y: float, turn: int = 0) -> list[str]:
        lines = w.fill(pattern).split("|")
        return [_text(x + 8 * k * bool(turn), y + 8 * k * (not turn), text, turn=turn) for k, text in enumerate(lines)]

    for i in range(across * down):
        x, y = 40 + i % across * width / across, 36 + i // across * 140
        wide, tall, pins = w.rng.uniform(50, 90), w.rng.uniform(20, 60), w.rng.randint(2, 8)
        shapes += [_rect(x, y, wide, tall), _text(x + wide / 2, y + tall + 38, say(w, w.phrase(1, 2).upper()))]
        shapes += [_rect(x + (k + 0.3) * wide / pins, y + tall, wide / pins * 0.4, 8) for k in range(pins)]
        for reach, up in ((wide, 24), (wide / 2, 10)):
            shapes += [
                _path([(x, y), (x, y - up), (x + reach, y - up), (x + reach, y)]),
                *size(x + reach / 2, y - up - 2),
            ]
        shapes += [_path([(x, y), (x - 14, y), (x - 14, y + tall), (x, y + tall)]), *size(x - 24, y + tall / 2, -90)]
        for level in range(0, int(tall), 20):
            shapes += [_path([(x + wide, y + level), (x + wide + 30, y + level)]), *size(x + wide + 24, y + level - 2)]
        shapes += size(x, y + tall + 18) + size(x + wide, y + tall + 18)
    return _svg(w, width, down * 140, shapes)


def atlas(w: Writer, width: float) -> str:
    height, values, shapes = w.rng.uniform(140, 280), w.chance(0.5), []
    for _ in range(w.rng.randint(10, 35)):
        x, y = w.rng.uniform(30, width - 30), w.rng.uniform(10, height - 12)
        shapes.append(_path([(x + 12 * k + w.rng.uniform(-9, 9), y + w.rng.uniform(5, 25)) for k in range(-2, 3)]))
        shapes += [_text(x, y, say(w, w.place())), *[_text(x, y + 9, w.figure(3))] * values]
    return _svg(w, width, height, [_rect(0, 0, width, height), *shapes])
