"""`visit` fails a test whose page asks another origin for anything."""

import re

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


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
