"""An account's own keys. `accounts/delegation.py` has the rules."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Final

from pydantic import BaseModel, Field
from starlette.requests import Request

from pagemeter.accounts import delegation, keys
from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.delegation import OwnKeySettings
from pagemeter.accounts.key_models import (
    KEYS_MAX,
    Key,
    KeyChanges,
    KeyId,
    KeyPage,
    KeyQuery,
    NewKey,
)
from pagemeter.api.http.auth import ACCOUNT, OWNER, bearer_key
from pagemeter.api.http.parameters import Body, Path, Query
from pagemeter.api.http.routing import Routes
from pagemeter.api.services import Service
from pagemeter.db import Connection
from pagemeter.errors import Code

GRACE_SECONDS_MAX: Final = 30 * 24 * 3600

routes = Routes("Keys")


class OwnKeyQuery(BaseModel, extra="forbid"):
    revoked: bool | None = Field(None, description="Only revoked keys, or only the others.")
    limit: int = Field(KEYS_MAX, ge=1, le=KEYS_MAX)
    cursor: KeyId | None = Field(None, description="The `next` of the page before.")


class Force(BaseModel, extra="forbid"):
    force: bool = Field(False, description="Go ahead even if no owner key is left.")


class KeyRotation(BaseModel, extra="forbid"):
    grace_seconds: int = Field(
        0, ge=0, le=GRACE_SECONDS_MAX, description="How long the old secret goes on working."
    )


@routes.add("GET", "/keys", OWNER, response=KeyPage, errors=[Code.NOT_FOUND])
async def list_own_keys(service: Service, caller: Caller, *, query: Query[OwnKeyQuery]) -> KeyPage:
    """The account's keys, oldest first."""
    async with service.database.connect() as db:
        return await keys.search(db, KeyQuery(**query.model_dump()), caller.id)


@routes.add("POST", "/keys", OWNER, response=NewKey, status=201, errors=[Code.CONFLICT])
async def create_own_key(
    service: Service, caller: Caller, *, request: Request, body: Body[OwnKeySettings]
) -> NewKey:
    """Make a key. It shares the operator's limits on your key, and on one of the same name."""
    async with _locked(service, caller, request) as (tx, caller):
        return await delegation.create(tx, caller, body)


@routes.add("GET", "/keys/{id}", ACCOUNT, response=Key)
async def get_own_key(service: Service, caller: Caller, *, id: Path[KeyId]) -> Key:
    """A key's settings and spending. Any key may see itself."""
    async with service.database.connect() as db:
        return await delegation.get(db, caller, id)


@routes.add("PATCH", "/keys/{id}", OWNER, response=Key, errors=[Code.CONFLICT])
async def change_own_key(
    service: Service,
    caller: Caller,
    *,
    request: Request,
    id: Path[KeyId],
    query: Query[Force],
    body: Body[KeyChanges],
) -> Key:
    """Change a key's name, role, budget or expiry, within what the operator has set."""
    async with _locked(service, caller, request) as (tx, caller):
        return await delegation.change(tx, caller, id, body, force=query.force)


@routes.add("DELETE", "/keys/{id}", ACCOUNT, response=Key, errors=[Code.CONFLICT])
async def revoke_own_key(
    service: Service, caller: Caller, *, request: Request, id: Path[KeyId], query: Query[Force]
) -> Key:
    """Stop a key from working. Any key may revoke itself. The keys that it made go on."""
    async with _locked(service, caller, request) as (tx, caller):
        return await delegation.revoke(tx, caller, id, force=query.force)


@routes.add("POST", "/keys/{id}/rotate", OWNER, response=NewKey, errors=[Code.CONFLICT])
async def rotate_own_key(
    service: Service, caller: Caller, *, request: Request, id: Path[KeyId], body: Body[KeyRotation]
) -> NewKey:
    """Give a key a new secret. It keeps its id, settings, spending and history.

    Give your own key a grace, so that a lost answer does not lock you out, and then end it.
    """
    async with _locked(service, caller, request) as (tx, caller):
        return await delegation.rotate(tx, caller, id, timedelta(seconds=body.grace_seconds))


@routes.add("DELETE", "/keys/{id}/old-secrets", OWNER, response=Key, errors=[Code.CONFLICT])
async def end_old_secrets(
    service: Service, caller: Caller, *, request: Request, id: Path[KeyId]
) -> Key:
    """End a rotation's grace now, so that only the newest secret works."""
    async with _locked(service, caller, request) as (tx, caller):
        return await delegation.end_grace(tx, caller, id, bearer_key(request))


@asynccontextmanager
async def _locked(
    service: Service, caller: Caller, request: Request
) -> AsyncIterator[tuple[Connection, Caller]]:
    async with service.database.transaction() as tx:
        yield tx, await delegation.lock_as(tx, caller, bearer_key(request))
