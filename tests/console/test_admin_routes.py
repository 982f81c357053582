"""Every admin route can be reached from a screen."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.fixtures.pdf import build_pdf
from tests.support.console import enter, follow, press
from tests.webhooks.test_sender import listening

pytestmark = pytest.mark.slow


def test_every_admin_route_is_reached_from_a_screen(visit, shop, debtor):
    """Only clicks and typing lead from the first screen, and only a call that succeeds counts."""
    page, called = visit(shop), set()
    page.on("response", lambda r: r.ok and called.add((r.request.method, urlsplit(r.url).path)))
    enter(page, "API key", shop.admin().key)
    with listening() as receiver:
        use_an_accounts_page(page, debtor, receiver)
    use_the_other_screens(page, debtor)

    def is_called(method, path):
        pattern = re.sub(r"\{\w+\}", "[^/]+", path)
        return any(m == method.upper() and re.fullmatch(pattern, p) for m, p in called)

    routes = [
        (method, path)
        for path, operations in debtor.get("/openapi.json").json()["paths"].items()
        for method, operation in operations.items()
        if "Admin" in operation["tags"] or path.startswith("/admin")
    ]
    assert len(routes) > 25
    assert [route for route in routes if not is_called(*route)] == []


def use_an_accounts_page(page, debtor, receiver):
    page.get_by_label("Search").fill(debtor.name)
    page.get_by_role("link", name=debtor.name).click()
    press(page, "Waive")
    press(page, "Waive 800 credits")
    expect(page.get_by_text("Waived 800")).to_be_visible()
    enter(page, "Amount", "500")
    expect(page.get_by_text("The balance is 500.")).to_be_visible()

    follow(page, "Receipts", "Account")
    expect(page.get_by_label("Tag")).to_be_visible()
    press(page, f"Charge {debtor.charged()}")
    press(page, "Credit 800 back")
    expect(page.get_by_text("800 credits were credited back.")).to_be_visible()
    press(page, "Close")
    debtor.ocr(build_pdf(3, count=2))
    follow(page, "Statement", "Account")
    expect(page.locator(".sums")).to_contain_text("Closing balance1,300")

    follow(page, "Settings", "Account")
    enter(page, "Webhook URL", receiver.url)
    press(page, "Send a test event")
    expect(page.get_by_text("The test event was delivered")).to_be_visible()
    press(page, "Rotate secret")
    press(page, "Make a new secret")
    expect(page.get_by_role("dialog")).to_have_text(re.compile("whsec_"))
    press(page, "Close")

    follow(page, "Keys", "Account")
    press(page, "Create key")
    key_id = page.locator(".secret").inner_text()[:13]
    press(page, "Close")
    press(page, f"Edit {key_id}")
    enter(page, "Budget, in total", "20")
    expect(page.get_by_text("0 of 20")).to_be_visible()
    press(page, f"Revoke {key_id}")
    press(page, "Revoke key")
    expect(page.get_by_text("Revoked")).to_be_visible()


def use_the_other_screens(page, debtor):
    follow(page, "Keys")
    press(page, "New admin key")
    press(page, "Create admin key")
    expect(page.get_by_role("dialog")).to_have_text(re.compile("pm_"))
    press(page, "Close")
    follow(page, "Receipts")
    enter(page, "Charge", debtor.charged()[:8])
    expect(page.get_by_role("row", name=debtor.name)).to_be_visible()
    follow(page, "Month")
    expect(page.get_by_text("Total of")).to_be_visible()
    follow(page, "Refunds")
    page.get_by_role("link", name="not the pages charged").click()
    expect(page.get_by_role("row", name=debtor.name)).to_contain_text("200")
    follow(page, "Metrics")
    enter(page, "Search", "shortfall")
    expect(page.locator("tbody tr").first).to_contain_text("shortfall")

    follow(page, "Accounts")
    enter(page, "Name", "short-lived")
    press(page, "Close")
    page.get_by_role("status").get_by_role("link", name="short-lived").click()
    follow(page, "Settings", "Account")
    press(page, "Erase account")
    enter(page, "Type short-lived to confirm", "short-lived")
    expect(page.get_by_text("short-lived is erased.")).to_be_visible()
