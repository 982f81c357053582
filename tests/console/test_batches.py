"""What a caller is told about each file of a batch, before and after paying."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.test_console import drop, fits, press
from tests.console.test_reading import SUBMIT, go
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import eventually

pytestmark = pytest.mark.slow

TABLET = {"viewport": {"width": 740, "height": 900}}


def drop_all(page, files):
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )


def row(page, name):
    return page.get_by_role("row", name=name)


def test_a_twin_is_priced_once_and_failed_files_keep_their_names(visit, server, client):
    damaged = scripted(build_pdf(1), fail="unreadable_document")
    page = visit(server, client.key)
    drop_all(page, {"a.pdf": build_pdf(2), "b.pdf": build_pdf(2), "c.pdf": damaged, "d.txt": b"x"})
    expect(row(page, "b.pdf")).to_contain_text("The same file as a.pdf")
    press(page, "Read 3 pages for 19.5 credits")
    expect(row(page, "c.pdf")).to_contain_text("The document is damaged")
    page.reload()
    expect(row(page, "c.pdf")).to_contain_text("The document is damaged")
    expect(row(page, "d.txt")).to_contain_text("not a PDF")
    press(page, "Dismiss")
    expect(page.locator("tbody tr")).to_have_count(2)
    assert client.balance() == "987"


def test_files_on_their_way_are_listed_and_a_reload_names_those_it_drops(visit, server, client):
    page, held, asked = visit(server, client.key), [], []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), answer(dialog)))
    page.route(SUBMIT, lambda route: held.append(route))
    drop_all(page, {f"{n}.pdf": build_pdf(n) for n in (1, 2, 3)})
    press(page, "Read 6 pages for 39 credits")
    eventually(lambda: page.title() and held)
    go(page, "Documents")
    expect(page.get_by_text("Sending…")).to_have_count(3)
    expect(page.get_by_text("Nothing has been read yet")).to_be_visible()
    held[0].continue_()
    expect(row(page, "1.pdf")).to_contain_text("Kept until")
    expect(page.get_by_text("Sending…")).to_have_count(2)

    def answer(dialog):
        return dialog.accept() if dialog.type == "beforeunload" else dialog.dismiss()

    press(page, "Sign out")
    page.reload()
    assert asked == ["confirm", "beforeunload"]
    expect(row(page, "left or reloaded")).to_contain_text(["2.pdf", "3.pdf"])


def test_only_opening_shortens_a_results_life_and_the_list_says_so(visit, server, client):
    files = {"a.pdf": build_pdf(1), "b.pdf": build_pdf(2)}
    page = visit(server, client.key)
    for action in ("Read 3 pages for 19.5 credits", "Open at no charge"):
        go(page, "Read")
        drop_all(page, files)
        press(page, action)
        expect(page.get_by_role("heading", name="Documents", exact=True)).to_be_visible()
        expect(page.get_by_text("or for 24 hours once opened")).to_have_count(2)
    page.get_by_role("link", name="a.pdf").click()
    expect(page.get_by_role("region", name="Text")).to_be_visible()
    page.go_back()
    expect(row(page, "once opened")).to_contain_text(["b.pdf"])
    expect(row(page, "once opened")).to_have_count(1)


def test_another_option_on_a_file_that_was_read_is_called_a_new_purchase(visit, server, client):
    page = visit(server, client.key)
    drop(page, build_pdf(1))
    press(page, "Read 1 page for 6.5 credits")
    page.get_by_role("region", name="Text").wait_for()
    go(page, "Read")
    drop(page, build_pdf(1))
    expect(page.get_by_role("button", name="Open at no charge")).to_be_visible()
    expect(page.get_by_text("new purchase")).to_have_count(0)
    page.get_by_label("searchable PDF").uncheck()
    expect(page.get_by_text("This is a new purchase, at the full price")).to_be_visible()
    page.get_by_role("link", name="Open the earlier result").click()
    expect(page.get_by_role("region", name="Text")).to_contain_text("page 1")
    assert client.balance() == "993.5"


def test_a_result_of_ocr_has_its_pdf_and_images(visit, server, client):
    charge_id = client.ocr(build_pdf(1), include="pdf").json()["id"]
    page = visit(server, client.key, path=f"/#result/{charge_id}")
    with page.expect_download() as saved:
        press(page, "Download Searchable PDF")
    assert saved.value.path().read_bytes() == client.get(f"/charges/{charge_id}/pdf").content
    expect(page.get_by_role("img", name="Page 1")).to_be_visible()


def test_a_tablet_shows_whole_dates_and_the_ends_of_names(visit, server, client):
    for name in ("Quarterly statement " * 4 + "no 1.pdf", "x" * 190 + "2.pdf"):
        failing = scripted(build_pdf(1), fail="page_count_mismatch" if "x" in name else None)
        client.ended(client.submit(failing, {"Pagemeter-File-Name": name}))
    page = visit(server, client.key, path="/#documents", **TABLET)
    names = page.locator("[data-label=File] a")
    expect(names).to_have_text([re.compile(r"x…x+2\.pdf$"), re.compile(r"no 1\.pdf$")])
    assert names.evaluate_all("all => all.every(a => a.scrollWidth <= a.clientWidth)")
    heights = "all => all.map(e => e.offsetHeight / parseFloat(getComputedStyle(e).lineHeight))"
    assert max(page.locator("[data-label=Sent] div").evaluate_all(heights)) < 2.5
    assert page.get_by_role("table").evaluate("t => t.offsetWidth <= t.parentNode.clientWidth")
    assert fits(page)
