import pytest

from pagemeter.documents import Document
from pagemeter.documents.sniff import sniff
from pagemeter.providers import Order
from pagemeter.providers.local import LocalProvider


@pytest.fixture(scope="module")
async def provider():
    provider = LocalProvider(workers=2, page_seconds=120)
    await provider.start()
    yield provider
    await provider.close()


@pytest.fixture
def read(provider):
    async def read(data, count=1, numbers=None, spend=lambda pages: None, provider=provider, **how):
        order = Order(Document(data, sniff(data), count), numbers or range(1, count + 1), **how)
        return await provider.read(order, spend)

    return read
