"""Makes the ledger agree with a payment's state.

A paid top-up has one grant. The share of its money that was refunded or disputed is the share of
its credits that is reversed, and at all times

    reversed = taken back + waived + shortfall

Nothing here depends on how the payment reached its state, so doing it again changes nothing.

This module decides the amounts, and functions in Postgres move the credits, since a charge's refund
must do so too. Any entry that adds paid credits pays the account's shortfalls in its own statement,
so an account never has both. Promotional credits are not money, and are never taken.
"""

from dataclasses import dataclass
from typing import Any, Final
from uuid import UUID

from sqlalchemy import Row, func, select, update

from pagemeter.accounts.accounts import lock_account
from pagemeter.billing.payments.topups import Payment, State, TopUp, get
from pagemeter.credits import format_credits
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, topups
from pagemeter.errors import Code, Problem
from pagemeter.observability.logs import log
from pagemeter.settings import StripeMode

SUSPENSION_REASON: Final = "A top-up was refunded or disputed after its credits were spent."


@dataclass(frozen=True)
class Sync:
    """One read of a payment from Stripe. No lock is held meanwhile, so reads may overlap."""

    topup_id: UUID
    account_id: int
    number: int
    mode: StripeMode | None


async def begin_sync(db: Connection, session_id: str) -> Sync | None:
    """Call it before the read. Gives None for a Checkout Session that is not ours."""
    numbered = (
        update(topups)
        .where(topups.c.session_id == session_id)
        .values(syncs_started=topups.c.syncs_started + 1)
        .returning(topups.c.id, topups.c.account_id, topups.c.syncs_started, topups.c.mode)
    )
    row = (await db.execute(numbered)).one_or_none()
    return Sync(*row) if row else None


async def apply(tx: Connection, sync: Sync, payment: Payment) -> None:
    await lock_account(tx, sync.account_id)
    topup = (await tx.execute(select(topups).where(topups.c.id == sync.topup_id))).one()
    if topup.sync_applied > sync.number or topup.credits_expired_at:
        return

    state = _next_state(topup, payment)
    if state != topup.state:
        write = log.warning if state == "uncredited" else log.info
        write("topup", topup_id=str(topup.id), state=state)
    returned = min(payment.refunded_amount + payment.disputed_amount, topup.amount)
    reversed_now = topup.millicredits * returned // topup.amount if state == "paid" else 0
    # When a reversal is undone, what is owed goes first, and what was taken is restored last.
    taken = min(topup.taken_millicredits, reversed_now)
    waived = min(topup.waived_millicredits, reversed_now - taken)
    # The row comes first, because the entries below collect whatever it says is owed.
    await _update(
        tx,
        topup.id,
        sync_applied=sync.number,
        state=state,
        mode=topup.mode or payment.mode,
        payment_intent=payment.payment_intent,
        refunded_amount=payment.refunded_amount,
        disputed_amount=payment.disputed_amount,
        taken_millicredits=taken,
        waived_millicredits=waived,
        shortfall_millicredits=reversed_now - taken - waived,
    )
    if state == "paid" and topup.state != "paid":
        await _grant(tx, topup)
    if restored := topup.taken_millicredits - taken:
        await tx.execute(select(func.restore_credits(topup.id, restored)))
    await tx.execute(select(func.collect_shortfalls(topup.account_id)))

    if (shortfall := (await get(tx, topup.id)).shortfall) > topup.shortfall_millicredits:
        log.warning("topup_shortfall", topup_id=str(topup.id), owed=format_credits(shortfall))
        await _suspend(tx, topup.account_id)


async def waive(tx: Connection, topup_id: UUID) -> TopUp:
    """Write off a shortfall. The ledger does not change, since the credits are already spent."""
    account_id = (await get(tx, topup_id)).account_id
    await lock_account(tx, account_id)
    topup = await get(tx, topup_id)
    if topup.shortfall:
        await _update(
            tx,
            topup_id,
            waived_millicredits=topup.waived + topup.shortfall,
            shortfall_millicredits=0,
            waived_at=func.clock_timestamp(),
        )
        await tx.execute(select(func.collect_shortfalls(account_id)))  # It ends a suspension.
    elif not topup.waived:
        raise Problem(Code.CONFLICT, "That top-up has no shortfall.")
    return await get(tx, topup_id)


def _next_state(topup: Row[Any], payment: Payment) -> State:
    is_enough = payment.currency == topup.currency and payment.amount >= topup.amount
    return "uncredited" if payment.state == "paid" and not is_enough else payment.state


async def _grant(tx: Connection, topup: Row[Any]) -> None:
    await tx.execute(select(func.post_topup_entry(topup.id, "grant", topup.millicredits, "topup")))
    if await tx.scalar(select(func.is_erased(topup.account_id))):
        log.warning("topup_paid_after_erasure", topup_id=str(topup.id))


async def _update(tx: Connection, topup_id: UUID, **values: object) -> None:
    await tx.execute(update(topups).where(topups.c.id == topup_id).values(values))


async def _suspend(tx: Connection, account_id: int) -> None:
    """A suspension by the operator stays the operator's, so that paying up does not end it."""
    active = update(accounts).where(accounts.c.id == account_id, ~accounts.c.suspended)
    await tx.execute(
        active.values(
            suspended=True, suspension_reason=SUSPENSION_REASON, suspended_for_shortfall=True
        )
    )
