"""Which commands may create or migrate a database."""

import pytest

from tests.support.postgres import sql
from tests.support.servers import pagemeter

pytestmark = pytest.mark.slow

TABLES = "SELECT 1 FROM pg_tables WHERE schemaname = 'public'"


@pytest.mark.parametrize("command", ["audit", "account list", "backup saved.sql"])
def test_a_mistyped_location_is_an_error_and_stays_empty(command, tmp_path, dsn):
    for location in ({"data_dir": tmp_path / "mistyped"}, {"database_url": dsn}):
        done = pagemeter(*command.split(), cwd=tmp_path, **location)
        assert (done.returncode, done.stdout) == (1, "")
        assert "no Pagemeter" in done.stderr
    assert not list(tmp_path.iterdir())
    assert not sql(dsn, TABLES)


def test_the_first_account_creates_a_database_but_no_account_upgrades_one(dsn):
    first = pagemeter("account", "create", "a", database_url=dsn)
    assert first.returncode == 0
    assert "a new one was created" in first.stderr
    for revision, advice in (("0002", "run `pagemeter migrate`"), ("9999", "newer Pagemeter")):
        sql(dsn, "UPDATE alembic_version SET version_num = $1", revision)
        assert advice in pagemeter("account", "create", "b", database_url=dsn).stderr
    assert len(sql(dsn, "SELECT 1 FROM accounts")) == 1
