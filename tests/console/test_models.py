import pytest
from playwright.sync_api import expect

from tests.console.test_console import drop, press
from tests.fixtures.hard_pages import formula_pdf
from tests.support.chat import entry, models_file, says
from tests.support.servers import PAGEMETER, Server
from tests.support.upstream import Upstream

pytestmark = pytest.mark.slow


def test_a_chosen_model_is_priced_and_its_formula_is_marked_and_typeset(visit, dsn, tmp_path):
    with Upstream() as model:
        model.will(says(r"x = \frac{a + b}{c + d}"))
        path = models_file(tmp_path, strong=entry(model.url))
        with Server(PAGEMETER, database_url=dsn, models_file=path) as server:
            page = visit(server, server.account().key)
            drop(page, formula_pdf())
            expect(page.get_by_role("button", name="Read 1 page for 6.5 credits")).to_be_visible()
            page.get_by_label("Model for hard pages").select_option("strong")
            press(page, "Read 1 page for at most 26.5 credits")
            text = page.get_by_role("region", name="Text")
            expect(text).to_contain_text("Marked blocks read by strong")
            expect(text.locator("[data-source=model] math mfrac")).to_have_text("a+bc+d")
