"""SmolLM2-135M-Instruct on llama.cpp. `make test-model` runs these, as docs/models.md explains.

It is too small to be right. It tests the protocol, and that what it invents is not delivered.
"""

import json
import os
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from pagemeter.extraction.schemas import prompts
from pagemeter.extraction.schemas.subset import to_fields
from pagemeter.providers.chat.client import ChatClient
from pagemeter.providers.chat.models import ChatModel
from tests.fixtures.digital import digital_pdf, paragraph
from tests.support.chat import LLAMA_CONTEXT_TOKENS, entry, llama_server, models_file
from tests.support.extraction import paid, read, record
from tests.support.postgres import create_database, sql
from tests.support.servers import PAGEMETER, Server

FOLDER = os.environ.get("PAGEMETER_TEST_TEXT_MODEL")
LINES = ["Vendor: Harbour Lane Joinery", "Date: 12 March 2026", "Total: 1,360.50", "Paid in full."]
TRUTH = {"vendor": "Harbour Lane Joinery", "date": "2026-03-12", "total": 1360.5}
SCHEMA = record(
    "iban",
    vendor="string",
    date={"type": "string", "format": "date"},
    total="number",
    iban={"type": "string", "pattern": r"^[A-Z]{2}\d\d"},
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not FOLDER, reason="needs PAGEMETER_TEST_TEXT_MODEL"),
]


@pytest.fixture(scope="module")
def smol(free_tcp_port_factory):
    with llama_server(Path(FOLDER).resolve(), free_tcp_port_factory()) as url:
        yield entry(url, context_tokens=LLAMA_CONTEXT_TOKENS, timeout_seconds=600)


@pytest.fixture(scope="module")
def server(smol, postgres, tmp_path_factory):
    path = models_file(tmp_path_factory.mktemp("models"), smol=smol)
    settings = {"models_file": path, "extraction_model": "smol"}
    with Server(PAGEMETER, database_url=create_database(postgres), **settings) as started:
        yield started


def test_what_is_delivered_is_printed_and_a_required_field_is_not_invented(server, client):
    result = read(client, "/jobs", digital_pdf(paragraph(LINES)), SCHEMA)
    [found] = result["extracted"]
    assert (found["values"]["iban"], found["checks"]) == (None, {"matches_schema": False})
    assert found["values"].items() & TRUTH.items()
    cited = {pointer[1:]: places[0]["text"] for pointer, places in found["citations"].items()}
    assert all(name in cited for name, value in found["values"].items() if value is not None)
    assert all(text in result["pages"][0]["text"] for text in cited.values())
    assert paid(result) == ("10", [("ocr", 1), ("extraction", 1)])
    query = "SELECT outcome, output_tokens FROM model_calls WHERE charge_id::text = $1"
    [call] = sql(server.settings["database_url"], query, result["id"])
    assert (call["outcome"], call["output_tokens"] > 10) == ("accepted", True)


@pytest.mark.anyio
async def test_the_server_enforces_the_shape_of_nested_fields_and_choices(smol):
    schema = record(party=record(name="string"), is_paid="boolean", kind={"enum": ["bill", 2]})
    root, client = to_fields(schema), ChatClient("smol", ChatModel(**smol))
    shape = prompts.answer_schema(root)
    try:
        answer = await client.ask_for_json(prompts.instructions(root), "\n".join(LINES), shape, 400)
    finally:
        await client.aclose()
    Draft202012Validator(shape).validate(json.loads(answer.text))
