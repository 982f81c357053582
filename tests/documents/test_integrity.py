"""A page that does not decode is refused, and one with a harmless slip is not."""

import base64
import zlib
from contextlib import closing

import pytest
from pikepdf import Name

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.integrity import IntegrityCheck
from pagemeter.documents.pdf import Pdf
from pagemeter.errors import Problem
from tests.fixtures.damaged import (
    FULL_PAGE,
    IMAGES,
    content_pdf,
    huge_image_pdf,
    image_pdf,
    with_indirect_filter,
)
from tests.fixtures.digital import digital_pdf, paragraph, picture, text

PROSE = paragraph(f"Invoice {4711 + 37 * row} is due within thirty days." for row in range(20))
DEFLATED = zlib.compress(PROSE.encode())


def is_refused(data):
    document = Document(data, Format.PDF, 1)
    pdf, check = Pdf(document), IntegrityCheck(document)
    with closing(pdf), closing(check), pdf.page(1) as page:
        try:
            check.check(page, 1)
        except Problem:
            return True
    return False


def cut_off(data):
    return data[: len(data) // 2]


def overwritten(data):
    return bytes(range(2, 202)) + data[200:]


def holed(data):
    third = len(data) // 3
    return data[:third] + bytes(third) + data[2 * third :]


def flushed_but_not_ended():
    deflater = zlib.compressobj()
    return deflater.compress(PROSE.encode()) + deflater.flush(zlib.Z_SYNC_FLUSH)


@pytest.mark.parametrize("in_form", [False, True])
@pytest.mark.parametrize("change", [cut_off, overwritten, lambda data: b"", None])
@pytest.mark.parametrize("codec", IMAGES)
def test_a_broken_or_missing_scan_is_refused(codec, change, in_form):
    assert is_refused(image_pdf(codec, change, in_form=in_form))


@pytest.mark.parametrize("codec", ["FlateDecode", "DCTDecode", "CCITTFaxDecode"])
def test_a_scan_with_a_hole_in_its_data_is_refused(codec):
    assert is_refused(image_pdf(codec, holed))


def test_a_fax_is_refused_wherever_it_is_cut_off():
    for end in range(100, 900, 37):
        assert is_refused(image_pdf("CCITTFaxDecode", lambda data, end=end: data[:end])), end


def test_a_jpeg_may_be_padded_before_its_end_marker():
    assert not is_refused(image_pdf("DCTDecode", lambda data: data[:-2] + b"U" * 125 + data[-2:]))


@pytest.mark.parametrize("change", [bytes, lambda data: data + b"\r\n\0junk"])
@pytest.mark.parametrize("codec", IMAGES)
def test_a_whole_scan_is_accepted_whatever_follows_it(codec, change):
    assert not is_refused(image_pdf(codec, change))


@pytest.mark.parametrize(
    ("codec", "spare_bytes"), [("FlateDecode", 4), ("DCTDecode", 2), ("CCITTFaxDecode", 2)]
)
def test_a_scan_may_lack_its_checksum_or_end_marker(codec, spare_bytes):
    assert not is_refused(image_pdf(codec, lambda data: data[:-spare_bytes]))


@pytest.mark.parametrize(("change", "refused"), [(bytes, False), (cut_off, True)])
def test_a_scan_is_checked_under_an_outer_filter(change, refused):
    def wrapped(data):
        return base64.a85encode(change(data)) + b"~>"

    filters = [Name.ASCII85Decode, Name.DCTDecode]
    assert is_refused(image_pdf("DCTDecode", wrapped, Filter=filters)) == refused


def test_a_filter_may_be_an_indirect_object():
    assert not is_refused(with_indirect_filter(image_pdf("DCTDecode")))


def test_an_unknown_filter_is_refused():
    assert is_refused(image_pdf("FlateDecode", Filter=Name.SecretDecode))
    assert is_refused(content_pdf(DEFLATED, "SecretDecode"))


def test_an_image_that_pdfium_draws_only_in_part_is_refused():
    assert is_refused(huge_image_pdf(27_000))


@pytest.mark.parametrize("in_form", [False, True])
@pytest.mark.parametrize("change", [cut_off, overwritten, None])
@pytest.mark.parametrize(
    ("content", "refused"),
    [
        pytest.param(PROSE + picture(440, 735, 100, 31), False, id="logo beside text"),
        pytest.param(FULL_PAGE + text(72, 20, "Exhibit 12, received 3 May"), True, id="stamped"),
        pytest.param(picture(440, 735, 100, 31), True, id="alone"),
    ],
)
def test_only_a_small_broken_image_beside_text_is_forgiven(content, refused, change, in_form):
    assert is_refused(image_pdf("DCTDecode", change, [content], in_form)) == refused


@pytest.mark.parametrize("in_form", [False, True])
@pytest.mark.parametrize("change", [cut_off, overwritten, holed])
def test_a_broken_content_stream_is_refused(change, in_form):
    assert is_refused(content_pdf(change(DEFLATED), in_form=in_form))


@pytest.mark.parametrize(
    "data",
    [
        DEFLATED[:-4],
        DEFLATED[:-4] + bytes(4),
        DEFLATED + b"junk",
        flushed_but_not_ended(),
        b"",
        PROSE.encode(),
    ],
    ids=["no checksum", "wrong checksum", "junk after", "no end marker", "empty", "not compressed"],
)
def test_a_content_stream_with_a_harmless_slip_is_accepted(data):
    assert not is_refused(content_pdf(data))


def test_a_blank_page_and_text_that_quotes_an_operator_are_accepted():
    assert not is_refused(digital_pdf(""))
    assert not is_refused(digital_pdf("BT /F 11 Tf 72 700 Td (/Picture Do) Tj ET"))
