"""Accounts, and the settings that an operator sets for each."""

import base64
import secrets
from datetime import datetime, timedelta
from typing import Annotated, Any, Final, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    model_validator,
)
from sqlalchemy import ColumnElement, Row, case, exc, func, insert, literal, select, tuple_, update

from pagemeter.credits import MILLICREDITS_PER_CREDIT, Amount, Millicredits, Price
from pagemeter.datamodel.charge_lines import Item
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.inputs import Label
from pagemeter.db import Connection
from pagemeter.db.tables import accounts, topups
from pagemeter.errors import Code, Problem

# A name goes into URLs, shell commands and terminals as it is.
_NAME_HINT: Final = (
    "use up to 100 letters, digits and . _ @ + -, with no spaces and a letter or digit first, "
    "as in acme-corp"
)
Name = Annotated[str, matching(r"^\w[\w.@+-]*$", _NAME_HINT, 100)]
# A rotation whose answer was lost is repeated, and the receiver may still have the first secret.
OLD_SECRETS_MAX: Final = 5
# A page of accounts stays under a megabyte.
ACCOUNTS_MAX: Final = 1000
# Small enough that an allowance on top of the largest balance cannot overflow.
MONTHLY_CREDITS_MAX: Final = 10**12
PRICE_COLUMNS: Final[dict[Item, str]] = {
    "ocr": "price_millicredits",
    "model": "model_price_millicredits",
    "extraction": "extraction_price_millicredits",
}
_MODEL_PRICE: Final = "Added for a page that any model helped to read. Null follows each model's."
_EXTRACTION_PRICE: Final = "Added for extraction. Null follows the server's price."

# A bound value would not match the partial index.
_OWING: Final = topups.c.shortfall_millicredits > literal(0, literal_execute=True)
_SHORTFALL: Final = select(func.coalesce(func.sum(topups.c.shortfall_millicredits), 0)).where(
    topups.c.account_id == accounts.c.id, _OWING
)
_ACCOUNTS: Final = select(accounts, _SHORTFALL.scalar_subquery().label("shortfall"))


def _check_allowance(millicredits: int) -> int:
    if millicredits > MONTHLY_CREDITS_MAX * MILLICREDITS_PER_CREDIT:
        raise ValueError(f"an allowance is at most {MONTHLY_CREDITS_MAX:,} credits")
    return millicredits


class AccountSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    price_per_page: Price | None = Field(None, description="Null follows the server's price.")
    model_price_per_page: Price | None = Field(None, description=_MODEL_PRICE)
    extraction_price_per_page: Price | None = Field(None, description=_EXTRACTION_PRICE)
    concurrency: int = Field(8, ge=1, le=10_000, description="Requests in flight at once.")
    webhook_url: HttpUrl | None = Field(None, description="Where the account's events are sent.")
    low_balance: Amount = Field(100_000, description="Falling below this sends `balance.low`.")
    monthly_credits: Annotated[Amount, AfterValidator(_check_allowance)] = Field(
        0, description="Granted each UTC month. What is left expires at the month's end."
    )

    def columns(self, *, only_set: bool) -> dict[str, Any]:
        names = {
            "price_per_page": "price_millicredits",
            "model_price_per_page": "model_price_millicredits",
            "extraction_price_per_page": "extraction_price_millicredits",
            "low_balance": "low_balance_millicredits",
            "monthly_credits": "monthly_millicredits",
        }
        values = self.model_dump(include=set(AccountSettings.model_fields), exclude_unset=only_set)
        if "webhook_url" in values:
            # Used only if the account has no secret.
            values["webhook_secret"] = self.webhook_url and _new_secret()
            values["webhook_url"] = self.webhook_url and str(self.webhook_url)
        return {names.get(field, field): value for field, value in values.items()}


class AccountChanges(AccountSettings):
    suspended: bool = Field(False, description="A suspended account starts no new work.")
    suspension_reason: Label | None = Field(None, description="A note that only admins see.")

    @model_validator(mode="after")
    def _check_reason(self) -> Self:
        if self.suspension_reason and not self.suspended:
            raise ValueError("a `suspension_reason` needs `suspended: true`")
        return self

    def columns(self, *, only_set: bool) -> dict[str, Any]:
        values = self.model_dump(include={"suspended", "suspension_reason"}, exclude_unset=only_set)
        if "suspended" in values:
            # The decision is now the operator's, so paying a shortfall does not change it.
            values["suspended_for_shortfall"] = False
            own_reason = case((~accounts.c.suspended_for_shortfall, accounts.c.suspension_reason))
            values.setdefault("suspension_reason", own_reason if self.suspended else None)
        return super().columns(only_set=only_set) | values


class AccountQuery(BaseModel, extra="forbid"):
    search: Label | None = Field(None, description="A part of the name, in any case.")
    suspended: bool | None = None
    shortfall: bool = Field(False, description="Only those that owe credits.")
    webhook_disabled: bool = Field(False, description="Only those whose webhook answered 410.")
    limit: int | None = Field(None, ge=1, le=ACCOUNTS_MAX, description="By default, all.")
    cursor: Label | None = Field(None, description="The `next` of the page before.")


class Rotation(BaseModel, extra="forbid"):
    overlap_hours: float = Field(
        24, ge=0, le=24 * 30, description="How long the old secret signs too. 0 ends it now."
    )


SuspendedForShortfall = Annotated[
    bool, Field(description="The suspension ends once nothing is owed.")
]
Shortfall = Annotated[
    Millicredits,
    Field(description="Owed for top-ups that were refunded or disputed. Paid credits go to it."),
]


class Account(BaseModel):
    id: int = Field(exclude=True)
    name: str
    balance: Millicredits
    price_per_page: Millicredits | None = Field(description="Null follows the server's price.")
    model_price_per_page: Millicredits | None = Field(description=_MODEL_PRICE)
    extraction_price_per_page: Millicredits | None = Field(description=_EXTRACTION_PRICE)
    concurrency: int
    low_balance: Millicredits
    monthly_credits: Millicredits
    webhook_url: str | None
    webhook_secret: str | None = Field(description="Verifies its webhooks.", repr=False)
    webhook_disabled_at: datetime | None = Field(
        description="When its URL answered 410. Setting `webhook_url` starts the events again."
    )
    suspended: bool
    suspension_reason: str | None
    created_at: datetime
    suspended_for_shortfall: SuspendedForShortfall
    shortfall: Shortfall


class AccountPage(BaseModel):
    accounts: list[Account]
    next: str | None = Field(description="The `cursor` for more accounts, or null at the end.")


async def create(tx: Connection, name: str, settings: AccountSettings) -> int:
    """Create an account with no credits, and return its id."""
    new = insert(accounts).values(
        name=name, folded_name=name.casefold(), **settings.columns(only_set=False)
    )
    try:
        return int((await tx.execute(new.returning(accounts.c.id))).scalar_one())
    except exc.IntegrityError:
        detail = f"An account named {name!r} already exists, in this or another letter case."
        raise Problem(Code.CONFLICT, detail) from None


async def get(db: Connection, name: str, *, include_erased: bool = False) -> Account:
    named = accounts.c.name == name if include_erased else _named(name)
    row = (await db.execute(_ACCOUNTS.where(named))).one_or_none()
    if row is None:
        raise Problem(Code.NOT_FOUND, f"No account is named {name!r}.")
    return _account(row)


async def get_by_id(db: Connection, account_id: int) -> Account:
    return _account((await db.execute(_ACCOUNTS.where(accounts.c.id == account_id))).one())


async def lock_account(tx: Connection, account_id: int) -> None:
    """Take the lock that orders everything that moves the account's money."""
    account = select(accounts.c.id).where(accounts.c.id == account_id)
    await tx.execute(account.with_for_update(key_share=True))


async def search(
    db: Connection, query: AccountQuery, *, include_erased: bool = False
) -> AccountPage:
    """By name, without regard to case. The cursor is a name, which need not exist any more."""
    order = accounts.c.folded_name, accounts.c.name.collate("C")
    found = _ACCOUNTS.order_by(*order).limit(query.limit and query.limit + 1)
    if not include_erased:
        found = found.where(accounts.c.erased_at.is_(None))
    if query.search:
        found = found.where(order[0].contains(query.search.casefold(), autoescape=True))
    if query.suspended is not None:
        found = found.where(accounts.c.suspended == query.suspended)
    if query.shortfall:
        found = found.where(accounts.c.id.in_(select(topups.c.account_id).where(_OWING)))
    if query.webhook_disabled:
        found = found.where(accounts.c.webhook_disabled_at.is_not(None))
    if query.cursor:
        found = found.where(tuple_(*order) > (query.cursor.casefold(), query.cursor))
    rows = (await db.execute(found)).all()
    page = [_account(row) for row in rows[: query.limit]]
    return AccountPage(accounts=page, next=page[-1].name if len(rows) > len(page) else None)


async def change(db: Connection, name: str, settings: AccountSettings) -> Account:
    """Change the settings that were given, and keep the others."""
    if changes := settings.columns(only_set=True):
        if secret := changes.get("webhook_secret"):
            changes["webhook_secret"] = func.coalesce(accounts.c.webhook_secret, secret)
        elif "webhook_url" in changes:
            changes["old_webhook_secrets"] = []
        if "webhook_url" in changes:
            changes["webhook_disabled_at"] = None
        if changes.keys() & {"webhook_url", "low_balance_millicredits"}:
            changes["low_balance_sent"] = False
        await db.execute(update(accounts).where(_named(name)).values(changes))
    return await get(db, name)


async def rotate_webhook_secret(tx: Connection, name: str, rotation: Rotation) -> Account:
    """Make a new secret. The old ones sign beside it for a time, so that no event is rejected."""
    await tx.execute(select(accounts.c.id).where(accounts.c.name == name).with_for_update())
    account = await get(tx, name)
    if not account.webhook_url:
        raise Problem(Code.CONFLICT, f"{name!r} has no webhook URL, so it has no secret.")
    await tx.execute(
        update(accounts)
        .where(accounts.c.id == account.id)
        .values(
            webhook_secret=_new_secret(),
            old_webhook_secrets=(await signing_secrets(tx, account.id))[:OLD_SECRETS_MAX],
            old_webhook_secrets_until=func.now() + timedelta(hours=rotation.overlap_hours),
        )
    )
    return await get(tx, name)


async def signing_secrets(db: Connection, account_id: int) -> list[str]:
    """The secrets that sign the account's webhooks now, newest first."""
    overlaps = accounts.c.old_webhook_secrets_until > func.clock_timestamp()
    query = select(accounts.c.webhook_secret, accounts.c.old_webhook_secrets, overlaps)
    current, old, is_overlap = (await db.execute(query.where(accounts.c.id == account_id))).one()
    return [current, *(old if is_overlap else [])] if current else []


async def disable_webhook(db: Connection, account_id: int, url: str) -> bool:
    """Stop the account's events, unless its URL is no longer this one."""
    same = update(accounts).where(accounts.c.id == account_id, accounts.c.webhook_url == url)
    disabled = same.values(webhook_disabled_at=func.now()).returning(accounts.c.id)
    return await db.scalar(disabled) is not None


def _named(name: str) -> ColumnElement[bool]:
    return (accounts.c.name == name) & accounts.c.erased_at.is_(None)


def _new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def _account(row: Row[Any]) -> Account:
    return Account(
        **row._mapping,
        balance=row.balance_millicredits,
        price_per_page=row.price_millicredits,
        model_price_per_page=row.model_price_millicredits,
        extraction_price_per_page=row.extraction_price_millicredits,
        low_balance=row.low_balance_millicredits,
        monthly_credits=row.monthly_millicredits,
    )
