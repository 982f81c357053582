"""A page as the layout network sees it: segments as nodes, with features for each and for pairs.

Distances are in ems of the page's usual text, so the size of the paper or the scan does not count.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from pagemeter.engine.layout.graphics import Graphics
from pagemeter.engine.layout.neighbours import (
    FAR,
    RIGHT_OVERHANG,
    WINDOW,
    Floats,
    Indexes,
    find_neighbours,
)
from pagemeter.engine.layout.segments import Segment
from pagemeter.engine.layout.text_features import describe_text

# Stands for the value of a segment that is no small integer.
_NO_VALUE: Final = -9
_NUMBER: Final = re.compile(r"[-$€£]? ?\d[\d.,]*%?")


class Traits(NamedTuple):
    """What the features of a pair are made from. Each has a number for every node."""

    left: Floats
    top: Floats
    right: Floats
    bottom: Floats
    log_size: Floats
    weight: Floats
    italic: Floats
    monospace: Floats
    first_word: Floats
    room: Floats
    """How much further right the lines around it reach."""
    rule_above: Floats
    rule_below: Floats
    rule_left: Floats
    rule_right: Floats
    order: Floats
    value: Floats
    shade: Floats


def split_segments(phrases: Sequence[Segment], graphics: Graphics) -> list[Segment]:
    """The nodes, in the order of their phrases."""
    left, top, right, bottom = np.reshape(graphics.vertical, (-1, 4)).T
    xs, nodes = (left + right) / 2, []
    for phrase in phrases:
        if len(phrase.tokens) == 1 or phrase.is_turned:
            nodes.append(phrase)
        else:
            nodes += phrase.split(sorted(xs[(top < phrase.box.y) & (phrase.box.y < bottom)]))
    return nodes


@dataclass(frozen=True)
class Graph:
    features: Floats
    neighbours: Indexes
    """Some of each node's nearest in each direction. -1 stands for none."""
    traits: Floats
    """A row for each node, with the columns of `Traits`."""
    is_number: NDArray[np.bool_]

    @classmethod
    def of(cls, nodes: Sequence[Segment], order: Sequence[int], graphics: Graphics) -> Self:
        """`nodes` run from the top. `order` is each one's place in its PDF's content."""
        lengths = [len(node.text) for node in nodes]
        sizes = np.array([node.size for node in nodes]).clip(1e-3)
        em = float(np.quantile(sizes, 0.5, weights=np.sqrt(lengths), method="inverted_cdf"))
        boxes = (np.array([node.box for node in nodes]) / em).astype(np.float32)
        neighbours, alignments = find_neighbours(boxes)
        rules, page = _surroundings(boxes, graphics, em), np.array(graphics.page) / em
        styles = np.array([_style(node, graphics) for node in nodes])
        has_font, (weight, italic, monospace, _, shade) = styles[:, 0] > 0, styles.T[1:6]
        if not has_font.all():  # A scan's strokes are known only against each other.
            weight[~has_font] = (3 * (weight[~has_font] - np.median(weight[~has_font]))).clip(-2, 2)
        log_size = np.log(sizes / em)
        first_word = np.array([node.tokens[0].box.width for node in nodes]) / em
        width = boxes[:, 2] - boxes[:, 0]
        corners = (boxes.reshape(-1, 2, 2) - page[:2]) / (page[2:] - page[:2])
        margins = np.hstack(
            [boxes[:, :2] - boxes[:, :2].min(0), boxes[:, 2:].max(0) - boxes[:, 2:]]
        )
        usual = [*np.average(styles[:, 1:4], 0, lengths), math.log(len(nodes)) / 5]
        features = np.column_stack(
            [
                [describe_text(node.text) for node in nodes],
                styles,
                (3 * log_size).clip(-4, 4),
                (width / sizes * em / lengths).clip(0, 3),
                squash(np.column_stack([width, first_word, margins, alignments, rules])),
                corners.reshape(-1, 4),
                np.tile([*usual, *squash(page[2:] - page[:2])], (len(nodes), 1)),
            ]
        )
        values = [int(n.text) if re.fullmatch(r"\d{1,5}", n.text) else _NO_VALUE for n in nodes]
        traits = np.column_stack(
            [
                *(boxes, log_size, weight, italic, monospace, first_word),
                *(alignments[:, RIGHT_OVERHANG], rules[:, :4]),
                *(np.where(has_font, order, np.nan), values, 4 * shade),
            ]
        )
        is_number = np.array([bool(_NUMBER.fullmatch(node.text)) for node in nodes])
        return cls(features.astype(np.float32), neighbours, traits.astype(np.float32), is_number)

    def have_rule_between(self, first: Indexes, second: Indexes) -> NDArray[np.bool_]:
        """Whether each of two nodes has a vertical rule on its way to the other."""
        nodes = Traits(*self.traits.T)
        x = (nodes.left + nodes.right) / 2
        left, right = np.where(x[first] < x[second], [first, second], [second, first])
        reach = np.maximum(nodes.rule_right[left], nodes.rule_left[right])
        return np.asarray(reach < np.minimum(x[right] - x[left], FAR))

    def are_numbers_on_two_lines(self, first: Indexes, second: Indexes) -> NDArray[np.bool_]:
        """A number does not wrap, so such a pair would be run together in one row."""
        nodes, pairs = Traits(*self.traits.T), np.array([first, second])
        is_apart = nodes.top[pairs].max(axis=0) > nodes.bottom[pairs].min(axis=0)
        return np.asarray(is_apart & self.is_number[pairs].all(axis=0))


def pair_features(traits: Floats, first: Indexes, second: Indexes) -> Floats:
    a, b = (Traits(*np.ascontiguousarray(traits[nodes].T)) for nodes in (first, second))
    shifts = [b.left - a.left, b.top - a.top, b.right - a.right, b.bottom - a.bottom]
    dx, dy = (shifts[0] + shifts[2]) / 2, (shifts[1] + shifts[3]) / 2
    gap_x = np.maximum(b.left - a.right, a.left - b.right)
    gap_y = np.maximum(b.top - a.bottom, a.top - b.bottom)
    narrower = np.minimum(a.right - a.left, b.right - b.left) + 0.01
    is_down, is_right = dy > 0, dx > 0
    # A line was wrapped if the next one's first word would not have fitted on it.
    spare = np.where(is_down, a.room - b.first_word, b.room - a.first_word)
    steps = np.nan_to_num(b.order - a.order)
    features = [
        *squash(np.array([*shifts, dx, dy, gap_x, gap_y, spare, steps])),
        *(np.exp(-4 * abs(shift)) for shift in (shifts[0], shifts[2], dx, dy)),
        (-gap_x / narrower).clip(0, 1),
        gap_y.clip(-1, 2),
        gap_x.clip(-1, 3),
        (6 * (b.log_size - a.log_size)).clip(-2, 2),
        *(b.weight - a.weight, b.italic - a.italic, b.monospace - a.monospace, b.shade - a.shade),
        np.where(is_down, a.rule_below, a.rule_above) < abs(dy),
        np.where(is_down, b.rule_above, b.rule_below) < abs(dy),
        np.where(is_right, a.rule_right, a.rule_left) < abs(dx),
        np.where(is_right, b.rule_left, b.rule_right) < abs(dx),
        abs(dy - b.rule_above + a.rule_above) < 0.3,
        abs(dx - b.rule_left + a.rule_left) < 0.3,
        steps == 1,
        steps == -1,
        abs(b.value - a.value) == 1,
    ]
    return np.array(features, np.float32).T


def squash(distances: Floats) -> Floats:
    """Keeps a tenth of an em distinct, and a hundred within reach."""
    # This is half of arcsinh, which NumPy computes several times more slowly.
    doubled = 2 * abs(distances)
    return np.asarray(np.copysign(np.log(doubled + np.sqrt(doubled**2 + 1)) / 2, distances))


def _style(node: Segment, graphics: Graphics) -> tuple[float, ...]:
    """Its type, its background, and whether something such as a bullet is drawn before it."""
    box, first = node.box, node.tokens[0]
    inside = graphics.crop(box)
    shade, spread = (value.item() for value in cv2.meanStdDev(inside)) if inside.size else (255, 0)
    common = 1 - shade / 255, graphics.has_mark_before(box), node.is_turned, first.starts_phrase
    if not first.word.font:
        # Thick strokes have fewer edges for their ink, whatever their contrast.
        edges = cv2.norm(inside[:, 1:], inside[:, :-1]) if inside.size > len(inside) else 0
        weight = math.log((spread * math.sqrt(inside.size) + 1) / (edges + 1))
        return 0, weight, 0, 0, 0, *common
    fonts = [token.word.font or first.word.font for token in node.tokens]
    shares = map(sum, zip(*((f.is_bold, f.is_italic, f.is_monospace) for f in fonts), strict=True))
    return 1, *(share / len(fonts) for share in shares), fonts[0].is_bold, *common


def _surroundings(boxes: Floats, graphics: Graphics, em: float) -> Floats:
    """The distances to the nearest rules, how far those extend, and the nearest drawing."""
    horizontal, vertical, drawings = (
        np.vstack([np.reshape(kind, (-1, 4)) / em, [[1e4] * 4]]).astype(np.float32)
        for kind in (graphics.horizontal, graphics.vertical, graphics.drawings)
    )
    transposed = [1, 0, 3, 2]
    parts = []
    for some in np.split(boxes, range(WINDOW, len(boxes), WINDOW)):
        rules = [
            *_nearest_rules(some, horizontal),
            *_nearest_rules(some[:, transposed], vertical[:, transposed]),
        ]
        gaps = np.maximum(drawings[:, :2] - some[:, None, 2:], some[:, None, :2] - drawings[:, 2:])
        distances = gaps.max(axis=2)
        nearest = drawings[distances.argmin(axis=1)]
        drawing = distances.min(axis=1), *(nearest[:, 2:] - nearest[:, :2]).T
        parts.append(np.column_stack([*np.concatenate(np.swapaxes(rules, 0, 1)), *drawing]))
    return np.asarray(np.vstack(parts).clip(-FAR, FAR))


def _nearest_rules(boxes: Floats, rules: Floats) -> Iterator[list[Floats]]:
    """Above, and then below: the distance from the middle, and the overhang at each end."""
    left, top, right, bottom = boxes.T
    x, rows = (left + right)[:, np.newaxis] / 2, np.arange(len(boxes))
    dy = (rules[:, 1] + rules[:, 3] - (top + bottom)[:, np.newaxis]) / 2
    spans = (rules[:, 0] < x) & (x < rules[:, 2])
    for sign in (-1, 1):
        distances = np.where(spans & (sign * dy > 0), sign * dy, FAR)
        nearest = distances.argmin(axis=1)
        distance = distances[rows, nearest]
        is_found = distance < FAR
        yield [
            distance,
            (left - rules[nearest, 0]) * is_found,
            (rules[nearest, 2] - right) * is_found,
        ]
