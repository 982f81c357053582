"""The options that decide what a result holds."""

import re
from typing import Final, Literal

from pydantic import BaseModel, Field

Mode = Literal["auto", "ocr"]

# Each language of a list reads the page's doubtful lines once.
LANGUAGES_MAX: Final = 8
_CODE: Final = r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,2}"
# A plus sign in a query string arrives as a space.
_SEPARATOR: Final = r"(?:, ?|[+ ])"


class OcrOptions(BaseModel, extra="forbid", frozen=True):
    """One model from the query string to the worker, so that an option is added only here.

    A new option needs a default that gives the earlier behaviour. Stored jobs and idempotency
    fingerprints that lack the option depend on that default.
    """

    mode: Mode = Field("auto", description="`ocr` never trusts a PDF's own text.")
    language: str | None = Field(
        None,
        pattern=rf"^{_CODE}({_SEPARATOR}{_CODE}){{0,{LANGUAGES_MAX - 1}}}$",
        description="An ISO 639 code, or a list such as `en,ru`. By default, scripts are detected.",
    )


def split_languages(language: str | None) -> list[str]:
    return re.split(_SEPARATOR, language) if language else []


DEFAULT_OPTIONS: Final = OcrOptions.model_validate({})
