"""Builds the request body and parses the response bodies, in a worker process."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from pagemeter.datamodel.document import Format
from pagemeter.datamodel.mistral import MistralOptions, OcrPage
from pagemeter.datamodel.packing import PackedPage, pack_page
from pagemeter.datamodel.tree import Page
from pagemeter.documents.data_urls import data_url
from pagemeter.documents.excerpt import excerpt
from pagemeter.errors import Code, Problem
from pagemeter.providers.mistral.pages import convert_page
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
    options = request.mistral_options or MistralOptions(
        include_blocks=True, include_image_base64="images" in request.options.include or None
    )
    fields = {"model": model, "document": {"type": kind, kind: url}}
    body = json.dumps(fields | options.model_dump(exclude_none=True)).encode()
    # The key covers the body, since a server refuses a known key with another model or file.
    key = f"{request.purchase_id}-{request.numbers[0]}-{hashlib.sha256(body).hexdigest()[:16]}"
    return Call(request.numbers[: document.page_count], body, key)


class _Response(BaseModel):
    """`usage_info` is ignored, because only the pages that came back count."""

    model: str | None = None
    pages: list[OcrPage]


def _clean(value: object) -> object:
    """Drops nulls, which mean the default, and lone surrogates, which UTF-8 cannot encode."""
    match value:
        case str():
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        case list():
            return [_clean(item) for item in value]
        case dict():
            return {name: _clean(item) for name, item in value.items() if item is not None}
    return value


def unread_page(number: int) -> PackedPage:
    return pack_page(Page(number, "ocr", is_legible=False, is_charged=False))


def read_response(
    body: bytes, numbers: Sequence[int], image_bytes_per_page: int, keeps_upstream: bool
) -> list[PackedPage]:
    """With `keeps_upstream`, each page also holds the server's own, and its images only there."""
    try:
        response = _Response.model_validate(_clean(json.loads(body)))
    except (ValueError, RecursionError):
        raise Problem(Code.PROVIDER_FAILED, cause="the answer is not an OCR result") from None
    _limit_images(response.pages, image_bytes_per_page * len(numbers))
    # An index that we did not send becomes page 0, which the pipeline always rejects.
    numbers_by_index = dict(enumerate(numbers))
    pages = []
    for upstream in response.pages:
        page = convert_page(upstream, numbers_by_index.get(upstream.index, 0))
        page.model = response.model
        if keeps_upstream:
            page.upstream = upstream.model_dump(mode="json")
            for block in page.blocks:
                block.image = None
        pages.append(pack_page(page))
    return pages


def _limit_images(pages: Sequence[OcrPage], bytes_left: int) -> None:
    for image in (image for page in pages for image in page.images):
        if len(image.image_base64 or "") > bytes_left:
            image.image_base64 = None
        bytes_left -= len(image.image_base64 or "")
