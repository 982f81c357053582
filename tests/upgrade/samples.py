"""The requests that the released version is given. Their images are tiny, since the OCR is real."""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.fixtures.digital import digital_pdf, text
from tests.fixtures.scans import encode, scanned_pdf, text_image

CYRILLIC_FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
RUSSIAN = "Договор поставки товара"


@dataclass(frozen=True)
class Sample:
    route: str
    body: bytes
    options: dict = field(default_factory=dict)
    pages: list = field(default_factory=list)
    """For a job: the number, source and text of each page that it must deliver."""

    def send(self, client, idempotency_key):
        headers = {"Idempotency-Key": idempotency_key}
        if self.route == "/v1/ocr":
            headers["Content-Type"] = "application/json"
        return client.post(self.route, content=self.body, params=self.options, headers=headers)


def image(line):
    return text_image(line, size=(320, 96))


def scan(page_count, **options):
    return scanned_pdf([image(f"Receipt {n}") for n in range(1, page_count + 1)], **options)


def digital(page_count):
    contents = [text(20, 40, f"Invoice {n}", size=18) for n in range(1, page_count + 1)]
    return digital_pdf(*contents, MediaBox=[0, 0, 200, 80])


def russian():
    page = Image.new("L", (480, 90), "white")
    ImageDraw.Draw(page).text((25, 25), RUSSIAN, "black", ImageFont.truetype(CYRILLIC_FONT, 26))
    return encode(page)


def mistral(document, **fields):
    return json.dumps({"model": "mistral-ocr-latest", "document": document, **fields}).encode()


def data_url(pdf):
    url = f"data:application/pdf;base64,{base64.b64encode(pdf).decode()}"
    return {"type": "document_url", "document_url": url}


def reads(file_id):
    """Requests that settle at once, by their idempotency keys."""
    return {
        "ocr": Sample("/ocr", encode(image("Receipt 1"))),
        "ocr-text-layer": Sample("/ocr", digital(2)),
        "ocr-markup": Sample("/ocr", digital_pdf(text(20, 40, "# 1 *a* <b>"))),
        "ocr-pages": Sample("/ocr", digital(3), {"pages": "3,1"}),
        "ocr-mode": Sample("/ocr", digital(1), {"mode": "ocr"}),
        "ocr-default-mode": Sample("/ocr", digital(1), {"mode": "auto"}),
        "ocr-language": Sample("/ocr", russian(), {"language": "ru"}),
        "ocr-all": Sample("/ocr", digital(3), {"pages": "2", "mode": "ocr", "language": "en"}),
        "mistral": Sample("/v1/ocr", mistral(data_url(scan(1)))),
        "mistral-unasked": Sample(
            "/v1/ocr",
            mistral(
                data_url(digital(1)), include_image_base64=True, include_blocks=True, image_limit=5
            ),
        ),
        "mistral-file": Sample("/v1/ocr", mistral({"type": "file", "file_id": file_id})),
        "mistral-all": Sample(
            "/v1/ocr",
            mistral(data_url(digital(3)), pages=[1], include_blocks=True),
            {"mode": "ocr", "language": "en"},
        ),
    }


def jobs():
    """Jobs by their idempotency keys, which start with the state that they are left in."""
    receipts = [(n, "ocr", f"Receipt {n}") for n in range(1, 8)]
    invoices = [(n, "ocr", f"Invoice {n}") for n in (2, 4)]
    return {
        "settled": Sample("/jobs", scan(1), pages=receipts[:1]),
        "half-read": Sample("/jobs", scan(7), pages=receipts),
        "queued": Sample("/jobs", digital(1), pages=[(1, "text_layer", "Invoice 1")]),
        "queued-mode-pages": Sample("/jobs", digital(4), {"mode": "ocr", "pages": "2,4"}, invoices),
        "queued-language": Sample("/jobs", russian(), {"language": "ru"}, [(1, "ocr", RUSSIAN)]),
    }
