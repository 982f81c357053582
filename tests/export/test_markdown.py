import re
from collections import Counter
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml

from pagemeter.datamodel.page import Link
from pagemeter.datamodel.tree import Block, Cell, Span
from pagemeter.export.escape import escape, write_spans
from pagemeter.export.markdown import write_table
from tests.fixtures.typeset import PROSE, at, blocks_of, document, lay_out, stack
from tests.support.rendering import render_page

PIECES = [
    *"#|`*_~$\\<>[]()!&:=+-.a1é",
    *("**", "```", "~~~", "---", "<script>", "</td>", "<!--", "&amp;", "&#35;", "[a](b)", "[a]:"),
    *("![a](b)", "<a@b.c>", "<http://a>", "1.", "2.", "7)", "(a)", "•", "Word", "word", "12.50"),
]
WORDS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=3).map("".join)
TEXTS = st.lists(WORDS, min_size=1, max_size=5).map(" ".join)
STYLES = [{}, {}, {"scanned": True}, {"size": 13}, {"is_bold": True}, {"is_monospace": True}]


class Rendered(HTMLParser):
    """What a reader sees, with the numbers that the renderer gives to list items."""

    def __init__(self, markdown):
        super().__init__()
        self.text, self.tags, self.urls, self._numbers = "", set(), [], []
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.text += " " * (tag != "a")
        if tag == "a":
            self.urls.append(dict(attrs)["href"])
        elif tag in ("ol", "ul"):
            self._numbers.append(int(dict(attrs).get("start", 1)) if tag == "ol" else None)
        elif tag == "li" and self._numbers[-1] is not None:
            self.text += f"{self._numbers[-1]}. "
            self._numbers[-1] += 1

    def handle_endtag(self, tag):
        if tag in ("ol", "ul"):
            self._numbers.pop()

    def handle_data(self, data):
        self.text += data


@st.composite
def pages(draw):
    phrases, row = stack(0, 0, PROSE), 4
    for _ in range(draw(st.integers(0, 10))):
        row += draw(st.sampled_from([1, 1, 2, 3]))
        style, indent = draw(st.sampled_from(STYLES)), draw(st.sampled_from([0, 0, 4, 8]))
        marker = draw(st.sampled_from(["", "", "• ", "1. ", "2. ", "5. "]))
        phrases.append(at(indent, row, marker + draw(TEXTS), **style))
        phrases += [at(x, row, draw(WORDS), **style) for x in draw(st.sampled_from([[], [70, 90]]))]
    return phrases


def table(cells, header_rows=1):
    return Block("p1-b1", "table", (0, 0, 0, 0), cells=cells, header_rows=header_rows)


def cell(row, column, text, row_span=1, column_span=1):
    spans = {"row_span": row_span, "column_span": column_span}
    return Cell(row=row, column=column, text=text, box=(0, 0, 1, 1), **spans)


@given(pages())
def test_every_word_is_in_exactly_one_block(phrases):
    [page] = document(phrases)
    in_blocks = Counter(word for block in page.blocks for word in block.text.split())
    assert in_blocks == Counter(page.text.split())
    assert page.markdown == "\n\n".join(block.markdown for block in page.blocks)


@given(pages())
def test_rendering_gives_the_words_back(phrases):
    def words(text):
        """Without what Markdown draws in its own way: bullets, and hyphens at a line's end."""
        text = re.sub(r"(?<!\S)(\d+)\)(?!\S)", r"\1.", text)
        return re.sub(r"[-•\s]", "", re.sub(r"(?<!\S)\*(?!\S)", "", text))

    [page] = document(phrases)
    rendered = Rendered(page.markdown)
    assert words(rendered.text) == words(" ".join(block.text for block in page.blocks))
    assert not rendered.tags & {"a", "img", "script", "em", "strong", "s", "hr", "blockquote"}


@given(st.lists(TEXTS, min_size=1, max_size=3))
def test_markup_in_a_paragraph_stays_text(lines):
    rendered = Rendered(escape("\n".join(lines)).replace("\n", "  \n"))
    assert rendered.text.split() == " ".join(lines).split()
    assert rendered.tags <= {"p", "br"}


@given(TEXTS, TEXTS, TEXTS, WORDS)
def test_markup_in_and_around_a_link_stays_text(before, label, after, path):
    spans = [Span(before), Span(label, f"https://example.com/{path}"), Span(after)]
    rendered = Rendered(write_spans(spans))
    assert rendered.text.strip() == before + label + after
    assert (rendered.tags, len(rendered.urls)) == ({"p", "a"}, 1)


@given(st.lists(TEXTS, min_size=4, max_size=4), st.sampled_from(["markdown", "html"]))
def test_markup_in_a_cell_stays_text(texts, table_format):
    cells = [cell(*divmod(index, 2), text) for index, text in enumerate(texts)]
    rendered = Rendered(write_table(table(cells), table_format))
    assert rendered.text.split() == " ".join(texts).split()
    assert rendered.tags <= {"table", "thead", "tbody", "tr", "th", "td"}


@pytest.mark.parametrize(
    "text",
    [
        "Pay $5 or $10.50 (plus 3% tax) to AT&T, order #12!",
        r"See [1], [2] and file_name_2 in C:\Users\ada, if 2 * 3 < 7 | x > 1.",
        "-5.00 is due*",
        "3.5 litres, or ~4",
    ],
)
def test_ordinary_text_has_no_escapes(text):
    assert escape(text) == text


def test_dollar_signs_that_could_be_math_are_escaped():
    assert escape("$x$ and $$") == r"\$x\$ and \$\$"


def test_a_table_is_html_only_where_cells_span():
    body = [cell(1, 0, "a"), cell(1, 1, "")]
    assert write_table(table([cell(0, 0, "A"), cell(0, 1, "B"), *body])) == (
        "| A | B |\n| --- | --- |\n| a |  |"
    )
    spanning = table([cell(0, 0, "A", column_span=2), *body])
    assert write_table(spanning) == (
        '<table>\n<tr><th colspan="2">A</th></tr>\n<tr><td>a</td><td></td></tr>\n</table>'
    )
    assert write_table(spanning, "markdown") == "| A |  |\n| --- | --- |\n| a |  |"


def test_only_the_rows_of_a_header_are_written_as_one():
    cells = [cell(row, 0, text) for row, text in enumerate("abc")]
    assert write_table(table(cells, 0)) == "|  |\n| --- |\n| a |\n| b |\n| c |"
    assert [write_table(table(cells, n), "html").count("<th>") for n in range(3)] == [0, 1, 2]


@pytest.mark.parametrize(
    ("end", "start", "joined"),
    [
        ("exam-", "ple", "example"),
        ("dif\u2011", "ferent", "different"),
        ("Bundes-", "regierung", "Bundesregierung"),
        ("self-", "made", "self-made"),
        ("Anglo-", "Saxon", "Anglo-Saxon"),
        ("COVID-", "19", "COVID-19"),
        ("harbour-", "tower", "harbour-tower"),
        ("out-", "of-date", "out-of-date"),
        ("co-", "op co-op", "co-op co-op"),
        ("pre-", "and post-war", "pre- and post-war"),
        ("12.50-", "13.00", "12.50- 13.00"),
        ("東京", "大学", "東京大学"),
        ("서울", "대학", "서울 대학"),
    ],
)
def test_a_line_break_is_mended(end, start, joined):
    lines = [f"{PROSE[0]} {end}", f"{start} {PROSE[3]}"]
    [page] = document(stack(0, 0, lines))
    assert page.markdown == f"{PROSE[0]} {joined} {PROSE[3]}"
    assert page.text == page.blocks[0].text == "\n".join(lines)


def test_a_link_covers_the_words_under_it():
    links = [Link("https://example.com/a (b)", at(4, 0, "the tides").box.bounds)]
    assert blocks_of([at(0, 0, "See the tides today")], links=links) == [
        ("paragraph", "See [the tides](https://example.com/a%20%28b%29) today")
    ]


def test_words_are_given_on_request():
    page = lay_out([at(0, 0, "Two words")])
    assert render_page(page).words is None
    assert [(word.text, word.box) for word in render_page(page, with_words=True).words] == [
        ("Two", (50, 114, 65, 126)),
        ("words", (70, 114, 95, 126)),
    ]


@given(TEXTS, TEXTS, TEXTS)
def test_struck_out_text_is_shown_struck_and_as_it_is(before, struck, after):
    spans = [Span(f"{before} "), Span(struck, is_struck=True), Span(f" {after}")]
    html = MarkdownIt().enable("strikethrough").render(write_spans(spans))
    shown = (escapeHtml(each) for each in (before, struck, after))
    assert html == "<p>{} <s>{}</s> {}</p>\n".format(*shown)


def test_a_struck_out_cell_is_marked_in_an_html_table():
    spans = [Span("<8", is_struck=True), Span(" 9")]
    cell = Cell(0, 0, 1, 2, "[deleted: <8] 9", (0, 0, 9, 9), spans=spans)
    table = Block("p1-b1", "table", cell.box, cells=[cell], header_rows=0)
    assert '<td colspan="2"><del>&lt;8</del> 9</td>' in write_table(table)
