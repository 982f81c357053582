"""Removes chosen text objects from a page, and leaves all else where it was."""

from collections.abc import Container
from itertools import count
from typing import Any, Final

import pikepdf
from pikepdf import Array, Dictionary, Name, Object, Operator, Page, Pdf, Stream, String

from pagemeter.export.searchable_pdf.overlay import Overlay

_SHOW: Final = frozenset(("Tj", "TJ", "'", '"'))
# After these, the position of text no longer depends on the width of what was shown before.
_NEW_LINE: Final = frozenset(("BT", "Td", "TD", "Tm", "T*", "'", '"'))


def strip_text(pdf: Pdf, page: Page, overlay: Overlay) -> None:
    """PDFium chose the objects. If qpdf counts another number, the page is left alone."""
    stripper = _Stripper(pdf, overlay.replaced)
    content = stripper.strip(page, page.resources, frozenset())
    if content is not None and stripper.text_objects == overlay.text_objects:
        page.Contents = pdf.make_stream(content)


class _Stripper:
    def __init__(self, pdf: Pdf, replaced: Container[int]) -> None:
        self._pdf, self._replaced = pdf, replaced
        self.text_objects = 0

    def strip(
        self, owner: Page | Object, resources: Object, callers: frozenset[tuple[int, int]]
    ) -> bytes | None:
        """The new content of a page or a form, or None if it needs no change."""
        instructions: list[Any] = pikepdf.parse_content_stream(owner)
        changes: dict[int, list[Any]] = {}
        removed_in_line: list[int] = []
        for index, (operands, operator) in enumerate(instructions):
            name = operator.unparse().decode("latin-1")
            if name in _NEW_LINE:
                removed_in_line.clear()
            if name in _SHOW and _has_characters(operands):
                if self.text_objects in self._replaced:
                    changes[index] = _without_text(name, operands)
                    removed_in_line.append(index)
                while self.text_objects not in self._replaced and removed_in_line:
                    del changes[removed_in_line.pop()]  # Its width places this text.
                self.text_objects += 1
            elif name == "Do" and (copy := self._strip_form(operands, resources, callers)):
                changes[index] = [([copy], operator)]
        if not changes:
            return None
        kept = (new for n, old in enumerate(instructions) for new in changes.get(n, [old]))
        return pikepdf.unparse_content_stream(list(kept))

    def _strip_form(
        self, operands: Any, resources: Object, callers: frozenset[tuple[int, int]]
    ) -> Name | None:
        """The name of a changed copy of the form, since other pages may draw it too."""
        forms = resources.get(Name.XObject)
        if not (isinstance(forms, Dictionary) and operands and isinstance(operands[-1], Name)):
            return None
        form = forms.get(operands[-1])
        if not isinstance(form, Stream) or form.get(Name.Subtype) != Name.Form:
            return None
        if form.objgen in callers:
            return None
        own = form.get(Name.Resources)
        inner = own if isinstance(own, Dictionary) else resources
        if (content := self.strip(form, inner, callers | {form.objgen})) is None:
            return None
        copy = self._pdf.make_stream(content)
        for key in form.keys() - {"/Length", "/Filter", "/DecodeParms"}:
            copy[key] = form[key]
        names = (Name(f"/Stripped{n}") for n in count(copy.objgen[0]))
        name = next(name for name in names if name not in forms)
        forms[name] = copy
        return name


def _has_characters(operands: Any) -> bool:
    shown = operands[-1] if operands else None
    parts = shown if isinstance(shown, Array) else [shown]
    return any(isinstance(part, String) and bytes(part) for part in parts)


def _without_text(name: str, operands: Any) -> list[Any]:
    """Two of the operators also move to the next line, and one of those sets the spacing."""
    if name in ("'", '"'):
        return [([*list(operands)[:-1], String("")], Operator(name))]
    return []
