"""Schemathesis sends what the OpenAPI document allows, and what it forbids."""

import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import schemathesis
from jsonschema import Draft202012Validator

from pagemeter.api.app import ENDPOINTS
from pagemeter.api.openapi.document import describe
from pagemeter.api.openapi.errors import ADVICE
from pagemeter.errors import Code
from pagemeter.settings import Settings
from pagemeter.webhooks.sender import EventType
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import Server

CHECKS = "not_a_server_error," + ",".join(
    f"{part}_conformance" for part in ("status_code", "content_type", "response_schema")
)


@pytest.fixture
def target(dsn):
    with Server(database_url=dsn) as server:
        yield server


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["account", "admin"])
def test_schemathesis_finds_no_fault(target, tmp_path, kind):
    account = target.account(10**6)
    account.ended(account.submit(build_pdf(2)))
    account.post("/v1/files", files={"file": build_pdf(2)})
    key, choose = (target.admin().key, "include") if kind == "admin" else (account.key, "exclude")
    run = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{target.url}/openapi.json"),
            *(f"--header=Authorization: Bearer {key}", f"--{choose}-tag=Admin"),
            # From that list, a run would learn to revoke the key that it uses.
            *(f"--checks={CHECKS}", "--exclude-operation-id=list_keys", "--seed=1"),
            "--exclude-operation-id=rotate_own_key",
            "--exclude-operation-id=revoke_own_key",
            "--exclude-operation-id=send_test_event",  # It would call a URL that the run made up.
            *("--max-examples=25", "--generation-database=none", "--no-color"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-8000:]
    assert target.events(event="request", status=400)
    assert not target.events(event="request", status=500)


def test_the_document_names_what_the_routes_really_take(server):
    paths = server.client().get("/openapi.json").json()["paths"]
    ocr = paths["/ocr"]["post"]
    names = {parameter["name"] for parameter in ocr["parameters"]}
    assert names == {
        "pages",
        "mode",
        "model",
        "extract",
        "language",
        "include",
        "page_markers",
        "accept",
        "Max-Credits",
        "Idempotency-Key",
        "Pagemeter-Tag",
        "Pagemeter-File-Name",
        "Pagemeter-Password",
    }
    assert ocr["security"] == [{"accountKey": []}]
    assert paths["/metrics"]["get"]["security"] == [{"adminKey": []}]
    assert "202" in paths["/jobs"]["post"]["responses"]


@pytest.fixture(scope="module")
def document():
    return describe(ENDPOINTS, Settings(max_document_bytes=20 * 1024**2, max_pages=1234))


def objects(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from objects(child)


def test_every_example_and_default_fits_its_schema(document):
    validator, samples = Draft202012Validator(document), []
    for each in objects(document):
        if isinstance(each.get("examples"), list):
            samples += [(each, example) for example in each["examples"]]
        elif "examples" in each:
            samples += [(each["schema"], example["value"]) for example in each["examples"].values()]
        if "example" in each:
            samples.append((each["schema"], each["example"]))
        if "type" in each and each.get("default") is not None:
            samples.append((each, each["default"]))
    assert len(samples) > 300
    for schema, sample in samples:
        validator.evolve(schema=schema).validate(sample)


@pytest.mark.slow
def test_the_document_is_valid_openapi(document):
    schemathesis.openapi.from_dict(document).validate()


def test_an_amounts_default_is_in_credits(document):
    fields = document["components"]["schemas"]["NewAccount"]["properties"]
    assert fields["low_balance"]["default"] == "100"


def test_the_limits_are_the_servers_own(document):
    introduction = document["info"]["description"]
    assert "| A document | 20 MiB |\n| Pages in a request | 1,234 |" in introduction
    assert "${" not in introduction


def test_every_code_event_group_and_header_is_explained(document):
    assert ADVICE.keys() == set(Code)
    assert document["webhooks"].keys() == set(get_args(EventType))
    assert {endpoint.tag for endpoint in ENDPOINTS} <= {tag["name"] for tag in document["tags"]}
    headers = {name for endpoint in ENDPOINTS for name in endpoint.spec.get("headers", ())}
    assert headers <= document["components"]["headers"].keys()


@pytest.mark.parametrize("path", ["/ocr", "/jobs", "/quote", "/v1/files"])
def test_real_answers_have_the_documented_statuses_codes_and_headers(document, client, path):
    responses = document["paths"][path]["post"]["responses"]
    known, pdf = document["components"]["headers"], build_pdf(3)
    for data, headers in [
        (scripted(pdf, unread=[2]), {"Idempotency-Key": "one"}),
        (scripted(pdf, unread=[2]), {"Idempotency-Key": "one"}),
        (pdf, {"Idempotency-Key": "one"}),
        (pdf, {"Authorization": "Bearer wrong"}),
        (pdf, {"Max-Credits": "1"}),
        (pdf, {"Accept": "image/png"}),
        (b"", {}),
        (b"words", {}),
        (pdf[:200], {}),
        (build_pdf(3, count=2), {}),
        (scripted(pdf, illegible=[1, 2, 3]), {}),
        (scripted(pdf, numbers=[1]), {}),
        (scripted(pdf, fail="provider_timeout"), {}),
    ]:
        answer = client.post(path, files={"file": data}, headers=headers)
        documented = responses[str(answer.status_code)]
        assert {name for name in known if name in answer.headers} <= documented["headers"].keys()
        if answer.is_error:
            assert f"`{answer.json()['code']}`" in documented["description"]
