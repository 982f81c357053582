"""Typeset invoices, statements and forms, read them, and compare every number with the truth.

python -m benchmarks.numbers --size 5 --producer pdftex --medium digital --keep /tmp/sheets
"""

import argparse
import itertools
import random
from collections import Counter
from contextlib import closing
from pathlib import Path

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.sniff import sniff
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from tests.fixtures.financial import KINDS, make_sheet, wrong_numbers
from tests.fixtures.producers import PRODUCERS, clean_scan, noisy_scan
from tests.support.rendering import render_page

MEDIA = {"digital": lambda pdf, rng: pdf, "clean": clean_scan, "noisy": noisy_scan}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0, help="the first sheet's seed")
    parser.add_argument("--size", type=int, default=5, help="sheets for each producer and kind")
    for name, choices in {"producer": PRODUCERS, "kind": KINDS, "medium": MEDIA}.items():
        parser.add_argument(f"--{name}", nargs="+", choices=list(choices), default=list(choices))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the files")
    return parser.parse_args()


def read_text(data, models):
    with closing(open_document(Document(data, sniff(data), 1), models)) as reader:
        return render_page(reader.read_page(1, OcrOptions())).text


def main(options):
    models, printed, wrong = load_models(Languages.installed()), Counter(), Counter()
    seeds = range(options.seed, options.seed + options.size)
    for seed, producer, kind in itertools.product(seeds, options.producer, options.kind):
        name, sheet = f"{producer}-{kind}-{seed}", make_sheet(kind, seed)
        pdf = PRODUCERS[producer](sheet, random.Random(name))
        for medium in options.medium:
            data = MEDIA[medium](pdf, random.Random(name))
            file = f"{name}-{medium}.{sniff(data)}"
            if options.keep:
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / file).write_bytes(data)
            printed[medium, producer] += len(sheet.numbers)
            for truth, read in wrong_numbers(sheet, read_text(data, models)):
                wrong[medium, producer] += 1
                print(f"{file}: printed {truth!r}, read {read!r}", flush=True)
    print("\n| Medium | Producer | Numbers | Wrong | Per 1,000 |\n|---|---|---|---|---|")
    for (medium, producer), total in sorted(printed.items()):
        faults = wrong[medium, producer]
        print(f"| {medium} | {producer} | {total:,} | {faults:,} | {1000 * faults / total:.1f} |")


if __name__ == "__main__":
    main(parse_arguments())
