"""How each amount on a page relates to the others. This holds in any language."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.layout.neighbours import RANKS, Floats, Indexes

# Sums are sought among this many distinct amounts from the foot of the page, where totals stand.
SUMMANDS_MAX: Final = 60
# Cash is rounded by at most this many cents.
ROUNDING_CENTS_MAX: Final = 5


def describe_amounts(
    amounts: Floats, is_money: NDArray[np.bool_], boxes: Floats, neighbours: Indexes
) -> Floats:
    """`amounts` has NaN for a node that is no number."""
    signed = np.nan_to_num(amounts).clip(-1e12, 1e12)
    cents = np.rint(100 * abs(signed)).astype(np.int64)
    money = np.where(is_money, cents, 0)
    distinct = np.array(list(dict.fromkeys(money[money > 0][::-1]))[:SUMMANDS_MAX], np.int64)
    first, second = (distinct[side] for side in np.triu_indices(len(distinct), 1))
    is_sum = np.isin(first + second, distinct)
    larger = (distinct > cents[:, None]).sum(1)
    gaps = abs(distinct - cents[:, None])
    relations = [
        np.isin(cents, first + second),
        np.isin(cents, np.maximum(first, second)[is_sum]),
        np.isin(cents, np.minimum(first, second)[is_sum]),
        ((gaps > 0) & (gaps <= ROUNDING_CENTS_MAX)).any(1),
        *(larger == rank for rank in range(3)),
        *(cents % unit == 0 for unit in (5, 100, 1000)),
        cents == 100,
        signed < 0,
        (cents / max(money.max(), 1)).clip(0, 2),
        _is_column_sum(np.rint(100 * signed) * is_money, boxes),
        _is_product(cents, neighbours),
    ]
    return np.column_stack([np.transpose(relations) * (cents > 0)[:, None], amounts == 0])


def _is_column_sum(cents: Floats, boxes: Floats) -> NDArray[np.bool_]:
    """Whether it is the sum of two or more amounts that stand directly above it."""
    is_sum = np.zeros(len(cents), np.bool_)
    nodes = np.flatnonzero(cents)
    for index, node in enumerate(nodes):
        above = nodes[max(0, index - 3 * SUMMANDS_MAX) : index][::-1]
        is_stacked = (boxes[above, 0] < boxes[node, 2]) & (boxes[node, 0] < boxes[above, 2])
        is_sum[node] = (cents[above[is_stacked]].cumsum()[1:] == cents[node]).any()
    return is_sum


def _is_product(cents: Indexes, neighbours: Indexes) -> NDArray[np.bool_]:
    """Whether it is the product of two numbers to its left."""
    left = np.append(cents, 0)[neighbours[:, : len(RANKS[0])]] / 10
    products = left * np.roll(left, 1, axis=1)
    return np.asarray((abs(products - cents[:, None]) < 1).any(1))
