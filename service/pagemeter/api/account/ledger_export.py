"""A ledger over HTTP: a page of JSON, or the whole of it as CSV."""

from collections.abc import AsyncIterator, Iterable
from typing import Final

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from pagemeter.api.http.negotiation import best_type
from pagemeter.api.http.routing import JSON
from pagemeter.billing import ledger
from pagemeter.billing.ledger import ENTRIES_MAX, Entry, LedgerPage, LedgerQuery
from pagemeter.db import Database
from pagemeter.db.scope import Scope
from pagemeter.export.spreadsheet import csv_lines, text_cell

CSV: Final = "text/csv"

# Programs read the CSV's columns by position.
_JSON_ONLY: Final = {"category", "expires_at", "grant_id"}
_COLUMNS: Final = [name for name in Entry.model_fields if name not in _JSON_ONLY]


async def ledger_response(
    request: Request, database: Database, scope: Scope, query: LedgerQuery
) -> LedgerPage | Response:
    async def read(query: LedgerQuery) -> LedgerPage:
        async with database.connect() as db:
            return await ledger.read(db, scope, query)

    if best_type(request, [JSON, CSV]) != CSV:
        return await read(query)
    is_full_export = "limit" not in query.model_fields_set
    query = query.model_copy(update={"limit": ENTRIES_MAX}) if is_full_export else query

    async def read_lines(cursor: str | None) -> tuple[str, str | None]:
        # Only the text waits for a slow client. The entries take far more memory.
        page = await read(query.model_copy(update={"cursor": cursor}))
        return csv_lines(map(_cells, page.entries)), page.next

    async def rows(lines: str, cursor: str | None) -> AsyncIterator[str]:
        # Later entries have higher ids, so the export is the ledger as of its first page.
        yield csv_lines([_COLUMNS]) + lines
        while is_full_export and cursor:
            lines, cursor = await read_lines(cursor)
            yield lines

    download = {"Content-Disposition": 'attachment; filename="ledger.csv"'}
    return StreamingResponse(rows(*await read_lines(query.cursor)), 200, download, CSV)


def _cells(entry: Entry) -> Iterable[object]:
    texts = {"reason": entry.reason, "reference": entry.reference}
    quoted = {name: text_cell(text) for name, text in texts.items()}
    return (entry.model_dump(mode="json", exclude=_JSON_ONLY) | quoted).values()
