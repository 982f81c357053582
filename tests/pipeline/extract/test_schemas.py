"""A caller's schema through a real server, with a stand-in for the model."""

import base64
import json
import re
import threading

import pytest
from mistralai.client import Mistral
from mistralai.client.errors import MistralError
from mistralai.extra import response_format_from_pydantic_model
from pydantic import BaseModel

from pagemeter.datamodel.extraction import SCHEMA_BYTES_MAX
from tests.fixtures.pdf import build_pdf
from tests.support.chat import entry, models_file, says
from tests.support.extraction import list_of, paid, post, read, record
from tests.support.postgres import create_database
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually, pagemeter, problem
from tests.support.upstream import Upstream

SCHEMA = record(total="number", numbers=list_of("integer"))
BILL = scripted(build_pdf(2), text="Total due 1,360.50")
TOTAL = says('{"total": "1,360.50"}')
WASTE_TOKENS = 1000


@pytest.fixture(scope="module")
def model():
    with Upstream() as upstream:
        yield upstream


@pytest.fixture(scope="module")
def schema_server(postgres, model, tmp_path_factory):
    writer = entry(model.url, price_per_page=None, context_tokens=2048)
    settings = {
        "models_file": models_file(tmp_path_factory.mktemp("models"), writer=writer),
        "extraction_model": "writer",
        "max_wasted_model_tokens": WASTE_TOKENS,
    }
    with Server(database_url=create_database(postgres), **settings) as started:
        yield started


@pytest.fixture
def buyer(schema_server):
    return schema_server.account()


def sent_text(body):
    return body["messages"][1]["content"]


def lists_numbers(body):
    return says(json.dumps({"numbers": re.findall(r"\d+", sent_text(body))}))


@pytest.mark.parametrize("route", ["/ocr", "/jobs"])
def test_values_are_cited_and_the_call_is_in_the_books(schema_server, buyer, model, route):
    model.will(TOTAL)
    result = read(buyer, route, BILL, SCHEMA)
    assert result["extracted"] == [
        {
            "pages": [1, 2],
            "values": {"total": 1360.5, "numbers": []},
            "citations": {"/total": [{"page": 1, "box": [10, 10, 90, 30], "text": "1,360.50"}]},
            "checks": {"matches_schema": True},
        }
    ]
    assert (paid(result), buyer.balance()) == (("20", [("ocr", 2), ("extraction", 2)]), "980")
    assert result["lines"][1]["model"] == "writer"
    [body] = [call["body"] for call in model.calls]
    assert sent_text(body) == "Total due 1,360.50\n\nTotal due 1,360.50"
    assert list(body["response_format"]["json_schema"]["schema"]["properties"]) == [
        "total",
        "numbers",
    ]
    receipt = schema_server.admin().get(f"/admin/charges/{result['id']}").json()
    assert receipt["cost_usd"] == "0.00014"
    assert "1,360" not in schema_server.logged


def test_unread_blank_and_unselected_pages_are_neither_sent_nor_paid_for(buyer, model):
    model.will(lists_numbers)
    document = scripted(build_pdf(8), unread=[2], blank=[3])
    result = read(buyer, "/jobs", document, SCHEMA, pages="1-7")
    assert result["extracted"][0]["values"]["numbers"] == [1, 4, 5, 6, 7]
    assert paid(result) == ("56.5", [("ocr", 6), ("extraction", 5)])
    assert len(model.calls) == 1


def test_an_illegible_document_goes_to_no_model(buyer, model):
    model.will(TOTAL)
    refused = post(buyer, "/ocr", scripted(build_pdf(1), illegible=[1]), SCHEMA)
    assert (problem(refused), model.calls) == ((422, "illegible_document"), [])


@pytest.mark.parametrize(
    ("answer", "code", "reason"),
    [
        (says('{"total": "999.00"}'), "nothing_found", "nothing_found"),
        (says("I cannot find it."), "failed", "malformed"),
        (says('{"total": "1,360.50", ', "length"), "failed", "cut_off"),
        (says(None, refusal="No."), "failed", "refused"),
        ((400, {}, b""), "failed", "provider_failed"),
        ((503, {"Retry-After": 600}, b""), "model_unavailable", "unavailable"),
    ],
)
def test_a_failure_refunds_the_line_and_delivers_the_text(
    schema_server, buyer, model, answer, code, reason
):
    model.will(answer)
    result = read(buyer, "/jobs" if reason == "unavailable" else "/ocr", BILL, SCHEMA)
    assert (result["extracted"], result["extraction_error"]["code"]) == ([], code)
    assert result["pages"][1]["text"] == "Total due 1,360.50"
    assert (paid(result), buyer.balance()) == (("13", [("ocr", 2), ("extraction", 0)]), "987")
    assert f'reason="{reason}"' in schema_server.admin().get("/metrics").text


def test_a_long_document_is_sent_whole_in_parts_that_fit(buyer, model):
    model.will(TOTAL)
    result = read(buyer, "/ocr", scripted(build_pdf(6), text="Due 1,360.50 ", repeat=40), SCHEMA)
    texts = [sent_text(call["body"]) for call in model.calls]
    assert (len(texts) > 1, sum(text.count("Due") for text in texts)) == (True, 240)
    assert result["extracted"][0]["checks"]["parts_agree"]


def test_a_part_that_the_server_finds_too_long_is_halved(buyer, model):
    model.will(lambda body: (400, {}, b"") if len(sent_text(body)) > 15 else lists_numbers(body))
    result = read(buyer, "/ocr", build_pdf(7), SCHEMA)
    assert result["extracted"][0]["values"]["numbers"] == [1, 2, 3, 4, 5, 6, 7]


def test_a_part_that_fails_leaves_no_list_that_looks_whole(buyer, model):
    model.will(lambda body: (400, {}, b"") if "3" in sent_text(body) else lists_numbers(body))
    assert read(buyer, "/ocr", build_pdf(4), SCHEMA)["extracted"] == []


def test_a_page_of_more_text_than_its_price_covers_is_not_sent(buyer, model):
    model.will(TOTAL)
    result = read(buyer, "/ocr", scripted(build_pdf(1), text="1234567890 ", repeat=1100), SCHEMA)
    assert ("10,000 tokens" in result["extraction_error"]["detail"], model.calls) == (True, [])


@pytest.mark.parametrize(("total", "status"), [("9", 429), ("1,360.50", 200)])
def test_only_tokens_that_nothing_pays_for_use_up_the_allowance(buyer, model, total, status):
    model.will(says(json.dumps({"total": total}), usage={"prompt_tokens": 2 * WASTE_TOKENS}))
    read(buyer, "/ocr", BILL, SCHEMA)
    assert buyer.ocr(BILL).status_code == status


def test_a_job_can_be_cancelled_while_the_model_works(schema_server, buyer, model):
    release = threading.Event()
    model.will(lambda body: release.wait(30) and "drop")
    job_id = post(buyer, "/jobs", BILL, SCHEMA).json()["id"]
    eventually(lambda: model.calls)
    assert buyer.delete(f"/jobs/{job_id}").json()["state"] == "refunded"
    admin = schema_server.admin()
    eventually(lambda: admin.get(f"/admin/charges/{job_id}").json()["cost_usd"] != "0")
    release.set()
    assert buyer.balance() == "1000"


def test_the_schema_is_in_the_fingerprint_but_its_spacing_is_not(buyer, model):
    model.will(TOTAL)
    key = {"Idempotency-Key": "k"}
    first = post(buyer, "/ocr", BILL, SCHEMA, key).json()
    files = {"file": BILL, "schema": json.dumps(SCHEMA, indent=2).encode("utf-8-sig")}
    assert buyer.post("/ocr", files=files, headers=key).json() == first
    other = post(buyer, "/ocr", BILL, record(total="string"), key)
    assert (problem(other), len(model.calls)) == ((422, "idempotency_key_reused"), 1)


def test_a_schema_is_quoted_or_refused_for_free(buyer, client, model):
    model.will()
    assert post(buyer, "/quote", BILL, SCHEMA).json()["credits"] == "20"
    offered = {"price_per_page": "3.5", "takes_schemas": True}
    assert buyer.get("/models").json() == {"models": [], "extraction": offered}
    large = SCHEMA | {"title": "a" * SCHEMA_BYTES_MAX}
    twice = [("file", BILL), ("schema", (None, "{}")), ("schema", (None, "{}"))]
    refusals = {
        "`oneOf`": post(buyer, "/jobs", BILL, record(a={"oneOf": [{}]})),
        "60 KiB": post(buyer, "/ocr", BILL, large),
        "not both": post(buyer, "/ocr", BILL, SCHEMA, extract="invoice"),
        "only once": buyer.post("/ocr", files=twice),
        "one file": buyer.post("/ocr", files={"file": BILL, "other": BILL}),
        "no such option": buyer.ocr(BILL, extraction_schema="{}"),
        "has no writer": buyer.ocr(BILL, model="writer"),
        "has no model": post(client, "/ocr", BILL, SCHEMA),
    }
    for words, refusal in refusals.items():
        assert (problem(refusal), words in refusal.text) == ((400, "invalid_request"), True), words
    assert (buyer.movements(), client.movements(), model.calls) == ([], [], [])


class Bill(BaseModel):
    total: float
    payee: str | None = None
    currency: str = "EUR"


class Unsupported(BaseModel):
    totals: dict[str, float]


def test_mistrals_sdk_gets_its_annotation(schema_server, buyer, model):
    url = f"data:application/pdf;base64,{base64.b64encode(BILL).decode()}"
    request = {"model": "m", "document": {"type": "document_url", "document_url": url}}

    def annotate(shape, **more):
        with Mistral(api_key=buyer.key, server_url=schema_server.url) as mistral:
            wanted = response_format_from_pydantic_model(shape)
            return mistral.ocr.process(**request, document_annotation_format=wanted, **more)

    model.will(TOTAL, says("{}"))
    found = annotate(Bill, document_annotation_prompt="Include the tax.")
    assert Bill.model_validate_json(found.document_annotation) == Bill(total=1360.5)
    assert json.loads(found.document_annotation) == {"total": 1360.5, "payee": None}
    assert "Include the tax." in model.calls[0]["body"]["messages"][0]["content"]
    missed = annotate(Bill)
    assert (bool(missed.document_annotation), len(missed.pages)) == (False, 2)
    with pytest.raises(MistralError, match="totals") as refused:
        annotate(Unsupported)
    assert (refused.value.status_code, buyer.balance()) == (422, "967")


def test_the_command_pays_again_for_a_failure_only_when_told(schema_server, buyer, model, tmp_path):
    (tmp_path / "a.pdf").write_bytes(BILL)
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))

    def run(*more):
        options = {"cwd": tmp_path, "url": schema_server.url, "api_key": buyer.key}
        done = pagemeter("ocr", "a.pdf", "--schema=schema.json", "--out=out", *more, **options)
        return done.returncode, "--reread" in done.stderr, buyer.balance()

    model.will(says("Busy."), TOTAL)
    assert [run(), run()] == [(1, True, "987")] * 2
    assert [run("--reread"), run()] == [(0, False, "967")] * 2
    assert (tmp_path / "out/extracted-2.csv").read_text("utf-8-sig").splitlines() == [
        "file,first_page,last_page,total,numbers,failed_checks",
        "a.pdf,1,2,1360.5,,",
    ]
