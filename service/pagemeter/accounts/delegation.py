"""What an account's own keys may do to its keys.

An owner manages them within the operator's limits, which `limits.py` explains.

Every change takes the account's lock, and only then checks the key that asks for it. So two owners
cannot remove each other, and a request that was slow to arrive does not outlive its key.
"""

from datetime import UTC, datetime, timedelta
from typing import Final

from pydantic import Field
from sqlalchemy import func, select

from pagemeter.accounts import authentication, keys, limits, rotation
from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.key_models import (
    ROLE_DESCRIPTION,
    Key,
    KeyChanges,
    KeySettings,
    NewKey,
    Role,
)
from pagemeter.db import Connection
from pagemeter.db.tables import api_keys
from pagemeter.errors import Code, Problem

UNREVOKED_KEYS_MAX: Final = 1000
# A revoked key stays, because charges name it. This is enough to replace every key twice.
KEYS_PER_DAY_MAX: Final = 2 * UNREVOKED_KEYS_MAX
# Each charge updates all of its key's makers.
MAKERS_MAX: Final = 50
# An expiry this near is as good as a revocation. A later one leaves time to put it off.
OWNER_TIME_LEFT_MIN: Final = timedelta(days=1)


class OwnKeySettings(KeySettings):
    role: Role = Field("restricted", description=ROLE_DESCRIPTION)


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
    makers = (await keys.get(tx, caller.key_id)).lineage
    if len(makers) > MAKERS_MAX:
        detail = f"This key is the last of {len(makers)} that each made the next. Use an older one."
        raise Problem(Code.CONFLICT, detail)
    await _check_count(tx, caller.id)
    # Otherwise a key that is revoked and made again would lose the operator's limits.
    if settings.name and (namesake := await limits.find_namesake(tx, caller.id, settings.name)):
        shared = (await keys.get(tx, namesake)).limiting_ids
        makers += [key_id for key_id in shared if key_id not in makers]
    return await keys.add(tx, caller.id, settings, makers, created_by=caller.key_id)


async def change(
    tx: Connection, caller: Caller, key_id: str, changes: KeyChanges, *, force: bool
) -> Key:
    key = await _get_to_change(tx, caller, key_id)
    await limits.check_change(tx, await keys.get(tx, caller.key_id), key, changes)
    needed_until = await _owned_until(tx, caller.id)
    if changes.role in (None, "owner"):
        needed_until = min(needed_until, datetime.now(UTC) + OWNER_TIME_LEFT_MIN)
    await keys.apply(tx, key_id, changes)
    if not force:
        await _keep_an_owner(tx, caller.id, needed_until)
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
    key = await _get_to_change(tx, caller, key_id)
    limits.require_same_limits(await keys.get(tx, caller.key_id), key, "rotate")
    return await rotation.rotate(tx, key, grace)


async def end_grace(tx: Connection, caller: Caller, key_id: str, api_key: str) -> Key:
    key = await _get_to_change(tx, caller, key_id)
    if authentication.digest(api_key) in await rotation.end_old_secrets(tx, key.id):
        # Its sender may never have got the new one. Raising rolls the change back.
        raise Problem(Code.CONFLICT, "That would end the secret that you sent. Send the new one.")
    return key


async def _get_to_change(tx: Connection, caller: Caller, key_id: str) -> Key:
    caller.require_role("owner")
    key = await keys.get(tx, key_id, caller.id)
    if key.revoked_at:
        raise Problem(Code.CONFLICT, "That key is revoked.")
    return key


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
    """When the account's last owner key stops working."""
    owners = select(api_keys.c.expires_at).where(
        api_keys.c.account_id == account_id,
        api_keys.c.role == "owner",
        api_keys.c.revoked_at.is_(None),
    )
    now, never = datetime.now(UTC), datetime.max.replace(tzinfo=UTC)
    ends = [expires_at or never for expires_at in await tx.scalars(owners)]
    return max((end for end in ends if end > now), default=datetime.min.replace(tzinfo=UTC))


async def _keep_an_owner(tx: Connection, account_id: int, needed_until: datetime) -> None:
    """Raising rolls the change back."""
    if await _owned_until(tx, account_id) < needed_until:
        raise Problem(
            Code.CONFLICT,
            "That would leave the account with no owner key, now or when the last expires. Rotate "
            "the key, or make another owner first. To go ahead anyway, add `force=true`.",
        )
