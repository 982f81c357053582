"""Follows an item table's columns down from its first row.

The tagger sees only a few rows around each cell. Far from both the header and the sums, it may
shift by a column, or take the table for a report's.
"""

from collections.abc import Sequence
from decimal import Decimal
from typing import Final

import numpy as np

from pagemeter.engine.layout.neighbours import Floats
from pagemeter.extraction.invoices.segments import Segment, Shape
from pagemeter.extraction.invoices.tagger import Tag
from pagemeter.extraction.printed import parse_amount

CENT: Final = Decimal("0.01")
# It leaves the sum of the items free to take a row out again.
ROW_PROBABILITY: Final = 0.9
# No item's row has more segments.
ROW_SEGMENTS_MAX: Final = 20

_COLUMNS: Final = (Tag.QUANTITY, Tag.UNIT_PRICE, Tag.AMOUNT, Tag.DESCRIPTION)


def complete_rows(segments: Sequence[Segment], probabilities: Floats) -> Floats:
    """A row is an item if its quantity and price give its amount. `segments` run from the top."""
    sure = probabilities > 0.5
    if not sure[:, _COLUMNS].any(0).all():
        return probabilities
    columns = {tag: segments[int(sure[:, tag].argmax())].box for tag in _COLUMNS}
    completed = probabilities.copy()
    is_free = np.delete(sure, (Tag.OTHER, *_COLUMNS), axis=1).sum(1) == 0
    for node in range(sure[:, Tag.AMOUNT].argmax(), len(segments)):
        amount = segments[node]
        if amount.shape is not Shape.AMOUNT or amount.box.shared_width(columns[Tag.AMOUNT]) <= 0:
            continue
        row = [n for n in _row(segments, node) if is_free[n]]
        cells = {
            tag: [n for n in row if segments[n].box.shared_width(box) > 0]
            for tag, box in columns.items()
        }
        phrases = {segments[n].phrase for n in cells.pop(Tag.DESCRIPTION)}
        numbers = [n for found in cells.values() for n in found[:1]]
        if len(set(numbers)) == len(cells) and _is_product([segments[n] for n in numbers]):
            texts = [n for n in row if segments[n].phrase in phrases and n not in numbers]
            tags = dict(zip(numbers, cells, strict=True))
            if not sure[row, Tag.DESCRIPTION].any():
                tags |= dict.fromkeys(texts, Tag.DESCRIPTION)
            for n, tag in tags.items():
                if not sure[n, tag]:
                    completed[n] = ROW_PROBABILITY * (np.arange(len(Tag)) == tag)
    return completed


def _row(segments: Sequence[Segment], node: int) -> list[int]:
    box = segments[node].box
    near = range(max(0, node - ROW_SEGMENTS_MAX), min(node + ROW_SEGMENTS_MAX, len(segments)))
    return [n for n in near if abs(segments[n].box.y - box.y) < box.height / 3]


def _is_product(cells: Sequence[Segment]) -> bool:
    quantity, price, amount = (parse_amount(cell.text) for cell in cells)
    return bool(quantity and price and amount and abs(quantity * price - amount) <= CENT)
