"""Postgres's rules for top-ups, and their audit."""

from datetime import timedelta

import asyncpg
import pytest

from pagemeter.billing.audit import audit
from tests.support.postgres import sql
from tests.support.servers import in_transaction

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
        (paid, CHANGE.format("mode = 'live'"), "keeps its mode"),
        (unpaid, CHANGE.format("credits_expired_at = now()"), "only_test_credits_expire"),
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
        ("UPDATE topups SET shortfall_millicredits = 1", "has a shortfall, but grant"),
        ("UPDATE topups SET credits_expired_at = now() WHERE state = 'paid'", "has no expiry"),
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
