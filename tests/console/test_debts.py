"""A disputed payment whose credits were spent, as the operator and the customer see it."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.console import enter, follow, press
from tests.support.stripe import deliver
from tests.support.topups import shown, spend

pytestmark = pytest.mark.slow


@pytest.fixture
def page(visit, shop, debtor):
    return visit(shop, shop.admin().key, f"/#accounts/{debtor.name}")


def buy(shop, client, credits):
    payment = shop.stripe.buy(client, credits)
    deliver(client, payment.complete()).raise_for_status()
    return payment


def test_a_recorded_wire_settles_the_debt_and_the_next_topup_is_whole(shop, page, debtor):
    row = page.get_by_role("row", name=debtor.payment.intent["id"])
    expect(row).to_contain_text(re.compile(r"800 credits owed.*\$8.00.*\$10.00 disputed"))
    page.get_by_label("Type of entry").select_option("promotional")
    enter(page, "Amount", "50")
    expect(page.get_by_text("still owes 800, which promotional credits do not pay")).to_be_visible()

    press(page, "Record a payment")
    enter(page, "Credits paid for", "300")
    expect(page.get_by_text("The balance is 50. It still owes 500.")).to_be_visible()
    expect(page.get_by_role("heading", name="Owes 500 credits")).to_be_visible()
    press(page, "Record a payment")
    press(page, "Record payment")
    expect(page.get_by_text("The debt of 500 is paid, and the account is active.")).to_be_visible()
    expect(page.get_by_role("button", name="Suspend")).to_be_visible()
    expect(row).to_have_count(0)

    buy(shop, debtor, "1000")
    assert debtor.balance() == "1050"
    deliver(debtor, debtor.payment.close_dispute("won"))  # So it has paid twice.
    assert debtor.balance() == "2050"


def test_a_debt_is_found_and_waived(shop, page, debtor):
    follow(page, "Accounts")
    expect(page.get_by_role("row", name=debtor.name)).to_contain_text("Owes 800")
    follow(page, "Top-ups")
    page.get_by_label("Debt").select_option("true")
    page.get_by_role("row", name=debtor.name).get_by_role("button", name="Waive").click()
    press(page, "Waive 800 credits")
    expect(page.get_by_text(f"Waived 800 credits for {debtor.name}.")).to_be_visible()
    expect(page.get_by_role("row", name=debtor.name)).to_have_count(0)
    buy(shop, debtor, "1000")
    assert (debtor.balance(), *shown(debtor, debtor.payment, "waived")) == ("1000", "800")
    spend(debtor, 100)


def test_a_resumed_accounts_debt_stays_in_view_of_both(visit, shop, page, debtor):
    press(page, "Resume")
    expect(page.get_by_role("dialog")).to_contain_text("It still owes 800 credits")
    assert debtor.get("/balance").json()["suspended"]
    press(page, "Resume, and keep the debt")
    expect(page.get_by_role("button", name="Suspend")).to_be_visible()
    expect(page.get_by_role("heading", name="Owes 800 credits")).to_be_visible()

    own = visit(shop, debtor.key, "/#billing")
    expect(own.get_by_text("This account owes 800 credits")).to_be_visible()
    expect(own.get_by_text("The first 800 credits that you buy pay what is owed")).to_be_visible()
    buy(shop, debtor, "1000")
    follow(own, "Usage")
    expect(own.get_by_role("banner")).to_contain_text("200 credits")
    expect(own.get_by_text("owes")).to_have_count(0)


def test_every_screen_tells_the_customer_what_ends_the_suspension(visit, shop, debtor):
    page = visit(shop, debtor.key, f"/#result/{debtor.charged()}")
    alert = page.get_by_role("alert").first
    told = re.compile("suspended.*owes 800 credits.*To end the suspension, buy at least 800")
    expect(alert).to_contain_text(told)
    tabs = page.locator("header nav a[href^='#']").all_inner_texts()
    assert len(tabs) >= 4
    for tab in tabs:
        follow(page, tab)
        expect(alert).to_contain_text(told)

    limited = shop.admin().post(f"/admin/accounts/{debtor.name}/keys", json={"role": "restricted"})
    limited_page = visit(shop, limited.json()["api_key"])
    expect(limited_page.get_by_role("alert")).to_contain_text(re.compile("suspended.*its owner"))

    secret = {"suspended": True, "suspension_reason": "Looks like fraud"}
    shop.admin().patch(f"/admin/accounts/{debtor.name}", json=secret)
    follow(page, "Billing")
    expect(alert).to_contain_text(re.compile("Only the operator can resume it.*also owes 800"))
    expect(page.locator("body")).not_to_contain_text("fraud")
    enter(page, "Credits to buy", "10")
    expect(
        page.get_by_text("at least 50, since Stripe takes no payment below 0.50")
    ).to_be_visible()
