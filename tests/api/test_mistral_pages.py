"""Stored pages, written in Mistral's format."""

import pytest

from pagemeter.api.mistral.pages import PageWriter
from pagemeter.api.mistral.scores import locate
from pagemeter.datamodel.mistral import MistralOptions
from pagemeter.datamodel.page import BlockType
from pagemeter.datamodel.tree import Block, Line, Page, Passage, Span, Word

BOX = (0, 0, 100, 20)


def words(text):
    return [Word(text=t, box=BOX, confidence=n / 10) for n, t in enumerate(text.split(), 1)]


@pytest.mark.parametrize(
    ("printed", "markdown", "expected"),
    [
        ("C# # 1", "## C# # 1", [("C#", 0.1), ("#", 0.2), ("1", 0.3)]),
        ("• one • ☒ two", "- one\n- ☒ two", [("one", 0.2), ("☒", 0.4), ("two", 0.5)]),
        ("re- ad it", "read it", [("read", 0.15), ("it", 0.3)]),
        ("*a* <b>", r"\*a\* &lt;b>", [(r"\*a\*", 0.1), ("&lt;b>", 0.2)]),
        ("see x now", "see [x](https://x.test/now) now", [("see", 0.1), ("x", 0.2), ("now", 0.3)]),
        ("td 2", '<tr><td colspan="2">td</td><td>2</td></tr>', [("td", 0.1), ("2", 0.2)]),
        ("a|b - 5", "| a\\|b | - |\n| --- | --- |\n| 5 | |", [("a\\|b", 0.1), ("5", 0.3)]),
        ("<td> x", "```\n<td> x\n```", [("<td>", 0.1), ("x", 0.2)]),
    ],
)
def test_words_are_found_among_markup(printed, markdown, expected):
    scores = locate(words(printed), markdown)
    assert [(score.text, score.confidence) for score in scores] == expected
    assert all(markdown.startswith(score.text, score.start_index) for score in scores)


@pytest.mark.parametrize(
    ("header", "footer", "markdown"),
    [
        ("Top", None, "Body\n\nEnd"),
        (None, "End", "Top\n\nBody"),
        (None, None, "Top\n\nBody\n\nEnd"),
    ],
)
def test_a_header_or_footer_moves_out_of_the_markdown_on_request(header, footer, markdown):
    texts = {"header": "Top", "paragraph": "Body", "footer": "End"}
    blocks = [
        Block(kind, kind, BOX, lines=[Line(t, BOX, 1, words(t))], passages=[Passage([Span(t)])])
        for kind, t in zip(map(BlockType, texts), texts.values(), strict=True)
    ]
    stored = Page(1, "ocr", 100, 100, blocks=blocks, links=["https://x.test"], has_words=True)
    options = MistralOptions(
        extract_header=bool(header),
        extract_footer=bool(footer),
        confidence_scores_granularity="word",
    )
    page = PageWriter(options).write(stored)
    assert (page.header, page.footer, page.markdown) == (header, footer, markdown)
    assert page.hyperlinks == ["https://x.test"]
    scores = page.confidence_scores.word_confidence_scores
    assert [(s.text, s.start_index) for s in scores] == [
        (t, markdown.index(t)) for t in markdown.split()
    ]


def test_struck_out_words_keep_their_confidence():
    read = [Word("[deleted: not 85]", BOX, 0.5), Word("92", BOX, 0.9)]
    scores = [(score.text, score.confidence) for score in locate(read, "~~not 85~~ 92")]
    assert scores == [("~~not", 0.5), ("85~~", 0.5), ("92", 0.9)]
