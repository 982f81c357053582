"""The ways in which a route can authenticate a request."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Final, Generic, TypeVar

from starlette.requests import Request
from structlog.contextvars import bind_contextvars

from pagemeter.accounts import authentication
from pagemeter.accounts.authentication import Caller
from pagemeter.accounts.key_models import Role
from pagemeter.api.services import Service
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.context import RequestContext

Principal = TypeVar("Principal")
KeyReader = Callable[[Request], str]

_BEARER: Final = {"type": "http", "scheme": "bearer"}
_AZURE_KEY: Final = {"type": "apiKey", "in": "header", "name": "Ocp-Apim-Subscription-Key"}


@dataclass(frozen=True)
class Auth(Generic[Principal]):
    authenticate: Callable[[Request, Service], AbstractAsyncContextManager[Principal]]
    """Stays open while the handler runs. Its value, unless None, is passed to the handler."""
    schemes: dict[str, dict[str, str]]
    """OpenAPI security schemes, by name."""
    errors: tuple[Code, ...] = (Code.UNAUTHORIZED, Code.FORBIDDEN, Code.UNAVAILABLE)


def bearer_key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not key.strip():
        raise Problem(Code.UNAUTHORIZED)
    return key.strip()


def _azure_key(request: Request) -> str:
    return request.headers.get(_AZURE_KEY["name"]) or bearer_key(request)


@asynccontextmanager
async def _account(
    request: Request, service: Service, read_key: KeyReader = bearer_key
) -> AsyncIterator[Caller]:
    key = read_key(request)
    async with service.database.connect() as db:
        caller = await authentication.authenticate(db, key, service.settings.price_per_page)
    bind_contextvars(account=caller.name)
    yield caller


@asynccontextmanager
async def _with_role(
    roles: tuple[Role, ...], request: Request, service: Service
) -> AsyncIterator[Caller]:
    async with _account(request, service) as caller:
        caller.require_role(*roles)
        yield caller


def _lease(
    request: Request, service: Service, read_key: KeyReader = bearer_key
) -> AbstractAsyncContextManager[RequestContext]:
    return service.requests.begin(read_key(request))


def _free_lease(request: Request, service: Service) -> AbstractAsyncContextManager[RequestContext]:
    return service.requests.begin(bearer_key(request), is_free=True)


@asynccontextmanager
async def _admin(request: Request, service: Service) -> AsyncIterator[None]:
    key = bearer_key(request)
    async with service.database.connect() as db:
        await authentication.authenticate_admin(db, key)
    yield


PUBLIC: Final = Auth[None](lambda request, service: nullcontext(), {}, ())
# Any of an account's keys, so the handler looks things up through `caller.scope`.
ACCOUNT: Final = Auth(_account, {"accountKey": _BEARER | {"description": "An account's key."}})
MEMBER: Final = Auth(partial(_with_role, ("owner", "member")), ACCOUNT.schemes)
OWNER: Final = Auth(partial(_with_role, ("owner",)), ACCOUNT.schemes)
_LEASE_ERRORS: Final = (
    *ACCOUNT.errors,
    Code.ACCOUNT_SUSPENDED,
    Code.TOO_MANY_REQUESTS,
    Code.ABANDONED,
    Code.DOCUMENT_TOO_LARGE,
    Code.UNSUPPORTED_FORMAT,
    Code.PASSWORD_REQUIRED,
    Code.UNREADABLE_DOCUMENT,
    Code.PAGE_COUNT_MISMATCH,
    Code.TOO_MANY_PAGES,
)
# An account's key, and one of its concurrency slots. For every route that takes a document.
LEASE: Final = Auth(_lease, ACCOUNT.schemes, _LEASE_ERRORS)
# The same, within the account's allowance of free CPU time.
FREE_LEASE: Final = Auth(_free_lease, ACCOUNT.schemes, _LEASE_ERRORS)
# ACCOUNT and LEASE, with the key also taken from the header that Azure's clients send.
AZURE_ACCOUNT: Final = Auth(
    partial(_account, read_key=_azure_key), {"azureKey": _AZURE_KEY, **ACCOUNT.schemes}
)
AZURE_LEASE: Final = Auth(
    partial(_lease, read_key=_azure_key), AZURE_ACCOUNT.schemes, _LEASE_ERRORS
)
ADMIN: Final = Auth(_admin, {"adminKey": _BEARER | {"description": "An admin key."}})
