"""Runs the stages one at a time, and records what each leaves on the page."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.layout.segments import bounds
from pagemeter.engine.layout.state import Frame
from pagemeter.engine.ocr.state import OcrState
from pagemeter.engine.stages import STAGES
from pagemeter.engine.state import PageState
from pagemeter.engine.steps import undo_warp
from pagemeter.engine.text_layer.state import LayerState
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.warp import Warp


class Mark(NamedTuple):
    """One thing on the page, such as a glyph, a line or a block."""

    kind: str
    text: str
    box: RotatedBox


class Step(NamedTuple):
    stage: str
    seconds: float
    """Of CPU time."""
    marks: list[Mark]
    removed: list[Mark]
    added: list[Mark]


def trace(state: PageState) -> Iterator[Step]:
    """The marks are placed on the page as it was sent, even while a straightened copy is read."""
    before: list[Mark] = []
    for stage in STAGES:
        began = time.process_time()
        stage.run(state)
        seconds, marks = time.process_time() - began, list(_marks(state))
        if (warp := _warp(state)) and stage.name != undo_warp.__name__:
            marks = [mark._replace(box=warp.restore(mark.box)) for mark in marks]
        marks += [Mark("link", link.url, link.box.as_rotated()) for link in state.links]
        old, new = set(before), set(marks)
        removed, added = [m for m in before if m not in new], [m for m in marks if m not in old]
        yield Step(stage.name, seconds, marks, removed, added)
        before = marks


def _warp(state: PageState) -> Warp | None:
    if state.transcript:
        return state.transcript.warp
    return next((region.ocr.warp for region in state.regions if region.ocr), None)


def _marks(state: PageState) -> Iterator[Mark]:
    """Of each part of the page, the latest form."""
    if state.blocks:
        for block in state.blocks:
            text = "\n".join(line.text for line in block.lines)
            yield Mark(block.type, text, block.box.as_rotated())
            yield from (Mark("cell", "", cell.box.as_rotated()) for cell in block.cells)
    elif state.frames:
        yield from (mark for frame in state.frames for mark in _frame_marks(frame))
    elif state.transcript:
        yield from (Mark("phrase", phrase.text, phrase.box) for phrase in state.transcript.phrases)
    if state.layer:
        yield from _layer_marks(state.layer)
    for region in state.regions:
        for kind, text, box in _ocr_marks(region.ocr) if region.ocr else ():
            yield Mark(kind, text, box.transformed(1, region.box.left, region.box.top))


def _layer_marks(layer: LayerState) -> Iterator[Mark]:
    yield from (Mark("region", "", box.as_rotated()) for box in layer.ocr_regions)
    if layer.phrases:
        yield from (Mark("phrase", phrase.text, phrase.box) for phrase in layer.phrases)
    elif layer.words:
        yield from (Mark("word", word.text, word.box) for word in layer.words)
    else:
        to_pixels = PageTransform(layer.page)
        for glyph in layer.glyphs:
            edges = glyph.left, glyph.bottom, glyph.right, glyph.top
            kind = ("glyph", "raised glyph", "lowered glyph")[glyph.level]
            yield Mark(kind, glyph.text, to_pixels(edges, glyph.style.direction))


def _ocr_marks(ocr: OcrState) -> Iterator[Mark]:
    scale = ocr.image.scale
    if ocr.phrases:
        yield from (Mark("phrase", phrase.text, phrase.box) for phrase in ocr.phrases)
    elif ocr.lines:
        yield from (Mark("line", line.text, line.box.transformed(scale)) for line in ocr.lines)
    else:
        yield from (Mark("detection", "", box.transformed(scale)) for box in ocr.boxes)


def _frame_marks(frame: Frame) -> Iterator[Mark]:
    on_page, graphics = frame.direction.on_page, frame.graphics
    yield from (Mark("rule", "", on_page(box)) for box in graphics.horizontal + graphics.vertical)
    yield from (Mark("drawing", "", on_page(box)) for box in graphics.drawings)
    yield from (Mark("segment", each.text, on_page(each.box)) for each in frame.segments)
    for group in frame.groups:
        yield Mark(group.role.name.lower(), "", on_page(group.box))
        for cell in group.cells:
            place = f"row {cell.rows.start}, column {cell.columns.start}"
            yield Mark("cell", place, on_page(bounds(frame.segments[n] for n in cell.nodes)))
