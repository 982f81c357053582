"""Response models. `export/formats.py` renders a page of the tree as a `PageResult`."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import BaseModel, Field
from pydantic.dataclasses import dataclass

from pagemeter.credits import Millicredits
from pagemeter.datamodel import tree
from pagemeter.datamodel.charge_lines import ChargeLine
from pagemeter.datamodel.document import Format
from pagemeter.datamodel.extraction import Extracted, ExtractionError
from pagemeter.datamodel.fields import optional
from pagemeter.datamodel.mistral import OcrPage
from pagemeter.datamodel.page import BlockType

PixelBox = Annotated[
    tree.PixelBox,
    Field(description="Left, top, right and bottom, in pixels of the page as a viewer shows it."),
]


# A page has many lines and words, and a dataclass is quicker to make than a model.
@dataclass(slots=True)
class LineResult:
    text: str
    box: PixelBox
    confidence: float


@dataclass(slots=True)
class WordResult:
    text: str
    box: PixelBox
    confidence: float


class CellResult(BaseModel):
    row: int = Field(description="From 0.")
    column: int = Field(description="From 0.")
    row_span: int
    column_span: int
    text: str
    box: PixelBox


class FontResult(BaseModel):
    size: float = Field(description="In pixels. On a scan it is estimated.")
    bold: bool


class BlockResult(BaseModel):
    id: str = Field(description="Unique and stable within its result.")
    source: tree.BlockSource = Field(
        description="`model` if a model read any of it, or else `ocr` if any of its text is."
    )
    type: BlockType
    box: PixelBox
    text: str
    markdown: str
    confidence: float | None = optional(
        "The mean over its characters. A remote provider may omit it."
    )
    level: int | None = optional("A heading's, from 1.")
    font: FontResult | None = optional("A heading's or a title's.")
    cells: list[CellResult] | None = optional("A table's, row by row.")
    header_rows: int | None = optional("How many of a table's first rows are its header.")
    image: str | None = optional("A figure's `data:` URL, with `include=images`.")
    continues: str | None = optional(
        "The id of the block that it goes on from, in an earlier column or on an earlier page."
    )


class PageResult(BaseModel):
    number: int = Field(description="The page's position in the document, from 1.")
    text: str
    source: Literal["ocr", "text_layer"]
    legible: bool = Field(default=True, description="False: it holds text that could not be read.")
    charged: bool = Field(default=True, description="False: it was not read, and is refunded.")
    width: int | None = Field(description="In pixels. Null if a remote provider gave no size.")
    height: int | None
    lines: list[LineResult]
    markdown: str = ""
    blocks: list[BlockResult] = Field(default=[], description="In reading order.")
    links: list[str] = Field(default=[], description="The URLs that the page links to.")
    words: list[WordResult] | None = optional("With `include=words`.")
    dpi: float | None = optional(
        "Pixels per inch of a PDF's page, or as a remote provider gave it."
    )
    model: str | None = optional("The model that helped to read it, or the remote provider's.")
    upstream: OcrPage | None = optional("The remote provider's own page, if bought at `/v1/ocr`.")


class Chunk(BaseModel):
    text: str = Field(description="Markdown. Each part of a long table starts with its header.")
    headings: list[str] = Field(description="Those that it stands under, from the highest.")
    pages: list[int] = Field(description="The numbers of the pages that its text is on.")
    block_ids: list[str] = Field(description="The blocks of the result that its text is from.")
    tokens: int = Field(description="In `text`, by OpenAI's `cl100k_base`.")


class Chunks(BaseModel):
    chunks: list[Chunk] = Field(description="In reading order.")


class Quote(BaseModel):
    format: Format
    page_count: int = Field(description="The pages that are charged.")
    credits: Millicredits = Field(description="The most that it can cost.")
    lines: list[ChargeLine] = Field(description="What `credits` is the sum of.")
    balance: Millicredits | None = Field(description="Null for a restricted key.")


class Result(Quote):
    id: UUID = Field(description="The charge's id.")
    page_count: int = Field(description="The pages that were charged, unread ones included.")
    credits: Millicredits = Field(description="What was paid, after `refunded_credits`.")
    refunded_credits: Millicredits = Field(default=0, description="Given back for unused pages.")
    balance: Millicredits | None = Field(
        description="Just after this charge, plus `refunded_credits`. Null for a restricted key."
    )
    extracted: list[Extracted] | None = optional(
        "With `extract` or a `schema`: an entry for each document in the file."
    )
    extraction_error: ExtractionError | None = optional("If `extracted` is empty.")
    pages: list[PageResult]


class ResultStatus(BaseModel):
    result_state: Literal["available", "deleted", "expired"] | None = Field(
        None, description="Null unless the charge has settled."
    )
    result_expires_at: datetime | None = Field(
        None, description="While it is available. The first fetch of a result changes this."
    )
    result_hours_once_fetched: float | None = Field(
        None, description="Until its first fetch: how long it will be kept from then."
    )
    has_pdf: bool = Field(False, description="Whether `/charges/{id}/pdf` has a searchable PDF.")


class Job(ResultStatus):
    id: UUID = Field(description="Also its charge's id.")
    state: Literal["queued", "running", "settled", "refunded"]
    page_count: int
    pages_done: int
    credits: Millicredits = Field(description="The price, less `refunded_credits`.")
    refunded_credits: Millicredits = Field(description="Given back for unused pages.")
    lines: list[ChargeLine] = Field(description="What `credits` is the sum of.")
    key_id: str | None = Field(description="The prefix of the API key that made it.")
    tag: str | None = Field(description="The request's `Pagemeter-Tag`.")
    reason: str | None = Field(description="Why it was refunded in full.")
    detail: str | None = Field(description="Why it was refunded, or why its result is gone.")
    created_at: datetime
    closed_at: datetime | None
    file_name: str | None = Field(
        None,
        description="Its `Pagemeter-File-Name`, which is deleted with its result. "
        "A job that failed keeps it as long as a result that is never fetched.",
    )
    result: Result | None = Field(None, description="Once settled, for as long as it is kept.")
