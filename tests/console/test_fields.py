"""Extracted fields beside the page, and where they are printed."""

import json

import pytest
from playwright.sync_api import expect

from tests.console.test_console import MARKUP, PHONE, drop, fits, press
from tests.console.test_reading import ONE_JOB, go
from tests.fixtures.digital import digital_pdf
from tests.fixtures.invoices import invoice_page
from tests.fixtures.pdf import build_pdf
from tests.support.chat import entry, models_file, says
from tests.support.extraction import record
from tests.support.scripted import scripted
from tests.support.servers import Server
from tests.support.upstream import Upstream

pytestmark = pytest.mark.slow


def outlines(page, number, result, box):
    """Whether the one outline on that page's image is centred on `box`."""
    image = page.get_by_role("img", name=f"Page {number}")
    expect(image).to_have_js_property("complete", True)
    expect(page.locator("rect.cited")).to_be_in_viewport()
    picture, mark = image.bounding_box(), page.locator("rect.cited").bounding_box()
    scale = result["pages"][number - 1]["width"] / picture["width"]
    sides = ("x", "width"), ("y", "height")
    centre = [(mark[at] + mark[size] / 2 - picture[at]) * scale for at, size in sides]
    return centre == pytest.approx([(box[0] + box[2]) / 2, (box[1] + box[3]) / 2], abs=5)


def test_invoices_are_priced_shown_and_traced_to_their_print(visit, real_server):
    client = real_server.account()
    page = visit(real_server, client.key)
    drop(page, digital_pdf(invoice_page("2041"), invoice_page("7730", "Eastwick Paper Ltd")))
    expect(page.get_by_label("Extract fields")).not_to_contain_text("My schema")
    page.get_by_label("Extract fields").select_option("invoice")
    expect(page.get_by_role("row", name="Extraction 2 3.5 7")).to_be_visible()
    press(page, "Read 2 pages for at most 20 credits")

    fields = page.get_by_role("region", name="Fields")
    expect(fields).to_contain_text("Total adds up: yes")
    expect(fields.get_by_role("row", name="Oak shelf 4 45.00 180.00")).to_be_visible()
    result = client.job(client.charged())["result"]
    first, second = (each["citations"] for each in result["extracted"])
    press(page, "180.00")
    assert outlines(page, 1, result, first["/items/0/amount"][0]["box"])
    press(page, "Next page")
    expect(page.locator("rect.cited")).to_have_count(0)
    press(page, "7730")
    assert outlines(page, 2, result, second["/number"][0]["box"])
    page.get_by_label("Document", exact=True).select_option(index=0)
    expect(page.get_by_role("img", name="Page 1")).to_be_visible()
    press(page, "Text")
    expect(page.get_by_role("region", name="Text")).to_contain_text("Invoice number: 2041")


def test_any_shape_of_values_is_shown_as_text_and_turns_to_its_page(visit, server, client):
    def cited(text, page=2):
        return [{"page": page, "box": [10, 10, 90, 30], "text": text}]

    job = client.ended(client.submit(build_pdf(2), include="pdf"))
    wide = {f"column_{n}": n for n in range(12)}
    job["result"]["extracted"] = [
        {
            "pages": [1, 2],
            "values": {"a/b": {"tags": [MARKUP]}, "paid": False, "date": None, "rows": [wide]},
            "citations": {"/a~1b/tags/0": cited(MARKUP), "/date": cited("03/04/2026", 1)},
            "checks": {"parts_agree": False},
        }
    ]
    page = visit(server, path=f"/#result/{job['id']}", **PHONE)
    page.route(ONE_JOB, lambda route: route.fulfill(json=job))
    page.get_by_label("API key").fill(client.key)
    press(page, "Sign in")

    fields = page.get_by_role("region", name="Fields")
    for text in ("Parts agree: no", "PaidNo", "Unclear: 03/04/2026"):
        expect(fields).to_contain_text(text)
    expect(fields.get_by_text("Scroll sideways")).to_be_visible()
    press(page, MARKUP)
    expect(page.get_by_role("img", name="Page 2")).to_be_visible()
    expect(page.locator("rect.cited")).to_be_in_viewport()
    expect(fields.get_by_role("status")).to_have_text(f"Page 2: {MARKUP}")
    assert (fields.locator("b, img").count(), fits(page)) == (0, True)


def test_a_schema_is_checked_and_a_failed_extraction_can_be_bought_again(visit, dsn, tmp_path):
    def choose(schema):
        file = {"name": "s.json", "mimeType": "", "buffer": json.dumps(schema).encode()}
        page.get_by_label("JSON Schema file").set_input_files(file)

    def offer():
        go(page, "Read")
        drop(page, scripted(build_pdf(1), text="Total due 1,360.50"))
        page.get_by_label("Extract fields").select_option("schema")
        expect(page.get_by_role("alert")).to_contain_text("Choose a JSON Schema file")

    with Upstream() as model:
        path = models_file(
            tmp_path, writer=entry(model.url, price_per_page=None, context_tokens=4096)
        )
        with Server(database_url=dsn, models_file=path, extraction_model="writer") as server:
            page = visit(server, server.account().key)
            offer()
            choose({"type": "object", "not": {}})
            expect(page.get_by_role("alert")).to_contain_text("JSON Schema file: ")
            model.will(says('{"total": null}'))
            choose(record(total="number"))
            press(page, "Read 1 page for at most 10 credits")
            expect(page.get_by_text("was found. The price of extraction was")).to_be_visible()
            expect(page.get_by_role("region", name="Text")).to_contain_text("Total due")
            go(page, "Documents")
            expect(page.locator("[data-label=State]")).to_have_text("ReadNo fields extracted")

            offer()
            model.will(says('{"total": "1,360.50"}'))
            choose(record(total="number"))
            press(page, "Read 1 page for at most 10 credits")
            press(page, "1360.5")
            expect(page.locator("rect.cited")).to_be_visible()
            expect(page.get_by_role("banner")).to_contain_text("983.5 credits")
