"""The result of an analysis, with the names of Azure's own specification."""

from datetime import datetime
from typing import Final, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from pagemeter.api.azure.errors import DocumentError
from pagemeter.datamodel.fields import optional

ApiVersion = Literal["2024-11-30"]
ModelId = Literal["prebuilt-read", "prebuilt-layout"]
ContentFormat = Literal["text", "markdown"]
StringIndexType = Literal["textElements", "unicodeCodePoint", "utf16CodeUnit"]
Status = Literal["notStarted", "running", "succeeded", "failed", "canceled"]

API_VERSION: Final[ApiVersion] = "2024-11-30"


class _CamelCase(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


class DocumentSpan(_CamelCase):
    offset: int
    length: int


class BoundingRegion(_CamelCase):
    page_number: int
    polygon: list[float]


class DocumentWord(_CamelCase):
    content: str
    polygon: list[float]
    confidence: float
    span: DocumentSpan


class DocumentLine(_CamelCase):
    content: str
    polygon: list[float]
    spans: list[DocumentSpan]


class DocumentPage(_CamelCase):
    page_number: int
    width: float | None = optional()
    height: float | None = optional()
    unit: Literal["inch", "pixel"]
    words: list[DocumentWord]
    lines: list[DocumentLine]
    spans: list[DocumentSpan]
    legible: bool = Field(description="Not Azure's. False: it holds text that could not be read.")
    charged: bool = Field(description="Not Azure's. False: it was not read, and is refunded.")


class DocumentParagraph(_CamelCase):
    role: str | None = optional()
    content: str
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]


class DocumentTableCell(_CamelCase):
    kind: Literal["content", "columnHeader"]
    row_index: int
    column_index: int
    row_span: int
    column_span: int
    content: str
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]
    elements: list[str] = Field(description="Its paragraph, as in `/paragraphs/3`.")


class DocumentTable(_CamelCase):
    row_count: int
    column_count: int
    cells: list[DocumentTableCell]
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]


class AnalyzeResult(_CamelCase):
    api_version: ApiVersion = API_VERSION
    model_id: ModelId
    string_index_type: StringIndexType
    content_format: ContentFormat
    content: str
    pages: list[DocumentPage] = []
    paragraphs: list[DocumentParagraph] = []
    tables: list[DocumentTable] = []


class AnalyzeOperation(_CamelCase):
    status: Status
    created_date_time: datetime
    last_updated_date_time: datetime
    error: DocumentError | None = optional()
    analyze_result: AnalyzeResult | None = optional()
