"""Writes accepted readings into a page of the tree, as text. Its blocks and their order stay."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Final

from pagemeter.datamodel.page import (
    HYPHENS,
    LEGIBLE_GAP_SHARE_MAX,
    READ_GAP_SHARE_MAX,
    BlockType,
    gap_share,
    without_stamps,
)
from pagemeter.datamodel.tree import (
    Block,
    Page,
    Span,
    Word,
    pixel_box,
    plain_text,
    unmark_deleted,
)
from pagemeter.engine.writing_systems import is_right_to_left
from pagemeter.pipeline.reread.alignment import Fill
from pagemeter.pipeline.reread.checks import Reading
from pagemeter.pipeline.reread.regions import Region, is_gap, outline_of

# A model gives no confidence. This one is low enough for a caller's review queue to catch.
MODEL_CONFIDENCE: Final = 0.5

Replacements = Mapping[int, Sequence[Word]]
"""By the `id` of each word that is replaced."""


def merge(page: Page, readings: Sequence[tuple[Region, Reading]]) -> None:
    formulas = {id(region.words[0]): reading.latex for region, reading in readings}
    replacements: dict[int, Sequence[Word]] = {}
    for fill in (fill for _, reading in readings for fill in reading.fills):
        replacements |= dict.fromkeys(map(id, fill.words), ())
        replacements[id(fill.words[0])] = list(_split_into_words(fill, page))
    for block in page.blocks:
        words = block.words
        if words and (latex := formulas.get(id(words[0]))):
            block.latex, block.source = latex, "model"
        elif any(id(word) in replacements for word in words):
            _rewrite(block, replacements)
    # The new words' boxes leave out their spaces, which alone could raise the share.
    share = _gap_share(page)
    page.is_legible |= share <= LEGIBLE_GAP_SHARE_MAX
    page.is_charged |= share <= READ_GAP_SHARE_MAX


def could_become_read(page: Page, regions: Sequence[Region]) -> bool:
    """Whether the page would be charged if the model read all of these."""
    sent = {id(word) for region in regions for word in region.words if is_gap(word)}
    return _gap_share(page, sent) <= READ_GAP_SHARE_MAX


def _gap_share(page: Page, read_ids: Container[int] = ()) -> float:
    words = (word for block in without_stamps(page.blocks) for word in block.words)
    return gap_share(("" if id(w) in read_ids else w.text, w.outline) for w in words if w.outline)


def _split_into_words(fill: Fill, page: Page) -> Iterator[Word]:
    """Their boxes are estimated from their lengths."""
    whole, size = outline_of(fill.words), len(fill.text)
    is_mirrored = is_right_to_left(fill.text)
    for found in re.finditer(r"\S+", fill.text):
        start, end = found.start() / size, found.end() / size
        outline = whole.part(1 - end, 1 - start) if is_mirrored else whole.part(start, end)
        box = pixel_box(outline.bounds, page.width or 0, page.height or 0)
        yield Word(found[0], box, MODEL_CONFIDENCE, outline)


def _rewrite(block: Block, replacements: Replacements) -> None:
    def replaced(words: Sequence[Word]) -> list[Word]:
        return [new for word in words for new in replacements.get(id(word), [word])]

    before = [word for line in block.lines for word in line.words]
    _rewrite_spans([span for p in block.passages for span in p.spans], before, replacements)
    for passage in block.passages:  # A marker that the model read differently is plain text now.
        if passage.marker and not plain_text(passage.spans).startswith(passage.marker):
            passage.marker = ""
    after = replaced(before)
    indexes = {id(word): index for index, word in enumerate(after)}
    for cell in block.cells:
        old = [before[index] for index in cell.words]
        spans, new = cell.spans or [Span(cell.text)], replaced(old)
        _rewrite_spans(spans, old, replacements)
        cell.text, cell.words = plain_text(spans), [indexes[id(word)] for word in new]
        cell.printed_text = cell.printed_text and " ".join(word.text for word in new)
    for line in block.lines:
        if any(id(word) in replacements for word in line.words):
            line.words = replaced(line.words)
            line.text = " ".join(word.text for word in line.words)
            line.confidence = _confidence(line.words)
    block.confidence, block.source = _confidence(after), "model"
    if block.type is BlockType.ILLEGIBLE:
        block.type = BlockType.PARAGRAPH


def _rewrite_spans(
    spans: Sequence[Span], words: Sequence[Word], replacements: Replacements
) -> None:
    """The spans spell the words in order, less line numbers and hyphens that only broke a word."""
    text = "".join(span.text for span in spans)
    characters, cursor = list(text), 0
    for word in words:
        start = cursor
        while text[start : start + 1].isspace():
            start += 1
        # A listing spells out the mark of struck words, and other spans have it as a style.
        printed = word.text if text.startswith(word.text, start) else unmark_deleted(word.text)
        is_joined = not text.startswith(printed, start)
        written = printed.rstrip(HYPHENS) if is_joined else printed
        if not (written and text.startswith(written, start)):
            continue
        end = start + len(written)
        if (new := replacements.get(id(word))) is not None:
            first, new_text = start if new else cursor, " ".join(each.text for each in new)
            characters[first:end] = [""] * (end - first)
            characters[first] = new_text.rstrip(HYPHENS) if is_joined else new_text
        cursor = end
    start = 0
    for span in spans:
        end = start + len(span.text)
        span.text, start = "".join(characters[start:end]), end


def _confidence(words: Sequence[Word]) -> float:
    return round(fmean([w.confidence for w in words], [len(w.text) for w in words]), 3)
