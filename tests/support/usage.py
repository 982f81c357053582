"""The CPU time and memory of running processes."""

import time
from contextlib import suppress

import psutil


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_seconds(processes):
    """By process id, from Linux's clock for each process. psutil counts in steps of 10 ms."""
    seconds = {}
    for process in processes:
        with suppress(OSError):
            seconds[process.pid] = time.clock_gettime(~process.pid << 3 | 2)
    return seconds


def postmaster_pid(postgres):
    return int((postgres.data / "postmaster.pid").read_text().split()[0])
