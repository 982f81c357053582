"""Billing, Usage, the ledger and the operator's screens."""

import re
import secrets
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.fixtures.pdf import build_pdf
from tests.support.console import enter, follow, lose_answer, press
from tests.support.lines import Books, call
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually
from tests.support.stripe import Stripe, deliver
from tests.webhooks.test_sender import listening

pytestmark = pytest.mark.slow


@pytest.fixture
def admin(server):
    return server.admin()


@pytest.fixture
def account_page(visit, server, admin, client):
    return lambda section: visit(server, admin.key, f"/#accounts/{client.name}/{section}")


def test_credits_are_added_once_after_a_lost_answer(visit, account_page, client):
    page = account_page("credits")
    page.route("**/credits", lose_answer, times=1)
    enter(page, "Amount", "1,000")
    expect(page.get_by_role("alert")).to_contain_text("will not be added twice")
    page.reload()
    enter(page, "Amount", "1000")
    press(page, "The same: add nothing")
    expect(page.get_by_text("Already applied")).to_be_visible()
    assert client.balance() == "2000"
    enter(page, "Amount", "1 000")
    expect(page.get_by_text("The balance is 3,000.")).to_be_visible()
    visit.faults[:] = [fault for fault in visit.faults if "ERR_FAILED" not in fault]

    for outcome in ("The balance is 3,005.", "Already applied: +5 credits"):
        page.get_by_label("Reference").fill("pi_1")
        enter(page, "Amount", "5")
        expect(page.get_by_text(outcome)).to_be_visible()

    minus = "\N{MINUS SIGN}900"
    for typed, hint in [("1,5", "not an amount"), ("0,500", "“0,500”"), (minus, "take credits")]:
        enter(page, "Amount", typed)
        expect(page.get_by_role("alert")).to_contain_text(hint)
    page.get_by_label("Type of entry").select_option("adjustment")
    enter(page, "Amount", minus)
    expect(page.get_by_text("The balance is 2,105.")).to_be_visible()


@pytest.mark.parametrize("reference", ["", "wire 2"])
def test_another_payment_of_a_lost_answers_amount_is_added(visit, account_page, client, reference):
    page = account_page("credits")
    page.route("**/credits", lose_answer, times=1)
    page.get_by_label("Note, which the customer sees").fill("March")
    enter(page, "Amount", "50")
    expect(page.get_by_role("alert")).to_contain_text("will not be added twice")
    page.get_by_label("Reference").fill(reference)
    enter(page, "Amount", "50")
    expect(page.get_by_role("dialog")).to_contain_text("“March” of +50 credits was applied")
    press(page, "Close")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was added")
    press(page, "Add credits")
    press(page, "Another one: add it too")
    expect(page.get_by_text("The balance is 1,100.")).to_be_visible()

    page.route("**/credits", lambda route: route.abort(), times=1)  # This one never arrives.
    enter(page, "Amount", "50")
    expect(page.get_by_role("alert")).to_contain_text("will not be added twice")
    press(page, "Add credits")
    expect(page.get_by_text("The balance is 1,150.")).to_be_visible()
    assert client.balance() == "1150"
    visit.faults[:] = [fault for fault in visit.faults if "ERR_FAILED" not in fault]


def test_two_tabs_keep_each_others_settings_and_the_secret(account_page, admin, client):
    home = f"/admin/accounts/{client.name}"
    page = account_page("settings")
    expect(page.get_by_label("Webhook URL")).to_be_empty()
    with listening() as receiver:
        elsewhere = admin.patch(home, json={"price_per_page": "2", "webhook_url": receiver.url})
        enter(page, "Requests at once", "3")
        expect(page.get_by_label("Price of a page")).to_have_value("2")
        press(page, "Save URL")
        press(page, "Send a test event")
        expect(page.get_by_text(f"The test event was delivered to {receiver.url}.")).to_be_visible()
    expected = elsewhere.json() | {"concurrency": 3}
    assert admin.get(home).json() == expected

    enter(page, "Webhook URL", "")
    expect(page.get_by_role("dialog")).to_contain_text("Its secret is destroyed")
    assert admin.get(home).json() == expected
    press(page, "Remove URL and secret")
    expect(page.get_by_text("No events are sent")).to_be_visible()
    assert admin.get(home).json()["webhook_secret"] is None


def test_a_new_account_keeps_its_key_in_view_and_back_keeps_the_search(visit, server, admin):
    page, name = visit(server, admin.key, "/#accounts"), secrets.token_hex(50)
    enter(page, "Name", "Acme Corp")
    expect(page.get_by_role("alert")).to_contain_text("Try “Acme-Corp”")
    page.get_by_label("Opening credits").fill("1,000")
    enter(page, "Name", name)
    key = page.locator(".secret").inner_text()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert server.client(key).balance() == "1000"
    press(page, "Close")

    page.get_by_label("Search").fill(name[40:60])
    expect(page.locator("tbody tr")).to_have_count(1)
    for width in (1280, 800, 360):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("table").get_by_role("link", name=name).click()
    press(page, "Suspend")
    press(page, "Suspend account")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value(name[40:60])
    expect(page.locator("tbody tr")).to_contain_text(["Suspended"])


def test_usage_has_the_ledgers_day_and_the_ledger_takes_the_id_it_shows(visit, server, client):
    zone = "Pacific/Pago_Pago"
    client.ocr(scripted(build_pdf(3), unread=[2]))
    evening = (datetime.now(UTC) - timedelta(days=2)).replace(hour=5)
    move = "UPDATE ledger_entries SET created_at = $1 WHERE charge_id = $2"
    sql(server.settings["database_url"], move, evening, client.charged(), unguarded=True)
    local = evening.astimezone(ZoneInfo(zone))
    day = f"{local:%b} {local.day}"

    page = visit(server, client.key, "/#usage", timezone_id=zone, locale="en-US")
    expect(page.get_by_role("img", name=f"{day}: 2 pages read, 13 spent")).to_be_visible()
    enter(page, "Charge", page.locator("tbody button").first.inner_text())
    expect(page.locator("tbody tr")).to_have_text([re.compile(f"^{day},")] * 2)


def test_a_key_is_made_found_and_given_another_budget(account_page, admin):
    page = account_page("keys")
    page.get_by_label("Budget").fill("1,500")
    page.get_by_label("Period").select_option("month")
    enter(page, "Name", "Scanner")
    key = page.locator(".secret").inner_text()
    press(page, "Close")
    follow(page, "Keys")
    enter(page, "Search", key)
    expect(page.locator("tbody tr")).to_have_text([re.compile("Scanner.*0 of 1,500 a month")])
    assert page.url.endswith(f"search={key[:13]}")
    press(page, f"Edit {key[:13]}")
    enter(page, "Budget, a month", "20")
    expect(page.get_by_text("0 of 20 a month")).to_be_visible()

    press(page, "New admin key")
    page.get_by_role("dialog").get_by_label("Name").fill("On call")
    press(page, "Create admin key")
    made = admin.get(f"/admin/keys/{page.locator('.secret').inner_text()[:13]}").json()
    assert (made["name"], made["account"]) == ("On call", None)


def test_a_receipt_is_credited_back_and_shows_in_the_month(visit, server, admin, client):
    client.ocr(build_pdf(2))
    page = visit(server, admin.key, f"/#receipts?id={client.charged()[:8]}")
    press(page, f"Charge {client.charged()}")
    press(page, "Credit 13 back")
    expect(page.get_by_text("13 credits were credited back.")).to_be_visible()
    page.goto(f"{server.url}/#month?search={client.name}")
    expect(page.locator("td[data-label=Adjusted]")).to_have_text("+13")
    page.get_by_role("link", name=client.name).click()
    expect(page.get_by_role("heading", name="Statement")).to_be_visible()
    expect(page.locator(".sums")).to_contain_text("Closing balance1,000")

    client.ocr(build_pdf(1))
    page = visit(server, client.key, "/#billing")
    expect(page.locator(".sums")).to_contain_text("Spent 6.5 credits on 1 page")
    page.get_by_role("link", name=client.key[:13]).click()
    expect(page.locator(".figures")).to_contain_text("Spent in 30 days6.5")
    expect(page.get_by_role("img", name="6.5 spent, 0 refunded, 13 credited back")).to_be_visible()
    expect(page.locator("td[data-label=Amount]")).to_have_text(
        [re.compile("6.5"), "+13", re.compile("13")]
    )


def test_a_model_has_an_own_price_a_line_and_a_margin(visit, account_page, server, admin, client):
    page = account_page("settings")
    page.get_by_label("Added for a model").fill("15")
    press(page, "Save terms")
    expect(page.get_by_text("Saved.")).to_be_visible()
    books, model = Books(server, client), f"<b>{client.name}"
    charge = books.settle(books.open(3, model), model=1)
    books.record(call(charge, "0.004", model=model), call(charge, None, "failed", model))

    page.goto(f"{server.url}/#month?search={client.name}")
    expect(page.locator("td[data-label='Earned by models']")).to_have_text("15")
    expect(page.locator("td[data-label='Cost of models']")).to_have_text("$0.004")
    expect(page.get_by_role("row", name=model)).to_contain_text("115$0.004")
    expect(page.get_by_text(f"{model} leaves out 1 call")).to_be_visible()
    page.goto(f"{server.url}/#receipts?id={charge}")
    press(page, f"Charge {charge}")
    expect(page.locator("dialog td[data-label=Cost]")).to_have_text("$0.004")

    page = visit(server, client.key, "/#usage")
    expect(page.get_by_role("row", name=f"Model: {model}")).to_contain_text("115")
    page.get_by_role("button", name=f"Charge {charge}").first.click()
    expect(page.get_by_text("30 credits for 2 pages that did not use the model.")).to_be_visible()


def test_a_failed_delivery_is_shown(visit, server, admin, client):
    with listening() as receiver:
        receiver.statuses = [503] * 1000
        admin.patch(f"/admin/accounts/{client.name}", json={"webhook_url": receiver.url})
        client.ocr(build_pdf(3, count=2))
        eventually(lambda: client.name in admin.get("/admin/webhook-failures").text)
        page = visit(server, admin.key, "/#webhooks")
        expect(page.get_by_role("row", name=client.name)).to_contain_text("The answer was 503")
        admin.delete(f"/admin/accounts/{client.name}")


def test_a_customer_buys_credits(visit, dsn):
    with Stripe() as stripe, Server(database_url=dsn, **stripe.settings) as shop:
        client = shop.account("0", monthly_credits="50")
        page = visit(shop, client.key, "/#billing")
        expect(page.get_by_text("A credit costs $0.01.")).to_be_visible()
        expect(page.locator("td[data-label='Credits left']")).to_have_text("50")
        page.route("https://checkout.invalid/*", lambda route: route.fulfill(body="Pay"))
        enter(page, "Credits to buy", "1,000")
        page.wait_for_url("https://checkout.invalid/*")
        [payment] = stripe.payments.values()
        page.goto(payment.form["success_url"])
        expect(page.get_by_role("row", name="$10.00")).to_contain_text("Not paid yet")

        deliver(shop.client(), payment.complete())
        expect(page.get_by_role("banner")).to_contain_text("1,050 credits")
        expect(page.locator(".sums")).to_contain_text("Closing balance1,050")
        expect(page.get_by_text("Test mode")).to_contain_text("has 1,000 test credits")
        expect(page.get_by_role("row", name="$10.00")).to_contain_text("Test payment")
        page.close()
        page = visit(shop, shop.admin().key)
        expect(page.get_by_text("Stripe is in test mode")).to_be_visible()
        page.close()
    visit.faults.remove(payment.session["url"])
