import re
from collections import Counter
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemeter.datamodel import mistral
from pagemeter.datamodel.tree import Block, Page, Passage, Span, page_number_of
from pagemeter.export.markdown import page_markdown
from pagemeter.providers.mistral.pages import convert_page
from pagemeter.structure.tokens import count_tokens
from tests.fixtures.trees import TOP, assemble, heading, items, page, table, text
from tests.support.rendering import chunks_of

SENTENCE = "The boats lay at anchor in rows while their crews mended the nets."


def test_a_chunk_has_its_headings_pages_and_blocks():
    cut = "The harbour was quiet that morning, and the boats lay in"
    pages = assemble(
        [heading("Harbours", 20), heading("Boats", top=140), text(cut, cut.lower())],
        [text("rows.", top=TOP), heading("Nets", top=200), text(SENTENCE, top=230)],
    )
    boats, nets = chunks_of(pages)
    assert boats.text == f"# Harbours\n\n## Boats\n\n{cut} {cut.lower()} rows."
    assert (boats.headings, boats.pages) == (["Harbours", "Boats"], [1, 2])
    assert boats.block_ids == ["p1-b1", "p1-b2", "p1-b3", "p2-b1"]
    assert (nets.headings, nets.pages, nets.tokens) == (["Harbours", "Nets"], [2], 18)


def test_no_heading_reaches_across_pages_that_were_not_selected():
    pages = assemble([heading("Boats"), text(SENTENCE)], page(9, [text("Later.", top=300)]))
    assert [(c.headings, c.pages) for c in chunks_of(pages)] == [(["Boats"], [1]), ([], [9])]


def test_a_long_table_is_cut_between_rows_under_its_header():
    rows = [f"Berth {n}|{n}.50" for n in range(40)]
    caption = text("Table 1. Dues", top=200, kind="caption")
    first = [text(SENTENCE, top=TOP), caption, table("Item|Dues", *rows[:20])]
    prose, *parts = chunks_of(assemble(first, [table(*rows[20:], top=TOP, header_rows=0)]), 100)
    assert prose.text == SENTENCE
    assert parts[0].text.startswith("Table 1. Dues\n\n| Item")
    bodies = [part.text.partition("| Item | Dues |\n| --- | --- |\n")[2] for part in parts]
    assert "\n".join(bodies) == "\n".join(f"| {row.replace('|', ' | ')} |" for row in rows)
    assert (parts[0].pages, parts[-1].pages, parts[-1].block_ids) == ([1], [2], ["p2-b1"])


def test_a_cell_that_is_too_long_stays_in_its_column():
    parts = chunks_of(assemble([table("Term|Meaning", f"Berth|{' '.join([SENTENCE] * 9)}")]), 64)
    rows = [row for part in parts for row in part.text.split("\n")[2:]]
    assert all(part.text.startswith("| Term | Meaning |\n") for part in parts)
    assert " ".join(row.split("|")[2].strip() for row in rows).split() == SENTENCE.split() * 9


def test_text_is_cut_at_sentences_and_stays_struck_out():
    spans = [Span("Kept. "), Span(" ".join([SENTENCE] * 4), is_struck=True)]
    texts = [chunk.text for chunk in chunks_of(assemble([text("x", spans=spans)]), 24)]
    assert texts == [f"Kept. ~~{SENTENCE}~~", *[f"~~{SENTENCE}~~"] * 3]


def test_each_part_of_a_listing_is_fenced():
    code = [Passage([Span(f"total += {n}")], 4) for n in range(30)]
    parts = chunks_of(assemble([text("x", kind="code", passages=code)]), 50)
    bodies = [re.fullmatch(r"```\n(.*)\n```", part.text, re.DOTALL)[1] for part in parts]
    assert "\n".join(bodies) == "\n".join(f"    total += {n}" for n in range(30))


def test_only_a_footer_that_runs_is_left_out():
    def sheet(number):
        footers = [f"Harbour Review, page {number}", *["IBAN NO93 8601"] * (number == 2)]
        margins = (text(each, top=750, kind="footer") for each in footers)
        return [text(f"Day {number}.", top=300), *margins, text("DRAFT", top=400, kind="stamp")]

    [chunk] = chunks_of(assemble(sheet(1), sheet(2)))
    assert chunk.text == "Day 1.\n\nDRAFT\n\nDay 2.\n\nIBAN NO93 8601"


def test_a_remote_providers_markdown_has_sections_and_tables():
    rows = "".join(f"<tr><td>Berth {n}</td><td>{n}</td></tr>" for n in range(9))
    markdown = "# The *Harbour*\n\nIntro.\n\n## Dues\n\nItem | Dues\n--|--\n" + "Rope | 1\n" * 9
    markdown += f"\n## Berths\n\n<table><tr><th colspan=2>Place</th></tr>{rows}</table>\n\n[a]: b"
    remote = convert_page(mistral.OcrPage(index=0, markdown=markdown), 1)
    intro, *others = chunks_of(assemble(remote), 50)
    assert (intro.headings, intro.pages, intro.block_ids) == (["The Harbour"], [1], [])
    for name, header in (("Dues", "| Item | Dues |"), ("Berths", "| Place |  |")):
        parts = [c.text for c in others if c.headings == ["The Harbour", name] and "|" in c.text]
        assert len(parts) > 1
        assert all(header in part for part in parts)
    assert others[-1].text.endswith("[a]: b")


def test_the_blocks_of_an_earlier_release_are_cited():
    stored = [("header", "Review"), ("heading", r"## A\*B"), ("paragraph", SENTENCE)]
    blocks = [Block("", kind, (0, 0, 9, 9), given_markdown=markdown) for kind, markdown in stored]
    [chunk] = chunks_of([page(1, blocks, given_text="")])
    assert (chunk.text, chunk.headings) == (f"## A\\*B\n\n{SENTENCE}", ["A*B"])
    assert chunk.block_ids == ["p1-b2", "p1-b3"]


@pytest.mark.parametrize("giant", ["x7Q" * 2000, "鷹" * 2000, "🦀" * 500, "*~\\" * 300])
@pytest.mark.parametrize("max_tokens", [16, 60])
def test_no_giant_word_row_or_header_exceeds_the_limit(giant, max_tokens):
    struck = text("x", spans=[Span(giant, is_struck=True)])
    wide = table("|".join("h" * 60), "|".join("7" * 60), lefts=range(60))
    blocks = [heading(giant), struck, table(f"{giant}|b", "c|d"), table("a|b", f"c|{giant}"), wide]
    chunks = chunks_of(assemble(blocks), max_tokens)
    assert max(count_tokens(chunk.text) for chunk in chunks) <= max_tokens
    assert sum(chunk.text.count(giant[0]) for chunk in chunks) == 4 * giant.count(giant[0])


def test_the_count_is_that_of_a_real_tokenizer():
    assert count_tokens("tiktoken is great!") == 6  # OpenAI's own example, for cl100k_base
    assert count_tokens("<|endoftext|>") > 1


@st.composite
def documents(draw):
    """Each word is unique. Those of a table's header start with h, and all others with w."""
    numbers, sizes = count(), st.sampled_from([1, 2, 5, 12, 70])

    def words(letter="w", ends=("", "", ".", ",", "*", " 日本。", " <b>", " -")):
        end = draw(st.sampled_from(ends))
        return " ".join(f"{letter}{next(numbers)}x{end * (n % 3 == 1)}" for n in range(draw(sizes)))

    def block(kind):
        place = {"top": draw(st.sampled_from([None, TOP]))}
        if kind == "heading":
            return heading(words(), draw(st.sampled_from([12, 16, 20])), top=200)
        if kind == "list":
            return items(*(f"• {words()}" for _ in range(draw(st.integers(1, 4)))), **place)
        if kind == "table":
            rows = [f"{words()}|{next(numbers)}.50" for _ in range(draw(st.integers(2, 5)))]
            header = [f"{words('h')}|Dues"] * draw(st.booleans())
            return table(*header, *rows, header_rows=len(header), **place)
        lines = words(), words()
        spans = [Span(f"{lines[0]} "), Span(lines[1], is_struck=draw(st.booleans()))]
        return text(*lines, kind=kind, spans=spans, **place)

    kinds = ["paragraph", "paragraph", "table", "table", "list", "heading", "caption", "footnote"]
    layouts = draw(
        st.lists(st.lists(st.sampled_from([*kinds, "code"]), max_size=3), min_size=2, max_size=4)
    )
    return [
        [text(f"Running title, {number}", top=20), *map(block, layout)]
        for number, layout in enumerate(layouts, 1)
    ]


@settings(max_examples=60)
@given(documents(), st.sampled_from([16, 24, 50, 128, 512]), st.booleans())
def test_every_word_is_in_exactly_one_chunk(blocks, max_tokens, is_remote):
    pages = assemble(*blocks)
    owners = {w: b.id for p in pages for b in p.blocks for w in re.findall(r"[hw]\d+x", b.text)}
    if is_remote:
        markdowns = (page_markdown(p).partition("\n\n")[2] for p in pages)
        pages = [Page(n, "ocr", given_markdown=each) for n, each in enumerate(markdowns, 1)]
    chunks, seen = chunks_of(pages, max_tokens), Counter()
    for chunk in chunks:
        assert 0 < count_tokens(chunk.text) == chunk.tokens <= max_tokens
        assert "Running" not in chunk.text
        seen.update(re.findall(r"[hw]\d+x", chunk.text))
        cited = {owners[word] for word in re.findall(r"w\d+x", chunk.text)}
        assert set(map(page_number_of, cited)) <= set(chunk.pages)
        assert is_remote or cited <= set(chunk.block_ids)
    assert seen.keys() == owners.keys()
    assert {times for word, times in seen.items() if word[0] == "w"} <= {1}
