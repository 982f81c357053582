"""Writes a job, and its result, as Azure's operation."""

from datetime import UTC, datetime
from functools import partial
from typing import Final

from pagemeter.api.azure.documents import DocumentWriter
from pagemeter.api.azure.errors import to_error
from pagemeter.api.azure.parts import PartWriter
from pagemeter.api.azure.schemas import (
    DOCUMENT_KINDS,
    AnalyzeOperation,
    AnalyzeResult,
    AnalyzeWarning,
    Status,
)
from pagemeter.api.http.json_stream import StreamedString
from pagemeter.api.reading.rendering import Renderer
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.responses import Job
from pagemeter.errors import Code, Problem

_STATUSES: Final[dict[str, Status]] = {
    "queued": "notStarted",
    "running": "running",
    "settled": "succeeded",
    "refunded": "failed",
}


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
        "content": StreamedString(renderer.pages(PartWriter(style, is_pdf).content)),
        "pages": renderer.array(PartWriter(style, is_pdf).pages),
        "paragraphs": renderer.array(PartWriter(style, is_pdf).paragraphs),
    }
    if style.model_id in ("prebuilt-layout", "prebuilt-invoice"):
        result["tables"] = renderer.array(PartWriter(style, is_pdf).tables)
    # Any job's result can be fetched under any model, even that of a job with a schema.
    is_built_in = any(line.item == "extraction" and not line.model for line in job.lines)
    if is_built_in and (kind := DOCUMENT_KINDS.get(style.model_id)):
        documents = DocumentWriter(kind, renderer.document.extracted)
        result["documents"] = renderer.array(
            partial(PartWriter(style, is_pdf).documents, documents)
        )
        if error := renderer.document.extraction_error:
            result["warnings"] = [AnalyzeWarning(code=error.code, message=error.detail)]
    return to_operation(job).model_dump(mode="json") | {"analyzeResult": result}
