import asyncio
import os
import time

import pytest

from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem
from pagemeter.process_pool import Pool, WorkerFailed, WorkerTimeout
from pagemeter.process_pool.cpus import usable_cpus

pytestmark = pytest.mark.anyio


@pytest.fixture
async def pool(monkeypatch):
    monkeypatch.setenv("PAGEMETER_PROVIDER_KEY", "secret")
    pool = Pool(1)
    yield pool
    await pool.close()


@pytest.mark.parametrize(
    ("call", "timeout", "error"),
    [((os._exit, 3), 30, WorkerFailed), ((time.sleep, 60), 0.5, WorkerTimeout)],
)
async def test_a_crash_or_a_hang_costs_one_call(pool, call, timeout, error):
    first = await pool.run(os.getpid, timeout=30)
    failed, second = await asyncio.gather(
        pool.run(*call, timeout=timeout), pool.run(os.getpid, timeout=30), return_exceptions=True
    )
    assert type(failed) is error
    assert isinstance(second, int)
    assert second != first


async def test_a_problem_comes_back_whole_and_another_error_without_its_message(pool):
    with pytest.raises(Problem) as refused:
        await pool.run(sniff, b"text", timeout=30)
    assert refused.value.code is Code.UNSUPPORTED_FORMAT
    with pytest.raises(WorkerFailed, match="ValueError") as failed:
        await pool.run(int, "private words", timeout=30)
    assert "private" not in str(failed.value)


async def test_a_cancelled_call_does_not_answer_the_next(pool):
    worker = await pool.run(os.getpid, timeout=30)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(pool.run(time.sleep, 0.3, timeout=30), 0.05)
    assert await pool.run(os.getpid, timeout=30) == worker


async def test_a_worker_is_not_told_our_secrets(pool):
    assert await pool.run(os.getenv, "PAGEMETER_PROVIDER_KEY", timeout=30) is None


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
