"""What the text of a segment looks like, as numbers. It needs only a few words of any language."""

import math
import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import Final

BULLET: Final = r"[•◦▪▫‣\u2043●○■◆♦►▶➢➤·∙]"
_DASH: Final = r"[-\u2010-\u2015\u2212]"
ENUMERATOR: Final = (
    r"(?:\[\d{1,3}\]|\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{2,4})\)|(?:\d{1,3}|[a-z]|[ivx]{2,4})\.)"
)

# Each pattern is one of the network's inputs, so adding or moving one needs a new training.
_STARTS: Final = (
    BULLET,
    rf"(?:{_DASH}|\*|o)(?: |$)",  # A typed bullet
    rf"{ENUMERATOR}(?: |$)",
    "[☐☒✓✔]",
    r"[(\[]",
    r"\d",
    # A section's number
    r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[IVX]{1,5}\.|[A-Z](?:\.\d{1,2})*\.|[A-Z](?:\.\d{1,2})+)(?: |$)",
    r"[⁰¹²³⁴-⁹ᵃᵇᶜᵈ*\u2217†‡§]",  # A footnote's mark
    # A caption's label
    r"(?:(?i:tab(?:le|leau|elle|ella|la|el|\.)|exhibit|fig(?:ure|ura|uur|\.)|chart|abb\w*\.?)|[图表図])"
    r"\s*(?:[A-Z]{0,2}[-.]?\d|[IVX]+\b)",
    r"(?i:sources?|notes?|quellen?|fuente|nota|注)\s?[:.\uff1a]",
    r"(?i:sub)?-?(?i:total|gesamt|summe|totaal)",
    r"(?i:page|seite|p[aá]gina) \d",
)
_ENDS: Final = (
    r"[.!?。][\"'\u201d)]?",  # A sentence
    r"[,;\uff0c\u3001]",  # A clause
    r"[:\uff1a]",  # A label
    rf"\w{_DASH}",  # A broken word
    r"[)\]]",
    r"\d",
    "%",
    r"[{}]|\);?|[=+]",  # A line of code
    r"[._…] ?[._…]|…",  # Leaders
)
_WHOLE: Final = (
    r"\W*\d[\d\W]*",  # Any number
    r"\d{1,3}",  # A page's or a line's number
    r"(?:19|20)\d\d",  # A year
    r"\D{0,4}\d[\d.,' ]*[.,]\d\d\D{0,4}",  # An amount
    r"[$€£¥₹]|[A-Z]{3}",  # A currency
    rf"{_DASH}+|(?i:n/?a)",  # An empty cell
    r"\W+",
    r"\(.*\)",
    r"\d+[-/.]\w+[-/.]\d+",  # A date
)
_HOLDS: Final = (
    r"[$€£¥₹]",
    r"[=≤≥≈]",
    r"\w: ",  # A label and its value
    r"@|://|www\.",
    r"\w\(|\w_\w|\w\.[a-z]{2}",  # Code
    r"[a-z]\. [A-Z]",  # Two sentences
    r"[⁰¹²³⁴-⁹₀-₉ₐ-ₜᵢⱼⁿ]|[_^]\(",  # A superscript or a subscript
    r"[\u0391-\u03c9\u2200-\u22ff]",  # Greek, or a mathematical operator
    r"\ufffd|\[illegible",
    r"(?:\. ?){4}",  # Leaders
    r"(?:19|20)\d\d",  # A year
)
_TESTS: Final = (
    *(re.compile(pattern).match for pattern in _STARTS),
    *(re.compile(pattern).fullmatch for pattern in _WHOLE),
    *(re.compile(pattern).search for pattern in _HOLDS),
)
_END_TESTS: Final = tuple(re.compile(f"(?:{pattern})$").search for pattern in _ENDS)
_CATEGORIES: Final = ("Ll", "Lu", "Lo", "Nd", "Po", "Sm")
_MATH_LETTER: Final = re.compile("[\U0001d400-\U0001d7ff]")


@lru_cache(4096)
def describe_text(text: str) -> tuple[float, ...]:
    # Some producers write a formula in letters of its own, and others in plain ones.
    text = _MATH_LETTER.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    words, counts = text.split() or [""], Counter(map(unicodedata.category, text))
    return (
        math.log1p(len(text)) / 3,
        math.log(len(words)) / 2,
        *(counts[category] / (len(text) or 1) for category in _CATEGORIES),
        sum(word[:1].isupper() for word in words) / len(words),
        sum(len(word) > 3 and word.isalpha() for word in words) / len(words),
        text[:1].islower(),
        text[:1].isupper(),
        *(test(text) is not None for test in _TESTS),
        *(test(text[-3:]) is not None for test in _END_TESTS),
    )
