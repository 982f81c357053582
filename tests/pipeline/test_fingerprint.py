from dataclasses import replace

import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.options import OcrOptions
from pagemeter.pipeline.admit import fingerprint
from pagemeter.providers import OcrRequest

REQUEST = OcrRequest(Document(b"%PDF-1.7", Format.PDF, 3), [1, 3])


class LaterOptions(OcrOptions):
    """The options of some later version."""

    extras: frozenset[str] = frozenset()


def with_options(options, is_job=False):
    return fingerprint(replace(REQUEST, options=options), is_job)


def test_fingerprints_stored_by_the_first_release_still_match():
    plain = "b0fec0c4d6a905379128754182c5a62a97979e88b10eb7c3f4b887e3d2a16da7"
    job = "067d8b9bb98bc15cb72fbc05bca616d3997f7430d1f279f1525f4a2a6e464b51"
    assert with_options(OcrOptions()).hex() == plain
    assert with_options(OcrOptions(mode="ocr", language="de"), is_job=True).hex() == job


@pytest.mark.parametrize("field", LaterOptions.model_fields)
def test_every_option_changes_the_fingerprint(field):
    default = LaterOptions()
    value = frozenset({"other"}) if isinstance(getattr(default, field), frozenset) else "other"
    assert with_options(default.model_copy(update={field: value})) != with_options(default)


def test_the_bytes_the_pages_and_the_route_change_the_fingerprint():
    other_bytes = replace(REQUEST, document=replace(REQUEST.document, data=b"%PDF-1.6"))
    requests = [REQUEST, other_bytes, replace(REQUEST, numbers=[1, 2])]
    assert len({fingerprint(r, is_job) for r in requests for is_job in (False, True)}) == 6


def test_a_new_option_at_its_default_leaves_the_fingerprint_as_it_was():
    assert with_options(LaterOptions(language="de")) == with_options(OcrOptions(language="de"))
