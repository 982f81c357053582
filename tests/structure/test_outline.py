import io
from itertools import starmap

import pikepdf
import pytest
from pikepdf import Dictionary, Name
from reportlab.pdfgen.canvas import Canvas

from tests.fixtures.trees import assemble, heading, items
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


def levels(*pages):
    return [(b.level, b.text) for p in assemble(*pages) for b in p.blocks if b.level]


def spread(*headings):
    """One to a page."""
    return levels(*([each] for each in headings))


def test_a_level_is_never_more_than_one_below_its_parents():
    sizes = [12, 20, 12, 16, 12, 20]
    found = spread(*(heading(f"Size {n}", size, top=200) for n, size in enumerate(sizes)))
    assert [level for level, _ in found] == [1, 1, 2, 2, 3, 1]


def test_the_lines_of_a_cover_are_no_parents():
    cover = [heading(f"Cover {size}", size, top=10 * size) for size in (40, 32, 26, 22, 18)]
    found = levels(cover, [heading("Boats", 14)], [heading("Nets", 14)])
    assert found[-2:] == [(2, "Boats"), (2, "Nets")]


@pytest.mark.parametrize(
    "titles",
    [
        ["第一节 概况", "一、数据", "1、股东", "二、事项", "第二节 报表"],
        ["Part I", "Item 1. Business", "Overview", "Item 1A. Risks", "Part II"],
        ["1. Scope", "A. Boats", "(i) Hulls", "B. Nets", "2. Terms"],
    ],
)
def test_numbers_of_any_kind_nest(titles):
    assert [level for level, _ in spread(*map(heading, titles))] == [1, 2, 3, 2, 1]


def test_numbers_count_for_more_than_the_sizes_of_a_scan():
    sizes = {"1 Boats": 12, "1.1 Hulls": 18, "1.2 Keels": 12, "2 Nets": 11}
    assert [level for level, _ in spread(*starmap(heading, sizes.items()))] == [1, 2, 2, 1]


def test_a_numbered_line_that_a_series_of_headings_lacks_is_a_heading():
    def line(title):
        return items(title, top=300, size=16)

    pages = [heading("1. Scope")], [line("2. Terms")], [heading("3. Fees"), line("4. Pay cash")]
    assert levels(*pages, [heading("4. Law")]) == [
        *((1, "1. Scope"), (1, "2. Terms"), (1, "3. Fees"), (1, "4. Law"))
    ]


def test_on_a_scan_a_numbered_line_between_paragraphs_is_no_item():
    def kinds(*lines):
        rows = [*PROSE, "", *lines, "", *PROSE]
        phrases = [at(0, row, line, scanned=True) for row, line in enumerate(rows) if line]
        return [block.type for block in document(phrases)[0].blocks]

    assert kinds("2. Terms of payment") == ["paragraph", "heading", "paragraph"]
    assert kinds("1. Rope and nets", "2. Oars and sails") == ["paragraph", "list", "paragraph"]


# In type, the second level is the largest, and the third is that of the text.
DECLARED = [(1, "Boats", 13), (2, "Hulls", 18), (3, "Keels", 10), (2, "Sails", 18), (1, "Nets", 13)]


def declared_pdf(*, has_bookmarks):
    """Its headings have bookmarks, or else tags."""
    file = io.BytesIO()
    canvas = Canvas(file)
    for index, (level, title, size) in enumerate(DECLARED):
        top = 720 - 120 * index
        canvas.addLiteral(f"/H{level} <</MCID {index}>> BDC")
        canvas.setFont("Helvetica", size)
        canvas.drawString(72, top, title)
        canvas.addLiteral("EMC")
        canvas.setFont("Helvetica", 10)
        for row, line in enumerate(PROSE):
            canvas.drawString(72, top - size - 2 - 12 * row, line)
        if has_bookmarks:
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(f"{index + 1}. {title.upper()}", title, level - 1)
    if has_bookmarks:
        canvas.bookmarkPage("hidden")
        canvas.addOutlineEntry("Not printed", "hidden")
    canvas.save()
    return file.getvalue() if has_bookmarks else tagged(file)


def tagged(file):
    with pikepdf.open(file) as pdf:
        root = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
        root.K = [
            pdf.make_indirect(
                Dictionary(S=Name(f"/H{level}"), P=root, Pg=pdf.pages[0].obj, K=index)
            )
            for index, (level, *_) in enumerate(DECLARED)
        ]
        root.ParentTree, pdf.pages[0].StructParents = Dictionary(Nums=[0, list(root.K)]), 0
        elsewhere = [pdf.make_indirect(Dictionary(S=Name.P, P=root)) for _ in range(1000)]
        root.K = [*elsewhere, *root.K]
        pdf.Root.StructTreeRoot, pdf.Root.MarkInfo = root, Dictionary(Marked=True)
        pdf.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.anyio
@pytest.mark.parametrize("has_bookmarks", [True, False])
async def test_bookmarks_and_tags_count_for_more_than_the_type(read, has_bookmarks):
    pages = await read(declared_pdf(has_bookmarks=has_bookmarks))
    assert outline(pages) == [f"{'#' * level} {title}" for level, title, _ in DECLARED]
    assert pages[0].markdown.count(" ".join(PROSE)) == len(DECLARED)
    assert "Not printed" not in pages[0].model_dump_json()


@pytest.mark.anyio
async def test_a_bookmark_that_names_only_a_page_makes_no_heading(read):
    canvas = Canvas(file := io.BytesIO())
    canvas.setFont("Helvetica", 10)
    for row, line in enumerate(["Page 1", "", "", *PROSE]):
        canvas.drawString(72, 800 - 12 * row, line)
    canvas.bookmarkPage("first")
    canvas.addOutlineEntry("Page 1", "first")
    canvas.save()
    assert outline(await read(file.getvalue())) == []
