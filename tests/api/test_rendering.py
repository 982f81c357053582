"""Every format is rendered from the stored tree, whole if it is short and otherwise streamed."""

import json
from types import SimpleNamespace
from uuid import uuid4

import psutil
import pytest

from pagemeter.api.reading.rendering import WHOLE_PAGES_MAX
from pagemeter.api.reading.results import result_response
from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import pack_document, pack_page
from pagemeter.db.scope import Scope
from pagemeter.storage.pages import GROUP_PAGES_MAX
from pagemeter.storage.results import StoredResult
from tests.fixtures.digital import ledger
from tests.fixtures.pdf import build_pdf
from tests.support.long_results import OPTIONS, download, fetches
from tests.support.postgres import create_database
from tests.support.scripted import scripted
from tests.support.servers import PAGEMETER, Server, eventually
from tests.support.usage import peak_bytes, reset_peak


@pytest.mark.parametrize("count", [WHOLE_PAGES_MAX, 2 * GROUP_PAGES_MAX + 3])
def test_each_format_has_every_page_once(client, count):
    # A whole group of blank pages gives no Markdown, and must give no separator either.
    blank = [1, *range(GROUP_PAGES_MAX + 1, 2 * GROUP_PAGES_MAX + 1)]
    texts = ["" if n in blank else f"page {n}" for n in range(1, count + 1)]
    first = client.ocr(scripted(build_pdf(count), blank=blank))
    assert ("content-length" in first.headers) == (count == WHOLE_PAGES_MAX)
    assert [page["text"] for page in first.json()["pages"]] == texts

    def fetch(media_type):
        return client.get(f"/charges/{first.json()['id']}/result", headers={"Accept": media_type})

    assert fetch("application/json").content == first.content
    assert fetch("text/plain").text == "\f".join(f"{text}\n" for text in texts)
    assert fetch("text/markdown").text == "\n".join(f"{text}\n" for text in texts if text)
    ids = [block["id"] for page in first.json()["pages"] for block in page["blocks"]]
    assert len(set(ids)) == len(ids) == sum(map(bool, texts))


@pytest.mark.anyio
async def test_a_short_result_that_was_just_settled_is_rendered_without_the_database():
    root = pack_document(tree.Document("pdf", 1, 6500, 0, 0))
    stored = StoredResult(uuid4(), root, [], pages=[pack_page(tree.Page(1, "ocr", given_text="a"))])
    delivery = await result_response(SimpleNamespace(), Scope(1), stored, "application/json")
    assert json.loads(delivery.response.body)["pages"][0]["text"] == "a"


@pytest.mark.slow
def test_a_long_job_is_stored_and_fetched_in_little_memory(postgres):
    """Held whole, these pages would take over 100 MB. benchmarks/long_result.py has 1,000."""
    with Server(PAGEMETER, workers=2, database_url=create_database(postgres)) as server:
        client, process = server.account(), psutil.Process(server.process.pid)
        client.ocr(ledger(1)).raise_for_status()
        reset_peak(process)
        idle_bytes, job_id = peak_bytes(process), client.submit(ledger(40), **OPTIONS)
        eventually(lambda: client.get(f"/charges/{job_id}").json()["closed_at"], seconds=180)
        sizes = {name: download(client, *fetch) for name, fetch in fetches(job_id).items()}
        assert sizes["Azure, text"] > 15_000_000
        assert peak_bytes(process) - idle_bytes < 40_000_000
        result = client.get(fetches(job_id)["Azure, markdown"][0]).json()["analyzeResult"]

    # The offsets run on from group to group, and from the server's process into a worker.
    def spelt(span):
        return result["content"][span["offset"] : span["offset"] + span["length"]]

    words = [word for page in result["pages"] for word in page["words"]]
    assert [spelt(word["span"]) for word in words] == [word["content"] for word in words]
    cells = [cell for table in result["tables"] for cell in table["cells"]]
    assert len(cells) == 40 * 70 * 9
    for cell in cells:
        paragraph = result["paragraphs"][int(cell["elements"][0].rpartition("/")[2])]
        assert paragraph["spans"] == cell["spans"]
