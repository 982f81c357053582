import pytest

from pagemeter.documents.selection import select_pages
from pagemeter.errors import Code, Problem


@pytest.mark.parametrize(
    ("selection", "numbers"),
    [
        (None, [1, 2, 3, 4, 5]),
        ("5", [5]),
        ("4, 1 - 2", [1, 2, 4]),
        ("1-4,2-3,3-5,1", [1, 2, 3, 4, 5]),
    ],
)
def test_pages_come_in_order_and_once(selection, numbers):
    assert select_pages(selection, page_count=5, pages_max=5) == numbers


@pytest.mark.parametrize(
    "selection", ["", "0", "6", "3-1", "1,", "-1", "1-", "a", "٣", "1," * 5000 + "1"]
)
def test_a_bad_selection_is_invalid(selection):
    with pytest.raises(Problem) as refused:
        select_pages(selection, page_count=5, pages_max=5)
    assert refused.value.code is Code.INVALID_REQUEST


@pytest.mark.parametrize("selection", [None, "1-999999999"])
def test_a_vast_count_is_refused_without_being_listed(selection):
    with pytest.raises(Problem) as refused:
        select_pages(selection, page_count=10**30, pages_max=1000)
    assert refused.value.code is Code.TOO_MANY_PAGES
