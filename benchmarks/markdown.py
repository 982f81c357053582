"""Score the Markdown of real documents, and time it, beside other tools on one thread.

python -m benchmarks.markdown [pagemeter] [pagemeter-ocr] [pymupdf4llm] [liteparse]

It needs PAGEMETER_TEST_DATA, and the `bench` extra for the other tools. Every third document of
each set is held out: it is scored, and never looked at.
"""

import argparse
import os
import runpy
import time
from collections import Counter, defaultdict
from contextlib import closing
from functools import partial, wraps
from statistics import fmean

import cv2

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine import reader
from pagemeter.engine.ocr.languages import Languages
from pagemeter.engine.ocr.models import load_models
from pagemeter.export.serialize import serialize_page
from tests.shared import manifest

MEASURES = {
    "tables": ["table_f1"],
    "dense-tables": ["table_f1"],
    "articles": ["heading_f1", "text_similarity"],
}


def timed(function, seconds, name):
    @wraps(function)
    def call(*arguments, **options):
        began = time.process_time()
        result = function(*arguments, **options)
        seconds[name] += time.process_time() - began
        return result

    return call


def pagemeter(seconds, mode):
    models, options = load_models(Languages.installed()), OcrOptions(mode=mode)
    reader.find_blocks = timed(reader.find_blocks, seconds, "structure")
    serialize = timed(serialize_page, seconds, "structure")

    def convert(row):
        document = Document(row["path"].read_bytes(), Format.PDF, row["pages"])
        with closing(reader.open_document(document, models)) as opened:
            pages = (opened.read_page(number + 1, options) for number in range(row["pages"]))
            return "\n\n".join(serialize(page).markdown for page in pages)

    return convert


def pymupdf4llm(_):
    from pymupdf4llm import to_markdown

    return lambda row: to_markdown(str(row["path"]), use_ocr=False)


def liteparse(_):
    from liteparse import LiteParse

    parser = LiteParse(ocr_enabled=False, output_format="markdown", quiet=True, num_workers=1)
    return lambda row: parser.parse(str(row["path"])).text


ENGINES = {
    "pagemeter": partial(pagemeter, mode="auto"),
    "pagemeter-ocr": partial(pagemeter, mode="ocr"),
    "pymupdf4llm": pymupdf4llm,
    "liteparse": liteparse,
}


def score(engine, sets):
    rows, seconds = manifest("markdown"), Counter()
    folder = rows[0]["path"].parents[1]
    measures = runpy.run_path(folder / "score.py")
    convert = timed(ENGINES[engine](seconds), seconds, "all")
    for name in sets:
        documents, scores = [row for row in rows if row["set"] == name], defaultdict(list)
        seconds.clear()
        for index, row in enumerate(documents):
            found, truth = convert(row), (folder / row["truth"]).read_text()
            for measure in MEASURES[name]:
                value = measures[measure](found, truth)
                scores[measure, "held out" if index % 3 == 2 else "tuned"].append(value)
                scores[measure, "all"].append(value)
        for measure in MEASURES[name]:
            parts = (f"{p} {fmean(scores[measure, p]):.1f}" for p in ("tuned", "held out", "all"))
            print(f"{engine}, {name}, {measure}:", ", ".join(parts))
        pages = sum(row["pages"] for row in documents)
        costs = (f"{part} {total / pages:.3f}" for part, total in sorted(seconds.items()))
        print(f"{engine}, {name}, CPU s a page:", ", ".join(costs), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engines", nargs="*", default=["pagemeter"], help=", ".join(ENGINES))
    parser.add_argument("--sets", nargs="+", choices=MEASURES, default=list(MEASURES))
    arguments = parser.parse_args()
    # The other tools size their own thread pools, so the process is held to one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    for engine in arguments.engines:
        score(engine, arguments.sets)


if __name__ == "__main__":
    main()
