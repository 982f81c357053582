"""granite-docling on llama.cpp. `make test-model` runs these, as docs/models.md explains."""

import os
from pathlib import Path

import pytest
from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import FORMULA, ILLEGIBLE
from pagemeter.datamodel.tree import Word
from pagemeter.pipeline.reread import checks
from pagemeter.pipeline.reread.cutting import cut_crops
from pagemeter.pipeline.reread.regions import Region
from pagemeter.providers.chat.client import ChatClient
from pagemeter.providers.chat.models import ChatModel
from tests.fixtures.hard_pages import formula_pdf
from tests.fixtures.scans import ITEMS, encode, invoice, text_image
from tests.support.chat import entry, llama_server, models_file
from tests.support.servers import PAGEMETER, Server

FOLDER = os.environ.get("PAGEMETER_TEST_MODEL")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.anyio,
    pytest.mark.skipif(not FOLDER, reason="needs PAGEMETER_TEST_MODEL"),
]


@pytest.fixture(scope="module")
def granite(free_tcp_port_factory):
    folder = Path(FOLDER).resolve()
    options = "--mmproj", folder / "mmproj.gguf", "--special"
    with llama_server(folder, free_tcp_port_factory(), *options) as url:
        yield entry(url, profile="granite-docling", timeout_seconds=600)


@pytest.fixture
async def ask(granite):
    client = ChatClient("granite", ChatModel(**granite))
    yield client.ask
    await client.aclose()


def region(task, *boxes):
    text = FORMULA if task == "formula" else ILLEGIBLE
    return Region(task, [[Word(text, tuple(box.bounds), 0, box)] for box in boxes])


def crop_of(image, region):
    return cut_crops(Document(encode(image), Format.PNG, 1), 1, [region]).get(0)


def test_a_formula_comes_back_as_latex(granite, dsn, tmp_path):
    path = models_file(tmp_path, granite=granite)
    with Server(PAGEMETER, database_url=dsn, models_file=path) as server:
        client = server.account()
        result = client.ended(client.submit(formula_pdf(), model="granite"), 900)["result"]
    [formula] = [block for block in result["pages"][0]["blocks"] if block["type"] == "formula"]
    assert formula["markdown"].replace(" ", "") == r"$$x=\frac{a+b}{c+d}\tag{3}$$"
    assert result["credits"] == "26.5"


async def test_a_line_of_text_is_accepted(ask):
    line = region("text", RotatedBox(220, 52, 390, 40, 0))
    crop = crop_of(text_image("Left 12 boxes at the back"), line)
    answer = await ask("text", crop.pictures[0].png, crop.tokens_max)
    assert checks.check(line, crop.marks, answer).text == "Left 12 boxes at the back"


async def test_a_blank_is_never_sent_and_its_answer_would_be_rejected(ask):
    blank, formula = (
        Image.new("L", (300, 80), "white"),
        region("formula", RotatedBox(150, 40, 280, 60, 0)),
    )
    assert crop_of(blank, formula) is None
    answer = await ask("formula", encode(blank), 60)
    assert answer.text.strip()
    with pytest.raises(checks.Rejected):
        checks.check(formula, 0, answer)


async def test_what_it_makes_of_a_table_that_was_taken_for_a_formula_is_rejected(ask):
    table = region("formula", RotatedBox(620, 735, 1010, 64 * len(ITEMS), 0))
    crop = crop_of(invoice(), table)

    async def read_twice():
        answers = (await ask("formula", each.png, 250) for each in crop.pictures)
        checks.check_agreement(*[checks.check(table, crop.marks, each) async for each in answers])

    with pytest.raises(checks.Rejected):
        await read_twice()
