"""A PostgreSQL server with TLS, PgBouncer and nginx, from the system's packages."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.servers import eventually

# The embedded server is built without TLS.
POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=None)
PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
PASSWORD = "hunter2"
# None of them runs as root.
_USER = {"user": "nobody"} if os.geteuid() == 0 else {}


class TlsPostgres:
    """It has Postgres's default settings, and a certificate for `localhost` alone."""

    def __init__(self, folder, port):
        self.port, self.certificate, self.log = port, folder / "server.crt", folder / "log"

    def url(self, name="postgres", user="postgres", host="localhost", port=None):
        return f"postgresql://{user}:{PASSWORD}@{host}:{port or self.port}/{name}"


@contextmanager
def tls_postgres():
    with _folder() as folder:
        (folder / "password").write_text(PASSWORD)
        for command in (
            f"{POSTGRES.parent}/initdb data -U postgres --pwfile=password -A scram-sha-256 -N "
            "-E UTF8 --locale=C",
            "openssl req -x509 -newkey rsa:2048 -nodes -keyout server.key -out server.crt "
            "-subj /CN=localhost -addext subjectAltName=DNS:localhost",
        ):
            subprocess.run(command.split(), cwd=folder, capture_output=True, check=True, **_USER)
        (folder / "data/pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        port = _free_port()
        command = [POSTGRES, "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "--ssl=on"]
        command += ["--ssl_cert_file=../server.crt", "--ssl_key_file=../server.key"]
        with _running(command, folder, "ready to accept connections"):
            yield TlsPostgres(folder, port)


@contextmanager
def pgbouncer(postgres, mode):
    """Give the port of a PgBouncer that has default settings but for its mode."""
    with _folder() as folder:
        port = _free_port()
        (folder / "users").write_text(f'"postgres" "{PASSWORD}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = users\npool_mode = {mode}\n"
            "server_tls_sslmode = require\n"
        )
        with _running([PGBOUNCER, "ini"], folder, "process up"):
            yield port


@contextmanager
def nginx(directives, certificate):
    """Give the port of an nginx with one TLS server, which has these directives."""
    with _folder() as folder:
        port = _free_port()
        certificate.private_key_and_cert_chain_pem.write_to_path(folder / "tls.pem")
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        (folder / "conf").write_text(
            "daemon off; pid pid; error_log stderr notice; events {} http { access_log off;"
            + "".join(f"{kind}_temp_path {kind};" for kind in kinds)
            + f"server {{ listen 127.0.0.1:{port} ssl;"
            + f"ssl_certificate tls.pem; ssl_certificate_key tls.pem; {directives} }} }}"
        )
        with _running([NGINX, "-p", folder, "-c", "conf", "-e", "stderr"], folder, "start worker"):
            yield port


@contextmanager
def _folder():
    with tempfile.TemporaryDirectory() as folder:
        if _USER:
            shutil.chown(folder, **_USER)
        yield Path(folder)


@contextmanager
def _running(command, folder, ready):
    log = folder / "log"
    with (
        log.open("w") as file,
        subprocess.Popen(command, cwd=folder, stderr=file, **_USER) as process,
    ):
        try:
            eventually(lambda: ready in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield
        finally:
            process.terminate()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
