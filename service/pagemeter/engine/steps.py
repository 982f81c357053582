"""The stages that join a page's text layer, OCR and layout. `stages` gives their order."""

from pagemeter.datamodel.geometry import Box
from pagemeter.documents.pdf import PdfPage
from pagemeter.engine.layout import blocks, frames
from pagemeter.engine.ocr.state import OcrState
from pagemeter.engine.state import PageState
from pagemeter.engine.text_layer import links, regions
from pagemeter.engine.transcript import Transcript


def select_regions(state: PageState) -> None:
    language = state.options.language
    if state.layer and state.layer.background:
        state.regions = [*regions.select(state.layer, state.models, language, state.known_regions)]
    else:
        image, state.layer = state.image, None
        whole = Box(0, 0, image.width, image.height)
        ocr = OcrState(image, state.models, language, is_page=True)
        state.regions = [regions.Region(whole, image.pixels, ocr)]


def merge_regions(state: PageState) -> None:
    if state.layer:
        state.transcript = regions.merge(state.layer, state.regions, state.known_regions)
    elif whole := state.regions[0].ocr:
        state.transcript = Transcript(
            whole.phrases, whole.image, state.image, stamps=whole.stamps, warp=whole.warp
        )
    state.layer, state.regions = None, []


def find_links(state: PageState) -> None:
    if state.transcript and isinstance(state.source, PdfPage):
        state.links = links.visible_links(links.read_links(state.source), state.transcript)


def find_frames(state: PageState) -> None:
    if state.transcript:
        state.frames = list(frames.find_frames(state.transcript.phrases, state.transcript.image))


def write_blocks(state: PageState) -> None:
    state.blocks = blocks.write_blocks(
        state.frames, state.transcript.stamps if state.transcript else ()
    )


def undo_warp(state: PageState) -> None:
    if state.transcript and (warp := state.transcript.warp):
        state.blocks = list(map(warp.restore_block, state.blocks))
