"""The ways in which a route can authenticate a request."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

from starlette.requests import Request
from structlog.contextvars import bind_contextvars

from pagemeter.accounts import keys
from pagemeter.accounts.keys import Caller
from pagemeter.api.services import Service
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.context import RequestContext

Principal = TypeVar("Principal")

_BEARER: Final = {"type": "http", "scheme": "bearer"}


@dataclass(frozen=True)
class Auth(Generic[Principal]):
    authenticate: Callable[[Request, Service], AbstractAsyncContextManager[Principal]]
    """Stays open while the handler runs. Its value, unless None, is passed to the handler."""
    schemes: dict[str, dict[str, str]]
    """OpenAPI security schemes, by name."""


def bearer_key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Problem(Code.UNAUTHORIZED)
    return key.strip()


@asynccontextmanager
async def _account(request: Request, service: Service) -> AsyncIterator[Caller]:
    key = bearer_key(request)
    async with service.database.connect() as db:
        caller = await keys.authenticate(db, key, service.settings.price_per_page)
    bind_contextvars(account=caller.name)
    yield caller


def _lease(request: Request, service: Service) -> AbstractAsyncContextManager[RequestContext]:
    return service.requests.begin(bearer_key(request))


def _free_lease(request: Request, service: Service) -> AbstractAsyncContextManager[RequestContext]:
    return service.requests.begin(bearer_key(request), is_free=True)


@asynccontextmanager
async def _admin(request: Request, service: Service) -> AsyncIterator[None]:
    key = bearer_key(request)
    async with service.database.connect() as db:
        await keys.authenticate_admin(db, key)
    yield


PUBLIC: Final = Auth[None](lambda request, service: nullcontext(), {})
ACCOUNT: Final = Auth(_account, {"accountKey": _BEARER})
# An account's key, and one of its concurrency slots. For every route that takes a document.
LEASE: Final = Auth(_lease, ACCOUNT.schemes)
# The same, within the account's allowance of free CPU time.
FREE_LEASE: Final = Auth(_free_lease, ACCOUNT.schemes)
ADMIN: Final = Auth(_admin, {"adminKey": _BEARER})
