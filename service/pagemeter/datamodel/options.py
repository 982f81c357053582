"""The options that decide what a result holds."""

import re
from typing import Annotated, Final, Literal, Self

from pydantic import BaseModel, Field, field_validator

from pagemeter.datamodel.extraction import DocumentKind
from pagemeter.datamodel.fields import matching

Mode = Literal["auto", "ocr"]
Extra = Literal["words", "images", "pdf"]

# Each language of a list reads the page's doubtful lines once.
LANGUAGES_MAX: Final = 8
_CODE: Final = r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,2}"
# A plus sign in a query string arrives as a space.
_SEPARATOR: Final = r"(?:, ?|[+ ])"
Languages = Annotated[
    str,
    matching(
        rf"^{_CODE}({_SEPARATOR}{_CODE}){{0,{LANGUAGES_MAX - 1}}}$",
        f"give up to {LANGUAGES_MAX} ISO 639 codes, such as ru for Russian, or en,ru",
    ),
]


MODEL_NAME_PATTERN: Final = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MODEL_NAME_RULE: Final = "a model's name has 1 to 64 letters, digits, dots, hyphens or underscores"
ModelName = Annotated[str, matching(MODEL_NAME_PATTERN, MODEL_NAME_RULE)]


class QueryOptions(BaseModel, extra="forbid", frozen=True):
    """One model from the query string to the worker, so that an option is added only here.

    A new option needs a default that gives the earlier behaviour. Stored jobs and idempotency
    fingerprints that lack the option depend on that default.
    """

    mode: Mode = Field("auto", description="`ocr` never trusts a PDF's own text.")
    language: Languages | None = Field(
        None,
        description="An ISO 639 code, or a list such as `en,ru`. By default, scripts are detected.",
    )
    include: frozenset[Extra] = Field(
        frozenset(), description="What else the result holds, as in `words,images,pdf`. It is free."
    )
    model: ModelName | None = Field(
        None,
        description="A name from `GET /models`. That model reads gaps, doubtful lines and "
        "formulas, and its price is added for each page that it helps to read.",
    )
    extract: DocumentKind | None = Field(
        None,
        description="Give the fields of each invoice or receipt in `extracted`. The price of "
        "extraction is added for each page that they come from.",
    )

    @field_validator("include", mode="before")
    @classmethod
    def _split(cls, given: object) -> object:
        """A query may list them with commas, or repeat the parameter."""
        if isinstance(given, list):
            return [name.strip() for value in given for name in value.split(",")]
        return given

    @property
    def options(self) -> "OcrOptions":
        return OcrOptions(**self.model_dump(include=set(QueryOptions.model_fields)))


class OcrOptions(QueryOptions, frozen=True):
    """With what comes in a request's body."""

    extraction_schema: str | None = Field(default=None, repr=False)
    """A caller's JSON Schema. It is text, since Postgres would reorder an object's keys."""

    @property
    def extracts(self) -> bool:
        return bool(self.extract or self.extraction_schema)

    @property
    def needs_words(self) -> bool:
        """Extraction needs them until it ends, even if the result is not to hold them."""
        return "words" in self.include or self.extracts

    def including(self, extra: Extra) -> Self:
        return self.model_copy(update={"include": self.include | {extra}})


def split_languages(language: str | None) -> list[str]:
    return re.split(_SEPARATOR, language) if language else []


DEFAULT_OPTIONS: Final = OcrOptions.model_validate({})
