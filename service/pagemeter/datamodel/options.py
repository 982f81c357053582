"""The options that decide what a result holds."""

from typing import Final, Literal

from pydantic import BaseModel, Field

Mode = Literal["auto", "ocr"]


class OcrOptions(BaseModel, extra="forbid", frozen=True):
    """One model from the query string to the worker, so that an option is added only here.

    A new option needs a default that gives the earlier behaviour. Stored jobs and idempotency
    fingerprints that lack the option depend on that default.
    """

    mode: Mode = Field("auto", description="`ocr` never trusts a PDF's own text.")
    language: str | None = Field(
        None, pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,2}$", description="An ISO 639 code."
    )


DEFAULT_OPTIONS: Final = OcrOptions.model_validate({})
