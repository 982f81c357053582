"""Tables from word boxes and rules alone, and then from whole pages."""

from contextlib import closing
from itertools import product

import numpy as np
import pypdfium2
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.page import BlockType, Font, Phrase, Word
from pagemeter.documents.raster import PageImage
from pagemeter.engine.ocr.models import load_models
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.engine.reader import open_document
from tests.fixtures.reports import KINDS, make_chart, make_report
from tests.fixtures.scans import as_scanned, encode
from tests.fixtures.typeset import NOT_LEARNED, find_blocks

EM, LETTER, PITCH = 20, 10, 24


def phrase(text, left, y):
    def box(start, length):
        return RotatedBox(left + (start + length / 2) * LETTER, y, length * LETTER, EM, 0)

    words, start = [], 0
    for word in text.split():
        words.append(Word(word, box(start, len(word)), font=Font(EM)))
        start += len(word) + 0.5
    return Phrase(words, box(0, start - 0.5))


def blocks_of(phrases, rules):
    pixels = np.full((700, 900, 3), 255, np.uint8)
    for rule in rules:
        pixels[rule.padded(1, 1).slices] = 0
    return find_blocks(phrases, PageImage(pixels, 900, 700))


def texts(table):
    rows = [[] for _ in range(table.cells[-1].row + 1)]
    for cell in table.cells:
        rows[cell.row].append(" ".join(line.text for line in cell.lines))
    return rows


def tables_in(blocks):
    return [texts(block) for block in blocks if block.type is BlockType.TABLE]


def drawn(picture):
    """The tables in a picture. A line of dashes is a rule, `|` a vertical one, and `¦` none."""
    phrases, rules, y = [], [], 50
    for line in (line.strip() for line in picture.strip().splitlines()):
        if not line.strip("-"):
            if line:
                rules.append(Box(50, y + 4, 50 + (len(line) - 1) * LETTER, y + 4))
            y += 8
            continue
        left = 50
        for cell in line.replace("¦", "|").split("|"):
            if cell.strip():
                phrases.append(
                    phrase(cell, left + cell.index(cell.strip()) * LETTER, y + PITCH / 2)
                )
            left += (len(cell) + 1) * LETTER
        bars = (50 + index * LETTER for index, sign in enumerate(line) if sign == "|")
        rules += [Box(x, y - 4, x, y + PITCH + 4) for x in bars]
        y += PITCH
    return tables_in(blocks_of(phrases, rules))


@NOT_LEARNED
def test_rules_between_columns_alone_do_not_make_the_body_one_row():
    assert drawn("""
        ---------------------------
        | Plan    | Mail  | Phone |
        ---------------------------
        | Free    | X     |       |
        | Team    |       |       |
        | Company | X     | X     |
        ---------------------------
    """) == [
        [["Plan", "Mail", "Phone"], ["Free", "X", ""], ["Team", "", ""], ["Company", "X", "X"]]
    ]


@NOT_LEARNED
def test_a_numbered_first_column_in_a_grid_is_no_list():
    assert drawn("""
        ----------------------
        | 1. | Open the lid  |
        ----------------------
        | 2. | Add the paper |
        ----------------------
        | 3. | Press start   |
        ----------------------
    """) == [[["1.", "Open the lid"], ["2.", "Add the paper"], ["3.", "Press start"]]]


def test_padding_parts_rows_whose_labels_stand_at_the_bottom():
    [table] = drawn("""
        --------------------------------------
        ¦ Term    ¦ Meaning
        --------------------------------------
        ¦         ¦ Money that is owed to us
        ¦ Debtors ¦ by our customers

        ¦ Stock   ¦ Goods

        ¦         ¦ Money that we owe to the
        ¦ Loans   ¦ bank
        --------------------------------------
    """)
    assert table[1:] == [
        ["Debtors", "Money that is owed to us by our customers"],
        ["Stock", "Goods"],
        ["Loans", "Money that we owe to the bank"],
    ]


def test_a_rule_that_reaches_neither_side_of_its_cell_divides_no_rows():
    cells = [("Name", 60, 70), ("Kind", 260, 70), ("Tea", 60, 110), ("Green", 260, 110)]
    phrases = [phrase(*cell) for cell in [*cells, ("Loose", 260, 138)]]
    rules = [Box(50, y, 450, y) for y in (50, 90, 160)] + [
        Box(x, 50, x, 160) for x in (50, 250, 450)
    ]
    found = tables_in(blocks_of(phrases, [*rules, Box(262, 124, 438, 124)]))
    assert found == [[["Name", "Kind"], ["Tea", "Green Loose"]]]


def test_a_sparse_table_may_count_down_as_an_axis_does():
    rows = [f"0.{n}0 ¦ 12 ¦ 34 ¦    ¦    ¦" for n in range(9, 4, -1)]
    [table] = drawn("\n".join(["Rate ¦ Q1 ¦ Q2 ¦ Q3 ¦ Q4 ¦", *rows]))
    assert table[-1] == ["0.50", "12", "34", "", ""]


@pytest.mark.parametrize("lost", [None, 20])
def test_an_axis_and_a_legend_in_a_frame_are_no_table(lost):
    ticks = [phrase(f"{n}%", 100, 500 - 10 * n) for n in range(0, 45, 5) if n != lost]
    legend = [phrase(name, 600, 200 + 50 * n) for n, name in enumerate(["Oak", "Ash", "Elm"])]
    frame = [Box(60, y, 800, y) for y in (70, 530)] + [Box(x, 70, x, 530) for x in (60, 800)]
    assert tables_in(blocks_of(ticks + legend, frame)) == []


def test_leaders_that_ocr_skipped_do_not_make_a_chart():
    places = list(product([60, 500, 600, 700], range(70, 330, PITCH)))
    dots = [Box(x, y, x, y) for x in range(120, 480, 12) for y in range(76, 330, PITCH // 2)]
    [table] = tables_in(blocks_of([phrase(str(x + y), x, y) for x, y in places], dots))
    assert (len(table), table[0]) == (11, ["130", "570", "670", "770"])


def test_a_currency_sign_set_apart_stays_with_its_amount():
    [table] = drawn("""
        ¦ Item  ¦ Year ¦ Cost
        ¦ Rent  ¦ 2020 ¦ $ ¦  1,200
        ¦ Power ¦ 2021 ¦ $ ¦    310
        ¦ Water ¦ 2022 ¦ $ ¦     95
    """)
    assert [row[-1] for row in table] == ["Cost", "$ 1,200", "$ 310", "$ 95"]


@pytest.mark.parametrize(
    "picture",
    [
        "1. ¦ Open the lid \n 2. ¦ Add the paper \n 3. ¦ Press start",
        pytest.param(
            "Preface ¦ 1 \n Methods ¦ 4 \n Results ¦ 9 \n Sources ¦ 12", marks=NOT_LEARNED
        ),
        pytest.param(
            "Ann Lee     ¦ Tom Ray \n Mill Street ¦ High Road \n Springfield ¦ Riverside",
            marks=NOT_LEARNED,
        ),
    ],
    ids=["list", "contents", "addresses"],
)
def test_other_text_in_columns_is_no_table(picture):
    assert drawn(picture) == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.dictionaries(
        st.tuples(st.integers(0, 4), st.integers(0, 13)),
        st.sampled_from(["12", "3.5 40", "Total", "•", "$", "and so on,", "Sum of all the costs"]),
        min_size=12,
    ),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 7), st.integers(1, 7), st.booleans())),
)
def test_cells_tile_their_grid_and_no_word_is_lost(places, strokes):
    phrases = [phrase(text, 60 + 130 * x, 65 + 15 * y) for (x, y), text in places.items()]
    rules = [
        Box(0, 0, 130 * length * across, 30 * length * (not across)).moved(
            50 + 130 * x, 50 + 30 * y
        )
        for x, y, length, across in strokes
    ]
    blocks = blocks_of(phrases, rules)
    found = [word for block in blocks for line in block.lines for word in line.words]
    assert sorted(map(id, found)) == sorted(id(word) for p in phrases for word in p.words)
    for table in (block for block in blocks if block.cells):
        covered = sorted(
            (cell.row + down, cell.column + across)
            for cell in table.cells
            for down, across in product(range(cell.row_span), range(cell.column_span))
        )
        assert covered == list(product(*(range(last + 1) for last in covered[-1])))


@pytest.fixture(scope="module")
def read():
    models = load_models(Languages.installed())

    def read(data, format=Format.PDF):
        with closing(open_document(Document(data, format, 1), models)) as reader:
            return reader.read_page(1, OcrOptions()).blocks

    return read


@pytest.mark.parametrize(
    ("kind", "style", "setting"),
    [
        *((kind, "grid", "plain") for kind in KINDS if kind != "spans"),
        pytest.param("spans", "grid", "plain", marks=NOT_LEARNED),
        ("numbers", "coloured", "bordered"),
        ("numbers", "borderless", "stacked"),
        ("grouped", "zebra", "framed"),
        ("text", "booktabs", "plain"),
        ("glossary", "borderless", "plain"),
        ("glossary", "header", "plain"),
        ("bullets", "columns", "plain"),
        ("numbered", "dotted", "side-by-side"),
        ("ticks", "dark", "untitled"),
    ],
)
def test_the_tables_of_a_report(read, kind, style, setting):
    document, tables = make_report(kind, style, setting)
    assert tables_in(read(document)) == [table.texts() for table in tables]


def test_a_skewed_scan(read):
    document, [table] = make_report("grouped", "grid")
    with closing(pypdfium2.PdfDocument(document)) as pdf:
        image = pdf[0].render(2, crop=(0, 400, 0, 0)).to_pil()
    [found] = tables_in(read(encode(as_scanned(image, 2)), Format.PNG))
    assert [list(map(bool, row)) for row in found] == [list(map(bool, row)) for row in table.rows]


@pytest.mark.parametrize("kind", ["bars", "stacked", "lines"])
def test_a_chart_is_a_figure(read, kind):
    blocks = read(make_chart(kind))
    types = [block.type for block in blocks]
    assert all(word.font for block in blocks for line in block.lines for word in line.words)
    assert BlockType.FIGURE in types
    assert BlockType.TABLE not in types
