"""Spending by the day. Triggers keep each UTC day's totals of charges and refunds."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import Annotated, Final, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import BaseModel, Field, field_validator, model_validator
from sqlalchemy import ColumnElement, case, func, select, text

from pagemeter.billing.item_totals import ItemTotal, added_items, with_ocr
from pagemeter.credits import Millicredits
from pagemeter.db import Connection
from pagemeter.db.scope import Scope
from pagemeter.db.tables import added_line_entries, charges, ledger_entries
from pagemeter.db.tables import daily_usage as usage

CHARGED: Final = ""
"""The `reason` of the rows that total charges rather than refunds."""
DAYS_MAX: Final = 3660

Date = Annotated[date, Field(ge=date(1970, 1, 1), lt=date(9000, 1, 1))]


class Period(BaseModel, extra="forbid"):
    since: Date | None = Field(None, description="The first day. By default, 30 before `until`.")
    until: Date | None = Field(None, description="The day after the last. By default, tomorrow.")

    @property
    def days(self) -> list[date]:
        since, until = self._bounds()
        return [since + timedelta(days=n) for n in range((until - since).days)]

    @property
    def rows(self) -> ColumnElement[bool]:
        since, until = self._bounds()
        return (usage.c.day >= since) & (usage.c.day < until)

    @property
    def zone(self) -> ZoneInfo | None:
        return None

    def includes(self, moment: ColumnElement[datetime]) -> ColumnElement[bool]:
        start, end = (datetime.combine(day, time.min, self.zone or UTC) for day in self._bounds())
        return (moment >= start) & (moment < end)

    def _today(self) -> date:
        return datetime.now(self.zone or UTC).date()

    def _bounds(self) -> tuple[date, date]:
        until = self.until or self._today() + timedelta(days=1)
        return self.since or until - timedelta(days=30), until

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        since, until = self._bounds()
        if not 0 <= (until - since).days <= DAYS_MAX:
            raise ValueError(f"`until` must follow `since`, by at most {DAYS_MAX:,} days")
        return self


@cache
def _zone_names() -> set[str]:
    return available_timezones()


class LocalPeriod(Period):
    time_zone: str | None = Field(
        None, description="The IANA zone whose days are given, such as Asia/Tokyo. By default, UTC."
    )

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None

    @property
    def line_entries(self) -> ColumnElement[bool]:
        """Dated as `by_day` dates them."""
        entries = added_line_entries.c
        in_utc = case((entries.kind == "adjustment", entries.created_at), else_=entries.counted_at)
        return self.includes(entries.created_at if self.zone else in_utc)

    @field_validator("time_zone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in _zone_names():
            raise ValueError("give an IANA time zone, such as Asia/Tokyo")
        return name


class Totals(BaseModel):
    count: int = 0
    pages: int = 0
    credits: Millicredits = 0


class Day(BaseModel):
    date: date
    charges: int
    pages: int = Field(description="Charged on this day, refunded or not.")
    charged: Millicredits
    refunds: int
    refunded_pages: int
    refunded: Millicredits
    credited_back_pages: int
    credited_back: Millicredits = Field(description="Given back by an admin, for settled charges.")


class Usage(BaseModel):
    days: list[Day] = Field(description="Every day of the period, oldest first.")
    by_item: list[ItemTotal] = Field(description="The period's charges, less what was given back.")


_SUMS: Final = [func.sum(c) for c in (usage.c["count"], usage.c.pages, usage.c.millicredits)]


# The daily totals are of UTC days, so another zone's days are summed from the ledger.
_LOCAL_DAYS: Final = text("""
    SELECT d.day, e.kind = 'charge', count(*),
           sum(CASE WHEN e.kind = 'charge' OR c.state = 'refunded' THEN c.page_count
                    ELSE cardinality(c.unread_pages) END),
           sum(abs(e.amount_millicredits))
    FROM unnest(CAST(:days AS date[]), CAST(:starts AS timestamptz[]), CAST(:ends AS timestamptz[]))
         AS d (day, starts_at, ends_at)
    JOIN ledger_entries e ON e.created_at >= d.starts_at AND e.created_at < d.ends_at
    JOIN charges c ON c.id = e.charge_id
    WHERE e.account_id = :account_id AND e.kind IN ('charge', 'refund')
        AND (CAST(:key_id AS text) IS NULL OR c.key_id = :key_id)
    GROUP BY 1, 2
""")


async def by_day(db: Connection, scope: Scope, period: LocalPeriod) -> Usage:
    days, account_id = period.days, scope.account_id
    if scope.key_id and not period.zone:  # The daily totals are those of the whole account.
        period = period.model_copy(update={"time_zone": "UTC"})
    if zone := period.zone:
        starts = [datetime.combine(day, time.min, zone) for day in days]
        ends = [start + timedelta(days=1) for start in starts]
        values = {**vars(scope), "days": days, "starts": starts, "ends": ends}
        rows = await db.execute(_LOCAL_DAYS, values)
    else:
        keys = usage.c.day, (usage.c.reason == CHARGED).label("is_charge")
        query = select(*keys, *_SUMS).where(usage.c.account_id == account_id, period.rows)
        rows = await db.execute(query.group_by(*keys))
    sums = defaultdict[tuple[date, bool], Totals](Totals)
    for day, is_charge, count, pages, credits in rows:
        sums[day, is_charge] = Totals(count=count, pages=pages, credits=credits)
    credited = await _credited_back(db, scope, period)
    totals = [_day(day, sums[day, True], sums[day, False], credited[day]) for day in days]
    added = await added_items(db, period.line_entries, scope.covers(added_line_entries))
    by_item = with_ocr(
        sum(day.pages - day.refunded_pages - day.credited_back_pages for day in totals),
        sum(day.charged - day.refunded - day.credited_back for day in totals),
        added[account_id],
    )
    return Usage(days=totals, by_item=by_item)


async def _credited_back(db: Connection, scope: Scope, period: Period) -> defaultdict[date, Totals]:
    """An admin makes these one at a time, so they are few, and have no daily totals."""
    entry = ledger_entries.c
    paid_pages = charges.c.page_count - func.cardinality(charges.c.unread_pages)
    query = (
        select(entry.created_at, paid_pages, entry.amount_millicredits)
        .join(charges, charges.c.id == entry.charge_id)
        .where(entry.account_id == scope.account_id, entry.kind == "adjustment")
        .where(scope.covers(charges), period.includes(entry.created_at))
    )
    by_date = defaultdict[date, Totals](Totals)
    for moment, pages, millicredits in await db.execute(query):
        totals = by_date[moment.astimezone(period.zone or UTC).date()]
        totals.pages += pages
        totals.credits += millicredits
    return by_date


def _day(day: date, charged: Totals, refunded: Totals, credited: Totals) -> Day:
    return Day(
        date=day,
        charges=charged.count,
        pages=charged.pages,
        charged=charged.credits,
        refunds=refunded.count,
        refunded_pages=refunded.pages,
        refunded=refunded.credits,
        credited_back_pages=credited.pages,
        credited_back=credited.credits,
    )


async def by_reason(db: Connection, *where: ColumnElement[bool]) -> dict[str, Totals]:
    """Over all accounts, the most frequent first."""
    query = select(usage.c.reason, *_SUMS).where(*where).group_by(usage.c.reason)
    rows = await db.execute(query.order_by(_SUMS[0].desc(), usage.c.reason))
    return {
        reason: Totals(count=n, pages=pages, credits=credits) for reason, n, pages, credits in rows
    }
