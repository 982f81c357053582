"""Finds the columns of a table, from its vertical rules and the white space that its rows share."""

import re
from bisect import bisect, insort
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Final

import numpy as np

from pagemeter.datamodel.geometry import Box
from pagemeter.engine.layout.segments import Row, Segment, Token, text_size
from pagemeter.engine.layout.tables.grid import BULLET, is_number

# In ems. A space is a quarter to a third, and more only in justified or monospaced text.
CELL_GAP_MIN: Final = 0.65
NUMBER_GAP_MIN: Final = 0.42
# Monospaced text has wider digits, and a space as wide as a letter.
PROPORTIONAL_DIGIT_MAX: Final = 0.58
SPACE_LETTERS_MAX: Final = 1.3
# In ems. Accounts set the currency at the cell's left edge, and a bullet hangs by a tab stop.
CURRENCY_GAP_MAX: Final = 8
BULLET_GAP_MAX: Final = 3.5
SIGN_GAP_MAX: Final = 1.5
# A gap between words that lines up with a column's edge parts two cells if it is this wide.
ALIGNED_GAP_MIN: Final = 0.4
# Two rules this close, in ems, are a double rule.
RULE_DISTANCE_MIN: Final = 0.7
# A heading above the columns is expected to span them, so it counts for less.
HEADING_VOTE: Final = 0.4
# Between rules, a row with no gap is this much against an edge before numbers, or before words.
NUMERIC_ROW_VOTE: Final = 0.3
TEXT_ROW_VOTE: Final = 1.5

# These are set apart from the text that they belong to.
_PREFIX: Final = re.compile(r"[$€£¥(<>≤≥±☐☒]|R\$")
_SUFFIX: Final = re.compile(r"[%)*†‡€]+")
_LEADERS: Final = ("...", "…")


def split_into_cells(row: Row, vertical: Sequence[Box]) -> Row:
    """Regroups a row's words into runs that no rule or wide gap divides."""
    y = row[0].box.y
    xs = sorted(rule.x for rule in vertical if rule.top < y < rule.bottom)
    runs: list[list[Token]] = []
    for token in (token for segment in row for token in segment.tokens):
        if runs and not _is_break(runs[-1], token, xs):
            runs[-1].append(token)
        else:
            runs.append([token])
    return sorted(map(Segment, runs), key=lambda segment: segment.box.left)


def _is_break(run: list[Token], token: Token, rule_xs: list[float]) -> bool:
    last, text = run[-1], token.word.text
    if not (token.starts_phrase or token.word.has_space_before):
        return False
    if bisect(rule_xs, last.box.x) != bisect(rule_xs, token.box.x):
        return True
    em = max(last.box.height, token.box.height)
    gap = last.gap_to(token)
    if gap <= NUMBER_GAP_MIN * em and not last.word.text.endswith(_LEADERS):
        return False
    if len(run) == 1 and (reach := _reach(last.word.text, text)):
        return gap > reach * em
    if not text.strip(".…") or (_SUFFIX.fullmatch(text) and gap < em):
        return False
    if last.word.text.endswith(_LEADERS):
        return True
    letter = (last.box.width + token.box.width) / (len(last.word.text) + len(text))
    if is_number(last.word.text) and is_number(text) and letter < PROPORTIONAL_DIGIT_MAX * em:
        return True
    return gap > max(CELL_GAP_MIN * em, min(SPACE_LETTERS_MAX * letter, em))


def _reach(first: str, second: str) -> float:
    """How far, in ems, a cell's first word may stand from its second. Zero unless it is a sign."""
    if first in "$€£¥" and is_number(second):
        return CURRENCY_GAP_MAX
    if BULLET.fullmatch(first):
        return BULLET_GAP_MAX if any(map(str.isalpha, second)) else SIGN_GAP_MAX
    return SIGN_GAP_MAX if _PREFIX.fullmatch(first) else 0


def find_separators(rows: Sequence[Row], vertical: Sequence[Box]) -> list[float]:
    """The x of each edge between two columns, from the left.

    Each gap in a row is a vote for an edge there, and each cell that crosses it a vote against.
    """
    ruled = _ruled_separators(rows, vertical, text_size(s for row in rows for s in row))
    cells = np.array(
        [(s.box.left, s.box.x, s.box.right, n) for n, row in enumerate(rows) for s in row]
    )
    lefts, centers, rights, lines = cells.T
    is_numeric = np.array([is_number(segment.text) for row in rows for segment in row])
    before = np.flatnonzero(np.diff(lines) == 0)
    after = before + 1
    separators = list(ruled)
    for x in _valleys(np.column_stack([rights[before], lefts[after]]), lefts, rights):
        place = bisect(separators, x)
        start, stop = [-np.inf, *separators, np.inf][place : place + 2]
        is_inside = (start < centers) & (centers < stop)
        votes = after[
            is_inside[before] & is_inside[after] & (rights[before] <= x) & (x <= lefts[after])
        ]
        if not len(votes):
            continue
        crossing = lines[(lefts < x) & (x < rights)]
        against = np.where(crossing < lines[votes[0]], HEADING_VOTE, 1).sum()
        if ruled:
            # Between rules, a few gaps are those of justified text. Most rows must have one.
            others = len(np.unique(lines[is_inside])) - len(votes)
            weight = NUMERIC_ROW_VOTE if is_numeric[votes].mean() > 0.5 else TEXT_ROW_VOTE
            against = max(against + 0.5, others * weight, 1)
        if len(votes) > against:
            insort(separators, x)
    return separators


def _ruled_separators(rows: Sequence[Row], vertical: Sequence[Box], em: float) -> list[float]:
    """The rules that have text on both sides. Of two with none between them, the longer counts."""
    centers = sorted(segment.box.x for row in rows for segment in row)
    levels = np.array([row[0].box.y for row in rows])
    # By how many cells lie to their left, and then by x, since a rule may come in pieces.
    groups: dict[int, dict[int, list[Box]]] = defaultdict(lambda: defaultdict(list))
    for rule in vertical:
        place = bisect(centers, rule.x)
        if 0 < place < len(centers) and ((rule.top < levels) & (levels < rule.bottom)).any():
            groups[place][round(rule.x / em / RULE_DISTANCE_MIN)].append(rule)
    longest = (
        max(by_x.values(), key=lambda pieces: sum(piece.height for piece in pieces))
        for by_x in groups.values()
    )
    separators: list[float] = []
    for x in sorted(rules[0].x for rules in longest):
        if not separators or x - separators[-1] > RULE_DISTANCE_MIN * em:
            separators.append(x)
    return separators


def _valleys(gaps: np.ndarray, lefts: np.ndarray, rights: np.ndarray) -> list[float]:
    """The place in each gap that the fewest cells cross. The clearest and widest come first."""
    edges = np.unique(np.concatenate([lefts, rights]))
    middles, widths = (edges[:-1] + edges[1:]) / 2, np.diff(edges)
    crossings = np.searchsorted(np.sort(lefts), middles) - np.searchsorted(np.sort(rights), middles)
    costs = crossings - widths / (widths.max(initial=0) + 1)
    spans = np.unique(np.searchsorted(middles, gaps), axis=0).tolist()
    best = {start + int(costs[start:stop].argmin()) for start, stop in spans if start < stop}
    return [float(middles[index]) for index in sorted(best, key=costs.__getitem__)]


def split_at(segment: Segment, separators: Sequence[float]) -> list[Segment]:
    """Parts cells that are set so close that they passed for one."""
    runs = [[segment.tokens[0]]]
    for last, token in pairwise(segment.tokens):
        em, gap = token.box.height, last.gap_to(token)
        start, stop = last.box.right - em / 3, token.box.left + em / 3
        is_aligned = bisect(separators, start) < bisect(separators, stop)
        are_numbers = is_number(last.word.text) and is_number(token.word.text)
        is_spaced = token.starts_phrase or token.word.has_space_before
        if is_aligned and is_spaced and (are_numbers or gap > ALIGNED_GAP_MIN * em):
            runs.append([])
        runs[-1].append(token)
    return [Segment(run) for run in runs]
