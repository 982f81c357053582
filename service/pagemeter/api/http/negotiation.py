"""Chooses a response's media type from the `Accept` header."""

from collections.abc import Sequence
from typing import Final

import mimeparse
from starlette.requests import Request

from pagemeter.api.http.routing import JSON
from pagemeter.datamodel.document import Format
from pagemeter.errors import Code, Problem

MARKDOWN: Final = "text/markdown"
TEXT: Final = "text/plain"
PDF: Final = Format.PDF.media_type
RESULT_TYPES: Final = (JSON, MARKDOWN, TEXT, PDF)


def best_type(request: Request, offered: Sequence[str]) -> str | None:
    """A tie goes to the earliest offer, since some clients name several types by default."""
    accept = ",".join(request.headers.getlist("accept")).lower().strip(", ") or "*/*"
    try:
        return mimeparse.best_match(reversed(offered), accept) or None
    except ValueError:  # A header that cannot be parsed states no preference.
        return offered[0]


def result_type(request: Request, *, offers_pdf: bool = True) -> str:
    """Call this before the charge, so that a refusal is free."""
    offered = RESULT_TYPES if offers_pdf else (JSON, MARKDOWN, TEXT)
    if media_type := best_type(request, offered):
        return media_type
    raise Problem(Code.NOT_ACCEPTABLE, f"Accept must allow one of {', '.join(offered)}.")
