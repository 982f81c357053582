"""How the local provider shares its workers, and how it fails."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest

from pagemeter.datamodel.document import Document
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, Turn
from pagemeter.process_pool.worker import WorkerLimits
from pagemeter.providers.local import LocalProvider
from pagemeter.providers.local.worker import OcrWorker
from tests.fixtures import scans
from tests.fixtures.scans import encode, scanned_pdf, text_image

pytestmark = pytest.mark.anyio

IMAGES = [text_image(f"Sheet {number}", size=(220, 100)) for number in range(1, 13)]
LONG_SCAN = scanned_pdf(IMAGES)
SHORT_SCAN = encode(IMAGES[0])
LIES = Path(scans.__file__).with_name("lies.pdf").read_bytes()

FAULTY = {
    "not a PDF after all": (b"%PDF-1.7\nnothing more", 1, Code.UNREADABLE_DOCUMENT),
    "a page that is not there": (scanned_pdf(IMAGES[:1], count=2), 2, Code.UNREADABLE_DOCUMENT),
    "an image cut off": (SHORT_SCAN[: len(SHORT_SCAN) // 2], 1, Code.UNREADABLE_DOCUMENT),
    "another count": (LIES, 3, Code.PAGE_COUNT_MISMATCH),
}


@asynccontextmanager
async def provider_of_its_own(limits=None):
    others = set(psutil.Process().children())
    provider = LocalProvider(1, 120, Languages(), limits)
    try:
        await provider.start()
        yield provider, set(psutil.Process().children()) - others
    finally:
        await provider.close()


async def test_only_the_pages_ordered_are_read_and_spent(read):
    spent = []
    pages = await read(LONG_SCAN, 12, [2, 7, 12], spent.append)
    assert [(page.number, page.text) for page in pages] == [(n, f"Sheet {n}") for n in (2, 7, 12)]
    assert sum(spent) == 3


async def test_one_page_does_not_wait_behind_a_long_order(read):
    turns, begun = [], asyncio.Event()
    long = asyncio.create_task(
        read(LONG_SCAN, 12, on_inference=lambda _: (turns.append("long"), begun.set()))
    )
    await begun.wait()
    [short] = await read(SHORT_SCAN, on_inference=lambda _: turns.append("short"))
    assert (short.text, len(await long)) == ("Sheet 1", 12)
    assert turns.index("short") < 6


async def test_cancelled_read_starts_no_more_pages(read):
    spent, begun = [], asyncio.Event()
    long = asyncio.create_task(
        read(LONG_SCAN, 12, on_inference=lambda n: (spent.append(n), begun.set()))
    )
    await begun.wait()
    long.cancel()
    with pytest.raises(asyncio.CancelledError):
        await long
    [short] = await read(SHORT_SCAN)
    assert (short.text, sum(spent)) == ("Sheet 1", 2)


async def test_a_worker_is_sent_the_document_once_and_drops_it_after_the_read(read, monkeypatch):
    calls, run, tidy, tidied = [], Turn.run, Pool.run_in_idle_workers, asyncio.Future()

    async def noted(turn, function, *args, cpu_seconds):
        calls.append(args)
        return await run(turn, function, *args, cpu_seconds=cpu_seconds)

    async def noted_tidy(pool, *args):
        await tidy(pool, *args)
        tidied.set_result(pool)

    monkeypatch.setattr(Turn, "run", noted)
    monkeypatch.setattr(Pool, "run_in_idle_workers", noted_tidy)
    await read(LONG_SCAN, 12)
    assert 2 <= sum(isinstance(document, Document) for _, document in calls) <= 3  # A spare.
    pool, (task, _) = await asyncio.wait_for(tidied, 30), calls[0]
    asked_again = [pool.run(OcrWorker.read_page, task, None, cpu_seconds=30) for _ in range(2)]
    assert await asyncio.gather(*asked_again) == [None, None]


@pytest.mark.parametrize(("data", "count", "code"), FAULTY.values(), ids=list(FAULTY))
async def test_fault_in_the_document_is_a_422(read, data, count, code):
    with pytest.raises(Problem) as failed:
        await read(data, count)
    assert (failed.value.code, failed.value.status) == (code, 422)
    assert failed.value.cause


@pytest.mark.slow
async def test_dead_worker_fails_one_read_and_is_replaced(read):
    async with provider_of_its_own() as (provider, workers):
        with pytest.raises(Problem) as failed:
            await read(
                SHORT_SCAN, provider=provider, on_inference=lambda _: kill_once_busy(workers)
            )
        assert failed.value.code is Code.PROVIDER_FAILED
        assert "page 1: the worker ended" in failed.value.cause
        while any(worker.is_running() for worker in workers):  # The spare is killed too.
            await asyncio.sleep(0.01)
        [short] = await read(SHORT_SCAN, provider=provider)
        assert short.text == "Sheet 1"


def kill_once_busy(workers):
    for worker in workers:
        worker.suspend()  # So that it cannot answer first.
        asyncio.get_running_loop().call_later(0.1, worker.kill)


@pytest.mark.slow
async def test_hung_worker_is_a_timeout(read):
    async with provider_of_its_own(WorkerLimits(stall_seconds=2)) as (provider, workers):
        for worker in workers:
            worker.suspend()
        with pytest.raises(Problem) as failed:
            await read(SHORT_SCAN, provider=provider)
        assert failed.value.code is Code.PROVIDER_TIMEOUT
        assert not failed.value.is_caller_fault
        assert sum(not worker.is_running() for worker in workers) == 1


@pytest.mark.slow
def test_server_process_loads_no_native_engine():
    script = """
import asyncio, sys
from pagemeter.datamodel.document import Document
from pagemeter.datamodel.document import Format
from pagemeter.providers import OcrRequest
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.providers.local import LocalProvider

async def main():
    provider = LocalProvider(1, 120, Languages())
    request = OcrRequest(Document(sys.stdin.buffer.read(), Format.PDF, 12), [3])
    [page] = await provider.read(request, lambda pages: None)
    await provider.close()
    print(page.unpack().text, {"openvino", "cv2", "numpy", "pypdfium2"} & set(sys.modules))

asyncio.run(main())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], input=LONG_SCAN)
    assert printed == b"Sheet 3 set()\n"
