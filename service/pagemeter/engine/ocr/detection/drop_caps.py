"""Reads a scan's drop caps, which a detector skips, or joins to one of the lines beside them."""

from itertools import islice
from typing import Final

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.engine.drop_caps import may_follow_initial
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection.detector import LINE_PIXELS_WANTED, PaddleDetector
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.recognition.cropping import level_crop
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition

# In line heights. A change bar is narrower, and the page's own capitals are lower.
WIDTHS: Final = 0.25, 6
HEIGHTS: Final = 1.15, 5
# In line heights. The lines beside it are of a paragraph.
LINE_LENGTH_MIN: Final = 4
# Of its height. Only an `I` is narrower.
STEM_ASPECT_MAX: Final = 0.5
# A page with more ink of that size has a drawing.
CANDIDATES_MAX: Final = 20


def with_drop_caps(
    ink: Ink, reader: BoxReader, detector: PaddleDetector, lines: list[Recognition]
) -> list[Recognition]:
    """Each is read by itself, and the lines beside it are detected again without it."""
    size = ink.line_height
    for _, box, _ in islice(ink.components(WIDTHS, HEIGHTS), CANDIDATES_MAX):
        places = {line: ink.upright(line.box) for line in lines}
        beside = [at for at in places.values() if box.padded(size, 0).contains(at.left, at.y)]
        beside = [at for at in beside if at.right - box.right > LINE_LENGTH_MIN * size]
        if len(beside) < 2:
            continue
        [letter] = reader.read([ink.on_page(box.padded(size / 8, box.height / 8))])
        # Without its neighbours, an `I` reads as anything upright.
        is_other_letter = (
            letter.text.isascii() and letter.text.isupper() and letter.confidence >= Confidence.SURE
        )
        if box.width < STEM_ASPECT_MAX * box.height and not is_other_letter:
            letter = reader.known(letter.box, "I")
        if (
            len(letter.text) > 1
            or not letter.text.isalpha()
            or letter.confidence < Confidence.GUESS
        ):
            continue
        area = box._replace(right=max(at.right for at in beside))
        rests = reader.read(
            _detect_within(area._replace(left=box.right + 1), ink, reader, detector)
        )
        if len(rests) > 1 and may_follow_initial(rests[0].text.partition(" ")[0] or " "):
            lines = [line for line in lines if not area.contains(places[line].x, places[line].y)]
            lines += [letter, *rests]
    return lines


def _detect_within(
    area: Box, ink: Ink, reader: BoxReader, detector: PaddleDetector
) -> list[RotatedBox]:
    """From the top."""
    seen, scale = area.padded(0, ink.line_height), LINE_PIXELS_WANTED / ink.line_height
    size = round(seen.width * scale), round(seen.height * scale)
    found = detector.search(level_crop(reader.pixels, ink.on_page(seen), *size), 1)
    boxes = [box.transformed(1 / scale, seen.left, seen.top).bounds for box in found]
    inside = [
        box._replace(left=max(box.left, area.left)) for box in boxes if area.contains(box.x, box.y)
    ]
    return [ink.on_page(box) for box in sorted(inside, key=lambda box: box.y)]
