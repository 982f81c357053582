"""What an account's own keys may do to its keys.

An owner manages them within the operator's limits. A budget that the operator sets on a key covers
that key, the keys that it makes, and the keys that those make, all together. An expiry does the
same. Both hold if they are set later, and after the key is revoked. An owner's own limits cover
only the one key, so an owner with a budget of 0 can still make keys that spend.

Every change takes the account's lock, and only then checks the key that asks for it. So two owners
cannot remove each other, and a request that was slow to arrive does not outlive its key.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Final

from pydantic import Field
from sqlalchemy import func, select

from pagemeter.accounts import authentication, key_models, keys, rotation
from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.key_models import Key, KeyChanges, KeySettings, NewKey, Role
from pagemeter.credits import format_credits
from pagemeter.db import Connection
from pagemeter.db.tables import api_keys
from pagemeter.errors import Code, Problem

UNREVOKED_KEYS_MAX: Final = 1000
# A revoked key stays, because charges name it. This is enough to replace every key twice.
KEYS_PER_DAY_MAX: Final = 2 * UNREVOKED_KEYS_MAX
# Each charge updates all of its key's makers.
MAKERS_MAX: Final = 50
# An owner key that is about to expire does not count as one that is left.
OWNER_TIME_LEFT_MIN: Final = timedelta(days=1)


class OwnKeySettings(KeySettings):
    role: Role = Field("restricted", description=key_models.ROLE_DESCRIPTION)


async def lock_as(tx: Connection, caller: Caller, api_key: str) -> Caller:
    """Lock the account, and return the caller as it is now. Every change starts with this."""
    await keys.lock_account(tx, caller.name)
    return await authentication.authenticate(tx, api_key, caller.price_millicredits)


async def get(db: Connection, caller: Caller, key_id: str) -> Key:
    """Any key may see itself."""
    if key_id != caller.key_id:
        caller.require_role("owner")
    return await keys.get(db, key_id, caller.id)


async def create(tx: Connection, caller: Caller, settings: OwnKeySettings) -> NewKey:
    caller.require_role("owner")
    makers = await _with_makers(tx, await keys.get(tx, caller.key_id))
    if len(makers) > MAKERS_MAX:
        detail = f"This key is the last of {len(makers)} that each made the next. Use an older one."
        raise Problem(Code.CONFLICT, detail)
    await _check_count(tx, caller.id)
    expires_at = settings.expires_at or _latest_expiry(makers)
    _check_expiry(expires_at, makers)
    settings = settings.model_copy(update={"expires_at": expires_at})
    return await keys.add(tx, caller.id, settings, makers=[maker.id for maker in makers])


async def change(
    tx: Connection, caller: Caller, key_id: str, changes: KeyChanges, *, force: bool
) -> Key:
    caller.require_role("owner")
    key = await _get_unrevoked(tx, caller, key_id)
    if "budget" in changes.model_fields_set:
        _check_budget(changes.budget, key)
    if "expires_at" in changes.model_fields_set and changes.expires_at != key.expires_at:
        _check_expiry(changes.expires_at, await _with_makers(tx, key))
    owned_until = await _owned_until(tx, caller.id)
    await keys.apply(tx, key_id, changes)
    if not force:
        await _keep_an_owner(tx, caller.id, owned_until)
    return await keys.get(tx, key_id)


async def revoke(tx: Connection, caller: Caller, key_id: str, *, force: bool) -> Key:
    """Any key may revoke itself."""
    await get(tx, caller, key_id)
    owned_until = await _owned_until(tx, caller.id)
    key = await keys.revoke(tx, key_id)
    if not force:
        await _keep_an_owner(tx, caller.id, owned_until)
    return key


async def rotate(tx: Connection, caller: Caller, key_id: str, grace: timedelta) -> NewKey:
    caller.require_role("owner")
    key = await _get_unrevoked(tx, caller, key_id)
    # The caller gets the new secret, so that key must be bound by all that binds the caller.
    for maker in await _with_makers(tx, await keys.get(tx, caller.key_id)):
        is_limited = maker.operator_budget is not None or maker.operator_expires_at is not None
        if is_limited and maker.id not in (key.id, *key.makers):
            raise Problem(
                Code.FORBIDDEN,
                f"The operator has limited {maker.id}, so you can rotate only that key and those "
                "made with it. You can revoke this one and make another.",
            )
    return await rotation.rotate(tx, key, grace)


async def _get_unrevoked(tx: Connection, caller: Caller, key_id: str) -> Key:
    key = await get(tx, caller, key_id)
    if key.revoked_at:
        raise Problem(Code.CONFLICT, "That key is revoked.")
    return key


async def _with_makers(tx: Connection, key: Key) -> list[Key]:
    return [key, *[await keys.get(tx, maker_id) for maker_id in key.makers]]


def _latest_expiry(lineage: Sequence[Key]) -> datetime | None:
    return min(filter(None, (key.operator_expires_at for key in lineage)), default=None)


def _check_expiry(expires_at: datetime | None, lineage: Sequence[Key]) -> None:
    if (latest := _latest_expiry(lineage)) and (expires_at is None or expires_at > latest):
        detail = f"The operator has set the expiry to {latest:%Y-%m-%d %H:%M} UTC at the latest."
        raise Problem(Code.FORBIDDEN, detail)


def _check_budget(millicredits: int | None, key: Key) -> None:
    most = key.operator_budget
    if most is not None and (millicredits is None or millicredits > most):
        detail = f"The operator has set this key's budget to at most {format_credits(most)}."
        raise Problem(Code.FORBIDDEN, detail)


async def _check_count(tx: Connection, account_id: int) -> None:
    counts = select(
        func.count().filter(api_keys.c.revoked_at.is_(None)),
        func.count().filter(api_keys.c.created_at > func.now() - timedelta(days=1)),
    )
    unrevoked, recent = (await tx.execute(counts.where(api_keys.c.account_id == account_id))).one()
    if unrevoked >= UNREVOKED_KEYS_MAX:
        detail = f"An account may have {UNREVOKED_KEYS_MAX:,} keys. Revoke one first."
        raise Problem(Code.CONFLICT, detail)
    if recent >= KEYS_PER_DAY_MAX:
        raise Problem(Code.CONFLICT, f"An account may make {KEYS_PER_DAY_MAX:,} keys in a day.")


async def _owned_until(tx: Connection, account_id: int) -> datetime:
    """When the account's last owner key stops working, looking no further than the minimum."""
    ends_at = func.least(api_keys.c.expires_at, func.now() + OWNER_TIME_LEFT_MIN)
    query = select(func.max(ends_at)).where(
        api_keys.c.account_id == account_id,
        api_keys.c.role == "owner",
        api_keys.c.revoked_at.is_(None),
    )
    return await tx.scalar(query) or datetime.min.replace(tzinfo=UTC)


async def _keep_an_owner(tx: Connection, account_id: int, owned_until: datetime) -> None:
    """Raising rolls the change back."""
    if await _owned_until(tx, account_id) < owned_until:
        raise Problem(
            Code.CONFLICT,
            "That would leave the account with no owner key, now or within a day. Rotate the key, "
            "or make another owner first. To go ahead anyway, add `force=true`.",
        )
