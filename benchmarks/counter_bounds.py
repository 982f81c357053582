"""Time and memory on hostile files: `python -m benchmarks.counter_bounds [WORDS]`. Linux only.

Each call runs in a new process, whose address space may grow by no more than the bound once the
file is loaded. WORDS picks files by name. The exit status is 1 if a bound is broken.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pdfcount

SECONDS_MAX = 2
MEMORY_BYTES_MAX = 200_000_000
FILE_BYTES_MAX = 50 * 2**20
# A walk that was quadratic would be ten times slower for each page at ten times the pages.
SLOWDOWN_MAX = 1.5


def status_bytes(field: str) -> int:
    _, _, rest = Path("/proc/self/status").read_text().partition(f"{field}:")
    return int(rest.split()[0]) * 1024


def run_capped(function: str, path: str) -> None:
    """In the child: print the CPU time, the growth of the address space, and the outcome."""
    data = Path(path).read_bytes()
    before = status_bytes("VmSize")
    resource.setrlimit(resource.RLIMIT_AS, (before + MEMORY_BYTES_MAX,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5 * SECONDS_MAX,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Under RLIMIT_CPU, Linux advances the process's clock only in ticks of some milliseconds.
    start = time.thread_time()
    try:
        answer = getattr(pdfcount, function)(data)
        outcome = len(answer) if isinstance(answer, list) else answer
    except pdfcount.Refusal as refusal:
        outcome = refusal.reason
    print(time.thread_time() - start, status_bytes("VmPeak") - before, outcome)


def measure(function: str, path: Path) -> tuple[float, float, str]:
    call = f"import sys, {__spec__.name} as bounds; bounds.run_capped(*sys.argv[1:])"
    child = subprocess.run([sys.executable, "-c", call, function, path], stdout=subprocess.PIPE)
    if child.returncode:
        return float("inf"), float("inf"), "CRASHED"
    seconds, memory_bytes, outcome = child.stdout.decode().split()
    return float(seconds), int(memory_bytes), outcome


def hostile_files_are_bounded(path: Path, words: str) -> bool:
    # Imported here, so that a child loads nothing but the parser.
    from benchmarks.counter_hostile import HOSTILE

    print(f"{'':34}{'MiB':>5}   {'count_pages':30}read_pages")
    results = []
    for name in (name for name in HOSTILE if words in name):
        size_bytes = path.write_bytes(HOSTILE[name]())
        assert size_bytes <= FILE_BYTES_MAX, name
        both = [measure(function, path) for function in ("count_pages", "read_pages")]
        cells = (f"{s:5.2f} s {memory / 1e6:4.0f} MB  {outcome:13}" for s, memory, outcome in both)
        print(f"{name:34}{size_bytes / 2**20:5.1f}  ", *cells, flush=True)
        results += [(seconds, memory_bytes, name) for seconds, memory_bytes, _ in both]

    seconds, _, slowest = max(results)
    _, memory_bytes, largest = max(results, key=lambda result: result[1])
    print(f"\nSlowest of {len(results) // 2}: {seconds:.2f} s of {SECONDS_MAX} ({slowest})")
    print(f"Largest: {memory_bytes / 1e6:.0f} MB of {MEMORY_BYTES_MAX / 1e6:.0f} ({largest})")
    return seconds <= SECONDS_MAX and memory_bytes <= MEMORY_BYTES_MAX


def walk_is_linear(path: Path) -> bool:
    from tests.fixtures.pdf import LAYOUTS, build_pdf

    print("\nread_pages on honest files: µs a page at 1,000 and at 10,000 pages")
    linear = True
    for layout in LAYOUTS:
        files = {pages: build_pdf(pages, layout=layout) for pages in (1000, 10_000)}
        best = dict.fromkeys(files, float("inf"))
        # In turns, so that a busy spell slows both alike.
        for pages in [*files] * 9:
            path.write_bytes(files[pages])
            seconds, _, outcome = measure("read_pages", path)
            linear &= outcome == str(pages)
            best[pages] = min(best[pages], seconds / pages * 1e6)
        print(f"{layout:8}{best[1000]:6.1f}{best[10_000]:6.1f}")
        linear &= best[10_000] <= SLOWDOWN_MAX * best[1000]
    return linear


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.pdf")
        met = hostile_files_are_bounded(path, " ".join(sys.argv[1:])) & walk_is_linear(path)
    print("\nAll bounds hold." if met else "\nA BOUND IS BROKEN.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
