"""Writes a document's text so that Markdown shows it as it is.

Language models read the source, so a character is escaped only where it could be taken for markup:
in CommonMark, in GitHub's tables and strikethrough, or in `$` math.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Final
from urllib.parse import quote

from pagemeter.datamodel.tree import Span, merge_spans

_INLINE: Final = re.compile(
    r"""
      `
    | \\(?![^\W_]|[ ]\S)                    # An escape, or a line break
    | <(?=[A-Za-z/!?]|[^\s<>]*@)            # A tag, or an autolink
    | &(?=\#?\w+;)                          # An entity
    | \[(?=\^)                              # A footnote
    """,
    re.VERBOSE,
)
_INLINE_SIGN: Final = re.compile(r"[`\\<&\[\]$*_~]")
_LINE_START: Final = re.compile(
    r"""
    ^(?:
        \d{1,9}(?=[.)](?:\s|$))             # A numbered item
      | (?=\#{1,6}(?:\s|$) | > | [-+*](?:\s|$) | ~~~ | \[[ xX]\])
      | (?=[-=_*:|][-=_*:| ]*$)             # A rule, an underline, or a table's second row
    )
    """,
    re.VERBOSE | re.MULTILINE,
)
_DELIMITER_RUN: Final = re.compile(r"\*+|_+|~+")
# Math ends at a dollar sign with no space before it and no digit after it, unlike a price's.
_MATH_END: Final = re.compile(r"(?<=\S)\$(?!\d)|\$\$")
_BRACKET: Final = re.compile(r"[\[\]]")
# Some renderers ignore a backslash before these.
_ENTITIES: Final = {"<": "&lt;", "&": "&amp;"}


def escape(text: str, *, is_inline: bool = False) -> str:
    if is_inline and not _INLINE_SIGN.search(text):  # Most of a table's many cells are so.
        return text
    return write_spans([Span(text)], is_inline=is_inline)


def write_spans(spans: Iterable[Span], *, is_inline: bool = False) -> str:
    """One paragraph, with links and strike-outs. `is_inline` means that no block starts in it."""
    runs = merge_spans(spans)
    text = "".join(run.text for run in runs)
    characters = list(text)
    places = set(_markup(text))
    if not is_inline:
        places.update(found.end() for found in _LINE_START.finditer(text))
    wrapped, start = [], 0
    for run in runs:
        label, url = run.text, run.url
        end = start + len(label)
        is_link = url and label.strip(".,;:()<>") not in (url, url.rstrip("/"))
        if url and is_link:
            wrapped.append((start, end - 1, "[", f"]({_destination(url)})"))
            places.update(found.start() for found in _BRACKET.finditer(text, start, end))
            # The link's own brackets give these a meaning.
            places.update([start - 1] if text.endswith("!", 0, start) else [])
            places.update([start] if label.startswith("^") else [])
        elif run.is_struck:
            wrapped.append((start, end - 1, "~~", "~~"))
        start = end
    if wrapped:
        places.update(i for i, character in enumerate(text) if character in "*_~")
        before_markup = (i for first, last, *_ in wrapped for i in (first - 1, last))
        places.update(i for i in before_markup if i >= 0 and text[i] == "\\")
    for place in places:
        characters[place] = _ENTITIES.get(text[place]) or f"\\{text[place]}"
    for first, last, opening, closing in wrapped:
        characters[first] = opening + characters[first]
        characters[last] += closing
    return "".join(characters)


def _markup(text: str) -> Iterator[int]:
    """The places of the characters that could be inline markup."""
    yield from (found.start() for found in _INLINE.finditer(text))
    if "](" in text or (text.startswith("[") and "]:" in text):
        yield from (found.start() for found in _BRACKET.finditer(text))
    if (first := text.find("$")) >= 0 and _MATH_END.search(text, first + 1):
        yield from (place for place, character in enumerate(text) if character == "$")
    runs = [run for run in _DELIMITER_RUN.finditer(text) if _can_delimit(run)]
    for delimiter in "*_~":
        # Emphasis takes two runs. A run at the start of a line may be split by another escape.
        if len(same := [run for run in runs if run[0][0] == delimiter]) > 1:
            yield from (place for run in same for place in range(*run.span()))


def _can_delimit(run: re.Match[str]) -> bool:
    before = run.string[run.start() - 1] if run.start() else " "
    after = run.string[run.end() : run.end() + 1] or " "
    if before == after == " ":
        return False
    return not (run[0][0] == "_" and before.isalnum() and after.isalnum())


def _destination(url: str) -> str:
    return re.sub(r"&(?=#?\w+;)", "&amp;", quote(url, safe="%/:?#@!$&'*+,;=~"))
