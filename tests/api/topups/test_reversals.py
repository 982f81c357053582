"""Refunds, disputes, and the shortfalls that they leave."""

import threading
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemeter.billing.audit import audit
from pagemeter.billing.payments.reconcile import SUSPENSION_REASON
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import in_transaction, problem
from tests.support.topups import PAGE_CREDITS, shown, spend, suspension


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


def test_the_metrics_show_what_is_owed(paid, buyer, admin, send):
    before = admin.metric("shortfall_credits")
    spend(buyer, 300)
    send(paid.dispute(1000))
    assert admin.metric("shortfall_credits") == before + 300


def test_both_sides_see_what_is_owed_and_what_ends_the_suspension(stripe, paid, buyer, admin, send):
    def standing():
        fields = ("shortfall", "suspended", "suspended_for_shortfall")
        own, admins = buyer.get("/balance").json(), admin.get(home).json()
        assert [own[name] for name in fields] == [admins[name] for name in fields]
        owing = admin.get("/admin/accounts", params={"shortfall": True, "search": buyer.name})
        assert len(owing.json()["accounts"]) == (own["shortfall"] != "0")
        return tuple(own[name] for name in fields)

    home, second = f"/admin/accounts/{buyer.name}", stripe.buy(buyer, "500")
    send(second.complete())
    spend(buyer, 1200)
    assert standing() == ("0", False, False)
    send(paid.dispute(1000), second.refund(500))
    assert standing() == ("1200", True, True)
    for is_suspended in (False, True):
        admin.patch(home, json={"suspended": is_suspended})
        assert standing() == ("1200", is_suspended, False)
    admin.post(f"{home}/credits", json={"amount": "1200"})
    assert standing() == ("0", True, False)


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


@pytest.mark.parametrize("reason", [{}, {"suspension_reason": SUSPENSION_REASON}])
def test_the_operator_takes_over_a_shortfalls_suspension(stripe, owing, buyer, admin, send, reason):
    admin.patch(f"/admin/accounts/{buyer.name}", json={"suspended": True} | reason)
    send(stripe.buy(buyer, "500").complete())
    assert suspension(admin, buyer) == (True, reason.get("suspension_reason"))


@pytest.mark.parametrize("waives_first", [False, True])
def test_a_cancelled_job_gives_its_credits_to_the_reversal(
    paid, buyer, admin, send, gate, waives_first
):
    spend(buyer, 200)
    job_id = buyer.submit(scripted(build_pdf(8), gate=gate))
    send(paid.refund(1000))
    steps = [
        lambda: buyer.delete(f"/jobs/{job_id}"),
        lambda: admin.post(f"/admin/topups/{paid.topup['id']}/waive"),
    ]
    for step in reversed(steps) if waives_first else steps:
        step().raise_for_status()
    assert shown(buyer, paid, "taken_back", "waived", "shortfall") == ("800", "200", "0")
    assert (buyer.balance(), suspension(admin, buyer)) == ("0", (False, None))


def test_unread_pages_pay_a_shortfall_and_end_its_suspension(paid, buyer, admin, send, gate):
    job_id = buyer.submit(scripted(build_pdf(8), gate=gate, unread=[1, 2]))
    send(paid.refund(300))
    assert suspension(admin, buyer)[0]
    gate.touch()
    buyer.ended(job_id)
    assert (buyer.balance(), *shown(buyer, paid, "shortfall")) == ("100", "0")
    assert suspension(admin, buyer) == (False, None)


def test_a_charge_that_is_credited_back_pays_its_shortfall(owing, buyer, admin):
    admin.post(f"/admin/charges/{buyer.charged()}/credit").raise_for_status()
    assert (buyer.balance(), *shown(buyer, owing, "shortfall")) == ("0", "0")


def test_a_refund_of_a_later_charge_leaves_a_waiver_alone(stripe, owing, buyer, admin, send, gate):
    admin.post(f"/admin/topups/{owing.topup['id']}/waive").raise_for_status()
    send(stripe.buy(buyer, "100").complete())
    buyer.delete(f"/jobs/{buyer.submit(scripted(build_pdf(1), gate=gate))}").raise_for_status()
    assert (buyer.balance(), *shown(buyer, owing, "waived")) == ("100", "300")


def test_an_allowance_pays_no_chargeback(paid, buyer, admin, send):
    spend(buyer, 300)
    admin.patch(f"/admin/accounts/{buyer.name}", json={"monthly_credits": "500"})
    send(paid.dispute(1000))
    assert (buyer.balance(), *shown(buyer, paid, "shortfall")) == ("500", "300")
    assert suspension(admin, buyer)[0]
    send(paid.close_dispute("won"))
    balance = buyer.get("/balance").json()
    assert (balance["balance"], balance["expiring"][0]["credits"]) == ("1200", "500")


def test_credits_that_paid_a_chargeback_return_with_their_expiry(owing, buyer, admin, send):
    grant = {"amount": "500", "expires_at": "2999-01-01"}
    admin.post(f"/admin/accounts/{buyer.name}/credits", json=grant).raise_for_status()
    assert (buyer.balance(), suspension(admin, buyer)) == ("200", (False, None))
    send(owing.close_dispute("won"))
    balance = buyer.get("/balance").json()
    assert (balance["balance"], balance["expiring"][0]["credits"]) == ("1200", "500")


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


CHANGES = st.one_of(
    st.tuples(st.just("refund"), st.integers(1, 600)),
    st.tuples(st.just("fail_refund"), st.integers(0, 5)),
    st.tuples(st.just("dispute"), st.integers(1, 1100)),
    st.tuples(st.just("close_dispute"), st.sampled_from(["won", "lost"])),
    st.tuples(st.just("spend"), st.sampled_from([300, 900])),
)


@settings(max_examples=25)
@given(changes=st.lists(CHANGES, min_size=2, max_size=6), data=st.data())
@pytest.mark.slow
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
