import io
import re

from reportlab.pdfgen.canvas import Canvas

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from tests.support.rendering import render_page

SAFE = ["https://example.com/tides", "mailto:ada@example.com"]
UNSAFE = ["javascript:alert(1)", "file:///tides.txt", "https://example.com/" + "a" * 3000]


def test_only_web_and_mail_links_are_kept():
    canvas = Canvas(file := io.BytesIO())
    for row, url in enumerate(SAFE + UNSAFE):
        y = 600 - 40 * row
        canvas.drawString(72, y, "Tides today")
        canvas.linkURL(url, (70, y - 3, 103, y + 11))
    canvas.save()
    reader = open_document(Document(file.getvalue(), Format.PDF, 1), load_models(Languages()))
    page = render_page(reader.read_page(1, OcrOptions()))
    reader.close()
    assert page.links == SAFE
    assert re.split(r"\s*\n", page.markdown) == [
        *(f"[Tides]({url}) today" for url in SAFE),
        *["Tides today"] * len(UNSAFE),
    ]
