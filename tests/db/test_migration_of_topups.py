"""Top-ups as revision 0003 booked them, and what becomes of them."""

from datetime import timedelta

import pytest

from pagemeter.billing.audit import audit
from pagemeter.billing.payments import reconcile, topups
from pagemeter.billing.payments.reconcile import SUSPENSION_REASON
from tests.support import schema
from tests.support.postgres import sql
from tests.support.servers import in_transaction

ENTRY = """WITH entry AS (
        INSERT INTO ledger_entries (account_id, kind, amount_millicredits, grant_id)
        VALUES (1, '{}', {}, {}) RETURNING id)
    INSERT INTO topup_entries SELECT 1, entry.id, topups.id FROM entry, topups"""
BUY = f"""INSERT INTO topups (account_id, millicredits, amount, currency, session_id, state,
                              payment_intent) VALUES (1, 1000, 10, 'usd', 'cs_1', 'paid', 'pi');
    {ENTRY.format("grant", 1000, "NULL")}"""
CHARGE = "PERFORM open_charge(gen_random_uuid(), 1, 1, 300, NULL, 'pdf', 'p', '1 h', NULL, NULL, 9)"
CANCEL = "PERFORM refund_charge(id, 'cancelled', NULL, 0) FROM charges"
SUSPEND = f"UPDATE accounts SET suspended = true, suspension_reason = '{SUSPENSION_REASON}'"


def dispute(taken, waived=0):
    return f"""{ENTRY.format("adjustment", -taken, 1)};
        UPDATE topups SET disputed_amount = 10, taken_millicredits = {taken},
            waived_millicredits = {waived}, shortfall_millicredits = {1000 - taken - waived}"""


@pytest.fixture
def upgrade(dsn):
    def upgrade(*steps):
        schema.migrate(dsn, "0003")
        sql(dsn, "INSERT INTO accounts (name, concurrency) VALUES ('a', 1)")
        run(dsn, *steps)
        schema.migrate(dsn)

    yield upgrade
    assert in_transaction(dsn, lambda tx: audit(tx, timedelta(0))).faults == []


def run(dsn, *steps):
    for step in steps:
        sql(dsn, f"DO $$ BEGIN {step}; END $$")


def win_the_dispute(dsn):
    async def report(tx):
        payment = topups.Payment("paid", "live", "pi", 10, "usd")
        await reconcile.apply(tx, await reconcile.begin_sync(tx, "cs_1"), payment)

    in_transaction(dsn, report)


def books(dsn):
    query = """SELECT balance_millicredits, waived_millicredits, shortfall_millicredits, suspended
        FROM accounts, topups"""
    return tuple(*sql(dsn, query))


@pytest.mark.parametrize(
    ("session", "mode"), [("cs_test_1", "test"), ("cs_live_1", "live"), ("cs_1", None)]
)
def test_the_mode_is_that_of_the_sessions_id(dsn, upgrade, session, mode):
    upgrade(BUY.replace("cs_1", session))
    assert [row["mode"] for row in sql(dsn, "SELECT mode FROM topups")] == [mode]
    assert books(dsn) == (1000, 0, 0, False)


@pytest.mark.parametrize("is_operators", [False, True])
def test_paying_up_ends_only_a_shortfalls_own_suspension(dsn, upgrade, is_operators):
    suspend = "UPDATE accounts SET suspended = true" if is_operators else SUSPEND
    upgrade(BUY, CHARGE, dispute(700), suspend)
    assert books(dsn) == (0, 0, 300, True)
    win_the_dispute(dsn)
    assert books(dsn) == (700, 0, 0, is_operators)


def test_a_refund_that_lay_beside_a_shortfall_pays_it(dsn, upgrade):
    upgrade(BUY, CHARGE, dispute(700), SUSPEND, CANCEL)
    assert books(dsn) == (0, 0, 0, False)


def test_a_job_that_was_open_at_a_waiver_still_reduces_it(dsn, upgrade):
    upgrade(BUY, CHARGE, dispute(700, waived=300))
    run(dsn, CANCEL)
    assert books(dsn) == (0, 0, 0, False)


def test_an_allowance_that_paid_a_chargeback_returns_as_an_allowance(dsn, upgrade):
    upgrade(BUY, CHARGE, "UPDATE accounts SET monthly_millicredits = 500", dispute(1000))
    win_the_dispute(dsn)
    held = sql(dsn, "SELECT category, remaining_millicredits FROM grants ORDER BY id")
    assert list(map(tuple, held)) == [("paid", 700), ("promotional", 500)]


def test_credits_that_were_restored_as_a_new_grant_can_be_taken_and_restored_again(dsn, upgrade):
    restored = f"""{ENTRY.format("adjustment", 1000, "NULL")};
        UPDATE topups SET disputed_amount = 0, taken_millicredits = 0"""
    upgrade(BUY, dispute(1000), restored, dispute(1000))
    win_the_dispute(dsn)
    assert books(dsn) == (1000, 0, 0, False)
