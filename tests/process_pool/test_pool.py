import asyncio
import operator
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, WorkerFailed, WorkerTimeout
from pagemeter.process_pool.cpus import usable_cpus
from pagemeter.process_pool.environment import VOCABULARY_DOWNLOAD
from pagemeter.process_pool.meter import metered
from pagemeter.process_pool.worker import WorkerLimits
from pagemeter.settings import MIB
from tests.support.servers import eventually

pytestmark = pytest.mark.anyio

SPIN = (exec, "while True: pass")
SPIN_IN_A_CHILD = (subprocess.run, [sys.executable, "-c", "while True: pass"])


@pytest.fixture
async def pool(monkeypatch):
    for name in ("PAGEMETER_PROVIDER_KEY", "AWS_SECRET_ACCESS_KEY", "HTTPS_PROXY", "LC_PAPER"):
        monkeypatch.setenv(name, "C")
    pool = Pool(1, limits=WorkerLimits(memory_bytes=200 * MIB))
    yield pool
    await pool.close()


async def test_a_worker_that_exits_costs_one_call(pool):
    first = await pool.run(os.getpid, cpu_seconds=30)
    failed, second = await asyncio.gather(
        pool.run(os._exit, 3, cpu_seconds=30),
        pool.run(os.getpid, cpu_seconds=30),
        return_exceptions=True,
    )
    assert type(failed) is WorkerFailed
    assert isinstance(second, int)
    assert second != first


@pytest.mark.parametrize(
    ("call", "cpu_seconds", "cause"),
    [
        (SPIN, 0.2, "CPU time"),
        (SPIN_IN_A_CHILD, 0.2, "CPU time"),
        ((exec, "import time; kept = b'x' * 300_000_000; time.sleep(60)"), 30, "memory"),
        ((os.abort,), 30, "status -6"),
    ],
)
async def test_the_document_is_blamed_for_cpu_time_memory_and_crashes(
    pool, call, cpu_seconds, cause
):
    with pytest.raises(Problem) as refused:
        await pool.run(*call, cpu_seconds=cpu_seconds)
    assert refused.value.status == 422
    assert cause in refused.value.cause
    assert await pool.run(operator.add, 1, 2, cpu_seconds=30) == 3


async def test_a_crash_that_a_new_worker_does_not_repeat_is_no_failure(pool, tmp_path):
    mark = str(tmp_path / "crashed")
    code = f"import os; os.path.exists({mark!r}) or (os.mkdir({mark!r}), os.abort())"
    assert await pool.run(exec, code, cpu_seconds=30) is None
    assert (tmp_path / "crashed").exists()


async def test_waiting_is_not_cpu_time_and_a_stall_is_our_fault(pool):
    assert await pool.run(time.sleep, 0.5, cpu_seconds=0.2) is None
    impatient = Pool(1, limits=WorkerLimits(stall_seconds=1))
    with pytest.raises(WorkerTimeout):
        await impatient.run(time.sleep, 60, cpu_seconds=30)
    await impatient.close()


async def test_a_problem_comes_back_whole_and_another_error_without_its_message(pool):
    with pytest.raises(Problem) as refused:
        await pool.run(sniff, b"text", cpu_seconds=30)
    assert refused.value.code is Code.UNSUPPORTED_FORMAT
    with pytest.raises(WorkerFailed, match="ValueError") as failed:
        await pool.run(int, "private words", cpu_seconds=30)
    assert "private" not in str(failed.value)


async def test_a_cancelled_call_does_not_answer_the_next(pool):
    worker = await pool.run(os.getpid, cpu_seconds=30)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(pool.run(time.sleep, 0.2, cpu_seconds=30), 0.05)
    assert await pool.run(os.getpid, cpu_seconds=30) == worker


async def test_a_long_call_stalls_no_other_account_and_ends_when_cancelled(pool):
    with metered(1) as meter:
        worker = psutil.Process(await pool.run(os.getpid, cpu_seconds=30))
        endless = asyncio.create_task(pool.run(*SPIN_IN_A_CHILD, cpu_seconds=600))
    while not (children := worker.children()):
        await asyncio.sleep(0.01)
    with metered(2):
        assert await pool.run(os.getpid, cpu_seconds=30) != worker.pid
    endless.cancel()
    await asyncio.wait([endless])
    assert not worker.is_running()
    await asyncio.to_thread(eventually, lambda: has_ended(children[0]))
    assert meter.cpu_seconds > 0


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_a_worker_inherits_only_what_its_pool_needs(pool):
    downloading = Pool(1, inherit=VOCABULARY_DOWNLOAD)
    names = "set(__import__('os').environ)"
    usual, more = [await each.run(eval, names, cpu_seconds=30) for each in (pool, downloading)]
    await downloading.close()
    assert {"PATH", "LC_PAPER"} <= usual
    assert "HTTPS_PROXY" in more - usual
    assert not {"PAGEMETER_PROVIDER_KEY", "AWS_SECRET_ACCESS_KEY"} & more


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
async def test_a_worker_outlives_the_signals_that_start_a_drain(pool, number):
    assert await pool.run(signal.raise_signal, number, cpu_seconds=30) is None


@pytest.mark.parametrize(
    ("files", "cpus"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "300000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
    ],
)
def test_a_containers_cpu_limit_is_respected(tmp_path, monkeypatch, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert usable_cpus(tmp_path) == cpus
