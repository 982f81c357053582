"""Locked PDFs on every route that takes a document, and where their password must not go."""

import io
from urllib.parse import quote

import psutil
import pytest
from mistralai.client import Mistral

from tests.api import test_azure as azure
from tests.api import test_mistral as mistral
from tests.fixtures.damaged import with_attachment
from tests.fixtures.digital import digital_pdf, text
from tests.fixtures.locked import OWNER, USER, header, lock
from tests.fixtures.pdf import build_pdf
from tests.fixtures.pdf_encryption import Encryption
from tests.fixtures.scans import encode, scanned_pdf, text_image
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import DETECT_RETRIES, Server, eventually, problem
from tests.webhooks.test_sender import listening

LOCKED = lock(build_pdf(3))
WRONG = "not-this-one-zq"
ROUTES = ["/quote", "/preview", "/estimate?model=gpt-5", "/ocr", "/jobs"]
# How a password may be spelt: in a header, in JSON, as a PDF has it, and in a dump of a bytea.
SPELLINGS = [
    spelling
    for password in (USER, OWNER, WRONG)
    for spelling in (password[-4:], quote(password), password.encode("pdfdoc").hex())
]


@pytest.fixture(scope="module")
def server(postgres):
    """Its free CPU time is used up by four wrong passwords."""
    settings = {"max_free_cpu_seconds": 0.9, **DETECT_RETRIES}
    with Server(database_url=create_database(postgres), **settings) as started:
        yield started


def passwords_in(*texts):
    return [spelling for spelling in SPELLINGS if any(spelling in str(each) for each in texts)]


def every_row(server):
    dsn = server.settings["database_url"]
    tables = sql(dsn, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return [row[0] for (name,) in tables for row in sql(dsn, f"SELECT t::text FROM {name} t")]


@pytest.mark.parametrize("route", ROUTES)
def test_a_missing_or_wrong_password_is_a_free_422(real_server, route):
    client = real_server.account()
    missing, wrong = (client.post(route, content=LOCKED, headers=h) for h in ({}, header(WRONG)))
    assert problem(missing) == problem(wrong) == (422, "password_required")
    assert "Pagemeter-Password" in missing.json()["detail"]
    assert "does not open" in wrong.json()["detail"]
    assert client.movements() == []
    assert client.post(route, content=LOCKED, headers=header(OWNER)).is_success


@pytest.mark.parametrize(("revision", "password"), [(2, OWNER), (3, USER), (4, USER), (6, USER)])
def test_a_locked_pdf_gives_what_the_plain_one_gives(real_server, revision, password):
    client, plain = real_server.account(), digital_pdf(text(72, 700, "Net pay 2,480.15"))
    for route in "/ocr", "/preview":
        expected = client.post(route, content=plain).json()["pages"]
        answer = client.post(route, content=lock(plain, revision), headers=header(password))
        assert answer.json()["pages"] == expected


def test_a_job_reads_chosen_pages_into_a_pdf_with_the_same_password(real_server):
    client = real_server.account()
    scan = lock(scanned_pdf([text_image("First page"), text_image("Invoice 4711")]))
    job = client.ended(client.submit(scan, header(), pages="2", include="pdf"))
    assert [(p["number"], p["text"]) for p in job["result"]["pages"]] == [(2, "Invoice 4711")]
    assert job["credits"] == "6.5"
    pdf = client.get(f"/charges/{job['id']}/pdf").content
    assert problem(client.ocr(pdf)) == (422, "password_required")
    assert client.ocr(pdf, header()).json()["pages"][0]["text"] == "Invoice 4711"


def test_the_sdks_of_mistral_and_azure_send_the_same_header(client):
    document = mistral.inline(LOCKED)
    assert mistral.error(mistral.ocr(client, document)) == (400, "password_required")
    with Mistral(api_key=client.key, server_url=str(client.base_url)) as sdk:
        read = sdk.ocr.process(model=mistral.MODEL, document=document, http_headers=header())
    assert len(read.pages) == 3

    refused = client.post(azure.ANALYZE, content=LOCKED, headers=header(WRONG))
    assert refused.json()["error"]["innererror"]["reason"] == "password_required"
    assert len(azure.analyze(client, io.BytesIO(LOCKED), headers=header()).pages) == 3


@pytest.mark.parametrize(
    "document",
    [build_pdf(1), lock(build_pdf(1), user=""), encode(text_image("Hello"), "PNG")],
    ids=["plain", "only restricted", "image"],
)
def test_a_password_is_ignored_where_none_is_needed(real_server, document):
    assert real_server.account().ocr(document, header(WRONG)).status_code == 200


def test_a_locked_portfolio_is_refused_like_any_other(client):
    portfolio = lock(with_attachment(text(72, 700, "Cover"), True))
    assert "portfolio" in client.ocr(portfolio, header()).json()["detail"]


@pytest.mark.parametrize("sent", [b"gr%FCn-zq", b"gr\xfcn-zq", b"a%00zq", b"zq" * 501], ids="1234")
def test_a_header_that_is_no_password_is_a_400_that_does_not_quote_it(client, sent):
    refused = client.ocr(LOCKED, {"Pagemeter-Password": sent})
    assert problem(refused) == (400, "invalid_request")
    assert refused.json()["detail"].startswith("Pagemeter-Password: ")
    assert "zq" not in refused.text


@pytest.mark.parametrize("route", ["/ocr", "/jobs"])
@pytest.mark.parametrize("key", [{}, {"Idempotency-Key": "payslip"}], ids=["keyless", "keyed"])
def test_only_a_request_with_a_right_password_is_a_retry(client, route, key):
    first = client.post(route, content=LOCKED, headers=key | header()).json()
    for headers in key, key | header(WRONG):
        refused = client.post(route, content=LOCKED, headers=headers)
        assert problem(refused) == (422, "password_required")
        assert first["id"] not in f"{refused.headers} {refused.text}"
    again = client.post(route, content=LOCKED, headers=key | header(OWNER))
    assert (again.json()["id"], again.headers["Idempotent-Replayed"]) == (first["id"], "true")
    assert client.balance() == "980.5"


def test_no_stored_hash_depends_on_the_password(server, client):
    locked = build_pdf(
        1, encryption=Encryption(5, password=b"user")
    )  # Here the two passwords stay different bytes.
    ids = [
        client.ocr(locked, header(password) | {"Idempotency-Key": key}).json()["id"]
        for key, password in (("a", "user"), ("b", "owner"))
    ]
    query = "SELECT fingerprint, request_hash FROM idempotency_keys WHERE charge_id::text = ANY($1)"
    first, second = sql(server.settings["database_url"], query, ids)
    assert first == second


@pytest.mark.parametrize("route", ["/quote", "/ocr", "/jobs"])
def test_guessing_uses_up_the_free_allowance(server, client, route):
    guesses = [client.post(route, content=LOCKED, headers=header(f"{n}")) for n in range(5)]
    assert problem(guesses[0]) == (422, "password_required")
    assert problem(guesses[-1]) == (429, "too_many_requests")
    # The right password gets the same answer, so nothing more can be learnt.
    assert problem(client.ocr(LOCKED, header())) == (429, "too_many_requests")
    assert problem(client.post("/quote", content=build_pdf(1))) == (429, "too_many_requests")
    assert client.ocr(build_pdf(1)).status_code == 200
    assert server.account().ocr(LOCKED, header()).status_code == 200


@pytest.mark.parametrize("ending", ["settled", "failed", "cancelled"])
def test_the_password_is_only_in_the_row_of_an_open_job(server, client, gate, ending):
    # Other tests' jobs must have ended, since every table is searched.
    eventually(lambda: not sql(server.settings["database_url"], "SELECT 1 FROM jobs"))
    script = {"fail": "unreadable_document"} if ending == "failed" else {}
    document = scripted(LOCKED, gate=gate, **script)
    with listening() as receiver:
        terms = {"webhook_url": receiver.url}
        server.admin().patch(f"/admin/accounts/{client.name}", json=terms).raise_for_status()
        client.ocr(document, header(WRONG))
        job_id = client.submit(document, header())
        eventually(lambda: client.job(job_id)["state"] == "running")
        [row] = [row for row in every_row(server) if passwords_in(row)]
        assert document.hex() in row
        process = psutil.Process(server.process.pid)
        processes = [process, *process.children(recursive=True)]
        assert len(processes) > 1
        assert passwords_in(*((each.cmdline(), each.environ()) for each in processes)) == []

        if ending == "cancelled":
            client.delete(f"/jobs/{job_id}").raise_for_status()
        gate.touch()
        job = client.ended(job_id)
        assert job["state"] == ("settled" if ending == "settled" else "refunded")
        eventually(lambda: any(b'"job.' in body for _, body, _ in receiver.calls))
    answers = [client.get(path).text for path in (f"/charges/{job_id}", "/jobs", "/ledger")]
    assert "wrong_password" in server.logged
    seen = job, *answers, receiver.calls, server.logged, server.printed, *every_row(server)
    assert passwords_in(*seen) == []


def test_every_route_that_reads_a_document_lists_the_header(client):
    paths = client.get("/openapi.json").json()["paths"]
    listed = {
        path
        for path, methods in paths.items()
        for parameter in methods.get("post", {}).get("parameters", [])
        if parameter["name"] == "Pagemeter-Password"
    }
    analyze = azure.ANALYZE.replace(azure.READ, "{model_id}")
    assert listed == {"/ocr", "/quote", "/preview", "/estimate", "/jobs", "/v1/ocr", analyze}
