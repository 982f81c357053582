"""Chooses a response's media type from the `Accept` header, and writes a result in that type."""

from collections.abc import Callable, Sequence
from typing import Final

import mimeparse
from starlette.requests import Request

from pagemeter.api.http.routing import JSON
from pagemeter.datamodel.document import Format
from pagemeter.errors import Code, Problem
from pagemeter.export.formats import as_markdown, as_text, current_json, load_result
from pagemeter.process_pool.threads import to_thread_if_large

_WRITERS: Final[dict[str, Callable[[bytes], bytes]]] = {
    JSON: current_json,
    "text/markdown": lambda stored: as_markdown(load_result(stored)).encode(),
    "text/plain": lambda stored: as_text(load_result(stored)).encode(),
}
PDF: Final = Format.PDF.media_type
RESULT_TYPES: Final = (*_WRITERS, PDF)


def best_type(request: Request, offered: Sequence[str]) -> str | None:
    """A tie goes to the earliest offer, since some clients name several types by default."""
    accept = ",".join(request.headers.getlist("accept")).lower().strip(", ") or "*/*"
    try:
        return mimeparse.best_match(reversed(offered), accept) or None
    except ValueError:  # A header that cannot be parsed states no preference.
        return offered[0]


def result_type(request: Request, *, offers_pdf: bool = True) -> str:
    """Call this before the charge, so that a refusal is free."""
    offered = RESULT_TYPES if offers_pdf else tuple(_WRITERS)
    if media_type := best_type(request, offered):
        return media_type
    raise Problem(Code.NOT_ACCEPTABLE, f"Accept must allow one of {', '.join(offered)}.")


async def write_result(stored: bytes, media_type: str) -> bytes:
    return await to_thread_if_large(len(stored), _WRITERS[media_type], stored)
