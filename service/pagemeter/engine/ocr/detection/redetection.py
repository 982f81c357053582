"""Searches again, at the scale that suits it, wherever a page has ink that no line explains."""

from collections.abc import Iterator, Sequence
from itertools import compress
from statistics import median
from typing import Final, cast

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.masks import components
from pagemeter.engine.ocr.detection.detector import SMALL_LINE_PIXELS, SmallDetector, largest_scale
from pagemeter.engine.ocr.detection.ink import Ink, without_margins
from pagemeter.engine.ocr.recognition.lines import Recognition

# A line's box is this many times as high as its usual glyph.
LINE_GLYPH_RATIO: Final = 2.2
# Glyphs are sorted by height into classes of this ratio, each searched at its own scale.
SIZE_RATIO: Final = 2.5
# In glyph heights. Ink this close together is searched together, with as much paper around it.
REACH: Final = 4
# Fewer pieces are no word. `missed_text` finds a lone digit.
GLYPHS_MIN: Final = 3
# Small letters run together. A piece that is longer for its height is a dash or a part of a rule.
WORD_ASPECT_MAX: Final = 6
# Each search has a cost of its own, so more areas are searched as one.
AREAS_MAX: Final = 8


def find_lines(
    ink: Ink,
    pixels: Pixels,
    known: Sequence[Recognition],
    spare: Sequence[RotatedBox],
    detector: SmallDetector,
) -> list[RotatedBox]:
    """Only those of which the detector is sure, since most such ink is of pictures and dirt."""
    taken = [ink.upright(line.box) for line in known]
    glyphs = np.reshape(ink.unexplained(taken), (-1, 4))
    classes = np.floor(np.log(glyphs[:, 3] - glyphs[:, 1]) / np.log(SIZE_RATIO))
    candidates, found = list(spare), []
    for size_class in np.unique(classes)[::-1]:
        if members := _in_words([Box(*each) for each in glyphs[classes == size_class].tolist()]):
            candidates += _search(ink, pixels, members, detector)
    is_taken = np.zeros_like(ink.mask)
    for place in taken:
        is_taken[without_margins(place).slices] = True
    for box in candidates:
        if not (area := is_taken[without_margins(ink.upright(box)).slices]).any():
            found.append(box)
            area[:] = True
    return found


def _in_words(glyphs: Sequence[Box]) -> list[Box]:
    """Those that stand in a row with others, about as close as letters do."""
    size = median(glyph.height for glyph in glyphs)
    cells = np.array([(glyph.x / size, glyph.y / size) for glyph in glyphs]).astype(int)
    counts = np.zeros(cells.max(axis=0)[::-1] + 1, np.float32)
    np.add.at(counts, (cells[:, 1], cells[:, 0]), [_letters_in(glyph) for glyph in glyphs])
    near = cv2.boxFilter(counts, -1, (3, 2), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return list(compress(glyphs, near[cells[:, 1], cells[:, 0]] >= GLYPHS_MIN))


def _letters_in(glyph: Box) -> float:
    aspect = glyph.width / glyph.height
    return max(1, aspect) if aspect <= WORD_ASPECT_MAX else 0


def _search(
    ink: Ink, pixels: Pixels, glyphs: Sequence[Box], detector: SmallDetector
) -> Iterator[RotatedBox]:
    size = median(glyph.height for glyph in glyphs)
    near = np.zeros([int(side / size) + 1 for side in ink.mask.shape], np.uint8)
    for glyph in glyphs:
        near[glyph.scaled(1 / size).padded(REACH, REACH / 2).slices] = 1
    areas = [area.scaled(size) for area in components(near)]
    line_height = ink.on_page(Box(0, 0, 0, LINE_GLYPH_RATIO * size)).height
    scale = min(SMALL_LINE_PIXELS / line_height, largest_scale(pixels))
    for area in areas if len(areas) <= AREAS_MAX else [Box.around(areas)]:
        rows, columns = ink.on_page(area).bounds.slices
        if (part := pixels[rows, columns]).size:
            marks = detector.search(cast(Pixels, cv2.cvtColor(part, cv2.COLOR_BGR2GRAY)), scale)
            yield from (m.box.transformed(1, columns.start, rows.start) for m in marks if m.is_sure)
