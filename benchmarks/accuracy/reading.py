"""Reads a document as the service does, but repeats no work that a change cannot have touched.

After a change of layout, only the layout runs. After one of OCR's rules, PP-OCR does not.
"""

from contextlib import closing
from dataclasses import replace
from functools import cache

from benchmarks.accuracy.cache import Cache, CachedDetector, CachedRecognizer, fingerprint
from benchmarks.accuracy.samples import TESSERACT_LANGUAGES
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents import counting
from pagemeter.engine import stages
from pagemeter.engine.ocr import models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document, to_page
from pagemeter.engine.state import PageState
from pagemeter.errors import Problem
from pagemeter.pipeline.assemble import summarize, verify_legibility
from pagemeter.settings import Settings
from tests.support.rendering import pack

PP_OCR = "engine/ocr/networks/graphs.py", "engine/ocr/networks/quantization.py"
DETECTOR = "engine/ocr/**/detector*", "engine/ocr/detection/tiling.py"
RECOGNIZER = "engine/ocr/**/recognizer_ranges.npz", "**/ctc.py", "**/paddle_recognizer.py"


@cache
def _models():
    loaded = models.load_models(Languages(TESSERACT_LANGUAGES))
    boxes = Cache("boxes", fingerprint(*PP_OCR, *DETECTOR))
    lines = Cache("lines", fingerprint(*PP_OCR, *RECOGNIZER))
    return replace(
        loaded,
        large_detector=CachedDetector(loaded.large_detector, boxes),
        large_recognizer=CachedRecognizer(loaded.large_recognizer, lines),
    )


@cache
def _stored_transcripts():
    version = fingerprint("documents/**/*", "engine/**/*", without=["engine/layout/**/*"])
    return Cache("transcripts", version)


def transcripts(sample, skipped=frozenset()):
    """Each page's words before layout, its links, and the headings that it declares."""
    data, options = sample.path.read_bytes(), OcrOptions(mode=sample.mode)
    early = [stage for stage in stages.TEXT_LAYER + stages.OCR if stage.name not in skipped]
    key = data, sample.mode, [stage.name for stage in early]
    return _stored_transcripts().get(key, lambda: _transcribe(data, options, early))


def read(sample, skipped):
    """The pages as a provider gives them, or None if the document is refused."""
    options, pages = OcrOptions(mode=sample.mode), []
    try:
        for transcript, links, headings in transcripts(sample, skipped):
            state = PageState(transcript.printed, options, None, transcript=transcript, links=links)
            state.declared_headings = headings
            stages.run_stages(state, (s for s in stages.LAYOUT if s.name not in skipped))
            pages.append(to_page(state, len(pages) + 1))
        verify_legibility(summarize(packed := pack(pages, with_words=sample.is_extracted)))
        return packed
    except Problem:
        return None


def _transcribe(data, options, early):
    document = Document(data, *counting.count_and_validate(data, Settings().max_image_pixels))
    counting.validate(document)
    pages = []
    with closing(open_document(document, _models())) as reader:
        for number in range(1, document.page_count + 1):
            with reader.open_page(number, options) as state:
                stages.run_stages(state, early)
                pages.append((state.transcript, state.links, state.declared_headings))
    return pages
