"""Writes a job, and its result, as Azure's operation."""

import re
from datetime import UTC, datetime
from typing import Final

from pydantic import BaseModel

from pagemeter.api.azure.errors import to_error
from pagemeter.api.azure.pages import PageWriter
from pagemeter.api.azure.schemas import AnalyzeOperation, AnalyzeResult, Status
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.responses import Job
from pagemeter.errors import Code, Problem
from pagemeter.export.formats import iterate_result

_STATUSES: Final[dict[str, Status]] = {
    "queued": "notStarted",
    "running": "running",
    "settled": "succeeded",
    "refunded": "failed",
}
_PAGE_BREAKS: Final = {"text": "\n", "markdown": "\n\n<!-- PageBreak -->\n\n"}


def to_operation(job: Job) -> AnalyzeOperation:
    operation = AnalyzeOperation(
        status=_STATUSES[job.state],
        created_date_time=job.created_at,
        last_updated_date_time=job.closed_at or datetime.now(UTC),
    )
    if job.reason:
        problem = Problem(Code(job.reason), job.detail, charge_id=job.id, refunded=True)
        operation.error = to_error(problem)
        if problem.code is Code.CANCELLED:
            operation.status = "canceled"
    return operation


def render_result(job: Job, stored: bytes, style: AnalyzeResult) -> bytes:
    """Fills the empty result `style`.

    Each page becomes JSON at once, since the models of all of a book's words would take gigabytes.
    """
    format, pages = iterate_result(stored)
    page_break = _PAGE_BREAKS[style.content_format]
    contents, offset = [], 0
    lists: dict[bytes, list[bytes]] = {b"pages": [], b"paragraphs": [], b"tables": []}
    for page in pages:
        written = PageWriter(
            page,
            style,
            is_pdf=format is Format.PDF,
            offset=offset,
            paragraph_count=len(lists[b"paragraphs"]),
        )
        contents.append(written.content)
        offset = written.end + len(page_break)
        lists[b"pages"].append(_json(written.page))
        lists[b"paragraphs"] += map(_json, written.paragraphs)
        lists[b"tables"] += map(_json, written.tables)
    operation = to_operation(job)
    operation.analyze_result = style.model_copy(update={"content": page_break.join(contents)})
    # No text can match, as a JSON string escapes its quotes.
    empty_lists = re.compile(rb'"(%b)":\[\]' % b"|".join(lists))
    return empty_lists.sub(
        lambda found: b'"%b":[%b]' % (found[1], b",".join(lists.pop(found[1]))), _json(operation)
    )


def _json(model: BaseModel) -> bytes:
    return model.model_dump_json().encode()
