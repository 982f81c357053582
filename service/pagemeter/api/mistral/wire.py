"""The bodies of /v1/ocr. They can be tens of megabytes, so the event loop handles neither."""

import base64
from dataclasses import dataclass, field
from statistics import fmean
from typing import Annotated, Any, Final, Literal
from urllib.parse import unquote_to_bytes
from uuid import UUID

from pydantic import BaseModel, Discriminator, Field, StrictInt, Tag, ValidationError

from pagemeter.credits import Millicredits
from pagemeter.datamodel.responses import PageResult, Result
from pagemeter.documents.data_urls import DATA_URL_HEAD
from pagemeter.errors import Code, Problem, explain

MODEL: Final = "mistral-ocr-latest"
# A value takes hundreds of times its bytes once it is parsed. Base64 has no commas, so they count.
VALUES_MAX: Final = 10_000

_NOT_DONE: Final = {
    "bbox_annotation_format": "annotations",
    "document_annotation_format": "annotations",
    "document_annotation_prompt": "annotations",
    "table_format": "tables apart from the text",
    "extract_header": "headers apart from the text",
    "extract_footer": "footers apart from the text",
}


class DocumentUrl(BaseModel, extra="forbid"):
    type: Literal["document_url"] = "document_url"
    document_url: str = Field(description="A base64 `data:` URL, or one that we signed.")
    document_name: str | None = None


class ImageLink(BaseModel):
    url: str


class ImageUrl(BaseModel, extra="forbid"):
    type: Literal["image_url"] = "image_url"
    image_url: str | ImageLink
    document_name: str | None = None


class FileId(BaseModel, extra="forbid"):
    type: Literal["file"] = "file"
    file_id: UUID


def _source_key(document: Any) -> str | None:
    """Clients may leave `type` out."""
    keys = ("document_url", "image_url", "file_id")
    return next((key for key in keys if isinstance(document, dict) and key in document), None)


class OcrRequest(BaseModel, extra="forbid"):
    model: str | None = Field(None, max_length=200, description="Any name. It is sent back.")
    document: Annotated[
        Annotated[DocumentUrl, Tag("document_url")]
        | Annotated[ImageUrl, Tag("image_url")]
        | Annotated[FileId, Tag("file_id")],
        Discriminator(
            _source_key,
            custom_error_type="source",
            custom_error_message="give a document_url, an image_url or a file_id",
        ),
    ]
    pages: list[StrictInt] | str | None = Field(None, description="From 0, as `[0, 2]` or `0,2-4`.")
    include_blocks: bool | None = Field(None, description="Each line is a block.")
    confidence_scores_granularity: Literal["page"] | None = None
    # Clients send these unasked. No picture is ever cut out, so they change nothing.
    id: str | None = None
    include_image_base64: bool | None = None
    image_limit: int | None = None
    image_min_size: int | None = None
    # Refused, unless they ask for nothing.
    bbox_annotation_format: Any = None
    document_annotation_format: Any = None
    document_annotation_prompt: Any = None
    table_format: Any = None
    extract_header: Any = None
    extract_footer: Any = None


@dataclass(frozen=True)
class ResponseOptions:
    """A request, less its document."""

    model: str
    pages: str | None
    blocks: bool
    confidence: bool


@dataclass(frozen=True)
class Parsed:
    wishes: ResponseOptions
    source: bytes | UUID | str = field(repr=False)
    """The document, a file's id, or a URL."""


def read_request(body: bytes) -> Parsed:
    if body.count(b",") > VALUES_MAX:
        raise Problem(Code.INVALID_REQUEST, f"The body may hold at most {VALUES_MAX:,} values.")
    try:
        asked = OcrRequest.model_validate_json(body)
    except ValidationError as error:
        raise Problem(Code.INVALID_REQUEST, explain(error)) from None
    for name, what in _NOT_DONE.items():
        if getattr(asked, name):
            raise Problem(Code.INVALID_REQUEST, f"{name}: this service does not give {what}.")
    pages = ",".join(map(str, asked.pages)) if isinstance(asked.pages, list) else asked.pages
    confidence = asked.confidence_scores_granularity is not None
    wishes = ResponseOptions(asked.model or MODEL, pages, bool(asked.include_blocks), confidence)
    match asked.document:
        case FileId(file_id=file_id):
            return Parsed(wishes, file_id)
        case DocumentUrl(document_url=url) | ImageUrl(image_url=ImageLink(url=url) | str(url)):
            head = DATA_URL_HEAD.match(url)
    return Parsed(wishes, _decode(url[head.end() :]) if head else url)


def _decode(encoded: str) -> bytes:
    # The `base64` command and MIME libraries break their lines.
    unbroken = unquote_to_bytes(encoded).translate(None, b"\r\n")
    try:
        return base64.b64decode(unbroken, validate=True)
    except ValueError:
        raise Problem(Code.INVALID_REQUEST, "document: the data URL's base64 is damaged.") from None


class Dimensions(BaseModel):
    dpi: int = Field(
        default=200, description="A PDF's page is drawn at this density, unless it is huge."
    )
    height: int
    width: int


class Block(BaseModel):
    type: Literal["text"] = "text"
    content: str
    top_left_x: int
    top_left_y: int
    bottom_right_x: int
    bottom_right_y: int


class ConfidenceScores(BaseModel):
    average_page_confidence_score: float
    minimum_page_confidence_score: float


class OcrPage(BaseModel):
    index: int = Field(description="The page's place in the whole document, from 0.")
    markdown: str = Field(description="The page's plain text.")
    images: list[None] = []
    dimensions: Dimensions | None
    blocks: list[Block] | None
    confidence_scores: ConfidenceScores | None
    legible: bool


class UsageInfo(BaseModel):
    pages_processed: int
    doc_size_bytes: int


class OcrResponse(BaseModel):
    model: str
    pages: list[OcrPage]
    usage_info: UsageInfo
    charge_id: UUID
    credits: Millicredits


def write_response(stored: bytes, wishes: ResponseOptions, size_bytes: int) -> bytes:
    result = Result.model_validate_json(stored)
    response = OcrResponse(
        model=wishes.model,
        pages=[_page(page, wishes) for page in result.pages],
        usage_info=UsageInfo(pages_processed=result.page_count, doc_size_bytes=size_bytes),
        charge_id=result.id,
        credits=result.credits,
    )
    return response.model_dump_json().encode()


def _page(page: PageResult, wishes: ResponseOptions) -> OcrPage:
    corners = "top_left_x", "top_left_y", "bottom_right_x", "bottom_right_y"
    blocks = (
        Block.model_validate({"content": line.text, **dict(zip(corners, line.box, strict=True))})
        for line in page.lines
    )
    size = Dimensions(width=page.width, height=page.height) if page.width and page.height else None
    return OcrPage(
        index=page.number - 1,
        markdown=page.text,
        dimensions=size,
        blocks=list(blocks) if wishes.blocks else None,
        confidence_scores=_scores(page) if wishes.confidence and page.lines else None,
        legible=page.legible,
    )


def _scores(page: PageResult) -> ConfidenceScores:
    scores = [line.confidence for line in page.lines]
    return ConfidenceScores(
        average_page_confidence_score=fmean(scores), minimum_page_confidence_score=min(scores)
    )
