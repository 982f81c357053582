"""Any order of money movements on real Postgres, checked against a simple model."""

import asyncio
import math
from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from uuid import UUID, uuid4

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    precondition,
    rule,
    run_state_machine_as_test,
)
from sqlalchemy import select

from pagemeter.accounts import accounts, authentication, key_models, keys
from pagemeter.billing import charges, erasure, grants, ledger, onboarding, statements, support
from pagemeter.billing.audit import audit
from pagemeter.billing.charges import ChargeRequest, OpenCharge
from pagemeter.billing.payments import modes, reconcile, topups
from pagemeter.billing.pricing import Rate
from pagemeter.credits import format_credits
from pagemeter.db import open_database, tables
from pagemeter.db.scope import Scope
from pagemeter.errors import Code, Problem
from pagemeter.settings import Settings
from pagemeter.storage import results
from pagemeter.storage.results import StoredResult
from tests.support import clock

HOUR = timedelta(hours=1)
PRICE = 6500
WASTE_PAGES_MAX = 3
BUDGET = 4 * PRICE
TOPUP, CENTS = 20_001, 100
MODEL = Rate("model", 2001, "m")
ADDED_RATES = st.sampled_from(
    [(), (MODEL,), (Rate("model", 0, "m"),), (MODEL, Rate("extraction", 350))]
)
MODES = st.sampled_from(["live", "live", "test"])
AGES = st.integers(0, 2)  # Of a top-up, where 0 is the newest.


@dataclass(eq=False)
class Grant:
    id: int
    remaining: int
    year: float = math.inf
    """When it expires."""
    category: str = "paid"
    is_test: bool = False

    @property
    def spending_order(self):
        return self.year, self.category == "paid", self.id


def price_of(request):
    return request.page_count * sum(rate.price_millicredits for rate in request.rates)


@dataclass(eq=False)
class Charge:
    request: ChargeRequest
    overdue: bool
    sources: list[tuple[Grant, int]]
    state: str = "open"
    result: bytes | None = None
    unread: list[int] = field(default_factory=list)
    used: Counter[str] = field(default_factory=Counter)
    is_credited_back: bool = False

    @property
    def lines(self):
        """By item, the pages and the amount that the account is now out of pocket for."""
        pages = {
            rate.item: self.request.page_count if self.state == "open" else self.used[rate.item]
            for rate in self.request.rates
        }
        return {
            r.item: (pages[r.item], pages[r.item] * r.price_millicredits)
            for r in self.request.rates
        }

    @property
    def paid(self):
        return sum(amount for _, amount in self.lines.values())

    @property
    def paid_pages(self):
        return 0 if self.state == "refunded" else self.request.page_count - len(self.unread)


@dataclass(eq=False)
class TopUp:
    id: UUID
    mode: str
    grant: Grant | None = None
    taken: Counter[Grant] = field(default_factory=Counter)
    waived: int = 0
    shortfall: int = 0
    waived_charges: list[Charge] = field(default_factory=list)
    """Those that were made before it was last waived."""
    has_expired: bool = False

    def take(self, grant, most):
        """Returns how much of the grant could make up for this top-up's money."""
        if grant.category != "paid" or (grant.is_test and self.mode == "live"):
            return 0
        part = min(most, grant.remaining)
        grant.remaining -= part
        self.taken[grant] += part
        return part


class BillingMachine(RuleBasedStateMachine):
    made = Bundle("charges")

    def __init__(self, runner, database):
        super().__init__()
        self.runner, self.database = runner, database
        self.account = self.do(
            onboarding.open_account, onboarding.NewAccount(name=uuid4().hex, credits="40")
        )
        self.key = self.do(
            keys.create, self.account, key_models.KeySettings(budget=format_credits(BUDGET))
        )
        [opening] = self.do(ledger.read, Scope(self.account.id), ledger.LedgerQuery()).entries
        self.grants, self.year, self.suspended_by = [Grant(opening.id, 40_000)], 3000, None
        self.references, self.charges, self.settled, self.topups = {}, [], [], []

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
        return sum(charge.paid for charge in self.charges if charge.request.key_id)

    def spend(self, amount):
        sources = []
        for grant in self.live_grants:
            part = min(amount, grant.remaining)
            grant.remaining, amount = grant.remaining - part, amount - part
            sources.append((grant, part))
        return sources

    def restore(self, charge):
        amount = price_of(charge.request) - charge.paid
        returned = {}
        for grant, taken in sorted(charge.sources, key=lambda s: s[0].spending_order, reverse=True):
            returned[grant] = min(amount, taken)
            grant.remaining, amount = grant.remaining + returned[grant], amount - returned[grant]
        for grant in sorted(returned.keys() & self.live_grants, key=lambda grant: grant.id):
            for topup in self.topups:
                if charge in topup.waived_charges:
                    part = topup.take(grant, min(topup.waived, returned[grant]))
                    topup.waived, returned[grant] = topup.waived - part, returned[grant] - part
        self.collect()

    def add_grant(self, grant):
        self.grants.append(grant)
        self.collect()

    def collect(self):
        pairs = [(topup, grant) for topup in self.topups for grant in self.live_grants]
        for topup, grant in sorted(pairs, key=lambda pair: pair[0].grant is not pair[1]):
            topup.shortfall -= topup.take(grant, topup.shortfall)
        if self.suspended_by == "shortfall" and not any(t.shortfall for t in self.topups):
            self.suspended_by = None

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
        self.add_grant(Grant(entry.id, amount, expires_at.year, category))

    @rule(is_swept=st.booleans())
    def reach_the_next_expiry(self, is_swept):
        if (year := self.live_grants[0].year) < math.inf:
            self.year = year
            clock.expire_next(self.database.dsn, self.account.name)
        if is_swept:
            self.do(grants.sweep)
            assert self.do(accounts.get, self.account.name).balance == self.balance

    @rule(is_suspended=st.sampled_from([False, False, True]))
    def suspend(self, is_suspended):
        self.suspended_by = "operator" if is_suspended else None
        self.do(accounts.change, self.account.name, accounts.AccountChanges(suspended=is_suspended))

    @rule(mode=MODES, returned=st.sampled_from([0, 0, 0, 30]))
    def top_up(self, mode, returned):
        """Some of the money may have gone back before the payment is reported."""
        topup_id = self.do(topups.create, self.account.id, TOPUP, CENTS, "usd", mode)
        self.do(topups.set_session, topup_id, str(topup_id))
        self.topups.append(TopUp(topup_id, mode))
        self.report(0, returned)

    @precondition(lambda self: self.topups)
    @rule(age=AGES, returned=st.sampled_from([0, 30, CENTS]))
    def report(self, age, returned):
        """Stripe reports how much of the price is now refunded or disputed."""
        topup = self.topups[~age % len(self.topups)]
        payment = topups.Payment("paid", topup.mode, str(topup.id), CENTS, "usd", returned)
        self.do(reconcile.apply, self.do(reconcile.begin_sync, str(topup.id)), payment)
        if topup.has_expired:
            return
        if topup.grant is None:
            newest = ledger.LedgerQuery(kind="grant", limit=1)
            [entry] = self.do(ledger.read, Scope(self.account.id), newest).entries
            topup.grant = Grant(entry.id, TOPUP, is_test=topup.mode == "test")
            self.grants.append(topup.grant)
        owed_before, due = topup.shortfall, TOPUP * returned // CENTS - topup.taken.total()
        topup.waived = min(topup.waived, max(due, 0))
        topup.shortfall = max(due, 0) - topup.waived
        for grant in sorted(
            topup.taken, key=lambda grant: (grant is topup.grant, -grant.year, -grant.id)
        ):
            if part := min(max(-due, 0), topup.taken[grant]):
                grant.remaining, due = grant.remaining + part, due + part
                topup.taken[grant] -= part
                self.collect()
        self.collect()
        if topup.shortfall > owed_before:
            self.suspended_by = self.suspended_by or "shortfall"

    @rule(
        target=made,
        mode=MODES,
        pages=st.integers(1, 3),
        granted=st.sampled_from([None, "paid", "promotional"]),
        is_waived=st.booleans(),
        added=ADDED_RATES,
    )
    def spend_a_topup_and_reverse_it(self, mode, pages, granted, is_waived, added):
        """The other rules reach a shortfall too, but seldom."""
        self.suspend(is_suspended=False)
        if self.balance:
            self.credit(-self.balance, None)
        self.top_up(mode, 0)
        charge = self.charge(pages, uuid4().hex, None, overdue=False, has_budget=False, added=added)
        if granted:
            self.grant_expiring(4000, 1, granted)
        self.report(0, CENTS)
        if is_waived:
            self.waive(0)
        return charge

    @precondition(lambda self: self.topups)
    @rule(age=AGES)
    def waive(self, age):
        topup = self.topups[~age % len(self.topups)]
        outcome = self.do(reconcile.waive, topup.id)
        assert (outcome is Code.CONFLICT) == (not topup.shortfall and not topup.waived)
        if topup.shortfall:
            topup.waived, topup.shortfall = topup.waived + topup.shortfall, 0
            topup.waived_charges = list(self.charges)
            self.collect()

    @rule()
    def go_live(self):
        self.runner.run(modes.expire_test_credits(self.database))
        for topup in self.topups:
            if topup.mode == "test":
                topup.has_expired, topup.grant.year, topup.waived_charges = True, 0, []
                topup.waived, topup.shortfall = topup.waived + topup.shortfall, 0
        self.collect()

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
            assert (outcome[0].balance_after, outcome[1]) == (self.balance + amount, True)
            if amount > 0:
                self.add_grant(Grant(outcome[0].id, amount))
            else:
                self.spend(-amount)
            if reference:
                self.references[reference] = {amount: (outcome[0], False)}

    @rule(
        target=made,
        pages=st.integers(1, 3),
        key=st.sampled_from([None, "k", "l"]),
        cap=st.sampled_from([None, None, PRICE]),
        overdue=st.booleans(),
        has_budget=st.booleans(),
        added=ADDED_RATES,
    )
    def charge(self, pages, key, cap, overdue, has_budget, added):
        digest = b"%d" % pages
        request = ChargeRequest(
            uuid4(), self.account.id, pages, PRICE, "pdf", "p", cap, key, digest, False, digest
        )
        request = replace(request, key_id=self.key.id if has_budget else None, added_rates=added)
        ttl = -HOUR if overdue else HOUR
        expected = self.expected(request)
        assert self.do(charges.open_charge, request, ttl, WASTE_PAGES_MAX, HOUR) == expected
        if not isinstance(expected, OpenCharge):
            return multiple()
        self.charges.append(Charge(request, overdue, self.spend(price_of(request))))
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
        if self.suspended_by:
            return Code.ACCOUNT_SUSPENDED
        if request.cap_millicredits and price_of(request) > request.cap_millicredits:
            return Code.PRICE_ABOVE_CAP
        if request.key_id and self.spent_by_key + price_of(request) > BUDGET:
            return Code.KEY_BUDGET_EXCEEDED
        left = self.balance - price_of(request)
        if left < 0:
            return Code.INSUFFICIENT_CREDITS
        if sum(len(charge.unread) for charge in self.charges) >= WASTE_PAGES_MAX:
            return Code.TOO_MANY_REQUESTS
        return OpenCharge(request, left)

    @rule(
        charge=made,
        result=st.binary(min_size=1, max_size=4),
        unread=st.sets(st.integers(1, 3)),
        used=st.dictionaries(st.sampled_from(["model", "extraction"]), st.integers(0, 3)),
    )
    def settle(self, charge, result, unread, used):
        unread = sorted(unread)[: charge.request.page_count - 1]
        read = charge.request.page_count - len(unread)
        used = {item: min(pages, read) for item, pages in used.items()}
        if charge.state == "open":
            charge.state, charge.result, charge.unread = "settled", result, unread
            charge.used.update(used, ocr=read)
            self.settled.append(charge)
            self.restore(charge)
        stored = StoredResult(charge.request.id, result, unread, used_pages=used)
        receipt = self.do(charges.settle, stored, HOUR)
        assert (receipt.state, receipt.unread_pages) == (charge.state, charge.unread)
        assert receipt.credits + receipt.refunded_credits == price_of(charge.request)
        if charge.state == "settled":
            assert {line.item: (line.pages, line.credits) for line in receipt.lines} == charge.lines
            assert receipt.credits == charge.paid

    @rule(target=made, pages=st.integers(1, 3), added=ADDED_RATES, used=st.integers(0, 3))
    def buy_with_expiring_credits(self, pages, added, used):
        """The other rules settle a charge that spans several grants too, but seldom."""
        self.grant_expiring(15_000, 1, "promotional")
        charge = self.charge(pages, uuid4().hex, None, overdue=False, has_budget=True, added=added)
        if isinstance(charge, Charge):
            self.settle(charge, b"result", set(), {"model": used, "extraction": 1})
        return charge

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
        due = {c.request.id: c for c in self.charges if c.state == "open" and c.overdue}
        for charge_id in iter(lambda: self.do(charges.refund_one_expired), None):
            charge = due.pop(charge_id)
            charge.state = "refunded"
            self.restore(charge)
        assert not due

    @rule(charge=made)
    def get_and_delete_result(self, charge):
        found = self.do(results.get, Scope(self.account.id), charge.request.id)
        assert getattr(found, "body", None) == charge.result
        self.do(results.delete, Scope(self.account.id), charge.request.id)
        charge.result = None

    @rule(charge=made)
    def credit_back(self, charge):
        outcome = self.do(support.credit_back, charge.request.id, support.CreditBack())
        if charge.state != "settled":
            assert outcome is Code.CONFLICT
            return
        entry, is_new = outcome
        assert (entry.amount, is_new) == (charge.paid, not charge.is_credited_back)
        if is_new:
            charge.is_credited_back = True
            self.add_grant(Grant(entry.id, entry.amount))

    @rule()
    def read_statement(self):
        self.do(grants.refresh, self.account.id)
        found = self.do(statements.statement, Scope(self.account.id), "a", statements.Month())
        kept = [charge for charge in self.charges if not charge.is_credited_back]
        pages = sum(charge.paid_pages for charge in kept)
        assert (found.closing_balance, found.pages) == (self.balance, pages)
        assert sum(key.credits for key in found.by_key) == sum(charge.paid for charge in kept)
        for total in found.by_item:
            lines = [charge.lines.get(total.item, (0, 0)) for charge in kept]
            assert total.pages == sum(pages for pages, _ in lines)
            assert total.credits == sum(amount for _, amount in lines)

    def erase(self):
        self.do(erasure.erase, self.account.name)
        still_open = {c.request.id: c for c in self.charges if c.state == "open"}
        refunds = self.do(
            ledger.read, Scope(self.account.id), ledger.LedgerQuery(kind="refund")
        ).entries
        for entry in reversed(refunds):  # Their order decides which credits pay a shortfall.
            if charge := still_open.pop(entry.charge_id, None):
                charge.state = "refunded"
                self.restore(charge)
        assert not still_open
        self.read_statement()

    @invariant()
    def credits_match_the_model(self):
        """Nothing here expires a grant, so that the next rule may meet one that is not swept."""
        assert (
            self.do(authentication.authenticate, self.key.api_key, 0).balance_millicredits
            == self.balance
        )
        assert self.do(keys.get, self.key.id).spent == self.spent_by_key
        held = select(tables.grants.c.id, tables.grants.c.remaining_millicredits).where(
            tables.grants.c.account_id == self.account.id
        )
        stored = dict(self.do(lambda tx: tx.execute(held)).all())
        assert all(stored[grant.id] == grant.remaining for grant in self.live_grants)

    @invariant()
    def shortfalls_match_the_model(self):
        page = self.do(topups.read, self.account.id, topups.TopUpQuery())
        stored = [(t.taken_back, t.waived, t.shortfall) for t in reversed(page.topups)]
        assert stored == [(t.taken.total(), t.waived, t.shortfall) for t in self.topups]
        assert self.do(accounts.get, self.account.name).suspended == bool(self.suspended_by)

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
