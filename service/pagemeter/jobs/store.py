"""The rows of open jobs. Closing a job's charge deletes them, so every write here may miss."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Final
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, func, insert, select, update

from pagemeter.billing.charges import ChargeRequest
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.db import Connection, queue
from pagemeter.db.tables import charges
from pagemeter.db.tables import job_batches as batches
from pagemeter.db.tables import job_orders as orders
from pagemeter.providers import OcrRequest

# A few seconds of OCR: little to lose with a worker, and little left to one worker at the end.
BATCH_PAGES: Final = 5

_JOBS: Final = orders.join(charges, orders.c.charge_id == charges.c.id)


@dataclass(frozen=True)
class Batch:
    job_id: UUID
    position: int

    @property
    def row(self) -> ColumnElement[bool]:
        return (batches.c.charge_id == self.job_id) & (batches.c.position == self.position)


BATCH_JSON: Final = TypeAdapter(Batch)


@dataclass(frozen=True)
class Start:
    count: int
    """How often the batch has been started, this time included."""
    numbers: list[int]
    is_read: bool


@dataclass(frozen=True)
class Progress:
    pages_started: int
    pages_done: int


@dataclass(frozen=True)
class CompletedJob:
    bill: ChargeRequest
    balance_millicredits: int
    numbers: list[int]
    pages: list[bytes]
    """Each batch's, as JSON."""


def topic(provider: str) -> str:
    """A document goes only to a worker with the provider that it was charged for."""
    return f"read:{provider}"


async def count_open(db: Connection, account_id: int) -> int:
    return (
        await db.execute(select(func.count()).where(orders.c.account_id == account_id))
    ).scalar_one()


async def add(
    tx: Connection, bill: ChargeRequest, order: OcrRequest, balance_millicredits: int
) -> None:
    await tx.execute(update(charges).where(charges.c.id == bill.id).values(is_job=True))
    await tx.execute(
        insert(orders).values(
            charge_id=bill.id,
            account_id=bill.account_id,
            document=order.document.data,
            document_pages=order.document.page_count,
            mode=order.options.mode,
            language=order.options.language,
            balance_millicredits=balance_millicredits,
        )
    )
    cuts = [order.numbers[at : at + BATCH_PAGES] for at in range(0, bill.page_count, BATCH_PAGES)]
    first = await _next_turn(tx, bill.account_id)
    rows = [{"position": n, "numbers": cut, "turn": first + n} for n, cut in enumerate(cuts)]
    await tx.execute(insert(batches).values(charge_id=bill.id), rows)
    payloads = [BATCH_JSON.dump_json(Batch(bill.id, n)) for n in range(len(cuts))]
    await queue.enqueue(tx, topic(bill.provider), payloads, range(first, first + len(cuts)))


async def _next_turn(db: Connection, account_id: int) -> int:
    """Fair queueing: behind the account's own batches, but level with the head of the others'."""
    head = func.min(batches.c.turn)
    own_tail = func.max(batches.c.turn).filter(orders.c.account_id == account_id) + 1
    query = (
        select(func.coalesce(func.greatest(head, own_tail), 0))
        .join_from(batches, orders, batches.c.charge_id == orders.c.charge_id)
        .where(batches.c.pages.is_(None))
    )
    return int((await db.execute(query)).scalar_one())


async def progress(db: Connection, job_id: UUID) -> Progress:
    pages = func.sum(func.cardinality(batches.c.numbers))
    query = select(pages.filter(batches.c.starts > 0), pages.filter(batches.c.pages.is_not(None)))
    started, done = (await db.execute(query.where(batches.c.charge_id == job_id))).one()
    return Progress(started or 0, done or 0)


async def peek(
    db: Connection, batch: Batch, waste_allowance_pages: int
) -> tuple[int, timedelta | None]:
    """The batch's starts so far, and how long its account must wait for having wasted pages."""
    wait = func.waste_wait(orders.c.account_id, waste_allowance_pages)
    query = select(batches.c.starts, wait).where(
        batch.row, orders.c.charge_id == batches.c.charge_id
    )
    starts, waiting = (await db.execute(query)).one_or_none() or (0, None)
    return starts, waiting


async def start(db: Connection, batch: Batch) -> Start | None:
    """Count a start before the work, since a batch that kills its worker reports nothing."""
    counted = update(batches).where(batch.row).values(starts=batches.c.starts + 1)
    query = counted.returning(batches.c.starts, batches.c.numbers, batches.c.pages.is_not(None))
    row = (await db.execute(query)).one_or_none()
    return Start(*row) if row else None


async def unstart(db: Connection, batch: Batch) -> None:
    await db.execute(update(batches).where(batch.row).values(starts=batches.c.starts - 1))


async def load(db: Connection, job_id: UUID) -> OcrRequest | None:
    """The job's order, with no pages chosen."""
    query = select(orders, charges.c.format).select_from(_JOBS).where(charges.c.id == job_id)
    if (row := (await db.execute(query)).one_or_none()) is None:
        return None
    document = Document(row.document, Format(row.format), row.document_pages)
    return OcrRequest(document, [], OcrOptions(mode=row.mode, language=row.language), is_batch=True)


async def keep(db: Connection, batch: Batch, pages: bytes) -> None:
    """A paused worker and its replacement may both finish. The first one's pages stand."""
    await db.execute(
        update(batches).where(batch.row, batches.c.pages.is_(None)).values(pages=pages)
    )


async def harvest(db: Connection, job_id: UUID) -> CompletedJob | None:
    """All that was read, if the job is open and no batch is left."""
    mine = batches.c.charge_id == job_id
    unread = select(batches.c.position).where(mine, batches.c.pages.is_(None)).correlate(None)
    query = (
        select(batches.c.numbers, batches.c.pages, orders.c.balance_millicredits, charges)
        .select_from(_JOBS.join(batches, batches.c.charge_id == charges.c.id))
        .where(mine, ~unread.exists())
        .order_by(batches.c.position)
    )
    if not (rows := (await db.execute(query)).all()):
        return None
    job = rows[0]
    bill = ChargeRequest(
        job.id,
        job.account_id,
        job.page_count,
        job.unit_price_millicredits,
        job.format,
        job.provider,
    )
    numbers = [number for row in rows for number in row.numbers]
    return CompletedJob(bill, job.balance_millicredits, numbers, [row.pages for row in rows])
