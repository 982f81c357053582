"""Text that is drawn in an unusual way still comes from the layer, as a reader sees it."""

import pytest

from pagemeter.engine.text_layer.glyphs import CHARACTERS_MAX
from pagemeter.errors import Problem
from tests.fixtures.digital import (
    digital_pdf,
    letter_spaced,
    paragraph,
    shifted,
    shown,
    text,
    vertical,
)

pytestmark = pytest.mark.anyio

ROWS = [f"Lamp {number} costs 11.00" for number in range(8)]
BLANK = "_" * 20

CASES = {
    "a footnote": (shown("(Fee $75) Tj" + shifted("1") + "(, due) Tj"), ["Fee $75¹, due"]),
    "an exponent": (shown("(Dose 10) Tj" + shifted("-3") + "( g) Tj"), ["Dose 10⁻³ g"]),
    "an exponent with no form": (shown("(Dose 10) Tj" + shifted("1.5")), ["Dose 10^(1.5)"]),
    "raised at full size": (shown("(Fee 75) Tj" + shifted("2", size=12)), ["Fee 75²"]),
    "a subscript": (shown("(H) Tj" + shifted("2", rise=-1.5) + "(O) Tj"), ["H₂O"]),
    "an ordinal": (shown("(May 1) Tj" + shifted("st") + "( 2024) Tj"), ["May 1st 2024"]),
    "a note's own number": (shown(shifted("3") + "(15 people) Tj"), ["³15 people"]),
    "smaller type on the line": (shown("(Pay 19.) Tj" + shifted("95", rise=0)), ["Pay 19.95"]),
    "letter spacing": (shown(letter_spaced("TOTAL DUE 318.40", 0.3)), ["TOTAL DUE 318.40"]),
    "wide letter spacing": (shown(letter_spaced("INVOICE 2041", 0.7)), ["INVOICE 2041"]),
    "letter spacing with kerning": (
        shown("[(T) -20 (o)] TJ [-160] TJ " + letter_spaced("tal 318.40", 0.16)),
        ["Total 318.40"],
    ),
    "a letter-spaced number": (shown(letter_spaced("90215", 0.2)), ["90215"]),
    "letters in cells": (
        "".join(text(72 + 15 * day, 700, letter) for day, letter in enumerate("MTWTFSS")),
        ["M T W T F S S"],
    ),
    "small cents": (shown("(Pay 19) Tj" + shifted("95", size=7, rise=0)), ["Pay 19 95"]),
    "a line drawn font by font": (
        shown("[(Net) -850 (4.75)] TJ") + shown("(-) Tj", x=96.5, font="T"),
        ["Net -4.75"],
    ),
    "digits in cells": (shown(letter_spaced("12345", 0.5)), ["1 2 3 4 5"]),
    "words of one letter": (
        shown("[(is) -300 (a) -300 (b) -300 (c) -300 (or)] TJ"),
        ["is a b c or"],
    ),
    "a word of one letter between narrow spaces": (
        shown("[(what) -145 (if) -145 (I) -145 (want)] TJ"),
        ["what if I want"],
    ),
    "accents drawn apart": (
        shown(r"[(d) -111 (\264) 444 (ej) (a) 444 (`) -111 ( vu)] TJ"),
        ["déjà vu"],
    ),
    "accents that stand alone": (text(72, 700, "Run `make` in ~/a^b"), ["Run `make` in ~/a^b"]),
    "a page printed three times": (
        "".join(paragraph(ROWS, x=x) for x in (72, 72.3, 72.6)),
        ROWS,
    ),
    "letters printed twice": (shown("[(1) 540 (1) (1) 540 (1) (0) 540 (0)] TJ"), ["110"]),
    "a value on underscores": (
        text(72, 700, f"Policy: {BLANK} Date: {BLANK}") + text(125, 701, "PN-4481", font="T"),
        [f"Policy: PN-4481 Date: {BLANK}"],
    ),
    "a value on dots": (
        text(72, 700, "Sum: " + "." * 40) + text(125, 702, "2,310.75", font="T"),
        ["Sum: 2,310.75"],
    ),
    "an underlined row": (
        text(72, 700, BLANK) + text(72, 700, "Current 1,482.17"),
        ["Current 1,482.17"],
    ),
    "underlined by backspacing": (shown("[(_) 556 (4) (_) 556 (2) ( a_b)] TJ"), ["42 a_b"]),
    "vertical Japanese": (
        vertical(300, 700, "今日は雨だった") + vertical(280, 700, "地図を買った"),
        ["今日は雨だった", "地図を買った"],
    ),
    "a minus mapped to a digit": (text(72, 700, "North \u20134.72", font="M"), ["North -4.72"]),
    "a minus mapped to a space": (
        text(72, 700, "North") + text(200, 700, "\u20134.72", font="P"),
        ["North -4.72"],
    ),
    "a euro sign made of a letter and rules": (
        "0.5 w 71 705.5 m 78 705.5 l S 71 703.5 m 78 703.5 l S " + shown("(C5.49 for C12) Tj"),
        ["€5.49 for C12"],
    ),
    "boxes in Wingdings": (
        "".join(
            text(x, 700, box, font="W") + text(x + 15, 700, label)
            for x, box, label in [(72, "x", "Yes"), (150, "o", "No")]
        ),
        ["☒ Yes ☐ No"],
    ),
    "a tick over a box in ZapfDingbats": (
        "".join(text(x, 700, glyph, font="Z") for x, glyph in [(72, "o"), (73, "4"), (150, "o")])
        + text(87, 700, "Yes")
        + text(165, 700, "No"),
        ["☒ Yes ☐ No"],
    ),
    "a tick in a drawn box": (
        "70 697 14 14 re S " + text(72, 700, "4", font="Z") + text(90, 700, "Yes"),
        ["☒ Yes"],
    ),
}


@pytest.mark.parametrize(("content", "lines"), CASES.values(), ids=list(CASES))
async def test_the_layer_is_read_as_it_looks(read, content, lines):
    [page] = await read(digital_pdf(content))
    assert (page.source, page.text.splitlines()) == ("text_layer", lines)


@pytest.mark.parametrize(
    ("font", "line"),
    [("S", "Paid 3,975.20"), ("P", "Change +3,985.20"), ("M", "Rate x=38.20")],
    ids=["a digit", "a plus", "an equals sign"],
)
async def test_one_wrong_glyph_in_a_number_sends_its_line_to_ocr(read, font, line):
    lines = ["The balance was 1,406.18 in March", "and 23,689.51 in April", line]
    [page] = await read(digital_pdf(paragraph(lines, font=font)))
    assert (page.source, page.text.splitlines()) == ("ocr", lines)


def dense(rows, columns):
    line = "(" + "net amount " * columns + ")'"
    content = f"BT /F 4 Tf 5 TL 10 {5 * rows + 10} Td {line * rows} ET"
    return digital_pdf(content, MediaBox=[0, 0, 22 * columns + 20, 5 * rows + 20])


async def test_a_dense_page_is_delivered_whole(read):
    [page] = await read(dense(250, 40))
    assert page.text.split() == ["net", "amount"] * 10_000


async def test_a_page_past_the_limit_is_refused(read):
    with pytest.raises(Problem, match=f"{CHARACTERS_MAX:,} characters"):
        await read(dense(1_000, 100))
