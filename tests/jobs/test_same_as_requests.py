"""A job goes through the same steps as a request, with the same accounting, logs and metrics."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.fixtures.pdf import build_pdf
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import Server, eventually


@pytest.fixture(scope="module")
def server(postgres):
    """A server of this module's own, so that no other test moves its metrics."""
    with Server(database_url=create_database(postgres)) as started:
        yield started


@pytest.mark.parametrize(
    ("document", "reason", "wasted_pages"),
    [
        (build_pdf(4, count=3), "page_count_mismatch", 0),
        (scripted(build_pdf(3), illegible=[1, 2, 3]), "illegible_document", 3),
        (scripted(build_pdf(3), numbers=[1]), "page_count_mismatch", 0),
    ],
    ids=["false page count", "caller's fault after inference", "provider's fault"],
)
def test_a_job_wastes_what_a_request_does(server, client, document, reason, wasted_pages):
    charge_ids = (
        client.ocr(document).json()["charge_id"],
        client.ended(client.submit(document))["id"],
    )
    for charge_id in charge_ids:
        query = "SELECT reason, wasted_pages FROM charges WHERE id = $1"
        [row] = sql(server.settings["database_url"], query, charge_id)
        assert tuple(row) == (reason, wasted_pages)


def test_a_job_that_another_worker_settled_is_not_logged_as_refunded(server, client, gate):
    began = gate.with_name("began")
    document = scripted(build_pdf(1), began=began, gate=gate, fail="unreadable_document")
    job_id = client.submit(document)
    eventually(began.exists)
    sql(server.settings["database_url"], "SELECT settle_charge($1, '{}', '1 hour')", job_id)
    gate.touch()

    [event] = eventually(lambda: server.events(event="job ended", charge_id=job_id))
    assert (event["state"], event.get("code")) == ("settled", None)


def test_a_job_times_the_stages_that_a_request_does(server, client):
    admin = server.admin()

    def stage_counts():
        return {
            sample.labels["stage"]: sample.value
            for family in text_string_to_metric_families(admin.get("/metrics").text)
            for sample in family.samples
            if sample.name == "pagemeter_stage_seconds_count"
        }

    client.ocr(build_pdf(1)).raise_for_status()
    before = stage_counts()
    job_id = client.submit(build_pdf(1))
    eventually(lambda: server.events(event="job ended", charge_id=job_id))

    assert {"charge", "settle"} <= before.keys()
    assert stage_counts() == {stage: count + 1 for stage, count in before.items()}
