"""The values of a page's form fields, from the fields themselves (ISO 32000-1, 12.7)."""

import ctypes
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, Final

import pypdfium2.raw as pdfium

from pagemeter.datamodel.geometry import RotatedBox, rotate
from pagemeter.datamodel.page import Font, Phrase, Word
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.text_layer.annotations import hidden_annotations, open_annotation
from pagemeter.engine.text_layer.glyphs import Edges, check_length
from pagemeter.engine.text_layer.normalize import normalize
from pagemeter.engine.text_layer.symbols import CHECKED, UNCHECKED
from pagemeter.engine.text_layer.transform import PageTransform

# A value's words are placed by these averages, since a field need not say where it draws them.
CHARACTER_EMS: Final = 0.5
LINE_EMS: Final = 1.15
AUTOMATIC_SIZE_POINTS: Final = 11

_NOT_SHOWN: Final = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_BUTTONS: Final = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES: Final = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_COMB: Final = 1 << 24


@dataclass(frozen=True)
class Field:
    index: int
    """Among the page's annotations."""
    edges: Edges
    value: str
    """Empty for a password, and for a list with nothing selected."""
    size: float = AUTOMATIC_SIZE_POINTS
    alignment: float = 0
    """The share of a line's spare room that is on its left."""
    is_multiline: bool = False
    is_comb: bool = False
    is_button: bool = False
    colour: tuple[int, int, int] = 0, 0, 0
    """Of its text: blue, green and red."""


def read_fields(page: PdfPage) -> list[Field]:
    """Push buttons, signatures and fields with no value are left to be read as they are drawn."""
    if not (form := page.handle.formenv):
        return []
    fields, characters = [], 0
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.handle)):
        with open_annotation(page, index) as widget:
            if field := _read_field(form, widget, index):
                check_length(characters := characters + len(field.value))
                fields.append(field)
    return fields


def hidden_fields(page: PdfPage, fields: Iterable[Field]) -> AbstractContextManager[None]:
    return hidden_annotations(page, (field.index for field in fields))


def place_field(field: Field, page: PdfPage, angle: float) -> list[Phrase]:
    """A phrase for each line of the value. `angle` is the direction of the page's text."""
    to_pixels = PageTransform(page)
    box = to_pixels(field.edges).facing(angle)
    if not (field.value and page.bounds.contains(box.x, box.y)):
        return []
    size = min(field.size * to_pixels.scale, box.height)
    if field.is_button:
        return [Phrase([Word(field.value, box, font=Font(size))], box)]
    lines = [" ".join(field.value.split())]
    if field.is_multiline:
        columns = max(1, int(box.length / (CHARACTER_EMS * size)))
        wrapper = textwrap.TextWrapper(columns, break_long_words=False, break_on_hyphens=False)
        lines = [" ".join(p.split()) for s in field.value.splitlines() for p in wrapper.wrap(s)]
    height = min(LINE_EMS * size, box.height / len(lines))
    top = -box.height / 2 if field.is_multiline else -height / 2
    phrases = []
    for row, line in enumerate(lines):
        dx, dy = rotate(0, top + (row + 0.5) * height, box.angle)
        share = 1 if field.is_comb else min(1, len(line) * CHARACTER_EMS * size / box.length)
        start = (1 - share) * field.alignment
        place = replace(box, x=box.x + dx, y=box.y + dy, height=height).part(start, start + share)
        phrases.append(Phrase(list(_words(line, place, Font(size))), place))
    return phrases


def _words(line: str, box: RotatedBox, font: Font) -> Iterator[Word]:
    start = 0
    for text in line.split(" "):
        place = box.part(start / len(line), (start + len(text)) / len(line))
        yield Word(normalize([text], is_reversed=False), place, font=font)
        start += len(text) + 1


def _read_field(form: Any, widget: Any, index: int) -> Field | None:
    is_widget = pdfium.FPDFAnnot_GetSubtype(widget) == pdfium.FPDF_ANNOT_WIDGET
    if not is_widget or pdfium.FPDFAnnot_GetFlags(widget) & _NOT_SHOWN:
        return None
    rect = pdfium.FS_RECTF()
    pdfium.FPDFAnnot_GetRect(widget, rect)
    (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    if not (left < right and bottom < top):
        return None
    field = Field(index, (left, bottom, right, top), "")
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget)
    flags = pdfium.FPDFAnnot_GetFormFieldFlags(form, widget)
    if kind in _BUTTONS:
        state = CHECKED if _is_checked(form, widget, kind) else UNCHECKED
        return replace(field, value=state, is_button=True)
    is_text, is_list = (
        kind == pdfium.FPDF_FORMFIELD_TEXTFIELD,
        kind == pdfium.FPDF_FORMFIELD_LISTBOX,
    )
    if is_text and flags & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return field
    if not (is_text or kind in _CHOICES):
        return None
    value = _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)
    if not (value := ((not is_text and _selection(form, widget)) or value).strip()):
        return field if is_list else None
    size, quadding = ctypes.c_float(), ctypes.c_float()
    pdfium.FPDFAnnot_GetFontSize(form, widget, size)
    pdfium.FPDFAnnot_GetNumberValue(widget, b"Q", quadding)
    red, green, blue = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
    pdfium.FPDFAnnot_GetFontColor(form, widget, red, green, blue)
    return replace(
        field,
        value=value,
        size=size.value if size.value >= 1 else AUTOMATIC_SIZE_POINTS,
        alignment=quadding.value / 2 if quadding.value in (1, 2) else 0,
        is_multiline=is_list or bool(flags & pdfium.FPDF_FORMFLAG_TEXT_MULTILINE),
        is_comb=is_text and bool(flags & _COMB),
        colour=(blue.value, green.value, red.value),
    )


def _is_checked(form: Any, widget: Any, kind: int) -> bool:
    """By its appearance state. A program that fills a lone checkbox may set only its value."""
    if _string(pdfium.FPDFAnnot_GetStringValue, widget, b"AS") not in ("", "Off"):
        return True
    value = _string(pdfium.FPDFAnnot_GetStringValue, widget, b"V")
    on_state = _string(pdfium.FPDFAnnot_GetFormFieldExportValue, form, widget)
    return kind == pdfium.FPDF_FORMFIELD_CHECKBOX and bool(value) and value == on_state


def _selection(form: Any, widget: Any) -> str:
    """The labels that a viewer shows. The field's value may be only a code for them."""
    return "\n".join(
        _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, option)
        for option in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
        if pdfium.FPDFAnnot_IsOptionSelected(form, widget, option)
    )


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    buffer = (pdfium.FPDF_WCHAR * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0")
