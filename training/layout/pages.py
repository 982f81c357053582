"""Reads a generated PDF with the engine's own text layer. Each word's colour gives its label."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from ctypes import c_uint
from dataclasses import dataclass, replace
from typing import Final

import numpy as np
import pypdfium2 as pdfium

from pagemeter.datamodel.page import Phrase, Word
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.network import Role
from pagemeter.engine.text_layer.baselines import mark_levels
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.handles import hidden
from pagemeter.engine.text_layer.phrases import split_into_runs, to_phrase
from pagemeter.engine.text_layer.visibility import DOWNSCALE
from pagemeter.engine.text_layer.words import LayerWord, group_words
from training.pages.documents import make_document
from training.pages.elements import LABELS_MAX, Label, label_of_colour
from training.pages.producers import chromium, typst

PAGES_MAX: Final = 3


@dataclass(frozen=True)
class LabelledPage:
    phrases: list[Phrase]
    labels: dict[Word, tuple[int, Label]]
    """Each with its number, which the words of one cell or passage share."""
    image: PageImage
    """As layout is given it: a digital page's is without its text."""
    printed: PageImage


def generate(seed: int, downscale: int = DOWNSCALE) -> Iterator[LabelledPage]:
    producer = chromium if seed % 3 == 0 else typst
    document = make_document(seed, is_typst=producer is typst)
    if len(document.labels) > LABELS_MAX:
        return
    with closing(pdfium.PdfDocument(producer.to_pdf(document))) as pdf:
        for index in range(min(len(pdf), PAGES_MAX)):
            with closing(pdf[index]) as handle:
                if page := _read(PdfPage(handle, None), document.labels, downscale):
                    yield page


def _read(page: PdfPage, labels: Sequence[Label], downscale: int) -> LabelledPage | None:
    words = group_words(mark_levels(extract_glyphs(page)), page)
    numbers = [_label_number(page, word) for word in words]
    if len(words) < 3 or max(numbers) >= len(labels) or _overflows(words, numbers, page):
        return None
    printed = page.render(downscale)
    with hidden(handle for word in words for handle in word.objects):
        background = page.render(DOWNSCALE)
    phrases = [to_phrase(run) for run in split_into_runs(words)]
    plain = [word for phrase in phrases for word in phrase.words]
    truth = dict(zip(plain, _split_at_column_breaks(plain, numbers, labels), strict=True))
    images = (PageImage(pixels, page.width, page.height) for pixels in (background, printed))
    return LabelledPage(phrases, truth, *images)


def _label_number(page: PdfPage, word: LayerWord) -> int:
    red, green, blue, alpha = c_uint(), c_uint(), c_uint(), c_uint()
    pdfium.raw.FPDFText_GetFillColor(page.text, word.glyphs[0].index, red, green, blue, alpha)
    return label_of_colour(red.value, green.value, blue.value)


def _overflows(words: Sequence[Word], numbers: Sequence[int], page: PdfPage) -> bool:
    """Random content does not always fit. Then it leaves the page, or prints over other text."""
    x, y, length, height = np.array(
        [(w.box.x, w.box.y, w.box.length, w.box.height) for w in words]
    ).T
    is_level = np.array([not word.box.angle for word in words])
    across = abs(x - x[:, None]) < (length + length[:, None]) / 2 - 2
    down = abs(y - y[:, None]) < np.minimum(height, height[:, None]) / 3
    collides = across & down & np.not_equal.outer(numbers, numbers) & is_level & is_level[:, None]
    return bool(collides.sum() > 2 or (abs(x - page.width / 2) > page.width / 2).any())


def _split_at_column_breaks(
    words: Sequence[Word], numbers: Sequence[int], labels: Sequence[Label]
) -> Iterator[tuple[int, Label]]:
    """What goes on in the next column is another block."""
    latest: dict[int, tuple[Word, int]] = {}
    parts = Counter[int]()
    for word, number in zip(words, numbers, strict=True):
        label = labels[number]
        last, last_number = latest.get(label.block, (word, number))
        goes_on = (
            number == last_number
            or not label.rows
            or label.rows.start >= labels[last_number].rows.stop
        )
        reach = 8 if label.role is Role.FORMULA else 1.5
        if goes_on and label.role is not Role.FIGURE and not word.box.angle:
            parts[label.block] += last.box.y - word.box.y > reach * last.box.height
        latest[label.block], part = (word, number), parts[label.block]
        yield number + LABELS_MAX * part, replace(label, block=16 * label.block + min(part, 15))
