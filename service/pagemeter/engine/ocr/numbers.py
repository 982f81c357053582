"""Checks each number against its ink, and reads again the ones that do not fit it."""

import re
from dataclasses import replace
from typing import Final, cast

import cv2

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.glyphs import find_glyphs, match_glyphs, words_with_glyphs
from pagemeter.engine.ocr.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition import Character, Recognition

# CTC merges a repeated digit when the two are only a step or two apart. Stretching parts them.
STRETCH: Final = 1.5
# A degree sign or an ordinal indicator is about round. A raised digit is taller.
RAISED_DIGIT_ASPECT_MAX: Final = 0.85
# In digit heights. A round digit overshoots the baseline by less.
COMMA_DROP_MIN: Final = 0.1
MINUS_ASPECT_MIN: Final = 1.3
CONFIDENCE_MIN: Final = 0.9

_STARTS_WITH_AMOUNT: Final = re.compile(r"([.·]?) ?[$€£¥]?\d")
_NUMBER: Final = re.compile(r"\D?\D?[\d.,]*\d\d[\d.,]*\W?")


def check_numbers(line: Recognition) -> Recognition:
    if not any(map(str.isdecimal, line.text)):
        return line
    return _with_signs(_with_separators(_with_raised_digits(_with_dropped_digits(line))))


def _with_dropped_digits(line: Recognition) -> Recognition:
    if not (missing := _unread_glyphs(line)):
        return line
    wider = cast(Pixels, cv2.resize(line.image, None, fx=STRETCH, fy=1))
    again = replace(line, characters=line.recognizer.recognize([wider])[0])
    gained = sum(map(str.isdecimal, again.text)) - sum(map(str.isdecimal, line.text))
    is_better = 0 < gained <= missing and again.confidence >= CONFIDENCE_MIN
    return again if is_better and _unread_glyphs(again) < missing else line


def _unread_glyphs(line: Recognition) -> int:
    """How many more glyphs than characters the line's numbers have."""
    return sum(
        max(0, len(glyphs) - len(indexes))
        for indexes, glyphs in words_with_glyphs(line)
        if _NUMBER.fullmatch("".join(line.characters[index].text for index in indexes))
    )


def _with_raised_digits(line: Recognition) -> Recognition:
    """A footnote's 9 passes for a degree sign, unless it is read alone."""
    if not re.search(r"\d[°º]", line.text):
        return line
    characters = list(line.characters)
    for index, (character, glyph) in enumerate(zip(characters, match_glyphs(line), strict=True)):
        if (
            character.text in "°º"
            and glyph
            and glyph.width < RAISED_DIGIT_ASPECT_MAX * glyph.height
        ):
            match line.recognizer.recognize([_enlarged(line.image, glyph)])[0]:
                case [alone] if alone.text in "123456789" and alone.confidence >= CONFIDENCE_MIN:
                    characters[index] = character._replace(text=alone.text)
    return replace(line, characters=characters)


def _with_separators(line: Recognition) -> Recognition:
    """A full stop between digits that hangs below them is a comma."""
    if not re.search(r"\d\.\d", line.text):
        return line
    characters = list(line.characters)
    for indexes, glyphs in words_with_glyphs(line):
        word = "".join(characters[index].text for index in indexes)
        for stop in re.finditer(r"(?<=\d)\.(?=\d)", word) if len(word) == len(glyphs) else ():
            before, mark, after = glyphs[stop.start() - 1 : stop.end() + 1]
            drop = mark.bottom - max(before.bottom, after.bottom)
            if drop >= COMMA_DROP_MIN * before.height and mark.height > mark.width:
                index = indexes[stop.start()]
                characters[index] = characters[index]._replace(text=",")
    return replace(line, characters=characters)


def _with_signs(line: Recognition) -> Recognition:
    """A short minus at the start of a line is often dropped, or taken for a full stop."""
    if not (start := _STARTS_WITH_AMOUNT.match(line.text)):
        return line
    match find_glyphs(line):
        case [mark, first, *_] if _is_minus(mark, first):
            position = mark.x / line.image.shape[1]
            rest = [c for c in line.characters if not c.text.isspace() or c.position > position]
            return replace(line, characters=[Character("-", position, 1), *rest[len(start[1]) :]])
    return line


def _is_minus(mark: Box, digit: Box) -> bool:
    is_flat = mark.width >= MINUS_ASPECT_MIN * mark.height and mark.height < digit.height / 3
    is_level = abs(mark.y - digit.y) < digit.height / 5
    # A rule reaches in from the image's edge, and a piece of a broken digit touches the rest.
    is_apart = mark.left > 0 and digit.left - mark.right > 1
    return is_flat and is_level and is_apart and mark.width < 2 * digit.height


def _enlarged(image: Pixels, glyph: Box) -> Pixels:
    """The glyph as a line of its own."""
    crop, margin = image[glyph.slices], round(glyph.height / 4)
    paper = image.reshape(-1, 3).max(axis=0).tolist()
    padded = cv2.copyMakeBorder(
        crop, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=paper
    )
    width = round(padded.shape[1] * LINE_PIXELS / padded.shape[0])
    return cast(Pixels, cv2.resize(padded, (width, LINE_PIXELS), interpolation=cv2.INTER_CUBIC))
