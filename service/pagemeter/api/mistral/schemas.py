"""The bodies of /v1/ocr. They can be tens of megabytes, so are handled off the event loop."""

import base64
from dataclasses import dataclass, field
from typing import Annotated, Any, Final, Literal
from urllib.parse import unquote_to_bytes
from uuid import UUID

from pydantic import (
    BaseModel,
    Discriminator,
    Field,
    StrictInt,
    Tag,
    ValidationError,
    field_validator,
)
from pydantic_core import to_json

from pagemeter.credits import Millicredits
from pagemeter.datamodel.extraction import Extracted, ExtractionError
from pagemeter.datamodel.fields import optional
from pagemeter.datamodel.mistral import MistralOptions, OcrPage
from pagemeter.documents.data_urls import DATA_URL_HEAD
from pagemeter.errors import Code, Problem, explain

MODEL: Final = "mistral-ocr-latest"
# A parsed value takes hundreds of times its size in memory. Base64 has no commas, so the number of
# commas bounds the number of values.
VALUES_MAX: Final = 10_000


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


class NamedSchema(BaseModel, extra="forbid"):
    definition: dict[str, Any] = Field(alias="schema")
    description: str | None = None
    name: str | None = Field(None, description="It has no effect, nor has `strict`.")
    strict: bool | None = None


class AnnotationFormat(BaseModel, extra="forbid"):
    type: Literal["json_schema"] = "json_schema"
    json_schema: NamedSchema


class OcrRequest(MistralOptions, extra="forbid"):
    model: str | None = Field(
        None,
        max_length=200,
        description="A name from `GET /models` chooses that model. Any other has no effect.",
    )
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
    id: str | None = Field(None, description="Some clients send it. It has no effect.")
    document_annotation_format: AnnotationFormat | None = Field(
        None, description="A JSON Schema to extract. The price of extraction is added."
    )
    document_annotation_prompt: str | None = Field(None, description="Added to its description.")
    bbox_annotation_format: Any = Field(None, description="Refused, unless it is empty.")

    @field_validator("document_annotation_format", "document_annotation_prompt", mode="before")
    @classmethod
    def _empty_is_unset(cls, given: object) -> object:
        return given or None


@dataclass(frozen=True)
class ResponseOptions:
    """The fields of a request other than its document."""

    model: str
    pages: str | None
    shape: MistralOptions
    schema: bytes | None = field(repr=False)


@dataclass(frozen=True)
class ParsedRequest:
    options: ResponseOptions
    source: bytes | UUID | str = field(repr=False)
    """The document, a file's id, or a URL."""
    document_name: str | None = field(default=None, repr=False)


def parse_request(body: bytes) -> ParsedRequest:
    if body.count(b",") > VALUES_MAX:
        raise Problem(Code.INVALID_REQUEST, f"The body may hold at most {VALUES_MAX:,} values.")
    try:
        request = OcrRequest.model_validate_json(body)
    except ValidationError as error:
        raise Problem(Code.INVALID_REQUEST, explain(error)) from None
    if request.bbox_annotation_format:
        detail = "bbox_annotation_format: this service does not support annotations of images."
        raise Problem(Code.INVALID_REQUEST, detail)
    pages = ",".join(map(str, request.pages)) if isinstance(request.pages, list) else request.pages
    shape = MistralOptions(**request.model_dump(include=set(MistralOptions.model_fields)))
    options = ResponseOptions(request.model or MODEL, pages, shape, _schema_of(request))
    match request.document:
        case FileId(file_id=file_id):
            return ParsedRequest(options, file_id)
        case DocumentUrl(document_url=url) | ImageUrl(image_url=ImageLink(url=url) | str(url)):
            head = DATA_URL_HEAD.match(url)
    source = _decode(url[head.end() :]) if head else url
    return ParsedRequest(options, source, request.document.document_name)


def _schema_of(request: OcrRequest) -> bytes | None:
    prompt = request.document_annotation_prompt
    if request.document_annotation_format is None:
        if prompt:
            detail = "document_annotation_prompt: it needs `document_annotation_format`."
            raise Problem(Code.INVALID_REQUEST, detail)
        return None
    named = request.document_annotation_format.json_schema
    texts = (prompt, named.description, named.definition.get("description"))
    description = "\n".join(str(text) for text in texts if text)
    return to_json(named.definition | ({"description": description} if description else {}))


def _decode(encoded: str) -> bytes:
    # The `base64` command and MIME libraries break their lines.
    unbroken = unquote_to_bytes(encoded).translate(None, b"\r\n")
    try:
        return base64.b64decode(unbroken, validate=True)
    except ValueError:
        raise Problem(Code.INVALID_REQUEST, "document: the data URL's base64 is damaged.") from None


class UsageInfo(BaseModel):
    pages_processed: int = Field(description="The pages paid for, since clients price by it.")
    doc_size_bytes: int


class OcrResponse(BaseModel):
    model: str
    pages: list[OcrPage]
    document_annotation: str | None = optional("The values of the schema, as JSON.")
    usage_info: UsageInfo
    charge_id: UUID
    credits: Millicredits
    refunded_credits: Millicredits
    extracted: list[Extracted] | None = optional("As at `/ocr`, with citations.")
    extraction_error: ExtractionError | None = optional("If `extracted` is empty.")
