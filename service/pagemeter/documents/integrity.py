"""Refuses a PDF page whose content does not decode, which PDFium would draw as blank paper.

A healthy page pays only for a look at the streams that it draws. This runs in a worker.
"""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Final, cast

import pikepdf
import pypdfium2 as pdfium

from pagemeter.datamodel.document import Document
from pagemeter.documents.opening import open_in_qpdf
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.streams import Damage, as_list, check_image, parse_content, read_content
from pagemeter.errors import Code, Problem

# Of the page's area. A logo or a letterhead covers less, and a scan or a pasted table more.
LOGO_SHARE_MAX: Final = 0.1
# A page with fewer characters has only a stamp or a page number, so its images are its content.
TEXT_CHARACTERS_MIN: Final = 20
# Of the area of all images on such a page. A larger broken one is a strip or a tile of the scan.
TILE_SHARE_MIN: Final = 0.02
# Of the page's area. Smaller images, which can come in thousands, get no trial rendering.
TRIAL_SHARE_MIN: Final = 0.001
# The side of the trial rendering of an image. JPEG 2000 is then decoded at a low resolution only.
TRIAL_PIXELS: Final = 64
# PDFium draws no form XObject that is nested more deeply.
FORM_DEPTH_MAX: Final = 40

_DRAWN_NAME: Final = re.compile(rb"/([^\s/\[\]()<>]+)\s+Do\b")

_Key = tuple[int, int]
_Loss = tuple[float, str]
"""The area that a broken XObject covers, in square points, and its fault."""


class IntegrityCheck:
    """Remembers the XObjects that it has seen, since a background recurs on every page."""

    def __init__(self, document: Document) -> None:
        self._pages: list[pikepdf.Page] = []
        self._file: pikepdf.Pdf | None = None
        self._sound: set[_Key] = set()
        # Where qpdf finds other pages than PDFium, its view of their streams proves nothing.
        with suppress(pikepdf.PdfError, pikepdf.PasswordError):
            self._file = open_in_qpdf(document)
            if len(self._file.pages) == document.page_count:
                self._pages = list(self._file.pages)

    def check(self, page: PdfPage, number: int) -> None:
        try:
            # Both may find the same image, so their areas are not added together.
            for losses in self._broken_xobjects(number), _undrawn_images(page.handle):
                if losses and _is_content_lost(page.handle, sum(area for area, _ in losses)):
                    raise Damage(max(losses)[1])
        except Damage as damage:
            detail = (
                f"Page {number} is damaged: its content cannot be decoded. Export or scan the "
                "document again, or leave that page out with `pages`."
            )
            raise Problem(
                Code.UNREADABLE_DOCUMENT, detail, cause=f"page {number}: {damage}"
            ) from None

    def close(self) -> None:
        if self._file is not None:
            self._file.close()

    def _broken_xobjects(self, number: int) -> list[_Loss]:
        if not self._pages:
            return []
        page = self._pages[number - 1].obj
        resources = page.get("/Resources")
        faults = self._find_faults(page, resources, set())
        return [*_place(page, resources, faults, pikepdf.Matrix(), ())] if faults else []

    def _find_faults(
        self, holder: pikepdf.Object, resources: object, seen: set[_Key], depth: int = 0
    ) -> dict[_Key | None, str]:
        """The faults of what a page or form draws. The key of a missing XObject is None."""
        content = _content(holder)
        faults: dict[_Key | None, str] = {}
        for name in set(_DRAWN_NAME.findall(content)) if b"Do" in content else ():
            xobject = _look_up(resources, name)
            if xobject is None:
                faults[None] = "an XObject is missing"
            elif xobject.objgen not in self._sound and xobject.objgen not in seen:
                seen.add(xobject.objgen)
                try:
                    if xobject.get("/Subtype") == "/Image":
                        check_image(xobject)
                        self._sound.add(xobject.objgen)
                    elif depth < FORM_DEPTH_MAX:
                        inner = _form_resources(xobject, resources)
                        faults |= self._find_faults(xobject, inner, seen, depth + 1)
                except Damage as damage:
                    faults[xobject.objgen] = str(damage)
        return faults


def _content(holder: pikepdf.Object) -> bytes:
    listed = [holder] if isinstance(holder, pikepdf.Stream) else as_list(holder.get("/Contents"))
    streams = [stream for stream in listed if isinstance(stream, pikepdf.Stream)]
    if listed and not streams:
        raise Damage("the content stream is missing")
    return b" ".join(map(read_content, streams))


def _look_up(resources: object, name: bytes) -> pikepdf.Object | None:
    """`name` is as it is written in the content, without its slash."""
    xobjects = resources.get("/XObject") if isinstance(resources, pikepdf.Dictionary) else None
    if isinstance(xobjects, pikepdf.Dictionary):
        with suppress(pikepdf.PdfError, KeyError, ValueError):
            [(_, [key])] = parse_content(b"/" + name + b" Do")
            xobject = xobjects[cast(pikepdf.Name, key)]
            return xobject if isinstance(xobject, pikepdf.Stream) else None
    return None


def _form_resources(form: pikepdf.Object, outer: object) -> object:
    """A form that lists no XObjects uses those of what draws it."""
    own = form.get("/Resources")
    return own if isinstance(own, pikepdf.Dictionary) and "/XObject" in own else outer


def _place(
    holder: pikepdf.Object,
    resources: object,
    faults: dict[_Key | None, str],
    matrix: pikepdf.Matrix,
    path: tuple[_Key, ...],
) -> Iterator[_Loss]:
    """The area and the fault of each broken XObject, in the places where it is drawn."""
    saved = []
    for operator, operands in parse_content(_content(holder), "q Q cm Do"):
        if operator == "q":
            saved.append(matrix)
        elif operator == "Q" and saved:
            matrix = saved.pop()
        elif operator == "cm":
            matrix = _matrix(operands) @ matrix
        elif operator == "Do" and operands and isinstance(operands[-1], pikepdf.Name):
            xobject = _look_up(resources, operands[-1].unparse()[1:])
            if xobject is None:
                yield _area(matrix), "an XObject is missing"
                continue
            inner = _matrix(as_list(xobject.get("/Matrix"))) @ matrix
            if xobject.objgen in faults:
                yield _area(inner) * _box_area(xobject), faults[xobject.objgen]
            elif xobject.get("/Subtype") == "/Form" and len(path) < FORM_DEPTH_MAX:
                own = _form_resources(xobject, resources)
                if xobject.objgen not in path:
                    yield from _place(xobject, own, faults, inner, (*path, xobject.objgen))


def _matrix(numbers: list[pikepdf.Object | None] | list[pikepdf.Object]) -> pikepdf.Matrix:
    try:
        return pikepdf.Matrix(pikepdf.Array(numbers))
    except (TypeError, ValueError):
        return pikepdf.Matrix()


def _box_area(xobject: pikepdf.Object) -> float:
    """An image has no /BBox, and fills the unit square."""
    try:
        box = pikepdf.Rectangle(pikepdf.Array(as_list(xobject.get("/BBox"))))
    except (TypeError, ValueError):
        return 1
    return abs(box.width * box.height)


def _area(matrix: pikepdf.Matrix | pdfium.PdfMatrix) -> float:
    return float(abs(matrix.a * matrix.d - matrix.b * matrix.c))


def _images(page: pdfium.PdfPage) -> Iterator[tuple[pdfium.PdfImage, float]]:
    """Each image, inline ones too, with its area. Raw handles are quicker on a page of text."""
    raw = pdfium.raw
    pending = [
        (raw.FPDFPage_GetObject(page, i), 1.0) for i in range(raw.FPDFPage_CountObjects(page))
    ]
    while pending:
        handle, zoom = pending.pop()
        kind = raw.FPDFPageObj_GetType(handle)
        if kind in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
            drawn = pdfium.PdfObject(handle, page=page, pdf=page.pdf)
            area = zoom * _area(drawn.get_matrix())
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                yield drawn, area
            else:
                count = raw.FPDFFormObj_CountObjects(handle)
                pending += [(raw.FPDFFormObj_GetObject(handle, i), area) for i in range(count)]


def _undrawn_images(page: pdfium.PdfPage) -> list[_Loss]:
    area_min = TRIAL_SHARE_MIN * _page_area(page)
    return [
        (area, "PDFium cannot draw an image")
        for image, area in _images(page)
        if area >= area_min and not _is_drawn(image)
    ]


def _is_drawn(image: pdfium.PdfImage) -> bool:
    """The trial rendering leaves the decoded image in the page's cache, for the real one."""
    matrix = image.get_matrix()
    image.set_matrix(pdfium.PdfMatrix().scale(TRIAL_PIXELS, TRIAL_PIXELS))
    try:
        trial = image.get_bitmap(render=True, scale_to_original=False)
        if not trial.to_numpy()[..., 3].any():
            image.get_bitmap()  # It fails unless the image is merely transparent.
    except pdfium.PdfiumError:
        return False
    finally:
        image.set_matrix(matrix)
    return True


def _is_content_lost(page: pdfium.PdfPage, lost_area: float) -> bool:
    if lost_area > LOGO_SHARE_MAX * _page_area(page):
        return True
    with closing(page.get_textpage()) as text:
        if text.count_chars() >= TEXT_CHARACTERS_MIN:
            return False
    return lost_area >= TILE_SHARE_MIN * sum(area for _, area in _images(page))


def _page_area(page: pdfium.PdfPage) -> float:
    return float(page.get_width() * page.get_height())
