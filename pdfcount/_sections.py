"""What xref tables and xref streams have in common: entries, grouped into subsections."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Final, Protocol, TypeAlias

from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Dictionary, check_object_number


@dataclass(slots=True)
class InFile:
    offset: int
    generation: int


@dataclass(slots=True)
class InObjectStream:
    stream_number: int
    index: int


@dataclass(slots=True)
class Free:
    pass


Entry: TypeAlias = InFile | InObjectStream | Free

# The first object's number, and the position of each object's entry from that one on.
Subsection: TypeAlias = tuple[int, Sequence[int]]
_FIRST: Final = itemgetter(0)


class Section(Protocol):
    trailer: Dictionary

    def find(self, number: int) -> Entry | None:
        """The object's entry, or None if this section does not mention it."""


class Subsections:
    """Finds an entry by bisection, among subsections that may be unordered or overlap."""

    __slots__ = ("_firsts", "_reaches", "end")

    def __init__(self, subsections: list[Subsection]) -> None:
        self._firsts: list[int] = []
        # For each index of `_firsts`, among the subsections up to it: the one that ends last, its
        # end, and the second-highest end. A number below that is listed in two subsections.
        self._reaches: list[tuple[Subsection, int, int]] = []
        farthest: Subsection = (0, ())
        first = farthest_end = runner_up_end = 0
        for subsection in sorted(subsections, key=_FIRST) if len(subsections) > 1 else subsections:
            first, positions = subsection
            end = first + len(positions)
            if end > farthest_end:
                farthest, farthest_end, runner_up_end = subsection, end, farthest_end
            elif end > runner_up_end:
                runner_up_end = end
            self._firsts.append(first)
            self._reaches.append((farthest, farthest_end, runner_up_end))
        check_object_number(first)
        self.end = farthest_end
        """One more than the highest object number that is listed."""

    def position(self, number: int) -> int | None:
        started = bisect_right(self._firsts, number)
        if not started:
            return None
        (first, positions), end, runner_up_end = self._reaches[started - 1]
        if number < runner_up_end:
            # Some readers keep the first entry, and some the last.
            raise Refusal(Reason.MALFORMED, "listed twice in one xref section", number=number)
        return positions[number - first] if number < end else None
