"""The options and the result of an estimate."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from pagemeter.credits import Dollars, Millicredits


@dataclass(frozen=True)
class Limits:
    pages: int
    image_pixels: int


class EstimateOptions(BaseModel, extra="forbid"):
    model: str = Field(max_length=200, description="A final `[1m]` asks for a window of 1M.")
    output_tokens: int = Field(0, ge=0, le=10**9, description="Per response.")
    cached_tokens: int = Field(0, ge=0, le=10**9, description="Input tokens read from the cache.")
    times: int = Field(1, ge=1, le=10**12, description="How often the request is sent.")


class Tokens(BaseModel):
    min: int = 0
    max: int = 0

    def __add__(self, other: "Tokens") -> "Tokens":
        return Tokens(min=self.min + other.min, max=self.max + other.max)


class TextTokens(Tokens):
    basis: str = Field(description="How they were counted.")


class Usd(BaseModel):
    min: Dollars
    max: Dollars


class Scenario(BaseModel):
    tokens: Tokens = Field(description="The input of one request.")
    usd: Usd = Field(description="For input and output, multiplied by `times`.")
    fits: bool | None = Field(
        description="Whether the model takes it. Null if that rests on an unknown window."
    )


class Estimate(BaseModel):
    model: str = Field(description="The id whose prices were used.")
    context_window: int | None
    page_count: int
    image_tokens: int | None = Field(description="The maximum over all rendering densities.")
    text_tokens: TextTokens
    as_pdf: Scenario | None = Field(description="Sent as it is.")
    as_text: Scenario | None = Field(description="With each document's text in its place.")
    as_mix: Scenario | None = Field(
        description="`text_pages` as text, and `picture_pages` as they are."
    )
    text_pages: list[int]
    picture_pages: list[int] = Field(description="Scans, and pages with pictures.")
    ocr_credits: Millicredits = Field(description="The price of reading every page here.")
    notes: dict[str, str] = Field(description="By field: why it is null, or does not fit.")
