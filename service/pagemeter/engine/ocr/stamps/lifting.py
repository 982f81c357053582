"""Reads the layer of other ink, decides which of its lines are stamps, and erases those."""

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition
from pagemeter.engine.ocr.recognition.words import to_phrase
from pagemeter.engine.ocr.stamps.erasing import erase
from pagemeter.engine.ocr.stamps.layer import StampLayer
from pagemeter.engine.ocr.stamps.rendering import Rendering, render
from pagemeter.engine.stamps import CHARACTERS_MIN, TILES_MIN, is_oblique

# A shorter box is a letter of a logo or a part of a drawing, and shows no direction.
ASPECT_MIN: Final = 1.6
# With fewer lines, nothing shows what the page's own print is.
PAGE_LINES_MIN: Final = 3
# It bounds the time that a photograph or a map costs.
LINES_MAX: Final = 40
# In heights of a stamp's main line: how far off its middle its date may be.
LINE_DISTANCE_MAX: Final = 1.3
# Of the print near a stamp. If less reads well without the stamp, that was the page's own ink.
KEPT_SHARE_MIN: Final = 0.9
# Of their characters. A stamp that was detected together with a cell shares less with that.
SAME_TEXT_MIN: Final = 0.75


def lift_stamps(
    pixels: Pixels,
    lines: Sequence[RotatedBox],
    watermark: Sequence[RotatedBox],
    angle: float,
    models: Models,
) -> tuple[Pixels, list[Phrase]] | None:
    """The page without its stamps, and their text. None if it has none."""
    if len(lines) < PAGE_LINES_MIN:
        return None
    layer = StampLayer(pixels, lines)
    main, others = _read_stamps(layer, render(layer, watermark), pixels, angle, models)
    if not main:
        return None
    areas = [stamp.box for stamp in main + others]
    if len(watermark) >= TILES_MIN:  # Some of its tiles will not have been detected.
        height, width = pixels.shape[:2]
        areas = [Box(0, 0, width, height).as_rotated()]
        main, others = [max(main, key=_sure_length)], []
    erased = erase(pixels, layer, areas)
    reaches = [area.bounds.padded(area.height, area.height) for area in areas]
    near = [
        line
        for line in layer.ordinary_lines
        if not is_oblique(line.angle, angle) and any(map(line.bounds.overlaps, reaches))
    ]
    before = BoxReader(pixels, models.recognizer).read(near)
    texts = [line.text for line in before]
    if all(get_close_matches(stamp.text, texts, cutoff=SAME_TEXT_MIN) for stamp in main):
        return None  # They are pale lines of the page's own.
    after = BoxReader(erased, models.recognizer).read(near)
    # A level stamp's date is among the lines that were detected.
    excused = sum(len(each.text) for each in main + others if get_close_matches(each.text, texts))
    is_harmless = _count_sure(after) >= KEPT_SHARE_MIN * (_count_sure(before) - excused)
    return (erased, main + others) if is_harmless else None


def _read_stamps(
    layer: StampLayer, rendering: Rendering | None, pixels: Pixels, angle: float, models: Models
) -> tuple[list[Phrase], list[Phrase]]:
    """The lines that show themselves to be stamps, and those that only stand beside one."""
    if not rendering:
        return [], []
    image, place = rendering.pixels, rendering.place
    to_page = place.width / image.shape[1], place.left, place.top
    alone, on_page = (BoxReader(each, models.recognizer) for each in (image, pixels))

    def read(box: RotatedBox) -> tuple[float, Phrase | None]:
        """The layer lacks what print hid, and the page has that print. Either may read better."""
        line = max(alone.read([box, box.turned(2)]), key=lambda line: line.confidence)
        [other] = on_page.read([line.box.transformed(*to_page)])
        if not _is_text(line):
            return 0, None
        if other.confidence > line.confidence and len(other.text) == len(line.text):
            return other.confidence, to_phrase(other)
        return line.confidence, to_phrase(line).transformed(*to_page)

    def is_apart(box: RotatedBox) -> bool:
        return (is_oblique(box.angle, angle) or layer.crosses_print(box)) and layer.is_own_ink(box)

    detected = models.large_detector.search(image, rendering.search_scale)
    found = [box for box in detected if box.aspect >= ASPECT_MIN]
    found = sorted(found, key=lambda box: -box.height)[:LINES_MAX]
    readings = {box: read(box) for box in found if is_apart(box.transformed(*to_page))}
    main = {
        box: phrase
        for box, (score, phrase) in readings.items()
        if phrase and score >= Confidence.RELIABLE
    }
    beside = (
        box for box in found if box not in main and any(_is_beside(box, each) for each in main)
    )
    return list(main.values()), [phrase for _, phrase in map(read, beside) if phrase]


def _is_beside(box: RotatedBox, stamp: RotatedBox) -> bool:
    (x, y), (stamp_x, stamp_y) = box.center(stamp.angle), stamp.center(stamp.angle)
    is_near = abs(y - stamp_y) < LINE_DISTANCE_MAX * stamp.height
    return (
        is_near and abs(x - stamp_x) < stamp.length / 4 and not is_oblique(box.angle, stamp.angle)
    )


def _is_text(line: Recognition) -> bool:
    is_word = sum(map(str.isalpha, line.text)) >= CHARACTERS_MIN
    return is_word and line.confidence >= Confidence.GUESS


def _sure_length(phrase: Phrase) -> int:
    return sum(len(word.text) for word in phrase.words if word.confidence >= Confidence.SURE)


def _count_sure(lines: Sequence[Recognition]) -> int:
    characters = (character for line in lines for character in line.characters)
    return sum(c.confidence >= Confidence.LIKELY for c in characters)
