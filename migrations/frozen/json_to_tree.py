"""Converts the JSON that 0.1.0 and 0.2.0 stored to version 1 of the document tree.

It belongs to revision 0004, and must do the same in every later release. So it imports nothing of
Pagemeter's, and has its own copies of the rules by which 0.2.0 read these results.

That JSON was rendered already, so its text and Markdown are kept as they are, in the fields that
the tree has for a remote provider's.
"""

import json
import re
import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import accumulate, groupby
from typing import Any, Final

import msgspec

Json = dict[str, Any]

_ILLEGIBLE: Final = "[illegible]"


class _Result(msgspec.Struct):
    format: str
    page_count: int
    credits: Decimal
    balance: Decimal
    pages: list[msgspec.Raw]
    """Not yet parsed, since all the pages of a long result would take gigabytes."""
    refunded_credits: Decimal = Decimal(0)


def convert_result(stored: bytes) -> tuple[bytes, dict[int, bytes]]:
    """The packed root, and the packed pages by number."""
    result, pages, model, unread = msgspec.json.decode(stored, type=_Result), {}, None, 0
    for old in map(msgspec.json.decode, result.pages):
        pages[old["number"]] = _pack(_page(old))
        model = model or old.get("model") or None
        unread += not old.get("charged", True)
    paid, refunded = int(result.credits * 1000), int(result.refunded_credits * 1000)
    price = (paid + refunded) // result.page_count
    line = {
        "item": "ocr",
        "model": None,
        "pages": result.page_count - unread,
        "price_per_page": price,
        "credits": paid,
        "refunded_pages": unread,
    }
    root = {
        "version": 1,
        "format": result.format,
        "page_count": result.page_count,
        "paid_millicredits": paid,
        "refunded_millicredits": refunded,
        "balance_millicredits": int(result.balance * 1000),
        "model": model,
        "lines": [line],
    }
    return msgspec.json.encode(root), pages


def convert_batch(stored: bytes, numbers: list[int]) -> tuple[dict[int, bytes], list[bytes | None]]:
    """An open job's packed pages by number, and their overlays. Nothing has verified them yet."""
    read = sorted(json.loads(stored), key=lambda old: old["number"])
    if [old["number"] for old in read] != numbers:  # With pages missing, the job is refunded.
        return {}, [None] * len(numbers)
    pages = {}
    for old in read:
        has_only_gaps = not (old["legible"] or old["text"].replace(_ILLEGIBLE, "").strip())
        page = _page(_withheld(old) if has_only_gaps or not old.get("charged", True) else old)
        for heading in (block for block in page["blocks"] if block["font"]):
            # Its level is not known until the job settles.
            heading["passages"] = [[_spans(heading.pop("given_markdown").removeprefix("# "))]]
        pages[old["number"]] = _pack(page)
    overlays = [old.get("overlay") for old in read]
    return pages, [zlib.compress(each.encode()) if each else None for each in overlays]


def _pack(page: Json) -> bytes:
    return zlib.compress(msgspec.json.encode(page), level=1)


def _withheld(old: Json) -> Json:
    kept = {name: old.get(name) for name in ("number", "source", "width", "height", "dpi", "model")}
    words: Json = {"words": []} if "words" in old else {}
    gap = {"text": _ILLEGIBLE, "markdown": _ILLEGIBLE, "legible": False, "charged": False}
    return kept | words | gap | {"lines": []}


def _page(old: Json) -> Json:
    lines: list[Any] = [[n["text"], n["box"], n["confidence"], []] for n in old["lines"]]
    unused = defaultdict(list)
    for word, line_number in zip(old.get("words", []), _line_numbers(old), strict=True):
        lines[line_number][3].append(_word(word))
        unused[word["text"]].append(word | {"line": line_number})
    blocks = old.get("blocks", [])
    markdown = old.get("markdown") or ("" if blocks else _markdown_of_text(old))
    is_made_of_blocks = markdown == "\n\n".join(b["markdown"] for b in blocks if b["markdown"])
    return {
        "version": 1,
        **{name: old.get(name) for name in ("number", "source", "width", "height", "dpi", "model")},
        "blocks": [
            {"id": f"p{old['number']}-b{place}", **_block(block, unused, old["lines"])}
            for place, block in enumerate(blocks, 1)
        ],
        "links": old.get("links", []),
        "is_legible": old["legible"],
        "is_charged": old.get("charged", True),
        "has_words": "words" in old,
        "upstream": _without_null_scores(old["upstream"]) if old.get("upstream") else None,
        "given_text": old["text"],
        "given_markdown": None if is_made_of_blocks else markdown,
        "given_lines": lines,  # They had a reading order of their own.
    }


def _without_null_scores(upstream: Json) -> Json:
    """0.2.0 stored a remote provider's NaN as null, which is no valid score."""
    scores = upstream.get("confidence_scores") or {}
    for scored in (scores, *upstream.get("tables", [])):
        if words := scored.get("word_confidence_scores"):
            scored["word_confidence_scores"] = [w for w in words if w["confidence"] is not None]
    if any(scores.get(f"{kind}_page_confidence_score") is None for kind in ("average", "minimum")):
        upstream["confidence_scores"] = None
    return upstream


def _line_numbers(old: Json) -> list[int]:
    """For each word. A page's words spell out its lines, in order."""

    def ends(items: list[Json]) -> list[int]:
        return list(accumulate(len("".join(item["text"].split())) for item in items))

    line_ends = ends(old["lines"])
    last = len(line_ends) - 1
    return [min(bisect_right(line_ends, end - 1), last) for end in ends(old.get("words", []))]


def _block(old: Json, unused: dict[str, list[Json]], page_lines: list[Json]) -> Json:
    old_cells, words, cells = old.get("cells", []), list[Json](), []
    # A table's text has its cells in order, with a tab or a line break between them.
    texts = re.split("[\t\n]", old["text"], maxsplit=len(old_cells) - 1) if old_cells else []
    for cell, text in zip(old_cells, texts, strict=True):
        first = len(words)
        words += _take_words(text, old["box"], unused)
        fields = (
            cell[name] for name in ("row", "column", "row_span", "column_span", "text", "box")
        )
        cells.append([*fields, list(range(first, len(words)))])
    if not cells:
        words += _take_words(old["text"], old["box"], unused)
    runs = groupby(words, lambda word: word["line"])
    font = old.get("font")
    return {
        **{name: old.get(name) for name in ("type", "box", "confidence", "level", "image")},
        "lines": [_line(list(run), page_lines[number]["confidence"]) for number, run in runs],
        "cells": cells,
        "font": font and [font["size"], font["bold"]],
        "given_text": old["text"],
        "given_markdown": old["markdown"],
    }


def _take_words(text: str, box: list[int], unused: dict[str, list[Json]]) -> Iterator[Json]:
    """For each word of the text, the page's first unused one so spelt, preferably in the box."""

    def overlaps(other: list[int]) -> bool:
        return box[0] < other[2] and other[0] < box[2] and box[1] < other[3] and other[1] < box[3]

    for spelling in text.split():
        if same := unused[spelling]:
            yield same.pop(next((i for i, word in enumerate(same) if overlaps(word["box"])), 0))


def _line(words: list[Json], confidence: float) -> list[Any]:
    lefts, tops, rights, bottoms = zip(*(word["box"] for word in words), strict=True)
    box = min(lefts), min(tops), max(rights), max(bottoms)
    return [" ".join(word["text"] for word in words), box, confidence, list(map(_word, words))]


def _word(old: Json) -> list[Any]:
    return [old["text"], old["box"], old["confidence"]]


_WRITTEN_LINK: Final = re.compile(r"\\.|\[(?P<label>(?:\\.|[^\\\[\]])*)\]\((?P<url>[^\s()]*)\)")
_ESCAPED: Final = re.compile(r"\\([!-/:-@\[-`{-~])|&(lt|amp);")


def _spans(markdown: str) -> list[tuple[str, str | None]]:
    """The text and the links of a line that 0.2.0 wrote."""

    def unescape(text: str) -> str:
        return _ESCAPED.sub(lambda found: found[1] or {"lt": "<", "amp": "&"}[found[2]], text)

    spans, end = list[tuple[str, str | None]](), 0
    for link in (found for found in _WRITTEN_LINK.finditer(markdown) if found["url"]):
        spans.append((unescape(markdown[end : link.start()]), None))
        spans.append((unescape(link["label"]), unescape(link["url"])))
        end = link.end()
    return [span for span in (*spans, (unescape(markdown[end:]), None)) if span[0]]


_IMAGE_OR_TABLE_LINK: Final = re.compile(
    r"""
      ^[ ]*(?P<fence>`{3,}).*?(?:^[ ]*(?P=fence)|\Z) | ^<table.*?(?:</table>|\Z) | \\.
    | (?P<link>!\[[^\[\]\n]*\]\([\w.-]+\) | \[[^\[\]\n]*\]\(tbl-\d+\.\w+\))
    """,
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_INLINE: Final = re.compile(
    r"`|\\(?![^\W_]| \S)|<(?=[A-Za-z/!?]|[^\s<>]*@)|&(?=#?\w+;)|\[(?=\^)",
)
_LINE_START: Final = re.compile(
    r"^(?:\d{1,9}(?=[.)](?:\s|$))|(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|~~~|\[[ xX]\])"
    r"|(?=[-=_*:|][-=_*:| ]*$))",
    re.MULTILINE,
)
_MATH_END: Final = re.compile(r"(?<=\S)\$(?!\d)|\$\$")


def _markdown_of_text(old: Json) -> str:
    """0.1.0 stored no Markdown. A remote provider's text is Markdown, with links to nothing."""
    text: str = old["text"]
    if not old["lines"]:
        return _IMAGE_OR_TABLE_LINK.sub(lambda found: "" if found["link"] else found[0], text)
    places = {found.start() for found in _INLINE.finditer(text)}
    places.update(found.end() for found in _LINE_START.finditer(text))
    signs = "[]" if "](" in text or (text.startswith("[") and "]:" in text) else ""
    signs += "$" if "$" in text and _MATH_END.search(text, text.find("$") + 1) else ""
    places.update(place for place, character in enumerate(text) if character in signs)
    for pattern in (r"\*+", "_+", "~+"):
        if len(runs := list(filter(_can_delimit, re.finditer(pattern, text)))) > 1:
            places.update(place for run in runs for place in range(*run.span()))
    entities = {"<": "&lt;", "&": "&amp;"}
    return "".join(entities.get(c, f"\\{c}") if i in places else c for i, c in enumerate(text))


def _can_delimit(run: re.Match[str]) -> bool:
    padded = f" {run.string} "
    before, after = padded[run.start()], padded[run.end() + 1]
    return not (before == after == " " or (run[0][0] == "_" and (before + after).isalnum()))
