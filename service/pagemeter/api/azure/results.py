"""Writes a job, and its result, as Azure's operation."""

from datetime import UTC, datetime
from functools import partial
from typing import Final

from pydantic import TypeAdapter

from pagemeter.api.azure import schemas
from pagemeter.api.azure.errors import to_error
from pagemeter.api.azure.pages import PageWriter
from pagemeter.api.azure.schemas import AnalyzeOperation, AnalyzeResult, Status
from pagemeter.api.http.json_stream import StreamedString, string_chunk
from pagemeter.api.reading.rendering import Renderer
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.responses import Job
from pagemeter.datamodel.tree import Page
from pagemeter.errors import Code, Problem

_STATUSES: Final[dict[str, Status]] = {
    "queued": "notStarted",
    "running": "running",
    "settled": "succeeded",
    "refunded": "failed",
}
_PAGE_BREAKS: Final = {"text": "\n", "markdown": "\n\n<!-- PageBreak -->\n\n"}
_PAGE_JSON: Final = partial(TypeAdapter(schemas.DocumentPage).dump_json, by_alias=True)
_PARAGRAPH_JSON: Final = partial(TypeAdapter(schemas.DocumentParagraph).dump_json, by_alias=True)
_TABLE_JSON: Final = partial(TypeAdapter(schemas.DocumentTable).dump_json, by_alias=True)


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


def operation_json(job: Job, renderer: Renderer, style: AnalyzeResult) -> dict[str, object]:
    """Fills the empty result `style`. Each of its long parts is one pass over the stored pages."""
    is_pdf = renderer.document.format is Format.PDF
    result = style.model_dump(mode="json") | {
        "content": StreamedString(renderer.pages(_PartWriter(style, is_pdf).content)),
        "pages": renderer.array(_PartWriter(style, is_pdf).pages),
        "paragraphs": renderer.array(_PartWriter(style, is_pdf).paragraphs),
    }
    if style.model_id == "prebuilt-layout":
        result["tables"] = renderer.array(_PartWriter(style, is_pdf).tables)
    return to_operation(job).model_dump(mode="json") | {"analyzeResult": result}


class _PartWriter:
    """Writes one part of the result, page after page."""

    def __init__(self, style: AnalyzeResult, is_pdf: bool) -> None:
        self._style, self._is_pdf = style, is_pdf
        self._page_break = _PAGE_BREAKS[style.content_format]
        self._offset = self._paragraph_count = 0

    def content(self, page: Page) -> bytes:
        page_break = self._page_break if self._offset else ""
        return string_chunk(page_break + self._next(page).content)

    def pages(self, page: Page) -> bytes:
        return _PAGE_JSON(self._next(page).page())

    def paragraphs(self, page: Page) -> bytes:
        return b",".join(map(_PARAGRAPH_JSON, self._next(page).paragraphs()))

    def tables(self, page: Page) -> bytes:
        first, writer = self._paragraph_count, self._next(page)
        return b",".join(map(_TABLE_JSON, writer.tables(first)))

    def _next(self, page: Page) -> PageWriter:
        writer = PageWriter(page, self._style, is_pdf=self._is_pdf, offset=self._offset)
        self._offset = writer.end + len(self._page_break)
        self._paragraph_count += writer.paragraph_count
        return writer
