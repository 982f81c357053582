"""The values that a PDF is made of (7.3). A name is a `str`, a string is `bytes`."""

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from pdfcount._limits import OBJECT_NUMBER_MAX
from pdfcount._refusal import Reason, Refusal


class Ref(NamedTuple):
    """An indirect reference (7.3.10)."""

    number: int
    generation: int


@dataclass(slots=True, eq=False, repr=False)
class Deferred:
    """A string, array or dictionary that has been stepped over, and is parsed only if wanted."""

    data: bytes
    start: int
    end: int


@dataclass(slots=True, eq=False)
class InvalidToken:
    """A token that is not a valid value, such as `1.2.3`. It fails every type check."""


@dataclass(slots=True)
class Stream:
    """A stream's dictionary, and the offset at which its data begins (7.3.8)."""

    entries: "Dictionary"
    start: int


Dictionary: TypeAlias = "dict[str, Value]"
Value: TypeAlias = (
    "bool | int | float | str | bytes | list[Value] | Dictionary"
    " | Ref | Deferred | InvalidToken | Stream | None"
)


def non_negative_int(value: Value, what: str) -> int:
    """The value, if it is an integer from zero up. A real or a boolean is not."""
    if type(value) is not int or value < 0:
        raise Refusal(Reason.MALFORMED, f"{what} is not a whole number")
    return value


def check_object_number(number: int) -> None:
    if number > OBJECT_NUMBER_MAX:
        raise Refusal(Reason.MALFORMED, f"an object number is over {OBJECT_NUMBER_MAX}")
