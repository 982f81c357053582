import pytest

from tests.support import schema
from tests.support.postgres import create_database
from tests.upgrade.release import run

pytestmark = pytest.mark.slow


def test_the_released_migrations_still_make_the_released_schema(released, postgres):
    theirs, ours = create_database(postgres), create_database(postgres)
    assert "revision 0002" in run(released, "migrate", database_url=theirs)
    schema.migrate(ours, "0002")

    expected = schema.definitions(postgres, theirs)
    assert any(definition.startswith("CREATE TABLE pgqueuer ") for definition in expected)
    assert schema.definitions(postgres, ours) == expected
