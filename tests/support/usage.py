"""The CPU time and memory of running processes."""

import time
from contextlib import suppress
from pathlib import Path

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


def peak_bytes(process):
    """The most memory that a process has held since `reset_peak`. Linux keeps the figure."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def reset_peak(process):
    Path(f"/proc/{process.pid}/clear_refs").write_text("5")
