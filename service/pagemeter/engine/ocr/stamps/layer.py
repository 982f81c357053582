"""Divides a page's ink into its print, and what is paler than that or of another colour."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.documents.raster import Pixels
from pagemeter.engine.masks import Mask
from pagemeter.engine.ocr.detection.ink import BOX_HEIGHT_RATIO

# The page is sampled at about this line height.
LINE_PIXELS: Final = 18
# In line heights, across and down. No stroke of a watermark is this long.
RULE_LINES: Final = 7, 10
# In line heights. A line of print hides no more of a stroke that it crosses.
HIDDEN_LINES_MAX: Final = 0.7

# Levels are of 255, which is the paper's. Its grain is lighter than this.
INK_LEVEL_MAX: Final = 230
# Between a pixel's channels. The fringes that a lens or JPEG leaves have less.
CHROMA_MIN: Final = 50
# From the print's level to the paper's. The thinnest strokes of print are darker than this.
PRINT_SHARE_MAX: Final = 0.38
# A thick stroke that is this much paler than the print is of another ink. Print that crosses it
# has at most this share of its level.
THICK_LEVELS_MIN: Final = 25
CROSSING_SHARE_MAX: Final = 0.8

# Of the print's line height.
LARGE_SIZE_MIN: Final = 1.4
HUGE_SIZE_MIN: Final = 2.1
# Of the middle of a line's box. Print fills more where the line crosses it, and a tint fills more.
CROSSED_SHARE_MIN: Final = 0.006
TEXT_SHARE_MAX: Final = 0.75
# Of a line's ink. Less of a watermark touches print, even on a page of prose.
FRINGE_SHARE_MAX: Final = 0.5
# Of a coloured stamp's ink. The rest is its blurred edge, and any pale print that it crosses.
COLOURED_SHARE_MIN: Final = 0.25
# Of a coloured ink's level in its lightest channel. Black print under it has less.
BLACK_SHARE_MAX: Final = 0.45
# In square line heights. A `1` covers more, and a speck less.
BLACK_AREA_MIN: Final = 0.04


class StampLayer:
    """Its images and masks have every `step`th pixel of the page. Its boxes are the page's."""

    def __init__(self, pixels: Pixels, lines: Sequence[RotatedBox]) -> None:
        """`lines` give the size and the level of the print."""
        height = median(line.height for line in lines)
        self.step = max(1, round(height / LINE_PIXELS))
        self.line_height = height / self.step
        self.ordinary_lines = [line for line in lines if line.height < LARGE_SIZE_MIN * height]

        blue, green, red = cv2.split(pixels)
        whole = cv2.max(blue, cv2.max(green, red))
        lightest, darkest = self.sampled(whole), self.sampled(cv2.min(blue, cv2.min(green, red)))
        self.paper, dark_paper = self._paper_of(lightest), self._paper_of(darkest)
        self.levels = cv2.divide(darkest, dark_paper, scale=255)
        self.chroma = cv2.subtract(cv2.divide(lightest, self.paper, scale=255), self.levels)
        # On a highlighter's stroke, black print takes some of its colour.
        is_white = cv2.subtract(self.paper, dark_paper) < CHROMA_MIN
        self.coloured: Mask = ((self.chroma > CHROMA_MIN) & is_white).view(np.uint8)

        # Taking the darkest pixel nearby loses no thin stroke, and takes in the print's blur.
        nearby = self.sampled(cv2.erode(whole, square(2 * self.step + 1)))
        self._darkest_nearby = nearby
        self.print = self._find_print(cv2.divide(nearby, self.paper, scale=255), lines)
        self.shown = cv2.subtract((self.levels < INK_LEVEL_MAX).view(np.uint8), self.print)
        """The other ink, where no print hides it."""
        self.bridge = square(HIDDEN_LINES_MAX * self.line_height)
        closed = cv2.morphologyEx(self.shown, cv2.MORPH_CLOSE, self.bridge)
        self.ink = cv2.max(self.shown, cv2.min(closed, self.print))
        """With what goes on under the print."""

    @cached_property
    def near_print(self) -> Mask:
        return cv2.dilate(self.print, square(3))

    def crosses_print(self, line: RotatedBox) -> bool:
        """Whether a large line of the other ink has print within it, and is no tint behind that."""
        size = line.height / (self.line_height * self.step)
        if size < LARGE_SIZE_MIN:
            return False
        core = replace(line, height=line.height / BOX_HEIGHT_RATIO)
        # The darkest parts of a pale heading pass for print, but are no line of their own.
        # A huge watermark may have kept the lines under it from being detected.
        middles = [replace(each, height=each.height / 4) for each in self.ordinary_lines]
        crossing = self.print if size >= HUGE_SIZE_MIN else self.mask_of(middles)
        if self.is_coloured(core):
            if self._has_black_under_colour(core):
                return True
            between_letters = cv2.subtract(self.print, cv2.dilate(self.coloured, square(5)))
            crossing = cv2.max(crossing, between_letters)
        crossed, inked = (cv2.mean(mask, self.mask_of([core]))[0] for mask in (crossing, self.ink))
        return crossed >= CROSSED_SHARE_MIN and inked <= TEXT_SHARE_MAX

    def is_own_ink(self, line: RotatedBox) -> bool:
        """Unlike the fringes of blurred print, which also read as text."""
        shown = self.shown_in(line)
        return bool(shown.any()) and cv2.mean(self.near_print, shown)[0] <= FRINGE_SHARE_MAX

    def is_coloured(self, line: RotatedBox) -> bool:
        return cv2.mean(self.coloured, self.shown_in(line))[0] >= COLOURED_SHARE_MIN

    def shown_in(self, line: RotatedBox) -> Mask:
        return cv2.min(self.shown, self.mask_of([line]))

    def mask_of(self, boxes: Sequence[RotatedBox]) -> Mask:
        mask = np.zeros_like(self.levels)
        for box in boxes:
            corners = cv2.boxPoints(box.transformed(1 / self.step).opencv_rectangle)
            cv2.fillConvexPoly(mask, corners.astype(np.int32), 1)
        return mask

    def sampled(self, image: Mask) -> Mask:
        return np.ascontiguousarray(image[:: self.step, :: self.step])

    def _has_black_under_colour(self, line: RotatedBox) -> bool:
        """Even a lone digit shows, since no part of a coloured letter is so much darker."""
        is_inside = self.mask_of([line]).view(bool)
        colour = np.median(self._darkest_nearby[is_inside & self.coloured.view(bool)])
        is_black = self._darkest_nearby[is_inside] < BLACK_SHARE_MAX * colour
        return bool(is_black.sum() >= BLACK_AREA_MIN * self.line_height**2)

    def _paper_of(self, levels: Mask) -> Mask:
        """With its shadows, highlighter, shaded rows and columns, and rules."""
        across, down = (np.ones(round(n * self.line_height / 4) | 1, np.uint8) for n in RULE_LINES)
        rows = cv2.morphologyEx(levels[:, ::4], cv2.MORPH_CLOSE, across[np.newaxis])
        columns = cv2.morphologyEx(levels[::4], cv2.MORPH_CLOSE, down[:, np.newaxis])
        size = levels.shape[::-1]
        return cv2.min(cv2.resize(rows, size), cv2.resize(columns, size))

    def _find_print(self, nearby: Mask, lines: Sequence[RotatedBox]) -> Mask:
        places = (line.bounds.scaled(1 / self.step).slices for line in lines)
        level = median(int(nearby[place].min(initial=255)) for place in places)
        is_dark = nearby < round(level + PRINT_SHARE_MAX * (255 - level))
        # Thin print is hardly darker than a watermark, but no stroke of it is as thick.
        thick = cv2.erode(cv2.dilate(self.levels, square(5)), square(7))
        is_darker = nearby < cv2.convertScaleAbs(thick, alpha=CROSSING_SHARE_MAX)
        is_dark &= is_darker | (thick < round(level + THICK_LEVELS_MIN))
        return cv2.subtract(is_dark.view(np.uint8), self.coloured)


def square(side: float) -> Mask:
    return np.ones((round(side) | 1,) * 2, np.uint8)
