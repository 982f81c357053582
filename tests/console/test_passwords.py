import pytest
from playwright.sync_api import expect

from tests.console.test_console import drop, press
from tests.fixtures.digital import digital_pdf, text
from tests.fixtures.locked import USER, lock
from tests.fixtures.pdf import build_pdf

pytestmark = pytest.mark.slow


def unlock(page, password):
    page.get_by_label("PDF password").fill(password)
    press(page, "Unlock")


def test_it_asks_for_the_password_and_forgets_it_on_a_reload(visit, real_server):
    page = visit(real_server, real_server.account().key)
    drop(page, lock(digital_pdf(text(72, 700, "Net pay 2,480.15"))))
    expect(page.get_by_role("alert")).to_have_text("This PDF needs a password.")
    unlock(page, "mistyped")
    expect(page.get_by_role("alert")).to_have_text("That password does not open this PDF.")
    unlock(page, USER)
    press(page, "Read 1 page for 6.5 credits")
    expect(page.get_by_role("region", name="Text")).to_contain_text("Net pay 2,480.15")
    expect(page.get_by_role("img", name="Page 1")).to_be_visible()
    assert page.evaluate("() => [sessionStorage.length, localStorage.length]") == [1, 0]  # The key.

    page.reload()  # The image now comes from the searchable PDF, which is locked too.
    unlock(page, USER)
    expect(page.get_by_role("img", name="Page 1")).to_be_visible()


def test_each_password_opens_the_files_that_it_fits(visit, server, client):
    files = [lock(build_pdf(1)), lock(build_pdf(2)), lock(build_pdf(4), user="other"), build_pdf(8)]
    page = visit(server, client.key)
    page.locator("input[type=file]").set_input_files(
        [{"name": f"{n}.pdf", "mimeType": "", "buffer": data} for n, data in enumerate(files)]
    )
    expect(page.get_by_role("button", name="Read 8 pages")).to_be_visible()
    unlock(page, USER)
    expect(page.get_by_role("button", name="Read 11 pages")).to_be_visible()
    unlock(page, "other")
    press(page, "Read 15 pages for 97.5 credits")
    expect(page.get_by_role("banner")).to_contain_text("902.5 credits")
