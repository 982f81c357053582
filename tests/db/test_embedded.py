"""`pagemeter serve` on the embedded database, as a newcomer meets it."""

import json
import os
import re
import signal
import stat
import subprocess

import psutil
import pytest

from pagemeter.db.embedded import EmbeddedServer
from pagemeter.errors import SetupError
from tests.support.postgres import sql
from tests.support.servers import PAGEMETER, Server, environment, eventually, pagemeter

pytestmark = pytest.mark.slow


def postmaster(data_dir):
    return psutil.Process(int((data_dir / "postgres/data/postmaster.pid").read_text().split()[0]))


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def paste(printed, pattern):
    [line] = re.findall(rf"^    ({pattern}.*)$", printed, re.MULTILINE)
    return subprocess.check_output(line, shell=True, text=True, env=environment(), cwd="/")


def test_first_start_ctrl_c_and_second_start(tmp_path):
    closed = tmp_path / "closed to others"
    closed.mkdir(mode=0o700)
    data_dir = closed / ('it\'s "my" $data ' + "long" * 30)

    with Server(data_dir=data_dir) as server:
        assert json.loads(paste(server.printed, "curl"))["balance"] == "987"
        assert pagemeter("credit", "demo", "3", data_dir=data_dir).returncode == 0
        database = postmaster(data_dir)
        assert not database.net_connections("inet")
        family = [database, *database.children(), *psutil.Process(server.process.pid).children()]
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(30) == 0
        eventually(lambda: not any(map(alive, family)), seconds=5)
        assert "pm_" not in server.logged
    assert stat.S_IMODE(closed.stat().st_mode) == 0o700

    with Server(data_dir=data_dir) as server:
        assert "pm_" not in server.printed
        key = paste(server.printed, "PAGEMETER_DATA_DIR").strip()
        assert server.client(key).balance() == "990"


def test_the_last_to_leave_stops_the_server_whoever_started_it(tmp_path):
    first = EmbeddedServer(tmp_path).joined()
    first.__enter__()
    with EmbeddedServer(tmp_path).joined() as second:
        first.__exit__(None, None, None)
        assert sql(second.dsn, "SHOW fsync")[0][0] == "on"
        with pytest.raises(Exception, match="password authentication failed"):
            sql(re.sub(":[0-9a-f]+@", ":wrong@", second.dsn), "SELECT 1")
        process = postmaster(tmp_path)
    eventually(lambda: not alive(process), seconds=5)

    (tmp_path / "postgres/data/PG_VERSION").write_text("16\n")
    with pytest.raises(SetupError, match="PostgreSQL 16"), EmbeddedServer(tmp_path).joined():
        pass


def test_a_signal_during_the_start_leaves_no_database_running(tmp_path):
    server = Server(PAGEMETER, data_dir=tmp_path)
    eventually((tmp_path / "postgres/data/postmaster.pid").exists)
    server.__exit__()
    assert server.process.returncode == 0
    assert not (tmp_path / "postgres/data/postmaster.pid").exists()
