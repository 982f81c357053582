"""Retries that send no idempotency key, and retries that wait, over two servers."""

import base64
import json

import pytest
from mistralai.client import Mistral
from mistralai.client.utils import BackoffStrategy, RetryConfig

from pagemeter.accounts import accounts, keys
from tests.fixtures.pdf import build_pdf
from tests.support import clock, wire
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import DETECT_RETRIES, Server, eventually, in_transaction, problem

TWO = build_pdf(pages=2)
KEY = {"Idempotency-Key": "order-1"}
CHARGE = ("charge", "-13", None)
REPLAYED = "Idempotent-Replayed"
ANALYZE = "/documentintelligence/documentModels/prebuilt-read:analyze"


@pytest.fixture(scope="module")
def dsn(server):
    return server.settings["database_url"]


@pytest.fixture(scope="module")
def twins(dsn):
    first, second = (Server(database_url=dsn, **DETECT_RETRIES) for _ in range(2))
    with first, second:
        yield first, second


@pytest.fixture
def client(twins):
    return twins[0].account(concurrency=32)


@pytest.fixture
def elsewhere(twins, client):
    """The same API key, on the other server."""
    return twins[1].client(client.key)


@pytest.fixture
def await_requests(dsn, client):
    """Wait until the account has this many requests in flight."""
    leases = "SELECT 1 FROM leases JOIN accounts a ON a.id = account_id WHERE name = $1"
    return lambda count: eventually(lambda: len(sql(dsn, leases, client.name)) == count)


def mistral_request(document):
    url = f"data:application/pdf;base64,{base64.b64encode(document).decode()}"
    return {"model": "m", "document": {"type": "document_url", "document_url": url}}


def post(client, route, document, headers=None):
    if route == "/v1/ocr":
        return client.post(route, json=mistral_request(document), headers=headers)
    return client.post(route, content=document, headers=headers)


def charge_id(response):
    return response.raise_for_status().headers["Pagemeter-Charge-Id"]


def test_mistrals_sdk_pays_once_when_its_first_answer_is_cut_off(client):
    retries = RetryConfig("backoff", BackoffStrategy(10, 100, 1.5, 60_000), True)
    with (
        wire.CuttingProxy(client) as proxy,
        Mistral(api_key=client.key, server_url=proxy.url, retry_config=retries) as sdk,
    ):
        read = sdk.ocr.process(**mistral_request(build_pdf(3)))
    assert proxy.has_cut
    assert [page.markdown for page in read.pages] == ["page 1", "page 2", "page 3"]
    assert client.movements() == [("charge", "-19.5", None)]


@pytest.mark.parametrize("route", ["/ocr", "/v1/ocr", "/jobs"])
def test_a_repeat_is_free_whatever_its_cap(client, elsewhere, route):
    first = post(client, route, TWO)
    again = post(elsewhere, route, TWO, {"Max-Credits": "0"})
    assert charge_id(again) == charge_id(first)
    assert (first.headers.get(REPLAYED), again.headers[REPLAYED]) == (None, "true")
    assert client.movements() == [CHARGE]


def test_any_difference_makes_a_new_purchase(twins, dsn, client):
    async def new_key(tx):
        return await keys.create(tx, await accounts.get(tx, client.name))

    answers = [
        *(post(client, route, TWO) for route in ("/ocr", "/v1/ocr", "/jobs")),
        client.ocr(TWO + b"\n"),
        client.ocr(TWO, pages="1"),
        client.ocr(TWO, mode="ocr"),
        client.ocr(TWO, KEY),
        client.ocr(TWO, {"Idempotency-Key": "order-2"}),
        twins[0].client(in_transaction(dsn, new_key).api_key).ocr(TWO),
        twins[0].account().ocr(TWO),
    ]
    assert len(set(map(charge_id, answers))) == len(answers)


def test_a_retry_is_free_after_a_rotation_and_never_crosses_keys(twins, client):
    restricted, first = twins[0].key_from(client), charge_id(client.ocr(TWO))
    own = charge_id(restricted.ocr(TWO))
    assert own != first
    for _ in range(2):
        rotated = twins[0].client(client.post(f"/keys/{restricted.id}/rotate").json()["api_key"])
        assert charge_id(rotated.ocr(TWO)) == own


def assert_only_the_same_label_is_a_retry(send):
    ids = [charge_id(send(label)) for label in (None, "a", "b") * 2]
    assert len(set(ids)) == 3
    assert ids[:3] == ids[3:]


@pytest.mark.parametrize("route", ["/ocr", "/v1/ocr", "/jobs", ANALYZE])
@pytest.mark.parametrize("header", ["Pagemeter-Tag", "Pagemeter-File-Name"])
def test_another_tag_or_file_name_is_no_retry(client, route, header):
    assert_only_the_same_label_is_a_retry(
        lambda label: post(client, route, TWO, label and {header: label})
    )


@pytest.mark.parametrize("route", ["/ocr", "/jobs", ANALYZE])
def test_another_name_in_a_form_is_no_retry(client, route):
    def send(name):
        return client.post(route, files={"file": (name, TWO)}) if name else post(client, route, TWO)

    assert_only_the_same_label_is_a_retry(send)


@pytest.mark.parametrize("is_uploaded", [False, True])
def test_another_name_in_mistrals_request_is_no_retry(client, is_uploaded):
    def send(name):
        request = mistral_request(TWO)
        if name and is_uploaded:
            file = client.post("/v1/files", files={"file": (name, TWO)}, data={"purpose": "ocr"})
            request["document"] = {"file_id": file.json()["id"]}
        else:
            request["document"]["document_name"] = name
        return client.post("/v1/ocr", json=request)

    assert_only_the_same_label_is_a_retry(send)


def test_two_senders_of_one_document_have_a_job_each(client, gate):
    document = scripted(TWO, gate=gate)
    first, second = (client.submit(document, {"Pagemeter-File-Name": name}) for name in "ab")
    client.delete(f"/jobs/{first}").raise_for_status()
    gate.touch()
    assert client.ended(second).items() >= {"state": "settled", "file_name": "b"}.items()


def test_a_retry_ends_with_its_window_or_its_result(dsn, client):
    first = charge_id(client.ocr(TWO))
    for _ in range(2):  # The answer to a retry can be lost too.
        clock.pass_minutes(dsn, first, 9)
        assert charge_id(client.ocr(TWO)) == first
    clock.pass_minutes(dsn, first, 11)
    second = charge_id(client.ocr(TWO))
    client.delete(f"/charges/{second}/result")
    assert len({first, second, charge_id(client.ocr(TWO))}) == 3


def test_a_cancelled_job_is_submitted_anew(client, gate):
    first = client.submit(scripted(TWO, gate=gate))
    client.delete(f"/jobs/{first}").raise_for_status()
    assert client.submit(scripted(TWO, gate=gate)) != first


@pytest.mark.parametrize(("route", "key"), [("/ocr", None), ("/v1/ocr", None), ("/v1/ocr", KEY)])
def test_many_retries_wait_for_one_reading(
    client, elsewhere, await_requests, threads, gate, route, key
):
    document = scripted(TWO, gate=gate)
    futures = [threads.submit(post, c, route, document, key) for c in [client, elsewhere] * 10]
    await_requests(20)
    gate.touch()
    answers = [future.result() for future in futures]
    assert len(set(map(charge_id, answers))) == 1
    assert sum(REPLAYED in answer.headers for answer in answers) == 19
    assert client.movements() == [CHARGE]
    await_requests(0)


def test_one_retry_takes_over_from_a_client_that_hangs_up(
    client, elsewhere, await_requests, threads, gate
):
    document = scripted(TWO, gate=gate)
    with wire.post(client, "/ocr", document):
        client.charged()
        retries = [threads.submit(elsewhere.ocr, document) for _ in range(3)]
        await_requests(4)
    second = client.charged(2)
    gate.touch()
    assert {charge_id(retry.result()) for retry in retries} == {second}
    assert client.movements() == [CHARGE, ("refund", "13", "cancelled"), CHARGE]


def test_a_retry_that_takes_over_keeps_to_its_own_cap(client, await_requests, threads, gate):
    document = scripted(TWO, gate=gate)
    with wire.post(client, "/ocr", document):
        client.charged()
        retry = threads.submit(client.ocr, document, {"Max-Credits": "1"})
        await_requests(2)
    assert problem(retry.result()) == (402, "price_above_cap")
    assert client.balance() == "1000"


@pytest.mark.slow
def test_a_retry_takes_over_from_a_server_that_dies(dsn, client, threads, gate):
    document = scripted(TWO, gate=gate)
    with (
        Server(database_url=dsn, lease_seconds=2, jobs=False) as doomed,
        wire.post(doomed.client(client.key), "/ocr", document),
    ):
        client.charged()
        retry = threads.submit(client.ocr, document)
        doomed.process.kill()
        doomed.process.wait()
    gate.touch()
    assert retry.result().status_code == 200
    assert client.movements() == [CHARGE, ("refund", "13", "abandoned"), CHARGE]


@pytest.mark.parametrize("key", [{}, KEY], ids=["no key", "key"])
def test_a_retry_that_hangs_up_frees_its_lease_and_cancels_nothing(
    client, await_requests, threads, gate, key
):
    document = scripted(TWO, gate=gate)
    first = threads.submit(post, client, "/v1/ocr", document, key)
    client.charged()
    with wire.post(client, "/v1/ocr", json.dumps(mistral_request(document)).encode(), key):
        await_requests(2)
    await_requests(1)
    gate.touch()
    assert first.result().status_code == 200
    assert client.movements() == [CHARGE]
