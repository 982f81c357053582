from uuid import uuid4

import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.jobs.open_jobs import OpenJobs
from pagemeter.providers import OcrRequest

pytestmark = pytest.mark.anyio


async def test_jobs_that_take_turns_load_their_documents_once():
    open_jobs, job_ids, loaded = OpenJobs(database=None), [uuid4() for _ in range(10)], []
    request = OcrRequest(Document(bytes(49 * 1024 * 1024), Format.PDF, 1), [])

    async def load(job_id):
        loaded.append(job_id)
        return request

    for job_id in job_ids * 3:
        async with open_jobs.while_open(job_id):
            assert await open_jobs.request(job_id, load) is request
    open_jobs.close()
    assert loaded == job_ids
