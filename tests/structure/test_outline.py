from tests.fixtures.typeset import PROSE, at, document, stack


def page(*headings):
    return [
        phrase
        for index, (text, size) in enumerate(headings)
        for phrase in (at(0, 9 * index, text, size, is_bold=True), *stack(0, 9 * index + 3, PROSE))
    ]


def outline(pages):
    return [line for p in pages for line in p.markdown.splitlines() if line.startswith("#")]


def test_a_size_has_one_level_on_every_page():
    pages = document(page(("Harbours", 20), ("Boats", 15)), page(("Nets", 12)), page(("Crews", 15)))
    assert outline(pages) == ["# Harbours", "## Boats", "### Nets", "## Crews"]
    assert [(b.type, b.level) for p in pages for b in p.blocks if b.level] == [
        ("title", 1),
        ("heading", 2),
        ("heading", 3),
        ("heading", 2),
    ]


def test_numbers_give_levels_where_the_type_is_the_same():
    headings = ["1 Boats", "1.1 Hulls", "1.1.1 Keels", "References"]
    pages = document(page(*((text, 12) for text in headings)))
    assert outline(pages) == ["# 1 Boats", "## 1.1 Hulls", "### 1.1.1 Keels", "# References"]


def test_letters_are_below_roman_numerals():
    pages = document(page(("I. Boats", 12), ("A. Hulls", 12), ("II. Nets", 12)))
    assert outline(pages) == ["# I. Boats", "## A. Hulls", "# II. Nets"]


def test_what_repeats_in_the_margin_is_a_running_header():
    pages = document(
        *(
            [at(0, -6, "Harbour Review", 14), *stack(0, 0, PROSE), at(0, 53, f"Spring issue, {n}")]
            for n in range(3)
        )
    )
    assert outline(pages) == ["# Harbour Review"]
    assert [block.type for block in pages[2].blocks] == ["header", "paragraph", "footer"]


def test_chapters_and_totals_that_differ_do_not_repeat():
    pages = document(
        *(
            [at(0, -6, f"Chapter {n}", 14), *stack(0, 0, PROSE), at(0, 53, f"Total {n}.50")]
            for n in range(3)
        )
    )
    assert [block.type for block in pages[2].blocks] == ["heading", "paragraph", "paragraph"]
