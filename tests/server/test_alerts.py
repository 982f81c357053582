"""The metrics that say that something is wrong, and the Prometheus rules that watch them."""

import re
import shutil
import subprocess

import pytest
import yaml

from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import ROOT, Server, Worker, eventually

RULES = ROOT / "deploy/alerts.yaml"


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_the_rules_pass_their_own_tests():
    command = ["promtool", "test", "rules", RULES.with_name("alerts.test.yaml")]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_the_rules_use_only_metrics_that_a_server_gives(server):
    [group] = yaml.safe_load(RULES.read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"pagemeter_\w+", rule["expr"])}
    given = re.findall(r"^# TYPE (\w+)", server.admin().get("/metrics").text, re.MULTILINE)
    assert used
    assert used <= set(given)


def test_a_retry_of_a_job_counts_as_a_provider_failure_and_a_bad_document_does_not(
    server, client, tmp_path
):
    admin = server.admin()
    before = admin.metric("provider_failures_total")
    assert client.ocr(scripted(build_pdf(1), fail="unreadable_document")).status_code == 422
    failing = scripted(build_pdf(1), fail="provider_failed", fail_once=tmp_path / "failed")
    assert client.ended(client.submit(failing))["state"] == "settled"
    assert admin.metric("provider_failures_total") == before + 1


@pytest.mark.slow
def test_waiting_jobs_storage_and_workers_are_measured(dsn):
    settings = {"database_url": dsn, "lease_seconds": 3, "max_total_stored_bytes": 10**9}
    with Server(jobs=False, **settings) as server:
        client, metric = server.account(), server.admin().metric
        assert [metric(name) for name in ("oldest_job_age_seconds", "stored_bytes")] == [0, 0]
        job_id = client.submit(document := build_pdf(2))
        assert 0 < metric("oldest_job_age_seconds") < 60
        assert (metric("stored_bytes"), metric("stored_bytes_max")) == (len(document), 10**9)
        assert metric("live_workers") == 0
        with Worker(**settings), Worker(**settings) as killed:
            eventually(lambda: metric("live_workers") == 2, seconds=90)
            client.ended(job_id)
            assert metric("oldest_job_age_seconds") == 0
            killed.process.kill()
            eventually(lambda: metric("live_workers") == 1)
        assert metric("live_workers") == 0
