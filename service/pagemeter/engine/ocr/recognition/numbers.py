"""Checks each number against its ink, and reads again the ones that do not fit it."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Final, cast

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.recognition.glyphs import match_glyphs, words_with_glyphs
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.engine.ocr.recognition.lines import Character, Recognition

# CTC merges a repeated digit when the two are only a step or two apart. Stretching parts them.
STRETCH: Final = 1.5
# A degree sign or an ordinal indicator is about round. A raised digit is taller.
RAISED_DIGIT_ASPECT_MAX: Final = 0.85
# In digit heights. A round digit overshoots the baseline by less.
COMMA_DROP_MIN: Final = 0.1
MINUS_ASPECT_MIN: Final = 1.3
# In heights of the glyph. The serif at the foot of an `f` is shorter, except on a typewriter.
POUND_BASE_MIN: Final = 0.55
# A space adds about half of a digit's width. The pitch is known from this many pairs of digits.
SPACE_PITCHES_MIN: Final = 1.38
PITCH_PAIRS_MIN: Final = 4

_AS_DIGITS: Final = str.maketrans("OoIil", "00111")
_LIKE_NUMBER: Final = re.compile(r"[Ool]|[Iil]\d{1,2}")
# In one number, only groups of three digits stand between two separators.
_TWO_NUMBERS: Final = re.compile(r"[.,](?:\d{2}|\d{4,})[.,]\d")
_AMOUNT: Final = re.compile(r"-|\W*\d[\d\W]*")  # A dash stands for none.
_STARTS_WITH_AMOUNT: Final = re.compile(r"([.·]?) ?[$€£¥]?\d")
_NUMBER: Final = re.compile(r"\D?\D?[\d.,]*\d\d[\d.,]*\W?")


def fix_digits_in_numeric_columns(lines: Sequence[Recognition]) -> list[Recognition]:
    """A lone `O` or an `l1` is a number if the cells above and below it are."""
    return [
        replace(
            line,
            characters=[c._replace(text=c.text.translate(_AS_DIGITS)) for c in line.characters],
        )
        if _LIKE_NUMBER.fullmatch(line.text)
        and not line.text.isdecimal()
        and _is_among_numbers(line, lines)
        else line
        for line in lines
    ]


def _is_among_numbers(cell: Recognition, lines: Sequence[Recognition]) -> bool:
    x, y = cell.box.center(cell.box.angle)
    places = ((line, *line.box.center(cell.box.angle)) for line in lines)
    column = [
        (abs(across - y), line.text)
        for line, along, across in places
        if abs(along - x) < (line.box.length + cell.box.length) / 2
        and not (line.text.isalpha() and _LIKE_NUMBER.fullmatch(line.text))
    ]
    nearest = [text for distance, text in sorted(column) if distance][:3]
    return sum(bool(_AMOUNT.fullmatch(text)) for text in nearest) >= 2


def split_joined_numbers(line: Recognition) -> Recognition:
    """The numbers of two narrow columns can be read as one. Figures are set at an even pitch."""
    characters = list(line.characters)
    for indexes, glyphs in reversed(list(words_with_glyphs(line))):
        word = "".join(characters[index].text for index in indexes)
        pairs = [found.start() for found in re.finditer(r"\d(?=\d)", word)]
        if len(word) == len(glyphs) and len(pairs) >= PITCH_PAIRS_MIN and _TWO_NUMBERS.search(word):
            pitches = {n: glyphs[n + 1].x - glyphs[n].x for n in pairs}
            limit = SPACE_PITCHES_MIN * median(pitches.values())
            for n in reversed(pairs):
                if pitches[n] > limit and glyphs[n + 1].left - glyphs[n].right > limit / 4:
                    characters.insert(indexes[n + 1], characters[indexes[n]]._replace(text=" "))
    return replace(line, characters=characters)


def reread_lone_digit(line: Recognition) -> Recognition:
    """A doubtful digit that is alone in a loose box reads better from a crop of its own ink."""
    if len(line.text) > 1 or line.confidence >= Confidence.LIKELY:
        return line
    match line.image.glyphs:
        case [glyph] if digit := _read_digit(line, glyph):
            return replace(line, characters=[digit])
    return line


def restore_footnote_marks(line: Recognition) -> Recognition:
    """A footnote mark at the end of a line is sometimes skipped."""
    match line.image.glyphs:
        case [*_, before, mark] if mark.bottom < before.bottom - before.height / 3:
            is_read = line.characters[-1].position * line.image.width > mark.left - 2
            if (
                not is_read
                and mark.height > before.height / 2
                and (digit := _read_digit(line, mark))
            ):
                return replace(line, characters=[*line.characters, digit])
    return line


def _read_digit(line: Recognition, glyph: Box) -> Character | None:
    match line.recognizer.recognize([_enlarged(line.image.pixels, glyph)])[0]:
        case [alone] if alone.text.isdecimal() and alone.confidence >= Confidence.LIKELY:
            return alone._replace(position=glyph.x / line.image.width)
    return None


def restore_dropped_digits(line: Recognition) -> Recognition:
    if not (missing := _unread_glyphs(line)):
        return line
    wider = cast(Pixels, cv2.resize(line.image.pixels, None, fx=STRETCH, fy=1))
    again = replace(line, characters=line.recognizer.recognize([wider])[0])
    gained = sum(map(str.isdecimal, again.text)) - sum(map(str.isdecimal, line.text))
    is_better = 0 < gained <= missing and again.confidence >= Confidence.LIKELY
    return again if is_better and _unread_glyphs(again) < missing else line


def _unread_glyphs(line: Recognition) -> int:
    """How many more glyphs than characters the line's numbers have."""
    return sum(
        max(0, len(glyphs) - len(indexes))
        for indexes, glyphs in words_with_glyphs(line)
        if _NUMBER.fullmatch("".join(line.characters[index].text for index in indexes))
    )


def fix_digits_read_as_degrees(line: Recognition) -> Recognition:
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
            digit = _read_digit(line, glyph)
            characters[index] = digit if digit and digit.text != "0" else character
    return replace(line, characters=characters)


def fix_commas_read_as_stops(line: Recognition) -> Recognition:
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


def restore_pound_signs(line: Recognition) -> Recognition:
    """An `f` before a number is a pound sign if it is doubtful and stands on a long base."""
    text = "".join(character.text for character in line.characters)
    if not (indexes := [found.start() for found in re.finditer(r"\bf(?=-?\d)", text)]):
        return line
    characters, glyphs = list(line.characters), match_glyphs(line)
    for index in indexes:
        if (glyph := glyphs[index]) and characters[index].confidence < Confidence.CERTAIN:
            base = line.image.ink[glyph.slices][-math.ceil(glyph.height / 6) :]
            if np.count_nonzero(base.any(axis=0)) >= POUND_BASE_MIN * glyph.height:
                characters[index] = characters[index]._replace(text="£")
    return replace(line, characters=characters)


def restore_minus_signs(line: Recognition) -> Recognition:
    """A short minus at the start of a line is often dropped, or taken for a full stop."""
    if not (start := _STARTS_WITH_AMOUNT.match(line.text)):
        return line
    match line.image.glyphs:
        case [mark, first, *_] if _is_minus(mark, first):
            position = mark.x / line.image.width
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
