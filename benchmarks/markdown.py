"""Score the Markdown of real documents, and time it, beside other tools on one thread.

python -m benchmarks.markdown [pagemeter] [pagemeter-ocr] [pymupdf4llm] [liteparse]

It needs PAGEMETER_TEST_DATA, and the `bench` extra for the other tools. Every third document of
each set is held out: it is scored, and never looked at. The tools take turns by document, so that
a busy machine slows them alike. Each is timed after a first document, with its child processes.
"""

import argparse
import gc
import os
import runpy
from collections import Counter, defaultdict
from contextlib import closing
from functools import partial
from statistics import fmean

from benchmarks.clock import cpu_seconds
from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from tests.shared import manifest
from tests.support.rendering import render_page

MEASURES = {
    "tables": ["table_f1", "numbers_kept"],
    "dense-tables": ["table_f1"],
    "articles": ["heading_f1", "text_similarity"],
}
PEER = "pymupdf4llm"


def pagemeter(mode):
    models, options = load_models(Languages.installed()), OcrOptions(mode=mode)

    def convert(row):
        document = Document(row["path"].read_bytes(), Format.PDF, row["pages"])
        with closing(open_document(document, models)) as opened:
            pages = (opened.read_page(number + 1, options) for number in range(row["pages"]))
            return "\n\n".join(render_page(page).markdown for page in pages)

    return convert


def pymupdf4llm():
    from pymupdf4llm import to_markdown

    return lambda row: to_markdown(str(row["path"]), use_ocr=False)


def liteparse():
    from liteparse import LiteParse

    parser = LiteParse(ocr_enabled=False, output_format="markdown", quiet=True, num_workers=1)
    return lambda row: parser.parse(str(row["path"])).text


TOOLS = {
    "pagemeter": partial(pagemeter, mode="auto"),
    "pagemeter-ocr": partial(pagemeter, mode="ocr"),
    "pymupdf4llm": pymupdf4llm,
    "liteparse": liteparse,
}


def run_set(tools, documents, measures, folder):
    """Prints each tool's scores, and returns its CPU seconds."""
    seconds, scores = Counter(), defaultdict(list)
    for row in documents:
        truth = (folder / row["truth"]).read_text()
        for tool, convert in tools.items():
            began = cpu_seconds()
            found = convert(row)
            seconds[tool] += cpu_seconds() - began
            for name, measure in measures.items():
                scores[tool, name].append(measure(found, truth))
    for (tool, name), values in scores.items():
        tuned = [value for index, value in enumerate(values) if index % 3 != 2]
        parts = {"tuned": tuned, "held out": values[2::3], "all": values}
        means = ", ".join(f"{part} {fmean(each):.1f}" for part, each in parts.items())
        print(f"{documents[0]['set']}, {tool}, {name}: {means}")
    return seconds


def print_times(label, seconds, documents):
    pages = sum(row["pages"] for row in documents)
    for tool, total in seconds.items():
        ratio = f", {total / seconds[PEER]:.2f}x {PEER}" if PEER in seconds else ""
        print(f"{label}, {tool}: {total / pages:.3f} CPU s a page{ratio}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", default=["pagemeter", PEER], help=", ".join(TOOLS))
    parser.add_argument("--sets", nargs="+", choices=MEASURES, default=list(MEASURES))
    arguments = parser.parse_args()
    # The other tools size their own thread pools, so the process is held to one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    rows = [row for row in manifest("markdown") if row["set"] in arguments.sets]
    folder = rows[0]["path"].parents[1]
    scoring = runpy.run_path(folder / "score.py")
    tools = {tool: TOOLS[tool]() for tool in arguments.tools}
    for convert in tools.values():
        convert(rows[0])
    gc.freeze()  # As a worker does.
    total = Counter()
    for name in arguments.sets:
        documents = [row for row in rows if row["set"] == name]
        measures = {measure: scoring[measure] for measure in MEASURES[name]}
        total += (seconds := run_set(tools, documents, measures, folder))
        print_times(name, seconds, documents)
    print_times("all sets", total, rows)


if __name__ == "__main__":
    main()
