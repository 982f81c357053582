"""What a client of Azure sends. This module imports little, because worker processes load it."""

import base64
from typing import Annotated, Final, Literal, NamedTuple, Self, get_args
from uuid import UUID

from pydantic import BaseModel, Field, StringConstraints, ValidationError, field_validator

from pagemeter.api.azure.schemas import (
    API_VERSION,
    DOCUMENT_KINDS,
    ApiVersion,
    ContentFormat,
    ModelId,
    StringIndexType,
)
from pagemeter.datamodel.options import Languages, OcrOptions
from pagemeter.errors import Code, Problem, explain

# The body is one object with a field or two. Parsing millions of values would take gigabytes.
_VALUES_MAX: Final = 100
_UUID: Final = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FORMATS, _INDEX_TYPES = ("|".join(get_args(each)) for each in (ContentFormat, StringIndexType))

ResultId = Annotated[
    str, StringConstraints(pattern=rf"^{_UUID}(\.({_FORMATS})\.({_INDEX_TYPES}))?$")
]


class Operation(NamedTuple):
    """A job, and how its result is written. The result's id holds both, so nothing is stored."""

    job_id: UUID
    content_format: ContentFormat = "text"
    index_type: StringIndexType = "textElements"

    @classmethod
    def parse(cls, result_id: ResultId) -> Self:
        job_id, *style = result_id.split(".")
        return cls._make([UUID(job_id), *style]) if style else cls(UUID(job_id))

    @property
    def result_id(self) -> ResultId:
        return ".".join(map(str, self[:1] if self == Operation(self.job_id) else self))


class VersionQuery(BaseModel, extra="forbid"):
    api_version: ApiVersion = Field(API_VERSION, alias="api-version")


class AnalyzeQuery(VersionQuery):
    pages: str | None = Field(None, description="From 1, as in `1-3,7`. Only these are charged.")
    locale: Languages | None = Field(None, description="As in `de` or `de-AT`.")
    content_format: ContentFormat = Field("text", alias="outputContentFormat")
    index_type: StringIndexType = Field("textElements", alias="stringIndexType")
    output: Literal["", "pdf"] = Field("", description="`pdf` also makes a searchable PDF.")
    features: str = Field("", description="Refused unless it is empty.")
    query_fields: str = Field("", alias="queryFields", description="Refused unless it is empty.")
    overload: str = Field("", alias="_overload", description="Some clients send it. No effect.")

    @field_validator("features", "query_fields")
    @classmethod
    def _refuse(cls, given: str) -> str:
        if given:
            raise ValueError("this service has none of Azure's add-on features")
        return given

    def options(self, model: ModelId) -> OcrOptions:
        include = "words,pdf" if self.output else "words"
        return OcrOptions.model_validate(
            {"language": self.locale, "include": [include], "extract": DOCUMENT_KINDS.get(model)}
        )


class AnalyzeDocumentRequest(BaseModel, extra="forbid"):
    base64_source: str = Field("", alias="base64Source")
    url_source: str | None = Field(None, alias="urlSource", description="Refused.")


def parse_model(model_id: str) -> ModelId:
    known: tuple[ModelId, ...] = get_args(ModelId)
    if model_id not in known:
        raise Problem(Code.NOT_FOUND, f"This service has only the models {', '.join(known)}.")
    return known[known.index(model_id)]


def decode_source(body: bytes) -> bytes:
    """The document in a JSON body. It runs in a worker process, since the body may be large."""
    if body.count(b",") > _VALUES_MAX:
        raise Problem(Code.INVALID_REQUEST, "The body may hold only `base64Source`.")
    try:
        request = AnalyzeDocumentRequest.model_validate_json(body)
    except ValidationError as error:
        raise Problem(Code.INVALID_REQUEST, explain(error)) from None
    if request.url_source is not None:
        detail = "urlSource: this service fetches no URL. Send the bytes, or `base64Source`."
        raise Problem(Code.INVALID_REQUEST, detail)
    try:
        return base64.b64decode(
            request.base64_source.encode().translate(None, b"\r\n"), validate=True
        )
    except ValueError:
        raise Problem(Code.INVALID_REQUEST, "base64Source: the base64 is damaged.") from None
