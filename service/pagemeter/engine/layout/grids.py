"""Turns the network's votes on pairs into the cells, rows and columns of a table or a form."""

from itertools import pairwise, product
from statistics import median
from typing import Final

import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.layout.clustering import members
from pagemeter.engine.layout.neighbours import Floats, Indexes
from pagemeter.engine.layout.network import Flag, Relation
from pagemeter.engine.layout.prediction import Prediction
from pagemeter.engine.layout.state import GridCell

# A spanning cell is compared with this many rows or columns on each side of it.
SPAN_REACH: Final = 40
# The nearest cells of a row or a column speak for it.
VOTERS: Final = 3
# A header that may span is put to the vote, since a span that is missed leaves a column unnamed.
HEADER_SPAN_BIAS: Final = 4


def build_grid(nodes: Indexes, boxes: Floats, prediction: Prediction) -> list[GridCell]:
    """Row by row. No two cells share a place."""
    edges = prediction.edges_from(nodes)
    first, second = ends = np.array([prediction.first[edges], prediction.second[edges]])
    spans = prediction.nodes[ends][..., [Flag.SPANS_ROWS, Flag.SPANS_COLUMNS]].max(axis=(0, 2)) > 0
    ys, heights = (boxes[:, 1] + boxes[:, 3]) / 2, boxes[:, 3] - boxes[:, 1]
    is_level = abs(ys[first] - ys[second]) < heights[first] / 2
    # A plain cell's lines are joined by sharing a row and a column, on which more edges vote.
    singly = np.arange(len(nodes))
    parts = prediction.group(nodes, singly, Relation.SAME_UNIT, edges[is_level | spans])
    cells = [nodes[indexes] for indexes in members(parts)]
    x, y = (boxes[nodes, :2] + boxes[nodes, 2:]).T / 2
    rows = _Axis(nodes, parts, (y, x), Relation.SAME_ROW, prediction)
    columns = _Axis(nodes, parts, (x, y), Relation.SAME_COLUMN, prediction)
    ranges = rows.ranges(Flag.SPANS_ROWS), columns.ranges(Flag.SPANS_COLUMNS)
    return _without_overlaps(list(map(GridCell, (cell.tolist() for cell in cells), *ranges)))


class _Axis:
    """Finds the lanes: rows or columns."""

    def __init__(
        self,
        nodes: Indexes,
        parts: Indexes,
        centers: tuple[Floats, Floats],
        relation: Relation,
        prediction: Prediction,
    ) -> None:
        """`parts` has each node's cell, and `centers` its place across the lanes and along them."""
        self._nodes, self._parts = nodes, parts
        self._relation, self._prediction = relation, prediction
        self._across, self._along = map(self._mean, centers)
        self._heads = nodes[np.unique(parts, return_index=True)[1]]

    def ranges(self, spans: Flag) -> list[range]:
        logits, is_header = self._prediction.nodes[self._nodes][:, [spans, Flag.IS_HEADER]].T
        is_spanning = self._mean(logits + HEADER_SPAN_BIAS * (is_header > 0)) > 0
        is_spanning &= ~is_spanning.all()
        lanes = self._join_neighbours(self._cluster(~is_spanning))
        ranges = {cell: range(n, n + 1) for n, lane in enumerate(lanes) for cell in lane.tolist()}
        places = np.array([self._place(lane) for lane in lanes])
        for cell in np.flatnonzero(is_spanning).tolist():
            ranges[cell] = self._span(cell, lanes, places)
        return [ranges[cell] for cell in range(len(self._heads))]

    def _mean(self, values: Floats) -> Floats:
        """Over each cell's nodes."""
        return np.asarray(np.bincount(self._parts, values) / np.bincount(self._parts))

    def _place(self, lane: Indexes) -> float:
        return float(median(self._across[lane].tolist()))

    def _cluster(self, is_plain: NDArray[np.bool_]) -> list[Indexes]:
        plain, is_kept = np.flatnonzero(is_plain), is_plain[self._parts]
        numbers = np.searchsorted(plain, self._parts[is_kept])
        groups = self._prediction.group(self._nodes[is_kept], numbers, self._relation)
        return sorted((plain[indexes] for indexes in members(groups)), key=self._place)

    def _join_neighbours(self, lanes: list[Indexes]) -> list[Indexes]:
        """Two parts of a sparse lane may have no edge between them."""
        by_size = (sorted(pair, key=len) for pair in pairwise(lanes))
        pairs = [(int(smaller[len(smaller) // 2]), larger) for smaller, larger in by_size]
        joined = lanes[:1]
        for lane, vote in zip(lanes[1:], self._votes(pairs), strict=True):
            if vote > 0:
                joined[-1] = np.concatenate([joined[-1], lane])
            else:
                joined.append(lane)
        return joined

    def _span(self, cell: int, lanes: list[Indexes], places: Floats) -> range:
        """The run of lanes with the highest sum of votes, among those that pass the cell."""
        home = int(abs(places - self._across[cell]).argmin())
        start = max(0, home - SPAN_REACH)
        votes = self._votes([(cell, lane) for lane in lanes[start : home + SPAN_REACH]])
        seed = max(
            range(max(0, home - start - 1), min(len(votes), home - start + 2)),
            key=votes.__getitem__,
        )
        before, after = (int(np.cumsum(side).argmax()) for side in (votes[seed::-1], votes[seed:]))
        return range(start + seed - before, start + seed + after + 1)

    def _votes(self, questions: list[tuple[int, Indexes]]) -> Floats:
        """For each, the mean logit that the cell lies in the lane."""
        if not questions:
            return np.zeros(0, np.float32)
        asked, voters = [], []
        for cell, lane in questions:
            distances = abs(self._along[lane] - self._along[cell])
            voters.append(np.resize(lane[np.argsort(distances)[:VOTERS]], VOTERS))
            asked += [cell] * VOTERS
        pairs = self._heads[asked], self._heads[np.concatenate(voters)]
        return np.asarray(
            self._prediction.relate(*pairs, self._relation).reshape(-1, VOTERS).mean(1)
        )


def _without_overlaps(cells: list[GridCell]) -> list[GridCell]:
    """A span stops at the cells around it. Cells that claim one place become one cell."""
    owners: dict[tuple[int, int], GridCell] = {}
    kept = []
    for cell in sorted(cells, key=lambda cell: len(cell.rows) * len(cell.columns)):
        free = [place for place in product(cell.rows, cell.columns) if place not in owners]
        if not free:
            owners[cell.rows.start, cell.columns.start].nodes += cell.nodes
            continue
        is_all_free = len(free) == len(cell.rows) * len(cell.columns)
        row, column = free[0 if is_all_free else len(free) // 2]
        taken = {c for c in cell.columns if (row, c) in owners}
        cell.columns = _free_run(cell.columns, column, taken)
        blocked = {r for r, c in product(cell.rows, cell.columns) if (r, c) in owners}
        cell.rows = _free_run(cell.rows, row, blocked)
        owners |= dict.fromkeys(product(cell.rows, cell.columns), cell)
        kept.append(cell)
    return sorted(kept, key=lambda cell: (cell.rows.start, cell.columns.start))


def _free_run(lanes: range, home: int, blocked: set[int]) -> range:
    start = max((lane + 1 for lane in blocked if lane < home), default=lanes.start)
    return range(start, min((lane for lane in blocked if lane > home), default=lanes.stop))
