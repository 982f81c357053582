"""Compare searchable PDFs with OCRmyPDF's on real scans, and measure the writer's time and memory.

python -m benchmarks.searchable_pdf [--only search|memory]    # search needs PAGEMETER_TEST_DATA
"""

import argparse
import io
import multiprocessing
import re
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from itertools import pairwise

import img2pdf
import psutil
from PIL import Image

from benchmarks.clock import cpu_seconds
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.sniff import sniff
from pagemeter.export.searchable_pdf import writer
from pagemeter.export.searchable_pdf.overlay import Overlay
from tests.fixtures.scans import encode, invoice, tiff
from tests.fixtures.searchable import pdfium_text, poppler_text
from tests.shared import manifest

SCANS = (
    *("scan_8071_093.3B.png", "scan_8087_054.3B.png", "scan_eurotext.png"),
    *("receipt_000.jpg", "receipt_074.jpg", "skew2_1col_dmca.png", "rot90_1col_dmca.png"),
)
VIEWERS = {"PDFium": pdfium_text, "Poppler": poppler_text}
MIB = 2**20


def as_scanned_pdf(path):
    layout = img2pdf.get_fixed_dpi_layout_fun((300, 300))
    return img2pdf.convert(path.read_bytes(), layout_fun=layout)


def by_ocrmypdf(scan, seconds):
    """As a library, so that its start is not timed, just as our models' is not."""
    import ocrmypdf

    result, began = io.BytesIO(), cpu_seconds()
    options = {"jobs": 1, "output_type": "pdf", "optimize": 0, "rotate_pages": True}
    ocrmypdf.ocr(io.BytesIO(scan), result, progress_bar=False, **options)
    seconds.update(peer=cpu_seconds() - began)
    return result.getvalue()


def by_pagemeter(scan, models, seconds):
    from pagemeter.engine.reader import open_document
    from pagemeter.export.searchable_pdf.extract import extract_overlay

    document, began = Document(scan, sniff(scan), 1), cpu_seconds()
    with closing(open_document(document, models)) as reader:
        page = reader.read_page(1, OcrOptions())
        between = cpu_seconds()
        pdf = writer.write(document, {1: extract_overlay(page, reader.pdf)}, 10**9)
    seconds.update(read=between - began, write=cpu_seconds() - between)
    return pdf


def terms(text):
    """Each occurrence of a word, and of two words in a row, whatever its case."""
    words = re.findall(r"\w+", text.casefold())
    return {"words": Counter(words), "pairs": Counter(pairwise(words))}


def compare():
    from pagemeter.engine.ocr.models import load_models
    from pagemeter.engine.ocr.scripts.languages import Languages

    models, found, wanted = load_models(Languages.installed()), Counter(), Counter()
    seconds, growth = Counter(), Counter()
    for row in (row for row in manifest("pages") if row["file"] in SCANS):
        truth, scan = terms(row["path"].with_name(row["truth"]).read_text()), row["path"]
        scan = as_scanned_pdf(scan)
        wanted.update({kind: counts.total() for kind, counts in truth.items()})
        pdfs = {"Pagemeter": by_pagemeter(scan, models, seconds)}
        pdfs["OCRmyPDF"] = by_ocrmypdf(scan, seconds)
        for tool, pdf in pdfs.items():
            growth[tool] += len(pdf) - len(scan)
            hits = {
                (tool, viewer, kind): (counts & truth[kind]).total()
                for viewer, extract in VIEWERS.items()
                for kind, counts in terms(extract(pdf)[0]).items()
            }
            found.update(hits)
            print(row["file"], tool, truth["words"].total(), *hits.values(), flush=True)
    print(f"{len(SCANS)} scans, {dict(wanted)}")
    for (tool, viewer, kind), count in found.items():
        print(f"{tool}, {viewer}: {count / wanted[kind]:.1%} of {kind}")
    for tool, size in growth.items():
        print(f"{tool}: {size / len(SCANS) / 1000:.1f} kB more a page")
    print(f"writing adds {seconds['write'] / seconds['read']:.1%} to the read")
    ours, peer = seconds["read"] + seconds["write"], seconds["peer"]
    print(f"CPU time against OCRmyPDF: {ours / peer:.2f} ({ours:.1f} s against {peer:.1f} s)")


def write_pages(data, format, count):
    """Return the peak memory of a new process while it writes, the file's size and the CPU time."""
    words = [
        (f"word{n} ", RotatedBox(80 + n % 10 * 110.3, 60 + n // 10 * 32.7, 90 + n % 7, 24, 0))
        for n in range(500)
    ]
    scale = 1 if format is Format.TIFF else 600
    overlay = Overlay(words=words, matrix=(scale / 1240, 0, 0, -scale / 1754, 0, scale))
    overlays = {number: overlay.pack() for number in range(1, count + 1)}
    samples, done = [], threading.Event()

    def watch():
        while not done.wait(0.002):
            samples.append(psutil.Process().memory_info().rss)

    threading.Thread(target=watch).start()
    began = time.thread_time()
    size = len(writer.write(Document(data, format, count), overlays, 10**9))
    done.set()
    return max(*samples, psutil.Process().memory_info().rss), size, time.thread_time() - began


def measure_memory():
    page = invoice()
    jpeg, fax = encode(page, "JPEG"), page.convert("1", dither=Image.Dither.NONE)
    builders = {
        Format.PDF: lambda count: img2pdf.convert([io.BytesIO(jpeg) for _ in range(count)]),
        Format.TIFF: lambda count: tiff([fax.copy() for _ in range(count)], compression="group4"),
    }
    for format, build in builders.items():
        for count in (20, 200):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                peak, size, seconds = pool.submit(write_pages, build(count), format, count).result()
            print(
                f"{format}, {count} pages: peak {peak / MIB:.0f} MiB, "
                f"file {size / MIB:.1f} MiB, {1000 * seconds / count:.0f} ms a page"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["search", "memory"])
    only = parser.parse_args().only
    if only != "search":
        measure_memory()
    if only != "memory":
        compare()
