"""A page that was not read is refunded when its charge settles, and carries no text."""

import base64

import pytest

from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import pack_page
from pagemeter.pipeline.read import withhold_unread
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import PAGEMETER, Server, problem

HEADER = "Pagemeter-Unread-Pages"
DOCUMENT = scripted(build_pdf(7), unread=[2, 6, 7])
MOVEMENTS = [("charge", "-45.5", None), ("refund", "19.5", "unread_pages")]
AMOUNTS = {"page_count": 7, "credits": "26", "refunded_credits": "19.5"}


def test_only_the_pages_that_were_read_are_paid_for(client):
    result = client.ocr(DOCUMENT).json()
    assert result.items() >= AMOUNTS.items()
    assert result["balance"] == client.balance() == "974"
    assert client.movements() == MOVEMENTS
    receipt = client.get(f"/charges/{result['id']}").json()
    assert receipt.items() >= (AMOUNTS | {"state": "settled", "unread_pages": [2, 6, 7]}).items()
    today = client.get("/usage").json()["days"][-1]
    assert (today["pages"], today["refunded_pages"], today["refunded"]) == (7, 3, "19.5")


def test_an_unread_page_carries_nothing_that_the_provider_gave(client):
    response = client.ocr(DOCUMENT)
    page = response.json()["pages"][1]
    assert (page["text"], page["legible"], page["charged"]) == ("[illegible]", False, False)
    assert "page 1" in response.text
    assert "page 2" not in response.text


@pytest.mark.parametrize(
    ("text", "refunded"), [("[illegible]\n[illegible]", "6.5"), ("a [illegible]", "0")]
)
def test_a_page_is_paid_for_only_if_it_has_more_than_gaps(client, text, refunded):
    result = client.ocr(scripted(build_pdf(2), text=text, illegible=[2])).json()
    assert result["refunded_credits"] == refunded


def test_the_header_is_on_every_response_with_the_result(client):
    key, plain = {"Idempotency-Key": "k"}, {"Accept": "text/plain"}
    first = client.ocr(DOCUMENT, key)
    replayed = client.ocr(DOCUMENT, key | plain)
    fetched = client.get(f"/charges/{first.json()['id']}/result")
    assert [response.headers[HEADER] for response in (first, replayed, fetched)] == ["2,6,7"] * 3
    assert replayed.text.startswith("page 1\n\f[illegible]\n\f")
    assert client.movements() == MOVEMENTS
    assert HEADER not in client.ocr(DOCUMENT, pages="1").headers


def test_a_long_header_is_cut_after_a_whole_number(server):
    client, unread = server.account("10000"), [*range(1001, 1501)]
    response = client.ocr(scripted(build_pdf(2000), unread=unread), pages="1001-2000")
    assert response.headers[HEADER].split(",") == [*map(str, unread[:399]), "..."]
    assert client.get(f"/charges/{response.json()['id']}").json()["unread_pages"] == unread


def test_a_job_refunds_the_unread_pages_of_all_its_batches_at_once(client):
    job = client.ended(client.submit(DOCUMENT))
    assert job.items() >= AMOUNTS.items()
    assert job["result"].items() >= (AMOUNTS | {"balance": "974"}).items()
    assert client.get(f"/jobs/{job['id']}").headers[HEADER] == "2,6,7"
    assert client.movements() == MOVEMENTS


def test_mistrals_shape_counts_the_pages_paid_for(client):
    url = f"data:application/pdf;base64,{base64.b64encode(DOCUMENT).decode()}"
    response = client.post("/v1/ocr", json={"document": {"document_url": url}})
    body = response.json()
    assert (body["usage_info"]["pages_processed"], body["refunded_credits"]) == (4, "19.5")
    assert (body["pages"][1]["markdown"], body["pages"][1]["charged"]) == ("[illegible]", False)
    assert response.headers[HEADER] == "2,6,7"


def test_a_mostly_unread_document_is_refunded_in_full(client):
    assert problem(client.ocr(DOCUMENT, pages="5-7")) == (422, "illegible_document")
    assert client.movements()[1] == ("refund", "19.5", "illegible_document")


def test_unread_pages_count_as_waste_and_as_refunds(dsn):
    with Server(database_url=dsn, max_wasted_pages=3) as server:
        client, admin = server.account(), server.admin()
        assert client.ocr(DOCUMENT).is_success
        assert problem(client.ocr(DOCUMENT)) == (429, "too_many_requests")
        assert admin.get("/admin/refunds").json()["refunds"] == [
            {"reason": "unread_pages", "count": 1, "pages": 3, "credits": "19.5", "rate": 1}
        ]
        assert 'pages_refunded_total{reason="unread_pages"} 3.0' in admin.get("/metrics").text


@pytest.mark.slow
def test_a_reseller_judges_the_whole_document_as_its_provider_would(server, dsn):
    wholesale = server.account()
    remote = {"provider": "mistral", "provider_url": server.url, "provider_key": wholesale.key}
    with Server(PAGEMETER, database_url=dsn, price_per_page=10, **remote) as reseller:
        retail = reseller.account()
        assert retail.ocr(DOCUMENT).headers[HEADER] == "2,6,7"
        refused = retail.ocr(scripted(build_pdf(3), unread=[1, 3]))
        assert problem(refused) == (422, "illegible_document")
        assert refused.json()["illegible_pages"] == [1, 3]
        assert retail.balance() == "960"


def test_an_unread_page_keeps_the_overlay_that_removes_its_covered_text():
    page = tree.Page(1, "ocr", is_charged=False, given_text="secret")
    [withheld] = withhold_unread([pack_page(page, b"overlay")]).values()
    assert (withheld.unpack().text, withheld.overlay) == ("[illegible]", b"overlay")
