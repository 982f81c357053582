"""Measures of an answer against its truth. Each is in percent, and more is better."""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

from rapidfuzz import fuzz
from rapidfuzz.distance import LCSseq, Levenshtein

from benchmarks.accuracy.rendering import Rendering, normalize

_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_UNSPACED_WITH_PUNCTUATION = "\u3000-\u30ff\u4e00-\u9fff"
_NUMBER = re.compile(r"(?<![\w.,])-?\d+(?:[.,]\d+)*")
_SHIFTED_DIGIT = re.compile("[⁰¹²³⁴-⁹₀-₉]")
_BROKEN_WORD = re.compile(r"(?<=[a-zà-ÿ])-\s*(?=[a-zà-ÿ])")


def words(text):
    """A Chinese or Japanese character counts as one."""
    return re.findall(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+", normalize(text))


def letters(text):
    """What is left to compare without case, spaces and punctuation."""
    return "".join(words(text)).casefold()


def f1(found, true):
    found, true = Counter(found), Counter(true)
    return 200 * (found & true).total() / (found.total() + true.total() or 1)


def percent(outcomes):
    outcomes = list(outcomes)
    return 100 * sum(outcomes) / len(outcomes) if outcomes else 100


def _without_cjk_spaces(text):
    marks = _UNSPACED_WITH_PUNCTUATION
    return re.sub(f"(?<=[{marks}]) | (?=[{marks}])", "", normalize(text))


def text_f1(text, truth):
    """Of the plain text's words, in any order."""
    marks = _UNSPACED_WITH_PUNCTUATION
    word = re.compile(rf"[{marks}]|[^\W{marks}]+")
    return f1(*(word.findall(_without_cjk_spaces(side)) for side in (text, truth)))


def characters_right(text, truth):
    """100 less the character error rate, so the reading order counts."""
    text, truth = map(_without_cjk_spaces, (text, truth))
    return max(0, 100 - 100 * Levenshtein.distance(text, truth) / len(truth))


def numbers(text):
    """With their signs and separators."""
    return Counter(_NUMBER.findall(normalize(text)))


def numbers_kept(text, truth):
    true = numbers(truth)
    return 100 * (numbers(text) & true).total() / true.total() if true else 100


def without_false_superscripts(text, truth):
    """100 less the words with a raised or lowered digit that the truth has on the baseline.

    A truth that was copied from a PDF writes true ones so too, so some are counted wrongly.
    """
    level = set(re.findall(r"\w+", truth))
    shifted = [word for word in re.findall(r"\w+", text) if _SHIFTED_DIGIT.search(word)]
    return 100 - sum(word not in level and normalize(word) in level for word in shifted)


def word_f1(shown, truth):
    """Of the Markdown's words, in any order. The truth keeps the hyphens of its printed lines."""
    return f1(*(words(_BROKEN_WORD.sub("", side)) for side in (shown.text, truth)))


def words_in_order(shown, truth):
    """Extra words, such as a running header's, cost nothing."""
    true = words(Rendering(truth).text)
    return 100 * LCSseq.similarity(words(shown.text), true) / len(true)


def text_similarity(shown, truth):
    sides = (normalize(side.source_text).casefold() for side in (shown, Rendering(truth)))
    return fuzz.ratio(*(re.findall(r"\w+", side) for side in sides))


def heading_f1(shown, truth):
    """Levels and section numbers do not count."""
    found, true = (
        [title for heading in side.headings if (title := letters(heading).lstrip("0123456789"))]
        for side in (shown, Rendering(truth))
    )
    total, matched = len(found) + len(true), 0
    for title in found:
        if alike := [other for other in true if fuzz.ratio(title, other) >= 90]:
            true.remove(alike[0])
            matched += 2
    return 100 * matched / total if total else 100


def table_f1(shown, truth):
    """The adjacency relations of ICDAR 2013: which filled cell follows which, across and down."""
    return f1(_adjacencies(shown), _adjacencies(Rendering(truth)))


def _adjacencies(rendering):
    for table in rendering.tables:
        filled = {place: cell for place, cell in sorted(table.items()) if letters(cell.text)}
        for axis in (0, 1):
            lanes = defaultdict(list)
            for place, cell in filled.items():
                lanes[place[axis]].append(cell)
            pairs = {pair for lane in lanes.values() for pair in pairwise(lane)}
            yield from ((axis, letters(a.text), letters(b.text)) for a, b in pairs if a is not b)


def numbers_addressed(shown, truth):
    """The numbers that have a cell to themselves, after their label and under their header."""
    places = defaultdict(list)
    for table in shown.tables:
        for place, cell in table.items():
            places[re.sub(r"[$%() ]", "", cell.text)].append((table, *place))

    def spell(cells, wanted):
        there = "".join(dict.fromkeys(letters(cell.text) for cell in cells if cell))
        wanted = letters(wanted)
        return len(there) >= 0.9 * len(wanted) and fuzz.partial_ratio(wanted, there) >= 90

    return percent(
        any(
            spell((table.get((row, n)) for n in range(column)), label)
            and spell((table.get((n, column)) for n in range(row)), header)
            for table, row, column in places[number.strip("()")]
        )
        for label, header, number in json.loads(truth)
    )


def items_in_rows(shown, truth):
    """The invoice's items that have a row to themselves, with the name and the amount apart."""
    rows = [
        [cell.text for (n, _), cell in table.items() if n == row]
        for table in shown.tables
        for row in sorted({row for row, _ in table})
    ]

    def take_row(name, amount):
        start = letters(name)[:12]
        for row in rows:
            others = [re.sub(r"\D", "", text) for text in row if start not in letters(text)]
            if len(others) < len(row) and amount.replace(".", "") in others:
                rows.remove(row)
                return True
        return False

    return percent(take_row(*item) for item in json.loads(truth))


def fields_found(shown, truth):
    """The labelled fields that stand in the text exactly, but for case and spaces."""
    rest, *fields = (
        normalize(text).replace(" ", "").casefold()
        for text in (shown.text, *json.loads(truth)["fields"])
    )
    found = []
    for field in sorted(fields, key=len, reverse=True):
        before, there, after = rest.partition(field)
        rest = f"{before}\n{after}" if there else rest
        found.append(bool(there))
    return percent(found)


def pairs_kept(shown, truth):
    """The values of a form or a receipt that are read, and still follow their labels."""
    text = letters(shown.text)

    def follows(label, between, value):
        reach = len(label) + len(between) + 4
        starts = [n for n in range(len(text) + 1) if text.startswith(value, n)]
        leads = [text[max(0, start - reach) : start] for start in starts]
        return any(len(x) + 1 >= len(label) and fuzz.partial_ratio(label, x) >= 80 for x in leads)

    return percent(follows(*map(letters, pair)) for pair in json.loads(truth)["pairs"])
