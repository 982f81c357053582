"""What only a page's pixels say about its lines: bold print on a scan, and drawn bullets."""

from collections.abc import Sequence
from statistics import median
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.directions import Direction
from pagemeter.engine.layout.segments import Row, Segment
from pagemeter.engine.layout.text_lines import TextLine

# Bold strokes are about half as thick again as regular ones, less what a scan blurs.
BOLD_STROKE_RATIO_MIN: Final = 1.25
# The page's usual stroke is measured on about this many phrases.
SAMPLES: Final = 24
# Of 255, between ink and paper.
CONTRAST_MIN: Final = 60
# In ems. A bullet stands this near to its text, and is between a full stop and a checkbox in size.
BULLET_REACH: Final = 2.0
BULLET_SIDE_MIN: Final = 0.2
BULLET_SIDE_MAX: Final = 0.6


class Typography:
    def __init__(self, image: PageImage, direction: Direction, text: Sequence[Segment]) -> None:
        self._pixels, self._direction = image.pixels, direction
        self._scale = image.pixels.shape[1] / image.width
        # The image of a digital page does not show its text.
        self._is_scan = not any(segment.tokens[0].word.font for segment in text)
        samples = text[:: len(text) // SAMPLES + 1] if self._is_scan else []
        self._stroke = median([*filter(None, map(self._stroke_of, samples))] or [0])

    def line(self, row: Row) -> TextLine:
        thick = BOLD_STROKE_RATIO_MIN * self._stroke
        looks_bold = thick > 0 and all(self._stroke_of(segment) > thick for segment in row)
        return TextLine(row, self._direction, looks_bold, self._has_bullet(row[0].box))

    def _stroke_of(self, segment: Segment) -> float:
        """The mean width of the strokes at both ends: twice their area over their outline."""
        widths = []
        for token in {segment.tokens[0], *segment.tokens[-2:]}:
            if (ink := self._ink(token.box)) is not None:
                outline = int(np.count_nonzero(ink[1:] != ink[:-1]))
                outline += int(np.count_nonzero(ink[:, 1:] != ink[:, :-1]))
                widths.append(2 * cv2.countNonZero(ink) / max(outline, 1))
        return median(widths or [0])

    def _has_bullet(self, text: Box) -> bool:
        em = text.height
        ink = self._ink(
            Box(text.left - BULLET_REACH * em, text.top, text.left - em / 4, text.bottom)
        )
        if ink is None:
            return False
        x, y, width, height = cv2.boundingRect(ink)
        is_clear = x > 0 and y > 0 and x + width < ink.shape[1] and y + height < ink.shape[0]
        short, long = (side / self._scale / em for side in sorted((width, height)))
        return is_clear and BULLET_SIDE_MIN <= short <= long <= min(BULLET_SIDE_MAX, 1.4 * short)

    def _ink(self, box: Box) -> cv2.typing.MatLike | None:
        """None where the page is blank."""
        area = self._pixels[self._direction.on_page(box).bounds.scaled(self._scale).slices]
        if not area.size:
            return None
        gray = cv2.cvtColor(area, cv2.COLOR_BGR2GRAY)
        darkest, lightest, _, _ = cv2.minMaxLoc(gray)
        if lightest - darkest < CONTRAST_MIN:
            return None
        return cv2.threshold(gray, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
