"""Nothing that is covered comes out, and a bar leaves a mark in its sentence."""

import io

import numpy as np
import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image, ImageDraw
from reportlab.pdfbase.pdfmetrics import stringWidth

from pagemeter.datamodel.document import Document, Format
from pagemeter.export.searchable_pdf import write_pdf
from tests.fixtures.digital import digital_pdf, paragraph, picture, shown, text, widget
from tests.fixtures.scans import as_scanned, encode, write
from tests.fixtures.searchable import everything_in, pdfium_render, pdfium_text

pytestmark = pytest.mark.anyio

BEFORE, SECRET, AFTER = (
    "The council agreed to pay the sum to ",
    "Ada King",
    ", who lives nearby and",
)
NEXT = "will repair the two pumps before the end of the year, as she did last spring."
LEFT, WIDTH = 72 + stringWidth(BEFORE, "Helvetica", 11), stringWidth(SECRET, "Helvetica", 11)
SENTENCE = paragraph([BEFORE + SECRET + AFTER, NEXT])
WITHOUT_SECRET = text(72, 700, BEFORE) + text(LEFT + WIDTH, 700, AFTER) + text(72, 685, NEXT)
JAPANESE = [("今日は雨", 700), ("山田太郎", 680)]
MARKED = f"{BEFORE}[redacted]{AFTER} {NEXT}"


def bar(colour="0 g", bottom=697, height=13):
    return f"q {colour} {LEFT} {bottom} {WIDTH} {height} re f Q\n"


def annotated(document, *annotations):
    with pikepdf.open(io.BytesIO(document)) as pdf:
        page = pdf.pages[0]
        page.Annots = [*page.get("/Annots", []), *map(pdf.make_indirect, annotations)]
        pdf.save(file := io.BytesIO())
    return file.getvalue()


def square(rect, **entries):
    return Dictionary(Subtype=Name.Square, Rect=rect, C=[0, 0, 0], IC=[0, 0, 0], F=4, **entries)


def table(*rows):
    """A ruled one, under the sentence. A cell that starts with # is black."""
    content = ""
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            x, y = 72 + 100 * column, 640 - 20 * row
            content += f"{x} {y} 100 20 re {'B' if cell[0] == '#' else 'S'} "
            content += text(x + 3, y + 6, cell.removeprefix("#"))
    return content


def column_of_bars(*labels):
    return "".join(
        text(115 - stringWidth(label, "Helvetica", 11), 640 - 18 * row, label)
        + f"120 {637 - 18 * row} {90 + 40 * row} 12 re f "
        for row, label in enumerate(labels)
    )


def link(rect, url):
    return Dictionary(
        Subtype=Name.Link, Rect=rect, Border=[0, 0, 0], A={"/S": Name.URI, "/URI": url}
    )


BARS = {
    "over the text": digital_pdf(SENTENCE + bar()),
    "under black text": digital_pdf(bar() + SENTENCE),
    "with the text removed": digital_pdf(WITHOUT_SECRET + bar()),
    "in colour": digital_pdf(SENTENCE + bar("0.8 0 0 rg")),
    "that leaves the tips of the letters": digital_pdf(SENTENCE + bar(bottom=698.5, height=8.5)),
    "as an annotation": annotated(digital_pdf(SENTENCE), square([LEFT, 697, LEFT + WIDTH, 710])),
    "under nearly black text": digital_pdf(
        WITHOUT_SECRET + bar() + "0.13 g " + text(LEFT, 700, SECRET)
    ),
    "that is not quite opaque": annotated(
        digital_pdf(SENTENCE), square([LEFT, 697, LEFT + WIDTH, 710], CA=0.97)
    ),
    "on a turned page": digital_pdf(SENTENCE + bar(), Rotate=90),
}


@pytest.mark.parametrize("document", BARS.values(), ids=list(BARS))
async def test_a_bar_is_a_word_of_its_paragraph(read, document):
    [page] = await read(document)
    assert [(block.type, block.markdown) for block in page.blocks] == [("paragraph", MARKED)]


async def test_a_bar_over_one_digit_is_marked(read):
    [page] = await read(digital_pdf(text(72, 700, "Room 7 is free") + "104.3 697 6.3 13 re f"))
    assert page.text == "Room [redacted] is free"


@pytest.mark.parametrize("mode", ["auto", "ocr"])
async def test_a_bar_in_a_heading_is_marked_once(read, mode):
    heading = text(72, 730, "Report on Ada King", 24, "B") + "190 724 112 28 re f "
    [page] = await read(digital_pdf(heading + SENTENCE), mode=mode)
    assert page.text.startswith(f"Report on [redacted]\n{BEFORE}")


@pytest.mark.parametrize("colour", ["0 g ", "0.13 g "])
async def test_a_black_cell_keeps_its_place_in_the_table(read, colour):
    rows = ["Name", "Town", "Sum"], ["Ann", "#", "120"], ["#", "York", "75"], ["Bob", "Hull", "19"]
    [page] = await read(digital_pdf(SENTENCE + table(*rows) + colour + text(75, 606, SECRET)))
    assert page.blocks[1].markdown.splitlines()[2:] == [
        "| Ann |  | 120 |",
        "| [redacted] | York | 75 |",
        "| Bob | Hull | 19 |",
    ]


async def test_the_bars_of_a_form_are_no_chart(read):
    [page] = await read(digital_pdf(SENTENCE + column_of_bars("From:", "To:", "Cc:")))
    assert page.text.splitlines()[2:] == ["From: [redacted]", "To: [redacted]", "Cc: [redacted]"]


async def test_the_bars_of_three_lines_may_run_together(read):
    bars = f"{LEFT} 698 200 13 re 72 685 400 13 re 72 672 100 13 re f "
    content = text(72, 701, BEFORE) + text(176, 675, "and will repair the two pumps.") + bars
    [page] = await read(digital_pdf(content), mode="ocr")
    assert page.text.split().count("[redacted]") == 3


async def test_a_label_on_the_bar_does_not_vouch_for_the_text_under_it(read):
    [page] = await read(digital_pdf(SENTENCE + bar() + "1 g " + text(LEFT + 6, 700, "(b)(6)")))
    assert page.text.count("(b)(6)") == 1
    assert "".join(page.text.replace("(b)(6)", "").split()) == "".join(MARKED.split())


async def test_text_that_is_typed_over_a_white_box_replaces_the_old(read):
    old, new = text(72, 700, "Total 1,850.00"), text(72, 700, "Total 1,920.00")
    [page] = await read(digital_pdf(old + "q 1 g 70 695 90 16 re f Q " + new))
    assert page.text == "Total 1,920.00"


@pytest.mark.parametrize(("colour", "mark"), [("0 g", "[redacted]"), ("1 g", "")])
async def test_text_in_a_font_that_the_server_may_lack_can_be_covered(read, colour, mark):
    lines = (shown(f"<{s.encode('utf-16-be').hex()}> Tj", 72, y, "J") for s, y in JAPANESE)
    [page] = await read(digital_pdf("".join(lines) + f"{colour} 70 676 60 16 re f"))
    assert page.text.split() == ["今日は雨", *mark.split()]


@pytest.mark.parametrize(("right", "value"), [(400, "[redacted]"), (220, "[redacted] London")])
async def test_a_field_under_a_black_annotation_is_covered(read, right, value):
    field = widget([150, 694, 400, 714], V="078-05-1120   London")
    form = digital_pdf(text(72, 700, "Number"), fields=[field])
    [page] = await read(annotated(form, square([148, 693, right, 715])))
    assert page.text.split() == ["Number", *value.split()]


@pytest.mark.parametrize("mode", ["auto", "ocr"])
@pytest.mark.parametrize(
    "content", [SENTENCE + bar(), WITHOUT_SECRET + bar(), SENTENCE + bar("1 g")]
)
async def test_a_covered_link_is_left_out(read, content, mode):
    links = (
        link([LEFT, 698, LEFT + WIDTH, 709], "mailto:ada@example.com"),
        link([72, 683, 110, 694], "https://example.com/pumps"),
    )
    [page] = await read(annotated(digital_pdf(content), *links), mode=mode)
    assert page.links == ["https://example.com/pumps"]


@pytest.mark.parametrize("degrees", [0, 1.5, 90])
async def test_a_scan_marks_bars_within_and_across_lines(read, degrees):
    sheet = Image.new("L", (1000, 420), "white")
    *_, right, _ = write(sheet, (40, 60), "The council agreed to pay")
    write(sheet, (right + 200, 60), "for the two pumps")
    write(sheet, (40, 156), "and the work is to be done before the end of the year.")
    ImageDraw.Draw(sheet).rectangle((right + 10, 62, right + 190, 98), "black")
    ImageDraw.Draw(sheet).rectangle((40, 110, 820, 146), "black")
    sheet = sheet.rotate(90, expand=True) if degrees == 90 else as_scanned(sheet, degrees)
    [page] = await read(encode(sheet))
    assert page.text.splitlines() == [
        "The council agreed to pay [redacted] for the two pumps",
        "[redacted]",
        "and the work is to be done before the end of the year.",
    ]
    assert [block.type for block in page.blocks] == ["paragraph"]


@pytest.mark.parametrize(("mode", "rotation"), [("auto", 0), ("auto", 90), ("ocr", 0)])
async def test_the_searchable_pdf_holds_no_covered_text(read_packed, mode, rotation):
    document = digital_pdf(SENTENCE + bar(), text(72, 700, NEXT), Rotate=rotation)
    document = annotated(document, link([LEFT, 698, LEFT + WIDTH, 709], "mailto:ada@example.com"))
    pages = await read_packed(document, 2, mode=mode, include={"pdf"})
    overlays = {page.number: page.overlay for page in pages}
    written = write_pdf(Document(document, Format.PDF, 2), overlays, 10**9)
    first, second = pdfium_text(written)
    assert (first.startswith(BEFORE), first.endswith(NEXT), second) == (True, True, NEXT)
    secrets = SECRET.encode(), SECRET.encode().hex().encode(), b"ada@"
    assert [secret for secret in secrets if secret in everything_in(written)] == []
    before, after = (pdfium_render(pdf, 200)[0].reduce(8) for pdf in (document, written))
    assert abs(np.asarray(before, float) - after).max() < 48


@pytest.mark.parametrize("mode", ["auto", "ocr"])
async def test_the_searchable_pdf_holds_no_text_of_a_black_cell(read_packed, mode):
    document = digital_pdf(table(["Name", "Town"], [f"#{SECRET}", "York"], ["Bob", "Hull"]))
    [page] = await read_packed(document, mode=mode, include={"pdf"})
    [written] = pdfium_text(write_pdf(Document(document, Format.PDF, 1), {1: page.overlay}, 10**9))
    assert written.split() == ["Name", "Town", "York", "Bob", "Hull"]


@pytest.mark.parametrize("mode", ["auto", "ocr"])
async def test_a_comments_icon_hides_no_letter(read, mode):
    note = Dictionary(Subtype=Name.Text, Rect=[LEFT, 694, LEFT + 20, 714], Contents="Who?", F=4)
    [page] = await read(annotated(digital_pdf(SENTENCE), note), mode=mode)
    assert SECRET in page.text


async def test_an_old_ocr_layer_under_a_dark_part_of_its_scan_is_not_redacted(read):
    scan = pdfium_render(digital_pdf(SENTENCE + "300 300 100 100 re f"), 150)[0].convert("L")
    old = SENTENCE + text(340, 340, "ii")
    [page] = await read(digital_pdf(old + picture(0, 0, 612, 792), image=scan))
    assert SECRET in page.text
    assert "[redacted]" not in page.text


async def test_a_watermark_hides_no_letter(read):
    watermark = "q 1 0 0 rg 0.9 0.4 -0.4 0.9 100 640 cm " + text(0, 0, "DRAFT", 90, "B") + "Q"
    [page] = await read(digital_pdf(SENTENCE + watermark))
    assert page.text.splitlines() == [BEFORE + SECRET + AFTER, NEXT, "DRAFT"]


NO_REDACTIONS = {
    "a heading on a band": "72 720 400 16 re f 1 g " + text(80, 724, "Terms of sale") + "0 g ",
    "a thick rule": "72 715 400 3 re f ",
    "a square bullet": "60 700 8 8 re f ",
    "a rule under a title": text(72, 730, "Minutes of the council") + "72 718 400 7 re f ",
    "a block apart from the text": "300 300 200 100 re f ",
    "a tinted field on a line of dots": text(72, 640, "Name ..........")
    + "q 0.8 0.8 1 rg 103 636 60 14 re f Q ",
    "a bar chart": column_of_bars("North", "South", "East"),
    "a legend": "72 660 22 10 re f " + text(98, 661, "Actual sales"),
    "the corner of a header": "72 640 99 18 re 172 640 99 18 re f "
    + text(75, 626, "Sales of pumps")
    + f"1 g {text(175, 645, 'This year')} 0 g ",
    "a repainted header": f"{text(80, 734, 'Executive summary')} 0.6 g 72 728 400 20 re f "
    + f"1 g {text(80, 734, 'Appendix')} 0 g ",
}


@pytest.mark.parametrize("mode", ["auto", "ocr"])
@pytest.mark.parametrize("content", NO_REDACTIONS.values(), ids=list(NO_REDACTIONS))
async def test_other_black_shapes_are_no_bars(read, content, mode):
    [page] = await read(digital_pdf(content + SENTENCE), mode=mode)
    assert SECRET in page.text
    assert "[redacted]" not in page.text
