from hypothesis import given
from hypothesis import strategies as st

from tests.fixtures.typeset import PROSE, at, lay_out, stack

WORDS = " ".join(PROSE).split()[7:]


def column(name, x, rows, width=30):
    def line(row):
        return " ".join([name, *WORDS[row % 5 :]])[: width - 1] + "s"

    return [at(x, row, line(row)) for row in rows]


def texts(phrases):
    return [phrase.text for phrase in phrases]


def lines(phrases):
    shuffled = sorted(phrases, key=lambda phrase: phrase.text[::-1])
    return [line.text for line in lay_out(shuffled).lines]


def table(rows, xs, first_row=0):
    return [
        at(x, first_row + row, cell)
        for row, cells in enumerate(rows)
        for x, cell in zip(xs, cells, strict=True)
    ]


def test_columns_are_read_one_after_another_under_their_title():
    page = [
        at(20, 0, "A title that reaches over all the three columns here"),
        *column("first", 0, range(2, 10)),
        *column("second", 33, range(2, 10)),
        *column("third", 66, range(2, 7)),
    ]
    assert lines(page) == texts(page)


def test_wide_caption_ends_one_pair_of_columns_and_starts_another():
    page = [
        *column("a", 0, range(5)),
        *column("b", 33, range(5)),
        at(10, 6, "Figure 1, which is as wide as both columns"),
        *column("c", 0, range(8, 14)),
        *column("d", 33, range(8, 14)),
    ]
    assert lines(page) == texts(page)


def test_figure_with_many_labels_does_not_make_columns_a_table():
    labels = [at(x, row, "node") for row in range(6) for x in (33, 40, 47, 54, 59)]
    left, right = column("left", 0, range(16)), column("right", 33, range(6, 16))
    assert lines(left + labels + right)[:16] == texts(left)


def test_columns_flow_around_an_inset():
    page = [
        *column("left", 0, range(4)),
        *column("left", 0, range(4, 9), width=20),
        *column("left", 0, range(9, 13)),
        *column("right", 33, range(4)),
        *column("right", 43, range(4, 9), width=20),
        *column("right", 33, range(9, 13)),
        at(26, 6, "The harbour"),
    ]
    assert lines(page) == texts(page)


def test_running_head_and_table_stay_out_of_the_columns():
    body = [*column("left", 0, range(2, 12)), *column("right", 33, range(2, 12))]
    cells = table([("Oak", "4", "38.50"), ("Ash", "2", "41.00")], (0, 20, 50), first_row=14)
    page = [at(0, 0, "Annual report"), at(60, 0, "17"), *body, *cells]
    assert lines(page) == ["Annual report 17", *texts(body), "Oak 4 38.50", "Ash 2 41.00"]


def test_table_with_wordy_cells_is_read_by_rows():
    rows = [
        ("2026-01-04", "Northern Timber Company", "Closed for the season", "120"),
        ("2026-01-09", "Harbour Joinery", "Moved", "8"),
        ("2026-02-11", "Eastwick Paper and Board Mills", "Sold to a competitor abroad", "64"),
        ("2026-03-02", "Corner Street Bindery", "Closed for repairs", "15"),
        ("2026-03-20", "Valley Glass", "Closed for the season", "31"),
    ]
    assert lines(table(rows, (0, 13, 46, 76))) == [" ".join(row) for row in rows]


def test_receipt_row_follows_a_curl_in_the_paper():
    page = [at(0, 0, "Tea"), at(12, 0.3, "2"), at(20, 0.6, "3.80")]
    page += [at(0, 1.3, "Bun"), at(12, 1.6, "1"), at(20, 1.9, "1.20")]
    assert lines(page) == ["Tea 2 3.80", "Bun 1 1.20"]


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20), st.integers(1, 30)), max_size=60))
def test_no_phrase_is_lost_or_repeated(places):
    page = [at(33 * place, row, "x" * length) for place, row, length in places]
    found = [word for line in lay_out(page).lines for word in line.words]
    assert sorted(map(id, found)) == sorted(id(phrase.words[0]) for phrase in page)


def test_a_column_goes_on_below_the_end_of_the_next():
    short = [line[:40].strip() for line in PROSE[:3]]
    left = [phrase for row in (0, 5, 10, 15) for phrase in stack(0, row, short)]
    right = [phrase for row in (0, 5) for phrase in stack(52, row, short)]
    lefts = [block.box.left for block in lay_out(left + right).blocks]
    assert lefts == sorted(lefts)
    assert len(set(lefts)) == 2
