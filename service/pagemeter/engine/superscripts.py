"""Writes raised and lowered text so that it cannot be read as part of the number before it.

Text is written in Unicode's own forms where each of its characters has one: `$75¹`, `H₂O`.
Otherwise it is marked as in TeX: `10^(1.5)`, `x_(b)`.
"""

import re
from typing import Final

_SUPERSCRIPTS: Final = dict(
    zip(
        "0123456789+-\u2212\u2013=()abcdefghijklmnoprstuvwxyz",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ",
        strict=True,
    )
)
_SUBSCRIPTS: Final = dict(
    zip(
        "0123456789+-\u2212\u2013=()aehijklmnoprstuvx",
        "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ",
        strict=True,
    )
)
# Ordinal endings in English and French, and citations in brackets, read best as they are.
_PLAIN: Final = re.compile(r"(?i:st|nd|rd|th|er|re|ère|ème|nde)|\[.*\]")
_SIGNS: Final = {"TM": "™", "SM": "℠"}
# These separate or replace footnote numbers, and cannot be taken for digits.
_MARKS: Final = frozenset(",*\u2217†‡§¶®©™℠°º ª\u2032\u2033'\u2019")


def to_superscript(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else _SIGNS.get(text) or _write(text, _SUPERSCRIPTS, "^")


def to_subscript(text: str) -> str:
    return _write(text, _SUBSCRIPTS, "_")


def _write(text: str, forms: dict[str, str], operator: str) -> str:
    written = [forms.get(character, character) for character in text]
    if set(written) <= {*forms.values(), *_MARKS}:
        return "".join(written)
    return f"{operator}({text})" if any(map(str.isalnum, text)) else text
