"""`detr grits`, on tables as people write them."""

import difflib
import json
import random

import pytest

pytestmark = pytest.mark.sanitized

PLAIN = "<table><tr><th>Name</th><th>Größe</th></tr><tr><td>a b</td><td>1,5 &lt; x</td></tr></table>"


@pytest.fixture
def files(tmp_path):
    def write(*contents, names=("a", "b")):
        for name, content in zip(names, contents, strict=True):
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return ["grits", *(tmp_path / name for name in names)]

    return write


@pytest.mark.parametrize(
    "other",
    [
        "<!DOCTYPE html><p>Text<TABLE border=1>\n<TR><TH>Name<TH> Gr&ouml;&#223;e\n"
        "<TR><TD><b>a</b><br>b<TD>1,5&nbsp;< x",
        "<table><tfoot><tr><td colspan=1px>a b<td rowspan=9>1,5 &lt; x</tfoot>"
        "<thead><th>Name</th><th>Größe</th></thead>",
        "<table><caption>c</caption><!-- <tr> --><tr><td>Name<script>x</script></td><td>Größe</td></tr>"
        "<tr><td><table><tr><td>a</td><td>b</td></tr></table></td><td>1,5 &lt; x</td></tr></table>",
        PLAIN.encode("cp1252"),
        PLAIN.encode("utf-16"),
        'Name,Größe\r\n"a\r\nb", "1,5 < x"\r\n  \r\n',
        "\ufeffName;Größe\na b;1,5 < x".encode(),
        "sep=|\nName|Größe\na b|1,5 < x\n".encode("cp1252"),
        "Name\tGröße\ra b\t1,5 < x\r",
        json.dumps([["Name", "Größe"], [" a  b", "1,5 < x"]]),
        json.dumps(
            [
                {"row_nums": [i // 2 * 1.0], "column_nums": [i % 2], "cell text": text}
                for i, text in enumerate(["Name", "Größe", "a b", "1,5 < x"])
            ]
        ),
    ],
)
def test_one_table_in_many_forms(detr, files, other):
    assert detr.json(*files(PLAIN, other)) == {"top": 1, "con": 1, "exact": True}


def test_short_texts_are_compared_as_difflib_does(detr, files):
    """A row of them, each pair with letters of its own so that no other pairing scores."""
    rng = random.Random(0)
    for _ in range(4):
        alphabets = [[chr(code + i) for i in range(3)] for code in range(36, 126, 3)]
        first, second = (["".join(rng.choices(letters, k=rng.randint(1, 9))) for letters in alphabets] for _ in "ab")
        ratios = [difflib.SequenceMatcher(None, a, b).ratio() for a, b in zip(first, second, strict=True)]
        found = detr.json(*files(json.dumps([first]), json.dumps([second])))["con"]
        assert found == pytest.approx(sum(ratios) / len(ratios))


def test_text_is_compared_as_difflib_does(detr, files):
    generator = random.Random(0)
    for alphabet, length in [
        ("ab", 12),
        ("ab!aé€😀", 60),
        ("aaaabcdefgh" + "".join(map(chr, range(256, 400))), 450),
    ] * 2:
        pairs = []
        for _ in range(20):
            first = "".join(generator.choices(alphabet, k=generator.randint(length // 2, length)))
            pairs.append(
                (first, "".join(generator.choice(alphabet) if generator.random() < 0.2 else c for c in first[3:]))
            )
        ratios = [[difflib.SequenceMatcher(None, a, b).ratio() for _, b in pairs] for a, _ in pairs]
        best = [0] * (len(pairs) + 1)
        for row in ratios:
            above = list(best)
            for j, ratio in enumerate(row):
                best[j + 1] = max(above[j] + ratio, above[j + 1], best[j])
        found = detr.json(*files(*(json.dumps([[pair[side]] for pair in pairs]) for side in (0, 1))))
        assert found["con"] == pytest.approx(best[-1] / len(pairs), abs=1e-12)


@pytest.mark.parametrize(
    ("truth", "predicted", "top", "con"),
    [
        ("a,b\nc\n", "a,b\nc,\n", 1, 1),
        ("<table></table>", "", 1, 1),
        ("a,b\n", "<table></table>", 0, 0),
        ("a,b\nc,d\n", "a,b\n", 2 / 3, 2 / 3),
        ("<table><tr><td colspan=2>a</table>", "a,a", 0.5, 1),
    ],
)
def test_ragged_and_empty_tables_have_a_score(detr, files, truth, predicted, top, con):
    scores = detr.json(*files(truth, predicted))
    assert (scores["top"], scores["con"]) == pytest.approx((top, con))


@pytest.mark.parametrize(
    ("content", "part"),
    [
        ("<table>\n<tr><td colspan=1000000000>a</table>", "b:2: expected at most 1000"),
        ("<table><tr><td rowspan=" + "9" * 400 + ">a</table>", "at most 1000"),
        (("a," * 99 + "a\n") * 300, "20000 slots"),
        ('[{"rows": [1000000000], "columns": [0]}]', "below 1000"),
        ('[{"rows": [0], "columns": [0, 1]}, {"rows": [0], "columns": [1]}]', "both cover row 0, column 1"),
        ('[{"rows": 0, "columns": [0]}]', 'cells[0]: expected "rows"'),
        ("a" * 300000, "bytes of text"),
        ('a,"b\nc,d\n', "never closed"),
        ("<p>no table</p>", "<table>"),
        ("<table><tr><td>" + "<div>" * 100000, "b:1"),
    ],
    ids=range(10),
)
def test_what_cannot_be_scored_is_refused(detr, files, content, part):
    assert part in detr.error(*files(PLAIN, content))


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_blank_line_is_an_empty_cell_in_one_column_only(detr, files, end):
    assert detr.json(*files(end.join(["a", "", "b", ""]), json.dumps([["a"], [""], ["b"]])))["exact"]
    assert detr.json(*files(end.join(["a;1,5", "", "b;2", "c;3"]), json.dumps([["a", "1,5"], ["b", "2"], ["c", "3"]])))[
        "exact"
    ]


def test_html_in_the_encoding_that_it_declares(detr, files):
    page = '<meta http-equiv="Content-Type" content="text/html; charset=shift_jis"><table><tr><td>表</table>'
    assert detr.json(*files(page.encode("shift_jis"), "表"))["exact"]
