"""The CPU time of layout, for ordinary pages and for two very large ones.

PAGEMETER_TEST_DATA=FOLDER python -m benchmarks.layout
"""

import gc
import os
import random
from itertools import product
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.accuracy.reading import transcripts
from benchmarks.accuracy.samples import list_samples
from benchmarks.clock import cpu_seconds
from benchmarks.tables import print_table
from pagemeter.documents.raster import PageImage
from tests.fixtures.typeset import PROSE, at, find_blocks


def milliseconds(phrases, image):
    gc.freeze()  # The other pages are no garbage of this one.
    before = cpu_seconds()
    find_blocks(phrases, image)
    return 1000 * (cpu_seconds() - before)


def real_pages():
    for sample in list_samples(Path(os.environ["PAGEMETER_TEST_DATA"])):
        if sample.kind not in ("cases", "reports", "fields"):
            yield from (transcript for transcript, *_ in transcripts(sample)[:1])


def prose(words):
    rows = words // 8 // 13
    return [at(72 * column, row, PROSE[row % 3]) for column, row in product(range(8), range(rows))]


def table(rows, columns):
    rng, places = random.Random(0), product(range(rows), range(columns))
    return [at(10 * column, row, f"{rng.uniform(100, 999):.2f}") for row, column in places]


def on_paper(phrases):
    corner = [max(phrase.box.bounds[edge] for phrase in phrases) + 50 for edge in (2, 3)]
    width, height = map(round, corner)
    return phrases, PageImage(np.full((height, width, 3), 255, np.uint8), width, height)


def main():
    times = [milliseconds(page.phrases, page.image) for page in real_pages()]
    rows = [
        [f"The median of {len(times)} real pages", median(times)],
        ["Their mean", fmean(times)],
        ["20,000 words", milliseconds(*on_paper(prose(20_000)))],
        ["300 by 40 cells", milliseconds(*on_paper(table(300, 40)))],
    ]
    print_table(["Page", "CPU ms"], rows)


if __name__ == "__main__":
    main()
