"""Files that other programs wrote, against the results that their manifests expect."""

import pytest

from pdfcount import Reason, Refusal, count_pages, read_pages
from tests.shared import manifest

REFUSED, PASSWORD, ENCRYPTED = "refused", Reason.PASSWORD_REQUIRED, Reason.ENCRYPTED


def outcome(read, data):
    try:
        return read(data)
    except Refusal as refusal:
        return refusal.reason if refusal.reason in (PASSWORD, ENCRYPTED) else REFUSED


def acceptable(row):
    """The pairs of outcomes, of the count and of the walk, that a row allows."""
    pages = row.get("pages")
    refusals = [(reason, reason) for reason in (REFUSED, PASSWORD, ENCRYPTED)]
    allowed = {
        "count": [(pages, pages)],
        "either": [(pages, pages), (pages, REFUSED), *refusals],
        "lies": [(row.get("declared"), REFUSED)],
        "refuse": refusals,
        "password_required": [(PASSWORD, PASSWORD)],
        "encrypted": [(ENCRYPTED, ENCRYPTED)],
    }
    return allowed[row["expect"]]


@pytest.mark.no_cover
@pytest.mark.parametrize("collection", ["corpus", "structures"])
def test_every_file_gives_its_expected_result(collection):
    wrong = {}
    for row in manifest(collection):
        data = row["path"].read_bytes()
        found = outcome(count_pages, data), outcome(lambda pdf: len(read_pages(pdf)), data)
        if found not in acceptable(row):
            wrong[row["file"]] = (row["expect"], found)
    assert wrong == {}
