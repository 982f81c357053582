"""Makes the ledger agree with a payment's state.

A paid top-up has one grant. The share of its money that was refunded or disputed is the share of
its credits that is reversed, and at all times

    reversed = taken back + waived + shortfall

Nothing here depends on how the payment reached its state, so doing it again changes nothing.
"""

from dataclasses import dataclass
from typing import Any, Final
from uuid import UUID

from sqlalchemy import Row, exists, func, insert, select, update

from pagemeter.accounts.accounts import lock_account
from pagemeter.billing import ledger
from pagemeter.billing.ledger import Credit, Entry
from pagemeter.billing.payments.topups import Payment, State, TopUp, get
from pagemeter.credits import format_credits
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, grants, topup_entries, topups
from pagemeter.errors import Code, Problem
from pagemeter.observability.logs import log

SUSPENSION_REASON: Final = "A top-up was refunded or disputed after its credits were spent."

_HAS_SHORTFALL: Final = topups.c.shortfall_millicredits > 0


@dataclass(frozen=True)
class Sync:
    """One read of a payment from Stripe. No lock is held meanwhile, so reads may overlap."""

    topup_id: UUID
    account_id: int
    number: int


async def begin_sync(db: Connection, session_id: str) -> Sync | None:
    """Call it before the read. Gives None for a Checkout Session that is not ours."""
    numbered = (
        update(topups)
        .where(topups.c.session_id == session_id)
        .values(syncs_started=topups.c.syncs_started + 1)
        .returning(topups.c.id, topups.c.account_id, topups.c.syncs_started)
    )
    row = (await db.execute(numbered)).one_or_none()
    return Sync(*row) if row else None


async def apply(tx: Connection, sync: Sync, payment: Payment) -> None:
    await lock_account(tx, sync.account_id)
    topup = (await tx.execute(select(topups).where(topups.c.id == sync.topup_id))).one()
    if topup.sync_applied > sync.number:
        return

    state = _next_state(topup, payment)
    if state != topup.state:
        write = log.warning if state == "uncredited" else log.info
        write("topup", topup_id=str(topup.id), state=state)
    if is_newly_paid := state == "paid" and topup.state != "paid":
        await _post(tx, topup, topup.millicredits, reason="topup", reference=f"topup:{topup.id}")
        if await tx.scalar(select(func.is_erased(topup.account_id))):
            log.warning("topup_paid_after_erasure", topup_id=str(topup.id))

    returned = min(payment.refunded_amount + payment.disputed_amount, topup.amount)
    reversed_now = topup.millicredits * returned // topup.amount if state == "paid" else 0
    # When a reversal is undone, what is owed goes first, and what was taken is restored last.
    taken = min(topup.taken_millicredits, reversed_now)
    waived = min(topup.waived_millicredits, reversed_now - taken)
    if restored := topup.taken_millicredits - taken:
        await _post(tx, topup, restored, kind="adjustment", reason="topup_restored")
    await _update(
        tx,
        topup.id,
        sync_applied=sync.number,
        state=state,
        payment_intent=payment.payment_intent,
        refunded_amount=payment.refunded_amount,
        disputed_amount=payment.disputed_amount,
        taken_millicredits=taken,
        waived_millicredits=waived,
        shortfall_millicredits=reversed_now - taken - waived,
    )

    before = topup.taken_millicredits + topup.waived_millicredits + topup.shortfall_millicredits
    if is_newly_paid or reversed_now != before:
        shortfall = await _collect(tx, topup)
        if shortfall > topup.shortfall_millicredits:
            log.warning("topup_shortfall", topup_id=str(topup.id), owed=format_credits(shortfall))
            await _suspend(tx, topup.account_id)
        await _lift_suspension_if_clear(tx, topup.account_id)


async def waive(tx: Connection, topup_id: UUID) -> TopUp:
    """Write off a shortfall. The ledger does not change, since the credits are already spent."""
    account_id = (await get(tx, topup_id)).account_id
    await lock_account(tx, account_id)
    topup = await get(tx, topup_id)
    if not topup.shortfall and not topup.waived:
        raise Problem(Code.CONFLICT, "That top-up has no shortfall.")
    waived = topup.waived + topup.shortfall
    await _update(tx, topup_id, waived_millicredits=waived, shortfall_millicredits=0)
    await _lift_suspension_if_clear(tx, account_id)
    return await get(tx, topup_id)


def _next_state(topup: Row[Any], payment: Payment) -> State:
    is_enough = payment.currency == topup.currency and payment.amount >= topup.amount
    return "uncredited" if payment.state == "paid" and not is_enough else payment.state


async def _collect(tx: Connection, changed: Row[Any]) -> int:
    """Pay shortfalls from the balance, this top-up's first. Return what is left of that one."""
    owing = select(topups).where(topups.c.account_id == changed.account_id, _HAS_SHORTFALL)
    in_order = owing.order_by(topups.c.id != changed.id, topups.c.created_at)
    left = {}
    for topup in (await tx.execute(in_order)).all():
        taken = await _take_back(tx, topup)
        left[topup.id] = topup.shortfall_millicredits - taken
        await _update(
            tx,
            topup.id,
            taken_millicredits=topup.taken_millicredits + taken,
            shortfall_millicredits=left[topup.id],
        )
    return int(left.get(changed.id, 0))


async def _take_back(tx: Connection, topup: Row[Any]) -> int:
    """Take from the top-up's own grants, of which each restoration is one, and then from others."""
    own = (
        select(grants.c.id, grants.c.remaining_millicredits)
        .join(topup_entries, topup_entries.c.entry_id == grants.c.id)
        .where(topup_entries.c.topup_id == topup.id)
    )
    *earlier, last = (await tx.execute(own.order_by(grants.c.id))).all()
    taken = 0
    for grant_id, most in (*earlier, (last.id, topup.shortfall_millicredits)):
        wanted = min(most, topup.shortfall_millicredits - taken)
        if entry := await ledger.take_back(
            tx, topup.account_id, grant_id, wanted, "topup_reversed"
        ):
            await _link(tx, topup, entry)
            taken -= entry.amount
    return taken


async def _post(tx: Connection, topup: Row[Any], millicredits: int, **fields: str) -> None:
    credit = Credit.model_validate({"amount": format_credits(millicredits), **fields})
    entry, _ = await ledger.post(tx, topup.account_id, credit)
    await _link(tx, topup, entry)


async def _link(tx: Connection, topup: Row[Any], entry: Entry) -> None:
    link = {"account_id": topup.account_id, "entry_id": entry.id, "topup_id": topup.id}
    await tx.execute(insert(topup_entries).values(link))


async def _update(tx: Connection, topup_id: UUID, **values: object) -> None:
    await tx.execute(update(topups).where(topups.c.id == topup_id).values(values))


async def _suspend(tx: Connection, account_id: int) -> None:
    """A suspension by the operator keeps its reason, so that paying up does not lift it."""
    active = update(accounts).where(accounts.c.id == account_id, ~accounts.c.suspended)
    await tx.execute(active.values(suspended=True, suspension_reason=SUSPENSION_REASON))


async def _lift_suspension_if_clear(tx: Connection, account_id: int) -> None:
    is_clear = ~exists().where(topups.c.account_id == account_id, _HAS_SHORTFALL)
    ours = (accounts.c.id == account_id) & (accounts.c.suspension_reason == SUSPENSION_REASON)
    lifted = update(accounts).where(ours, is_clear)
    await tx.execute(lifted.values(suspended=False, suspension_reason=None))
