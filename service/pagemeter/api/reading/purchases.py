"""What the routes that take a document share: their options, headers and errors."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Final
from urllib.parse import unquote

from pydantic import BaseModel, Field, field_validator
from starlette.requests import Request

from pagemeter.credits import Amount
from pagemeter.datamodel.fields import matching
from pagemeter.datamodel.inputs import Label
from pagemeter.datamodel.options import QueryOptions
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.context import RequestContext

CHARGE_ERRORS: Final = (
    Code.INSUFFICIENT_CREDITS,
    Code.PRICE_ABOVE_CAP,
    Code.KEY_BUDGET_EXCEEDED,
    Code.IDEMPOTENCY_KEY_REUSED,
    Code.REQUEST_IN_PROGRESS,
    Code.RESULT_GONE,
    Code.STORAGE_FULL,
)
READ_ERRORS: Final = (
    *CHARGE_ERRORS,
    Code.ILLEGIBLE_DOCUMENT,
    Code.PROVIDER_FAILED,
    Code.PROVIDER_TIMEOUT,
)

IdempotencyKey = Annotated[str, matching(r"^[ -~]{1,255}$", "write 1 to 255 ASCII characters")]
Tag = Annotated[str, matching(r"^[ -~]{1,200}$", "write 1 to 200 ASCII characters")]
# A PDF uses at most 127 bytes of it. PDFium would take a NUL for its end.
Password = Annotated[
    str, matching(r"^[^\x00]*$", "write at most 1,000 characters, and no NUL", 1000)
]


class ReadQuery(QueryOptions, frozen=True):
    pages: str | None = Field(None, description="From 1, as in `1-3,7`. Only these are charged.")


class SchemaForm(BaseModel, extra="forbid"):
    json_schema: str | None = Field(
        None,
        alias="schema",
        description="A JSON Schema, as text or as a file. Its values are given in `extracted`, "
        "and the price of extraction is added for each page.",
    )


class DocumentHeaders(BaseModel):
    password: Password = Field(
        "",
        alias="Pagemeter-Password",
        description="A locked PDF's user or owner password, percent-encoded as UTF-8. "
        "It is ignored if the file needs none.",
        json_schema_extra={"format": "password"},
        repr=False,
    )

    @field_validator("password", mode="before")
    @classmethod
    def _decode_password(cls, password: str) -> str:
        try:
            return unquote(password.encode("latin-1"), errors="strict")
        except UnicodeDecodeError:  # Its message would quote a byte.
            raise ValueError("percent-encode it as UTF-8") from None


class QuoteHeaders(DocumentHeaders):
    idempotency_key: IdempotencyKey | None = Field(
        None,
        alias="Idempotency-Key",
        description="A repeat with the same key gets the same result, and pays nothing.",
    )

    @field_validator("idempotency_key", mode="before")
    @classmethod
    def _unquote(cls, key: str) -> str:
        """The IETF draft sends the key as a structured field's string. Most clients do not."""
        quoted = re.fullmatch(r'"((?:[^"\\]|\\["\\])*)"', key)
        return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else key


class ReadHeaders(QuoteHeaders):
    cap_millicredits: Amount | None = Field(
        None, alias="Max-Credits", description="Refuse, for free, if the price is higher."
    )
    tag: Tag | None = Field(
        None,
        alias="Pagemeter-Tag",
        description="Your own label for the charge, such as a project or a customer.",
    )
    # A header, since proxies log query strings.
    file_name: Label | None = Field(
        None,
        alias="Pagemeter-File-Name",
        description="The document's name, percent-encoded. A job keeps it as `file_name`.",
    )

    @field_validator("file_name", mode="before")
    @classmethod
    def _decode(cls, name: str) -> str:
        """A header's bytes arrive as Latin-1, so a name that is sent as raw UTF-8 is read too."""
        return unquote(name.encode("latin-1"))


@contextmanager
def cancel_on_disconnect(
    request: Request, context: RequestContext, idempotency_key: str | None = None
) -> Iterator[None]:
    """End the work if the client disconnects, unless it can fetch the result by its key."""

    async def watch() -> None:
        await request.receive()  # After the body, only the disconnection is left to come.
        context.is_disconnected = True
        if idempotency_key is None:
            context.interrupt(Problem(Code.CANCELLED, cause="the client hung up"))

    watcher = asyncio.create_task(watch())
    try:
        yield
    finally:
        watcher.cancel()
