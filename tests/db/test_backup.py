import json
import os
import stat

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.lines import Books, call
from tests.support.postgres import sql
from tests.support.servers import Server, pagemeter

pytestmark = pytest.mark.slow


def test_a_live_backup_of_the_embedded_database_moves_to_a_server(
    postgres, dsn, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", str(postgres.program("psql").parent), prepend=os.pathsep)
    backup, key = tmp_path / "a backup.sql", {"Idempotency-Key": "k"}
    with Server(data_dir=tmp_path / "data", jobs=False) as old:
        client = old.client(old.wait_for(r"API_KEY=(\S+)")[1])
        result, job_id = client.ocr(build_pdf(2), key).json(), client.submit(build_pdf(7))
        assert pagemeter("backup", backup, **old.settings).returncode == 0
        backup.write_text("last night's")
        assert "--force" in pagemeter("backup", backup, **old.settings).stderr
        assert backup.read_text() == "last night's"
        assert pagemeter("backup", "--force", backup, **old.settings).returncode == 0
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    whole = backup.read_bytes()
    assert "no Pagemeter" in pagemeter("backup", backup, database_url=dsn).stderr
    (tmp_path / "cut.sql").write_bytes(whole[: whole.index(b"CREATE TRIGGER")])
    assert "cut off" in pagemeter("restore", tmp_path / "cut.sql", database_url=dsn).stderr
    assert pagemeter("restore", backup, database_url=dsn).returncode == 0
    assert "not empty" in pagemeter("restore", backup, database_url=dsn).stderr

    with Server(database_url=dsn) as new:
        moved = new.client(client.key)
        assert moved.ocr(build_pdf(2), key).json() == result
        assert moved.ended(job_id)["state"] == "settled"
        assert moved.ocr(build_pdf(1)).json()["balance"] == "935"
    assert sql(dsn, "SELECT 1 FROM jobs") == []
    assert pagemeter("audit", database_url=dsn).returncode == 0


def test_lines_and_model_calls_are_restored(postgres, server, client, dsn, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(postgres.program("psql").parent), prepend=os.pathsep)
    books = Books(server, client)
    charge = books.settle(books.open(2), model=1)
    books.record(call(charge, "0.25"))
    assert pagemeter("backup", tmp_path / "backup", **server.settings).returncode == 0
    assert pagemeter("restore", tmp_path / "backup", database_url=dsn).returncode == 0
    restored = json.loads(pagemeter("charge", "show", charge, "--json", database_url=dsn).stdout)
    assert (restored["credits"], restored["cost_usd"]) == ("33", "0.25")
