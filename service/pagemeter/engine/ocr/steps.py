"""The stages of OCR that work on a whole image. `engine.stages` gives their order."""

import math
from dataclasses import replace
from typing import Final

from pagemeter.documents.raster import PageImage
from pagemeter.engine import bars
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection import false_lines, marks, redetection
from pagemeter.engine.ocr.detection.drop_caps import with_drop_caps
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.detection.missed_text import find_missed_text
from pagemeter.engine.ocr.detection.orientation import (
    find_clear_angle,
    find_page_angle,
    read_upright,
)
from pagemeter.engine.ocr.dewarping.estimation import estimate_warp
from pagemeter.engine.ocr.recognition.lines import BoxReader
from pagemeter.engine.ocr.recognition.words import to_phrase
from pagemeter.engine.ocr.scripts import legibility, other_scripts
from pagemeter.engine.ocr.stamps import lifting, overprints
from pagemeter.engine.ocr.state import OcrState
from pagemeter.engine.redactions import mark_redactions

# A sideways table has at least this many lines. A note up the margin has no cells to complete.
SIDEWAYS_LINES_MIN: Final = 3


def detect_lines(state: OcrState) -> None:
    """With the small detector, unless it doubts any line."""
    image = state.image
    found = state.models.small_detector.detect(image.pixels, image.dpi, state.first_scale_max)
    state.set_boxes([detection.box for detection in found if detection.is_sure])
    state.spare_boxes = None
    if not (state.is_clear and 0 < len(state.boxes) == len(found)):
        _detect_with_paddle(state)


def _detect_with_paddle(state: OcrState) -> None:
    image, detector = state.image, state.models.large_detector
    state.spare_boxes = state.boxes
    state.set_boxes(detector.detect(image.pixels, image.dpi, state.first_scale_max))


def find_direction(state: OcrState) -> None:
    small = BoxReader(state.image.pixels, state.models.small_recognizer)
    if (angle := find_clear_angle(small, state.print_boxes, state.surrounding_angle)) is None:
        state.is_clear = False
        if state.spare_boxes is None:  # On such print, the small detector also errs without doubt.
            _detect_with_paddle(state)
        angle = find_page_angle(state.reader, state.print_boxes, state.surrounding_angle)
    state.angle = angle


def straighten(state: OcrState) -> None:
    if state.is_page and (warp := estimate_warp(state.image, state.print_boxes, state.angle)):
        state.warp, state.angle = warp, 0
        _replace_image(state, warp.straighten(state.image))


def lift_stamps(state: OcrState) -> None:
    if state.is_inset:
        return
    lines = [box.facing(state.angle) for box in state.print_boxes]
    if lifted := lifting.lift_stamps(
        state.image.pixels, lines, state.watermark_boxes, state.angle, state.models
    ):
        pixels, stamps = lifted
        state.stamps = [stamp.transformed(state.image.scale) for stamp in stamps]
        _replace_image(state, replace(state.image, pixels=pixels))
        find_direction(state)  # The stamps may have misled it.


def _replace_image(state: OcrState, image: PageImage) -> None:
    """Its lines are detected again."""
    state.image, state.reader = image, BoxReader(image.pixels, state.models.recognizer)
    detect_lines(state)


def erase_bars(state: OcrState) -> None:
    pixels, lines = state.image.pixels, [box.facing(state.angle) for box in state.boxes]
    state.bars = bars.find_bars(pixels, lines, state.angle)
    if state.bars:
        labels = state.reader.read([b for b in state.bars if bars.has_label(pixels, b)])
        state.bar_labels = [label for label in labels if label.confidence >= Confidence.PLAUSIBLE]
        bars.erase_bars(erased := pixels.copy(), state.bars)
        _replace_image(state, replace(state.image, pixels=erased))


def recognize_lines(state: OcrState) -> None:
    state.lines = read_upright(state.reader, state.boxes, state.angle)


def read_under_colour(state: OcrState) -> None:
    pixels, recognizer = state.image.pixels, state.models.recognizer
    state.lines = overprints.read_without_colour(pixels, state.lines, recognizer)


def read_other_scripts(state: OcrState) -> None:
    candidates = state.models.languages.candidates(state.language)
    state.lines, state.angle = other_scripts.read_other_scripts(
        state.reader, state.lines, state.angle, candidates, may_turn=state.surrounding_angle is None
    )


def find_ink(state: OcrState) -> None:
    for quarters in (1, 3, 0):
        angle = state.angle + quarters * math.pi / 2
        lines = [r.box for r in state.lines if marks.is_line(r) and r.box.runs_along(angle)]
        if quarters == 0 or len(lines) >= SIDEWAYS_LINES_MIN:
            state.inks.append(Ink(state.image.pixels, angle, lines))


def add_drop_caps(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = with_drop_caps(ink, state.reader, state.models.large_detector, state.lines)


def add_checkboxes(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = marks.with_checkboxes(ink, state.reader, state.lines)


def drop_false_lines(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = false_lines.drop_false_lines(ink, state.lines)


def add_dashes(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = marks.with_dashes(ink, state.reader, state.lines)


def redetect_lines(state: OcrState) -> None:
    if state.is_inset:  # It was searched at its own size, and the rest is a picture.
        return
    detector, pixels = state.models.small_detector, state.image.pixels
    boxes = redetection.find_lines(
        state.inks[-1], pixels, state.lines, state.spare_boxes or [], detector
    )
    found = read_upright(state.reader, boxes, state.angle)
    state.lines += [line for line in found if line.text and legibility.is_real_text(line)]


def add_missed_text(state: OcrState) -> None:
    for ink in state.inks:
        covered = [ink.upright(line.box) for line in state.lines]
        boxes = map(ink.on_page, find_missed_text(ink, ink.rows, covered))
        state.lines += filter(legibility.is_real_text, state.reader.read(list(boxes)))


def mark_gaps(state: OcrState) -> None:
    lines = legibility.without_drawings(state.lines, max(state.image.pixels.shape[:2]))
    state.lines = legibility.mark_guesses(legibility.mark_gaps(lines))


def split_words(state: OcrState) -> None:
    phrases = [to_phrase(line) for line in (*state.lines, *state.bar_labels)]
    marked = mark_redactions(phrases, state.bars)
    state.phrases = [phrase.transformed(state.image.scale) for phrase in marked]
