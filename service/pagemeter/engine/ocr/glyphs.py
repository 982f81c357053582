"""Matches the characters of a recognized line to the connected components of its image."""

from collections.abc import Iterator
from itertools import groupby

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.ocr.line_image import LINE_PIXELS, ink_mask
from pagemeter.engine.ocr.recognition import Recognition


def match_glyphs(line: Recognition) -> list[Box | None]:
    """Each character's ink. Positions are coarse, so where the counts agree, the order decides."""
    matched: list[Box | None] = [None] * len(line.characters)
    for indexes, glyphs in words_with_glyphs(line):
        for place, index in enumerate(indexes):
            x = line.characters[index].position * line.image.shape[1]
            nearest = min(glyphs, key=lambda glyph: abs(glyph.x - x))
            matched[index] = glyphs[place] if len(glyphs) == len(indexes) else nearest
    return matched


def words_with_glyphs(line: Recognition) -> Iterator[tuple[list[int], list[Box]]]:
    """The indexes of each word's characters, and the glyphs that the word spans."""
    if not (glyphs := find_glyphs(line)):
        return
    xs = np.array([character.position for character in line.characters]) * line.image.shape[1]
    nearest = abs(np.array([glyph.x for glyph in glyphs]) - xs[:, np.newaxis]).argmin(axis=1)
    for is_space, run in groupby(range(len(xs)), lambda n: line.characters[n].text.isspace()):
        if not is_space:
            indexes = list(run)
            yield indexes, glyphs[nearest[indexes].min() : nearest[indexes].max() + 1]


def find_glyphs(recognition: Recognition) -> list[Box]:
    """From the left. Components that lie above one another, as in `i` or `%`, are one glyph."""
    _, _, stats, _ = cv2.connectedComponentsWithStats(ink_mask(recognition.image).view(np.uint8))
    glyphs: list[Box] = []
    for left, top, width, height, area in sorted(stats[1:].tolist()):
        box = Box(left, top, left + width, top + height)
        is_from_next_line = box.bottom < LINE_PIXELS / 5 or box.top > LINE_PIXELS * 5 / 6
        if area < 6 or is_from_next_line or _is_rule(box, area):
            continue
        if glyphs and glyphs[-1].right - left > min(width, glyphs[-1].width) / 2:
            glyphs[-1] = Box.around([glyphs[-1], box])
        else:
            glyphs.append(box)
    return glyphs


def _is_rule(box: Box, area: int) -> bool:
    """A cell's border or an underline, which is long and reaches the image's edge or is hollow."""
    long = max(box.width, box.height)
    if box.top > 0 and box.bottom < LINE_PIXELS:
        return long > 1.5 * LINE_PIXELS and area < 4 * long
    return box.height >= LINE_PIXELS - 2 or (long > LINE_PIXELS / 2 and area < 2.5 * long)
