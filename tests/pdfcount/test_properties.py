"""A valid file of any shape gives its true count, and any other bytes give that or a refusal."""

import pytest
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st

from pdfcount import Reason, count_pages, read_pages
from tests.fixtures.pdf import LAYOUTS, build_pdf
from tests.fixtures.pdf_encryption import SCHEMES
from tests.pdfcount.oracle import check, open_strictly
from tests.pdfcount.strategies import mutated_files, pdfs, soups

pytestmark = pytest.mark.no_cover

# That health check goes by the clock, so a busy machine would fail it.
untimed = settings(suppress_health_check=[HealthCheck.too_slow])


def check_and_tally(data):
    """`--hypothesis-show-statistics` then shows how far into the parser the examples get."""
    outcome = check(data)
    event(outcome if isinstance(outcome, Reason) else "counted")


def assert_true_pages(sample):
    with open_strictly(sample.data) as peer:
        assert [page.mediabox[2] for page in peer.pages] == sample.widths
        assert peer.is_encrypted == sample.encrypted
        assert peer.get_warnings() == []
    assert count_pages(sample.data) == len(sample.widths)
    assert [page.width for page in read_pages(sample.data)] == sample.widths


@untimed
@given(pdfs())
def test_a_valid_file_gives_its_true_pages(sample):
    assert_true_pages(sample)


@settings(untimed, max_examples=2 + untimed.max_examples // 200)
@given(pdfs(st.just(SCHEMES["R6"])))
def test_a_file_encrypted_by_revision_6_gives_its_true_pages(sample):
    assert_true_pages(sample)


@untimed
@given(mutated_files())
def test_a_mutated_file_is_counted_truly_or_refused(data):
    check_and_tally(data)


@untimed
@given(pdfs(damaged=True))
def test_a_mutated_object_is_counted_truly_or_refused(sample):
    check_and_tally(sample.data)


@untimed
@given(st.binary() | soups, st.sampled_from([b"", b"%PDF-1.7\n", b"%PDF-1.7\nxref\ntrailer"]))
def test_arbitrary_bytes_are_refused(data, start):
    assert isinstance(check(start + data + b"\nstartxref\n9\n%%EOF" * bool(start)), Reason)


@untimed
@given(
    soups,
    st.sampled_from(["catalog", "root", "page"]),
    st.sampled_from(["Kids", "Count", "X"]),
    st.sampled_from(LAYOUTS),
)
def test_an_arbitrary_value_is_counted_truly_or_refused(value, place, key, layout):
    check_and_tally(build_pdf(2, layout=layout, **{place: {key: value}}))
