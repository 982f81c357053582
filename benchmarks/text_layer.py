"""Compare the default mode with `mode=ocr` on real pages, and time a digital report.

python -m benchmarks.text_layer [--pages 300]      # the comparison needs PAGEMETER_TEST_DATA
"""

import argparse
import random
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

from rapidfuzz import fuzz

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.db.embedded import EmbeddedServer
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from pagemeter.engine.text_layer.normalize import fold
from pagemeter.errors import Problem
from tests.fixtures.digital import report
from tests.fixtures.scans import text_image
from tests.shared import manifest
from tests.support.rendering import render_page
from tests.support.servers import PAGEMETER, Server


def time_reports():
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedServer(Path(folder)).joined() as postgres,
        Server(PAGEMETER, workers=2, database_url=postgres.dsn) as server,
    ):
        client = server.account(10**6)
        logo = text_image("Northwind", font_size=80)
        for name, document in {"plain": report(100), "with a logo": report(100, logo)}.items():
            began = time.perf_counter()
            pages = client.ocr(document).raise_for_status().json()["pages"]
            sources = dict(Counter(page["source"] for page in pages))
            print(f"a 100-page report, {name}: {time.perf_counter() - began:.2f} s, {sources}")


def lost_words(quick, slow):
    """Words that OCR is sure of, with nothing like them in the default mode's text."""
    text = fold(quick.text)
    sure = (word for line in slow.lines if line.confidence >= 0.9 for word in line.text.split())
    words = [word for word in map(fold, sure) if len(word) >= 3]
    return words, [w for w in words if w not in text and fuzz.partial_ratio(w, text) < 65]


def compare(wanted):
    rows = [row for row in manifest("corpus") if row["expect"] == "count"]
    models = load_models(Languages.installed())
    dice, seen, tally, seconds = random.Random(1), set(), Counter(), Counter()
    for row in dice.sample(rows, len(rows)):
        document = Document(row["path"].read_bytes(), Format.PDF, row["pages"])
        with suppress(Problem), closing(open_document(document, models)) as reader:
            number, began = dice.randint(1, row["pages"]), time.process_time()
            quick = render_page(reader.read_page(number, OcrOptions()))
            if quick.text in seen:  # Test suites hold one page many times over.
                continue
            seen.add(quick.text)
            between = time.process_time()
            words, lost = lost_words(quick, reader.read_page(number, OcrOptions(mode="ocr")))
            seconds.update(auto=between - began, ocr=time.process_time() - between)
            tally.update({quick.source: 1, "words": len(words), "lost": len(lost)})
            if lost:
                print(f"{row['file']} page {number}, {quick.source}: {lost[:8]}", flush=True)
        if len(seen) >= wanted:
            break
    print(f"{len(seen)} pages: {dict(tally)}")
    print(f"the default mode takes {seconds['auto'] / seconds['ocr']:.2f}x the CPU time of OCR")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300, help="0 only times the reports")
    pages = parser.parse_args().pages
    time_reports()
    if pages:
        compare(pages)
