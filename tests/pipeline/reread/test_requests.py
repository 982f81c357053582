"""Requests and jobs with a model: real OCR, and a stand-in for the model."""

import base64
import json
import threading

import pypdfium2
import pytest

from tests.fixtures.hard_pages import ENGLISH, GEORGIAN, formula_pdf, needs_font, sheet
from tests.fixtures.locked import header, lock
from tests.fixtures.scans import encode, scanned_pdf
from tests.support.chat import entry, models_file, picture, says
from tests.support.extraction import paid
from tests.support.postgres import create_database
from tests.support.servers import PAGEMETER, Server, eventually, pagemeter, problem
from tests.support.upstream import Upstream

pytestmark = needs_font

DOWN = (503, {"Retry-After": 6}, b"")
BOTH_LINES = says("\n".join(GEORGIAN))
WASTE_TOKENS = 1000


@pytest.fixture(scope="module")
def model():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def server(postgres, model, tmp_path_factory):
    path = models_file(tmp_path_factory.mktemp("models"), strong=entry(model.url))
    settings = {"models_file": path, "max_wasted_model_tokens": WASTE_TOKENS}
    with Server(PAGEMETER, database_url=create_database(postgres), **settings) as started:
        yield started


@pytest.fixture(scope="module")
def gap():
    return encode(sheet(*ENGLISH, GEORGIAN[0]))


@pytest.fixture(scope="module")
def mixed():
    """The second page is unread."""
    return scanned_pdf([sheet(ENGLISH[0]), sheet(*GEORGIAN)])


def test_models_are_listed_and_quoted_at_their_most(client, model, mixed):
    model.will()
    assert client.get("/models").json()["models"] == [{"name": "strong", "price_per_page": "20"}]
    assert client.post("/quote?model=strong", content=mixed).json()["credits"] == "53"
    unknown = client.ocr(mixed, model="weak")
    assert problem(unknown) == (400, "invalid_request")
    assert "Choose from strong" in unknown.text
    assert (model.calls, client.movements()) == ([], [])


def test_nothing_goes_to_a_model_that_is_not_named_or_from_a_page_not_chosen(client, model, mixed):
    model.will(BOTH_LINES)
    key = {"Idempotency-Key": "k"}
    plain = client.ocr(mixed, key).json()
    assert problem(client.ocr(mixed, key, model="strong")) == (422, "idempotency_key_reused")
    first = client.ocr(mixed, model="strong", pages="1").json()
    assert (paid(first), first["pages"]) == (
        ("6.5", [("ocr", 1), ("model", 0)]),
        plain["pages"][:1],
    )
    assert model.calls == []


def test_an_unread_page_that_the_model_reads_is_charged_and_searchable(client, model, mixed):
    model.will(BOTH_LINES)
    result = client.ocr(mixed, model="strong", include="pdf").json()
    page = result["pages"][1]
    assert (page["text"], page["charged"], page["model"]) == ("\n".join(GEORGIAN), True, "strong")
    assert {block["source"] for block in page["blocks"]} == {"model"}
    assert "words" not in page
    assert (paid(result), client.balance()) == (("33", [("ocr", 2), ("model", 1)]), "967")
    assert [picture(call).width for call in model.calls] == [
        pytest.approx(656, abs=3),
        pytest.approx(492, abs=3),
    ]
    pdf = pypdfium2.PdfDocument(client.get(f"/charges/{result['id']}/pdf").content)
    assert pdf[1].get_textpage().get_text_bounded().split() == " ".join(GEORGIAN).split()


def test_a_page_whose_readings_disagree_stays_unread_and_free(client, model, mixed):
    model.will(BOTH_LINES, says("Dear customer, thank you for\nyour order of last week"))
    result = client.ocr(mixed, model="strong").json()
    assert (result["pages"][1]["text"], result["pages"][1]["charged"]) == ("[illegible]", False)
    assert paid(result) == ("6.5", [("ocr", 1), ("model", 0)])


def test_a_rejected_answer_leaves_the_gap_and_is_in_the_books(server, client, model, gap):
    model.will(says(GEORGIAN[0], "length"))
    result, admin = client.ocr(gap, model="strong").json(), server.admin()
    assert result["pages"] == client.ocr(gap).json()["pages"]
    assert paid(result) == ("6.5", [("ocr", 1), ("model", 0)])
    assert picture(model.calls[0]).height < 80
    metrics = admin.get("/metrics").text
    assert 'model_calls_total{model="strong",outcome="rejected",reason="cut_off"} 1.0' in metrics
    assert 'model_cost_usd_total{model="strong",outcome="rejected"}' in metrics
    assert GEORGIAN[0] not in server.logged + json.dumps(server.events(), ensure_ascii=False)


@pytest.mark.parametrize(("finish", "status"), [("length", 429), ("stop", 200)])
def test_only_tokens_that_nothing_pays_for_use_up_the_allowance(client, model, gap, finish, status):
    model.will(says(GEORGIAN[0], finish, usage={"prompt_tokens": 2 * WASTE_TOKENS}))
    assert client.ocr(gap, model="strong").is_success
    assert client.ocr(formula_pdf()).status_code == status


def test_tokens_of_a_cancelled_job_use_up_the_allowance(client, model, gap):
    release = threading.Event()
    first = says(GEORGIAN[0], usage={"prompt_tokens": 2 * WASTE_TOKENS})
    model.will(first, lambda body: release.wait(30) and "drop")
    job_id = client.submit(gap, model="strong")
    eventually(lambda: len(model.calls) == 2)
    assert client.delete(f"/jobs/{job_id}").json()["state"] == "refunded"
    eventually(lambda: client.ocr(formula_pdf()).status_code == 429, pause=0.2)
    release.set()


def test_a_request_is_refunded_if_the_model_is_down(client, model, gap):
    model.will(DOWN)
    response = client.ocr(gap, model="strong")
    assert (problem(response), response.headers["Retry-After"]) == ((503, "unavailable"), "6")
    assert (response.json()["refunded"], client.balance()) == (True, "1000")


def test_a_job_waits_for_the_model_and_does_not_ask_twice(client, model, gap):
    model.will(says(GEORGIAN[0]), DOWN, says(GEORGIAN[0]))
    job = client.ended(client.submit(gap, model="strong"))
    assert job["result"]["pages"][0]["text"].splitlines() == [*ENGLISH, GEORGIAN[0]]
    assert paid(job) == ("26.5", [("ocr", 1), ("model", 1)])
    first, failed, second = (picture(call).width for call in model.calls)
    assert first > failed == second


@pytest.mark.parametrize(("name", "credits"), [("strong", "26.5"), ("mistral-ocr-latest", "6.5")])
def test_a_configured_name_chooses_the_model_on_mistrals_route(client, model, name, credits):
    model.will(says(r"x = \frac{a + b}{c + d}"))
    url = f"data:application/pdf;base64,{base64.b64encode(formula_pdf()).decode()}"
    body = client.post("/v1/ocr", json={"model": name, "document": {"document_url": url}}).json()
    assert (body["model"], body["credits"]) == (name, credits)
    assert (r"$$x = \frac{a + b}{c + d}" in body["pages"][0]["markdown"]) == bool(model.calls)


def test_a_formula_is_in_the_chunks_and_its_cost_on_the_admins_receipt(server, client, model):
    model.will(says(r"x = \frac{a + b}{c + d}"))
    charge_id = client.ocr(formula_pdf(), model="strong").json()["id"]
    [chunk] = client.get(f"/charges/{charge_id}/chunks").json()["chunks"]
    assert r"$$x = \frac{a + b}{c + d} \tag{3}$$" in chunk["text"]
    assert server.admin().get(f"/admin/charges/{charge_id}").json()["cost_usd"] == "0.00028"


def test_the_command_names_what_the_model_read(server, client, model, tmp_path):
    model.will(says(r"x = \frac{a + b}{c + d}"))
    (path := tmp_path / "a.pdf").write_bytes(formula_pdf())
    done = pagemeter(
        "ocr", path, "--model=strong", "--format=markdown", url=server.url, api_key=client.key
    )
    assert r"$$x = \frac{a + b}{c + d} \tag{3}$$" in done.stdout
    assert "Price: at most 26.5 credits" in done.stderr
    assert "strong read 1 formula, on page 1." in done.stderr


def test_a_locked_pdf_is_reread_in_a_job_and_stays_locked(client, model, mixed):
    model.will(BOTH_LINES)
    locked = lock(mixed, user="open")
    sent = client.post("/jobs?model=strong&include=pdf", content=locked, headers=header("open"))
    job = client.ended(sent.json()["id"])
    assert paid(job) == ("33", [("ocr", 2), ("model", 1)])
    written = client.get(f"/charges/{job['id']}/pdf").content
    with pytest.raises(pypdfium2.PdfiumError, match="password"):
        pypdfium2.PdfDocument(written)
    pdf = pypdfium2.PdfDocument(written, password="open")
    assert pdf[1].get_textpage().get_text_bounded().split() == " ".join(GEORGIAN).split()
    markdown = client.get(f"/charges/{job['id']}/result", headers={"Accept": "text/markdown"})
    markdown = markdown.raise_for_status().text
    assert all(line in markdown for line in GEORGIAN)
