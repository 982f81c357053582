"""pdfcount beside four other readers: `python -m benchmarks.counter_speed`.

Every figure is CPU time from bytes in memory. The exit status is 1 if a target is missed.
"""

import io
import json
import logging
import os
import statistics
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pikepdf
import pymupdf
import pypdf
import pypdfium2

import pdfcount
from tests.fixtures.pdf import build_pdf

Reader = Callable[[bytes], int]

ROUNDS = 9


def walk(data: bytes) -> int:
    return len(pdfcount.read_pages(data))


def with_pypdfium2(data: bytes) -> int:
    with closing(pypdfium2.PdfDocument(data)) as document:
        return len(document)


def with_pymupdf(data: bytes) -> int:
    with pymupdf.open(stream=data, filetype="pdf") as document:
        return int(document.page_count)


def with_pikepdf(data: bytes) -> int:
    with pikepdf.open(io.BytesIO(data)) as document:
        return len(document.pages)


def with_pypdf(data: bytes) -> int:
    """pypdf counts by walking the tree."""
    return len(pypdf.PdfReader(io.BytesIO(data)).pages)


READERS: dict[str, Reader] = {
    "count_pages": pdfcount.count_pages,
    "read_pages": walk,
    "pypdfium2": with_pypdfium2,
    "PyMuPDF": with_pymupdf,
    "pikepdf": with_pikepdf,
    "pypdf": with_pypdf,
}
# What each library raises for a file that it cannot read. pypdf lets builtin errors through.
UNREADABLE = (
    pdfcount.Refusal,
    pypdfium2.PdfiumError,
    pymupdf.mupdf.FzErrorBase,
    pikepdf.PdfError,
    pikepdf.PasswordError,
    pypdf.errors.PyPdfError,
    pypdf.errors.DependencyError,
    *(AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)


def answers(read: Reader, data: bytes) -> bool:
    try:
        read(data)
    except UNREADABLE:
        return False
    return True


def microseconds(read: Reader, data: bytes) -> float:
    start = time.process_time_ns()
    read(data)
    return (time.process_time_ns() - start) / 1000


def measure(readers: dict[str, Reader], files: list[bytes]) -> dict[str, list[float]]:
    """Each file's median time. Readers take turns, so a busy spell slows them all alike."""
    rounds = [
        {name: [microseconds(read, data) for data in files] for name, read in readers.items()}
        for _ in range(ROUNDS)
    ]
    return {
        name: [statistics.median(each) for each in zip(*(r[name] for r in rounds), strict=True)]
        for name in readers
    }


def p99(times: list[float]) -> float:
    return statistics.quantiles(times, n=100)[98]


def load_corpus() -> tuple[list[bytes], list[bytes]]:
    """The plain files that every reader opens, and the files that have no true count to give."""
    root = os.environ.get("PAGEMETER_TEST_DATA")
    if not root:
        sys.exit("Set PAGEMETER_TEST_DATA to a folder that holds corpus/manifest.jsonl.")
    folder = Path(root, "corpus")
    plain, untrue = [], []
    for line in (folder / "manifest.jsonl").read_text().splitlines():
        row = json.loads(line)
        data = (folder / row["file"]).read_bytes()
        if row["expect"] in ("lies", "refuse"):
            untrue.append(data)
        elif row["expect"] == "count" and "encryption_revision" not in row:
            plain.append(data)
    return [data for data in plain if all(answers(r, data) for r in READERS.values())], untrue


def main() -> int:
    logging.disable()
    warnings.simplefilter("ignore")
    pymupdf.TOOLS.mupdf_display_errors(False)

    files, untrue = load_corpus()
    times = measure(READERS, files)
    print(f"{len(files)} files, the median of {ROUNDS} rounds each")
    print(f"{'':12}{'total ms':>10}{'median µs':>11}{'p99 µs':>9}  numbers for `lies` or `refuse`")
    for name, each in times.items():
        fooled = sum(answers(READERS[name], data) for data in untrue)
        figures = f"{sum(each) / 1000:10.1f}{statistics.median(each):11.0f}{p99(each):9.0f}"
        print(f"{name:12}{figures}  {fooled} of {len(untrue)}")

    # The other readers walk every page, which is another job.
    counters = {name: READERS[name] for name in ("count_pages", "pypdfium2", "PyMuPDF")}
    long = {name: each[0] for name, each in measure(counters, [build_pdf(100_000)]).items()}
    print("\n100,000 pages, classic table")
    for name, elapsed in long.items():
        print(f"{name:12}{elapsed:10.0f} µs")

    ours, theirs = times["count_pages"], times["pypdfium2"]
    total, tail = sum(ours) / sum(theirs), p99(ours) / p99(theirs)
    lead = long["pypdfium2"] / long["count_pages"]
    walk_lead = sum(times["pypdf"]) / sum(times["read_pages"])
    targets = [
        ("count_pages / pypdfium2, total", total, "at most 1", total <= 1),
        ("count_pages / pypdfium2, p99", tail, "at most 1", tail <= 1),
        ("pypdfium2 / count_pages, 100,000 pages", lead, "at least 20", lead >= 20),
        ("pypdf / read_pages, total", walk_lead, "at least 3", walk_lead >= 3),
    ]
    print()
    for name, ratio, target, met in targets:
        print(f"{name:40}{ratio:7.2f}  {target}: {'met' if met else 'MISSED'}")
    return 0 if all(met for *_, met in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
