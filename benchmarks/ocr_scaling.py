"""How the local provider uses cores and memory, and shares them between requests.

    python -m benchmarks.ocr_scaling [cores] [fairness] [memory]

The first two go by the clock, so they need two idle cores. The third needs Linux. The scans are
drawn here, each with its own size and lines, since it is new shapes that make a runtime grow.
"""

import argparse
import asyncio
import random
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median

import psutil
from PIL import Image

from pagemeter.datamodel.document import Document
from pagemeter.datamodel.options import OcrOptions
from pagemeter.documents.sniff import sniff
from pagemeter.engine.ocr.scripts.languages import Languages
from pagemeter.providers import OcrRequest
from pagemeter.providers.local import LocalProvider
from tests.fixtures.scans import TERMS, encode, scanned_pdf, write

WORDS = " ".join(line for lines in TERMS.values() for line in lines).split()
PAGE_SECONDS_MAX = 120


def scan(seed: int) -> Image.Image:
    """About A4 at 200 dpi."""
    chance = random.Random(seed)
    page = Image.new("L", (chance.randint(1400, 1900), chance.randint(2000, 2400)), "white")
    for top in range(100, page.height - 100, 140):
        words = " ".join(chance.choices(WORDS, k=chance.randint(1, 18)))
        write(page, (100, top), words, chance.randint(22, 32))
    # Grey edges, as a scanner leaves them. They keep the whole page in the search.
    page.paste(200, (0, 0, 8, page.height))
    page.paste(200, (0, 0, page.width, 8))
    return page


def request_for(data: bytes, count: int) -> OcrRequest:
    document = Document(data, sniff(data), count)
    return OcrRequest(document, range(1, count + 1), OcrOptions(mode="ocr"))


def book(count: int, different: int) -> OcrRequest:
    scans = [scan(seed) for seed in range(different)]
    return request_for(scanned_pdf(scans[index % different] for index in range(count)), count)


@asynccontextmanager
async def running(workers: int) -> AsyncIterator[LocalProvider]:
    provider = LocalProvider(workers, PAGE_SECONDS_MAX, Languages())
    try:
        await provider.start()
        yield provider
    finally:
        await provider.close()


async def seconds_to_read(
    provider: LocalProvider, request: OcrRequest, spend: Callable[[int], None] = lambda pages: None
) -> float:
    start = time.perf_counter()
    pages = await provider.read(request, spend)
    assert all(page.unpack().text for page in pages)
    return time.perf_counter() - start


async def cores() -> None:
    warm_up, request = book(4, 4), book(24, 24)
    seconds = []
    for workers in (1, 2):
        async with running(workers) as provider:
            await seconds_to_read(provider, warm_up)
            seconds.append(await seconds_to_read(provider, request))
    one, two = seconds
    print(f"24 pages: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times as fast")


async def fairness() -> None:
    short, long = book(1, 1), book(500, 10)
    async with running(2) as provider:
        await seconds_to_read(provider, book(4, 1))
        alone = [await seconds_to_read(provider, short) for _ in range(3)]
        begun: list[int] = []
        reading = asyncio.create_task(seconds_to_read(provider, long, begun.append))
        beside = []
        for _ in range(5):
            await asyncio.sleep(0.7)  # So as not to fall in step with the long read.
            beside.append(await seconds_to_read(provider, short))
        reading.cancel()
        await asyncio.wait([reading])
    print(
        f"One page: {median(alone):.1f} s alone; beside 500 pages, {median(beside):.1f} s at the "
        f"median and {max(beside):.1f} s at worst, with {sum(begun)} of them begun by the end"
    )


def peak_bytes(pid: int) -> int:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024


async def memory() -> None:
    photo = encode(scan(0).convert("RGB").resize((6000, 8000)), "JPEG")
    requests = {
        "20 pages": book(20, 20),
        "200 pages more": book(200, 200),
        "a 48-megapixel photo": request_for(photo, 1),
    }
    async with running(1) as provider:
        workers = psutil.Process().children()  # One of them is an idle spare.
        for name, request in requests.items():
            await seconds_to_read(provider, request)
            peak = max(peak_bytes(worker.pid) for worker in workers)
            print(f"A worker's peak after {name}: {peak / 1e6:.0f} MB", flush=True)


PARTS = {part.__name__: part for part in (cores, fairness, memory)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in options.parts or PARTS:
        asyncio.run(PARTS[name]())


if __name__ == "__main__":
    main()
