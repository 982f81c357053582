"""Accounts, credits and keys, for an admin key."""

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from pagemeter.accounts import accounts, keys
from pagemeter.accounts.accounts import (
    Account,
    AccountChanges,
    AccountPage,
    AccountQuery,
    Name,
    Rotation,
)
from pagemeter.accounts.key_models import (
    AccountKeySettings,
    Key,
    KeyChanges,
    KeyId,
    KeyPage,
    KeyQuery,
    KeySettings,
    NewKey,
)
from pagemeter.api.account.ledger_export import CSV, ledger_response
from pagemeter.api.http.auth import ADMIN, bearer_key
from pagemeter.api.http.parameters import Body, Path, Query
from pagemeter.api.http.routing import Routes, json_response
from pagemeter.api.services import Service
from pagemeter.billing import erasure, grants, ledger, onboarding
from pagemeter.billing.grants import ExpiringCredits
from pagemeter.billing.ledger import Credit, Entry, LedgerPage, LedgerQuery
from pagemeter.billing.onboarding import NewAccount, OpenedAccount
from pagemeter.db.engine import BULK_SECONDS
from pagemeter.db.scope import Scope
from pagemeter.errors import Code
from pagemeter.webhooks import failures
from pagemeter.webhooks.failures import FailurePage, FailureQuery
from pagemeter.webhooks.sender import DeliveryOutcome

routes = Routes("Admin")


class Keys(BaseModel):
    keys: list[Key]


class Expiring(BaseModel):
    expiring: list[ExpiringCredits] = Field(description="Parts of the balance, soonest first.")


@routes.add("GET", "/admin/accounts", ADMIN, response=AccountPage)
async def list_accounts(service: Service, *, query: Query[AccountQuery]) -> AccountPage:
    """Accounts, by name. All of them, unless `limit` is given."""
    async with service.database.connect() as db:
        return await accounts.search(db, query)


@routes.add(
    "POST", "/admin/accounts", ADMIN, response=OpenedAccount, status=201, errors=[Code.CONFLICT]
)
async def create_account(service: Service, *, body: Body[NewAccount]) -> OpenedAccount:
    """Create an account, with its first key."""
    async with service.database.transaction() as tx:
        return await onboarding.open_account(tx, body)


@routes.add("GET", "/admin/accounts/{name}", ADMIN, response=Account)
async def get_account(service: Service, *, name: Path[Name]) -> Account:
    """An account's balance and settings."""
    async with service.database.connect() as db:
        return await accounts.get(db, name)


@routes.add("PATCH", "/admin/accounts/{name}", ADMIN, response=Account)
async def change_account(
    service: Service, *, name: Path[Name], body: Body[AccountChanges]
) -> Account:
    """Change the settings that are given, and keep the others."""
    async with service.database.connect() as db:
        return await accounts.change(db, name, body)


@routes.add("DELETE", "/admin/accounts/{name}", ADMIN, status=204)
async def erase_account(service: Service, *, name: Path[Name]) -> Response:
    """Refund its open charges, and remove everything but its amounts. This cannot be undone."""
    async with service.database.transaction(timeout=BULK_SECONDS) as tx:
        await erasure.erase(tx, name)
    return Response(status_code=204)


@routes.add(
    "POST", "/admin/accounts/{name}/webhook-secret", ADMIN, response=Account, errors=[Code.CONFLICT]
)
async def rotate_webhook_secret(
    service: Service, *, name: Path[Name], query: Query[Rotation]
) -> Account:
    """Replace the webhook secret. For a time, events are signed with the old one too."""
    async with service.database.transaction() as tx:
        return await accounts.rotate_webhook_secret(tx, name, query)


@routes.add(
    "POST",
    "/admin/accounts/{name}/webhook-test",
    ADMIN,
    response=DeliveryOutcome,
    errors=[Code.CONFLICT],
)
async def send_test_event(service: Service, *, name: Path[Name]) -> DeliveryOutcome:
    """Send a signed `webhook.test` event to the account's URL, once, and say what became of it."""
    return await service.webhooks.send_test(name)


@routes.add("GET", "/admin/webhook-failures", ADMIN, response=FailurePage)
async def list_webhook_failures(service: Service, *, query: Query[FailureQuery]) -> FailurePage:
    """The events that could not be delivered and are still being tried, newest first."""
    async with service.database.connect() as db:
        return await failures.read(db, query)


@routes.add("GET", "/admin/accounts/{name}/expiring", ADMIN, response=Expiring)
async def get_expiring_credits(service: Service, *, name: Path[Name]) -> Expiring:
    """The account's credits that expire, as `/balance` gives them."""
    async with service.database.connect() as db:
        _, expiring = await grants.balance(db, (await accounts.get(db, name)).id)
    return Expiring(expiring=expiring)


@routes.add(
    "POST",
    "/admin/accounts/{name}/credits",
    ADMIN,
    response=Entry,
    status=201,
    replay_status=200,
    errors=[Code.CONFLICT],
)
async def credit_account(service: Service, *, name: Path[Name], body: Body[Credit]) -> Response:
    """Grant or adjust credits. A `reference` that was applied before gives its entry, with 200."""
    async with service.database.transaction() as tx:
        entry, is_new = await ledger.post(tx, (await accounts.get(tx, name)).id, body)
    return json_response(entry, 201 if is_new else 200)


@routes.add("GET", "/admin/accounts/{name}/ledger", ADMIN, response=LedgerPage, media_types=[CSV])
async def get_account_ledger(
    service: Service, *, request: Request, name: Path[Name], query: Query[LedgerQuery]
) -> LedgerPage | Response:
    """An account's ledger, as `/ledger` gives it."""
    async with service.database.connect() as db:
        account = await accounts.get(db, name)
    return await ledger_response(request, service.database, Scope(account.id), query)


@routes.add("GET", "/admin/accounts/{name}/keys", ADMIN, response=Keys)
async def list_account_keys(service: Service, *, name: Path[Name]) -> Keys:
    """An account's keys, by their ids."""
    async with service.database.connect() as db:
        return Keys(keys=await keys.list_all(db, await accounts.get(db, name)))


@routes.add("POST", "/admin/accounts/{name}/keys", ADMIN, response=NewKey, status=201)
async def create_key(
    service: Service, *, name: Path[Name], body: Body[AccountKeySettings]
) -> NewKey:
    """Make a key for an account."""
    async with service.database.connect() as db:
        return await keys.create(db, await accounts.get(db, name), body, body.replaces)


@routes.add("GET", "/admin/keys", ADMIN, response=KeyPage)
async def list_keys(service: Service, *, query: Query[KeyQuery]) -> KeyPage:
    """Keys, oldest first. All of them, unless `limit` is given."""
    async with service.database.connect() as db:
        return await keys.search(db, query)


@routes.add("POST", "/admin/keys", ADMIN, response=NewKey, status=201)
async def create_admin_key(
    service: Service, *, request: Request, body: Body[KeySettings]
) -> NewKey:
    """Make an admin key. It expires no later than the key that makes it."""
    async with service.database.connect() as db:
        maker = await keys.get(db, bearer_key(request))
        body.expires_at = min(filter(None, [body.expires_at, maker.expires_at]), default=None)
        return await keys.create(db, None, body)


@routes.add("GET", "/admin/keys/{id}", ADMIN, response=Key)
async def get_key(service: Service, *, id: Path[KeyId]) -> Key:
    """Find a key by its prefix, with its account and what it has spent."""
    async with service.database.connect() as db:
        return await keys.get(db, id)


@routes.add("PATCH", "/admin/keys/{id}", ADMIN, response=Key)
async def change_key(service: Service, *, id: Path[KeyId], body: Body[KeyChanges]) -> Key:
    """Change a key's name, role, budget or expiry. Its limits also bind the keys made with it."""
    async with service.database.transaction() as tx:
        return await keys.change(tx, id, body)


@routes.add("DELETE", "/admin/keys/{id}", ADMIN, response=Key)
async def revoke_key(service: Service, *, id: Path[KeyId]) -> Key:
    """Stop a key from working."""
    async with service.database.connect() as db:
        return await keys.revoke(db, id)


@routes.add("GET", "/metrics", ADMIN, media_types=["text/plain"])
async def get_metrics(service: Service) -> Response:
    """Prometheus metrics for all processes together."""
    return Response(await service.render_metrics(), media_type="text/plain; version=0.0.4")
