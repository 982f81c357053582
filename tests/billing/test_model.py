"""Any order of money movements on real Postgres, checked against a simple model."""

import asyncio
import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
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
from sqlalchemy import select

from pagemeter.accounts import accounts, keys
from pagemeter.billing import charges, erasure, grants, ledger, onboarding, statements, support
from pagemeter.billing.audit import audit
from pagemeter.billing.charges import ChargeRequest, OpenCharge
from pagemeter.credits import format_credits
from pagemeter.db import open_database, tables
from pagemeter.errors import Code, Problem
from pagemeter.settings import Settings
from pagemeter.storage import results
from pagemeter.storage.results import StoredResult
from tests.support import clock
from tests.support.postgres import sql

HOUR = timedelta(hours=1)
PRICE = 6500
WASTE_PAGES_MAX = 3
BUDGET = 4 * PRICE


@dataclass(eq=False)
class Grant:
    id: int
    remaining: int
    year: float = math.inf
    """When it expires."""
    category: str = "paid"

    @property
    def spending_order(self):
        return self.year, self.category == "paid", self.id


@dataclass
class Charge:
    request: ChargeRequest
    overdue: bool
    sources: list[tuple[Grant, int]]
    state: str = "open"
    result: bytes | None = None
    unread: list[int] = field(default_factory=list)
    is_credited_back: bool = False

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
        self.key = self.do(
            keys.create, self.account, keys.KeySettings(budget=format_credits(BUDGET))
        )
        [opening] = self.do(ledger.read, self.account.id, ledger.LedgerQuery()).entries
        self.grants, self.year, self.is_suspended = [Grant(opening.id, 40_000)], 3000, False
        self.references, self.charges, self.settled = {}, [], []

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
        return sum(grant.remaining for grant in self.live_grants)

    @property
    def live_grants(self):
        live = [grant for grant in self.grants if grant.year > self.year]
        return sorted(live, key=lambda grant: grant.spending_order)

    @property
    def spent_by_key(self):
        return PRICE * sum(charge.paid_pages for charge in self.charges if charge.request.key_id)

    def spend(self, amount, first=None):
        sources = []
        for grant in sorted(self.live_grants, key=lambda grant: grant is not first):
            part = min(amount, grant.remaining)
            grant.remaining, amount = grant.remaining - part, amount - part
            sources.append((grant, part))
        return sources

    def restore(self, charge):
        amount = charge.request.price_millicredits - PRICE * charge.paid_pages
        for grant, taken in reversed(charge.sources):
            part = min(amount, taken)
            grant.remaining, amount = grant.remaining + part, amount - part

    @rule(
        amount=st.sampled_from([1, 4000, 15_000]),
        years=st.integers(1, 2),
        category=st.sampled_from(["paid", "promotional"]),
    )
    def grant_expiring(self, amount, years, category):
        expires_at = datetime(self.year + years, 1, 1, tzinfo=UTC)
        credit = ledger.Credit(
            amount=format_credits(amount), category=category, expires_at=expires_at
        )
        entry, _ = self.do(ledger.post, self.account.id, credit)
        self.grants.append(Grant(entry.id, amount, expires_at.year, category))

    @rule(is_swept=st.booleans())
    def reach_the_next_expiry(self, is_swept):
        if (year := self.live_grants[0].year) < math.inf:
            self.year = year
            clock.expire_next(self.database.dsn, self.account.name)
        if is_swept:
            self.do(grants.sweep)
            assert self.do(accounts.get, self.account.name).balance == self.balance

    @rule(choice=st.integers(0, 9), amount=st.sampled_from([1, 20_000]))
    def take_back(self, choice, amount):
        grant = self.grants[choice % len(self.grants)]
        entry = self.do(ledger.take_back, self.account.id, grant.id, amount)
        taken = -entry.amount if entry else 0
        assert taken == min(amount, self.balance)
        self.spend(taken, first=grant)

    @rule(is_suspended=st.sampled_from([False, False, True]))
    def suspend(self, is_suspended):
        self.is_suspended = is_suspended
        change = "UPDATE accounts SET suspended = $1 WHERE id = $2"
        sql(self.database.dsn, change, is_suspended, self.account.id)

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
            if amount > 0:
                self.grants.append(Grant(outcome[0].id, amount))
            else:
                self.spend(-amount)
            assert (outcome[0].balance_after, outcome[1]) == (self.balance, True)
            if reference:
                self.references[reference] = {amount: (outcome[0], False)}

    @rule(
        target=made,
        pages=st.integers(1, 3),
        key=st.sampled_from([None, "k", "l"]),
        cap=st.sampled_from([None, None, PRICE]),
        overdue=st.booleans(),
        has_budget=st.booleans(),
    )
    def charge(self, pages, key, cap, overdue, has_budget):
        digest = b"%d" % pages
        request = ChargeRequest(
            uuid4(), self.account.id, pages, PRICE, "pdf", "p", cap, key, digest, False, digest
        )
        request = replace(request, key_id=self.key.id if has_budget else None)
        ttl = -HOUR if overdue else HOUR
        expected = self.expected(request)
        assert self.do(charges.open_charge, request, ttl, WASTE_PAGES_MAX, HOUR) == expected
        if not isinstance(expected, OpenCharge):
            return multiple()
        self.charges.append(Charge(request, overdue, self.spend(request.price_millicredits)))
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
        if self.is_suspended:
            return Code.ACCOUNT_SUSPENDED
        if request.cap_millicredits and request.price_millicredits > request.cap_millicredits:
            return Code.PRICE_ABOVE_CAP
        if request.key_id and self.spent_by_key + request.price_millicredits > BUDGET:
            return Code.KEY_BUDGET_EXCEEDED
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
            self.restore(charge)
        receipt = self.do(charges.settle, StoredResult(charge.request.id, result, unread), HOUR)
        assert (receipt.state, receipt.unread_pages) == (charge.state, charge.unread)
        assert receipt.refunded_credits == PRICE * len(charge.unread)
        assert receipt.credits + receipt.refunded_credits == charge.request.price_millicredits

    @rule(charge=made)
    def refund(self, charge):
        if charge.state == "open":
            charge.state = "refunded"
            self.restore(charge)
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
                self.restore(charge)

    @rule(charge=made)
    def get_and_delete_result(self, charge):
        found = self.do(results.get, self.account.id, charge.request.id)
        assert getattr(found, "result", None) == charge.result
        self.do(results.delete, self.account.id, charge.request.id)
        charge.result = None

    @rule(charge=made)
    def credit_back(self, charge):
        outcome = self.do(support.credit_back, charge.request.id, support.CreditBack())
        if charge.state != "settled":
            assert outcome is Code.CONFLICT
            return
        entry, is_new = outcome
        assert (entry.amount, is_new) == (PRICE * charge.paid_pages, not charge.is_credited_back)
        if is_new:
            charge.is_credited_back = True
            self.grants.append(Grant(entry.id, entry.amount))

    @rule()
    def read_statement(self):
        self.do(grants.refresh, self.account.id)
        found = self.do(statements.statement, self.account.id, "a", statements.Month())
        pages = sum(charge.paid_pages for charge in self.charges if not charge.is_credited_back)
        assert (found.closing_balance, found.pages) == (self.balance, pages)
        assert sum(key.credits for key in found.by_key) == PRICE * pages

    def erase(self):
        self.do(erasure.erase, self.account.name)
        for charge in self.charges:
            if charge.state == "open":
                charge.state = "refunded"
                self.restore(charge)
        self.read_statement()

    @invariant()
    def credits_match_the_model(self):
        """Nothing here expires a grant, so that the next rule may meet one that is not swept."""
        assert self.do(keys.authenticate, self.key.api_key, 0).balance_millicredits == self.balance
        assert self.do(keys.get, self.key.id).spent == self.spent_by_key
        held = select(tables.grants.c.id, tables.grants.c.remaining_millicredits).where(
            tables.grants.c.account_id == self.account.id
        )
        stored = dict(self.do(lambda tx: tx.execute(held)).all())
        assert all(stored[grant.id] == grant.remaining for grant in self.live_grants)

    def teardown(self):
        self.sweep()
        assert self.do(audit, timedelta(0)).faults == []
        self.erase()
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
