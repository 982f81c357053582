import shutil
from datetime import timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from pagemeter.billing.audit import audit
from tests.support.postgres import create_database
from tests.support.servers import Server, in_transaction
from tests.support.stripe import Stripe, deliver
from tests.support.topups import PAGE_CREDITS, spend

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if not program:
        pytest.skip("neither chromium nor google-chrome is on the PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open the console. A test fails on a script's error, a breach of policy, or another origin."""
    faults, contexts = [], []

    def visit(server, key=None, path="/", **device):
        contexts.append(
            browser.new_context(permissions=["clipboard-read", "clipboard-write"], **device)
        )
        page, ours = contexts[-1].new_page(), (server.url, "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on(
            "console",
            lambda m: "status of 4" in m.text or m.type != "error" or faults.append(m.text),
        )
        page.on(
            "request", lambda request: request.url.startswith(ours) or faults.append(request.url)
        )
        page.goto(server.url + path)
        if key:
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
        return page

    visit.faults = faults
    yield visit
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def shop(postgres):
    dsn = create_database(postgres)
    with (
        Stripe() as stripe,
        Server(database_url=dsn, price_per_page=PAGE_CREDITS, **stripe.settings) as server,
    ):
        server.stripe = stripe
        yield server
    assert not in_transaction(dsn, lambda tx: audit(tx, timedelta(minutes=1))).faults


@pytest.fixture
def debtor(shop):
    """It bought 1,000 credits, spent 800, and disputed the payment."""
    client = shop.account("0")
    client.payment = shop.stripe.buy(client, "1000")
    deliver(client, client.payment.complete())
    spend(client, 800)
    deliver(client, client.payment.dispute(1000))
    return client
