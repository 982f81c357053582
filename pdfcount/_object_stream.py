"""Objects that are stored inside a stream (7.5.7)."""

from collections import Counter
from typing import Final

from pdfcount._lexer import DIGITS, WHITESPACE, match_at, pattern
from pdfcount._limits import SCANNED_BYTES_PER_STEP, STEPS_PER_MEMBER, Budget
from pdfcount._refusal import Reason, Refusal
from pdfcount._syntax import parse_value
from pdfcount._values import Value, check_object_number

_COMMENT_OR_NUL: Final = pattern(r"%[^\r\n]*+|\0")
# The lookahead that the parser needs to tell an integer from a reference.
_AFTER_INTEGER: Final = pattern(rf"(?P<gap>{WHITESPACE})(?:{DIGITS}{WHITESPACE})?")
_HEADER_BYTES: Final = b"0123456789\t\n\f\r "
_DIGITS_MAX: Final = 18
# Any number of this length is a valid object number.
_SAFE_DIGITS: Final = 9


class ObjectStream:
    """Decoded data: `count` pairs of object number and offset, then from `first` the objects."""

    def __init__(self, data: bytes, count: int, first: int, budget: Budget) -> None:
        if first > len(data) or 4 * count > first + 1:
            raise Refusal(Reason.MALFORMED, "/N and /First do not fit the object stream")
        budget.spend(STEPS_PER_MEMBER * count + first // SCANNED_BYTES_PER_STEP)
        header = data[:first]
        if b"%" in header or b"\0" in header:
            budget.spend(header.count(b"%") + header.count(b"\0"))
            header = _COMMENT_OR_NUL.sub(b" ", header)
        words = header.split(None, 2 * count)
        splits_a_number = header[-1:].isdigit() and data[first : first + 1].isdigit()
        if len(words) != 2 * count or header.translate(None, _HEADER_BYTES) or splits_a_number:
            raise Refusal(Reason.MALFORMED, "the header is not /N pairs that end at /First")

        self._data = data
        self._first = first
        self._budget = budget
        # These stay as text, since a count looks at two or three of some hundreds.
        self._numbers, self._offsets = words[::2], words[1::2]
        if min(self._numbers, default=b"").startswith(b"0"):
            # Otherwise 2 and 02 would be treated as different objects.
            self._numbers = [word.lstrip(b"0") or b"0" for word in self._numbers]
        if len(longest := max(self._numbers, key=len, default=b"")) > _SAFE_DIGITS:
            check_object_number(_integer(max(n for n in self._numbers if len(n) == len(longest))))
        self._repeated: set[bytes] = set()
        if len(set(self._numbers)) < count:
            self._repeated = {word for word, times in Counter(self._numbers).items() if times > 1}

    def read(self, number: int, index: int) -> Value:
        # Some readers go by the index and some by the number, so both must lead to one place.
        if index >= len(self._numbers) or _integer(self._numbers[index]) != number:
            raise Refusal(Reason.MALFORMED, f"the object is not at index {index}")
        if self._numbers[index] in self._repeated:
            raise Refusal(Reason.MALFORMED, "listed twice in one object stream")

        start, limit = self._start(index), self._start(index + 1)
        if limit <= start:
            limit = len(self._data)
        end, value = parse_value(self._data, start, self._budget)
        if end > limit:
            raise Refusal(Reason.MALFORMED, "it runs into the next object", offset=start)
        if type(value) is int:
            # With no endobj, only the next offset shows that an integer is the whole object.
            after = match_at(_AFTER_INTEGER, self._data, end, self._budget)
            if not after or after.end("gap") < limit:
                raise Refusal(Reason.MALFORMED, "something follows its value", offset=end)
        return value

    def _start(self, index: int) -> int:
        if index == len(self._offsets):
            return len(self._data)
        return min(self._first + _integer(self._offsets[index]), len(self._data))


def _integer(word: bytes) -> int:
    if len(word) > _DIGITS_MAX:
        raise Refusal(Reason.MALFORMED, "a number in the header is too long")
    return int(word)
