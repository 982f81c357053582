"""Replaces a key's secret. Its row stays, and with it its id, settings, spending and history."""

from datetime import UTC, datetime, timedelta
from typing import Final

from sqlalchemy import delete, func, insert, select, update

from pagemeter.accounts import authentication, keys
from pagemeter.accounts.key_models import Key, NewKey
from pagemeter.db import Connection
from pagemeter.db.tables import api_keys, rotated_keys
from pagemeter.errors import Code, Problem

# Enough for a rotation whose answer was lost to be repeated several times.
OLD_SECRETS_MAX: Final = 10


async def rotate(tx: Connection, key: Key, grace: timedelta) -> NewKey:
    """No earlier secret outlasts `grace`, so a rotation with none ends them all."""
    if key.expires_at and key.expires_at <= datetime.now(UTC):
        raise Problem(Code.CONFLICT, "That key has expired, and a new secret would not work.")
    is_key, is_its = api_keys.c.id == key.id, rotated_keys.c.key_id == key.id
    if grace:
        ends_at = func.now() + grace
        await tx.execute(delete(rotated_keys).where(is_its, rotated_keys.c.ends_at <= func.now()))
        shortened = func.least(rotated_keys.c.ends_at, ends_at)
        earlier = await tx.execute(update(rotated_keys).where(is_its).values(ends_at=shortened))
        if earlier.rowcount >= OLD_SECRETS_MAX:
            detail = f"{OLD_SECRETS_MAX} old secrets of that key still work. Rotate with no grace."
            raise Problem(Code.CONFLICT, detail)
        current = select(api_keys.c.hash, api_keys.c.id, ends_at).where(is_key)
        await tx.execute(insert(rotated_keys).from_select(["hash", "key_id", "ends_at"], current))
    else:
        await end_old_secrets(tx, key.id)
    api_key = keys.new_secret(key.id)
    await tx.execute(
        update(api_keys)
        .where(is_key)
        .values(
            hash=authentication.digest(api_key),
            first_hash=func.coalesce(api_keys.c.first_hash, api_keys.c.hash),
            rotated_at=func.now(),
        )
    )
    return NewKey(**vars(await keys.get(tx, key.id)), api_key=api_key)


async def end_old_secrets(tx: Connection, key_id: str) -> list[bytes]:
    """Return their digests."""
    ended = delete(rotated_keys).where(rotated_keys.c.key_id == key_id)
    return list(await tx.scalars(ended.returning(rotated_keys.c.hash)))
