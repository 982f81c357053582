from dataclasses import replace

import cv2
import pytest

from pagemeter.datamodel.page import Phrase
from tests.fixtures.typeset import NOT_LEARNED, PROSE, WIDTH, at, blocks_of, document, paper, stack

HEBREW = [" ".join(["שלום עולם"] * 6), " ".join(["בוקר טובה"] * 6), "סוף"]
PARAGRAPH = ("paragraph", " ".join(PROSE))


@pytest.mark.parametrize("scanned", [False, True])
@pytest.mark.parametrize(("indent", "row"), [(0, 5), (3, 4)])
def test_space_or_an_indent_starts_a_paragraph(indent, row, scanned):
    second = [at(indent, row, PROSE[0], scanned=scanned)]
    second += stack(0, row + 1, PROSE[1:], scanned=scanned)
    assert blocks_of(stack(0, 0, PROSE, scanned=scanned) + second) == [PARAGRAPH] * 2


def test_double_spaced_lines_are_one_paragraph():
    assert blocks_of([at(0, 2 * row, line) for row, line in enumerate(PROSE)]) == [PARAGRAPH]


@pytest.mark.parametrize(
    ("text", "style"),
    [
        ("The Harbour", {"size": 14}),
        ("The Harbour", {"size": 15, "scanned": True}),
        ("The Harbour", {"is_bold": True}),
        ("THE HARBOUR", {"scanned": True}),
        ("2.1 The Harbour", {"scanned": True}),
        ("B. The Harbour", {"is_italic": True}),
    ],
)
def test_a_heading_is_known_by_size_weight_capitals_or_number(text, style):
    body = stack(0, 2, PROSE, scanned=style.get("scanned", False))
    assert [markdown for _, markdown in blocks_of([at(0, 0, text, **style), *body])] == [
        f"# {text}",
        PARAGRAPH[1],
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Total 12.50",
        "Invoice no: 4411",
        pytest.param("Please do not reply to this letter by post.", marks=NOT_LEARNED),
    ],
)
def test_bold_amounts_labels_and_sentences_are_no_headings(text):
    assert blocks_of([at(0, 0, text, is_bold=True), *stack(0, 2, PROSE)])[0] == ("paragraph", text)


def test_thick_strokes_make_a_heading_on_a_scan():
    heading, body = at(0, 0, "The Harbour", scanned=True), stack(0, 2, PROSE, scanned=True)
    for thickness, expected in [(1, "paragraph"), (3, "title")]:
        pixels = paper()
        for phrase in [heading, *body]:
            left, top, right, bottom = map(round, phrase.box.bounds)
            for x in range(left, right, 5):
                pixels[top + 3 : bottom - 3, x : x + (thickness if phrase is heading else 1)] = 0
        assert blocks_of([heading, *body], pixels=pixels)[0][0] == expected


def test_two_addresses_stay_apart_and_keep_their_lines():
    left = stack(0, 0, ["Bill to:", "Corner Street Library", "12 High Street"])
    right = stack(50, 0, ["Ship to:", "Dockside Warehouse", "Unit 4, Dock Road"])
    assert blocks_of(left + right) == [
        ("paragraph", "Bill to:  \nCorner Street Library  \n12 High Street"),
        ("paragraph", "Ship to:  \nDockside Warehouse  \nUnit 4, Dock Road"),
    ]


def test_a_label_stays_with_its_value():
    page = stack(0, 0, ["Name", "Street"]) + stack(30, 0, ["Ada Byron", "12 High Street"])
    assert blocks_of(page) == [("paragraph", "Name Ada Byron  \nStreet 12 High Street")]


def test_lists_nest_and_their_items_wrap():
    page = [at(0, 0, f"1. {PROSE[0]}"), at(3, 1, "rows."), at(4, 2, "• Nets"), at(8, 3, "(a) Torn")]
    page += [at(0, 4, "2. Boats"), at(0, 5, "Nothing else was seen.")]
    assert blocks_of(page) == [
        ("list", f"1. {PROSE[0]} rows.\n   - Nets\n     - (a) Torn\n2. Boats"),
        ("paragraph", "Nothing else was seen."),
    ]


def test_a_drawn_bullet_starts_an_item():
    pixels = paper()
    for y in (192, 204, 216):
        cv2.circle(pixels, (60, y), 2, (0, 0, 0), -1)
    page = stack(0, 0, PROSE) + stack(4, 6, ["Nets", "Boats", "Ropes"])
    assert blocks_of(page, pixels=pixels) == [PARAGRAPH, ("list", "- Nets\n- Boats\n- Ropes")]


def test_a_number_or_a_sign_at_the_start_of_a_line_is_no_item():
    assert blocks_of(stack(0, 0, [PROSE[0], "12. They left at noon."])) == [
        ("paragraph", f"{PROSE[0]} 12. They left at noon.")
    ]
    assert blocks_of([at(0, 0, "- 5.00 discount")]) == [("paragraph", r"\- 5.00 discount")]


def test_code_keeps_its_indentation_and_blank_lines():
    lines = [(0, 6, "def f(x):"), (4, 7, "return x * 2"), (0, 9, "f(1)")]
    code = [at(*line, is_monospace=True) for line in lines]
    assert blocks_of(stack(0, 0, PROSE) + code) == [
        PARAGRAPH,
        ("code", "```\ndef f(x):\n    return x * 2\n\nf(1)\n```"),
    ]


@pytest.mark.parametrize("style", [{}, {"is_monospace": True, "size": 8}])
def test_a_listing_loses_its_line_numbers(style):
    lines = [(4, 6, "if (ready) {"), (6, 7, "start();"), (4, 8, "}"), (4, 10, "stop();")]
    code = [at(*line, is_monospace=True) for line in lines]
    numbers = stack(0, 6, "34567", **style)
    [page] = document(stack(0, 0, PROSE) + numbers + code)
    assert page.blocks[1].markdown == "```\nif (ready) {\n  start();\n}\n\nstop();\n```"
    assert page.blocks[1].text.startswith("3 if (ready) {")


@pytest.mark.parametrize(
    "rows",
    [
        {"250": "SKU-99812-BLACK"},
        {"12": "Shelf(oak)"},
        {"1": "apple", "2": "pears"},
        {"2023": "INV-000912 paid", "2024": "INV-001377 open"},
        {"200": "STATUS_OK", "201": "STATUS_CREATED", "202": "STATUS_ACCEPTED"},
    ],
)
def test_numbers_beside_monospaced_data_are_kept(rows):
    data = stack(6, 6, list(rows.values()), is_monospace=True)
    [page] = document(stack(0, 0, PROSE) + stack(0, 6, list(rows)) + data)
    markdown = " ".join(block.markdown for block in page.blocks)
    assert set(rows) <= set(markdown.split())


def test_a_typewritten_page_is_not_code():
    assert blocks_of(stack(0, 0, PROSE, is_monospace=True)) == [PARAGRAPH]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Figure 12: Boats at anchor", "caption"),
        ("Table 2.1 Landings", "caption"),
        ("TABLE IV. Landings", "caption"),
        pytest.param("Exhibit B-2: Lease", "caption", marks=NOT_LEARNED),
        ("Table 12 shows the landings.", "paragraph"),
        ("Table linen, white", "paragraph"),
        ("Exhibition Hall, north door", "paragraph"),
        ("Charter Vessels, by the day", "paragraph"),
        ("[illegible]", "illegible"),
    ],
)
def test_captions_and_gaps(text, kind):
    assert blocks_of([*stack(0, 0, PROSE), at(0, 6, text)]) == [PARAGRAPH, (kind, text)]


def test_the_margins_hold_a_header_a_footnote_and_a_footer():
    page = [at(0, -7, "Harbour Review", size=8), *stack(0, 0, PROSE)]
    page += [at(0, 46, "¹ As the log says.", size=8), at(45, 53, "17")]
    assert [kind for kind, _ in blocks_of(page)] == ["header", "paragraph", "footnote", "footer"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Page 12", "footer"),
        ("Harbour Review, page 12 of 30", "footer"),
        ("Harbour Review Page 12", "footer"),
        ("Seite 2 von 3", "footer"),
        ("The fees are listed on page 12.", "paragraph"),
        pytest.param("For the fees, see page 12", "paragraph", marks=NOT_LEARNED),
        ("Page 12 lists the fees.", "paragraph"),
        ("Die Preise stehen auf Seite 12.", "paragraph"),
    ],
)
def test_a_last_sentence_that_mentions_a_page_is_no_footer(text, kind):
    assert blocks_of([*stack(0, 0, PROSE), at(0, 52, text)]) == [PARAGRAPH, (kind, text)]


def mirrored(phrase):
    words = [replace(w, box=replace(w.box, x=WIDTH - w.box.x)) for w in phrase.words]
    return Phrase(words, replace(phrase.box, x=WIDTH - phrase.box.x))


def test_right_to_left_lines_wrap_at_the_left():
    page = [*stack(0, 0, HEBREW), at(0, 5, "• אחד"), at(4, 6, "• שתיים")]
    assert blocks_of([mirrored(phrase) for phrase in page]) == [
        ("paragraph", " ".join(HEBREW)),
        ("list", "- אחד\n  - שתיים"),
    ]


def test_large_print_at_the_foot_of_the_page_is_no_heading():
    page = [*stack(0, 0, PROSE), at(70, 52, "Harbour Press", size=16)]
    assert blocks_of(page) == [PARAGRAPH, ("footer", "Harbour Press")]


def test_a_phrase_that_runs_against_the_page_keeps_the_order_of_its_numbers():
    page = [mirrored(phrase) for phrase in stack(0, 0, HEBREW)] + [at(40, 6, "Tel +972 3 555 1234")]
    assert "Tel +972 3 555 1234" in [markdown for _, markdown in blocks_of(page)]
