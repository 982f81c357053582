"""Bytes to values (7.3), one level at a time.

Parsing an array or a dictionary leaves the containers and strings inside it `Deferred`, so a
page's fonts or a node's 100,000 kids cost next to nothing until `expand` is asked for them.
"""

import re
from typing import Final

from pdfcount._lexer import (
    BARE_DIGITS,
    DIGITS,
    GAP,
    HEX_STRING,
    PLAIN,
    REGULAR,
    SPACE,
    WHITESPACE,
    match_at,
    pattern,
    skip_value,
    unterminated,
)
from pdfcount._limits import (
    OBJECT_BYTES_MAX,
    SCANNED_BYTES_PER_STEP,
    STEPS_PER_ITEM,
    Budget,
    out_of_steps,
)
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import (
    Deferred,
    Dictionary,
    InvalidToken,
    Ref,
    Stream,
    Value,
    non_negative_int,
)

# The keys that can affect the count. Real files repeat other keys, which is harmless.
KEYS_READ: Final = frozenset(
    {"Root", "Prev", "XRefStm", "Encrypt", "Size", "Index", "W"}
    | {"Type", "Pages", "Kids", "Count", "Parent"}
    | {"Length", "Filter", "DecodeParms", "N", "First"}
    | {"Predictor", "Columns", "Colors", "BitsPerComponent"}
    | {"V", "R", "O", "OE", "U", "UE", "P", "EncryptMetadata", "CF", "StmF", "CFM"}
)
# Looking a name up is faster than decoding it.
_COMMON_NAMES: Final = {
    name.encode(): name
    for name in KEYS_READ
    | {"ID", "Info", "MediaBox", "Metadata", "Catalog", "Page", "XRef", "ObjStm", "FlateDecode"}
}
# This makes a `Ref` in half the time that its constructor takes.
_new_tuple: Final = tuple.__new__

# The commonest nested values, such as boxes and the trailer's /ID, end within one match.
_FLAT: Final = (
    rf"\[{PLAIN}{{0,256}}+\]|<<{PLAIN}{{0,256}}+>>|{HEX_STRING}"
    rf"|\[{SPACE}?{HEX_STRING}{SPACE}?{HEX_STRING}{SPACE}?\]"
)
# Each kind of token fills its own groups. An opener is only looked at, so that what comes after it
# is never taken for the end of the container that holds it.
_TOKEN: Final = (
    rf"(?:/(?P<name>{REGULAR}*+)"
    rf"|(?P<natural>{BARE_DIGITS})(?:{GAP}(?P<generation>{BARE_DIGITS}){GAP}R|)(?!{REGULAR})"
    rf"|(?P<flat>{_FLAT})"
    r"|(?=(?P<opener><<|\[|\())"
    rf"|(?!endobj|stream)(?P<word>{REGULAR}++))"
)
# These three always match, and have the same groups: a key, those of a token, and a closer.
# Starting a match is half of its cost, so a bracket is matched with the member beside it.
_SCALAR: Final = pattern(rf"{WHITESPACE}()(?:{_TOKEN}|)()")
_ITEM: Final = pattern(rf"{WHITESPACE}()(?:{_TOKEN}{SPACE}*+|)(\]|)")
_ENTRY: Final = pattern(rf"{WHITESPACE}(?:/({REGULAR}*+){WHITESPACE}{_TOKEN}{SPACE}*+|)(>>|)")
_FIRST_ENTRY: Final = pattern(rf"{WHITESPACE}<<{_ENTRY.pattern.decode()}")
_ARRAY_START: Final = pattern(rf"{WHITESPACE}\[")
_EXPECTED: Final = {_SCALAR: "a value", _ITEM: "a value or ]", _ENTRY: "a key and its value, or >>"}
_NUMBER: Final = pattern(rf"(?P<integer>[+-]{DIGITS})|[+-]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)")
# Such as /W, /Index and most boxes.
_NATURALS: Final = pattern(
    rf"([ \r\n]*+{BARE_DIGITS}(?:[ \r\n]++{BARE_DIGITS}){{0,255}}+)[ \r\n]*+\]"
)
_CONSTANTS: Final = {b"true": True, b"false": False, b"null": None}

_NAME_ESCAPE: Final = re.compile(r"#([0-9A-Fa-f]{2})")
_STRING_ESCAPE: Final = pattern(r"\\(?:(?P<octal>[0-7]{1,3})|\r\n?|\n|(?P<char>.))|(?P<eol>\r\n?)")
_ESCAPED: Final = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"f": b"\f"}

# A digit and what follows it are one token (7.2.3): `0obj` is no header, and an offset that is
# one too high does not read object 12 as object 2.
_OBJECT_START: Final = pattern(
    rf"{WHITESPACE}(?<![0-9])({BARE_DIGITS}){GAP}({BARE_DIGITS}){GAP}obj"
)
# If `endobj` is missing, the next object or xref table ends the object unambiguously.
_OBJECT_END: Final = pattern(
    rf"{WHITESPACE}(?:endobj|(?P<stream>stream)[ \t]*+(?:\r\n?|\n)"
    rf"|{DIGITS}{SPACE}++{DIGITS}{SPACE}++obj|xref)"
)
_STREAM_END: Final = pattern(rf"{SPACE}*+endstream")


def parse_value(data: bytes, pos: int, budget: Budget) -> tuple[int, Value]:
    """The position after the value at `pos`, and the value."""
    end = pos + OBJECT_BYTES_MAX
    if token := _FIRST_ENTRY.match(data, pos, end):
        after, value = _parse(_ENTRY, token, data, end, budget)
    elif opener := _ARRAY_START.match(data, pos, end):
        after, value = _array(data, opener.end(), end, budget)
    else:
        after, value = _parse(_SCALAR, _SCALAR.match(data, pos, end), data, end, budget)
    if after == end:
        # Its last token may go on beyond what was looked at.
        raise unterminated(data, pos, end)
    budget.spend(1 + (after - pos) // SCANNED_BYTES_PER_STEP)
    return after, value


def expand(value: Value, budget: Budget) -> Value:
    """Parse a value if it was deferred."""
    if type(value) is not Deferred:
        return value
    data, start, end = value.data, value.start, value.end
    budget.spend(STEPS_PER_ITEM + (end - start) // SCANNED_BYTES_PER_STEP)
    opener, limit = data[start : start + 2], end + OBJECT_BYTES_MAX
    if opener[:1] == b"[":
        return _array(data, start + 1, limit, budget)[1]
    if opener == b"<<":
        return _parse(_ENTRY, _FIRST_ENTRY.match(data, start, limit), data, limit, budget)[1]
    budget.spend(end - start)  # any byte of a string may be an escape
    if opener[:1] == b"<":
        return _hex_string(data[start + 1 : end - 1])
    return _STRING_ESCAPE.sub(_unescape_string, data[start + 1 : end - 1])


def parse_object_header(data: bytes, pos: int, budget: Budget) -> tuple[int, int, int] | None:
    """If `12 0 obj` is at `pos` (7.3.10): the position after it, the number and the generation."""
    header = match_at(_OBJECT_START, data, pos, budget)
    return (header.end(), int(header[1]), int(header[2])) if header else None


def parse_object_body(data: bytes, pos: int, budget: Budget) -> Value:
    """The value that follows an object's header."""
    pos, value = parse_value(data, pos, budget)
    after = match_at(_OBJECT_END, data, pos, budget)
    if not after:
        raise Refusal(Reason.MALFORMED, "expected endobj", offset=pos)
    if not after.lastgroup:
        return value
    if not isinstance(value, dict):
        raise Refusal(Reason.MALFORMED, "a stream has no dictionary", offset=pos)
    return Stream(value, after.end())


def stream_data(data: bytes, start: int, length: Value, budget: Budget) -> bytes:
    """A stream's bytes as stored. Readers that search for `endstream` must find the same ones."""
    end = start + non_negative_int(length, "/Length")
    if not match_at(_STREAM_END, data, end, budget):
        raise Refusal(Reason.MALFORMED, "/Length does not end at endstream", offset=start)
    budget.spend((end - start) // SCANNED_BYTES_PER_STEP)
    return data[start:end]


def _parse(
    member: re.Pattern[bytes], token: re.Match[bytes] | None, data: bytes, end: int, budget: Budget
) -> tuple[int, Value]:
    """A dictionary (`_ENTRY`), an array (`_ITEM`) or one value (`_SCALAR`), from its first match.

    A third of a count's time goes here, so the commonest tokens cost no call of a function.
    """
    entries: Dictionary = {}
    items: list[Value] = []
    value: Value
    while True:
        assert token, "a member's pattern also matches the empty string"
        raw_key, name, natural, generation, flat, opener, word, closer = token.groups()
        pos = token.end()
        if generation:
            value = _new_tuple(Ref, (int(natural), int(generation)))
        elif natural:
            value = int(natural)
        elif name is not None:
            value = _COMMON_NAMES.get(name) or _name(name, budget)
        elif flat:
            value = Deferred(data, token.start("flat"), token.end("flat"))
        elif word:
            value = _word(word)
        elif opener:
            value = Deferred(data, pos, skip_value(data, pos, end, budget, opener))
            pos = value.end
        elif closer:
            break
        else:
            raise _expected(_EXPECTED[member], data, pos, end)
        budget.steps -= STEPS_PER_ITEM
        if budget.steps < 0:
            raise out_of_steps()

        if member is _ENTRY:
            key = _COMMON_NAMES.get(raw_key) or _name(raw_key, budget)
            if key in entries and key in KEYS_READ and not _same(entries[key], value, budget):
                # Readers disagree on which duplicate wins, so no count would be safe to bill.
                raise Refusal(Reason.MALFORMED, f"key /{key} repeats", offset=token.start(1) - 1)
            entries[key] = value
        elif member is _ITEM:
            items.append(value)
        else:
            return pos, expand(value, budget)
        if closer:
            break
        token = member.match(data, pos, end)
    return pos, entries if member is _ENTRY else items


def _word(word: bytes) -> Value:
    if number := _NUMBER.fullmatch(word):
        return int(word) if number["integer"] else float(word)
    return _CONSTANTS[word] if word in _CONSTANTS else InvalidToken()


def _array(data: bytes, pos: int, end: int, budget: Budget) -> tuple[int, Value]:
    if naturals := _NATURALS.match(data, pos, end):
        words = naturals[1].split()
        budget.spend(STEPS_PER_ITEM * len(words))
        return naturals.end(), list(map(int, words))
    return _parse(_ITEM, _ITEM.match(data, pos, end), data, end, budget)


def _same(one: Value, other: Value, budget: Budget) -> bool:
    """PDF equality, which is stricter than Python's: 1, 1.0 and true are all different."""
    pairs = [(one, other)]
    while pairs:
        one, other = pairs.pop()
        one, other = expand(one, budget), expand(other, budget)
        if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
            pairs += zip(one, other, strict=True)
        elif isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            pairs += [(one[key], other[key]) for key in one]
        elif type(one) is not type(other) or one != other:
            return False
    return True


def _name(raw: bytes, budget: Budget) -> str:
    """7.3.5: `/C#6funt` is `/Count`."""
    name = raw.decode("latin-1")
    if "#" not in name:
        return name
    budget.spend(STEPS_PER_ITEM * name.count("#"))
    return _NAME_ESCAPE.sub(lambda code: chr(int(code[1], 16)), name)


def _hex_string(text: bytes) -> bytes | InvalidToken:
    """7.3.4.3: white space is ignored, and a missing last digit is zero."""
    digits = text.translate(None, b"\0\t\n\f\r ").decode("latin-1")
    try:
        return bytes.fromhex(digits + "0" * (len(digits) % 2))
    except ValueError:
        return InvalidToken()


def _unescape_string(escape: re.Match[bytes]) -> bytes:
    """7.3.4.2."""
    if escape["octal"]:
        return bytes([int(escape["octal"], 8) % 256])
    if escape["char"]:
        return _ESCAPED.get(escape["char"], escape["char"])
    return b"\n" if escape["eol"] else b""


def _expected(what: str, data: bytes, pos: int, end: int) -> Refusal:
    if pos >= min(end, len(data)):
        return unterminated(data, pos, end)
    return Refusal(Reason.MALFORMED, f"expected {what}", offset=pos)
