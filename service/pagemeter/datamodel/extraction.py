"""Fields that were extracted from a document, each with the place where it is printed."""

from dataclasses import dataclass
from typing import Annotated, Any, Final, Literal

from pydantic import Field

DocumentKind = Literal["invoice", "receipt"]

# Room for some hundreds of fields with their descriptions. It fits in a form beside any document.
SCHEMA_BYTES_MAX: Final = 60 * 1024


@dataclass(frozen=True)
class Citation:
    page: int
    box: Annotated[
        tuple[int, int, int, int] | None,
        Field(description="Left, top, right and bottom, in pixels."),
    ]
    text: Annotated[str, Field(description="As it is printed.")]


@dataclass(frozen=True)
class Extracted:
    """The fields of one of the documents in a file."""

    pages: list[int]
    values: Annotated[dict[str, Any], Field(description="What is not found is null.")]
    citations: Annotated[
        dict[str, list[Citation]], Field(description="By JSON Pointer into `values`.")
    ]
    checks: Annotated[
        dict[str, bool], Field(description="The outcome of each check that could be made.")
    ]


ErrorCode = Literal["nothing_found", "model_unavailable", "failed"]


@dataclass(frozen=True)
class ExtractionError:
    """Why nothing was extracted. The `extraction` line was refunded."""

    code: ErrorCode
    detail: str


def holds_value(values: object) -> bool:
    """Whether anything in it, at any depth, is not null."""
    if isinstance(values, dict):
        values = list(values.values())
    return any(map(holds_value, values)) if isinstance(values, list) else values is not None
