"""What docs/deployment.md says to do, with the real nginx and Compose."""

import re
import shutil
import ssl
import subprocess
import tomllib

import httpx
import pytest
import trustme
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pagemeter.providers.chat.models import load_models
from pagemeter.settings import Settings
from tests.fixtures.pdf import build_pdf
from tests.support.hosted import NGINX, nginx
from tests.support.servers import ROOT, environment

GUIDE = (ROOT / "docs/deployment.md").read_text()
COMPOSE = shutil.which("docker-compose")
DEPENDENCIES = {
    canonicalize_name(requirement.name): requirement.specifier
    for requirement in map(
        Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    )
}


def pinned():
    lines = re.findall(r"^([\w.-]+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    return {canonicalize_name(name): version for name, version in lines}


def test_every_dependency_is_pinned_within_its_bounds():
    pins = pinned()
    assert [n for n, bounds in DEPENDENCIES.items() if pins.get(n, "0") not in bounds] == []


def test_no_untested_uvicorn_is_allowed():
    major, minor, _ = pinned()["uvicorn"].split(".")
    assert f"{major}.{int(minor) + 1}" not in DEPENDENCIES["uvicorn"]


def test_every_documented_install_of_the_project_takes_the_constraints():
    pages = (path.read_text() for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    installs = [line for page in pages for line in re.findall(r"pip install[^`\n]* '?\.", page)]
    assert installs
    assert [line for line in installs if "constraints.txt" not in line] == []


@pytest.mark.skipif(not NGINX, reason="needs nginx")
def test_urls_are_https_behind_the_documented_proxy_whatever_its_address(server, client):
    [location] = re.findall(r"```nginx\n(.*?)```", GUIDE, re.DOTALL)
    # A container sees its host's proxy at the address of a gateway, and not at 127.0.0.1.
    directives = "proxy_bind 127.0.0.2;" + location.replace("http://127.0.0.1:8000", server.url)
    authority, trust = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trust)
    with nginx(directives, authority.issue_cert("127.0.0.1")) as port:
        url, key = f"https://127.0.0.1:{port}/", {"Authorization": f"Bearer {client.key}"}
        with httpx.Client(base_url=url, headers=key, verify=trust, trust_env=False) as proxied:
            path = "documentintelligence/documentModels/prebuilt-read:analyze"
            job = proxied.post(path, params={"api-version": "2024-11-30"}, content=build_pdf(1))
            form = {"files": {"file": ("a.pdf", build_pdf(1))}, "data": {"purpose": "ocr"}}
            file_id = proxied.post("v1/files", **form).json()["id"]
            signed = proxied.get(f"v1/files/{file_id}/url").json()["url"]
            for given in (job.headers["operation-location"], signed):
                assert given.startswith(url)
                assert proxied.get(given).status_code == 200


def container_environment(folder, variables):
    shutil.copy(ROOT / "compose.yaml", folder)
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    done = subprocess.run([COMPOSE, "config"], cwd=folder, env=environment(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]["pagemeter"]["environment"]


@pytest.mark.skipif(not COMPOSE, reason="needs docker-compose")
def test_compose_passes_on_every_setting_in_the_env_file(tmp_path):
    password = {"POSTGRES_PASSWORD": "hunter2"}
    settings = {f"PAGEMETER_{name.upper()}": f"a_{name}" for name in Settings.model_fields}
    assert container_environment(tmp_path, password | settings).items() >= settings.items()
    plain = container_environment(tmp_path, password)
    assert plain["PAGEMETER_DATABASE_URL"] == "postgres://pagemeter@postgres/pagemeter"
    assert plain["PGPASSWORD"] == "hunter2"


def test_the_vllm_example_holds_a_valid_models_file(tmp_path):
    example = yaml.safe_load((ROOT / "compose.vllm.yaml").read_text())
    (path := tmp_path / "models.toml").write_text(example["configs"]["models"]["content"])
    [model] = load_models(Settings(models_file=path)).values()
    assert model.model == example["services"][model.url.host]["command"][0]
