"""What the text of a segment looks like, as numbers. No language's vocabulary is needed."""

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

_STARTS: Final = (
    *(BULLET, rf"(?:{_DASH}|\*|o)(?: |$)", rf"{ENUMERATOR}(?: |$)", "[☐☒✓✔]", r"[(\[]", r"\d"),
    r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[IVX]{1,5}\.|[A-Z](?:\.\d{1,2})*\.|[A-Z](?:\.\d{1,2})+)(?: |$)",
    r"[⁰¹²³⁴-⁹ᵃᵇᶜᵈ*\u2217†‡§]",
    r"(?:(?i:tab(?:le|leau|elle|ella|la|el|\.)|exhibit|fig(?:ure|ura|uur|\.)|chart|abb\w*\.?)|[图表図])"
    r"\s*(?:[A-Z]{0,2}[-.]?\d|[IVX]+\b)",
    r"(?i:sources?|notes?|quellen?|fuente|nota|注)\s?[:.\uff1a]",
    r"(?i:sub)?-?(?i:total|gesamt|summe|totaal)",
    r"(?i:page|seite|p[aá]gina) \d",
)
_ENDS: Final = (
    *(
        r"[.!?。][\"'\u201d)]?",
        r"[,;\uff0c\u3001]",
        r"[:\uff1a]",
        rf"\w{_DASH}",
        r"[)\]]",
        r"\d",
        "%",
    ),
    *(r"[{}]|\);?|[=+]", r"[._…] ?[._…]|…"),
)
_WHOLE: Final = (
    *(r"\W*\d[\d\W]*", r"\d{1,3}", r"(?:19|20)\d\d", r"\D{0,4}\d[\d.,' ]*[.,]\d\d\D{0,4}"),
    *(r"[$€£¥₹]|[A-Z]{3}", rf"{_DASH}+|(?i:n/?a)", r"\W+", r"\(.*\)", r"\d+[-/.]\w+[-/.]\d+"),
)
_HOLDS: Final = (
    *(r"[$€£¥₹]", r"[=≤≥≈]", r"\w: ", r"@|://|www\.", r"\w\(|\w_\w|\w\.[a-z]{2}", r"[a-z]\. [A-Z]"),
    *(
        r"[⁰¹²³⁴-⁹₀-₉ₐ-ₜᵢⱼⁿ]|[_^]\(",
        r"[\u0391-\u03c9\u2200-\u22ff]",
        r"\ufffd|\[illegible",
        r"(?:\. ?){4}",
    ),
    r"(?:19|20)\d\d",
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
