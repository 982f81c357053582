"""The stages of reading a page, in order. `pagemeter trace` shows what each of them does."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

from pagemeter.engine import steps as page
from pagemeter.engine.declared_headings import mark_declared_headings
from pagemeter.engine.drop_caps import join_drop_caps
from pagemeter.engine.layout import steps as layout
from pagemeter.engine.layout.state import Frame
from pagemeter.engine.ocr import steps as ocr
from pagemeter.engine.ocr.recognition import baseline_shifts, spaces, strike_outs, vertical
from pagemeter.engine.ocr.recognition.lines import Recognition
from pagemeter.engine.ocr.state import OcrState
from pagemeter.engine.stamps import set_stamps_aside
from pagemeter.engine.state import PageState
from pagemeter.engine.strike_outs import confirm_strike_outs
from pagemeter.engine.text_layer import baselines, overlaps, spacing, symbols
from pagemeter.engine.text_layer import steps as layer
from pagemeter.engine.text_layer import vertical as columns
from pagemeter.engine.text_layer.glyphs import Glyph
from pagemeter.engine.text_layer.state import LayerState
from pagemeter.engine.transcript import Transcript


class Stage(NamedTuple):
    name: str
    run: Callable[[PageState], None]


class LayerStage(NamedTuple):
    """It needs no OCR models, and is skipped on a page whose text layer is not used."""

    name: str
    step: Callable[[LayerState], None]

    def run(self, state: PageState) -> None:
        if state.layer:
            self.step(state.layer)


def on_page(step: Callable[[PageState], None]) -> Stage:
    return Stage(step.__name__, step)


def on_layer(step: Callable[[LayerState], None]) -> LayerStage:
    return LayerStage(step.__name__, step)


def on_glyphs(correct: Callable[[list[Glyph]], list[Glyph]]) -> LayerStage:
    def step(state: LayerState) -> None:
        state.glyphs = correct(state.glyphs)

    return LayerStage(correct.__name__, step)


def on_regions(step: Callable[[OcrState], None]) -> Stage:
    def run(state: PageState) -> None:
        for region in _being_read(state):
            step(region)

    return Stage(step.__name__, run)


def on_lines(correct: Callable[[Recognition], Recognition]) -> Stage:
    def run(state: PageState) -> None:
        for region in _being_read(state):
            region.lines = [correct(line) for line in region.lines]

    return Stage(correct.__name__, run)


def on_transcript(correct: Callable[[Transcript], Transcript]) -> Stage:
    def run(state: PageState) -> None:
        state.transcript = state.transcript and correct(state.transcript)

    return Stage(correct.__name__, run)


def on_frames(step: Callable[[Frame], None]) -> Stage:
    def run(state: PageState) -> None:
        for frame in state.frames:
            step(frame)

    return Stage(step.__name__, run)


def _being_read(state: PageState) -> Iterator[OcrState]:
    return (region.ocr for region in state.regions if region.ocr)


TEXT_LAYER: Final = (
    on_layer(layer.read_glyphs),
    on_layer(layer.drop_hidden),
    on_glyphs(symbols.name_symbols),
    on_layer(layer.join_currency_bars),
    on_glyphs(overlaps.drop_overprints),
    on_glyphs(overlaps.attach_accents),
    on_glyphs(overlaps.join_arabic_ligatures),
    on_layer(layer.drop_filled_blanks),
    on_glyphs(overlaps.interleave_lines),
    on_glyphs(columns.turn_columns),
    on_glyphs(spacing.close_letter_spacing),
    on_glyphs(baselines.mark_levels),
    on_layer(layer.mark_struck),
    on_layer(layer.group_words),
    on_layer(layer.tick_boxes),
    on_layer(layer.check_fonts),
    on_layer(layer.add_fields_and_bars),
    on_layer(layer.find_ocr_regions),
)
OCR: Final = (
    on_page(page.select_regions),
    on_regions(ocr.detect_lines),
    on_regions(ocr.find_direction),
    on_regions(ocr.straighten),
    on_regions(ocr.lift_stamps),
    on_regions(ocr.erase_bars),
    on_regions(ocr.recognize_lines),
    on_regions(ocr.read_under_colour),
    on_regions(ocr.read_other_scripts),
    on_regions(ocr.find_ink),
    on_regions(ocr.add_drop_caps),
    on_regions(ocr.add_checkboxes),
    on_regions(ocr.drop_false_lines),
    on_regions(ocr.add_dashes),
    on_regions(ocr.redetect_lines),
    on_regions(ocr.add_missed_text),
    on_lines(vertical.complete_vertical_text),
    on_lines(spaces.restore_spaces),
    on_lines(strike_outs.separate_struck_words),
    on_lines(baseline_shifts.raise_footnote_marks),
    on_lines(baseline_shifts.write_baseline_shifts),
    on_regions(ocr.mark_gaps),
    on_regions(ocr.split_words),
    on_page(page.merge_regions),
    on_page(page.find_links),
)
LAYOUT: Final = (
    on_transcript(join_drop_caps),
    on_transcript(set_stamps_aside),
    on_transcript(confirm_strike_outs),
    on_page(page.find_frames),
    on_frames(layout.run_network),
    on_frames(layout.group_blocks),
    on_frames(layout.verify_roles),
    on_frames(layout.build_grids),
    on_frames(layout.add_figures),
    on_frames(layout.order_blocks),
    on_page(page.write_blocks),
    on_page(mark_declared_headings),
    on_page(page.undo_warp),
)
STAGES: Final = (*TEXT_LAYER, *OCR, *LAYOUT)


def run_stages(state: PageState, stages: Iterable[Stage | LayerStage] = STAGES) -> None:
    for stage in stages:
        stage.run(state)
