"""The searchable PDF by every route: its charge, its storage and its limits."""

import io
import random
import subprocess

import pikepdf
import pytest
from PIL import Image

from tests.fixtures.digital import report
from tests.fixtures.scans import encode, scanned_pdf, text_image, tiff
from tests.fixtures.searchable import pdfium_render, pdfium_text
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import (
    DETECT_RETRIES,
    PAGEMETER,
    Server,
    environment,
    eventually,
    pagemeter,
    problem,
)

pytestmark = pytest.mark.slow

PDF = {"Accept": "application/pdf"}
NAMES = ["Alder", "Birch", "Cedar", "Maple", "Olive", "Rowan", "Willow"]
FRAMES = [text_image(f"{name} wood", size=(320, 100)) for name in NAMES]
SCAN = scanned_pdf([frame.copy() for frame in FRAMES[:3]])


def stored(server, charge_id):
    query = f"SELECT count(*) FROM artifacts WHERE charge_id = '{charge_id}'"
    return sql(server.settings["database_url"], query)[0][0]


def test_accept_gives_the_selected_pages_with_their_text(real_server):
    client = real_server.account()
    answer = client.ocr(SCAN, PDF, pages="1,3")
    assert answer.headers["content-type"] == "application/pdf"
    assert pdfium_text(answer.content) == ["Alder wood", "Cedar wood"]
    assert pdfium_render(answer.content) == pdfium_render(SCAN)[::2]
    charge = f"/charges/{answer.headers['pagemeter-charge-id']}"
    assert client.get(f"{charge}/pdf").content == answer.content
    assert client.get(f"{charge}/result", headers=PDF).content == answer.content
    assert client.movements() == [("charge", "-13", None)]


def test_a_job_gathers_its_batches_and_its_result_is_as_without_a_pdf(real_server):
    client, document = real_server.account(), tiff(FRAMES)
    job = client.ended(client.submit(document, include="pdf"))
    answer = client.get(f"/charges/{job['id']}/pdf")
    assert pdfium_text(answer.content) == [f"{name} wood" for name in NAMES]
    assert job["result"]["pages"][:1] == client.ocr(document, pages="1").json()["pages"]
    assert "overlay" not in client.get("/openapi.json").text


def test_digital_text_is_not_doubled_in_either_mode(real_server):
    client, document = real_server.account(), report(1)
    assert client.ocr(document, PDF).content == document
    assert pdfium_text(client.ocr(document, PDF, mode="ocr").content) == pdfium_text(document)


def test_a_searchable_pdf_can_be_read_again_and_has_its_text_once(real_server):
    client = real_server.account()
    again = client.ocr(client.ocr(SCAN, PDF, pages="2").content, PDF).content
    assert pdfium_text(again) == ["Birch wood"]


def test_a_replay_gives_the_same_file_and_names_the_unread_page(client):
    document, key = scripted(SCAN, unread=[2]), {"Idempotency-Key": "k"}
    first = client.ocr(document, key | PDF)
    again = client.ocr(document, key | PDF)
    fetched = client.get(f"/charges/{first.headers['pagemeter-charge-id']}/pdf")
    assert first.content == again.content == fetched.content
    assert {a.headers["pagemeter-unread-pages"] for a in (first, again, fetched)} == {"2"}
    assert again.headers["idempotent-replayed"] == "true"
    assert pdfium_render(first.content) == pdfium_render(SCAN)
    assert client.ocr(document, key, include="pdf").json()["credits"] == "13"
    assert problem(client.ocr(document, key)) == (422, "idempotency_key_reused")
    assert client.movements() == [("charge", "-19.5", None), ("refund", "6.5", "unread_pages")]


def test_a_large_pdf_is_streamed_whole(client):
    noise = Image.frombytes("L", (700, 700), random.Random(0).randbytes(490_000))
    answer = client.ocr(encode(noise), PDF)
    assert int(answer.headers["content-length"]) == len(answer.content) > 490_000
    with pikepdf.open(io.BytesIO(answer.content)) as pdf:
        image = pikepdf.PdfImage(pdf.pages[0].Resources.XObject.Scan).as_pil_image()
        assert image.tobytes() == noise.tobytes()


def test_only_its_owner_gets_a_pdf_and_only_if_it_was_asked_for(server, client):
    without, charge_id = (client.ocr(SCAN, include=x).json()["id"] for x in ("words", "pdf"))
    assert problem(client.get(f"/charges/{without}/pdf")) == (404, "not_found")
    assert problem(client.get(f"/charges/{without}/result", headers=PDF)) == (406, "not_acceptable")
    either = {"Accept": "application/pdf, application/json;q=0.5"}
    assert client.get(f"/charges/{without}/result", headers=either).json()["id"] == without
    other = server.account()
    assert problem(other.get(f"/charges/{charge_id}/result", headers=PDF)) == (404, "not_found")
    assert problem(other.get(f"/charges/{charge_id}/pdf")) == (404, "not_found")


def test_a_pdf_is_deleted_with_its_result(server, client):
    charge_id = client.ocr(SCAN, include="pdf").json()["id"]
    assert stored(server, charge_id) == 1
    client.delete(f"/charges/{charge_id}/result")
    assert problem(client.get(f"/charges/{charge_id}/pdf")) == (410, "result_gone")
    assert stored(server, charge_id) == 0


def test_a_pdf_expires_with_its_result(postgres):
    short = {"result_hours": 1e-6, "lease_seconds": 1}
    with Server(database_url=create_database(postgres), **short) as server:
        client = server.account()
        charge_id = client.ocr(SCAN, include="pdf").json()["id"]
        eventually(lambda: stored(server, charge_id) == 0)
        assert problem(client.get(f"/charges/{charge_id}/pdf")) == (410, "result_gone")


def test_a_pdf_that_cannot_be_written_is_refunded(server, client):
    # The scripted provider decodes nothing, so the writer is the first to meet the damage.
    frames = tiff(FRAMES[:1], compression="tiff_lzw")
    damaged = frames[:8] + b"\xff" * 200 + frames[208:]
    answer = client.ocr(damaged, PDF)
    assert (*problem(answer), answer.json()["refunded"]) == (422, "unreadable_document", True)
    job = client.ended(client.submit(damaged, include="pdf"))
    assert (job["state"], job["reason"]) == ("refunded", "unreadable_document")
    assert (client.balance(), stored(server, job["id"])) == ("1000", 0)


def test_a_full_quota_refuses_for_free_but_lets_a_replay_through(postgres, gate):
    settings = {"database_url": create_database(postgres), "max_stored_pdf_bytes": len(SCAN) + 999}
    with Server(**settings, **DETECT_RETRIES) as server:
        client, other = server.account(), server.account()
        charge_id = client.ocr(SCAN, include="pdf").json()["id"]
        assert problem(client.ocr(SCAN, PDF, mode="ocr")) == (413, "storage_full")
        assert client.ocr(SCAN, PDF).headers["idempotent-replayed"] == "true"
        assert client.movements() == [("charge", "-19.5", None)]
        client.delete(f"/charges/{charge_id}/result")
        assert client.ocr(SCAN, PDF, mode="ocr").is_success

        other.submit(scripted(SCAN, gate=gate), include="pdf,words")
        assert problem(other.ocr(SCAN, PDF)) == (413, "storage_full")
        gate.touch()
    assert pagemeter("audit", database_url=settings["database_url"]).returncode == 0


def test_a_remote_provider_refuses_before_the_charge(postgres, server):
    remote = {"provider": "mistral", "provider_url": server.url}
    with Server(PAGEMETER, database_url=create_database(postgres), **remote) as reseller:
        client = reseller.account()
        assert problem(client.ocr(SCAN, PDF)) == (406, "not_acceptable")
        for path in ("/ocr", "/jobs", "/quote"):
            answer = client.post(path, content=SCAN, params={"include": "pdf"})
            assert problem(answer) == (400, "invalid_request")
        assert client.get("/models").json()["extraction"]["takes_schemas"] is False
        assert client.movements() == []


def test_the_command_writes_pdfs_beside_their_sources_and_pays_once(real_server, tmp_path):
    client = real_server.account()
    settings = {"url": real_server.url, "api_key": client.key}
    (tmp_path / "a.pdf").write_bytes(SCAN)
    (tmp_path / "b.png").write_bytes(encode(FRAMES[3]))
    refused = pagemeter("ocr", ".", "--format=pdf", cwd=tmp_path, **settings)
    assert (refused.returncode, "--out" in refused.stderr, client.movements()) == (2, True, [])

    for _ in range(2):
        done = pagemeter("ocr", ".", "--format=pdf", "--out=.", cwd=tmp_path, **settings)
        assert done.returncode == 0, done.stderr
    assert {path.name for path in tmp_path.glob("*.pdf")} == {"a.pdf", "a.pdf.pdf", "b.png.pdf"}
    written = (tmp_path / "b.png.pdf").read_bytes()
    assert pdfium_text(written) == ["Maple wood"]

    command = [*PAGEMETER, "ocr", tmp_path / "b.png", "--format=pdf"]
    piped = subprocess.run(command, env=environment(**settings), capture_output=True)
    assert (piped.stdout, client.balance()) == (written, "974")
