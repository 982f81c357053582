"""Measures for documents whose truth is a list of things to check."""

import json
from decimal import Decimal

from rapidfuzz import fuzz

from benchmarks.accuracy.measures import percent
from benchmarks.accuracy.rendering import normalize

_SIDES = {"cell": (0, 0), "up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def find_faults(row, pages, paid):
    """What an answer gets wrong of its manifest's row. `pages` is None if it was refused."""
    if pages is None:
        return [] if row.get("or_free") and not paid else ["refused"]
    text, markdown = (" ".join(p[field] for p in pages) for field in ("text", "markdown"))
    faults = []
    for prefix, given in ("", " ".join(text.split())), ("markdown_", " ".join(markdown.split())):
        faults += [f"lacks {s!r}" for s in row.get(f"{prefix}contains", []) if s not in given]
        faults += [f"has {s!r}" for s in row.get(f"{prefix}absent", []) if s in given]
    lines = (line.replace("\\", "") for p in pages for line in p["markdown"].splitlines())
    rows = [[cell.strip() for cell in line.strip()[1:-1].split("|")] for line in lines]
    faults += [f"lacks the row {cells}" for cells in row.get("table_rows", []) if cells not in rows]
    if len(text.split()) < row.get("words_min", 0):
        faults.append(f"has only {len(text.split())} words")
    if paid != Decimal(row.get("credits", paid)):
        faults.append(f"costs {paid}")
    return faults


def unit_tests_passed(shown, truth):
    """The tests of olmOCR-bench: that a text is present, comes before another, or is in a cell."""
    return percent(_passes(shown, test) for test in json.loads(truth))


def _passes(shown, test):
    def is_close(score, wanted):
        return score >= 100 - 100 * test.get("max_diffs", 0) / max(len(wanted), 1) - 1e-6

    def find(wanted):
        match = fuzz.partial_ratio_alignment(normalize(wanted), shown.text)
        is_found = len(wanted) <= len(shown.text) and is_close(match.score, wanted)
        return match.dest_start if is_found else None

    def fits(table, row, column):
        around = {side: [(row + dy, column + dx)] for side, (dy, dx) in _SIDES.items()}
        around["top_heading"] = [(n, column) for n in range(row)]
        around["left_heading"] = [(row, n) for n in range(column)]
        return all(
            any(
                is_close(fuzz.ratio(normalize(wanted), table[place].text), wanted)
                for place in places
                if place in table
            )
            for side, places in around.items()
            if (wanted := test.get(side))
        )

    match test["type"]:
        case "present":
            return find(test["text"]) is not None
        case "order":
            first, second = find(test["before"]), find(test["after"])
            return first is not None and second is not None and first < second
    return any(fits(table, *place) for table in shown.tables for place in table)
