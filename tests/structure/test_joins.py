import re
import shutil

import pytest
from markdown_it import MarkdownIt

from pagemeter.datamodel.tree import Span
from pagemeter.export.formats import page_result
from pagemeter.structure import flow
from pdfcount import count_pages
from tests.fixtures import long_documents
from tests.fixtures.long_documents import Element, Report
from tests.fixtures.trees import TOP, assemble, heading, items, page, table, text
from tests.support.rendering import assembled, chunks_of, joined_markdown

FULL = "The harbour was quiet that morning, and the boats lay in"
CUT = FULL, "rows while their crews mended the nets and waited for the"
START = " ".join(CUT)
HEADER = "Item|Debit|Credit|Balance"
ROWS = "Rope|1.00|2.00|3.00", "Nets|4.00|5.00|6.00"
LATER_ROWS = "Oars|7.00|8.00|9.00", "Tar|1.50|2.50|3.50"


def joins(pages):
    results = map(page_result, pages)
    return {b.id: b.continues for result in results for b in result.blocks if b.continues}


def blocks(pages, **options):
    return joined_markdown(pages, **options).removesuffix("\n").split("\n\n")


def pipes(*rows):
    first, *others = (f"| {row.replace('|', ' | ')} |" for row in rows)
    return "\n".join([first, re.sub(r"[^|]+", " --- ", first), *others])


def test_a_paragraph_runs_across_all_that_stands_outside_it():
    def margins(number):
        return [
            text("1", "2", "3", top=200, left=10, kind="line_numbers"),
            text(f"Harbour Review, {number + 10}", top=760),
            text("DRAFT", top=400, kind="stamp"),
        ]

    note = text("1 See the log.", top=700, kind="footnote", size=9)
    figure = [text("Map", top=TOP, kind="figure"), text("Figure 1", top=300, kind="caption")]
    pages = assemble(
        [text(*CUT), note, *margins(1)], [*figure, text("wind to turn.", top=330), *margins(2)]
    )
    assert joins(pages) == {"p2-b3": "p1-b1"}
    assert blocks(pages) == [
        *(f"{START} wind to turn.", "1 See the log.", "1 2 3", "Harbour Review, 11", "DRAFT"),
        *("Map", "Figure 1"),
    ]
    assert page_result(pages[1]).markdown.startswith("Map\n\nFigure 1\n\nwind to turn.\n\n1 2 3")


def test_a_paragraph_runs_into_the_next_column_past_a_note_that_was_taken_for_text():
    note = text("The authors are at the harbour office.", top=700, size=9)
    pages = assemble([text(*CUT, left=10), note, text("wind to turn.", top=TOP, left=310)])
    assert joins(pages) == {"p1-b3": "p1-b1"}


@pytest.mark.parametrize(
    ("end", "rest", "whole"),
    [
        ("pas-", "sengers to board.", "passengers <!-- page 2 --> to board."),
        ("self-", "same wind.", "self-same <!-- page 2 --> wind."),
        ("the", "Norwegian boats.", "the <!-- page 2 --> Norwegian boats."),
    ],
)
def test_a_word_at_the_end_of_a_page_is_whole(end, rest, whole):
    pages = assemble([text(FULL, CUT[1].removesuffix("the") + end)], [text(rest, top=TOP)])
    assert joined_markdown(pages, page_markers=True).endswith(f"waited for {whole}\n")
    assert joined_markdown(pages).endswith(f"waited for {whole.replace('<!-- page 2 --> ', '')}\n")


def test_a_last_line_that_was_taken_for_a_heading_is_text_again():
    pages = assemble([text(*CUT)], [heading("wind to turn.", size=12)])
    assert blocks(pages) == [f"{START} wind to turn."]


def test_joined_text_keeps_its_strike_outs_and_is_escaped_as_a_whole():
    first = text(*CUT, spans=[Span("Pay *a "), Span("850 and", is_struck=True)])
    rest = text("then 900 b*.", top=TOP, spans=[Span("then", is_struck=True), Span(" 900 b*.")])
    assert blocks(assemble([first], [rest])) == [r"Pay \*a ~~850 and~~ ~~then~~ 900 b\*."]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (text(FULL, "rows."), [text(FULL, "rows.", top=TOP)]),
        (text(*CUT), [heading("Nets"), text("wind to turn.", top=140)]),
        (text(*CUT), [text("wind to turn.", top=TOP, size=8)]),
        (text("Yours sincerely", "Ann Ellis"), [text(FULL, "rows.", top=TOP)]),
        (text(*CUT, top=300), [text(FULL, "rows.", top=TOP)]),
        (text(f"{FULL}.[12][14]"), [text(FULL, "rows.", top=TOP)]),
    ],
    ids=["it ended", "a heading", "another font", "short lines", "room below", "citations"],
)
def test_paragraphs_stay_apart(earlier, later):
    assert joins(assemble([earlier], later)) == {}


@pytest.mark.parametrize("between", [[], [page(2, [], is_charged=False, is_legible=False)]])
def test_nothing_is_joined_across_a_page_that_was_not_read(between):
    for earlier, later in [
        (text(*CUT), text("wind to turn.", top=TOP)),
        (table(HEADER, *ROWS), table(HEADER, *LATER_ROWS, top=TOP)),
        (items("1. Rope", "2. Nets"), items("3. Oars", top=TOP)),
    ]:
        assert joins(assemble([earlier], [later]))
        assert joins(assemble([earlier], *between, page(3, [later]))) == {}


def test_a_list_goes_on_at_the_depth_where_it_stopped():
    pages = assemble(
        [items("1. Rope", "2. Nets", "  a) Fine")], [items("b) Coarse", "3. Oars", top=TOP)]
    )
    assert blocks(pages) == ["1. Rope\n2. Nets\n   - a) Fine\n   - b) Coarse\n3. Oars"]
    assert blocks(pages, page_markers=True)[1].split("\n")[2] == "   - a) Fine <!-- page 2 -->"


def test_an_item_goes_on_and_its_list_after_it():
    rest = [text("wind to turn.", top=TOP, left=60), items("• Oars", top=125)]
    pages = assemble([items("• Rope", f"• {CUT[1]}")], rest)
    assert blocks(pages) == [f"- Rope\n- {CUT[1]} wind to turn.\n- Oars"]


def test_a_list_that_counts_from_one_again_is_another():
    assert joins(assemble([items("1. Rope", "2. Nets")], [items("1. Oars", top=TOP)])) == {}


@pytest.mark.parametrize(
    "later",
    [
        table(HEADER, *LATER_ROWS, top=TOP),
        table(*LATER_ROWS, top=TOP, header_rows=0),
        table(*LATER_ROWS, top=TOP, header_rows=1),
        table(*LATER_ROWS, top=TOP, header_rows=0, lefts=(90, 240, 340, 440)),
    ],
    ids=["repeated", "inherited", "data taken for a header", "a facing page"],
)
def test_a_table_has_one_header(later):
    assert blocks(assemble([table(HEADER, *ROWS)], [later])) == [pipes(HEADER, *ROWS, *LATER_ROWS)]


def test_a_column_that_is_empty_on_one_page_stays():
    def without_debits(**place):
        return table(
            "Oars|8.00|9.00", "Tar|2.50|3.50", header_rows=0, lefts=(50, 300, 400), **place
        )

    filled = "Oars||8.00|9.00", "Tar||2.50|3.50"
    pages = assemble([table(HEADER, *ROWS)], [without_debits(top=TOP)])
    assert blocks(pages) == [pipes(HEADER, *ROWS, *filled)]
    pages = assemble([without_debits()], [table(*ROWS, top=TOP, header_rows=0)])
    assert blocks(pages) == [pipes("|||", *filled, *ROWS)]


def test_a_table_is_html_throughout_if_a_cell_of_any_part_spans():
    pages = assemble([table(HEADER, *ROWS)], [table(HEADER, "Closed|<|<|0.00", top=TOP)])
    [written] = blocks(pages)
    assert [written.count(tag) for tag in ("<table>", "</table>", "<tr>", "<th>")] == [1, 1, 4, 4]
    assert '<tr><td colspan="3">Closed</td><td>0.00</td></tr>\n</table>' in written


def test_a_statement_runs_across_what_each_of_its_pages_repeats():
    def sheet(number, *rows):
        return [
            text("Account 4471", f"Page {number} of 3", top=TOP),
            heading("Transactions" + " (continued)" * (number > 1), top=150),
            table(HEADER, *rows),
            *[text("Continued on next page", top=692)] * (number < 3),
        ]

    pages = assemble(sheet(1, *ROWS), sheet(2, LATER_ROWS[0]), sheet(3, LATER_ROWS[1]))
    assert blocks(pages) == [
        *("Account 4471 Page 1 of 3", "# Transactions", pipes(HEADER, *ROWS, *LATER_ROWS)),
        *("Continued on next page", "Transactions (continued)"),
    ]


@pytest.mark.parametrize(("size", "is_joined"), [(9, True), (12, False)])
def test_a_table_runs_across_small_print_that_only_its_first_page_has(size, is_joined):
    first = [table(HEADER, *ROWS, top=580), text(*CUT, size=size)]
    pages = assemble(first, [table(HEADER, *LATER_ROWS, top=TOP)])
    assert bool(joins(pages)) == is_joined


def test_a_table_runs_across_a_line_that_its_first_page_has_elsewhere():
    first = [text("Account 4471", top=400), table(HEADER, *ROWS)]
    pages = assemble(first, [text("Account 4471", top=TOP), table(HEADER, *LATER_ROWS, top=140)])
    assert blocks(pages) == ["Account 4471", pipes(HEADER, *ROWS, *LATER_ROWS)]


@pytest.mark.parametrize(("brought", "is_joined"), [("1,206.00", True), ("206.00", False)])
def test_a_balance_that_is_carried_forward_continues_a_statement(brought, is_joined):
    first = [table(HEADER, *ROWS, "Balance carried forward|||1,206.00", top=300), text(*CUT)]
    rest = table(HEADER, f"Balance brought forward|||{brought}", *LATER_ROWS, top=140)
    pages = assemble(first, [text("Ann Ellis, March 2027", top=TOP), rest])
    assert bool(joins(pages)) == is_joined


def test_an_invoice_runs_across_its_letterhead():
    def sheet(number, *rows):
        return [text("Invoice 3006", f"Page {number}", top=300), table(HEADER, *rows)]

    assert joins(assemble(sheet(1, *ROWS), sheet(2, *LATER_ROWS))) == {"p2-b2": "p1-b2"}


def test_a_paragraph_does_not_run_across_text_that_says_continued():
    between = text("Nets (cont.)", "Mesh: 40 mm", "Depth: 12 m", top=TOP)
    assert joins(assemble([text(*CUT)], [between, text("Colour: green", FULL, top=160)])) == {}


def test_the_notes_under_each_part_of_a_table_are_in_one_chunk():
    def sheet(*rows):
        return [table(HEADER, *rows, top=560), text("Amounts are in kroner.", top=640)]

    pages = assemble(sheet(*ROWS), sheet(LATER_ROWS[0]), [table(HEADER, LATER_ROWS[1], top=TOP)])
    assert len(joins(pages)) == 2
    assert "".join(chunk.text for chunk in chunks_of(pages)).count("kroner") == 1


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        (table(HEADER, *ROWS), [heading("Savings"), table(HEADER, *LATER_ROWS, top=140)]),
        (table(HEADER, *ROWS), [text("Table 2", top=TOP), table(HEADER, *LATER_ROWS, top=140)]),
        (table(HEADER, *ROWS), [table("Item|Cost|Tax|Total", *LATER_ROWS, top=TOP)]),
        (table("Item|2025|2026|2027", *ROWS), [table("Item|2022|2023|2024", *ROWS, top=TOP)]),
        (table(HEADER, *ROWS), [table(HEADER, *ROWS, top=TOP)]),
        (table(HEADER, *ROWS, top=300), [table(HEADER, *LATER_ROWS, top=TOP)]),
        (table(HEADER, *ROWS, "Total|5|7|9"), [table(HEADER, *LATER_ROWS, top=TOP)]),
        (
            table(HEADER, *ROWS),
            [table(*LATER_ROWS, top=TOP, header_rows=0, lefts=(50, 130, 270, 480))],
        ),
    ],
    ids=["heading", "title", "header", "years", "a copy", "room below", "total", "other columns"],
)
def test_tables_of_the_same_shape_stay_apart(earlier, later):
    assert joins(assemble([earlier], later)) == {}


def test_each_page_has_one_marker_which_breaks_no_table():
    parts = [table(HEADER, *ROWS)], [table(HEADER, *LATER_ROWS, top=TOP)]
    markdown = joined_markdown(assemble([], *parts, []), page_markers=True)
    assert re.findall(r"<!-- page (\d) -->", markdown) == ["1", "2", "3", "4"]
    rendered = MarkdownIt().enable("table").render(markdown)
    assert rendered.count("<tr>") == 5
    assert "<td><!-- page 3 --> Oars</td>" in rendered


def test_only_true_repeats_are_left_out():
    def sheet(number):
        stamp = [text("PAID", top=400, kind="stamp")] * (number % 2)
        name = text(f"Invoice 10{number}", top=20, kind="header")
        return [name, *stamp, text(f"Total {number * number}", top=740), text(str(number), top=770)]

    assert blocks(assemble(*map(sheet, (1, 2, 3)))) == [
        *("Invoice 101", "PAID", "Total 1", "1", "Invoice 102", "Total 4"),
        *("Invoice 103", "PAID", "Total 9"),
    ]


@pytest.mark.parametrize(
    "labels",
    [
        ["1 March 2027", "2 March 2027", "3 March 2027"],
        ["Log of Oct. 7, 2027", "Log of Oct. 8, 2027"],
        ["Lieferung am 7. März", "Lieferung am 8. März"],
        ["2027-03-01", "2027-03-02"],
        ["Date: 2027-03-01", "Date: 2027-03-02"],
        ["Shift of 03/01/27", "Shift of 03/02/27"],
        ["Employee ID: 4101", "Employee ID: 4102"],
        ["8812", "1907", "5530"],
    ],
    ids=lambda labels: labels[0],
)
def test_a_date_or_a_value_in_the_margin_is_no_page_number(labels):
    pages = assemble(*([text(each, top=20, kind="header")] for each in labels))
    assert blocks(pages) == labels
    assert [chunk.text for chunk in chunks_of(pages)] == ["\n\n".join(labels)]


@pytest.mark.parametrize(
    "labels",
    [
        ["Page: 1", "Page: 2"],
        ["247", "248"],
        ["ii", "1", "1"],
        ["3", "5", "7"],
        ["3-1", "3-2"],
        ["Market report, 1 March 2027, 7", "Market report, 1 March 2027, 8"],
        ["Market 1", "Market 2"],
    ],
    ids=lambda labels: labels[0],
)
def test_page_numbers_are_left_out(labels):
    pages = assemble(*([text(each, top=20, kind="header")] for each in labels))
    assert (blocks(pages), chunks_of(pages)) == (labels[:1], [])


def test_a_heading_that_differs_only_in_its_page_is_a_running_header():
    pages = assemble(*([heading(f"Northbank Page {n} of 3", top=20)] for n in (1, 2, 3)))
    assert blocks(pages) == ["# Northbank Page 1 of 3"]


def test_a_note_at_the_foot_of_two_pages_in_six_is_no_running_footer():
    pages = assemble(
        *([text("CI is the confidence interval.", top=720)] * (n < 2) for n in range(6))
    )
    assert "confidence" in chunks_of(pages)[0].text


def test_a_join_is_given_up_before_too_much_waits_for_it():
    def sheet(number):
        image = "data:image/jpeg;base64," + "A" * (flow.HELD_CHARACTERS_MAX // 2)
        figure = text(f"Map {number}", top=300, kind="figure", image=image)
        return [figure, table(HEADER, f"Row {number}|1.00|2.00|3.00")]

    written = blocks(assemble(*map(sheet, range(1, 6))))
    tables = [each for each in written if each.startswith("| Item")]
    assert [each.count("| Row") for each in tables] == [3, 2]
    assert sum(each.startswith("![](data:") for each in written) == 5


@pytest.mark.anyio
@pytest.mark.parametrize("repeats_headers", [True, False])
async def test_a_printed_statement_is_one_table(read_packed, repeats_headers):
    rows = [[f"Berth {n}", f"{n}.10" * (n < 9), f"{n}.20", f"{n}.30"] for n in range(1, 101)]
    elements = [Element("heading", ["Dues"]), Element("table", rows, HEADER.split("|"))]
    style = Report(elements, 1, 10, 72, False, False, False, repeats_headers, True, "rows")
    pdf = long_documents.reportlab(style)
    written = blocks(assembled(await read_packed(pdf, count_pages(pdf))))
    assert pipes(HEADER, *map("|".join, rows)) in written
    assert written.count("Harbour Authority annual report") == 1


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("producer", long_documents.PRODUCERS)
async def test_the_joins_of_generated_reports_are_found(read_packed, producer):
    if producer == "chromium" and not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    outcomes = []
    for report in map(long_documents.report, range(100, 112)):
        pdf = long_documents.PRODUCERS[producer](report)
        outcomes += long_documents.score(
            report, assembled(await read_packed(pdf, count_pages(pdf)))
        )
    precision, recall = long_documents.precision_and_recall(outcomes)
    assert precision >= 97
    assert recall >= 95


@pytest.mark.parametrize("top", [20, TOP])
def test_the_year_of_a_balance_sheet_is_no_page_number(top):
    pages = assemble(
        [heading("Balance sheet 2025", top=top), table(HEADER, *ROWS)],
        [heading("Balance sheet 2026", top=top), table(HEADER, *LATER_ROWS, top=140)],
    )
    assert blocks(pages)[::2] == ["# Balance sheet 2025", "# Balance sheet 2026"]
