"""Starting a top-up, and crediting its payment."""

import json
import subprocess
import sys

import pytest
from pydantic import ValidationError

from pagemeter.settings import Settings
from tests.support.servers import eventually, pagemeter, problem
from tests.support.stripe import KEY, WEBHOOK_SECRET, Payment, deliver, event, sign
from tests.support.topups import shown


def test_a_payment_is_credited_when_stripe_reports_it(stripe, shop, buyer, send):
    payment = stripe.buy(buyer, "1234.5")
    assert shown(buyer, payment, "state", "amount", "currency") == ("open", "12.35", "usd")
    assert payment.session["amount_total"] == 1235
    assert payment.form["success_url"] == f"{shop.url}/#billing"
    completed = payment.complete()
    assert (shown(buyer, payment, "state"), buyer.balance()) == (("open",), "0")
    send(completed)
    assert shown(buyer, payment, "state", "payment_intent") == ("paid", payment.intent["id"])
    [entry] = buyer.entries()
    assert (entry["kind"], entry["amount"], entry["reason"]) == ("grant", "1234.5", "topup")


def test_one_payment_reported_many_times_at_once_is_credited_once(
    stripe, buyer, send, urls, threads
):
    payment = stripe.buy(buyer, "1000")
    events = [payment.complete(), payment.complete(kind="async_payment_succeeded")] * 6
    list(threads.map(lambda n: send(events[n], url=urls[n // 2 % 2]), range(len(events))))
    assert [entry["amount"] for entry in buyer.entries()] == ["1000"]


def test_only_a_fresh_signature_of_these_bytes_is_accepted(stripe, buyer):
    body = stripe.buy(buyer, "1000").complete()
    for content, headers in [
        (body, {}),
        (body, {"Stripe-Signature": "t=1"}),
        (body, {"Stripe-Signature": b"t=1,v1=\xff"}),
        (body, sign(body, secret="whsec_other")),
        (body, sign(body, age=301)),
        (body + b" ", sign(body)),
        (b"\xff", sign(b"\xff")),
        (b"[]", sign(b"[]")),
        (body + b" " * 2**20, sign(body + b" " * 2**20)),
    ]:
        answer = buyer.post("/webhooks/stripe", content=content, headers=headers)
        assert problem(answer) == (400, "invalid_request")
    assert buyer.balance() == "0"


def test_an_event_is_not_believed_over_the_payment(stripe, buyer, send):
    payment = stripe.buy(buyer, "1000")
    send(event("checkout.session.completed", payment.session | {"payment_status": "paid"}))
    assert buyer.balance() == "0"


@pytest.mark.parametrize(
    ("session", "state", "balance"),
    [
        ({"amount_total": 5000}, "paid", "1000"),
        ({"amount_total": 999}, "uncredited", "0"),
        ({"currency": "huf"}, "uncredited", "0"),
    ],
)
def test_only_the_recorded_credits_are_granted(stripe, buyer, send, session, state, balance):
    payment = stripe.buy(buyer, "1000")
    payment.session |= session
    send(payment.complete())
    assert (*shown(buyer, payment, "state"), buyer.balance()) == (state, balance)


def test_slow_failed_and_expired_payments(stripe, buyer, send):
    slow, failed, expired = (stripe.buy(buyer, credits) for credits in (100, 200, 400))
    send(slow.complete("processing"), failed.complete("processing"), expired.expire())
    assert (shown(buyer, slow, "state"), buyer.balance()) == (("processing",), "0")
    send(slow.complete(kind="async_payment_succeeded"))
    send(failed.complete("requires_payment_method", "async_payment_failed"))
    states = [topup["state"] for topup in buyer.get("/topups").json()["topups"]]
    assert (states, buyer.balance()) == (["expired", "failed", "paid"], "100")


def test_other_sales_and_other_events_are_ignored(stripe, paid, buyer, send):
    other = Payment(paid.form)
    stripe.payments[other.session["id"]] = other
    send(other.complete(), other.refund(100), event("balance.available", {"object": "balance"}))
    send(event("charge.refunded", {"id": "ch_1", "payment_intent": "pi_without_checkout"}))
    assert len(buyer.entries()) == 1


def test_an_outage_of_stripe_is_retried_and_logs_no_key(stripe, shop, buyer, send):
    completed = stripe.buy(buyer, "1000").complete()
    stripe.is_down = True
    answers = [deliver(buyer, completed), buyer.post("/topups", json={"credits": "500"})]
    stripe.is_down = False
    assert [problem(answer) for answer in answers] == [(503, "unavailable")] * 2
    send(completed)
    assert (buyer.balance(), len(buyer.get("/topups").json()["topups"])) == ("1000", 1)
    assert "stripe: APIError 500 no_luck: No luck for '[key] or [key] here" in shop.logged
    assert KEY not in shop.logged
    assert WEBHOOK_SECRET not in shop.logged


@pytest.mark.parametrize("credits", ["0", "-5", "49", "100000000", "9" * 15, 1.5, None])
def test_a_bad_amount_is_refused(buyer, credits):
    answer = buyer.post("/topups", json={"credits": credits})
    assert problem(answer) == (400, "invalid_request")
    assert answer.json()["detail"].startswith("credits: ")


def test_a_price_that_stripe_refuses_is_logged_with_its_reason(shop, buyer):
    buyer.post("/topups", json={"credits": "1"})
    [refusal] = eventually(lambda: shop.events(account=buyer.name, status=400))
    assert refusal["cause"].startswith("stripe: InvalidRequestError 400 amount_too_small: The ")


@pytest.mark.parametrize(
    ("refusal", "told"),
    [
        ("It must add up to at least $0.50 usd", "buy at least 50, since Stripe takes no payment"),
        ("It must be at least US$1,000.00 USD.", "buy at least 100,000, since"),
        ("It must convert to at least 30 pence. $0.01 is about £0.01.", "at least 30 pence, the"),
        ("Too small", "about US$0.50"),
    ],
)
def test_a_purchase_that_is_too_small_names_the_minimum(stripe, buyer, monkeypatch, refusal, told):
    monkeypatch.setattr(stripe, "too_small", refusal)
    assert told in buyer.post("/topups", json={"credits": "1"}).json()["detail"]


def test_unpaid_topups_are_limited_paged_and_private(stripe, shop, buyer):
    ids = [stripe.buy(buyer, "100").topup["id"] for _ in range(20)][::-1]
    assert problem(buyer.post("/topups", json={"credits": "100"})) == (429, "too_many_requests")
    first = buyer.get("/topups", params={"limit": 15}).json()
    second = buyer.get("/topups", params={"cursor": first["next"]}).json()
    assert [topup["id"] for topup in first["topups"] + second["topups"]] == ids
    assert second["next"] is None
    stranger = shop.account()
    assert stranger.get("/topups").json()["topups"] == []
    assert problem(stranger.get(f"/topups/{ids[0]}")) == (404, "not_found")


@pytest.mark.slow
def test_the_commands(shop, shop_dsn, owing, buyer):
    customer = {"url": shop.url, "api_key": buyer.key}
    bought = pagemeter("topup", "buy", "250", **customer)
    assert bought.stdout.startswith("Pay 2.50 USD for 250 credits at:\nhttps://checkout.invalid/")
    history = pagemeter("topup", "history", "--limit=1", "--json", **customer)
    [newest] = json.loads(history.stdout)
    assert newest["credits"] == "250"
    assert f"--cursor {newest['id']}" in history.stderr
    listed = pagemeter("topup", "list", buyer.name, "--shortfall", database_url=shop_dsn)
    [_, row] = listed.stdout.splitlines()
    assert row.split()[:3] == [owing.topup["id"], buyer.name, "paid"]
    waived = pagemeter("topup", "waive", owing.topup["id"], database_url=shop_dsn)
    assert waived.stdout == f"300 credits are written off for {buyer.name}.\n"


@pytest.mark.slow
def test_topups_are_off_by_default(client):
    assert problem(client.post("/topups", json={"credits": "100"})) == (404, "not_found")
    assert problem(deliver(client, event("checkout.session.completed", {}))) == (404, "not_found")
    check = "import sys, pagemeter.server.wiring, pagemeter.api.app; exit('stripe' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"stripe_webhook_secret": None}, "also need PAGEMETER_STRIPE_WEBHOOK_SECRET"),
        ({"stripe_key": "pk_test_1"}, "must start with sk_ or rk_"),
        ({"stripe_webhook_secret": "whsec_1\n"}, "have no spaces"),
        ({"stripe_currency": "KWD"}, "KWD is not supported"),
        ({"stripe_credit_price": "0"}, "greater than 0"),
    ],
)
def test_bad_settings_are_refused(stripe, change, message):
    with pytest.raises(ValidationError, match=message):
        Settings(**stripe.settings | change)
