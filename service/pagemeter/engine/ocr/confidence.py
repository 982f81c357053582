"""The one scale on which the engine judges a recognizer's confidence."""

from enum import Enum


class Confidence(float, Enum):
    NOISE = 0.5
    """Below this are mostly specks, rules and pictures."""
    WORN = 0.6
    """Worn print in a known script stays above this."""
    GUESS = 0.7
    """No word of a line that otherwise reads well falls below this."""
    PLAUSIBLE = 0.8
    """Below this, a line may have been read in the wrong direction."""
    RELIABLE = 0.85
    """The lines of a poor scan stay above this."""
    LIKELY = 0.9
    """A speck or a stray stroke passes for a character, but with less."""
    SURE = 0.95
    """Guesses at an unknown script stay below this, unless its letters look Latin."""
    CERTAIN = 0.97
    """No line reads this well upside down."""
    FLAWLESS = 0.99
    """Clear Latin print reaches this, and a look-alike of another script seldom does."""
