"""Installs a released version from the project's history."""

import io
import secrets
import subprocess
import sys
import sysconfig
import tarfile
import venv
from pathlib import Path

from tests.support.servers import ROOT, environment

COMMITS = {"0.1.0": "fda855e", "0.2.0": "d64fac5"}
REVISIONS = {"0.1.0": "0002", "0.2.0": "0003"}
LATEST = "0.2.0"


def install(folder, version=LATEST):
    """Install the release with its own pins, and return the command that runs it."""
    source, prefix = folder / "source", folder / "venv"
    archive = subprocess.check_output(["git", "archive", COMMITS[version]], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)  # New in Python 3.11.4.
        tar.extractall(source)

    # The new environment also sees our libraries, so pip fetches only those whose pins differ.
    # It does not see our own code, because Python ignores the .pth files in folders added so.
    venv.create(prefix, symlinks=True)
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": prefix}))
    (site_packages / "libraries.pth").write_text("\n".join(libraries))
    pip = [prefix / "bin/python", "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, "--constraint", source / "constraints.txt", source], check=True)

    where = "import pagemeter, pdfcount; print(pagemeter.__file__); print(pdfcount.__file__)"
    for module in run([prefix / "bin/python"], "-P", "-c", where).splitlines():
        assert Path(module).is_relative_to(prefix), f"The release would run {module}."
    return [prefix / "bin/pagemeter"]


def run(program, *args, **settings):
    """Run a command that must succeed, and return its standard output."""
    command, env = [*program, *map(str, args)], environment(**settings)
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def open_accounts(program, server, count=1):
    """Clients for new accounts, made through the API, since our code needs the newest schema."""
    key = run(program, "key", "create", "--admin", database_url=server.settings["database_url"])
    admin = server.client(key.strip())
    accounts = [{"name": f"a{secrets.token_hex(6)}", "credits": 10**9} for _ in range(count)]
    return [
        server.client(admin.post("/admin/accounts", json=a).json()["api_key"]) for a in accounts
    ]
