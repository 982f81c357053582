"""A form's values come from its fields, exactly and in their place."""

import pytest
from pikepdf import Name

from tests.fixtures.digital import digital_pdf, picture, text, widget
from tests.fixtures.scans import text_image

pytestmark = pytest.mark.anyio

LINE = [150, 694, 400, 714]
SQUARE = [150, 697, 163, 710]
CODE = "IO-0l10-O01I"
MULTILINE, PASSWORD, RADIO, COMBO, COMB = (1 << bit for bit in (12, 13, 15, 17, 24))
COUNTRIES = [["PT", "Portugal"], ["ES", "Spain"]]

CASES = {
    "text": (widget(LINE, V=CODE), [f"Answer: {CODE}"]),
    "another script": (widget(LINE, V="Москва 5"), ["Answer: Москва 5"]),
    "longer than its box": (widget([150, 694, 170, 714], V=CODE * 3), [f"Answer: {CODE * 3}"]),
    "several lines": (
        widget([150, 660, 400, 711], V="12 Mill Lane\r\rLeeds", Ff=MULTILINE),
        ["Answer: 12 Mill Lane", "Leeds"],
    ),
    "a comb": (widget(LINE, V="004711", Ff=COMB, MaxLen=6), ["Answer: 004711"]),
    "a drop-down": (widget(LINE, "Ch", V="ES", Opt=COUNTRIES, Ff=COMBO), ["Answer: Spain"]),
    "a list": (widget([150, 670, 400, 711], "Ch", V="ES", Opt=COUNTRIES), ["Answer: Spain"]),
    "hidden": (widget(LINE, V=CODE, F=2), ["Answer:"]),
    "off the page": (widget([700, 694, 800, 714], V=CODE), ["Answer:"]),
    "a password": (widget(LINE, V=CODE, Ff=PASSWORD), ["Answer:"]),
    "checked": (widget(SQUARE, "Btn", V=Name.Yes, AS=Name.Yes), ["Answer: ☒"]),
    "checked by its value alone": (widget(SQUARE, "Btn", V=Name.Yes), ["Answer: ☒"]),
    "never touched": (widget(SQUARE, "Btn"), ["Answer: ☐"]),
    "another radio button chosen": (
        widget(SQUARE, "Btn", V=Name.Post, AS=Name.Off, Ff=RADIO),
        ["Answer: ☐"],
    ),
}


@pytest.mark.parametrize(("field", "lines"), CASES.values(), ids=list(CASES))
async def test_a_field_gives_its_value(read, field, lines):
    [page] = await read(digital_pdf(text(72, 700, "Answer:"), fields=[field]))
    assert (page.source, page.text.splitlines()) == ("text_layer", lines)


async def test_what_is_printed_under_a_field_is_not_reported_too(read):
    content = text(72, 700, "Policy number: " + "_" * 40) + "72 667 13 13 re S "
    fields = [widget(LINE, V=CODE), widget([72, 667, 85, 680], "Btn", AS=Name.Yes)]
    [page] = await read(digital_pdf(content + text(92, 670, "Courier"), fields=fields))
    assert page.text.splitlines() == [f"Policy number: {CODE}", "☒ Courier"]


async def test_fields_on_a_scan(read):
    field = widget([310, 540, 500, 564], V=CODE)
    scan = text_image("Policy number")
    [page] = await read(digital_pdf(picture(72, 500, 230, 72), image=scan, fields=[field]))
    assert (page.source, page.text) == ("ocr", f"Policy number {CODE}")


async def test_ocr_mode_still_sees_the_fields_afterwards(read):
    document = digital_pdf(text(72, 700, "Full name:"), fields=[widget(LINE, V="Ada King")])
    for mode in ("auto", "ocr"):
        assert (await read(document, mode=mode))[0].text == "Full name: Ada King"
