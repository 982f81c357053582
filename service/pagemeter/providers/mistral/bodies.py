"""Builds the request body and parses the response bodies, in a worker process."""

import json
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, StrictInt

from pagemeter.datamodel.document import Format
from pagemeter.datamodel.page import ILLEGIBLE
from pagemeter.datamodel.responses import PageResult
from pagemeter.documents.data_urls import data_url
from pagemeter.documents.excerpt import excerpt
from pagemeter.errors import Code, Problem
from pagemeter.providers.protocol import OcrRequest


def write_request(request: OcrRequest, model: str) -> bytes:
    # The API does not say how it numbers a subset, so the wanted pages go as a file of their own.
    document = excerpt(request.document, request.numbers)
    kind = "document_url" if document.format is Format.PDF else "image_url"
    url = data_url(document.data, document.format)
    return json.dumps({"model": model, "document": {"type": kind, kind: url}}).encode()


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


class _Refusal(BaseModel):
    """Nothing else of an error is read: it may quote our key, or the document."""

    illegible_pages: set[StrictInt]


def read_refusal(body: bytes, numbers: Sequence[int]) -> list[PageResult]:
    """The pages for which another Pagemeter refused a call as mostly illegible, marked unread."""
    try:
        places = _Refusal.model_validate_json(body).illegible_pages
    except ValueError:
        return []
    return [
        PageResult(
            number=number,
            text=ILLEGIBLE,
            source="ocr",
            legible=False,
            charged=False,
            width=None,
            height=None,
            lines=[],
        )
        for place, number in enumerate(numbers, 1)
        if place in places
    ]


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
