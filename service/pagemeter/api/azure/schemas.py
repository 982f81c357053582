"""The result of an analysis, with the names of Azure's own specification."""

from datetime import datetime
from typing import Annotated, Final, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, Field, with_config
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from pagemeter.api.azure.errors import DocumentError
from pagemeter.datamodel.extraction import DocumentKind, ErrorCode
from pagemeter.datamodel.fields import optional

ApiVersion = Literal["2024-11-30"]
ModelId = Literal["prebuilt-read", "prebuilt-layout", "prebuilt-invoice", "prebuilt-receipt"]
ContentFormat = Literal["text", "markdown"]
StringIndexType = Literal["textElements", "unicodeCodePoint", "utf16CodeUnit"]
Status = Literal["notStarted", "running", "succeeded", "failed", "canceled"]

API_VERSION: Final[ApiVersion] = "2024-11-30"
DOCUMENT_KINDS: Final[dict[ModelId, DocumentKind]] = {
    "prebuilt-invoice": "invoice",
    "prebuilt-receipt": "receipt",
}


class _CamelCase(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True
    )


@with_config(alias_generator=to_camel)
class _Part(TypedDict):
    """A dense page has ten thousand parts, and a dict is several times quicker than a model."""


class DocumentSpan(_Part):
    offset: int
    length: int


class BoundingRegion(_Part):
    page_number: int
    polygon: list[float]


class DocumentWord(_Part):
    content: str
    polygon: list[float]
    confidence: float
    span: DocumentSpan


class DocumentLine(_Part):
    content: str
    polygon: list[float]
    spans: list[DocumentSpan]


class DocumentPage(_Part):
    page_number: int
    width: Annotated[float | None, optional()]
    height: Annotated[float | None, optional()]
    unit: Literal["inch", "pixel"]
    words: list[DocumentWord]
    lines: list[DocumentLine]
    spans: list[DocumentSpan]
    legible: Annotated[
        bool, Field(description="Not Azure's. False: it holds text that could not be read.")
    ]
    charged: Annotated[
        bool, Field(description="Not Azure's. False: it was not read, and is refunded.")
    ]


class DocumentParagraph(_Part):
    role: NotRequired[str]
    content: str
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]


class DocumentTableCell(_Part):
    kind: Literal["content", "columnHeader"]
    row_index: int
    column_index: int
    row_span: int
    column_span: int
    content: str
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]
    elements: Annotated[list[str], Field(description="Its paragraph, as in `/paragraphs/3`.")]


class DocumentTable(_Part):
    row_count: int
    column_count: int
    cells: list[DocumentTableCell]
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]


class CurrencyValue(_Part):
    amount: float
    currency_code: NotRequired[str]


class DocumentField(_Part):
    type: Literal["string", "date", "number", "currency", "array", "object"]
    value_string: NotRequired[str]
    value_date: NotRequired[str]
    value_number: NotRequired[float]
    value_currency: NotRequired[CurrencyValue]
    value_array: NotRequired[list["DocumentField"]]
    value_object: NotRequired[dict[str, "DocumentField"]]
    content: NotRequired[str]
    bounding_regions: NotRequired[list[BoundingRegion]]
    spans: NotRequired[list[DocumentSpan]]
    confidence: NotRequired[Annotated[float, Field(description="Its least sure word's, by OCR.")]]


class AnalyzedDocument(_Part):
    doc_type: DocumentKind
    bounding_regions: list[BoundingRegion]
    spans: list[DocumentSpan]
    fields: dict[str, DocumentField]
    confidence: Annotated[float, Field(description="Always 1.")]


class AnalyzeWarning(_CamelCase):
    code: ErrorCode
    message: str


class AnalyzeResult(_CamelCase):
    api_version: ApiVersion = API_VERSION
    model_id: ModelId
    string_index_type: StringIndexType
    content_format: ContentFormat
    content: str
    pages: list[DocumentPage] = []
    paragraphs: list[DocumentParagraph] = []
    tables: list[DocumentTable] = []
    documents: list[AnalyzedDocument] | None = optional("Each invoice or receipt in the file.")
    warnings: list[AnalyzeWarning] | None = optional("Why `documents` is empty.")


class AnalyzeOperation(_CamelCase):
    status: Status
    created_date_time: datetime
    last_updated_date_time: datetime
    error: DocumentError | None = optional()
    analyze_result: AnalyzeResult | None = optional()
