"""Measures of extracted fields against their truth. Each is in percent, and more is better."""

from collections import Counter
from decimal import Decimal

from rapidfuzz import fuzz

from benchmarks.accuracy.measures import letters, percent

# OCR may misread a letter or two of a name that is otherwise right.
NAME_SIMILARITY_MIN = 85


def score(values, truth):
    """A null is neither right nor wrong."""
    given = {name: values[name] for name in truth if values.get(name) is not None}
    right = {name for name, value in given.items() if _is_right(name, value, truth[name])}
    return {
        "fields right": percent(name in right for name in truth),
        "fields not wrong": percent(name in right or name not in given for name in truth),
    }


def item_amounts(values, truth):
    """The true items whose amount is that of an extracted item. The truth has no signs."""
    found = Counter(abs(Decimal(item["amount"])) for item in values.get("items", []))
    true = Counter(Decimal(amount) for _, amount in truth)
    return 100 * (found & true).total() / true.total()


def _is_right(name, value, true):
    if name == "total":
        return Decimal(value) == Decimal(true)
    similarity = fuzz.ratio(letters(value), letters(true))
    return similarity >= (NAME_SIMILARITY_MIN if name == "vendor" else 100)
