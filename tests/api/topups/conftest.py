"""Two servers that take top-ups through Stripe's SDK, from a stand-in for Stripe."""

from datetime import timedelta

import pytest

from pagemeter.billing.audit import audit
from tests.support.postgres import create_database
from tests.support.servers import Server, in_transaction
from tests.support.stripe import Stripe, deliver
from tests.support.topups import PAGE_CREDITS, spend


@pytest.fixture(scope="session")
def stripe():
    with Stripe() as stand_in:
        stand_in.has_managed_payments = True
        yield stand_in


@pytest.fixture(scope="session")
def shop_dsn(postgres):
    return create_database(postgres)


@pytest.fixture(scope="session")
def shop(shop_dsn, stripe):
    configured = {"database_url": shop_dsn, "price_per_page": PAGE_CREDITS, **stripe.settings}
    with Server(**configured) as server:
        yield server
    assert not in_transaction(shop_dsn, lambda tx: audit(tx, timedelta(minutes=1))).faults


@pytest.fixture(scope="session")
def urls(shop):
    with Server(jobs=False, **shop.settings) as second:
        yield [shop.url, second.url]


@pytest.fixture(scope="session")
def send(shop):
    anonymous = shop.client()

    def send(*events, url=""):
        for body in events:
            answer = deliver(anonymous, body, url)
            assert answer.status_code == 204, answer.text

    return send


@pytest.fixture(scope="session")
def admin(shop):
    return shop.admin()


@pytest.fixture
def buyer(shop):
    return shop.account("0")


@pytest.fixture
def paid(stripe, buyer, send):
    """The buyer has paid $10 for 1,000 credits."""
    payment = stripe.buy(buyer, "1000")
    send(payment.complete())
    return payment


@pytest.fixture
def owing(paid, buyer, send):
    """The buyer spent 300 of them, and then disputed the payment."""
    spend(buyer, 300)
    send(paid.dispute(1000))
    return paid
