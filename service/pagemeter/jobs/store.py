"""The rows of open jobs. Closing a job's charge deletes them, so any update may match no row."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from typing import Final
from uuid import UUID

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, func, insert, select, update

from pagemeter.billing.charges import ADDED_LINES, OpenCharge, request_from
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.packing import PackedPage
from pagemeter.db import Connection, queue
from pagemeter.db.scope import Scope
from pagemeter.db.tables import charges, jobs
from pagemeter.db.tables import job_batches as batches
from pagemeter.pipeline.pdf_writer import Overlays
from pagemeter.providers import OcrRequest
from pagemeter.storage import pages as stored_pages

# A few seconds of OCR. A dead worker loses little, and the end of a job is shared evenly.
BATCH_PAGES: Final = 5

_JOBS: Final = jobs.join(charges, jobs.c.charge_id == charges.c.id)


@dataclass(frozen=True)
class Batch:
    job_id: UUID
    position: int

    @property
    def row(self) -> ColumnElement[bool]:
        return (batches.c.charge_id == self.job_id) & (batches.c.position == self.position)


BATCH_JSON: Final = TypeAdapter(Batch)


@dataclass(frozen=True)
class Attempt:
    number: int
    """How often the batch has been attempted, including this time."""
    page_numbers: list[int]
    is_read: bool


@dataclass(frozen=True)
class Progress:
    started_pages: int
    inferred_pages: int
    """Pages that were sent to inference. A refund may count them as waste."""
    done_pages: int


@dataclass(frozen=True)
class CompletedJob:
    charge: OpenCharge
    numbers: list[int]
    overlays: Overlays
    options: OcrOptions


def batches_at_once(workers: int) -> int:
    """Enough to fill every OCR process, and one more to cover the gaps between them."""
    return math.ceil(workers / BATCH_PAGES) + 1


def topic(provider: str) -> str:
    """A document goes only to a worker with the provider that it was charged for."""
    return f"read:{provider}"


async def count_open(db: Connection, account_id: int) -> int:
    return (
        await db.execute(select(func.count()).where(jobs.c.account_id == account_id))
    ).scalar_one()


async def still_open(db: Connection, job_ids: Collection[UUID]) -> set[UUID]:
    return set(await db.scalars(select(jobs.c.charge_id).where(jobs.c.charge_id.in_(job_ids))))


async def account_of(db: Connection, job_id: UUID) -> int | None:
    """None if the job is closed."""
    query = select(jobs.c.account_id).where(jobs.c.charge_id == job_id)
    return (await db.execute(query)).scalar_one_or_none()


async def is_open(db: Connection, scope: Scope, job_id: UUID) -> bool:
    query = select(charges.c.is_job & (charges.c.state == "open")).where(scope.covers(charges))
    return bool(await db.scalar(query.where(charges.c.id == job_id)))


async def add(tx: Connection, charge: OpenCharge, request: OcrRequest) -> None:
    job_id, account_id = charge.request.id, charge.request.account_id
    await tx.execute(
        insert(jobs).values(
            charge_id=job_id,
            account_id=account_id,
            document=request.document.data,
            password=request.document.password,
            document_pages=request.document.page_count,
            options=request.options.model_dump(mode="json"),
            balance_millicredits=charge.balance_millicredits,
        )
    )
    numbers = request.numbers
    chunks = [numbers[at : at + BATCH_PAGES] for at in range(0, len(numbers), BATCH_PAGES)]
    first = await _next_queue_position(tx, account_id)
    rows = [
        {"position": n, "numbers": chunk, "queue_position": first + n}
        for n, chunk in enumerate(chunks)
    ]
    await tx.execute(insert(batches).values(charge_id=job_id), rows)
    payloads = [BATCH_JSON.dump_json(Batch(job_id, n)) for n in range(len(chunks))]
    positions = range(first, first + len(chunks))
    await queue.enqueue(tx, topic(charge.request.provider), payloads, positions)


async def _next_queue_position(db: Connection, account_id: int) -> int:
    """Fair queueing: queue after the account's own batches, but not after other accounts'."""
    head = func.min(batches.c.queue_position)
    own_tail = func.max(batches.c.queue_position).filter(jobs.c.account_id == account_id) + 1
    query = (
        select(func.coalesce(func.greatest(head, own_tail), 0))
        .join_from(batches, jobs, batches.c.charge_id == jobs.c.charge_id)
        .where(~batches.c.is_read)
    )
    return int((await db.execute(query)).scalar_one())


async def progress(db: Connection, job_id: UUID) -> Progress:
    pages = func.sum(func.cardinality(batches.c.numbers))
    started = batches.c.attempts > 0
    query = select(
        pages.filter(started),
        pages.filter(started, batches.c.reached_inference),
        pages.filter(batches.c.is_read),
    )
    counts = (await db.execute(query.where(batches.c.charge_id == job_id))).one()
    return Progress(*(count or 0 for count in counts))


async def attempts_and_delay(
    db: Connection, batch: Batch, waste_allowance_pages: int
) -> tuple[int, timedelta | None]:
    """Return the attempts so far, and the delay if the account is over its waste allowance."""
    wait = func.waste_wait(jobs.c.account_id, waste_allowance_pages)
    query = select(batches.c.attempts, wait).where(
        batch.row, jobs.c.charge_id == batches.c.charge_id
    )
    attempts, waiting = (await db.execute(query)).one_or_none() or (0, None)
    return attempts, waiting


async def begin_attempt(db: Connection, batch: Batch) -> Attempt | None:
    """Count the attempt before the work, since a batch that kills its worker cannot do so."""
    counted = update(batches).where(batch.row).values(attempts=batches.c.attempts + 1)
    query = counted.returning(batches.c.attempts, batches.c.numbers, batches.c.is_read)
    row = (await db.execute(query)).one_or_none()
    return Attempt(*row) if row else None


async def undo_attempt(db: Connection, batch: Batch) -> None:
    await db.execute(update(batches).where(batch.row).values(attempts=batches.c.attempts - 1))


async def record_inference(db: Connection, batch: Batch) -> None:
    await db.execute(update(batches).where(batch.row).values(reached_inference=True))


async def load_request(db: Connection, job_id: UUID) -> OcrRequest | None:
    """The job's document and options, with no pages selected."""
    columns = jobs, charges.c.format, charges.c.page_count
    query = select(*columns).select_from(_JOBS).where(charges.c.id == job_id)
    if (row := (await db.execute(query)).one_or_none()) is None:
        return None
    document = Document(row.document, Format(row.format), row.document_pages, password=row.password)
    options = OcrOptions.model_validate(row.options)
    return OcrRequest(document, [], options, is_batch=True, purchased_pages=row.page_count)


async def save_pages(tx: Connection, batch: Batch, pages: list[PackedPage]) -> None:
    """A paused worker and its replacement may both finish. The first one's pages are kept.

    The batch's lock makes a refund wait for these pages, which it then deletes.
    """
    unread = update(batches).where(batch.row, ~batches.c.is_read)
    marked = await tx.execute(unread.values(is_read=True, overlays=[p.overlay for p in pages]))
    if marked.rowcount:
        await stored_pages.add(tx, batch.job_id, pages)


async def load_completed(db: Connection, job_id: UUID) -> CompletedJob | None:
    """Return the job, if it is open and every batch is read."""
    mine = batches.c.charge_id == job_id
    unread = select(batches.c.position).where(mine, ~batches.c.is_read).correlate(None)
    query = (
        select(batches.c.numbers, batches.c.overlays, charges, ADDED_LINES)
        .add_columns(jobs.c.balance_millicredits, jobs.c.options)
        .select_from(_JOBS.join(batches, batches.c.charge_id == charges.c.id))
        .where(mine, ~unread.exists())
        .order_by(batches.c.position)
    )
    if not (rows := (await db.execute(query)).all()):
        return None
    job = rows[0]
    numbers = [number for row in rows for number in row.numbers]
    return CompletedJob(
        OpenCharge(request_from(job._mapping), job.balance_millicredits),
        numbers,
        dict(zip(numbers, (overlay for row in rows for overlay in row.overlays), strict=True)),
        OcrOptions.model_validate(job.options),
    )
