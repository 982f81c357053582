"""The budgets and expiries that the operator sets on keys, and which keys share them.

A limit covers its key and every key that has that one among its `makers`, all together. It holds if
it is set later, and after the key is revoked. An owner's own limits cover only the one key, so an
owner with a budget of 0 can still make keys that spend.

So no key that an owner makes, changes or rotates can do more than that owner's key could.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Final

from sqlalchemy import ColumnElement, FromClause, any_, func, select

from pagemeter.accounts.key_models import Key, KeyChanges
from pagemeter.credits import format_credits
from pagemeter.db import Connection
from pagemeter.db.tables import api_keys
from pagemeter.errors import Code, Problem


def _has_limit(key: FromClause) -> ColumnElement[bool]:
    return key.c.operator_budget_millicredits.is_not(None) | key.c.operator_expires_at.is_not(None)


_MAKER: Final = api_keys.alias("maker")
LIMITED_BY: Final = func.array(
    select(_MAKER.c.id)
    .where(_MAKER.c.id == any_(api_keys.c.makers), _has_limit(_MAKER))
    .order_by(_MAKER.c.created_at)
    .scalar_subquery()
).label("limited_by")


async def find_namesake(db: Connection, account_id: int, name: str) -> str | None:
    """The newest key of this name that the operator has made or limited."""
    key = api_keys.c
    found = select(key.id).where(key.account_id == account_id, key.name == name)
    found = found.where(key.created_by.is_(None) | _has_limit(api_keys))
    key_id: str | None = await db.scalar(found.order_by(key.created_at.desc()).limit(1))
    return key_id


async def expiry_within(
    db: Connection, key_ids: Sequence[str], wanted: datetime | None, *, may_shorten: bool = False
) -> datetime | None:
    """Refuse an expiry after the operator's on these keys. `may_shorten` turns None into that."""
    ends_at = api_keys.c.operator_expires_at
    first = select(api_keys.c.id, ends_at).where(api_keys.c.id.in_(key_ids), ends_at.is_not(None))
    if (limit := (await db.execute(first.order_by(ends_at).limit(1))).one_or_none()) is None:
        return wanted
    latest: datetime = limit.operator_expires_at
    if may_shorten and wanted is None and latest > datetime.now(UTC):
        return latest
    if wanted is None or wanted > latest:
        raise Problem(
            Code.FORBIDDEN,
            f"The operator has set an expiry of {latest:%Y-%m-%d %H:%M} UTC on {limit.id}, "
            "and this key cannot outlast it.",
        )
    return wanted


async def check_change(db: Connection, by: Key, key: Key, changes: KeyChanges) -> None:
    """Refuse an owner's change that would get round a limit."""
    given = changes.model_fields_set
    is_more = "budget" in given and _exceeds(changes.budget, key.budget)
    is_later = "expires_at" in given and _exceeds(changes.expires_at, key.expires_at)
    if is_more and (most := key.operator_budget) is not None and _exceeds(changes.budget, most):
        detail = f"The operator has set this key's budget to at most {format_credits(most)}."
        raise Problem(Code.FORBIDDEN, detail)
    if is_later:
        await expiry_within(db, key.lineage, changes.expires_at)
    is_promoted = changes.role == "owner" and key.role != "owner"
    if is_more or is_later or is_promoted:
        require_same_limits(by, key, "give more to")


def require_same_limits(by: Key, key: Key, action: str) -> None:
    """The owner `by` may hold the secret of `key`, so all that binds the one must bind both."""
    for key_id in by.limiting_ids:
        if key_id not in key.lineage:
            raise Problem(
                Code.FORBIDDEN,
                f"The operator has limited {key_id}, so you can {action} only that key and those "
                "made with it. You can revoke this one and make another.",
            )


def _exceeds(value: Any, limit: Any) -> bool:
    """None is no limit."""
    return limit is not None and (value is None or value > limit)
