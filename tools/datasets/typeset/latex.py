"""Pages of scientific papers, dense with tables, set by pdflatex."""

import subprocess
import tempfile
from pathlib import Path
from random import Random
from typing import Any

from . import papers
from .content import Table
from .latex_tabular import Tabular, draft_of
from .latex_text import filler
from .painted import Palette
from .paper_words import phrase, sentences

FONT_PACKAGES = ["lmodern", "lmodern", "lmodern", "mathptmx", "mathpazo", "mathpazo", "txfonts", "pxfonts"]
FAMILIES = ["lmr", "ptm", "ptm", "ppl", "phv", "bch", "bch", "pbk", "pnc", "put", "lmss"]
SIZES = {"": 1.0, r"\small": 0.9, r"\footnotesize": 0.8, r"\scriptsize": 0.7}

# \pdfsavepos draws nothing. It stands wherever the other twin changes colour, so that both break their lines alike.
PLAIN = r"""\def\cell#1#2{\leavevmode{\pdfsavepos#2\pdfsavepos}}
\def\tint#1#2{\leavevmode{\color{#1}#2}}"""
PAINTED = r"""\def\cell#1#2{\leavevmode{\def\current@color{#1 rg}\set@color#2}}
\def\tint#1#2{\leavevmode{\pdfsavepos#2\pdfsavepos}}"""
PREAMBLE = r"""\documentclass[%dpt,%s]{article}
\usepackage[T1]{fontenc}\usepackage{lmodern,amsmath,amssymb}\usepackage{%s}
\usepackage[table]{xcolor}\usepackage{geometry,graphicx,booktabs,multirow,makecell,pifont,diagbox}
\makeatletter
%s
\newsavebox\fitted
\long\def\fit#1{\sbox\fitted{#1}%%
  \ifdim\wd\fitted>\linewidth\sbox\fitted{\resizebox{\linewidth}{!}{\usebox\fitted}}\fi
  \ifdim\dimexpr\ht\fitted+\dp\fitted>.85\textheight\sbox\fitted{\resizebox*{!}{.85\textheight}{\usebox\fitted}}\fi
  \usebox\fitted}
\def\enough{\ifnum\value{page}>%d \def\next{\end{document}}\else\let\next\relax\fi\next}
\makeatother
\begin{document}\raggedbottom\sloppy
"""


class Paper:
    """A few pages in one layout."""

    def __init__(self, rng: Random, tables: list[Table], palette: Palette, points: int) -> None:
        self.rng, self.tables, self.palette, self.points = rng, tables, palette, points
        self.columns = rng.choice([1, 2])
        self.margin = rng.randint(36, 72) if self.columns == 2 else rng.randint(50, 120)
        self.gutter, self.spread = (
            rng.choice([10, 10, 14, 18, 24, 30]),
            rng.choice([0.95, 1, 1, 1, 1, 1.05, 1.1, 1.2, 1.3, 1.5]),
        )
        self.plain = rng.random() < 0.5  # bare tables between bare paragraphs
        self.captions = 0 if self.plain else rng.choice([0.3, 1, 1])
        self.caption = rng.choice(["Table %d: ", r"\textbf{Table %d.} ", r"TABLE %d\\", r"\textbf{Table %d}\\"])
        self.caption_above, self.skip = rng.random() < 0.7, rng.choice([2, 3, 5, 6, 8, 10, 12, 16])
        self.house_look = rng.random()  # a seed, since one paper's tables often look alike
        self.last: tuple[papers.Draft, float] | None = None
        self.align = rng.choice([r"\centering"] * 12 + [r"\raggedright"])
        self.height = 0.0  # of all columns so far, as a guess in points

    def choose(self, ems: float) -> Tabular:
        rng, real = self.rng, bool(self.tables) and self.rng.random() < 0.3
        while True:
            real = real and rng.random() < 0.95
            draft = draft_of(rng.choice(self.tables), rng) if real else papers.invent(rng, max(3, int(ems / 3.3)))
            look = rng.choice([self.house_look, rng.random(), rng.random(), rng.random()])
            if self.last and rng.random() < 0.06:
                draft, look = papers.sibling(rng, self.last[0]), self.last[1]
            if draft:
                tabular, self.last = Tabular(draft, Random(look), ems), (draft, look)
                if tabular.ems < 1.45 * ems and min(tabular.columns, tabular.rows) > 1 and not tabular.overflows():
                    return tabular

    def table(self, width: float, share: float = 1) -> str:
        rng = self.rng
        size = rng.choices(list(SIZES), [5, 4, 2, 1])[0]
        em = self.points * SIZES[size]
        tabular = self.choose(width / em)
        filled = tabular.ems * em / width
        body = tabular.source(self.palette.add(tabular.table), 0.5 < filled < 0.8 and rng.random() < 0.2)
        if 0.75 < filled < 1 and rng.random() < 0.3:
            body = rf"\resizebox{{\linewidth}}{{!}}{{{body}}}"
        self.height += share * (30 + tabular.rows * em * 1.35 * self.spread / max(1, filled))
        parts = [rf"{{{size}\fit{{{body}}}\par}}"]
        if rng.random() < 0.08:
            note = rng.choice([r"$^{*}p<0.1$; $^{**}p<0.05$; $^{***}p<0.01$", r"\textit{Note:} " + sentences(rng, 2)])
            align = rng.choice(["", r"\centering "])
            note = rf"\parbox{{\linewidth}}{{{align}{note}}}"
            parts.append(rf"{{\scriptsize{note}\par}}")
        if rng.random() < self.captions:
            label = rng.choice([self.caption % rng.randint(1, 12)] + ["(a) ", "(b) "] * (share < 1))
            caption = rf"{{\small {label}{sentences(rng, rng.randint(1, 2))}\par}}"
            parts.insert(0 if self.caption_above else len(parts), caption)
        return self.align + r"\vspace{4pt}".join(parts)

    def block(self, width: float) -> str:
        """One table, or some side by side."""
        rng = self.rng
        if width < 380 or rng.random() > 0.17:
            return rf"\noindent\begin{{minipage}}{{\linewidth}}{self.table(width)}\end{{minipage}}"
        shares = rng.choice([[0.48, 0.48], [0.49, 0.49], [0.45, 0.45], [0.57, 0.4], [0.38, 0.59], [0.32] * 3])
        place, beside_text = rng.choice("tc"), rng.randrange(8)
        parts = [
            sentences(rng, 5) if i == beside_text else self.table(width * share, 1 / len(shares))
            for i, share in enumerate(shares)
        ]
        return r"\noindent" + r"\hfill".join(
            rf"\begin{{minipage}}[{place}]{{{share}\linewidth}}\vspace{{0pt}}{part}\end{{minipage}}"
            for share, part in zip(shares, parts, strict=True)
        )

    def source(self, pages: int) -> str:
        rng, width = self.rng, 604 - 2 * self.margin
        column = (width - self.gutter) / 2 if self.columns == 2 else width
        family = rng.choice([r"\familydefault"] * 9 + FAMILIES)
        indent, skip = rng.choice([(15, 0), (10, 0), (0, 6), (0, 0), (20, 3)])
        parts = [
            rf"\clearpage\enough\newgeometry{{hmargin={self.margin}pt,vmargin={rng.randint(55, 90)}pt}}",
            rf"\columnsep={self.gutter}pt\columnseprule={rng.choice([0] * 15 + [0.4])}pt",
            rf"\pagestyle{{{rng.choice(['plain', 'plain', 'empty', 'myheadings'])}}}\markright{{{phrase(rng, 0, 6)}}}",
            rf"\fontfamily{{{family}}}\linespread{{{self.spread}}}\selectfont\parindent={indent}pt\parskip={skip}pt",
        ]
        if self.columns == 2 and rng.random() < 0.35:
            parts.append(rf"\twocolumn[{{{self.block(width)}\vspace{{{self.skip + 6}pt}}}}]")
            self.height *= 2
        else:
            parts.append(r"\twocolumn" if self.columns == 2 else r"\onecolumn")
        text = rng.choice([0.3, 0.45, 0.6])
        while self.height < (pages - 0.3) * 640 * self.columns:
            if rng.random() < text:
                parts.append(filler(rng, self.plain))
                self.height += (40 if self.plain else 55) * self.spread * (1.3 if self.columns == 2 else 0.8)
            else:
                parts.append(rf"\par\vspace{{{self.skip}pt}}{self.block(column)}\par\vspace{{{self.skip}pt}}")
        return "\n".join(parts)


def compiled(source: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "pages.tex").write_text(source, encoding="utf-8")
        command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-no-shell-escape", "pages.tex"]
        if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
            log = (Path(folder) / "pages.log").read_text(errors="replace")
            raise RuntimeError("pdflatex failed: " + log[log.find("\n!") :][:600])
        return (Path(folder) / "pages.pdf").read_bytes()


def typeset(tables: list[Table], seed: int, pages: int) -> tuple[bytes, list[dict[str, Any]]]:
    """A PDF of about that many pages, and its tables. Some are drawn from `tables`, and the rest invented."""
    rng, palette = Random(seed), Palette()
    points, paper, fonts = (
        rng.choice([10, 10, 11, 12]),
        rng.choice(["a4paper", "letterpaper"]),
        rng.choice(FONT_PACKAGES),
    )
    body = "\n".join(Paper(rng, tables, palette, points).source(min(5, pages - done)) for done in range(0, pages, 5))
    plain, twin = (
        compiled(PREAMBLE % (points, paper, fonts, macros, pages) + body + "\n\\end{document}\n")
        for macros in (PLAIN, PAINTED)
    )
    return plain, palette.truth(twin)
