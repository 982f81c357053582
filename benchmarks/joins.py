"""How well blocks are joined in generated reports, and what joining and chunking cost.

python -m benchmarks.joins [--first-seed 2000] [--reports 30]
"""

import argparse
import time
from collections import Counter
from contextlib import closing
from itertools import cycle

from benchmarks.tables import print_table
from pagemeter.datamodel import tree
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.packing import pack_page
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from pagemeter.export.formats import write_pages
from pagemeter.pipeline.assemble import find_roles, summarize
from pagemeter.structure.chunks import ChunkWriter
from pagemeter.structure.joined_markdown import MarkdownWriter
from pdfcount import count_pages
from tests.fixtures import long_documents
from tests.fixtures.digital import ledger
from tests.support.rendering import assembled, pack


def timed(work, *arguments):
    began = time.process_time()
    return work(*arguments), time.process_time() - began


def read(pdf, models):
    document = Document(pdf, Format.PDF, count_pages(pdf))
    with closing(open_document(document, models)) as reader:
        return pack(reader.read_page(n + 1, OcrOptions()) for n in range(document.page_count))


def repeated(packed, count):
    """The same pages over and over, numbered as one document's."""
    for number, each in zip(range(1, count + 1), cycle(packed)):
        page = each.unpack()
        page.number = number
        for index, block in enumerate(page.blocks):
            block.id = tree.block_id(number, index)
        yield pack_page(page)


def costs(name, packed, read_seconds):
    """Each step's CPU time, as a share of that of reading as many pages."""
    for count in (1000, 2000):
        pages = list(repeated(packed, count))
        roles, assembly = timed(lambda pages: find_roles(summarize(pages)), pages)
        pages = [(page, roles.get(page.number, {})) for page in pages]
        writers = MarkdownWriter(count), ChunkWriter(count, 512).as_json
        seconds = [assembly, *(timed(write_pages, write, pages, b"")[1] for write in writers)]
        whole = count * read_seconds / len(packed)
        yield [name, count, whole, *(100 * each / whole for each in seconds)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--reports", type=int, default=30, help="for each producer")
    options = parser.parse_args()
    models, rows, pages, read_seconds = load_models(Languages(frozenset())), [], [], 0
    seeds = iter(range(options.first_seed, options.first_seed + 2 * options.reports))
    for name, produce in long_documents.PRODUCERS.items():
        outcomes = []
        for _ in range(options.reports):
            report = long_documents.report(next(seeds))
            packed, seconds = timed(read, produce(report), models)
            outcomes += long_documents.score(report, assembled(packed))
            pages, read_seconds = pages + packed, read_seconds + seconds
        counts = Counter(outcome.verdict for outcome in outcomes)
        counted = [counts[verdict] for verdict in ("found", "false", "missed")]
        rows.append([name, *counted, *long_documents.precision_and_recall(outcomes)])
    print_table(["Producer", "Found", "False", "Missed", "Precision, %", "Recall, %"], rows)
    dense = timed(read, ledger(10), models)
    print_table(
        ["Pages", "Count", "Reading, CPU s", "Assembling, %", "Markdown, %", "Chunks, %"],
        [*costs("Reports", pages, read_seconds), *costs("A dense ledger", *dense)],
    )


if __name__ == "__main__":
    main()
