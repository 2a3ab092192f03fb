"""Seeded tables of numbers, dates and codes as fourteen countries print them. The conventions are stated here, and
Python's own formatting makes the digits, so nothing comes from ICU."""

import datetime
import random
from dataclasses import dataclass
from decimal import Decimal

from plain_tables import NAMES


@dataclass(frozen=True)
class Country:
    decimal: str
    thousands: str
    money: str
    percent: str
    dates: tuple[str, ...]  # with d, m, y, yy and month
    months: str = ""
    postcode: str = "Postcode"
    total: str = "Total"
    digits: str = "0123456789"
    lakhs: bool = False


ENGLISH = "January February March April May June July August September October November December"
SHORT = " ".join(month[:3] for month in ENGLISH.split())
DOTTED, SLASHED, ISO = "{d:02}.{m:02}.{y}", "{d:02}/{m:02}/{y}", "{y}-{m:02}-{d:02}"
COUNTRIES = {
    "US": Country(".", ",", "${}", "{}%", ("{m}/{d}/{y}", "{m:02}/{d:02}/{yy:02}", "{month} {d}, {y}"), ENGLISH, "ZIP"),
    "UK": Country(".", ",", "£{}", "{}%", (SLASHED, "{d:02}/{m:02}/{yy:02}", "{d}-{month}-{yy:02}"), SHORT),
    "India": Country(
        ".", ",", "Rs. {}", "{}%", ("{d:02}-{m:02}-{y}", "{d} {month} {y}"), SHORT, "PIN code", lakhs=True
    ),
    "Germany": Country(
        *(",", ".", "{} €", "{} %", (DOTTED, "{d:02}.{m:02}.{yy:02}", "{d}. {month} {y}")),
        *("Januar Februar März April Mai Juni Juli August September Oktober November Dezember", "PLZ", "Summe"),
    ),
    "Switzerland": Country(".", "\u2019", "CHF {}", "{}%", (DOTTED,), postcode="NPA"),
    "France": Country(
        *(",", "\u202f", "{}\xa0€", "{}\u202f%", (SLASHED, "{d} {month} {y}")),
        *("janv. févr. mars avr. mai juin juil. août sept. oct. nov. déc.", "Code postal"),
    ),
    "Brazil": Country(
        *(",", ".", "R$ {}", "{}%", (SLASHED, "{d} de {month} de {y}")),
        *("janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro", "CEP"),
    ),
    "Sweden": Country(",", " ", "{} kr", "{} %", (ISO,), postcode="Postnummer", total="Summa"),
    "Poland": Country(
        *(",", " ", "{} zł", "{}%", (DOTTED, "{d} {month} {y} r.")),
        "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia",
        *("Kod pocztowy", "Razem"),
    ),
    "Russia": Country(
        *(",", "\xa0", "{} ₽", "{} %", (DOTTED, "{d} {month} {y} \u0433.")),
        *("января февраля марта апреля мая июня июля августа сентября октября ноября декабря", "Индекс", "Итого"),
    ),
    "Turkey": Country(
        *(",", ".", "₺{}", "%{}", (DOTTED, "{d} {month} {y}")),
        *(
            "Ocak Şubat Mart Nisan May\u0131s Haziran Temmuz Ağustos Eylül Ekim Kas\u0131m Aral\u0131k",
            "Posta kodu",
            "Toplam",
        ),
    ),
    "Japan": Country(".", ",", "{}円", "{}\uff05", ("{y}/{m:02}/{d:02}", "{y}年{m}月{d}日"), "", "郵便番号", "合計"),
    "Egypt": Country(
        "\u066b", "٬", "{} ج.م.", "{}٪", ("{d}\u200f/{m}\u200f/{y}",), total="المجموع", digits="٠١٢٣٤٥٦٧٨٩"
    ),
    "Nepal": Country(".", ",", "₨ {}", "{}%", (ISO,), digits="०१२३४५६७८९", lakhs=True),
}


def figure(country, size, places):
    whole, _, fraction = f"{size:,.{places}f}".partition(".")
    if country.lakhs and "," in whole:
        head, tail = whole[:-4].replace(",", ""), whole[-3:]
        whole = ",".join([*reversed([head[max(i - 2, 0) : i] for i in range(len(head), 0, -2)]), tail])
    text = whole.replace(",", country.thousands) + (country.decimal + fraction if fraction else "")
    return in_digits(country, text)


def in_digits(country, text):
    return text.translate(str.maketrans("0123456789", country.digits))


def numbers(rng, country, rows):
    heading, around, places, longest = rng.choice(
        [
            ("Units", "{}", 0, rng.randint(2, 9)),
            ("Balance due", "{}", 2, rng.randint(3, 10)),
            ("Price", country.money, rng.choice([0, 2]), rng.randint(3, 9)),
            ("Change", country.percent, 1, 3),
            ("Weight", "{}", 3, rng.randint(4, 7)),
        ]
    )
    negative = rng.choice(["{}", "-{}", "\u2212{}", "({})", "{}-"])
    cells = []
    for _ in range(rows):
        size = Decimal(rng.randrange(1, 10 ** rng.randint(max(longest - 3, 1), longest))).scaleb(-places)
        text, value = around.format(figure(country, size, places)), size / (100 if heading == "Change" else 1)
        if negative != "{}" and rng.random() < 0.25:
            text, value = negative.format(text), -value
        mark = rng.choice(["*", "**", "†", "ᵃ", "²", " (b)"]) if rng.random() < 0.03 else ""
        cells.append((text + mark, float(value)) if rng.random() > 0.03 else (rng.choice(["", "—", "n/a"]), None))
    return heading, cells


def dates(rng, country, rows):
    form, start = rng.choice(country.dates), datetime.date(rng.randint(1995, 2030), 1, 1)
    span = rng.choice([60, 365, 1500])
    cells = []
    for _ in range(rows):
        day = start + datetime.timedelta(rng.randrange(span))
        month = country.months.split()[day.month - 1] if country.months else ""
        text = form.format(d=day.day, m=day.month, y=day.year, yy=day.year % 100, month=month)
        cells.append((in_digits(country, text), day.isoformat()))
    return "Booked", cells


def codes(rng, country, rows):
    def digits(count):
        return "".join(rng.choices("0123456789", k=count))

    heading, make = rng.choice(
        [
            (country.postcode, lambda i: digits(5)),
            ("Agent", lambda i: f"{rng.randrange(10 if i == 0 else 999):03}"),
            ("Phone", lambda i: f"6{digits(2)} {digits(3)} {digits(3)}"),
            ("Reach us", lambda i: f"+49{digits(9)}"),
            ("Part no.", lambda i: str(rng.randint(100, 99999))),
            ("Fits", lambda i: rng.choice(["A-", "", "7E"] if i % 2 else ["B"]) + digits(4)),
            ("Paid into", lambda i: f"4{digits(rng.choice([11, 15, 17]))}"),
            ("Version", lambda i: f"{rng.randint(1, 9)}.{rng.randint(0, 12)}"),
            ("Needs", lambda i: ".".join(str(rng.randint(1, 12)) for _ in range(2 + (i + 1) % 2))),
            ("Ages", lambda i: f"{10 * i}-{10 * i + 9}" if i + 1 < rows else f"{10 * i}-"),
            ("Season", lambda i: f"{2000 + i}/{i + 1:02}"),
            ("Opens", lambda i: f"{rng.randint(0, 23)}:{rng.randint(0, 59):02}"),
        ]
    )
    return heading, [(make(i), None) for i in range(rows)]


def document(seed, tables=4):
    """Of one country. A table is a list of rows, and a cell its text and its true value."""
    rng = random.Random(seed)
    country = list(COUNTRIES.values())[seed % len(COUNTRIES)]
    found = []
    for _ in range(tables):
        rows = rng.randint(3, 12)
        columns = [("Name", [(rng.choice(NAMES), None) for _ in range(rows)])]
        columns += [
            make(rng, country, rows) for make in rng.choices([numbers, dates, codes], [4, 1, 1], k=rng.randint(1, 5))
        ]
        found.append([[(heading, None) for heading, _ in columns], *zip(*(cells for _, cells in columns), strict=True)])
    return found
