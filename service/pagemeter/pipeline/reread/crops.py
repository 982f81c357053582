"""Cuts regions out of a page as a viewer shows it. Only pixels ever reach a model."""

from dataclasses import dataclass
from typing import Final

from pagemeter.pipeline.reread import limits
from pagemeter.pipeline.reread.regions import Region, length_of

# Room for a model's tags. For each line height of print, English takes half a token, and a script
# that is spelled in bytes about four. A formula's symbol takes several, with its braces.
TOKENS_BASE: Final = 48
TOKENS_PER_LINE_HEIGHT: Final = 6
TOKENS_PER_FORMULA_MARK: Final = 10


@dataclass(frozen=True, repr=False)
class Picture:
    png: bytes
    patches: int


@dataclass(frozen=True)
class Crop:
    pictures: tuple[Picture, ...]
    """One for each reading, at different scales."""
    marks: int
    """Its separate marks of ink."""
    tokens_max: int
    """For each answer."""


def answer_tokens_max(region: Region, marks: int) -> int:
    if region.task == "formula":
        tokens = TOKENS_PER_FORMULA_MARK * marks
    else:
        tokens = round(TOKENS_PER_LINE_HEIGHT * length_of(region.words))
    return min(TOKENS_BASE + tokens, limits.OUTPUT_TOKENS_MAX // limits.READINGS_MAX)
