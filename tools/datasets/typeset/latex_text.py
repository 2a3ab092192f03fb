"""What stands between a paper's tables and is no table, though much of it is aligned like one."""

from random import Random

from .paper_words import LETTERS, Writer, acronym, citer, formula, labels, numbers, phrase, sentences, symbol


def paragraph(rng: Random) -> str:
    inserts = [f"${formula(rng, 1)}$", numbers(rng)(), citer(rng)(), rf"\emph{{{phrase(rng, 1, 2)}}}", *[""] * 9]
    lead = rf"\textbf{{{phrase(rng, 1, 3)}.}} " * (rng.random() < 0.1)
    return lead + " ".join(
        f"{phrase(rng, 3, 10)} {rng.choice(inserts)}".strip() + "." for _ in range(rng.randint(1, 4))
    )


def heading(rng: Random) -> str:
    return rf"\{rng.choice(['section', 'subsection', 'subsection*'])}{{{phrase(rng, 1, 4)}}}" + sentences(rng, 1)


def equations(rng: Random) -> str:
    name, pairs = rng.choice(["align", "align", "align*"]), rng.choice([1, 1, 2])
    lines = [
        " & ".join(f"{symbol(rng)} &= {formula(rng, rng.randint(1, 3 // pairs))}" for _ in range(pairs))
        for _ in range(rng.randint(1, 4))
    ]
    return phrase(rng, 3, 8) + rf"\begin{{{name}}}" + r"\\ ".join(lines) + rf"\end{{{name}}}"


def matrix(rng: Random) -> str:
    name, columns = rng.choice(["pmatrix", "bmatrix", "cases"]), rng.randint(2, 4)
    writers: list[Writer] = [lambda: symbol(rng), lambda: str(rng.randint(-2, 9)), lambda: f"{rng.random():.2f}"]
    write = rng.choice(writers)
    rows = [
        [formula(rng, 1), rf"\text{{if }} {symbol(rng)} > 0"] if name == "cases" else [write() for _ in range(columns)]
        for _ in range(rng.randint(2, 4))
    ]
    body = r"\\ ".join(" & ".join(row) for row in rows)
    return rf"{phrase(rng, 3, 8)}\begin{{equation}}{symbol(rng)} = \begin{{{name}}}{body}\end{{{name}}}\end{{equation}}"


def algorithm(rng: Random) -> str:
    lines, depth = [], 0
    for number in range(1, rng.randint(5, 11)):
        opens, closes = rng.random() < 0.25, depth > 0 and rng.random() < 0.3
        depth -= closes
        step = rng.choice([rf"${symbol(rng)} \gets {formula(rng, 2)}$", phrase(rng, 2, 5)])
        step += rf"\hfill$\triangleright$ {phrase(rng, 1, 2)}" * (rng.random() < 0.25)
        if closes or opens:
            step = (
                r"\textbf{end for}" if closes else rf"\textbf{{for}} ${rng.choice(LETTERS)} = 1$ to $N$ \textbf{{do}}"
            )
        lines.append(rf"\makebox[1.5em][r]{{\footnotesize {number}:}}\hspace{{{depth + 0.5}em}}{step}\par")
        depth += opens and not closes
    top = rf"\hrule height.8pt\kern3pt\textbf{{Algorithm {rng.randint(1, 4)}}} {phrase(rng, 2, 5)}\par\kern3pt\hrule"
    return rf"\medskip\vbox{{\parindent0pt\parskip0pt{top}\kern3pt{' '.join(lines)}\kern3pt\hrule}}\medskip"


def items(rng: Random) -> str:
    name = rng.choice(["itemize", "enumerate", "description"])
    lines = [
        rf"\item{f'[{phrase(rng, 1, 2)}:]' * (name == 'description')} {phrase(rng, 2, 12)}"
        for _ in range(rng.randint(2, 5))
    ]
    return rf"\begin{{{name}}}\itemsep={rng.choice([-3, 0, 3])}pt {' '.join(lines)}\end{{{name}}}"


def references(rng: Random) -> str:
    first = rng.randint(1, 40)
    lines = [
        rf"\item[{{[{first + i}]}}]{citer(rng)()} {sentences(rng, 1)} In \emph{{{acronym(rng)}}}, {2000 + first // 2}."
        for i in range(rng.randint(2, 5))
    ]
    return rf"{{\small\begin{{itemize}}\itemsep0pt {' '.join(lines)}\end{{itemize}}}}"


def chart(rng: Random) -> str:
    count, step, bars = rng.randint(3, 6), rng.choice([5, 20, 0.2]), rng.random() < 0.5
    marks = [r"\put(20,15){\framebox(170,90){}}"]
    for i in range(5):
        marks.append(rf"\put(17,{15 + 21 * i}){{\makebox(0,0)[r]{{{step * i:g}}}}}")
        marks.append(rf"\put(20,{15 + 21 * i}){{\tint{{gray!40}}{{\line(1,0){{{170 if count % 2 else 3}}}}}}}")
    for i, name in enumerate(labels(rng, count, "step")):
        x, y = 20 + 170 * (i + 0.5) / count, rng.randint(10, 60)
        marks.append(rf"\put({x:.0f},8){{\makebox(0,0){{{name}}}}}")
        marks.append(
            rf"\put({x - 5:.0f},{15 if bars else 12 + y}){{\tint{{blue!50}}{{\rule{{9pt}}{{{y if bars else 3}pt}}}}}}"
        )
        marks.append(rf"\put({x:.0f},{y + 21}){{\makebox(0,0){{{y * step / 21:.1f}}}}}" * bars)
    marks += [rf"\put(140,{96 - 8 * i}){{--- {acronym(rng)}}}" for i in range(rng.randint(0, 2))]
    picture = rf"\scriptsize\begin{{picture}}(195,110){''.join(marks)}\end{{picture}}"
    return rf"\begin{{center}}\fit{{{picture}}}\\*Figure {rng.randint(1, 9)}: {sentences(rng, 1)}\end{{center}}"


def filler(rng: Random, plain: bool) -> str:
    if plain:
        return sentences(rng, rng.randint(1, 4)) + "\n\n"
    kinds = [paragraph, heading, equations, matrix, algorithm, items, references, chart]
    return rng.choices(kinds, [12, 3, 3, 2, 1, 2, 1, 1])[0](rng) + "\n\n"
