"""`pagemeter topup reconcile`, after Stripe has given up on its webhooks."""

import pytest

from tests.support.postgres import sql
from tests.support.servers import Server, pagemeter
from tests.support.stripe import KEY, LIVE_KEY, Stripe, deliver
from tests.support.topups import shown

pytestmark = pytest.mark.slow


@pytest.fixture
def stripe():
    with Stripe() as stand_in:
        yield stand_in


@pytest.fixture
def shop(dsn, stripe):
    with Server(database_url=dsn, **stripe.settings) as server:
        yield server


def reconcile(shop, *options, **settings):
    return pagemeter("topup", "reconcile", *options, **shop.settings | settings)


def test_it_books_what_no_webhook_reported(stripe, shop, buyer):
    refunded, paid, expired, _ = (stripe.buy(buyer, credits) for credits in (100, 200, 400, 800))
    deliver(buyer, refunded.complete()).raise_for_status()
    refunded.refund(30), paid.complete(), expired.expire()

    assert reconcile(shop, "--since=2999-01-01").stdout.startswith("Read 0 top-ups")
    done = reconcile(shop)
    assert (done.returncode, buyer.balance()) == (0, "270")
    assert done.stdout.splitlines() == [
        f"{expired.topup['id']} {buyer.name}: state expired",
        f"{paid.topup['id']} {buyer.name}: state paid",
        f"{refunded.topup['id']} {buyer.name}: refunded 0.30, taken_back 30",
        "Read 4 top-ups from Stripe, and changed 3.",
    ]
    assert reconcile(shop).stdout == "Read 3 top-ups from Stripe, and changed 0.\n"


def test_it_learns_an_unknown_mode_and_guesses_none(stripe, dsn, shop, buyer):
    payment = stripe.buy(buyer, 100)
    deliver(buyer, payment.complete()).raise_for_status()
    sql(dsn, "UPDATE topups SET mode = NULL", unguarded=True)

    lacking = reconcile(shop, stripe_key=LIVE_KEY)
    assert (lacking.returncode, buyer.balance()) == (1, "100")
    assert f"{payment.topup['id']} {buyer.name}: Stripe has no such payment" in lacking.stdout
    assert reconcile(shop).returncode == 0
    assert shown(buyer, payment, "mode") == ("test",)


def test_it_says_why_it_cannot_run(stripe, dsn, shop, buyer):
    stripe.buy(buyer, 100)
    stripe.is_down = True
    for done, words in [
        (reconcile(shop), "no_luck: No luck"),
        (reconcile(shop, "--since=soon"), "--since"),
        (pagemeter("topup", "reconcile", database_url=dsn), "Top-ups are off"),
    ]:
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert words in done.stderr
        assert KEY not in done.stderr
