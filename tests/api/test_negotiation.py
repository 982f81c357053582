import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import problem

JSON, MARKDOWN, TEXT = "application/json", "text/markdown", "text/plain"
CHOICES = {
    "": JSON,
    "*/*": JSON,
    "application/json, text/plain, */*": JSON,
    "text/plain, application/json, application/*+json, */*": JSON,
    "text/html, image/gif, image/jpeg, *; q=.2, */*; q=.2": JSON,
    "nonsense": JSON,
    "Text/Markdown; charset=utf-8": MARKDOWN,
    "application/json;q=0.5, text/markdown;q=0.9": MARKDOWN,
    "application/json;q=0, */*": MARKDOWN,
    "text/plain, */*": TEXT,
    "text/markdown;q=0.1, text/*": TEXT,
}


def test_accept_chooses_the_type_of_a_result(client):
    result = client.ocr(scripted(build_pdf(2), text="# 1")).json()
    bodies = {MARKDOWN: "\\# 1\n\n\\# 1\n", TEXT: "# 1\n\f# 1\n"}
    for accept, media_type in CHOICES.items():
        response = client.get(f"/charges/{result['id']}/result", headers={"Accept": accept})
        assert response.headers["content-type"].split(";")[0] == media_type, accept
        assert (
            response.json() == result if media_type == JSON else response.text == bodies[media_type]
        )


@pytest.mark.parametrize("accept", ["application/xml", "text/plain;q=0", "image/*"])
def test_a_type_that_we_cannot_give_is_refused_for_free(client, accept):
    assert problem(client.ocr(build_pdf(1), {"Accept": accept})) == (406, "not_acceptable")
    assert client.movements() == []


def test_an_unread_page_is_illegible_in_every_format(client):
    document = scripted(build_pdf(2), unread=[2])
    assert client.ocr(document, {"Accept": MARKDOWN}).text == "page 1\n\n[illegible]\n"


def test_include_is_a_set_of_known_names(client):
    document, key = build_pdf(1), {"Idempotency-Key": "k"}
    assert problem(client.ocr(document, include="word")) == (400, "invalid_request")
    first = client.ocr(document, key, include="words,images").json()
    assert client.ocr(document, key, include=["images", "words"]).json() == first
    assert problem(client.ocr(document, key)) == (422, "idempotency_key_reused")
