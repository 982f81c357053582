"""Photographs, shades, stamps and marks generated pages, and checks each number in its cell.

python -m benchmarks.paper --pages 30 --change stamped --keep /tmp/pages
"""

import argparse
from collections import Counter
from contextlib import closing
from itertools import product
from pathlib import Path

from benchmarks.tables import print_table
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from tests.fixtures.financial import misplaced_numbers
from tests.fixtures.paper import CHANGES, changed_sheet
from tests.support.rendering import render_page


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="the first page's seed")
    parser.add_argument("--pages", type=int, default=30, help="for each change")
    parser.add_argument("--change", nargs="+", choices=list(CHANGES), default=list(CHANGES))
    parser.add_argument("--keep", type=Path, help="a folder for the pages that have a fault")
    return parser.parse_args()


def main(options):
    models, numbers, wrong, gaps = load_models(Languages()), Counter(), Counter(), Counter()
    for change, seed in product(options.change, range(options.seed, options.seed + options.pages)):
        sheet, data = changed_sheet(change, seed)
        with closing(open_document(Document(data, Format.JPEG, 1), models)) as reader:
            page = render_page(reader.read_page(1, OcrOptions()))
        numbers[change] += sum(len(row) - 1 for row in sheet.rows[1:])
        gaps[change] += page.text.count("[illegible]")
        if faults := misplaced_numbers(sheet, page):
            wrong[change] += len(faults)
            print(f"{change} {seed}: {len(faults)}, such as {faults[:3]}", flush=True)
            if options.keep:
                (options.keep / f"{change}-{seed}.jpg").write_bytes(data)
    rows = [[change, count, wrong[change], gaps[change]] for change, count in numbers.items()]
    print_table(["Change", "Numbers", "Wrong or missing", "Gaps"], rows)


if __name__ == "__main__":
    main(parse_arguments())
