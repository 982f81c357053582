"""Character classes (7.2), and how to find the end of a value without parsing it.

Every unbounded repetition in this package is possessive, so no match takes more than linear time.
"""

import re
from typing import Final

from pdfcount._limits import (
    NESTING_LEVELS_MAX,
    OBJECT_BYTES_MAX,
    SCANNED_BYTES_PER_STEP,
    STEPS_PER_ITEM,
    Budget,
)
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Deferred

SPACE: Final = r"[\0\t\n\f\r ]"
# The last three are regular characters in the standard, but white space to qpdf (0B) or PDFium (80,
# FF), which would then find different keys. They are in neither class here, so they are refused
# wherever they are parsed.
REGULAR: Final = r"[^\0\t\n\f\r ()<>\[\]{}/%\x0b\x80\xff]"
# White space and comments, which may stand between any two tokens (7.2.4).
WHITESPACE: Final = rf"{SPACE}*+(?:%[^\r\n]*+{SPACE}*+)*+"
# The same, where there must be some. A single space is usual, so it is tried first.
GAP: Final = rf"(?: |(?={SPACE}|%){WHITESPACE})"
# Eighteen digits fit a machine word, as a position given to `re` must. The bare form is faster, and
# is for patterns in which no digit can come next.
BARE_DIGITS: Final = r"[0-9]{1,18}+"
DIGITS: Final = rf"{BARE_DIGITS}(?![0-9])"
# Any byte that is not a delimiter of a container, string or comment.
PLAIN: Final = r"[^\[\]<>(%]"
HEX_STRING: Final = r"<[^\[\]<>()/%]*+>"


def pattern(source: str) -> re.Pattern[bytes]:
    return re.compile(source.encode("ascii"), re.DOTALL)


_DELIMITER: Final = pattern(
    rf"{PLAIN}*+(?:(?P<open><<|\[)|(?P<close>>>|\])|(?P<string>\()"
    rf"|{HEX_STRING}|%[^\r\n]*+|(?P<stray>[<>]))"
)
_PARENTHESIS: Final = pattern(r"[^()\\]*+(?:\\.[^()\\]*+)*+(?:(?P<open>\()|\))")
# One item of a container, whatever its bytes are. A reference is one item.
_ANY_ITEM: Final = pattern(
    rf"{WHITESPACE}(?:(?P<open><<|\[)|(?P<close>>>|\])|(?P<string>\()|{HEX_STRING}"
    rf"|{DIGITS}{WHITESPACE}{DIGITS}{WHITESPACE}R|.[^\0\t\n\f\r ()<>\[\]/%]*+)"
)
_CLOSERS: Final = {b"[": b"]", b"<<": b">>"}
# From this length up, several passes of memchr beat one pass of a regular expression.
_LONG_ARRAY_BYTES: Final = 256


def match_at(
    expected: re.Pattern[bytes], data: bytes, pos: int, budget: Budget
) -> re.Match[bytes] | None:
    """Match at an offset taken from the file, and charge the budget for the bytes scanned."""
    found = expected.match(data, pos, pos + OBJECT_BYTES_MAX)
    if found and (scanned := found.end() - pos) >= SCANNED_BYTES_PER_STEP:
        budget.spend(scanned // SCANNED_BYTES_PER_STEP)
    return found


def skip_value(data: bytes, pos: int, end: int, budget: Budget, opener: bytes) -> int:
    """From the opener of a nested string, array or dictionary to just after its closer."""
    if opener == b"(":
        return _skip_string(data, pos + 1, end, budget)
    return _skip_container(data, pos + len(opener), end, budget, opener)


def _skip_string(data: bytes, pos: int, end: int, budget: Budget) -> int:
    """From just inside a literal string to just after it. Parentheses nest (7.3.4.2)."""
    start, depth = pos, 1
    while depth:
        budget.spend(1)
        found = _PARENTHESIS.match(data, pos, end)
        if not found:
            raise unterminated(data, start, end)
        depth += 1 if found.lastgroup else -1
        pos = found.end()
    return pos


def _skip_container(data: bytes, pos: int, end: int, budget: Budget, opener: bytes) -> int:
    """From just inside a nested array or dictionary to just after it."""
    if opener == b"[":
        close = data.find(b"]", pos, end)
        if close - pos > _LONG_ARRAY_BYTES and all(data.find(c, pos, close) < 0 for c in b"[<>(%"):
            return close + 1

    start, closers = pos, [_CLOSERS[opener]]
    while closers:
        budget.spend(1)
        found = _DELIMITER.match(data, pos, end)
        if not found:
            raise unterminated(data, start, end)
        pos, kind = found.end(), found.lastgroup
        if kind == "open":
            closers.append(_CLOSERS[found["open"]])
            # The container that holds this one is a level too.
            if len(closers) + 1 > NESTING_LEVELS_MAX:
                detail = f"values nest over {NESTING_LEVELS_MAX} deep"
                raise Refusal(Reason.TOO_DEEP, detail, offset=pos)
        elif kind == "string":
            pos = _skip_string(data, pos, end, budget)
        elif kind and found[kind] != closers.pop():
            raise Refusal(Reason.MALFORMED, "brackets do not pair up", offset=found.start(kind))
    return pos


def has_unpaired_key(value: Deferred, budget: Budget) -> bool:
    """Whether any dictionary in a value that has been stepped over has an odd number of items."""
    data, pos, end = value.data, value.start, value.end
    if data.find(b"<", pos, end) < 0:
        return False
    budget.spend((end - pos) // SCANNED_BYTES_PER_STEP)
    items = [0]  # For each container that is open.
    while found := _ANY_ITEM.match(data, pos, end):
        budget.spend(STEPS_PER_ITEM)
        pos, kind = found.end(), found.lastgroup
        if kind == "close":
            if items.pop() % 2 and found[kind] == b">>":
                return True
            continue
        items[-1] += 1
        if kind == "open":
            items.append(0)
        elif kind == "string":
            pos = _skip_string(data, pos, end, budget)
    return False


def unterminated(data: bytes, start: int, end: int) -> Refusal:
    """The refusal for a value that is still open at `end`."""
    if end < len(data):
        detail = f"a value is over {OBJECT_BYTES_MAX >> 20} MiB"
        return Refusal(Reason.TOO_LARGE, detail, offset=start)
    return Refusal(Reason.MALFORMED, "a value never ends", offset=start)
