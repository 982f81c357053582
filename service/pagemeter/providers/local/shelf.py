"""The PDFs that a worker keeps open from one page to the next. They never touch the disk."""

from typing import Final

from pagemeter.documents import Document
from pagemeter.providers.local.raster import Pdf

# Orders take turns, so several are open at once. PDFium's cache for each can grow to about the
# size of its file, on top of the file itself.
OPEN_DOCUMENTS_MAX: Final = 16
OPEN_BYTES_MAX: Final = 150 * 1024 * 1024

_open: dict[int, Pdf] = {}  # By ticket. The longest unused comes first.


def take(ticket: int, document: Document | None) -> Pdf | None:
    """The ticket's PDF, if it is open or can be opened from `document`."""
    pdf = _open.pop(ticket, None) or (Pdf(document) if document else None)
    if pdf is None:
        return None
    while _open and (
        len(_open) >= OPEN_DOCUMENTS_MAX
        or sum(other.size_bytes for other in (pdf, *_open.values())) > OPEN_BYTES_MAX
    ):
        _open.pop(next(iter(_open))).close()
    _open[ticket] = pdf
    return pdf


def keep_only(wanted: frozenset[int]) -> None:
    for ticket in _open.keys() - wanted:
        _open.pop(ticket).close()
