"""Checkboxes of a flattened form, where a tick from the text layer stands in a box."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.text_layer.symbols import CHECKED, MARKS, UNCHECKED
from pagemeter.engine.text_layer.words import LayerWord

# From a tick's center to its box, in heights of the tick. A table's cell is wider.
REACH_HEIGHTS_MAX: Final = 1.2
SIDE_RATIO_MAX: Final = 1.4
# Of 255, between a box's border and its inside.
CONTRAST_MIN: Final = 48
# A field is seldom exactly on the square that is printed under it.
MARGIN_SHARE: Final = 0.2
# No form has more, and each is compared with each empty box.
TICKS_MAX: Final = 2_000


def tick_boxes(words: list[LayerWord], background: Pixels, downscale: int) -> list[LayerWord]:
    """Turns each mark that stands in an empty box, a glyph or a drawn one, into a checked box."""
    boxes = [(word.box.bounds, word) for word in words if word.text == UNCHECKED]
    changed: dict[LayerWord, LayerWord | None] = {}
    for mark in [word for word in words if word.text in MARKS or word.text == "X"][:TICKS_MAX]:
        if box := next((w for edges, w in boxes if edges.contains(mark.box.x, mark.box.y)), None):
            changed[box] = replace(box, text=CHECKED, objects=box.objects | mark.objects)
            changed[mark] = None
        elif square := _square_around(mark.box.transformed(1 / downscale), background):
            place = square.transformed(downscale).facing(mark.box.angle)
            changed[mark] = replace(mark, text=CHECKED, box=place, has_space_before=True, claims=())
    return [kept for word in words if (kept := changed.get(word, word))]


def erase(pixels: Pixels, boxes: Iterable[Box]) -> None:
    """Paints over the squares under known checkboxes, which OCR would report again, as empty."""
    for left, top, right, bottom in boxes:
        margin = MARGIN_SHARE * min(right - left, bottom - top)
        area = pixels[Box(left - margin, top - margin, right + margin, bottom + margin).slices]
        if area.size:
            area[:] = np.median(area, axis=(0, 1))


def _square_around(mark: RotatedBox, pixels: Pixels) -> RotatedBox | None:
    x, y, reach = round(mark.x), round(mark.y), round(REACH_HEIGHTS_MAX * mark.height)
    if not (0 <= y < pixels.shape[0] and 0 <= x < pixels.shape[1]):
        return None
    distances = []
    for ray in (pixels[y, x::-1], pixels[y, x:], pixels[y::-1, x], pixels[y:, x]):
        differs = (abs(ray[: reach + 1].astype(int) - ray[0]) >= CONTRAST_MIN).any(axis=1)
        if not differs.any():
            return None
        distances.append(int(differs.argmax()))
    left, right, up, down = distances
    width, height = left + right + 1, up + down + 1
    if max(width, height) > SIDE_RATIO_MAX * min(width, height):
        return None
    return RotatedBox(x + (right - left + 1) / 2, y + (down - up + 1) / 2, width, height, 0)
