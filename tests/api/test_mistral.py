"""Mistral's own SDK, and what other clients send, against a running server."""

import base64
import socket
from pathlib import Path

import pytest
from mistralai.client import Mistral
from mistralai.client.errors import HTTPValidationError, MistralError

from tests.fixtures.pdf import build_pdf
from tests.fixtures.scans import encode, text_image
from tests.support.postgres import sql
from tests.support.servers import PAGEMETER, Server, eventually

FIVE = build_pdf(5)
MODEL = "mistral-ocr-latest"


def data_url(data, media_type="application/pdf"):
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def inline(data):
    return {"type": "document_url", "document_url": data_url(data)}


def ocr(client, document, headers=None, **fields):
    return client.post(
        "/v1/ocr", json={"model": MODEL, "document": document, **fields}, headers=headers
    )


def upload(client, data=FIVE, **form):
    return client.post(
        "/v1/files", files={"file": ("a.pdf", data)}, data={"purpose": "ocr", **form}
    )


def error(response):
    assert response.json().keys() >= {"object", "message", "type", "param", "code"}
    return response.status_code, response.json()["code"]


@pytest.fixture
def sdk(server, client):
    with Mistral(api_key=client.key, server_url=server.url) as mistral:
        yield mistral


@pytest.mark.parametrize("pages", [[4, 0, 2, 3], "0,2-4"])
def test_the_sdk_reads_chosen_pages_from_a_data_url(sdk, client, pages):
    read = sdk.ocr.process(model="mistral-ocr-2505", document=inline(FIVE), pages=pages)
    assert [(p.index, p.markdown) for p in read.pages] == [
        (n, f"page {n + 1}") for n in (0, 2, 3, 4)
    ]
    assert (read.model, read.usage_info.pages_processed) == ("mistral-ocr-2505", 4)
    assert (read.pages[0].blocks[0].content, read.pages[0].dimensions.width) == ("page 1", 100)
    assert client.balance() == "974"


def test_the_sdk_uploads_signs_reads_and_deletes(sdk, server, client):
    file = sdk.files.upload(file={"file_name": "Straße.pdf", "content": FIVE}, purpose="ocr")
    assert (file.filename, file.size_bytes) == ("Straße.pdf", len(FIVE))
    assert sdk.files.retrieve(file_id=file.id).filename == "Straße.pdf"
    assert [listed.id for listed in sdk.files.list().data] == [file.id]
    assert sdk.files.download(file_id=file.id).read() == FIVE
    url = sdk.files.get_signed_url(file_id=file.id).url
    assert server.client().get(url).content == FIVE

    sources = [{"document_url": url}, {"image_url": url}, {"file_id": file.id}]
    for source in sources:
        assert len(sdk.ocr.process(model=MODEL, document=source).pages) == 5
    assert sdk.files.delete(file_id=file.id).deleted
    assert [error(ocr(client, source)) for source in sources] == [(404, "not_found")] * 3
    assert client.balance() == "902.5"


def test_the_sdk_parses_a_bad_parameter(sdk):
    with pytest.raises(HTTPValidationError) as raised:
        sdk.ocr.process(model=MODEL, document=inline(FIVE), pages=[9])
    [fault] = raised.value.data.detail
    assert (raised.value.status_code, fault.loc, fault.type) == (422, ["pages"], "invalid_request")


def test_the_sdk_shows_our_errors(sdk, client):
    with pytest.raises(MistralError, match="does not hold the pages") as raised:
        sdk.ocr.process(model=MODEL, document=inline(build_pdf(3, count=2)))
    assert raised.value.status_code == 400
    assert raised.value.raw_response.json()["type"] == "document_parser_invalid_file"
    assert raised.value.raw_response.json()["refunded"] is True
    assert client.balance() == "1000"


def test_what_clients_send_unasked_is_accepted(client):
    png = data_url(encode(text_image("x")), "application/pdf")
    wrapped = png[:40] + "\n" + png[40:]
    unasked = {
        "image_limit": 0,
        "include_image_base64": True,
        "extract_header": False,
        "pages": None,
    }
    answer = ocr(
        client, {"image_url": {"url": wrapped, "detail": "auto"}, "document_name": "x"}, **unasked
    )
    receipt = client.get(f"/charges/{answer.headers['Pagemeter-Charge-Id']}").json()
    assert (receipt["state"], receipt["format"]) == ("settled", "png")


REFUSED = {
    "annotations of images": {"bbox_annotation_format": {"type": "json_schema"}},
    "an annotation with no schema": {"document_annotation_format": {"type": "json_schema"}},
    "a prompt with no annotation": {"document_annotation_prompt": "Find the total."},
    "tables as CSV": {"table_format": "csv"},
    "token scores": {"confidence_scores_granularity": "token"},
    "a misspelt field": {"page": [0]},
    "a page past the end": {"pages": [5]},
    "a negative page": {"pages": [-1]},
    "no pages": {"pages": []},
    "true for a page": {"pages": [True]},
    "bad base64": {"document": {"document_url": "data:application/pdf;base64,%PDF!"}},
    "two sources": {"document": inline(FIVE) | {"file_id": "1"}},
    "a path": {"document": {"document_url": __file__}},
}


@pytest.mark.parametrize("fields", REFUSED.values(), ids=list(REFUSED))
def test_what_we_cannot_do_is_refused_for_free(client, fields):
    assert error(ocr(client, **{"document": inline(FIVE)} | fields)) == (422, "invalid_request")
    assert client.movements() == []


def test_a_flood_of_values_is_refused_unparsed(client):
    refused = ocr(client, inline(FIVE), pages=[""] * 20_000)
    assert "at most 10,000 values" in refused.json()["message"]


def test_no_url_is_fetched(client):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        url = f"http://127.0.0.1:{ours.getsockname()[1]}/a.pdf"
        assert "fetches no URL" in ocr(client, {"document_url": url}).json()["message"]
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()


def test_keys_and_caps_work(server, client):
    assert error(ocr(server.client("wrong"), inline(FIVE))) == (401, "unauthorized")
    assert error(ocr(client, inline(FIVE), {"Max-Credits": "32"})) == (402, "price_above_cap")
    first, again = (ocr(client, inline(FIVE), {"Idempotency-Key": "k"}) for _ in range(2))
    assert (first.json(), client.balance()) == (again.json(), "967.5")


def test_a_file_is_private_and_its_url_cannot_be_extended(server, client):
    file_id, other = upload(client).json()["id"], server.account()
    url = client.get(f"/v1/files/{file_id}/url?expiry=1").json()["url"]
    answers = [other.get(f"/v1/files/{file_id}{tail}") for tail in ("", "/url", "/content")]
    answers += [other.delete(f"/v1/files/{file_id}"), ocr(other, {"file_id": file_id})]
    answers += [ocr(other, {"document_url": url}), other.get(url.replace("until=", "until=1"))]
    assert {error(answer) for answer in answers} == {(404, "not_found")}
    assert other.get("/v1/files").json()["data"] == []


def test_files_expire_and_count_against_a_quota(dsn):
    limits = {
        "max_stored_bytes": 2 * len(FIVE),
        "max_document_bytes": len(FIVE),
        "lease_seconds": 1,
    }
    with Server(database_url=dsn, **limits) as server:
        client = server.account()
        assert error(ocr(client, inline(FIVE + b"\n"))) == (413, "document_too_large")
        assert error(upload(client, b"words")) == (400, "unsupported_format")
        first, second = upload(client).json(), upload(client, expiry="1").json()
        assert [f["expires_at"] - f["created_at"] for f in (first, second)] == [86_400, 3600]
        assert error(upload(client)) == (413, "storage_full")

        sql(dsn, "UPDATE files SET expires_at = now() WHERE id = $1", first["id"])
        assert error(client.get(f"/v1/files/{first['id']}")) == (404, "not_found")
        assert upload(client).is_success
        eventually(lambda: len(sql(dsn, "SELECT 1 FROM files")) == 2)


@pytest.mark.slow
def test_one_pagemeter_is_anothers_provider(real_server, dsn):
    wholesale = real_server.account()
    remote = {"provider": "mistral", "provider_url": real_server.url, "provider_key": wholesale.key}
    with Server(PAGEMETER, database_url=dsn, price_per_page=10, **remote) as reseller:
        retail = reseller.account()
        scan = Path(__file__).parents[1].joinpath("fixtures/scan.pdf").read_bytes()
        [page] = retail.ended(retail.submit(scan, pages="2"))["result"]["pages"]
        assert page["number"] == 2
        assert "Payment is due within thirty days" in page["text"]
        assert (retail.balance(), wholesale.balance()) == ("990", "993.5")
