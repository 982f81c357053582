import pytest

from tests.support import schema
from tests.support.postgres import create_database
from tests.upgrade.release import REVISIONS, run

pytestmark = pytest.mark.slow


def test_the_released_migrations_still_make_the_released_schema(install, version, postgres):
    theirs, ours = create_database(postgres), create_database(postgres)
    assert f"revision {REVISIONS[version]}" in run(install(version), "migrate", database_url=theirs)
    schema.migrate(ours, REVISIONS[version])

    expected = schema.definitions(postgres, theirs)
    assert any(definition.startswith("CREATE TABLE pgqueuer ") for definition in expected)
    assert schema.definitions(postgres, ours) == expected
