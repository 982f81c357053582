"""Signed URLs, list filters and the server's storage limit."""

import hmac

import httpx
import pytest
from mistralai.client import Mistral

from tests.api.test_mistral import FIVE, ocr, upload
from tests.fixtures.scans import encode, text_image
from tests.support.postgres import sql
from tests.support.servers import Server


def test_revoking_a_key_ends_only_the_urls_that_it_signed(server, client):
    admin, file_id = server.admin(), upload(client).json()["id"]
    key = admin.post(f"/admin/accounts/{client.name}/keys").json()
    signers = client, server.client(key["api_key"])
    kept, ended = (signer.get(f"/v1/files/{file_id}/url").json()["url"] for signer in signers)
    [[secret]] = sql(
        server.settings["database_url"], "SELECT signing_key FROM files WHERE id = $1", file_id
    )
    until = httpx.URL(kept).params["until"]
    of_0_1_0 = kept[:-64] + hmac.new(secret, until.encode(), "sha256").hexdigest()

    def statuses():
        return [server.client().get(url).status_code for url in (kept, ended, of_0_1_0)]

    assert statuses() == [200, 200, 200]
    admin.delete(f"/admin/keys/{key['id']}").raise_for_status()
    assert statuses() == [200, 404, 404]
    assert ocr(client, {"document_url": ended}).status_code == 404


def test_a_url_does_not_claim_to_outlive_its_file(client):
    file = upload(client, expiry="1").json()
    url = client.get(f"/v1/files/{file['id']}/url?expiry=168").json()["url"]
    assert int(httpx.URL(url).params["until"]) == file["expires_at"]


def test_the_sdks_filters_filter(server, client):
    pdf = upload(client).json()["id"]
    png = upload(client, encode(text_image("a"), "PNG")).json()["id"]
    with Mistral(api_key=client.key, server_url=server.url) as sdk:
        for filters, expected in (
            ({"mimetypes": ["image/png"]}, [png]),
            ({"mimetypes": ["image/png", "application/pdf"]}, [png, pdf]),
            ({"source": ["mistral", "upload"], "sample_type": ["ocr_input"]}, [png, pdf]),
            ({"source": ["repository"]}, []),
            ({"sample_type": ["instruct"]}, []),
            ({"purpose": "batch"}, []),
        ):
            found = sdk.files.list(**filters)
            assert ([file.id for file in found.data], found.total) == (expected, len(expected))


@pytest.mark.slow
def test_concurrent_uploads_stay_within_the_servers_limit_and_leave_room(dsn, threads):
    large, limit = FIVE.ljust(100_000), 1_000_000
    with Server(database_url=dsn, max_total_stored_bytes=limit) as server:
        clients = [server.account(concurrency=20) for _ in range(3)]
        answers = list(threads.map(lambda client: upload(client, large), clients * 8))
        assert {answer.json().get("code") for answer in answers} == {None, "storage_full"}
        assert limit / 2 < sql(dsn, "SELECT sum(size_bytes) FROM files")[0][0] < limit
        assert upload(server.account()).status_code == 200
