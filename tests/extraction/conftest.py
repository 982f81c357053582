import pytest

from pagemeter.extraction.invoices import extract_invoices
from tests.fixtures.digital import digital_pdf


@pytest.fixture
def pages_of(read_packed):
    async def pages_of(data, count=1):
        return [page.unpack() for page in await read_packed(data, count, include=["words"])]

    return pages_of


@pytest.fixture
def extract(pages_of):
    async def extract(*contents, kind="invoice", attachments=()):
        pages = await pages_of(digital_pdf(*contents), len(contents))
        return extract_invoices(iter(pages), kind, attachments)

    return extract
