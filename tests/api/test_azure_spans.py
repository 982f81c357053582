import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from pagemeter.api.azure.spans import Excerpt, Extent, SpanConverter
from pagemeter.export.escape import escape


@pytest.mark.parametrize(
    ("markdown", "printed", "written"),
    [
        ("## # of parts", "# of parts", ["#", "of", "parts"]),
        (r"\*a\* &lt;b> C:\d", r"*a* <b> C:\d", [r"\*a\*", "&lt;b>", r"C:\d"]),
        ("an example here", "an exam- ple here", ["an", "exam", "ple", "here"]),
        ("- one\n- two\n- -5", "• one •two -5", ["-", "one", "two", "-5"]),
        ("[see](https://a.example/b) b", "see b", ["see", "b"]),
        ("```\n` \\* &lt;\n```", "` \\* &lt;", ["`", "\\*", "&lt;"]),
        ("<table>\n<tr><td>t</td><td>\\*</td></tr>\n</table>", "t \\*", ["t", "\\*"]),
        ("one three", "one two three", ["one", "", "three"]),
    ],
)
def test_words_are_found_as_markdown_spells_them(markdown, printed, written):
    extents = Excerpt(markdown, 0, is_markdown=True).locate(printed.split())
    assert [markdown[start:end] for start, end in extents] == written


@given(st.lists(st.text("a1.*_`\\[]()<>&;#$|~-", min_size=1), min_size=1))
def test_the_words_of_any_escaped_paragraph_cover_it(words):
    markdown = escape(" ".join(words))
    extents = Excerpt(markdown, 0, is_markdown=True).locate(words)
    assert [markdown[start:end] for start, end in extents] == markdown.split()


@pytest.mark.parametrize(
    ("index_type", "offset", "length"),
    [("textElements", 12, 2), ("unicodeCodePoint", 13, 3), ("utf16CodeUnit", 15, 4)],
)
def test_a_span_counts_whole_units(index_type, offset, length):
    flag, word = "\U0001f1e9\U0001f1ea", "\U00020bb7e\u0301"
    span = SpanConverter(f"{flag} {word} z", 10, index_type).span(Extent(3, 6))
    assert span == {"offset": offset, "length": length}


def test_every_character_is_counted_as_its_grapheme_clusters():
    for character in map(chr, range(0x2100)):
        content = f"a{character * 2}\n"
        assert SpanConverter(content, 0, "textElements").end == len(regex.findall(r"\X", content))


@pytest.mark.parametrize("markdown", ["pay ~~not 85~~ 92", "<table><td>pay <del>not 85</del> 92"])
def test_struck_out_words_are_found_within_their_markup(markdown):
    extents = Excerpt(markdown, 0, is_markdown=True).locate(["pay", "[deleted: not 85]", "92"])
    assert [markdown[start:end] for start, end in extents] == ["pay", "not 85", "92"]
