"""Values whose parsing no count reveals."""

import pytest

from pdfcount._limits import Budget
from pdfcount._syntax import parse_value
from pdfcount._values import InvalidToken, Ref

VALUES = {
    b"true": True,
    b"null": None,
    b"-17": -17,
    b"4.": 4.0,
    b"-.002": -0.002,
    b"12 0 R": Ref(12, 0),
    b"/": "",
    b"/a#20b#2": "a b#2",
    b"[1 2 3 R/a]": [1, Ref(2, 3), "a"],
    b"<</a/b/c 1>>": {"a": "b", "c": 1},
    b"<< >>": {},
    b"<</a 1%>>\n>>": {"a": 1},
    b"[/a%]\n]": ["a"],
    b"<90 1f\nA>": b"\x90\x1f\xa0",
    b"(a(b)%c)": b"a(b)%c",
    rb"(\n\r\t\b\f\(\\\q)": b"\n\r\t\b\f(\\q",
    rb"(\0053\53\777)": b"\x053+\xff",
    b"(a\\\r\nb\\\nc\r\nd\re)": b"abc\nd\ne",
}


@pytest.mark.parametrize(("text", "expected"), VALUES.items())
def test_value(text, expected):
    end, value = parse_value(text + b" endobj", 0, Budget())
    assert (end, type(value), value) == (len(text), type(expected), expected)


@pytest.mark.parametrize("text", [b"1.2.3", b"--1", b"1e3", b"nullify", b".", b"<xy>"])
def test_an_invalid_token_is_never_taken_for_a_value(text):
    end, value = parse_value(text, 0, Budget())
    assert (end, type(value)) == (len(text), InvalidToken)


@pytest.mark.parametrize("text", [b"[(])]", b"<</a(>>)>>", b"[[%s]]" % (b" " * 300)])
def test_a_closer_just_inside_a_nested_value_does_not_end_the_outer_one(text):
    end, value = parse_value(text + b" endobj", 0, Budget())
    assert (end, len(value)) == (len(text), 1)
