"""Splits a period's spending by the item that it paid for."""

from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select

from pagemeter.credits import Millicredits
from pagemeter.datamodel.charge_lines import Item
from pagemeter.db import Connection
from pagemeter.db.tables import added_line_entries as entries


class ItemTotal(BaseModel):
    item: Item
    model: str | None
    pages: int = Field(description="Charged, less those given back.")
    credits: Millicredits = Field(description="Charged, less what was given back.")


async def added_items(
    db: Connection, *where: ColumnElement[bool]
) -> defaultdict[int, list[ItemTotal]]:
    """By account, the totals of the items beside `ocr`. `where` selects `added_line_entries`."""
    keys = entries.c.account_id, entries.c.item, entries.c.model
    sums = func.sum(entries.c.pages), func.sum(entries.c.millicredits)
    query = select(*keys, *sums).where(*where).group_by(*keys)
    totals = defaultdict(list)
    rows = await db.execute(query.order_by(entries.c.item.desc(), entries.c.model))
    for account_id, item, model, pages, credits in rows:
        totals[account_id].append(ItemTotal(item=item, model=model, pages=pages, credits=credits))
    return totals


def with_ocr(pages: int, millicredits: int, added: Sequence[ItemTotal]) -> list[ItemTotal]:
    """Given the whole spending, `ocr` is what the other items leave, so it needs no query."""
    rest = millicredits - sum(total.credits for total in added)
    return [ItemTotal(item="ocr", model=None, pages=pages, credits=rest), *added]
