"""Any order of money movements on real Postgres, checked against a simple model."""

import asyncio
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import uuid4

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    rule,
    run_state_machine_as_test,
)

from pagemeter.accounts import accounts
from pagemeter.billing import charges, ledger, onboarding
from pagemeter.billing.audit import audit
from pagemeter.billing.charges import ChargeRequest, OpenCharge
from pagemeter.credits import format_credits
from pagemeter.db import open_database
from pagemeter.errors import Code, Problem
from pagemeter.settings import Settings
from pagemeter.storage import results
from pagemeter.storage.results import StoredResult

HOUR = timedelta(hours=1)
PRICE = 6500
WASTE_PAGES_MAX = 3


@dataclass
class Charge:
    request: ChargeRequest
    overdue: bool
    state: str = "open"
    result: bytes | None = None
    unread: list[int] = field(default_factory=list)

    @property
    def paid_pages(self):
        return 0 if self.state == "refunded" else self.request.page_count - len(self.unread)


class BillingMachine(RuleBasedStateMachine):
    made = Bundle("charges")

    def __init__(self, runner, database):
        super().__init__()
        self.runner, self.database = runner, database
        self.account = self.do(
            onboarding.open_account, onboarding.NewAccount(name=uuid4().hex, credits="40")
        )
        self.granted, self.references, self.charges, self.settled = 40_000, {}, [], []

    def do(self, function, *args):
        """The function's result, or its problem's code."""

        async def run():
            async with self.database.transaction() as tx:
                return await function(tx, *args)

        try:
            return self.runner.run(run())
        except Problem as problem:
            return problem.code

    @property
    def balance(self):
        return self.granted - PRICE * sum(charge.paid_pages for charge in self.charges)

    @rule(
        amount=st.sampled_from([1, PRICE, 30_000, -PRICE]), reference=st.sampled_from([None, "a"])
    )
    def credit(self, amount, reference):
        kind = "grant" if amount > 0 else "adjustment"
        credit = ledger.Credit(amount=format_credits(amount), kind=kind, reference=reference)
        outcome = self.do(ledger.post, self.account.id, credit)
        if reference in self.references:
            assert outcome == self.references[reference].get(amount, Code.CONFLICT)
        elif self.balance + amount < 0:
            assert outcome is Code.CONFLICT
        else:
            self.granted += amount
            assert (outcome[0].balance_after, outcome[1]) == (self.balance, True)
            if reference:
                self.references[reference] = {amount: (outcome[0], False)}

    @rule(
        target=made,
        pages=st.integers(1, 3),
        key=st.sampled_from([None, "k", "l"]),
        cap=st.sampled_from([None, None, PRICE]),
        overdue=st.booleans(),
    )
    def charge(self, pages, key, cap, overdue):
        digest = b"%d" % pages
        request = ChargeRequest(
            uuid4(), self.account.id, pages, PRICE, "pdf", "p", cap, key, digest, False, digest
        )
        ttl = -HOUR if overdue else HOUR
        expected = self.expected(request)
        assert self.do(charges.open_charge, request, ttl, WASTE_PAGES_MAX, HOUR) == expected
        if not isinstance(expected, OpenCharge):
            return multiple()
        self.charges.append(Charge(request, overdue))
        return self.charges[-1]

    def expected(self, request):
        if not request.idempotency_key:
            same = [c for c in self.charges if c.request.request_hash == request.request_hash]
            if kept := [charge for charge in same if charge.result]:
                last = max(kept, key=self.settled.index)
                return StoredResult(last.request.id, last.result, last.unread, replayed=True)
            if any(charge.state == "open" for charge in same):
                return Code.REQUEST_IN_PROGRESS
        for earlier in self.charges if request.idempotency_key else []:
            if (
                earlier.request.idempotency_key == request.idempotency_key
                and earlier.state != "refunded"
            ):
                if earlier.request.fingerprint != request.fingerprint:
                    return Code.IDEMPOTENCY_KEY_REUSED
                if earlier.state == "open":
                    return Code.REQUEST_IN_PROGRESS
                replay = StoredResult(
                    earlier.request.id, earlier.result, earlier.unread, replayed=True
                )
                return replay if earlier.result else Code.RESULT_GONE
        if request.cap_millicredits and request.price_millicredits > request.cap_millicredits:
            return Code.PRICE_ABOVE_CAP
        left = self.balance - request.price_millicredits
        if left < 0:
            return Code.INSUFFICIENT_CREDITS
        if sum(len(charge.unread) for charge in self.charges) >= WASTE_PAGES_MAX:
            return Code.TOO_MANY_REQUESTS
        return OpenCharge(request, left)

    @rule(charge=made, result=st.binary(min_size=1, max_size=4), unread=st.sets(st.integers(1, 3)))
    def settle(self, charge, result, unread):
        unread = sorted(unread)[: charge.request.page_count - 1]
        if charge.state == "open":
            charge.state, charge.result, charge.unread = "settled", result, unread
            self.settled.append(charge)
        receipt = self.do(charges.settle, StoredResult(charge.request.id, result, unread), HOUR)
        assert (receipt.state, receipt.unread_pages) == (charge.state, charge.unread)
        assert receipt.refunded_credits == PRICE * len(charge.unread)
        assert receipt.credits + receipt.refunded_credits == charge.request.price_millicredits

    @rule(charge=made)
    def refund(self, charge):
        if charge.state == "open":
            charge.state = "refunded"
        assert (
            self.do(charges.refund, charge.request.id, Problem(Code.CANCELLED)).state
            == charge.state
        )

    @rule()
    def sweep(self):
        swept = set(iter(lambda: self.do(charges.refund_one_expired), None))
        for charge in self.charges:
            assert (charge.request.id in swept) == (charge.state == "open" and charge.overdue)
            if charge.request.id in swept:
                charge.state = "refunded"

    @rule(charge=made)
    def get_and_delete_result(self, charge):
        found = self.do(results.get, self.account.id, charge.request.id)
        assert getattr(found, "result", None) == charge.result
        self.do(results.delete, self.account.id, charge.request.id)
        charge.result = None

    @invariant()
    def balance_matches_the_model(self):
        assert self.do(accounts.get, self.account.name).balance == self.balance

    def teardown(self):
        self.sweep()
        assert self.do(audit, timedelta(0)).faults == []


@pytest.fixture
def opened(dsn):
    with asyncio.Runner() as runner:
        opening = open_database(Settings(database_url=dsn))
        yield runner, runner.run(opening.__aenter__())
        runner.run(opening.__aexit__(None, None, None))


def test_billing_follows_the_model(opened):
    examples = settings(max_examples=settings().max_examples // 3, stateful_step_count=40)
    run_state_machine_as_test(lambda: BillingMachine(*opened), settings=examples)
