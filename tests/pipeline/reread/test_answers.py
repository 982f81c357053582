"""What is sent of a page, which answers are rejected, and how the others enter the tree."""

import io
from dataclasses import replace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from PIL import Image, ImageDraw

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import (
    FORMULA,
    ILLEGIBLE,
    REDACTED,
    Block,
    BlockType,
    Cell,
    Line,
    Page,
    Passage,
    Phrase,
    Word,
)
from pagemeter.export.formats import page_result
from pagemeter.pipeline.reread import checks, limits
from pagemeter.pipeline.reread.cutting import cut_crops
from pagemeter.pipeline.reread.merging import could_become_read, merge
from pagemeter.pipeline.reread.regions import find_regions
from pagemeter.providers.chat.client import Answer
from pagemeter.providers.chat.profiles import PROFILES
from pagemeter.providers.local.to_tree import to_tree
from tests.fixtures.scans import encode
from tests.fixtures.typeset import HEIGHT, PROSE, WIDTH, at


def phrase(row, text, x=0):
    """Question marks are a gap, `#` a bar, a word with `~` is doubtful and one with `^` struck."""

    def marked(word):
        marks = {"?": ILLEGIBLE, "#": REDACTED}
        return replace(
            word,
            text=marks.get(word.text[0]) or word.text.strip("~^"),
            confidence=0.7 if word.text[0] in "~?" else 1,
            is_struck=word.text[0] == "^",
        )

    typed = at(x, 2 * row, text, scanned=True)
    return Phrase(list(map(marked, typed.words)), typed.box)


def block(*texts, row=0, kind=BlockType.PARAGRAPH):
    lines = [Line([phrase(row + index, text)]) for index, text in enumerate(texts)]
    return Block(kind, lines, Box.around(line.bounds for line in lines), passages=[Passage(lines)])


def page_of(*blocks, with_prose=True):
    blocks = [*blocks, *[block(*PROSE, row=20)] * with_prose]
    return to_tree(Page(1, WIDTH, HEIGHT, "ocr", blocks), for_model=True)


def formula_page():
    box = RotatedBox(200, 130, 120, 40, 0)
    line = Line([Phrase([Word(FORMULA, box, 0)], box), phrase(0, "(3)", x=60)])
    return page_of(Block(BlockType.FORMULA, [line], box.bounds))


def reading(page, answer, marks=8):
    return checks.check(find_regions(page)[0], marks, Answer(answer))


def merged(page, answer):
    region = find_regions(page)[0]
    merge(page, [(region, checks.check(region, 8, Answer(answer)))])
    return page_result(page)


def rejection(page, answer):
    with pytest.raises(checks.Rejected) as raised:
        reading(page, answer)
    return raised.value.reason


@pytest.mark.parametrize(
    ("line", "answer", "text"),
    [
        ("Paid by ???????? on Monday", "Paid by Ana Ruiz on Monday", None),
        (
            "Paid by ???????? on Monday.",
            "PAID BY Ana Ruiz on monday",
            "Paid by Ana Ruiz on Monday.",
        ),
        ("Name: ????????", "Name : Ana Ruiz", "Name: Ana Ruiz"),
        ("Total: ????", "Total: -5.00", None),
        ("??????? the mat ????", "the cat the mat too", None),
        ("?????? a ??????", "banana a papaya", None),
        ("????? - ?????", "north \u2013 south", "north - south"),
        ("due on ~Mondav next", "due on Monday next", None),
        (
            "due on ~Mondav next ?????",
            "due on Monday next [illegible]",
            f"due on Monday next {ILLEGIBLE}",
        ),
        ("请在 ???? 内付款", "请在十天内付款", "请在 十天 内付款"),
        ("see ??????", "see \u202eab\x1bcd\x00e", "see abcde"),
    ],
)
def test_only_what_we_are_not_sure_of_is_replaced(line, answer, text):
    page = page_of(block(line))
    box = page.blocks[0].box
    first, second = merged(page, answer).blocks
    assert (first.text, first.source, first.box) == (text or answer, "model", box)
    assert first.markdown == first.text
    assert second.source == "ocr"


GAP = "The sum of ???????????????????????????? is due"


@pytest.mark.parametrize(
    ("line", "answer", "reason"),
    [
        (GAP, "", "too_short"),
        (GAP, "The sum of a is due", "too_short"),
        (GAP, f"The sum of {' '.join(PROSE)} is due", "too_long"),
        (GAP, f"The sum of {'ten ' * 9} is due", "loops"),
        (GAP, "I'm sorry, but I can't help with that.", "refused"),
        (GAP, "The image shows a handwritten note.", "refused"),
        ("?" * 40, "There is no legible text here.", "refused"),
        (GAP, "The sum of two hundred and ten pounds was due", "contradicts"),
        (GAP, "The sum of I cannot read this part is due", "refused"),
        (GAP, "two hundred and ten pounds", "contradicts"),
        (GAP, "The sum of two hundred and ten pounds is due today", "contradicts"),
        (GAP, "The total sum of two hundred and ten pounds is due", "contradicts"),
        ("Pay 150 to ????????", "Pay 1500 to Ana Ruiz", "contradicts"),
        ("Pay 150 ????????", "Pay 150,000 today", "contradicts"),
        ("???????? 50 pounds", "only 12.50 pounds", "contradicts"),
        (GAP, "The sum of [redacted] pounds only is due", "malformed"),
        (GAP, "The sum of two hun\ufffd\ufffd and ten is due", "malformed"),
    ],
)
def test_an_answer_that_may_be_invented_is_rejected(line, answer, reason):
    assert rejection(page_of(block(line)), answer) == reason


def test_a_page_may_itself_say_sorry_or_hold_a_row_of_dots():
    page = page_of(block("Sorry, we missed " + "?" * 30))
    assert reading(page, "Sorry, we missed you " + "." * 24).text.startswith("you ...")


@pytest.mark.parametrize("mark", ["[illegible]", "(unreadable)", "[Signature]", "________"])
def test_a_models_own_mark_leaves_the_gap(mark):
    assert not reading(page_of(block("Name: ??????????")), f"Name: {mark}").text


def test_repeating_our_doubtful_words_adds_nothing():
    page = page_of(block("due on ~Monday, ~1.50 each"))
    assert not reading(page, "due on monday 1.50 each").text
    assert reading(page, "due on Monday, 150 each").text == "Monday, 150"


@pytest.mark.parametrize(
    ("line", "answer", "is_needed"),
    [
        ("The sum was paid by ???????? on Monday", "The sum was paid by Ana Ruiz on Monday", False),
        ("The sum was paid with ?????? on Monday", "The sum was paid with 120.00 on Monday", True),
        ("Name: ????????", "Name: Ana Ruiz", True),
        ("????????", "Ana Ruiz", True),
    ],
)
def test_a_second_reading_is_needed_where_our_words_cannot_vouch(line, answer, is_needed):
    page = page_of(block(line))
    assert checks.needs_second_reading(find_regions(page)[0], reading(page, answer)) is is_needed


@pytest.mark.parametrize(
    "second", ["Left 13 boxes at the back door", "Took 12 crates to the front gate", ILLEGIBLE]
)
def test_two_readings_must_agree_in_their_words_and_in_every_number(second):
    page = page_of(block("?" * 30))
    first = reading(page, "Left 12 boxes at the back door")
    checks.check_agreement(first, reading(page, "left 12 boxes at the bank door."))
    with pytest.raises(checks.Rejected, match="disagrees"):
        checks.check_agreement(first, reading(page, second))


@pytest.mark.parametrize("separator", ["\n", " "])
def test_an_unread_page_goes_whole_and_keeps_our_lines(separator):
    lines = ["Dear Ana and Luis", "thank you for the lovely parcel you sent", "Yours ever"]
    gaps = [
        block("?" * len(line), row=3 * n, kind=BlockType.ILLEGIBLE) for n, line in enumerate(lines)
    ]
    page = page_of(*gaps, with_prose=False)
    assert ([region.task for region in find_regions(page)], page.is_charged) == (["page"], False)
    result = merged(page, separator.join(lines))
    assert [(b.type, b.markdown) for b in result.blocks] == [("paragraph", line) for line in lines]
    assert (result.charged, result.legible) == (True, True)


def test_a_quarter_of_a_page_is_not_spread_over_all_its_lines():
    page = page_of(block(*["?" * 40] * 4), with_prose=False)
    assert rejection(page, "thank you for the lovely parcel you sent") == "too_short"
    assert reading(page_of(block("?" * 30)), "请在十天内付清全部款项").text


def test_a_line_of_which_the_model_read_a_scrap_stays_a_gap():
    lines = ["thank you for the lovely parcel you sent", "we", "it"]
    result = merged(page_of(block(*["?" * 30] * 3), with_prose=False), "\n".join(lines))
    assert (result.text.splitlines(), result.charged) == ([lines[0], ILLEGIBLE, ILLEGIBLE], False)


def test_a_watermark_does_not_make_a_half_read_page_billable():
    watermark = block(*["CONFIDENTIAL COPY"] * 12, row=10, kind=BlockType.STAMP)
    page = page_of(block("?" * 12), block("?" * 40, row=3), watermark, with_prose=False)
    assert not could_become_read(page, find_regions(page)[:1])
    assert not merged(page, "Dear Ana Ruiz").charged


def test_an_illegible_stamp_does_not_undo_what_the_model_read():
    stamp = block("PAID", "?" * 40, row=10, kind=BlockType.STAMP)
    page = page_of(block("?" * 12), stamp, with_prose=False)
    assert could_become_read(page, find_regions(page))
    result = merged(page, "Dear Ana Ruiz")
    assert (result.charged, result.legible) == (True, True)


@pytest.mark.parametrize(("gap", "flag"), [(7, "is_legible"), (29, "is_charged")])
def test_a_correction_never_makes_a_page_less_read(gap, flag):
    """The spaces between the model's words are no part of their boxes."""
    page = page_of(block("~" + "x" * 29), block("?" * gap, row=3), with_prose=False)
    assert getattr(page, flag)
    region = find_regions(page)[1]
    merge(page, [(region, checks.check(region, 8, Answer("it is up to us to go on by air")))])
    assert getattr(page, flag)


def test_a_reading_after_struck_words_is_in_a_listing():
    page = page_of(block("let ^old ?????? = 1", kind=BlockType.CODE))
    assert "let [deleted: old] total = 1" in merged(page, "total = 1").blocks[0].markdown


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize(
    "answer", ["<think>\nA name.\n</think>\nAna Ruiz", "<|begin_of_box|>Ana Ruiz<|end_of_box|></s>"]
)
def test_a_models_reasoning_and_special_tokens_are_not_text(profile, answer):
    assert PROFILES[profile].without_markup(answer).strip() == "Ana Ruiz"


def test_wrapped_lines_stay_joined_and_struck_words_stay_struck():
    page = page_of(block("the ship-", "ment of ^old ????? went", "by sea"))
    assert (
        merged(page, "boxes went").blocks[0].markdown == "the shipment of ~~old~~ boxes went by sea"
    )


def test_a_cell_is_read_alone_and_stays_in_its_table():
    rows = [[phrase(0, "Name"), phrase(0, "Sum", 30)], [phrase(1, "????????"), phrase(1, "12", 30)]]
    cells = [
        Cell(r, c, 1, 1, [Line([each])], each.box.bounds)
        for r, row in enumerate(rows)
        for c, each in enumerate(row)
    ]
    page = page_of(Block(BlockType.TABLE, list(map(Line, rows)), Box(0, 0, 300, 200), cells))
    table = merged(page, "Ana | Ruiz").blocks[0]
    assert table.markdown.splitlines()[2] == r"| Ana \| Ruiz | 12 |"
    assert [word.text for word in page.blocks[0].words] == ["Name", "Sum", "Ana", "|", "Ruiz", "12"]


def test_markup_in_an_answer_stays_text():
    answer = "<img src=x> [a](http://b) **c**"
    html = MarkdownIt().render(merged(page_of(block("?" * 30)), answer).blocks[0].markdown)
    assert html == "<p>&lt;img src=x&gt; [a](http://b) **c**</p>\n"


@pytest.mark.parametrize(
    ("profile", "answer"),
    [
        ("general", "```latex\nx = \\frac{a}{b}\n```"),
        ("paddleocr-vl", "\\[x = \\frac{a}{b}\\]"),
        ("glm-ocr", "$$\nx = \\frac{a}{b}\n$$"),
        ("granite-docling", "<formula><loc_0><loc_9>x = \\frac{a}{b}</formula><|end_of_text|>"),
    ],
)
def test_a_formula_is_latex_in_markdown_with_our_number(profile, answer):
    formula = merged(formula_page(), PROFILES[profile].without_markup(answer)).blocks[0]
    assert (formula.markdown, formula.text) == (r"$$x = \frac{a}{b} \tag{3}$$", "[formula] (3)")
    assert formula.source == "model"


@pytest.mark.parametrize(
    "answer",
    [
        r"a $$ b $$ c",
        r"\href{http://a}{b}",
        r"\frac{a}{b",
        r"\def\a{b}\a",
        "a + b \\",
        r"a + b \\% c",
        r"\[a\] b \[c\]",
        r"\begin{input}{a}\end{input}",
        r"\begin{cases} a \end{matrix}",
        r"\bbox[background:url(a)]{b}",
        r"\directlua{a()}",
        r"\verbatiminput{a.txt}",
        r"\text{[redacted]}",
    ],
)
def test_latex_that_could_escape_its_formula_is_rejected(answer):
    assert rejection(formula_page(), answer) == "malformed"


@pytest.mark.parametrize(
    "answer",
    [
        r"\left\{ \begin{array}{ll} a & b \\ c & 5\% \end{array} \right.",
        r"\sum_{i=1}^{n} \Gamma_i \leq \operatorname*{max} \mathbb{R} \, \|x\|",
        r"\begin {pmatrix} a \\[2pt] b \end {pmatrix}",
    ],
)
def test_ordinary_latex_is_accepted(answer):
    assert reading(formula_page(), answer, marks=16).latex == answer


@pytest.mark.parametrize("answer", [ILLEGIBLE, r"\text{(unreadable)}"])
def test_a_models_own_mark_is_no_formula(answer):
    assert not reading(formula_page(), answer).text


def test_a_formula_is_no_html_or_link_where_math_is_not_rendered():
    html = MarkdownIt().render(merged(formula_page(), "a<b>c [d](e)").blocks[0].markdown)
    assert "<b>" not in html
    assert "<a" not in html


def crops_of(page, image):
    return cut_crops(Document(encode(image), Format.PNG, 1), 1, find_regions(page))


def inked(page, colour_of=lambda word: "black"):
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    for word in page.words:
        ImageDraw.Draw(image).ellipse(word.box, colour_of(word))
    return image


def pixels(crop, scale=0):
    return np.asarray(Image.open(io.BytesIO(crop.pictures[scale].png))).astype(int)


def test_a_blank_crop_is_never_made():
    page, rng = page_of(block("????????")), np.random.default_rng(0)
    grey = Image.fromarray(rng.normal(200, 6, (HEIGHT, WIDTH)).astype(np.uint8))
    assert crops_of(page, grey) == {}
    assert list(crops_of(page, inked(page))) == [0]


def test_what_lies_under_a_bar_is_in_no_crop_even_of_an_unread_page():
    above, below = block("?" * 20 + " ###### " + "?" * 20), block("?" * 50, row=0.6)
    page = page_of(above, below, with_prose=False)
    crops = crops_of(page, inked(page, lambda word: "red" if word.text == REDACTED else "black"))
    assert (len(crops), page.is_charged) == (3, False)
    assert not any(np.ptp(pixels(crop), axis=2).any() for crop in crops.values())


def test_a_very_long_page_is_scaled_to_fit():
    page = page_of(block("?" * 50), with_prose=False)
    image = Image.new("L", (WIDTH, 40_000), "white")
    image.paste(inked(page))
    [crop] = crops_of(page, image).values()
    assert len(pixels(crop)) == pytest.approx(limits.SIDE_PIXELS_MAX, abs=1)


def test_a_tilted_line_is_sent_upright_at_two_scales():
    box = RotatedBox(300, 300, 200, 20, np.radians(120))
    page = page_of(
        Block(BlockType.ILLEGIBLE, [Line([Phrase([Word(ILLEGIBLE, box, 0)], box)])], box.bounds)
    )
    image, start = Image.new("L", (WIDTH, HEIGHT), "white"), box.part(0, 0.1)
    ImageDraw.Draw(image).circle((start.x, start.y), 6, "black")
    [crop] = crops_of(page, image).values()
    rows, columns = np.nonzero(pixels(crop)[..., 0] < 128)
    assert (columns.mean(), rows.mean()) == pytest.approx((19, 19), abs=2)
    assert pixels(crop, 1).shape[1] == pytest.approx(0.75 * pixels(crop).shape[1], abs=1)


@pytest.mark.parametrize("length", [4, 95])
def test_a_page_stays_within_its_limits_and_its_gaps_come_first(length):
    doubtful = [block("~" + "x" * length, row=n / 2) for n in range(40)]
    page = page_of(*doubtful, block("????????", row=25))
    crops = crops_of(page, inked(page))
    assert find_regions(page)[0].words[0].text == ILLEGIBLE
    assert 0 in crops
    assert 10 < len(crops) <= limits.CROPS_MAX
    assert sum(2 * crop.tokens_max for crop in crops.values()) <= limits.OUTPUT_TOKENS_MAX
