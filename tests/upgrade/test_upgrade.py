"""The current code opens each released version's data folder, and its backup."""

import json
import re
import shutil
from dataclasses import replace
from decimal import Decimal

import pytest

from tests.fixtures.searchable import pdfium_text
from tests.support.servers import PAGEMETER, problem
from tests.support.stripe import deliver
from tests.upgrade import samples
from tests.upgrade.release import run
from tests.upgrade.renderings import render_all
from tests.upgrade.seeding import CLIENT_OPTIONS

pytestmark = pytest.mark.slow


def without_new_fields(new, old):
    """An upgrade may add fields to an object, and must keep everything else."""
    if isinstance(new, dict) and isinstance(old, dict):
        if "last_used_at" in old and (new["last_used_at"] or "") > (old["last_used_at"] or ""):
            new = new | {"last_used_at": old["last_used_at"]}  # Looking has used the key again.
        return {name: without_new_fields(new[name], old[name]) for name in old if name in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_new_fields, new, old))
    return new


def requests_to(seed, route):
    found = {k: r for k, r in seed.requests.items() if r.route == route and k != "refunded"}
    assert found
    return found.items()


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_everything_that_was_stored_looks_the_same(seed, upgraded):
    for view, old in seed.snapshot.items():
        assert without_new_fields(upgraded.snapshot[view], old) == old, view


def test_each_result_is_the_same_in_every_format(seed, upgraded, released_renderings):
    renderings = render_all(seed, upgraded.server)
    assert renderings.keys() == released_renderings.keys()
    for variant, old in released_renderings.items():
        assert renderings[variant] == old, variant
    # Each format gave at least one result, unless the release stored nothing that it needs.
    given = {variant[1:] for variant, (status, _) in renderings.items() if status == 200}
    assert seed.is_first_release or given == {variant[1:] for variant in renderings}


def test_each_result_gives_chunks_with_its_words(seed, upgraded):
    acme, fetched = upgraded.client("acme"), 0
    for key, charge_id in seed.settled.items():
        if (result := acme.get(f"/charges/{charge_id}/result")).is_success:
            chunks = acme.get(f"/charges/{charge_id}/chunks").json()["chunks"]
            words = set(re.findall(r"[^\W_]+", " ".join(chunk["text"] for chunk in chunks)))
            for page in result.json()["pages"]:
                body = [b for b in page["blocks"] if b["type"] not in ("header", "footer", "table")]
                markdown = " ".join(block["markdown"] for block in body)
                markdown = markdown if page["blocks"] else page["markdown"]
                assert words >= set(re.findall(r"[^\W_]+", markdown)), key
            fetched += 1
    assert fetched


def test_each_old_charge_and_result_has_an_ocr_line(seed, upgraded):
    acme = upgraded.client("acme")
    receipts = {r["id"]: r for r in acme.get("/charges", params={"limit": 1000}).json()["charges"]}
    for receipt in receipts.values():
        unread = len(receipt["unread_pages"])
        line = {"item": "ocr", "model": None, "pages": receipt["page_count"] - unread}
        line |= {"price_per_page": "6.5", "credits": receipt["credits"], "refunded_pages": unread}
        assert receipt["lines"] == [line]
    results = [acme.get(f"/charges/{charge_id}/result") for charge_id in seed.settled.values()]
    kept = [response.json() for response in results if response.is_success]
    assert kept
    assert all(result["lines"] == receipts[result["id"]]["lines"] for result in kept)


def test_a_revoked_key_stays_revoked(upgraded):
    assert problem(upgraded.client("revoked").get("/balance")) == (401, "unauthorized")


def test_old_keys_are_members_until_the_operator_promotes_one(seed, upgraded):
    acme, admin = upgraded.client("acme"), upgraded.client("admin")
    keys = admin.get("/admin/keys", params={"admin": False}).json()["keys"]
    assert {key["role"] for key in keys} == {"member"}
    assert problem(acme.get("/keys")) == (403, "forbidden")
    admin.patch(f"/admin/keys/{acme.id}", json={"role": "owner"}).raise_for_status()
    assert upgraded.server.key_from(acme).get("/v1/files").json()["data"] == []
    assert acme.get("/v1/files").json()["data"]
    if not seed.is_first_release:  # An old key's limits were set by the operator.
        path = f"/keys/{upgraded.client('limited').id}"
        for raised in ({"budget": "11"}, {"expires_at": None}):
            assert problem(acme.patch(path, json=raised)) == (403, "forbidden")


def test_a_payment_reference_is_not_credited_again(upgraded):
    payment = {"amount": "250", "reference": "invoice-17"}
    response = upgraded.client("admin").post("/admin/accounts/acme/credits", json=payment)
    assert response.status_code == 200


def test_an_account_spends_its_balance_at_its_own_price(upgraded):
    result = upgraded.client("discounted").ocr(samples.digital(2)).json()
    assert (result["credits"], result["balance"]) == ("4.5", "995.5")


@pytest.mark.parametrize("route", ["/ocr", "/v1/ocr"])
def test_idempotency_keys_replay_for_free(seed, upgraded, route):
    acme = upgraded.client("acme")
    ledger = acme.entries()
    for key, request in requests_to(seed, route):
        response, old = request.send(acme, key), seed.answers[key]
        assert response.status_code == 200, (key, response.text)
        # 0.1.0 passed on a provider's links to images that it did not keep, and 0.2.0 removed them.
        if not (seed.is_first_release and key == "remote-mistral"):
            assert without_new_fields(response.json(), old) == old, key
    assert acme.entries() == ledger


def test_a_stored_result_keeps_its_markup_as_text(seed, upgraded):
    acme, expected = upgraded.client("acme"), r"\# 1 \*a\* &lt;b>"
    path = f"/charges/{seed.answers['ocr-markup']['id']}/result"
    assert acme.get(path).json()["pages"][0]["markdown"] == expected
    assert acme.get(path, headers={"Accept": "text/markdown"}).text == f"{expected}\n"
    assert acme.get(path, headers={"Accept": "text/plain"}).text == "# 1 *a* <b>\n"

    document = samples.data_url(seed.requests["ocr-markup"].body)
    body = samples.mistral(document, table_format="html", extract_header=True)
    replay = samples.Sample("/v1/ocr", body).send(acme, "ocr-markup")
    assert replay.headers["Idempotent-Replayed"] == "true"
    assert replay.json()["pages"][0]["markdown"] == expected


@pytest.mark.parametrize("key", ["ocr-pages", "ocr-mode", "ocr-language", "queued-mode-pages"])
def test_an_idempotency_key_still_belongs_to_its_options(seed, upgraded, key):
    response = replace(seed.requests[key], options={}).send(upgraded.client("acme"), key)
    assert problem(response) == (422, "idempotency_key_reused")


def test_the_key_of_a_refunded_request_makes_a_new_attempt(seed, upgraded):
    acme = upgraded.client("acme")
    balance = acme.balance()
    response = seed.requests["refunded"].send(acme, "refunded")
    assert problem(response) == (422, "page_count_mismatch")
    assert response.json()["charge_id"] != seed.answers["refunded"]["charge_id"]
    assert acme.balance() == balance


def test_jobs_finish_with_their_options_and_their_keys_replay(seed, upgraded):
    acme = upgraded.client("acme")
    for key, request in requests_to(seed, "/jobs"):
        submitted = seed.answers[key]
        assert request.send(acme, key).json()["id"] == submitted["id"], key
        job = acme.ended(submitted["id"])
        assert job["state"] == "settled", job
        pages = [(page["number"], page["source"], page["text"]) for page in job["result"]["pages"]]
        if request.pages:
            assert pages == request.pages, key
            assert all(page["text"] in page["markdown"] for page in job["result"]["pages"]), key
        assert Decimal(job["result"]["credits"]) == Decimal("6.5") * len(pages), key
    assert acme.balance() == seed.snapshot["acme", "/balance"]["balance"]


def test_a_half_read_job_gets_one_outline_and_a_whole_pdf(seed, upgraded):
    if seed.is_first_release:
        pytest.skip("0.1.0 had no headings and no searchable PDFs")
    acme = upgraded.client("acme")
    pages = acme.ended(seed.answers["half-read-handbook"]["id"])["result"]["pages"]
    headings = [b["markdown"] for page in pages for b in page["blocks"] if "level" in b]
    assert headings == [
        rf"{'#' if n == 1 else '##'} Boat {n}: \*nets\* &lt;b>" for n in range(1, 8)
    ]
    assert {page["blocks"][0]["type"] for page in pages} == {"header"}

    job = acme.ended(seed.answers["half-read"]["id"])
    assert job["file_name"] == "half-read"
    pdf = acme.get(f"/charges/{job['id']}/pdf").content
    assert pdfium_text(pdf) == [f"Receipt {n}" for n in range(1, 8)]


def test_an_uploaded_file_downloads_by_its_signed_url(seed, upgraded):
    assert upgraded.server.client().get(seed.signed_path).content == seed.upload


def test_the_client_pays_for_nothing_again(seed, upgraded, tmp_path):
    client = upgraded.client("client")

    def read(documents, out):
        options = [f"--out={out}", "--format=json", *CLIENT_OPTIONS]
        run(PAGEMETER, "ocr", documents, *options, url=upgraded.server.url, api_key=client.key)

    texts = shutil.copytree(seed.folder / "texts", tmp_path / "texts")
    read(seed.folder / "documents", texts)
    assert files_in(texts) == files_in(seed.folder / "texts")

    # An empty folder has no record, so this result comes from the server's replay.
    read(seed.folder / "documents/kept.png", tmp_path / "empty")
    old, new = (json.loads((f / "kept.png.json").read_text()) for f in (texts, tmp_path / "empty"))
    assert without_new_fields(new, old) == old
    assert client.movements() == [("charge", "-6.5", None)] * 2


def test_budgets_and_expiring_credits_work_on_an_old_account(upgraded):
    before = upgraded.client("discounted").get("/balance").json()
    admin, path = upgraded.client("admin"), f"/admin/accounts/{before['account']}"
    assert before["expiring"] == []
    trial = {"amount": "3", "category": "promotional", "expires_at": "2900-01-01"}
    admin.post(f"{path}/credits", json=trial).raise_for_status()
    key = admin.post(f"{path}/keys", json={"budget": "5"}).json()
    capped = upgraded.server.client(key["api_key"])

    assert capped.ocr(samples.digital(1)).status_code == 200
    assert problem(capped.ocr(samples.digital(2))) == (402, "key_budget_exceeded")
    after = capped.get("/balance").json()
    assert [part["credits"] for part in after["expiring"]] == ["0.75"]
    assert Decimal(after["balance"]) == Decimal(before["balance"]) + Decimal("0.75")


def test_an_old_account_tops_up_and_is_refunded_in_part(upgraded, stripe):
    client = upgraded.client("acme")
    before, payment = Decimal(client.balance()), stripe.buy(client, "100")
    deliver(client, payment.complete()).raise_for_status()
    deliver(client, payment.refund(25)).raise_for_status()
    assert Decimal(client.balance()) == before + 75


def test_the_audit_passes_once_the_jobs_have_ended(seed, upgraded):
    for key, _ in requests_to(seed, "/jobs"):
        upgraded.client("acme").ended(seed.answers[key]["id"])
    run(PAGEMETER, "audit", **upgraded.server.settings)  # It exits with 1 on any fault.


def test_an_old_account_has_a_statement_and_can_be_erased(seed, upgraded):
    """This is last, because the other tests use the account."""
    admin, acme = upgraded.client("admin"), upgraded.client("acme")
    assert problem(admin.post("/admin/accounts", json={"name": "Acme"})) == (409, "conflict")
    charge_id = seed.answers["ocr-markup"]["id"]
    assert admin.post(f"/admin/charges/{charge_id}/credit").status_code == 201
    statement = acme.get("/statement").json()
    assert statement["closing_balance"] == acme.balance()

    assert admin.delete("/admin/accounts/acme").status_code == 204
    name = admin.get(f"/admin/charges/{charge_id}").json()["account"]
    assert admin.get(f"/admin/accounts/{name}/statement").json() == statement | {"account": name}
    assert upgraded.client("ACME" if seed.is_first_release else "other").balance() == "1000"
    run(PAGEMETER, "audit", **upgraded.server.settings)
