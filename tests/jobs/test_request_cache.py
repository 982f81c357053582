from uuid import uuid4

import pytest

from pagemeter.datamodel.document import Document, Format
from pagemeter.jobs.request_cache import RequestCache
from pagemeter.jobs.watcher import JobWatcher
from pagemeter.providers import OcrRequest

pytestmark = pytest.mark.anyio


async def test_jobs_that_take_turns_load_their_documents_once():
    job_ids, loaded = [uuid4() for _ in range(10)], []
    request = OcrRequest(Document(bytes(49 * 1024 * 1024), Format.PDF, 1), [])

    async def load(job_id):
        loaded.append(job_id)
        return request

    cache = RequestCache(JobWatcher(database=None), load)
    for job_id in job_ids * 3:
        assert await cache.get(job_id) is request
    assert loaded == job_ids
