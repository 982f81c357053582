"""Real databases for tests and benchmarks, on the embedded server."""

import asyncio
import secrets
import select
import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

import asyncpg
import psutil


def sql(dsn, statement, *args, unguarded=False):
    """Run one statement on a connection of its own, and commit it. `unguarded` skips triggers."""

    async def run():
        role = {"session_replication_role": "replica" if unguarded else "origin"}
        connection = await asyncpg.connect(dsn, server_settings=role)
        try:
            return await connection.fetch(statement, *args)
        finally:
            await connection.close()

    with ThreadPoolExecutor(1) as thread:  # The caller may be inside an event loop.
        return thread.submit(asyncio.run, run()).result()


def make_fast(server):
    """No test cuts the power to this server, or guesses its password.

    Syncing a hundred databases at the shutdown takes up to half a minute, and each of thousands of
    connections would hash the password 4,096 times.
    """
    for setting in ("fsync = off", "full_page_writes = off", "scram_iterations = 1"):
        sql(server.dsn, f"ALTER SYSTEM SET {setting}")
    sql(server.dsn, "SELECT pg_reload_conf()")
    sql(server.dsn, f"ALTER ROLE CURRENT_USER PASSWORD '{urlsplit(server.dsn).password}'")


def create_database(server):
    """The URL of a new, empty database."""
    name = f"test_{secrets.token_hex(6)}"
    sql(server.dsn, f"CREATE DATABASE {name}")
    return server.dsn.replace("/postgres?", f"/{name}?")


def crash(server):
    """Kill the server and its children at once, as a power cut would."""
    postmaster = psutil.Process(int((server.data / "postmaster.pid").read_text().split()[0]))
    postmaster.suspend()
    for process in (*postmaster.children(), postmaster):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs([postmaster], timeout=1)


class Relay(socketserver.ThreadingTCPServer):
    """Stands between the service and Postgres, to count round trips and to lose an answer."""

    daemon_threads = True

    def __init__(self, dsn):
        super().__init__(("127.0.0.1", 0), _Relayed)
        self.socket_path = parse_qs(urlsplit(dsn).query)["host"][0] + "/.s.PGSQL.5432"
        self.dsn = f"{dsn.partition('?')[0]}?host=127.0.0.1&port={self.server_address[1]}"
        self.round_trips, self.to_lose = 0, None
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def lose_answer_holding(self, word):
        self.to_lose = word

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relayed(socketserver.BaseRequestHandler):
    def handle(self):
        relay = self.server
        with socket.socket(socket.AF_UNIX) as postgres, suppress(ConnectionError):
            postgres.connect(relay.socket_path)
            while True:
                source = select.select([self.request, postgres], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                if source is self.request:
                    relay.round_trips += 1
                    postgres.sendall(data)
                elif relay.to_lose and relay.to_lose in data:
                    relay.to_lose = None
                    return
                else:
                    self.request.sendall(data)
