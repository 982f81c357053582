"""Strike-outs, watermarks and drop caps, in a PDF's text layer and on a scan of it."""

import io
import random
from itertools import product

import pikepdf
import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from pagemeter.datamodel.page import ILLEGIBLE
from tests.fixtures.producers import clean_scan
from tests.fixtures.typeset import at, lay_out

pytestmark = pytest.mark.anyio

FONT = "Times-Roman"
PROSE = [
    "the ferry left the harbour at dawn, and the crew stood along the rail to",
    "watch the town grow small behind them. Nobody spoke until the mist had",
    "closed over the last of the roofs and the cook rang the bell to call the",
    "watch below, where the stove was already hot.",
]
ROWS = [
    ("Item", "Count", "Price"),
    ("Rope", "12", "40.50"),
    ("Tar", "3", "18.25"),
    ("Oars", "8", "96.00"),
]


@pytest.fixture(params=["digital", "scanned"])
def read_drawn(request, read):
    async def read_drawn(draw, **options):
        canvas = Canvas(file := io.BytesIO(), (480, 300), invariant=True)
        canvas.setFont(FONT, 12)
        draw(canvas)
        canvas.save()
        pdf = file.getvalue()
        [page] = await read(
            pdf if request.param == "digital" else clean_scan(pdf, random.Random(1)), **options
        )
        return page

    return read_drawn


def with_strikes(canvas, x, y, text):
    """What stands between two tildes is struck out."""
    for number, part in enumerate(text.split("~")):
        canvas.drawString(x, y, part)
        width = stringWidth(part, FONT, 12)
        if number % 2:
            canvas.setLineWidth(0.7)
            canvas.line(x, y + 3.3, x + width, y + 3.3)
        x += width


def table(canvas, rows):
    for number, row in enumerate(rows):
        for x, cell in zip((60, 220, 340), row, strict=True):
            with_strikes(canvas, x, 190 - 22 * number, cell)
        canvas.line(50, 183 - 22 * number, 420, 183 - 22 * number)


async def test_struck_out_print_is_set_apart_from_its_replacement(read_drawn):
    line = "The fee is ~780~815 a month, and pets are ~not~ allowed ~in the yard~ today."
    page = await read_drawn(
        lambda canvas: with_strikes(canvas, 40, 200, line), include=frozenset({"words"})
    )
    expected = "The fee is {} 815 a month, and pets are {} allowed {} today."
    struck = "780", "not", "in the yard"
    assert page.text == expected.format(*(f"[deleted: {each}]" for each in struck))
    assert page.markdown == expected.format(*(f"~~{each}~~" for each in struck))
    assert " ".join(word.text for word in page.words) == page.text


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("The term is ~30~45 days from now.", "The term is [deleted: 30] 45 days from now."),
        ("The buyer ~shall~may inspect it.", "The buyer [deleted: shall] may inspect it."),
        ("Pay ~by cheque or ~in cash today.", "Pay [deleted: by cheque or] in cash today."),
        ("The rent is ~1,200~1,350 a year.", "The rent is [deleted: 1,200] 1,350 a year."),
        ("It fell by -496.55 in the year.", "It fell by -496.55 in the year."),
    ],
)
async def test_a_stroke_ends_at_the_right_character(read_drawn, line, text):
    assert (await read_drawn(lambda canvas: with_strikes(canvas, 40, 200, line))).text == text


async def test_a_cell_keeps_its_strike_out(read_drawn):
    page = await read_drawn(lambda canvas: table(canvas, [*ROWS, ("Nets", "2", "~75.00~ 70.00")]))
    assert "| Nets | 2 | ~~75.00~~ 70.00 |" in page.markdown
    assert page.blocks[0].cells[-1].text == "[deleted: 75.00] 70.00"


async def test_a_rule_through_a_label_and_an_underline_strike_nothing(read_drawn):
    def draw(canvas):
        canvas.setLineWidth(0.5)
        canvas.drawString(60, 240, "Signed by the harbour master")
        canvas.line(60, 238.5, 200, 238.5)
        canvas.drawString(200, 150, "Peak 4,250")
        canvas.line(40, 153, 440, 153)

    page = await read_drawn(draw)
    assert "4,250" in page.text
    assert "deleted" not in page.text


@pytest.mark.parametrize("degrees", [0, 25])
async def test_a_watermark_is_a_block_after_the_body(read_drawn, degrees):
    def draw(canvas):
        canvas.saveState()
        canvas.setFillGray(0.8)
        canvas.setFont("Helvetica-Bold", 64)
        canvas.translate(250, 130)
        canvas.rotate(degrees)
        canvas.drawCentredString(0, 0, "SAMPLE")
        canvas.restoreState()
        table(canvas, ROWS)

    page = await read_drawn(draw)
    assert [block.type for block in page.blocks] == ["table", "stamp"]
    assert page.text.splitlines() == [*map(" ".join, ROWS), "SAMPLE"]


@pytest.mark.parametrize(
    ("initial", "rest", "lines", "start"),
    [
        ("W", "hen ", 3, "When the ferry"),
        ("S", "oon ", 2, "Soon the ferry"),
        ("A", "fter ", 3, "After the ferry"),
        ("A", "week after ", 2, "A week after the ferry"),
        ("A", "pparently ", 2, "Apparently the ferry"),
        ("I", "think ", 3, "I think the ferry"),
    ],
)
async def test_a_drop_cap_joins_its_word(read_drawn, initial, rest, lines, start):
    def draw(canvas):
        size = (14.5 * (lines - 1) + 8) / 0.66
        indent = stringWidth(initial, FONT, size) + 2
        for number, line in enumerate([rest + PROSE[0], *PROSE[1:]]):
            canvas.drawString(30 + indent * (number < lines), 230 - 14.5 * number, line)
        canvas.setFont(FONT, size)
        canvas.drawString(30, 230 - 14.5 * (lines - 1), initial)

    page = await read_drawn(draw)
    assert page.markdown.split() == [*start.split()[:-2], *" ".join(PROSE).split()]
    assert len(page.blocks) == 1


async def test_a_large_grade_joins_no_word(read_drawn):
    def draw(canvas):
        canvas.drawString(70, 230, "energy rating")
        canvas.drawString(70, 215.5, "valid until March")
        canvas.setFont(FONT, 34)
        canvas.drawString(42, 215.5, "B")

    assert "energy" in (await read_drawn(draw)).text.split()


def tile(canvas, degrees):
    canvas.setFillGray(0.8)
    for x, y in product((20, 180, 340), range(20, 300, 45)):
        canvas.saveState()
        canvas.translate(x, y)
        canvas.rotate(degrees)
        canvas.drawString(0, 0, "Licensed to Eastwick")
        canvas.restoreState()
    canvas.setFillGray(0)


async def test_a_tiled_watermark_with_more_text_than_the_page_is_set_aside(read_drawn):
    page = await read_drawn(lambda canvas: (tile(canvas, 30), table(canvas, ROWS)))
    assert page.blocks[0].text.splitlines() == list(map("\t".join, ROWS))
    assert {block.type for block in page.blocks[1:]} == {"stamp"}


async def test_a_watermark_does_not_make_an_unread_page_billable():
    gaps = [at(0, row, ILLEGIBLE) for row in range(6)]
    marks = [
        at(x, row, "Licensed to Eastwick", size=17) for x in (0, 40) for row in range(0, 40, 4)
    ]
    page = lay_out(gaps + marks)
    assert [block.type for block in page.blocks] == ["illegible", "stamp"]
    assert not page.is_read


async def test_a_legend_has_no_checkboxes(read_drawn):
    colours = {"Cod": (0.9, 0.3, 0.2), "Herring": (1, 0.85, 0.2), "Plaice": (0.6, 0.6, 0.6)}

    def draw(canvas):
        for number, (name, colour) in enumerate(colours.items()):
            canvas.setFillColorRGB(*colour)
            canvas.rect(60, 199 - 20 * number, 10, 10, fill=1)
            canvas.setFillGray(0)
            canvas.drawString(78, 200 - 20 * number, name)

    assert (await read_drawn(draw)).text.splitlines() == list(colours)


async def test_a_strike_out_annotation_is_marked(read):
    canvas = Canvas(file := io.BytesIO(), (480, 300))
    canvas.setFont(FONT, 12)
    canvas.drawString(40, 200, "Notice is due within thirty days.")
    canvas.save()
    left = 40 + stringWidth("Notice is due within ", FONT, 12)
    right = left + stringWidth("thirty", FONT, 12)
    with pikepdf.open(file) as pdf:
        quad = [left, 210, right, 210, left, 197, right, 197]
        strike = {"/Rect": [left, 197, right, 210], "/QuadPoints": quad, "/C": [1, 0, 0], "/F": 4}
        annotation = pikepdf.Dictionary(strike | {"/Subtype": pikepdf.Name.StrikeOut})
        pdf.pages[0].Annots = [pdf.make_indirect(annotation)]
        pdf.save(marked := io.BytesIO())
    [page] = await read(marked.getvalue())
    assert page.markdown == "Notice is due within ~~thirty~~ days."
