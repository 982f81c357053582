"""The requests that a released version is given. Their images are tiny, since the OCR is real."""

import base64
import json
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.fixtures.digital import digital_pdf, paragraph, text
from tests.fixtures.report import report
from tests.fixtures.scans import encode, scanned_pdf, text_image

CYRILLIC_FONT = Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf")
PARTIES = ("Seller", 72), ("Buyer", 350)
RUSSIAN = "Договор поставки товара"


@dataclass(frozen=True)
class Sample:
    route: str
    body: bytes
    options: dict = field(default_factory=dict)
    pages: list = field(default_factory=list)
    """For a job: the number, source and text of each page that it must deliver."""

    def send(self, client, idempotency_key):
        headers = {"Idempotency-Key": idempotency_key, "Pagemeter-File-Name": idempotency_key}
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


def handbook(page_count):
    """Each page has a running header, a heading with markup, prose, a list and two columns."""

    def page(number):
        prose = ["The boats lay at anchor in rows while their crews men-", "ded the nets at noon."]
        sides = (paragraph([f"{name} & Sons", "1 Quay <Road>"], x, 520) for name, x in PARTIES)
        return "".join(
            [
                text(72, 760, f"Harbour handbook, page {number}"),
                text(72, 680, *heading(number), "B"),
                paragraph(prose * 4, y=650),
                *sides,
                paragraph(["\u2022 Oars", "\u2022 Sails"], y=460),
            ]
        )

    return digital_pdf(*map(page, range(1, page_count + 1)))


def heading(number):
    """The largest is in a job's first batch, so it lowers those of the second too."""
    return f"Boat {number}: *nets* <b>", 24 if number == 1 else 16


def remote_answer():
    """A page whose blocks add up to its Markdown, and one with a table, a header and a picture."""
    box = {"top_left_x": 1, "top_left_y": 2, "bottom_right_x": 30, "bottom_right_y": 40}
    blocks = [{"type": "title", "content": "## Fees", **box}, {"content": "a *b*", **box}]
    size = {"dpi": 200, "width": 100, "height": 130}
    plain = {"index": 0, "markdown": "## Fees\n\na *b*", "blocks": blocks, "dimensions": size}
    rich = {
        "index": 1,
        "markdown": "![img-0.jpeg](img-0.jpeg)\n\n[tbl-0.md](tbl-0.md)\n\n\U00020bb7 end",
        "images": [{"id": "img-0.jpeg", "image_base64": "data:image/jpeg;base64,AAAA", **box}],
        "tables": [{"id": "tbl-0.md", "content": "| a |\n| --- |", "format": "markdown"}],
        "header": "Top",
        "hyperlinks": ["https://a.example"],
    }
    return 200, {}, json.dumps({"model": "remote-1", "pages": [plain, rich]}).encode()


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
        "ocr-handbook": Sample("/ocr", handbook(12)),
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


def reads_with_extras():
    """Version 0.1.0 had no `include`."""
    extras = {"include": "words,images,pdf"}
    return {
        "extras-report": Sample("/ocr", report(2), extras),
        "extras-scan": Sample("/ocr", scan(1), extras),
        "extras-handbook": Sample("/ocr", handbook(3), extras),
        "extras-job-report": Sample("/jobs", report(12), extras),
        "extras-job-handbook": Sample("/jobs", handbook(12), extras),
    }


def remote_reads():
    two = digital(2)
    return {
        "remote": Sample("/ocr", two),
        "remote-job": Sample("/jobs", two),
        "remote-mistral": Sample("/v1/ocr", mistral(data_url(two), include_image_base64=True)),
    }


def jobs(has_extras):
    """Jobs by their idempotency keys, which start with the state that they are left in."""
    receipts = [(n, "ocr", f"Receipt {n}") for n in range(1, 8)]
    invoices = [(n, "ocr", f"Invoice {n}") for n in (2, 4)]
    return {
        "settled": Sample("/jobs", scan(1), pages=receipts[:1]),
        "half-read": Sample("/jobs", scan(7), {"include": "pdf"} if has_extras else {}, receipts),
        "half-read-handbook": Sample("/jobs", handbook(7)),
        "queued": Sample("/jobs", digital(1), pages=[(1, "text_layer", "Invoice 1")]),
        "queued-mode-pages": Sample("/jobs", digital(4), {"mode": "ocr", "pages": "2,4"}, invoices),
        "queued-language": Sample("/jobs", russian(), {"language": "ru"}, [(1, "ocr", RUSSIAN)]),
    }
