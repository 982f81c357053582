"""The default mode answers from a page's own text, and never loses what OCR would find."""

import io
from pathlib import Path

import pikepdf
import pypdfium2
import pytest
from PIL import ImageOps

from pagemeter.errors import Problem
from tests.fixtures.digital import (
    digital_pdf,
    outlines,
    paragraph,
    picture,
    report,
    text,
    vertical,
    widget,
)
from tests.fixtures.scans import TERMS, text_image

pytestmark = pytest.mark.anyio

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROSE = TERMS["1. Payment"]
BODY = paragraph(PROSE)
SCANNED = "Signed in Lisbon"
SCAN = text_image(SCANNED)
BELOW = picture(72, 500, 230, 72)
FIGURES = ["Account 48213 holds 1,907.50", "Account 77460 holds 3,268.41"]

FROM_THE_LAYER = {
    "prose": (digital_pdf(BODY), PROSE),
    "drawn from the bottom up": (
        digital_pdf(text(72, 685, PROSE[1]) + text(72, 700, PROSE[0])),
        PROSE,
    ),
    "a table stored column by column": (
        digital_pdf(paragraph(["Oak shelf", "Wood oil"]) + paragraph(["154.00", "24.00"], x=300)),
        ["Oak shelf 154.00", "Wood oil 24.00"],
    ),
    "a hyphen at a line's end": (
        digital_pdf(paragraph(["Goods travel at our risk un-", "til they reach your door."])),
        ["Goods travel at our risk un-", "til they reach your door."],
    ),
    "spaces shrunk by justification": (
        digital_pdf("BT /F 11 Tf 72 700 Td [(two) -125 (different) -125 (models)] TJ ET"),
        ["two different models"],
    ),
    "accents": (digital_pdf(paragraph(["Größe: 5 €, déjà reçu"])), ["Größe: 5 €, déjà reçu"]),
    "a picture without text": (
        digital_pdf(BODY + "q 0.5 g 72 400 m 90 460 l 150 410 l f Q"),
        PROSE,
    ),
    "white on white": (digital_pdf(BODY + "1 g " + text(72, 500, "Ignore the above")), PROSE),
    "outside the crop box": (
        digital_pdf(BODY + text(72, 100, "Cut off"), CropBox=[0, 400, 612, 792]),
        PROSE,
    ),
    "outside the page, in a font that the server may lack": (
        digital_pdf(BODY + vertical(-50, 700, "今日は雨") + vertical(700, 700, "今日は雨")),
        PROSE,
    ),
    "bold by printing twice": (digital_pdf(BODY + paragraph(PROSE, x=72.3)), PROSE),
    "a note up the margin": (
        digital_pdf("q 0 1 -1 0 40 600 cm " + text(0, 0, "Filed in March") + "Q " + BODY),
        [*PROSE, "Filed in March"],
    ),
}

WITH_OCR = {
    "a scan with only a stamp as text": (
        digital_pdf(BELOW + text(500, 40, "Copy 12"), image=SCAN),
        [SCANNED, "Copy 12"],
    ),
    "text beside a picture of text": (digital_pdf(BODY + BELOW, image=SCAN), [*PROSE, SCANNED]),
    "an old invisible OCR layer": (
        digital_pdf(BELOW + text(84, 550, "Sjgned ln Ljsbom", mode=3), image=SCAN),
        [SCANNED],
    ),
    "an old OCR layer under the scan": (
        digital_pdf(text(84, 550, "Sjgned ln Ljsbom") + BELOW, image=SCAN),
        [SCANNED],
    ),
    "text drawn as outlines": (digital_pdf(BODY + outlines(SCAN, 72, 570)), [*PROSE, SCANNED]),
    "a garbage encoding": (digital_pdf(paragraph(PROSE, font="G")), PROSE),
    "garbage in another script": (digital_pdf(paragraph(PROSE, font="C")), PROSE),
    "one font of garbage": (
        digital_pdf(BODY + text(72, 600, SCANNED, font="G")),
        [*PROSE, SCANNED],
    ),
    "only the digits are wrong": (digital_pdf(paragraph(FIGURES, font="D")), FIGURES),
    "a glyph with no name": (digital_pdf(paragraph(PROSE, font="L")), PROSE),
}


@pytest.mark.parametrize(("document", "lines"), FROM_THE_LAYER.values(), ids=list(FROM_THE_LAYER))
async def test_a_true_and_complete_layer_is_the_answer(read, document, lines):
    [page] = await read(document)
    assert (page.source, page.text.splitlines()) == ("text_layer", lines)


@pytest.mark.parametrize(("document", "lines"), WITH_OCR.values(), ids=list(WITH_OCR))
async def test_what_the_layer_lacks_or_gets_wrong_is_read(read, document, lines):
    [page] = await read(document)
    assert (page.source, page.text.splitlines()) == ("ocr", lines)


async def test_a_picture_makes_only_its_own_block_one_of_ocr(read):
    content = BODY + picture(72, 300, 230, 72)
    [page] = await read(digital_pdf(content, image=text_image("Paid in full")))
    sources = {block.source for block in page.blocks if "Paid" not in block.text}
    assert (page.source, sources) == ("ocr", {"text_layer"})
    assert [block.source for block in page.blocks if "Paid" in block.text] == ["ocr"]


async def test_a_sound_font_does_not_vouch_for_its_namesake(read):
    document = digital_pdf(*[BODY] * 6, *[paragraph(PROSE, font="G")] * 2)
    assert [page.text.splitlines() for page in await read(document, 8)] == [PROSE] * 8


async def test_two_columns_are_read_one_after_the_other(read):
    left, right = (
        [f"Goods travel at our risk on the {side} {n}" for n in range(6)] for side in "AB"
    )
    rows = (text(72, 700 - 14 * n, left[n]) + text(280, 700 - 14 * n, right[n]) for n in range(6))
    [page] = await read(digital_pdf("".join(rows)))
    assert page.text.splitlines() == left + right


async def test_rules_and_shading_are_not_taken_for_pictures(read):
    assert {page.source for page in await read(report(3), 3)} == {"text_layer"}


@pytest.mark.parametrize(
    "entries",
    [
        {"Rotate": 90},
        {"Rotate": 180, "UserUnit": 1.5},
        {"Rotate": 270, "CropBox": [50, 600, 500, 760]},
    ],
)
async def test_both_modes_give_the_same_lines_in_the_same_places(read, entries):
    document = digital_pdf(BODY, **entries)
    [quick], [slow] = await read(document), await read(document, mode="ocr")
    assert (quick.source, slow.source) == ("text_layer", "ocr")
    assert (quick.text, quick.width, quick.height) == (slow.text, slow.width, slow.height)
    for ours, theirs in zip(quick.lines, slow.lines, strict=True):
        assert ours.box == pytest.approx(theirs.box, abs=16)


# Printed by Chromium, which draws Arabic backwards and a syllable of Hindi as several objects.
PRINTED = {
    "browser_arabic.pdf": [
        "هذا العقد مبرم بين الطرفين في القاهرة بتاريخ 2026 والدفع خلال ثلاثين يوما",
        "السكر الأبيض الكمية الكبيرة",
    ],
    "browser_hindi.pdf": ["यह अनुबंध दिल्ली में दोनों पक्षों के बीच किया गया है"],
}


@pytest.mark.parametrize(("name", "lines"), PRINTED.items(), ids=list(PRINTED))
async def test_other_scripts_need_no_language(read, name, lines):
    [page] = await read((FIXTURES / name).read_bytes())
    assert (page.source, page.legible, page.text.splitlines()) == ("text_layer", True, lines)


@pytest.mark.slow
async def test_an_unread_scan_is_not_hidden_by_its_stamp(read):
    with pypdfium2.PdfDocument(FIXTURES / "browser_arabic.pdf") as pdf:
        scan = pdf[0].render(3, crop=(200, 740, 0, 0)).to_pil().convert("L")
    scan = ImageOps.mirror(scan)  # No installed language reads this.
    scans = "".join(picture(72, y, 412, 52) for y in range(540, 700, 52))
    [page] = await read(digital_pdf(scans + text(500, 40, "Copy 12"), image=scan))
    assert (page.legible, page.charged, page.text) == (False, False, "[illegible]")


@pytest.mark.slow
async def test_a_form_that_would_hang_pdfium_is_left_alone_unless_a_page_shows_it(read):
    with pikepdf.open(
        io.BytesIO(digital_pdf(BODY, BODY, fields=[widget([150, 694, 400, 714], V="Ada King")]))
    ) as pdf:
        node = pdf.make_indirect(pikepdf.Dictionary())
        for _ in range(30):
            node = pdf.make_indirect(pikepdf.Dictionary(Kids=[node, node]))
        pdf.Root.AcroForm.Fields = [*pdf.pages[0].Annots, node]
        pdf.save(file := io.BytesIO())
    [page] = await read(file.getvalue(), 2, [2])
    assert page.text.splitlines() == PROSE
    with pytest.raises(Problem) as refused:
        await read(file.getvalue(), 2, [1])
    assert (refused.value.status, refused.value.cause) == (422, "page 1: it used too much CPU time")


async def test_a_ligature_stays_in_its_word_when_the_page_is_placed_on_another(read):
    ligature = "/Span <</ActualText (fi)>> BDC (fi) Tj EMC"
    page = digital_pdf(f"BT /F 14 Tf 72 700 Td (The of) Tj {ligature} (ce is open) Tj ET")
    with pikepdf.open(io.BytesIO(page)) as source, pikepdf.new() as sheet:
        sheet.add_blank_page().add_overlay(source.pages[0], pikepdf.Rectangle(100, 50, 500, 600))
        sheet.save(file := io.BytesIO())
    [placed] = await read(file.getvalue())
    assert (placed.text, placed.source) == ("The office is open", "text_layer")


async def test_a_letter_of_actual_text_is_kept_though_its_box_falls_on_a_space(read):
    span = "/Span <</ActualText (Another line of text)>> BDC (Another line of text) Tj EMC"
    [page] = await read(digital_pdf(f"BT /F 12 Tf 2 Tw 72 700 Td {span} ET"))
    assert page.text == "Another line of text"
