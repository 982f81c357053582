"""The URLs that hosted databases hand out, over real TLS and through a real PgBouncer."""

import secrets

import pytest
from sqlalchemy import exc, text

from pagemeter.db.startup import connect_database
from pagemeter.errors import SetupError
from pagemeter.settings import Settings
from tests.fixtures.pdf import build_pdf
from tests.support import hosted
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import Server, pagemeter

pytestmark = [
    pytest.mark.slow,
    pytest.mark.anyio,
    pytest.mark.skipif(not (hosted.POSTGRES and hosted.PGBOUNCER), reason="needs both packages"),
]
SECRET = "the-merger-closes-on-friday"


@pytest.fixture(scope="module")
def tls():
    with hosted.tls_postgres() as server:
        yield server


@pytest.fixture
def name(tls):
    name = f"test_{secrets.token_hex(6)}"
    sql(tls.url(), f"CREATE DATABASE {name}")
    return name


async def scalar(url, query="SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"):
    async with connect_database(Settings(database_url=url)) as database, database.connect() as db:
        return await db.scalar(text(query))


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require",  # Neon
        "sslmode=require&supa=base-pooler.x",  # Supabase
        "sslmode=verify-full&sslrootcert={certificate}",  # RDS
        "sslmode=require&connect_timeout=30&gssencmode=disable",  # Azure
        "ssl=true&keepalives=1&keepalives_idle=30&options=-c%20search_path%3Dpublic",
        "sslrootcert=system",
    ],
)
async def test_a_hosted_url_connects_with_tls(tls, query, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.certificate))
    assert await scalar(f"{tls.url()}?{query.format(certificate=tls.certificate)}") is True


@pytest.mark.parametrize("query", ["sslmode=require&channel_binding=require", "sslrootcert=system"])
async def test_a_demand_for_the_servers_identity_is_enforced(tls, query, monkeypatch):
    with pytest.raises(SetupError, match=r"self.signed certificate"):
        await scalar(f"{tls.url()}?{query}")
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.certificate))
    with pytest.raises(SetupError, match="mismatch"):
        await scalar(f"{tls.url(host='127.0.0.1')}?{query}")


@pytest.mark.parametrize(
    "query",
    [
        "gssencmode=require",
        "require_auth=scram-sha-256",
        "channel_binding=required",
        "channel_binding=require&sslmode=disable",
        "connect_timeout=soon",
    ],
)
async def test_an_option_that_cannot_be_honoured_is_refused_by_name(tls, query):
    with pytest.raises(SetupError, match=f"`{query.partition('=')[0]}`"):
        await scalar(f"{tls.url()}?{query}")


async def test_a_pooled_session_reads_committed_whatever_the_default(tls, name):
    sql(tls.url(), f"ALTER DATABASE {name} SET default_transaction_isolation = serializable")
    with hosted.pgbouncer(tls, "session") as port:
        found = await scalar(tls.url(name, port=port), "SHOW transaction_isolation")
    assert found == "read committed"


def test_reads_and_jobs_work_through_pgbouncer(tls, name):
    with hosted.pgbouncer(tls, "session") as port:
        url = f"{tls.url(name, port=port)}?connect_timeout=10&keepalives=1"
        with Server(database_url=url) as server:
            client = server.account()
            assert client.ocr(build_pdf(2)).status_code == 200
            assert client.ended(client.submit(build_pdf(7)))["state"] == "settled"
            assert not server.events(level="warning")
        assert pagemeter("audit", database_url=url).returncode == 0


def test_transaction_pooling_is_refused_at_the_start(tls, name):
    with hosted.pgbouncer(tls, "transaction") as port:
        assert "session mode" in pagemeter("migrate", database_url=tls.url(name, port=port)).stderr


async def test_a_privileged_role_hides_rows_and_parameters_from_a_verbose_log(tls, name):
    sql(tls.url(), f"ALTER DATABASE {name} SET log_statement = 'all'")
    sql(tls.url(name), "CREATE TABLE pages (body text CHECK (body = ''))")
    async with connect_database(Settings(database_url=tls.url(name))) as database:
        with pytest.raises(exc.IntegrityError):
            async with database.connect() as db:
                await db.execute(text("INSERT INTO pages VALUES (:body)"), {"body": SECRET})
    assert "violates check constraint" in tls.log.read_text()
    assert SECRET not in tls.log.read_text()


def test_the_default_log_quotes_no_document_when_an_ordinary_roles_writes_fail(tls, name):
    sql(tls.url(), f"CREATE ROLE {name} LOGIN PASSWORD '{hosted.PASSWORD}'")
    sql(tls.url(), f"ALTER DATABASE {name} OWNER TO {name}")
    url, document = tls.url(name, user=name), scripted(build_pdf(2), text=SECRET)
    with Server(database_url=url) as server:
        client = server.account()
        assert client.ended(client.submit(document, pages="1"))["state"] == "settled"
        sql(
            tls.url(name),
            """CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
               AS $$ BEGIN RAISE 'the write failed'; END $$""",
        )
        for table in ("results", "jobs", "files"):
            trigger = f"CREATE TRIGGER fail AFTER INSERT ON {table} EXECUTE FUNCTION fail()"
            sql(tls.url(name), trigger)
        for path in ("/ocr", "/jobs", "/v1/files"):
            assert client.post(path, content=document).is_server_error
    log = tls.log.read_text()
    assert log.count("the write failed") >= 3
    for quoted in (SECRET, SECRET.encode().hex(), b"%PDF-".hex()):
        assert quoted not in log
