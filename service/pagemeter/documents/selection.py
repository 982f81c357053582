"""Parses and formats selections of pages."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Final

from pagemeter.errors import Code, Problem

# Room to list a thousand pages one by one.
SELECTION_CHARACTERS_MAX: Final = 8000
_SPAN = re.compile(r" *([0-9]{1,9})(?: *- *([0-9]{1,9}))? *")


def select_pages(
    selection: str | None, page_count: int, pages_max: int, base: int = 1, clips: bool = False
) -> list[int]:
    """Turn "1-3,7" into page numbers from 1, in order. A page that is named twice counts once.

    `base` is the number that the selection gives to the first page. With `clips`, pages past the
    end are left out, as long as any page remains.
    """
    spans = [(1, page_count)] if selection is None else _spans(selection, base)
    kept = [(first, min(last, page_count)) for first, last in spans if first <= page_count]
    if min(spans)[0] < 1 or not kept or (kept != spans and not clips):
        raise _invalid(f"the document's pages run from {base} to {page_count - 1 + base}")
    wanted: list[range] = []
    reached = 0
    for first, last in sorted(kept):
        if last > reached:
            wanted.append(range(max(first, reached + 1), last + 1))
            reached = last
    # Counted before it is listed: a file can declare any number of pages.
    total = sum(span.stop - span.start for span in wanted)
    if total > pages_max:
        raise Problem(
            Code.TOO_MANY_PAGES,
            f"That is {total:,} pages, and one request reads at most {pages_max:,}. "
            "Choose fewer with `pages`.",
        )
    return [number for span in wanted for number in span]


def format_pages(numbers: Iterable[int]) -> str:
    """Turn ascending page numbers back into "1-3,7"."""
    spans = (list(span) for _, span in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    ends = ((span[0][1], span[-1][1]) for span in spans)
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in ends)


def _spans(selection: str, base: int) -> list[tuple[int, int]]:
    if len(selection) > SELECTION_CHARACTERS_MAX:
        raise _invalid(f"write at most {SELECTION_CHARACTERS_MAX:,} characters")
    spans = []
    for part in selection.split(","):
        match = _SPAN.fullmatch(part)
        if match is None:
            raise _invalid("write page numbers and ranges, such as 1-3,7")
        first, last = int(match[1]), int(match[2] or match[1])
        if first > last:
            raise _invalid(f"the range {first}-{last} runs backwards")
        spans.append((first + 1 - base, last + 1 - base))
    return spans


def _invalid(advice: str) -> Problem:
    return Problem(Code.INVALID_REQUEST, f"pages: {advice}.")
