import pytest
from pgqueuer.adapters.persistence.qb import QueryBuilderEnvironment

from pagemeter.datamodel.options import OcrOptions
from pagemeter.db.tables import metadata
from pagemeter.jobs import store
from pagemeter.pipeline.admit import RequestParams, request_hash
from tests.support import schema
from tests.support.postgres import create_database, sql
from tests.support.servers import Server, in_transaction, pagemeter


@pytest.mark.slow
def test_replicas_that_start_together_migrate_once_and_make_no_demo(dsn):
    replicas = [
        Server(database_url=dsn.replace("postgresql:", s)) for s in ("postgres:", "postgresql:")
    ]
    with replicas[0], replicas[1]:
        assert [r.client().get("/readyz").status_code for r in replicas] == [200, 200]
    assert sql(dsn, "SELECT * FROM accounts") == []


@pytest.mark.anyio
async def test_the_tables_in_code_are_those_that_the_migrations_make(database):
    for name, table in metadata.tables.items():
        query = "SELECT column_name FROM information_schema.columns WHERE table_name = $1"
        assert {row[0] for row in sql(database.dsn, query, name)} == set(table.c.keys()), name


@pytest.mark.anyio
async def test_a_newer_schema_is_left_alone(database):
    sql(database.dsn, "UPDATE alembic_version SET version_num = '9999'")
    done = pagemeter("migrate", database_url=database.dsn)
    assert done.returncode == 1
    assert "newer Pagemeter" in done.stderr


def test_schema_sql_is_current(postgres):
    assert schema.FILE.read_text() == schema.generate(postgres), "Run `make schema`."


def test_the_migrations_make_what_the_installed_pgqueuer_needs(postgres, dsn):
    schema.migrate(dsn)
    reference = create_database(postgres)
    sql(
        reference,
        f"DO $script$ BEGIN {QueryBuilderEnvironment().build_install_query()} END $script$",
    )

    needed, made = schema.definitions(postgres, reference), schema.definitions(postgres, dsn)
    assert needed
    missing = [definition for definition in needed if definition not in made]
    assert missing == [], "This version of PgQueuer needs a new migration."


def test_a_key_that_was_stored_in_quotes_loses_them(dsn):
    schema.migrate(dsn, "0002")
    sql(dsn, "INSERT INTO accounts (name, concurrency) VALUES ('a', 1)")
    charge = "SELECT open_charge(gen_random_uuid(), 1, 2, 0, NULL, 'pdf', 'p', '1 h', $1, '', 9)"
    for key in (r'"a\"b"', "both", '"both"', '"half'):
        sql(dsn, charge, key)
    schema.migrate(dsn)
    kept = {row["key"] for row in sql(dsn, "SELECT key FROM idempotency_keys")}
    assert kept == {'a"b', "both", '"both"', '"half'}


def test_an_open_job_keeps_its_options_and_progress(dsn):
    schema.migrate(dsn, "0002")
    for statement in (
        "INSERT INTO accounts (name, concurrency) VALUES ('a', 1)",
        "SELECT open_charge(gen_random_uuid(), 1, 2, 0, NULL, 'pdf', 'p', '1 h', NULL, NULL, 9)",
        "INSERT INTO job_orders SELECT id, 1, '%PDF', 2, 'ocr', 'de', 0 FROM charges",
        "INSERT INTO job_batches SELECT id, 0, '{1}', 0, 1, '[]' FROM charges",
        "INSERT INTO job_batches SELECT id, 1, '{2}', 1, 0, NULL FROM charges",
    ):
        sql(dsn, statement)
    schema.migrate(dsn)

    [(job_id,)] = sql(dsn, "SELECT id FROM charges")
    request = in_transaction(dsn, lambda tx: store.load_request(tx, job_id))
    assert request.options == OcrOptions(mode="ocr", language="de")
    assert in_transaction(dsn, lambda tx: store.progress(tx, job_id)) == store.Progress(1, 1, 1)


@pytest.mark.parametrize(
    ("tag", "name"), [(None, None), ("legal", None), (None, "Счёт.pdf"), ("legal", "a.pdf")]
)
def test_a_stored_request_is_found_by_its_own_tag_and_name(dsn, tag, name):
    schema.migrate(dsn, "0003")
    sql(dsn, "INSERT INTO accounts (name, concurrency) VALUES ('a', 1)")
    charge = """SELECT open_charge(gen_random_uuid(), 1, 2, 0, NULL, 'pdf', 'p', '1 h', NULL, '', 9,
                                   sha256('keyfile/jobs'), new_tag => $1)"""
    sql(dsn, charge, tag)
    sql(dsn, "INSERT INTO file_names SELECT id, $1 FROM charges WHERE $1::text IS NOT NULL", name)
    schema.migrate(dsn)
    [(stored,)] = sql(dsn, "SELECT request_hash FROM idempotency_keys")
    retry = RequestParams(tag=tag, file_name=name, route="/jobs")
    assert stored == request_hash(b"key", b"file", retry)
