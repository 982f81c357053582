"""Browsers embed some fonts as Type 3, whose glyph boxes are only as high as their ink."""

import io

import pikepdf
import pytest
from pikepdf import Dictionary, Name

from tests.fixtures.digital import digital_pdf, text


def with_type3_minus(content):
    with pikepdf.open(io.BytesIO(digital_pdf(content))) as pdf:
        bar = pdf.make_stream(b"600 0 50 240 550 265 d1 50 240 500 25 re f")
        pdf.pages[0].Resources.Font.M = Dictionary(
            Type=Name.Font,
            Subtype=Name.Type3,
            FontBBox=[0, 0, 0, 0],
            FontMatrix=[0.001, 0, 0, 0.001, 0, 0],
            FirstChar=45,
            LastChar=45,
            Widths=[600],
            Encoding=Dictionary(Differences=[45, Name.hyphen]),
            CharProcs=Dictionary(hyphen=bar),
        )
        pdf.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.anyio
async def test_a_minus_as_thin_as_a_pixel_stays_with_its_amount(read):
    ys = [700 - 20.3 * row for row in range(6)]  # Each falls on the pixels in another way.
    rows = (text(72, y, "Fee") + text(200, y, "-", font="M") + text(206.6, y, "58.81") for y in ys)
    [page] = await read(with_type3_minus("".join(rows)))
    assert page.text.splitlines() == ["Fee -58.81"] * 6
