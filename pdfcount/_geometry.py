"""Page sizes (7.7.3.3). They cannot affect the count, so damage here is never refused."""

from dataclasses import dataclass
from math import inf
from typing import Final, NamedTuple

from pdfcount._document import Document
from pdfcount._limits import GEOMETRY_FAILURES_MAX, STEPS_PER_BOX
from pdfcount._refusal import Refusal
from pdfcount._values import Deferred, Dictionary, Ref, Value


@dataclass(frozen=True, slots=True)
class Page:
    """A page as it is shown, in points: cropped, rotated and scaled by /UserUnit."""

    width: float
    height: float


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


class Inherited(NamedTuple):
    """The attributes that a page tree node's kids inherit (7.7.3.4)."""

    media_box: Box | None = None
    crop_box: Box | None = None
    quarter_turned: bool = False


_US_LETTER: Final = Box(0.0, 0.0, 612.0, 792.0)
# Longer text is not worth copying and comparing at each visit to its page.
_SHORT_BOX_BYTES: Final = 128


class Geometry:
    """Measures the pages of one document."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._damaged: set[Deferred | Ref] = set()
        self._boxes: dict[bytes | Deferred | Ref, Box | None] = {}

    def inherit(self, node: Dictionary, parent: Inherited) -> Inherited:
        media_box, crop_box, quarter_turned = parent
        if (value := node.get("MediaBox")) is not None:
            media_box = self._box(value)
        if (value := node.get("CropBox")) is not None:
            crop_box = self._box(value)
        if (value := node.get("Rotate")) is not None:
            quarter_turned = (self._number(value) or 0) % 180 == 90
        return Inherited(media_box, crop_box, quarter_turned)

    def measure(self, leaf: Dictionary, parent: Inherited) -> Page:
        media_box, crop_box, quarter_turned = self.inherit(leaf, parent)
        box = media_box or _US_LETTER
        if crop_box and crop_box is not box:
            box = _intersection(box, crop_box) or box
        width, height = box.right - box.left, box.top - box.bottom
        if "UserUnit" in leaf:
            unit = self._number(leaf["UserUnit"]) or 1
            if all(0 < side * unit < inf for side in (width, height)):
                width, height = width * unit, height * unit
        return Page(height, width) if quarter_turned else Page(width, height)

    def _box(self, value: Value) -> Box | None:
        if not isinstance(value, (Deferred, Ref)):
            return None
        key: bytes | Deferred | Ref = value
        if isinstance(value, Deferred) and value.end - value.start <= _SHORT_BOX_BYTES:
            # Most documents spell out the same box on every page.
            key = value.data[value.start : value.end]
        if key not in self._boxes:
            self._document.budget.spend(STEPS_PER_BOX)
            self._boxes[key] = self._rectangle(self._resolve(value))
        return self._boxes[key]

    def _rectangle(self, value: Value) -> Box | None:
        """Any two opposite corners (7.9.5)."""
        if not isinstance(value, list) or len(value) != 4:
            return None
        x1, y1, x2, y2 = map(self._number, value)
        if x1 is None or y1 is None or x2 is None or y2 is None:
            return None
        return _usable(Box(min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)))

    def _number(self, value: Value) -> float | None:
        number = self._resolve(value) if isinstance(value, Ref) else value
        return float(number) if type(number) is int or type(number) is float else None

    def _resolve(self, value: Deferred | Ref) -> Value:
        if value in self._damaged:
            return None
        if isinstance(value, Ref) and len(self._damaged) >= GEOMETRY_FAILURES_MAX:
            return None
        try:
            return self._document.resolve(value)
        except Refusal:
            # An exhausted budget stays exhausted, and stops the walk at its next step.
            self._damaged.add(value)
            return None


def _intersection(a: Box, b: Box) -> Box | None:
    """A crop box counts only where it lies inside the media box (14.11.2)."""
    return _usable(
        Box(max(a.left, b.left), max(a.bottom, b.bottom), min(a.right, b.right), min(a.top, b.top))
    )


def _usable(box: Box) -> Box | None:
    return box if 0 < box.right - box.left < inf and 0 < box.top - box.bottom < inf else None
