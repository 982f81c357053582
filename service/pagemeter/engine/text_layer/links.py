"""The links of a page, from its annotations (ISO 32000-1, 12.5.6.5)."""

import ctypes
import re
from typing import Any, Final

import pypdfium2.raw as pdfium

from pagemeter.datamodel.page import Link
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.transform import PageTransform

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


def _url(page: PdfPage, link: Any) -> str | None:
    if not (action := pdfium.FPDFLink_GetAction(link)):
        return None
    # PDFium leaves the buffer empty if the action has no URL, or one that does not fit.
    buffer = ctypes.create_string_buffer(URL_BYTES_MAX + 1)
    pdfium.FPDFAction_GetURIPath(page.handle.pdf, action, buffer, len(buffer))
    url = buffer.value.decode(errors="replace").strip()
    return url if _SAFE_URL.fullmatch(url) else None
