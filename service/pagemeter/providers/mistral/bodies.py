"""Builds the request body and parses the response bodies, in a worker process."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, StrictInt

from pagemeter.datamodel.document import Format
from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.datamodel.responses import PageResult
from pagemeter.documents.data_urls import data_url
from pagemeter.documents.excerpt import excerpt
from pagemeter.errors import Code, Problem
from pagemeter.providers.protocol import OcrRequest


@dataclass(frozen=True)
class Call:
    numbers: Sequence[int]
    body: bytes
    idempotency_key: str


def write_call(request: OcrRequest, model: str, document_bytes_max: int) -> Call:
    """A call for the request's first pages: all of them, if they fit the size limit."""
    # The API does not say how it numbers a subset, so the wanted pages go as a file of their own.
    document = excerpt(request.document, request.numbers, document_bytes_max)
    kind = "document_url" if document.format is Format.PDF else "image_url"
    url = data_url(document.data, document.format)
    body = json.dumps({"model": model, "document": {"type": kind, kind: url}}).encode()
    # The key covers the body, since a server refuses a known key with another model or file.
    key = f"{request.purchase_id}-{request.numbers[0]}-{hashlib.sha256(body).hexdigest()[:16]}"
    return Call(request.numbers[: document.page_count], body, key)


def _without_lone_surrogates(text: object) -> object:
    """JSON can escape lone surrogates, but UTF-8 cannot encode them."""
    if isinstance(text, str):
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


class _Size(BaseModel):
    width: int | None = None
    height: int | None = None


class _Page(BaseModel):
    index: StrictInt
    markdown: Annotated[str, BeforeValidator(_without_lone_surrogates)]
    dimensions: _Size | None = None
    # Only another Pagemeter sends these.
    legible: bool = True
    charged: bool = True


class _Response(BaseModel):
    """`usage_info` is ignored, because only the pages that came back count."""

    pages: list[_Page]


def unread_page(number: int) -> PageResult:
    return PageResult(
        number=number,
        text=ILLEGIBLE,
        source="ocr",
        legible=False,
        charged=False,
        width=None,
        height=None,
        lines=[],
    )


def read_response(body: bytes, numbers: Sequence[int]) -> list[PageResult]:
    try:
        response = _Response.model_validate(json.loads(body))
    except ValueError:
        raise Problem(Code.PROVIDER_FAILED, cause="the answer is not an OCR result") from None
    # An index that we did not send becomes page 0, which the pipeline always rejects.
    numbers_by_index = dict(enumerate(numbers))
    return [
        PageResult(
            number=numbers_by_index.get(page.index, 0),
            text=page.markdown,
            source="ocr",
            legible=page.legible,
            charged=page.charged,
            lines=[],
            **(page.dimensions or _Size()).model_dump(),
        )
        for page in response.pages
    ]
