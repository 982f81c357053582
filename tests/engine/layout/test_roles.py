"""What the network's word alone may not do, whatever role it gives to a block."""

import numpy as np
import pytest

from pagemeter.datamodel.page import FORMULA, ILLEGIBLE, REDACTED, Page
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.segments import bounds
from pagemeter.engine.layout.state import Group
from pagemeter.engine.stages import LAYOUT, run_stages
from pagemeter.engine.state import PageState
from pagemeter.engine.transcript import Transcript
from tests.fixtures.typeset import HEIGHT, PROSE, WIDTH, paper, stack


def page_with(role, lines, prose=PROSE):
    """The network is made to be sure that `lines`, under some prose, are one block of this role."""
    image, phrases = PageImage(paper(), WIDTH, HEIGHT), stack(0, 0, prose) + stack(20, 8, lines)
    state = PageState(
        image, options=None, models=None, transcript=Transcript(phrases, image, image)
    )
    after = [stage.name for stage in LAYOUT].index("group_blocks") + 1
    run_stages(state, LAYOUT[:after])
    [frame] = state.frames
    parts = []
    for own_role, nodes in (
        (Role.PARAGRAPH, range(len(prose))),
        (role, range(len(prose), len(frame.segments))),
    ):
        if nodes:
            frame.prediction.roles[nodes, own_role] = 1
            parts.append(Group(own_role, np.array(nodes), bounds(frame.segments[n] for n in nodes)))
    frame.groups = parts
    run_stages(state, LAYOUT[after:])
    return Page(1, WIDTH, HEIGHT, "ocr", state.blocks)


def last_block(page):
    return page.blocks[-1].type, [line.text for line in page.blocks[-1].lines]


@pytest.mark.parametrize("lines", [["E = m c²"], ["12 + 45 = 57", "57 + 3 = 60"]])
def test_a_sure_formula_with_nothing_stacked_keeps_its_characters(lines):
    assert last_block(page_with(Role.FORMULA, lines)) == ("formula", lines)


@pytest.mark.parametrize("lines", [["a + b", "x =", "c + d"], ["x = \ufffd y"]])
def test_a_formula_whose_characters_would_mislead_is_only_marked(lines):
    page = page_with(Role.FORMULA, lines)
    assert last_block(page) == ("formula", [FORMULA])
    assert page.is_legible


@pytest.mark.parametrize(
    "lines",
    [
        ["Amount due", "1,200.00"],
        ["Оплата через", "десять дней"],
        [f"x = {REDACTED} + y", "2"],
        [f"x = {ILLEGIBLE}", ILLEGIBLE],
    ],
    ids=["words", "Russian words", "a bar", "unread print"],
)
def test_other_text_is_not_given_up_as_a_formula(lines):
    assert last_block(page_with(Role.FORMULA, lines)) == ("paragraph", lines)


def test_a_page_is_never_only_a_formula_mark():
    lines = ["a + b", "x =", "c + d"]
    assert last_block(page_with(Role.FORMULA, lines, prose=[])) == ("paragraph", lines)


@pytest.mark.parametrize(
    ("lines", "kind"),
    [
        (["7", "8", "9"], "line_numbers"),
        (["2019", "2020", "2021"], "paragraph"),
        (["9", "4", "1"], "paragraph"),
        (["1", "2", "3", "Note"], "paragraph"),
    ],
)
def test_line_numbers_are_small_and_rise(lines, kind):
    assert last_block(page_with(Role.LINE_NUMBER, lines)) == (kind, lines)


def test_a_heading_is_not_as_long_as_a_paragraph():
    assert last_block(page_with(Role.HEADING, PROSE)) == ("paragraph", PROSE)
