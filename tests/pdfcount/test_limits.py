"""Work is bounded, and a count does little of it. Steps are counted here; nothing is timed."""

import sys
import tracemalloc
from traceback import walk_stack

import pytest

from pdfcount import Reason, Refusal, _limits, count_pages, read_pages
from tests.fixtures.pdf import (
    LAYOUTS,
    PAGE,
    build_pdf,
    integers_in_one_comment,
    nested,
    page_tree,
    replaced,
)
from tests.fixtures.pdf_writer import PAETH, Encoding, Writer, ref

MIB = 1024 * 1024
FEW_STEPS = 2000


@pytest.fixture
def few_steps(monkeypatch):
    monkeypatch.setattr(_limits, "STEPS_MAX", FEW_STEPS)


def assert_too_large(read, document, words):
    with pytest.raises(Refusal, match=words) as refused:
        read(document)
    assert refused.value.reason is Reason.TOO_LARGE


def padded_sections(*padding_bytes):
    writer = Writer()
    writer.add_all(page_tree(3))
    for size in padding_bytes:
        writer.xref_stream(edit=lambda rows, size=size: rows + bytes(size))
    return bytes(writer)


def test_one_bomb():
    assert_too_large(count_pages, padded_sections(32 * MIB), "inflate")


def test_small_bombs_share_one_budget():
    assert count_pages(padded_sections(*[MIB] * 31)) == 3
    assert_too_large(count_pages, padded_sections(*[MIB] * 32), "inflate")


@pytest.mark.parametrize("ends", [(b"(", b")"), (b"[", b"]"), (b"0", b"")])
def test_huge_value(ends):
    document = build_pdf(3, root={"X": (b" " * 4 * MIB).join(ends)})
    assert_too_large(count_pages, document, "a value is over")


def test_a_number_is_never_cut_short_by_the_limit_on_a_value():
    """Cut after its 3, the rest of 34 would read as the start of the next object."""
    count = b" " * (4 * MIB - 2) + b"34 0 obj"
    assert_too_large(count_pages, build_pdf(3, count=ref(9), objects={9: count}), "a value is over")


def with_spare_rows(encoding):
    return build_pdf(3, layout="stream", encoding=encoding, edit=lambda rows: rows + bytes(7000))


LABORIOUS = {
    "keys": build_pdf(3, root={f"K{n}": 0 for n in range(FEW_STEPS)}),
    "array items": build_pdf(3, layout="stream", Index=[0] * FEW_STEPS),
    "brackets": build_pdf(3, root={"X": b"[" + b"[]" * FEW_STEPS + b"]"}),
    "items nested in the root": build_pdf(3, root={"X": b"<<%s>>" % (b"/A/B" * FEW_STEPS)}),
    "parentheses": build_pdf(3, root={"X": b"(" + b"()" * FEW_STEPS + b")"}),
    "name escapes": build_pdf(3, root={"X": b"/" + b"#41" * FEW_STEPS}),
    "comments": build_pdf(3, root={"X": b"0" + b"%\n" * 50 * FEW_STEPS}),
    "subsections": replaced(build_pdf(3), b"trailer", b"9 0\n" * FEW_STEPS + b"trailer"),
    "uneven entries": build_pdf(FEW_STEPS, entry_ends=[b" \n", b"\n"]),
    "Paeth rows": with_spare_rows(Encoding(predictor=14, tags=(PAETH,))),
    "TIFF rows": with_spare_rows(Encoding(predictor=2)),
    "the copy that drops junk": b"junk" + build_pdf(3, objects={9: bytes(100 * FEW_STEPS)}),
    "members of an object stream": build_pdf(FEW_STEPS, layout="packed"),
}


@pytest.mark.parametrize("document", LABORIOUS.values(), ids=list(LABORIOUS))
def test_every_loop_spends_budget(document, few_steps):
    assert_too_large(count_pages, document, "steps")


def test_one_page_listed_many_times_spends_budget_each_time(few_steps):
    assert_too_large(read_pages, build_pdf(1, count=600, root={"Kids": [ref(3)] * 600}), "steps")


def test_lookahead_in_an_object_stream_spends_budget(few_steps):
    assert len(read_pages(integers_in_one_comment(20, 0))) == 20
    assert_too_large(read_pages, integers_in_one_comment(20, 10_000), "steps")


def test_a_long_box_is_not_copied_at_each_visit():
    box = b"[0 0 9 9%s]" % (b" " * MIB)
    document = build_pdf(1, count=2, root={"Kids": [ref(3)] * 2}, page={"MediaBox": box})
    tracemalloc.start()
    try:
        assert len(read_pages(document)) == 2
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < MIB


def test_nesting_does_not_deepen_the_stack(monkeypatch):
    def deepest_stack(levels):
        depths, value = [], b"[" * levels + b"]" * levels
        monkeypatch.setattr(
            _limits.Budget, "spend", lambda *_: depths.append(len([*walk_stack(sys._getframe())]))
        )
        read_pages(build_pdf([PAGE, nested(levels)], root={"N": value + b"/N" + value}))
        return max(depths)

    assert deepest_stack(60) == deepest_stack(3)


def test_geometry_cannot_hide_a_spent_budget(few_steps):
    assert_too_large(read_pages, build_pdf(1, page={"MediaBox": [0] * FEW_STEPS}), "steps")


def test_count_reads_neither_the_kids_nor_their_entries(few_steps):
    assert count_pages(build_pdf(3000)) == 3000


@pytest.mark.no_cover
@pytest.mark.parametrize("layout", LAYOUTS)
def test_walk_is_linear(layout, monkeypatch):
    monkeypatch.setattr(_limits, "STEPS_MAX", 35 * 2000)
    options = {} if layout == "table" else {"encoding": Encoding(predictor=12)}
    assert len(read_pages(build_pdf(2000, layout=layout, **options))) == 2000


@pytest.mark.no_cover
def test_a_thousand_saves_that_each_change_a_page_fit_the_budget():
    objects = page_tree(1000)
    updates = [{number: objects[number]} for number in range(3, 1003)]
    assert len(read_pages(build_pdf(1000, updates=updates))) == 1000


@pytest.mark.no_cover
def test_ten_thousand_pages_with_inline_resources_fit_the_budget():
    fonts = b"".join(b"/F%d %d 0 R" % (n, 20_000 + n) for n in range(30))
    resources = b"<</Font<<%s>>/XObject<</I 1 0 R>>/ProcSet[/PDF/Text]>>" % fonts
    page = {
        "Resources": resources,
        "Contents": ref(1),
        "Group": b"<</S/Transparency>>",
        "Rotate": 0,
    }
    assert len(read_pages(build_pdf(10_000, page=page))) == 10_000


@pytest.mark.no_cover
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_changed_byte_gives_the_true_count_or_a_refusal(layout):
    document = build_pdf(2, layout=layout)
    outcomes = set()
    for pos in range(len(document)):
        for byte in (b"", b"9", b"(", b"]"):
            try:
                outcomes.add(len(read_pages(document[:pos] + byte + document[pos + 1 :])))
            except Refusal:
                outcomes.add("refused")
    assert outcomes == {2, "refused"}
