"""The links of a page, from its annotations (ISO 32000-1, 12.5.6.5)."""

import ctypes
import re
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import Box
from pagemeter.datamodel.page import REDACTED, Link
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.layout.proximity import touching
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.text_layer.visibility import is_flat
from pagemeter.engine.transcript import Transcript

# An index page has a few hundred. With the URL's limit, this bounds what links add to a result.
LINKS_MAX: Final = 500
URL_BYTES_MAX: Final = 2_048

# Other schemes run code or open local files where the Markdown is shown.
_SAFE_URL: Final = re.compile(r"(?i)(?:https?://|mailto:)[^\x00-\x1f\x7f-\x9f]+")


def read_links(page: PdfPage) -> list[Link]:
    links: list[Link] = []
    to_pixels, position = PageTransform(page), ctypes.c_int(0)
    link, rect = pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while len(links) < LINKS_MAX and pdfium.FPDFLink_Enumerate(page.handle, position, link):
        if (url := _url(page, link)) and pdfium.FPDFLink_GetAnnotRect(link, rect):
            left, right = sorted((rect.left, rect.right))
            bottom, top = sorted((rect.bottom, rect.top))
            links.append(Link(url, to_pixels((left, bottom, right, top)).bounds))
    return links


def visible_links(links: Sequence[Link], transcript: Transcript) -> list[Link]:
    """A link counts if it lies on something that shows, and on nothing that is covered."""
    if not links:
        return []
    words = [word for phrase in transcript.phrases for word in phrase.words]
    shown = np.array([transcript.as_sent(word.box).bounds for word in words]).reshape(-1, 4)
    bars = shown[[word.text == REDACTED for word in words]]
    covered = np.array([*transcript.covered, *bars]).reshape(-1, 4)

    def is_visible(box: Box) -> bool:
        # Its edges may reach into the lines and words around it.
        inner = box.padded(-min(box.width, box.height) / 3, -box.height / 3)
        image = transcript.printed
        is_blank = is_flat(image.pixels, box.scaled(1 / image.scale))
        is_on_page = box.overlaps(Box(0, 0, image.width, image.height))
        shows = is_on_page and (touching(shown, box).any() or not is_blank)
        return shows and not touching(covered, inner).any()

    return [link for link in links if is_visible(link.box)]


def _url(page: PdfPage, link: Any) -> str | None:
    if not (action := pdfium.FPDFLink_GetAction(link)):
        return None
    # PDFium leaves the buffer empty if the action has no URL, or one that does not fit.
    buffer = ctypes.create_string_buffer(URL_BYTES_MAX + 1)
    pdfium.FPDFAction_GetURIPath(page.handle.pdf, action, buffer, len(buffer))
    url = buffer.value.decode(errors="replace").strip()
    return url if _SAFE_URL.fullmatch(url) else None
