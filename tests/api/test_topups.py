"""Top-ups through two servers, Stripe's SDK and a stand-in for Stripe. A credit costs a cent."""

import json
import subprocess
import sys
import threading
from datetime import timedelta

import asyncpg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from pagemeter.billing.audit import audit
from pagemeter.billing.payments.reconcile import SUSPENSION_REASON
from pagemeter.settings import Settings
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database, sql
from tests.support.servers import Server, in_transaction, pagemeter, problem
from tests.support.stripe import KEY, WEBHOOK_SECRET, Payment, Stripe, deliver, event, sign

PAGE_CREDITS = 100


@pytest.fixture(scope="module")
def stripe():
    with Stripe() as stand_in:
        yield stand_in


@pytest.fixture(scope="module")
def shop_dsn(postgres):
    return create_database(postgres)


@pytest.fixture(scope="module")
def shop(shop_dsn, stripe):
    configured = {"database_url": shop_dsn, "price_per_page": PAGE_CREDITS, **stripe.settings}
    with Server(**configured) as server:
        yield server
    assert not in_transaction(shop_dsn, lambda tx: audit(tx, timedelta(minutes=1))).faults


@pytest.fixture(scope="module")
def urls(shop):
    with Server(jobs=False, **shop.settings) as second:
        yield [shop.url, second.url]


@pytest.fixture(scope="module")
def send(shop):
    anonymous = shop.client()

    def send(*events, url=""):
        for body in events:
            answer = deliver(anonymous, body, url)
            assert answer.status_code == 204, answer.text

    return send


@pytest.fixture(scope="module")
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


def spend(client, credits):
    client.ocr(build_pdf(credits // PAGE_CREDITS)).raise_for_status()


def shown(client, payment, *fields):
    topup = client.get(f"/topups/{payment.topup['id']}").raise_for_status().json()
    return tuple(topup[field] for field in fields)


def suspension(admin, client):
    account = admin.get(f"/admin/accounts/{client.name}").json()
    return account["suspended"], account["suspension_reason"]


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


def test_refunds_take_back_their_share_and_a_failed_one_restores_it(paid, buyer, send):
    for amount in (100, 50, 25, 5):
        send(paid.refund(amount))
    send(paid.fail_refund(0))
    assert buyer.movements() == [
        *(("adjustment", amount, "topup_reversed") for amount in ("-100", "-50", "-25", "-5")),
        ("adjustment", "100", "topup_restored"),
    ]
    assert shown(buyer, paid, "refunded", "taken_back", "shortfall") == ("0.80", "80", "0")


@pytest.mark.parametrize(
    ("status", "fields", "balance"),
    [
        ("under_review", {"evidence": {"uncategorized_text": "x" * 150_000}}, "0"),
        ("lost", {}, "0"),
        ("won", {}, "1000"),
        ("warning_needs_response", {}, "1000"),
        ("prevented", {"balance_transactions": []}, "1000"),
        ("prevented", {"balance_transactions": [{"amount": -1100}]}, "0"),
    ],
)
def test_a_dispute_takes_credits_while_it_holds_money(paid, buyer, send, status, fields, balance):
    send(paid.dispute(1100, status, **fields))
    assert (buyer.balance(), *shown(buyer, paid, "shortfall")) == (balance, "0")


def test_a_reversal_takes_the_topups_own_credits_before_a_promotion(paid, buyer, admin, send):
    promotion = {"amount": "500", "category": "promotional", "expires_at": "2999-01-01"}
    admin.post(f"/admin/accounts/{buyer.name}/credits", json=promotion).raise_for_status()
    for change in (lambda: paid.refund(400), paid.fail_refund, lambda: paid.refund(1000)):
        send(change())
    balance = buyer.get("/balance").json()
    assert (balance["balance"], balance["expiring"][0]["credits"]) == ("500", "500")


def test_a_slow_read_does_not_undo_a_later_one(stripe, paid, buyer, send, threads):
    was_read, may_reply = threading.Event(), threading.Event()

    def hold_first(path):
        if path.startswith("/v1/disputes") and not was_read.is_set():
            was_read.set()
            may_reply.wait(30)

    stripe.before_reply = hold_first
    slow = threads.submit(send, paid.dispute(1000))
    assert was_read.wait(30)
    send(paid.close_dispute("won"))
    may_reply.set()
    slow.result()
    assert (buyer.balance(), buyer.movements()) == ("1000", [])


def test_spent_credits_are_a_shortfall_and_suspend_the_account(owing, buyer, admin):
    assert shown(buyer, owing, "disputed", "taken_back", "shortfall") == ("10.00", "700", "300")
    assert suspension(admin, buyer) == (True, SUSPENSION_REASON)
    assert problem(buyer.ocr(build_pdf(1))) == (403, "account_suspended")
    found = admin.get("/admin/topups", params={"account": buyer.name, "shortfall": True}).json()
    assert [topup["id"] for topup in found["topups"]] == [owing.topup["id"]]


def test_a_dispute_that_is_won_ends_the_shortfall(owing, buyer, admin, send):
    send(owing.close_dispute("won"))
    assert (buyer.balance(), *shown(buyer, owing, "taken_back", "shortfall")) == ("700", "0", "0")
    assert suspension(admin, buyer) == (False, None)


def test_later_topups_pay_the_shortfall_first(stripe, owing, buyer, admin, send):
    send(stripe.buy(buyer, "100").complete())
    assert (buyer.balance(), *shown(buyer, owing, "shortfall")) == ("0", "200")
    assert suspension(admin, buyer)[0]
    send(stripe.buy(buyer, "500").complete())
    assert (buyer.balance(), *shown(buyer, owing, "shortfall")) == ("300", "0")
    spend(buyer, 100)


def test_the_operators_own_decisions_stand(stripe, owing, buyer, admin, send):
    account = f"/admin/accounts/{buyer.name}"
    admin.patch(account, json={"suspended": False}).raise_for_status()
    send(owing.close_dispute("lost"))
    assert suspension(admin, buyer) == (False, None)
    admin.patch(account, json={"suspended": True, "suspension_reason": "abuse"}).raise_for_status()
    send(stripe.buy(buyer, "500").complete())
    assert (buyer.balance(), suspension(admin, buyer)) == ("200", (True, "abuse"))


def test_a_waived_shortfall_is_neither_collected_nor_restored(stripe, owing, buyer, admin, send):
    waive = f"/admin/topups/{owing.topup['id']}/waive"
    assert problem(buyer.post(waive)) == (403, "forbidden")
    assert [admin.post(waive).json()["waived"] for _ in range(2)] == ["300", "300"]
    assert suspension(admin, buyer) == (False, None)
    send(stripe.buy(buyer, "100").complete(), owing.close_dispute("lost"))
    assert buyer.balance() == "100"
    send(owing.close_dispute("won"))
    assert buyer.balance() == "800"
    assert problem(admin.post(waive)) == (409, "conflict")


def test_events_for_an_erased_account_are_booked_and_bring_nothing_back(
    stripe, shop, shop_dsn, owing, buyer, admin, send
):
    late = stripe.buy(buyer, "500")
    admin.delete(f"/admin/accounts/{buyer.name}").raise_for_status()
    send(late.complete(), owing.close_dispute("won"), late.refund(500), owing.refund(1000))
    newest = admin.get("/admin/topups", params={"limit": 1}).json()["topups"][0]
    assert (newest["account"][:7], newest["taken_back"]) == ("erased:", "500")
    assert shop.events(event="topup_paid_after_erasure", topup_id=late.topup["id"])
    assert not in_transaction(shop_dsn, lambda tx: audit(tx, timedelta(minutes=1))).faults


def test_an_outage_of_stripe_is_retried_and_logs_no_key(stripe, shop, buyer, send):
    completed = stripe.buy(buyer, "1000").complete()
    stripe.is_down = True
    answers = [deliver(buyer, completed), buyer.post("/topups", json={"credits": "500"})]
    stripe.is_down = False
    assert [problem(answer) for answer in answers] == [(503, "unavailable")] * 2
    send(completed)
    assert (buyer.balance(), len(buyer.get("/topups").json()["topups"])) == ("1000", 1)
    assert "stripe: APIError 500" in shop.logged
    assert KEY not in shop.logged
    assert WEBHOOK_SECRET not in shop.logged


@pytest.mark.parametrize("credits", ["0", "-5", "49", "100000000", "9" * 15, 1.5, None])
def test_a_bad_amount_is_refused(buyer, credits):
    answer = buyer.post("/topups", json={"credits": credits})
    assert problem(answer) == (400, "invalid_request")
    assert answer.json()["detail"].startswith("credits: ")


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


CHANGES = st.one_of(
    st.tuples(st.just("refund"), st.integers(1, 600)),
    st.tuples(st.just("fail_refund"), st.integers(0, 5)),
    st.tuples(st.just("dispute"), st.integers(1, 1100)),
    st.tuples(st.just("close_dispute"), st.sampled_from(["won", "lost"])),
    st.tuples(st.just("spend"), st.sampled_from([300, 900])),
)


@settings(max_examples=25)
@given(changes=st.lists(CHANGES, min_size=2, max_size=6), data=st.data())
def test_the_order_and_number_of_events_make_no_difference(
    stripe, shop, admin, send, urls, changes, data
):
    """Events are late, repeated or reordered, and the buyer spends what it can in between."""
    buyer = shop.account("0")
    payment = stripe.buy(buyer, "999.5")  # for $10, so that shares are rounded
    events, spent = [payment.complete()], 0
    for change, value in changes:
        if change == "spend":
            spent += value * buyer.ocr(build_pdf(value // PAGE_CREDITS)).is_success
        elif change == "fail_refund" and payment.refunds:
            events.append(payment.fail_refund(value % len(payment.refunds)))
        elif change in ("refund", "dispute") or (change == "close_dispute" and payment.disputes):
            events.append(getattr(payment, change)(value))
        for index in data.draw(st.lists(st.integers(0, len(events) - 1), max_size=2)):
            send(events[index], url=data.draw(st.sampled_from(urls)))
    send(*(events[index] for index in data.draw(st.permutations(range(len(events))))))

    disputed = sum(dispute["amount"] for dispute in payment.disputes if dispute["status"] != "won")
    left = 999.5 - 999_500 * min(payment.refunded + disputed, 1000) // 1000 / 1000 - spent
    assert float(buyer.balance()) == pytest.approx(max(left, 0), abs=1e-6)
    assert float(*shown(buyer, payment, "shortfall")) == pytest.approx(max(-left, 0), abs=1e-6)
    assert suspension(admin, buyer)[0] == (left < 0)
    assert len(buyer.entries(kind="grant")) == 1


SECOND_GRANT = """
    WITH entry AS (INSERT INTO ledger_entries (account_id, kind, amount_millicredits)
                   SELECT account_id, 'grant', millicredits FROM topups WHERE id = $1 RETURNING *)
    INSERT INTO topup_entries SELECT account_id, id, $1 FROM entry"""
CHANGE = "UPDATE topups SET {} WHERE id = $1"


def test_postgres_guards_a_topup(stripe, shop_dsn, paid, buyer):
    unpaid = stripe.buy(buyer, "100")
    for payment, statement, rule in [
        (paid, SECOND_GRANT, "has one grant"),
        (unpaid, SECOND_GRANT, "has one grant"),
        (unpaid, CHANGE.format("state = 'paid', payment_intent = 'pi'"), "has one grant"),
        (unpaid, CHANGE.format(f"payment_intent = '{paid.intent['id']}'"), "payment_intent_key"),
        (unpaid, CHANGE.format("millicredits = 5"), "keeps its terms"),
        (paid, CHANGE.format("state = 'open'"), "keeps its payment"),
        (paid, CHANGE.format("refunded_amount = 1"), "reversal_is_accounted_for"),
        (paid, CHANGE.format("refunded_amount = 1, taken_millicredits = 1000"), "taken back"),
        (paid, "DELETE FROM topup_entries WHERE topup_id = $1", "append-only"),
    ]:
        with pytest.raises(asyncpg.IntegrityConstraintViolationError, match=rule):
            sql(shop_dsn, statement, payment.topup["id"])
    assert buyer.balance() == "1000"


@pytest.mark.parametrize(
    ("corruption", "fault"),
    [
        ("DELETE FROM topup_entries", "it is paid, but its entries"),
        ("UPDATE topups SET millicredits = 1", "it is paid, but its entries"),
        ("UPDATE topups SET state = 'open'", "it is open, but its entries"),
        ("UPDATE topups SET shortfall_millicredits = 1", "does not match its refunds"),
    ],
)
def test_the_audit_names_a_corrupt_topup(shop_dsn, paid, corruption, fault):
    async def corrupt_and_audit(tx):
        await tx.exec_driver_sql("SET LOCAL session_replication_role = replica")
        await tx.exec_driver_sql("ALTER TABLE topups DROP CONSTRAINT reversal_is_accounted_for")
        await tx.exec_driver_sql(corruption)
        report = await audit(tx, timedelta(minutes=1))
        await tx.rollback()
        return report

    assert fault in "\n".join(in_transaction(shop_dsn, corrupt_and_audit).faults)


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
