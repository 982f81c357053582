import pytest
from playwright.sync_api import expect

from tests.fixtures.pdf import build_pdf
from tests.fixtures.scans import TERMS
from tests.support.scripted import scripted
from tests.support.servers import ROOT

MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'
PHONE = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}


def drop(page, data, name="a.pdf"):
    page.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "text/plain", "buffer": data}
    )


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def fits(page):
    return page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")


def test_a_scan_is_priced_read_shown_and_saved(visit, real_server):
    client = real_server.account()
    page = visit(real_server, client.key)
    drop(page, (ROOT / "tests/fixtures/scan.pdf").read_bytes(), "scan.pdf")
    confirm = page.get_by_role("button", name="Read 2 pages for 13 credits")
    expect(confirm).to_be_visible()
    assert client.movements() == []
    confirm.click()

    press(page, "Next page")
    expect(page.get_by_role("region", name="Text")).to_contain_text(TERMS["1. Payment"][0])
    expect(page.get_by_role("banner")).to_contain_text("987 credits")
    expect(page.get_by_role("img", name="Page 2")).to_have_js_property("naturalWidth", 1200)
    pages = client.get(f"/charges/{client.charged()}/result").json()["pages"]
    expect(page.locator("figure rect")).to_have_count(len(pages[1]["blocks"]))
    picture, box = (
        page.locator("figure img").bounding_box(),
        page.locator("rect").last.bounding_box(),
    )
    down = (box["y"] - picture["y"]) / picture["height"]
    assert down == pytest.approx(pages[1]["blocks"][-1]["box"][1] / pages[1]["height"], abs=0.005)

    press(page, "Copy page")
    assert page.evaluate("() => navigator.clipboard.readText()") == pages[1]["markdown"]
    with page.expect_download() as saved:
        press(page, "Download Text")
    assert saved.value.path().read_text() == "\f".join(f"{p['text']}\n" for p in pages)
    with page.expect_download() as saved:
        press(page, "Download Markdown")
    assert saved.value.suggested_filename == "scan.md"
    assert pages[1]["markdown"].removesuffix("\n\nPage 2 of 2") in saved.value.path().read_text()
    with page.expect_download() as saved:
        press(page, "Download Searchable PDF")
    assert saved.value.path().read_bytes() == client.get(f"/charges/{client.charged()}/pdf").content

    page.reload()  # The file is gone, so the images now come from the searchable PDF.
    expect(page.get_by_role("img", name="Page 1")).to_have_js_property("naturalWidth", 1200)


def test_the_confirmed_price_is_the_cap(visit, server, client):
    page = visit(server, client.key)
    drop(page, build_pdf(2))
    expect(page.get_by_role("button", name="for 13 credits")).to_be_visible()
    server.admin().patch(f"/admin/accounts/{client.name}", json={"price_per_page": "7"})
    page.get_by_role("button", name="for 13 credits").click()
    expect(page.locator(".notice")).to_contain_text("The price is now 14 credits")
    assert client.movements() == []
    press(page, "Read 2 pages for 14 credits")
    expect(page.get_by_role("banner")).to_contain_text("986 credits")


@pytest.mark.slow
def test_progress_survives_a_reload_and_a_cancel_is_tied_to_its_charge(visit, server, client, gate):
    page = visit(server, client.key, **PHONE)
    drop(page, scripted(build_pdf(7), from_page=6, gate=gate))
    press(page, "Read 7 pages for 45.5 credits")
    expect(page.get_by_text("Read 5 of 7 pages")).to_be_visible()
    page.reload()
    press(page, "Cancel and refund")
    expect(page.get_by_text("All 45.5 credits were refunded")).to_be_visible()

    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("img", name="0 pages read, 0 spent, 45.5 refunded")).to_be_visible()
    page.get_by_label("Kind").select_option("refund")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody tr")).to_contain_text("Cancelled before it was done")
    assert fits(page)
    with page.expect_download() as saved:
        press(page, "Export CSV")
    assert ",refund,45.5,1000," in saved.value.path().read_text()
    press(page, f"Charge {client.charged()}")
    expect(page.get_by_role("dialog")).to_contain_text("Refunded in full")


def test_markup_in_text_names_and_references_stays_text(visit, server, client):
    credit = {"amount": "1", "reference": MARKUP}
    server.admin().post(f"/admin/accounts/{client.name}/credits", json=credit)
    page = visit(server, client.key, **PHONE)
    drop(page, scripted(build_pdf(1), text=MARKUP), MARKUP)
    press(page, "Read 1 page for 6.5 credits")
    expect(page.get_by_role("region", name="Text")).to_contain_text(MARKUP)
    expect(page.get_by_role("heading", level=2)).to_have_text(MARKUP)
    assert fits(page)
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("table")).to_contain_text(MARKUP)
    assert page.locator("b, img[src=x]").count() == 0

    assert "TrustedHTML" in page.evaluate(
        "() => { try { document.body.innerHTML = 'x' } catch (error) { return error.message } }"
    )
    visit.faults[:] = [fault for fault in visit.faults if "TrustedHTML" not in fault]


@pytest.mark.slow
def test_errors_and_empty_states_by_keyboard_alone(visit, server):
    page = visit(server, "pm_wrong")
    expect(page.get_by_role("alert")).to_contain_text("not valid")
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(server.account(credits="6").key)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Drop documents")).to_be_visible()
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        expect(page.locator("input[type=file]")).to_be_focused()
        page.keyboard.press("Space")
    chooser.value.set_files(__file__)
    expect(page.get_by_role("alert")).to_contain_text("not a PDF")
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)

    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    drop(page, build_pdf(1))
    expect(page.get_by_role("alert")).to_contain_text("0.5 credits short")
    page.get_by_role("link", name="Usage").press("Enter")
    expect(page.get_by_text("Nothing was read")).to_be_visible()
    page.get_by_role("button", name="Sign out").press("Enter")
    expect(page.get_by_label("API key")).to_be_focused()
    assert page.evaluate("() => sessionStorage.length") == 0


@pytest.mark.slow
def test_an_admin_opens_credits_and_locks_an_account(visit, server):
    page = visit(server, server.admin().key)
    page.get_by_label("Name").fill("Zoë")
    press(page, "Create account")
    caller = server.client(page.locator(".secret").inner_text())
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Zoë").first.click()
    for _ in range(2):
        page.get_by_label("Amount").fill("20.5")
        page.get_by_label("Reference").fill("pi_1")
        press(page, "Add credits")
        expect(page.get_by_label("Amount")).to_be_empty()
    assert caller.balance() == "20.5"

    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Price of a page").fill("2")
    press(page, "Save terms")
    expect(page.get_by_text("Saved.")).to_be_visible()
    assert caller.get("/balance").json()["price_per_page"] == "2"
    caller.ocr(build_pdf(3, count=2))
    page.get_by_label("Account", exact=True).get_by_role("link", name="Keys").click()
    press(page, f"Revoke {caller.key[:13]}")
    press(page, "Revoke key")
    expect(page.get_by_text("Revoked")).to_be_visible()
    assert caller.get("/balance").status_code == 401

    page.get_by_role("link", name="Refunds").click()
    expect(page.get_by_role("row", name="page_count_mismatch")).to_contain_text("%")


def test_an_unread_page_is_shown_with_its_refund(visit, server, client):
    page = visit(server, client.key)
    drop(page, scripted(build_pdf(2), unread=[2]))
    press(page, "Read 2 pages for 13 credits")
    expect(
        page.get_by_text("for 6.5 credits, after a refund of 6.5 for 1 unread page")
    ).to_be_visible()
    press(page, "Next page")
    expect(page.get_by_role("region", name="Text")).to_contain_text("and was refunded")

    page.get_by_role("link", name="Usage").click()
    page.get_by_role("button", name=f"Charge {client.charged()}").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Refunded 6.5 credits for 1 unread page: 2.")
