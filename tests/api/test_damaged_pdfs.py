"""What cannot be read is never paid for."""

import io
import re

import pikepdf
import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.placeholders import refuse_placeholder
from pagemeter.errors import Problem
from tests.fixtures.damaged import FULL_PAGE, image_pdf, with_attachment, xfa_form
from tests.fixtures.digital import text
from tests.support.servers import problem

LETTER = text(72, 740, "Please find the delivery note overleaf.")
SECOND_PAGE_CUT_OFF = image_pdf("DCTDecode", lambda data: data[:3000], [LETTER, FULL_PAGE])


@pytest.mark.parametrize("mode", ["auto", "ocr"])
def test_a_damaged_page_is_named_and_refunded(real_server, mode):
    client = real_server.account()
    answer = client.ocr(SECOND_PAGE_CUT_OFF, mode=mode)
    assert problem(answer) == (422, "unreadable_document")
    assert answer.json()["detail"].startswith("Page 2 ")
    assert client.balance() == "1000"
    assert client.ocr(SECOND_PAGE_CUT_OFF, pages="1").status_code == 200


def test_a_job_with_a_damaged_page_is_refunded(real_server):
    client = real_server.account()
    job = client.ended(client.submit(SECOND_PAGE_CUT_OFF))
    assert "Page 2 " in str(job)
    assert client.movements() == [("charge", "-13", None), ("refund", "13", "unreadable_document")]


@pytest.mark.parametrize("route", ["/quote", "/ocr", "/jobs"])
@pytest.mark.parametrize(
    ("make", "advice"), [(xfa_form, "print it"), (with_attachment, "files inside")]
)
def test_a_placeholder_is_refused_before_the_charge(client, route, make, advice):
    answer = client.post(route, content=make(LETTER, True))
    assert problem(answer) == (422, "unreadable_document")
    assert advice in answer.json()["detail"]
    assert client.movements() == []


@pytest.mark.parametrize("make", [xfa_form, with_attachment])
def test_a_placeholder_is_found_in_an_object_stream_and_behind_an_escape(make):
    plain, packed = make(LETTER, True), io.BytesIO()
    with pikepdf.open(io.BytesIO(plain)) as pdf:
        pdf.save(packed, object_stream_mode=pikepdf.ObjectStreamMode.generate)
    # The replacements are of the same length, so that no offset moves.
    escaped = plain.replace(
        b"/Collection << /Type /Collection >>", b"/C#6fllection << /Type /Portfoli >>"
    ).replace(b" /NeedsRendering true /", b"/Need#73Rendering true/")
    for data in (packed.getvalue(), escaped):
        assert not re.search(b"Collection|NeedsRendering", data)
        with pytest.raises(Problem, match=r"portfolio|XFA"):
            refuse_placeholder(Document(data, Format.PDF, 1))


@pytest.mark.parametrize("make", [xfa_form, with_attachment])
def test_a_static_xfa_form_and_a_pdf_with_an_attachment_are_accepted(client, make):
    assert client.post("/quote", content=make(LETTER, False)).status_code == 200
