"""Reads a request's body within its limits of size and time."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Final

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from pagemeter.datamodel.sizes import format_size
from pagemeter.errors import Code, Problem
from pagemeter.pipeline.capacity import Reservation
from pagemeter.pipeline.context import RequestContext
from pagemeter.settings import Settings

# Room for a form's boundaries, headers and file name around the document, or for a body of JSON.
ENVELOPE_BYTES_MAX: Final = 64 * 1024


@dataclass(frozen=True)
class Upload:
    data: bytes = field(repr=False)
    name: str = ""
    fields: list[tuple[str, str]] = field(default_factory=list)
    """The form's other fields."""
    schema: bytes | None = field(default=None, repr=False)
    """Its field `schema`, on a route that takes one."""


async def read_document(
    request: Request, context: RequestContext, settings: Settings, *, takes_schema: bool = False
) -> Upload:
    upload = await read_upload(request, context, settings, takes_schema=takes_schema)
    if upload.fields:  # An option that is ignored here would bill the whole file.
        raise _one_file_only()
    return upload


async def read_upload(
    request: Request, context: RequestContext, settings: Settings, *, takes_schema: bool = False
) -> Upload:
    """The raw body, or the form's `file`."""
    limit, error_if_too_large = settings.max_document_bytes, too_large(settings)
    if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        chunks = _chunks(
            request, settings, limit + ENVELOPE_BYTES_MAX, error_if_too_large, context.buffered
        )
        async with context.interruptible():
            upload = await _read_form(request, chunks, takes_schema)
    else:
        upload = Upload(await read_body(request, context, settings, limit))
    if len(upload.data) > limit:
        raise error_if_too_large
    if not upload.data:
        raise Problem(
            Code.INVALID_REQUEST,
            "The document is empty. Send its bytes as the body, or as the form field `file`.",
        )
    return upload


async def read_body(
    request: Request, context: RequestContext, settings: Settings, limit: int
) -> bytes:
    """A body that holds a document."""
    chunks = _chunks(request, settings, limit, too_large(settings), context.buffered)
    async with context.interruptible():
        return b"".join([chunk async for chunk in chunks])


async def read_base64_body(request: Request, context: RequestContext, settings: Settings) -> bytes:
    """JSON that holds a document. The caller checks the document's own size."""
    # Base64 adds a third, and line breaks and escaped slashes a little more.
    limit = settings.max_document_bytes * 3 // 2 + ENVELOPE_BYTES_MAX
    return await read_body(request, context, settings, limit)


async def read_small_body(
    request: Request, settings: Settings, limit: int = ENVELOPE_BYTES_MAX
) -> bytes:
    detail = f"This body may be at most {format_size(limit)}."
    chunks = _chunks(request, settings, limit, Problem(Code.INVALID_REQUEST, detail))
    return b"".join([chunk async for chunk in chunks])


def too_large(settings: Settings) -> Problem:
    size = format_size(settings.max_document_bytes)
    return Problem(Code.DOCUMENT_TOO_LARGE, f"A document may be at most {size}.")


async def _read_form(
    request: Request, chunks: AsyncGenerator[bytes, None], takes_schema: bool
) -> Upload:
    parser = MultiPartParser(request.headers, chunks, max_files=1 + takes_schema, max_fields=8)
    parser.spool_max_size = 0  # Never spool: a document does not touch the disk.
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Problem(Code.INVALID_REQUEST, f"The form is not valid: {error.message}") from None
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise _one_file_only()
        fields, schema = [], None
        for name, value in form.multi_items():
            if takes_schema and name == "schema":
                if schema is not None:
                    raise Problem(Code.INVALID_REQUEST, "schema: give it only once")
                schema = value.encode() if isinstance(value, str) else await value.read()
            elif isinstance(value, str):
                fields.append((name, value))
            elif value is not file:
                raise _one_file_only()
        return Upload(await file.read(), file.filename or "", fields, schema)
    finally:
        await form.close()


def _one_file_only() -> Problem:
    detail = "Send one file, in the form field `file`. Options such as `pages` go in the URL."
    return Problem(Code.INVALID_REQUEST, detail)


async def _chunks(
    request: Request,
    settings: Settings,
    limit: int,
    error_if_too_large: Problem,
    reservation: Reservation | None = None,
) -> AsyncGenerator[bytes, None]:
    if int(request.headers.get("content-length", 0)) > limit:
        raise error_if_too_large
    clock = asyncio.get_running_loop().time
    deadline, received, stream = clock() + settings.upload_seconds, 0, request.stream()
    while True:
        try:
            # A stalled upload must not hold its lease for more than one lease period.
            async with asyncio.timeout_at(min(deadline, clock() + settings.lease_seconds)):
                chunk = await anext(stream, None)
        except TimeoutError:
            raise Problem(Code.UPLOAD_TIMEOUT) from None
        except ClientDisconnect:
            raise Problem(Code.CANCELLED, cause="the upload was cut off") from None
        if chunk is None:
            return
        received += len(chunk)
        if received > limit:
            raise error_if_too_large
        if reservation:
            reservation.add(len(chunk))
        yield chunk
