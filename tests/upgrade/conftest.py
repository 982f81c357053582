import shutil
import subprocess
from dataclasses import dataclass

import pytest

from tests.support.servers import PAGEMETER, Server
from tests.support.stripe import Stripe
from tests.upgrade import release, samples
from tests.upgrade.seeding import Seed, seed_with


@dataclass
class Upgraded:
    """The current code, serving what the release stored."""

    seed: Seed
    server: Server
    snapshot: dict
    """Taken before any test has changed anything."""

    def client(self, name):
        return self.server.client(self.seed.api_keys[name])


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The command that runs the released version."""
    return release.install(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def seed(released, tmp_path_factory):
    languages = shutil.which("tesseract") and subprocess.getoutput("tesseract --list-langs")
    if "rus" not in (languages or "").split() or not samples.CYRILLIC_FONT.exists():
        pytest.skip("needs Debian's tesseract-ocr-rus and fonts-dejavu-core")
    return seed_with(released, tmp_path_factory.mktemp("seed"))


@pytest.fixture(scope="module")
def stripe():
    with Stripe() as stand_in:
        yield stand_in


@pytest.fixture(scope="module", params=["data folder", "backup"])
def upgraded(request, seed, stripe, tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("upgraded") / "data"
    if request.param == "backup":
        release.run(PAGEMETER, "restore", seed.folder / "backup.sql", data_dir=data_dir)
    else:
        shutil.copytree(seed.folder / "data", data_dir)
    with Server(PAGEMETER, data_dir=data_dir, **stripe.settings) as server:
        yield Upgraded(seed, server, seed.take_snapshot(server))
