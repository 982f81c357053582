from concurrent.futures import ThreadPoolExecutor

import hypothesis
import pytest

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.db import open_database
from pagemeter.db.embedded import EmbeddedServer
from pagemeter.documents.sniff import sniff
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.providers import OcrRequest
from pagemeter.providers.local import LocalProvider
from pagemeter.settings import Settings
from tests.support.postgres import create_database, make_fast
from tests.support.rendering import render
from tests.support.servers import PAGEMETER, Server
from tests.support.vocabulary import cache_vocabulary

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.register_profile("long", max_examples=20_000, deadline=None, derandomize=False)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _vocabulary(tmp_path_factory):
    cache_vocabulary(tmp_path_factory.mktemp("tiktoken"))


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with EmbeddedServer(tmp_path_factory.mktemp("postgres")).joined() as server:
        make_fast(server)
        yield server


@pytest.fixture
def dsn(postgres):
    """An empty database of the test's own."""
    return create_database(postgres)


@pytest.fixture
async def database(dsn):
    """A migrated database of the test's own."""
    async with open_database(Settings(database_url=dsn)) as opened:
        yield opened


@pytest.fixture(scope="session")
def server(postgres):
    """A server with default settings and the scripted provider."""
    with Server(database_url=create_database(postgres)) as started:
        yield started


@pytest.fixture(scope="session")
def short_lease_server(postgres):
    """The same with short leases, so that expiries can be waited for."""
    with Server(database_url=create_database(postgres), lease_seconds=1.5) as started:
        yield started


@pytest.fixture(scope="session")
def real_server(postgres):
    """A server with real OCR."""
    with Server(PAGEMETER, workers=2, database_url=create_database(postgres)) as started:
        yield started


@pytest.fixture
def client(server):
    """A new account with 1,000 credits."""
    return server.account()


@pytest.fixture
def threads():
    with ThreadPoolExecutor(64) as pool:
        yield pool


@pytest.fixture
def gate(tmp_path, threads):
    """A scripted read waits for this file. It opens at the latest when the test ends."""
    yield tmp_path / "gate"
    (tmp_path / "gate").touch()


@pytest.fixture(scope="session")
async def provider():
    provider = LocalProvider(workers=2, page_seconds=120, languages=Languages.installed())
    await provider.start()
    yield provider
    await provider.close()


@pytest.fixture
def read_packed(provider):
    async def read(
        data, count=1, numbers=None, on_inference=lambda pages: None, provider=provider, **how
    ):
        request = OcrRequest(
            Document(data, sniff(data), count), numbers or range(1, count + 1), OcrOptions(**how)
        )
        return await provider.read(request, on_inference)

    return read


@pytest.fixture
def read(read_packed):
    """The pages as the API gives them."""

    async def read(*arguments, **options):
        return render(await read_packed(*arguments, **options))

    return read
