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
from pagemeter.engine.ocr.recognition.cascade import Cascade
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document, to_page
from pagemeter.engine.state import PageState
from pagemeter.errors import Problem
from pagemeter.pipeline.assemble import summarize, verify_legibility
from pagemeter.settings import Settings
from tests.support.rendering import pack, render

PP_OCR = (
    *("engine/ocr/networks/graphs.py", "engine/ocr/networks/quantization.py"),
    *("engine/ocr/networks/*_ranges.npz", "engine/ocr/detection/detector.py"),
    *("engine/ocr/recognition/ctc.py", "engine/ocr/recognition/paddle_recognizer.py"),
)


@cache
def _models():
    loaded = models.load_models(Languages(TESSERACT_LANGUAGES))
    store = Cache("networks", fingerprint(*PP_OCR))
    large = CachedRecognizer(models.load_paddle_recognizer(), store)
    return replace(
        loaded,
        detector=CachedDetector(loaded.detector, store),
        recognizer=Cascade(models.load_small_recognizer(), large),
    )


@cache
def _stored_transcripts():
    version = fingerprint("documents/**/*", "engine/**/*", without=["engine/layout/**/*"])
    return Cache("transcripts", version)


def transcripts(sample, skipped=frozenset()):
    """Each page's words before layout, and its links."""
    data, options = sample.path.read_bytes(), OcrOptions(mode=sample.mode)
    early = [stage for stage in stages.TEXT_LAYER + stages.OCR if stage.name not in skipped]
    key = data, sample.mode, [stage.name for stage in early]
    return _stored_transcripts().get(key, lambda: _transcribe(data, options, early))


def read(sample, skipped):
    """The pages as the API gives them, or None if the document is refused."""
    options, pages = OcrOptions(mode=sample.mode), []
    try:
        for transcript, links in transcripts(sample, skipped):
            state = PageState(transcript.image, options, None, transcript=transcript, links=links)
            stages.run_stages(state, (s for s in stages.LAYOUT if s.name not in skipped))
            pages.append(to_page(state, len(pages) + 1))
        verify_legibility(summarize(packed := pack(pages)))
        return [page.model_dump() for page in render(packed)]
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
                pages.append((state.transcript, state.links))
    return pages
