"""Monthly statements. They are sums of the month's ledger entries, so they always match the ledger.

An entry counts in the UTC month in which it was made. The refund of an earlier month's charge
therefore lowers this month's figures, and a month that has ended never changes.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Annotated, Any, Final, NamedTuple, get_args

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, select, text

from pagemeter.accounts import accounts
from pagemeter.accounts.accounts import AccountQuery
from pagemeter.billing import margins
from pagemeter.billing.item_totals import ItemTotal, added_items, with_ocr
from pagemeter.billing.ledger import Kind
from pagemeter.billing.margins import ModelMargin
from pagemeter.credits import Dollars, Millicredits
from pagemeter.datamodel.fields import matching
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import added_line_entries, api_keys

_KINDS: Final[tuple[Kind, ...]] = get_args(Kind)

# The LIMITs keep each lateral subquery an index lookup, so that no other month is ever scanned.
_OPENING_BALANCES: Final = text("""
    SELECT a.id, e.balance_after_millicredits
    FROM unnest(CAST(:ids AS bigint[])) AS a (id), LATERAL (
        SELECT balance_after_millicredits FROM ledger_entries
        WHERE account_id = a.id AND created_at < :start
        ORDER BY created_at DESC, id DESC LIMIT 1) AS e
""")
_MOVEMENTS: Final = text("""
    SELECT a.id AS account_id, moved.*
    FROM unnest(CAST(:ids AS bigint[])) AS a (id), LATERAL (
        SELECT e.kind, e.charge_id IS NOT NULL AS has_charge,
               CASE WHEN :itemize THEN c.key_id END AS key_id,
               CASE WHEN :itemize THEN c.tag END AS tag,
               count(*) AS entries, CAST(sum(e.amount_millicredits) AS bigint) AS millicredits,
               sum(CASE WHEN e.kind = 'charge' THEN c.page_count
                        WHEN e.kind = 'adjustment' THEN cardinality(c.unread_pages) - c.page_count
                        WHEN c.state = 'refunded' THEN -c.page_count
                        ELSE -cardinality(c.unread_pages) END) AS pages
        FROM ledger_entries e
        LEFT JOIN LATERAL (SELECT * FROM charges WHERE id = e.charge_id LIMIT 1) AS c ON true
        WHERE e.account_id = a.id AND e.created_at >= :start AND e.created_at < :end
        GROUP BY 1, 2, 3, 4) AS moved
""")


class _Movement(NamedTuple):
    """A row of `_MOVEMENTS`."""

    account_id: int
    kind: Kind
    has_charge: bool
    key_id: str | None
    tag: str | None
    entries: int
    millicredits: int
    pages: int


YearMonth = Annotated[
    str, matching(r"^[2-8][0-9]{3}-(0[1-9]|1[0-2])$", "write a year and month, such as 2027-01")
]


class Month(BaseModel, extra="forbid"):
    month: YearMonth = Field(
        default_factory=lambda: f"{datetime.now(UTC):%Y-%m}",
        description="Such as 2027-01, in UTC. By default, the current month.",
    )

    @property
    def bounds(self) -> dict[str, datetime]:
        start = datetime.strptime(self.month, "%Y-%m").replace(tzinfo=UTC)
        return {"start": start, "end": (start + timedelta(days=31)).replace(day=1)}

    @property
    def line_entries(self) -> ColumnElement[bool]:
        made_at, bounds = added_line_entries.c.created_at, self.bounds
        return (made_at >= bounds["start"]) & (made_at < bounds["end"])


class UsageQuery(AccountQuery, Month):
    pass


class Spending(BaseModel):
    charges: int = Field(description="How many were made.")
    pages: int = Field(description="Charged, less those refunded or credited back.")
    charged: Millicredits
    refunded: Millicredits
    credited_back: Millicredits
    credits: Millicredits = Field(description="`charged`, less `refunded` and `credited_back`.")


class KeySpending(Spending):
    key_id: str | None = Field(description="Null for charges that record no key.")
    key_name: str | None


class TagSpending(Spending):
    tag: str | None = Field(description="Null for charges with no tag.")


class Summary(Spending):
    account: str
    opening_balance: Millicredits | None = Field(description="Null for a restricted key.")
    totals: dict[Kind, Millicredits] = Field(description="The signed sum of each kind of entry.")
    closing_balance: Millicredits | None = Field(description="`opening_balance` plus `totals`.")
    by_item: list[ItemTotal] = Field(description="What `credits` is the sum of.")


class Statement(Summary):
    month: str
    by_key: list[KeySpending]
    by_tag: list[TagSpending]


class AccountUsage(Summary):
    cost_usd: Dollars = Field(description="What its calls to models cost.")
    by_model: list[ModelMargin]


class MonthlyUsage(BaseModel):
    month: str
    by_model: list[ModelMargin] = Field(description="Over all accounts, whatever the filters.")
    accounts: list[AccountUsage]
    next: str | None = Field(description="The `cursor` for more accounts, or null at the end.")


async def statement(db: Connection, scope: Scope, name: str, month: Month) -> Statement:
    account_id = scope.account_id
    opening, movements = await _read(db, [account_id], month, itemize=True)
    keys = select(api_keys.c.id, api_keys.c.name).where(api_keys.c.account_id == account_id)
    key_names = {key.id: key.name for key in await db.execute(keys)}
    added = await added_items(db, month.line_entries, scope.covers(added_line_entries))

    def add_up() -> Statement:
        seen = [row for row in movements if scope.key_id in (None, row.key_id)]
        summary = _summary(name, opening.get(account_id, 0), seen, added[account_id])
        if scope.key_id:
            summary.opening_balance = summary.closing_balance = None
        of_charges = [row for row in seen if row.has_charge]
        by_key, by_tag = _group(of_charges, "key_id"), _group(of_charges, "tag")
        return Statement(
            **vars(summary),
            month=month.month,
            by_key=[
                KeySpending(**_spending(rows), key_id=key_id, key_name=key_names.get(key_id))
                for key_id, rows in by_key.items()
            ],
            by_tag=[TagSpending(**_spending(rows), tag=tag) for tag, rows in by_tag.items()],
        )

    return await asyncio.to_thread(add_up)  # Every charge may have a tag of its own.


async def monthly_usage(db: Connection, query: UsageQuery) -> MonthlyUsage:
    """Erased accounts are included, because their amounts are still part of the books."""
    page = await accounts.search(db, query, include_erased=True)
    opening, movements = await _read(db, [a.id for a in page.accounts], query, itemize=False)
    by_account = _group(movements, "account_id")
    added = await added_items(db, query.line_entries)
    costs = await margins.costs_by_account(db, **query.bounds)
    summaries = [
        AccountUsage(
            **vars(_summary(a.name, opening.get(a.id, 0), by_account.get(a.id, []), added[a.id])),
            cost_usd=margins.total_usd(costs[a.id]),
            by_model=margins.by_model(added[a.id], costs[a.id]),
        )
        for a in page.accounts
    ]
    by_model = margins.by_model(chain(*added.values()), chain(*costs.values()))
    return MonthlyUsage(month=query.month, by_model=by_model, accounts=summaries, next=page.next)


async def _read(
    db: Connection, account_ids: list[int], month: Month, *, itemize: bool
) -> tuple[dict[int, int], list[_Movement]]:
    """The opening balances by account, and the month's sums; by key and tag if `itemize`."""
    values = {"ids": account_ids, "itemize": itemize, **month.bounds}
    opening = {row[0]: row[1] for row in await db.execute(_OPENING_BALANCES, values)}
    rows = await db.execute(_MOVEMENTS, values)
    return opening, await asyncio.to_thread(lambda: [_Movement(*row) for row in rows])


def _group(movements: Iterable[_Movement], column: str) -> dict[Any, list[_Movement]]:
    """In the column's order, with null last."""
    groups = defaultdict(list)
    for row in movements:
        groups[getattr(row, column)].append(row)
    named = sorted(name for name in groups if name is not None)
    return {name: groups[name] for name in (*named, None) if name in groups}


def _totals(movements: Sequence[_Movement]) -> dict[Kind, int]:
    totals = dict.fromkeys(_KINDS, 0)
    for row in movements:
        totals[row.kind] += row.millicredits
    return totals


def _spending(movements: Sequence[_Movement]) -> dict[str, int]:
    """The fields of `Spending`."""
    of_charges = [row for row in movements if row.has_charge]
    totals = _totals(of_charges)
    return {
        "charges": sum(row.entries for row in of_charges if row.kind == "charge"),
        "pages": sum(row.pages for row in of_charges),
        "charged": -totals["charge"],
        "refunded": totals["refund"],
        "credited_back": totals["adjustment"],
        "credits": -sum(totals.values()),
    }


def _summary(
    name: str, opening_millicredits: int, movements: Sequence[_Movement], added: list[ItemTotal]
) -> Summary:
    totals, spending = _totals(movements), _spending(movements)
    return Summary(
        **spending,
        by_item=with_ocr(spending["pages"], spending["credits"], added),
        account=name,
        opening_balance=opening_millicredits,
        totals=totals,
        closing_balance=opening_millicredits + sum(totals.values()),
    )
