"""The stages that take the text which a PDF gives correctly. `engine.stages` gives their order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.raster import PageImage
from pagemeter.engine.bars import erase_bars, find_bars
from pagemeter.engine.layout.directions import main_angle
from pagemeter.engine.text_layer import (
    checkboxes,
    ocr_regions,
    overlaps,
    strike_outs,
    symbols,
    words,
)
from pagemeter.engine.text_layer.fields import hidden_fields, place_field, read_fields
from pagemeter.engine.text_layer.font_check import is_beyond_ocr
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.normalize import UNKNOWN
from pagemeter.engine.text_layer.phrases import split_into_runs, to_phrase
from pagemeter.engine.text_layer.state import LayerState
from pagemeter.engine.text_layer.visibility import DOWNSCALE, judge_visibility
from pagemeter.engine.text_layer.words import LayerWord


def read_glyphs(layer: LayerState) -> None:
    layer.fields, layer.glyphs = read_fields(layer.page), extract_glyphs(layer.page)


def drop_hidden(layer: LayerState) -> None:
    if layer.glyphs or layer.fields:
        with hidden_fields(layer.page, layer.fields):
            layer.seen = seen = judge_visibility(layer.page, layer.glyphs, layer.fields)
        layer.is_complete = len(seen.glyphs) == len(layer.glyphs) and seen.fields == layer.fields
        layer.glyphs, layer.fields = seen.glyphs, seen.fields


def join_currency_bars(layer: LayerState) -> None:
    layer.glyphs = symbols.join_currency_bars(layer.glyphs, layer.page)


def drop_filled_blanks(layer: LayerState) -> None:
    filled = [field.edges for field in layer.fields if field.value]
    layer.glyphs = overlaps.drop_filled_blanks(layer.glyphs, filled)


def mark_struck(layer: LayerState) -> None:
    if layer.seen:
        strike_outs.mark_struck(layer.glyphs, layer.page, layer.seen.background)


def group_words(layer: LayerState) -> None:
    layer.words = words.group_words(layer.glyphs, layer.page)


def tick_boxes(layer: LayerState) -> None:
    if layer.seen:
        layer.words = checkboxes.tick_boxes(layer.words, layer.seen.background, DOWNSCALE)


def check_fonts(layer: LayerState) -> None:
    with hidden_fields(layer.page, layer.fields):
        suspects = layer.font_check.suspect_words(layer.words, layer.page)
    runs = _usable_runs(split_into_runs(layer.words), suspects)
    layer.is_complete &= sum(map(len, runs)) == len(layer.words)
    layer.words, layer.phrases = list(chain.from_iterable(runs)), list(map(to_phrase, runs))


def add_fields_and_bars(layer: LayerState) -> None:
    if not layer.seen:
        return
    angle = main_angle(layer.phrases)
    values = {field: place_field(field, layer.page, angle) for field in layer.fields}
    lines = [p.box.transformed(1 / DOWNSCALE) for p in chain(layer.phrases, *values.values())]
    layer.bars = [bar.transformed(DOWNSCALE) for bar in find_bars(layer.seen.whole, lines, angle)]
    # Where a field's words stand is only estimated, so one with a bar on it is read as it is drawn.
    layer.fields = [field for field in values if not _is_crossed(values[field], layer.bars)]
    layer.is_complete &= len(layer.fields) == len(values)
    layer.phrases += [line for field in layer.fields for line in values[field]]


def find_ocr_regions(layer: LayerState) -> None:
    if not (layer.seen and (layer.words or layer.fields or layer.seen.redactions)):
        return
    pixels = layer.seen.background
    if not layer.is_complete:
        with layer.hidden():
            pixels = layer.page.render(DOWNSCALE)
    checkboxes.erase(pixels, (box.scaled(1 / DOWNSCALE) for box in layer.checkboxes))
    erase_bars(pixels, [bar.transformed(1 / DOWNSCALE) for bar in layer.bars])
    layer.background = PageImage(pixels, layer.page.width, layer.page.height, layer.page.dpi)
    layer.ocr_regions = [box.scaled(DOWNSCALE) for box in ocr_regions.find_ocr_regions(pixels)]


def _is_crossed(lines: Sequence[Phrase], bars: Sequence[RotatedBox]) -> bool:
    middles = [replace(line.box, height=line.box.height / 2).bounds for line in lines]
    return any(bar.bounds.overlaps(middle) for bar in bars for middle in middles)


def _usable_runs(
    runs: Sequence[list[LayerWord]], suspects: set[LayerWord]
) -> list[list[LayerWord]]:
    """Whole runs are left to OCR, so that it never sees half a word."""

    def is_usable(run: list[LayerWord]) -> bool:
        if any(word in suspects or UNKNOWN in word.text for word in run):
            # In a script that OCR lacks, a lost character is better than a lost line.
            return any(is_beyond_ocr(word) and len(word.text) > 2 for word in set(run) - suspects)
        return True

    # A text object is drawn whole or not at all, so the other runs that it draws go to OCR too.
    drawn_by = defaultdict(set)
    for index, run in enumerate(runs):
        for handle in {handle for word in run for handle in word.objects}:
            drawn_by[handle].add(index)
    pending = [index for index, run in enumerate(runs) if not is_usable(run)]
    dropped = set(pending)
    while pending:
        for handle in {handle for word in runs[pending.pop()] for handle in word.objects}:
            others = drawn_by.pop(handle, set()) - dropped
            dropped |= others
            pending += others
    return [run for index, run in enumerate(runs) if index not in dropped]
