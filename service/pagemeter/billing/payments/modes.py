"""Stripe's test mode, in which anyone can pay with a published card number.

Such credits work like any others, so that an operator can rehearse. They expire once a server has
live keys, and whatever is owed for them is written off.
"""

from typing import Final

from sqlalchemy import func, select, text, update

from pagemeter.accounts.accounts import lock_account
from pagemeter.db import Connection, Database
from pagemeter.db.tables import grants, topup_entries, topups
from pagemeter.observability.logs import log

# Bound values would not match the partial index.
_HAS_TEST_CREDITS: Final = text("mode = 'test' AND state = 'paid' AND credits_expired_at IS NULL")


async def remaining_test_credits(db: Connection, account_id: int) -> int:
    query = (
        select(func.sum(grants.c.remaining_millicredits))
        .join_from(topups, topup_entries, topup_entries.c.topup_id == topups.c.id)
        .join(grants, grants.c.id == topup_entries.c.entry_id)
        .where(topups.c.account_id == account_id, _HAS_TEST_CREDITS)
    )
    return int(await db.scalar(query) or 0)


async def expire_test_credits(database: Database) -> None:
    """Each account has a transaction of its own, so that no two accounts' locks are held."""
    async with database.connect() as db:
        due = await db.scalars(select(topups.c.account_id).where(_HAS_TEST_CREDITS).distinct())
    for account_id in due:
        expiry = update(topups).where(topups.c.account_id == account_id, _HAS_TEST_CREDITS)
        expiry = expiry.values(
            credits_expired_at=func.clock_timestamp(),
            waived_millicredits=topups.c.waived_millicredits + topups.c.shortfall_millicredits,
            shortfall_millicredits=0,
            waived_at=None,  # No later refund of real credits goes toward it.
        )
        async with database.transaction() as tx:
            await lock_account(tx, account_id)
            expired = (await tx.scalars(expiry.returning(topups.c.id))).all()
            await tx.execute(select(func.collect_shortfalls(account_id)))  # It ends a suspension.
        for topup_id in expired:
            log.info("test_credits_expired", topup_id=str(topup_id))
