"""The parts of Mistral's OCR API that we both serve and, as a reseller, consume."""

from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat, StrictInt

from pagemeter.datamodel.fields import optional


class MistralOptions(BaseModel):
    """The fields of a request that shape its answer."""

    include_blocks: bool | None = None
    include_image_base64: bool | None = None
    image_limit: int | None = Field(default=None, description="For the whole document.")
    image_min_size: int | None = Field(default=None, description="Of each side, in pixels.")
    table_format: Literal["markdown", "html"] | None = None
    extract_header: bool | None = None
    extract_footer: bool | None = None
    confidence_scores_granularity: Literal["page", "word", "block"] | None = None


class Dimensions(BaseModel):
    dpi: int | None = None
    height: int | None = None
    width: int | None = None


class Corners(BaseModel):
    top_left_x: int | None = None
    top_left_y: int | None = None
    bottom_right_x: int | None = None
    bottom_right_y: int | None = None


# JSON cannot hold a score that is not finite, so a stored page with one would not load.
class WordScore(BaseModel):
    text: str
    confidence: FiniteFloat
    start_index: int = Field(description="In code points of `markdown`, or a table's `content`.")


class PageScores(BaseModel):
    average_page_confidence_score: FiniteFloat
    minimum_page_confidence_score: FiniteFloat
    word_confidence_scores: list[WordScore] | None = optional()


class BlockScores(BaseModel):
    average_content_confidence_score: FiniteFloat | None = None
    minimum_content_confidence_score: FiniteFloat | None = None
    block_type_confidence_score: FiniteFloat | None = None


class Image(Corners):
    id: str
    image_base64: str | None = Field(default=None, description="A whole `data:` URL.")


class Table(BaseModel):
    id: str
    content: str
    format: str
    word_confidence_scores: list[WordScore] | None = optional()


class Block(Corners):
    type: str = "text"
    content: str = ""
    image_id: str | None = optional()
    table_id: str | None = optional()
    confidence_scores: BlockScores | None = optional()


class OcrPage(BaseModel):
    index: StrictInt = Field(description="The page's place in the whole document, from 0.")
    markdown: str
    images: list[Image] = []
    tables: list[Table] = []
    hyperlinks: list[str] = []
    header: str | None = None
    footer: str | None = None
    dimensions: Dimensions | None = None
    blocks: list[Block] | None = None
    confidence_scores: PageScores | None = None
    # Only Pagemeter sends these.
    legible: bool = True
    charged: bool = Field(default=True, description="False: it was not read, and is refunded.")
