"""The stages of OCR that work on a whole image. `engine.stages` gives their order."""

import math
from dataclasses import replace
from typing import Final

from pagemeter.engine import bars
from pagemeter.engine.ocr.confidence import Confidence
from pagemeter.engine.ocr.detection import false_lines, marks
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.detection.orientation import find_page_angle, read_upright
from pagemeter.engine.ocr.recognition.lines import BoxReader
from pagemeter.engine.ocr.recognition.words import to_phrase
from pagemeter.engine.ocr.scripts import legibility, other_scripts
from pagemeter.engine.ocr.state import OcrState
from pagemeter.engine.redactions import mark_redactions

# A sideways table has at least this many lines. A note up the margin has no cells to complete.
SIDEWAYS_LINES_MIN: Final = 3


def detect_lines(state: OcrState) -> None:
    image = state.image
    state.boxes = state.models.detector.detect(image.pixels, image.dpi, state.first_scale_max)


def find_direction(state: OcrState) -> None:
    state.angle = find_page_angle(state.reader, state.boxes, state.surrounding_angle)


def erase_bars(state: OcrState) -> None:
    pixels, lines = state.image.pixels, [box.facing(state.angle) for box in state.boxes]
    state.bars = bars.find_bars(pixels, lines, state.angle)
    if state.bars:
        labels = state.reader.read([b for b in state.bars if bars.has_label(pixels, b)])
        state.bar_labels = [label for label in labels if label.confidence >= Confidence.PLAUSIBLE]
        state.image = replace(state.image, pixels=pixels.copy())
        bars.erase_bars(state.image.pixels, state.bars)
        state.reader = BoxReader(state.image.pixels, state.models.recognizer)
        detect_lines(state)


def recognize_lines(state: OcrState) -> None:
    state.lines = read_upright(state.reader, state.boxes, state.angle)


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


def add_checkboxes(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = marks.with_checkboxes(ink, state.reader, state.lines)


def drop_false_lines(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = false_lines.drop_false_lines(ink, state.lines)


def add_dashes(state: OcrState) -> None:
    for ink in state.inks:
        state.lines = marks.with_dashes(ink, state.reader, state.lines)


def add_missed_text(state: OcrState) -> None:
    for ink in state.inks:
        state.lines += marks.read_missed_text(ink, state.reader, state.lines)


def mark_gaps(state: OcrState) -> None:
    state.lines = legibility.mark_gaps(state.lines)


def split_words(state: OcrState) -> None:
    phrases = [to_phrase(line) for line in (*state.lines, *state.bar_labels)]
    marked = mark_redactions(phrases, state.bars)
    state.phrases = [phrase.transformed(state.image.scale) for phrase in marked]
