import secrets

import pytest

from pagemeter.accounts import accounts
from pagemeter.errors import Problem
from tests.support import schema
from tests.support.postgres import sql
from tests.support.servers import in_transaction, pagemeter, problem


def test_accounts_are_searched_and_paged_without_regard_to_case(server):
    admin, suffix = server.admin(), secrets.token_hex(4)
    names = [f"{name}-{suffix}" for name in ("a_b", "adam", "Bea", "carl", "émile", "Éva")]
    for name in reversed(names):
        admin.post("/admin/accounts", json={"name": name}).raise_for_status()

    def listed(**query):
        page = admin.get("/admin/accounts", params=query).raise_for_status().json()
        later = listed(**query | {"cursor": page["next"]}) if page["next"] else []
        return [account["name"] for account in page["accounts"]] + later

    assert listed(search=suffix) == listed(search=suffix.upper(), limit=2) == names
    assert listed() == listed(limit=5)
    assert listed(search=f"ÉMILE-{suffix}") == [names[4]]
    assert listed(search=f"_-{suffix}") == listed(search="%") == []
    assert problem(admin.get("/admin/accounts?search=%00")) == (400, "invalid_request")
    table = pagemeter("account", "list", f"--search={suffix}", **server.settings).stdout
    assert [line.split()[0] for line in table.splitlines()[1:]] == names


def test_one_of_several_names_that_differ_only_by_case_is_created(server, threads):
    admin, suffix = server.admin(), secrets.token_hex(4)
    names = [name + suffix for name in ("zoë", "Zoë", "zoË", "ZOË", "zOë", "ZOë")]
    answers = threads.map(lambda name: admin.post("/admin/accounts", json={"name": name}), names)
    assert sorted(answer.status_code for answer in answers) == [201] + [409] * 5


def test_released_names_that_differ_only_by_case_are_kept(dsn):
    schema.migrate(dsn, "0002")
    sql(dsn, "INSERT INTO accounts (name, concurrency) VALUES ('émile', 1), ('Émile', 2)")
    schema.migrate(dsn)

    def page(**query):
        return in_transaction(dsn, lambda tx: accounts.search(tx, accounts.AccountQuery(**query)))

    first = page(limit=1)
    assert [a.name for a in first.accounts + page(cursor=first.next).accounts] == ["Émile", "émile"]
    settings = accounts.AccountSettings(concurrency=3)
    assert in_transaction(dsn, lambda tx: accounts.change(tx, "émile", settings)).concurrency == 3
    with pytest.raises(Problem, match="already exists"):
        in_transaction(dsn, lambda tx: accounts.create(tx, "ÉMILE", settings))
