"""Reads a request's body within its limits of size and time."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Final

from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from pagemeter.errors import Code, Problem
from pagemeter.holds import Hold
from pagemeter.settings import MIB, Settings

# Room for a form's boundaries, headers and file name around the document.
ENVELOPE_BYTES_MAX: Final = 64 * 1024


async def read_document(request: Request, hold: Hold, settings: Settings) -> bytes:
    """The raw body, or the form's `file`."""
    limit = settings.max_document_bytes
    async with hold.interruptible():
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            data = await _read_form(
                request, _chunks(request, hold, limit + ENVELOPE_BYTES_MAX, settings)
            )
        else:
            data = b"".join([chunk async for chunk in _chunks(request, hold, limit, settings)])
    if len(data) > limit:
        raise _too_large(settings)
    if not data:
        raise Problem(
            Code.INVALID_REQUEST,
            "The document is empty. Send its bytes as the body, or as the form field `file`.",
        )
    return data


async def _read_form(request: Request, chunks: AsyncGenerator[bytes, None]) -> bytes:
    parser = MultiPartParser(request.headers, chunks, max_files=1, max_fields=8)
    parser.spool_max_size = 0  # Never spool: a document does not touch the disk.
    try:
        form = await parser.parse()
    except MultiPartException as error:
        raise Problem(Code.INVALID_REQUEST, f"The form is not valid: {error.message}") from None
    try:
        # Any other field is refused. An option that is ignored here would bill the whole file.
        match form.multi_items():
            case [("file", UploadFile() as upload)]:
                return await upload.read()
        raise Problem(
            Code.INVALID_REQUEST,
            "Send one file, in the form field `file`. Options such as `pages` go in the URL.",
        )
    finally:
        await form.close()


async def _chunks(
    request: Request, hold: Hold, limit: int, settings: Settings
) -> AsyncGenerator[bytes, None]:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(settings)
    clock = asyncio.get_running_loop().time
    deadline, received, stream = clock() + settings.upload_seconds, 0, request.stream()
    while True:
        try:
            # A silent client keeps its lease no longer than a dead server would.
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
            raise _too_large(settings)
        hold.buffered.add(len(chunk))
        yield chunk


def _too_large(settings: Settings) -> Problem:
    limit = settings.max_document_bytes
    size = f"{limit:,} bytes" if limit % MIB else f"{limit // MIB} MiB"
    return Problem(Code.DOCUMENT_TOO_LARGE, f"A document may be at most {size}.")
