"""`visit` fails a test whose page asks another origin for anything."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.fixtures.pdf import build_pdf
from tests.support.servers import environment

pytestmark = pytest.mark.slow

TWO_PAGES = build_pdf(2)
PROGRAMS = {"curl": "curl", "Node": "node"}
INTERPRETERS = {
    "curl": ["sh", "-c"],
    "Python": [sys.executable, "-c"],
    "Node": ["node", "--input-type=module", "--eval"],
}


def test_the_reference_explains_a_route_on_a_phone(visit, server):
    phone = {"viewport": {"width": 390, "height": 800}, "color_scheme": "dark"}
    page = visit(server, path="/docs#tag/reading/POST/ocr", **phone)
    expect(page.get_by_text("The balance is below the price.").first).to_be_attached()
    expect(page.get_by_role("cell", name="50 MiB")).to_be_attached()
    expect(page.locator("body")).to_have_class(re.compile("dark-mode"))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_request_goes_straight_to_the_server(visit, server):
    page = visit(server, path="/docs#tag/probes/GET/healthz")
    page.get_by_role("button", name=re.compile("Test Request.*healthz")).click()
    with page.expect_response(f"{server.url}/healthz") as sent:
        page.get_by_role("button", name=re.compile("^Send")).first.click()
    assert sent.value.json() == {"status": "ok"}


def test_only_the_reference_has_the_looser_policy(client):
    console, reference = (client.get(p).headers["Content-Security-Policy"] for p in ("/", "/docs"))
    assert "require-trusted-types-for 'script'" in console
    assert "unsafe" not in console
    assert "default-src 'none'; script-src 'self';" in reference
    assert "connect-src 'self';" in reference


def test_the_viewer_is_compressed_for_clients_that_accept_it(client):
    plain, packed = (
        client.get("/console/scalar.js", headers={"Accept-Encoding": encoding})
        for encoding in ("identity", "gzip")
    )
    assert packed.content == plain.content
    assert packed.num_bytes_downloaded < plain.num_bytes_downloaded / 2


def test_the_default_request_reads_two_pages_and_can_ask_for_markdown(visit, server, client):
    page = visit(server, path="/docs#tag/reading/POST/ocr")
    page.get_by_role("button", name=re.compile("Test Request.*post .ocr")).click()
    dialog = page.get_by_role("dialog", name="API Client")
    dialog.get_by_label("Bearer Token").fill(client.key)
    with page.expect_file_chooser() as chooser:
        dialog.get_by_role("button", name="Select File").click()
    chooser.value.set_files({"name": "a.pdf", "mimeType": "application/pdf", "buffer": TWO_PAGES})

    def send():
        with page.expect_response(re.compile(r"/ocr\b")) as sent:
            dialog.get_by_role("button", name=re.compile("^Send post")).click()
        return sent.value.status, sent.value.headers["content-type"].partition(";")[0]

    assert (send(), client.balance()) == ((200, "application/json"), "987")
    dialog.get_by_role("button", name="application/json", exact=True).click()
    page.get_by_role("menuitem", name="text/markdown").click()
    assert send() == (200, "text/markdown")


def test_only_our_own_samples_are_offered(visit, server):
    page = visit(server, path="/docs#tag/reading/POST/ocr")
    section = page.get_by_role("region", name="Read", exact=True)
    expect(section).to_contain_text("--data-binary @scan.pdf")
    section.get_by_role("button", name="curl").click()
    expect(page.get_by_role("option")).to_have_text(["curl", "Python", "Node"])


@pytest.mark.parametrize("language", INTERPRETERS)
def test_the_samples_run(server, client, tmp_path, language):
    if not shutil.which(PROGRAMS.get(language, sys.executable)):
        pytest.skip(f"{language} is not on the PATH")
    (tmp_path / "scan.pdf").write_bytes(TWO_PAGES)
    paths = client.get("/openapi.json").json()["paths"]

    def run(method, path, accept="application/json", key=client.key, **variables):
        samples = paths[path][method]["x-codeSamples"]
        [source] = [sample["source"] for sample in samples if sample["label"] == language]
        source = re.sub(r"(Accept\W+)application/json", rf"\1{accept}", source)
        env = environment(url=server.url, api_key=key) | {"no_proxy": "*"} | variables
        command = [*INTERPRETERS[language], source]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True, timeout=60)

    result = json.loads(run("post", "/ocr"))
    markdown = client.get(f"/charges/{result['id']}/result", headers={"Accept": "text/markdown"})
    assert (result["page_count"], client.balance()) == (2, "987")
    assert run("post", "/ocr", "text/markdown").strip() == markdown.text.strip()
    assert json.loads(run("post", "/jobs"))["page_count"] == 2
    assert json.loads(run("post", "/v1/files"))["bytes"] == len(TWO_PAGES)

    charge_id = client.ocr(TWO_PAGES, include="pdf").json()["id"]
    run("get", "/charges/{id}/pdf", ID=charge_id)
    assert (tmp_path / "result.pdf").read_bytes() == client.get(f"/charges/{charge_id}/pdf").content

    admin = server.admin().key
    entry = run("post", "/admin/accounts/{name}/credits", key=admin, NAME=client.name)
    assert json.loads(entry)["amount"] == "1000"
    assert charge_id in run("get", "/admin/charges", key=admin, ID=charge_id)
