"""Made-up text with the shape of real text. A model sees kinds and lengths of words, so none needs a meaning."""
# ruff: noqa: RUF001  (other alphabets are meant)

import random
import re
from collections.abc import Callable

Maker = Callable[[], str]


def _list(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


NOUNS = _list("""account access agency amount analysis application area assessment assets authority balance benefits
board budget building capital care cash change charges committee community contract control cost council credit data
debt department design development device district education employee energy equipment equity expenses facility fees
fund government grants group health housing income information input insurance interest investments land lease level
liabilities loans maintenance management market materials method mode network office operations output payments
performance period plan policy power process production programme project property quality rate report requirements
research reserves resources revenue review risk safety sales school security services staff supply support system tax
test training transport unit use value water work general net other current annual public local new deferred""")
GLUE = _list("the the the of of and and to in for a is be on with by or that as are from will not at shall may each")
FIRST = _list("""Ann Ahmed Carlos Christopher David Elena Elizabeth Fatima Hans Ian James Jo Juan_Manuel Li Maria Mary
Michael Olga Patricia Paul Priya Robert Sarah Thomas Wei Yuki""")
LAST = _list("""Anderson Brown Chen Cox Da_Silva Fernandez Fischer Garcia Hill Ivanov Johnson Khan Kowalski Lee Martin
McDonald Nakamura Ng O'Brien Patel Richardson Rossi Smith Thompson Van_der_Berg Williams""")
PLACES = _list("""Ashford Bay_City Bristol Clayton Dover East_Hampton Fairview Fort_Worth Georgetown Hull Kingston
Lake_Forest Madison Milton Newport North_Springfield Oakland Port_St._Mary Riverside Salem San_Antonio Troy York""")
MONTHS = _list("January February March April May June July August September October November December")
UNITS = _list("V V mV mA µA ns µs MHz kHz pF dB °C Ω kΩ % mW mm kg ppm")
# The consonants and vowels of each language's syllables.
SOUNDS = {
    "german": (_list("b d f g h k l m n r s t w z sch st ng ch"), _list("a e e en er i o u ä ü ei un")),
    "romance": (_list("b c d d l l m n p r s t v qu"), _list("a a e e i o o u é ó es on")),
    "cyrillic": (list("бвгдклмнпрстчн"), _list("а е и о о у ы я ов ен")),
    "greek": (list("γδκλμνπρστ"), _list("α ε η ι ο ά ί ου")),
    "arabic": (list("بتجحدرسعفقكلمن"), ["", "", "ا", "و", "ي"]),
    "chinese": (
        list("项目期初余额本增加减少合计年度公司名称单位数量金管理服务产品工程市区人员情况说明其他资收入"),
        [""],
    ),
    "korean": (list("가구기내대도리명부사수시업용원인자전정지합항현화"), [""]),
}
LANGUAGES = {
    "english": 72,
    "german": 7,
    "romance": 9,
    "cyrillic": 3,
    "greek": 1,
    "arabic": 1,
    "chinese": 5,
    "korean": 2,
}
WORD = re.compile(r"\b(?!(?:EUR|kr|Rs|mm|am)\b)[A-Za-z]{2,}\b")


class Writer:
    """Writes English, in one page's way with figures and dates; `translate` turns that into the page's language."""

    def __init__(self, rng: random.Random, language: str = "english") -> None:
        self.rng = rng
        self.language = language
        continental = language in ("german", "romance", "cyrillic", "greek")
        marks = [(".", ","), (" ", ","), ("", ",")] if continental else [(",", ".")] * 6 + [("", "."), (" ", ".")]
        self.thousands, self.point = rng.choice(marks)
        self.currency = rng.choice(["€", "€", "EUR", "kr"] if continental else ["$", "$", "$", "£", "€", "¥", "Rs."])
        self.negative = rng.choice(["-{}", "-{}", "({})", "({})", "\N{MINUS SIGN}{}"])
        self.nil = rng.choice(["", "", "-", "-", "\N{EN DASH}", "—", "0", "n/a", "..", "*"])
        self._dictionary: dict[str, str] = {}

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def translate(self, text: str) -> str:
        if self.language == "english":
            return text
        text = WORD.sub(lambda match: self._foreign(match[0]), text)
        if self.language == "chinese":
            return re.sub(r"(?<=[一-鿿]) (?=[一-鿿])", "", text)
        return text

    def _foreign(self, word: str) -> str:
        if word not in self._dictionary:
            consonants, vowels = SOUNDS[self.language]
            count = max(1, round(len(word) / self.rng.uniform(2.1, 3.4)))
            made = "".join(self.rng.choice(consonants) + self.rng.choice(vowels) for _ in range(count))
            self._dictionary[word] = made.upper() if word.isupper() else made.capitalize() if word.istitle() else made
        return self._dictionary[word]

    def phrase(self, least: int = 1, most: int = 3) -> str:
        count = self.rng.randint(least, most)
        words = [self.rng.choice(GLUE if 0 < i < count - 1 and self.chance(0.42) else NOUNS) for i in range(count)]
        return " ".join(words).capitalize()

    def sentence(self, least: int = 5, most: int = 20) -> str:
        words = self.phrase(least, most).split()
        if len(words) > 5:
            place = self.rng.randrange(1, len(words) - 1)
            words[place] = self.rng.choice([words[place] + ","] * 3 + [self.figure(3), self.year(), words[place]])
        return " ".join(words) + "."

    def paragraph(self, most: int = 4) -> str:
        return " ".join(self.sentence() for _ in range(self.rng.randint(1, most)))

    def number(self, value: float, decimals: int = 0) -> str:
        text = f"{abs(value):,.{decimals}f}".translate({44: self.thousands, 46: self.point})
        return self.negative.format(text) if value < 0 else text

    def figure(self, digits: float, decimals: int = 0, negative: float = 0) -> str:
        value = 10 ** self.rng.uniform(max(digits - 2.2, 0), digits)
        return self.number(-value if self.chance(negative) else value, decimals)

    def year(self) -> str:
        return str(self.rng.randint(1985, 2026))

    def place(self) -> str:
        return self.rng.choice(PLACES)

    def street(self) -> str:
        kind = self.rng.choice(["St", "Street", "Road", "Ave", "Blvd", "Dr, Suite 200"])
        return f"{self.rng.randint(1, 10 ** self.rng.randint(2, 4))} {self.rng.choice(LAST + PLACES)} {kind}"

    def company(self) -> str:
        kind = self.rng.choice(["Inc.", "Ltd", "LLC", "& Co.", "Corporation", ""])
        return f"{self.rng.choice(LAST + PLACES)} {self.phrase(1, 3).title()} {kind}".strip()

    def fill(self, pattern: str) -> str:
        """A digit for each #, and a capital for each @."""
        pools = {"#": "0123456789", "@": "ABCDEFGHKLMNPRSTVX"}
        return "".join(self.rng.choice(pools[letter]) if letter in pools else letter for letter in pattern)

    # Each of these settles a format, and gives a maker of one column's entries.

    def codes(self) -> Maker:
        patterns = "#### ###### @@-#### @### ##-###-## @@@ @@####@-## ###.## ####_#### (###)_###-#### #.#.# @@ #####"
        pattern = self.rng.choice(_list(patterns))
        return lambda: self.fill(pattern)

    def dates(self) -> Maker:
        form = self.rng.choice(
            _list(
                "{d:02}/{m:02}/{y} {m}/{d}/{y} {y}-{m:02}-{d:02} {d:02}.{m:02}.{y} {d}_{n:.3}_{y} "
                "{n}_{d},_{y} {d:02}-{n:.3}-{y} {d:02}_{n:.3} {m:02}/{d:02} {n:.3}_{y}"
            )
        )
        year, rng = self.year(), self.rng
        return lambda: form.format(d=rng.randint(1, 28), m=rng.randint(1, 12), y=year, n=rng.choice(MONTHS))

    def names(self) -> Maker:
        form = self.rng.choice(
            ["{f} {l}", "{f} {l}", "{l}, {f}", "{u}, {f} {g}", "{f:.1}. {l}", "{f} {g:.1}. {l}", "{l}"]
        )

        def name() -> str:
            last = self.rng.choice(LAST)
            return form.format(f=self.rng.choice(FIRST), g=self.rng.choice(FIRST), l=last, u=last.upper())

        return name

    def choices(self) -> Maker:
        fixed = _list("Yes|No Y|N M|F X|| ✓|| ●|○| High|Medium|Low Active|Closed|In_progress A|B|C|D Required|Optional")
        made = [self.phrase() for _ in range(self.rng.randint(2, 5))]
        options = self.rng.choice(fixed).split("|") if self.chance(0.55) else made
        return lambda: self.rng.choice(options)

    def figures(self) -> Maker:
        digits, decimals = self.rng.choice([1, 2, 2, 3, 3, 4, 5, 6, 8]), self.rng.choice([0, 0, 0, 1, 2, 2])
        negative, nil = self.rng.choice([0, 0, 0, 0.2]), self.rng.choice([0, 0, 0, 0.05, 0.3])
        form = self.rng.choice(["{}"] * 9 + [self.currency + "{}", "{} " + self.currency, self.currency + " {}"])
        if digits <= 2:
            form = self.rng.choice(["{}"] * 10 + ["{}%", "{}%", "{} %", "{} ({})", "{} ± {}", "{} - {}", "{} mm"])

        def entry() -> str:
            if self.chance(nil):
                return self.nil
            return form.format(self.figure(digits, decimals, negative), self.figure(min(digits, 2), decimals))

        return entry
