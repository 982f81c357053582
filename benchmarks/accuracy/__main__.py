"""Scores every real document, and names each one that is worse than its baseline.

PAGEMETER_TEST_DATA=FOLDER python -m benchmarks.accuracy [PATTERN ...] [--update]
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

from rich.console import Console
from rich.table import Table

from benchmarks.accuracy.reading import read
from benchmarks.accuracy.samples import list_samples
from tests.support.rendering import render

BASELINE = Path(__file__).with_name("baseline.json")
# Processors round differently, which moves a kind's mean by less than this many points.
ROUNDING_POINTS = 1


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("patterns", nargs="*", metavar="PATTERN", help="only documents whose name has one of these")
    add("--update", action="store_true", help="write the scores to the baseline")
    add("--without", action="append", default=[], metavar="STAGE", help="skip a stage")
    add("--keep", type=Path, metavar="FOLDER", help="save each document's Markdown there")
    add("--tolerant", action="store_true", help="fail only if a kind's mean falls, as CI does")
    add("--workers", type=int, default=os.cpu_count())
    options = parser.parse_args()
    if "PAGEMETER_TEST_DATA" not in os.environ:
        parser.error("PAGEMETER_TEST_DATA must name the folder of real documents")
    return options


def evaluate(sample, options):
    packed = read(sample, frozenset(options.without))
    pages = packed and [page.model_dump() for page in render(packed)]
    if options.keep:
        path = options.keep / f"{sample.name}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(page["markdown"] for page in pages or []))
    scores = sample.score(pages) | sample.score_fields(packed or [])
    scores = {measure: round(score, 2) for measure, score in scores.items()}
    return scores, sample.faults(pages) if "passed" in scores else []


def summarize(samples, scores, baseline):
    """Prints each kind's means, and returns whether one fell by more than rounding explains."""
    groups = defaultdict(list)
    for sample in samples:
        for measure, score in scores[sample.name].items():
            before = baseline.get(sample.name, {}).get(measure, score)
            groups[sample.kind, measure].append((before, score, sample.weight(measure)))
    table, has_fallen = Table("Kind", "Measure", "Documents", "Baseline", "Now", box=None), False
    for (kind, measure), rows in groups.items():
        *columns, weights = zip(*rows, strict=True)
        before, now = (fmean(column, weights if any(weights) else None) for column in columns)
        table.add_row(kind, measure, str(len(rows)), f"{before:.2f}", f"{now:.2f}")
        one_document = 100 / len(rows) if measure == "passed" else 0
        has_fallen |= before - now > ROUNDING_POINTS + one_document
    Console().print(table)
    return has_fallen


def main(options):
    samples = [
        sample
        for sample in list_samples(Path(os.environ["PAGEMETER_TEST_DATA"]))
        if any(pattern in sample.name for pattern in options.patterns or [""])
    ]
    baseline, scores, worse = json.loads(BASELINE.read_text()), {}, set()
    with ProcessPoolExecutor(options.workers, get_context("fork")) as pool:
        results = pool.map(partial(evaluate, options=options), samples)
        for sample, (found, faults) in zip(samples, results, strict=True):
            scores[sample.name] = found
            for measure, score in found.items():
                if score != (before := baseline.get(sample.name, {}).get(measure, score)):
                    change = "worse" if score < before else "better"
                    print(f"{change}: {sample.name}, {measure}: {before} to {score}", *faults[:3])
                    worse.update([sample.name] * (score < before))
    has_fallen = summarize(samples, scores, baseline)
    print(f"{len(worse)} of {len(samples)} documents got worse.")
    if options.update:
        rows = (
            f" {json.dumps(k)}: {json.dumps(v)}" for k, v in sorted((baseline | scores).items())
        )
        BASELINE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
        return False
    return has_fallen if options.tolerant else bool(worse)


if __name__ == "__main__":
    sys.exit(main(parse_arguments()))
