"""An error names a field as its form does."""

import pytest
from playwright.sync_api import expect

from tests.console.test_console import drop, press
from tests.fixtures.pdf import build_pdf

pytestmark = pytest.mark.slow


def test_in_the_options_of_a_read(visit, server, client):
    page = visit(server, client.key)
    drop(page, build_pdf(1))
    page.get_by_label("Pages", exact=True).fill("7")
    page.keyboard.press("Tab")
    expect(page.get_by_role("alert")).to_contain_text("Pages: ")


def test_in_an_admins_forms(visit, server, client):
    page = visit(server, server.admin().key)
    page.get_by_role("searchbox").first.fill(client.name)
    page.get_by_role("link", name=client.name).first.click()
    page.get_by_label("Amount").fill("5")
    page.get_by_label("Last day, if they expire").fill("2001-01-01")
    press(page, "Add credits")
    expect(page.get_by_role("alert")).to_have_text("Last day, if they expire: that time has passed")
    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Price of a page").fill("2000000")
    press(page, "Save terms")
    expect(page.get_by_role("alert")).to_contain_text("Price of a page: a page costs at most")


def test_a_field_with_no_control_is_put_in_words(visit, server):
    messages = {
        "model_price_per_page: too high": "Model price per page: too high",
        "Pagemeter-File-Name: too long": "File name: too long",
        "Choose fewer with `pages`.": "Choose fewer with “Pages”.",
        "schema: `oneOf` and `not` are refused": "Schema: `oneOf` and `not` are refused",
    }
    script = """async (messages) => {
        const { withLabels } = await import("/console/labels.js");
        return messages.map((message) => withLabels(message));
    }"""
    assert visit(server).evaluate(script, list(messages)) == list(messages.values())
