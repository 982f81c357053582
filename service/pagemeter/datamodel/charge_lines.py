"""A line of a charge, as a quote, a receipt and a stored result show it."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from pagemeter.credits import Millicredits

Item = Literal["ocr", "model", "extraction"]


@dataclass(frozen=True)
class ChargeLine:
    """What one item costs. It is quoted for every page, and paid for the pages that used it."""

    item: Item
    model: Annotated[str | None, Field(description="The name of the model that it pays for.")]
    pages: Annotated[int, Field(description="Those quoted, less `refunded_pages`.")]
    price_per_page: Millicredits
    credits: Annotated[Millicredits, Field(description="`pages` times `price_per_page`.")]
    refunded_pages: Annotated[int, Field(description="Unused, and given back on settling.")]
