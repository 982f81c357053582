"""What cannot be read is never paid for."""

import pytest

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
def test_a_static_xfa_form_and_a_pdf_with_an_attachment_are_accepted(client, make):
    assert client.post("/quote", content=make(LETTER, False)).status_code == 200
