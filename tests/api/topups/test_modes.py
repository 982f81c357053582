"""Credits that were bought with test keys, and the switch to live ones."""

from datetime import timedelta

import pytest

from pagemeter.billing.audit import audit
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually, in_transaction
from tests.support.stripe import LIVE_KEY, deliver
from tests.support.topups import PAGE_CREDITS, shown, spend, suspension


@pytest.fixture(scope="module")
def rehearsal(postgres, stripe):
    """It has test keys, and a database of its own."""
    settings = {"database_url": create_database(postgres), "price_per_page": PAGE_CREDITS}
    with Server(**settings, **stripe.settings) as server:
        yield server
    assert not in_transaction(settings["database_url"], lambda tx: audit(tx, timedelta(1))).faults


def going_live(rehearsal):
    return Server(jobs=False, lease_seconds=3, **rehearsal.settings | {"stripe_key": LIVE_KEY})


def pay(stripe, client, credits):
    payment = stripe.buy(client, credits)
    deliver(client, payment.complete()).raise_for_status()
    return payment


def test_test_credits_are_marked(stripe, rehearsal):
    buyer = rehearsal.account("50")
    payment = pay(stripe, buyer, "1000")
    spend(buyer, 100)
    balance = buyer.get("/balance").json()
    assert (balance["payment_mode"], balance["test_credits"]) == ("test", "950")
    assert shown(buyer, payment, "mode", "credits_expired_at") == ("test", None)
    assert rehearsal.admin().get("/admin/topups").json()["payment_mode"] == "test"
    assert "Stripe is in test mode" in rehearsal.logged


def test_live_keys_end_the_test_credits_and_their_debts(stripe, rehearsal, gate):
    buyer, debtor, admin = rehearsal.account("0"), rehearsal.account("0"), rehearsal.admin()
    bought, unpaid = pay(stripe, buyer, "1000"), stripe.buy(buyer, "500")
    admin.post(f"/admin/accounts/{buyer.name}/credits", json={"amount": "50"})
    job_id = buyer.submit(scripted(build_pdf(3), gate=gate))
    disputed = pay(stripe, debtor, "100")
    spend(debtor, 100)
    deliver(debtor, disputed.dispute(100)).raise_for_status()

    with going_live(rehearsal) as server:
        live = server.client(buyer.key)
        assert live.movements()[-1] == ("expiry", "-700", "test_credits")
        assert shown(live, bought, "credits_expired_at") != (None,)
        assert shown(debtor, disputed, "shortfall", "waived") == ("0", "100")
        assert suspension(admin, debtor) == (False, None)

        live.delete(f"/jobs/{job_id}").raise_for_status()
        deliver(live, unpaid.complete()).raise_for_status()
        deliver(buyer, bought.refund(1000)).raise_for_status()
        assert live.balance() == "50"

        # A server that still has the test keys credits a payment, but not for long.
        deliver(buyer, unpaid.complete()).raise_for_status()
        eventually(lambda: live.movements()[-1] == ("expiry", "-500", "test_credits"))

        assert shown(live, pay(stripe, live, "200"), "mode") == ("live",)
        balance = live.get("/balance").json()
        assert (balance["balance"], balance["payment_mode"]) == ("250", "live")
        assert "test_credits" not in balance
