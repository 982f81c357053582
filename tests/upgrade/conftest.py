import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

import pytest

from tests.support.servers import PAGEMETER, Server
from tests.support.stripe import Stripe
from tests.upgrade import release, samples
from tests.upgrade.renderings import render_all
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
def install(tmp_path_factory):
    """Gives the command that runs a released version."""
    return cache(lambda version: release.install(tmp_path_factory.mktemp("release"), version))


@pytest.fixture(scope="session", params=release.COMMITS)
def version(request):
    return request.param


@pytest.fixture(scope="session")
def seed(install, version, tmp_path_factory):
    languages = shutil.which("tesseract") and subprocess.getoutput("tesseract --list-langs")
    if "rus" not in (languages or "").split() or not samples.CYRILLIC_FONT.exists():
        pytest.skip("needs Debian's tesseract-ocr-rus and fonts-dejavu-core")
    return seed_with(version, install(version), tmp_path_factory.mktemp("seed"))


@pytest.fixture(scope="session")
def released_renderings(install, seed, tmp_path_factory):
    """What the latest release, which has every format, makes of the seed's results."""
    data_dir = shutil.copytree(seed.folder / "data", tmp_path_factory.mktemp("latest") / "data")
    with Server(install(release.LATEST), jobs=False, data_dir=data_dir) as server:
        return render_all(seed, server)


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
