"""Reading documents when the network, the price or the user does something unexpected."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.console.test_console import MARKUP, PHONE, drop, fits, press
from tests.fixtures import long_documents
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

SUBMIT = re.compile(r"/jobs\?mode")
ONE_JOB = re.compile(r"/jobs/[-0-9a-f]+\?")


def go(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def add_credits(server, client, amount):
    path = f"/admin/accounts/{client.name}/credits"
    server.admin().post(path, json={"amount": amount}).raise_for_status()


def test_a_reload_before_the_answer_charges_once(visit, server, client):
    page = visit(server, client.key)
    page.route(SUBMIT, lambda route: route.fetch(), times=1)  # The answer never arrives.
    drop(page, build_pdf(1))
    press(page, "Read 1 page for 6.5 credits")
    expect(page.get_by_text("Uploading…")).to_be_visible()
    expect(page.get_by_role("button", name="Choose another")).to_be_disabled()
    # Playwright runs a route's handler only during a call to the page.
    eventually(lambda: page.title() and client.movements())
    page.reload()
    drop(page, build_pdf(1))
    press(page, "Open at no charge")
    expect(page.get_by_role("region", name="Text")).to_contain_text("page 1")
    assert client.balance() == "993.5"

    client.delete(f"/charges/{client.charged()}/result").raise_for_status()
    go(page, "Read")
    drop(page, build_pdf(1))
    press(page, "Read 1 page for 6.5 credits")
    expect(page.get_by_role("region", name="Text")).to_contain_text("page 1")
    assert client.balance() == "987"


def test_the_balance_is_fetched_on_a_drop_on_focus_and_on_navigation(visit, server):
    client = server.account(credits="1")
    page = visit(server, client.key)
    header = page.get_by_role("banner")
    expect(header).to_contain_text("1 credits")
    add_credits(server, client, "1")
    drop(page, build_pdf(1))
    expect(page.get_by_role("alert")).to_contain_text("4.5 credits short")
    expect(header).to_contain_text("2 credits")

    add_credits(server, client, "10")
    page.evaluate("() => dispatchEvent(new Event('focus'))")
    expect(page.get_by_role("button", name="Read 1 page")).to_be_visible()

    client.ocr(build_pdf(1))
    go(page, "Documents")
    expect(header).to_contain_text("5.5 credits")
    expect(page.get_by_text("Nothing has been read yet")).to_be_visible()
    with page.expect_response("**/jobs?*"), page.expect_response("**/balance"):
        go(page, "Read")
    expect(page.get_by_role("alert")).to_contain_text("1 credits short")

    server.admin().delete(f"/admin/keys/{client.key[:13]}").raise_for_status()
    go(page, "Documents")
    expect(page.get_by_role("alert")).to_contain_text("your key was revoked")


def test_a_read_goes_on_after_signing_out_and_in(visit, server, client, gate):
    page = visit(server, client.key)
    drop(page, scripted(build_pdf(7), from_page=6, gate=gate), "Läs mig.pdf")
    press(page, "Read 7 pages for 45.5 credits")
    expect(page.get_by_text("Read 5 of 7 pages")).to_be_visible()
    press(page, "Sign out")
    page.get_by_label("API key").fill(client.key)
    press(page, "Sign in")
    expect(page.get_by_role("row", name="Läs mig.pdf")).to_contain_text("Read 5 of 7 pages")
    press(page, "Cancel")
    expect(page.get_by_role("row", name="Cancelled")).to_contain_text("Refunded in full")
    expect(page.get_by_role("banner")).to_contain_text("1,000 credits")


def test_polling_outlasts_a_500_and_a_late_cancel_says_so(visit, server, client, gate):
    job = client.submit(scripted(build_pdf(1), gate=gate))
    page = visit(server, client.key, path=f"/#result/{job}")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.route(
        ONE_JOB, lambda r: r.fulfill(status=500) if r.request.method == "GET" else r.fallback()
    )
    expect(page.get_by_text("Still trying")).to_be_visible()
    gate.touch()
    client.ended(job)
    press(page, "Cancel and refund")
    expect(page.get_by_text("too late to cancel")).to_be_visible()
    page.unroute_all(behavior="wait")
    expect(page.get_by_role("region", name="Text")).to_contain_text("page 1")
    expect(page.get_by_text("too late to cancel")).to_be_visible()
    visit.faults[:] = [fault for fault in visit.faults if "status of 500" not in fault]


def test_options_take_plain_words_and_keep_the_focus_and_the_click(visit, server, client):
    page = visit(server, client.key)
    drop(page, build_pdf(3))
    expect(page.get_by_role("button", name="Read 3 pages")).to_be_visible()
    page.get_by_label("Language").fill("Elvish")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("such as Russian or ru")
    page.get_by_label("Language").fill("Russian and en")
    page.get_by_label("Pages").fill("All")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Read 3 pages")).to_be_visible()
    expect(page.get_by_label("Mode")).to_be_focused()

    page.get_by_label("Pages").fill("2 \u2013 3")
    with page.expect_request(SUBMIT) as sent:
        page.get_by_role("button", name="Read 3 pages").click()
    assert "pages=2-3&language=ru%2Cen" in sent.value.url
    expect(page.get_by_text("2 pages for 13 credits.")).to_be_visible()


def test_a_price_that_rises_during_a_click_is_asked_again(visit, server, client):
    page = visit(server, client.key)
    drop(page, build_pdf(3))
    page.get_by_label("Pages").fill("1")
    page.keyboard.press("Tab")
    buy = page.get_by_role("button", name="Read 1 page")
    expect(buy).to_be_visible()
    page.get_by_label("Pages").fill("All")
    buy.hover()
    page.mouse.down()
    expect(page.get_by_role("button", name="Read 3 pages")).to_be_visible()
    page.mouse.up()
    expect(page.get_by_text("The price is now 19.5 credits")).to_be_visible()
    assert client.movements() == []


def test_the_file_that_was_priced_is_sent_even_if_it_changes(visit, server, client, tmp_path):
    (file := tmp_path / "a.pdf").write_bytes(build_pdf(1))
    page = visit(server, client.key)
    page.route("**/quote?*", lambda route: route.fulfill(status=429), times=1)
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_be_visible()
    file.write_bytes(build_pdf(2))
    press(page, "Try again")
    press(page, "Read 1 page for 6.5 credits")
    expect(page.get_by_text("1 page for 6.5 credits.")).to_be_visible()


def test_several_files_are_listed_and_a_failure_looks_like_one(visit, server, client):
    files = {
        "x" * 300: build_pdf(2),
        "damaged.pdf": scripted(build_pdf(1), fail="unreadable_document"),
        "notes.txt": b"notes",
    }
    page = visit(server, client.key, **PHONE)
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    expect(page.get_by_role("row", name="notes.txt")).to_contain_text("Left out")
    press(page, "Read 3 pages for 19.5 credits")
    expect(page.get_by_role("row", name="x" * 200)).to_contain_text("Kept until")
    assert fits(page)
    page.get_by_role("row", name="The document is damaged").get_by_role("link").click()
    expect(page.locator(".notice.error")).to_contain_text("All 6.5 credits were refunded")
    expect(page.get_by_role("banner")).to_contain_text("987 credits")


def test_back_closes_a_dialog_and_restores_the_scroll_position(visit, server, client):
    for _ in range(6):
        client.ended(client.submit(build_pdf(1)))
    page = visit(server, client.key, path="/#documents", **PHONE)
    expect(page.locator("tbody tr")).to_have_count(6)
    page.get_by_role("main").get_by_role("link", name="Usage").scroll_into_view_if_needed()
    position = page.evaluate("() => scrollY")
    assert position > 100
    page.get_by_role("main").get_by_role("link", name="Usage").click()
    page.get_by_role("button", name=f"Charge {client.charged()}").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("html")).to_have_js_property("scrollTop", position)


def test_blocks_are_rendered_and_their_text_stays_text(visit, server, client):
    def block(kind, markdown="", **more):
        return {"type": kind, "box": [0, 0, 9, 9], "text": "", "markdown": markdown, **more}

    def cell(row, column, text, column_span=1):
        spans = {"row_span": 1, "column_span": column_span}
        return {"row": row, "column": column, "text": text, **spans}

    blocks = [
        block("heading", r"## Terms \* &lt;b>", level=2),
        block("paragraph", f"[See \\[1\\]](javascript:alert) {MARKUP}"),
        block("list", "3. Three\n   - Inner  \n     more\n4. Four"),
        block(
            "table", cells=[cell(0, 0, MARKUP, 2), cell(1, 0, "a"), cell(1, 1, "b")], header_rows=1
        ),
        block("code", "```\n  a \\* b\n```"),
    ]
    job = client.ended(client.submit(build_pdf(1)))
    job["result"]["pages"][0]["blocks"] = blocks
    page = visit(server, path=f"/#result/{job['id']}", **PHONE)
    page.route(ONE_JOB, lambda route: route.fulfill(json=job))
    page.get_by_label("API key").fill(client.key)
    press(page, "Sign in")

    text = page.get_by_role("region", name="Text")
    expect(text.locator("h4")).to_have_text("Terms * <b>")
    expect(text.locator("p:visible")).to_have_text(f"See [1] {MARKUP}")
    expect(text.locator("ol > li[value='3'] > ul > li")).to_have_text("Inner more")
    expect(text.locator("ol > li[value='4']")).to_have_text("Four")
    expect(text.locator("th[colspan='2']")).to_have_text(MARKUP)
    expect(text.locator("td")).to_have_text(["a", "b"])
    assert text.locator("pre").text_content() == "  a \\* b"
    assert text.locator("a, b, img").count() == 0
    assert fits(page)


def test_a_continued_table_says_so_and_its_chunks_download(visit, real_server):
    rows = [[f"Berth {n}", f"{n}.10"] for n in range(60)]
    elements = [long_documents.Element("table", rows, ["Item", "Dues"])]
    report = long_documents.Report(elements, 1, 10, 72, *[False] * 5, "grid")
    client = real_server.account()
    charge_id = client.ocr(long_documents.reportlab(report)).json()["id"]
    page = visit(real_server, client.key, path=f"/#result/{charge_id}")
    press(page, "Next page")
    expect(page.get_by_role("region", name="Text")).to_contain_text("Continued from page 1")
    with page.expect_download() as download:
        press(page, "Download Chunks")
    chunks = list(map(json.loads, download.value.path().read_text().splitlines()))
    assert chunks == client.get(f"/charges/{charge_id}/chunks").json()["chunks"]
