import csv

from pagemeter.export.extracted_csv import extracted_csv


def entry(pages=(1,), checks=None, **values):
    return {"pages": pages, "values": values, "checks": checks or {}}


def table(*arguments):
    return list(csv.reader(extracted_csv(*arguments).splitlines()))


def test_text_cannot_become_a_formula_and_an_amount_stays_a_number():
    risky = entry(**{"@a": "=1+1", "b": "-12.50", "c": "-1+1", "d": ["=2", None, "x"], "e": -3.5})
    assert table([("=f.pdf", risky)]) == [
        ["file", "first_page", "last_page", "'@a", "b", "c", "d", "e", "failed_checks"],
        ["'=f.pdf", "1", "1", "'=1+1", "-12.50", "'-1+1", "'=2, , x", "-3.5", ""],
    ]


def test_objects_become_columns_and_a_list_can_give_the_rows():
    items = [{"amount": "1"}, {"amount": None}]
    entries = [
        ("a", entry(to=None, items=[])),
        ("b", entry([2, 3, 4], {"x": False, "y": True}, to={"name": "N"}, items=items)),
    ]
    assert table(entries) == [
        ["file", "first_page", "last_page", "items", "to.name", "failed_checks"],
        ["a", "1", "1", "", "", ""],
        ["b", "2", "4", "2", "N", "x"],
    ]
    assert table(entries, "items") == [
        ["file", "first_page", "last_page", "to.name", "items.amount", "failed_checks"],
        ["a", "1", "1", "", "", ""],
        ["b", "2", "4", "N", "1", "x"],
        ["b", "2", "4", "N", "", "x"],
    ]
